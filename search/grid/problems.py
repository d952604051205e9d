"""Solvable problems on one map."""

import io
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.grid import Grid
from selector.search.grid.shortest import distances_from, optimal_costs

_CANDIDATES_PER_PROBLEM = 16
_LENGTH_BANDS = 32
MIN_HUBS = 256
_MAX_PROBLEMS_PER_HUB = 16


@dataclass(frozen=True, eq=False)
class GridProblems:
    """`starts` and `goals` are [n, 2] as (x, y); `optimal` is [n]."""

    grid: Grid
    starts: np.ndarray
    goals: np.ndarray
    optimal: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def name(self) -> str:
        return self.grid.name

    @property
    def fingerprint(self) -> str:
        return self.grid.fingerprint

    def take(self, rows: np.ndarray | slice) -> "GridProblems":
        return GridProblems(self.grid, self.starts[rows], self.goals[rows], self.optimal[rows])

    def on_land(self) -> "GridProblems":
        """Without those on water, which label folders of the first release lack."""
        return self.take(~self.grid.on_water(self.starts))

    def terrains(self, rows: np.ndarray) -> Iterator[tuple[Grid, np.ndarray]]:
        """The map as the problems in `rows` meet it, with a flag for each of them that does so."""
        afloat = self.grid.on_water(self.starts[rows])
        if not afloat.all():
            yield self.grid.land, ~afloat
        if afloat.any():
            yield self.grid.waters, afloat

    def columns(self) -> dict[str, np.ndarray]:
        (start_x, start_y), (goal_x, goal_y) = self.starts.T.astype(np.int32), self.goals.T.astype(np.int32)
        return {
            "start_x": start_x,
            "start_y": start_y,
            "goal_x": goal_x,
            "goal_y": goal_y,
            "optimal": self.optimal,
        }

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        extras: dict[str, Any] = {}
        if self.grid.water is not None:
            extras["water"] = np.packbits(self.grid.water, axis=1)
        if self.grid.costs is not None:
            extras["costs"] = self.grid.costs
        if not self.grid.diagonals:
            extras["diagonals"] = False
        (np.savez if self.grid.costs is None else np.savez_compressed)(
            stream,
            free=np.packbits(self.grid.free, axis=1),
            width=self.grid.width,
            starts=self.starts.astype(np.int16),
            goals=self.goals.astype(np.int16),
            optimal=self.optimal,
            **extras,
        )
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, name: str, content: bytes) -> "GridProblems":
        arrays = np.load(io.BytesIO(content))

        def mask(key: str) -> np.ndarray:
            return np.unpackbits(arrays[key], axis=1, count=int(arrays["width"])).view(bool)

        water = mask("water") if "water" in arrays else None
        grid = Grid(mask("free"), name, water, arrays.get("costs"), bool(arrays.get("diagonals", True)))
        return cls(
            grid, arrays["starts"].astype(np.int64), arrays["goals"].astype(np.int64), arrays["optimal"]
        )


def single_problem(
    grid: Grid, start: Sequence[int], goal: Sequence[int], *, measured: bool = True
) -> GridProblems:
    """Unless it is `measured`, the problem's optimal length is left as NaN."""
    start, goal = grid.endpoints(start, goal)
    if not grid.joins(start, goal):
        raise InputError(
            f"{grid.name}: no path leads from {start[0]},{start[1]} to {goal[0]},{goal[1]}. "
            "Choose cells in the same open area; diagonals can't cut corners."
        )
    starts, goals = np.array([start]), np.array([goal])
    return GridProblems(
        grid, starts, goals, optimal_costs(grid, starts, goals) if measured else np.full(1, np.nan)
    )


def draw_problems(
    grid: Grid, count: int, seed: int, *, min_hubs: int = MIN_HUBS, stop: threading.Event | None = None
) -> GridProblems:
    """Random solvable problems, spread over path lengths as the benchmark's scenarios are.

    They depend on the map and the seed alone. Several problems share one endpoint, their hub,
    so that one distance field gives all their optimal lengths. They lie on land, if the map has any to walk on.
    """
    random = np.random.default_rng([seed, int(grid.fingerprint, 16)])
    open_cells = np.flatnonzero(grid.land.moves if grid.land.moves.any() else grid.moves)
    if len(open_cells) == 0:
        raise InputError(f"{grid.name}: no two free cells touch, so the map has no problems. Leave it out.")
    regions = np.pad(grid.regions(), 1).ravel()[open_cells]
    by_region = open_cells[np.argsort(regions, kind="stable")]
    sizes = np.bincount(regions)
    firsts = np.cumsum(sizes) - sizes

    hub_count = max(min(count, min_hubs), count // _MAX_PROBLEMS_PER_HUB)
    per_hub = _CANDIDATES_PER_PROBLEM * -(-count // hub_count)
    # Weighting by region size makes every joined pair equally likely, so pockets are rarely drawn.
    hubs = random.choice(len(open_cells), hub_count, p=sizes[regions] / sizes[regions].sum())
    ends, lengths = np.empty((hub_count, per_hub), np.int32), np.empty((hub_count, per_hub))
    for row, hub in enumerate(hubs):
        if stop is not None and stop.is_set():
            raise CancelledError
        members = by_region[firsts[regions[hub]] :][: sizes[regions[hub]]]
        picks = random.integers(len(members) - 1, size=per_hub)
        ends[row] = members[picks + (members[picks] >= open_cells[hub])]
        lengths[row] = distances_from(grid, open_cells[hub])[ends[row]]

    bands = (lengths.ravel() * (_LENGTH_BANDS / lengths.max())).astype(int).clip(max=_LENGTH_BANDS - 1)
    weights = 1 / np.bincount(bands)[bands]
    chosen = random.choice(len(bands), count, replace=False, p=weights / weights.sum())
    near, far = open_cells[hubs[chosen // per_hub]], ends.ravel()[chosen]
    outward = random.random(count) < 0.5
    starts, goals = np.where(outward, near, far), np.where(outward, far, near)
    return GridProblems(grid, grid.points(starts), grid.points(goals), lengths.ravel()[chosen])
