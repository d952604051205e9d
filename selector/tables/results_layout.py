"""What each column of a table of results is for."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from selector.common.errors import InputError
from selector.tables.names import REPETITION_COLUMNS, combinations, problem_rows, some
from selector.tables.numbers import holds_numbers
from selector.tables.run_statuses import SECONDS, time_cell
from selector.tables.sheets import PROBLEM_COLUMNS, Sheet, column_key

SOLVER_COLUMNS = (
    *("solver", "algorithm", "agent", "planner", "solvername", "algorithmname", "solverid", "algorithmid", "algo"),
    *("alg", "solvers", "method", "configuration", "config", "tool", "system", "program", "heuristic", "model"),
)  # fmt: skip
TIME_COLUMNS = (
    *("runtime", "time", "seconds", "cputime", "walltime", "wallclocktime", "wallclock", "totaltime", "solvetime"),
    *("solvingtime", "runningtime", "elapsed", "elapsedtime", "duration", "cpu", "wall", "real", "secs", "sec"),
    *("par10", "par2", "ms", "t"),
)  # fmt: skip
LOSS_COLUMNS = (
    "cost",
    "loss",
    "suboptimality",
    "gap",
    "regret",
    "error",
    "errorrate",
    "rmse",
    "mse",
    "makespan",
)
GAIN_COLUMNS = ("quality", "score", "accuracy", "acc", "auc", "f1", "reward", "return", "profit", "utility")
OBJECTIVE_COLUMNS = ("objective", "obj", "fitness", "solutionquality")
VALUE_COLUMNS = ("value", "performance", "result")
STATUS_COLUMNS = ("runstatus", "status", "state", "outcome", "result", "answer", "verdict")
SOLVED_COLUMNS = ("solved", "success", "ok", "finished", "coverage")
TIMED_OUT_COLUMNS = ("timedout", "timeout", "censored")
EXIT_COLUMNS = ("exitcode", "returncode", "exit", "exitstatus", "rc")
ERROR_COLUMNS = ("error", "errors", "failure", "exception")
_VARIANT_COLUMNS = ("configuration", "config", "variant", "version", "options")
_SUMMARIES = (
    "total",
    "sum",
    "mean",
    "average",
    "avg",
    "median",
    "best",
    "min",
    "max",
    "vbs",
    "oracle",
    "virtualbest",
)
_UNIT = re.compile(r"(.+?)\s*(?:\((?:in )?(\w+)\)|\[(\w+)\])", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    """A column of values: each row's problem and solver, the seconds in a unit, and columns on how runs ended."""

    column: int
    problem: np.ndarray
    solver: np.ndarray
    unit: float | None
    statuses: tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    """A long table has one series, and a `measure` that names it. A wide one has a series for each column."""

    problems: list[str]
    solvers: list[str]
    groups: list[str] | None
    series: list[Series]
    measure: str | None = None
    extras: tuple[int, ...] = ()


def find_layout(sheet: Sheet, *, measure: str | None, wants_time: bool | None, notes: list[str]) -> Layout:
    """`wants_time` settles between a time and a quality in one table."""
    solver = sheet.find(SOLVER_COLUMNS)
    if solver is not None and len(sheet.distinct(solver)[0]) == len(sheet) and _is_turned(sheet, solver):
        solvers, of_row = sheet.labels(solver, "solver")
        names, series = _wide_series(sheet, [solver], of_row, notes)
        turned = [Series(one.column, one.solver, one.problem, one.unit, one.statuses) for one in series]
        notes.append(f"{sheet.path} is read with a row for each solver and a column for each problem.")
        return Layout(names, solvers, None, turned)
    named = sheet.find(TIME_COLUMNS + LOSS_COLUMNS + GAIN_COLUMNS + OBJECTIVE_COLUMNS + VALUE_COLUMNS)
    # In a wide table, a solver may itself be called "heuristic" or "model".
    if solver is not None and (named is not None or measure or not holds_numbers(sheet, solver) or
                               column_key(sheet.names[solver]) in SOLVER_COLUMNS[:9]):  # fmt: skip
        return _long(sheet, solver, measure, wants_time, notes)
    if measure or any(
        measure_key(name) in ("runtime", "time", "cost", "score", "value") for name in sheet.names
    ):
        raise InputError(
            f"{sheet.path} has no column that names the solvers, among {some(sheet.names, 8)}. "
            "Name it 'solver', or give each solver a column of its own."
        )
    rows, repetition = problem_rows(sheet), sheet.find(REPETITION_COLUMNS)
    solvers, series = _wide_series(sheet, [*rows.columns, repetition], rows.of_row, notes)
    return Layout(rows.names, solvers, rows.groups, series)


