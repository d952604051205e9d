"""Models of version 2 that were learned from pictures alone. Nothing fits these now, and they answer as they did.

A forest's neighbours are mixed with all training problems, the more so the stranger the picture is. Some models also
have a compact AlexNet on thumbnails, whose estimate makes up a third of each solver's score.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from selector.scenario.descriptions import Descriptions
from selector.scenario.schedule import Run, Schedule
from selector.training.forest import Forest, merged
from selector.training.scheduling.cores import best_runs
from selector.training.scheduling.familiarity import Landmarks
from selector.training.scheduling.pictures.ink_statistics import STATISTICS_A_CHANNEL, pooling
from selector.training.scheduling.sequencing import SHARPNESS, named_runs, shares_of

_TRUST_TO_CHOOSE, _TRUST_TO_SCHEDULE = (0.5, 0.95), (0.25, 0.95)  # for a strange picture, and a familiar one
_LONELIEST = 0.25
_DRAWS = 1024
_NETWORK_SHARE, _WIDTH, _SIDES = 1 / 3, 24, (8, 64)


class VotingScheduler:
    """Reads the pictures' statistics, which are the last features. Raises ValueError unless the parts fit together."""

    cores = 1

    def __init__(
        self, settings: dict[str, Any], tensors: dict[str, np.ndarray], shape: tuple[int, ...]
    ) -> None:
        arrays = [tensors[name] for name in ("landmarks", "gaps", "costs", "votes")]
        landmarks, self.gaps, self.costs, self.votes = arrays
        self.forest, self.statistics = Forest.among(tensors), shape[2] * STATISTICS_A_CHANNEL
        self.solvers, self.steps = settings["solvers"], settings["steps"]
        self.shares_time, self.cutoff = settings["shares_time"], settings["cutoff"] or np.inf
        self.penalty = settings.get("penalty", 10.0)
        weights = {x.removeprefix("network."): tensors[x] for x in tensors if x.startswith("network.")}
        if not (
            all(array.size and np.isfinite(array).all() for array in [*arrays, *weights.values()])
            and self.gaps.ndim == self.votes.ndim == 1
            and landmarks.shape == (len(self.gaps), self.statistics)
            and self.costs.shape == (len(self.votes), len(self.solvers))
            and self.votes.min() > 0
            and np.isclose(self.votes.sum(), 1)
            and (0 < self.cutoff < np.inf or not self.shares_time)
            and self.forest.is_sound(self.statistics, len(self.costs))
        ):
            raise ValueError("the tensors don't fit together")
        self.landmarks, self.network = Landmarks(landmarks), None
        if settings["network"]:
            from selector.training.compact import CompactForward  # with numba, which the rest can do without

            sides = [int(np.clip(side + side % 2, *_SIDES)) for side in shape[:2]]
            view: Any = SimpleNamespace(image_shape=(shape[2], *sides), extra_count=0)
            self.network = CompactForward(weights, view, _WIDTH, len(self.solvers))
            self.scale, self.poolings = weights["scale"].item(), [*map(pooling, shape, sides)]

    def scores(self, problems: Descriptions) -> np.ndarray:
        scores = np.zeros((len(problems), len(self.solvers)))
        for row, votes in enumerate(self._votes(problems, _TRUST_TO_CHOOSE)):
            scores[row] = own = votes @ self.costs
            if self.network and problems.pictures is not None and not np.isnan(problems.features[row, -1]):
                scores[row] += _NETWORK_SHARE * (self._regrets(problems.pictures[row]) + own.min() - own)
        return scores

    def schedules(self, problems: Descriptions) -> list[Schedule]:
        if not self.shares_time:
            chosen = self.scores(problems).argmin(axis=1)
            return [Schedule.of(*self.steps, (self.solvers[best], self.cutoff)) for best in chosen]
        return [Schedule.of(*self.steps, *self._runs(x)) for x in self._votes(problems, _TRUST_TO_SCHEDULE)]

    def unfamiliar(self, problems: Descriptions) -> np.ndarray:
        return self.landmarks.nearest(problems.features[:, -self.statistics :]) > self.gaps[-1]

    def reasons(self, problem: Descriptions, chosen: int, rival: int) -> None:
        return None

    def _votes(self, problems: Descriptions, bounds: tuple[float, float]) -> Iterator[np.ndarray]:
        """For each problem, the examples' weights."""
        statistics = problems.features[:, -self.statistics :]
        further_out = 1 - np.searchsorted(self.gaps, self.landmarks.nearest(statistics)) / len(self.gaps)
        trusts = np.interp(further_out, (0, _LONELIEST), bounds) * ~np.isnan(statistics).any(axis=1)
        for leaves, trust in zip(self.forest.leaves(statistics), trusts, strict=True):
            near, resemblance = merged(*self.forest.neighbours(leaves))
            mixed, votes = (1 - trust) * self.votes, resemblance * self.votes[near]
            mixed[near] += trust * (votes / votes.sum())
            yield mixed

    def _regrets(self, picture: np.ndarray) -> np.ndarray:
        assert self.network
        ink = self.poolings[0] @ (255.0 - np.moveaxis(picture, 2, 0)) @ self.poolings[1].T
        thumbnail = np.moveaxis(np.rint(255 - 255 * np.log1p(ink) / np.log(256)), 0, 2)
        logits = self.network(thumbnail[None].astype(np.uint8, order="C"), np.zeros((1, 0), np.float32))[0]
        return self.scale * (1 + np.tanh(logits.astype(np.float64) / 2)) / 2

    def _runs(self, votes: np.ndarray) -> list[Run]:
        drawn = np.searchsorted(votes.cumsum(), (np.arange(_DRAWS) + 0.5) / _DRAWS)
        examples, counts = np.unique(drawn, return_counts=True)
        times = shares_of(self.costs[examples], self.cutoff, self.penalty)
        ((solvers, shares),) = best_runs(times, counts / _DRAWS, self.penalty, sharpness=SHARPNESS)
        return named_runs(self.solvers, solvers, shares * self.cutoff, self.cutoff)
