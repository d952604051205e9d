"""Split files: which part each group of problems belongs to, and which are near-copies."""

import difflib
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sheets import label_key, read_sheet
from selector.common.sources import file_name, folders_agree, name_key, without_suffixes
from selector.common.wording import quantity
from selector.core.contracts import Problems
from selector.core.units import Unit

_SPELLINGS = {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}
_NAME_TITLES = ("map", "instance", "problem", "file", "name", "instanceid", "domain", "family", "group")
_SHOWN = 3
_GENERATED = re.compile(r".*-\d+-\d+")  # ends in its seed and its number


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
        rivals = [row for looseness, rows in found if not looseness for row in rows] or found[0][1]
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

    def refuse_leaks(self, units: Sequence[Unit]) -> None:
        """Once all is placed: a held-out row that matched nothing may be meant for a unit that is to be trained on.

        That is any unit without a row, unless it was generated and the row is nothing like it, and any that
        a wider row puts in `train` though this one nearly spells its name.
        """
        idle = {
            row.written: row for row in self._rows if row not in self._used and row.placement.part != "train"
        }
        if not idle:
            return
        unlisted, generated, covered = [], dict[str, str](), dict[str, str]()
        for unit in units:
            looseness, rows = next(self._matches(unit.name, unit.family), (0, []))
            names = [unit.name, *self._aliases(unit.name)]
            if not rows and _GENERATED.fullmatch(unit.name):
                generated |= {re.sub(r"\d+", "0", name): unit.name for name in names}
            elif not rows or (looseness == 2 and rows[0].placement.part == "train"):
                unlisted.append(unit.name)
            elif rows[0].placement.part == "train" and _stem(rows[0].written) != _stem(unit.name):
                covered |= {name: unit.name for name in names if "/" in name}
        suspects = [(row, close) for row in list(idle)[:500] for close in _closest(row, unlisted[:500], 0.6)]
        for row in idle:
            if _closest(re.sub(r"\d+", "0", without_suffixes(file_name(row))), generated, 0.6):
                suspects += [
                    (row, x) for x in _closest(row, [x.name for x in units if self._is_unlisted(x)], 0)
                ]
            suspects += [(row, covered[x]) for x in _closest(row, covered if "/" in row else (), 0.85)]
            if suspects:
                break
        if suspects or unlisted:
            written, name = suspects[0] if suspects else (next(iter(idle)), unlisted[0])
            raise InputError(
                f"{self.path}, line {idle[written].line}: {written} ({idle[written].placement.part}) matches nothing, "
                f"and {name}, which has no row of its own, would be trained on. If they are one, correct the row. "
                "Or else delete the held-out rows that match nothing, or list all that is to be trained on."
            )

    def report(self, unlisted: Iterable[str], fate: str, parts: set[str] | None = None) -> None:
        """Once all is placed: warn of rows that matched nothing, in `parts` or in all, and of what no row matched."""
        unlisted, unit = sorted(set(unlisted)), self._problems.unit if self._problems else "name"
        idle = [
            row for row in self._rows if row not in self._used and (not parts or row.placement.part in parts)
        ]
        if idle:
            # A row with an unlisted name close to it is most likely a typo, so those come first.
            close = {row: _closest(row.written, unlisted[:500], 0.75) for row in idle[:500]}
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

    def _is_unlisted(self, unit: Unit) -> bool:
        return not any(self._matches(unit.name, unit.family))

    def _matches(self, name: str, family: str) -> Iterator[tuple[int, list[_Row]]]:
        keys = dict.fromkeys(map(name_key, filter(None, [name, *self._aliases(name), family])))
        for looseness, index in enumerate(self._indexes):
            for key in filter(index.__contains__, keys):
                by_file = looseness and "/" not in key and _stem(key) == _stem(name)
                if rows := [row for row in index[key] if not by_file or folders_agree(row.written, name)]:
                    yield looseness, rows


def read_split(path: StrPath, problems: Problems | None = None) -> Split:
    rows: dict[str, _Row] = {}
    part_of_group: dict[str, str] = {}
    unit, suffixes = (problems.unit, problems.suffixes) if problems else ("map", (".map",))
    sheet = read_sheet(path, ["part"], header_required=False)
    columns = [sheet.find(keys) for keys in ([unit, *_NAME_TITLES], ["part"], ["group"], ["set"])]
    if None in columns[:2]:
        raise InputError(
            f"{path} has no header. Start it with the line `{unit},part` or `{unit},set,group,part`."
        )
    cells = ([""] * len(sheet) if x is None else sheet.columns[x].to_pylist() for x in columns)
    for line, written, part, group, game in zip(sheet.lines.tolist(), *cells, strict=True):
        if written.startswith("#"):
            continue
        if not written or not part:
            raise InputError(f"{path}, line {line}: fill in both the name and its part.")
        name = name_key(_without_suffixes(written.replace("\\", "/"), suffixes))
        placement = Placement(_part(part), label_key(group), label_key(game))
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
    return _SPELLINGS.get(key := label_key(name), key)


def _stem(name: str) -> str:
    return name_key(without_suffixes(file_name(name)))


def _closest(name: str, others: Iterable[str], likeness: float) -> list[str]:
    spellings = {name_key(other): other for other in others}
    return [spellings[x] for x in difflib.get_close_matches(name_key(name), spellings, 1, likeness)]
