"""The problems that a command works on: which paths, which part, how many."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from selector.common.errors import InputError, check_range, check_seed, flag
from selector.common.files import StrPath
from selector.common.progress import Progress
from selector.common.sources import SkippedRow
from selector.core.contracts import Listing, Named, suffixes_under
from selector.core.kind import Kind
from selector.core.problem_set import KindProblems
from selector.core.registry import all_kinds, kind_named, kind_of
from selector.core.units import Unit, per_problem
from selector.core.workers import Workers
from selector.labels.folder import LabelFolder, is_label_folder
from selector.scenario.problem_set import by_group, draw_flags
from selector.scenario.runs import Settings

if TYPE_CHECKING:
    from selector.labels.splits import Split

MAX_GENERATED = 1_000_000

DataLike = Any
"""One or several paths, one label folder, or whatever else the kind reads."""


@dataclass(frozen=True)
class Data:
    """`origins` gives for each group the whole one that it was taken from, and its rows there."""

    kind: Kind
    groups: list[Any]
    skipped: list[SkippedRow]
    split: "Split | None"
    folder: LabelFolder | None  # if that is where the problems came from
    origins: list[tuple[Any, np.ndarray]]

    @property
    def problem_count(self) -> int:
        return sum(map(len, self.groups))

    @cached_property
    def units(self) -> list[Unit]:
        return KindProblems(self.kind, self.groups).units

    def set_of(self, unit: Unit) -> str:
        """By the split's `set` column, or else the family; or empty."""
        placement = self.split and self.split.get(unit.name, unit.family)
        return (placement and placement.game) or unit.family


def as_list(data: Any) -> list[Any]:
    """One path, name or problem, or several."""
    return (
        list(data)
        if isinstance(data, Iterable) and not isinstance(data, str | np.ndarray | Mapping)
        else [data]
    )


def kind_of_data(
    data: DataLike, portfolio: Any = None, kind: str | Kind | None = None, likely: Kind | None = None
) -> Kind:
    """A portfolio that only one kind has settles it, so that the right reader explains a mistyped path."""
    paths, named = as_list(data), None if kind is None else kind_named(kind)
    if not paths:
        raise InputError("No data was given. Name files, folders or archives of problems.")
    if is_label_folder(paths[0]):
        stored = LabelFolder.open(paths[0]).kind
        if named is not None and named.name != stored.name:
            raise InputError(f"{paths[0]} holds {stored.name} problems, not {named.name}.")
        return stored
    if named is None and isinstance(portfolio, str) and portfolio.lower() != "all":
        owners = [kind for kind in all_kinds() if portfolio.lower() in kind.solvers.portfolios]
        named = owners[0] if len(owners) == 1 else None
    return named or kind_of(paths, likely)


def looks_foreign(data: DataLike, kind: Kind) -> bool:
    """Whether no file has a suffix of this kind, which may have got them only because no other claimed them."""
    paths = as_list(data)
    found = set() if is_label_folder(paths[0]) else suffixes_under(paths)
    return bool(kind.problems.suffixes and found - {""}) and found.isdisjoint(kind.problems.suffixes)


def kind_defined_by(options: Mapping[str, Any]) -> Kind | None:
    """The kind whose solvers one of these options defines."""
    given = {name for name, value in options.items() if value is not None}
    kinds = all_kinds() if given else []
    return next((x for x in kinds if x.solvers.defining_option in given), None)


def prepared(
    data: Data, settings: Settings, workers: Workers, progress: Progress, layout: Mapping[str, Any] | None
) -> Data:
    """With the descriptions that a model needs, where making them takes runs of its own."""
    if data.folder is not None:
        return data
    problems = data.kind.problems
    ready = {x.name: x for x in problems.prepare(data.groups, settings, workers, progress, layout=layout)}
    return replace(data, groups=[ready[group.name] for group in data.groups])


