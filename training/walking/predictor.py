"""A stored mid-walk gate in use."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from selector.imaging.pyramid import pyramid_of
from selector.imaging.surroundings import Surroundings
from selector.scenario.problem_set import ProblemSet
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.walk import Walk
from selector.search.walking.legs import VEER_COUNT, LegRules
from selector.search.walking.walkers import Walkers
from selector.search.walking.walks import walk_group, walk_once
from selector.training.compact import CompactForward
from selector.training.learner import Predictor
from selector.training.model_file import Tensors
from selector.training.walking.policy import Policy, decision_expansions

_SCORED_AT_ONCE = 128


class WalkingPredictor(Predictor):
    steers = True

    def __init__(self, tensors: Tensors, architecture: dict[str, Any], portfolio: Sequence[str]) -> None:
        super().__init__(tensors, architecture)
        names, renderer = architecture["agents"], Surroundings.of(architecture["view"])
        outputs = len(names) + VEER_COUNT * architecture["veers"]
        forward = CompactForward(tensors, renderer, architecture["width"], outputs)
        cost, budget = decision_expansions(forward, renderer), architecture.get("budget")
        paying = (
            -(-cost // (budget - 1)) if budget else 0
        )  # of each move's budget, one goes to the walker's cell
        leg_rules = LegRules(**architecture["temper"])._replace(decision_expansions=cost, paying_moves=paying)
        self.policy = Policy(forward, renderer, [parse_agent(name) for name in names], leg_rules)
        self._columns, self._solver_count = [portfolio.index(name) for name in names], len(portfolio)

    def scores(self, problems: ProblemSet) -> np.ndarray:
        """As if each agent had to walk all the way. Agents that are only rivals score infinity."""
        return np.concatenate([self._scores_on(group) for group in problems.groups])

    def _scores_on(self, group: GridProblems) -> np.ndarray:
        scores, policy = np.full((len(group), self._solver_count), np.inf, np.float32), self.policy
        for grid, flags in group.terrains(np.arange(len(group))):
            walkers = Walkers(grid, policy.agents)
            for some in np.array_split(np.flatnonzero(flags), -(-flags.sum() // _SCORED_AT_ONCE)):
                walkers.start(rows := np.arange(len(some)), group.starts[some], group.goals[some])
                inputs = policy.renderer.render((walkers, pyramid_of(grid)), rows)
                scores[some[:, None], self._columns] = policy.forward(*inputs)[:, : len(self._columns)]
        return scores

    def run(
        self, group: GridProblems, settings: Mapping[str, Any], *, stop: threading.Event | None = None
    ) -> dict[str, np.ndarray]:
        """The measurements of the gate's own walks."""
        policy = self.policy
        return walk_group(group, policy.agents, policy.steer, max_steps=settings.get("max_steps"), stop=stop)

    def walk(self, problem: GridProblems, *, max_steps: int | None = None, record: bool = False) -> Walk:
        return walk_once(problem, self.policy.agents, self.policy.decide, max_steps=max_steps, record=record)
