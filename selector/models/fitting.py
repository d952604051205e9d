"""From a scenario and a learner to what a model file holds: the fallback, its margin, and the description."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from selector.common.errors import InputError, needing_torch
from selector.common.wording import unrooted
from selector.core.kind import Kind
from selector.core.named_measures import described
from selector.core.problem_set import KindProblems
from selector.core.workers import open_workers
from selector.labels.label_set import LabelSet
from selector.labels.running import hard_flags
from selector.models.model import checked_scores, schedules_of, with_margin
from selector.scenario.completing import imputed
from selector.scenario.problem_set import draw_flags
from selector.scenario.replay import of_schedules
from selector.scenario.runs import Settings
from selector.scenario.scenario import Scenario, joined
from selector.training.learner import FitReport, Learner, Predictor, chosen
from selector.training.model_file import VERSION, Metadata, StoredModel
from selector.training.recipes.threshold import Threshold

_MARGINS = (0.0, 0.005, 0.01, 0.02, 0.04, 0.08)
_NEGLIGIBLE_LOSS = 0.001  # what a wider margin may give up on the validation problems


def training_scenario(
    labelled: LabelSet,
    learner: Learner,
    fitted_on: np.ndarray,
    validated_on: np.ndarray,
    sample: int | None = None,
) -> Scenario:
    """By flags over the units."""
    whole, kind = labelled.scenario.scaled(), labelled.kind
    rows = labelled.rows(fitted_on)
    fit = whole.take(rows if sample is None else rows[draw_flags(len(rows), sample, learner.seed)])
    validation = whole.take(labelled.rows(validated_on)) if validated_on.any() else None
    if learner.hard_only:
        fit, validation = _hard(kind, fit), validation and _hard(kind, validation)
    return replace(imputed(fit), validation=validation and imputed(validation))


def fit_model(
    kind: Kind, settings: Settings, scenario: Scenario, name: str, learner: Learner, command: str = ""
) -> tuple[StoredModel, Scenario]:
    """The model, and the problems that it was fitted to. `settings` are the labels'."""
    with needing_torch(f"The {name} recipe"):
        predictor = learner.fit(scenario)
    if not isinstance(predictor, Predictor):
        raise InputError(f"The fit of {name} must return a selector.Predictor, not {predictor!r}.")
    report, groups = _completed(predictor, scenario), scenario.problems.groups
    best = int(scenario.targets.mean(axis=0, dtype=float).argmin())
    margin = _margin(report, best) if learner.falls_back and report.checked else 0.0
    held_out = scenario.validation.problems.groups if scenario.validation else ()
    fit, validation = (KindProblems(kind, part).units for part in (groups, held_out))
    metadata = Metadata(
        version=VERSION,
        kind=kind.name,
        recipe=name,
        architecture=_as_json(name, predictor.architecture),
        renderer=predictor.renderer and predictor.renderer.settings(),
        feature_names=list(scenario.problems.feature_names),
        measure=described(scenario.measure, kind.measure.under(settings)),
        scale=scenario.scale,
        cutoff=scenario.cutoff,
        portfolio=list(scenario.solvers),
        single_best=scenario.solvers[best],
        margin=margin,
        training_maps={unit.fingerprint: unrooted(unit.name) for unit in fit},
        validation_maps={unit.fingerprint: unrooted(unit.name) for unit in validation},
        families=sorted({unrooted(unit.family) for unit in fit + validation} - {""}),
        training_problems=len(report.used or scenario),
        label_settings=dict(kind.solvers.shareable(settings)),
        command=command,
        seed=learner.seed,
        validation=_figures(predictor, report, best, margin) | report.figures,
    )
    for forebear in report.forebears:
        metadata["training_maps"] = forebear["training_maps"] | metadata["training_maps"]
        metadata["validation_maps"] = forebear["validation_maps"] | metadata["validation_maps"]
    if (layout := kind.problems.layout(groups[0])) is not None:
        metadata["descriptions"] = layout
    rules = {kind.problems.rules_in_words(x): dict(x) for x in map(kind.problems.rules, groups) if x}
    if rules:
        metadata["trained_for"] = [rules[words] for words in sorted(rules)]
    if kind.problems.threshold_features:
        # The baseline gets the validation problems too, since it has no other use for them.
        parts = [scenario, *filter(None, [scenario.validation])]
        known = joined(parts, KindProblems(kind, [*groups, *held_out]))
        metadata["threshold"] = Threshold().fit(known).architecture
        metadata["typical_features"] = np.median(known.problems.features, axis=0).tolist()
    return StoredModel(metadata, predictor.tensors), report.used or scenario


