"""A table of results, long or wide, as a spreadsheet or a cluster script saves it."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.scenario.runs import CRASH, OK, OTHER, TIMEOUT, Runs, count_repetitions, limits_of
from selector.scenario.scenario import Scenario
from selector.tables import results_layout as columns
from selector.tables.names import some
from selector.tables.numbers import MISSING, holds_numbers, read_numbers
from selector.tables.results import recorded
from selector.tables.results_layout import Layout, Series, find_layout, is_summary, measure_key
from selector.tables.run_statuses import quality_cell, status_of, time_cell
from selector.tables.sheets import Sheet, column_key, read_sheet

_UNSTATED = -1
_EXIT_CODES = {"0": OK, "10": OK, "20": OK, "30": OK, "124": TIMEOUT}
_CELL_CURE = "Write a number, or timeout, memout, crash or NA."


def read_results(
    path: StrPath,
    notes: list[str],
    *,
    cutoff: float | None = None,
    maximize: bool = False,
    minimize: bool = False,
    measure: str | None = None,
) -> Scenario:
    """A long table has a column that names the solvers, and a wide one has a column for each solver.

    Values are run times if their column says so, or if it says nothing and there is a `cutoff`. `maximize` or
    `minimize` makes them qualities. `measure` picks a long table's column, and its other numbers are kept as
    extras. Rows that repeat a problem and a solver are repetitions.
    """
    if cutoff is not None and not 0 < cutoff < math.inf:
        raise InputError(f"--cutoff must be a number of seconds above 0, not {cutoff}.")
    if maximize and minimize:
        raise InputError("Pass --maximize or --minimize, not both.")
    sheet = _without_summaries(read_sheet(path), notes)
    wants_time = False if maximize or minimize else True if cutoff else None
    layout = find_layout(sheet, measure=measure, wants_time=wants_time, notes=notes)
    is_runtime = _is_runtime(sheet, layout, wants_time, maximize)
    runs = _read_runs(sheet, layout, is_runtime, cutoff, notes)
    if wants_time is None and measure_key(layout.measure or "") not in columns.LOSS_COLUMNS:
        _check_needs_no_cutoff(sheet, layout, runs)
        notes.append(
            f"{sheet.path}: lower values count as better. For run times and schedules, pass --cutoff."
        )
    _check_spellings(sheet, layout.solvers, runs.solver, runs.problem)
    _check_spellings(sheet, layout.problems, runs.problem, runs.solver)
    pairs, expected = int((runs.repetition == 1).sum()), len(layout.problems) * len(layout.solvers)
    if pairs < len(runs):
        notes.append(f"{sheet.path}: rows that repeat a problem and a solver are read as repeated runs.")
    if pairs < expected:
        notes.append(
            f"{sheet.path} has runs for {pairs:,} of {expected:,} pairs of problem and solver. The rest fail."
        )
    name = layout.measure or ("runtime" if is_runtime else "quality" if maximize else "cost")
    runs = replace(runs, name=name, is_runtime=is_runtime)
    return recorded(layout.problems, layout.solvers, runs, maximize=maximize, groups=layout.groups)


def _without_summaries(sheet: Sheet, notes: list[str]) -> Sheet:
    """A spreadsheet's last rows may be totals or means."""
    end = len(sheet)
    while end > 1 and is_summary(name := sheet.cell(end - 1, 0)):
        texts, codes = sheet.distinct(0)
        if codes[: end - 1].max() >= texts.index(name):  # it has other rows, so it is a name
            break
        notes.append(
            f"{sheet.path}, {sheet.line_word} {sheet.lines[end - 1]}: the summary {name!r} is left out."
        )
        end -= 1
    return Sheet(
        sheet.path, sheet.names, tuple(c[:end] for c in sheet.columns), sheet.lines[:end], sheet.line_word
    )


