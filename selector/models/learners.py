"""From what users call a recipe, or pass as one, to a Recipe with its settings."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from selector.common.errors import InputError, check_seed, flag
from selector.core import own_parts
from selector.core.kind import Kind
from selector.scenario.measure import Measure, PenalisedTime
from selector.training import estimators
from selector.training.base import NETWORKS
from selector.training.recipes import RECIPES, Recipe, recipe_named
from selector.training.recipes.refitted import Refitted
from selector.training.recipes.settings import Settings

_HARDWARE = ("accelerator", "devices", "strategy")  # they change no result, so any recipe may be given them


def chosen_recipe(given: Any) -> tuple[str, Recipe]:
    if not isinstance(given, str):
        name = own_parts.remember("recipe", given)
        if name.lower() in RECIPES:
            raise InputError(f'The recipe {name} is built in. Name yours: recipe={{"NAME": ...}}.')
    elif given.lower() in RECIPES or own_parts.find("recipe", name := given) is None:
        return given.lower(), recipe_named(given.lower())
    return name, _of_own(own_parts.require("recipe", name))


def default_recipe(kind: Kind, measure: Measure, settings: Mapping[str, Any]) -> str:
    if settings.get("renderer") is not None or settings.get("network") is not None:
        return "costs"
    if kind.default_recipe or isinstance(measure, PenalisedTime):
        return kind.default_recipe or "schedule"
    return "trees" if kind.problems.default_renderer("compact") is None else "costs"


def stored_recipe(metadata: Mapping[str, Any]) -> Recipe:
    if metadata["recipe"] in RECIPES:
        return RECIPES[metadata["recipe"]]
    if estimator := metadata["architecture"].get("estimator"):
        return _of_own(estimators.rebuilt(estimator))
    return _of_own(own_parts.require("recipe", metadata["recipe"]))


def recipe_settings(name: str, recipe: Recipe, given: Mapping[str, Any], seed: int) -> Settings:
    check_seed(seed)
    known = {field.name for field in fields(recipe.settings)}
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
    return recipe.settings(**given, seed=seed)


def _of_own(own: Any) -> Recipe:
    if isinstance(own, Recipe):
        return own
    if hasattr(own, "fit") and hasattr(own, "load") and not hasattr(own, "predict"):
        return Recipe(own, getattr(own, "settings", Settings))
    if isinstance(own, type) or not (callable(own) or hasattr(own, "fit")):
        raise InputError(f"A recipe is a name, a function or an estimator, such as Ridge(); not {own!r}.")
    return Recipe(Refitted(own))
