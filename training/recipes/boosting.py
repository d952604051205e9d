"""Gradient-boosted trees on hand-made features: what a network has to beat to earn its place."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.common.errors import check_range
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.training.forest import Forest
from selector.training.learner import Learner, Predictor, centred, validation_of
from selector.training.model_file import StoredModel, Tensors

_ROUNDS = 300
_LEARNING_RATE = 0.12
_FAR = 1e30


class BoostedTrees(Predictor):
    def __init__(self, tensors: Tensors) -> None:
        super().__init__(tensors, {"name": "trees"})
        self._forest = Forest.among(tensors)
        if not self._forest.is_sound(np.iinfo(np.int32).max, 1):
            raise ValueError("the trees are malformed")

    def scores(self, problems: ProblemSet) -> np.ndarray:
        return self._forest.sums(
            _finite(problems.features), self.tensors["outputs"], self.tensors["baseline"]
        )


@dataclass(kw_only=True)
class Boosting(Learner):
    epochs: int | None = None
    learning_rate: float | None = None

    def check(self) -> None:
        check_range("--epochs", self.epochs, 1, 100_000)
        check_range("--learning-rate", self.learning_rate, 1e-9, 1)

    def fit(self, scenario: Scenario) -> Predictor:
        from sklearn.ensemble import HistGradientBoostingRegressor

        validation, count = validation_of(scenario), len(scenario.solvers)
        features, checks = (_finite(part.problems.features) for part in (scenario, validation))
        targets, check_targets = centred(scenario.targets), centred(validation.targets)
        models = []
        for solver in range(count):
            self.progress("Growing trees", solver, count)
            model = HistGradientBoostingRegressor(
                learning_rate=self.learning_rate or _LEARNING_RATE,
                max_iter=self.epochs or _ROUNDS,
                max_leaf_nodes=min(max(len(features) // 100, 4), 63),
                min_samples_leaf=min(max(len(features) // 100, 1), 100),
                max_features=0.5,
                early_stopping=True,
                n_iter_no_change=20,
                random_state=self.seed,
            )
            models.append(
                model.fit(features, targets[:, solver], X_val=checks, y_val=check_targets[:, solver])
            )
        self.progress("Growing trees", count, count)
        return BoostedTrees(as_tensors(models))

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return BoostedTrees(stored.tensors if stored.metadata["version"] >= 3 else _migrated(stored.tensors))


def as_tensors(models: list[Any]) -> Tensors:
    """scikit-learn can only pickle its trees, so their nodes are copied out."""
    trees = [(solver, tree.nodes) for solver, model in enumerate(models) for (tree,) in model._predictors]
    forest = Forest.of_trees(
        [
            (
                np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
                np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"]),
                np.stack([nodes["left"], nodes["right"]], axis=1),
            )
            for _, nodes in trees
        ]
    )
    baseline = np.array([model._baseline_prediction.item() for model in models])
    return forest.tensors() | {"baseline": baseline, "outputs": np.array([x for x, _ in trees], np.int32)}


def _migrated(old: Tensors) -> Tensors:
    """Up to version 2, `roots` was [trees, (node, solver)], and each node named both its children."""
    forest = Forest.of_nodes(old["roots"][:, 0], old["feature"], old["value"], old["children"])
    return forest.tensors() | {"baseline": old["baseline"], "outputs": old["roots"][:, 1].copy()}


def _finite(features: np.ndarray) -> np.ndarray:
    """A missing feature lies below all others, where one cut sets it apart."""
    return np.nan_to_num(features, nan=-_FAR, posinf=_FAR / 2, neginf=-_FAR / 2)
