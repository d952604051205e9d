"""One file of the Tiled editor, in XML or JSON, brought into the form that pytiled-parser reads rightly."""

import json
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from selector.common.errors import InputError
from selector.common.files import decode
from selector.common.sources import Source, find_sources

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
# The library stumbles over some of these, such as an unset colour.
_ONLY_DRAWN = ("imagelayer", "image", "wangsets", "animation", "transformations", "grid", "text")
_IDLE_TYPES = ("color", "list")


@contextmanager
def explained(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _FAULTS as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{source} can't be read as a file of Tiled ({cause}). Save it again there."
        ) from None


def read_document(source: Source) -> Any:
    """Without what is only drawn. A member of a class becomes a property of its own, as in `body.solid`."""
    text = decode(source.read(), source).lstrip()
    if not text:
        raise ValueError("it is empty")
    if not text.startswith("<"):
        return json.loads(text, object_hook=_tidied)
    if "<!ENTITY" in text:  # these could expand past the limit on a file
        raise ValueError("it defines XML entities")
    root = ElementTree.fromstring(text)
    for parent in reversed(list(root.iter())):
        if parent.tag == "tile" and (image := parent.find("image")) is not None:
            parent.attrib = {x: image.attrib[x] for x in ("width", "height") if image.get(x)} | parent.attrib
        parent[:] = [x for x in parent if x.tag not in _ONLY_DRAWN]
        if parent.tag == "properties":
            parent[:] = [y for x in parent if x.get("type") not in _IDLE_TYPES for y in _with_xml_members(x)]
    return root


def attributes(node: Any) -> Any:
    return node if isinstance(node, dict) else node.attrib


def children(node: Any, key: str, *tags: str) -> list[Any]:
    """What JSON lists under `key`, and XML nests as `tags`."""
    return node.get(key, []) if isinstance(node, dict) else [x for x in node if x.tag in tags]


def beside(source: Source, written: str, noun: str, cure: str) -> Source:
    relative = written.replace("\\", "/")
    if source.member is None:
        found = Source(Path(os.path.realpath(source.path.parent / relative)))
        present = os.path.isfile(found.path)
    else:
        folder = posixpath.dirname(source.member.replace("\\", "/"))
        found = Source(source.path, posixpath.normpath(posixpath.join(folder, relative)))
        present = found in find_sources([source.path])
    if not present:
        raise InputError(f"{source} needs the {noun} {found}, which is missing. Put it there, or {cure}.")
    return found


def _with_xml_members(entry: ElementTree.Element) -> Iterator[ElementTree.Element]:
    yield entry
    if entry.get("type") == "class":
        entry.set("value", entry.get("propertytype", "class"))
        for member in entry.iterfind("properties/property"):
            member.set("name", f"{entry.get('name')}.{member.get('name')}")
            yield member


def _with_json_members(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if isinstance(members := entry.get("value", ""), dict):
        yield {"name": entry["name"], "type": "string", "value": entry.get("propertytype", "class")}
        for name, value in members.items():
            yield from _with_json_members({"name": f"{entry['name']}.{name}", "value": value})
    else:
        yield {"type": "string", "value": ""} | entry


def _tidied(entry: dict[str, Any]) -> dict[str, Any]:
    if isinstance(given := entry.get("properties"), list):
        entry["properties"] = [
            y for x in given if x.get("type") not in _IDLE_TYPES for y in _with_json_members(x)
        ]
    # Before Tiled 1.2, tiles were keyed by their ID, and their properties were kept apart.
    for number, properties in entry.pop("tileproperties", {}).items():
        entry.setdefault("tiles", {}).setdefault(number, {})["properties"] = properties
    return {key: value for key, value in entry.items() if key not in _ONLY_DRAWN}
