"""The one scorer: any way of choosing against the best single solver and the virtual best, on one scenario."""

import warnings
from collections.abc import Callable
from functools import cached_property

import numpy as np

from selector.common.errors import InputError
from selector.common.progress import Progress, silent
from selector.common.wording import quantity
from selector.evaluation.statistics import Interval, bootstrap, paired_test
from selector.models.model import Model
from selector.scenario.replay import Performance, of_choices, of_schedules
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Schedule

TIE = 1e-9


def complete_rows(scenario: Scenario) -> np.ndarray:
    """Flags on the problems that every solver ran on. On any other, some choice would have no known result."""
    complete = np.asarray(scenario.observed.all(axis=1))
    if complete.all():
        return complete
    missing = (~scenario.observed).sum(axis=0)
    gaps = ", ".join(
        f"{scenario.solvers[x]} was not run on {quantity(missing[x], 'problem')}"
        for x in np.argsort(-missing, kind="stable")[: np.count_nonzero(missing)]
    )
    if not complete.any():
        raise InputError(
            f"No problem has a run of every solver: {gaps}. Add runs, or leave such solvers out."
        )
    warnings.warn(
        f"The figures rest on the {complete.sum():,} of {len(scenario):,} problems that every solver ran on; {gaps}.",
        stacklevel=3,
    )
    return complete


def performance_of(
    gate: Model, scenario: Scenario, progress: Progress = silent
) -> tuple[Performance, np.ndarray]:
    """With its choices. The scenario's solvers begin with the model's. Under a cutoff, it pays for all that it does."""
    schedules, choices = plans_of(gate, scenario, progress)
    return of_schedules(scenario, schedules) if schedules else of_choices(scenario, choices), choices


def plans_of(
    gate: Model, scenario: Scenario, progress: Progress = silent
) -> tuple[list[Schedule], np.ndarray]:
    """Its schedules, where they count, and its choices."""
    groups, picks, schedules = scenario.problems.groups, [], list[Schedule]()
    scheduling = scenario.cutoff or gate.cores > 1
    for done, group in enumerate(groups):
        progress("Choosing", done, len(groups))
        picks.append(gate.scores(group).argmin(axis=1))
        schedules += gate.schedules(group, picks[-1]) if scheduling else []
    progress("Choosing", len(groups), len(groups))
    return schedules, np.concatenate(picks)


class Scorer:
    """Intervals are 95%. They and the tests treat each of the scenario's groups as one observation."""

    def __init__(self, scenario: Scenario, seed: int = 0) -> None:
        self.scenario, self.measure, self._seed = scenario, scenario.measure, seed
        self.clusters = np.arange(len(scenario)) if scenario.groups is None else scenario.groups
        self.table = self.measure.losses(scenario.values)
        self.single_best = int(self.table.mean(axis=0).argmin())
        """In hindsight, on these very problems."""
        self.single = of_choices(scenario, self.single_best)

    @cached_property
    def virtual_best(self) -> Performance:
        values = self.scenario.virtual_best
        values = of_choices(self.scenario, self.table.argmin(axis=1)).values if values is None else values
        return Performance(values, np.asarray(self.scenario.solved.any(axis=1)))

    def losses(self, performance: Performance) -> np.ndarray:
        return self.measure.losses(performance.values)

    def score(self, performance: Performance) -> float:
        """Its average by the measure."""
        return float(self.measure.value_of(self.losses(performance).mean()))

    def lead(self, performance: Performance, over: Performance) -> np.ndarray:
        return self.losses(over) - self.losses(performance)

    def interval(self, statistic: Callable[..., np.ndarray], *columns: np.ndarray) -> Interval:
        """Of a function of the columns' means."""
        return bootstrap(statistic, list(columns), self.clusters, self._seed)

    def p_value(self, performance: Performance, rival: Performance) -> float | None:
        return paired_test(self.lead(performance, rival), self.clusters, self._seed)

    def gap_closed(self, performance: Performance) -> tuple[float | None, Interval]:
        """The share of the way from the best single solver to the virtual best."""
        if self._gap is None:
            return None, None
        gain = self.lead(performance, self.single)
        return float(gain.mean() / self._gap.mean()), self.interval(np.divide, gain, self._gap)

    @cached_property
    def _gap(self) -> np.ndarray | None:
        """A virtual best that is denied hindsight may be no better than the best single solver."""
        gap = self.lead(self.virtual_best, self.single)
        bounds = self.interval(np.positive, gap)
        clear = gap.mean() > TIE * np.abs(self.losses(self.single)).mean() and (
            bounds is None or bounds[0] >= 0
        )
        return gap if clear else None
