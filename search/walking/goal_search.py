"""One search from a goal, which may pause after any cell.

A thorough search is A* towards a box around the units that wait for it. A rough one serves one unit: it first crosses
the patches from the unit to the goal, and then comes back over the cells along that way.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from selector.search.grid.grid import DX, DY, MOVE_COSTS, SQRT2, Grid
from selector.search.jit import inlined, kernel
from selector.search.walking.patches import (
    SEARCH_FIELDS,
    SIDE,
    WALL,
    Patches,
    cell_at,
    find_gaps,
    patch_at,
    trailing_zeros,
)
from selector.search.walking.records import Ground

IDLE, OVER_PATCHES, ALONG_PATCHES, STRAIGHT = range(4)
ROUGH_WEIGHT = 1.5
_PATCH_WORK, _ROUGH_WORK = 4, 2  # what such a step takes, in expansions of a thorough search

# A mark is the search's number, and below it these bits and the direction in which the cell was reached.
CLOSED, WANTED, _NUMBER_SHIFT = 8, 16, 5
_BUCKETS = 1 << 14
_BUCKETS_A_CELL = 4  # of the cheapest ground. Within a bucket the newest entry goes first

_CELL = np.dtype([("cost", np.float32), ("mark", np.uint32)])
_ENTRY = np.dtype([("x", np.int16), ("y", np.int16), ("next", np.uint32)])
_STATUS = np.dtype(
    [
        *((name, np.int64) for name in ("number", "phase", "goal_x", "goal_y")),
        *((name, np.int64) for name in ("left", "top", "right", "bottom")),  # the box that it aims at
        *((name, np.int64) for name in ("lowest", "queued", "spare", "used")),  # of the queue
        *((name, np.float64) for name in ("weight", "scale")),  # a key is (cost + weight x distance) x scale
    ]
)


class GoalSearch(NamedTuple):
    """The queue is a ring of `buckets`, lists of `entries`. Keys a ring apart share one, and lose their order."""

    cells: np.ndarray
    buckets: np.ndarray
    entries: np.ndarray
    status: np.ndarray
    cheapest: float
    usual_cost: float


def blank_goal_search(grid: Grid) -> GoalSearch:
    """Each pair of neighbours queues an entry once at most. What is never touched takes no memory."""
    size, usual = len(grid.moves), 1.0 if grid.costs is None else 1 / (1 / grid.costs[grid.open]).mean()
    arrays = np.zeros(size, _CELL), np.zeros(_BUCKETS, np.uint32), np.zeros(4 * size, _ENTRY)
    return GoalSearch(*arrays, np.zeros(1, _STATUS), grid.cheapest, float(usual))


def search_state(search: GoalSearch, patches: Patches) -> dict[str, np.ndarray]:
    """Only what the present search has touched, and nothing between searches."""
    status = search.status[0]
    if status["phase"] == IDLE:
        return {}
    number = int(status["number"])
    seen, crossed = (
        np.flatnonzero(x["mark"] >> _NUMBER_SHIFT == number) for x in (search.cells, patches.records)
    )
    arrays = {"seen": seen.astype(np.int32), "cells": search.cells[seen], "status": search.status}
    arrays |= {"crossed": crossed, "patches": patches.records[crossed]}
    filled = np.flatnonzero(search.buckets)
    return arrays | {
        "queue": np.stack([filled, search.buckets[filled]]),
        "entries": search.entries[: status["used"]],
    }


def restore_search(search: GoalSearch, patches: Patches, state: Mapping[str, np.ndarray]) -> None:
    """Into a blank search, and the patches of the same walls."""
    if "status" not in state:
        return
    search.cells[state["seen"]], search.status[:] = state["cells"], state["status"]
    search.buckets[state["queue"][0]], search.entries[: len(state["entries"])] = (
        state["queue"][1],
        state["entries"],
    )
    for name in SEARCH_FIELDS:
        patches.records[name][state["crossed"]] = state["patches"][name]


@inlined
def _distance(ground: Ground, across: Any, down: Any) -> float:
    return max(across, down) + (SQRT2 - 1 if ground.diagonals else 1.0) * min(across, down)


@inlined
def _empty_queue(search: GoalSearch) -> None:
    status = search.status[0]
    search.buckets[:] = 0
    status.lowest, status.queued, status.spare, status.used = 1 << 62, 0, 0, 1


@inlined
def _push(search: GoalSearch, status: Any, value: float, x: int, y: int) -> None:
    key, index = np.int64(value * status.scale), status.spare
    if index:
        status.spare = search.entries[np.uintp(index)].next
    else:
        index, status.used = status.used, status.used + 1
    entry, bucket = search.entries[np.uintp(index)], np.uintp(key & _BUCKETS - 1)
    entry.x, entry.y, entry.next = x, y, search.buckets[bucket]
    search.buckets[bucket], status.lowest, status.queued = index, min(status.lowest, key), status.queued + 1


@inlined
def _pop(search: GoalSearch, status: Any) -> tuple[Any, Any, int]:
    """With the work of passing empty buckets."""
    lowest = before = status.lowest
    while search.buckets[np.uintp(lowest & _BUCKETS - 1)] == 0:
        lowest += 1
    bucket = np.uintp(lowest & _BUCKETS - 1)
    index = search.buckets[bucket]
    entry = search.entries[index]
    search.buckets[bucket], entry.next, status.spare = entry.next, status.spare, index
    status.lowest, status.queued = lowest, status.queued - 1
    return np.int64(entry.x), np.int64(entry.y), lowest - before >> 6


@inlined
def is_closed(search: GoalSearch, cell: Any) -> bool:
    """Then its way to the goal is known."""
    mark = search.cells[cell].mark
    return mark >> _NUMBER_SHIFT == search.status[0].number and mark & CLOSED != 0


@inlined
def _start_from_goal(search: GoalSearch, stride: int, phase: int) -> None:
    status = search.status[0]
    _empty_queue(search)
    root = search.cells[cell_at(stride, status.goal_x, status.goal_y)]
    root.cost, root.mark, status.phase = 0.0, status.number << _NUMBER_SHIFT, phase
    _push(search, status, 0.0, status.goal_x, status.goal_y)


@kernel
def begin_search(search: GoalSearch, patches: Patches, walker: Any, rough: bool) -> None:
    """From a walker's goal. A thorough search is then to be aimed."""
    status = search.status[0]
    if status.number + 1 >> 32 - _NUMBER_SHIFT:
        for cell in search.cells:
            cell.mark = 0
        for record in patches.records:
            record.mark = 0
        status.number = 0
    status.number, status.goal_x, status.goal_y = status.number + 1, walker.goal_x, walker.goal_y
    status.left, status.right, status.top, status.bottom = walker.x, walker.x, walker.y, walker.y
    if rough:
        status.phase, status.weight = OVER_PATCHES, ROUGH_WEIGHT * search.usual_cost
        status.scale, patch = 1 / search.usual_cost, patches.records[patch_at(patches, walker.x, walker.y)]
        patch.mark, patch.entry_cost = status.number << _NUMBER_SHIFT, 0.0
        patch.entry_x, patch.entry_y, patch.before_x, patch.before_y = walker.x, walker.y, walker.x, walker.y
        _empty_queue(search)
        _push(search, status, 0.0, walker.x, walker.y)
    else:
        status.weight, status.scale = search.cheapest, _BUCKETS_A_CELL / search.cheapest
        _start_from_goal(search, patches.stride, STRAIGHT)


