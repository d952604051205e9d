"""Which runs to make next, and with what limits, when there is too little time for all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from selector.scenario.censoring import beliefs_of, neighbours_of
from selector.scenario.measure import Measure
from selector.scenario.problem_set import ProblemSet
from selector.scenario.runs import OK, TIMEOUT, UNOBSERVED, Runs, count_repetitions
from selector.scenario.scenario import Scenario

_LIMITS = 3.0 ** np.arange(-6, 1)  # as shares of the cutoff
_LEAST_SECONDS = 0.03  # about what it takes to start a program
_ROUNDS = 8
_HEDGE = 0.75  # how steeply the risk of a run rises with its time
_CONTENTION = 0.1  # a solver whose risk nearby is higher by this much contends about a third as much
_DOUBT = 0.3  # the chance that the model is wrong, and a solver does as it does on any problem
_SAFE = 0.05  # what is left to learn on a problem that some solver is sure to solve
_EVIDENCE = 10.0  # what it counts that every neighbour had such a run
_JITTER = 0.7
_POWER = 1.3  # above 1, since a few long runs teach more than their variance says
_OVERLAP = 0.5  # runs on one problem tell much the same, so in one round each counts this much of the last
_LOOKS, _MOST_LOOKS = 0.15, 12  # the share of the budget for long looks, and their number for one solver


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


def rounds(
    table: Callable[[], Scenario], budget: float, spent: Callable[[], float]
) -> Iterator[list[Wanted]]:
    """Runs to make, the most telling first. Each round is planned from the `table` as the last has left it."""
    neighbours, before = None, -1.0
    while before < (before := spent()) < 0.99 * budget and (scenario := table()).unsettled.any():
        neighbours = neighbours_of(scenario) if neighbours is None else neighbours
        yield next_runs(scenario, neighbours, budget, budget - before)


def next_runs(scenario: Scenario, neighbours: Any, budget: float, left: float) -> list[Wanted]:
    cutoff, unsettled = scenario.cutoff, scenario.unsettled
    assert cutoff is not None
    if unsettled.sum() * cutoff <= left:
        return [Wanted(row, column, cutoff) for row, column in np.argwhere(unsettled).tolist()]
    shares = _LIMITS[_LIMITS * cutoff >= min(_LEAST_SECONDS, cutoff)]
    worth, seconds = _worth(scenario, neighbours, shares[:, None, None])
    limits = cutoff * shares[:, None, None]
    worth[
        ~unsettled | (limits <= scenario.limits) | (limits > min(left, max(budget / _ROUNDS, limits.min())))
    ] = -1
    rungs, worth = worth.argmax(axis=0), worth.max(axis=0)
    # Or else one round would ask the same of many like problems.
    worth *= np.random.default_rng(int(scenario.observed.sum())).lognormal(0, _JITTER, worth.shape)
    worth *= _OVERLAP ** (-worth).argsort(axis=1).argsort(axis=1)
    order = np.argsort(-worth, axis=None, kind="stable")[: np.count_nonzero(worth >= 0)]
    rows, columns = np.unravel_index(order, worth.shape)
    portion = min(budget / _ROUNDS, max(budget - left, budget / 30))
    count = np.searchsorted(seconds[rungs[rows, columns], rows, columns].cumsum(), portion) + 1
    wanted = {
        (x, y): float(cutoff * shares[rungs[x, y]])
        for x, y in zip(rows[:count].tolist(), columns[:count].tolist(), strict=True)
    }
    if cutoff <= left:
        enough = min(_LOOKS * budget / cutoff / len(scenario.solvers), _MOST_LOOKS)
        wanted |= dict.fromkeys(_long_looks(scenario, enough * min(3 * (1 - left / budget), 1)), cutoff)
    return [Wanted(*cell, limit) for cell, limit in wanted.items()]


def _worth(scenario: Scenario, neighbours: Any, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[limits, problems, solvers]: what a run is expected to teach in a second, and its expected seconds.

    A run's risk is the chance that it would fail on a problem like this one. A run teaches as much as it takes from
    the variance of that, where its solver contends for the choice and none is known to be safe.
    """
    from scipy.special import log_ndtr

    scale, (mean, spread, least) = beliefs_of(scenario, neighbours)
    edges = scale.scores(shares)
    modelled, usual = (
        np.exp(np.minimum(log_ndtr((centre - edges) / width) - log_ndtr((centre - least) / width), 0))
        for centre, width in ((mean, spread), (0, 1))
    )
    going = modelled + _DOUBT * scenario.unsettled * (usual - modelled)
    ends, middles = -np.diff(going, axis=0, prepend=1), shares / 3**0.5
    risks = middles**_HEDGE / (1 + middles**_HEDGE)
    risk = (ends * risks).sum(axis=0) + going[-1]
    off = ends * (risks - risk)
    told = (off * (risks - risk)).cumsum(axis=0) + off.cumsum(axis=0) ** 2 / (going + 1e-9)
    seconds = scenario.cutoff * ((ends * middles).cumsum(axis=0) + going * shares)
    around = 0.8 * (neighbours @ risk) + 0.1 * risk + 0.1 * risk.mean(axis=0)
    contention = np.exp((around.min(axis=1, keepdims=True) - around) / _CONTENTION)
    contention /= contention.sum(axis=1, keepdims=True)
    # Where a solver had that limit on the neighbours, little is left to learn of it.
    had = np.stack(
        [neighbours @ (~scenario.unsettled | (scenario.limits >= x * scenario.cutoff)) for x in shares.flat]
    )
    told /= 1 + _EVIDENCE * had
    return contention * (risk.min(axis=1, keepdims=True) + _SAFE) * told**_POWER / seconds, seconds


def _long_looks(scenario: Scenario, enough: float) -> list[tuple[int, int]]:
    """Runs to the cutoff on problems known to be solvable, until each solver has had `enough`.

    No short run shows that a solver which first builds its tables for minutes is the best in the end.
    """
    had = ((scenario.limits >= scenario.cutoff) & (9 * scenario.times > scenario.limits)).sum(axis=0)
    random = np.random.default_rng(int(scenario.observed.sum()))
    cells = random.permutation(np.argwhere(scenario.censored & scenario.solved.any(axis=1, keepdims=True)))
    turns = had[cells[:, 1]] + count_repetitions(cells[:, 1])
    return [(row, column) for row, column in cells[turns <= enough].tolist()]


def replayed(whole: Scenario, budget: float) -> Scenario:
    """What labelling on a budget would have shown of a recorded table. A run that failed takes its whole limit."""
    limits, seconds = np.zeros((2, *whole.values.shape))
    table = partial(table_of, whole.problems, whole.solvers, whole.measure, whole.times, limits)
    for wanted in rounds(table, budget, seconds.sum):
        left = budget - seconds.sum()
        for row, column, limit in wanted:
            if limit <= left:
                taken = min(limit, whole.times[row, column])
                limits[row, column], left = limit, left - taken
                seconds[row, column] += taken
    return table()
