"""A network that gives walkers their legs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from selector.imaging.pyramid import Pyramid, pyramid_of
from selector.imaging.surroundings import Surroundings
from selector.search.realtime.agent import Agent
from selector.search.walking.legs import LegRules, assign_legs
from selector.search.walking.walkers import Walkers


@dataclass(frozen=True)
class Policy:
    """`forward` gives a score for each agent and then, if the policy veers, for each veer."""

    forward: Callable[[np.ndarray, np.ndarray], np.ndarray]
    renderer: Surroundings
    agents: Sequence[Agent]
    leg_rules: LegRules

    def decide(
        self, walkers: Walkers, rows: np.ndarray, pyramid: Pyramid | None = None, *, may_veer: bool = True
    ) -> None:
        """`pyramid` is for a map whose walls have changed."""
        seen = walkers, pyramid_of(walkers.grid) if pyramid is None else pyramid
        self.assign(walkers, rows, self.forward(*self.renderer.render(seen, rows)), may_veer=may_veer)

    def assign(
        self, walkers: Walkers, rows: np.ndarray, scores: np.ndarray, *, may_veer: bool = True
    ) -> None:
        arrays = walkers.records, walkers.histories, walkers.agents.rules, walkers.ground, walkers.tiles
        assign_legs(*arrays, rows, np.ascontiguousarray(scores, np.float32), self.leg_rules, may_veer)
