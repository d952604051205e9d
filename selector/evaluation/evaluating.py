"""Running a model's whole portfolio on problems, to see what its choices are worth."""

import warnings
from dataclasses import asdict, dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from selector.common.files import StrPath
from selector.common.progress import Progress, silent
from selector.common.sources import SkippedRow, count_causes
from selector.common.wording import quantity
from selector.core.kind import Kind
from selector.core.named_measures import MeasureLike, measure_named, priced, restored
from selector.core.portfolio import SolversLike, solver_names
from selector.core.units import by_family, per_problem
from selector.core.workers import open_workers
from selector.evaluation.comparison import Comparison, comparison_of
from selector.evaluation.documents import claim_report
from selector.evaluation.evaluation_report import write_report
from selector.evaluation.gated_runs import run_gated
from selector.evaluation.scorer import complete_rows
from selector.labels.loading import Data, DataLike, load_data, prepared, reading_apart, run_options
from selector.labels.running import hard_flags
from selector.models.model import Model, ModelLike
from selector.models.predicting import gate_for
from selector.scenario.measure import Measure
from selector.scenario.runs import Settings

_MOST_SETS = 200


@dataclass(frozen=True)
class Evaluation:
    """`maps` counts the groups of problems, and one counts as seen if its family was.

    `games` compares all problems within each value of the split's `set` column, or else each family.
    `conduct` has further figures, such as expansions, for each solver and for `gated`.
    `incomplete` counts the problems that could not be scored, since some solver was never run on them.
    """

    model: str
    kind: str
    problems: int
    skipped: tuple[SkippedRow, ...]
    maps: int
    maps_seen_in_training: int
    all: Comparison
    hard: Comparison
    games: dict[str, Comparison]
    measure: str = field(default="", compare=False)
    conduct: dict[str, dict[str, float | None]] = field(default_factory=dict, compare=False)
    incomplete: int = 0

    def to_json(self) -> dict[str, Any]:
        """The fields of `evaluate --json`."""
        counts = {"skipped": len(self.skipped), "skipped_by_cause": count_causes(self.skipped)}
        return asdict(self) | counts | {"verdict": self.all.verdict}


def evaluate(
    data: DataLike,
    *,
    model: ModelLike | None = None,
    agents: SolversLike = (),
    measure: MeasureLike | None = None,
    price: float | None = None,
    kind: str | Kind | None = None,
    report: StrPath | None = None,
    overwrite: bool = False,
    generate: int | None = None,
    split: StrPath | None = None,
    part: str | None = None,
    sample: int | None = None,
    recompute_optimal: bool = False,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    trust: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Compare the gated solver with the oracle and each single solver: the model's, `agents`, and a label folder's.

    A label folder's runs are reused. `options` are the solvers' own and the maps', as in `label`.
    """
    report_path = None if report is None else claim_report(report, overwrite=overwrite)
    gate = gate_for(data, model, kind)
    reading, options = reading_apart(gate.kind, options)
    kind, options = gate.kind, run_options(gate.kind, seed, **options)
    with open_workers(workers, cluster) as pool:
        loaded = load_data(
            data,
            pool,
            kind=kind,
            split=split,
            part=part,
            sample=sample,
            generate=generate,
            recompute_optimal=recompute_optimal,
            seed=seed or 0,
            reading=reading,
        )
        given = loaded.problem_count
        if loaded.folder:
            flags = loaded.folder.finished(loaded.groups, "`evaluate`", "Use `selector compare`")
            groups, origins = (list(compress(x, flags)) for x in (loaded.groups, loaded.origins))
            loaded = replace(loaded, groups=groups, origins=origins)
        settings, labelled = _settings(loaded, options, gate), loaded.folder.solvers if loaded.folder else []
        solvers = list(dict.fromkeys([*gate.agents, *labelled, *solver_names(kind, agents, labelled)]))
        unrun = [
            x for x in solvers if not (loaded.folder and loaded.folder.settings == settings and x in labelled)
        ]
        kind.solvers.admit(settings, options, unrun, describing=loaded.folder is None, trust=trust)
        loaded = prepared(loaded, settings, pool, progress, gate.metadata.get("descriptions"))
        default = kind.measure.under(settings)
        judge = (
            restored(gate.metadata.get("measure"), default)
            if measure is None
            else measure_named(default, measure)
        )
        judge = priced(judge, price)
        trained = gate.metadata.get("cutoff")
        if judge.time_limit and trained not in (None, judge.time_limit):
            warnings.warn(
                f"The model plans for a cutoff of {trained:g} s, not {judge.time_limit:g} s.", stacklevel=2
            )
        loaded = _with_every_run(loaded, solvers, judge)
        scenario, gated = run_gated(gate, loaded, settings, solvers, judge, pool, progress)
        hard = hard_flags(kind, loaded.groups, pool)
    units = loaded.units
    if seen := [unit.name for unit in units if gate.has_seen(unit)]:
        among = quantity(len(units), kind.problems.unit)
        warnings.warn(f"{len(seen):,} of {among}, such as {seen[0]}, {kind.terms.when_seen}", stacklevel=2)
    games = per_problem([loaded.set_of(unit) for unit in units], units)
    sets = [game for game in np.unique(games) if game]
    resampled = kind.terms.family if by_family(units) else kind.problems.unit
    unit_numbers = per_problem(np.arange(len(units)), units)

    def compared(flags: np.ndarray | slice) -> Comparison:
        part, word = scenario.take(flags), resampled
        if part.groups is not None and len(np.unique(part.groups)) == 1:  # within one family, by unit
            part, word = replace(part, groups=unit_numbers[flags]), kind.problems.unit
        return comparison_of(part, gated.take(flags), kind.terms, word, seed or 0)

    evaluation = Evaluation(
        model=gate.path.stem,
        kind=kind.name,
        problems=loaded.problem_count,
        skipped=tuple(loaded.skipped),
        maps=len(units),
        maps_seen_in_training=len(seen),
        all=compared(slice(None)),
        hard=compared(hard),
        games={str(game): compared(games == game) for game in sets if len(sets) <= _MOST_SETS},
        measure=judge.title,
        conduct=gated.conduct,
        incomplete=given - loaded.problem_count,
    )
    if report_path is not None:
        write_report(report_path, evaluation, scenario, gated, loaded, settings, resampled, gate.steering)
    return evaluation


def _with_every_run(data: Data, solvers: list[str], measure: Measure) -> Data:
    """Recorded runs may have gaps, which nothing here can fill."""
    groups, origins = list(data.groups), list(data.origins)
    for place, (group, (whole, rows)) in enumerate(zip(data.groups, data.origins, strict=True)):
        if (recorded := data.kind.solvers.recorded(group, solvers, measure)) is not None:
            complete = complete_rows(recorded)
            groups[place], origins[place] = group.take(complete), (whole, rows[complete])
    return replace(data, groups=groups, origins=origins)


def _settings(data: Data, options: Settings, gate: Model) -> Settings:
    """A label folder's settings hold, except for those that are given."""
    defined = gate.settings if data.kind.solvers.defining_option else {}
    settings = data.kind.solvers.settings(options, data.folder.settings if data.folder else defined)
    if data.folder is None:
        return settings
    if all(data.folder.settings.get(name) == settings.get(name) for name in options):
        return data.folder.settings
    warnings.warn(f"{data.folder.path} was labelled with other settings, so all is run again.", stacklevel=3)
    return settings
