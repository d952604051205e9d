"""What a user's feature command prints, as named numbers. What could be read in two ways is refused."""

import csv
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from selector.common.errors import InputError
from selector.common.files import decode

_MISSING = ("", "?", "na", "n/a", "null", "none", "-")
_NAME_COLUMNS = ("problem", "instance", "file", "name", "path")
_PAIR = re.compile(
    r"\s*([^=:,;\s][^=:,;]*?)\s*[=:]\s*([+-]?\d+(?:,\d+)+(?![^\s,;])|[^\s,;=:]*)\s*(?:[,;]|\s|$)"
)
_DECIMAL_COMMA = re.compile(r"[+-]?(?:0,\d+|\d+,(?:\d\d?|\d{4,}))(?:e[+-]?\d+)?")  # 1,500 may be thousands
_CURE = "Print a row of numbers, a header and a row, name=value lines, or a JSON object."

Cell = tuple[str, str, int]
"""A feature's name, its text, and its line."""


class Features(dict[str, float]):
    """`doubt` is for a row such as 3,5, which is two numbers only if other problems have two."""

    doubt = ""


def parse_features(output: bytes, origin: object, problem: Path) -> Features:
    """Unnamed numbers are called f1, f2 and so on. NaN stands for a missing or infinite value.

    Lines that start with # are comments, and so are those that start with DIMACS's c if others remain.
    """
    lines = {
        n: line.strip(" ") for n, line in enumerate(decode(output, origin).splitlines(), 1) if line.strip()
    }
    lines = {n: line for n, line in lines.items() if not line.startswith("#")}
    last = next(reversed(lines.values()), "")
    lines = {n: line for n, line in lines.items() if not _is_comment(line, last)} or lines
    if not lines or next(iter(lines.values())).lstrip().startswith(("{", "[")):
        cells = _from_json(lines, origin) if lines else []
    elif any(map(_pairs, lines.values())):
        cells = _from_pairs(lines, origin)
    else:
        cells = _from_rows(lines, origin, problem)
    cells = [(name, text, n) for name, text, n in cells if not _names(problem, name, text)]
    if not cells:
        raise InputError(f"{origin} printed no features. {_CURE}")
    if twice := [name for name, count in Counter(name for name, *_ in cells).items() if count > 1]:
        raise InputError(f"{origin} printed the feature {twice[0]!r} twice. Give each feature its own name.")
    features = Features()
    for name, text, line in cells:
        if (value := _number(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)) is None:
            raise InputError(
                f"{origin}, line {line}: {text[:80]!r} for {name!r} is not a number. "
                "Print one with a decimal point and no other mark, or NA."
            )
        features[name] = value
    if len(lines) == 1 and re.fullmatch(r"[+-]?\d+,\d+", text := lines[min(lines)]):
        features.doubt = (
            f"{origin} printed {text!r}, which may be one number or two. "
            "Use a decimal point, or part the numbers with a space."
        )
    return features