@inlined
def _crossing(gap: np.ndarray, x: Any, y: Any, goal_x: int, goal_y: int) -> tuple[int, int]:
    """The cell of a gap that is nearest to the straight way from x, y to the goal."""
    if gap[1] == gap[3] and (gap[1] - x) * (goal_x - gap[1]) > 0:
        y += np.int64((goal_y - y) * (gap[1] - x) / (goal_x - x))
    elif gap[2] == gap[4] and (gap[2] - y) * (goal_y - gap[2]) > 0:
        x += np.int64((goal_x - x) * (gap[2] - y) / (goal_y - y))
    return min(max(x, gap[1]), gap[3]), min(max(y, gap[2]), gap[4])


@kernel
def cross_patches(search: GoalSearch, ground: Ground, patches: Patches, credit: int) -> int:
    """A* over patches, each taken where it is entered. Gives the credit that is left."""
    status, records = search.status[0], patches.records
    seen, goal_x, goal_y = status.number << _NUMBER_SHIFT, status.goal_x, status.goal_y
    last = records[patch_at(patches, goal_x, goal_y)]
    while credit > 0 and status.queued and last.mark != seen | CLOSED:
        x, y, passed = _pop(search, status)
        number = patch_at(patches, x, y)
        patch = records[number]
        if patch.mark != seen or patches.terrain[cell_at(ground.stride, x, y)] == WALL:
            continue
        patch.mark, credit = seen | CLOSED, credit - _PATCH_WORK - passed
        x, y = np.int64(patch.entry_x), np.int64(patch.entry_y)
        for index in range(find_gaps(patches, number)):
            other = records[patches.gaps[index, 0]]
            if other.mark == seen | CLOSED:
                continue
            next_x, next_y = _crossing(patches.gaps[index], x, y, goal_x, goal_y)
            cost = patch.entry_cost + patch.cost * _distance(ground, abs(next_x - x), abs(next_y - y))
            value = cost + search.usual_cost * _distance(ground, abs(next_x - goal_x), abs(next_y - goal_y))
            rest = _distance(ground, abs(other.entry_x - goal_x), abs(other.entry_y - goal_y))
            if other.mark != seen or value < other.entry_cost + search.usual_cost * rest:
                other.mark, other.entry_cost, other.entry_x, other.entry_y = seen, cost, next_x, next_y
                other.before_x, other.before_y = x, y
                _push(search, status, value, next_x, next_y)
    if credit > 0:
        status.scale = 2 / search.usual_cost
        _start_from_goal(search, patches.stride, ALONG_PATCHES)
    return credit


