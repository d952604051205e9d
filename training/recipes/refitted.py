"""A user's own learner on features: a function, or an estimator with scikit-learn's `fit` and `predict`.

Only a pickle could hold what it has learned. So the model holds the training table, and fits again on loading.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.training.base import Describer
from selector.training.estimators import described
from selector.training.learner import FeatureScorer, Fitted, Scorer, Task, centred, features_of
from selector.training.model_file import StoredModel, Tensors

Predictor = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Refitted:
    """A function takes features [n, f] and losses [n, solvers], and returns one from features to losses."""

    learner: Any

    def fit(self, task: Task) -> Fitted:
        tensors = {"features": features_of(task.describer, task.fit), "losses": centred(task.fit.losses)}
        predict = self.predictor(tensors, task.options.seed)
        architecture = {"name": "refitted", "estimator": described(self.learner)}
        return Fitted(
            architecture, tensors, task.validation, predict(features_of(task.describer, task.validation))
        )

    def load(self, stored: StoredModel, describer: Describer) -> Scorer:
        return FeatureScorer(describer, self.predictor(stored.tensors, stored.metadata["seed"]))

    def predictor(self, tensors: Tensors, seed: int) -> Predictor:
        """A missing feature is given its median in training."""
        known, losses = np.ma.masked_invalid(tensors["features"]), tensors["losses"]
        medians = np.ma.median(known, axis=0).filled(0)

        def filled(features: np.ndarray) -> np.ndarray:
            return np.where(np.isfinite(features), features, medians)

        table = filled(known.data)
        fitted = (
            _of_estimator(self.learner, table, losses, seed)
            if hasattr(self.learner, "fit")
            else self.learner(table, losses.copy())
        )
        if not callable(fitted):
            raise InputError(
                "A recipe takes features and losses, and returns a function from features to losses."
            )

        def predict(features: np.ndarray) -> np.ndarray:
            scores = np.asarray(fitted(filled(features)), float)
            if scores.shape != (len(features), losses.shape[1]) or np.isnan(scores).any():
                raise InputError(
                    f"A recipe must predict a number for each problem and solver, not {scores.shape}."
                )
            return scores

        return predict


def _of_estimator(estimator: Any, features: np.ndarray, losses: np.ndarray, seed: int) -> Predictor:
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
