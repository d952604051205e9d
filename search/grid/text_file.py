"""Maps as MovingAI text, which may go on with moves and costs, and as bare rows of letters."""

import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.cells import Cells, commonest, listed
from selector.search.grid.grid import MAX_SIDE, Grid, check_size

_FREE, _BLOCKED, _WATER = ".GS", "@OT", "W"
_SIZE_LINE = re.compile(r"(height|width)[\s:=]+(\d{1,20})", re.IGNORECASE)
_MOVES_LINE = re.compile(r"moves[\s:=]+([48])", re.IGNORECASE)
_MAX_HEADER_LINES = 100
_MAX_LINES = _MAX_HEADER_LINES + 2 * MAX_SIDE + 2  # rows, `moves`, `costs` and their rows

_Lines = list[tuple[int, str]]


class Letters(Cells):
    """`more` are letters that the user gave a cost. With `any_letter`, the header may be left out too."""

    def __init__(self, text: str, origin: object, *, more: str = "", any_letter: bool = False) -> None:
        self.origin, self._diagonals = origin, True
        self._costs: np.ndarray | None = None
        lines = [(number, line.strip()) for number, line in islice(_filled_lines(text), _MAX_HEADER_LINES)]
        header = [line.lower() for _, line in lines]
        self._bare = (
            any_letter and bool(lines) and "map" not in header and not any(map(_SIZE_LINE.fullmatch, header))
        )
        if self._bare:
            rows = _bare_rows(_all_lines(text, origin), origin)
        else:
            width, height = _size(lines, header, origin)
            lines = [(number, line.strip()) for number, line in _all_lines(text, origin)]
            rows = lines[header.index("map") + 1 :]
            rows = rows[:height] + self._take_rules(rows[height:], width, height)
            _check_rows(rows, width, height, None if any_letter else more, lines[-1][0], origin)
        joined = "".join(row for _, row in rows)
        encoding, code = ("ascii", "u1") if joined.isascii() else ("utf-32-le", "<u4")
        self._codes = np.frombuffer(joined.encode(encoding), code).reshape(len(rows), -1)

    def named(self, name: str) -> np.ndarray | None:
        found = self._among(name)
        return found if found.any() else None

    def contents(self) -> str:
        return f"the letters {listed(repr(chr(code)) for code in commonest(self._codes))}"

    def grid(self, walls: np.ndarray | None, priced: np.ndarray | None) -> Grid:
        blocked, water = (self._among("" if self._bare else x + x.lower()) for x in (_BLOCKED, _WATER))
        if priced is not None:
            blocked, water = blocked & ~priced, water & ~priced
        if walls is not None:
            blocked, water = blocked | walls, water & ~walls
        return Grid(~(blocked | water), water=water, diagonals=self._diagonals)

    def numbers(self, name: str | None) -> np.ndarray | None:
        return self._costs if name is None else None

    def _among(self, letters: str) -> np.ndarray:
        found = np.zeros(self._codes.shape, bool)
        for letter in set(letters):
            found |= self._codes == ord(letter)
        return found

    def _take_rules(self, lines: _Lines, width: int, height: int) -> _Lines:
        """Returns the lines that are left over."""
        if lines and (moves := _MOVES_LINE.fullmatch(lines[0][1])):
            self._diagonals, lines = moves[1] == "8", lines[1:]
        if not lines or lines[0][1].lower() != "costs":
            return lines
        try:
            self._costs = np.loadtxt([line for _, line in lines[1:]] or ["nan"], ndmin=2)
        except ValueError:
            self._costs = None
        if self._costs is None or self._costs.shape != (height, width):
            raise InputError(
                f"{self.origin}, line {lines[0][0]}: after `costs` the file must end with {height} rows of "
                f"{width} numbers, such as 1 or 2.5, between spaces."
            )
        return []


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """One by one, since a list of short lines takes a hundred times the file's size."""
    for number, line in enumerate(re.finditer(r"([^\r\n]*)(?:\r\n?|\n|$)", text), 1):
        if filled := line[1].rstrip():
            yield number, filled


