"""Walkers that come and go, on one map whose walls may change. Arguments are taken as checked."""

import heapq
from collections.abc import Mapping, Sequence

import numpy as np

from selector.search.grid.grid import Grid, Point
from selector.search.jit import kernel
from selector.search.realtime.agent import Agent
from selector.search.realtime.state import NEVER, STUCK, WALKING
from selector.search.walking.goal_search import blank_goal_search, restore_search, search_state
from selector.search.walking.moving import is_asking
from selector.search.walking.patches import (
    LAND,
    WALL,
    WATER,
    Patches,
    patches_of,
    rebuilt,
    region_at,
    with_cell,
)
from selector.search.walking.records import ABSENT, WALLED_OFF, own_store, search_store
from selector.search.walking.routes import ROUTE, Routes, compacted, follow_routes, no_routes, plan_routes
from selector.search.walking.tiles import WALL_CHANGES, Tiles, forget, trimmed, with_room
from selector.search.walking.walkers import Walkers

_FIRST_CAPACITY = 16
_SPARE_STEPS = 1 << 20
_MANY, _TOUCHED_BYTES = 256, 8 << 20


class Units:
    """`count` is one more than the highest number that a unit has had.

    Unless they `heed_costs`, the agents choose their moves as if all ground cost 1.
    """

    def __init__(self, grid: Grid, agents: Sequence[Agent], first: int, *, heed_costs: bool = True) -> None:
        self.grid, self.count, self.vacant = grid, 0, list[int]()
        self.walkers = walkers = Walkers(grid, agents, first)
        walkers.ground = walkers.ground._replace(moves=grid.moves.copy())
        if not heed_costs:
            walkers.agents = walkers.agents._replace(costs=np.empty(0))
        self._patches, self._search = patches_of(grid, walkers.ground), blank_goal_search(grid)
        self._routes, self._walls_noticed, self._prunes = no_routes(), True, True
        self._reserve(_FIRST_CAPACITY)
        self._routes = compacted(self._routes, _SPARE_STEPS)

    @property
    def records(self) -> np.ndarray:
        return self.walkers.records[: self.count]

    @property
    def terrain(self) -> np.ndarray:
        return self._patches.terrain

    def cell(self, point: Point) -> int:
        return (point[1] + 1) * self.grid.stride + point[0] + 1

    def add(self, start: Point, goal: Point) -> int:
        number = heapq.heappop(self.vacant) if self.vacant else self.count
        self.count = max(self.count, number + 1)
        if number == len(self.walkers.records):
            self._reserve(2 * number)
        self.send(np.array([number]), np.array([start]), goal)
        return number

    def send(self, rows: np.ndarray, starts: np.ndarray, goal: Point) -> None:
        self.walkers.start(rows, starts, np.full((len(rows), 2), goal))
        records, self._routes.records[rows] = self.walkers.records, 0
        if self.grid.water is not None:  # the gate sees the land alone
            records["leg_end"][rows[self.terrain[records["cell"][rows]] == WATER]] = NEVER
        _mark_walled_off(records, rows, self._patches)

    def remove(self, number: int) -> None:
        record, self._routes.records[number] = self.walkers.records[number], 0
        record["outcome"], record["x"], record["y"], record["cell"] = ABSENT, -1, -1, 0
        for store in (own_store, search_store):
            forget(self.walkers.tiles, store.py_func(number))
        heapq.heappush(self.vacant, number)

    def set_wall(self, point: Point, blocked: bool) -> None:
        if blocked != (self.terrain[self.cell(point)] == WALL):
            kind = WALL if blocked else WATER if self.grid.on_water(point) else LAND
            self._patches = with_cell(self._patches, self.walkers.ground, *point, kind)
            self.walkers.tiles.counts[WALL_CHANGES] += 1
            self._routes.plan["raised" if blocked else "cleared"] += 1
            self._walls_noticed = False

    def notice_walls(self) -> None:
        """Once for any number of changes."""
        if not self._walls_noticed:
            _mark_walled_off(self.walkers.records, np.arange(self.count), self._patches)
            self._walls_noticed = True

    def search(self, budget: int) -> None:
        """Spend that many expansions on routes."""
        rest = self._search, self.walkers.ground, self._patches, self.walkers.tiles
        while not plan_routes(self.records, self._routes, *rest, budget):
            self._routes, budget = compacted(self._routes, max(_SPARE_STEPS, len(self.terrain))), 0

    def longest_waiting(self, most: int) -> tuple[np.ndarray, int]:
        """Up to `most` of the units that ask for a leg, and the number of all that do."""
        return _longest_waiting(self.records, most)

    def step(self) -> None:
        walkers = self.walkers
        others = follow_routes(self.records, walkers.histories, self._routes, walkers.ground, self.terrain)
        walkers.advance(others, 1, waits=False)

    def positions(self, rows: np.ndarray | None = None) -> np.ndarray:
        return _positions(self.walkers.records, np.arange(self.count) if rows is None else rows)

    def state(self) -> dict[str, np.ndarray]:
        """With the same grid and agents, all that `restore` needs."""
        self.notice_walls()
        walkers, longest = self.walkers, self.records["queued"].max(initial=0)
        routes = compacted(
            Routes(self._routes.records[: self.count].copy(), self._routes.steps, self._routes.plan.copy()), 0
        )
        arrays = {"records": self.records, "histories": walkers.histories[: self.count]}
        arrays |= {"queues": walkers.queues[: self.count, :longest], "terrain": self.terrain}
        arrays |= {"moves": walkers.ground.moves, "prunes": np.array(self._prunes)}
        arrays |= {
            "routes": routes.records,
            "steps": routes.steps[: routes.plan["steps_used"][0]],
            "plan": routes.plan,
        }
        return arrays | search_state(self._search, self._patches) | trimmed(walkers.tiles)._asdict()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        walkers, count = self.walkers, len(state["records"])
        self.count, self.vacant = count, np.flatnonzero(state["records"]["outcome"] == ABSENT).tolist()
        walkers.tiles = Tiles(*(state[name].copy() for name in Tiles._fields))
        walkers.tiles = with_room(walkers.tiles, 0, walkers.spare_tiles(count))
        self._reserve(count)
        walkers.widen_queues(state["queues"].shape[1])
        walkers.records[:count], walkers.histories[:count] = state["records"], state["histories"]
        walkers.queues[:count, : state["queues"].shape[1]] = state["queues"]
        self.terrain[:], walkers.ground.moves[:] = state["terrain"], state["moves"]
        self._patches, self._prunes = rebuilt(self._patches, walkers.ground), bool(state["prunes"])
        walkers.agents.rules["prune"] &= self._prunes
        self._routes.records[:count], self._routes.plan[:] = state["routes"], state["plan"]
        self._routes = compacted(self._routes._replace(steps=state["steps"]), _SPARE_STEPS)
        restore_search(self._search, self._patches, state)
        self._walls_noticed = False

    def change_agents(self) -> None:
        """For restored units whose agents were others. They keep what they learned, and ask for a leg again."""
        records, routes = self.records, self._routes.records[: self.count]
        records["agent"], records["agent_began"], records["veering"] = self.walkers.first, -1, False
        asking = (routes["at"] == routes["end"]) & (self.terrain[records["cell"]] != WATER)
        records["leg_end"] = np.where(asking, records["steps"], NEVER)

    def _reserve(self, count: int) -> None:
        self.walkers.reserve(count)
        more = np.zeros(len(self.walkers.records) - len(self._routes.records), ROUTE)
        self._routes = self._routes._replace(records=np.concatenate([self._routes.records, more]))
        if count >= _MANY:  # the first touch of a large page can take milliseconds, so not in a frame
            for array in (self.walkers.tiles.pool, self._search.cells, self._routes.steps):
                array.view(np.uint8)[:_TOUCHED_BYTES:4096] |= 0
            self._search.entries[0] = 0


@kernel
def _mark_walled_off(walkers: np.ndarray, rows: np.ndarray, patches: Patches) -> None:
    """Stop those that no path joins to their goal, and let the others go on."""
    for number in rows:
        walker = walkers[number]
        if walker.outcome in (WALKING, STUCK, WALLED_OFF):
            joined = region_at(patches, walker.x, walker.y) == region_at(
                patches, walker.goal_x, walker.goal_y
            )
            walker.outcome = WALKING if joined else WALLED_OFF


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