def is_summary(name: str) -> bool:
    return column_key(name) in _SUMMARIES


def measure_key(name: str) -> str:
    return column_key(_split_unit(name, loose=True)[0])


def _split_unit(name: str, *, loose: bool) -> tuple[str, float | None]:
    """`time (ms)`, and if `loose` then `time_ms` too, which might otherwise be a solver's name."""
    parts = _UNIT.fullmatch(name) or (
        re.fullmatch(r"(.+?)[ _/.-]+(?:in[ _])?([^\W_]+)()", name) if loose else None
    )
    unit = SECONDS.get((parts[2] or parts[3]).lower()) if parts else None
    return (parts[1], unit) if parts and unit else (name, SECONDS.get(name.lower()) if loose else None)


def _holds_results(sheet: Sheet, column: int) -> bool:
    if holds_numbers(sheet, column):
        return True
    texts = sheet.distinct(column)[0]
    return texts != [""] and all(time_cell(text.casefold()) for text in texts)


def _is_turned(sheet: Sheet, solver: int) -> bool:
    others = [column for column in range(len(sheet.names)) if column != solver]
    return sheet.find(PROBLEM_COLUMNS + TIME_COLUMNS) is None and all(
        _holds_results(sheet, c) for c in others
    )


def _wide_series(
    sheet: Sheet, keys: Collection[int | None], of_row: np.ndarray, notes: list[str]
) -> tuple[list[str], list[Series]]:
    columns = [c for c in range(len(sheet.names)) if c not in keys and not sheet.is_row_number(c)]
    ends = {re.fullmatch(r"(.+?)[ _.-]*(?:run)?status", sheet.names[c], re.IGNORECASE): c for c in columns}
    statuses = {end[1]: column for end, column in ends.items() if end}
    names: list[str] = []
    series, spare = [], []
    for column in columns:
        name, unit = _split_unit(sheet.names[column], loose=False)
        if (bare := re.sub(r"(?i)[ _.-]*((run)?time|seconds|score|cost)$", "", name)) in statuses:
            name = bare
        if column in statuses.values():
            continue
        if not name:
            raise sheet.error(0, f"the column with {sheet.cell(0, column)!r} has no name. Name or delete it.")
        if is_summary(name) or not _holds_results(sheet, column):
            spare.append(name)
            continue
        if name in names:
            raise InputError(f"{sheet.path} has two columns for {name!r}. Rename or delete one.")
        own = (statuses[name],) if name in statuses else ()
        series.append(Series(column, of_row, np.full(len(sheet), len(names), np.int32), unit, own))
        names.append(name)
    if len(names) < 2 and (spare or not names):
        raise InputError(
            f"{sheet.path} has no column that names the solvers, among {some(sheet.names, 8)}. "
            "Name it 'solver', or give each solver a column of numbers."
        )
    if spare:
        notes.append(
            f"{sheet.path}: columns that are empty, text or summaries are left out: {some(spare, 8)}."
        )
    return names, series


