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
from selector.scenario.runs import OK, OTHER, TIMEOUT, UNOBSERVED, Runs, joined_runs

MAX_PAIRS = 50_000_000
"""Problems times solvers."""
_BY_PROBLEM = ("values", "status", "groups", "folds", "denoised", "virtual_best")


@dataclass(frozen=True, eq=False)
class Scenario:
    """`values` and `status` are [problems, solvers]: the mean of the repetitions, with failures as the measure counts
    them. A run that was never made has the value NaN, and a learner is given an estimate in its place.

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
        cls,
        problems: ProblemSet,
        solvers: Sequence[str],
        measure: Measure,
        runs: Runs,
        counted: np.ndarray | None = None,
        **fields: Any,
    ) -> "Scenario":
        """A pair counts with the mean of its runs, each with its penalty, and as solved if most of them are.

        `counted` is each run's result in the measure's units, or NaN, where that is not the value of an ok run.
        """
        shape = len(problems), len(solvers)
        if shape[0] * shape[1] > MAX_PAIRS:
            raise InputError(
                f"{shape[0]:,} problems times {shape[1]:,} solvers is over the limit of {MAX_PAIRS:,}. "
                "Check which columns name them, or import fewer."
            )
        counted = np.where(runs.status == OK, runs.value, np.nan) if counted is None else counted
        good = counted <= measure.time_limit if measure.time_limit else np.isfinite(counted)
        own = np.where(
            good, OK, np.where(runs.status == OK, TIMEOUT if measure.time_limit else OTHER, runs.status)
        )
        pair, cells = runs.problem.astype(np.int64) * shape[1] + runs.solver, shape[0] * shape[1]
        counts, status = np.bincount(pair, minlength=cells), np.full(cells, UNOBSERVED, np.int8)
        sums = np.bincount(pair, np.where(good, counted, measure.penalty), cells)
        values = np.divide(sums, counts, out=np.full(cells, np.nan), where=counts > 0)
        np.maximum.at(status, pair, own.astype(np.int8))
        status[2 * np.bincount(pair, good, cells) > counts] = OK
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

    @property
    def censored(self) -> np.ndarray:
        """Flags on the runs that were stopped short of the cutoff. Their `values` are the worst that they may be."""
        return (self.status == TIMEOUT) & (self.limits < (self.cutoff or 0))

    @cached_property
    def unsettled(self) -> np.ndarray:
        return self.censored | ~self.observed

    @cached_property
    def times(self) -> np.ndarray:
        """[problems, solvers], under a cutoff: the seconds to solve it, or infinity. See `repeated_times` too."""
        return np.where(self.solved | (self.values < self.measure.penalty), self.values, np.inf)

    @cached_property
    def repeated_times(self) -> dict[tuple[int, int], np.ndarray]:
        """By problem and solver, where there are several runs: the `times` of each, in rising order."""
        if (runs := self.runs) is None:
            return {}
        pair = runs.problem.astype(np.int64) * len(self.solvers) + runs.solver
        several = np.bincount(pair)[pair] > 1
        times = np.where((runs.status == OK) & (runs.value <= (self.cutoff or np.inf)), runs.value, np.inf)[
            several
        ]
        order = np.lexsort((times, pair := pair[several]))
        pairs, firsts = np.unique(pair[order], return_index=True)
        keys = (divmod(x, len(self.solvers)) for x in pairs.tolist())
        return dict(zip(keys, np.split(times[order], firsts[1:]), strict=False))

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
        losses = self.losses[self.observed.any(axis=1)]
        return replace(
            self, scale=float(np.nanstd(losses - np.nanmean(losses, axis=1, keepdims=True))) or 1.0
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
    if any(part.runs is not None for part in parts):
        runs = [
            Runs.of_table(np.minimum(x.values, x.cutoff or np.inf), x.status, x.cutoff)
            if x.runs is None
            else x.runs
            for x in parts
        ]
        arrays["runs"] = joined_runs(runs, np.cumsum([0, *map(len, parts[:-1])]).tolist())
    return replace(parts[0], problems=problems, **arrays)
