"""From what users call a recipe, or pass as one, to a learner with its settings."""

import copy
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_seed, flag
from selector.core import own_parts
from selector.core.kind import Kind
from selector.scenario.measure import Measure
from selector.training import estimators
from selector.training.learner import NETWORKS, Learner, settings_of
from selector.training.model_file import Metadata
from selector.training.recipes import RECIPES, learner_named
from selector.training.recipes.refitted import Refitted

_HARDWARE = ("accelerator", "devices", "strategy")  # they change no result, so any recipe may be given them
_TYPES = ((bool, bool | np.bool_, "true or false"), (int, Real, "a number"), (float, Real, "a number"))
FLAGS = (
    *("seed", "epochs", "network", "renderer", "image_size", "width", "batch_size", "learning_rate", "patience"),
    *("outliers", "start_from", "teacher", "veers", "schedule", "cores", "accelerator", "devices", "strategy"),
)  # fmt: skip
"""The settings that have a flag of their own. Others go by --set."""


def chosen_learner(given: Any, settings: Mapping[str, Any], seed: int) -> tuple[str, Learner]:
    """The name that a model will know it by, and a copy with these settings."""
    return chosen_learners([given], settings, seed)[0]


def chosen_learners(
    given: Sequence[Any], settings: Mapping[str, Any], seed: int
) -> list[tuple[str, Learner]]:
    """A setting goes to those that have it, and one of them must."""
    check_seed(seed)
    named = [_named(recipe) for recipe in given]
    taken = {key for _, learner in named for key in settings_of(learner)}
    return [
        (
            name,
            _configured(
                name, x, {k: v for k, v in settings.items() if k in settings_of(x) or k not in taken}, seed
            ),
        )
        for name, x in named
    ]


def _named(given: Any) -> tuple[str, Learner]:
    if not isinstance(given, str):
        name = own_parts.remember("recipe", given)
        if name.lower() in RECIPES:
            raise InputError(f'The recipe {name} is built in. Name yours: recipe={{"NAME": ...}}.')
    elif given.lower() in RECIPES or own_parts.find("recipe", name := given) is None:
        return given.lower(), learner_named(given.lower())
    return name, _of_own(own_parts.require("recipe", name))


def default_recipe(kind: Kind, measure: Measure, settings: Mapping[str, Any]) -> str:
    if settings.get("renderer") is not None or settings.get("network") is not None:
        return "costs"
    if kind.default_recipe or measure.time_limit:
        return kind.default_recipe or "schedule"
    return "trees" if kind.problems.default_renderer("compact") is None else "costs"


def stored_learner(metadata: Metadata) -> Learner:
    name, architecture = metadata["recipe"], metadata["architecture"]
    if architecture.get("name") == "refitted" and architecture["estimator"]:
        return Refitted(estimators.rebuilt(architecture["estimator"]))
    if name in RECIPES and architecture.get("name") != "refitted":
        return learner_named(name)
    return _of_own(own_parts.require("recipe", name))


def _configured(name: str, learner: Learner, given: Mapping[str, Any], seed: int) -> Learner:
    known = settings_of(learner)
    given = {key: x for key, x in given.items() if x is not None and (key in known or key not in _HARDWARE)}
    if foreign := [key for key in given if key not in known]:
        raise InputError(f"The {name} recipe has no use for {_option(foreign[0], given)}. Leave it out.")
    for key, value in given.items():
        for default, wanted, words in _TYPES:
            if type(known[key]) is default and not isinstance(value, wanted):
                raise InputError(f"The {name} recipe takes {words} for {key}, not {value!r}.")
    for role in ("network", "renderer"):
        if not isinstance(given.get(role, ""), str):
            given[role] = own_parts.remember(role, given[role])
            if given[role] in NETWORKS:
                raise InputError(f'The name {given[role]} is built in. Name yours: {role}={{"NAME": ...}}.')
    if (
        given.get("network", "compact") not in NETWORKS
        and own_parts.find("network", given["network"]) is None
    ):
        raise InputError(f"Unknown network {given['network']!r}. Choose one of {', '.join(NETWORKS)}.")
    vars(learner := copy.copy(learner)).update(given, seed=seed)
    learner.check()
    return learner


def _option(setting: str, given: Mapping[str, Any]) -> str:
    return flag("no_" * (given[setting] is False) + setting) if setting in FLAGS else f"the setting {setting}"


def _of_own(own: Any) -> Learner:
    if isinstance(own, type) and issubclass(own, Learner):
        own = own()
    if isinstance(own, Learner):
        return own
    if isinstance(own, type) or not (callable(own) or (hasattr(own, "fit") and hasattr(own, "predict"))):
        raise InputError(
            f"A recipe is a name, a function, an estimator such as Ridge(), or a selector.Learner; not {own!r}."
        )
    return Refitted(own)