def in_order(features: Mapping[str, float], names: Sequence[str], origin: object) -> list[float]:
    """One problem's features in the order of the others'. Named ones may be absent, but a bare row must fit."""
    if list(names) == _numbered(len(names)) and len(features) != len(names):
        raise InputError(
            f"{origin} printed a row of {len(features)}, not of {len(names)} as for other problems. "
            "Use a decimal point, and print NA for a feature that is missing."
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
    return line == last or len(line.split()) != len(last.split()) or _is_word(last.split()[-1])


def _number(text: str) -> float | None:
    text = text.strip().casefold()
    try:
        value = math.nan if text in _MISSING else float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return None
    return value if math.isfinite(value) else math.nan


def _is_word(text: str) -> bool:
    return _number(text.replace(",", "")) is None


def _names(problem: Path, column: str, text: str) -> bool:
    """Whether this cell is the problem's own name, and no feature."""
    own = Path(text).name in (problem.name, problem.stem, problem.name.partition(".")[0]) and _is_word(text)
    return own or column.casefold() in _NAME_COLUMNS


def _pairs(line: str) -> list[tuple[str, str]]:
    """Empty unless the line consists of pairs alone."""
    pairs, position = [], 0
    while pair := _PAIR.match(line, position):
        pairs.append((pair[1], pair[2]))
        position = pair.end()
    # In `a=1 2 b=3`, the 2 is no part of a name.
    return pairs if position == len(line) and not any(re.match(r"[-+.\d]+\s", x) for x, _ in pairs) else []


def _from_pairs(lines: dict[int, str], origin: object) -> list[Cell]:
    if odd := [n for n, line in lines.items() if not _pairs(line)]:
        raise InputError(
            f"{origin}, line {odd[0]}: expected name=number, not {lines[odd[0]][:80]!r}. "
            "Print other text to standard error or after a #."
        )
    return [(name, text, n) for n, line in lines.items() for name, text in _pairs(line)]


def _from_rows(lines: dict[int, str], origin: object, problem: Path) -> list[Cell]:
    first, last = min(lines), max(lines)
    # The first line tells the separator, since a header holds no decimal comma. Nor does a name before its value.
    mark = next((x for x in "\t;," if x in lines[first]), " ")
    if mark == "," and len(lines) > 1 and re.fullmatch(r"([^\s,]+ +)?[+-]?\d+,\d+", lines[first]):
        mark = " "
    rows = {
        n: [cell.strip() for cell in row]
        for n, row in zip(
            lines, csv.reader(lines.values(), delimiter=mark, skipinitialspace=True), strict=False
        )
    }
    if len(rows) > 1 and all(len(row) == 1 and not _is_word(row[0]) for row in rows.values()):
        if mixed := [n for n, row in rows.items() if "," in row[0]]:
            raise InputError(
                f"{origin}, line {mixed[0]}: {lines[mixed[0]]!r} may be one number or two. {_CURE}"
            )
        return [(name, rows[n][0], n) for name, n in zip(_numbered(len(rows)), rows, strict=True)]
    if len(rows) == 1:
        texts = lines[last].replace(str(problem), "").split() if mark == " " else rows[last]
        cells = [text for text in texts if not _names(problem, "", text)]
        if mark == "," and re.search(r"\d,\d", lines[last]) and " " in lines[last].replace(str(problem), ""):
            raise InputError(
                f"{origin}, line {last}: a comma among spaces may part numbers or digits. {_CURE}"
            )
        return [(name, text, last) for name, text in zip(_numbered(len(cells)), cells, strict=True)]
    if len(rows) == 2 and all(_is_word(text) or not text for text in rows[first]):
        if len(rows[first]) != len(rows[last]):
            raise InputError(
                f"{origin}, line {last}: the header has {len(rows[first])} names, and the row has "
                f"{len(rows[last])}. Make them agree, and use a decimal point."
            )
        return [(name, text, last) for name, text in zip(rows[first], rows[last], strict=True)]
    if all(len(row) == 2 and _is_word(row[0]) for row in rows.values()):
        return [(row[0], row[1], n) for n, row in rows.items()]
    raise InputError(f"{origin} printed {len(rows)} rows, starting with {lines[first][:80]!r}. {_CURE}")


def _from_json(lines: dict[int, str], origin: object) -> list[Cell]:
    def leaves(name: str, value: Any) -> Iterator[Cell]:
        if isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
                yield from leaves(f"{name}.{key}" if name else str(key), inner)
        else:
            yield name, str(value), min(lines)

    try:
        content = json.loads("\n".join(lines.values()))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{origin}, line {list(lines)[error.lineno - 1]}: not JSON ({error.msg}). {_CURE}"
        ) from None
    if isinstance(content, list):
        content = dict(zip(_numbered(len(content)), content, strict=True))
    return list(leaves("", content))
