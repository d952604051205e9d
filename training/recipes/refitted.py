"""A user's own learner on features: a function, or an estimator with scikit-learn's `fit` and `predict`.

Only a pickle could hold what it has learned. So the model holds the training table, and fits again on loading.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.training.estimators import described
from selector.training.learner import Learner, Predictor, centred, medians_of
from selector.training.model_file import StoredModel, Tensors

Predicting = Callable[[np.ndarray], np.ndarray]


class RefittedPredictor(Predictor):
    """A missing feature is given its median in training."""

    def __init__(self, tensors: Tensors, own: Any, seed: int) -> None:
        super().__init__(tensors, {"name": "refitted", "estimator": described(own)})
        self._medians = medians_of(tensors["features"])
        table, losses = self._filled(tensors["features"]), tensors["losses"]
        self._predict = (
            _of_estimator(own, table, losses, seed) if hasattr(own, "fit") else own(table, losses.copy())
        )
        if not callable(self._predict):
            raise InputError(
                "A recipe takes features and losses, and returns a function from features to losses."
            )

    def scores(self, problems: ProblemSet) -> np.ndarray:
        scores = np.asarray(self._predict(self._filled(problems.features)), float)
        if scores.shape != (len(problems), self.tensors["losses"].shape[1]) or np.isnan(scores).any():
            raise InputError(
                f"A recipe must predict a number for each problem and solver, not {scores.shape}."
            )
        return scores

    def _filled(self, features: np.ndarray) -> np.ndarray:
        return np.where(np.isfinite(features), features, self._medians)


@dataclass
class Refitted(Learner):
    """A function takes features [n, f] and losses [n, solvers], and returns one from features to losses."""

    own: Any = field(repr=False)

    def fit(self, scenario: Scenario) -> Predictor:
        tensors = {"features": scenario.problems.features, "losses": centred(scenario.targets)}
        return RefittedPredictor(tensors, self.own, self.seed)

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return RefittedPredictor(stored.tensors, self.own, stored.metadata["seed"])


def _of_estimator(estimator: Any, features: np.ndarray, losses: np.ndarray, seed: int) -> Predicting:
    """A regressor is fitted for each solver; a classifier once, to the best solver of each problem."""

    def fresh() -> Any:
        made = copy.deepcopy(estimator)
        parameters = made.get_params() if hasattr(made, "get_params") else {}
        if unseeded := {
            name: seed for name, x in parameters.items() if name.endswith("random_state") and x is None
        }:
            made.set_params(**unseeded)
        return made

    if not _classifies(estimator):
        regressors = [fresh() for _ in losses.T]
        for regressor, column in zip(regressors, losses.T, strict=True):
            regressor.fit(features, column)
        return lambda rows: np.stack([np.ravel(regressor.predict(rows)) for regressor in regressors], axis=1)
    # Among solvers that tie on a problem, the one that is best overall is the label.
    order = np.argsort(losses.mean(axis=0), kind="stable")
    best, identity = order[losses[:, order].argmin(axis=1)], np.eye(losses.shape[1])
    if len(np.unique(best)) == 1:
        return lambda rows: 1 - identity[np.full(len(rows), best[0])]
    classifier = fresh().fit(features, best)
    if hasattr(classifier, "predict_proba"):
        return lambda rows: 1 - classifier.predict_proba(rows) @ identity[classifier.classes_]
    return lambda rows: 1 - identity[classifier.predict(rows)]


def _classifies(estimator: Any) -> bool:
    from sklearn.base import is_classifier

    return hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
