"""A stored mid-walk gate in use."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from selector.imaging.pyramid import pyramid_of
from selector.imaging.surroundings import Surroundings
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.walk import Walk
from selector.search.walking.legs import VEER_COUNT, LegRules
from selector.search.walking.walkers import Walkers
from selector.search.walking.walks import walk_group, walk_once
from selector.training.compact import CompactForward
from selector.training.model_file import StoredModel
from selector.training.walking.policy import Pilot

_SCORED_AT_ONCE = 128


class WalkingScorer:
    def __init__(self, stored: StoredModel) -> None:
        architecture, portfolio = stored.metadata["architecture"], stored.metadata["portfolio"]
        names, renderer = architecture["agents"], Surroundings.of(architecture["view"])
        outputs = len(names) + VEER_COUNT * architecture["veers"]
        forward = CompactForward(stored.tensors, renderer, architecture["width"], outputs)
        temper = LegRules(**architecture["temper"])
        self.pilot = Pilot(forward, renderer, [parse_agent(name) for name in names], temper)
        self._columns, self._solver_count = [portfolio.index(name) for name in names], len(portfolio)

    def __call__(self, group: GridProblems) -> np.ndarray:
        """As if each agent had to walk all the way. Agents that are only rivals score infinity."""
        scores, pilot = np.full((len(group), self._solver_count), np.inf, np.float32), self.pilot
        for grid, flags in group.terrains(np.arange(len(group))):
            walkers = Walkers(grid, pilot.agents)
            for some in np.array_split(np.flatnonzero(flags), -(-flags.sum() // _SCORED_AT_ONCE)):
                walkers.start(rows := np.arange(len(some)), group.starts[some], group.goals[some])
                inputs = pilot.renderer.render((walkers, pyramid_of(grid)), rows)
                scores[np.ix_(some, self._columns)] = pilot.forward(*inputs)[:, : len(self._columns)]
        return scores

    def run(
        self, group: GridProblems, settings: Mapping[str, Any], *, stop: threading.Event | None = None
    ) -> dict[str, np.ndarray]:
        """The measurements of the gate's own walks."""
        pilot = self.pilot
        return walk_group(group, pilot.agents, pilot.decide, max_steps=settings.get("max_steps"), stop=stop)

    def walk(self, problem: GridProblems, *, max_steps: int | None = None, record: bool = False) -> Walk:
        return walk_once(problem, self.pilot.agents, self.pilot.decide, max_steps=max_steps, record=record)
