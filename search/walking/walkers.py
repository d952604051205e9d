"""The arrays of any number of walkers on one map."""

from collections.abc import Sequence

import numpy as np

from selector.search.grid.grid import Grid
from selector.search.jit import kernel
from selector.search.realtime.agent import Agent
from selector.search.realtime.state import (
    ARRIVED,
    NEVER,
    WALKING,
    Knowledge,
    blank_walkers,
    rule_of,
    tie_codes,
)
from selector.search.walking import moving
from selector.search.walking.meeting import QUEUED
from selector.search.walking.records import (
    ABSENT,
    HISTORY,
    RECENT_SPACING,
    WALKER,
    Ground,
    own_store,
    search_store,
)
from selector.search.walking.tiles import WINDOW_STRIDE, Tiles, copy_store, forget, no_tiles, room, with_room

_TILES_PER_WALKER, _MOST_SPARE_TILES = 256, 1 << 20
_FIRST_QUEUE = 2048
_NO_PATH = np.empty(0, np.int64)


class Walkers:
    """`records[n]` is walker n. Each starts under agent `first`, asking for a leg."""

    def __init__(
        self, grid: Grid, agents: Sequence[Agent], first: int = 0, *, counts_revisits: bool = False
    ) -> None:
        """The agents start with lrta, and agree in `meet`."""
        expansions, weight = agents[0].meet or (1, 1.0)
        costs = np.empty(0) if grid.flat_costs is None else grid.flat_costs
        self.grid, self.first = grid, first
        self.ground = Ground(grid.moves, costs, grid.stride, bool(grid.diagonals))
        self.records, self.histories = np.zeros(0, WALKER), np.zeros(0, HISTORY)
        self.queues, self.tiles = np.zeros((0, _FIRST_QUEUE if expansions > 1 else 1), QUEUED), no_tiles()
        rules = [rule_of(agent, grid.diagonals) for agent in agents]
        kinds = [(name, type(value)) for name, value in rules[0]._asdict().items()]
        lane = blank_walkers(1)
        lane["max_steps"] = NEVER
        self.agents = moving.AgentRules(
            np.array([tuple(rule) for rule in rules], np.dtype(kinds, align=True)),
            np.array([tie_codes(agent) for agent in agents]),
            lane,
            Knowledge(np.zeros(16), np.zeros(16), np.zeros(2, np.uint32), WINDOW_STRIDE),
            expansions - 1,  # the walker's own cell is one
            float(weight) * grid.cheapest,
            counts_revisits,
            costs,
        )

    def reserve(self, count: int) -> None:
        """Have at least `count` records. New ones are absent."""
        if (known := len(self.records)) < count:
            self.records, self.histories = _longer(self.records, count), _longer(self.histories, count)
            self.records["outcome"][known:] = ABSENT
            self.queues = self._queues_copied(count, self.queues.shape[1])
            self.tiles = with_room(self.tiles, 3 * count, self.spare_tiles(count))

    def spare_tiles(self, count: int) -> int:
        """Enough that the pool rarely grows in mid-walk, which takes milliseconds."""
        return min(_TILES_PER_WALKER * count * (4 if self.agents.search_budget else 1), _MOST_SPARE_TILES)

    def widen_queues(self, size: int) -> None:
        if size > self.queues.shape[1]:
            self.queues = self._queues_copied(len(self.queues), size)

    def start(self, rows: np.ndarray, starts: np.ndarray, goals: np.ndarray, max_steps: int = NEVER) -> None:
        """Begin walks that know nothing."""
        self.reserve(int(rows.max(initial=0)) + 1)
        self.records.view(np.uint8).reshape(-1, WALKER.itemsize)[rows] = 0
        ends = np.concatenate([starts, goals], axis=1, dtype=np.int64)
        _start(
            self.records, self.histories, self.tiles, rows, ends, self.ground.stride, self.first, max_steps
        )

    def advance(
        self, rows: np.ndarray, moves_each: int, *, waits: bool, path: np.ndarray | None = None
    ) -> None:
        path, moves = _NO_PATH if path is None else path, moves_each
        while len(rows):
            need, done, moves = moving.advance(*self.arrays, rows, moves, moves_each, waits, path)
            self.provide(need)
            rows = rows[done:]

    @property
    def arrays(self) -> tuple:
        """The first arguments of `moving.advance`."""
        return self.records, self.histories, self.queues, self.agents, self.ground, self.tiles

    def provide(self, need: int) -> None:
        """What `moving.advance` has stopped for."""
        if need == moving.NEEDS_TILES:
            self._add_tiles(4 * self.agents.search_budget + 8)
        elif need == moving.NEEDS_QUEUE:
            self.widen_queues(2 * self.queues.shape[1] + 8 * self.agents.search_budget)

    def asking(self, rows: np.ndarray) -> np.ndarray:
        return _asking(self.records, rows)

    def hand_over(self, rows: np.ndarray, agent: int) -> None:
        """To the end of the walk."""
        _hand_over(self.records, rows, agent, self.agents.rules, self.tiles)

    def copy(self, source: int, target: int) -> None:
        self.reserve(target + 1)
        self.records[target], self.histories[target] = self.records[source], self.histories[source]
        queued = self.records["queued"][source]
        self.queues[target, :queued] = self.queues[source, :queued]
        self.records["store"][target] = own_store.py_func(target)
        for store in (own_store.py_func, search_store.py_func):
            while not copy_store(self.tiles, store(source), store(target)):
                self._add_tiles(1)

    def _queues_copied(self, count: int, size: int) -> np.ndarray:
        """Only what is in use, so that the rest takes no memory."""
        queues = np.zeros((count, size), QUEUED)
        for number in np.flatnonzero(queued := self.records["queued"]):
            queues[number, : queued[number]] = self.queues[number, : queued[number]]
        return queues

    def _add_tiles(self, count: int) -> None:
        self.tiles = with_room(self.tiles, 0, room.py_func(self.tiles) + count)