def _is_runtime(sheet: Sheet, layout: Layout, wants_time: bool | None, maximize: bool) -> bool:
    key = measure_key(layout.measure or "")
    if key in columns.TIME_COLUMNS:
        if maximize:
            raise InputError(f"{sheet.path}: {layout.measure!r} is a run time. Leave out --maximize.")
        return True
    if key in columns.GAIN_COLUMNS + columns.OBJECTIVE_COLUMNS and wants_time is not False:
        raise InputError(
            f"{sheet.path}: say which way {layout.measure!r} is better, with --maximize or --minimize."
        )
    if key in columns.LOSS_COLUMNS or wants_time is False:
        return False
    first = (sheet.cell(0, series.column).casefold() for series in layout.series)
    in_seconds = any(text.endswith("s") and (time_cell(text) or (0, OTHER))[1] == OK for text in first)
    return bool(wants_time) or in_seconds or any(series.unit for series in layout.series)


def _check_needs_no_cutoff(sheet: Sheet, layout: Layout, runs: Runs) -> None:
    """Failures, or many runs with the largest value, suggest a time limit."""
    suspect = runs.status != OK
    if not suspect.any():
        suspect = runs.value == runs.value.max()
        if suspect.sum() < max(2, len(runs) / 100):
            return
    row, series = divmod(int(suspect.argmax()), len(layout.series))
    raise sheet.cell_error(
        row,
        layout.series[series].column,
        "looks like a run that did not finish. For run times, pass --cutoff with the time limit in seconds; "
        "for qualities, pass --maximize or --minimize.",
    )


def _read_runs(
    sheet: Sheet, layout: Layout, is_runtime: bool, cutoff: float | None, notes: list[str]
) -> Runs:
    values, codes = (
        np.empty((len(sheet), len(layout.series))),
        np.empty((len(sheet), len(layout.series)), np.int8),
    )
    for unit in {series.unit for series in layout.series}:
        places = [place for place, series in enumerate(layout.series) if series.unit == unit]
        # Without a cutoff, >1800 is read too, so that the message can ask for one.
        word = partial(time_cell, unit=unit or 1.0) if is_runtime else _quality_or_timeout
        read, coded = read_numbers(sheet, [layout.series[place].column for place in places], word, _CELL_CURE)
        if is_runtime and unit:
            read[(coded < 0) & (read != -1)] *= unit
        values[:, places], codes[:, places] = read, coded.clip(OK)
    if is_runtime and (marked := values == -1).any():
        notes.append(f"{sheet.path}: a time of -1 is read as a run that failed.")
        values[marked], codes[marked] = np.nan, OTHER
    for series, value, status in zip(layout.series, values.T, codes.T, strict=True):
        _settle(sheet, series, value, status, is_runtime, cutoff)
    problem = np.column_stack([series.problem for series in layout.series]).ravel()
    solver = np.column_stack([series.solver for series in layout.series]).ravel()
    extras = {}
    for column in layout.extras:
        if holds_numbers(sheet, column):
            with suppress(InputError):  # a column that is not the measure may hold anything
                extras[sheet.names[column]] = read_numbers(sheet, [column])[0][:, 0]
    repetition = count_repetitions(problem.astype(np.int64) * len(layout.solvers) + solver)
    return Runs(
        problem,
        solver,
        repetition,
        values.ravel(),
        codes.ravel(),
        limits_of(len(problem), cutoff),
        extras=extras,
    )


def _quality_or_timeout(text: str) -> tuple[float, int] | None:
    return (math.nan, TIMEOUT) if text.startswith(">") and time_cell(text) else quality_cell(text)


