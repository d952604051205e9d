"""The field's usual selectors. Each takes features and losses, and chooses a solver for each row of new features."""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from selector.core.workers import available_cores

_TREES = 100
_MOST_ROWS_A_TREE = 5000
_NEIGHBOUR_COUNTS = (1, 2, 4, 8, 16, 32, 64)
_MOST_ROWS_CHECKED = 2000


def regression(features: np.ndarray, losses: np.ndarray, new: np.ndarray, seed: int) -> np.ndarray:
    """A random forest for each solver predicts its loss."""
    from sklearn.ensemble import RandomForestRegressor

    def predicted(column: np.ndarray) -> np.ndarray:
        rows = min(len(column), _MOST_ROWS_A_TREE)
        forest = RandomForestRegressor(_TREES, max_features=1 / 3, max_samples=rows, random_state=seed)
        return forest.fit(features, column).predict(new)

    with ThreadPoolExecutor(available_cores()) as pool:
        return np.argmin(list(pool.map(predicted, losses.T)), axis=0)


def pairwise(features: np.ndarray, losses: np.ndarray, new: np.ndarray, seed: int) -> np.ndarray:
    """As in SATzilla 2012: a forest for each pair of solvers votes, and weighs a problem by what is at stake."""
    from sklearn.ensemble import RandomForestClassifier

    def winners(pair: tuple[int, int]) -> np.ndarray:
        difference = losses[:, pair[0]] - losses[:, pair[1]]
        rows, stakes = difference != 0, np.abs(difference[difference != 0])
        if not rows.any():
            return np.full(len(new), pair[0])
        most = None if len(stakes) <= _MOST_ROWS_A_TREE else _MOST_ROWS_A_TREE
        forest = RandomForestClassifier(_TREES, max_samples=most, random_state=seed)
        forest.fit(features[rows], np.where(difference[rows] < 0, *pair), stakes / stakes.mean())
        return forest.predict(new)

    votes = np.zeros((len(new), losses.shape[1]))
    with ThreadPoolExecutor(available_cores()) as pool:
        for won in pool.map(winners, itertools.combinations(range(losses.shape[1]), 2)):
            votes[np.arange(len(new)), won] += 1
    return _first_best(-votes, losses)


def neighbours(features: np.ndarray, losses: np.ndarray, new: np.ndarray, seed: int) -> np.ndarray:
    """The best solver on the k nearest problems, by ranks of features. Leave-one-out picks k."""
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import QuantileTransformer

    if len(features) < 2:
        return _first_best(np.zeros((len(new), losses.shape[1])), losses)
    ranks = QuantileTransformer(n_quantiles=min(len(features), 1000), random_state=seed).fit(features)
    index = NearestNeighbors().fit(known := ranks.transform(features))
    counts = [count for count in _NEIGHBOUR_COUNTS if count < len(features)]
    checked = np.random.default_rng(seed).permutation(len(features))[:_MOST_ROWS_CHECKED]
    near = index.kneighbors(known[checked], counts[-1] + 1, return_distance=False)
    others = np.take_along_axis(near, np.argsort(near == checked[:, None], axis=1, kind="stable"), axis=1)

    def choices(rows: np.ndarray) -> np.ndarray:
        return _first_best(losses[rows].sum(axis=1), losses)

    best = min(reversed(counts), key=lambda count: losses[checked, choices(others[:, :count])].mean())
    nearest = index.kneighbors(ranks.transform(new), best, return_distance=False)
    return np.concatenate(
        [choices(part) for part in np.array_split(nearest, len(new) // _MOST_ROWS_CHECKED + 1)]
    )


def _first_best(scores: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """Ties go to the solver that is better overall."""
    order = np.argsort(losses.mean(axis=0), kind="stable")
    return order[scores[:, order].argmin(axis=1)]


BASELINES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]] = {
    "regression": regression,
    "pairwise": pairwise,
    "neighbours": neighbours,
}
