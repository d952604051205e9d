"""Ways to fit a selector. Each of ours is a module with `fit(task)` and, unless it fits a network, `load`."""

import importlib
from dataclasses import dataclass
from typing import Any

from selector.common.errors import InputError
from selector.training.base import Describer
from selector.training.learner import Fitted, Scorer, Task
from selector.training.model_file import StoredModel
from selector.training.recipes.settings import (
    NetworkSettings,
    PaperSettings,
    ScheduleSettings,
    Settings,
    TreeSettings,
    WalkingSettings,
)


@dataclass(frozen=True)
class Recipe:
    """`code` names a module here, or is a user's own object with the same two functions."""

    code: Any
    settings: type[Settings] = Settings
    holds_out_groups: bool = True
    hard_only: bool = False
    falls_back: bool = True
    """Whether the best single solver keeps the problems on which the predicted gain is slight."""
    steers: bool = False
    """Whether its scorer chooses again in the course of a run."""

    def fit(self, task: Task) -> Fitted:
        return self._code().fit(task)

    def load(self, stored: StoredModel, describer: Describer) -> Scorer:
        if stored.metadata["renderer"] is None or not isinstance(self.code, str):
            return self._code().load(stored, describer)
        from selector.training.inference import (
            NetworkScorer,  # for every network, and spares Lightning's import
        )

        return NetworkScorer(stored, describer)

    def _code(self) -> Any:
        """Imported on demand, since only the networks need torch."""
        return importlib.import_module(f"{__name__}.{self.code}") if isinstance(self.code, str) else self.code


RECIPES = {
    "costs": Recipe("costs", NetworkSettings),
    "paper": Recipe("paper", PaperSettings, hard_only=True, falls_back=False),
    "trees": Recipe("trees", TreeSettings),
    "threshold": Recipe("threshold", falls_back=False),
    "known-maps": Recipe("known_maps", holds_out_groups=False),
    "walking": Recipe("walking", WalkingSettings, falls_back=False, steers=True),
    "schedule": Recipe("schedule", ScheduleSettings, holds_out_groups=False, falls_back=False),
}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"Unknown recipe {name!r}. Choose one of {', '.join(RECIPES)}.")
    return RECIPES[name]
