"""A problem to show a gate on, picked by a rule so that it is a fair example."""

from collections.abc import Sequence

import numpy as np

from selector.models.model import Model
from selector.search.grid.problems import GridProblems


def typical_gain(gate: Model, groups: Sequence[GridProblems], rival: str) -> GridProblems:
    """The median of those on which the gate at least halves the travel of its agent `rival`; else its best."""
    costs = np.stack(
        [gate.kind.solvers.run(groups, agent, {}, stop=None)["cost"] for agent in gate.agents], axis=1
    )
    choices = np.concatenate([gate.scores(group) for group in groups]).argmin(axis=1)
    change = costs[np.arange(len(costs)), choices] / costs[:, gate.agents.index(rival)]
    places = [(group, row) for group in groups for row in range(len(group))]
    group, row = places[np.argsort(change, kind="stable")[(change <= 0.5).sum() // 2]]
    return group.take(slice(row, row + 1))
