"""Many problems, as fast as a core allows."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass

import numpy as np

from selector.search.grid.grid import MAX_SIDE
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import Agent
from selector.search.realtime.engine import Engine
from selector.search.realtime.state import ARRIVED, LANES, TASK, make_tasks, travel_cost

_CELLS_PER_THREAD = 65 << 20  # four lanes on a 4096 x 4096 map, or one on the largest
_BITS = np.arange(MAX_SIDE.bit_length())
_SPREAD_BITS = (np.arange(MAX_SIDE)[:, None] >> _BITS & 1) @ 16**_BITS

_per_thread = threading.local()


@dataclass(frozen=True)
class Walks:
    """One entry a problem. An unsolved run has the cost that it had travelled when it ended.

    `peak_expansions` is the most in any one move. `revisits` counts the steps onto a cell that the walk has been on.
    """

    cost: np.ndarray
    steps: np.ndarray
    outcome: np.ndarray
    expansions: np.ndarray
    peak_expansions: np.ndarray
    revisits: np.ndarray

    @property
    def solved(self) -> np.ndarray:
        return self.outcome == ARRIVED


class Batch:
    """Problems on one or several maps, laid out once for any number of agents."""

    def __init__(self, groups: Sequence[GridProblems], *, max_steps: int | np.ndarray | None = None) -> None:
        self.optimal = np.concatenate([group.optimal for group in groups])
        kinds = [(group.grid.diagonals, group.grid.costs is None) for group in groups]
        self._parts: list[tuple[np.ndarray, _AlikeMaps]] = []
        for kind in dict.fromkeys(kinds):
            rows = np.repeat([other == kind for other in kinds], [len(group) for group in groups])
            caps = None if max_steps is None else np.broadcast_to(max_steps, rows.shape)[rows]
            alike = [group for group, other in zip(groups, kinds, strict=True) if other == kind]
            self._parts.append((rows, _AlikeMaps(alike, caps)))

    def run(self, agent: Agent, *, stop: threading.Event | None = None) -> Walks:
        """Setting `stop` raises CancelledError."""
        done = np.empty(len(self.optimal), TASK)
        for rows, part in self._parts:
            done[rows] = part.run(agent, stop)
        return Walks(
            travel_cost(done["steps"], done["straight_steps"], done["surcharge"]),
            *(done[name] for name in ("steps", "outcome", "expansions", "peak_expansions", "revisits")),
        )


class _AlikeMaps:
    """Problems on maps that agree in their moves and in having terrain, so that one engine walks them all."""

    def __init__(self, groups: Sequence[GridProblems], max_steps: np.ndarray | None) -> None:
        grids = list(dict.fromkeys(group.grid for group in groups))
        offsets = dict(zip(grids, np.cumsum([0] + [len(grid.moves) for grid in grids]), strict=False))
        self._moves, self._diagonals = _joined([grid.moves for grid in grids]), grids[0].diagonals
        costs = [grid.flat_costs for grid in grids if grid.flat_costs is not None]
        self._costs = _joined(costs) if costs else None
        self._width, self._height = max(grid.width for grid in grids), max(grid.height for grid in grids)
        tasks = np.concatenate([make_tasks(g.grid, g.starts, g.goals, offsets[g.grid]) for g in groups])
        if max_steps is not None:
            tasks["max_steps"] = max_steps
        # Large maps go first, and the shorter half of a map's problems last, so that the lanes run dry together.
        sizes = np.repeat([group.grid.free.size for group in groups], [len(group) for group in groups])
        short = np.concatenate([2 * np.argsort(np.argsort(group.optimal)) < len(group) for group in groups])
        self._order = np.lexsort((_z_order(tasks), short, tasks["map_offset"], -sizes))
        self._tasks = tasks[self._order]

    def run(self, agent: Agent, stop: threading.Event | None) -> np.ndarray:
        lanes = max(min(LANES, _CELLS_PER_THREAD // (self._width * self._height), len(self._tasks)), 1)
        # Walks leave the arrays blank, so a thread reuses them and a short problem never pays for
        # its map. An interrupted run doesn't hand them back.
        engine = Engine(
            agent,
            self._moves,
            self._width,
            self._height,
            lanes,
            _per_thread.__dict__.pop("spare", None),
            costs=self._costs,
            diagonals=self._diagonals,
            counts_revisits=True,
        )
        tasks = self._tasks.copy()
        while engine.advance(tasks):
            if stop is not None and stop.is_set():
                raise CancelledError
        _per_thread.spare = engine.knowledge
        return tasks[np.argsort(self._order)]


def _z_order(tasks: np.ndarray) -> np.ndarray:
    """Problems with nearby ends walk much the same cells, so in this order they find them in the cache."""
    ends = np.stack([tasks[name] for name in ("start_x", "start_y", "goal_x", "goal_y")], axis=1)
    return _SPREAD_BITS[ends] @ (1, 2, 4, 8)


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
