"""What a learner of schedules is given, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

OK, FAILED, PRESOLVED = range(3)
"""How a feature step ended on a problem."""

Run = tuple[str, float]
"""A solver and its limit in seconds."""
Schedule = list[str | Run]
"""Feature steps by name and runs, in order of execution. An entry depends only on the steps before it."""


@dataclass(frozen=True)
class FeatureStep:
    """Features that are computed together, after the steps that they `require`."""

    name: str
    provides: tuple[str, ...]
    requires: tuple[str, ...] = ()


@dataclass(frozen=True)
class Descriptions:
    """All that a selector may see of n problems.

    `features` is [n, feature_names], with NaN where one is missing. `step_seconds` and `step_status` are
    [n, steps]. `pictures` is [n, height, width, channels] as bytes; they come from the step `picture_step`,
    or for free if that is None. `default_steps` are those that a benchmark tells its baselines to use.
    """

    feature_names: tuple[str, ...]
    features: np.ndarray
    steps: tuple[FeatureStep, ...]
    step_seconds: np.ndarray
    step_status: np.ndarray
    default_steps: tuple[str, ...]
    pictures: np.ndarray | None = None
    picture_step: str | None = None

    def __len__(self) -> int:
        return len(self.features)

    def layout(self) -> dict[str, Any]:
        """All that doesn't depend on the problems, as plain data."""
        return {
            "feature_names": list(self.feature_names),
            "steps": [
                {"name": x.name, "provides": list(x.provides), "requires": list(x.requires)}
                for x in self.steps
            ],
            "default_steps": list(self.default_steps),
            "picture_shape": None if self.pictures is None else list(self.pictures.shape[1:]),
            "picture_step": self.picture_step,
        }

    def take(self, rows: np.ndarray | slice) -> "Descriptions":
        return replace(
            self,
            features=self.features[rows],
            step_seconds=self.step_seconds[rows],
            step_status=self.step_status[rows],
            pictures=None if self.pictures is None else self.pictures[rows],
        )


def steps_of(layout: Mapping[str, Any]) -> tuple[FeatureStep, ...]:
    return tuple(FeatureStep(x["name"], tuple(x["provides"]), tuple(x["requires"])) for x in layout["steps"])


@dataclass(frozen=True)
class RunTable:
    """Every solver's result on n problems. `costs` is [n, solvers], and lower is better.

    With a `cutoff`, costs are seconds, and infinite where the run did not solve the problem within it.
    Without one they are finite losses on an additive scale, and one solver is chosen with no schedule.
    `families` is [n] whole numbers: problems that share one stay on one side of any split.
    """

    solvers: tuple[str, ...]
    costs: np.ndarray
    cutoff: float | None
    descriptions: Descriptions
    families: np.ndarray

    def __len__(self) -> int:
        return len(self.costs)

    def take(self, rows: np.ndarray | slice) -> "RunTable":
        return replace(
            self,
            costs=self.costs[rows],
            descriptions=self.descriptions.take(rows),
            families=self.families[rows],
        )


class Scheduler(Protocol):
    """A fitted learner. It runs without torch and without scikit-learn."""

    def scores(self, problems: Descriptions) -> np.ndarray:
        """[n, solvers]: the expected PAR10 of each solver alone, or its expected loss. The lowest is chosen."""

    def schedules(self, problems: Descriptions) -> list[Schedule]:
        """One a problem. Without a cutoff, the steps that it reads and one run with an infinite limit."""
