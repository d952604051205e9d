"""Which column of a table names its problems, and which names in two lists mean the same problem."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sheets import Sheet, column_key, spelled_alike, unprotected
from selector.common.sources import folders_agree, name_key, without_suffixes
from selector.tables.numbers import holds_numbers

PROBLEM_COLUMNS = (
    *("instanceid", "problem", "instance", "problemid", "problemname", "instancename", "problems", "instances"),
    *("filename", "file", "task", "taskid", "inst", "path", "benchmark", "dataset", "formula", "cnf", "map"),
    *("input", "name", "hash", "id"),
)  # fmt: skip
"""As `column_key` spells them, the likeliest first."""
GROUP_COLUMNS = ("group", "family", "domain", "category")
REPETITION_COLUMNS = ("repetition", "rep", "repeat", "run", "runid", "seed", "trial", "replicate", "attempt")
GRID_COLUMNS = ("map", "startx", "starty", "goalx", "goaly")
FILES_OF_PROBLEMS = (("file", "solver", "problem"), ("file", "agent", "problem"))
"""How `export csv` starts, where a file holds several problems."""


def is_index(sheet: Sheet, column: int) -> bool:
    """Whether it numbers the rows and is called so, or has no name, as pandas and R write it."""
    key = column_key(sheet.names[column])
    return bool(re.fullmatch("|id|idx|index|no|nr|row|level0", key)) and (
        pc.all(pc.utf8_is_digit(sheet.columns[column])).as_py()
    )


def problem_columns(sheet: Sheet, besides: Collection[int | None] = ()) -> list[int]:
    """A grid problem's five, or the one with a usual name, or the first that holds text or whole numbers."""
    grid = [column for key in GRID_COLUMNS if (column := sheet.find([key], besides=besides)) is not None]
    if len(grid) == len(GRID_COLUMNS):
        return grid
    free = [column for column in range(len(sheet.names)) if column not in besides]
    first = next((column for column in free if not is_index(sheet, column)), None)
    for key in PROBLEM_COLUMNS:
        column = sheet.find([key], besides=besides)
        # A feature or a solver can be called "input" or "path" too.
        certain = key.startswith(("instance", "problem"))
        if column is not None and (certain or column == first or not holds_numbers(sheet, column)):
            return [column]
    texts = (x for x in free if not holds_numbers(sheet, x))
    named = next((x for x in texts if x == first or len(sheet.distinct(x)[0]) == len(sheet) > 2), None)
    if named is not None:
        return [named]
    if free and (not sheet.names[free[0]] or is_index(sheet, free[0])):
        return free[:1]
    return []


def matching_columns(sheet: Sheet, problems: Sequence[str], besides: Collection[int | None]) -> list[int]:
    """`problem_columns`, unless they name none of these problems and another column does, such as one of hashes."""
    usual = problem_columns(sheet, besides)
    if len(usual) < 2 and problems:
        for column in [*usual, *(x for x in range(len(sheet.names)) if x not in besides)]:
            named = column in usual or column_key(sheet.names[column]) in PROBLEM_COLUMNS
            names = sheet.distinct(column)[0] if named or not holds_numbers(sheet, column) else []
            if not set(problems).isdisjoint(names) or (names and match_names(problems, names).max() >= 0):
                return [column]
    if not usual:
        raise InputError(
            f"{sheet.path} has no column that names the problems, among {some(sheet.names, 8)}. Name it 'problem'."
        )
    return usual


def group_column(sheet: Sheet, besides: Collection[int | None] = ()) -> int | None:
    keys: tuple[str, ...] = GROUP_COLUMNS
    if sheet.find(("instance", "problem", "file", "filename")) is not None:
        keys += ("benchmark", "suite", "folder", "directory")
    return 0 if sheet.names[:3] in FILES_OF_PROBLEMS else sheet.find(keys, besides=besides)


