"""Problems on maps: a group is one map's."""

import re
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from selector.common.sources import SkippedRow
from selector.core.contracts import Listing, Problems
from selector.imaging import map_features as features
from selector.imaging.renderers import GoalAligned, renderer_from
from selector.scenario.problem_set import Mirror, Renderer
from selector.scenario.runs import Columns, Settings
from selector.search.grid.collection import read_maps, read_scenarios
from selector.search.grid.grid import Grid, Point
from selector.search.grid.map_file import MAP_SUFFIXES
from selector.search.grid.problems import GridProblems, draw_problems
from selector.search.grid.reading import Reading
from selector.search.grid.shortest import optimal_costs
from selector.search.realtime.agent import Agent, parse_agent
from selector.search.realtime.batch import Batch

HARD_SUBOPTIMALITY = 5


class GridProblem(NamedTuple):
    """What a user's own renderer gets. The optimal length is left out, since no selector may see it."""

    grid: Grid
    start: Point
    goal: Point


class Maps(Problems):
    unit = "map"
    suffixes = (*MAP_SUFFIXES, ".scen")
    reading_options = ("wall", "costs", "moves")
    feature_names = features.NAMES
    hard_meaning = f"where plain lrta travels {HARD_SUBOPTIMALITY} times the optimum or more"
    usual_rules: Settings = MappingProxyType({"moves": 8, "costs": "uniform"})

    def recognises(self, paths: Sequence[Any]) -> bool:
        return True

    def read(self, paths: Sequence[Any], listing: Listing) -> tuple[list[GridProblems], list[SkippedRow]]:
        reading = Reading(**listing.reading)
        if listing.generate is None:
            return read_scenarios(paths, listing.wanted, reading)
        jobs = ((grid, listing.generate, listing.seed) for grid in read_maps(paths, listing.wanted, reading))
        return listing.workers.map(draw_problems, jobs), []

    def restore(self, name: str, content: bytes) -> GridProblems:
        return GridProblems.from_bytes(name, content)

    def aliases(self, name: str) -> list[str]:
        """A second size of a map is called NAME@WxH."""
        return [re.sub(r"@\d+x\d+$", "", name)]

    def rules(self, group: GridProblems | Grid) -> Settings:
        grid = group if isinstance(group, Grid) else group.grid
        return {"moves": 8 if grid.diagonals else 4, "costs": "uniform" if grid.costs is None else "terrain"}

    def rules_in_words(self, rules: Settings) -> str:
        return f"{rules['moves']} moves and {rules['costs']} costs"

    def each(self, group: GridProblems) -> dict[str, GridProblem]:
        ends = enumerate(zip(group.starts.tolist(), group.goals.tolist(), strict=True))
        return {f"{group.name}/{row}": GridProblem(group.grid, tuple(a), tuple(b)) for row, (a, b) in ends}

    def features(self, group: GridProblems) -> Columns:
        return dict(zip(features.NAMES, features.describe(group).T, strict=True))

    def default_renderer(self, network: str) -> str:
        return "whole-map" if network == "alexnet" else "goal-aligned"

    def renderer(self, settings: Settings) -> Renderer:
        return renderer_from(settings)

    def mirror(self, solvers: Sequence[str], renderer: Renderer) -> Mirror | None:
        twins = [str(parse_agent(solver).mirrored()) for solver in solvers]
        if not isinstance(renderer, GoalAligned) or set(twins) != set(solvers):
            return None
        return Mirror(twins=[solvers.index(twin) for twin in twins], signs=list(renderer.mirror_signs))

    def coordinates(self, group: GridProblems) -> np.ndarray:
        return np.hstack([group.starts, group.goals])

    def hard(self, groups: Sequence[GridProblems], *, stop: threading.Event | None) -> np.ndarray:
        threshold = HARD_SUBOPTIMALITY * np.concatenate([group.optimal for group in groups])
        # No move costs under 1, so this many steps settle it.
        runs = Batch(groups, max_steps=np.ceil(threshold).astype(np.int64)).run(Agent(), stop=stop)
        return runs.cost >= threshold

    def recompute_optimal(self, group: GridProblems, *, stop: threading.Event | None) -> GridProblems:
        lengths = []
        for first in range(0, len(group), 16):
            if stop is not None and stop.is_set():
                raise CancelledError
            few = group.take(slice(first, first + 16))
            lengths.append(optimal_costs(few.grid, few.starts, few.goals))
        return replace(group, optimal=np.concatenate(lengths))
