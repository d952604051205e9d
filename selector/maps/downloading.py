"""Fetching the MovingAI benchmarks."""

import hashlib
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath, decode, write_atomically
from selector.common.progress import Progress, silent
from selector.common.sources import Source, find_sources
from selector.labels.loading import as_list
from selector.search.grid.map_file import read_map
from selector.search.grid.map_finder import map_stem
from selector.search.grid.scenario_file import parse_scenario

BENCHMARK_URL = "https://movingai.com/benchmarks"
BENCHMARK_SETS = ("dao", "sc1", "bg512", "wc3maps512")

# The site publishes no hashes, and its archives are not those that we have. So these are of `content_hash`, taken
# from the copy in the hog2 repository at commit 70842df4.
CONTENT_HASHES = {
    "dao-map.zip": "9bb301ad47e797951d29e0b9e1f3d63b7f503ad584a25bbed840116425e58b99",
    "dao-scen.zip": "ae7eaeb383c003d46b1dc7f1e8439298dda9de6196420d6f3f80049b131de60d",
    "sc1-map.zip": "0d4efaeaf1501208d80324457355e66f202768ce2751d0002fe6b49d3f8876da",
    "sc1-scen.zip": "bf21aa9e81bf36ea519b682574f79068d54f84839d20cea8d3ef2949055eb182",
    "bg512-map.zip": "189d06d691ba27f511c63c707bc60c9024702ab927846cb0792cea4a77a5e9f7",
    "bg512-scen.zip": "354f626298c896997ecd98646a8b8189610d4fe1539cc22ab9e0f1b9447e43a2",
    "wc3maps512-map.zip": "4876b747c3b49340f96e22cf09e05e151f420216086e0c5d59068a2787155d89",
    "wc3maps512-scen.zip": "4ece24d10e0e447283b4e1f72f40c99c8081a1ce36702596d9ad89185957f71a",
}


def download(
    sets: Sequence[str] | None = None,
    *,
    out: StrPath | None = None,
    url: str | None = None,
    progress: Progress = silent,
) -> Path:
    """Fetch and check each set's map and scenario archives, unless they are there already. Returns their folder."""
    import pooch

    names = [name.lower() for name in as_list(BENCHMARK_SETS if sets is None else sets)]
    if bad := [name for name in names if not re.fullmatch(r"[a-z0-9_]+", name)]:
        raise InputError(f"{bad[0]!r} is no set's name. The lecture's sets: {', '.join(BENCHMARK_SETS)}.")
    folder = Path(pooch.os_cache("selector") / "movingai" if out is None else out)
    archives = [(name, f"{name}-{content}.zip") for name in names for content in ("map", "scen")]
    pooch.get_logger().setLevel("WARNING")
    unknown = []
    for done, (name, archive) in enumerate(archives):
        progress("Downloading", done, len(archives))
        if not _fetch(f"{(url or BENCHMARK_URL).rstrip('/')}/{name}/{archive}", folder / archive):
            unknown.append(archive)
    if unknown:
        warnings.warn(
            f"We have no hash for {', '.join(unknown)}, so nothing shows that these are the originals. Their hashes "
            f"are now kept in {folder}, and later runs are checked against those.",
            stacklevel=2,
        )
    return folder


def _fetch(address: str, path: Path) -> bool:
    """Returns whether there was a hash to check. The first copy's is kept beside it, as `sha256sum` writes it."""
    import pooch

    record = path.with_name(f"{path.name}.sha256")
    known = "".join(record.read_text(errors="replace").lower().split()[:1]) if record.exists() else None
    if known is not None and not re.fullmatch(r"[0-9a-f]{64}", known):
        raise InputError(f"{record} holds no SHA-256 hash. Delete it and download again.")
    if known and path.exists() and pooch.file_hash(str(path)) != known:
        warnings.warn(f"{path} has changed since it was downloaded, so it is fetched again.", stacklevel=3)
        path.unlink()
    cached = path.exists()
    try:
        pooch.retrieve(address, known_hash=known, fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        if known and known in str(error):  # pooch has no class for a mismatch
            raise InputError(
                f"{address} doesn't have the hash in {record}, so it was not kept. Download again, or from another "
                "--url. If the site has replaced the archive, delete that file first."
            ) from None
        raise InputError(
            f"Could not fetch {address} ({error}). Check the set's name and the connection."
        ) from None
    if known:
        return True
    digest = pooch.file_hash(str(path))
    try:
        _check_content(path, f"If you trust it, write {digest} into {record}.")
    except InputError as error:
        if cached:  # it may be the user's own
            raise InputError(f"{error} To download it anew, delete {path}.") from None
        path.unlink()
        raise InputError(f"{address} gave a file that was not kept: {error}") from None
    write_atomically(record, f"{digest}  {path.name}\n")
    return path.name in CONTENT_HASHES


def _check_content(path: Path, override: str) -> None:
    if not (members := find_sources([path])):
        raise InputError(f"{path} is empty. Get a fresh copy.")
    for member in members:
        member.read()  # checks its size and its checksum
    if path.name not in CONTENT_HASHES or content_hash(members) == CONTENT_HASHES[path.name]:
        return
    if path.name.endswith("-map.zip"):
        raise InputError(
            f"{path} doesn't hold the benchmark's maps, by their hash. Get a fresh copy, or use another --url. "
            + override
        )
    # The site's scenarios are known to differ from ours by some rows, so this is no sign of damage.
    warnings.warn(
        f"{path} doesn't hold the same problems as the copy that we have a hash for, so it is kept unverified, "
        "and results may differ from the published ones.",
        stacklevel=4,
    )


def content_hash(members: Sequence[Source]) -> str:
    """Of the maps' names and walls, and the scenarios' problems, however they are packed and spelled."""
    lines = [f"{x.stem.lower()} {read_map(x).fingerprint}" for x in members if x.suffix == ".map"]
    for member in (x for x in members if x.suffix == ".scen"):
        for rows in parse_scenario(decode(member.read(), member), member):
            ends = np.hstack([rows.starts, rows.goals]).astype("<i8").tobytes()
            lines.append(f"{map_stem(rows.map_path).lower()} {hashlib.sha256(ends).hexdigest()}")
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()