def _settle(
    sheet: Sheet,
    series: Series,
    value: np.ndarray,
    status: np.ndarray,
    is_runtime: bool,
    cutoff: float | None,
) -> None:
    """Corrects `status`, which is what the values alone say, by the status columns and the cutoff."""

    def refuse(wrong: np.ndarray, message: str) -> None:
        if wrong.any():
            raise sheet.cell_error(int(wrong.argmax()), series.column, message)

    stated = np.full(len(sheet), _UNSTATED, np.int8)
    # A column that names the kind of failure has the last word over flags and exit codes.
    for column in sorted(
        series.statuses, key=lambda c: column_key(sheet.names[c]) in columns.STATUS_COLUMNS[:4]
    ):
        own = _stated(sheet, column)
        stated = np.where((own > OK) | (stated == _UNSTATED), own, stated)
    refuse(
        (stated == OK) & (status == OTHER) & np.isnan(value),
        "is no result, yet the run is marked as solved. Fill it in.",
    )
    refuse(np.isinf(value), "is too large. Correct it.")
    if is_runtime:
        refuse((value < 0) & (stated <= OK), "is a negative time. Correct it, or pass --minimize for costs.")
    if is_runtime and cutoff:
        refuse(
            (status == TIMEOUT) & (value < 0.99 * cutoff),
            f"stopped before --cutoff {cutoff:g}. Pass the limit that the runs had.",
        )
    if (stated == OK).any():
        unclear = (stated == _UNSTATED) & (status == OK) & ~(is_runtime & (value >= (cutoff or math.inf)))
        refuse(unclear, "has no status, though other runs have. Fill it in.")
    status[stated > OK] = stated[stated > OK]
    if is_runtime and cutoff:
        late = np.where(stated == OK, value > cutoff, value >= cutoff)
        status[late & np.isin(status, (OK, OTHER))] = TIMEOUT


def _stated(sheet: Sheet, column: int) -> np.ndarray:
    key = column_key(sheet.names[column])
    texts, codes = sheet.distinct(column)
    texts = [text.casefold().removesuffix(".0") for text in texts]
    exit_codes = key in columns.EXIT_COLUMNS or not {"10", "20"}.isdisjoint(texts)
    flags = {"1": OK, "0": TIMEOUT} if key in columns.SOLVED_COLUMNS else {}
    if key in columns.TIMED_OUT_COLUMNS:
        flags = dict.fromkeys(("1", "true", "yes", "y"), TIMEOUT) | dict.fromkeys(
            ("0", "false", "no", "n"), _UNSTATED
        )

    def meaning(text: str) -> int | None:
        if text in MISSING:
            return _UNSTATED
        if key in columns.ERROR_COLUMNS:
            return _UNSTATED if text in ("false", "no", "ok", "success") else status_of(text) or CRASH
        if exit_codes and (code := text.removesuffix(":0")).lstrip("-").replace(":", "").isdigit():
            return _EXIT_CODES.get(code, CRASH)
        if text == "false" and key in ("result", "answer", "verdict"):  # of a QBF, or of a property
            return OK if "unknown" in texts or "timeout" in texts else None
        return flags.get(text, status_of(text))

    meanings = [meaning(text) for text in texts]
    if None in meanings:
        raise sheet.cell_error(
            int(np.argmax(codes == meanings.index(None))),
            column,
            "does not say whether the run succeeded. Write ok, timeout, memout or crash, "
            "or name the column 'solved' for 1 and 0, or 'exit_code'.",
        )
    return np.array(meanings, np.int8)[codes]


def _check_spellings(sheet: Sheet, names: list[str], own: np.ndarray, partner: np.ndarray) -> None:
    """Names that differ only in letter case, and never meet on a problem or a solver, are likely one name."""
    twins = defaultdict(list)
    for place, name in enumerate(names):
        twins[name.casefold()].append(place)
    for places in [places for places in twins.values() if len(places) > 1][:20]:
        first, second = (own == place for place in places[:2])
        if not np.isin(partner[first], partner[second]).any():
            row = int(second.argmax()) * len(sheet) // len(own)
            spellings = some([names[place] for place in places])
            raise sheet.error(
                row, f"{spellings} differ only in letter case. Spell them alike, or rename one."
            )
