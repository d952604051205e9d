"""Split files: which part each group of problems belongs to, and which are near-copies."""

import csv
import difflib
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from selector.common.errors import InputError
from selector.common.files import StrPath, decode
from selector.common.sources import name_key, named_source
from selector.common.wording import quantity
from selector.core.contracts import Problems
from selector.core.units import Unit

_SPELLINGS = {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}
_NAME_TITLES = ("map", "instance", "problem", "file", "name", "instance_id", "domain", "family", "group")
_SHOWN = 3


@dataclass(frozen=True)
class Placement:
    """`group` joins near-copies. `game` is the file's `set` column, or empty."""

    part: str
    group: str
    game: str


@dataclass(frozen=True)
class _Row:
    line: int
    written: str
    placement: Placement


class Split:
    """A row names a group, an alias of one or a family, with or without folders before it and a suffix after."""

    def __init__(self, path: Path, rows: Sequence[_Row], problems: Problems | None) -> None:
        self.path, self._rows, self._problems = path, rows, problems
        self._used: set[_Row] = set()
        # From the closest way of matching to the loosest.
        self._indexes: tuple[dict[str, list[_Row]], ...] = ({}, {}, {})
        suffixes = (".map",) if problems is None else problems.suffixes
        for row in rows:
            whole = _without_suffixes(row.written.replace("\\", "/").strip("/"), suffixes)
            steps = whole.split("/")
            tails = ["/".join(steps[first:]) for first in range(len(steps))]
            plain = [alias for tail in tails for alias in self._aliases(tail)[:1]]
            for index, keys in zip(self._indexes, ([row.written, whole], tails, plain), strict=True):
                for key in set(map(name_key, keys)):
                    index.setdefault(key, []).append(row)

    @property
    def placements(self) -> dict[str, Placement]:
        """By each row's name, in one letter case."""
        return {name_key(row.written): row.placement for row in self._rows}

    def get(self, name: str, family: str = "") -> Placement | None:
        found = list(self._matches(name, family))
        if not found:
            return None
        self._used.update(row for _, rows in found for row in rows)
        # A loose match yields to a close one, but two close ones must agree.
        rivals = [row for loose, rows in found if not loose for row in rows] or found[0][1]
        if other := next((row for row in rivals if row.placement.part != rivals[0].placement.part), None):
            raise InputError(
                f"{self.path}, lines {rivals[0].line} and {other.line}: both {rivals[0].written} and {other.written} "
                f"stand for {name}, in different parts. Keep one."
            )
        return rivals[0].placement

    def may_hold(self, name: str, parts: set[str]) -> bool:
        """Whether reading what has this name may give groups of these parts."""
        rows = [row for _, rows in self._matches(name, "") for row in rows]
        self._used.update(row for row in rows if row.placement.part not in parts)
        return any(row.placement.part in parts for row in rows)

    def place(self, units: Sequence[Unit]) -> list[Placement | None]:
        return [self.get(unit.name, unit.family) for unit in units]

    def parts(self, text: str) -> set[str]:
        """The parts in a comma-separated list, all of which must occur in the file."""
        wanted, known = {_part(name) for name in text.split(",")}, {row.placement.part for row in self._rows}
        if unknown := wanted - known:
            raise InputError(
                f"{self.path} has no part {min(unknown)!r}. Its parts: {', '.join(sorted(known))}."
            )
        return wanted

    def report(self, unlisted: Iterable[str], fate: str, parts: set[str] | None = None) -> None:
        """Once all is placed: warn of rows that matched nothing, in `parts` or in all, and of what no row matched."""
        unlisted, unit = sorted(set(unlisted)), self._problems.unit if self._problems else "name"
        idle = [
            row for row in self._rows if row not in self._used and (not parts or row.placement.part in parts)
        ]
        if idle:
            # A row with an unlisted name close to it is most likely a typo, so those come first.
            close = {
                row: difflib.get_close_matches(row.written, unlisted[:500], 1, 0.75) for row in idle[:500]
            }
            shown = (
                f"line {row.line}, {row.written} ({row.placement.part})"
                + "".join(f", perhaps {x}" for x in close[row])
                for row in sorted(close, key=lambda row: not close[row])[:_SHOWN]
            )
            warnings.warn(
                f"{self.path}: no {unit} in the data matches {quantity(len(idle), 'row')}: {'; '.join(shown)}"
                f"{'; and more' * (len(idle) > _SHOWN)}.",
                stacklevel=3,
            )
        if unlisted:
            warnings.warn(
                f"{self.path} doesn't list {quantity(len(unlisted), unit)}, such as {unlisted[0]}; they {fate}.",
                stacklevel=3,
            )

    def _aliases(self, name: str) -> Sequence[str]:
        return self._problems.aliases(name) if self._problems else ()

    def _matches(self, name: str, family: str) -> Iterator[tuple[bool, list[_Row]]]:
        keys = dict.fromkeys(map(name_key, filter(None, [name, *self._aliases(name), family])))
        for looseness, index in enumerate(self._indexes):
            yield from ((looseness > 0, index[key]) for key in keys if key in index)


