"""Every run of some solvers on some problems, as it was recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.scenario.descriptions import Descriptions, RunTable

STATUSES = ("ok", "timeout", "memout", "not_applicable", "crash", "other")
OK, TIMEOUT, MEMOUT, NOT_APPLICABLE, CRASH, OTHER = range(len(STATUSES))
MAX_PAIRS = 50_000_000
"""Problems times solvers."""


@dataclass(frozen=True, eq=False)
class Runs:
    """One entry a run. `problem`, `solver` and `status` index their lists of names; `repetition` counts from 1.

    `value` is as recorded, also for a run that failed, and NaN where there is none. `extras` are further
    measurements by name, which are kept and not learned from.
    """

    problem: np.ndarray
    solver: np.ndarray
    repetition: np.ndarray
    value: np.ndarray
    status: np.ndarray
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.value)


@dataclass(frozen=True, eq=False)
class Results:
    """Runs, what they measure, and what is known of the n problems.

    `cutoff` is the runs' time limit in seconds, which a quality may have too. `folds` is [n], counted from 1,
    and `further_folds` are the other rounds of a repeated cross-validation. `metadata` is a scenario's
    description, as plain data. `notes` tell the user what the reader assumed or left out.
    """

    problems: tuple[str, ...]
    solvers: tuple[str, ...]
    runs: Runs
    measure: str
    is_runtime: bool
    maximize: bool
    cutoff: float | None
    descriptions: Descriptions
    folds: np.ndarray | None = None
    groups: tuple[str, ...] | None = None
    further_folds: tuple[np.ndarray, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.problems) * len(self.solvers) > MAX_PAIRS:
            raise InputError(
                f"{len(self.problems):,} problems times {len(self.solvers):,} solvers is over the limit of "
                f"{MAX_PAIRS:,}. Check which columns name them, or import fewer."
            )

    def run_table(self) -> RunTable:
        """One cost for each problem and solver.

        Run times with a cutoff: the median of the repetitions, where a run that failed or passed the cutoff is
        infinite. So a solver solves a problem if it did in more than half of its runs, and not if it never ran.
        Otherwise: the mean, negated if it is to be maximised. A failed or missing run counts as the worst
        value in the whole table.
        """
        cutoff = self.cutoff if self.is_runtime else None
        pair = self.runs.problem.astype(np.int64) * len(self.solvers) + self.runs.solver
        counts = np.bincount(pair, minlength=len(self.problems) * len(self.solvers))
        costs = self._mean_losses(pair, counts) if cutoff is None else self._median_times(pair, counts)
        families = (
            np.arange(len(self.problems))
            if self.groups is None
            else np.unique(np.array(self.groups, dtype=object), return_inverse=True)[1]
        )
        return RunTable(
            self.solvers, costs.reshape(-1, len(self.solvers)), cutoff, self.descriptions, families
        )

    def _median_times(self, pair: np.ndarray, counts: np.ndarray) -> np.ndarray:
        runs, ran = self.runs, counts > 0
        times = np.where((runs.status == OK) & (runs.value <= self.cutoff), runs.value, np.inf)
        times = times[np.lexsort((times, pair))]
        first, repeats = (counts.cumsum() - counts)[ran], counts[ran]
        medians = np.full(len(counts), np.inf)
        medians[ran] = (times[first + (repeats - 1) // 2] + times[first + repeats // 2]) / 2
        return medians

    def _mean_losses(self, pair: np.ndarray, counts: np.ndarray) -> np.ndarray:
        losses = -self.runs.value if self.maximize else self.runs.value
        known = np.isfinite(losses)
        worst = losses[known].max() if known.any() else 0.0
        sums = np.bincount(pair, np.where(known & (self.runs.status == OK), losses, worst), len(counts))
        return np.where(counts > 0, sums / counts.clip(1), worst)


def without_runs(problems: Sequence[str], seen: Descriptions) -> Results:
    """New problems, for a model to choose for."""
    none = np.zeros(0, np.int32)
    return Results(tuple(problems), (), Runs(none, none, none, none, none), "", False, False, None, seen)


def no_descriptions(problems: int) -> Descriptions:
    empty = np.zeros((problems, 0))
    return Descriptions((), empty, (), empty, empty.astype(np.int8), ())


def count_repetitions(keys: np.ndarray) -> np.ndarray:
    """1 for each key's first appearance, 2 for its second, and so on."""
    order = np.argsort(keys, kind="stable")
    ordered, repetitions = keys[order], np.empty(len(keys), np.int32)
    repetitions[order] = np.arange(1, len(keys) + 1) - np.searchsorted(ordered, ordered)
    return repetitions
