"""Comparing on labels in which runs were stopped early or never made.

The problems with every run are the easy ones, so all are scored. Each method gets an estimate, and the bounds that
hold whatever the open runs would show.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from selector.common.wording import figure, quantity
from selector.evaluation.methods import (
    FIXED,
    FIXED_SET,
    LEARNED_SINGLE,
    ORACLE,
    SINGLE,
    Method,
    methods_of,
    verdict,
)
from selector.evaluation.scorer import Scorer
from selector.scenario.censoring import with_times
from selector.scenario.replay import of_choices, of_schedules
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Schedule

_RIVALS = (SINGLE, FIXED, FIXED_SET)


@dataclass(frozen=True)
class Bounds:
    """A method's score at best and at worst, and the number of problems on which the two are the same."""

    best: float
    worst: float
    settled: int


@dataclass(frozen=True)
class OpenRuns:
    """`needed` would settle the first recipe's score and its fixed rivals': each has `problem`, `solver`, `seconds`."""

    stopped: int
    missing: int
    runs: int
    bounds: dict[str, Bounds]
    needed: list[dict[str, str | float]]

    def in_words(self) -> str:
        text = (
            f"Of {quantity(self.runs, 'run')}, {self.stopped:,} were stopped early and {self.missing:,} not made. "
            "The scores take estimates for these, from the same runs that the methods learned from, and may flatter "
            "them. The bounds rest on no estimate."
        )
        if not self.needed:
            return text
        counts = Counter(run["solver"] for run in self.needed).most_common()
        seconds = sum(float(run["seconds"]) for run in self.needed)
        return (
            f"{text} {quantity(len(self.needed), 'more run')}, of {seconds:,.1f} s "
            "at most, would settle the first recipe and its fixed rivals: "
            f"{', '.join(f'{count:,} of {solver}' for solver, count in counts)}. "
            "Save --json to a file, and make them with `selector label LABELS --out LABELS --runs FILE`."
        )


def judged(
    scenario: Scenario,
    single_best: int,
    planned: Mapping[str, Sequence[Schedule]],
    methods: Mapping[str, Method],
    recipes: Sequence[str],
    seed: int,
) -> tuple[dict[str, Method], bool, str, OpenRuns]:
    """The estimated `methods` without tests, which estimates can't bear; and a verdict that rests on none."""
    cutoff, first = scenario.cutoff or np.inf, recipes[0]
    planned = {SINGLE: [Schedule.of((scenario.solvers[single_best], cutoff))] * len(scenario), **planned}
    tables = [with_times(scenario, x) for x in (np.nextafter(scenario.limits, np.inf), np.inf)]
    best, worst = (
        {name: of_schedules(table, planned[name]) for name in methods if name != ORACLE}
        | {ORACLE: of_choices(table, table.values.argmin(axis=1))}
        for table in tables
    )
    unsure = {name: ~np.isclose(best[name].values, worst[name].values) for name in methods}
    bounds = {
        name: Bounds(float(best[name].values.mean()), float(worst[name].values.mean()), int((~x).sum()))
        for name, x in unsure.items()
    }
    needed: dict[tuple[int, int], float] = {}
    for name in [x for x in (first, *_RIVALS) if x in planned]:
        for row in np.flatnonzero(unsure[name]).tolist():
            for column, seconds in _open_in(scenario, row, planned[name][row]):
                needed[row, column] = max(needed.get((row, column), 0), seconds)
    listed: list[dict[str, str | float]] = [
        {"problem": scenario.problems.names[row], "solver": scenario.solvers[column], "seconds": seconds}
        for (row, column), seconds in sorted(needed.items())
    ]
    counts = int(scenario.censored.sum()), int((~scenario.observed).sum()), scenario.values.size
    # The selectors have all the bad luck, and their rivals all the good.
    scorer = Scorer(tables[1], seed)
    scorer.single = best[SINGLE]
    against = {name: (best if name in (*_RIVALS, LEARNED_SINGLE) else worst)[name] for name in methods}
    worth_it, text = verdict(
        methods_of(scorer, against, recipes), first, scenario.measure, len(np.unique(scorer.clusters))
    )
    if worth_it and needed:
        text = f"Even if every open run went for the fixed rivals and against the selectors: {text}"
    elif needed:
        own, single = (f"{figure(bounds[x].best)} to {figure(bounds[x].worst)}" for x in (first, SINGLE))
        text = (
            f"The runs so far don't settle whether selecting is worth it: {first} scores {own} in "
            f"{scenario.measure.title} (estimate {figure(methods[first].score)}), and the best single solver "
            f"{single} (estimate {figure(methods[SINGLE].score)})."
        )
    untested = {
        name: Method(x.role, x.score, x.solved, x.gap_closed, None, None, None) for name, x in methods.items()
    }
    return untested, worth_it, text, OpenRuns(*counts, bounds, listed)


def _open_in(scenario: Scenario, row: int, schedule: Schedule) -> Iterator[tuple[int, float]]:
    """The runs with their limits that it may reach, and of which the outcome is unknown."""
    for core in schedule.cores:
        for run in Schedule((core,)).runs:
            column, seconds = scenario.solvers.index(run.solver), min(run.seconds, scenario.cutoff or np.inf)
            if scenario.times[row, column] <= seconds:
                break
            if scenario.unsettled[row, column] and scenario.limits[row, column] < seconds:
                yield column, seconds
