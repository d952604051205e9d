"""What a schedule costs on recorded runs, by ASlib's rules, and the schedule to beat."""

from collections.abc import Sequence

import numpy as np

from selector.common.errors import InputError
from selector.scenario.descriptions import PRESOLVED, RunTable, Schedule
from selector.training.scheduling.sequencing import PENALTY, best_runs, named_runs

_MOST_ROWS = 20_000


def carry_out(schedules: Sequence[Schedule], table: RunTable) -> tuple[np.ndarray, np.ndarray]:
    """For each problem, the seconds that its schedule takes, at most the cutoff, and whether it solves it.

    In a table without a cutoff these are the loss of the solver that is run, and True.
    """
    if len(schedules) != len(table):
        raise InputError(f"There must be one schedule a problem: {len(table):,}, not {len(schedules):,}.")
    problems = table.descriptions
    solvers = {name: column for column, name in enumerate(table.solvers)}
    steps = {step.name: column for column, step in enumerate(problems.steps)}
    spent, solved = np.zeros(len(table)), np.zeros(len(table), bool)
    for row, schedule in enumerate(schedules):
        _check(schedule, table, solvers, steps)
        for entry in schedule:
            if not isinstance(entry, str):
                cost = table.costs[row, solvers[entry[0]]]
                spent[row] += min(cost, entry[1])
                solved[row] = cost <= entry[1] and np.isfinite(cost)
            elif table.cutoff is not None:
                spent[row] += problems.step_seconds[row, steps[entry]]
                solved[row] = problems.step_status[row, steps[entry]] == PRESOLVED
            if solved[row]:
                break
    if table.cutoff is None:
        return spent, solved
    return np.minimum(spent, table.cutoff), solved & (spent <= table.cutoff)


def par10(schedules: Sequence[Schedule], table: RunTable) -> np.ndarray:
    """For each problem, the seconds taken to solve it, or else ten times the cutoff. Without a cutoff, the loss."""
    spent, solved = carry_out(schedules, table)
    return spent if table.cutoff is None else np.where(solved, spent, PENALTY * table.cutoff)


def solver_par10(table: RunTable) -> np.ndarray:
    """[n, solvers]: `par10` of each solver alone."""
    if table.cutoff is None:
        return table.costs
    return np.where(table.costs <= table.cutoff, table.costs, PENALTY * table.cutoff)


def fixed_schedule(table: RunTable) -> Schedule:
    """Runs for every problem alike, whose limits add up to the cutoff. Without one, the best single solver."""
    if table.cutoff is None:
        return [(table.solvers[int(table.costs.mean(axis=0).argmin())], np.inf)]
    rows = np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS]
    solvers, shares = best_runs(table.costs[rows] / table.cutoff, np.ones(len(rows)))
    return [*named_runs(table.solvers, solvers, shares * table.cutoff, table.cutoff)]


def _check(schedule: Schedule, table: RunTable, solvers: dict[str, int], steps: dict[str, int]) -> None:
    done: set[str] = set()
    for entry in schedule:
        if isinstance(entry, str):
            if entry not in steps:
                raise InputError(f"A schedule has the feature step {entry!r}, which these results lack.")
            for required in table.descriptions.steps[steps[entry]].requires:
                if required not in done:
                    raise InputError(f"A schedule must have the feature step {required!r} before {entry!r}.")
            done.add(entry)
        elif entry[0] not in solvers:
            raise InputError(f"A schedule runs the solver {entry[0]!r}, which these results lack.")
        elif not entry[1] >= 0:
            raise InputError(f"A schedule's limit for {entry[0]!r} must be at least 0, not {entry[1]}.")
