"""Fetching the MovingAI benchmarks."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.progress import Progress, silent
from selector.labels.loading import as_list

BENCHMARK_URL = "https://movingai.com/benchmarks"
BENCHMARK_SETS = ("dao", "sc1", "bg512", "wc3maps512")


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
