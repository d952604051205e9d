"""Writing generated maps, each with a scenario."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selector.common.errors import MAX_SEED, InputError, check_range
from selector.common.files import StrPath, claim_output, write_atomically
from selector.common.progress import Progress, silent
from selector.core.workers import open_workers
from selector.labels.loading import MAX_GENERATED, as_list
from selector.search.grid.generators import DEFAULT_STYLES, STYLES, generate_map
from selector.search.grid.grid import MAX_SIDE, Grid
from selector.search.grid.map_file import format_map
from selector.search.grid.problems import MIN_HUBS, GridProblems, draw_problems
from selector.search.grid.scenario_file import format_scenario

_MIN_SIDE = 16
_MAX_MAPS = 100_000


class MapJob(NamedTuple):
    make: Callable[[int, np.random.Generator, str], Grid]
    size: int
    number: int
    problems: int
    hubs: int


def generate(
    out: StrPath,
    *,
    styles: Sequence[str] | None = None,
    maps: int = 12,
    size: int = 128,
    problems: int = 200,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Write `maps` maps, taking the styles in turn, each with a scenario beside it. Returns the maps' paths."""
    styles = [style.lower().removesuffix("s") for style in as_list(styles or DEFAULT_STYLES)]
    if unknown := set(styles) - set(STYLES):
        raise InputError(f"Unknown style {min(unknown)!r}. Choose from {', '.join(STYLES)}.")
    check_counts(maps, size, problems, seed)
    jobs = {}
    for index in range(maps):
        style = styles[index % len(styles)]
        jobs[f"{style}{size}-{seed}-{index}"] = MapJob(
            partial(generate_map, style), size, index, problems, MIN_HUBS
        )
    return write_maps(out, jobs, seed, workers, overwrite, progress)


def check_counts(maps: int, size: int, problems: int, seed: int) -> None:
    check_range("--maps", maps, 1, _MAX_MAPS)
    check_range("--size", size, _MIN_SIDE, MAX_SIDE)
    check_range("--problems", problems, 1, MAX_GENERATED)
    check_range("--seed", seed, 0, MAX_SEED)


def write_maps(
    out: StrPath,
    jobs: Mapping[str, MapJob],
    seed: int,
    workers: int | None,
    overwrite: bool,
    progress: Progress,
) -> list[Path]:
    claimed = []
    for name, job in jobs.items():
        path = claim_output(Path(out, f"{name}.map"), overwrite=overwrite)
        claim_output(f"{path}.scen", overwrite=overwrite)
        claimed.append((path, (job, name, seed)))
    with open_workers(workers) as pool:
        for done, (path, drawn) in enumerate(pool.completed(_map_with_problems, claimed), 1):
            write_atomically(path, format_map(drawn.grid))
            write_atomically(Path(f"{path}.scen"), format_scenario(drawn))
            progress("Generating", done, len(jobs))
    return [path for path, _ in claimed]


def _map_with_problems(job: MapJob, name: str, seed: int, *, stop: threading.Event | None) -> GridProblems:
    grid = job.make(job.size, np.random.default_rng([seed, job.number, job.size]), name)
    return draw_problems(grid, job.problems, seed, min_hubs=job.hubs, stop=stop)
