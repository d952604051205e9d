"""Learners that look at no problem: what selecting has to beat."""

from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.scenario.completing import by_repetition
from selector.scenario.descriptions import Descriptions
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Schedule
from selector.training.learner import Learner, Predictor
from selector.training.model_file import StoredModel
from selector.training.recipes.baselines import preferring
from selector.training.scheduling.sequencing import best_runs, named_runs

_MOST_ROWS = 20_000


class ConstantPredictor(Predictor):
    def scores(self, problems: ProblemSet) -> np.ndarray:
        means = np.tile(self.architecture["means"], (len(problems), 1))
        return preferring(means, means.argmin(axis=1))

    def schedules(self, problems: ProblemSet) -> list[Schedule] | None:
        runs = self.architecture.get("runs")
        return None if runs is None else [Schedule.of(*runs)] * len(problems)

    def steps(self, descriptions: Descriptions) -> tuple[str, ...]:
        return ()


class SingleBest(Learner):
    validates, falls_back = False, False

    def fit(self, scenario: Scenario) -> Predictor:
        means: Any = scenario.measure.losses(scenario.values).mean(axis=0) / (scenario.scale or 1)
        return ConstantPredictor(architecture={"means": means.tolist()})

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return ConstantPredictor(architecture=stored.architecture)


class FixedSchedule(SingleBest):
    """The same runs for every problem, whose limits add up to the cutoff."""

    def fit(self, scenario: Scenario) -> Predictor:
        if (cutoff := scenario.cutoff) is None:
            raise InputError(
                "A schedule shares out a cutoff, and these runs have none. Use --recipe single-best."
            )
        times = by_repetition(scenario).times
        rows = np.random.default_rng(0).permutation(len(times))[:_MOST_ROWS]
        solvers, shares = best_runs(times[rows] / cutoff, np.ones(len(rows)), scenario.penalty_factor)
        runs = named_runs(scenario.solvers, solvers, shares * cutoff, cutoff)
        return ConstantPredictor(architecture=super().fit(scenario).architecture | {"runs": runs})
