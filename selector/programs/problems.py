"""Problems that are files of any format: finding them, and naming them."""

import os
import re
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.progress import Progress
from selector.common.sources import SkippedRow, as_text
from selector.core.contracts import Listing
from selector.core.described_problems import DescribedProblems
from selector.core.workers import Workers
from selector.formats import plain_text
from selector.formats.recognising import format_of, is_domain
from selector.formats.views import formats_in
from selector.labels.folder import FORMAT, MANIFEST
from selector.programs.feature_steps import described_all, step_names, viewed_as_asked
from selector.programs.instance import Instance, file_digest
from selector.scenario.descriptions import Descriptions
from selector.scenario.runs import Settings
from selector.scenario.schedule import Entry

_NOTES = re.compile(r"(readme|licen[sc]e|copying)(\.(md|txt|rst|html|pdf|org))?|manifest\.json", re.I)
_HISTORIES = (".git", ".hg", ".svn")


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
                if not is_domain(file):
                    depths.setdefault(file, depth)
        found = [
            Instance(name, file, file_digest(file), Descriptions.blank(1))
            for file, name in _names(depths).items()
            if listing.wanted(name)
        ]
        return sorted(found, key=lambda instance: instance.name), []

    def restore(self, name: str, content: bytes) -> Instance:
        return Instance.from_bytes(name, content)

    def is_at_hand(self, group: Instance) -> bool:
        try:
            group.checked_path()
        except InputError:
            return False
        return True

    def outgrows(self, stored: Instance, new: Sequence[Instance]) -> bool:
        known = formats_in(self.layout(stored) or {})
        return known not in ([], [plain_text.FORMAT.name]) and any(
            format_of(x.path).name not in known for x in new
        )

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
        known = {instance.name: instance.descriptions for instance in stored if not self._is_unread(instance)}
        yield from (replace(x, descriptions=known[x.name]) for x in groups if x.name in known)
        layout = layout or (self.layout(stored[0]) if stored else None)
        yield from described_all(
            [x for x in groups if x.name not in known], settings, workers, progress, layout
        )

    def _is_unread(self, stored: Instance) -> bool:
        """By the built-in views. Its domain or its format may have been added since."""
        seen = stored.descriptions
        return bool(np.isnan(seen.features).all() and formats_in(seen.layout())) and self.is_at_hand(stored)

    def prepare_as_asked(
        self,
        groups: Sequence[Instance],
        plan: Callable[[Instance], Sequence[Entry]],
        settings: Settings,
        workers: Workers,
        layout: Mapping[str, Any] | None,
    ) -> Iterator[Instance]:
        if step_names(settings) or layout is None:
            return super().prepare_as_asked(groups, plan, settings, workers, layout)
        return viewed_as_asked(groups, plan, settings, layout)


def _files(path: Path) -> list[tuple[Path, int]]:
    """Each with the number of its path's last parts that make its name."""
    if path.is_file():
        return [(Path(os.path.abspath(path)), 1)]
    if not path.is_dir():
        raise InputError(f"{as_text(path)} does not exist. Check the path.")
    root = Path(os.path.abspath(path))
    files = _walked(root)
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


def _walked(root: Path) -> list[Path]:
    """Links are followed after the real folders, so that a folder with two names is taken once, under its own."""
    files, left_out, seen = list[Path](), list[str](), set[Path]()
    pending = deque([root])
    while pending:
        folder = pending.popleft()
        if (real := folder.resolve()) in seen or real in root.resolve().parents:
            left_out.append(f"{folder} (a link to a folder that is read already, or holds this one)")
            continue
        seen.add(real)
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            raise InputError(
                f"{as_text(folder)} can't be read ({error.strerror}). Allow it, or move it."
            ) from None
        if folder != root and _holds_labels(folder):
            continue
        for entry in entries:
            if entry.name.startswith("."):
                left_out += [f"{entry} (hidden)"] * (entry.is_dir() and entry.name not in _HISTORIES)
            elif entry.is_dir():
                (pending.append if entry.is_symlink() else pending.appendleft)(entry)
            elif not entry.is_file():
                left_out.append(f"{entry} (a broken link, or no plain file)")
            elif not _NOTES.fullmatch(entry.name):
                files.append(entry)
    if left_out:
        more = f", and {len(left_out) - 5:,} more" * (len(left_out) > 5)
        warnings.warn(
            f"Left out: {as_text(', '.join(left_out[:5]))}{more}. If problems are there, name their folder too.",
            stacklevel=2,
        )
    return files


def _holds_labels(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and f'"{FORMAT}"'.encode() in (folder / MANIFEST).read_bytes()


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
