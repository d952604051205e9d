"""Travel against compute, for the shipped gates and their rivals.

    python -m benchmarks.travel_and_compute DATA --split FILE [--sample N] [--seed N] [--plot FILE]

Time is that of one thread, which takes each map's problems together. The map's tables are built and the kernels
compiled beforehand. A gate's time includes drawing its images and running its network.
"""

import argparse
import csv
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

import selector
from selector.maps.portfolios import ANXIOUS, TUNED, portfolio_within
from selector.scenario.runs import Columns
from selector.search.grid.collection import read_scenarios
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.suboptimality import suboptimality
from selector.search.walking.engines import runs_of

GATES = ("portfolio", "walking-anxiety", "walking", "budget-10", "budget-100")
RIVALS = {
    "anxiety on": ANXIOUS,
    "tuned": TUNED,
    "TBA* 1": "tba:1+commit+weight:1000",
    "TBA* 10": "tba:10:100000+commit+weight:1000",
    "TBA* 100": "tba:100:100000+commit+weight:3",
    "LSS 10": "lss:10+avoid+weight:8:8",
    "LSS 100": "lss:100+avoid+weight:2",
    "meet 10": portfolio_within(10)[0],
    "meet 100": portfolio_within(100)[0],
    "A*": "astar",
}
CROWDED = {"TBA* 100": (-45, 0), "meet 100": (0, 9)}  # labels moved aside, in points


class Point(NamedTuple):
    travel: float
    milliseconds: float
    peak_expansions: int
    expansions: float
    decisions: float
    unsolved: int


def walked(agent: str, group: GridProblems) -> Columns:
    return runs_of([group], parse_agent(agent))


def gated(gate: "selector.Model", group: GridProblems) -> Columns:
    if gate.steering:
        return gate.steering.run(group, {})
    choices, runs = gate.scores(group).argmin(axis=1), {"decisions": np.ones(len(group))}
    for choice in np.unique(choices):
        for name, column in walked(gate.agents[choice], group.take(choices == choice)).items():
            runs.setdefault(name, np.zeros(len(group), column.dtype))[choices == choice] = column
    return runs


def measured(method: Callable[[GridProblems], Columns], groups: list[GridProblems]) -> Point:
    parts, seconds = [], 0.0
    for group in groups:
        method(group.take([group.optimal.argmin()]))
        began = time.process_time()
        parts.append({"decisions": np.zeros(len(group)), "optimal": group.optimal, **method(group)})
        seconds += time.process_time() - began
    runs = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    ratios = suboptimality(runs["cost"], runs["solved"], runs["optimal"])
    return Point(
        float(np.exp(np.log(ratios).mean())),
        1e3 * seconds / len(ratios),
        int(runs["peak_expansions"].max()),
        float(runs["expansions"].mean()),
        float(runs["decisions"].mean()),
        int((~runs["solved"]).sum()),
    )


def draw(points: dict[str, Point], path: Path) -> None:
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    panels = {
        "milliseconds": "CPU milliseconds a problem, with the gate's decisions",
        "peak_expansions": "Most cells expanded in one move",
    }
    for axes, (field, title) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        above: dict[float, float] = {}
        for name, point in sorted(points.items(), key=lambda pair: pair[1].travel):
            x, colour = getattr(point, field), "tab:red" if name in GATES else "tab:blue"
            axes.plot(x, point.travel, "s" if name in GATES else "o", color=colour)
            above[x] = max(point.travel, 1.055 * above.get(x, 0))  # labels in one column keep apart
            offset = CROWDED.get(name, (7, 0)) if field == "milliseconds" else (7, 0)
            place = {"xytext": offset, "textcoords": "offset points", "va": "center"}
            axes.annotate(name, (x, above[x]), color=colour, fontsize=8, **place)
        axes.set(xscale="log", yscale="log", xlabel=title, yticks=[1, 1.5, 2, 3, 4, 6])
        axes.set_xlim(right=3 * axes.get_xlim()[1])
        axes.yaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.grid(alpha=0.3)
    figure.supylabel("Travel over optimal, geometric mean", fontsize=10)
    figure.suptitle("Gates (red squares) and single agents (blue dots). Lower and further left is better")
    figure.savefig(path, dpi=100)


def sample_of(data: str, split: Path, count: int, seed: int) -> list[GridProblems]:
    """Each problem of the test maps is equally likely."""
    names = {row["map"] for row in csv.DictReader(split.read_text().splitlines()) if row["part"] == "test"}
    groups, _ = read_scenarios([data], names.__contains__)
    flags = np.random.default_rng(seed).permutation(sum(map(len, groups))) < count
    parts = np.split(flags, np.cumsum([len(group) for group in groups])[:-1])
    return [group.take(part) for group, part in zip(groups, parts, strict=True) if part.any()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--split", type=Path, required=True)
    parser.add_argument("--sample", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    groups = sample_of(arguments.data, arguments.split, arguments.sample, arguments.seed)
    methods = {name: partial(gated, selector.load_model(name)) for name in GATES}
    methods |= {name: partial(walked, agent) for name, agent in RIVALS.items()}
    print(f"{sum(map(len, groups)):,} problems on {len(groups)} test maps:", ", ".join(Point._fields))
    points = {}
    for name, method in methods.items():
        points[name] = measured(method, groups)
        print(*(f"{value:10.3f}" for value in points[name]), RIVALS.get(name, name), flush=True)
    if arguments.plot:
        draw(points, arguments.plot)


if __name__ == "__main__":
    main()
