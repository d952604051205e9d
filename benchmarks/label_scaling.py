"""Time and peak memory of `selector label` at ten times the problems, and at ten times the map area.

    python -m benchmarks.label_scaling

The same short problems lie in the same corner of every map, so any growth with the area is overhead.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from selector.search.grid.generators import generate_map
from selector.search.grid.grid import Grid
from selector.search.grid.map_file import format_map
from selector.search.grid.problems import GridProblems, draw_problems
from selector.search.grid.scenario_file import format_scenario

SIDE, LARGER_SIDE, PROBLEMS = 512, 1620, 20_000


def label(corner: GridProblems, side: int, count: int) -> str:
    free = np.ones((side, side), bool)
    free[: corner.grid.height, : corner.grid.width] = corner.grid.free
    problems = GridProblems(Grid(free), corner.starts, corner.goals, corner.optimal).take(
        np.arange(count) % len(corner)
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "map.map").write_text(format_map(problems.grid))
        Path(folder, "map.scen").write_text(format_scenario(problems))
        words = [
            "label",
            folder,
            "--portfolio",
            "lecture",
            "--out",
            f"{folder}/labels",
            "--workers",
            "1",
            "--json",
        ]
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, "-m", "selector", *words], stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            result = json.load(process.stdout)
            peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
        seconds = time.perf_counter() - began
    per_run = result["solver_seconds"] / result["computed_runs"] * 1e6
    return (
        f"{side:5} x {side:<5} {count:8,} problems  {seconds:5.1f} s  {peak:5.0f} MB  {per_run:5.1f} us a run"
    )


def main() -> None:
    corner = draw_problems(generate_map("room", 64, np.random.default_rng(0), "corner"), PROBLEMS, 0)
    label(corner, SIDE, 100)  # compiles the kernel
    for count in (PROBLEMS, 10 * PROBLEMS):
        for side in (SIDE, LARGER_SIDE):
            print(label(corner, side, count))


if __name__ == "__main__":
    main()
