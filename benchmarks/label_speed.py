"""Labelling on one core, beside the plain loop: the kernel alone, and the whole `label` command.

    python -m benchmarks.label_speed DATA [--split FILE] [--every N] [--repeats N]

The job is every problem of every Nth map, under the usual step cap. Each repeat runs the command on all of it, from
starting Python to the last file. The loop and the kernel take a different share of the problems in each repeat,
and must walk as the command did. The loop is charged only for walking. Times are CPU time, after compiling.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.plain_loop import PlainLoop
from selector.labels.folder import LabelFolder
from selector.labels.splits import read_split
from selector.maps.kind import KIND
from selector.maps.portfolios import ANXIOUS, GRID_PORTFOLIOS
from selector.search.grid.map_finder import map_stem
from selector.search.grid.problems import GridProblems
from selector.search.jit import HAS_AVX512
from selector.search.realtime.short_names import short_names
from selector.search.realtime.state import default_max_steps

PORTFOLIO = "anxiety"
AGENTS = (*GRID_PORTFOLIOS[PORTFOLIO], ANXIOUS)


def scenarios(data: Path, split: Path | None, every: int) -> list[Path]:
    found = sorted(data.rglob("*.scen"))
    if split is not None:
        listed = read_split(split, KIND.problems)
        parts = listed.parts("train,validation")
        found = [path for path in found if listed.may_hold(map_stem(path.stem), parts)]
    return found[every // 2 :: every]


def label(paths: list[Path], out: Path, *more: str) -> float:
    """The command's seconds."""
    words = ["label", *paths, "--portfolio", PORTFOLIO, "--out", out, "--workers", "1", "--json", *more]
    began = sum(os.times()[2:4])
    done = subprocess.run(
        [sys.executable, "-m", "selector", *map(str, words)], capture_output=True, text=True
    )
    if done.returncode or not json.loads(done.stdout)["computed_runs"]:
        raise SystemExit(done.stderr)
    return sum(os.times()[2:4]) - began


def timed(work: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def by_loop(groups: list[GridProblems], agent: str) -> tuple[np.ndarray, float]:
    loops = (PlainLoop(group, default_max_steps(group.grid.free.size)) for group in groups)
    steps, seconds = zip(*(timed(partial(loop.steps, agent)) for loop in loops), strict=True)
    return np.concatenate(steps), sum(seconds)


def by_kernel(groups: list[GridProblems], agent: str) -> tuple[np.ndarray, float]:
    return timed(lambda: KIND.solvers.run(groups, agent, {}, stop=None)["steps"])


def interval(values: list[float]) -> str:
    logs = np.log(values)
    low, high = np.exp(stats.t.interval(0.95, len(logs) - 1, logs.mean(), stats.sem(logs)))
    return f"{np.exp(logs.mean()):.2f} ({low:.2f} to {high:.2f})"


def repeat(paths: list[Path], out: Path, share: slice) -> dict[str, tuple[float, float]]:
    """Steps a second of the loop and of its rival, for each agent and for the command."""
    seconds, folder = label(paths, out), LabelFolder.open(out)
    groups, rates, all_steps, loop_seconds = folder.groups(), {}, 0, 0.0
    some = [group.take(share) for group in groups]
    for agent, name in short_names(AGENTS).items():
        (steps, slow), (same, fast) = by_loop(some, agent), by_kernel(some, agent)
        rates[f"kernel, {name}"] = steps.sum() / slow, steps.sum() / fast
        # On its longest walks the anxious agent's values outgrow exact floats, and the two round differently.
        alike = bool(((steps == same) | ((agent == ANXIOUS) & (steps > 100_000))).all())
        if agent in folder.solvers:
            stored = [folder.runs(group, agent)["steps"] for group in groups]
            alike &= np.array_equal(steps, np.concatenate([column[share] for column in stored]))
            all_steps += (labelled := sum(column.sum() for column in stored))
            loop_seconds += labelled * slow / steps.sum()
        if not alike:
            raise SystemExit(f"{agent} walks differently in the plain loop.")
    print(f"{sum(map(len, groups)):,} problems on {len(groups)} maps, {all_steps:,} steps: {seconds:.1f} s")
    return rates | {f"label --portfolio {PORTFOLIO}": (all_steps / loop_seconds, all_steps / seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", type=Path, help="keeps to its train and validation maps")
    parser.add_argument("--every", type=int, default=9)
    parser.add_argument("--repeats", type=int, default=3, choices=range(2, 100), metavar="N")
    arguments = parser.parse_args()
    paths, count = scenarios(arguments.data, arguments.split, arguments.every), arguments.repeats
    with tempfile.TemporaryDirectory() as temporary:
        smallest = [min(paths, key=os.path.getsize)]
        label(smallest, warm := Path(temporary, "warm"))
        start_up = label(smallest, Path(temporary, "empty"), "--sample", "1")
        print(f"One problem, which is mostly start-up: {start_up:.1f} s")
        for agent in AGENTS:
            for run in (by_loop, by_kernel):
                run(LabelFolder.open(warm).groups(), agent)
        found = [repeat(paths, Path(temporary, str(n)), slice(n, None, count)) for n in range(count)]
    print(
        f"{'With' if HAS_AVX512 else 'Without'} AVX-512. Million steps a second; the loop's; the ratio, at 95%"
    )
    for name in found[0]:
        slow, fast = np.array([rates[name] for rates in found]).T / 1e6
        print(f"{stats.gmean(fast):6.1f}; {stats.gmean(slow):5.1f}; {interval(list(fast / slow))}; {name}")


if __name__ == "__main__":
    main()
