"""Ways of choosing, each fitted to some labelled problems and scored on others."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from selector.common.progress import silent
from selector.core.abilities import per_problem
from selector.core.problem_set import Description
from selector.evaluation.charging import charged, run_table
from selector.labels.label_set import Labelled
from selector.models.learning import fit_model
from selector.models.model import Model, steps_behind
from selector.scenario.descriptions import Descriptions, Schedule
from selector.scenario.measure import PenalisedTime
from selector.scenario.replay import fixed_schedule
from selector.training.recipes import Recipe
from selector.training.recipes.baselines import BASELINES
from selector.training.recipes.settings import Settings
from selector.training.scheduling.steps import provided

_THUMBNAIL = 16
_LARGEST = float(np.finfo(np.float32).max) / 1e6  # scikit-learn's trees work in single precision

Scored = tuple[np.ndarray, np.ndarray]
"""For each problem, its value by the measure and whether it is solved."""


@dataclass(frozen=True)
class Fold:
    """Flags over the units."""

    training: np.ndarray
    scored: np.ndarray


class Contest:
    def __init__(self, labelled: Labelled, seed: int) -> None:
        self.labelled, self.seed = labelled, seed
        self.timed = labelled.measure if isinstance(labelled.measure, PenalisedTime) else None

    @cached_property
    def seen(self) -> Descriptions:
        groups = self.labelled.examples.groups
        return Description(self.labelled.kind, example=groups[0]).descriptions(groups)

    @cached_property
    def _shown_to_baselines(self) -> tuple[tuple[str, ...], np.ndarray]:
        """The default steps with their features; or where there are none, the pixels of small pictures."""
        seen = self.seen
        steps = steps_behind(seen, pictures=False)
        columns = [seen.feature_names.index(name) for name in provided(seen, steps)]
        if columns or seen.pictures is None:
            return steps, seen.features[:, columns].clip(-_LARGEST, _LARGEST)
        planes = (Image.fromarray(picture.mean(axis=2, dtype=np.float32)) for picture in seen.pictures)
        small = [
            np.asarray(plane.resize((_THUMBNAIL, _THUMBNAIL), Image.Resampling.BOX)).ravel()
            for plane in planes
        ]
        return steps_behind(seen, pictures=True), np.array(small)

    @property
    def has_features(self) -> bool:
        return self._shown_to_baselines[1].shape[1] > 0

    def rows(self, flags: np.ndarray) -> np.ndarray:
        return np.flatnonzero(per_problem(flags, self.labelled.units))

    def single(self, fold: Fold) -> Scored:
        best = (
            self.labelled.measure.losses(self.labelled.values.measured[self.rows(fold.training)])
            .mean(0)
            .argmin()
        )
        return self._picked(self.rows(fold.scored), best)

    def fixed(self, fold: Fold) -> Scored:
        assert self.timed
        known, rows = self.rows(fold.training), self.rows(fold.scored)
        values = self.labelled.values.measured[known]
        schedule = fixed_schedule(run_table(self.seen.take(known), self.labelled.solvers, values, self.timed))
        return self._carried_out(rows, [schedule] * len(rows))

    def baseline(self, name: str, fold: Fold) -> Scored:
        """A missing feature gets its median in training."""
        (steps, features), known, rows = (
            self._shown_to_baselines,
            self.rows(fold.training),
            self.rows(fold.scored),
        )
        medians = np.ma.median(np.ma.masked_invalid(features[known]), axis=0).filled(0)
        filled = np.where(np.isnan(features), medians, features)
        losses = self.labelled.measure.losses(self.labelled.values.trusted[known])
        picks = BASELINES[name](filled[known], losses, filled[rows], self.seed)
        if self.timed is None:
            return self._picked(rows, picks)
        return self._carried_out(rows, [[*steps, (self.labelled.solvers[pick], np.inf)] for pick in picks])

    def recipe(self, name: str, recipe: Recipe, settings: Settings, fold: Fold) -> Scored:
        """Through a model file, so that what is scored is what `train` and `predict` would do."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "fold.safetensors")
            fit_model(self.labelled.subset(fold.training), name, recipe, settings, path, "", silent)
            gate = Model(path)
        groups, rows = self.labelled.of_units(fold.scored).groups, self.rows(fold.scored)
        if self.timed is None:
            return self._picked(rows, np.concatenate([gate.scores(group).argmin(axis=1) for group in groups]))
        return self._carried_out(rows, [schedule for group in groups for schedule in gate.schedules(group)])

    def _picked(self, rows: np.ndarray, picks: np.ndarray | np.intp) -> Scored:
        return self.labelled.values.measured[rows, picks], self.labelled.solved[rows, picks]

    def _carried_out(self, rows: np.ndarray, schedules: list[Schedule]) -> Scored:
        assert self.timed
        values = self.labelled.values.measured[rows]
        return charged(schedules, self.seen.take(rows), self.labelled.solvers, values, self.timed)
