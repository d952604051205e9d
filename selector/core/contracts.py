"""Two of the three contracts of a kind: its problems and its solvers. The third is in measure.py."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.sources import SkippedRow, find_sources
from selector.core.workers import IN_THIS_THREAD, Workers
from selector.training.base import Group, Renderer

Columns = dict[str, np.ndarray]
"""Named measurements, one row a problem."""
Settings = Mapping[str, Any]


class Named(dict):
    """Problems in memory by name, as against one problem that is a dictionary."""


@dataclass(frozen=True)
class Listing:
    """Which problems to take from the paths. `wanted` goes by group name, and only saves reading.

    `reading` holds those of the problems' `reading_options` that were given.
    """

    wanted: Callable[[str], bool]
    generate: int | None
    seed: int
    workers: Workers = IN_THIS_THREAD
    reading: Settings = field(default_factory=dict)


class Problems(ABC):
    """Names problems, groups them, and shows them to a learner from their statement alone."""

    unit: str = "file"  # what a group is called, in messages and as a column of the runs
    suffixes: Sequence[str] = ()  # of the files that hold problems
    reading_options: Sequence[str] = ()  # those of the verbs that change what the files mean

    @abstractmethod
    def read(self, paths: Sequence[Any], listing: Listing) -> tuple[list[Any], list[SkippedRow]]:
        """Groups sorted by name, and the rows that pose no solvable problem."""

    @abstractmethod
    def restore(self, name: str, content: bytes) -> Group:
        """The inverse of `Group.to_bytes`."""

    def recognises(self, paths: Sequence[Any]) -> bool:
        return not suffixes_under(paths).isdisjoint(self.suffixes)

    def family(self, name: str) -> str:
        """What a group shares with others that splits and intervals keep together; or empty."""
        return ""

    def each(self, group: Any) -> Mapping[str, Any]:
        """A group's problems by name, as a user's own functions get them."""
        if len(group) == 1:
            return {group.name: group}
        return {f"{group.name}/{row}": group.take(slice(row, row + 1)) for row in range(len(group))}

    def features(self, group: Any) -> Columns:
        """Cheap numbers by name. Empty for a kind that has only pictures."""
        return {}

    def default_renderer(self, network: str) -> str | None:
        """None for a kind that has only features."""
        return None

    def renderer(self, settings: Settings) -> Renderer | Callable[[Any], np.ndarray]:
        """By `settings["name"]`: a renderer, or a function from one problem to its picture."""
        raise InputError(f"Unknown renderer {settings['name']!r}. These problems have none of their own.")


class Solvers(ABC):
    """Names solvers, and runs one on problems."""

    portfolios: Mapping[str, Sequence[str]] = {}  # the one called `all` runs when nothing else is named
    options: Sequence[str] = ()  # those of `label` and `evaluate` that change a run
    incidental: Sequence[str] = ("seed",)  # the options that change only how exactly a run is measured
    problems_per_job: int = 1  # small groups are run together until they have this many

    @abstractmethod
    def spelled(self, text: str) -> str:
        """The one spelling of a solver's name. Raises InputError for a name that means nothing."""

    @abstractmethod
    def run(
        self, groups: Sequence[Any], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        """Measurements with the status `solved`, for the problems of all groups in order.

        Raises CancelledError soon after `stop` is set.
        """

    def settings(self, given: Settings, stored: Settings) -> Settings:
        """The `options` that were given, checked; for the others, a label folder's or the defaults."""
        return {**stored, **given}


def suffixes_under(paths: Sequence[Any]) -> set[str]:
    """Of the files that the paths name or hold."""
    named = [Path(path) for path in paths if isinstance(path, str | os.PathLike)]
    held = find_sources(path for path in named if path.exists())
    return {path.suffix.lower() for path in named} | {source.suffix for source in held}
