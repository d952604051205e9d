"""The default crowd beside a flow field: travel, time a frame and memory, with a door that shuts.

    python -m benchmarks.crowd_speed DATA [--scenes N] [--plot FILE]

Ten orders: 1,000 units cross a generated 256 x 256 town, which a wall with three doors divides. The middle door shuts
in frame 60, or as soon after as nobody stands in it. Travel is over that of the flow field, which is the least for units
that don't know of the door beforehand. Own goals: 1,000 scenario problems on each of some validation maps of 512 x 512.
The door is a cell on one unit's way, and travel is over the optimum with it open.

Times are the thread's, and include the change of wall. Intervals are 95%, by Student's t over the scenes. Memory is how
far the process's peak grows beyond a crowd on a tiny map, so each row has a process of its own.
"""

import argparse
import multiprocessing
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats
from scipy.sparse.csgraph import dijkstra

from selector import Crowd, Grid
from selector.search.grid.collection import read_scenarios
from selector.search.grid.generators import largest_area, noise
from selector.search.grid.grid import MOVE_COSTS
from selector.search.grid.shortest import optimal_costs, optimal_path

UNITS, ORDERS, TOWN, DOOR_FRAME, LAST_FRAME = 1000, 10, 256, 60, 6000
VALIDATION_MAPS = ("AR0011SR", "AR0202SR", "AR0602SR", "Caldera", "gnollwood", "divideandconquer")
PLOTTED_BUDGETS = (0, 1000, 4000, 100_000)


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


def town(seed: int, terrain: bool, moves: int) -> Scene:
    """Houses of any size, some of which touch. Its terrain is grass, mud that costs 5, and roads that cost 1."""
    random, free, middle = np.random.default_rng(seed), np.ones((TOWN, TOWN), bool), TOWN // 2
    for (x, y), (width, height) in zip(
        random.integers(TOWN, size=(170, 2)), random.integers(4, 20, (170, 2)), strict=True
    ):
        free[y : y + height, x : x + width] = False
    free[:, middle - 2 : middle + 3] = True
    free[:, middle] = np.isin(np.arange(TOWN), (20, middle, TOWN - 20))
    free, costs = largest_area(free), np.where(noise(TOWN, 24, random) > 0.6, 5.0, 2.0)
    costs[random.integers(TOWN, size=6)] = costs[:, random.integers(TOWN, size=6)] = 1.0
    cells = np.argwhere(free)[:, ::-1]
    starts = random.choice(cells[cells[:, 0] < middle], UNITS)
    goals = random.choice(cells[cells[:, 0] > middle], ORDERS, replace=False)[np.arange(UNITS) % ORDERS]
    return Scene(
        Grid(free, costs=costs if terrain else None, diagonals=moves == 8), starts, goals, (middle, middle)
    )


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


def crowd_runs(scenes: list[Scene]) -> tuple[list[Run], float]:
    Crowd(np.ones((4, 4), bool))  # loads the libraries and the kernels
    before = megabytes("VmRSS")
    runs = [by_crowd(scene) for scene in scenes]
    return runs, megabytes("VmHWM") - before


def interval(values: Any, digits: int) -> str:
    mean, half = np.mean(values), stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)
    return f"{mean:.{digits}f} ({mean - half:.{digits}f} to {mean + half:.{digits}f})"


