"""Checking a SAT solver's printed model against its formula."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from selector.formats.format import unpacking
from selector.formats.recognising import UNREADABLE

_BLOCK = 2**22
_NUMBERS = re.compile(rb"(?:\s*+-?\d{1,18}+(?!\S))*+\s*+")


class _NotPlainCnf(Exception):
    """It has quantifiers, weights or parity constraints, or is no formula at all."""


def printed_model(output: Path) -> np.ndarray | None:
    """The literals of the last model: on `v` lines, or on the line after MiniSat's `SAT`."""
    if not output.stat().st_size:
        return None
    lines, ended = list[bytes](), False
    with output.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        for line in _after(text, b"v "):
            lines = [] if ended else lines
            lines.append(line)
            ended = line.rsplit(None, 1)[-1:] == [b"0"]
        lines = lines or [line for line in _after(text, b"SAT\n") if line.rstrip().endswith(b" 0")][-1:]
    return _numbers(b" ".join(lines)) if lines else None


def _after(text: mmap.mmap, start: bytes) -> Iterator[bytes]:
    """Up to the next line's end, wherever a line starts so. A log may have far too many lines to go through."""
    place = 0 if text[: len(start)] == start else text.find(b"\n" + start, 0) + 1 or None
    while place is not None:
        end = text.find(b"\n", place + len(start)) % (len(text) + 1)
        yield text[place + len(start) : end]
        place = text.find(b"\n" + start, end) + 1 or None


def model_fault(model: np.ndarray, problem: Path) -> str | None:
    """Empty if the model satisfies every clause. None if the problem is no formula that could tell."""
    true = np.unique(model[model != 0])
    fault = "its model sets a variable both ways" if np.isin(-true, true).any() else ""
    done, carried, pending = 0, False, False  # of a clause that goes on in the next block
    try:
        for literals in _blocks(problem):
            if fault or not len(literals):
                continue
            ends = np.flatnonzero(literals == 0)
            hits = np.cumsum(np.isin(literals, true)) + carried
            if len(broken := np.flatnonzero(np.diff(hits[ends], prepend=0) == 0)):
                fault = f"its model does not satisfy clause {done + broken[0] + 1:,}"
            done, pending = done + len(ends), literals[-1] != 0
            carried = hits[-1] > (hits[ends[-1]] if len(ends) else 0)
    except (_NotPlainCnf, *UNREADABLE):
        return None
    return fault or f"its model does not satisfy clause {done + 1:,}" * bool(pending and not carried)


def _blocks(problem: Path) -> Iterator[np.ndarray]:
    with unpacking(problem) as file:
        while (line := file.readline(_BLOCK)).isspace() or line.lstrip().startswith(b"c"):
            pass
        if line.split()[:2] != [b"p", b"cnf"]:
            raise _NotPlainCnf
        while block := file.read(_BLOCK) + file.readline():
            block, closed, _ = re.sub(rb"(?m)^[ \t]*c.*", b"", block).partition(b"%")  # as SATLIB's files end
            if (literals := _numbers(block)) is None:
                raise _NotPlainCnf
            yield literals
            if closed:
                return


def _numbers(text: bytes) -> np.ndarray | None:
    if not _NUMBERS.fullmatch(text):
        return None
    return np.fromstring(text, np.int64, sep=" ") if text.strip() else np.zeros(0, np.int64)
