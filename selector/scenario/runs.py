"""Runs as they were recorded: one entry each, with every repetition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

STATUSES = ("ok", "timeout", "memout", "not_applicable", "crash", "other")
OK, TIMEOUT, MEMOUT, NOT_APPLICABLE, CRASH, OTHER = range(len(STATUSES))
UNOBSERVED = -1
"""In a table of problems by solvers: no such run was made."""

Columns = dict[str, np.ndarray]
"""One solver's named measurements, one row a problem."""
Settings = Mapping[str, Any]
"""The options under which runs are made."""

ARRAYS = ("problem", "solver", "repetition", "value", "status", "limit")


@dataclass(frozen=True, eq=False)
class Runs:
    """`problem`, `solver` and `status` index their lists of names, and `repetition` counts from 1.

    `value` is as recorded, also for a run that failed, and NaN where there is none. `name` is what it was called.
    `limit` is the seconds after which the run was, or would have been, stopped. `extras` are further measurements
    by name, which are kept and not learned from.
    """

    problem: np.ndarray
    solver: np.ndarray
    repetition: np.ndarray
    value: np.ndarray
    status: np.ndarray
    limit: np.ndarray
    name: str = "runtime"
    is_runtime: bool = True
    maximize: bool = False
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of_table(cls, values: np.ndarray, status: np.ndarray, cutoff: float | None, **fields: Any) -> "Runs":
        """One run for each observed cell of [problems, solvers]."""
        cells = problem, solver = np.nonzero(status != UNOBSERVED)
        once, limit = np.ones(len(problem), np.int32), limits_of(len(problem), cutoff)
        return cls(problem, solver, once, values[cells], status[cells].astype(np.int8), limit, **fields)

    def __len__(self) -> int:
        return len(self.value)

    @property
    def cutoff(self) -> float | None:
        """The longest limit, which runs that were judged by a quality may have had too."""
        longest = float(self.limit.max(initial=0))
        return longest if 0 < longest < np.inf else None

    def take(self, entries: np.ndarray) -> "Runs":
        arrays = {name: getattr(self, name)[entries] for name in ARRAYS}
        return replace(self, **arrays, extras={name: x[entries] for name, x in self.extras.items()})

    def only(self, axis: str, wanted: np.ndarray) -> "Runs":
        """Those of the `wanted` problems or solvers, which are numbered anew by their places there."""
        own, order = getattr(self, axis), np.argsort(wanted, kind="stable")
        first, end = (np.searchsorted(wanted[order], own, side) for side in ("left", "right"))
        entries = np.repeat(np.arange(len(own)), end - first)
        places: Any = order[first[entries] + count_repetitions(entries) - 1]
        return replace(self.take(entries), **{axis: places})


def joined_runs(parts: Sequence[Runs], firsts: Sequence[int]) -> Runs:
    """Each part's problems are numbered from its first. Extras are left behind."""
    moved = [replace(part, problem=part.problem + first) for part, first in zip(parts, firsts, strict=True)]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(x, name) for x in moved]) for name in ARRAYS}
    return replace(parts[0], **arrays, extras={})


def limits_of(count: int, cutoff: float | None) -> np.ndarray:
    return np.broadcast_to(float(cutoff or np.inf), count)


def statuses_of(runs: Columns) -> np.ndarray:
    """An unsolved run that gives no cause has run out of its budget."""
    causes = runs.get("status", ["timeout"])
    stated = [STATUSES.index(x) if x in STATUSES[1:] else OTHER for x in causes]
    return np.where(runs["solved"], OK, stated).astype(np.int8)


def stops_of(runs: Columns) -> np.ndarray:
    """The limit that each run reached: infinite where more time would change nothing, and 0 where none was made."""
    return np.nan_to_num(
        runs.get("stopped_at", np.full(len(runs["solved"]), np.nan)), nan=np.inf, posinf=np.inf
    )


def count_repetitions(keys: np.ndarray) -> np.ndarray:
    """1 for each key's first appearance, 2 for its second, and so on."""
    order = np.argsort(keys, kind="stable")
    ordered, repetitions = keys[order], np.empty(len(keys), np.int32)
    repetitions[order] = np.arange(1, len(keys) + 1) - np.searchsorted(ordered, ordered)
    return repetitions
