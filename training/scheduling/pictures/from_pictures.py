"""Learning a scheduler from pictures. Their statistics become features, provided by the step that draws them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.common.progress import Progress, silent
from selector.scenario.descriptions import OK, Descriptions, FeatureStep, RunTable, Schedule, Scheduler
from selector.training.scheduling import from_features as learner
from selector.training.scheduling.pictures.ink_statistics import statistics
from selector.training.scheduling.pictures.neighbours import fit_neighbours, load_neighbours
from selector.training.scheduling.steps import with_requirements

_FREE = "(free pictures)"
_CHEAP = 0.01  # of the cutoff


@dataclass(frozen=True)
class PictureScheduler:
    """`inner` sees the statistics of pictures of this `shape`: `alone`, or after the problems' features."""

    shape: tuple[int, ...]
    alone: bool
    inner: Scheduler

    def scores(self, problems: Descriptions) -> np.ndarray:
        return self.inner.scores(self._described(problems))

    def schedules(self, problems: Descriptions) -> list[Schedule]:
        planned = self.inner.schedules(self._described(problems))
        return [[entry for entry in schedule if entry != _FREE] for schedule in planned]

    def _described(self, problems: Descriptions) -> Descriptions:
        if problems.pictures is None or problems.pictures.shape[1:] != self.shape:
            raise InputError(
                f"The model needs a picture of each problem, with height, width and channels {self.shape}. "
                "Give such pictures."
            )
        if self.alone:
            problems = replace(problems, feature_names=(), features=problems.features[:, :0])
        return _with_statistics(problems)


def fit(
    table: RunTable, *, seed: int, schedule: bool = True, progress: Progress = silent
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """An architecture that JSON can hold, and tensors, for `load`. Without `schedule`, one solver is run.

    Where there are features too, or pictures take time, the learner for features decides which steps pay.
    """
    check_range("The seed", seed, 0)
    given = table.descriptions
    if given.pictures is None:
        raise InputError("These problems have no pictures. Give pictures, or learn from features.")
    if not table.costs.size:
        raise InputError("There are no runs to learn from. Give at least one problem and one solver.")
    if table.cutoff is None and not np.isfinite(table.costs).all():
        raise InputError("Without a cutoff, every run needs a finite result. Give a cutoff.")
    table = replace(table, descriptions=_with_statistics(given, progress))
    steps = with_requirements(given, [] if given.picture_step is None else [given.picture_step])
    seconds = given.step_seconds[:, [step.name in steps for step in given.steps]].sum(axis=1).mean()
    cheap = table.cutoff is None or seconds <= _CHEAP * table.cutoff
    alone = bool(cheap and not given.feature_names and not np.isnan(table.descriptions.features).all())
    if alone:
        shares_time = schedule and table.cutoff is not None
        inner, tensors = fit_neighbours(table, steps, shares_time, seed, progress).stored()
    else:
        inner, tensors = learner.fit(table, seed=seed, schedule=schedule, progress=progress)
    return {"shape": list(given.pictures.shape[1:]), "alone": alone, "inner": inner}, tensors


def load(architecture: dict[str, Any], tensors: dict[str, np.ndarray]) -> PictureScheduler:
    """The scheduler that `fit` stored."""
    try:
        height, width, channels = map(int, architecture["shape"])
        alone, inner = bool(architecture["alone"]), architecture["inner"]
        return PictureScheduler(
            (height, width, channels),
            alone,
            load_neighbours(inner, tensors, (height, width, channels))
            if alone
            else learner.load(inner, tensors),
        )
    except (KeyError, TypeError, ValueError):
        raise InputError(
            "The model's scheduler is damaged. Copy the model again, or train it again."
        ) from None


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
