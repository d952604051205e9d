"""Which runs to make next, and with what limits, when there is too little time for all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selector.scenario.censoring import beliefs_of, log_time, neighbours_of
from selector.scenario.measure import Measure
from selector.scenario.problem_set import ProblemSet
from selector.scenario.runs import OK, TIMEOUT, UNOBSERVED, Runs
from selector.scenario.scenario import Scenario

_LIMITS = 3.0 ** np.arange(-6, 1)  # as shares of the cutoff
_FIRST_LOOK = 0.1  # the most of the budget that goes on trying every solver on every problem
_ROUNDS = 8
_HEDGE = 0.75
_CONTENTION = 0.1
_MODE = 0
_DECAY = 0.5


class Wanted(NamedTuple):
    problem: int
    solver: int
    limit: float


def table_of(
    problems: ProblemSet, solvers: Sequence[str], measure: Measure, times: np.ndarray, limits: np.ndarray
) -> Scenario:
    """What runs that need `times` show under `limits`, both [problems, solvers]. A limit of 0 is no run."""
    limits = np.minimum(limits, measure.time_limit or np.inf)
    status = np.where(limits > 0, np.where(times <= limits, OK, TIMEOUT), UNOBSERVED)
    runs = Runs.of_table(np.minimum(times, limits), status, None)
    return Scenario.of_runs(problems, solvers, measure, replace(runs, limit=limits[limits > 0]))


def rounds(table: Callable[[], Scenario], budget: float, spent: Callable[[], float]) -> Iterator[list[Wanted]]:
    """Runs to make, the most telling first. Each round is planned from the `table` as the last has left it."""
    neighbours, before = None, -1.0
    while before < (before := spent()) < 0.99 * budget and (scenario := table()).unsettled.any():
        neighbours = neighbours_of(scenario) if neighbours is None else neighbours
        yield next_runs(scenario, neighbours, budget, budget - before)


def next_runs(scenario: Scenario, neighbours: Any, budget: float, left: float) -> list[Wanted]:
    from scipy.special import log_ndtr

    cutoff, unsettled = scenario.cutoff, scenario.unsettled
    assert cutoff is not None
    if unsettled.sum() * cutoff <= left:
        return [Wanted(row, column, cutoff) for row, column in np.argwhere(unsettled).tolist()]
    mean, spread, least = beliefs = beliefs_of(scenario, neighbours)
    edges = log_time(np.append(0, _LIMITS))[:, None, None]
    going = np.exp(np.minimum(log_ndtr((mean - edges) / spread) - log_ndtr((mean - least) / spread), 0))
    ends = -np.diff(going, axis=0)
    middles = (_LIMITS / 3**0.5)[:, None, None]
    risks = middles**_HEDGE / (1 + middles**_HEDGE)
    risk = (ends * risks).sum(axis=0) + going[-1]
    # How much of the variance of a run's risk is gone once it has had each limit.
    off = ends * (risks - risk)
    told = (off * (risks - risk)).cumsum(axis=0) + off.cumsum(axis=0) ** 2 / (going[1:] + 1e-9)
    seconds = cutoff * ((ends * middles).cumsum(axis=0) + going[1:] * _LIMITS[:, None, None])
    around = 0.8 * (neighbours @ risk) + 0.1 * risk + 0.1 * risk.mean(axis=0)
    contention = np.exp((around.min(axis=1, keepdims=True) - around) / _CONTENTION)
    contention /= contention.sum(axis=1, keepdims=True)
    if _MODE == 1: contention = contention * (risk.min(axis=1, keepdims=True) + 0.05)
    if _MODE == 2: told = told**0.5
    if _MODE == 3: told = told**2
    if _MODE == 4: contention = contention * (1 - risk.min(axis=1, keepdims=True))
    if _MODE == 5: contention = contention * (1 - risk)
    limits = cutoff * _LIMITS[:, None, None]
    worth = np.where(unsettled & (limits > 1.5 * scenario.limits) & (limits <= left), contention * told / seconds, -1)
    rungs, worth = worth.argmax(axis=0), worth.max(axis=0)
    # Runs on one problem tell much the same.
    worth = worth * _DECAY ** (-worth).argsort(axis=1).argsort(axis=1)
    order = np.argsort(-worth, axis=None, kind="stable")[: np.count_nonzero(worth >= 0)]
    rows, columns = np.unravel_index(order, worth.shape)
    rungs = rungs[rows, columns]
    share = min(budget / _ROUNDS, max(budget - left, budget / 30))
    count = np.searchsorted(seconds[rungs, rows, columns].cumsum(), share) + 1
    return list(map(Wanted, rows[:count].tolist(), columns[:count].tolist(), (cutoff * _LIMITS[rungs]).tolist()))
