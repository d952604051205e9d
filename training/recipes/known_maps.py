"""For maps known in advance: the labelled problems nearest in start and goal vote with their costs."""

from functools import cache
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from selector.common.errors import InputError
from selector.training.base import Describer, Examples
from selector.training.learner import Fitted, Scorer, Task, centred, chosen_costs
from selector.training.model_file import StoredModel, Tensors

_NEIGHBOUR_COUNTS = (4, 8, 16, 32, 64)
_CHECKED_PER_GROUP = 4000


def fit(task: Task) -> Fitted:
    """Each problem is checked against the others, which also settles how many neighbours to ask."""
    tensors: Tensors = {}
    checked_groups, checked_costs, scores = [], [], []
    pooled: dict[str, list[tuple[Any, np.ndarray]]] = {}
    for group, costs in zip(task.fit.groups, task.fit.costs, strict=True):
        pooled.setdefault(group.fingerprint, []).append((group, costs))
    for done, (fingerprint, parts) in enumerate(pooled.items()):
        task.progress("Fitting maps", done, len(pooled))
        points = np.concatenate([task.describer.coordinates(group) for group, _ in parts])
        targets = centred(task.fit.as_losses(np.concatenate([costs for _, costs in parts])))
        group, costs = parts[0]
        if len(points) < 2:
            raise InputError(f"{group.name} has a single labelled problem. Label more with --generate N.")
        tensors[f"{fingerprint}.points"] = points.astype(np.float32)
        tensors[f"{fingerprint}.costs"] = targets.astype(np.float16)
        rows = np.sort(np.random.default_rng(task.options.seed).permutation(len(group))[:_CHECKED_PER_GROUP])
        distances, nearest = _nearest(KDTree(points), points[rows], max(_NEIGHBOUR_COUNTS) + 1)
        others = nearest != rows[:, None]
        others[others.all(axis=1), -1] = False
        distances, nearest = (array[others].reshape(len(rows), -1) for array in (distances, nearest))
        scores.append(
            [_vote(targets, distances[:, :count], nearest[:, :count]) for count in _NEIGHBOUR_COUNTS]
        )
        checked_groups.append(group.take(rows))
        checked_costs.append(costs[rows])
    task.progress("Fitting maps", len(pooled), len(pooled))
    checked, by_count = (
        Examples(checked_groups, checked_costs, task.fit.geometric),
        np.concatenate(scores, axis=1),
    )
    best = int(np.argmin([chosen_costs(checked.losses, candidate).mean() for candidate in by_count]))
    return Fitted(
        {"name": "neighbours", "neighbours": _NEIGHBOUR_COUNTS[best]}, tensors, checked, by_count[best]
    )


def load(stored: StoredModel, describer: Describer) -> Scorer:
    count = stored.metadata["architecture"]["neighbours"]

    @cache
    def tree(fingerprint: str) -> KDTree:
        return KDTree(stored.tensors[f"{fingerprint}.points"])

    def score(group: Any) -> np.ndarray | None:
        targets = stored.tensors.get(f"{group.fingerprint}.costs")
        if targets is None:
            return None
        return _vote(targets, *_nearest(tree(group.fingerprint), describer.coordinates(group), count))

    return score


def _nearest(tree: KDTree, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    return tree.query(points, np.arange(1, min(count, tree.n) + 1))


def _vote(targets: np.ndarray, distances: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    weights = 1 / (distances + 1) ** 2
    return np.einsum(
        "nk,nks->ns", weights / weights.sum(axis=1, keepdims=True), targets[nearest].astype(np.float32)
    )
