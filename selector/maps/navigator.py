"""One unit for a game loop, walked by any agent or model."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.maps.crowd import Crowd
from selector.models.model import ModelLike, model_for
from selector.search.grid.grid import Grid, Point, as_point
from selector.search.grid.map_file import MapLike, load_map
from selector.search.grid.problems import GridProblems
from selector.search.grid.reading import CostsLike, WallLike
from selector.search.realtime.agent import Agent, parse_agent
from selector.search.realtime.short_names import spelled_out
from selector.search.realtime.stepper import Stepper


class Navigator:
    """One move a call. A copy, shallow or deep or pickled, walks on by itself.

    With an `agent` or a `model` it walks as `solve` does. With neither, or with a `budget`, it is a `Crowd` of one.
    """

    def __init__(
        self,
        map: MapLike,
        start: Sequence[int],
        goal: Sequence[int],
        *,
        agent: str | Agent | None = None,
        model: ModelLike | None = None,
        budget: int | None = None,
        wall: WallLike | None = None,
        costs: CostsLike | None = None,
        moves: int | None = None,
    ) -> None:
        if agent is not None and model is not None:
            raise InputError("Give an agent or a model, not both.")
        self._grid = grid = load_map(map, wall=wall, costs=costs, moves=moves)
        start, goal = grid.endpoints(start, goal)
        self._agent = agent and spelled_out(str(agent))
        self._model = None if model is None else model_for("grid", model).name
        self._walls: dict[Point, bool] = {}
        if budget not in (None, 0) or (agent is None and model is None):
            crowd = Crowd(grid, model, agent=agent, budget=budget)
            self._unit: Any = _Loner(crowd, start, goal, keeps_its_guide=True)
        else:
            self._unit = self._unit_for(grid, start, goal)

    def __copy__(self) -> "Navigator":
        return copy.deepcopy(self, {id(self._grid): self._grid})

    @property
    def position(self) -> Point:
        return self._unit.position

    @property
    def arrived(self) -> bool:
        return self._unit.arrived

    @property
    def stuck(self) -> bool:
        """It has found that it can't go on. Changing a wall may clear this."""
        return self._unit.stuck

    @property
    def steps(self) -> int:
        return self._unit.steps

    @property
    def cost(self) -> float:
        return self._unit.cost

    def move(self) -> Point:
        """Take one step and return the new position. One that has arrived or is stuck stays put."""
        return self._unit.move()

    def set_wall(self, cell: Sequence[int], blocked: bool = True) -> None:
        """Raise a wall on a cell, or with `blocked=False` clear it."""
        self._unit.set_wall(cell, blocked)
        self._walls[as_point(cell, "cell")] = bool(blocked)

    def set_goal(self, goal: Sequence[int]) -> None:
        """Head for another goal from here, among the present walls. `steps` and `cost` start again from 0."""
        if isinstance(self._unit, _Loner) and self._unit.keeps_its_guide:
            self._unit.set_goal(goal)
            return
        if self._walls:
            grid = self._grid.terrain_at(self.position)
            free = grid.free.copy()
            for (x, y), blocked in self._walls.items():
                free[y, x] = not blocked
            self._grid, self._walls = replace(grid, free=free), {}
        self._unit = self._unit_for(self._grid, *self._grid.endpoints(self.position, goal))

    def _unit_for(self, grid: Grid, start: Point, goal: Point) -> Any:
        agent = self._agent
        if agent is None:
            if (gate := model_for("grid", self._model)).steering:
                return _Loner(Crowd(grid, gate), start, goal, keeps_its_guide=True)
            problem = GridProblems(grid, np.array([start]), np.array([goal]), np.full(1, np.nan))
            agent = gate.agents[gate.scores(problem).argmin()]
        if parse_agent(agent).meet is None:
            return Stepper(grid, start, goal, agent=agent)
        return _Loner(Crowd(grid, agent=agent), start, goal, keeps_its_guide=self._agent is not None)


class _Loner:
    """A crowd of one, in the shape of an agent's own navigator."""

    def __init__(self, crowd: Crowd, start: Point, goal: Point, *, keeps_its_guide: bool) -> None:
        self._crowd, self.position, self.keeps_its_guide = crowd, start, keeps_its_guide
        crowd.add(start, goal)

    @property
    def arrived(self) -> bool:
        return bool(self._crowd.arrived[0])

    @property
    def stuck(self) -> bool:
        return bool(self._crowd.walled_off[0])

    @property
    def steps(self) -> int:
        return int(self._crowd.steps[0])

    @property
    def cost(self) -> float:
        return float(self._crowd.costs[0])

    def move(self) -> Point:
        ((x, y),) = self._crowd.step().tolist()
        self.position = x, y
        return self.position

    def set_wall(self, cell: Sequence[int], blocked: bool) -> None:
        self._crowd.set_wall(cell, blocked)

    def set_goal(self, goal: Sequence[int]) -> None:
        self._crowd.set_goal(0, goal)
