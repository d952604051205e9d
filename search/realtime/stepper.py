"""An agent for game loops: one move a call, on a map whose walls may change."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.grid import Point, as_point, move_masks
from selector.search.grid.map_file import MapLike, load_map
from selector.search.realtime.agent import Agent, parse_agent
from selector.search.realtime.engine import Engine
from selector.search.realtime.state import STUCK, WALKING, make_tasks, travel_cost

_RESTORED_PER_MOVE = 256


class Stepper:
    """Walks as `solve` does, with work a move that is bounded by the agent's lookahead, not by the map.

    A copy, shallow or deep or pickled, walks on by itself from where the original stood.
    """

    def __init__(
        self, map: MapLike, start: Sequence[int], goal: Sequence[int], *, agent: str | Agent
    ) -> None:
        whole = load_map(map)
        self._position, self._goal = whole.endpoints(start, goal)
        self._grid = grid = whole.terrain_at(self._position)
        self._framed = np.pad(grid.free, 2)
        self._agent = parse_agent(agent)
        self._engine = Engine(
            self._agent,
            grid.moves.copy(),
            grid.width,
            grid.height,
            costs=grid.flat_costs,
            diagonals=grid.diagonals,
        )
        self._rule = self._engine.rule
        self._tasks = make_tasks(grid, np.array([self._position]), np.array([self._goal]))
        self._tasks["max_steps"] = np.iinfo(np.int64).max
        self._trail = np.empty(1, np.int64)
        self._left_to_restore = 0
        self._engine.advance(self._tasks, self._trail[:0])  # compiles now rather than in the first frame

    def __copy__(self) -> "Stepper":
        return copy.deepcopy(self, {id(self._grid): self._grid})

    @property
    def _walker(self) -> Any:
        return self._engine.walkers[0]  # a view, which a copy would cut off from the engine if it were kept

    @property
    def position(self) -> Point:
        return self._position

    @property
    def arrived(self) -> bool:
        return self._position == self._goal

    @property
    def stuck(self) -> bool:
        """No move is left, or hill climbing has come back to a cell. Changing a wall clears this."""
        return bool(self._walker["outcome"][0] == STUCK)

    @property
    def steps(self) -> int:
        return int(self._walker["steps"][0])

    @property
    def cost(self) -> float:
        return float(
            travel_cost(*(self._walker[name][0] for name in ("steps", "straight_steps", "surcharge")))
        )

    def move(self) -> Point:
        """Take one step and return the new position. An agent that has arrived or is stuck stays put."""
        if not (self.arrived or self.stuck):
            restoring = self._left_to_restore > 0
            if restoring:
                self._restore_some()
            self._engine.rule = self._rule._replace(prune=False) if restoring else self._rule
            self._engine.advance(self._tasks, self._trail)
            # A lookahead may be hemmed in by pruned cells that have yet to return.
            if self._left_to_restore and self._agent.base == "lss" and self.stuck:
                self._walker["outcome"][0] = WALKING
            y, x = divmod(int(self._trail[0]), self._grid.stride)
            self._position = x - 1, y - 1
        return self._position

    def set_wall(self, cell: Sequence[int], blocked: bool = True) -> None:
        """Raise a wall on a cell, or with `blocked=False` clear it."""
        x, y = point = as_point(cell, "cell")
        if not self._grid.contains(point):
            raise InputError(f"The cell {x},{y} is outside the {self._grid.width} x {self._grid.height} map.")
        if blocked and point == self._position:
            raise InputError(f"The agent stands on {x},{y}. Raise the wall after it has moved on.")
        if self._framed[y + 2, x + 2] != blocked:
            return
        self._framed[y + 2, x + 2] = not blocked
        moves = self._engine.moves.reshape(-1, self._grid.stride)
        moves[y : y + 3, x : x + 3] = move_masks(self._framed[y : y + 5, x : x + 5], self._grid.diagonals)
        self._engine.drop_plan()
        if self.stuck:
            self._walker["outcome"][0] = WALKING
        # A cell was expendable among the old walls; among the new ones it may be the only way.
        if self._left_to_restore == 0 and (self._rule.prune or not self._rule.learns):
            self._left_to_restore = int(self._walker["touched_end"][0])

    def _restore_some(self) -> None:
        """Bring back pruned cells, or forget a hill climber's visits: those next to the agent, and a few more."""
        learned, memory, touched, stride = self._engine.knowledge
        first = max(self._left_to_restore - _RESTORED_PER_MOVE, 0)
        nearby = self._walker["slot"][0] + np.add.outer([-stride, 0, stride], [-1, 0, 1]).ravel()
        slots = np.concatenate([touched[first : self._left_to_restore], nearby])
        learned[slots] = np.abs(learned[slots])
        if not self._rule.learns:
            memory[slots] = 0.0
            self._walker["touched_end"][0] = first
        self._left_to_restore = first
