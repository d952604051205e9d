"""What a user's feature command prints, as named numbers."""

import csv
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from selector.common.errors import InputError
from selector.common.files import decode

_MISSING = ("", "?", "na", "n/a", "null", "none", "-")
_PAIR = re.compile(r"\s*([^=:,;]+?)\s*[=:]\s*([^\s,;=:]*)\s*(?:[,;]|\s|$)")
_CURE = "Print a row of numbers, a header and a row, name=value lines, or a JSON object."


def parse_features(output: bytes, origin: object) -> dict[str, float]:
    """Unnamed numbers are called f1, f2 and so on. NaN stands for a missing or infinite value.

    Lines that start with # are comments, and so are those that start with DIMACS's c if others remain.
    """
    lines = [(number, line.strip()) for number, line in enumerate(decode(output, origin).splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    if not lines:
        raise InputError(f"{origin} printed no features. {_CURE}")
    lines = [line for line in lines if not _is_comment(line[1], lines[-1][1])] or lines
    if lines[0][1].startswith(("{", "[")):
        pairs = _from_json(lines, origin)
    elif any(_pairs(line) for _, line in lines):
        pairs = _from_pairs(lines, origin)
    else:
        pairs = _from_rows(lines, origin)
    if not pairs:
        raise InputError(f"{origin} printed no features. {_CURE}")
    if twice := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise InputError(f"{origin} printed the feature {twice[0]!r} twice. Give each feature its own name.")
    return dict(pairs)


def in_order(features: Mapping[str, float], names: Sequence[str], origin: object) -> list[float]:
    """One problem's features in the order of the others'. Named ones may be absent, but a bare row must fit."""
    if list(names) == _numbered(len(names)) and len(features) != len(names):
        raise InputError(
            f"{origin} printed a row of {len(features)}, not of {len(names)} as for other problems. "
            "Print NA for a feature that is missing."
        )
    if features.keys().isdisjoint(names):
        raise InputError(
            f"{origin} printed none of the expected features, such as {names[0]!r}. Use the same command."
        )
    return [features.get(name, math.nan) for name in names]


def _numbered(count: int) -> list[str]:
    return [f"f{number}" for number in range(1, count + 1)]


def _is_comment(line: str, last: str) -> bool:
    if not re.match(r"c($|\s+[^=:\s])", line):
        return False
    # A header may start with a feature called c.
    return line == last or len(line.split()) != len(last.split()) or _number(last.split()[-1]) is None


def _number(text: str) -> float | None:
    text = text.strip().casefold()
    try:
        value = math.nan if text in _MISSING else float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return None
    return value if math.isfinite(value) else math.nan


def _value(name: str, text: str, place: str) -> tuple[str, float]:
    if (value := _number(text)) is None:
        raise InputError(f"{place}: {text[:80]!r} for {name!r} is not a number. Print a number, or NA.")
    return name, value


def _pairs(line: str) -> list[tuple[str, str]]:
    """Empty unless the line consists of pairs alone."""
    pairs, position = [], 0
    while pair := _PAIR.match(line, position):
        pairs.append((pair[1], pair[2]))
        position = pair.end()
    return pairs if position == len(line) else []


def _from_pairs(lines: list[tuple[int, str]], origin: object) -> list[tuple[str, float]]:
    found = []
    for number, line in lines:
        if not (pairs := _pairs(line)):
            raise InputError(
                f"{origin}, line {number}: expected name=number, not {line[:80]!r}. "
                "Use a decimal point, and print other text to standard error or after a #."
            )
        found += [_value(name, text, f"{origin}, line {number}") for name, text in pairs]
    return found


def _from_rows(lines: list[tuple[int, str]], origin: object) -> list[tuple[str, float]]:
    separator = next((mark for mark in "\t;," if mark in lines[-1][1]), None)
    rows = [next(csv.reader([line], delimiter=separator)) if separator else line.split() for _, line in lines]
    place, cells = f"{origin}, line {lines[-1][0]}", rows[-1]
    if separator in ("\t", ";"):
        cells = [re.sub(r"^(\s*-?\d+),(\d{1,2}|\d{4,})\s*$", r"\1.\2", cell) for cell in cells]
    if all(len(row) == 1 and _number(row[0]) is not None for row in rows):
        cells, rows = [row[0] for row in rows], rows[:1]  # one number a line
    if len(rows) > 2 or (
        len(rows) == 2 and any(cell.strip() and _number(cell) is not None for cell in rows[0])
    ):
        if all(len(row) == 2 and _number(row[0]) is None for row in rows):
            return [
                _value(row[0].strip(), row[1], f"{origin}, line {n}")
                for (n, _), row in zip(lines, rows, strict=True)
            ]
        raise InputError(f"{origin} printed {len(rows)} rows, starting with {lines[0][1][:80]!r}. {_CURE}")
    names = [name.strip() for name in rows[0]] if len(rows) == 2 else None
    if names and len(names) != len(cells):
        raise InputError(
            f"{place}: the header has {len(names)} names, and the row has {len(cells)}. Make them agree."
        )
    if len(cells) > 1 and _number(cells[0]) is None:  # the problem's own name
        cells, names = cells[1:], names and names[1:]
    return [
        _value(name, cell, place) for name, cell in zip(names or _numbered(len(cells)), cells, strict=True)
    ]


def _from_json(lines: list[tuple[int, str]], origin: object) -> list[tuple[str, float]]:
    def leaves(name: str, value: Any) -> Iterator[tuple[str, float]]:
        if isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
                yield from leaves(f"{name}.{key}" if name else str(key), inner)
        elif name.casefold() not in ("problem", "instance", "file", "name", "path"):
            yield _value(name, str(value), str(origin))

    try:
        content = json.loads("\n".join(line for _, line in lines))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{origin}, line {lines[error.lineno - 1][0]}: not JSON ({error.msg}). {_CURE}"
        ) from None
    if isinstance(content, list):
        content = dict(zip(_numbered(len(content)), content, strict=True))
    return list(leaves("", content))
