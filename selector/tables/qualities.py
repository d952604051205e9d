"""How recorded qualities count: which are results, on what scale, and what a failure is worth."""

import numpy as np

from selector.scenario.measure import Measure
from selector.scenario.runs import OK, TIMEOUT, Runs

_SCALES_APART = 10


def results_of(runs: Runs) -> np.ndarray:
    """Each run's result, or NaN. A solution that was found by the time limit is one, and a time that ran out is not."""
    counts = (runs.status == OK) | ((runs.status == TIMEOUT) & (not runs.is_runtime))
    return np.where(counts & np.isfinite(runs.value), runs.value, np.nan)


def scales_differ(results: np.ndarray, runs: Runs) -> bool:
    """Whether the large problems alone would decide a mean, as with tour lengths.

    Not so for shares, which have a common scale, nor for values that differ as much within a problem as between them.
    """
    low, high = (x[np.isfinite(x)] for x in _extremes(np.abs(results), runs.problem))
    if runs.is_runtime or len(high) < 2 or high.max() <= 1:
        return False
    small, large = np.percentile(high, [5, 95], method="nearest")
    return bool(large >= _SCALES_APART * small and np.mean(high <= 2 * low) >= 0.5)


def gaps(results: np.ndarray, runs: Runs) -> np.ndarray:
    """In percent of each problem's best result; or where that is 0, of its worst."""
    low, high = _extremes(results, runs.problem)
    best, worst = (high, low) if runs.maximize else (low, high)
    unit = np.where(best != 0, best, np.where(worst != 0, worst, 1))
    return 100 * np.abs((results - best[runs.problem]) / unit[runs.problem])


def failure_among(results: np.ndarray, problems: np.ndarray, measure: Measure) -> float:
    """Worse than the worst result, by as much as the solvers usually differ on a problem."""
    low, high = (x[np.isfinite(x)] for x in _extremes(measure.losses(results), problems))
    worst = float(high.max()) if len(high) else 0.0
    spreads = (high - low)[high > low]
    return float(measure.value_of(worst + (spreads.mean() if len(spreads) else abs(worst) or 1)))


def _extremes(values: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.full((2, problems.max(initial=-1) + 1), np.nan)
    np.fmin.at(low, problems, values)
    np.fmax.at(high, problems, values)
    return low, high
