"""What the runs that were made say of those that were stopped early, or never made.

Each solver's times have a distribution of their own, which turns them into normal scores. A problem's scores are
jointly normal around those of its neighbours by features: a Gaussian copula. A run that was stopped gives only a
lower bound, so the model is fitted by stochastic EM, which draws each unknown score given the others.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selector.scenario.runs import OK, TIMEOUT
from selector.scenario.scenario import Scenario

_KNOTS = np.arange(-14.0, 1)  # as powers of two of the cutoff; shorter times count as alike
_PRIOR_RUNS, _USUAL_HAZARD, _LEAST_HAZARD = 5, 0.1, 0.005
_MOST_NEIGHBOURS, _MOST_CANDIDATES, _ROWS_AT_ONCE = 20, 4000, 1000
_SWEEPS = 30
_PULL = 0.98  # towards the neighbours, and away from the mean of all
_PRIOR_ROWS = 0.1  # as a share of the problems
_PRIOR_VARIANCES = (0.25, 0.08)  # of a problem's hardness, and of one solver around that


class TimeScale(NamedTuple):
    """`knots` is [solvers, _KNOTS]: the normal scores of those times. Times are [..., solvers] shares of the cutoff."""

    knots: np.ndarray

    @classmethod
    def of(cls, reached: np.ndarray, solved: np.ndarray) -> "TimeScale":
        """From the share of runs that end in each doubling of time, drawn towards that of all solvers."""
        from scipy.special import ndtri

        places = _powers(reached)
        at_risk = np.array([np.clip(places - knot, 0, 1).sum(axis=0) for knot in _KNOTS[:-1]])
        ended = np.diff([(solved & (places <= knot)).sum(axis=0) for knot in _KNOTS], axis=0)
        pooled = (ended.sum(axis=1) + _PRIOR_RUNS * _USUAL_HAZARD) / (at_risk.sum(axis=1) + _PRIOR_RUNS)
        hazards = (ended + _PRIOR_RUNS * pooled[:, None]) / (at_risk + _PRIOR_RUNS)
        at_once = (solved & (places == _KNOTS[0])).sum(axis=0) / ((reached > 0).sum(axis=0) + 1)
        return cls(-ndtri(np.exp(-np.vstack([at_once, hazards]).clip(_LEAST_HAZARD, 2).cumsum(axis=0))).T)

    def scores(self, times: np.ndarray) -> np.ndarray:
        places = np.broadcast_to(_powers(times), (*times.shape[:-1], len(self.knots)))
        scores = np.stack([np.interp(places[..., n], _KNOTS, x) for n, x in enumerate(self.knots)], axis=-1)
        return np.where(times > 0, scores, -np.inf)

    def times(self, scores: np.ndarray) -> np.ndarray:
        """Infinite past the cutoff."""
        places = [np.interp(scores[..., n], x, _KNOTS, right=np.inf) for n, x in enumerate(self.knots)]
        return 2 ** np.stack(places, axis=-1)


def _powers(times: np.ndarray) -> np.ndarray:
    return np.log2(np.maximum(times, 2 ** _KNOTS[0]))


class Beliefs(NamedTuple):
    """[problems, solvers]: each unknown score is normal, but above its `least`. A known one is `least`."""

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
        (
            np.tile(weights / weights.sum(), count),
            np.concatenate(nearest).ravel(),
            np.arange(count + 1) * size,
        ),
        shape=(count, count),
    )


def beliefs_of(scenario: Scenario, neighbours: Any) -> tuple[TimeScale, Beliefs]:
    """Under a cutoff. Times go on past it, so a run that failed there is censored too."""
    solved, cutoff = np.isfinite(scenario.times), scenario.cutoff or np.inf
    reached = np.where(
        solved, scenario.times.clip(min=1e-9), np.where(scenario.unsettled, scenario.limits, cutoff)
    )
    scale = TimeScale.of(reached / cutoff, solved)
    return scale, fitted(scale.scores(reached / cutoff), solved, neighbours)


def fitted(least: np.ndarray, known: np.ndarray, neighbours: Any = None) -> Beliefs:
    (count, solvers), random = least.shape, np.random.default_rng(0)
    prior, weight = _PRIOR_VARIANCES[0] + _PRIOR_VARIANCES[1] * np.eye(solvers), _PRIOR_ROWS * count + solvers
    drawn = np.where(known, least, Beliefs(np.zeros(1), np.ones(1), least).quantile(0.5))
    gaps, kept = [np.flatnonzero(~column) for column in known.T], _SWEEPS * 2 // 3
    means, first, second = np.zeros((3, count, solvers))
    for sweep in range(_SWEEPS):
        centres = np.tile(drawn.sum(axis=0) / (count + 1), (count, 1))
        if neighbours is not None:
            centres += _PULL * (neighbours @ (drawn - centres))
        residuals = drawn - centres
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
    scale, beliefs = beliefs_of(scenario, neighbours_of(scenario))
    times = scale.times(beliefs.quantile(share)) * scenario.cutoff
    return with_times(scenario, np.maximum(times, np.nextafter(scenario.limits, np.inf)))