def problem_names(
    sheet: Sheet, columns: Sequence[int], group: int | None = None
) -> tuple[list[str], list[str] | None, np.ndarray]:
    """The problems, their groups, and each row's problem.

    A grid problem is `map/x,y-x,y`. Where groups share a problem's name, every problem is `group/name`.
    """
    parts, of_row = combinations(sheet, columns, "problem")
    if tuple(column_key(sheet.names[column]) for column in columns) == GRID_COLUMNS:
        return ["{}/{},{}-{},{}".format(*part) for part in parts], [part[0] for part in parts], of_row
    names = ["/".join(filter(None, part)) for part in parts]
    if group is None:
        return names, None, of_row
    parts, of_row = combinations(sheet, [group, *columns], "group")
    names = names if len(parts) == len(names) else ["/".join(filter(None, part)) for part in parts]
    return names, spelled_alike(part[0] for part in parts), of_row


def combinations(sheet: Sheet, columns: Sequence[int], what: str) -> tuple[list[list[str]], np.ndarray]:
    """The distinct rows of these columns in order of appearance, and each row's place among them."""
    labelled = [sheet.labels(columns[0], what), *map(sheet.distinct, columns[1:])]
    if len(columns) == 1:
        return [[name] for name in labelled[0][0]], labelled[0][1]
    of_row = np.zeros(len(sheet), np.int64)
    for texts, codes in labelled:
        _, first, of_row = np.unique(of_row * len(texts) + codes, return_index=True, return_inverse=True)
    parts = [[unprotected(texts[codes[row]]) for texts, codes in labelled] for row in np.sort(first)]
    return parts, first.argsort().argsort()[of_row]


def folded(name: str) -> str:
    """One letter case, one kind of slash, and accents composed, as some file systems don't have them."""
    return name_key(name).replace("\\", "/").removeprefix("./")


def under_own_name(folder: StrPath, files: Sequence[str], problems: Sequence[str]) -> list[str]:
    """With the folder's name in front if some problem's has it, so that files of `easy` don't pass for `hard`'s."""
    own = os.path.basename(os.path.abspath(folder))
    named = any(folded(own) in folded(name).split("/")[:-1] for name in problems)
    return [f"{own}/{file}" if named else file for file in files]


def match_names(problems: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Each problem's place in `names`, or -1.

    Letter case, suffixes and leading folders that one name lacks are forgiven, as far as that leaves one
    candidate on each side. Names in different folders never match.
    """

    def loose(parts: int, suffixes: bool) -> Callable[[str], str]:
        def key(name: str) -> str:
            tail = "/".join(folded(name).split("/")[-parts:])
            return tail if suffixes else without_suffixes(tail)

        return key

    found = np.full(len(problems), -1)
    taken: set[int] = set()
    depths = {name.replace("\\", "/").count("/") + 1 for name in (*problems, *names)}
    for key in (
        str,
        *(loose(parts, suffixes) for parts in sorted(depths)[::-1] for suffixes in (True, False)),
    ):
        if len(taken) == min(len(problems), len(names)):
            break
        theirs = _alone([key(name) for name in names])
        for text, problem in _alone([key(name) for name in problems]).items():
            place = theirs.get(text, -1)
            if (
                found[problem] < 0 <= place
                and place not in taken
                and folders_agree(problems[problem], names[place])
            ):
                found[problem] = place
                taken.add(place)
    return found


def _alone(keys: list[str]) -> dict[str, int]:
    counts = Counter(keys)
    return {key: place for place, key in enumerate(keys) if counts[key] == 1}


def report_matches(
    origin: object, problems: Sequence[str], names: Sequence[str], found: np.ndarray
) -> list[str]:
    """Notes on what is left over on either side. It is an error if nothing matches."""
    if (found < 0).all():
        raise InputError(
            f"{origin} matches none of the problems. It has {some(names)}, and the results have {some(problems)}. "
            "Use the same names in both."
        )
    notes = []
    if lacking := [problems[place] for place in np.flatnonzero(found < 0).tolist()]:
        notes.append(f"{origin} lacks {len(lacking):,} of the {len(problems):,} problems: {some(lacking)}.")
    if spare := [names[place] for place in sorted(set(range(len(names))) - set(found.tolist()))]:
        notes.append(f"{origin}: left out, for want of one problem that matches: {some(spare)}.")
    return notes


def some(names: Sequence[str], shown: int = 3) -> str:
    listed = ", ".join(repr(name[:100]) for name in names[:shown])
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown:,} more"
