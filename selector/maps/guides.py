"""Who tells a crowd's units how to walk: nobody, a gate that chooses once, or one that chooses in mid-walk."""

import numpy as np

from selector.common.errors import InputError
from selector.imaging.pyramid import private_pyramid, repaint, shade
from selector.maps.portfolios import TUNED
from selector.models.model import Model, model_for
from selector.search.grid.grid import Grid, Point
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import Agent, parse_agent
from selector.search.walking.crowd_units import Units
from selector.training.model_file import shipped_path

_SHORT_QUEUE = 8  # frames
DEFAULT_GUIDE = "walking"


class Guide:
    """Leaves every unit to one agent."""

    gate: Model | None = None

    def __init__(self, agents: list[Agent], first: int = 0) -> None:
        if unfit := [agent for agent in agents if agent.base != "lrta" or agent.meet != agents[0].meet]:
            raise InputError(
                f"A crowd's agents all start with lrta and agree in meet, which {unfit[0]} doesn't. "
                "Choose another agent or model, or give each unit a Navigator."
            )
        self.agents, self.first = agents, first

    def decide(self, units: Units, most: int) -> None:
        pass

    def see(self, point: Point, blocked: bool) -> None:
        pass


class ChoosingOnce(Guide):
    """A unit walks with the best single agent until its turn comes. The gate sees the map as it was given."""

    gate: Model

    def __init__(self, gate: Model) -> None:
        super().__init__([parse_agent(name) for name in gate.agents], gate.agents.index(gate.single_best))
        self.gate = gate

    def decide(self, units: Units, most: int) -> None:
        rows, _ = units.longest_waiting(most)
        if len(rows):
            records = units.records[rows]
            ends = np.stack([records[name] for name in ("x", "y", "goal_x", "goal_y")], axis=1).astype(
                np.int64
            )
            problems = GridProblems(units.grid, ends[:, :2], ends[:, 2:], np.full(len(rows), np.nan))
            for index, agent in enumerate(self.gate.scores(problems).argmin(axis=1)):
                units.walkers.hand_over(rows[index : index + 1], agent)


class Steering(Guide):
    def __init__(self, gate: Model, grid: Grid) -> None:
        self._policy, self._grid, self._pyramid = gate.steering.policy, grid, private_pyramid(grid)
        super().__init__(list(self._policy.agents))
        self.gate = gate

    def decide(self, units: Units, most: int) -> None:
        rows, asking = units.longest_waiting(most)
        if len(rows):
            # A veer pays only if the next decision follows soon. In a long queue, choosing the agent is what helps.
            self._policy.decide(units.walkers, rows, self._pyramid, may_veer=asking <= _SHORT_QUEUE * most)

    def see(self, point: Point, blocked: bool) -> None:
        grid, (x, y) = self._grid, point
        light = shade(1.0 if grid.costs is None else grid.costs[y, x])
        repaint(self._pyramid, x, y, 0 if blocked or grid.on_water(point) else int(light))


def guide_by(gate: Model, grid: Grid) -> Guide:
    gate.check_rules(grid)
    return Steering(gate, grid) if gate.steering else ChoosingOnce(gate)


def default_guide(grid: Grid) -> Guide:
    """The shipped gate in the setting that it was trained for, and elsewhere the tuned agent."""
    gate = model_for("grid", shipped_path(DEFAULT_GUIDE))
    return guide_by(gate, grid) if gate.trained_for(grid) else Guide([parse_agent(TUNED)])
