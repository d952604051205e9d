"""The third contract of a kind: what counts as better."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.extending import Contract
from selector.scenario.runs import Columns, Settings


@dataclass(frozen=True)
class Measure(Contract):
    """Which measurement counts, which way is better, what a failure counts as, and how to average.

    `measurement` names one, or is a function of one solver's columns. `average` is mean or geometric.
    """

    measurement: str | Callable[[Columns], Any] = "cost"
    maximize: bool = False
    failure: float | None = None
    average: str = "mean"

    price = 0.0  # of compute, where `at_price` sets one

    def __post_init__(self) -> None:
        if self.average not in ("mean", "geometric"):
            raise InputError(f"A measure's average is mean or geometric, not {self.average!r}.")

    @property
    def title(self) -> str:
        return str(getattr(self.measurement, "__name__", self.measurement))

    @property
    def time_limit(self) -> float | None:
        """Under one, a model answers with a schedule, and pays for the features that it computes."""
        return None

    @property
    def penalty(self) -> float:
        """What an unsolved problem counts as."""
        return math.nan if self.failure is None else self.failure

    @property
    def has_ratios(self) -> bool:
        """Whether differences in loss mean the same on any data, so that exp of one can be read as a ratio."""
        return self.average == "geometric"

    def values(self, group: Any, runs: Sequence[Columns]) -> np.ndarray:
        """[problems, solvers], from each solver's runs on one group."""
        return np.stack([_counted(self, group.columns() | run) for run in runs], axis=1)

    def without_luck(self, group: Any, runs: Sequence[Columns]) -> tuple[np.ndarray, np.ndarray] | None:
        """For noisy runs: a scenario's `denoised` and `virtual_best`."""
        return None

    def losses(self, values: np.ndarray) -> np.ndarray:
        """On the scale where averages are plain means and lower is better."""
        return (-1 if self.maximize else 1) * (np.log(values) if self.average == "geometric" else values)

    def value_of(self, losses: Any) -> Any:
        """The inverse of `losses`."""
        signed = -losses if self.maximize else losses
        return np.exp(signed) if self.average == "geometric" else signed

    def summarised(self, values: Any) -> Any:
        """What summaries and ratios are taken of."""
        return values

    def accepts(self, runs: Columns) -> bool:
        """Whether a solver's runs, new or stored, hold what this needs."""
        return callable(self.measurement) or (
            self.measurement in runs and bool(np.isfinite(runs[self.measurement][runs["solved"]]).all())
        )

    def succeeded(self, runs: Columns) -> np.ndarray:
        """Flags on the runs that have a result."""
        return runs["solved"]

    def variant(self, title: str) -> "Measure | None":
        """Another measure of the same runs, where `--measure` may name one."""
        return None

    def under(self, settings: Settings) -> "Measure":
        """The measure for runs made with these settings, where it depends on one such as a cutoff."""
        return self

    def at_price(self, price: float) -> "Measure":
        """Charging for compute, that of a gate's decisions included."""
        raise InputError(f"The measure {self.title} has no price for compute. Leave out --price.")

    def benefits(self, runs: Mapping[str, Columns]) -> Columns:
        """A comparison of the solvers to store beside their runs, where a subtraction wouldn't tell."""
        return {}


@dataclass(frozen=True)
class NormalisedScore(Measure):
    """A score from 0 to 1, where higher is better and a failure gets 0."""

    measurement: str = "score"
    maximize: bool = True
    failure: float | None = 0.0

    @property
    def has_ratios(self) -> bool:
        return True

    def losses(self, values: np.ndarray) -> np.ndarray:
        return 1 - values

    def value_of(self, losses: Any) -> Any:
        return 1 - losses

    def summarised(self, values: Any) -> Any:
        """A score may be 0, which has no ratios."""
        return np.exp(1 - values)


@dataclass(frozen=True)
class PenalisedTime(Measure):
    """The seconds of a run that solves the problem within the cutoff, and otherwise `factor` times the cutoff."""

    measurement: str = "seconds"
    cutoff: float = math.inf
    factor: float = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.factor < math.inf:
            raise InputError(f"A timeout counts as the cutoff or more, so PAR{self.factor:g} is no measure.")

    @property
    def title(self) -> str:
        return f"PAR{self.factor:g}"

    @property
    def time_limit(self) -> float:
        return self.cutoff

    @property
    def penalty(self) -> float:
        return self.factor * self.cutoff

    def variant(self, title: str) -> Measure | None:
        par = re.fullmatch(r"(?i)par(\d{1,6}(\.\d+)?)", title)
        return replace(self, factor=float(par[1])) if par else None

    def values(self, group: Any, runs: Sequence[Columns]) -> np.ndarray:
        seconds = np.stack([np.where(run["solved"], run[self.measurement], np.inf) for run in runs], axis=1)
        return np.where(seconds <= self.cutoff, seconds, self.penalty)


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
