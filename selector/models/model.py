"""A model in use: it scores the solvers of its portfolio on a problem, and the lowest score runs."""

import copy
import math
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from selector.common import user_records
from selector.common.errors import InputError, needing_torch
from selector.common.files import StrPath
from selector.common.wording import unrooted
from selector.core import own_parts
from selector.core.kind import Kind
from selector.core.problem_set import KindProblems
from selector.core.registry import kind_named
from selector.core.units import Unit
from selector.models.learners import stored_learner
from selector.scenario.problem_set import Group, ProblemSet
from selector.scenario.runs import Settings
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Schedule
from selector.training.learner import TIE, Predictor, Reasons
from selector.training.model_file import SHIPPED, StoredModel, damaged, model_path, read_model, shipped_path

DEFAULT_MODEL = "portfolio"
_OWN_MODELS = "models"


class Model:
    """Made by `load_model`. `metadata` is the description stored in the file."""

    def __init__(self, path: Path, stored: StoredModel | None = None) -> None:
        stored = stored or read_model(path)
        self.path, self.metadata = path, stored.metadata
        metadata, self._warned = stored.metadata, set[str]()
        try:
            self.kind = kind_named(metadata["kind"], path)
            problems = self.kind.problems
            self.describer = KindProblems(
                self.kind, (), metadata.get("feature_names", ()), metadata.get("descriptions")
            )
            self.agents = tuple(metadata["portfolio"])
            self.single_best = metadata["single_best"]
            self._fallback = self.agents.index(self.single_best)
            self.margin, self.scale = max(float(metadata["margin"]), TIE), metadata.get("scale")
            self.seen = metadata["training_maps"] | metadata["validation_maps"]
            self._families = set(metadata.get("families") or map(problems.family, self.seen.values())) - {""}
            self._rules = list(
                map(problems.rules_in_words, metadata.get("trained_for") or [dict(problems.usual_rules)])
            )
            with needing_torch(f"The network of {path.name}"):
                self.predictor = stored_learner(metadata).load(stored, self.describer)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, IndexError, RuntimeError) as error:
            raise damaged(path) from error

    @property
    def name(self) -> str:
        """What `load_model` finds it by, from any folder."""
        return self.path.stem if self.path.parent == SHIPPED else str(self.path.absolute())

    @property
    def settings(self) -> Settings:
        """Those of its labels. What the file leaves out, such as commands, only its maker's machine remembers."""
        return user_records.read(_OWN_MODELS, self.metadata) or self.metadata["label_settings"]

    @property
    def cores(self) -> int:
        return self.predictor.cores

    @property
    def steering(self) -> Any:
        """The predictor, if it chooses again and again in the course of a run."""
        return self.predictor if self.predictor.steers else None

    def has_seen(self, unit: Unit) -> bool:
        """Whether it was used to fit or to validate this model, under any name; or its family was."""
        return unit.fingerprint in self.seen or not self._families.isdisjoint(
            {unit.family, unrooted(unit.family)}
        )

    def trained_for(self, group: Any) -> bool:
        """Whether it was trained for the moves and costs of a `Grid` or a group."""
        problems = self.kind.problems
        return problems.rules_in_words(problems.rules(group)) in self._rules

    def stand_in(self, group: Any) -> str | None:
        """The solver that runs in its place as the default, in a setting that it wasn't trained for."""
        return None if self.trained_for(group) else self.kind.default_solver

    def check_rules(self, group: Any) -> bool:
        """As `trained_for`, but if not it warns, once a setting."""
        problems = self.kind.problems
        met = problems.rules_in_words(problems.rules(group))
        if met not in self._rules and met not in self._warned:
            self._warned.add(met)
            warnings.warn(
                f"The model {self.path.stem} was trained for {', or '.join(self._rules)}, but {group.name} has {met}. "
                f"It still chooses, but may choose badly. Run `selector label` and `selector train` on such "
                f"{problems.unit}s, and give the result with --model.",
                stacklevel=3,
            )
        return met in self._rules

    def scores(self, group: Group) -> np.ndarray:
        """[problems, agents]: the prediction against the best single solver's, margin included. The lowest wins.

        It is a ratio, or a difference if the measure is a plain mean. Where the model knows nothing, it is infinite.
        """
        self.check_rules(group)
        targets = checked_scores(
            self.predictor.scores(self.describer.of([group])), len(group), len(self.agents)
        )
        if np.isnan(targets).any():
            unit = self.kind.problems.unit
            warnings.warn(
                f"{self.path.name} doesn't know the {unit} {group.name}, so its best single "
                f"{self.kind.terms.solver} runs there. Label the {unit} and train again.",
                stacklevel=2,
            )
        return self.relative(targets)

    def relative(self, targets: np.ndarray) -> np.ndarray:
        """The predictor's scores as `scores` gives them."""
        relative = with_margin(targets, self._fallback, self.margin)
        if self.scale is not None:
            return relative * self.scale
        return np.where(relative == np.inf, np.inf, np.exp(relative.clip(-80, 80)))

    def schedules(self, group: Group, choices: np.ndarray | None = None) -> list[Schedule]:
        """For each problem, the feature steps and runs to carry out. `choices` spares scoring it again."""
        return schedules_of(
            self.predictor,
            self.describer.of([group]),
            self.agents,
            self.metadata.get("cutoff"),
            lambda: self.scores(group).argmin(axis=1) if choices is None else choices,
        )

    def reasons(self, problem: Group) -> Reasons:
        """For the chosen solver's lead over the best single one, or if that is chosen, over the next."""
        chosen, second = self.scores(problem)[0].argsort(kind="stable")[:2].tolist()
        rival = second if chosen == self._fallback else self._fallback
        if (found := self.predictor.reasons(self.describer.of([problem]), chosen, rival)) is None:
            raise InputError(
                f"{self.path.name} can't explain its choices. Train one on features with --recipe schedule."
            )
        return found._replace(features={name: x * (self.scale or 1) for name, x in found.features.items()})

    def informed(self, experience: Scenario | None) -> "Model":
        """A copy whose schedules go also by these further runs of its solvers."""
        if (predictor := self.predictor.informed(experience)) is None:
            raise InputError(
                f"{self.path.name} can't take in runs as it solves. Train it with --recipe schedule, on features."
            )
        vars(model := copy.copy(self)).update(predictor=predictor)
        return model

    def by_solver(self, scores: list[float]) -> dict[str, float]:
        """One row of `scores`, without the solvers of which nothing is predicted."""
        return {name: score for name, score in zip(self.agents, scores, strict=True) if score != np.inf}


