"""Averages of costs, and intervals that treat a group rather than a problem as the unit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

FEWEST_GROUPS = 6  # for a verdict: with g groups, no p is below 2 / 2**g
_RESAMPLES = 2000
_MOST_CLUSTERS = 4000
_TOSSES = 10_000

Interval = tuple[float, float] | None


@dataclass(frozen=True)
class Summary:
    """`geosd` is the geometric standard deviation. It and `geomean` are None unless all values are positive."""

    geomean: Any
    geosd: Any
    mean: float
    unsolved: int


def summarise(costs: np.ndarray, solved: np.ndarray) -> Summary:
    if costs.min() <= 0:
        return Summary(None, None, float(costs.mean()), int((~solved).sum()))
    logs = np.log(costs)
    return Summary(
        float(np.exp(logs.mean())), float(np.exp(logs.std())), float(costs.mean()), int((~solved).sum())
    )


def paired_test(differences: np.ndarray, clusters: np.ndarray, seed: int) -> float | None:
    """How often a mean this far from 0 arises if each cluster's sign is a coin's toss. None for one cluster.

    With few clusters every way of tossing is tried, and the answer is exact.
    """
    _, index = np.unique(clusters, return_inverse=True)
    sums, random = np.bincount(index, differences), np.random.default_rng(seed)
    if len(sums) < 2:
        return None
    sums = sums[sums != 0]
    reach = abs(sums.sum()) - 1e-9 * np.abs(sums).sum()
    if 2 ** len(sums) <= _TOSSES:
        signs = 1 - 2 * (np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums)) & 1)
        return float((np.abs(signs @ sums) >= reach).mean())
    if len(sums) > _MOST_CLUSTERS:  # the largest are tossed, and the sum of the many small ones is normal
        sums = sums[np.argsort(-np.abs(sums))]
    rest = random.normal(0, np.linalg.norm(sums[_MOST_CLUSTERS:]), _TOSSES)
    tossed = sums[:_MOST_CLUSTERS]
    totals = [
        (1 - 2 * random.integers(2, size=(1000, len(tossed)), dtype=np.int8)) @ tossed for _ in rest[::1000]
    ]
    return float(((np.abs(np.concatenate(totals) + rest) >= reach).sum() + 1) / (_TOSSES + 1))


@lru_cache(2)
def _draws(clusters: int, seed: int) -> np.ndarray:
    return (
        np.random.default_rng(seed)
        .multinomial(clusters, np.full(clusters, 1 / clusters), _RESAMPLES)
        .astype(float)
    )


def bootstrap(
    statistic: Callable[..., np.ndarray], columns: list[np.ndarray], clusters: np.ndarray, seed: int
) -> Interval:
    """A 95% interval for a function of the columns' means, drawing whole clusters with replacement.

    Problems of one group rise and fall together, so drawing them singly would overstate the certainty.
    None where there is one cluster, or where the statistic is often undefined.
    """
    _, index = np.unique(clusters, return_inverse=True)
    sizes = np.bincount(index)
    if len(sizes) < 2:
        return None
    if len(sizes) > _MOST_CLUSTERS:  # sums of random clusters vary as they do, in bounded time and memory
        index = np.random.default_rng(seed).permutation(len(sizes))[index] % _MOST_CLUSTERS
        sizes = np.bincount(index)
    draws = _draws(len(sizes), seed)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = statistic(*(draws @ np.bincount(index, column) / (draws @ sizes) for column in columns))
    if np.isfinite(values).mean() < 0.975:
        return None
    low, high = np.percentile(values[np.isfinite(values)], [2.5, 97.5])
    return float(low), float(high)