@inlined
def _estimate(status: Any, ground: Ground, patches: Patches, along_patches: bool, x: int, y: int) -> float:
    if not along_patches:
        across = max(max(status.left - x, x - status.right), 0)
        return status.weight * _distance(ground, across, max(max(status.top - y, y - status.bottom), 0))
    patch = patches.records[np.uintp(patch_at(patches, x, y))]
    if patch.mark >> _NUMBER_SHIFT != status.number:
        return -1.0
    # Heading for where the way entered the patch before cuts the corner at this one's entry.
    ahead = _distance(ground, abs(x - patch.before_x), abs(y - patch.before_y))
    ahead -= _distance(ground, abs(patch.entry_x - patch.before_x), abs(patch.entry_y - patch.before_y))
    ahead = max(ahead, _distance(ground, abs(x - patch.entry_x), abs(y - patch.entry_y)) / 2)
    return ROUGH_WEIGHT * (patch.entry_cost + patch.cost * ahead)


@kernel
def aim_search(search: GoalSearch, ground: Ground, patches: Patches, box: tuple[int, int, int, int]) -> None:
    """Sort the queue straight towards a box: its left, top, right and bottom."""
    status = search.status[0]
    points = np.empty((status.queued, 2), np.int64)
    for index in range(len(points)):
        points[index, 0], points[index, 1], _ = _pop(search, status)
    status.left, status.top, status.right, status.bottom = box
    status.phase, status.lowest = STRAIGHT, 1 << 62
    for index in range(len(points) - 1, -1, -1):
        x, y = points[index, 0], points[index, 1]
        cell = search.cells[cell_at(ground.stride, x, y)]
        if not cell.mark & CLOSED:
            _push(search, status, cell.cost + _estimate(status, ground, patches, False, x, y), x, y)


@inlined
def _length(costs: np.ndarray, cell: Any, other: Any, direction: Any) -> float:
    return MOVE_COSTS[direction] * ((costs[cell] + costs[other]) * 0.5 if len(costs) else 1.0)


@inlined
def _expand(
    search: GoalSearch, ground: Ground, patches: Patches, along_patches: bool, wanted: int, credit: int
) -> int:
    status, cells, stride, costs = search.status[0], search.cells, ground.stride, ground.costs
    seen = status.number << _NUMBER_SHIFT
    while credit > 0 and wanted and status.queued:
        x, y, passed = _pop(search, status)
        cell = cell_at(stride, x, y)
        mark, own, bits = cells[cell].mark, cells[cell].cost, ground.moves[cell]
        if mark & CLOSED:
            continue
        cells[cell].mark, wanted = mark | CLOSED, wanted - (mark & WANTED != 0)
        credit -= passed + (_ROUGH_WORK if along_patches else 1)
        better = 0  # found without a branch, since the processor can't guess which neighbours they are
        for direction in range(8):
            other = np.uintp(np.int64(cell) + DY[direction] * stride + DX[direction])
            known, cost = cells[other], np.float32(own + _length(costs, cell, other, direction))
            better |= ((known.mark < seen) | (known.mark & CLOSED == 0) & (cost < known.cost)) << direction
        better &= bits
        while better:
            way, better = np.uintp(trailing_zeros(better)), better & better - 1
            next_x, next_y = x + DX[way], y + DY[way]
            other = cell_at(stride, next_x, next_y)
            known, cost = cells[other], np.float32(own + _length(costs, cell, other, way))
            known.cost, known.mark = cost, seen | known.mark & WANTED | np.int64(way)
            rest = _estimate(status, ground, patches, along_patches, next_x, next_y)
            if along_patches and rest < 0:  # ground off the patches that were crossed is a last resort
                rest = status.lowest / status.scale + 2 * SIDE * status.weight - cost
            _push(search, status, cost + rest, next_x, next_y)
    return credit


@kernel
def expand_cells(search: GoalSearch, ground: Ground, patches: Patches, wanted: int, credit: int) -> int:
    """Go on until `wanted` cells with that mark are closed, or no credit or cell is left. Gives the credit."""
    if search.status[0].phase == ALONG_PATCHES:
        return _expand(search, ground, patches, True, wanted, credit)
    return _expand(search, ground, patches, False, wanted, credit)
