"""Travel against processor time, for the shipped gates and their rivals.

    python -m benchmarks.travel_and_compute DATA --split FILE [--sample N] [--plot FILE [--crowds FILE.json]]

Time is that of one thread, which takes each map's problems together. The map's tables are built and the kernels
compiled beforehand, and the methods take turns on each map. A gate's time and expansions include its decisions.
Intervals are 95%, from resampling the maps. `--crowds` takes the `--out` of benchmarks.crowd_speed.
"""

import argparse
import csv
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

import selector
from selector.maps.portfolios import TUNED
from selector.scenario.runs import Columns
from selector.search.grid.collection import read_scenarios
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.suboptimality import suboptimality
from selector.search.walking.engines import runs_of

GATES = ("anxiety", "portfolio", "walking-anxiety", "walking", "budget-10", "budget-100")
RIVALS = {
    "tuned agent": TUNED,
    "TBA* 1": "tba:1+commit+weight:1000",
    "TBA* 10": "tba:10:100000+commit+weight:1000",
    "TBA* 100": "tba:100:100000+commit+weight:3",
    "A*": "astar",
}
YARDSTICK, RESAMPLES = "TBA* 100", 2000
OURS, THEIRS = {"color": "tab:red", "marker": "s"}, {"color": "tab:blue", "marker": "o"}
LABELS_BELOW = ("walking", "budget-100")

Interval = list[float]
"""A figure, and its lower and upper bound."""


def walked(agent: str, group: GridProblems) -> Columns:
    return runs_of([group], parse_agent(agent))


def gated(gate: "selector.Model", group: GridProblems) -> Columns:
    if gate.steering:
        return gate.steering.run(group, {})
    choices, runs = gate.scores(group).argmin(axis=1), {}
    for choice in np.unique(choices):
        for name, column in walked(gate.agents[choice], group.take(choices == choice)).items():
            runs.setdefault(name, np.zeros(len(group), column.dtype))[choices == choice] = column
    return gate.kind.solvers.chosen_once(runs)


def totals(method: Callable[[GridProblems], Columns], group: GridProblems) -> dict[str, float]:
    method(group.take([group.optimal.argmin()]))
    began = time.process_time()
    runs = method(group)
    return {
        "milliseconds": 1e3 * (time.process_time() - began),
        "log_travel": np.log(suboptimality(runs["cost"], runs["solved"], group.optimal)).sum(),
        "peak": runs["peak_expansions"].max(),
        "unsolved": (~runs["solved"]).sum(),
        **{name: np.sum(runs.get(name, 0)) for name in ("expansions", "steps", "decisions")},
    }


def summarised(by_map: dict[str, list[dict[str, float]]], sizes: np.ndarray) -> dict[str, dict[str, Any]]:
    random, count = np.random.default_rng(0), len(sizes)
    weights = np.vstack([np.ones(count), random.multinomial(count, np.full(count, 1 / count), RESAMPLES)])

    def mean(method: str, field: str) -> np.ndarray:
        return weights @ [row[field] for row in by_map[method]] / (weights @ sizes)

    def interval(values: np.ndarray) -> Interval:
        return [values[0], *np.percentile(values[1:], [2.5, 97.5])]

    return {
        name: {
            "travel": interval(np.exp(mean(name, "log_travel"))),
            "milliseconds": interval(mean(name, "milliseconds")),
            f"time over {YARDSTICK}": interval(mean(name, "milliseconds") / mean(YARDSTICK, "milliseconds")),
            "expansions a move": mean(name, "expansions")[0] / mean(name, "steps")[0],
            "most in a move": max(row["peak"] for row in rows),
            "decisions": mean(name, "decisions")[0],
            "unsolved": sum(row["unsolved"] for row in rows),
        }
        for name, rows in by_map.items()
    }


def mark(axes: Any, label: str, x: Interval, y: Interval, style: dict[str, str], below: bool = False) -> None:
    errors = (np.abs(np.array(bounds)[:, None] - middle) for middle, *bounds in (y, x))
    axes.errorbar(x[0], y[0], *errors, markersize=5, elinewidth=0.8, **style)
    place = {"xytext": (-5, -11) if below else (5, 4), "ha": "right" if below else "left"}
    axes.annotate(label, (x[0], y[0]), textcoords="offset points", color=style["color"], fontsize=9, **place)


def draw(points: dict[str, dict[str, Any]], crowds: dict[str, dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(11 if crowds else 6.5, 4.6), layout="constrained")
    panels = figure.subplots(1, 1 + bool(crowds), squeeze=False)[0]
    for name, point in points.items():
        style = OURS if name in GATES else THEIRS
        mark(panels[0], name, point["milliseconds"], point["travel"], style, name in LABELS_BELOW)
    panels[0].set(title="One walker: gates (red) and searches (blue)", yscale="log")
    panels[0].set(xlabel="Milliseconds a problem, decisions included", yticks=[1, 1.25, 1.5, 2, 3, 4])
    for number, (title, row) in enumerate(crowds.items()):
        label = title.partition(",")[0] if number in (0, len(crowds) - 1) else ""  # the settings lie close
        mark(panels[1], label, row["longest_frame_ms"], row["travel"], OURS)
        if "flow_field_rebuild_ms" in row:  # which is the optimum
            mark(panels[1], "" if number else "flow fields", row["flow_field_rebuild_ms"], [1.0] * 3, THEIRS)
        panels[1].set(title="1,000 units: Crowd (red) and flow fields (blue)")
        panels[1].set(xlabel="Milliseconds in the longest frame")
    for axes in panels:
        axes.set(xscale="log", ylabel="Travel over optimal, geometric mean")
        axes.set_xlim(right=1.4 * axes.get_xlim()[1])
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


def sample_of(data: str, split: Path, part: str, count: int, seed: int) -> list[GridProblems]:
    """Each problem of the part's maps is equally likely."""
    names = {row["map"] for row in csv.DictReader(split.read_text().splitlines()) if row["part"] == part}
    groups, _ = read_scenarios([data], names.__contains__)
    flags = np.random.default_rng(seed).permutation(sum(map(len, groups))) < count
    parts = np.split(flags, np.cumsum([len(group) for group in groups])[:-1])
    return [group.take(part) for group, part in zip(groups, parts, strict=True) if part.any()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--split", type=Path, required=True)
    parser.add_argument("--part", default="test")
    parser.add_argument("--sample", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gates", nargs="+", default=GATES)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--crowds", type=Path)
    arguments = parser.parse_args()
    crowds = json.loads(arguments.crowds.read_text()) if arguments.crowds else {}
    groups = sample_of(arguments.data, arguments.split, arguments.part, arguments.sample, arguments.seed)
    methods = {name: partial(gated, selector.load_model(name)) for name in arguments.gates}
    methods |= {name: partial(walked, agent) for name, agent in RIVALS.items()}
    by_map: dict[str, list[dict[str, float]]] = {name: [] for name in methods}
    for group in groups:
        for name, method in methods.items():
            by_map[name].append(totals(method, group))
    points = summarised(by_map, np.array([len(group) for group in groups]))
    print(f"{sum(map(len, groups)):,} problems on {len(groups)} {arguments.part} maps")
    for name, point in points.items():
        print(f"{name}:", "; ".join(f"{field} {np.round(x, 3).tolist()}" for field, x in point.items()))
    if arguments.plot:
        draw(points, crowds, arguments.plot)


if __name__ == "__main__":
    main()
