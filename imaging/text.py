"""Any text file as a grey picture, after Loreggia, Malitsky, Samulowitz and Saraswat (2016)."""

import bz2
import gzip
import lzma
import math
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from selector.common.errors import InputError
from selector.common.files import StrPath

SIZE = 128
MAX_BYTES = 8 * 2**30
_CHUNK = 2**20
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".lzma": lzma.open,
}


def text_picture(path: StrPath, size: int = SIZE) -> np.ndarray:
    """[size, size] bytes. Each byte of the text is a grey level; they fill a square row by row, which is rescaled.

    Spaces fill the last row, and carriage returns are left out, so line ends make no difference. The file is
    read twice, a megabyte at a time, and each strip of rows is narrowed as soon as it is read.
    """
    path = Path(path)
    length = sum(map(len, _chunks(path)))
    if not length:
        return np.zeros((size, size), np.uint8)
    width = math.isqrt(length - 1) + 1
    strips, pending = [], b""
    for chunk in _chunks(path):
        pending += chunk
        if whole := len(pending) - len(pending) % width:
            strips.append(_narrowed(pending[:whole], width, size))
            pending = pending[whole:]
    if pending:
        strips.append(_narrowed(pending.ljust(width), width, size))
    picture = Image.fromarray(np.concatenate(strips)).resize((size, size), Image.Resampling.BOX)
    return np.asarray(picture).round().astype(np.uint8)


def _narrowed(rows: bytes, width: int, size: int) -> np.ndarray:
    strip = Image.frombytes("L", (width, len(rows) // width), rows).convert("F")
    return np.asarray(strip.resize((size, strip.height), Image.Resampling.BOX))


def _chunks(path: Path) -> Iterator[bytes]:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            stored = path.stat().st_size
            while chunk := file.read(_CHUNK):
                if max(stored, file.tell()) > MAX_BYTES:
                    raise InputError(
                        f"{path} holds over {MAX_BYTES >> 30} GiB of text, the limit for a picture. Leave it out."
                    )
                yield chunk.replace(b"\r", b"")
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path} cannot be read ({cause}). Check that the file is there and complete."
        ) from None
