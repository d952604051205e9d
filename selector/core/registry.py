"""The kinds of problem by name: ours, those of installed packages, and those that a program registers."""

import warnings
from collections.abc import Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from selector.common.errors import InputError
from selector.core import own_parts
from selector.core.kind import Kind

GROUP = "selector.kinds"
# Loaded as any package's are. The first explains best what is wrong with paths that fit no kind.
_BUILT_IN = {"grid": "maps", "rddl": "planning", "table": "tables", "command": "programs"}
_OURS = {
    name: EntryPoint(name, f"selector.{package}.kind:KIND", GROUP) for name, package in _BUILT_IN.items()
}
_TOLD_BY_PATHS = ("grid", "rddl")

_known: dict[str, Kind] = {}
"""Those loaded or registered so far. Later entries are asked first whether they recognise paths."""


def register(kind: Kind | None = None, **parts: Any) -> None:
    """Make a kind known to this process, or a part by its role, as in `register(solver=walk)`."""
    if kind is not None:
        if kind.name in _BUILT_IN and kind is not kind_named(kind.name):
            raise InputError(f"The kind {kind.name} is built in. Give yours another name.")
        if _known.get(kind.name) is not kind:
            _known[kind.name] = kind
            own_parts.changed()
    for role, given in parts.items():
        if role not in own_parts.ROLES:
            raise InputError(f"register takes a kind, or one of {', '.join(own_parts.ROLES)}; not {role}.")
        for name, part in own_parts.by_name(given if isinstance(given, dict | list) else [given]).items():
            own_parts.remember(role, part, name)


def kind_named(name: str | Kind, origin: object = "--kind") -> Kind:
    """A kind that is given in place of its name gets registered."""
    if not isinstance(name, str):
        register(name)
        name = name.name
    if name not in _known:
        points = _OURS if name in _OURS else _entry_points()  # looking through all packages takes time
        if name not in points:
            raise InputError(
                f"{origin} is about problems of the unknown kind {name!r}. Call selector.register(kind) first, "
                f"install its package, or upgrade selector. Known: {', '.join(_names())}."
            )
        _known[name] = _load(points[name])
    return _known[name]


def all_kinds() -> list[Kind]:
    """The most recently added first. A broken package must not stop work on other kinds."""
    kinds = []
    for name in reversed(_names()):
        try:
            kinds.append(kind_named(name))
        except InputError as error:
            warnings.warn(str(error), stacklevel=2)
    return kinds


def kind_of(paths: Sequence[Any], likely: Kind | None = None) -> Kind:
    """`likely` is a model's kind. Maps and RDDL are told by their paths, so that a wrong model is named as such."""
    if likely is not None and likely.name not in _TOLD_BY_PATHS:
        return likely
    return next(kind for kind in all_kinds() if kind.problems.recognises(paths))


def _names() -> list[str]:
    return list(dict.fromkeys([*_entry_points(), *_known]))


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return _OURS | {point.name: point for point in entry_points(group=GROUP) if point.name not in _OURS}


def _load(point: EntryPoint) -> Kind:
    try:
        kind = point.load()
    except Exception as error:
        raise InputError(f"The kind {point.name} ({point.value}) can't be loaded: {error!r}.") from error
    if not isinstance(kind, Kind) or kind.name != point.name:
        raise InputError(f"The entry point {point.name} must lead to a selector.Kind of that very name.")
    return kind