def read_split(path: StrPath, problems: Problems | None = None) -> Split:
    rows: dict[str, _Row] = {}
    part_of_group: dict[str, str] = {}
    unit, suffixes = (problems.unit, problems.suffixes) if problems else ("map", (".map",))
    for line, written, cells in _rows(decode(named_source(path).read(), path), path, unit):
        if not written or not cells.get("part"):
            raise InputError(f"{path}, line {line}: fill in both the name and its part.")
        name = name_key(_without_suffixes(written.replace("\\", "/"), suffixes))
        placement = Placement(
            _part(cells["part"]), cells.get("group", "").casefold(), cells.get("set", "").lower()
        )
        if rows.setdefault(name, _Row(line, written, placement)).placement != placement:
            raise InputError(f"{path}, line {line}: {written} is listed twice. Keep one row.")
        if placement.group and part_of_group.setdefault(placement.group, placement.part) != placement.part:
            raise InputError(
                f"{path}, line {line}: the group {placement.group} lies in two parts. "
                "Near-copies must share one, or results leak between parts."
            )
    if not rows:
        raise InputError(f"{path} lists no {unit}. Add a row for each, below the header.")
    return Split(Path(path), list(rows.values()), problems)


def _without_suffixes(name: str, suffixes: Sequence[str]) -> str:
    stem, dot, suffix = name.rpartition(".")
    return _without_suffixes(stem, suffixes) if stem and dot + suffix.lower() in suffixes else name


def _part(name: str) -> str:
    name = name.strip().casefold()
    return _SPELLINGS.get(name, name)


def _rows(text: str, origin: object, unit: str) -> Iterator[tuple[int, str, dict[str, str]]]:
    """The line, the name and all cells of each row below the header."""
    lines = text.splitlines()
    header, separator, titles, named = _header(lines, origin, unit)
    reader = csv.reader(lines[header + 1 :], delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not cells[0].startswith("#") and [cell.lower() for cell in cells] != titles:
                fields = dict(zip(titles, cells, strict=False))
                yield header + 1 + reader.line_num, fields.get(named, ""), fields
    except csv.Error as error:
        raise InputError(
            f"{origin}, line {header + 1 + reader.line_num}: {error}. Save it as plain CSV."
        ) from None


def _header(lines: Sequence[str], origin: object, unit: str) -> tuple[int, str, list[str], str]:
    """The first line to have the column `part` and one of names: its index, separator, titles, and that one."""
    for index, line in enumerate(lines):
        separator = (re.findall("[,;\t|]", line) or [" "])[0]
        cells = line.split(None if separator == " " else separator)
        titles = [cell.strip(" \t\"'#").lower() for cell in cells]
        if "part" in titles and (named := [title for title in (unit, *_NAME_TITLES) if title in titles]):
            return index, separator, titles, named[0]
    raise InputError(
        f"{origin} has no header. Start it with the line `{unit},part` or `{unit},set,group,part`."
    )
