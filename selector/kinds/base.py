"""The seam: all that labelling, training, gating and evaluation know about a kind of problem."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from search.files import StrPath
from search.grid.collection import SkippedRow
from selector.workers import Workers
from training.base import Describer, Group

Columns = dict[str, np.ndarray]
Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Listing:
    """Which problems to take from the paths. `wanted` goes by group name."""

    wanted: Callable[[str], bool]
    generate: int | None
    seed: int


class Kind(Describer, Protocol):
    group_column: str
    """The name of the column that holds the group in a table of runs."""
    problems_per_job: int
    """Small groups are run together until they have this many problems."""
    feature_names: Sequence[str]
    portfolios: Mapping[str, Sequence[str]]

    def recognises(self, paths: Sequence[StrPath]) -> bool: ...

    def list_problems(
        self, paths: Sequence[StrPath], listing: Listing, workers: Workers
    ) -> tuple[list[Any], list[SkippedRow]]:
        """Groups sorted by name, and the rows that pose no solvable problem."""

    def restore(self, name: str, content: bytes) -> Group:
        """The inverse of `Group.to_bytes`."""

    def recompute_optimal(self, group: Any, *, stop: threading.Event | None) -> Group:
        """The group with its reference values computed instead of read."""

    def solver_name(self, text: str) -> str:
        """The one spelling of a solver's name. Raises InputError for a name that means nothing."""

    def run(
        self, groups: Sequence[Any], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        """One row a problem of all groups in order, with at least `cost` and `solved`.

        Raises CancelledError soon after `stop` is set.
        """

    def relative_cost(self, group: Any, runs: Columns) -> np.ndarray:
        """Positive, lower is better, and comparable between problems: for grids, the suboptimality."""

    def hard(self, groups: Sequence[Any], *, stop: threading.Event | None) -> np.ndarray:
        """Which problems count as hard in an evaluation."""

    def draw_runs(self, problem: Any, solvers: Mapping[str, str], settings: Settings) -> Any:
        """For a report: a matplotlib figure of a group's one problem under each titled solver."""
