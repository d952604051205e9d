"""What a recipe is given and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.progress import Progress
from selector.training.base import Describer, Examples
from selector.training.model_file import Tensors
from selector.training.recipes.settings import PaperSettings

Scorer = Callable[[Any], np.ndarray | None]
"""For a group, [problems, solvers] of predicted losses, up to a constant a problem; None if it knows nothing of it."""


Options = PaperSettings
"""Every setting of the first release's recipes."""


@dataclass(frozen=True)
class Task:
    describer: Describer
    solvers: list[str]
    fit: Examples
    validation: Examples
    options: Any  # of the recipe's own class of settings
    out: Path
    progress: Progress
    scale: float = 1.0  # a loss times this is in the measure's units
    cutoff: float | None = None  # if the measure is a time with a limit
    losses_of: Callable[[Any, Any], np.ndarray] | None = (
        None  # of a group's runs, for a gate that makes its own
    )

    @property
    def scratch(self) -> Path:
        """Where a fit that is cut short leaves its state, for the same task to take up."""
        return self.out.with_name(f"{self.out.name}.unfinished")


@dataclass(frozen=True)
class Fitted:
    """`scores` are the model's on `checked`: problems that it was not fitted to."""

    architecture: dict[str, Any]
    tensors: Tensors
    checked: Examples
    scores: np.ndarray
    renderer: dict[str, Any] | None = None
    figures: dict[str, Any] = field(default_factory=dict)
    used: Examples | None = None  # what it was fitted to, if that may be less than the task offered
    own_losses: np.ndarray | None = None  # on `checked`, of a gate that makes its own runs


@dataclass(frozen=True)
class FeatureScorer:
    describer: Describer
    function: Callable[[np.ndarray], np.ndarray]

    def __call__(self, group: Any) -> np.ndarray:
        return self.function(self.describer.features(group))

    def supposing(self, group: Any, features: np.ndarray) -> np.ndarray:
        """The scores of a group's first problem if it had each row of `features`."""
        return self.function(features)


def features_of(describer: Describer, examples: Examples) -> np.ndarray:
    return np.concatenate([describer.features(group) for group in examples.groups])


def centred(losses: np.ndarray) -> np.ndarray:
    """How hard a problem is says nothing about which solver to pick, so its mean is taken out."""
    return losses - losses.mean(axis=1, keepdims=True)


def chosen_costs(costs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return costs[np.arange(len(costs)), scores.argmin(axis=1)]
