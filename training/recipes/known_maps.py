"""For maps known in advance: the labelled problems nearest in start and goal vote with their costs."""

from functools import cache
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from selector.common.errors import InputError
from selector.scenario.problem_set import ProblemSet, by_group
from selector.scenario.scenario import Scenario
from selector.training.learner import FitReport, Learner, Predictor, centred, chosen
from selector.training.model_file import StoredModel, Tensors

_NEIGHBOUR_COUNTS = (4, 8, 16, 32, 64)
_CHECKED_PER_GROUP = 4000


class NearestProblems(Predictor):
    def __init__(self, tensors: Tensors, neighbours: int, solvers: int) -> None:
        super().__init__(tensors, {"name": "neighbours", "neighbours": neighbours})
        self._solvers, self._tree = solvers, cache(lambda key: KDTree(tensors[f"{key}.points"]))

    def scores(self, problems: ProblemSet) -> np.ndarray:
        def on(group: Any) -> np.ndarray:
            if (targets := self.tensors.get(f"{group.fingerprint}.costs")) is None:
                return np.full((len(group), self._solvers), np.nan)
            tree, count = self._tree(group.fingerprint), self.architecture["neighbours"]
            return _vote(targets, *_nearest(tree, _coordinates(problems, group), count))

        return np.concatenate([on(group) for group in problems.groups])


class KnownMaps(Learner):
    validates = False

    def fit(self, scenario: Scenario) -> Predictor:
        """Each problem is checked against the others, which also settles how many neighbours to ask."""
        problems, tensors, checked, scores = scenario.problems, Tensors(), [], []
        pooled: dict[str, list[tuple[Any, np.ndarray]]] = {}
        for pair in zip(problems.groups, by_group(np.arange(len(scenario)), problems.groups), strict=True):
            pooled.setdefault(pair[0].fingerprint, []).append(pair)
        for done, (fingerprint, parts) in enumerate(pooled.items()):
            self.progress("Fitting maps", done, len(pooled))
            points = np.concatenate([_coordinates(problems, group) for group, _ in parts])
            targets = centred(
                scenario.losses[np.concatenate([own for _, own in parts])] / (scenario.scale or 1)
            )
            group, own = parts[0]
            if len(points) < 2:
                raise InputError(f"{group.name} has a single labelled problem. Label more with --generate N.")
            tensors[f"{fingerprint}.points"] = points.astype(np.float32)
            tensors[f"{fingerprint}.costs"] = targets.astype(np.float16)
            rows = np.sort(np.random.default_rng(self.seed).permutation(len(group))[:_CHECKED_PER_GROUP])
            distances, nearest = _nearest(KDTree(points), points[rows], max(_NEIGHBOUR_COUNTS) + 1)
            others = nearest != rows[:, None]
            others[others.all(axis=1), -1] = False
            distances, nearest = (array[others].reshape(len(rows), -1) for array in (distances, nearest))
            scores.append(
                [_vote(targets, distances[:, :count], nearest[:, :count]) for count in _NEIGHBOUR_COUNTS]
            )
            checked.append(own[rows])
        self.progress("Fitting maps", len(pooled), len(pooled))
        left_out, by_count = scenario.take(np.concatenate(checked)), np.concatenate(scores, axis=1)
        best = int(np.argmin([chosen(left_out.targets, candidate).mean() for candidate in by_count]))
        predictor = NearestProblems(tensors, _NEIGHBOUR_COUNTS[best], len(scenario.solvers))
        predictor.report = FitReport(checked=left_out, scores=by_count[best])
        return predictor

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return NearestProblems(
            stored.tensors, stored.architecture["neighbours"], len(stored.metadata["portfolio"])
        )


def _coordinates(problems: ProblemSet, group: Any) -> np.ndarray:
    if (found := problems.coordinates(group)) is None:
        raise InputError(f"This recipe is not for {problems.kind_name} problems. Use trees or costs.")
    return found


def _nearest(tree: KDTree, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    return tree.query(points, np.arange(1, min(count, tree.n) + 1))


def _vote(targets: np.ndarray, distances: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    weights = 1 / (distances + 1) ** 2
    return np.einsum(
        "nk,nks->ns", weights / weights.sum(axis=1, keepdims=True), targets[nearest].astype(np.float32)
    )
