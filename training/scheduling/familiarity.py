"""How near a problem is to those that were learned from, by the ranks of its features among theirs."""

from collections.abc import Iterator

import numpy as np

from selector.training.lazy_kernels import inlined, kernel

_ROWS_AT_ONCE = 512


class Landmarks:
    """The features [n, features] of some training problems. A missing one ranks last.

    Past a feature's range, ranks go on for at most `reach` times that range.
    """

    def __init__(self, features: np.ndarray, reach: float = 0.0) -> None:
        self.features, self._reach = features, reach
        self._sorted = np.sort(np.ascontiguousarray(features.T, np.float64))
        self._known = (~np.isnan(self._sorted)).sum(axis=1)
        self.ranks = np.empty(features.shape)  # as `ranked` gives them, but loading a model needs no kernel
        for column, (ordered, values) in enumerate(zip(self._sorted, features.T, strict=True)):
            self.ranks[:, column] = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
        self._lengths = (self.ranks**2).sum(axis=1)
        self._mean_distance = 2 * self.ranks.var(axis=0).sum() or 1.0

    @property
    def medians(self) -> np.ndarray:
        return self._sorted[np.arange(len(self._sorted)), self._known // 2]

    def gaps(self) -> np.ndarray:
        """Each landmark's distance to the nearest other, in rising order."""
        second = min(1, len(self.features) - 1)
        parts = self.distances(self.features)
        return np.sort(np.concatenate([np.partition(part, second)[:, second] for part in parts]))

    def between(self, features: np.ndarray) -> np.ndarray:
        """[problems, problems]: their distances from each other, as `distances` measures them."""
        lengths = ((ranks := self.ranked(features)) ** 2).sum(axis=1)
        return (lengths[:, None] + lengths - 2 * ranks @ ranks.T) / self._mean_distance

    def nearest(self, features: np.ndarray) -> np.ndarray:
        return np.concatenate([part.min(axis=1) for part in self.distances(features)])

    def ranked(self, features: np.ndarray) -> np.ndarray:
        """Twice the mean rank among equals. Whole numbers make distances exact, in a batch of any size."""
        return _ranked(self._sorted, self._known, np.array(features, np.float64, order="C"), self._reach)

    def distances(self, features: np.ndarray) -> Iterator[np.ndarray]:
        """[some problems, landmarks]: squared, and over the mean between two landmarks."""
        for first in range(0, max(len(features), 1), _ROWS_AT_ONCE):
            ranks = self.ranked(features[first : first + _ROWS_AT_ONCE])
            squares = (ranks**2).sum(axis=1, keepdims=True) + self._lengths - 2 * ranks @ self.ranks.T
            yield squares / self._mean_distance


@kernel(lambda ordered, known, features, reach: 20 * features.size)
def _ranked(ordered: np.ndarray, known: np.ndarray, features: np.ndarray, reach: float) -> np.ndarray:
    ranks, count = np.empty(features.shape), ordered.shape[1]
    for column in range(len(ordered)):
        values = ordered[column, : known[column]]
        span = values[-1] - values[0] if len(values) else 0.0
        for row in range(len(features)):
            value = features[row, column]
            if value != value:
                ranks[row, column] = len(values) + count
                continue
            ranks[row, column] = _below(values, value, False) + _below(values, value, True)
            if np.isfinite(span) and span > 0:
                beyond = (max(value - values[-1], 0.0) + min(value - values[0], 0.0)) / span
                ranks[row, column] += np.rint(2 * count * max(min(beyond, reach), -reach))
    return ranks


@inlined
def _below(values: np.ndarray, value: float, or_equal: bool) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value or (or_equal and values[middle] == value):
            low = middle + 1
        else:
            high = middle
    return low
