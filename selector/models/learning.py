"""From label folders to a model file."""

import shlex
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range, flag
from selector.common.files import StrPath, claim_output
from selector.common.locking import sole_maker
from selector.common.progress import Progress, silent
from selector.common.wording import unrooted
from selector.core.named_measures import MeasureLike
from selector.core.portfolio import SolversLike
from selector.core.problem_set import KindProblems
from selector.labels.label_set import LabelSet, read_labels
from selector.labels.loading import as_list
from selector.models.dividing import divide
from selector.models.fitting import fit_model, training_scenario
from selector.models.learners import FLAGS, chosen_learner, default_recipe
from selector.models.model import remember_settings
from selector.training.launching import is_follower
from selector.training.learner import Learner, settings_of
from selector.training.model_file import write_model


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
        kind, judge = labelled.kind, labelled.scenario.measure
        if len(labelled.scenario.solvers) < 2:
            raise InputError(
                f"A selector needs two {kind.terms.solver}s or more to choose from. Add one with `selector label`."
            )
        if recipe is None and budget is not None:
            settings = {**kind.solvers.budget_recipe, **{k: x for k, x in settings.items() if x is not None}}
            recipe = settings.pop("recipe", None)
        recipe = default_recipe(kind, judge, settings) if recipe is None else recipe
        name, learner = chosen_learner(recipe, settings, seed)
        learner.progress, learner.scratch, learner.solver_budget = progress, scratch_of(path), budget
        fitted_on, validated_on, left = divide(
            labelled, validates=learner.validates, leave_out=leave_out, seed=seed
        )
        scenario = training_scenario(labelled, learner, fitted_on, validated_on, sample)
        chosen: dict[str, Any] = {"out": out, "recipe": name, "split": split}
        chosen |= {"agent": scenario.solvers if agents else None, "measure": measure and judge.title}
        chosen |= {"sample": sample, "leave_out": leave_out, "budget": budget, "price": price}
        command = _command(as_list(labels), chosen, learner)
        stored, used = fit_model(kind, labelled.settings, scenario, name, learner, command)
        write_model(path, stored)
        remember_settings(path, labelled.settings)
        shutil.rmtree(learner.scratch, ignore_errors=True)
    held_out = {"validation": _names(labelled, validated_on), "--leave-out": _names(labelled, left)}
    return Training(
        path,
        kind.name,
        name,
        scenario.solvers,
        stored.metadata["single_best"],
        len(used),
        len(KindProblems(kind, used.problems.groups).units),
        stored.metadata["validation"],
        {part: names for part, names in (held_out | labelled.left_out).items() if names},
        judge.title,
    )


def scratch_of(model: Path) -> Path:
    return model.with_name(f"{model.name}.unfinished")


def _names(labelled: LabelSet, flags: np.ndarray) -> list[str]:
    return [labelled.units[index].name for index in np.flatnonzero(flags)]


def _command(labels: list[Any], chosen: dict[str, Any], learner: Learner) -> str:
    """Paths are cut to their last part, so that a shared model says nothing about its maker's disk."""
    changed = {name: x for name, x in settings_of(learner).items() if x != getattr(type(learner), name, None)}
    words = ["selector", "train", *(Path(path).name for path in labels)]
    for option, value in (chosen | dict(sorted(changed.items(), key=lambda pair: pair[0] == "seed"))).items():
        if option in changed and option not in FLAGS:
            words += ["--set", f"{option}={unrooted(str(value))}"]
        elif isinstance(value, bool):
            words.append(flag(option if value else f"no_{option}"))
        elif value is not None:
            for item in as_list(value):
                words += [
                    flag(option),
                    Path(item).name if option in ("out", "split", "start_from", "teacher") else str(item),
                ]
    return shlex.join(words)
