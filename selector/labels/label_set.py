"""Label folders read back as one scenario, with each problem's place in a split."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sources import name_key
from selector.common.wording import quantity
from selector.core.kind import Kind
from selector.core.named_measures import MeasureLike, measure_named, priced
from selector.core.portfolio import SolversLike, solver_names, within_budget
from selector.core.problem_set import KindProblems
from selector.core.units import Unit, by_family, per_problem
from selector.labels.folder import OUTDATED, PARTIAL, LabelFolder
from selector.labels.loading import as_list
from selector.labels.splits import Placement, read_split
from selector.scenario.problem_set import by_group
from selector.scenario.runs import Columns, Settings
from selector.scenario.scenario import Scenario


@dataclass(frozen=True)
class LabelSet:
    """`placements` has one entry a unit. `left_out` names, by part, the units that are not in the scenario."""

    kind: Kind
    settings: Settings
    scenario: Scenario
    units: list[Unit]
    placements: list[Placement]
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def subset(self, chosen: np.ndarray) -> "LabelSet":
        """As if no other unit had been labelled."""
        kept = np.flatnonzero(chosen)
        return replace(
            self,
            scenario=self.scenario.take(self.rows(chosen)),
            units=[self.units[n] for n in kept],
            placements=[self.placements[n] for n in kept],
        )

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        """The problems of the units that are flagged."""
        return np.flatnonzero(per_problem(chosen, self.units))


def read_labels(
    labels: StrPath | Sequence[StrPath],
    *,
    split: StrPath | None = None,
    parts: set[str] | None = None,
    agents: SolversLike = (),
    measure: MeasureLike | None = None,
    budget: int | None = None,
    price: float | None = None,
) -> LabelSet:
    """What the split doesn't list, such as generated problems, belongs to the part `train`."""
    folders = [LabelFolder.open(path) for path in as_list(labels)]
    if not folders:
        raise InputError("No label folder was given. Make one with `selector label`.")
    first, kind = folders[0], folders[0].kind
    solvers = within_budget(kind, solver_names(kind, agents, first.solvers) or first.solvers, budget)
    for folder in folders:
        _check_alike(first, folder, solvers)
        if any(entry.get("described") == OUTDATED for entry in folder.entries.values()):
            raise InputError(
                f"{folder.path} has not all its new features yet. Repeat the `selector label` command."
            )
    sources = _each_once(folders)
    settings = first.settings | ({PARTIAL: True} if any(x.partial for x in folders) else {})
    everything = KindProblems(kind, [x if len(rows) == len(x) else x.take(rows) for _, x, rows in sources])
    units, placements = everything.units, placed(everything.units, kind, split)
    kept = np.array([parts is None or placement.part in parts for placement in placements])
    # A copy of a test problem under another name would leak it.
    withheld = {
        unit.fingerprint: x.part for unit, x, keep in zip(units, placements, kept, strict=True) if not keep
    }
    left_out: dict[str, list[str]] = {}
    for index, unit in enumerate(units):
        if unit.fingerprint in withheld:
            left_out.setdefault(withheld[unit.fingerprint], []).append(unit.name)
            kept[index] = False
    if not kept.any():
        wanted = " or ".join(sorted(parts or ()))
        raise InputError(f"{split} puts none of the labelled {kind.problems.unit}s in {wanted}. Label some.")
    flags = per_problem(kept, units)
    masks = zip(sources, by_group(flags, everything.groups), strict=True)
    used = [(folder, group, rows[mask]) for (folder, group, rows), mask in masks if mask.any()]

    def runs_on(place: int) -> list[Columns]:
        folder, group, own = used[place]
        return [folder.runs(group, solver, own) for solver in solvers]

    judge = priced(measure_named(first.measure, measure), price)
    if not judge.time_limit:
        for folder in folders:
            folder.refuse_partial(f"The measure {judge.title}", "Leave out --measure")
    scenario = everything.take(np.flatnonzero(flags)).scenario(solvers, judge, runs_on)
    if scenario.cutoff and not scenario.solved.any():
        raise InputError(f"No run in {first.path} solved its problem. Check the solvers and the cutoff.")
    if not scenario.solved.any() and np.ptp(scenario.values) == 0:
        raise InputError(f"No run in {first.path} gave a result. Check the solvers, and what they print.")
    rows = np.flatnonzero(kept).tolist()
    return LabelSet(
        kind, settings, scenario, [units[n] for n in rows], [placements[n] for n in rows], left_out
    )


def _each_once(folders: Sequence[LabelFolder]) -> list[tuple[LabelFolder, Any, np.ndarray]]:
    """Every group, with those of its rows that no earlier folder holds. A copy would count twice, and cross folds."""
    problems, held = folders[0].kind.problems, [folder.groups() for folder in folders]
    prints = [
        {x.fingerprint for group in groups for x in problems.units(group)} for groups in held if len(held) > 1
    ]
    shared = {x for x, count in Counter(x for own in prints for x in own).items() if count > 1}
    sources, seen, copies = [], set[tuple](), 0
    for folder, groups in zip(folders, held, strict=True):
        earlier = frozenset(seen)
        for group in groups:
            rows, units = np.arange(len(group)), problems.units(group) if shared else []
            if any(unit.fingerprint in shared for unit in units):
                columns = (x.tolist() for x in group.columns().values())
                keys = list(
                    zip(per_problem([x.fingerprint for x in units], units).tolist(), *columns, strict=True)
                )
                rows = rows[[key not in earlier for key in keys]]
                seen.update(keys)
            copies += len(group) - len(rows)
            sources += [(folder, group, rows)] * bool(len(rows))
    if copies:
        warnings.warn(
            f"The folders overlap in {quantity(copies, 'problem')}. Only the first folder's runs of each count.",
            stacklevel=3,
        )
    return sources


def placed(units: Sequence[Unit], kind: Kind, split: StrPath | None) -> list[Placement]:
    listed = None if split is None else read_split(split, kind.problems)
    found = listed.place(units) if listed else [None] * len(units)
    if listed:
        listed.refuse_leaks(units)
        listed.report(
            (unit.name for unit, place in zip(units, found, strict=True) if place is None), "count as train"
        )
    kin = by_family(units)

    def group_of(unit: Unit, named: bool) -> str:
        if kin and unit.family:
            return name_key(unit.family) if listed else unit.family
        alias = next(iter(kind.problems.aliases(unit.name)), unit.name)
        return name_key(alias) if named and not unit.family else unit.fingerprint

    return [
        replace(place, group=place.group or group_of(unit, True), game=place.game or unit.family)
        if place
        else Placement("train", group_of(unit, False), unit.family)
        for unit, place in zip(units, found, strict=True)
    ]


def _check_alike(first: LabelFolder, folder: LabelFolder, solvers: Sequence[str]) -> None:
    def conditions(of: LabelFolder) -> Settings:
        return {name: value for name, value in of.settings.items() if name not in of.kind.solvers.incidental}

    if folder.kind.name != first.kind.name or conditions(folder) != conditions(first):
        raise InputError(f"{first.path} and {folder.path} were labelled with different settings. Use one.")
    if lacking := set(solvers) - set(folder.solvers):
        raise InputError(f"{folder.path} has no runs of {min(lacking)}. {folder.how_to_add(min(lacking))}")
