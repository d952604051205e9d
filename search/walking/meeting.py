"""A search that grows from the goal towards the walker, a few cells a move, while the walker walks.

It is weighted A* that aims at where the walker lately was. Once the walker stands on a cell that the search has
reached, it follows the costs downhill. In the search's tiles `learned` is 1 + the cost to the goal, and `memory`
marks the expanded cells.
"""

from typing import Any

import numpy as np

from selector.search.grid.grid import DX, DY, SQRT2
from selector.search.jit import inlined
from selector.search.walking.records import Ground, move_cost
from selector.search.walking.tiles import (
    WINDOW_CENTRE,
    WINDOW_STRIDE,
    Tiles,
    claim,
    find,
    forget,
    place_in_tile,
    read_around,
)

QUEUED = np.dtype([("key", np.float64), ("cost", np.float32), ("x", np.int16), ("y", np.int16)])
_DRIFT = 12  # cells that the walker may stray before the queue is sorted towards it again
_NEARER_FIRST = 1 + 1e-6  # on the estimate, to break ties
_TOLERANCE = 1e-7


@inlined
def _estimate(walker: Any, ground: Ground, weight: float, x: int, y: int) -> float:
    across, down = abs(x - walker.aim_x), abs(y - walker.aim_y)
    extra = SQRT2 - 1 if ground.diagonals else 1.0
    return (max(across, down) + extra * min(across, down)) * weight * _NEARER_FIRST


@inlined
def _put(queue: np.ndarray, hole: int, key: float, cost: float, x: int, y: int) -> None:
    entry = queue[hole]
    entry.key, entry.cost, entry.x, entry.y = key, cost, x, y


@inlined
def _push(queue: np.ndarray, hole: int, key: float, cost: float, x: int, y: int) -> None:
    while hole > 0 and queue[hole - 1 >> 1].key > key:
        queue[hole] = queue[hole - 1 >> 1]
        hole = hole - 1 >> 1
    _put(queue, hole, key, cost, x, y)


@inlined
def _drop_first(queue: np.ndarray, size: int) -> None:
    """`size` is what remains."""
    last, hole = queue[size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += child + 1 < size and queue[child + 1].key < queue[child].key
        if queue[child].key >= last.key:
            break
        queue[hole], hole = queue[child], child
    queue[hole] = last


@inlined
def search_on(
    walker: Any, store: int, queue: np.ndarray, ground: Ground, tiles: Tiles, budget: int, weight: float
) -> int:
    """Expand up to `budget` cells, and say how many. Stops early on meeting the walker, or with nothing left."""
    if tiles.firsts[store] == 0:
        x, y = walker.goal_x, walker.goal_y
        claim(tiles, store, x, y).learned[place_in_tile(x, y)] = 1.0
        _put(queue, 0, 0.0, 1.0, x, y)
        walker.queued, walker.aim_x, walker.aim_y = 1, walker.x, walker.y
    if max(abs(walker.x - walker.aim_x), abs(walker.y - walker.aim_y)) >= _DRIFT:
        walker.aim_x, walker.aim_y = walker.x, walker.y
        for index in range(walker.queued):
            cost, x, y = queue[index].cost, queue[index].x, queue[index].y
            _push(queue, index, cost + _estimate(walker, ground, weight, x, y), cost, x, y)
    spent = 0
    walker.met = (
        tiles.pool[find(tiles, store, walker.x, walker.y)].learned[place_in_tile(walker.x, walker.y)] > 0
    )
    while spent < budget and walker.queued and not walker.met:
        x, y = queue[0].x, queue[0].y
        walker.queued -= 1
        _drop_first(queue, walker.queued)
        tile, place = claim(tiles, store, x, y), place_in_tile(x, y)
        if tile.memory[place]:
            continue
        tile.memory[place], spent = 1.0, spent + 1
        cell = (y + 1) * ground.stride + x + 1
        for direction in range(8):
            if ground.moves[cell] >> direction & 1:
                next_x, next_y = x + DX[direction], y + DY[direction]
                cost = tile.learned[place] + move_cost(ground, cell, direction)
                other, spot = claim(tiles, store, next_x, next_y), place_in_tile(next_x, next_y)
                if other.learned[spot] == 0.0 or cost < other.learned[spot] - _TOLERANCE:
                    other.learned[spot] = cost
                    key = cost + _estimate(walker, ground, weight, next_x, next_y)
                    if not other.memory[spot]:
                        _push(queue, walker.queued, key, cost, next_x, next_y)
                        walker.queued += 1
                    walker.met |= next_x == walker.x and next_y == walker.y
    return spent


@inlined
def downhill(walker: Any, store: int, ground: Ground, tiles: Tiles, window: np.ndarray) -> int:
    """The direction of the cheapest known way to the goal. If a new wall has cut it, -1, and the search starts over."""
    read_around(tiles, store, walker.x, walker.y, window)
    best, least = -1, np.inf
    for direction in range(8):
        known = window[WINDOW_CENTRE + DY[direction] * WINDOW_STRIDE + DX[direction]]
        if ground.moves[walker.cell] >> direction & 1 and 0.0 < known < window[WINDOW_CENTRE]:
            cost = known + move_cost(ground, walker.cell, direction)
            if cost < least - _TOLERANCE:
                best, least = direction, cost
    if best < 0:
        forget(tiles, store)
        walker.met, walker.queued, walker.leg_end = False, 0, walker.steps
    return best
