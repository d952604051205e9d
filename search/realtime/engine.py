"""An agent's walkers and knowledge, and the kernel that moves them. Batches and single walks both run on it."""

from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.search.jit import kernel
from selector.search.realtime.agent import Agent
from selector.search.realtime.families import as_anxious, as_avoiding, as_calm, family_of
from selector.search.realtime.inlining import inlined
from selector.search.realtime.lookahead import advance_with_lookahead, blank_search_space
from selector.search.realtime.simd import align_stack, prefetch
from selector.search.realtime.state import (
    LANE_FIELDS,
    LANES,
    STUCK,
    Knowledge,
    Rule,
    blank_walkers,
    lay_out,
    rule_of,
    tie_codes,
)
from selector.search.realtime.step import step
from selector.search.realtime.tasks import count_revisit, keep_busy
from selector.search.realtime.time_bounded import advance_time_bounded, blank_search

_ROUNDS_PER_CALL = 1 << 18  # about a tenth of a second, after which Python may interrupt
_FEWEST_LANES = 1 + LANES // 4  # fewer walkers are faster by themselves than beside idle lanes
_NO_TRAIL = np.empty(0, np.int64)
# For the bases that search: how to make their memory, and their kernel.
_SEARCHES: dict[str, Any] = {
    "lss": (blank_search_space, advance_with_lookahead),
    "tba": (blank_search, advance_time_bounded),
    "astar": (blank_search, advance_time_bounded),
}


class Engine:
    def __init__(
        self,
        agent: Agent,
        moves: np.ndarray,
        width: int,
        height: int,
        lanes: int = 1,
        spare: Knowledge | None = None,
        *,
        costs: np.ndarray | None = None,
        diagonals: bool = True,
        counts_revisits: bool = False,
        keeps_knowledge: bool = False,
    ) -> None:
        """`width` and `height` bound the maps in `moves` and `costs`. `spare` is blank knowledge to reuse."""
        if agent.meet is not None:
            raise InputError(
                f"Agent {agent}: meet can't be used here. Leave it out, or use `label` or `evaluate`."
            )
        self.moves, self.rule = moves, rule_of(agent, diagonals)
        lanes = 1 if self.rule.searches or costs is not None or lanes < _FEWEST_LANES else lanes
        self.walkers, self.knowledge = lay_out(width, height, lanes, spare)
        self.walkers["keeps_knowledge"] = keeps_knowledge
        self.rounds_per_call = _ROUNDS_PER_CALL // (agent.lookahead if agent.base == "lss" else 1)
        self._base, self._ties, self._lanes = agent.base, tie_codes(agent), lanes
        self._costs = np.empty(0) if costs is None else costs
        self._stragglers: list[np.ndarray] = []
        slots = self.knowledge.stride * (height + 2)
        self._space = _SEARCHES[agent.base][0](agent, slots) if self.rule.searches else None
        # Footprints cost nothing, but need a walk that starts blank and learns only where it stands.
        by_footprints = counts_revisits and not (self.rule.searches or keeps_knowledge)
        if by_footprints:
            self.rule = self.rule._replace(footprint=-0.0)
        self._seen = np.zeros(slots if counts_revisits and not by_footprints else 0, np.uint32)

    def advance(self, tasks: np.ndarray, trail: np.ndarray | None = None) -> bool:
        """Work on `tasks` for a while, or until `trail` is full of lane 0's cells. False once all are done."""
        rounds, trail = (self.rounds_per_call, _NO_TRAIL) if trail is None else (len(trail), trail)
        costs = self._costs if self._lanes == 1 else None
        arguments = (
            self.walkers,
            self.rule,
            self.moves,
            costs,
            self.knowledge,
            self._seen,
            tasks,
            rounds,
            trail,
        )
        if self._space is not None:
            return _SEARCHES[self._base][1](*arguments, self._space)
        family, fewest = (None, 1) if self._lanes == 1 else (family_of(self.rule), _FEWEST_LANES)
        if _advance(family, *arguments, self._ties, self._lanes, fewest):
            return True
        if self._lanes > 1:
            self._stragglers = [
                _alone(self.walkers, int(lane)) for lane in np.flatnonzero(self.walkers["problem"][0] >= 0)
            ]
        if not self._stragglers:
            return False
        self.walkers, self._lanes = self._stragglers.pop(), 1
        return True

    def drop_plan(self) -> None:
        """After the map has changed. A* and time-bounded A* search afresh from where they stand."""
        if self._space is not None:
            self._space.drop_plan()


def _alone(walkers: np.ndarray, lane: int) -> np.ndarray:
    alone = blank_walkers(1)
    alone["tasks_taken"] = walkers["tasks_taken"]
    for name in LANE_FIELDS:
        alone[name] = walkers[name][0, lane]
    return alone


@inlined
def _prefetch(walkers: Any, rule: Rule, knowledge: Knowledge) -> None:
    """What lies next above, below, and to the side of the last move. One lane's cache miss stalls all."""
    learned, memory, _, stride = knowledge
    for lane in range(len(walkers.slot)):
        slot, ahead = walkers.slot[lane], walkers.ahead[lane]
        prefetch(learned, slot - 3 * stride)
        prefetch(learned, slot + 3 * stride)
        prefetch(learned, ahead - stride)
        prefetch(learned, ahead)
        prefetch(learned, ahead + stride)
    if rule.remembers:
        for lane in range(len(walkers.slot)):
            prefetch(memory, walkers.slot[lane] - 2 * stride)
            prefetch(memory, walkers.slot[lane] + 2 * stride)
            prefetch(memory, walkers.ahead[lane])


@inlined
def _move_walkers(
    walker_records: np.ndarray,
    rule: Rule,
    moves: np.ndarray,
    costs: np.ndarray | None,
    knowledge: Knowledge,
    seen: np.ndarray,
    tasks: np.ndarray,
    rounds: int,
    trail: np.ndarray,
    ties: np.ndarray,
    lanes: int,
    fewest: int,
) -> bool:
    """Move the walkers `rounds` times, unless fewer than `fewest` have work left."""
    walkers: Any = walker_records[0]
    some_finished = True
    for index in range(rounds):
        if some_finished:
            busy = 0
            for lane in range(lanes):
                busy += keep_busy(walkers, lane, rule, knowledge, seen, tasks)
            if busy < fewest:
                return False
        some_finished = step(walkers, rule, ties, moves, knowledge, costs)
        _prefetch(walkers, rule, knowledge)
        if len(seen) and walkers.outcome[0] != STUCK:
            count_revisit(walkers, seen)
        if index < len(trail):
            trail[index] = walkers.cell[0]
    return True


@kernel
def _advance(family: int | None, walker_records: np.ndarray, rule: Rule, *rest: Any) -> bool:
    """A single walker has no family, which would gain it too little for the time that it takes to compile."""
    align_stack()
    if family is not None:
        if family == 0:
            return _move_walkers(walker_records, as_calm(rule), *rest)
        if family == 1:
            return _move_walkers(walker_records, as_avoiding(rule), *rest)
        if family == 2:
            return _move_walkers(walker_records, as_anxious(rule), *rest)
    return _move_walkers(walker_records, rule, *rest)
