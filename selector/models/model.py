"""A model in use: it scores the solvers of its portfolio on a problem, and the lowest score runs."""

import math
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError, needing_torch
from selector.common.files import StrPath
from selector.core import own_parts
from selector.core.abilities import Ruled, Unit
from selector.core.kind import Kind
from selector.core.problem_set import Description
from selector.core.registry import kind_named
from selector.models.learners import stored_recipe
from selector.scenario.descriptions import Descriptions, Schedule
from selector.training.base import Group
from selector.training.model_file import SHIPPED, damaged, model_path, read_model
from selector.training.recipes import threshold
from selector.training.scheduling.steps import with_requirements

DEFAULT_MODEL = "portfolio"
_TIE = 1e-6


class RulesCheck:
    """Says whether a model with this metadata was trained for a problem's rules, and warns once for each other."""

    def __init__(self, kind: Kind, metadata: dict[str, Any], path: Path) -> None:
        self._problems = problems = kind.problems if isinstance(kind.problems, Ruled) else None
        self._name, self._unit, self._warned = path.stem, kind.problems.unit, set[str]()
        self._known = []
        if problems is not None:
            self._known = list(
                map(problems.rules_in_words, metadata.get("trained_for", [problems.usual_rules]))
            )

    def __call__(self, group: Any) -> bool:
        if self._problems is None:
            return True
        met = self._problems.rules_in_words(self._problems.rules(group))
        if met not in self._known and met not in self._warned:
            self._warned.add(met)
            warnings.warn(
                f"The model {self._name} was trained for {', or '.join(self._known)}, but {group.name} has {met}. "
                f"It still chooses, but may choose badly. Run `selector label` and `selector train` on such "
                f"{self._unit}s, and give the result with --model.",
                stacklevel=4,
            )
        return met in self._known


class Model:
    """Made by `load_model`. `metadata` is the description stored in the file."""

    def __init__(self, path: Path) -> None:
        stored = read_model(path)
        self.path = path
        self.metadata: dict[str, Any] = stored.metadata
        try:
            self.kind = kind_named(self.metadata["kind"], path)
            self.describer = Description(
                self.kind,
                feature_names=self.metadata.get("feature_names", ()),
                layout=self.metadata.get("descriptions"),
            )
            self.agents: tuple[str, ...] = tuple(self.metadata["portfolio"])
            self.single_best: str = self.metadata["single_best"]
            self._fallback = self.agents.index(self.single_best)
            self.margin = max(float(self.metadata["margin"]), _TIE)
            self.scale: float | None = self.metadata.get("scale")
            self._seen = self.metadata["training_maps"] | self.metadata["validation_maps"]
            families = self.metadata.get("families", map(self.kind.problems.family, self._seen.values()))
            self._families = set(families) - {""}
            self._rules = RulesCheck(self.kind, self.metadata, path)
            with needing_torch(f"The network of {path.name}"):
                self.scorer = stored_recipe(self.metadata).load(stored, self.describer)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, IndexError, RuntimeError) as error:
            raise damaged(path) from error

    @property
    def name(self) -> str:
        """What `load_model` finds it by, from any folder."""
        return self.path.stem if self.path.parent == SHIPPED else str(self.path.absolute())

    @property
    def steering(self) -> Any:
        """The scorer, if it chooses again and again in the course of a run, and so has to `run` by itself."""
        return self.scorer if hasattr(self.scorer, "run") else None

    def has_seen(self, group: Group | Unit) -> bool:
        """Whether it was used to fit or to validate this model, under any name; or its family was."""
        family = group.family if isinstance(group, Unit) else self.kind.problems.family(group.name)
        return group.fingerprint in self._seen or family in self._families

    def check_rules(self, problems: Any) -> bool:
        """Whether it was trained for the moves and costs of a `Grid` or a group. If not, it warns, once a setting."""
        return self._rules(problems)

    def threshold_choices(self, group: Group) -> np.ndarray | None:
        """What the baseline that was tuned along with this model picks, if its kind has one."""
        rule = self.metadata.get("threshold")
        return rule and threshold.apply(rule, self.describer, self.describer.features(group)).argmin(axis=1)

    def scores(self, group: Group) -> np.ndarray:
        """[problems, agents]: the prediction against the best single solver's, margin included. The lowest wins.

        It is a ratio, or a difference if the measure is a plain mean. Where the model knows nothing, it is infinite.
        """
        self.check_rules(group)
        losses = self.scorer(group)
        if losses is None:
            unit = self.kind.problems.unit
            warnings.warn(
                f"{self.path.name} doesn't know the {unit} {group.name}, so its best single "
                f"{self.kind.terms.solver} runs there. Label the {unit} and train again.",
                stacklevel=2,
            )
            row = np.where(np.arange(len(self.agents)) == self._fallback, float(self.scale is None), np.inf)
            return np.tile(row, (len(group), 1))
        relative = with_margin(losses, self._fallback, self.margin)
        if self.scale is not None:
            return relative * self.scale
        return np.where(relative == np.inf, np.inf, np.exp(relative.clip(-80, 80)))

    def schedules(self, group: Group, choices: np.ndarray | None = None) -> list[Schedule]:
        """For each problem, the feature steps and runs to carry out in order. `choices` spares scoring it again."""
        if hasattr(self.scorer, "schedules"):
            return self.scorer.schedules(group)
        choices = self.scores(group).argmin(axis=1) if choices is None else choices
        problems = self.describer.descriptions([group.take(slice(1))])
        steps = steps_behind(problems, pictures=self.metadata["renderer"] is not None)
        return [[*steps, (self.agents[pick], self.metadata.get("cutoff") or math.inf)] for pick in choices]

    def by_solver(self, scores: list[float]) -> dict[str, float]:
        """One row of `scores`, without the solvers of which nothing is predicted."""
        return {name: score for name, score in zip(self.agents, scores, strict=True) if score != np.inf}


ModelLike = StrPath | Model


def steps_behind(problems: Descriptions, *, pictures: bool) -> tuple[str, ...]:
    """What a learner pays for that reads the pictures, or else the default features, and plans no steps itself."""
    drawing = [problems.picture_step] if problems.picture_step else []
    return with_requirements(
        problems, drawing if pictures else [x for x in problems.default_steps if x not in drawing]
    )


def with_margin(losses: np.ndarray, fallback: int, margin: float) -> np.ndarray:
    """Losses relative to the fallback solver, where every other pays `margin`, and loses a tie."""
    if np.isinf(losses[:, fallback]).any():  # it is only a rival, of which nothing is predicted
        return losses.astype(float) - losses.min(axis=1, keepdims=True)
    relative = losses.astype(float) - losses[:, [fallback]] + max(margin, _TIE)
    relative[:, fallback] = 0.0
    return relative


def load_model(model: ModelLike = DEFAULT_MODEL) -> Model:
    """A model file, or a shipped model by name. Loading the same file again is free."""
    if isinstance(model, Model):
        return model
    path = Path(model)
    if path.is_dir():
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
