"""The third contract of a kind: what counts as better."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.core.contracts import Columns, Settings


@dataclass(frozen=True)
class Values:
    """In the measure's own units. `measured` is [problems, solvers], and `trusted` the same without what
    may be noise, for learning. `oracle` is [problems]: choosing with knowledge of the solvers, but not of their luck.
    """

    measured: np.ndarray
    trusted: np.ndarray
    oracle: np.ndarray


@dataclass(frozen=True)
class Measure:
    """Which measurement counts, which way is better, what a failure counts as, and how to average.

    `measurement` names one, or is a function of one solver's columns. `average` is mean or geometric.
    """

    measurement: str | Callable[[Columns], Any] = "cost"
    maximize: bool = False
    failure: float | None = None
    average: str = "mean"

    def __post_init__(self) -> None:
        if self.average not in ("mean", "geometric"):
            raise InputError(f"A measure's average is mean or geometric, not {self.average!r}.")

    @property
    def title(self) -> str:
        return str(getattr(self.measurement, "__name__", self.measurement))

    def values(self, group: Any, runs: Sequence[Columns]) -> Values:
        """From each solver's runs on one group."""
        table = np.stack([_counted(self, group.columns() | run) for run in runs], axis=1)
        return Values(table, table, table.max(axis=1) if self.maximize else table.min(axis=1))

    def losses(self, values: np.ndarray) -> np.ndarray:
        """On the scale where averages are plain means and lower is better."""
        return (-1 if self.maximize else 1) * (np.log(values) if self.average == "geometric" else values)

    def value_of(self, losses: Any) -> Any:
        """The inverse of `losses`."""
        signed = -losses if self.maximize else losses
        return np.exp(signed) if self.average == "geometric" else signed

    def accepts(self, runs: Columns) -> bool:
        """Whether a solver's runs, new or stored, hold what this needs."""
        return callable(self.measurement) or (
            self.measurement in runs and bool(np.isfinite(runs[self.measurement][runs["solved"]]).all())
        )

    def under(self, settings: Settings) -> "Measure":
        """The measure for runs made with these settings, where it depends on one such as a cutoff."""
        return self


@dataclass(frozen=True)
class Score(Measure):
    """A score from 0 to 1, where higher is better and a failure gets 0."""

    measurement: str = "score"
    maximize: bool = True
    failure: float | None = 0.0

    def losses(self, values: np.ndarray) -> np.ndarray:
        return 1 - values

    def value_of(self, losses: Any) -> Any:
        return 1 - losses


@dataclass(frozen=True)
class PenalisedTime(Measure):
    """PAR10: the seconds of a run that solves the problem within the cutoff, and otherwise ten times the cutoff.

    Under it a model answers with a schedule, and pays for the features that it computes.
    """

    measurement: str = "seconds"
    cutoff: float = math.inf

    @property
    def title(self) -> str:
        return "PAR10"

    @property
    def penalty(self) -> float:
        return 10 * self.cutoff

    def values(self, group: Any, runs: Sequence[Columns]) -> Values:
        seconds = np.stack([np.where(run["solved"], run[self.measurement], np.inf) for run in runs], axis=1)
        table = np.where(seconds <= self.cutoff, seconds, self.penalty)
        return Values(table, table, table.min(axis=1))


def solved_by(measure: Measure, runs: Sequence[Columns]) -> np.ndarray:
    """[problems, solvers]. A run that ends past the measure's cutoff has not solved its problem."""
    solved = np.stack([run["solved"] for run in runs], axis=1)
    return (
        solved & (measure.values(None, runs).measured <= measure.cutoff)
        if isinstance(measure, PenalisedTime)
        else solved
    )


def has_ratios(measure: Measure) -> bool:
    """Whether differences in loss mean the same on any data, so that exp of one can be read as a ratio."""
    return measure.average == "geometric" or isinstance(measure, Score)


def summarised_as(measure: Measure, values: Any) -> Any:
    """What summaries and ratios are taken of. A score may be 0, so its own are those of exp(1 - score)."""
    return np.exp(1 - values) if isinstance(measure, Score) else values


def _counted(measure: Measure, columns: Columns) -> np.ndarray:
    source, solved = measure.measurement, columns["solved"]
    if not callable(source) and source not in columns:
        raise InputError(f"The runs have no measurement {source!r}. They have {', '.join(columns)}.")
    values = np.asarray(source(columns) if callable(source) else columns[source], float)
    if values.shape != solved.shape:
        raise InputError(f"The measure {measure.title} must give one number a run, not shape {values.shape}.")
    if measure.failure is None and not solved.all():
        raise InputError(
            f"Some runs failed, and the measure {measure.title} doesn't say what a failure counts as. "
            "Give it one, as in Measure(..., failure=1000)."
        )
    values = np.where(solved, values, measure.failure or 0.0)
    if not np.isfinite(values).all():
        raise InputError(f"A run's {measure.title} is {values[~np.isfinite(values)][0]}. It must be finite.")
    if measure.average == "geometric" and values.min() <= 0:
        raise InputError(
            f"A run's {measure.title} is {values.min():g}, and a geometric mean needs positive values. "
            'Use average="mean".'
        )
    return values