def reading_apart(kind: Kind, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that were given for reading problems, and the others."""
    given = {name: value for name, value in options.items() if value is not None}
    reading = {name: given.pop(name) for name in kind.problems.reading_options if name in given}
    return reading, given


def run_options(kind: Kind, seed: int | None, **options: Any) -> dict[str, Any]:
    """Those that were given, checked. Every kind takes a seed for its sampling, but only some for their runs."""
    given = {name: value for name, value in options.items() if value is not None}
    if foreign := [name for name in given if name not in kind.solvers.options]:
        needed = {
            x.solvers.defining_option
            for x in all_kinds()
            if x.solvers.defining_option and foreign[0] in x.solvers.options
        }
        cure = "Leave it out" + ", or add --solver" * bool(needed - {foreign[0]})
        word = "--solver" if foreign[0] in needed else flag(foreign[0])
        raise InputError(f"{word} has no meaning for {kind.name} problems. {cure}.")
    return given | ({"seed": seed} if seed is not None and "seed" in kind.solvers.options else {})


def load_data(
    data: DataLike,
    workers: Workers,
    *,
    kind: Kind | None = None,
    split: StrPath | None = None,
    part: str | None = None,
    sample: int | None = None,
    generate: int | None = None,
    recompute_optimal: bool = False,
    seed: int = 0,
    reading: Settings | None = None,
) -> Data:
    check_range("--sample", sample, 1)
    check_range("--generate", generate, 1, MAX_GENERATED)
    check_seed(seed)
    if part is not None and split is None:
        raise InputError("--part names a part of a split. Add --split FILE.")
    paths: list[Any] = [Named(data)] if isinstance(data, Mapping) else as_list(data)
    kind = kind or kind_of_data(paths)
    problems = kind.problems
    listed = None
    if split is not None:
        from selector.labels.splits import read_split  # with pyarrow, which `solve` has no time to load

        listed = read_split(split, problems)
    parts = listed.parts(part) if listed and part is not None else None
    unlisted: set[str] = set()

    def wanted(name: str) -> bool:
        if listed is None or parts is None or listed.may_hold(name, parts):
            return True
        if (placement := listed.get(name, problems.family(name))) is None:
            unlisted.add(name)
        return placement is not None and placement.part in parts

    folder, skipped = None, list[SkippedRow]()
    if not any(map(is_label_folder, paths)):
        whole, skipped = problems.read(paths, Listing(wanted, generate, seed, workers, reading or {}))
    elif reading:
        raise InputError(
            f"A label folder keeps its {problems.unit}s as they were read. Leave out {flag(next(iter(reading)))}, "
            f"or give the {problems.unit}s' own files."
        )
    elif len(paths) == 1 and generate is None:
        folder = LabelFolder.open(paths[0])
        whole = folder.groups()
    else:
        raise InputError("A label folder brings its own problems. Give it alone, and without --generate.")
    kept = np.ones(sum(map(len, whole)), bool)
    if listed is not None:
        placements = listed.place(units := KindProblems(kind, whole).units)
        if parts is not None:
            unlisted |= {unit.name for unit, place in zip(units, placements, strict=True) if place is None}
            kept = per_problem([place is not None and place.part in parts for place in placements], units) > 0
            listed.report(unlisted, "are left out", parts)
    if not kept.any():
        first = f" {skipped[0].file}, line {skipped[0].line}: {skipped[0].cause}." if skipped else ""
        raise InputError(
            f"No solvable problem{f' in the part {part}' if part else ''}.{first} Check the data."
        )
    if sample is not None:
        kept[kept] = draw_flags(int(kept.sum()), sample, seed)
    origins = [
        (group, np.flatnonzero(x)) for group, x in zip(whole, by_group(kept, whole), strict=True) if x.any()
    ]
    groups = [group if len(rows) == len(group) else group.take(rows) for group, rows in origins]
    if recompute_optimal:
        groups = workers.map(problems.recompute_optimal, ((group,) for group in groups))
    return Data(kind, groups, skipped, listed, folder, origins)


def sampled(groups: Sequence[Any], count: int, seed: int) -> list[Any]:
    """`count` problems in all, each equally likely."""
    return flagged(groups, draw_flags(sum(map(len, groups)), count, seed))


def flagged(groups: Sequence[Any], flags: np.ndarray) -> list[Any]:
    """By one flag for each problem of all groups in order. Groups left empty are dropped."""
    return [
        group.take(mask) for group, mask in zip(groups, by_group(flags, groups), strict=True) if mask.any()
    ]
