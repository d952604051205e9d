"""The layers and tilesets of a map from the Tiled editor.

pytiled-parser reads the tilesets, objects and properties. Its readers of maps and layers open no archive, unpack
any amount, and let a template override the object that was made from it.
"""

import base64
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from pytiled_parser import Tileset
from pytiled_parser.parsers.json import properties as json_properties
from pytiled_parser.parsers.json import tiled_object as json_object
from pytiled_parser.parsers.json import tileset as json_tileset
from pytiled_parser.parsers.tmx import properties as xml_properties
from pytiled_parser.parsers.tmx import tiled_object as xml_object
from pytiled_parser.parsers.tmx import tileset as xml_tileset
from pytiled_parser.tiled_object import Rectangle, Tile, TiledObject

from selector.common.errors import InputError
from selector.common.sources import Source
from selector.search.grid.grid import MAX_SIDE, check_size
from selector.search.grid.tiled_document import attributes, beside, children, explained, read_document

MAX_TILES = 4 * MAX_SIDE**2

_ENCODING = "utf-8-sig"
_WITHOUT_FLIPS = 0x0FFFFFFF
_BUILT_IN = (":/", "qrc:")  # Tiled's own resources, such as the tiles for its Automapping rules
_OBJECT_DEFAULTS = {"name": ""} | dict.fromkeys(("id", "x", "y", "width", "height", "rotation", "visible"), 0)
_TILESET_DEFAULTS = {"name": ""} | dict.fromkeys(
    ("tilecount", "columns", "spacing", "margin", "tilewidth", "tileheight"), 0
)


class Capsule(Rectangle):
    """A rectangle with round ends, which the library doesn't know."""


@dataclass(frozen=True)
class TiledLayer:
    """It holds tile numbers in row order, or objects, or other layers. `offset` is in pixels as x + iy."""

    name: str
    class_: str
    properties: Mapping[str, Any]
    offset: complex
    tiles: np.ndarray | None
    objects: list[TiledObject]
    layers: list["TiledLayer"]


class TiledMap:
    """`shape` is in tiles as (rows, columns), and `tile_size` in pixels as (x, y). Tile numbers have no flips."""

    def __init__(self, source: Source) -> None:
        self._source, self._template = source, cache(self._read_template)
        self._external: dict[Source, Tileset] = {}
        with explained(source):
            root = read_document(source)
            self.shape, self.tile_size = _sizes(root, source)
            self.tilesets = [
                self._tileset(x, int(attributes(x)["firstgid"]), source)
                for x in children(root, "tilesets", "tileset")
            ]
            self.tilesets.sort(key=lambda tileset: tileset.firstgid)
            self.layers = [self._layer(x) for x in _layers_in(root)]

    def tileset_of(self, number: int) -> Tileset | None:
        return next((x for x in reversed(self.tilesets) if x.firstgid <= number), None)

    def _layer(self, node: Any) -> TiledLayer:
        given = attributes(node)
        if isinstance(node, dict):
            properties = json_properties.parse(node.get("properties", []))
        else:
            properties = next(map(xml_properties.parse, node.iterfind("properties")), {})
        return TiledLayer(
            given.get("name", ""),
            given.get("class", ""),
            properties,
            complex(float(given.get("offsetx", 0)), float(given.get("offsety", 0))),
            _tile_numbers(node, self.shape) if _has_tiles(node) else None,
            [self._object(x) for x in children(node, "objects", "object")],
            [self._layer(x) for x in _layers_in(node)],
        )

    def _object(self, node: Any) -> TiledObject:
        """What an object leaves out comes from its template, as in Tiled's `MapObject::syncWithTemplate`."""
        written, turned = attributes(node).get("template"), "rotation" in attributes(node)
        own = _parsed_object(node)
        if not written:
            return own
        base = self._template(written)
        merged = copy(base if type(own) is Rectangle else own)
        merged.coordinates = own.coordinates
        merged.name, merged.class_ = own.name or base.name, own.class_ or base.class_
        merged.size = own.size if min(own.size) > 0 else base.size
        merged.rotation = own.rotation if turned else base.rotation
        merged.properties = base.properties | own.properties
        return merged

    def _read_template(self, written: str) -> TiledObject:
        source = beside(self._source, written, "template", "detach it in Tiled")
        with explained(source):
            root = read_document(source)
            shape = _parsed_object(_only(root, "object"))
            if isinstance(shape, Tile):  # its number is of the template's own tileset
                reference = _only(root, "tileset")
                unused = len(self.tilesets) * (_WITHOUT_FLIPS + 1) + _WITHOUT_FLIPS
                if (tileset := self._tileset(reference, unused, source)).firstgid == unused:
                    self.tilesets.append(tileset)
                shape.gid += tileset.firstgid - int(attributes(reference)["firstgid"])
            return shape

    def _tileset(self, node: Any, first: int, owner: Source) -> Tileset:
        written = attributes(node).get("source")
        if not written or written.startswith(_BUILT_IN):
            return _parsed_tileset(node, first)
        source = beside(owner, written, "tileset", "embed it in Tiled")
        if owner == self._source or source not in self._external:
            with explained(source):
                self._external[source] = _parsed_tileset(read_document(source), first)
        return self._external[source]


