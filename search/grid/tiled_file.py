"""The layers and tilesets of a map from the Tiled editor, in XML or JSON.

pytiled-parser gets them one by one. Its reader of whole maps opens no archive, refuses older files for
attributes that don't matter here, and may print.
"""

import base64
import json
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
from pytiled_parser import Layer, Tileset
from pytiled_parser.parsers.json import layer as json_layer
from pytiled_parser.parsers.json import tileset as json_tileset
from pytiled_parser.parsers.tmx import layer as xml_layer
from pytiled_parser.parsers.tmx import tileset as xml_tileset

from selector.common.errors import InputError
from selector.common.files import decode
from selector.common.sources import Source, find_sources
from selector.search.grid.grid import check_size

_ENCODING = "utf-8-sig"
_FAULTS = (
    SyntaxError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    ArithmeticError,
    OSError,
)
_ONLY_DRAWN = ("imagelayer", "image", "wangsets", "animation", "transformations", "tileoffset", "grid")
_LAYER_DEFAULTS: dict[str, Any] = {"name": "", "opacity": 1, "visible": True, "compression": ""}
_TILESET_DEFAULTS = {"name": "", "tilecount": 0, "columns": 0, "spacing": 0, "margin": 0}


@dataclass(frozen=True)
class TiledMap:
    """`shape` is in tiles as (rows, columns), and `tile_size` in pixels as (x, y)."""

    shape: tuple[int, int]
    tile_size: tuple[int, int]
    layers: list[Layer]
    tilesets: list[Tileset]


def read_tiled(source: Source) -> TiledMap:
    with explained(source):
        root = _document(source)
        if "orientation" not in _attributes(root):
            raise InputError(f"{source} is not a Tiled map. Name the .tmx or .tmj file, and not a tileset.")
        header = _attributes(root)
        if header["orientation"] != "orthogonal":
            raise InputError(
                f"{source} is {header['orientation']}, and only orthogonal maps are read. If its cells neighbour "
                "as squares do, save a copy with the orientation Orthogonal in Map > Map Properties."
            )
        if int(header.get("infinite", 0)):
            raise InputError(
                f"{source} is an infinite map. Untick Infinite in Map > Map Properties, and save it."
            )
        width, height, *tile = (int(header[key]) for key in ("width", "height", "tilewidth", "tileheight"))
        check_size(width, height, source)
        if min(tile) < 1:
            raise ValueError("its tiles have no size")
        limit, folder = 4 * width * height, source.path.parent
        if isinstance(root, dict):
            layers = [json_layer.parse(x, _ENCODING, folder) for x in _json_layers(root["layers"], limit)]
            references = root.get("tilesets", [])
        else:
            _unpack_xml(root, limit)
            kept = (x for x in root if x.tag in ("layer", "objectgroup", "group"))
            layers, references = (
                [xml_layer.parse(x, _ENCODING, folder) for x in kept],
                root.findall("tileset"),
            )
        tilesets = sorted((_tileset(source, x) for x in references), key=lambda tileset: tileset.firstgid)
        return TiledMap((height, width), (tile[0], tile[1]), layers, tilesets)


@contextmanager
def explained(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        cure = "Unpack the archive" if source.member else "Put it there, or detach the templates in Tiled"
        raise InputError(f"{source} needs the template {error.filename}, which is missing. {cure}.") from None
    except _FAULTS as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{source} can't be read as a file of Tiled ({cause}). Save it again there."
        ) from None


def _document(source: Source) -> Any:
    """Without what is only drawn, since the library stumbles over some of it, such as an unset colour."""
    text = decode(source.read(), source).lstrip()
    if not text:
        raise ValueError("it is empty")
    if not text.startswith("<"):
        return json.loads(text, object_hook=_without_drawing)
    root = ElementTree.fromstring(text)
    for parent in list(root.iter()):
        parent[:] = [x for x in parent if x.tag not in _ONLY_DRAWN and not _is_colour(x.attrib)]
    for shape in root.iter("object"):
        shape.attrib.setdefault("id", "0")  # the oldest files number none
    return root


def _without_drawing(entry: dict[str, Any]) -> dict[str, Any]:
    if isinstance(entry.get("properties"), list):
        entry["properties"] = [{"type": "string"} | x for x in entry["properties"] if not _is_colour(x)]
    return {key: value for key, value in entry.items() if key not in _ONLY_DRAWN}


def _is_colour(entry: dict[str, Any]) -> bool:
    return entry.get("type") == "color" and "value" in entry


def _attributes(node: Any) -> Any:
    return node.attrib if isinstance(node, ElementTree.Element) else node


def _tileset(source: Source, node: Any) -> Tileset:
    first = int(_attributes(node)["firstgid"])
    if written := _attributes(node).get("source"):
        source = _beside(source, written)
    with explained(source):
        node, folder = _document(source) if written else node, source.path.parent
        if isinstance(node, dict):
            return json_tileset.parse(_TILESET_DEFAULTS | node, first, _ENCODING, folder)  # type: ignore[arg-type]
        node.attrib = {key: str(value) for key, value in _TILESET_DEFAULTS.items()} | node.attrib
        return xml_tileset.parse(node, first, _ENCODING, folder)


def _beside(source: Source, written: str) -> Source:
    relative = written.replace("\\", "/")
    if source.member is None:
        found = Source(Path(source.path.parent, relative))
        present = os.path.isfile(found.path)
    else:
        folder = posixpath.dirname(source.member.replace("\\", "/"))
        found = Source(source.path, posixpath.normpath(posixpath.join(folder, relative)))
        present = found in find_sources([source.path])
    if not present:
        raise InputError(
            f"{source} needs the tileset {found}, which is missing. Put it there, or embed it in Tiled."
        )
    return found


def _unpack_xml(root: ElementTree.Element, limit: int) -> None:
    for data in root.iterfind(".//layer/data"):
        if compression := data.attrib.pop("compression", ""):
            data.text = _unpacked(data.text or "", compression, limit)
        elif "encoding" not in data.attrib:  # the oldest form has an element a cell
            data.text = ",".join(tile.get("gid", "0") for tile in data)


def _json_layers(layers: list[dict[str, Any]], limit: int) -> list[Any]:
    kept = [_LAYER_DEFAULTS | x for x in layers if x["type"] != "imagelayer"]
    for layer in kept:
        if isinstance(layer.get("data"), list):  # the library takes any encoding for Base64
            layer["encoding"] = None
        elif compression := layer["compression"]:
            layer |= {"data": _unpacked(layer["data"], compression, limit), "compression": ""}
        if layer["type"] == "group":
            layer["layers"] = _json_layers(layer["layers"], limit)
    return kept


def _unpacked(text: str, compression: str, limit: int) -> str:
    """Base64 again. The library would unpack any amount, and needs another package for Zstandard."""
    codec = "gzip" if compression == "zlib" else compression  # Arrow's reads both
    with pa.CompressedInputStream(pa.BufferReader(base64.b64decode(text)), codec) as stream:
        return base64.b64encode(stream.read(limit + 4)).decode()
