"""A map whose walls change, as kernels over its padded flat cells: 0 for wall, and else the terrain's number."""

import numpy as np

from selector.search.grid.grid import DX, DY
from selector.search.jit import inlined, kernel
from selector.search.realtime.state import STUCK, WALKING
from selector.search.walking.records import WALLED_OFF, Ground

WALL, LAND, WATER = range(3)


@kernel
def mend_moves(ground: Ground, terrain: np.ndarray, changed: int) -> None:
    stride = ground.stride
    for row in range(changed - stride, changed + stride + 1, stride):
        for cell in range(row - 1, row + 2):
            own, bits = terrain[cell], 0
            for direction in range(8 if own != WALL else 0):
                across, down = cell + DX[direction], cell + DY[direction] * stride
                is_open = terrain[across] == terrain[down] == terrain[down + DX[direction]] == own
                if is_open and (ground.diagonals or DX[direction] * DY[direction] == 0):
                    bits |= 1 << direction
            ground.moves[cell] = bits


@inlined
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def find_regions(terrain: np.ndarray, stride: int, starts: np.ndarray, parents: np.ndarray) -> int:
    """Join runs of like cells with those above them, which is several times faster than a flood. Counts the runs.

    A diagonal needs both cells beside it, so it joins nothing that straight moves don't.
    """
    count, starts[0] = 1, 0
    for cell in range(1, len(terrain)):
        starts[np.uintp(count)] = cell
        count += terrain[np.uintp(cell)] != terrain[np.uintp(cell - 1)]
    starts[count], above = len(terrain), 0
    for run in range(count):
        parents[run], own = run, terrain[starts[run]]
        if own == WALL:
            continue
        while starts[above + 1] <= starts[run] - stride:
            above += 1
        other = above
        while starts[other] < starts[run + 1] - stride:
            if terrain[starts[other]] == own:
                first, second = _root(parents, other), _root(parents, run)
                parents[max(first, second)] = min(first, second)
            other += 1
    return count


@kernel
def mark_walled_off(
    walkers: np.ndarray, rows: np.ndarray, stride: int, starts: np.ndarray, parents: np.ndarray
) -> None:
    """Stop those that no path joins to their goal, and let the others go on."""
    for number in rows:
        walker = walkers[number]
        if walker.outcome in (WALKING, STUCK, WALLED_OFF):
            goal = (walker.goal_y + 1) * stride + walker.goal_x + 1
            here = _root(parents, np.searchsorted(starts, walker.cell, side="right") - 1)
            there = _root(parents, np.searchsorted(starts, goal, side="right") - 1)
            walker.outcome = WALKING if here == there else WALLED_OFF


class Regions:
    def __init__(self, terrain: np.ndarray, stride: int) -> None:
        self._terrain, self._stride, self._count = terrain, stride, 0
        self._starts, self._parents = np.empty((2, len(terrain) + 1), np.int32)

    @property
    def outdated(self) -> bool:
        return self._count == 0

    def outdate(self) -> None:
        self._count = 0

    def mark(self, walkers: np.ndarray, rows: np.ndarray) -> None:
        """Those in `rows`, or after a change of walls all."""
        if self.outdated:
            self._count = find_regions(self._terrain, self._stride, self._starts, self._parents)
            rows = np.arange(len(walkers))
        mark_walled_off(walkers, rows, self._stride, self._starts[: self._count], self._parents)
