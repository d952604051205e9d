"""For solvers with a time limit: what to compute and run, in what order and for how long.

The learners check their own choices inside the training problems, so none is set aside.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selector.scenario.descriptions import RunTable, Schedule, Scheduler
from selector.training.base import Describer, Examples
from selector.training.learner import Fitted, Scorer, Task
from selector.training.model_file import StoredModel
from selector.training.scheduling import from_features as learner
from selector.training.scheduling import pictures

_LEARNERS: dict[str, Any] = {"features": learner, "pictures": pictures}


def fit(task: Task) -> Fitted:
    groups, costs = task.fit.groups, task.fit.as_losses(np.concatenate(task.fit.costs)) * task.scale
    if task.cutoff is not None:  # a failure counts as a multiple of the cutoff, far beyond any rounding
        costs = np.where(costs > 1.5 * task.cutoff, np.inf, np.minimum(costs, task.cutoff))
    problems = task.describer.descriptions(groups)
    table = RunTable(tuple(task.solvers), costs, task.cutoff, problems, task.describer.families(groups))
    seen = "features" if problems.pictures is None else "pictures"
    learned, tensors = _LEARNERS[seen].fit(
        table, seed=task.options.seed, schedule=task.options.schedule, progress=task.progress
    )
    architecture = {"name": "schedule", "from": seen, "learned": learned}
    return Fitted(architecture, tensors, Examples([], []), np.empty((0, len(task.solvers))))


def load(stored: StoredModel, describer: Describer) -> Scorer:
    architecture = stored.metadata["architecture"]
    scheduler = _LEARNERS[architecture["from"]].load(architecture["learned"], stored.tensors)
    return SchedulingScorer(scheduler, describer, stored.metadata["scale"] or 1.0)


@dataclass(frozen=True)
class SchedulingScorer:
    scheduler: Scheduler
    describer: Describer
    scale: float

    def __call__(self, group: Any) -> np.ndarray:
        return self.scheduler.scores(self.describer.descriptions([group])) / self.scale

    def supposing(self, group: Any, features: np.ndarray) -> np.ndarray:
        """The scores of a group's first problem if it had each row of `features`."""
        copies = self.describer.descriptions([group]).take(np.zeros(len(features), int))
        return self.scheduler.scores(replace(copies, features=features.astype(float))) / self.scale

    def schedules(self, group: Any) -> list[Schedule]:
        return self.scheduler.schedules(self.describer.descriptions([group]))
