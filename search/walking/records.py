"""A walker's record, and the map as the walkers' kernels see it."""

from typing import Any, NamedTuple

import numpy as np

from selector.search.grid.grid import DX, DY, MOVE_COSTS
from selector.search.jit import inlined

ABSENT, WALLED_OFF = 4, 5  # beside the outcomes of a single walk

TRAIL_POINTS = 128
RECENT_POINTS = 48
RECENT_SPACING = 4

WALKER = np.dtype(
    [
        *((name, np.int32) for name in ("outcome", "x", "y", "goal_x", "goal_y", "cell")),
        ("agent", np.int32),  # the one that walks whenever no veer does
        ("veering", np.int32),
        ("store", np.int32),  # of what it learns: its own, unless a saved crowd of format 1 pooled it
        ("has_pruned", np.int32),
        ("spacing", np.int32),  # steps between the points of `trail`
        ("closest", np.int32),  # its least squared distance to the goal
        ("closest_step", np.int64),
        ("steps", np.int64),
        ("max_steps", np.int64),
        ("leg_end", np.int64),  # the step at which it asks for another leg
        ("agent_began", np.int64),
        ("cost", np.float64),
        *((name, np.float64) for name in ("anxiety", "lean_x", "lean_y")),
        *((name, np.float32) for name in ("from_x", "from_y", "heading_x", "heading_y")),  # of the last veer
        *((name, np.int64) for name in ("idle_steps", "idle_cell", "revisits", "decisions")),
        # The search from the goal: cells in its queue, the cell that it aims at, and whether it has met the walker.
        *((name, np.int32) for name in ("queued", "aim_x", "aim_y", "met")),
        ("expansions", np.int64),
        ("peak_expansions", np.int64),
        ("deciding", np.int64),  # the expansions that a decision adds to the next move
        ("paid_at", np.int64),  # until this step, the budget goes to the last decision
    ],
    align=True,
)

# Apart from the walker, whose record a crowd reads in every frame.
HISTORY = np.dtype(
    [
        ("recent", np.int16, (RECENT_POINTS, 2)),  # a ring of the last points, RECENT_SPACING steps apart
        ("trail", np.int16, (TRAIL_POINTS, 2)),  # the whole walk, thinned whenever it is full
    ]
)


class Ground(NamedTuple):
    """Over padded flat cells. `costs` is empty where all are 1."""

    moves: np.ndarray
    costs: np.ndarray
    stride: int
    diagonals: bool


@inlined
def own_store(number: int) -> int:
    return 3 * number


@inlined
def search_store(number: int) -> int:
    return 3 * number + 1


@inlined
def neighbour(ground: Ground, cell: Any, direction: int) -> int:
    return cell + DY[direction] * ground.stride + DX[direction]


@inlined
def move_cost(ground: Ground, cell: Any, direction: int) -> float:
    if len(ground.costs) == 0:
        return MOVE_COSTS[direction]
    return MOVE_COSTS[direction] * (ground.costs[cell] + ground.costs[neighbour(ground, cell, direction)]) / 2
