"""Scheduling from pictures alone, by the training problems whose pictures are alike.

A picture says much about a problem from a known family and little about one from a new family. So the neighbours
that a forest finds are mixed with all the training problems, the more so the stranger the picture is. Problems with
nearly the same picture share one vote, or the largest families would decide. None of this needs the families' names.
Where there are enough pictures to train it, the AlexNet has a say in which solver is best.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.common.progress import Progress
from selector.scenario.descriptions import Descriptions
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Run, Schedule
from selector.training.forest import Forest, grow_forest, in_threads, merged
from selector.training.scheduling.cores import best_runs
from selector.training.scheduling.familiarity import MOST_LANDMARKS, Landmarks
from selector.training.scheduling.pictures.ink_statistics import STATISTICS_A_CHANNEL
from selector.training.scheduling.pictures.thumbnails import Network
from selector.training.scheduling.sequencing import named_runs, shares_of

_TREES = 200
# The neighbours' share of the votes, for a strange picture and for a familiar one. A schedule that suits all the
# problems is hard to improve on, so it takes more to depart from it.
_TRUST_TO_CHOOSE = (0.5, 0.95)
_TRUST_TO_SCHEDULE = (0.25, 0.95)
_NETWORK_SHARE = 1 / 3
_FEWEST_FOR_A_NETWORK = 200
_DRAWS = 1024
_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class NeighbourScheduler:
    """Reads only pictures' statistics, as features, which are NaN where a picture is missing.

    `costs` is [examples, solvers]: the penalised time, or the loss. `votes` is [examples], and adds up to 1.
    """

    solvers: tuple[str, ...]
    cutoff: float | None
    penalty: float | None  # in cutoffs
    steps: tuple[str, ...]
    shares_time: bool
    forest: Forest
    landmarks: Landmarks
    gaps: np.ndarray
    costs: np.ndarray
    votes: np.ndarray
    network: Network | None
    network_share: float = _NETWORK_SHARE

    def scores(self, problems: Descriptions) -> np.ndarray:
        overall = self.votes @ self.costs
        rows = [
            trust * np.average(self.costs[near], axis=0, weights=votes) + (1 - trust) * overall
            for near, votes, trust in self._neighbourhoods(problems.features, _TRUST_TO_CHOOSE)
        ]
        scores = np.reshape(rows, (len(problems), len(self.solvers)))
        if self.network is not None:
            assert problems.pictures is not None
            drawn = ~np.isnan(problems.features).any(axis=1)
            # The network knows how the solvers differ, and only the neighbours how hard the problem is.
            estimates = self.network(problems.pictures[drawn]) + scores[drawn].min(axis=1, keepdims=True)
            scores[drawn] += self.network_share * (estimates - scores[drawn])
        return scores

    def schedules(self, problems: Descriptions) -> list[Schedule]:
        if not self.shares_time:
            chosen = self.scores(problems).argmin(axis=1)
            return [Schedule.of(*self.steps, (self.solvers[best], self.cutoff or np.inf)) for best in chosen]
        parts = in_threads(
            lambda part: [self._runs(*found) for found in self._neighbourhoods(part, _TRUST_TO_SCHEDULE)],
            np.array_split(problems.features, len(problems) // _ROWS_AT_ONCE + 1),
        )
        return [Schedule.of(*self.steps, *runs) for part in parts for runs in part]

    def unfamiliar(self, problems: Descriptions) -> np.ndarray:
        return self.landmarks.familiarity(problems.features, self.gaps) == 0

    def _neighbourhoods(
        self, statistics: np.ndarray, bounds: tuple[float, float]
    ) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
        """For each picture: its neighbours, their votes, and how far to trust them."""
        trusts = np.interp(self.landmarks.familiarity(statistics, self.gaps), (0, 1), bounds)
        trusts[np.isnan(statistics).any(axis=1)] = 0
        for leaves, trust in zip(self.forest.leaves(statistics), trusts, strict=True):
            near, resemblance = merged(*self.forest.neighbours(leaves))
            votes = resemblance * self.votes[near]
            yield near, votes / votes.sum(), trust

    def _runs(self, near: np.ndarray, votes: np.ndarray, trust: float) -> list[Run]:
        assert self.cutoff and self.penalty
        mixed = (1 - trust) * self.votes
        mixed[near] += trust * votes
        # Evenly spaced draws bound the work, however many examples there are.
        drawn = np.searchsorted(mixed.cumsum(), (np.arange(_DRAWS) + 0.5) / _DRAWS)
        examples, counts = np.unique(drawn, return_counts=True)
        ((solvers, shares),) = best_runs(
            shares_of(self.costs[examples], self.cutoff, self.penalty), counts / _DRAWS, self.penalty
        )
        return named_runs(self.solvers, solvers, shares * self.cutoff, self.cutoff)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        settings: dict[str, Any] = {"solvers": list(self.solvers), "steps": list(self.steps)}
        settings |= {"cutoff": self.cutoff, "penalty": self.penalty, "shares_time": self.shares_time}
        settings["network"] = self.network is not None
        arrays = {"landmarks": self.landmarks.features, "gaps": self.gaps}
        arrays |= self.network.tensors() if self.network else {}
        return settings, self.forest.tensors() | arrays | {"costs": self.costs, "votes": self.votes}


def fit_neighbours(
    scenario: Scenario, steps: tuple[str, ...], shares_time: bool, seed: int, progress: Progress
) -> NeighbourScheduler:
    """The table's features are its pictures' statistics, and at least one problem has them."""
    statistics, costs = scenario.descriptions.features, np.array(scenario.losses, np.float64, order="C")
    drawn = ~np.isnan(statistics).any(axis=1)
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(drawn))[:MOST_LANDMARKS]
    landmarks = Landmarks(statistics[chosen])
    votes = 1 / landmarks.crowding(statistics)
    votes[~drawn] = votes[drawn].mean()
    regrets = costs - costs.mean(axis=1, keepdims=True)
    votes /= votes.sum()
    forest = grow_forest(statistics, regrets / (np.abs(regrets).max() or 1), _TREES, seed)
    network = None
    if drawn.sum() >= _FEWEST_FOR_A_NETWORK:
        from selector.training.scheduling.pictures.thumbnail_module import fit_network  # which needs torch

        assert scenario.descriptions.pictures is not None
        shares = votes[drawn] / votes[drawn].sum()
        network = fit_network(scenario.descriptions.pictures[drawn], costs[drawn], shares, seed, progress)
    cutoff = None if scenario.cutoff is None else float(scenario.cutoff)
    return NeighbourScheduler(
        scenario.solvers,
        cutoff,
        scenario.penalty_factor if cutoff else None,
        steps,
        shares_time,
        forest,
        landmarks,
        landmarks.gaps(),
        costs,
        votes,
        network,
    )


def load_neighbours(
    settings: dict[str, Any], tensors: dict[str, np.ndarray], shape: tuple[int, int, int]
) -> NeighbourScheduler:
    """Raises ValueError unless the parts fit together."""
    statistics = shape[2] * STATISTICS_A_CHANNEL
    landmarks, gaps, costs, votes = (tensors[name] for name in ("landmarks", "gaps", "costs", "votes"))
    forest = Forest.among(tensors)
    solvers, shares_time = tuple(settings["solvers"]), bool(settings["shares_time"])
    cutoff = None if settings["cutoff"] is None else float(settings["cutoff"])
    if not (
        all(array.size and np.isfinite(array).all() for array in (landmarks, gaps, costs, votes))
        and gaps.ndim == votes.ndim == 1
        and landmarks.shape == (len(gaps), statistics)
        and costs.shape == (len(votes), len(solvers))
        and votes.min() > 0
        and np.isclose(votes.sum(), 1)
        and (not shares_time if cutoff is None else 0 < cutoff < np.inf)
        and forest.is_sound(statistics, len(costs))
    ):
        raise ValueError("the tensors don't fit together")
    steps, penalty = tuple(settings["steps"]), settings.get("penalty", 10.0)  # the only one up to version 2
    network = Network.among(tensors, shape, len(solvers)) if settings["network"] else None
    return NeighbourScheduler(
        solvers,
        cutoff,
        penalty,
        steps,
        shares_time,
        forest,
        Landmarks(landmarks),
        gaps,
        costs,
        votes,
        network,
    )
