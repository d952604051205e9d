"""What only some kinds can do. A kind's Problems, Solvers or Measure has one by having its members."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from selector.common.progress import Progress
from selector.core.contracts import Columns, Problems, Settings
from selector.core.workers import Workers
from selector.scenario.descriptions import Descriptions, Schedule
from selector.training.base import Group, Mirror, Renderer


class Unit(NamedTuple):
    """Problems that are never parted by a split or by a resampling."""

    name: str
    family: str
    fingerprint: str
    size: int


@runtime_checkable
class Pooled(Protocol):
    """Problems whose groups only store them, so that a split may part one."""

    def units(self, group: Any) -> list[Unit]: ...


def units_of(problems: Problems, groups: Sequence[Group]) -> list[Unit]:
    if isinstance(problems, Pooled):
        return [unit for group in groups for unit in problems.units(group)]
    return [Unit(x.name, problems.family(x.name), x.fingerprint, len(x)) for x in groups]


def per_problem(values: Any, units: Sequence[Unit]) -> np.ndarray:
    """From one value a unit."""
    return np.repeat(values, [unit.size for unit in units])


def family_numbers(units: Sequence[Unit]) -> np.ndarray:
    """For each problem, a number that it shares with its family, or else with its unit."""
    numbers: dict[object, int] = {}
    return per_problem([numbers.setdefault(x.family or n, len(numbers)) for n, x in enumerate(units)], units)


@runtime_checkable
class Aliased(Protocol):
    """Problems whose groups a split may call by other names."""

    def aliases(self, name: str) -> Sequence[str]:
        """From the narrowest to the widest. The first is the name's plain spelling."""


@runtime_checkable
class HasHard(Protocol):
    """Problems with a hard subset, which evaluations report apart."""

    hard_meaning: str

    def hard(self, groups: Sequence[Any], *, stop: threading.Event | None) -> np.ndarray: ...


@runtime_checkable
class HasOptimum(Protocol):
    """Problems with a listed optimum that can be computed instead."""

    def recompute_optimal(self, group: Any, *, stop: threading.Event | None) -> Group: ...


@runtime_checkable
class Ruled(Protocol):
    """Problems that are posed under one of a few rules, so that a model must remember which it was trained for."""

    usual_rules: Settings  # those of a model that records none

    def rules(self, group: Any) -> Settings: ...

    def rules_in_words(self, rules: Settings) -> str: ...


@runtime_checkable
class Mirrored(Protocol):
    """Problems whose picture upside down is another problem, on which solvers change places."""

    def mirror(self, solvers: Sequence[str], renderer: Renderer) -> Mirror | None:
        """None unless every solver has its twin."""


@runtime_checkable
class Located(Protocol):
    """Problems that behave alike when they lie close in one group, so that a group can be learned by heart."""

    def coordinates(self, group: Any) -> np.ndarray: ...


@runtime_checkable
class Thresholded(Protocol):
    """Problems on which one cut of a feature is a natural selector, and so a baseline in every evaluation."""

    feature_names: Sequence[str]
    threshold_features: Sequence[str]


@runtime_checkable
class Stepped(Protocol):
    """Problems whose features and pictures come in steps that take time, or fail."""

    def descriptions(self, group: Any) -> Descriptions: ...

    def layout(self, group: Any) -> dict[str, Any]:
        """What a model must remember to describe new problems alike: `Descriptions.layout` at least."""


@runtime_checkable
class Prepared(Protocol):
    """Problems whose descriptions take a run of their own, and so are made once and stored with the group."""

    def prepare(
        self,
        groups: Sequence[Any],
        settings: Settings,
        workers: Workers,
        progress: Progress,
        *,
        stored: Sequence[Any] = (),
        layout: Mapping[str, Any] | None = None,
    ) -> Iterator[Any]:
        """Each group with its descriptions, as they finish. They agree with `stored` groups or a model's `layout`."""


@runtime_checkable
class Configured(Protocol):
    """Solvers that their settings define, so that labels and models can run them."""

    defining_option: str

    def named_in(self, settings: Settings) -> Sequence[str]: ...


@runtime_checkable
class Executes(Protocol):
    """Solvers that can follow a schedule for real."""

    def execute(
        self,
        problem: Any,
        plan: Callable[[Any], tuple[Schedule, Sequence[str]]],
        settings: Settings,
        layout: Mapping[str, Any],
    ) -> tuple[str, dict[str, Any], str]:
        """The last solver that ran, measurements with `solved`, and what it printed.

        `plan` takes the problem as far as it is described, and gives its schedule and all solvers, the best first.
        """


@runtime_checkable
class Folded(Protocol):
    """Problems that come with folds for cross-validation."""

    def folds(self, group: Any) -> np.ndarray | None: ...


@runtime_checkable
class DrawsRuns(Protocol):
    """Solvers whose runs a report can show."""

    def draw_runs(self, problem: Any, solvers: Mapping[str, Any], settings: Settings) -> Any:
        """A matplotlib figure of a group's one problem under each titled solver or steering scorer; or None."""


@runtime_checkable
class Hosts(Protocol):
    """Solvers that measure a user's own solver as they do theirs. Elsewhere it reports its own measurements."""

    def run_own(
        self, groups: Sequence[Any], solver: Callable, settings: Settings, *, stop: threading.Event | None
    ) -> Columns: ...


@runtime_checkable
class Budgeted(Protocol):
    """Solvers that each keep to a budget of work, such as expansions a move."""

    budget_recipe: Mapping[str, Any]  # its name as `recipe`, and its settings

    def budget_of(self, solver: str) -> float: ...

    def portfolio_within(self, budget: int) -> Sequence[str]: ...


@runtime_checkable
class HasConduct(Protocol):
    """Solvers whose runs tell more than the measure does, which evaluations report."""

    def conduct(self, runs: Columns) -> dict[str, float | None]:
        """Figures over all these runs, by their titles. None where the runs don't tell."""


@runtime_checkable
class Priced(Protocol):
    """A measure that can charge for compute. A gate's runs then come with the number of its `decisions`."""

    price: float

    def at_price(self, price: float) -> Any: ...


@runtime_checkable
class HasBenefits(Protocol):
    """A measure that stores a comparison of the solvers beside their runs, where a subtraction wouldn't tell."""

    def benefits(self, runs: Mapping[str, Columns]) -> Columns: ...
