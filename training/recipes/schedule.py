"""For solvers with a time limit: what to compute and run, in what order and for how long."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.wording import unrooted
from selector.scenario.completing import by_repetition
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Schedule, check_cores
from selector.training.learner import FitReport, Learner, Predictor, Reasons
from selector.training.model_file import StoredModel, Tensors
from selector.training.scheduling.experience import InformedScheduler
from selector.training.scheduling.from_features import fit_to_features
from selector.training.scheduling.pictures.from_pictures import fit_to_pictures, load_picture_scheduler
from selector.training.scheduling.scheduler import ForestScheduler, load_forest_scheduler


class SchedulePredictor(Predictor):
    """It runs without torch and without scikit-learn."""

    def __init__(self, tensors: Tensors, architecture: dict[str, Any], scale: float) -> None:
        super().__init__(tensors, architecture)
        load = load_picture_scheduler if architecture["from"] == "pictures" else load_forest_scheduler
        self.scheduler, self._scale = load(architecture["learned"], tensors), scale
        self.cores = self.scheduler.cores

    def scores(self, problems: ProblemSet) -> np.ndarray:
        return self.scheduler.scores(problems.descriptions) / self._scale

    def schedules(self, problems: ProblemSet) -> list[Schedule]:
        return self.scheduler.schedules(problems.descriptions)

    def informed(self, experience: Scenario | None) -> Predictor | None:
        frozen: Any = self.scheduler
        forests = getattr(frozen, "inner", frozen)
        if not (isinstance(forests, ForestScheduler) and forests.cutoff):
            return None
        if experience is None:
            return self
        informed = InformedScheduler(frozen, experience) if frozen is forests else frozen.informed(experience)
        vars(predictor := copy.copy(self)).update(scheduler=informed)
        return predictor

    def unfamiliar(self, problems: ProblemSet) -> np.ndarray:
        return self.scheduler.unfamiliar(problems.descriptions)

    def reasons(self, problem: ProblemSet, chosen: int, rival: int) -> Reasons | None:
        if (found := self.scheduler.reasons(problem.descriptions, chosen, rival)) is None:
            return None
        return found._replace(features={name: x / self._scale for name, x in found.features.items()})


@dataclass(kw_only=True)
class Scheduling(Learner):
    schedule: bool = True
    """False gives one solver all the time that is left after the features."""
    cores: int = 1

    validates, falls_back = False, False  # it checks its own choices inside the training problems

    def check(self) -> None:
        check_cores(self.cores)

    def fit(self, scenario: Scenario) -> SchedulePredictor:
        if not scenario.values.size:
            raise InputError("There are no runs to learn from. Give at least one problem and one solver.")
        if not np.isfinite(scenario.losses).all():
            raise InputError("Without a cutoff, every run needs a finite result. Give a cutoff.")
        seen = scenario.descriptions
        # The built-in views leave their drawing out of the default steps, since it adds nothing to their features.
        pictured = seen.pictures is not None and (
            not seen.default_steps or seen.picture_step in (None, *seen.default_steps)
        )
        arrays = replace(scenario, problems=ProblemSet(seen, _names(scenario)))  # quicker to divide
        arrays = replace(by_repetition(arrays) if self.schedule else arrays, runs=None)
        shares_time = self.schedule and scenario.cutoff is not None
        learned, tensors = (fit_to_pictures if pictured else fit_to_features)(
            arrays, shares_time, self.cores, self.seed, self.progress
        )
        architecture = {
            "name": "schedule",
            "from": "pictures" if pictured else "features",
            "learned": learned,
        }
        parts = learned.get("inner", learned).pop("parts", None)
        predictor = SchedulePredictor(tensors, architecture, scenario.scale or 1.0)
        predictor.report = FitReport({"parts": parts} if parts else {})
        return predictor

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return SchedulePredictor(stored.tensors, stored.architecture, stored.scale)


def _names(scenario: Scenario) -> Sequence[str]:
    """Folds keep a name's rows together, and in some kinds every group numbers its problems anew."""
    names = list(map(unrooted, scenario.problems.names))
    return names if len(set(names)) == len(scenario) else [f"{row + 1}" for row in range(len(scenario))]
