"""The default crowd beside a flow field: travel, time a frame and memory, with a door that shuts.

    python -m benchmarks.crowd_speed DATA [--budget N] [--out FILE.json]

Ten orders: 1,000 units cross generated maps of 256 x 256, which a wall with three doors divides. The middle door shuts
in frame 60, just before the first units reach it. Travel is over that of the flow field, which is the least for
units that learn of the door then. Own goals: 1,000 scenario problems on each of some validation maps of 512 x 512.
The door is a cell on one unit's way, which shuts once nobody stands in it. Travel is over the optimum with it open.

Times are the thread's, and include the change of wall. A figure is its mean and 95% interval, by Student's t over the
maps. Memory is how far the process's peak grows beyond a crowd on a tiny map, so each row has a process of its own.
"""

import argparse
import json
import multiprocessing
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats
from scipy.sparse.csgraph import dijkstra

from selector import Crowd, Grid
from selector.search.grid.collection import read_scenarios
from selector.search.grid.generators import STYLES, largest_area, noise
from selector.search.grid.grid import MOVE_COSTS
from selector.search.grid.shortest import optimal_path

UNITS, ORDERS, SIZE, DOOR_FRAME, LAST_FRAME = 1000, 10, 256, 60, 6000
MAP_STYLES = ("town", "town", "room", "office", "cave", "maze")
VALIDATION_MAPS = ("AR0011SR", "AR0202SR", "AR0602SR", "Caldera", "gnollwood", "divideandconquer")


class Scene(NamedTuple):
    grid: Grid
    starts: np.ndarray
    goals: np.ndarray
    door: tuple[int, int]
    optimal: np.ndarray | None = None


class Run(NamedTuple):
    costs: np.ndarray
    milliseconds: np.ndarray  # of each frame
    lost: int = 0
    shut_in: int = 0


