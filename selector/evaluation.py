"""Running a model's whole portfolio on problems, to see what its choices are worth."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from search.errors import InputError, check_range
from search.files import StrPath, claim_output
from search.grid.collection import SkippedRow, count_causes
from search.realtime.state import MAX_STEP_CAP
from selector.comparison import Comparison, Outcomes, compare
from selector.data import Data, DataLike, kind_of_data, load_data
from selector.gate import DEFAULT_MODEL, Model, ModelLike, load_model
from selector.kinds.base import Columns, Settings
from selector.label_folder import shards_of
from selector.running import hard_flags, run_shards
from selector.workers import Workers, open_workers
from training.base import Progress, silent


@dataclass(frozen=True)
class Evaluation:
    """`games` compares all problems within each value of the split's `set` column."""

    model: str
    problems: int
    skipped: tuple[SkippedRow, ...]
    maps: int
    maps_seen_in_training: int
    all: Comparison
    hard: Comparison
    games: dict[str, Comparison]

    def to_json(self) -> dict[str, Any]:
        """The fields of `evaluate --json`."""
        counts = {"skipped": len(self.skipped), "skipped_by_cause": count_causes(self.skipped)}
        return asdict(self) | counts | {"verdict": self.all.verdict}


def evaluate(
    data: DataLike,
    *,
    model: ModelLike = DEFAULT_MODEL,
    report: StrPath | None = None,
    overwrite: bool = False,
    generate: int | None = None,
    split: StrPath | None = None,
    part: str | None = None,
    sample: int | None = None,
    recompute_optimal: bool = False,
    max_steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Compare the gated solver with each single agent and the oracle. A label folder's runs are reused."""
    check_range("--max-steps", max_steps, 1, MAX_STEP_CAP)
    report_path = None if report is None else claim_output(report, overwrite=overwrite)
    gate = load_model(model)
    if gate.kind is not (kind := kind_of_data(data)):
        raise InputError(
            f"{gate.path.name} chooses for {gate.kind.name} problems, not {kind.name}. Give another --model."
        )
    with open_workers(workers, cluster) as pool:
        loaded = load_data(
            data,
            pool,
            split=split,
            part=part,
            sample=sample,
            generate=generate,
            recompute_optimal=recompute_optimal,
            seed=seed,
        )
        settings = loaded.folder.settings if loaded.folder and max_steps is None else {"max_steps": max_steps}
        outcomes = measure(gate, loaded, settings, pool, progress)
    seen = [group.name for group in loaded.groups if gate.has_seen(group)]
    if seen:
        warnings.warn(
            f"{len(seen)} of {len(loaded.groups)} maps, such as {seen[0]}, were seen in training. "
            "The result says nothing about new maps.",
            stacklevel=2,
        )
    placements = (loaded.split and loaded.split.get(group.name) for group in loaded.groups)
    games = np.array([placement.game if placement else "" for placement in placements])[outcomes.group]
    evaluation = Evaluation(
        model=gate.path.stem,
        problems=loaded.problem_count,
        skipped=tuple(loaded.skipped),
        maps=len(loaded.groups),
        maps_seen_in_training=len(seen),
        all=compare(outcomes, gate.agents, seed),
        hard=compare(outcomes.where(outcomes.hard), gate.agents, seed),
        games={
            str(game): compare(outcomes.where(games == game), gate.agents, seed)
            for game in np.unique(games)
            if game
        },
    )
    if report_path is not None:
        from selector.report import write_report

        write_report(report_path, evaluation, outcomes, loaded, settings)
    return evaluation


def measure(gate: Model, data: Data, settings: Settings, pool: Workers, progress: Progress) -> Outcomes:
    runs = _portfolio_runs(data, gate.agents, settings, pool, progress)
    costs, solved, choices = [], [], []
    for done, group in enumerate(data.groups):
        progress("Choosing", done, len(data.groups))
        own = [runs.pop((group.name, agent)) for agent in gate.agents]
        costs.append(np.stack([data.kind.relative_cost(group, columns) for columns in own], axis=1))
        solved.append(np.stack([columns["solved"] for columns in own], axis=1))
        choices.append(gate.scores(group).argmin(axis=1))
    progress("Choosing", len(data.groups), len(data.groups))
    groups = np.repeat(np.arange(len(data.groups)), [len(group) for group in data.groups])
    hard = hard_flags(data.kind, data.groups, pool)
    return Outcomes(np.concatenate(costs), np.concatenate(solved), np.concatenate(choices), hard, groups)


def _portfolio_runs(
    data: Data, solvers: Sequence[str], settings: Settings, pool: Workers, progress: Progress
) -> dict[tuple[str, str], Columns]:
    folder = data.folder
    parts: dict[tuple[str, str], dict[int, Columns]] = {}
    missing = []
    for group in data.groups:
        stored = folder.solvers if folder and folder.settings == settings and folder.holds(group) else []
        for shard in shards_of(group, solvers):
            if folder and shard.solver in stored:
                parts.setdefault((group.name, shard.solver), {})[shard.index] = folder.read(shard)
            else:
                missing.append(shard)
    for shard, runs, _ in run_shards(data.kind, missing, settings, pool, progress):
        parts.setdefault((shard.group.name, shard.solver), {})[shard.index] = runs
    return {
        key: {name: np.concatenate([shards[index][name] for index in sorted(shards)]) for name in shards[0]}
        for key, shards in parts.items()
    }
