"""From label folders to a model file."""

import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range, flag, needing_torch
from selector.common.files import StrPath, claim_output
from selector.common.locking import sole_maker
from selector.common.progress import Progress, silent
from selector.core.abilities import Budgeted, units_of
from selector.core.named_measures import MeasureLike
from selector.core.portfolio import SolversLike
from selector.core.problem_set import Description
from selector.core.workers import open_workers
from selector.labels.label_set import Labelled, read_labels
from selector.labels.loading import as_list
from selector.labels.running import hard_flags
from selector.models.dividing import divide
from selector.models.learners import chosen_recipe, default_recipe, recipe_settings
from selector.models.storing import store_model
from selector.scenario.measure import PenalisedTime
from selector.training.base import Examples, draw_flags
from selector.training.launching import is_follower
from selector.training.learner import Task
from selector.training.recipes import Recipe
from selector.training.recipes.settings import Settings

_SET_OPTIONS = ("states",)  # which have no flag of their own


@dataclass(frozen=True)
class Training:
    """`validation` holds the figures stored in the model, such as `ratio`: gated over best single.

    `held_out` names what the model was not fitted on, by the part that it belongs to.
    """

    path: Path
    kind: str
    recipe: str
    agents: tuple[str, ...]
    single_best: str
    problems: int
    maps: int
    validation: dict[str, Any]
    held_out: dict[str, list[str]] = field(default_factory=dict)
    measure: str = ""


def train(
    labels: StrPath | Sequence[StrPath],
    *,
    out: StrPath,
    recipe: Any = None,
    split: StrPath | None = None,
    agents: SolversLike = (),
    measure: MeasureLike | None = None,
    budget: int | None = None,
    price: float | None = None,
    sample: int | None = None,
    leave_out: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Training:
    """Fit a selector and write it to `out`. The same call takes up a run that was cut short.

    `budget` leaves out the solvers that may exceed it, and `price` charges for compute.
    `settings` are the recipe's own, such as `epochs`.
    """
    check_range("--sample", sample, 2)
    path = claim_output(out, overwrite=overwrite)
    with nullcontext() if is_follower(settings.get("devices") or 1) else sole_maker(path):
        claim_output(out, overwrite=overwrite)  # another run may have ended just now
        labelled = read_labels(
            labels,
            split=split,
            parts={"train", "validation"},
            agents=agents,
            measure=measure,
            budget=budget,
            price=price,
        )
        if recipe is None and budget is not None and isinstance(labelled.kind.solvers, Budgeted):
            settings = {
                **labelled.kind.solvers.budget_recipe,
                **{k: x for k, x in settings.items() if x is not None},
            }
            recipe = settings.pop("recipe")
        name, method = chosen_recipe(
            default_recipe(labelled.kind, labelled.measure, settings) if recipe is None else recipe
        )
        options = recipe_settings(name, method, settings, seed)
        chosen: dict[str, Any] = {
            "out": out,
            "recipe": name,
            "split": split,
            "agent": labelled.solvers if agents else None,
        }
        chosen |= {"measure": measure and labelled.measure.title, "sample": sample, "leave_out": leave_out}
        chosen |= {"budget": budget, "price": price}
        command = _command(as_list(labels), chosen, options)
        return fit_model(
            labelled, name, method, options, path, command, progress, sample=sample, leave_out=leave_out
        )


def fit_model(
    labelled: Labelled,
    name: str,
    recipe: Recipe,
    options: Settings,
    path: Path,
    command: str,
    progress: Progress,
    *,
    sample: int | None = None,
    leave_out: str | None = None,
) -> Training:
    kind, measure = labelled.kind, labelled.measure
    if len(labelled.solvers) < 2:
        raise InputError(
            f"A selector needs two {kind.terms.solver}s or more to choose from. Add one with `selector label`."
        )
    fitted_on, validated_on, left = divide(
        labelled, validates=recipe.holds_out_groups, leave_out=leave_out, seed=options.seed
    )
    fit, validation = labelled.of_units(fitted_on), labelled.of_units(validated_on)
    if sample is not None:
        fit = fit.of_problems(draw_flags(len(fit), sample, options.seed))
    if recipe.hard_only:
        fit, validation = _hard(labelled, fit, name), _hard(labelled, validation, name)
    describer = Description(kind, example=fit.groups[0])
    cutoff = measure.cutoff if isinstance(measure, PenalisedTime) else None
    task = Task(
        describer,
        labelled.solvers,
        fit,
        validation,
        options,
        path,
        progress,
        labelled.scale or 1,
        cutoff,
        lambda group, runs: (
            measure.losses(measure.values(group, [runs]).measured[:, 0]) / (labelled.scale or 1)
        ),
    )
    with needing_torch(f"The {name} recipe"):
        fitted = recipe.fit(task)
    metadata, used = store_model(task, labelled, name, recipe, fitted, command), fitted.used or fit
    held_out = {"validation": _names(labelled, validated_on), "--leave-out": _names(labelled, left)}
    return Training(
        path,
        kind.name,
        name,
        tuple(labelled.solvers),
        metadata["single_best"],
        len(used),
        len(units_of(kind.problems, used.groups)),
        metadata["validation"],
        {part: names for part, names in (held_out | labelled.left_out).items() if names},
        measure.title,
    )


def _names(labelled: Labelled, flags: np.ndarray) -> list[str]:
    return [labelled.units[index].name for index in np.flatnonzero(flags)]


def _hard(labelled: Labelled, examples: Examples, recipe: str) -> Examples:
    with open_workers() as pool:
        hard = examples.of_problems(hard_flags(labelled.kind, examples.groups, pool))
    if not hard.groups:
        raise InputError(
            f"The {recipe} recipe learns from hard problems, and there are too few. Label harder ones."
        )
    return hard


def _command(labels: list[Any], chosen: dict[str, Any], settings: Any) -> str:
    """Paths are cut to their last part, so that a shared model says nothing about its maker's disk."""
    changed = {
        x.name: getattr(settings, x.name) for x in fields(settings) if getattr(settings, x.name) != x.default
    }
    words = ["selector", "train", *(Path(path).name for path in labels)]
    for option, value in (chosen | dict(sorted(changed.items(), key=lambda pair: pair[0] == "seed"))).items():
        if option in _SET_OPTIONS:
            words += ["--set", f"{option}={value}"]
        elif isinstance(value, bool):
            words.append(flag(option if value else f"no_{option}"))
        elif value is not None:
            for item in as_list(value):
                words += [
                    flag(option),
                    Path(item).name if option in ("out", "split", "start_from") else str(item),
                ]
    return shlex.join(words)
