"""Writing variations of a user's maps."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.progress import Progress, silent
from selector.core.registry import kind_named
from selector.labels.loading import as_list
from selector.labels.splits import read_split
from selector.maps.generating import MapJob, check_counts, write_maps
from selector.search.grid.collection import read_maps
from selector.search.grid.remix import remix_map

_REMIX_HUBS = 32  # many maps with few distance fields each teach more in the same time


def remix(
    data: StrPath | Sequence[StrPath],
    *,
    out: StrPath,
    split: StrPath | None = None,
    maps: int = 100,
    size: int = 512,
    problems: int = 200,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Write `maps` variations of the maps in `data`, with scenarios. A `split` keeps it to the part `train`."""
    check_counts(maps, size, problems, seed)
    if split is None:
        sources = read_maps(as_list(data))
    else:
        parts = read_split(split, kind_named("grid").problems)
        sources = read_maps(as_list(data), lambda name: getattr(parts.get(name), "part", "") == "train")
        parts.report((), "are left out")
    sources = [grid for grid in sources if grid.moves.any()]
    if not sources:
        raise InputError("There is no map to remix. It needs open ground and, with --split, the part train.")
    weights = np.sqrt([grid.free.sum() for grid in sources])  # as the number of a scenario's rows grows
    drawn = np.random.default_rng(seed).choice(len(sources), maps, p=weights / weights.sum())
    jobs = {
        f"remix{size}-{seed}-{index}": MapJob(
            partial(remix_map, sources[source]), size, index, problems, _REMIX_HUBS
        )
        for index, source in enumerate(drawn)
    }
    return write_maps(out, jobs, seed, workers, overwrite, progress)
