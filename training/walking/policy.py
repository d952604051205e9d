"""A network that gives walkers their legs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from selector.imaging.pyramid import Pyramid, pyramid_of
from selector.imaging.surroundings import Surroundings, Views, draw, easel_for
from selector.search.jit import kernel
from selector.search.realtime.agent import Agent
from selector.search.realtime.state import WALKING
from selector.search.walking.legs import LegRules, assign_legs
from selector.search.walking.moving import DONE, advance, is_asking
from selector.search.walking.records import own_store, search_store
from selector.search.walking.tiles import forget
from selector.search.walking.walkers import Walkers
from selector.training.compact import CompactForward
from selector.training.convolution import Chain, memory_for, run

# What takes as long as one expansion of A*, with AVX-512. benchmarks/forward_pass.py has the clock's figure beside it.
_BYTE_PRODUCTS, _FLOAT_PRODUCTS, _PIXELS = 24_000, 6_000, 30


def decision_expansions(forward: CompactForward, renderer: Surroundings) -> int:
    """What a decision counts as. It goes by size and not by a clock, so that walks are the same on any machine."""
    products = _BYTE_PRODUCTS if forward.chain.in_bytes else _FLOAT_PRODUCTS
    return round(forward.products / products + renderer.size**2 / _PIXELS)


@dataclass(frozen=True)
class Policy:
    """`forward` gives a score for each agent and then, if the policy veers, for each veer."""

    forward: CompactForward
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

    def steer(self, walkers: Walkers, rows: np.ndarray, moves_each: int) -> None:
        """As `decide` and `Walkers.advance` in turn, which would spend most of their time in Python.

        A walker that ends forgets what it has learned.
        """
        renderer, pyramid = self.renderer, pyramid_of(walkers.grid)
        image, extras = (
            np.empty((1, 4 * renderer.size**2), np.uint8),
            np.empty((1, renderer.extra_count), np.float32),
        )
        gate = renderer.views, self.forward.chain, self.leg_rules, pyramid
        seen = image, extras, np.empty((1, self.forward.outputs), np.float32)
        while len(rows):
            need, done = _steer(*gate, *seen, walkers.arrays, rows, moves_each)
            walkers.provide(need)
            rows = rows[done:]


@kernel
def _steer(
    views: Views,
    chain: Chain,
    leg_rules: LegRules,
    pyramid: Pyramid,
    image: np.ndarray,
    extras: np.ndarray,
    scores: np.ndarray,
    arrays: tuple,
    rows: np.ndarray,
    moves_each: int,
) -> tuple[int, int]:
    """One walker after another, so that its part of the map stays in the cache. Says why it stopped, and at which."""
    walkers, histories, _, agents, ground, tiles = arrays
    easel, memory, no_path = easel_for(views), memory_for(chain, len(image)), rows[:0]
    yes = len(rows) > 0  # for a literal True, numba would compile the other kernels anew
    for done in range(len(rows)):
        only, walker = rows[done : done + 1], walkers[rows[done]]
        end = walker.steps + moves_each
        while walker.outcome == WALKING and walker.steps < end:
            if is_asking(walker):
                draw(views, easel, walkers, histories, agents.rules, tiles, pyramid, only, image, extras)
                run(chain, memory, image, extras, scores)
                assign_legs(walkers, histories, agents.rules, ground, tiles, only, scores, leg_rules, yes)
            left = end - walker.steps
            need, _, _ = advance(*arrays, only, left, left, yes, no_path)
            if need != DONE:
                return need, done
        if walker.outcome != WALKING:  # the next one takes its tiles, which are in the cache
            forget(tiles, own_store(rows[done]))
            forget(tiles, search_store(rows[done]))
    return DONE, len(rows)
