"""What choices and schedules come to on recorded runs, by ASlib's rules."""

from collections.abc import Sequence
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
    """One schedule for each problem, under the cutoff. `slowdown` stretches every run."""
    spent, solved = carry_out(scenario, schedules, slowdown)
    return Performance(np.where(solved, spent, scenario.measure.penalty), solved)


def carry_out(
    scenario: Scenario, schedules: Sequence[Schedule], slowdown: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """For each problem, the seconds that its schedule takes, at most the cutoff, and whether it solves it."""
    if len(schedules) != len(scenario):
        raise InputError(f"There must be one schedule a problem: {len(scenario):,}, not {len(schedules):,}.")
    if scenario.cutoff is None:
        raise InputError(f"Schedules share out a time limit, and {scenario.measure.title} has none.")
    seen, times = scenario.descriptions, scenario.times * slowdown
    solvers = {name: column for column, name in enumerate(scenario.solvers)}
    steps = {step.name: column for column, step in enumerate(seen.steps)}

    def on_core(row: int, entries: Sequence[Entry]) -> tuple[bool, float]:
        _check(entries, scenario, solvers, steps)
        clock = 0.0
        for entry in entries:
            if isinstance(entry, str):
                clock += seen.step_seconds[row, steps[entry]]
                done = seen.step_status[row, steps[entry]] == PRESOLVED
            else:
                needed = times[row, solvers[entry.solver]]
                clock += min(needed, entry.seconds)
                done = needed <= entry.seconds and needed < np.inf
            if done:
                return True, clock
        return False, clock

    spent, solved = np.zeros(len(scenario)), np.zeros(len(scenario), bool)
    for row, schedule in enumerate(schedules):
        ends = [on_core(row, entries) for entries in schedule.cores]
        answers = [clock for done, clock in ends if done]
        solved[row], spent[row] = bool(answers), min(answers) if answers else max(x for _, x in ends)
    return np.minimum(spent, scenario.cutoff), solved & (spent <= scenario.cutoff)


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
        elif not entry.seconds >= 0:
            raise InputError(
                f"A schedule's limit for {entry.solver!r} must be at least 0, not {entry.seconds}."
            )
