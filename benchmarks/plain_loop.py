"""LRTA* as a plain numba loop, for `kernel_speed` to compare with: one walker, and no vectors.

It has flat padded arrays and a move mask for each cell, computes a cell's h0 when it first sees the cell, and
resets only those cells. Each agent gets a loop of its own, with only its blocks and its numbers compiled in.
"""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from selector.maps.portfolios import ANXIOUS, CALM, ONE_HANDED
from selector.search.grid.grid import DX, DY
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.state import DIAGONAL_EXTRA, STEP_COSTS, UNIT

AGENTS = ("lrta+avoid", "lrta", CALM, ANXIOUS, ONE_HANDED)
_ONE_ARC = np.array([(ring & ~(ring << 1 | ring >> 7)).bit_count() <= 1 for ring in range(256)])
_LEFT_WALL = np.array([~(ring << 1 | ring >> 7) & 0xFF for ring in range(256)])
_UNSEEN, _PRUNED = -1.0, np.inf


@cache
def _loop(name: str) -> Callable[..., None]:
    agent = parse_agent(name)
    avoids, prunes, anxious, follows = agent.avoid, agent.prune, agent.anxious, agent.follow
    (rate, decay, span), hug = agent.anxiety or (0.0, 0.0, 0.0), agent.hug

    @numba.njit(error_model="numpy")
    def walk_all(
        moves: np.ndarray,
        stride: int,
        starts: np.ndarray,
        goals: np.ndarray,
        max_steps: int,
        h: np.ndarray,
        learned: np.ndarray,
        touched: np.ndarray,
        steps: np.ndarray,
    ) -> None:
        for problem in range(len(starts)):
            cell, goal = starts[problem], goals[problem]
            dx, dy = cell % stride - goal % stride, cell // stride - goal // stride
            h[cell] = max(abs(dx), abs(dy)) * UNIT + min(abs(dx), abs(dy)) * DIAGONAL_EXTRA
            touched[0], count, taken, anxiety, closest = cell, 1, 0, 0.0, dx * dx + dy * dy
            while cell != goal and taken < max_steps:
                here = np.uintp(cell)
                mask, ring, lowest_f, best, best_f, best_learned = moves[here], 0, np.inf, 0, np.inf, np.inf
                for direction in range(8):
                    if not mask >> direction & 1:
                        continue
                    other = np.uintp(cell + DY[direction] * stride + DX[direction])
                    if h[other] < 0.0:
                        across, down = abs(dx + DX[direction]), abs(dy + DY[direction])
                        h[other] = max(across, down) * UNIT + min(across, down) * DIAGONAL_EXTRA
                        touched[np.uintp(count)] = other
                        count += 1
                    f = h[other] + STEP_COSTS[direction]
                    if prunes:
                        ring |= (f < _PRUNED) << direction
                    if avoids:
                        lowest_f = min(lowest_f, f)
                        if learned[other] < best_learned or (learned[other] == best_learned and f < best_f):
                            best, best_f, best_learned = direction, f, learned[other]
                    elif f < lowest_f:
                        best, lowest_f = direction, f
                if follows and dx * dx + dy * dy <= closest:
                    anxiety, closest = 0.0, dx * dx + dy * dy
                if anxious:
                    stress = (learned[here] + max(lowest_f - h[here], 0.0) if follows else learned[here]) / h[
                        here
                    ]
                    if stress >= span:
                        stress = learned[here] = 0.0
                    anxiety = max(anxiety - decay * UNIT, 0.0) + stress * (rate * UNIT)
                    if follows and anxiety > 0.0:
                        best_f, pull, beside = (
                            lowest_f,
                            np.rint(anxiety * hug),
                            ring & _LEFT_WALL[np.uintp(ring)],
                        )
                        while beside:
                            direction, beside = trailing_zeros(beside), beside & beside - 1
                            other = np.uintp(cell + DY[direction] * stride + DX[direction])
                            f = h[other] + STEP_COSTS[direction] - pull
                            if f < best_f or (f == best_f and direction < best):
                                best, best_f = direction, f
                    lowest_f += np.rint(anxiety)
                if avoids or anxious:
                    learned[here] += max(lowest_f - h[here], 0.0)
                if not prunes:
                    h[here] = max(h[here], lowest_f)
                elif lowest_f > h[here]:
                    h[here] = _PRUNED if _ONE_ARC[np.uintp(ring)] else lowest_f
                cell, dx, dy = cell + DY[best] * stride + DX[best], dx + DX[best], dy + DY[best]
                taken += 1
            steps[problem] = taken
            for other in touched[:count]:
                h[other] = _UNSEEN
                if avoids or anxious:
                    learned[other] = 0.0

    return walk_all


class PlainLoop:
    def __init__(self, problems: GridProblems, max_steps: int) -> None:
        grid, size = problems.grid, len(problems.grid.moves)
        self._task = (
            grid.moves,
            grid.stride,
            grid.cells(problems.starts),
            grid.cells(problems.goals),
            max_steps,
        )
        self._memory = np.full(size, _UNSEEN), np.zeros(size), np.zeros(size, np.uint32)
        self._count = len(problems)

    def steps(self, agent: str) -> np.ndarray:
        """Of each problem, for one of AGENTS."""
        _loop(agent)(*self._task, *self._memory, steps := np.zeros(self._count, np.int64))
        return steps
