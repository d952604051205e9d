"""Getting maps: the official benchmarks, or generated ones."""

import re
import threading
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from search.errors import InputError, check_range
from search.files import StrPath, claim_output, write_atomically
from search.grid.generators import STYLES, generate_map
from search.grid.grid import MAX_SIDE
from search.grid.map_file import format_map
from search.grid.problems import GridProblems, draw_problems
from search.grid.scenario_file import format_scenario
from selector.data import MAX_GENERATED, MAX_SEED, as_list
from selector.workers import open_workers
from training.base import Progress, silent

BENCHMARK_URL = "https://movingai.com/benchmarks"
BENCHMARK_SETS = ("dao", "sc1", "bg512", "wc3maps512")
_MIN_SIDE = 16
_MAX_MAPS = 100_000


def download(
    sets: Sequence[str] | None = None,
    *,
    out: StrPath | None = None,
    url: str | None = None,
    progress: Progress = silent,
) -> Path:
    """Fetch each set's map and scenario archives, unless they are there already. Returns their folder."""
    import pooch

    names = [name.lower() for name in as_list(BENCHMARK_SETS if sets is None else sets)]
    if bad := [name for name in names if not re.fullmatch(r"[a-z0-9_]+", name)]:
        raise InputError(f"{bad[0]!r} is no set's name. The lecture's sets: {', '.join(BENCHMARK_SETS)}.")
    folder = Path(pooch.os_cache("selector") / "movingai" if out is None else out)
    archives = [(name, f"{name}-{content}.zip") for name in names for content in ("map", "scen")]
    pooch.get_logger().setLevel("WARNING")
    for done, (name, archive) in enumerate(archives):
        progress("Downloading", done, len(archives))
        address = f"{(url or BENCHMARK_URL).rstrip('/')}/{name}/{archive}"
        if (folder / archive).exists() and not zipfile.is_zipfile(folder / archive):
            raise InputError(f"{folder / archive} is not a zip archive. Delete it and download again.")
        try:
            # The site publishes no checksums, and replaces its archives now and then.
            path = Path(pooch.retrieve(address, known_hash=None, fname=archive, path=folder))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Could not fetch {address} ({error}). Check the set's name and the connection."
            ) from None
        if not zipfile.is_zipfile(path):
            path.unlink()
            raise InputError(f"{address} did not give a zip archive. Check the set's name and the address.")
    return folder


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
    styles = [style.lower().removesuffix("s") for style in as_list(styles or list(STYLES))]
    if unknown := set(styles) - set(STYLES):
        raise InputError(f"Unknown style {min(unknown)!r}. Choose from {', '.join(STYLES)}.")
    check_range("--maps", maps, 1, _MAX_MAPS)
    check_range("--size", size, _MIN_SIDE, MAX_SIDE)
    check_range("--problems", problems, 1, MAX_GENERATED)
    check_range("--seed", seed, 0, MAX_SEED)
    jobs = []
    for index in range(maps):
        style = styles[index % len(styles)]
        path = claim_output(Path(out, f"{style}{size}-{seed}-{index}.map"), overwrite=overwrite)
        claim_output(f"{path}.scen", overwrite=overwrite)
        jobs.append((path, (style, size, problems, seed, index, path.stem)))
    with open_workers(workers) as pool:
        for done, (path, drawn) in enumerate(pool.completed(_map_with_problems, jobs), 1):
            write_atomically(path, format_map(drawn.grid))
            write_atomically(Path(f"{path}.scen"), format_scenario(drawn))
            progress("Generating", done, maps)
    return [path for path, _ in jobs]


def _map_with_problems(
    style: str, size: int, problems: int, seed: int, index: int, name: str, *, stop: threading.Event | None
) -> GridProblems:
    grid = generate_map(style, size, np.random.default_rng([seed, index, size]), name)
    return draw_problems(grid, problems, seed, stop=stop)
