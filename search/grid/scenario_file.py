"""MovingAI and MAPF scenario files."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.problems import GridProblems

BUCKET_WIDTH = 4

_COLUMNS = "bucket, map, width, height, start x, start y, goal x, goal y, optimal length"
_UNKNOWN = r"[-+]?(?:nan|inf|infinity)|#?n/?a|null|none|unknown|\?|-"
_LEADING_COMMA = re.compile(r'"?[\d.]+"?\s*,(?!\d+"?[\s;])')
_VERSION_ONE = re.compile(r'version[\s,;"]+1', re.IGNORECASE)
_FIELD_GAP = re.compile(r'[\s,;"]+')
_MAX_LINE_LENGTH = 1000

_Row = tuple[int, tuple[str, ...]]


@dataclass(frozen=True)
class ScenarioRows:
    """The rows of one file that name the same map at the same size.

    The size is 0 x 0 if the rows give none, and a length that they don't give is 0.
    """

    map_path: str
    width: int
    height: int
    lines: np.ndarray
    starts: np.ndarray
    goals: np.ndarray
    optimal: np.ndarray
    buckets: np.ndarray

    def take(self, rows: np.ndarray) -> "ScenarioRows":
        return ScenarioRows(self.map_path, self.width, self.height, *(array[rows] for array in self._arrays))

    def merged(self, other: "ScenarioRows") -> "ScenarioRows":
        """In the file's order, under this one's map and size."""
        arrays = map(np.concatenate, zip(self._arrays, other._arrays, strict=True))
        both = ScenarioRows(self.map_path, self.width, self.height, *arrays)
        return both.take(np.argsort(both.lines))

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.lines, self.starts, self.goals, self.optimal, self.buckets


def parse_scenario(text: str, origin: object) -> list[ScenarioRows]:
    by_spelling: dict[tuple[str, ...], list[_Row]] = {}
    sized: bool | None = None  # all rows share the first one's layout, so a row that is cut off fits no other
    versioned = bool(_VERSION_ONE.search(text[:_MAX_LINE_LENGTH]))
    for number, written in enumerate(text.splitlines(keepends=True), 1):
        line, fields = written.strip(), None
        if len(line) <= _MAX_LINE_LENGTH:
            if sized is not False:
                fields = _fields(line, sized=True)
                if not fields and (sized or versioned or written.rstrip(" \r\n").endswith((",", ";", "\t"))):
                    # Without its line end, a row that lacks the length may lack a digit of the goal too.
                    fields = _fields(line, sized=True, length=False) if written != line else None
                sized = True if fields else sized
            if not sized and (fields := _fields(line, sized=False)):
                sized = False
        if fields:
            by_spelling.setdefault(fields[1:4], []).append((number, fields))
        elif not _is_remark(line, below_rows=bool(by_spelling)):
            columns = _COLUMNS.replace("width, height, ", "") if sized is False else _COLUMNS
            raise InputError(f"{origin}, line {number}: can't read {line[:60]!r}. A row holds: {columns}.")
    if not by_spelling:
        raise InputError(f"{origin} has no problems. After `version 1`, each row holds: {_COLUMNS}.")
    by_map: dict[tuple[str, int, int], ScenarioRows] = {}
    for rows in (_as_arrays(spelled, origin) for spelled in by_spelling.values()):
        key = rows.map_path, rows.width, rows.height
        by_map[key] = by_map[key].merged(rows) if key in by_map else rows
    return list(by_map.values())


def _fields(line: str, *, sized: bool, length: bool = True) -> tuple[str, ...] | None:
    """The nine fields, empty where the layout has none."""
    row = _pattern(bool(_LEADING_COMMA.match(line)), sized, length).fullmatch(line)
    if row is None and sized and length:  # cells may be written as X,Y between other separators
        row = _pattern(True, sized, length).fullmatch(line)
    return row and row.groups()


@cache
def _pattern(commas_separate: bool, sized: bool, length: bool) -> re.Pattern[str]:
    """Where commas don't separate fields, they are decimal marks."""

    def number(mark: str) -> str:
        return rf"[-+]?(?:\d{{1,30}}(?:{mark}\d*)?|\.\d+)(?:e[-+]?\d{{1,3}})?"

    gap = rf'"?(?:[ \t]*[{"," * commas_separate};][ \t]*|[ \t]+)"?'
    cell = "({})".format(number(r"\." if commas_separate else "[.,]"))
    stated = number("[.,]" if sized or not commas_separate else r"\.")
    size = (gap + cell) * 2 if sized else "()()"
    end = f"{gap}({stated}|{_UNKNOWN})" if length else "()"
    return re.compile(
        rf'"?{cell}{gap}(.+?){size}{(gap + cell) * 4}{end}"?[ \t,;"]*', re.ASCII | re.IGNORECASE
    )


def _is_remark(line: str, *, below_rows: bool) -> bool:
    """Empty rows, comments and `version` lines anywhere; a title or column names above the rows."""
    fields = [field for field in _FIELD_GAP.split(line) if field]
    if not fields or line.startswith("#") or fields[0].lower() == "version":
        return True
    return not below_rows and sum(field.lstrip("-")[:1].isdigit() for field in fields) < 3


def _as_arrays(rows: list[_Row], origin: object) -> ScenarioRows:
    lines, fields = zip(*rows, strict=True)
    map_path = fields[0][1]
    if re.search(r"\.\w+[\s,;\"]+-?\d[\d\s.,;\"-]*$", map_path):
        raise InputError(f"{origin}, line {lines[0]}: the row has too many numbers. A row holds: {_COLUMNS}.")
    buckets, _, *columns = zip(*fields, strict=True)
    table = np.column_stack([_numbers(column) for column in (buckets, *columns)])
    whole = table[:, 1:7]
    if (bad := (whole != np.rint(whole)) | (np.abs(whole) >= 1e9)).any():
        row, column = np.argwhere(bad)[0]
        raise InputError(
            f"{origin}, line {lines[row]}: the {_COLUMNS.split(', ')[2 + column]} must be a whole number "
            f"of cells, not {fields[row][2 + column]}."
        )
    whole = whole.astype(np.int64)
    width, height = whole[0, :2].tolist() if whole[0, :2].max() > 0 else (0, 0)
    return ScenarioRows(
        map_path.strip(),
        width,
        height,
        np.array(lines),
        whole[:, 2:4],
        whole[:, 4:],
        table[:, 7],
        table[:, 0],
    )


def _numbers(column: tuple[str, ...]) -> np.ndarray:
    try:
        return np.array(column, float)
    except ValueError:  # the pattern lets only decimal commas and absent or unknown values through
        return np.array([float(text.replace(",", ".")) if re.search(r"\d", text) else 0.0 for text in column])


def format_scenario(problems: GridProblems) -> str:
    grid = problems.grid
    rows = (
        f"{int(optimal // BUCKET_WIDTH)}\t{grid.name}.map\t{grid.width}\t{grid.height}\t"
        f"{start[0]}\t{start[1]}\t{goal[0]}\t{goal[1]}\t{optimal:.8f}\n"
        for start, goal, optimal in zip(problems.starts, problems.goals, problems.optimal, strict=True)
    )
    return "version 1\n" + "".join(rows)
