"""Scenarios from plain arrays."""

from dataclasses import replace

import numpy as np

from selector import Descriptions, Measure, PenalisedTime, Scenario
from selector.scenario.problem_set import ProblemSet


def scenario_of(costs, solvers, cutoff=100.0, seen=None, **fields):
    """`costs` are seconds, or without a cutoff, losses."""
    costs = np.array(costs, float)
    seen = Descriptions.blank(len(costs)) if seen is None else seen
    if cutoff is not None:
        return Scenario.of_times(costs, PenalisedTime(cutoff=cutoff), solvers, seen, **fields)
    plain = Scenario(ProblemSet(seen), tuple(solvers), Measure(), costs, np.zeros(costs.shape, np.int8))
    return replace(plain, **fields)
