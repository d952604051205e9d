"""Learners that look at no problem: what selecting has to beat."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.scenario.completing import by_repetition
from selector.scenario.descriptions import Descriptions
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Run, Schedule, check_cores
from selector.training.learner import Learner, Predictor
from selector.training.model_file import StoredModel
from selector.training.recipes.baselines import preferring
from selector.training.scheduling.cores import best_runs, best_set, on_cores, scheduled

_MOST_ROWS = 20_000


class ConstantPredictor(Predictor):
    def scores(self, problems: ProblemSet) -> np.ndarray:
        means = np.tile(self.architecture["means"], (len(problems), 1))
        return preferring(means, means.argmin(axis=1))

    def schedules(self, problems: ProblemSet) -> list[Schedule] | None:
        runs = self.architecture.get("runs")
        return None if runs is None else [Schedule(runs)] * len(problems)

    @property
    def cores(self) -> int:  # type: ignore[override]
        return len(self.architecture.get("runs", [()]))

    def steps(self, descriptions: Descriptions) -> tuple[str, ...]:
        return ()


@dataclass(kw_only=True)
class SingleBest(Learner):
    """On several cores, the best fixed set: solvers are added one by one, and each has a core."""

    cores: int = 1

    validates, falls_back = False, False

    def check(self) -> None:
        check_cores(self.cores)

    def fit(self, scenario: Scenario) -> Predictor:
        means: Any = scenario.measure.losses(scenario.values).mean(axis=0) / (scenario.scale or 1)
        schedule = self._schedule(scenario)
        runs = {} if schedule is None else {"runs": schedule.cores}
        return ConstantPredictor(architecture={"means": means.tolist(), **runs})

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return ConstantPredictor(architecture=stored.architecture)

    def _schedule(self, scenario: Scenario) -> Schedule | None:
        if self.cores == 1:
            return None
        members = best_set(scenario.measure.losses(scenario.values), np.ones(len(scenario)), self.cores)
        return on_cores(
            (), [[Run(scenario.solvers[x], scenario.cutoff or np.inf)] for x in members], self.cores
        )


class FixedSchedule(SingleBest):
    """The same runs for every problem, whose limits add up to the cutoff on each core."""

    def _schedule(self, scenario: Scenario) -> Schedule:
        if (cutoff := scenario.cutoff) is None:
            raise InputError(
                "A schedule shares out a cutoff, and these runs have none. Use --recipe single-best."
            )
        times = by_repetition(scenario).times
        rows = np.random.default_rng(0).permutation(len(times))[:_MOST_ROWS]
        found = best_runs(times[rows] / cutoff, np.ones(len(rows)), scenario.penalty_factor, cores=self.cores)
        return scheduled(scenario.solvers, (), found, cutoff, self.cores)
