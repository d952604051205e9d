"""What the runs that were made say of those that were stopped early, or never made.

A problem's log times are jointly normal around those of its neighbours by features. A run that was stopped gives
only a lower bound, so the model is fitted by stochastic EM, which draws each unknown time given the others.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selector.scenario.runs import OK, TIMEOUT
from selector.scenario.scenario import Scenario

SLIGHT = 1e-5  # of the cutoff: shorter times count as alike
_MOST_NEIGHBOURS, _MOST_CANDIDATES, _ROWS_AT_ONCE = 20, 4000, 1000
_SWEEPS = 24
_BEND = 0.15
_PULL = 0.9  # towards the neighbours, and away from the mean of all
_PRIOR_ROWS = 0.1  # as a share of the problems
_PRIOR_SPREADS = (4.0, 3.0)  # of a problem's hardness, and of one solver around that


def log_time(shares: Any) -> Any:
    """Of times as shares of the cutoff, which becomes 0."""
    return (1 - ((shares + SLIGHT) / (1 + SLIGHT)) ** -_BEND) / _BEND


def time_share(log_times: Any) -> Any:
    return np.maximum(1 - _BEND * log_times, 1e-3) ** (-1 / _BEND) * (1 + SLIGHT) - SLIGHT


class Beliefs(NamedTuple):
    """[problems, solvers]: each unknown log time is normal, but above its `least`. A known one is `least`."""

    mean: np.ndarray
    spread: np.ndarray
    least: np.ndarray

    def quantile(self, share: Any) -> np.ndarray:
        from scipy.special import log_ndtr, ndtri_exp

        above = log_ndtr((self.mean - self.least) / self.spread)
        return self.mean - self.spread * ndtri_exp(above + np.log1p(-share))


def neighbours_of(scenario: Scenario) -> Any:
    """Sparse [problems, problems]: weights on each one's nearest others, by the ranks of their features."""
    from scipy.sparse import csr_array
    from scipy.stats import rankdata

    count, features = len(scenario), scenario.descriptions.features
    if not features.size or count < 2:
        return csr_array((count, count))
    ranks = rankdata(np.nan_to_num(features, nan=np.inf), axis=0) / count
    candidates = np.random.default_rng(0).permutation(count)[:_MOST_CANDIDATES]
    nearest, size, others = [], min(_MOST_NEIGHBOURS, len(candidates) - 1), ranks[candidates]
    for rows in np.array_split(np.arange(count), count // _ROWS_AT_ONCE + 1):
        distances = (others**2).sum(axis=1) - 2 * ranks[rows] @ others.T
        distances[rows[:, None] == candidates] = np.inf
        nearest.append(candidates[distances.argsort(axis=1, kind="stable")[:, :size]])
    weights = 1 / np.arange(2, size + 2)
    return csr_array(
        (np.tile(weights / weights.sum(), count), np.concatenate(nearest).ravel(), np.arange(count + 1) * size),
        shape=(count, count),
    )


def beliefs_of(scenario: Scenario, neighbours: Any) -> Beliefs:
    """Under a cutoff. Times go on past it, so a run that failed there is censored too."""
    (count, solvers), cutoff, random = scenario.values.shape, scenario.cutoff, np.random.default_rng(0)
    assert cutoff is not None
    known = np.isfinite(scenario.times)
    least = log_time(np.where(known, scenario.times, np.where(scenario.unsettled, scenario.limits, cutoff)) / cutoff)
    prior = _PRIOR_SPREADS[0] ** 2 + _PRIOR_SPREADS[1] ** 2 * np.eye(solvers)
    hardness = np.where(known, least, 1).min(axis=1, keepdims=True)
    drawn = np.where(known, least, np.maximum(least, hardness) + 2)
    gaps, means = [np.flatnonzero(~column) for column in known.T], np.zeros(known.shape)
    first, second, kept = np.zeros(known.shape), np.zeros(known.shape), _SWEEPS * 2 // 3
    for sweep in range(_SWEEPS):
        overall = drawn.sum(axis=0) / (count + 1)
        centres = overall + _PULL * (neighbours @ (drawn - overall))
        residuals, weight = drawn - centres, _PRIOR_ROWS * count + solvers
        precision = np.linalg.inv((residuals.T @ residuals + weight * prior) / (count + weight))
        spreads = np.diag(precision) ** -0.5
        for column, rows in enumerate(gaps):
            mean = drawn[rows, column] - residuals[rows] @ precision[column] / precision[column, column]
            draws = Beliefs(mean, spreads[column], least[rows, column]).quantile(random.random(len(rows)))
            means[rows, column], drawn[rows, column] = mean, draws
            residuals[rows, column] = draws - centres[rows, column]
        if sweep >= _SWEEPS - kept:
            first += means / kept
            second += (means**2 + spreads**2) / kept
    return Beliefs(np.where(known, least, first), np.where(known, 1e-9, np.sqrt(second - first**2)), least)


def with_times(scenario: Scenario, times: np.ndarray | float) -> Scenario:
    """As if the unsettled runs had gone on, and needed these seconds."""
    solved, unsettled = np.less_equal(times, scenario.cutoff or np.inf), scenario.unsettled
    return replace(
        scenario,
        values=np.where(unsettled, np.where(solved, times, scenario.measure.penalty), scenario.values),
        status=np.where(unsettled, np.where(solved, OK, TIMEOUT), scenario.status).astype(np.int8),
        runs=None,
    )


def estimated(scenario: Scenario, share: np.ndarray | float) -> Scenario:
    """Each unsettled run takes this quantile of the times that it may need."""
    times = time_share(beliefs_of(scenario, neighbours_of(scenario)).quantile(share)) * scenario.cutoff
    return with_times(scenario, np.maximum(times, np.nextafter(scenario.limits, np.inf)))
