"""The planner's settings as the name of a solver, such as `factored+heuristic:mean-field+depth:15`."""

from dataclasses import fields
from typing import Any

from selector.common.errors import InputError
from selector.search.thts.settings import CHOICES, PRESETS, RANGES, Settings, canonical_name, preset

_REAL = {field.name for field in fields(Settings) if field.type is float}


def _value(option: str, typed: str) -> Any:
    if option in CHOICES:
        return typed
    try:
        return float(typed) if option in _REAL else int(typed)
    except ValueError:
        wanted = "a number" if option in _REAL else "a whole number"
        raise InputError(f"{option.replace('_', '-')} must be {wanted}, not {typed.strip()!r}") from None


def _options_in(text: str) -> dict[str, Any]:
    """Blocks joined by `+`: a form of actions, a preset, or OPTION:VALUE."""
    given: dict[str, Any] = {}
    for block in text.split("+"):
        word, colon, typed = block.partition(":")
        if colon:
            options = [option.replace("_", "-") for option in (*CHOICES, *RANGES)]
            option = canonical_name("option", word, options).replace("-", "_")
            value = _value(option, typed)
        else:
            value = canonical_name("representation or preset", word, (*CHOICES["actions"], *PRESETS))
            option = "preset" if value in PRESETS else "actions"
        if option in given:
            raise InputError(f"{text} gives the {option.replace('_', ' ')} twice. Keep one")
        given[option] = value
    return given


def parse_configuration(text: str, **changes: Any) -> Settings:
    """Actions are factored unless named. `changes`, which may name a preset, replace what the text says."""
    given = {"preset": "uct-star", "actions": "factored"} | _options_in(text) | changes
    return preset(given.pop("preset"), **given)


def form_of(solver: str) -> str | None:
    """Flattened or factored; None for the name of a user's own policy."""
    try:
        return parse_configuration(solver).actions
    except InputError:
        return None


def name_of(settings: Settings) -> str:
    """The shortest spelling, so that equal settings have one name."""

    def from_preset(name: str) -> list[str]:
        changed = {
            option: value
            for option, value in vars(settings).items()
            if option != "actions" and value != getattr(PRESETS[name], option)
        }
        if None in changed.values():  # no block lifts a preset's limit
            return []
        blocks = [f"{x.replace('_', '-')}:{str(value).removesuffix('.0')}" for x, value in changed.items()]
        return [settings.actions, *([] if name == "uct-star" else [name]), *blocks]

    spellings = [blocks for name in PRESETS if (blocks := from_preset(name))]
    shortest = min(spellings, key=len)
    return "+".join(shortest)