ModelLike = StrPath | Model


def remember_settings(path: Path, settings: Settings) -> None:
    """Under all that the file says of itself, so that a copy finds them and an altered file does not."""
    if (metadata := read_model(path).metadata)["label_settings"] != settings:
        user_records.write(_OWN_MODELS, metadata, settings)


def checked_scores(scores: Any, problems: int, solvers: int) -> np.ndarray:
    if np.shape(scores) != (problems, solvers):
        raise InputError(
            f"A predictor gives a score for each problem and solver: {problems, solvers}, not {np.shape(scores)}."
        )
    return np.asarray(scores)


def schedules_of(
    predictor: Predictor,
    problems: ProblemSet,
    solvers: Sequence[str],
    cutoff: float | None,
    choices: Callable[[], np.ndarray],
) -> list[Schedule]:
    """The predictor's own, or else its steps and then the chosen solver."""
    if (own := predictor.schedules(problems)) is None:
        steps = predictor.steps(problems.take(np.arange(1)).descriptions)
        return [Schedule.of(*steps, (solvers[pick], cutoff or math.inf)) for pick in choices()]
    if not (
        isinstance(own, Sequence) and len(own) == len(problems) and all(type(x) is Schedule for x in own)
    ):
        raise InputError("A predictor's `schedules` must give a list with one selector.Schedule a problem.")
    if unknown := {run.solver for schedule in own for run in schedule.runs} - set(solvers):
        raise InputError(f"A schedule runs the solver {unknown.pop()!r}, which is not in the portfolio.")
    return list(own)


def with_margin(losses: np.ndarray, fallback: int, margin: float) -> np.ndarray:
    """Losses relative to the fallback solver, where every other pays `margin`, and loses a tie."""
    if np.isinf(losses[:, fallback]).any():  # it is only a rival, of which nothing is predicted
        return losses.astype(float) - losses.min(axis=1, keepdims=True)
    relative = losses.astype(float) - losses[:, [fallback]] + max(margin, TIE)
    relative[np.isnan(relative).any(axis=1)] = np.inf  # on a problem that the model doesn't know
    relative[:, fallback] = 0.0
    return relative


def load_model(model: ModelLike = DEFAULT_MODEL) -> Model:
    """A model file, or a shipped model by name. Loading the same file again is free."""
    if isinstance(model, Model):
        return model
    path = Path(model)
    if path.is_dir() and not shipped_path(str(model)).is_file():
        from selector.labels.folder import is_label_folder  # with pyarrow, which would cost a game 40 MB

        if is_label_folder(path):
            raise InputError(f"{path} is a label folder. Make a model of it with `selector train`.")
    path = model_path(model)
    status = path.stat()
    return _load(path, status.st_ino, status.st_mtime_ns, own_parts.generation())


def model_for(kind: Kind | str, model: ModelLike | None) -> Model:
    kind = kind_named(kind)
    if (model := kind.default_model if model is None else model) is None:
        raise InputError(
            f"No model is shipped for {kind.name} problems. Train one, and give it with --model."
        )
    gate = load_model(model)
    if gate.kind.name != kind.name:
        raise InputError(
            f"{gate.path.name} chooses for {gate.kind.name} problems, not {kind.name}. Give another --model."
        )
    return gate


@lru_cache(maxsize=4)
def _load(path: Path, *version: int) -> Model:
    return Model(path)
