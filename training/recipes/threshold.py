"""One cut on one feature, such as the number of actions: what any learner has to beat."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.training.base import Describer, Examples
from selector.training.learner import FeatureScorer, Fitted, Scorer, Task, centred, features_of
from selector.training.model_file import StoredModel


def fit(task: Task) -> Fitted:
    if not task.describer.threshold_features:
        raise InputError(
            f"The threshold recipe is not for {task.describer.name} problems. Use trees or costs."
        )
    rule = tune(task.describer, task.fit)
    scores = apply(rule, task.describer, features_of(task.describer, task.validation))
    return Fitted({"name": "threshold", **rule}, {}, task.validation, scores)


def load(stored: StoredModel, describer: Describer) -> Scorer:
    rule = stored.metadata["architecture"]
    return FeatureScorer(describer, lambda features: apply(rule, describer, features))


def tune(describer: Describer, examples: Examples) -> dict[str, Any]:
    """The feature and cut with the least total cost, and each solver's mean log cost below and above it."""
    features, targets = features_of(describer, examples), centred(examples.losses).astype(float)
    candidates = []
    for name in describer.threshold_features:
        values = features[:, describer.feature_names.index(name)].astype(float)
        levels = np.unique(values)
        for cut in [*(levels[1:] + levels[:-1]) / 2, levels[-1]]:
            sides = [targets[side] if side.any() else targets for side in (values <= cut, values > cut)]
            total = sum(targets[side].sum(axis=0).min() for side in (values <= cut, values > cut))
            candidates.append((total, name, float(cut), [side.mean(axis=0).tolist() for side in sides]))
    _, name, cut, log_costs = min(candidates)
    return {"feature": name, "cut": cut, "log_costs": log_costs}


def apply(rule: Mapping[str, Any], describer: Describer, features: np.ndarray) -> np.ndarray:
    above = features[:, describer.feature_names.index(rule["feature"])] > rule["cut"]
    return np.array(rule["log_costs"])[above.astype(int)]
