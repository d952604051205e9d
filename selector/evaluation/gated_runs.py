"""Every solver's runs on some problems, and a model's beside them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from selector.common.progress import Progress
from selector.core.workers import Workers
from selector.evaluation.scorer import performance_of
from selector.labels.folder import joined_columns, shards_of
from selector.labels.loading import Data
from selector.labels.running import run_shards
from selector.models.model import Model
from selector.scenario.measure import Measure
from selector.scenario.problem_set import by_group
from selector.scenario.replay import Performance, joined_performance
from selector.scenario.runs import Columns, Settings
from selector.scenario.scenario import Scenario
from selector.training.recipes.threshold import Cut


@dataclass(frozen=True)
class Gated:
    """If the gate `steered` its runs, `choices` are only its first. `threshold` has a baseline's choices.

    `conduct` is over all problems, by solver.
    """

    performance: Performance
    choices: np.ndarray
    threshold: np.ndarray | None = None
    steered: bool = False
    conduct: dict[str, dict[str, float | None]] = field(default_factory=dict)

    def take(self, rows: np.ndarray | slice) -> "Gated":
        threshold = None if self.threshold is None else self.threshold[rows]
        return replace(
            self, performance=self.performance.take(rows), choices=self.choices[rows], threshold=threshold
        )


def run_gated(
    gate: Model,
    data: Data,
    settings: Settings,
    solvers: Sequence[str],
    measure: Measure,
    pool: Workers,
    progress: Progress,
) -> tuple[Scenario, Gated]:
    """`solvers` begin with the model's own."""
    found = portfolio_runs(data, solvers, settings, pool, progress)
    each = ({solver: found[group.name, solver] for solver in solvers} for group in data.groups)
    runs = [list(data.kind.solvers.reconciled(own, settings).values()) for own in each]
    scenario = gate.describer.of(data.groups).scenario(solvers, measure, runs.__getitem__)
    performance, choices = performance_of(gate, scenario, progress)
    rule = gate.metadata.get("threshold")
    threshold = Cut(architecture=rule).scores(scenario.problems).argmin(axis=1) if rule else None
    if scenario.cutoff:
        return scenario, Gated(performance, choices, threshold)
    if gate.steering:
        steered = _steered_runs(gate, data, settings, pool, progress)
        own = [steered[place] for place in range(len(runs))]
    else:
        own = [
            data.kind.solvers.chosen_once(_chosen_runs(x[: len(gate.agents)], picks))
            for x, picks in zip(runs, by_group(choices, data.groups), strict=True)
        ]
    if gate.steering or measure.price:  # its runs are its own, or its decisions are charged
        pairs = zip(data.groups, own, strict=True)
        performance = joined_performance(
            [Performance(measure.values(g, [x])[:, 0], x["solved"]) for g, x in pairs]
        )
    conduct = {
        name: data.kind.solvers.conduct(
            {key: np.concatenate([x[key] for x in parts]) for key in _shared(parts)}
        )
        for name, parts in zip([*solvers, "gated"], [*zip(*runs, strict=True), own], strict=True)
    }
    return scenario, Gated(
        performance, choices, threshold, bool(gate.steering), conduct if conduct["gated"] else {}
    )


def _steered_runs(
    gate: Model, data: Data, settings: Settings, pool: Workers, progress: Progress
) -> dict[int, Columns]:
    found, predictor = {}, pool.share(gate.steering)
    progress("Steering", 0, len(data.groups))
    for number, runs in pool.completed(
        _steer, enumerate((predictor, group, settings) for group in data.groups)
    ):
        found[number] = runs
        progress("Steering", len(found), len(data.groups))
    return found


def _steer(predictor: Any, group: Any, settings: Settings, *, stop: threading.Event | None) -> Columns:
    return predictor.run(group, settings, stop=stop)


def _chosen_runs(runs: Sequence[Columns], choice: np.ndarray) -> Columns:
    rows = np.arange(len(choice))
    return {name: np.stack([run[name] for run in runs])[choice, rows] for name in _shared(runs)}


def _shared(runs: Sequence[Columns]) -> list[str]:
    return [name for name in runs[0] if all(name in run for run in runs)]


def portfolio_runs(
    data: Data, solvers: Sequence[str], settings: Settings, pool: Workers, progress: Progress
) -> dict[tuple[str, str], Columns]:
    """By group and solver. Those that the data's label folder has under these settings are read, not run."""
    folder = data.folder if data.folder and data.folder.settings == settings else None
    stored = [solver for solver in solvers if folder and solver in folder.solvers]
    found = {
        (whole.name, solver): folder.runs(whole, solver, rows)
        for whole, rows in data.origins
        for solver in stored
        if folder
    }
    missing = [
        shard
        for x in data.groups
        for shard in shards_of(x, [s for s in solvers if s not in stored], settings)
    ]
    parts: dict[tuple[str, str], dict[tuple[int, int], Columns]] = {}
    for shard, runs, _ in run_shards(data.kind, missing, settings, pool, progress):
        parts.setdefault((shard.group.name, shard.solver), {})[shard.repetition, shard.index] = runs
    return found | {
        key: joined_columns([shards[index] for index in sorted(shards)]) for key, shards in parts.items()
    }
