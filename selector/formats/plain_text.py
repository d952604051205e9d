"""Files of any other format: their size, and the make-up of their text."""

import zlib
from pathlib import Path

import numpy as np

from selector.formats.format import Features, Format, entropy, first_lines, ratio, share, spread

_SAMPLE = 1 << 22


def read(path: Path) -> tuple[bytes, int]:
    text, whole = first_lines(path, _SAMPLE)
    text = text.replace(b"\r\n", b"\n")
    return text, len(text) if whole else max(path.stat().st_size, _SAMPLE)


def features(problem: tuple[bytes, int]) -> Features:
    text, size = problem
    codes, words = np.frombuffer(text, np.uint8), text.split()
    return {
        "bytes": size,
        "lines": ratio(text.count(b"\n") * size, len(text)),
        "words": ratio(len(words) * size, len(text)),
        "distinct_words": len(set(words)),
        "digits": share((codes >= ord("0")) & (codes <= ord("9"))),
        "byte_entropy": entropy(np.bincount(codes)),
        "compressed_share": ratio(len(zlib.compress(text, 1)), len(text)),
        **spread("line_length", np.diff(np.flatnonzero(codes == ord("\n")), prepend=-1)),
    }


FORMAT = Format("text", (), read, features)