def _sizes(root: Any, source: Source) -> tuple[tuple[int, int], tuple[int, int]]:
    header = {} if isinstance(root, list) else attributes(root)
    if "orientation" not in header:
        raise InputError(f"{source} is not a Tiled map. Name the .tmx or .tmj file, and not a tileset.")
    if header["orientation"] != "orthogonal":
        raise InputError(
            f"{source} is {header['orientation']}, and only orthogonal maps are read. If its cells neighbour "
            "as squares do, save a copy with the orientation Orthogonal in Map > Map Properties."
        )
    if int(header.get("infinite", 0)):
        raise InputError(
            f"{source} is an infinite map. Untick Infinite in Map > Map Properties, and save it."
        )
    width, height, across, down = (int(header[x]) for x in ("width", "height", "tilewidth", "tileheight"))
    check_size(width, height, source)
    if min(across, down) < 1:
        raise ValueError("its tiles have no size")
    if (count := sum(map(_has_tiles, _all_layers(root)))) * width * height > MAX_TILES:
        raise InputError(
            f"{source} has {count} tile layers of {width} x {height} cells, and the limit is {MAX_TILES:,} cells "
            "in all. Save a copy without the layers that are only drawn."
        )
    return (height, width), (across, down)


def _layers_in(node: Any) -> list[Any]:
    found = children(node, "layers", "layer", "objectgroup", "group")
    return [x for x in found if x.get("type") != "imagelayer"]


def _all_layers(node: Any) -> Iterator[Any]:
    for layer in _layers_in(node):
        yield layer
        yield from _all_layers(layer)


def _has_tiles(layer: Any) -> bool:
    if not isinstance(layer, dict):
        return layer.tag == "layer"
    if layer["type"] not in ("tilelayer", "objectgroup", "group"):
        raise ValueError(f"a layer has the unknown type {layer['type']!r}")
    return layer["type"] == "tilelayer"


def _only(node: Any, name: str) -> Any:
    if (found := node.get(name) if isinstance(node, dict) else node.find(name)) is None:
        raise KeyError(name)
    return found


def _tile_numbers(layer: Any, shape: tuple[int, int]) -> np.ndarray:
    (height, width), given = shape, attributes(layer)
    misfit = ValueError(
        f"the layer {given.get('name', '')!r} doesn't have the map's {width} x {height} cells"
    )
    if (int(given["height"]), int(given["width"])) != shape:
        raise misfit
    data = _only(layer, "data")
    form, content = (layer, data) if isinstance(layer, dict) else (data.attrib, data.text or "")
    if isinstance(content, list):
        numbers = np.array(content, np.uint32)
    elif form.get("encoding") == "csv":
        if content.count(",") >= width * height:
            raise misfit
        numbers = np.array(content.split(","), np.uint32)
    elif form.get("encoding") == "base64":
        stream = pa.BufferReader(base64.b64decode(content))
        if codec := form.get("compression"):
            stream = pa.CompressedInputStream(stream, "gzip" if codec == "zlib" else codec)  # reads both
        numbers = np.frombuffer(stream.read(4 * width * height + 4), "<u4")
    else:  # the oldest form has an element a cell
        numbers = np.array([tile.get("gid", 0) for tile in data], np.uint32)
    if numbers.shape != (width * height,):
        raise misfit
    return numbers & _WITHOUT_FLIPS


def _complete(node: Any, defaults: Mapping[str, Any]) -> None:
    """Tiled leaves out what the library demands."""
    for key, value in defaults.items():
        attributes(node).setdefault(key, value if isinstance(node, dict) else str(value))


def _parsed_object(node: Any) -> TiledObject:
    attributes(node).pop("template", None)
    _complete(node, _OBJECT_DEFAULTS)
    parser: Any = json_object if isinstance(node, dict) else xml_object
    shape = parser.parse(node, _ENCODING)
    if isinstance(shape, Tile):
        shape.gid &= _WITHOUT_FLIPS
    return Capsule(**vars(shape)) if children(node, "capsule", "capsule") else shape


def _parsed_tileset(node: Any, first: int) -> Tileset:
    """Of a tile's collision shapes it counts only that there are some, so each is left as an empty rectangle."""
    _complete(node, _TILESET_DEFAULTS)
    tiles = children(node, "tiles", "tile")
    for tile in tiles.values() if isinstance(tiles, dict) else tiles:
        if isinstance(tile, dict):
            if shapes := tile.pop("objectgroup", {}).get("objects"):
                group = {
                    "type": "objectgroup",
                    "name": "",
                    "opacity": 1,
                    "visible": True,
                    "draworder": "index",
                }
                tile["objectgroup"] = group | {"objects": [_OBJECT_DEFAULTS] * len(shapes)}
        else:
            for shape in tile.iter("object"):
                shape.clear()
                _complete(shape, _OBJECT_DEFAULTS)
    if isinstance(node, dict):
        return json_tileset.parse(node, first, _ENCODING)  # type: ignore[arg-type]
    return xml_tileset.parse(node, first, _ENCODING)