def _longer(array: np.ndarray, count: int) -> np.ndarray:
    longer = np.zeros((count, *array.shape[1:]), array.dtype)
    longer.view(np.uint8)[: array.view(np.uint8).shape[0]] = array.view(np.uint8)
    return longer


@kernel
def _start(
    records: np.ndarray,
    histories: np.ndarray,
    tiles: Tiles,
    rows: np.ndarray,
    ends: np.ndarray,
    stride: int,
    agent: int,
    max_steps: int,
) -> None:
    for index, number in enumerate(rows):
        forget(tiles, own_store(number))
        forget(tiles, search_store(number))
        walker, history, (x, y, goal_x, goal_y) = records[number], histories[number], ends[index]
        walker.x, walker.y, walker.goal_x, walker.goal_y = x, y, goal_x, goal_y
        walker.cell, walker.closest = (y + 1) * stride + x + 1, (x - goal_x) ** 2 + (y - goal_y) ** 2
        walker.outcome, walker.max_steps = WALKING if walker.closest else ARRIVED, max_steps
        walker.agent, walker.agent_began = agent, -1
        walker.store, walker.spacing = own_store(number), 2 * RECENT_SPACING
        history.recent[0, 0], history.recent[0, 1], history.trail[0, 0], history.trail[0, 1] = x, y, x, y


@kernel
def _asking(records: np.ndarray, rows: np.ndarray) -> np.ndarray:
    found, count = np.empty(len(rows), np.int64), 0
    for number in rows:
        found[count] = number
        count += moving.is_asking(records[number])
    return found[:count]


@kernel
def _hand_over(records: np.ndarray, rows: np.ndarray, agent: int, rules: np.ndarray, tiles: Tiles) -> None:
    for number in rows:
        moving.hand_over(records[number], number, agent, rules, tiles)
        records[number].veering, records[number].leg_end = False, NEVER
