"""Learning a scheduler from pictures. Their statistics become features, provided by the step that draws them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.progress import Progress, silent
from selector.scenario.descriptions import OK, Descriptions, FeatureStep
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Schedule
from selector.training.learner import Reasons
from selector.training.scheduling.experience import InformedScheduler
from selector.training.scheduling.from_features import fit_to_features
from selector.training.scheduling.pictures.ink_statistics import statistics
from selector.training.scheduling.pictures.version_2 import VotingScheduler
from selector.training.scheduling.scheduler import ForestScheduler, load_forest_scheduler

_FREE = "(free pictures)"


@dataclass(frozen=True)
class PictureScheduler:
    """`inner` sees the statistics of pictures of this `shape`, after the problems' features."""

    shape: tuple[int, ...]
    inner: ForestScheduler | InformedScheduler | VotingScheduler

    def scores(self, problems: Descriptions) -> np.ndarray:
        return self.inner.scores(self._described(problems))

    def schedules(self, problems: Descriptions) -> list[Schedule]:
        planned = self.inner.schedules(self._described(problems))
        return [
            Schedule(tuple(tuple(x for x in core if x != _FREE) for core in one.cores)) for one in planned
        ]

    @property
    def cores(self) -> int:
        return self.inner.cores

    def informed(self, experience: Scenario) -> "PictureScheduler":
        assert isinstance(self.inner, ForestScheduler)
        seen = experience.described(self._described(experience.descriptions))
        return replace(self, inner=InformedScheduler(self.inner, seen))

    def unfamiliar(self, problems: Descriptions) -> np.ndarray:
        return self.inner.unfamiliar(self._described(problems))

    def reasons(self, problem: Descriptions, chosen: int, rival: int) -> Reasons | None:
        return self.inner.reasons(self._described(problem), chosen, rival)

    def _described(self, problems: Descriptions) -> Descriptions:
        if problems.pictures is None or problems.pictures.shape[1:] != self.shape:
            raise InputError(
                f"The model needs a picture of each problem, with height, width and channels {self.shape}. "
                "Give such pictures."
            )
        return _with_statistics(problems)


def fit_to_pictures(
    scenario: Scenario, shares_time: bool, cores: int, seed: int, progress: Progress
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    given = scenario.descriptions
    assert given.pictures is not None
    scenario = scenario.described(_with_statistics(given, progress))
    inner, tensors = fit_to_features(scenario, shares_time, cores, seed, progress)
    return {"shape": list(given.pictures.shape[1:]), "inner": inner}, tensors


def load_picture_scheduler(architecture: dict[str, Any], tensors: dict[str, np.ndarray]) -> PictureScheduler:
    height, width, channels = map(int, architecture["shape"])
    shape, inner = (height, width, channels), architecture["inner"]
    if architecture.get("alone"):
        return PictureScheduler(shape, VotingScheduler(inner, tensors, shape))
    return PictureScheduler(shape, load_forest_scheduler(inner, tensors))


def _with_statistics(problems: Descriptions, progress: Progress = silent) -> Descriptions:
    assert problems.pictures is not None
    values = statistics(problems.pictures, progress)
    names = tuple(f"picture statistic {number}" for number in range(values.shape[1]))
    if problems.picture_step is None:
        # Features that came with no steps at all are free too.
        free = FeatureStep(_FREE, () if problems.steps else problems.feature_names)
        problems = replace(
            problems,
            steps=(*problems.steps, free),
            step_seconds=np.pad(problems.step_seconds, [(0, 0), (0, 1)]),
            step_status=np.pad(problems.step_status, [(0, 0), (0, 1)], constant_values=OK),
        )
    steps = list(problems.steps)
    column = [step.name for step in steps].index(problems.picture_step or _FREE)
    steps[column] = replace(steps[column], provides=steps[column].provides + names)
    values[problems.step_status[:, column] != OK] = np.nan
    return replace(
        problems,
        feature_names=problems.feature_names + names,
        features=np.hstack([problems.features, values]),
        steps=tuple(steps),
        default_steps=problems.default_steps and (*problems.default_steps, steps[column].name),
    )
