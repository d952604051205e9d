"""Walls and costs of a Tiled map, by what its tiles, layers and objects are called and by their properties."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from pytiled_parser import tiled_object

from selector.common.errors import InputError
from selector.common.sources import Source, name_key
from selector.search.grid.cells import Cells, listed
from selector.search.grid.grid import Grid
from selector.search.grid.tiled_document import explained
from selector.search.grid.tiled_file import TiledLayer, TiledMap
from selector.search.grid.tiled_shapes import covered

_WALL_WORDS = (
    *(
        "wall",
        "walls",
        "collision",
        "collisions",
        "collide",
        "collides",
        "collider",
        "colliders",
        "collidable",
    ),
    *("solid", "solids", "blocked", "blocking", "obstacle", "obstacles", "impassable"),
)
_WALL_NAMES = (*_WALL_WORDS, *(f"is{word}" for word in _WALL_WORDS))
_GROUND_NAMES = ("walkable", "passable", "iswalkable", "ispassable")
_USUAL_WALLS = (*_WALL_NAMES, *(f"{name}=false" for name in _GROUND_NAMES))
_YES = ("true", "yes", "y", "on", "always", "enabled", "all", "full")
_NO = ("false", "no", "n", "off", "never", "disabled", "none", "null", "nil")
# What a property such as `collision` or `walkable` may hold in place of yes and no.
_WALL_VALUES = (*_WALL_WORDS, "block")
_GROUND_VALUES = (*_GROUND_NAMES, "open", "free", "empty", "pass", "nocollision", "nonsolid")
_USUAL_COSTS = ("cost", "movecost", "movementcost")
_SHAPES = "<shapes>"  # a layer may be called `shapes` too
_SPAN = r"(\d{1,10})(?:-(\d{1,10}))?"


@dataclass(frozen=True)
class _Marks:
    """The names and the properties of a tile, a layer or an object, by their `_key`."""

    names: frozenset[str]
    properties: Mapping[str, Any]

    @classmethod
    def of(cls, names: Sequence[object], properties: Mapping[str, Any] | None) -> "_Marks":
        own = {_key(name): value for name, value in (properties or {}).items()}
        # A member of a class answers to its own name too, and speaks for the class.
        members = {name.rpartition(".")[2]: value for name, value in own.items() if "." in name}
        for name in _WALL_NAMES:
            inner = {x.rpartition(".")[2]: own[x] for x in own if x.startswith(f"{name}.")}
            if inner and (marks := cls(frozenset(), inner)).verdicts:
                own[name] = any(map(marks.answers, _USUAL_WALLS))
        return cls(frozenset(_key(name) for name in names if name), members | own)

    @cached_property
    def verdicts(self) -> dict[str, bool | None]:
        """Whether each usual property says wall. None stands for a word that says neither."""
        given = {x: self.properties.get(x, "") for x in (*_WALL_NAMES, *_GROUND_NAMES)}
        truths = {name: _truth(name, value) for name, value in given.items() if _key(value)}
        return {name: x if x is None else x == (name in _WALL_NAMES) for name, x in truths.items()}

    def __or__(self, inner: "_Marks") -> "_Marks":
        return _Marks(self.names | inner.names, {**self.properties, **inner.properties})

    def answers(self, key: str) -> bool:
        name, equals, wanted = key.partition("=")
        if key in self.names or name not in self.properties:
            return key in self.names
        given = self.properties[name]
        if not equals:
            return bool(_key(given)) and _truth(name, given) is not False
        if wanted in ("true", "false", "yes", "no"):
            return _truth(name, given) is _truth(name, wanted)
        return _value(given) == _value(wanted)


@dataclass(frozen=True)
class _Patch:
    """An object, all cells of one tile in one layer, or a layer without its cells. `cells` gives their flat indices."""

    marks: _Marks
    cells: Callable[[], np.ndarray]
    is_object: bool = False
    is_tile: bool = False


class TiledCells(Cells):
    origin: Source

    def __init__(self, source: Source) -> None:
        self.origin, self._level = source, TiledMap(source)
        self._seen: dict[str, list[str]] = {"layers": [], "properties": [], "classes": [], "tiles": []}
        self._empty = np.ones(self._level.shape, bool)
        self._numbers: set[int] = set()
        self._tile = cache(self._marks_of_tile)
        with explained(source):
            self._patches = list(self._in_layers(self._level.layers, _Marks.of((), None), 0j))
            # A tile that this level doesn't use is no misspelling.
            unused = (x.firstgid + number for x in self._level.tilesets for number in x.tiles or ())
            self._known = [patch.marks for patch in self._patches] + list(map(self._tile, unused))

    def named(self, name: str) -> np.ndarray | None:
        keys = [_key(name)]
        if re.fullmatch(rf"{_SPAN}(,{_SPAN})*", keys[0]):
            spans = [(int(first), int(last or first)) for first, last in re.findall(_SPAN, keys[0])]
            keys += [str(x) for x in (0, *self._numbers) if any(first <= x <= last for first, last in spans)]
        if "0" in keys:
            return self._empty | self._where(keys)
        known = any(key in x.properties or x.answers(key) for x in self._known for key in keys)
        return self._where(keys) if known else None

    def contents(self) -> str:
        found = (f"the {noun} {listed(names)}" for noun, names in self._seen.items() if names)
        return "; ".join(found) or "no layer"

    def grid(self, walls: np.ndarray | None, priced: np.ndarray | None) -> Grid:
        if walls is not None:
            return Grid(~walls)
        marked = [patch for patch in self._patches if self._is_wall(patch.marks)]
        said = [bool(patch.marks.verdicts) for patch in self._patches if patch.is_tile]
        if not marked and not (said and all(said)):
            raise InputError(
                f"{self.origin}: nothing marks the walls, as a layer `collision` or a tile property `solid` "
                f"would. Name them with --wall. The map has {self.contents()}."
            )
        return Grid(~self._cells_of(marked))

    def numbers(self, name: str | None) -> np.ndarray | None:
        """The topmost wins. Objects count only on request, since an item's `cost` is as likely its price."""
        keys = _USUAL_COSTS if name is None else [_key(name)]
        if not any(key in marks.properties for marks in self._known for key in keys):
            return None
        costs = np.ones(self._level.shape)
        for patch in self._patches:
            key = next((key for key in keys if key in patch.marks.properties), None)
            if key is None or (patch.is_object and name is None):
                continue
            given = patch.marks.properties[key]
            if isinstance(given, bool) or not isinstance(cost := _value(given), float):
                raise InputError(
                    f"{self.origin}: the property {name or key} is {given!r} somewhere, which is no cost. "
                    "Make it a number such as 2.5, or choose other costs with --costs."
                )
            costs.flat[patch.cells()] = cost
        return costs

    def _is_wall(self, marks: _Marks) -> bool:
        """A collision shape makes a wall, unless a property says otherwise."""
        unclear = [name for name, wall in marks.verdicts.items() if wall is None]
        if any(marks.answers(key) for key in _USUAL_WALLS if key not in unclear):
            return True
        if unclear:
            name, given = unclear[0], marks.properties[unclear[0]]
            raise InputError(
                f"{self.origin}: it isn't clear whether the property {name}, which is {given!r} somewhere, marks a "
                f"wall. Name the walls with --wall, as in --wall {name}=VALUE. The map has {self.contents()}."
            )
        return _SHAPES in marks.names and not marks.verdicts

    def _where(self, keys: Sequence[str]) -> np.ndarray:
        return self._cells_of([x for x in self._patches if any(map(x.marks.answers, keys))])

    def _cells_of(self, patches: Sequence[_Patch]) -> np.ndarray:
        found = np.zeros(self._level.shape, bool)
        for patch in patches:
            found.flat[patch.cells()] = True
        return found

    def _in_layers(self, layers: Sequence[TiledLayer], outer: _Marks, offset: complex) -> Iterator[_Patch]:
        for layer in layers:
            self._seen["layers"] += [repr(layer.name)] * bool(layer.name)
            marks = outer | self._noted([layer.name], layer.class_, layer.properties)
            shifted = offset + layer.offset
            yield _Patch(marks, partial(np.empty, 0, np.int64))  # an empty layer can be named too
            yield from self._in_layers(layer.layers, marks, shifted)
            if layer.tiles is not None:
                yield from self._in_tiles(layer.tiles, marks)
            for shape in layer.objects:
                own = marks | self._tile(shape.gid) if isinstance(shape, tiled_object.Tile) else marks
                own |= self._noted([shape.name], shape.class_, shape.properties)
                yield _Patch(own, partial(self._covered, shape, shifted), is_object=True)

    def _covered(self, shape: tiled_object.TiledObject, offset: complex) -> np.ndarray:
        with explained(self.origin):
            return covered(shape, offset, self._level)

    def _in_tiles(self, numbers: np.ndarray, marks: _Marks) -> Iterator[_Patch]:
        self._empty &= numbers.reshape(self._level.shape) == 0
        order = np.argsort(numbers, kind="stable")
        used, firsts = np.unique(numbers[order], return_index=True)
        for number, cells in zip(used.tolist(), np.split(order, firsts[1:]), strict=True):
            if number:
                self._seen["tiles"].append(str(number))
                yield _Patch(marks | self._tile(number), cells.view, is_tile=True)

    def _marks_of_tile(self, number: int) -> _Marks:
        self._numbers.add(number)
        if (tileset := self._level.tileset_of(number)) is None:
            return _Marks.of([number], None)
        names = [number, f"{tileset.name}:{number - tileset.firstgid}"]
        if (tile := (tileset.tiles or {}).get(number - tileset.firstgid)) is None:
            return _Marks.of(names, None)
        names += [_SHAPES, "shapes"] * bool(getattr(tile.objects, "tiled_objects", None))
        return self._noted(names, tile.class_, tile.properties)

    def _noted(self, names: list[Any], class_: str | None, properties: Mapping[str, Any] | None) -> _Marks:
        self._seen["classes"] += [repr(class_)] * bool(class_)
        self._seen["properties"] += map(repr, properties or ())
        return _Marks.of([*names, class_], properties)


def _key(name: object) -> str:
    """Equal for `Move Cost`, `move_cost` and `moveCost`."""
    return re.sub(r"[\s_]|(?<=[^\W\d])-", "", name_key(str(name)))


def _truth(name: str, given: object) -> bool | None:
    if isinstance(value := _value(given), float):
        return bool(value)
    if value in (*_YES, *_NO):
        return value in _YES
    if name in (*_WALL_NAMES, *_GROUND_NAMES) and value in (*_WALL_VALUES, *_GROUND_VALUES):
        return (value in _WALL_VALUES) == (name in _WALL_NAMES)
    return None


def _value(given: object) -> float | str:
    """A property may be typed or text: true, "True" and 1 are one value."""
    text = _key(given)
    try:
        return float({"true": 1, "yes": 1, "false": 0, "no": 0}.get(text, text))
    except ValueError:
        return text
