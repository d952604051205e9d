"""The lecture's recipe: AlexNet classifies whole-map images of the problems where the choice matters most."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.scenario.scenario import Scenario
from selector.training.clusters import LECTURE_OUTLIERS, cluster_benefits, describe
from selector.training.learner import Predictor, validation_of
from selector.training.network_learner import ImageLearner

_DEFAULTS = {"epochs": 2, "batch_size": 64, "learning_rate": 1e-4, "weight_decay": 0.0005, "patience": 2}


@dataclass(kw_only=True)
class BenefitClassification(ImageLearner):
    outliers: str | None = None
    clusters: np.ndarray | None = field(default=None, repr=False)
    """Of the problems to fit and then those to validate on, where a study has found them among more."""

    hard_only, falls_back = True, False

    def fit(self, scenario: Scenario) -> Predictor:
        if len(scenario.solvers) != 2:
            raise InputError(
                f"The paper recipe chooses between two solvers, not {len(scenario.solvers)}. Name two with --solver."
            )
        both, member, figures = (scenario, validation_of(scenario)), self.clusters, {}
        if member is None:
            rule = self.outliers or LECTURE_OUTLIERS
            clusters = cluster_benefits(np.concatenate([benefits(part) for part in both]), rule, self.seed)
            clusters.require_both_signs(rule)
            member, figures = clusters.member, describe(clusters)
        parts = list(map(_outer_classes, both, np.split(member, [len(scenario)])))
        if len(parts[1][0]) == 0:
            raise InputError(
                "No validation problem lies in an outer cluster. Label more, or try another --seed."
            )
        predictor = self._fit_network(self.network or "alexnet", "alexnet", parts, (_loss, _loss), _DEFAULTS)
        predictor.report = replace(predictor.report, figures=predictor.report.figures | figures)
        return predictor


def benefits(scenario: Scenario) -> np.ndarray:
    """Of the second solver over the first, in the measure's own units."""
    first, second = (scenario.values if scenario.denoised is None else scenario.denoised).T
    return second - first if scenario.measure.maximize else first - second


def _outer_classes(scenario: Scenario, clusters: np.ndarray) -> tuple[Scenario, np.ndarray]:
    """The problems of the outer clusters, and [n, 2] with a 1 for the solver that each cluster favours."""
    outer = np.isin(clusters, (0, 2))
    return scenario.take(outer), np.eye(2, dtype=np.float32)[clusters[outer] // 2]


def _loss(scores: Any, classes: Any) -> Any:
    from torch.nn.functional import cross_entropy

    return cross_entropy(-scores, classes)  # scores are costs, so the logits are their negation