def town(size: int, random: np.random.Generator) -> np.ndarray:
    """Houses of any size, some of which touch."""
    free = np.ones((size, size), bool)
    for x, y, width, height in random.integers((0, 0, 4, 4), (size, size, 20, 20), (size**2 // 400, 4)):
        free[y : y + height, x : x + width] = False
    return free


def ten_orders(style: str, seed: int, terrain: bool, moves: int) -> Scene:
    """The terrain is grass that costs 2, mud that costs 5, and roads that cost 1."""
    random, middle = np.random.default_rng(seed), SIZE // 2
    free = (STYLES | {"town": town})[style](SIZE, random)
    free[:, middle - 2 : middle + 3] = True
    free[:, middle] = np.isin(np.arange(SIZE), (20, middle, SIZE - 20))
    free, costs = largest_area(free), np.where(noise(SIZE, 24, random) > 0.6, 5.0, 2.0)
    costs[random.integers(SIZE, size=6)] = costs[:, random.integers(SIZE, size=6)] = 1.0
    cells = np.argwhere(free)[:, ::-1]
    far = np.abs(cells - middle).max(axis=1) > DOOR_FRAME  # a stream of units would hold the door open
    starts = random.choice(cells[far & (cells[:, 0] < middle)], UNITS)
    goals = random.choice(cells[cells[:, 0] > middle], ORDERS, replace=False)[np.arange(UNITS) % ORDERS]
    grid = Grid(free, costs=costs if terrain else None, diagonals=moves == 8)
    return Scene(grid, starts, goals, (middle, middle))


def own_goals(data: str, names: tuple[str, ...]) -> list[Scene]:
    scenes = []
    for whole in read_scenarios([data], names.__contains__)[0]:
        land = whole.on_land()
        group = land.take(np.random.default_rng(0).choice(len(land), UNITS, replace=False))
        longest = group.optimal.argmax()
        path = optimal_path(group.grid, group.starts[longest], group.goals[longest]).tolist()
        door = next(cell for cell in path[len(path) // 2 :] if cell not in group.goals.tolist())
        scenes.append(Scene(group.grid, group.starts, group.goals, tuple(door), group.optimal))
    return scenes


def by_crowd(scene: Scene, **options: Any) -> Run:
    crowd, times, shut_in = Crowd(scene.grid, **options), [], 0
    for start, goal in zip(scene.starts, scene.goals, strict=True):
        crowd.add(start, goal)
    while crowd.walking.any() and len(times) < LAST_FRAME:
        shuts = (
            not shut_in and len(times) >= DOOR_FRAME and not (crowd.positions == scene.door).all(axis=1).any()
        )
        began = time.thread_time()
        if shuts:
            crowd.set_wall(scene.door)
            shut_in = len(times)
        crowd.step()
        times.append(time.thread_time() - began)
    return Run(crowd.costs, 1e3 * np.array(times), int((~crowd.arrived).sum()), shut_in)


def by_flow_field(scene: Scene, shut_in: int) -> Run:
    """The graph is built beforehand, and the door is shut in place. A rebuild is one call for all ten goals."""
    grid, times = scene.grid, []
    cells, directions = np.nonzero(grid.moves[:, None] >> np.arange(8) & 1)
    others, ground = (
        cells + grid.offsets[directions],
        np.ones(len(grid.moves)) if grid.costs is None else grid.flat_costs,
    )
    numbers = np.cumsum(grid.moves > 0, dtype=np.int32) - 1  # of the open cells alone
    weights = MOVE_COSTS[directions] * (ground[cells] + ground[others]) / 2
    graph = sparse.csr_array((weights, (numbers[cells], numbers[others])))
    goals, order = np.unique(numbers[grid.cells(scene.goals)], return_inverse=True)
    here, door, costs = numbers[grid.cells(scene.starts)], numbers[grid.cells(scene.door)], np.zeros(UNITS)
    while (here != goals[order]).any():
        began = time.thread_time()
        if shut_in and len(times) == shut_in:
            graph.data[graph.indptr[door] : graph.indptr[door + 1]] = np.inf
        if len(times) in (0, shut_in):
            distances, onward = dijkstra(graph, indices=goals, return_predecessors=True)
            onward[np.arange(ORDERS), goals] = goals
        here, before = onward[order, here], here
        times.append(time.thread_time() - began)
        costs += distances[order, before] - distances[order, here]
    return Run(costs, 1e3 * np.array(times))


def travel(run: Run, optimal: np.ndarray) -> float:
    """A unit that is lost counts with what it has walked, and at least with the optimum."""
    ratios = run.costs[optimal > 0] / optimal[optimal > 0]
    return float(np.exp(np.log(ratios.clip(1 if run.lost else 0)).mean()))


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def crowd_runs(scenes: list[Scene], budget: int | None) -> tuple[list[Run], float]:
    Crowd(np.ones((4, 4), bool))  # loads the libraries and the kernels
    before = megabytes("VmRSS")
    runs = [by_crowd(scene, budget=budget) for scene in scenes]
    return runs, megabytes("VmHWM") - before


def interval(values: Any) -> list[float]:
    mean, half = np.mean(values), stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)
    return [round(float(value), 4) for value in (mean, mean - half, mean + half)]


def measured(scenes: list[Scene], budget: int | None = None) -> dict[str, Any]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        runs, memory = pool.apply(crowd_runs, (scenes, budget))
    optima, longest = [scene.optimal for scene in scenes], np.array([run.milliseconds.max() for run in runs])
    figures = {
        "mean_frame_ms": [run.milliseconds.mean() for run in runs],
        "first_100_frames_ms": [run.milliseconds[:100].mean() for run in runs],
        "longest_frame_ms": longest,
    }
    if optima[0] is None:
        fields = [by_flow_field(scene, run.shut_in) for scene, run in zip(scenes, runs, strict=True)]
        rebuilds = np.array([np.sort(field.milliseconds)[-2] for field in fields])  # the faster of its two
        optima = [field.costs for field in fields]
        figures["flow_field_mean_frame_ms"] = [field.milliseconds.mean() for field in fields]
        figures |= {"flow_field_rebuild_ms": rebuilds, "longest_frame_over_rebuild": longest / rebuilds}
    figures["travel"] = list(map(travel, runs, optima))
    counts = {"lost": sum(run.lost for run in runs), "megabytes": round(memory)}
    return {name: interval(values) for name, values in figures.items()} | counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--budget", type=int)
    arguments, results = parser.parse_args(), {}
    rows = {
        f"ten orders, {moves} moves, {'terrain' if terrain else 'uniform costs'}": [
            ten_orders(style, seed, terrain, moves) for seed, style in enumerate(MAP_STYLES)
        ]
        for terrain in (False, True)
        for moves in (8, 4)
    }
    for title, scenes in (rows | {"own goals": own_goals(arguments.data, VALIDATION_MAPS)}).items():
        results[title] = figures = measured(scenes, arguments.budget)
        print(title, *(f"    {name}: {value}" for name, value in figures.items()), sep="\n", flush=True)
    if arguments.out:
        arguments.out.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
