"""What choices and schedules come to on recorded runs, by ASlib's rules."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from selector.common.errors import InputError
from selector.scenario.descriptions import PRESOLVED
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Entry, Schedule


class Performance(NamedTuple):
    """Of one way of choosing: each problem's value by the measure, and whether it is solved."""

    values: np.ndarray
    solved: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Performance":
        return Performance(self.values[rows], self.solved[rows])


def joined_performance(parts: Sequence[Performance]) -> Performance:
    return Performance(*map(np.concatenate, zip(*parts, strict=True)))


def of_choices(scenario: Scenario, choices: np.ndarray | int) -> Performance:
    """One solver for each problem, which pays for nothing but its run."""
    cells = np.arange(len(scenario)), choices
    return Performance(scenario.values[cells], scenario.solved[cells])


def of_schedules(scenario: Scenario, schedules: Sequence[Schedule], slowdown: float = 1.0) -> Performance:
    """One schedule for each problem, under the cutoff. `slowdown` stretches every run. Without one, the best
    result of any core counts.

    Where runs were repeated, this is the mean over one draw from each solver's, and most draws must solve it.
    """
    if len(schedules) != len(scenario):
        raise InputError(f"There must be one schedule a problem: {len(scenario):,}, not {len(schedules):,}.")
    seen, repeated = scenario.descriptions, scenario.repeated_times
    solvers = {name: column for column, name in enumerate(scenario.solvers)}
    steps = {step.name: column for column, step in enumerate(seen.steps)}
    if (cutoff := scenario.cutoff) is None:
        losses, ran = scenario.measure.losses(scenario.values), np.zeros(scenario.values.shape, bool)
        for row, schedule in enumerate(schedules):
            _check(schedule.runs, scenario, solvers, steps)
            if not schedule.runs or len(schedule.runs) > len(schedule.cores):
                raise InputError(
                    f"{scenario.measure.title} has no time limit to share, so a core runs one solver."
                )
            ran[row, [solvers[run.solver] for run in schedule.runs]] = True
        return of_choices(scenario, np.where(ran, losses, np.inf).argmin(axis=1))

    def endings(row: int, entries: Sequence[Entry]) -> Iterator[tuple[float, float]]:
        """When a core may answer, with the chance that it does if it has not before."""
        _check(entries, scenario, solvers, steps)
        clock, left = 0.0, dict[int, list[float]]()
        for entry in entries:
            if isinstance(entry, str):
                clock += seen.step_seconds[row, steps[entry]]
                if seen.step_status[row, steps[entry]] == PRESOLVED:
                    yield clock, 1.0
                continue
            column = solvers[entry.solver]
            times = left.setdefault(column, list(repeated.get((row, column), [scenario.times[row, column]])))
            while times and times[0] < np.inf and times[0] * slowdown <= entry.seconds:
                yield clock + times[0] * slowdown, 1 / len(times)
                del times[0]
            clock += entry.seconds

    values, unsolved = np.zeros(len(scenario)), np.ones(len(scenario))
    for row, schedule in enumerate(schedules):
        for time, chance in sorted(
            (x for entries in schedule.cores for x in endings(row, entries) if x[0] <= cutoff),
            key=itemgetter(0),
        ):
            values[row] += unsolved[row] * chance * time
            unsolved[row] *= 1 - chance
    values += np.where(unsolved > 0, scenario.measure.penalty, 0) * unsolved
    return Performance(values, unsolved < 0.5 - 1e-9)


def _check(
    entries: Sequence[Entry], scenario: Scenario, solvers: dict[str, int], steps: dict[str, int]
) -> None:
    done: set[str] = set()
    for entry in entries:
        if isinstance(entry, str):
            if entry not in steps:
                raise InputError(f"A schedule has the feature step {entry!r}, which these results lack.")
            for required in scenario.descriptions.steps[steps[entry]].requires:
                if required not in done:
                    raise InputError(f"A schedule must have the feature step {required!r} before {entry!r}.")
            done.add(entry)
        elif entry.solver not in solvers:
            raise InputError(f"A schedule runs the solver {entry.solver!r}, which these results lack.")
