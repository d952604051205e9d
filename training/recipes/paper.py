"""The lecture's recipe: AlexNet classifies whole-map images of the problems where the choice matters most."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from selector.common.errors import InputError
from selector.training.base import Examples
from selector.training.clusters import LECTURE_OUTLIERS, cluster_benefits, describe
from selector.training.learner import Fitted, Task
from selector.training.module import Objective, Schedule
from selector.training.network_learner import fit_network

_SCHEDULE = Schedule(epochs=2, batch_size=64, learning_rate=1e-4, weight_decay=0.0005, patience=2)


def fit(task: Task) -> Fitted:
    if len(task.solvers) != 2:
        raise InputError(
            f"The paper recipe chooses between two agents, not {len(task.solvers)}. Name two with --agent."
        )
    rule = task.options.outliers or LECTURE_OUTLIERS
    clusters = cluster_benefits(
        np.concatenate([benefits(task.fit), benefits(task.validation)]), rule, task.options.seed
    )
    clusters.require_both_signs(rule)
    fitted = fit_classifier(task, *np.split(clusters.member, [len(task.fit)]))
    return replace(fitted, figures=fitted.figures | describe(clusters))


def benefits(examples: Examples) -> np.ndarray:
    """Of the second solver over the first."""
    return np.concatenate([costs[:, 0] - costs[:, 1] for costs in examples.costs])


def fit_classifier(task: Task, fit_clusters: np.ndarray, validation_clusters: np.ndarray) -> Fitted:
    """Given each problem's cluster, learn to tell the lowest from the highest."""
    fit, validation = (
        outer_classes(task.fit, fit_clusters),
        outer_classes(task.validation, validation_clusters),
    )
    if len(validation[1]) == 0:
        raise InputError(
            "No validation problem lies in an outer cluster. Label more maps, or try another --seed."
        )
    options = replace(
        task.options, renderer=task.options.renderer or task.describer.default_renderer("alexnet")
    )
    network = options.network or "alexnet"
    return fit_network(
        replace(task, options=options), network, Objective(_loss, _loss), _SCHEDULE, fit, validation
    )


def outer_classes(examples: Examples, clusters: np.ndarray) -> tuple[Examples, np.ndarray]:
    """The problems of the outer clusters, and [n, 2] with a 1 for the solver that each cluster favours."""
    outer = np.isin(clusters, (0, 2))
    return examples.of_problems(outer), np.eye(2, dtype=np.float32)[clusters[outer] // 2]


def _loss(scores: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
    return functional.cross_entropy(-scores, classes)  # scores are costs, so the logits are their negation
