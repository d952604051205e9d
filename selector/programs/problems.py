"""Problems that are files of any format: finding them, and naming them."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from selector.common.errors import InputError
from selector.common.progress import Progress
from selector.common.sources import SkippedRow, as_text
from selector.core.contracts import Listing
from selector.core.described_problems import DescribedProblems
from selector.core.workers import Workers
from selector.programs.feature_steps import described_all
from selector.programs.instance import Instance, file_digest
from selector.scenario.descriptions import Descriptions
from selector.scenario.runs import Settings

_NOTES = ("readme", "license", "licence", "copying")


class Files(DescribedProblems):
    unit = "instance"

    def recognises(self, paths: Sequence[Any]) -> bool:
        return False  # any file might be one, so it takes --solver or a model to tell

    def read(self, paths: Sequence[Any], listing: Listing) -> tuple[list[Instance], list[SkippedRow]]:
        if listing.generate is not None:
            raise InputError("Your programs' problems are read, not drawn. Leave out --generate.")
        depths: dict[Path, int] = {}
        for given in paths:
            for file, depth in _files(Path(given)):
                depths.setdefault(file, depth)
        found = [
            Instance(name, file, file_digest(file), Descriptions.blank(1))
            for file, name in _names(depths).items()
            if listing.wanted(name)
        ]
        return sorted(found, key=lambda instance: instance.name), []

    def restore(self, name: str, content: bytes) -> Instance:
        return Instance.from_bytes(name, content)

    def prepare(
        self,
        groups: Sequence[Instance],
        settings: Settings,
        workers: Workers,
        progress: Progress,
        *,
        stored: Iterable[Instance] = (),
        layout: Mapping[str, Any] | None = None,
    ) -> Iterator[Instance]:
        stored = list(stored)
        known = {instance.name: instance.descriptions for instance in stored}
        yield from (replace(x, descriptions=known[x.name]) for x in groups if x.name in known)
        layout = layout or (self.layout(stored[0]) if stored else None)
        yield from described_all(
            [x for x in groups if x.name not in known], settings, workers, progress, layout
        )


def _files(path: Path) -> list[tuple[Path, int]]:
    """Each with the number of its path's last parts that make its name."""
    if path.is_file():
        return [(Path(os.path.abspath(path)), 1)]
    if not path.is_dir():
        raise InputError(f"{as_text(path)} does not exist. Check the path.")
    root, files = Path(os.path.abspath(path)), list[Path]()
    for folder, inner, names in os.walk(root):
        if {"manifest.json", ".lock"} & set(names) and folder != str(
            root
        ):  # labels, kept beside the problems
            inner.clear()
            continue
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if _is_problem(Path(folder, name))]
    if not files:
        raise InputError(f"{as_text(path)} holds no file. Give the problems' files, or their folder.")
    suffixes = Counter(file.suffix.lower() for file in files if not file.suffix[1:].isdecimal())
    if len(suffixes) > 1:
        kinds = ", ".join(
            f"{count} {suffix or 'without a suffix'}" for suffix, count in suffixes.most_common(4)
        )
        warnings.warn(
            f"Every file in {as_text(path)} counts as a problem: {kinds}. If some aren't, name the files instead.",
            stacklevel=2,
        )
    return [(file, len(file.relative_to(root).parts)) for file in files]


def _is_problem(file: Path) -> bool:
    return file.is_file() and not file.name.startswith(".") and file.stem.lower() not in _NOTES


def _names(depths: dict[Path, int]) -> dict[Path, str]:
    """Files that would share a name get their folders put before it."""
    while True:
        names = {file: as_text("/".join(file.parts[-depth:])) for file, depth in depths.items()}
        counts = Counter(names.values())
        if len(counts) == len(names):
            return names
        for file, name in names.items():
            depths[file] += counts[name] > 1
            if depths[file] > len(file.parts):
                raise InputError(
                    f"{name} and another file differ only in how their names are encoded. Rename one."
                )
