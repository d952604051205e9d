"""A fitted scheduler: what it answers, and how it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selector.scenario.descriptions import Descriptions
from selector.scenario.schedule import MOST_CORES, Entry, Run, Schedule
from selector.training.forest import in_threads
from selector.training.learner import Reasons
from selector.training.scheduling.blend import Blend
from selector.training.scheduling.cores import best_runs, best_set, on_cores, scheduled
from selector.training.scheduling.sequencing import SHARPNESS, shares_of
from selector.training.scheduling.stacking import hedged

_ROWS_AT_ONCE = 256
_BACKGROUND = 0.05  # the least weight of all examples alike, in case the neighbours mislead
_BACKGROUND_ROWS = 1024
_INDEPENDENCE = 0.2  # see `best_runs`
_DRAWS = 256  # the most examples that one problem's runs are fitted to
_LEAST_BUDGET = 0.01
_LEAST_TRUST = 0.05
_NOVELTIES = (0.5, 1.0)  # from the first to the second, an unfamiliar problem's neighbours lose their weight
_MOST_TRUST = 0.25
_REASONS = 5
_AS_IN_VERSION_2: dict[str, Any] = {
    "penalty": 10.0,
    "cores": 1,
    "hedges": False,
    "examples": (),
    "sharpness": SHARPNESS,
}


@dataclass(frozen=True)
class ForestScheduler:
    """Carries out the `prefix` of presolvers and steps, then the runs that best serve the problem's neighbours.

    Unless `shares_time`, that is one run a core. `costs` is [examples, solvers]: the penalised time, or the loss.
    `delays` is the seconds that the prefix took on each example, and infinite where later runs could change nothing.
    `like_blank` weighs the examples for a problem with every feature missing.
    """

    solvers: tuple[str, ...]
    cutoff: float | None
    penalty: float | None  # in cutoffs
    features: tuple[str, ...]
    prefix: list[Entry]
    shares_time: bool
    blend: Blend
    costs: np.ndarray
    delays: np.ndarray
    like_blank: np.ndarray
    cores: int = 1
    hedges: bool = False
    names: Sequence[str] = ()
    sharpness: float | None = None  # of the blur, unless the examples are to decide it

    def scores(self, problems: Descriptions) -> np.ndarray:
        return np.concatenate([*in_threads(self._scores, _parts(problems.values(self.features)))])

    def schedules(self, problems: Descriptions) -> list[Schedule]:
        parts = in_threads(self._schedules, _parts(problems.values(self.features)))
        return [schedule for part in parts for schedule in part]

    def unfamiliar(self, problems: Descriptions) -> np.ndarray:
        features = problems.values(self.features)
        never_blank = bool(self.features) and not np.ptp(self.like_blank)
        return np.where(_blank(features), never_blank, self.blend.novelty(features) >= self.blend.radii[1])

    def reasons(self, problem: Descriptions, chosen: int, rival: int) -> Reasons | None:
        (row,), known = problem.values(self.features), self.blend.landmarks
        if np.isnan(row).all():
            return Reasons({}, [])
        if known is None:
            return None
        rows = np.vstack([row, np.where(np.eye(len(row), dtype=bool), known.medians, row)])
        novelty = self.blend.novelty(rows[:1])
        scores = self.blend.scores(rows, novelty.repeat(len(rows)))
        effects = (leads := scores[:, rival] - scores[:, chosen])[0] - leads[1:]
        likeness = np.bincount(*self.blend.neighbours(row, self.blend.shares(novelty)[0]))
        similar = dict.fromkeys(
            self.names[x] for x in np.argsort(-likeness, kind="stable")[: 10 * _REASONS] if likeness[x]
        )
        strongest = [x for x in np.argsort(-effects, kind="stable")[:_REASONS] if effects[x] > 0]
        return Reasons({self.features[x]: float(effects[x]) for x in strongest}, list(similar)[:_REASONS])

    def _scores(self, features: np.ndarray) -> np.ndarray:
        scores = self.blend.scores(features)
        scores[_blank(features)] = self._blank_scores
        return scores

    @cached_property
    def _blank_scores(self) -> np.ndarray:
        return (self.costs * (self.like_blank / self.like_blank.sum())[:, None]).sum(axis=0)

    def _schedules(self, features: np.ndarray) -> list[Schedule]:
        if not self.shares_time:
            return [
                on_cores(
                    self.prefix, [[Run(self.solvers[x], self.cutoff or np.inf)] for x in team], self.cores
                )
                for team in map(self._team, features, self._scores(features).argmin(axis=1))
            ]
        shares, trusts = self._trusted(features)
        return [
            self._fallback
            if blank
            else self._robust
            if trust < _LEAST_TRUST
            else self._own(row, share, trust)
            for row, share, trust, blank in zip(features, shares, trusts, _blank(features), strict=True)
        ]

    def _trusted(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        novelty = self.blend.novelty(features)
        shares = self.blend.shares(novelty)
        # A schedule that suits all problems is hard to improve on, so it takes more trust to depart from it.
        most = np.where(novelty < self.blend.radii[1], 1, np.interp(novelty, _NOVELTIES, (_MOST_TRUST, 0)))
        return shares, np.minimum(shares.sum(axis=1) ** 2, most)

    def examples_for(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Those that stand for one problem, their weights, and the trust in its neighbours among them."""
        (shares,), (trust,) = self._trusted(row[None])
        examples, weights = self._mixed(row, shares, trust, self._open)
        return examples, weights * np.isfinite(self.delays[examples]), trust

    def _team(self, row: np.ndarray, best: int) -> list[int]:
        if self.cores == 1:
            return [best]
        shares = self.blend.shares(self.blend.novelty(row[None]))[0]
        examples, weights = self._mixed(row, shares, shares.sum(), np.arange(len(self.costs)))
        return best_set(self.blend.values[examples], weights, self.cores, [best])

    def _own(self, row: np.ndarray, shares: np.ndarray, trust: float) -> Schedule:
        examples, weights = self._mixed(row, shares, trust, self._open)
        weights *= np.isfinite(self.delays[examples])
        return self.best_for(*thinned(examples, weights, _DRAWS), _INDEPENDENCE * trust)

    def _mixed(
        self, row: np.ndarray, shares: np.ndarray, trust: float, everyone: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        examples, weights = self.blend.neighbours(row, shares)
        background = everyone[:: len(everyone) // _BACKGROUND_ROWS + 1]
        alike = np.ones(len(background)) * max(1 - trust, _BACKGROUND) / max(len(background), 1)
        return np.append(examples, background), np.append(trust * weights, alike)

    @cached_property
    def _open(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.delays))

    @cached_property
    def _fallback(self) -> Schedule:
        return self.best_for(*thinned(self._open, self.like_blank[self._open], 32 * _DRAWS), 0.0)

    @cached_property
    def _robust(self) -> Schedule:
        return self.best_for(*thinned(self._open, np.ones(len(self._open)), 32 * _DRAWS), 0.0)

    def best_for(self, examples: np.ndarray, weights: np.ndarray, independence: float) -> Schedule:
        assert self.cutoff and self.penalty
        if len(examples):
            budget = max(1 - self.delays[examples] @ weights / weights.sum() / self.cutoff, _LEAST_BUDGET)
            times = shares_of(self.costs[examples], self.cutoff, self.penalty)
            found = best_runs(times, weights, self.penalty, budget, independence, self.cores, self.sharpness)
        else:
            found = [(np.array([x]), np.ones(1)) for x in self.costs.mean(axis=0).argsort()[: self.cores]]
        return scheduled(self.solvers, self.prefix, found, self.cutoff, self.cores)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        architecture = {
            "solvers": list(self.solvers),
            "cutoff": self.cutoff,
            "penalty": self.penalty,
            "features": list(self.features),
            "opening": [entry if isinstance(entry, str) else list(entry) for entry in self.prefix],
            "shares_time": self.shares_time,
            "cores": self.cores,
            "hedges": self.hedges,
            "examples": list(self.names),
            "sharpness": self.sharpness,
        }
        tensors = {"costs": self.costs, "delays": self.delays, "like_blank": self.like_blank}
        return architecture, self.blend.tensors() | tensors


def load_forest_scheduler(architecture: dict[str, Any], tensors: dict[str, np.ndarray]) -> ForestScheduler:
    """Raises ValueError unless the parts fit together."""
    own = _AS_IN_VERSION_2 | architecture
    cutoff, costs = None if own["cutoff"] is None else float(own["cutoff"]), tensors["costs"]
    values = hedged(costs, own["cutoff"], own["penalty"]) if own["hedges"] else costs
    scheduler = ForestScheduler(
        tuple(own["solvers"]),
        cutoff,
        own["penalty"],
        tuple(own["features"]),
        Schedule.of(*own["opening"]).entries,
        bool(own["shares_time"]),
        Blend.among(tensors, values, len(own["features"])),
        costs,
        tensors["delays"],
        tensors["like_blank"],
        int(own["cores"]),
        own["hedges"],
        own["examples"],
        own["sharpness"],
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
        and (model.blend.landmarks is None or len(model.names) == examples)
        and np.isfinite(model.costs).all()
        and np.all(model.delays >= 0)
        and np.all(model.like_blank >= 0)
        and 0 < model.like_blank.sum() < np.inf
        and model.sharpness in (None, SHARPNESS)
        and 1 <= model.cores <= MOST_CORES
        and (not model.shares_time if model.cutoff is None else 0 < model.cutoff < np.inf)
    )


def _blank(features: np.ndarray) -> np.ndarray:
    return np.isnan(features).all(axis=1)


def thinned(examples: np.ndarray, weights: np.ndarray, draws: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `draws` examples that stand for them all, by systematic sampling."""
    if not weights.any():
        return examples[:0], weights[:0]
    counts = np.diff(np.rint(weights.cumsum() * (draws / weights.sum())), prepend=0)
    return examples[counts > 0], counts[counts > 0]


def _parts(features: np.ndarray) -> list[np.ndarray]:
    return [
        features[first : first + _ROWS_AT_ONCE] for first in range(0, max(len(features), 1), _ROWS_AT_ONCE)
    ]
