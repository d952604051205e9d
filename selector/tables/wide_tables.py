"""The solvers of a table that names them in its header."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from selector.common.errors import InputError
from selector.common.sheets import Sheet, column_key
from selector.tables import column_names as called
from selector.tables import names as naming
from selector.tables.hints import Hints, keep_or_drop, option
from selector.tables.names import some
from selector.tables.numbers import holds_numbers, rough_numbers
from selector.tables.run_statuses import EMPTY, time_cell

Fields = dict[str, list[int]]
"""What is recorded of a run, such as its time or its status, and the column that has it in each block."""


def holds_results(sheet: Sheet, column: int) -> bool:
    if holds_numbers(sheet, column):
        return True
    cells = [time_cell(text.casefold()) for text in sheet.distinct(column)[0][:100]]
    return all(cells) and any(cell[1] != EMPTY for cell in filter(None, cells))


def turned(sheet: Sheet, hints: Hints) -> Sheet:
    """A table with a row for each solver and a column for each problem, as a wide one."""
    given = [x for x in range(len(sheet.names)) if hints.columns.get(sheet.title(x)) == "solver"]
    solver = given[0] if given else sheet.find(called.SOLVERS)
    others = [x for x in range(len(sheet.names)) if x != solver and not naming.is_index(sheet, x)]
    if (
        solver is None
        or "problem" in hints.columns.values()
        or sheet.find(naming.PROBLEM_COLUMNS) is not None
    ):
        return sheet
    if not given and not any(sheet.cell(0, x) for x in others):
        # pandas heads a pivot's first column with what the other columns are, and puts its own name below.
        if column_key(below := sheet.cell(0, solver)) not in naming.PROBLEM_COLUMNS:
            raise sheet.error(
                0,
                f"{below!r} has no results. Delete the row, or move the name into the header.",
            )
        names = tuple(below if x == solver else name for x, name in enumerate(sheet.names))
        return replace(sheet, names=names).only(np.arange(len(sheet)) > 0)
    if len(sheet.distinct(solver)[0]) < len(sheet) or not all(
        holds_results(sheet, x) and not called.is_measurement(sheet.names[x]) for x in others
    ):
        return sheet
    cells = [[sheet.names[x], *sheet.columns[x].to_pylist()] for x in others]
    columns = tuple(pa.chunked_array([column]) for column in zip(*cells, strict=True))
    names = ("problem", *sheet.labels(solver, "solver")[0])
    return replace(sheet, names=names, columns=columns, lines=np.array(others) + 1, line_word="column")


def shortest(parts: Sequence[Sequence[str]]) -> list[str]:
    """Solvers by their first part, or with their configurations where that is needed to tell them apart."""
    first = [part[0] for part in parts]
    return first if len(set(first)) == len(first) else [":".join(filter(None, part)) for part in parts]


def blocks_of(sheet: Sheet, free: list[int], problem: int, hints: Hints) -> tuple[list[str], Fields]:
    """The solvers of a wide table, and their columns."""
    alone = [x for x in free if called.is_measurement(sheet.names[x]) and holds_numbers(sheet, x)]
    if (
        len(free) > 2
        and all(holds_results(sheet, x) for x in free)
        and len(sheet.distinct(problem)[0]) == len(sheet)
    ):
        alone = [
            x for x in alone if sheet.names[x].casefold() not in ("ms", "ns", "us")
        ]  # merge-and-shrink is `ms`
    split = called.split_names({column: sheet.names[column] for column in free}, hints.measure)
    if not split and any(
        sheet.names[x] not in hints.keep and column_key(sheet.names[x]) != "memory" for x in alone
    ):
        texts = [sheet.title(x) for x in free if not holds_numbers(sheet, x)] or ["NAME"]
        raise InputError(
            f"{sheet.path} has no column that names the solvers. Say which, as in "
            f"{option('--column', texts[0], 'solver')}. Or {sheet.names[alone[0]]!r} stands among solvers. "
            + keep_or_drop(sheet.names[alone[0]], "solver")
        )
    plain = [x for x in free if x not in split and (sheet.title(x) in hints.keep or holds_results(sheet, x))]
    for column in list(plain):
        if sheet.title(column) not in hints.keep and _counts_the_rows(
            sheet, column, plain, problem, bool(split)
        ):
            plain.remove(column)
    blocks: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for column, (solver, name) in split.items():
        blocks[solver][name] = column
    for name, solver in zip(shortest(list(blocks)), list(blocks), strict=True):
        if name in hints.drop:
            del blocks[solver]
    names = list(dict.fromkeys(name for block in blocks.values() for name in block)) or [""]
    for column, name in zip(plain, map(sheet.title, plain), strict=True):
        if split and name not in hints.keep:
            raise InputError(f"{sheet.path}: {name!r} belongs to no solver. {keep_or_drop(name, 'solver')}")
        blocks[(name,)] = {names[0]: column}
    if not blocks:
        raise InputError(
            f"{sheet.path} has no column of numbers, among {some(sheet.names, 8)}. Add the results."
        )
    for name in names:
        lacking = [solver for solver, block in blocks.items() if name not in block]
        if lacking and name not in hints.drop and (called.status_role(name) or called.is_measurement(name)):
            raise InputError(
                f"{sheet.path}: {':'.join(lacking[0])!r} has no column for {name or 'its values'!r}. "
                f"Add it, or pass {option('--drop', name or lacking[0][0])}."
            )
    whole = [name for name in names if all(name in block for block in blocks.values())]
    return shortest(list(blocks)), {name: [block[name] for block in blocks.values()] for name in whole}


def _counts_the_rows(sheet: Sheet, column: int, peers: list[int], problem: int, spare: bool) -> bool:
    """A solver's times may be 1, 2 and 3 too. A count is certain only in order and, if short, before the problems."""
    if naming.is_index(sheet, column):
        return True
    if len(sheet) < 2 or not sheet.cell(0, column).removesuffix(".0").isdigit():
        return False
    own = rough_numbers(sheet, [column])[:, 0]
    in_order, few = (np.diff(own) == 1).all(), len(own) < 5
    if not (np.diff(np.sort(own)) == 1).all() or (own.min() > 1 and (few or not in_order)):
        return False
    if few and not (in_order and (len(peers) > 2 or spare)):
        return False
    if spare or (in_order and (not few or column < problem < max(peers))):
        return True
    name = sheet.title(column)
    raise InputError(f"{sheet.path}: {name!r} may count the rows. {keep_or_drop(name, 'solver')}")
