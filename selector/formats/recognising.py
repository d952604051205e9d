"""Which format a file has: by its suffix, or else by its first lines."""

import lzma
import re
import zlib
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from selector.core import own_parts
from selector.formats.format import Format, first_lines

UNREADABLE = (ValueError, OSError, EOFError, lzma.LZMAError, zlib.error)
_BUILT_IN = ("cnf", "pddl", "edges", "mip", "routing")  # the slowest to import come last
_START = 1 << 16


def formats() -> Iterator[Format]:
    """Users' own come first, and so may take over a suffix."""
    yield from own_parts.every("format")
    yield from (import_module(f"{__package__}.{name}").FORMAT for name in _BUILT_IN)


def format_of(path: Path) -> Format:
    name = re.sub(r"\.(gz|bz2|xz|lzma)$", "", path.name.lower())
    if found := next((x for x in formats() if name.endswith(x.suffixes)), None):
        return found
    start = _start(path)
    fitting = (x for x in formats() if x.signature and re.search(x.signature, start, re.MULTILINE))
    return next(fitting, None) or import_module(f"{__package__}.plain_text").FORMAT


def is_domain(path: Path) -> bool:
    """A PDDL domain lies among the tasks, and is not one."""
    if ".pddl" not in path.name.lower():
        return False
    start = re.sub(rb";.*", b"", _start(path).lower())
    return bool(re.search(rb"\(\s*define\s*\(\s*domain\s", start)) and b"(:goal" not in start


def _start(path: Path) -> bytes:
    try:
        return first_lines(path, _START)[0]
    except UNREADABLE:
        return b""
