"""Walkers that come and go, on one map whose walls may change. Arguments are taken as checked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from selector.search.grid.grid import Grid, Point
from selector.search.jit import kernel
from selector.search.realtime.agent import Agent
from selector.search.realtime.state import NEVER
from selector.search.walking.doors import LAND, WALL, WATER, Regions, mend_moves
from selector.search.walking.moving import is_asking
from selector.search.walking.records import ABSENT, own_store, search_store, shared_store
from selector.search.walking.tiles import WALL_CHANGES, Tiles, forget, trimmed, with_room
from selector.search.walking.walkers import Walkers

_FIRST_CAPACITY = 16


class Units:
    """`count` is one more than the highest number that a unit has had."""

    def __init__(self, grid: Grid, agents: Sequence[Agent], first: int, *, share: bool) -> None:
        if share:  # a cell that one unit can do without may be another's only way out
            agents = [replace(agent, prune=False) for agent in agents]
        self.grid, self.share, self.count = grid, share, 0
        self.walkers = Walkers(grid, agents, first)
        self.walkers.ground = self.walkers.ground._replace(moves=grid.moves.copy())
        self.terrain = np.pad(np.where(grid.free, LAND, grid.open * WATER).astype(np.uint8), 1).ravel()
        self.everyone, self._regions = np.arange(0), Regions(self.terrain, grid.stride)
        self.walkers.reserve(_FIRST_CAPACITY)

    @property
    def records(self) -> np.ndarray:
        return self.walkers.records[: self.count]

    def cell(self, point: Point) -> int:
        return (point[1] + 1) * self.grid.stride + point[0] + 1

    def add(self, start: Point, goal: Point) -> int:
        vacant = np.flatnonzero(self.records["outcome"] == ABSENT)
        number = int(vacant[0]) if len(vacant) else self.count
        if number == self.count:
            self.count, self.everyone = number + 1, np.arange(number + 1)
            if number == len(self.walkers.records):
                self.walkers.reserve(2 * number)
        self.send(np.array([number]), np.array([start]), goal)
        return number

    def send(self, rows: np.ndarray, starts: np.ndarray, goal: Point) -> None:
        records = self.walkers.records
        store = self._store_for(goal, rows) if self.share else None
        self.walkers.start(rows, starts, np.full((len(rows), 2), goal))
        if store is not None:
            records["store"][rows] = store
        # The gate sees the land alone.
        records["leg_end"][rows[self.terrain[records["cell"][rows]] == WATER]] = NEVER
        self._regions.mark(records, rows)

    def remove(self, number: int) -> None:
        record = self.walkers.records[number]
        record["outcome"], record["x"], record["y"], record["cell"] = ABSENT, -1, -1, 0
        for store in (own_store, search_store):
            forget(self.walkers.tiles, store.py_func(number))

    def set_wall(self, point: Point, blocked: bool) -> None:
        cell = self.cell(point)
        if blocked != (self.terrain[cell] == WALL):
            self.terrain[cell] = WALL if blocked else WATER if self.grid.on_water(point) else LAND
            mend_moves(self.walkers.ground, self.terrain, cell)
            self.walkers.tiles.counts[WALL_CHANGES] += 1
            self._regions.outdate()

    def notice_walls(self) -> None:
        """Once for any number of changes."""
        if self._regions.outdated:
            self._regions.mark(self.walkers.records, self.everyone)

    def longest_waiting(self, most: int) -> tuple[np.ndarray, int]:
        """Up to `most` of the units that ask for a leg, and the number of all that do."""
        return _longest_waiting(self.records, most)

    def step(self) -> None:
        self.walkers.advance(self.everyone, 1, waits=False)

    def positions(self, rows: np.ndarray | None = None) -> np.ndarray:
        return _positions(self.walkers.records, self.everyone if rows is None else rows)

    def state(self) -> dict[str, np.ndarray]:
        """With the same grid and agents, all that `restore` needs."""
        self.notice_walls()
        walkers, longest = self.walkers, self.records["queued"].max(initial=0)
        arrays = {"records": self.records, "histories": walkers.histories[: self.count]}
        arrays |= {"queues": walkers.queues[: self.count, :longest], "terrain": self.terrain}
        return arrays | {"moves": walkers.ground.moves} | trimmed(walkers.tiles)._asdict()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        walkers, count = self.walkers, len(state["records"])
        self.count, self.everyone = count, np.arange(count)
        walkers.tiles = Tiles(*(state[name].copy() for name in Tiles._fields))
        walkers.tiles = with_room(walkers.tiles, 0, walkers.spare_tiles(count))
        walkers.reserve(count)
        walkers.widen_queues(state["queues"].shape[1])
        walkers.records[:count], walkers.histories[:count] = state["records"], state["histories"]
        walkers.queues[:count, : state["queues"].shape[1]] = state["queues"]
        self.terrain[:], walkers.ground.moves[:] = state["terrain"], state["moves"]
        self._regions.outdate()

    def _store_for(self, goal: Point, leaving: np.ndarray) -> int:
        """The store of the units that have this goal, or else one that no unit but those `leaving` uses."""
        records = self.records
        present = records["outcome"] != ABSENT
        if (alike := present & (records["goal_x"] == goal[0]) & (records["goal_y"] == goal[1])).any():
            return int(records["store"][alike.argmax()])
        present[leaving] = False
        stores = shared_store(self.everyone)
        vacant = int(stores[np.isin(stores, records["store"][present]).argmin()])
        forget(self.walkers.tiles, vacant)
        return vacant


@kernel
def _longest_waiting(records: np.ndarray, most: int) -> tuple[np.ndarray, int]:
    found, waits, asking = np.empty(most + 1, np.int64), np.empty(most + 1, np.int64), 0
    for number in range(len(records)):
        if is_asking(records[number]):
            wait, place = records[number].steps - records[number].leg_end, min(asking, most)
            while place > 0 and waits[place - 1] < wait:
                found[place], waits[place], place = found[place - 1], waits[place - 1], place - 1
            found[place], waits[place], asking = number, wait, asking + 1
    return found[: min(asking, most)], asking


@kernel
def _positions(records: np.ndarray, rows: np.ndarray) -> np.ndarray:
    positions = np.empty((len(rows), 2), np.int64)
    for index, number in enumerate(rows):
        positions[index, 0], positions[index, 1] = records[number].x, records[number].y
    return positions
