"""From what users call a recipe, or pass as one, to a learner with its settings."""

import copy
from collections.abc import Mapping
from typing import Any

from selector.common.errors import InputError, check_seed, flag
from selector.core import own_parts
from selector.core.kind import Kind
from selector.scenario.measure import Measure
from selector.training import estimators
from selector.training.inference import NETWORKS
from selector.training.learner import Learner, settings_of
from selector.training.model_file import Metadata
from selector.training.recipes import RECIPES, learner_named
from selector.training.recipes.refitted import Refitted

_HARDWARE = ("accelerator", "devices", "strategy")  # they change no result, so any recipe may be given them


def chosen_learner(given: Any, settings: Mapping[str, Any], seed: int) -> tuple[str, Learner]:
    """The name that a model will know it by, and a copy with these settings."""
    check_seed(seed)
    if not isinstance(given, str):
        name = own_parts.remember("recipe", given)
        if name.lower() in RECIPES:
            raise InputError(f'The recipe {name} is built in. Name yours: recipe={{"NAME": ...}}.')
    elif given.lower() in RECIPES or own_parts.find("recipe", name := given) is None:
        return given.lower(), _configured(given.lower(), learner_named(given.lower()), settings, seed)
    return name, _configured(name, _of_own(own_parts.require("recipe", name)), settings, seed)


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
        raise InputError(
            f"The {name} recipe has no use for {flag('no_' * (given[foreign[0]] is False) + foreign[0])}. Leave it out."
        )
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
