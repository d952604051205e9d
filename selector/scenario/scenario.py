"""Problems by solvers: the one table that learners are fitted to and choices are scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.scenario.descriptions import Descriptions
from selector.scenario.measure import Measure, PenalisedTime
from selector.scenario.problem_set import ProblemSet
from selector.scenario.runs import OK, TIMEOUT, UNOBSERVED, Runs, joined_runs

MAX_PAIRS = 50_000_000
"""Problems times solvers."""
_BY_PROBLEM = ("values", "status", "groups", "folds", "denoised", "virtual_best")


@dataclass(frozen=True, eq=False)
class Scenario:
    """`values` and `status` are [problems, solvers]: repetitions summed up, and failures as the measure counts them.

    Problems that share one of `groups` stay on one side of any split. `folds` is [problems, rounds], counted from 1.
    `runs` has every repetition, where they were recorded.
    Where runs are so noisy that the best value is mostly luck, `denoised` is `values` without what may be noise,
    and `virtual_best` what a choice gets that knows the solvers but not their luck.
    """

    problems: ProblemSet
    solvers: tuple[str, ...]
    measure: Measure
    values: np.ndarray
    status: np.ndarray
    groups: np.ndarray | None = None
    folds: np.ndarray | None = None
    runs: Runs | None = None
    denoised: np.ndarray | None = None
    virtual_best: np.ndarray | None = None
    scale: float | None = None
    """The loss that is 1 in `targets`. None where losses mean the same on any data."""
    validation: "Scenario | None" = None
    """Other problems, on which a learner may check itself."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """What an imported scenario says of itself, as plain data."""

    @classmethod
    def of_runs(
        cls, problems: ProblemSet, solvers: Sequence[str], measure: Measure, runs: Runs, **fields: Any
    ) -> "Scenario":
        """Under a time limit, a pair counts with its median run, and otherwise with the mean of its runs.

        It is solved if most of its runs are. Without a time limit, a failed or missing run counts as the
        worst value in the whole table.
        """
        shape = len(problems), len(solvers)
        if shape[0] * shape[1] > MAX_PAIRS:
            raise InputError(
                f"{shape[0]:,} problems times {shape[1]:,} solvers is over the limit of {MAX_PAIRS:,}. "
                "Check which columns name them, or import fewer."
            )
        pair = runs.problem.astype(np.int64) * shape[1] + runs.solver
        counts, own = np.bincount(pair, minlength=shape[0] * shape[1]), runs.status
        if measure.time_limit:
            own = np.where((own == OK) & ~(runs.value <= measure.time_limit), TIMEOUT, own)
            times = _medians(np.where(own == OK, runs.value, np.inf), pair, counts)
            values = np.where(np.isfinite(times), times, measure.penalty)
        else:
            known = runs.value[np.isfinite(runs.value)]
            worst = 0.0 if not len(known) else known.min() if measure.maximize else known.max()
            counted = np.where(np.isfinite(runs.value) & (own == OK), runs.value, worst)
            values = np.where(counts > 0, np.bincount(pair, counted, len(counts)) / counts.clip(1), worst)
        status = np.full(len(counts), UNOBSERVED, np.int8)
        np.maximum.at(status, pair, own.astype(np.int8))
        status[2 * np.bincount(pair, own == OK, len(counts)) > counts] = OK
        return cls(
            problems,
            tuple(solvers),
            measure,
            values.reshape(shape),
            status.reshape(shape),
            runs=runs,
            **fields,
        )

    @classmethod
    def of_times(
        cls,
        times: np.ndarray,
        measure: PenalisedTime,
        solvers: Sequence[str],
        seen: Descriptions,
        **fields: Any,
    ) -> "Scenario":
        """From [problems, solvers] of seconds, where anything but a time within the cutoff is a timeout."""
        solved = times <= measure.cutoff
        values, status = (
            np.where(solved, times, measure.penalty),
            np.where(solved, OK, TIMEOUT).astype(np.int8),
        )
        return cls(ProblemSet(seen), tuple(solvers), measure, values, status, **fields)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def descriptions(self) -> Descriptions:
        return self.problems.descriptions

    @property
    def cutoff(self) -> float | None:
        """Under one, a choice is a schedule and pays for what it computes."""
        return self.measure.time_limit

    @property
    def penalty_factor(self) -> float:
        """Under a cutoff: how many of them an unsolved problem counts as."""
        return round(self.measure.penalty / (self.cutoff or np.nan), 9)

    @property
    def solved(self) -> np.ndarray:
        return self.status == OK

    @property
    def observed(self) -> np.ndarray:
        return self.status != UNOBSERVED

    @cached_property
    def limits(self) -> np.ndarray:
        """[problems, solvers]: the most seconds that a run was given. 0 where none was made."""
        if self.runs is None:
            return np.where(self.observed, self.cutoff or np.inf, 0)
        limits = np.zeros(self.values.shape)
        np.maximum.at(limits, (self.runs.problem, self.runs.solver), self.runs.limit)
        return limits

    @cached_property
    def times(self) -> np.ndarray:
        """[problems, solvers], under a cutoff: the seconds to solve it, or infinity."""
        return np.where(self.solved, self.values, np.inf)

    @cached_property
    def losses(self) -> np.ndarray:
        """[problems, solvers]: what to learn from, where lower is better and averages are plain means."""
        return self.measure.losses(self.values if self.denoised is None else self.denoised)

    @cached_property
    def targets(self) -> np.ndarray:
        """`losses` in units of `scale`, as predictors score solvers."""
        return (self.losses / (self.scale or 1)).astype(np.float32)

    @property
    def group_numbers(self) -> np.ndarray:
        """From 0, in order of appearance. Without groups, each problem is one."""
        if self.groups is None:
            return np.arange(len(self))
        _, first, which = np.unique(self.groups, return_index=True, return_inverse=True)
        return first.argsort().argsort()[which]

    def scaled(self) -> "Scenario":
        """Learners are tuned for differences between solvers of about 1, as those of logarithms and scores are."""
        if self.measure.has_ratios:
            return self
        return replace(
            self, scale=float((self.losses - self.losses.mean(axis=1, keepdims=True)).std()) or 1.0
        )

    def figure(self, mean_target: float) -> float:
        """A mean of `targets` in the measure's terms."""
        return float(self.measure.summarised(self.measure.value_of(mean_target * (self.scale or 1))))

    def described(self, descriptions: Descriptions) -> "Scenario":
        return replace(self, problems=ProblemSet(descriptions, self.problems.names))

    def take(self, rows: np.ndarray | slice) -> "Scenario":
        rows = np.arange(len(self))[rows]
        arrays = {name: x[rows] for name in _BY_PROBLEM if (x := getattr(self, name)) is not None}
        runs = None if self.runs is None else self.runs.only("problem", rows)
        return replace(self, problems=self.problems.take(rows), runs=runs, **arrays)

    def of_solvers(self, solvers: Sequence[str]) -> "Scenario":
        columns = np.array([self.solvers.index(name) for name in solvers])
        tables = ("values", "status", "denoised")
        arrays = {name: x[:, columns] for name in tables if (x := getattr(self, name)) is not None}
        runs = None if self.runs is None else self.runs.only("solver", columns)
        return replace(self, solvers=tuple(solvers), runs=runs, virtual_best=None, **arrays)


def joined(parts: Sequence[Scenario], problems: ProblemSet) -> Scenario:
    """Of the same solvers and measure. Groups and folds are each part's own affair, and left behind."""
    if len(parts) == 1:
        return replace(parts[0], problems=problems)
    arrays: dict[str, Any] = {"groups": None, "folds": None, "runs": None}
    for name in set(_BY_PROBLEM) - set(arrays):
        if getattr(parts[0], name) is not None:
            arrays[name] = np.concatenate([getattr(part, name) for part in parts])
    if len(runs := [part.runs for part in parts if part.runs is not None]) == len(parts):
        arrays["runs"] = joined_runs(runs, np.cumsum([0, *map(len, parts[:-1])]).tolist())
    return replace(parts[0], problems=problems, **arrays)


def _medians(times: np.ndarray, pair: np.ndarray, counts: np.ndarray) -> np.ndarray:
    times, ran = times[np.lexsort((times, pair))], counts > 0
    first, repeats = (counts.cumsum() - counts)[ran], counts[ran]
    medians = np.full(len(counts), np.inf)
    medians[ran] = (times[first + (repeats - 1) // 2] + times[first + repeats // 2]) / 2
    return medians
