"""A table of results, long or wide, as runs, with an account of how it was read."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sheets import read_sheet
from selector.common.wording import quantity
from selector.scenario.runs import Runs, count_repetitions, limits_of
from selector.scenario.scenario import MAX_PAIRS, Scenario
from selector.tables.doubts import check_layout, check_solved
from selector.tables.hints import KEPT_ASIDE, LEFT_OUT, MEANINGS, Hints
from selector.tables.names import PROBLEM_COLUMNS
from selector.tables.numbers import read_numbers
from selector.tables.outcomes import Outcomes
from selector.tables.results import recorded
from selector.tables.results_layout import Layout, find_layout
from selector.tables.run_statuses import NOT_RUN, OK, STORED
from selector.tables.summaries import check_summary_problems, summary_solvers


@dataclass(frozen=True)
class TableReading:
    """Each column's role, the times' unit, how many runs failed by what told so, and what is not in the labels."""

    columns: dict[str, str] = field(default_factory=dict)
    unit: str | None = None
    failures: dict[str, int] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()


def read_results(path: StrPath, hints: Hints) -> tuple[Scenario, TableReading]:
    """Rows that repeat a problem and a solver are repetitions. A run that was never made has no entry."""
    if hints.cutoff is not None and not 0 < hints.cutoff < math.inf:
        raise InputError(f"--cutoff must be a number of seconds above 0, not {hints.cutoff}.")
    sheet = read_sheet(path, PROBLEM_COLUMNS)
    left_out = [f"{sheet.line_word} {line}, {text[:60]!r}" for line, text in sheet.skipped.items()]
    layout = find_layout(sheet, hints, left_out)
    if len(layout.problems) * len(layout.solvers) > MAX_PAIRS:
        raise InputError(
            f"{path}: {len(layout.problems):,} problems times {len(layout.solvers):,} solvers is over the limit of "
            f"{MAX_PAIRS:,}. Check which columns name them, or import fewer."
        )
    check_layout(layout, hints)
    outcomes = Outcomes(layout, hints)
    summaries: dict[int, str] = {}
    if not layout.ours:
        check_summary_problems(path, layout.problems, by_pair := outcomes.by_pair(), hints)
        summaries = summary_solvers(path, layout.solvers, by_pair, hints)
    outcomes.settle(np.isin(layout.solver, list(summaries)))
    check_solved(layout, hints, outcomes.end == OK, outcomes.value)
    runs, failures = _runs(layout, outcomes, hints, list(summaries)), outcomes.failures()
    if added := len(runs) - int((outcomes.end != NOT_RUN).sum()):
        failures[f"{MEANINGS[outcomes.absent or 0]}, by having no row"] = added
    if outcomes.stopped_early:
        left_out.append(f"{quantity(outcomes.stopped_early, 'run')}: stopped short of the cutoff, so unknown")
    problems, solvers = np.unique(runs.problem), np.unique(runs.solver)
    left_out += [
        f"{layout.problems[x]!r}: no runs" for x in np.setdiff1d(range(len(layout.problems)), problems)
    ]
    roles = {layout.sheet.title(column): role for column, role in layout.roles.items()}
    for place in np.setdiff1d(range(len(layout.solvers)), solvers).tolist():
        left_out.append(f"{layout.solvers[place]!r}: {summaries.get(place, 'no runs')}")
        roles |= {name: LEFT_OUT for name in layout.solvers[place : place + 1] if name in roles}
    scenario = recorded(
        [layout.problems[x] for x in problems],
        [layout.solvers[x] for x in solvers],
        replace(runs, problem=problems.searchsorted(runs.problem), solver=solvers.searchsorted(runs.solver)),
        maximize=hints.maximize,
        groups=layout.groups and [layout.groups[x] for x in problems],
    )
    return scenario, TableReading(roles, outcomes.unit, failures, tuple(left_out))


def _runs(layout: Layout, outcomes: Outcomes, hints: Hints, summaries: list[int]) -> Runs:
    made = outcomes.end != NOT_RUN
    if not made.any():
        raise InputError(f"{layout.sheet.path} holds no run that was made. Check the table, and --means.")
    absent = np.ones((len(layout.problems), len(layout.solvers)), bool)
    absent[layout.problem[:, None], layout.solver] = absent[:, summaries] = False
    problem, solver = np.nonzero(absent & (outcomes.absent != NOT_RUN))
    if len(problem) and outcomes.absent is None:
        raise InputError(
            f"{layout.sheet.path}: {layout.solvers[solver[0]]!r} has no row for {layout.problems[problem[0]]!r}, "
            "and no run is marked as failed. Pass --means empty=failed or --means empty=not-run."
        )
    end = np.append(outcomes.end[made], np.full(len(problem), outcomes.absent or 0, np.int8))
    padding, extras = np.full(len(problem), np.nan), {}
    for name, columns in layout.fields.items():
        if layout.roles[columns[0]] == KEPT_ASIDE:
            with suppress(InputError):  # a column that is not the measure may hold anything
                extras[name] = np.append(
                    read_numbers(layout.sheet, columns, decimal=hints.decimal)[0][made], padding
                )
    problem = np.append(layout.problem[np.nonzero(made)[0]], problem)
    solver = np.append(layout.solver[made], solver)
    return Runs(
        problem,
        solver,
        count_repetitions(problem * len(layout.solvers) + solver),
        np.append(outcomes.value[made], padding),
        STORED[end],
        limits_of(len(end), hints.cutoff),
        layout.measure or ("runtime" if outcomes.unit else "quality" if hints.maximize else "cost"),
        bool(outcomes.unit),
        extras=extras,
    )
