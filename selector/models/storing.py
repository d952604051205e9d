"""From a fit to a model file: the fallback, its margin, and the description."""

import shutil
from collections.abc import Iterable
from typing import Any

import numpy as np

from selector.core.abilities import Ruled, Stepped, units_of
from selector.core.named_measures import described
from selector.labels.label_set import Labelled
from selector.models.model import with_margin
from selector.training.learner import Fitted, Task, chosen_costs, features_of
from selector.training.model_file import StoredModel, write_model
from selector.training.recipes import Recipe, threshold

_MARGINS = (0.0, 0.005, 0.01, 0.02, 0.04, 0.08)
_NEGLIGIBLE_LOSS = 0.001  # what a wider margin may give up on the validation problems


def store_model(
    task: Task, labelled: Labelled, name: str, recipe: Recipe, fitted: Fitted, command: str
) -> dict[str, Any]:
    """Write the model file, and return its metadata."""
    kind = labelled.kind
    best = int(task.fit.losses.mean(axis=0, dtype=float).argmin())
    margin = _margin(fitted, best) if recipe.falls_back else 0.0
    fit, validation = (units_of(kind.problems, part.groups) for part in (task.fit, task.validation))
    metadata = {
        "kind": kind.name,
        "recipe": name,
        "architecture": fitted.architecture,
        "renderer": fitted.renderer,
        "feature_names": list(task.describer.feature_names),
        "measure": described(labelled.measure, kind.measure.under(labelled.settings)),
        "scale": labelled.scale,
        "cutoff": task.cutoff,
        "portfolio": task.solvers,
        "single_best": task.solvers[best],
        "margin": margin,
        "training_maps": {unit.fingerprint: unit.name for unit in fit},
        "validation_maps": {unit.fingerprint: unit.name for unit in validation},
        "families": sorted({unit.family for unit in fit + validation} - {""}),
        "training_problems": len(fitted.used or task.fit),
        "label_settings": labelled.settings,
        "command": command,
        "seed": task.options.seed,
        "validation": _figures(labelled, fitted, best, margin) | fitted.figures,
    }
    if isinstance(kind.problems, Stepped):
        metadata["descriptions"] = kind.problems.layout(task.fit.groups[0])
    if isinstance(kind.problems, Ruled):
        metadata["trained_for"] = rules_among(kind.problems, task.fit.groups)
    if task.describer.threshold_features:
        # The baseline gets the validation problems too, since it has no other use for them.
        known = task.fit.joined(task.validation)
        metadata["threshold"] = threshold.tune(task.describer, known)
        metadata["typical_features"] = np.median(features_of(task.describer, known), axis=0).tolist()
    write_model(task.out, StoredModel(metadata, fitted.tensors))
    shutil.rmtree(task.scratch, ignore_errors=True)
    return metadata


def rules_among(problems: Ruled, groups: Iterable[Any]) -> list[dict[str, Any]]:
    distinct = {problems.rules_in_words(rules): dict(rules) for rules in map(problems.rules, groups)}
    return [distinct[words] for words in sorted(distinct)]


def _gated_loss(fitted: Fitted, best: int, margin: float) -> float:
    if fitted.own_losses is not None:
        return float(fitted.own_losses.mean(dtype=float))
    return float(
        chosen_costs(fitted.checked.losses, with_margin(fitted.scores, best, margin)).mean(dtype=float)
    )


def _margin(fitted: Fitted, best: int) -> float:
    """The widest that costs next to nothing here, since on unfamiliar problems slight gains are the first to fail."""
    costs = {margin: _gated_loss(fitted, best, margin) for margin in _MARGINS}
    return max(margin for margin, cost in costs.items() if cost <= min(costs.values()) + _NEGLIGIBLE_LOSS)


def _figures(labelled: Labelled, fitted: Fitted, best: int, margin: float) -> dict[str, Any]:
    if not fitted.checked.groups:
        return {"problems": 0}
    losses = fitted.checked.losses.astype(float)
    means = losses[:, best].mean(), _gated_loss(fitted, best, margin), losses.min(axis=1).mean()
    single, gated, oracle = map(labelled.figure, means)
    figures = {
        "problems": len(losses),
        "single_best": single,
        "gated": gated,
        "oracle": oracle,
        "gain": float(means[0] - means[1]),
        "ratio": gated / single if min(gated, single) > 0 else None,
    }
    if fitted.own_losses is not None:
        return figures
    right = losses == losses.min(axis=1, keepdims=True)
    return figures | {
        "accuracy": float(chosen_costs(right, with_margin(fitted.scores, best, margin)).mean()),
        "majority_rate": float(right.mean(axis=0).max()),
    }
