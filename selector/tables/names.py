"""Which columns of a table name its problems, and which names in two lists mean the same problem."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from selector.common.errors import InputError
from selector.common.sources import without_suffixes
from selector.tables.numbers import holds_numbers
from selector.tables.sheets import PROBLEM_COLUMNS, Sheet, unprotected

GROUP_COLUMNS = ("group", "family", "domain", "category")
REPETITION_COLUMNS = ("repetition", "rep", "repeat", "run", "runid", "seed", "trial", "replicate", "attempt")
_GRID_COLUMNS = ("map", "startx", "starty", "goalx", "goaly")


@dataclass(frozen=True)
class ProblemRows:
    """A sheet's problems, their groups, each row's problem, and the columns that said so."""

    names: list[str]
    groups: list[str] | None
    of_row: np.ndarray
    columns: tuple[int, ...]


def problem_column(sheet: Sheet, besides: Collection[int | None] = ()) -> int | None:
    """The column with a usual name, or else the first that holds text or counts the problems."""
    free = [column for column in range(len(sheet.names)) if column not in besides]
    first = next((column for column in free if not sheet.is_row_number(column)), None)
    for key in PROBLEM_COLUMNS:
        column = sheet.find([key], besides=besides)
        # A feature or a solver can be called "input" or "path" too.
        certain = key.startswith(("instance", "problem"))
        if column is not None and (certain or column == first or not holds_numbers(sheet, column)):
            return column
    if first is not None and not holds_numbers(sheet, first):
        return first
    if free and not pc.any(pc.match_substring_regex(sheet.columns[free[0]], r"^-?\d*[.,]\d+$")).as_py():
        return free[0]
    return None


def problem_rows(sheet: Sheet, besides: Collection[int | None] = ()) -> ProblemRows:
    """A grid problem is `map/x,y-x,y`. Where groups share a problem's name, every problem is `group/name`."""
    grid = [column for key in _GRID_COLUMNS if (column := sheet.find([key])) is not None]
    if len(grid) == len(_GRID_COLUMNS):
        parts, of_row = combinations(sheet, grid)
        names = ["{}/{},{}-{},{}".format(*part) for part in parts]
        return ProblemRows(names, [part[0] for part in parts], of_row, tuple(grid))
    group = sheet.find(GROUP_COLUMNS, besides=besides)
    if group is None and sheet.find(("instance", "problem", "file", "filename")) is not None:
        group = sheet.find(("benchmark", "suite", "folder", "directory"), besides=besides)
    if group is None and tuple(sheet.names[:3]) == ("file", "agent", "problem"):  # our own export
        group = 0
    if group is not None and (holds_numbers(sheet, group) or "" in sheet.distinct(group)[0]):
        group = None
    column = problem_column(sheet, [*besides, group])
    if column is None:
        raise InputError(
            f"{sheet.path} has no column that names the problems, among {some(sheet.names, 8)}. Name it 'problem'."
        )
    names, of_row = sheet.labels(column, "problem")
    if group is None:
        return ProblemRows(names, None, of_row, (column,))
    parts, of_row = combinations(sheet, [group, column])
    names = names if len(parts) == len(names) else ["/".join(part) for part in parts]
    return ProblemRows(names, [part[0] for part in parts], of_row, (group, column))


def combinations(sheet: Sheet, columns: Sequence[int]) -> tuple[list[list[str]], np.ndarray]:
    """The distinct rows of these columns in order of appearance, and each row's place among them."""
    labelled = [sheet.distinct(column) for column in columns]
    of_row = np.zeros(len(sheet), np.int64)
    for texts, codes in labelled:
        _, first, of_row = np.unique(of_row * len(texts) + codes, return_index=True, return_inverse=True)
    parts = [[unprotected(texts[codes[row]]) for texts, codes in labelled] for row in np.sort(first)]
    return parts, first.argsort().argsort()[of_row]


def folded(name: str) -> str:
    """One letter case, one kind of slash, and accents composed, as some file systems don't have them."""
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")


def match_names(problems: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Each problem's place in `names`, or -1.

    Letter case, suffixes and leading folders are forgiven, as far as that leaves one candidate on each side.
    """

    def loose(parts: int, suffixes: bool) -> Callable[[str], str]:
        def key(name: str) -> str:
            tail = "/".join(folded(name).split("/")[-parts:])
            return tail if suffixes else without_suffixes(tail)

        return key

    found = np.full(len(problems), -1)
    taken: set[int] = set()
    for key in (str, *(loose(parts, suffixes) for parts in (0, 3, 2, 1) for suffixes in (True, False))):
        if len(taken) == min(len(problems), len(names)):
            break
        theirs = _alone([key(name) for name in names])
        for text, problem in _alone([key(name) for name in problems]).items():
            if found[problem] < 0 and text in theirs and theirs[text] not in taken:
                found[problem] = theirs[text]
                taken.add(theirs[text])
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
