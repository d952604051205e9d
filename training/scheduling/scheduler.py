"""A fitted scheduler: what it answers, and how it is stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selector.scenario.descriptions import Descriptions
from selector.scenario.schedule import Entry, Run, Schedule
from selector.training.forest import Forest, in_threads
from selector.training.scheduling.sequencing import best_runs, named_runs, shares_of

_ROWS_AT_ONCE = 256
_BACKGROUND = 0.05  # the weight of all examples alike, in case the neighbours mislead
_BACKGROUND_ROWS = 1024
_INDEPENDENCE = 0.2  # see `best_runs`
_DRAWS = 256  # the most examples that one problem's runs are fitted to
_LEAST_BUDGET = 0.01


@dataclass(frozen=True)
class ForestScheduler:
    """Carries out the `prefix` of presolvers and steps, then the runs that best serve the problem's neighbours.

    Unless `shares_time`, that is one run. `costs` is [examples, solvers]: the penalised time, or the loss. `delays` is
    the seconds that the prefix took on each example, and infinite where later runs could change nothing. `like_blank`
    weighs the examples for a problem with every feature missing.
    """

    solvers: tuple[str, ...]
    cutoff: float | None
    penalty: float | None  # in cutoffs
    features: tuple[str, ...]
    prefix: list[Entry]
    shares_time: bool
    forest: Forest
    costs: np.ndarray
    delays: np.ndarray
    like_blank: np.ndarray

    def scores(self, problems: Descriptions) -> np.ndarray:
        features = problems.values(self.features)
        forest, values = self._averaged
        scores = np.concatenate([*in_threads(lambda part: forest.means(part, values), _parts(features))])
        if (failed := np.isnan(features).all(axis=1)).any():
            scores[failed] = self.blank_scores
        return scores

    def schedules(self, problems: Descriptions) -> list[Schedule]:
        if self.shares_time:
            parts = in_threads(self._runs, _parts(problems.values(self.features)))
            return [Schedule.of(*self.prefix, *runs) for part in parts for runs in part]
        limit = np.inf if self.cutoff is None else self.cutoff
        return [
            Schedule.of(*self.prefix, (self.solvers[best], limit))
            for best in self.scores(problems).argmin(axis=1)
        ]

    @cached_property
    def blank_scores(self) -> np.ndarray:
        """The scores of a problem with every feature missing."""
        return (self.costs * (self.like_blank / self.like_blank.sum())[:, None]).sum(axis=0)

    @cached_property
    def _averaged(self) -> tuple[Forest, np.ndarray]:
        """Averaging each leaf beforehand pays only where leaves are large."""
        if len(self.forest.members) < 4 * len(self.forest.feature):
            return self.forest, self.costs
        return self.forest.averaged(self.costs)

    def _runs(self, features: np.ndarray) -> list[list[Run]]:
        failed = np.isnan(features).all(axis=1)
        return [
            self._fallback
            if blank
            else self._best_for(*self._with_background(*self.forest.neighbours(leaves)))
            for leaves, blank in zip(self.forest.leaves(features), failed, strict=True)
        ]

    @cached_property
    def _open(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.delays))

    @cached_property
    def _fallback(self) -> list[Run]:
        return self._best_for(*_thinned(self._open, self.like_blank[self._open], 32 * _DRAWS), 0.0)

    def _with_background(
        self, examples: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        background = self._open[:: len(self._open) // _BACKGROUND_ROWS + 1]
        weights = np.append(
            weights * np.isfinite(self.delays[examples]),
            np.ones(len(background)) * _BACKGROUND / len(background),
        )
        return *_thinned(np.append(examples, background), weights, _DRAWS), _INDEPENDENCE

    def _best_for(self, examples: np.ndarray, weights: np.ndarray, independence: float) -> list[Run]:
        assert self.cutoff and self.penalty
        left = self.cutoff - sum(entry.seconds for entry in self.prefix if not isinstance(entry, str))
        if not len(examples):
            return [Run(self.solvers[self.costs.mean(axis=0).argmin()], left)]
        budget = max(1 - np.average(self.delays[examples], weights=weights) / self.cutoff, _LEAST_BUDGET)
        solvers, shares = best_runs(
            shares_of(self.costs[examples], self.cutoff, self.penalty),
            weights,
            self.penalty,
            budget,
            independence,
        )
        return named_runs(self.solvers, solvers, shares * self.cutoff, left)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        architecture = {
            "solvers": list(self.solvers),
            "cutoff": self.cutoff,
            "penalty": self.penalty,
            "features": list(self.features),
            "opening": [entry if isinstance(entry, str) else list(entry) for entry in self.prefix],
            "shares_time": self.shares_time,
        }
        return architecture, self.forest.tensors() | {
            "costs": self.costs,
            "delays": self.delays,
            "like_blank": self.like_blank,
        }


def load_forest_scheduler(architecture: dict[str, Any], tensors: dict[str, np.ndarray]) -> ForestScheduler:
    """Raises ValueError unless the parts fit together."""
    scheduler = ForestScheduler(
        tuple(architecture["solvers"]),
        None if architecture["cutoff"] is None else float(architecture["cutoff"]),
        architecture.get("penalty", 10.0),  # the only one up to version 2
        tuple(architecture["features"]),
        [x if isinstance(x, str) else Run(x[0], float(x[1])) for x in architecture["opening"]],
        bool(architecture["shares_time"]),
        Forest.among(tensors),
        tensors["costs"],
        tensors["delays"],
        tensors["like_blank"],
    )
    if not _is_sound(scheduler):
        raise ValueError("the tensors don't fit together")
    return scheduler


def _is_sound(model: ForestScheduler) -> bool:
    examples = len(model.costs)
    return bool(
        model.costs.dtype == model.delays.dtype == model.like_blank.dtype == np.float64
        and model.costs.size
        and model.costs.shape == (examples, len(model.solvers))
        and model.delays.shape == model.like_blank.shape == (examples,)
        and np.isfinite(model.costs).all()
        and np.all(model.delays >= 0)
        and np.all(model.like_blank >= 0)
        and 0 < model.like_blank.sum() < np.inf
        and (not model.shares_time if model.cutoff is None else 0 < model.cutoff < np.inf)
        and model.forest.is_sound(len(model.features), examples)
    )


def _thinned(examples: np.ndarray, weights: np.ndarray, draws: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `draws` examples that stand for them all, by systematic sampling."""
    if not weights.any():
        return examples[:0], weights[:0]
    counts = np.diff(np.rint(weights.cumsum() * (draws / weights.sum())), prepend=0)
    return examples[counts > 0], counts[counts > 0]


def _parts(features: np.ndarray) -> list[np.ndarray]:
    return np.array_split(features, len(features) // _ROWS_AT_ONCE + 1)
