"""Label folders read back as examples to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sources import name_key
from selector.core.abilities import Aliased, Unit, per_problem, units_of
from selector.core.contracts import Settings
from selector.core.kind import Kind
from selector.core.named_measures import MeasureLike, measure_named, priced
from selector.core.portfolio import SolversLike, solver_names, within_budget
from selector.labels.folder import LabelFolder
from selector.labels.loading import as_list
from selector.labels.splits import Placement, read_split
from selector.scenario.measure import Measure, PenalisedTime, Values, has_ratios, solved_by, summarised_as
from selector.training.base import Examples, by_group


@dataclass(frozen=True)
class Labelled:
    """`placements` has one entry a unit. `left_out` names, by part, the units that are not among the examples.

    Where a measure has units of its own, such as seconds, the examples' losses are in multiples of `scale`.
    """

    kind: Kind
    measure: Measure
    scale: float | None
    solvers: list[str]
    settings: Settings
    examples: Examples
    units: list[Unit]
    placements: list[Placement]
    left_out: dict[str, list[str]]
    values: Values
    solved: np.ndarray

    def subset(self, chosen: np.ndarray) -> "Labelled":
        """As if no other unit had been labelled."""
        flags, groups, kept = (
            per_problem(chosen, self.units),
            self.of_units(chosen).groups,
            np.flatnonzero(chosen),
        )
        values = Values(*(table[flags] for table in vars(self.values).values()))
        examples, scale = as_examples(self.measure, list(groups), by_group(values.trusted, groups))
        return replace(
            self,
            scale=scale,
            examples=examples,
            units=[self.units[n] for n in kept],
            placements=[self.placements[n] for n in kept],
            values=values,
            solved=self.solved[flags],
        )

    def of_units(self, chosen: np.ndarray) -> Examples:
        return self.examples.of_problems(per_problem(chosen, self.units))

    def figure(self, mean_loss: float) -> float:
        """The average in the measure's terms."""
        return float(summarised_as(self.measure, self.measure.value_of(mean_loss * (self.scale or 1))))


def read_labels(
    labels: StrPath | Sequence[StrPath],
    *,
    split: StrPath | None = None,
    parts: set[str] | None = None,
    agents: SolversLike = (),
    measure: MeasureLike | None = None,
    budget: int | None = None,
    price: float | None = None,
) -> Labelled:
    """What the split doesn't list, such as generated problems, belongs to the part `train`."""
    folders = [LabelFolder.open(path) for path in as_list(labels)]
    if not folders:
        raise InputError("No label folder was given. Make one with `selector label`.")
    first, kind = folders[0], folders[0].kind
    solvers = within_budget(kind, solver_names(kind, agents, first.solvers) or first.solvers, budget)
    for folder in folders:
        _check_alike(first, folder, solvers)
    sources = [(folder, group) for folder in folders for group in folder.groups()]
    units = units_of(kind.problems, [group for _, group in sources])
    placements = placed(units, kind, split)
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
    judge = priced(measure_named(first.measure, measure), price)
    groups, found, first_row, flags = [], [], 0, per_problem(kept, units)
    for folder, group in sources:
        mask, first_row = flags[first_row : first_row + len(group)], first_row + len(group)
        if mask.any():
            groups.append(group if mask.all() else group.take(mask))
            runs = [folder.runs(group, solver) for solver in solvers]
            tables = (*vars(judge.values(group, runs)).values(), solved_by(judge, runs))
            found.append([table[mask] for table in tables])
    *columns, solved = map(np.concatenate, zip(*found, strict=True))
    if isinstance(judge, PenalisedTime) and not solved.any():
        raise InputError(f"No run in {first.path} solved its problem. Check the solvers and the cutoff.")
    values = Values(*columns)
    examples, scale = as_examples(judge, groups, by_group(values.trusted, groups))
    rows = np.flatnonzero(kept).tolist()
    return Labelled(
        kind,
        judge,
        scale,
        solvers,
        first.settings,
        examples,
        [units[n] for n in rows],
        [placements[n] for n in rows],
        left_out,
        values,
        solved,
    )


def as_examples(measure: Measure, groups: list, values: list[np.ndarray]) -> tuple[Examples, float | None]:
    """Learners are tuned for differences between solvers of about 1, as those of logarithms and scores are."""
    if measure.average == "geometric":
        return Examples(groups, [1 / table if measure.maximize else table for table in values]), None
    losses, scale = [measure.losses(table) for table in values], None
    if not has_ratios(measure):
        table = np.concatenate(losses)
        scale = float((table - table.mean(axis=1, keepdims=True)).std()) or 1.0
    return Examples(groups, [table / (scale or 1) for table in losses], geometric=False), scale


def placed(units: Sequence[Unit], kind: Kind, split: StrPath | None) -> list[Placement]:
    listed = None if split is None else read_split(split, kind.problems)
    found = listed.place(units) if listed else [None] * len(units)
    if listed:
        listed.report(
            (unit.name for unit, place in zip(units, found, strict=True) if place is None), "count as train"
        )
    return [
        replace(
            place,
            group=place.group or name_key(unit.family or _plain_name(kind, unit)),
            game=place.game or unit.family,
        )
        if place
        else Placement(
            "train", (name_key(unit.family) if listed else unit.family) or unit.fingerprint, unit.family
        )
        for unit, place in zip(units, found, strict=True)
    ]


def _plain_name(kind: Kind, unit: Unit) -> str:
    return kind.problems.aliases(unit.name)[0] if isinstance(kind.problems, Aliased) else unit.name


def _check_alike(first: LabelFolder, folder: LabelFolder, solvers: Sequence[str]) -> None:
    def conditions(of: LabelFolder) -> Settings:
        return {name: value for name, value in of.settings.items() if name not in of.kind.solvers.incidental}

    if folder.kind.name != first.kind.name or conditions(folder) != conditions(first):
        raise InputError(f"{first.path} and {folder.path} were labelled with different settings. Use one.")
    if lacking := set(solvers) - set(folder.solvers):
        raise InputError(
            f"{folder.path} has no runs of {min(lacking)}. Add them with: {folder.command('--agent', min(lacking))}"
        )
