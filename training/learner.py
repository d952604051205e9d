"""The one interface of recipes and baselines: `fit(scenario)` gives a predictor."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from selector.common.extending import Contract
from selector.common.progress import Progress, silent
from selector.scenario.descriptions import Descriptions
from selector.scenario.problem_set import ProblemSet
from selector.scenario.runs import Columns, Settings
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Schedule
from selector.training.model_file import Metadata, StoredModel, Tensors

NETWORKS = ("compact", "alexnet")
TIE = 1e-6
"""The least by which a solver's score must beat the best single solver's."""


@dataclass(frozen=True)
class FitReport:
    """What a fit has to add. By default it used the whole scenario, and is checked on the validation problems."""

    figures: dict[str, Any] = field(default_factory=dict)
    used: Scenario | None = None
    checked: Scenario | None = None
    scores: np.ndarray | None = None  # on `checked`, where predicting would flatter them
    own_targets: np.ndarray | None = None  # on `checked`, of a gate that makes its own runs
    forebears: list[Metadata] = field(default_factory=list)  # it has seen whatever these models have


class Reasons(NamedTuple):
    """By how much a solver's lead would shrink if each feature were typical, and the likest training problems."""

    features: dict[str, float]
    similar: list[str]


class Predictor(Contract, ABC):
    """A fitted learner. A model file keeps its `tensors`, and its `architecture` as JSON."""

    renderer: Any = None  # of one that draws the problems
    steers = False  # whether it chooses again and again in the course of a run, and so has to `run` by itself
    cores = 1  # that its schedules are for
    report = FitReport()

    def __init__(self, tensors: Tensors | None = None, architecture: dict[str, Any] | None = None) -> None:
        self.tensors, self.architecture = tensors or {}, architecture or {}

    @abstractmethod
    def scores(self, problems: ProblemSet) -> np.ndarray:
        """[problems, solvers]: predicted `targets`, up to a constant a problem. A row of NaN says "unknown"."""

    def schedules(self, problems: ProblemSet) -> list[Schedule] | None:
        """None gives the solver with the lowest score all the time that `steps` leave."""
        return None

    def steps(self, descriptions: Descriptions) -> tuple[str, ...]:
        """The feature steps that its scores have to pay for."""
        return descriptions.steps_behind(pictures=self.renderer is not None)

    def informed(self, experience: Scenario | None) -> "Predictor | None":
        """One that goes also by these further runs, if it can without being fitted again."""
        return None

    def unfamiliar(self, problems: ProblemSet) -> np.ndarray | None:
        """Flags on those that lie far outside the training problems, if it can tell."""
        return None

    def reasons(self, problem: ProblemSet, chosen: int, rival: int) -> Reasons | None:
        """For one problem, in units of `targets`."""
        return None

    def supposing(self, problem: ProblemSet, features: np.ndarray) -> np.ndarray:
        """The scores of one problem if it had each row of `features`."""
        return self.scores(ProblemSet(Descriptions.at_hand(problem.feature_names, features)))

    def evidence(self, group: Any, chosen: int, rival: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The first problem's image, and what each pixel adds to the lead of `chosen`."""
        return None

    def run(self, group: Any, settings: Settings, *, stop: threading.Event | None = None) -> Columns:
        """The measurements of its own runs, if it `steers`."""
        raise NotImplementedError


@dataclass(kw_only=True, repr=False)
class Learner(Contract, ABC):
    """Its fields are its settings, which `train` and `compare` take as options."""

    seed: int = 0
    progress: Progress = field(default=silent, repr=False)
    scratch: Path | None = field(default=None, repr=False)
    """A folder where a fit that is cut short may leave its state."""
    solver_budget: int | None = field(default=None, repr=False)
    """What the solvers keep to. One that `steers` has to pay for its decisions from it."""

    name: ClassVar[str]
    validates: ClassVar[bool] = True
    """Whether problems are held back as `scenario.validation`. They also settle the margin, if it `falls_back`."""
    falls_back: ClassVar[bool] = True
    """Whether the best single solver keeps the problems on which the predicted gain is slight."""
    hard_only: ClassVar[bool] = False
    steers: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.name = vars(cls).get("name", cls.__name__)

    @abstractmethod
    def fit(self, scenario: Scenario) -> Predictor: ...

    @abstractmethod
    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        """The predictor whose parts are stored. `describer` has no problems, and can rebuild a renderer."""

    def check(self) -> None:
        """Raises InputError for a setting out of range, before any work is done."""


def settings_of(learner: Learner) -> dict[str, Any]:
    return {x.name: getattr(learner, x.name) for x in fields(learner) if x.repr}


def validation_of(scenario: Scenario) -> Scenario:
    assert scenario.validation is not None, "a learner that `validates` is given such problems"
    return scenario.validation


def centred(targets: np.ndarray) -> np.ndarray:
    """How hard a problem is says nothing about which solver to pick, so its mean is taken out."""
    return targets - targets.mean(axis=1, keepdims=True)


def chosen(table: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of each row, the entry with the lowest score."""
    return table[np.arange(len(table)), scores.argmin(axis=1)]


def medians_of(features: np.ndarray) -> np.ndarray:
    """For learners that take no missing feature."""
    return np.ma.median(np.ma.masked_invalid(features), axis=0).filled(0)