def _all_lines(text: str, origin: object) -> _Lines:
    lines = list(islice(_filled_lines(text), _MAX_LINES + 1))
    if len(lines) > _MAX_LINES:
        raise InputError(
            f"{origin}, line {lines[-1][0]}: so many rows are outside the limit. Each side must be 1 to "
            f"{MAX_SIDE} cells."
        )
    return lines


def _bare_rows(rows: _Lines, origin: object) -> _Lines:
    """Editors add and strip spaces at the ends of lines and files, so the letters alone set the size."""
    longest, width = max(((number, len(row)) for number, row in rows), key=itemgetter(1))
    if any(" " in row for _, row in rows):
        numbers, filled = range(rows[0][0], rows[-1][0] + 1), dict(rows)
        check_size(width, len(numbers), origin)
        return [(number, filled.get(number, "").ljust(width)) for number in numbers]
    check_size(width, len(rows), origin)
    for number, row in rows:
        if len(row) < width:
            raise InputError(
                f"{origin}, line {number}: the row has {len(row)} cells, but line {longest} has {width}. "
                "Give all rows one length."
            )
    return rows


def _size(lines: _Lines, header: list[str], origin: object) -> tuple[int, int]:
    if "map" not in header:
        raise InputError(
            f"{origin}: no `map` line found. A map starts with the lines `type octile`, `height H`, "
            "`width W` and `map`. For bare rows of letters, name the wall's with --wall."
        )
    header = header[: header.index("map")]
    size = {match[1]: int(match[2]) for line in header if (match := _SIZE_LINE.fullmatch(line))}
    for key in ("height", "width"):
        if key not in size:
            raise InputError(f"{origin}, line {lines[len(header)][0]}: add a line `{key} N` before `map`.")
    check_size(size["width"], size["height"], origin)
    return size["width"], size["height"]


def _check_rows(rows: _Lines, width: int, height: int, more: str | None, last: int, origin: object) -> None:
    if len(rows) == width != height and all(len(row) == height for _, row in rows):
        raise InputError(f"{origin}: the header's width and height are swapped. Exchange them.")
    known = _FREE + _BLOCKED + _WATER
    strange = re.compile(f"[^{re.escape(known + known.lower() + (more or ''))}]")
    for number, row in rows[:height]:
        if more is not None and (unknown := strange.search(row)):
            others = set(strange.findall("".join({*"".join(row for _, row in rows)}))) - {unknown[0]}
            also = f", and elsewhere {', '.join(map(repr, sorted(others)[:20]))}" if others else ""
            raise InputError(
                f"{origin}, line {number}: unknown terrain {unknown[0]!r} at x = {unknown.start()}{also}. "
                f"Use one of {_FREE} for free ground, one of {_BLOCKED} for walls, and {_WATER} for water; "
                "or name the walls' letters with --wall."
            )
        if len(row) != width:
            raise InputError(
                f"{origin}, line {number}: the row has {len(row)} cells but the width is {width}. "
                "The file is cut off, or its header is wrong."
            )
    if len(rows) != height:
        raise InputError(
            f"{origin}, line {rows[height][0] if len(rows) > height else last}: the map has {len(rows)} rows but "
            f"the height is {height}. The file is cut off, or its header is wrong."
        )


def format_map(grid: Grid) -> str:
    """Moves and costs follow the rows, so that a reader which knows neither refuses the file."""
    rows = np.where(grid.free, np.uint8(ord(".")), np.uint8(ord("@")))
    rows[grid.waters.free] = ord(_WATER)
    body = np.pad(rows, ((0, 0), (0, 1)), constant_values=ord("\n")).tobytes().decode()
    body += "" if grid.diagonals else "moves 4\n"
    if grid.costs is not None:
        numbers = (" ".join(str(cost).removesuffix(".0") for cost in row) for row in grid.costs.tolist())
        body += "\n".join(["costs", *numbers, ""])
    return f"type octile\nheight {grid.height}\nwidth {grid.width}\nmap\n{body}"