def _as_json(name: str, architecture: dict[str, Any]) -> dict[str, Any]:
    try:
        return json.loads(json.dumps(architecture, default=lambda value: value.tolist()))
    except (AttributeError, TypeError) as error:
        raise InputError(f"The architecture of {name} must hold only what JSON can: {error}") from None


def _hard(kind: Kind, scenario: Scenario) -> Scenario:
    with open_workers() as pool:
        flags = hard_flags(kind, scenario.problems.groups, pool)
    if not flags.any():
        raise InputError("This recipe learns from hard problems, and there are too few. Label harder ones.")
    return scenario.take(flags)


def _completed(predictor: Predictor, scenario: Scenario) -> FitReport:
    """With the problems that check the model, if there are any, and its scores on them."""
    report = predictor.report
    checked = report.checked or scenario.validation
    if checked is None or report.scores is not None:
        return report
    scores = checked_scores(predictor.scores(checked.problems), *checked.values.shape)
    return replace(report, checked=checked, scores=scores)


def _gated(report: FitReport, table: np.ndarray, best: int, margin: float) -> float:
    assert report.scores is not None
    return float(chosen(table, with_margin(report.scores, best, margin)).mean(dtype=float))


def _margin(report: FitReport, best: int) -> float:
    """The widest that costs next to nothing here, since on unfamiliar problems slight gains are the first to fail."""
    assert report.checked is not None
    costs = {margin: _gated(report, report.checked.targets, best, margin) for margin in _MARGINS}
    return max(margin for margin, cost in costs.items() if cost <= min(costs.values()) + _NEGLIGIBLE_LOSS)


def _paid(predictor: Predictor, report: FitReport, best: int, margin: float) -> float:
    """Under a cutoff: the mean target of its schedules, feature steps included."""
    checked = report.checked
    assert checked is not None and report.scores is not None
    picks = with_margin(report.scores, best, margin).argmin(axis=1)
    schedules = schedules_of(predictor, checked.problems, checked.solvers, checked.cutoff, lambda: picks)
    return float(of_schedules(checked, schedules).values.mean() / (checked.scale or 1))


def _figures(predictor: Predictor, report: FitReport, best: int, margin: float) -> dict[str, Any]:
    if report.checked is None:
        return {"problems": 0}
    targets, own = report.checked.targets, report.own_targets
    gated_mean = _gated(report, targets, best, margin) if own is None else float(own.mean(dtype=float))
    if own is None and report.checked.cutoff:
        gated_mean = _paid(predictor, report, best, margin)
    means = targets[:, best].astype(float).mean(), gated_mean, targets.min(axis=1).astype(float).mean()
    single, gated, virtual_best = map(report.checked.figure, means)
    figures = {
        "problems": len(targets),
        "single_best": single,
        "gated": gated,
        "oracle": virtual_best,
        "gain": float(means[0] - means[1]),
        "ratio": gated / single if min(gated, single) > 0 else None,
    }
    if own is not None:
        return figures
    right = targets == targets.min(axis=1, keepdims=True)
    return figures | {
        "accuracy": _gated(report, right, best, margin),
        "majority_rate": float(right.mean(axis=0).max()),
    }
