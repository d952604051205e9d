"""What a format is, and what its modules share: reading text, and summing up numbers."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from selector.formats.graph import Graph

Features = dict[str, float]
MOST_BYTES = 128 * 2**20
"""Of a file's text, once unpacked. Formats that are parsed into Python's objects take a quarter of it."""
_PACKED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"]\0\0": lzma.open,
}


@dataclass(frozen=True)
class Format:
    """`read` turns a path into a problem, or raises ValueError. Each other function gives one view of that problem.

    `features` are cheap, and those of `probe` may take a short search. Both give the same names for every problem.
    A `picture` is 64 x 64 with three channels, from 0 to 1. Without one, the graph's sorted matrix is drawn.
    A file with another suffix is recognised if the regular expression `signature` is found near its start.
    """

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Path], Any]
    features: Callable[[Any], Mapping[str, float]]
    probe: Callable[[Any], Mapping[str, float]] | None = None
    graph: Callable[[Any], Graph] | None = None
    picture: Callable[[Any], np.ndarray] | None = None
    signature: bytes | None = None


def unpacking(path: Path) -> IO[bytes]:
    """Compression is told by the content, since downloads are often unpacked and keep their names."""
    with path.open("rb") as file:
        start = file.read(6)
    return next((opener for magic, opener in _PACKED.items() if start.startswith(magic)), open)(path, "rb")


def first_lines(path: Path, size: int = MOST_BYTES) -> tuple[bytes, bool]:
    """As many whole lines as fit in `size` bytes, and whether they are the whole file."""
    with unpacking(path) as file:
        text = file.read(size)
        whole = not file.read(1)
    if text.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = text.decode("utf-16").encode()
    text = text.removeprefix(b"\xef\xbb\xbf")
    if b"\n" not in text:
        text = text.replace(b"\r", b"\n")
    return (text if whole else text[: text.rfind(b"\n") + 1]), whole


def whole_text(path: Path, size: int = MOST_BYTES // 4) -> str:
    text, whole = first_lines(path, size)
    if not whole:
        raise ValueError(f"it holds over {size >> 20} MiB of text, which is the limit for its format")
    return text.decode(errors="replace")


def spread(name: str, values: np.ndarray) -> Features:
    """SATzilla's summary of a list: its mean, variation and extremes, with the median."""
    keys = [f"{name}_{statistic}" for statistic in ("mean", "variation", "min", "median", "max")]
    if not len(values):
        return dict.fromkeys(keys, np.nan)
    mean, deviation = values.mean(dtype=float), values.std(dtype=float)
    found = (
        mean,
        ratio(deviation, np.abs(values).mean(dtype=float)),
        values.min(),
        np.median(values),
        values.max(),
    )
    return dict(zip(keys, map(float, found), strict=True))


def ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else 0.0


def share(flags: Any) -> float:
    return ratio(np.count_nonzero(flags), len(flags))


def entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())
