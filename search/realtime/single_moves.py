"""Moves of a single walker, for the agents that search before they move."""

from typing import Any

import numpy as np

from selector.search.grid.grid import DX, DY, MOVE_COSTS
from selector.search.realtime.inlining import inlined
from selector.search.realtime.state import ARRIVED, CAPPED, STEP_COSTS
from selector.search.realtime.tasks import count_revisit


@inlined
def step_cost(costs: np.ndarray, cell: int, other: int, direction: int) -> float:
    """In UNITs. `costs` is empty on a map without terrain."""
    if len(costs) == 0:
        return STEP_COSTS[direction]
    return np.rint(STEP_COSTS[direction] * ((costs[np.uintp(cell)] + costs[np.uintp(other)]) * 0.5))


@inlined
def charge(walkers: Any, expansions: int) -> None:
    """For all that one move has expanded."""
    walkers.expansions[0] += expansions
    walkers.peak_expansions[0] = max(walkers.peak_expansions[0], expansions)


@inlined
def take_step(walkers: Any, direction: int, stride: int, costs: np.ndarray, seen: np.ndarray) -> None:
    left = walkers.cell[0]
    walkers.slot[0] += DY[direction] * stride + DX[direction]
    walkers.cell[0] += DY[direction] * walkers.map_stride[0] + DX[direction]
    walkers.dx[0] += DX[direction]
    walkers.dy[0] += DY[direction]
    walkers.steps[0] += 1
    walkers.straight_steps[0] += direction & 1
    if len(costs):
        walkers.surcharge[0] += MOVE_COSTS[direction] * ((costs[left] + costs[walkers.cell[0]]) * 0.5 - 1.0)
    count_revisit(walkers, seen)
    if walkers.dx[0] == 0.0 and walkers.dy[0] == 0.0:
        walkers.outcome[0] = ARRIVED
    elif walkers.steps[0] >= walkers.max_steps[0]:
        walkers.outcome[0] = CAPPED
