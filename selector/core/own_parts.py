"""Users' own solvers, renderers, networks, recipes, measures and formats.

Labels and models hold no code, only its name. A part is found by that name: among those that this process
was given, or in a package's entry points.
"""

import functools
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from typing import Any

from selector.common.errors import InputError

ROLES = ("solver", "renderer", "network", "recipe", "measure", "format")

_given: dict[tuple[str, str], Any] = {}
_generation = 0


def changed() -> None:
    global _generation
    _generation += 1


def generation() -> int:
    """Rises whenever a name gets another meaning, so that no loaded model goes on with the old one."""
    return _generation


def name_of(part: Any) -> str:
    """Its `name`, its name as a function or class, or else how it prints if that is short and the same each time."""
    if isinstance(part, functools.partial):
        arguments = [*map(repr, part.args), *(f"{key}={value!r}" for key, value in part.keywords.items())]
        text = f"{name_of(part.func)}({', '.join(arguments)})"
    else:
        text = getattr(part, "name", None) or getattr(part, "__name__", None) or repr(part)
    if text == "<lambda>":
        raise InputError(
            'A lambda has no name to be stored under. Use def, or a dictionary: {"NAME": lambda ...}.'
        )
    return (
        text if isinstance(text, str) and " at 0x" not in text and "\n" not in text else type(part).__name__
    )


def by_name(parts: Mapping[str, Any] | Iterable[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, part in parts.items() if isinstance(parts, Mapping) else ((name_of(x), x) for x in parts):
        if named.setdefault(name, part) is not part:
            raise InputError(
                f'Two different parts are called {name}. Name them: {{"first": ..., "second": ...}}.'
            )
    return named


def remember(role: str, part: Any, name: str | None = None) -> str:
    """Returns the name that `find` takes. A dictionary of one entry names its part."""
    if isinstance(part, Mapping) and len(part) == 1:
        ((name, part),) = part.items()
    name = name or name_of(part)
    if _given.get((role, name)) is not part:
        _given[role, name] = part
        changed()
    return name


def find(role: str, name: str) -> Any:
    """None if there is no such part."""
    if (role, name) in _given:
        return _given[role, name]
    return next((point.load() for point in entry_points(group=f"selector.{role}s", name=name)), None)


def every(role: str) -> list[Any]:
    """The most recently given first."""
    return [part for (own, _), part in reversed(_given.items()) if own == role] + _installed(role)


@functools.cache
def _installed(role: str) -> list[Any]:
    return [point.load() for point in entry_points(group=f"selector.{role}s")]


def require(role: str, name: str) -> Any:
    if (part := find(role, name)) is None:
        raise InputError(
            f"The {role} {name} is someone's own code, which labels and models don't hold. Call "
            f"selector.register({role}=...) first, or install a package with the entry point selector.{role}s."
        )
    return part