def _long(
    sheet: Sheet, solver: int, measure: str | None, wants_time: bool | None, notes: list[str]
) -> Layout:
    statuses = [column for column in range(len(sheet.names)) if _tells_status(sheet, column)]
    repetition = sheet.find(REPETITION_COLUMNS)
    known = TIME_COLUMNS + LOSS_COLUMNS + GAIN_COLUMNS + OBJECTIVE_COLUMNS + VALUE_COLUMNS
    measured = [c for c, name in enumerate(sheet.names) if measure_key(name) in known or name == measure]
    variant = sheet.find(_VARIANT_COLUMNS, besides=[solver])
    rows = problem_rows(sheet, [solver, variant, repetition, *statuses, *measured])
    keys = {solver, variant, repetition, *statuses, *rows.columns}
    numeric = [c for c, name in enumerate(sheet.names) if c not in keys and name and _holds_results(sheet, c)]
    column = _measure_column(sheet, numeric, measure, wants_time)
    if len(numeric) > 1 and measure is None:
        notes.append(
            f"{sheet.path}: the measure is {sheet.names[column]!r}. Pass --measure for another column."
        )
    solvers, of_row = sheet.labels(solver, "solver")
    if variant is not None and len(sheet.distinct(variant)[0]) > 1:
        parts, of_row = combinations(sheet, [solver, variant])
        solvers = solvers if len(parts) == len(solvers) else [":".join(filter(None, part)) for part in parts]
    groups = rows.groups
    if groups is None and {"floor", "return_1"} <= set(sheet.names):  # our RDDL runs: domain/instance
        groups = [name.partition("/")[0] for name in rows.names]
    name = sheet.names[column]
    series = Series(column, rows.of_row, of_row, _split_unit(name, loose=True)[1], tuple(statuses))
    extras = tuple(other for other in numeric if other != column)
    return Layout(rows.names, solvers, groups, [series], name, extras)


def _tells_status(sheet: Sheet, column: int) -> bool:
    key = column_key(sheet.names[column])
    if key in TIMED_OUT_COLUMNS:  # or else it is the time limit
        return not holds_numbers(sheet, column) or set(sheet.distinct(column)[0]) <= {"0", "1", ""}
    if key in ERROR_COLUMNS:  # or else it is the measure
        return not holds_numbers(sheet, column)
    if key in ("result", "answer", "coverage"):
        return not holds_numbers(sheet, column) or set(sheet.distinct(column)[0]) == {"0", "1"}
    return key in STATUS_COLUMNS + SOLVED_COLUMNS + EXIT_COLUMNS


def _measure_column(sheet: Sheet, numeric: list[int], measure: str | None, wants_time: bool | None) -> int:
    names = [sheet.names[column] for column in numeric]
    if not numeric:
        raise InputError(
            f"{sheet.path} has no column of numbers, among {some(sheet.names, 8)}. Add the results."
        )
    if measure is not None:
        for column in numeric:
            if measure.casefold() in (sheet.names[column].casefold(), measure_key(sheet.names[column])):
                return column
        raise InputError(
            f"{sheet.path} has no numbers under {measure!r}. Pass --measure one of {some(names, 8)}."
        )
    keys = dict(zip(numeric, map(measure_key, names), strict=True))
    times = [column for key in TIME_COLUMNS for column in numeric if keys[column] == key]
    qualities = [
        c for c in numeric if keys[c] in LOSS_COLUMNS + GAIN_COLUMNS + OBJECTIVE_COLUMNS + VALUE_COLUMNS
    ]
    if wants_time is False:
        candidates = qualities or [column for column in numeric if column not in times] or times[:1]
    else:
        candidates = (times[:1] if wants_time and times else times[:1] + qualities) or numeric
    if len(candidates) > 1:
        choices = some([sheet.names[column] for column in candidates], 8)
        raise InputError(
            f"{sheet.path}: any of {choices} may be the measure. Pass --measure with one of them."
        )
    return candidates[0]
