"""Every solver's result on some problems, beside a model's choices."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from selector.common.progress import Progress
from selector.core.abilities import HasConduct, Priced, family_numbers
from selector.core.contracts import Columns, Settings
from selector.core.workers import Workers
from selector.evaluation.charging import charged
from selector.labels.folder import joined, shards_of
from selector.labels.loading import Data
from selector.labels.running import hard_flags, run_shards
from selector.models.model import Model
from selector.scenario.measure import Measure, PenalisedTime, solved_by


@dataclass(frozen=True)
class Outcomes:
    """Per problem: `costs`, in the measure's units, and `solved` are [n, solvers]; the others are [n].

    `group` numbers what intervals resample. `oracle` is the oracle's value where that is not simply the best,
    and `threshold` a baseline's choice. Where the gate's runs are its own, as those of a schedule are, `scheduled`
    is what they cost. If it `steered` them, `choice` is only its first. `conduct` is over all problems, by solver.
    """

    costs: np.ndarray
    solved: np.ndarray
    choice: np.ndarray
    hard: np.ndarray
    group: np.ndarray
    oracle: np.ndarray | None = None
    threshold: np.ndarray | None = None
    scheduled: np.ndarray | None = None
    scheduled_solved: np.ndarray | None = None
    steered: bool = False
    conduct: dict[str, dict[str, float | None]] = field(default_factory=dict)

    def where(self, flags: np.ndarray | slice) -> "Outcomes":
        arrays: dict[str, Any] = {
            name: x[flags] for name, x in vars(self).items() if isinstance(x, np.ndarray)
        }
        return replace(self, **arrays)

    def cost_of(self, choice: np.ndarray | int) -> np.ndarray:
        return self.costs[np.arange(len(self.costs)), choice]

    @property
    def gated(self) -> tuple[np.ndarray, np.ndarray]:
        """The gate's values, and whether it solved each problem."""
        if self.scheduled is not None and self.scheduled_solved is not None:
            return self.scheduled, self.scheduled_solved
        return self.cost_of(self.choice), self.solved[np.arange(len(self.costs)), self.choice]


def measure(
    gate: Model,
    data: Data,
    settings: Settings,
    pool: Workers,
    progress: Progress,
    *,
    solvers: Sequence[str] = (),
    judge: Measure | None = None,
) -> Outcomes:
    """`solvers` begin with the model's own."""
    solvers, judge = solvers or gate.agents, judge or data.kind.measure.under(settings)
    runs = portfolio_runs(data, solvers, settings, pool, progress)
    steered = _steered_runs(gate, data, settings, pool, progress) if gate.steering else {}
    values, solved, choices, baseline, scheduled = [], [], [], [], []
    told: dict[str, list[Columns]] = {}
    for done, group in enumerate(data.groups):
        progress("Choosing", done, len(data.groups))
        own = [runs.pop((group.name, solver)) for solver in solvers]
        values.append(judge.values(group, own))
        solved.append(solved_by(judge, own))
        choices.append(gate.scores(group).argmin(axis=1))
        if isinstance(judge, PenalisedTime):
            schedules, problems = gate.schedules(group, choices[-1]), gate.describer.descriptions([group])
            scheduled.append(charged(schedules, problems, solvers, values[-1].measured, judge))
        elif steered or isinstance(data.kind.solvers, HasConduct) or isinstance(judge, Priced):
            gated = steered[done] if steered else _chosen_runs(own[: len(gate.agents)], choices[-1])
            if steered or (isinstance(judge, Priced) and judge.price):
                scheduled.append((judge.values(group, [gated]).measured[:, 0], gated["solved"]))
            for name, columns in zip([*solvers, "gated"], [*own, gated], strict=True):
                told.setdefault(name, []).append(columns)
        if (picks := gate.threshold_choices(group)) is not None:
            baseline.append(picks)
    progress("Choosing", len(data.groups), len(data.groups))
    return Outcomes(
        costs=np.concatenate([value.measured for value in values]),
        solved=np.concatenate(solved),
        choice=np.concatenate(choices),
        hard=hard_flags(data.kind, data.groups, pool),
        group=family_numbers(data.units),
        oracle=np.concatenate([value.oracle for value in values]),
        threshold=np.concatenate(baseline) if baseline else None,
        scheduled=np.concatenate([spent for spent, _ in scheduled]) if scheduled else None,
        scheduled_solved=np.concatenate([done for _, done in scheduled]) if scheduled else None,
        steered=bool(steered),
        conduct={
            name: data.kind.solvers.conduct(
                {key: np.concatenate([x[key] for x in parts]) for key in _shared(parts)}
            )
            for name, parts in told.items()
            if isinstance(data.kind.solvers, HasConduct)
        },
    )


def _steered_runs(
    gate: Model, data: Data, settings: Settings, pool: Workers, progress: Progress
) -> dict[int, Columns]:
    found, scorer = {}, pool.share(gate.steering)
    progress("Steering", 0, len(data.groups))
    for number, runs in pool.completed(_steer, enumerate((scorer, group, settings) for group in data.groups)):
        found[number] = runs
        progress("Steering", len(found), len(data.groups))
    return found


def _steer(scorer: Any, group: Any, settings: Settings, *, stop: threading.Event | None) -> Columns:
    return scorer.run(group, settings, stop=stop)


def _chosen_runs(runs: Sequence[Columns], choice: np.ndarray) -> Columns:
    rows = np.arange(len(choice))
    picked = {name: np.stack([run[name] for run in runs])[choice, rows] for name in _shared(runs)}
    return picked | {"decisions": np.ones(len(choice), np.int64)}


def _shared(runs: Sequence[Columns]) -> list[str]:
    return [name for name in runs[0] if all(name in run for run in runs)]


def portfolio_runs(
    data: Data, solvers: Sequence[str], settings: Settings, pool: Workers, progress: Progress
) -> dict[tuple[str, str], Columns]:
    """By group and solver. Those that the data's label folder has under these settings are read, not run."""
    folder = data.folder if data.folder and data.folder.settings == settings else None
    stored = [solver for solver in solvers if folder and solver in folder.solvers]
    found = {
        (whole.name, solver): {name: column[rows] for name, column in folder.runs(whole, solver).items()}
        for whole, rows in data.origins
        for solver in stored
        if folder
    }
    missing = [shard for x in data.groups for shard in shards_of(x, [s for s in solvers if s not in stored])]
    parts: dict[tuple[str, str], dict[int, Columns]] = {}
    for shard, runs, _ in run_shards(data.kind, missing, settings, pool, progress):
        parts.setdefault((shard.group.name, shard.solver), {})[shard.index] = runs
    return found | {key: joined([shards[index] for index in sorted(shards)]) for key, shards in parts.items()}
