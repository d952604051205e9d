"""Averages of costs, and intervals that treat a map rather than a problem as the unit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_RESAMPLES = 2000


@dataclass(frozen=True)
class Summary:
    """Of suboptimalities. `geosd` is the geometric standard deviation."""

    geomean: float
    geosd: float
    mean: float
    unsolved: int


def summarise(costs: np.ndarray, solved: np.ndarray) -> Summary:
    logs = np.log(costs)
    return Summary(
        float(np.exp(logs.mean())), float(np.exp(logs.std())), float(costs.mean()), int((~solved).sum())
    )


def bootstrap(
    statistic: Callable[..., np.ndarray], columns: list[np.ndarray], clusters: np.ndarray, seed: int
) -> tuple[float, float] | None:
    """A 95% interval for a function of the columns' means, drawing whole clusters with replacement.

    Problems on one map rise and fall together, so drawing them singly would overstate the certainty.
    None where there is one cluster, or where the statistic is often undefined.
    """
    _, index = np.unique(clusters, return_inverse=True)
    sizes = np.bincount(index)
    if len(sizes) < 2:
        return None
    draws = np.random.default_rng(seed).multinomial(
        len(sizes), np.full(len(sizes), 1 / len(sizes)), _RESAMPLES
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        values = statistic(*(draws @ np.bincount(index, column) / (draws @ sizes) for column in columns))
    if np.isfinite(values).mean() < 0.975:
        return None
    low, high = np.percentile(values[np.isfinite(values)], [2.5, 97.5])
    return float(low), float(high)
