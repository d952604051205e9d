"""Walls and costs of a Tiled map, by what its tiles, layers and objects are called and by their properties."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from pytiled_parser import Layer, LayerGroup, ObjectLayer, TileLayer, tiled_object

from selector.common.errors import InputError
from selector.common.sources import Source, name_key
from selector.search.grid.cells import Cells, listed
from selector.search.grid.grid import Grid
from selector.search.grid.tiled_file import explained, read_tiled
from selector.search.grid.tiled_shapes import covered

_WITHOUT_FLIPS = 0x0FFFFFFF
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
_USUAL_WALLS = (*_WALL_WORDS, *(f"is{word}" for word in _WALL_WORDS), "walkable=false", "passable=false")
_USUAL_COSTS = ("cost", "movecost", "movementcost")
_SHAPES = "shapes"
_SPAN = r"(\d{1,10})(?:-(\d{1,10}))?"


@dataclass(frozen=True)
class _Marks:
    """The names and the properties of a tile, a layer or an object, by their `_key`."""

    names: frozenset[str]
    properties: Mapping[str, Any]

    @classmethod
    def of(cls, names: Sequence[object], properties: Mapping[str, Any] | None) -> "_Marks":
        return cls(
            frozenset(_key(name) for name in names if name),
            {_key(name): value for name, value in (properties or {}).items()},
        )

    def __or__(self, inner: "_Marks") -> "_Marks":
        return _Marks(self.names | inner.names, {**self.properties, **inner.properties})

    def answers(self, key: str) -> bool:
        name, equals, wanted = key.partition("=")
        if key in self.names or name not in self.properties:
            return key in self.names
        return (
            _value(self.properties[name]) == _value(wanted) if equals else bool(_value(self.properties[name]))
        )


@dataclass(frozen=True)
class _Patch:
    """An object, or all cells of one tile in one layer. `cells` gives their flat indices."""

    marks: _Marks
    cells: Callable[[], np.ndarray]
    is_object: bool = False


class TiledCells(Cells):
    origin: Source

    def __init__(self, source: Source) -> None:
        self.origin, self._level = source, read_tiled(source)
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
        if not (walls := self._where(_USUAL_WALLS)).any():
            walls = self._where([_SHAPES])
            marked = (key in x.properties or x.answers(key) for x in self._known for key in _USUAL_WALLS)
            if not walls.any() and not any(marked):
                raise InputError(
                    f"{self.origin}: nothing marks the walls, as a layer `collision` or a tile property `solid` "
                    f"would. Name them with --wall. The map has {self.contents()}."
                )
        return Grid(~walls)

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

    def _where(self, keys: Sequence[str]) -> np.ndarray:
        found = np.zeros(self._level.shape, bool)
        with explained(self.origin):
            for patch in self._patches:
                if any(map(patch.marks.answers, keys)):
                    found.flat[patch.cells()] = True
        return found

    def _in_layers(self, layers: Sequence[Layer], outer: _Marks, offset: complex) -> Iterator[_Patch]:
        for layer in layers:
            self._seen["layers"] += [repr(layer.name)] * bool(layer.name)
            marks = outer | self._noted([layer.name], layer.class_, layer.properties)
            shifted = offset + complex(*layer.offset)
            yield _Patch(marks, partial(np.empty, 0, np.int64))  # an empty layer can be named too
            if isinstance(layer, LayerGroup):
                yield from self._in_layers(layer.layers or (), marks, shifted)
            elif isinstance(layer, TileLayer):
                yield from self._in_tiles(layer, marks)
            elif isinstance(layer, ObjectLayer):
                for shape in layer.tiled_objects:
                    own = marks
                    # The number in a template is of the template's own tileset.
                    if isinstance(shape, tiled_object.Tile) and shape.new_tileset is None:
                        own |= self._tile(shape.gid & _WITHOUT_FLIPS)
                    own |= self._noted([shape.name], shape.class_, shape.properties)
                    yield _Patch(own, partial(covered, shape, shifted, self._level), is_object=True)

    def _in_tiles(self, layer: TileLayer, marks: _Marks) -> Iterator[_Patch]:
        height, width = self._level.shape
        if list(map(len, layer.data or ())) != [width] * height:
            raise ValueError(f"the layer {layer.name!r} doesn't have the map's {width} x {height} cells")
        numbers = np.array(layer.data, np.uint32).ravel() & _WITHOUT_FLIPS
        self._empty &= numbers.reshape(height, width) == 0
        order = np.argsort(numbers, kind="stable")
        used, firsts = np.unique(numbers[order], return_index=True)
        for number, cells in zip(used.tolist(), np.split(order, firsts[1:]), strict=True):
            if number:
                self._seen["tiles"].append(str(number))
                yield _Patch(marks | self._tile(number), cells.view)

    def _marks_of_tile(self, number: int) -> _Marks:
        self._numbers.add(number)
        tileset = next((x for x in reversed(self._level.tilesets) if x.firstgid <= number), None)
        if tileset is None:
            return _Marks.of([number], None)
        names = [number, f"{tileset.name}:{number - tileset.firstgid}"]
        if (tile := (tileset.tiles or {}).get(number - tileset.firstgid)) is None:
            return _Marks.of(names, None)
        names += [_SHAPES] * bool(getattr(tile.objects, "tiled_objects", None))
        return self._noted(names, tile.class_, tile.properties)

    def _noted(self, names: list[Any], class_: str | None, properties: Mapping[str, Any] | None) -> _Marks:
        self._seen["classes"] += [repr(class_)] * bool(class_)
        self._seen["properties"] += map(repr, properties or ())
        return _Marks.of([*names, class_], properties)


def _key(name: object) -> str:
    """Equal for `Move Cost`, `move_cost` and `moveCost`."""
    return re.sub(r"[\s_]|(?<=[^\W\d])-", "", name_key(str(name)))


def _value(given: object) -> float | str:
    """A property may be typed or text: true, "True" and 1 are one value."""
    text = _key(given)
    try:
        return float({"true": 1, "yes": 1, "false": 0, "no": 0}.get(text, text))
    except ValueError:
        return text