def report(title: str, scenes: list[Scene]) -> None:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        runs, memory = pool.apply(crowd_runs, (scenes,))
    optima, longest = [scene.optimal for scene in scenes], np.array([run.milliseconds.max() for run in runs])
    lines = {"ms a frame, mean": interval([run.milliseconds.mean() for run in runs], 2)}
    lines["the same in the first 100 frames"] = interval([run.milliseconds[:100].mean() for run in runs], 2)
    lines["longest frame"] = f"{interval(longest, 2)}, at most {longest.max():.2f}"
    if optima[0] is None:
        fields = [by_flow_field(scene, run.shut_in) for scene, run in zip(scenes, runs, strict=True)]
        # The faster of its two rebuilds.
        rebuilds = np.array([np.sort(field.milliseconds)[-2] for field in fields])
        optima = [field.costs for field in fields]
        lines["flow field, ms a frame"] = interval([field.milliseconds.mean() for field in fields], 2)
        lines["flow field, rebuild"] = interval(rebuilds, 1)
        lines["longest frame over rebuild"] = interval(longest / rebuilds, 3)
    lines["travel over optimal"] = interval(list(map(travel, runs, optima)), 3)
    print(f"{title}: {len(scenes)} scenes, {sum(run.lost for run in runs)} units lost, {memory:.0f} MB")
    print(*(f"    {name}: {value}" for name, value in lines.items()), sep="\n", flush=True)


def plotted(scene: Scene) -> dict[str, tuple[float, float]]:
    """The longest frame and the travel of crowds with several budgets, and of the exact rival."""
    points = {}
    for budget in (*PLOTTED_BUDGETS, None):
        run = by_crowd(scene, budget=budget)
        field = by_flow_field(scene, run.shut_in) if scene.optimal is None else None
        name = "default Crowd" if budget is None else f"budget {budget:,}" if budget else "no search"
        name += f" ({run.lost} lost)" * (run.lost > 0)
        points[name] = run.milliseconds.max(), travel(run, field.costs if field else scene.optimal)
    if field:
        return points | {"scipy flow field": (np.sort(field.milliseconds)[-2], 1.0)}
    began = time.thread_time()
    optimal_costs(scene.grid, scene.starts, scene.goals)
    return points | {"A* for each": (1e3 * (time.thread_time() - began), 1.0)}


def draw(scenes: dict[str, Scene], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FormatStrFormatter, NullFormatter

    figure = Figure(figsize=(10, 4.2), layout="constrained")
    for axes, (title, scene) in zip(figure.subplots(1, 2), scenes.items(), strict=True):
        print(f"{title}: longest frame, travel")
        for name, (x, y) in plotted(scene).items():
            print(f"    {x:8.2f} {y:6.3f} {name}", flush=True)
            ours, below = "flow" not in name and "A*" not in name, name == f"budget {PLOTTED_BUDGETS[-1]:,}"
            colour = "tab:red" if name == "default Crowd" else "tab:grey" if ours else "tab:blue"
            axes.plot(x, y, "s" if ours else "o", color=colour)
            offset = (6, -11) if below else (6, 4)
            axes.annotate(name, (x, y), offset, textcoords="offset points", color=colour, fontsize=8)
        axes.set(xscale="log", yscale="log", title=title, xlabel="The longest frame, in milliseconds")
        axes.set_xlim(right=4 * axes.get_xlim()[1])
        axes.set_yticks([tick for tick in (1, 1.2, 1.5, 2, 3, 5, 10) if tick < axes.get_ylim()[1]])
        axes.set_ylim(bottom=0.93)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
        axes.grid(alpha=0.3)
    figure.supylabel("Travel over optimal, geometric mean", fontsize=10)
    figure.suptitle("1,000 units, and a door that shuts. Lower and further left is better")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--scenes", type=int, default=6, choices=range(2, len(VALIDATION_MAPS) + 1))
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    for terrain in (False, True):
        for moves in (8, 4):
            title = f"Ten orders, {moves} moves, {'terrain' if terrain else 'uniform costs'}"
            report(title, [town(seed, terrain, moves) for seed in range(arguments.scenes)])
    maps = own_goals(arguments.data, VALIDATION_MAPS[: arguments.scenes])
    report("Own goals", maps)
    if arguments.plot:
        panels = {"Ten orders in a town with terrain, 256 x 256": town(0, True, 8)}
        draw(panels | {f"A goal each on {maps[0].grid.name}, 512 x 512": maps[0]}, arguments.plot)


if __name__ == "__main__":
    main()
