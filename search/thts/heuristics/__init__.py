"""Heuristic values of complete actions, as a mean reward a step, so that one value serves any horizon.

Each heuristic writes the value of every listed action, and returns how many steps it looked ahead.
"""

import math

import numpy as np

from selector.search.rddl.program import Program
from selector.search.thts.actions import Actions
from selector.search.thts.hash_table import make_table
from selector.search.thts.heuristics import ids, mean_field, minimal_lookahead, random_walk, uniform
from selector.search.thts.heuristics.base import FRAME, SIGNIFICANT, Heuristic
from selector.search.thts.heuristics.ids import IDS_INSTRUCTIONS, MAX_DEPTH, best_reward
from selector.search.thts.native import Ints, Reals, routine, switch
from selector.search.thts.settings import Settings

__all__ = ["HEURISTICS", "SIGNIFICANT", "Heuristic", "best_reward", "estimate", "make_heuristic"]

HEURISTICS = {
    "uniform": uniform.estimate,
    "random-walk": random_walk.estimate,
    "minimal-lookahead": minimal_lookahead.estimate,
    "ids": ids.estimate,
    "mean-field": mean_field.estimate,
    "frugal-mean-field": mean_field.estimate,  # on another compiled step
}
_estimate = switch(HEURISTICS)


def make_heuristic(
    program: Program, actions: Actions, settings: Settings, listed: int, size: int
) -> Heuristic:
    """`listed` is the most actions in one estimate, and `size` the memo's bytes."""
    machine = actions.machine
    budget = settings.ids_evaluations or max(50, IDS_INSTRUCTIONS // (program.step_size + 100))
    stack_size = max(listed, min(budget, 100_000))
    return Heuristic(
        actions=actions,
        kind=settings.position("heuristic"),
        budget=budget,
        idle_is_best=program.acting_only_costs(),
        memo=make_table(size if settings.heuristic == "ids" else 0),
        states=np.zeros((MAX_DEPTH + 2) * machine.width, np.int64),
        frames=np.zeros(MAX_DEPTH + 1, FRAME),
        stack=np.zeros(stack_size * machine.words, np.int64),
        stack_size=stack_size,
        deeper=np.zeros(listed),
        field=mean_field.make_field(program, machine, settings.heuristic),
    )


@routine
def estimate(heuristic: Heuristic, state: Ints, listed: Ints, count: int, steps: int, values: Reals) -> None:
    """Write the value of each listed action. This may disturb the prepared state of `actions`."""
    heuristic.depth = _estimate(heuristic.kind, heuristic, state, listed, count, steps, values)
    for number in range(count):
        if not math.isfinite(values[number]):  # the search reports a bad reward if it really gets there
            values[number] = 0.0
    heuristic.runs += 1
    heuristic.depths += heuristic.depth
