"""Two of the three contracts of a kind: its problems and its solvers. The third is its Measure."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, BinaryIO

import numpy as np

from selector.common.errors import InputError
from selector.common.extending import Contract
from selector.common.progress import Progress, silent
from selector.common.sources import SkippedRow, find_sources
from selector.core.units import Unit
from selector.core.workers import IN_THIS_THREAD, Workers
from selector.scenario.descriptions import Descriptions
from selector.scenario.measure import Measure
from selector.scenario.problem_set import Group, Mirror, Renderer
from selector.scenario.runs import Columns, Settings
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Entry, Schedule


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


@dataclass(frozen=True)
class Growth:
    """What `label` is about to do to a folder, whose settings were `before`, and whose solvers `kept` are not redone.

    `runs` has the groups that each solver will run on, and `describing` says whether there are new groups.
    """

    before: Settings
    given: Settings
    kept: Sequence[str]
    runs: Mapping[str, Sequence[Any]]
    describing: bool


class Problems(Contract, ABC):
    """Names problems, groups them, and shows them to a learner from their statement alone."""

    unit: str = "file"  # what a group is called, in messages and as a column of the runs
    suffixes: Sequence[str] = ()  # of the files that hold problems
    reading_options: Sequence[str] = ()  # those of the verbs that change what the files mean
    feature_names: Sequence[str] = ()  # where they are the same for every problem
    threshold_features: Sequence[str] = ()  # a cut on one of these is a baseline in every evaluation
    hard_meaning: str = ""  # what `hard` goes by, for the title of a table
    usual_rules: Settings = MappingProxyType({})  # those of a model that records none

    @abstractmethod
    def read(self, paths: Sequence[Any], listing: Listing) -> tuple[list[Any], list[SkippedRow]]:
        """Groups sorted by name, and the rows that pose no solvable problem."""

    @abstractmethod
    def restore(self, name: str, content: bytes) -> Group:
        """The inverse of `Group.to_bytes`."""

    def recognises(self, paths: Sequence[Any]) -> bool:
        return not suffixes_under(paths).isdisjoint(self.suffixes)

    def units(self, group: Any) -> list[Unit]:
        """Several where a group only stores its problems, so that a split may part it."""
        return [Unit(group.name, self.family(group.name), group.fingerprint, len(group))]

    def aliases(self, name: str) -> Sequence[str]:
        """Other names that a split may use, from the narrowest to the widest. The first is the plain spelling."""
        return ()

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

    def descriptions(self, group: Any) -> Descriptions | None:
        """Where features and pictures come in steps that take time, or fail."""
        return None

    def layout(self, group: Any) -> dict[str, Any] | None:
        """What a model must remember to describe new problems alike."""
        seen = self.descriptions(group.take(slice(1)))
        return None if seen is None else seen.layout()

    def is_at_hand(self, group: Any) -> bool:
        """Whether a stored group can still be run, where labels keep only the path to it."""
        return True

    def outgrows(self, stored: Any, new: Sequence[Any]) -> bool:
        """Whether new groups bring features that a stored one has no place for, so that all are described again."""
        return False

    def prepare(
        self,
        groups: Sequence[Any],
        settings: Settings,
        workers: Workers,
        progress: Progress,
        *,
        stored: Iterable[Any] = (),
        layout: Mapping[str, Any] | None = None,
    ) -> Iterator[Any]:
        """Where descriptions take a run of their own: each group with them, as they finish.

        They agree with those of `stored` groups, or with a model's `layout`.
        """
        yield from groups

    def prepare_as_asked(
        self,
        groups: Sequence[Any],
        plan: Callable[[Any], Sequence[Entry]],
        settings: Settings,
        workers: Workers,
        layout: Mapping[str, Any] | None,
    ) -> Iterator[Any]:
        """The same for a model, where only the steps need be taken that it `plan`s from what is known so far."""
        return self.prepare(groups, settings, workers, silent, layout=layout)

    def mirror(self, solvers: Sequence[str], renderer: Renderer) -> Mirror | None:
        """Where a picture upside down is another problem, on which every solver has its twin."""
        return None

    def coordinates(self, group: Any) -> np.ndarray | None:
        """[problems, n], where problems that lie close behave alike, so that a group can be learned by heart."""
        return None

    def hard(self, groups: Sequence[Any], *, stop: threading.Event | None) -> np.ndarray:
        """Flags on the problems that evaluations report apart."""
        return np.zeros(sum(map(len, groups)), bool)

    def recompute_optimal(self, group: Any, *, stop: threading.Event | None) -> Group:
        raise InputError("These problems have no listed optimum. Leave out --recompute-optimal.")

    def rules(self, group: Any) -> Settings:
        """Where problems are posed under one of a few rules, so that a model must remember which it knows."""
        return {}

    def rules_in_words(self, rules: Settings) -> str:
        return ", ".join(f"{name} {value}" for name, value in sorted(rules.items()))


class Solvers(Contract, ABC):
    """Names solvers, and runs one on problems."""

    portfolios: Mapping[str, Sequence[str]] = {}  # the one called `all` runs when nothing else is named
    options: Sequence[str] = ()  # those of `label` and `evaluate` that change a run
    incidental: Sequence[str] = ("seed",)  # the options that change only how exactly a run is measured
    problems_per_job: int = 1  # small groups are run together until they have this many
    defining_option: str | None = None  # the option that says what each solver is, as commands do
    options_by_solver: Sequence[str] = ()  # those that a label folder may gain, as far as `grown` allows
    stops_early: bool = False  # whether `run` keeps to a `limit` in its settings, and gives `stopped_at`
    describing_options: Sequence[str] = ()  # those that change only how problems are described
    naming_option: str = "--agent"  # the flag of `label` that adds a solver; empty where none can be run
    budget_recipe: Settings = MappingProxyType(
        {}
    )  # what `train --budget` fits: its name as `recipe`, and its settings

    @abstractmethod
    def spelled(self, text: str) -> str:
        """A solver's canonical name. Raises InputError for a name that means nothing."""

    @abstractmethod
    def run(
        self, groups: Sequence[Any], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        """Measurements with the status `solved`, for the problems of all groups in order.

        Raises CancelledError soon after `stop` is set.
        """

    def short_names(self, solvers: Sequence[str]) -> Mapping[str, str]:
        """What each is called in tables and plots, all distinct. JSON and files keep the canonical names."""
        return {solver: solver for solver in solvers}

    def spelled_out(self, text: str) -> str:
        """What a short name stands for, where users may write it. Other text stays."""
        return text

    def settings(self, given: Settings, stored: Settings) -> Settings:
        """The `options` that were given, checked; for the others, a label folder's or the defaults."""
        return {**stored, **given}

    def named_in(self, settings: Settings) -> Sequence[str]:
        """The solvers that the `defining_option` defines."""
        return ()

    def shareable(self, settings: Settings) -> Settings:
        """What a model file may hold of them. The rest is remembered for its maker alone."""
        return settings

    def admit(
        self, settings: Settings, given: Settings, solvers: Sequence[str], *, describing: bool, trust: bool
    ) -> None:
        """Called before anything runs, to refuse what stored settings would start without the user's consent."""
        return None

    def grown(self, settings: Settings, growth: Growth) -> Settings:
        """The settings that a label folder is to store. Refuses runs that can't be made, or would not fit in."""
        return settings

    def reconciled(self, runs: Mapping[str, Columns], settings: Settings) -> Mapping[str, Columns]:
        """All solvers' runs on some problems, where one's answer bears on another's."""
        return runs

    def concluded(self, settings: Settings, runs: Iterable[Sequence[Columns]]) -> Settings:
        """The settings of a complete label folder, where its measure goes by all solvers' runs on each group."""
        return settings

    def recorded(self, group: Any, solvers: Sequence[str], measure: Measure) -> Scenario | None:
        """Where a group brings its runs with it, repetitions and all."""
        return None

    def accepts_own(self, solver: Any) -> bool:
        return callable(solver)

    def run_own(
        self, groups: Sequence[Any], solver: Any, settings: Settings, *, stop: threading.Event | None
    ) -> Columns | None:
        """A user's own solver, measured as ours are. None leaves it to report its own measurements."""
        return None

    def execute(
        self,
        problem: Any,
        plan: Callable[[Any], tuple[Schedule, Sequence[str]]],
        settings: Settings,
        layout: Mapping[str, Any],
        record: Callable[[Any, Sequence[str], str, Mapping[str, Any]], None] | None = None,
    ) -> tuple[str, dict[str, Any], str | BinaryIO] | None:
        """Follow a schedule for real. Gives the winner or the last solver, measurements with `solved`, and its output.

        `plan` takes the problem as far as it is described, and gives its schedule and all solvers, the best first.
        `record` is told of each run as it ends: the problem, the steps so far, the solver and its measurements.
        None has the chosen solver run alone.
        """
        return None

    def budget_of(self, solver: str) -> float:
        """The most work that it does at a time, such as expansions a move."""
        raise InputError("These solvers keep to no budget. Leave out --budget.")

    def portfolio_within(self, budget: int) -> Sequence[str]:
        raise InputError(f"These solvers keep to no budget, so there is no portfolio budget-{budget}.")

    def chosen_once(self, runs: Columns) -> Columns:
        """These runs, with the work of the decision that a gate has made before each."""
        return runs

    def conduct(self, runs: Columns) -> dict[str, float | None]:
        """Further figures over these runs for an evaluation, by their titles. None where the runs don't tell."""
        return {}

    def draw_runs(self, problem: Any, solvers: Mapping[str, Any], settings: Settings) -> Any:
        """For a report: a matplotlib figure of a group's one problem under each titled solver or steering gate."""
        return None


def suffixes_under(paths: Sequence[Any]) -> set[str]:
    """Of the files that the paths name or hold."""
    named = [Path(path) for path in paths if isinstance(path, str | os.PathLike)]
    held = find_sources(path for path in named if path.exists())
    return {path.suffix.lower() for path in named} | {source.suffix for source in held}
