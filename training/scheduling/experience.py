"""Taking in the runs on further problems, without fitting again.

The normal scores of the solvers' times vary around what the forests expect as they do among the examples. Most of
that variation is shared by problems with like features, as in a Gaussian process. So a run on one, finished or stopped,
moves the examples that stand for the next, and the usual search fits a schedule to them.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from selector.scenario.censoring import Beliefs, TimeScale, fitted
from selector.scenario.descriptions import Descriptions
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Run, Schedule
from selector.training.scheduling.scheduler import ForestScheduler
from selector.training.scheduling.sequencing import shares_of

_MOST_EXAMPLES = 2048
_SHARED, _SHARED_HARDNESS = 0.85, 0.3  # the parts of the variance that like problems have in common
_REACH = 0.25  # of the mean distance between two problems
_LEAST_LIKENESS = 0.05
_NOISE = 0.01
_MOST_RUNS, _DRAWS = 300, 512
_OPTIMISM = 0.5  # standard deviations in favour of a solver of which little is known
_PROBES, _PROBE_SHARE, _TURN_SHARE = 4, 0.01, 0.25


@dataclass(frozen=True)
class InformedScheduler:
    """`experience` is of the same solvers. A problem that is like none of its problems keeps the `frozen` schedule."""

    frozen: ForestScheduler
    experience: Scenario

    def __getattr__(self, name: str) -> Any:
        return getattr(self.frozen, name)

    def schedules(self, problems: Descriptions) -> list[Schedule]:
        return [
            self._schedule(row) or self.frozen.schedules(problems.take(slice(place, place + 1)))[0]
            for place, row in enumerate(problems.values(self.frozen.features))
        ]

    def _schedule(self, row: np.ndarray) -> Schedule | None:
        frozen, seen = self.frozen, self.experience
        assert frozen.cutoff and frozen.penalty
        features = np.vstack([row, seen.descriptions.values(frozen.features)])
        likeness = self._likeness(features)
        problems, solvers = np.nonzero(seen.observed & (likeness[0, 1:, None] > _LEAST_LIKENESS))
        examples, weights, trust = frozen.examples_for(row)
        if not (len(problems) and weights.any()):
            return None
        nearest = np.argsort(-likeness[0, problems + 1], kind="stable")[:_MOST_RUNS]
        examples = examples[
            np.searchsorted(weights.cumsum(), (np.arange(_DRAWS) + 0.5) * weights.sum() / _DRAWS)
        ]
        scale, drawn = self._scores(examples)
        mean = drawn.mean(axis=0)
        # Even among familiar problems, runs may show what no example did.
        prior = np.atleast_2d(np.cov(drawn.T)) + 0.05 * np.eye(len(mean))
        moved, spread, doubt = self._posterior(
            scale, mean, prior, likeness, problems[nearest], solvers[nearest]
        )
        drawn = (
            moved
            - _OPTIMISM * (doubt - doubt.mean())
            + (drawn - mean) @ _power(prior, -0.5) @ _power(spread, 0.5)
        )
        shares = scale.times(drawn)
        costs = frozen.cutoff * np.where(shares <= 1, shares, frozen.penalty)
        # Short runs cost little of the cutoff, and show what solvers can do that no schedule would give a turn.
        promising = np.argsort(moved - 2 * doubt)[: round(_PROBES * (1 - trust))]
        probes = [Run(frozen.solvers[x], _PROBE_SHARE * frozen.cutoff) for x in promising]
        like = np.unique(problems)
        if len(like) > 1 and not seen.solved[like].any():  # the examples mislead, and there is little to lose
            least_tried = np.lexsort((moved, seen.limits[like].sum(axis=0)))[0]
            probes = [Run(frozen.solvers[least_tried], _TURN_SHARE * frozen.cutoff)]
        delays = frozen.delays[examples] + sum(run.seconds for run in probes)
        supposed = replace(frozen, prefix=[*frozen.prefix, *probes], costs=costs, delays=delays)
        return supposed.best_for(np.arange(_DRAWS), np.ones(_DRAWS), 0.0)

    def _likeness(self, features: np.ndarray) -> np.ndarray:
        """[problems, problems], from 0 to 1. One whose features are yet to come is like no other."""
        known = self.frozen.blend.landmarks
        likeness = (
            np.ones((len(features),) * 2) if known is None else np.exp(-known.between(features) / _REACH)
        )
        described = ~np.isnan(features).all(axis=1) | (not features.size)
        return likeness * np.outer(described, described)

    def _posterior(
        self,
        scale: TimeScale,
        mean: np.ndarray,
        prior: np.ndarray,
        likeness: np.ndarray,
        problems: np.ndarray,
        solvers: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The new problem's mean and covariance, and the doubt about each solver that further runs could remove."""
        seen, count = self.experience, len(mean)
        hardness = np.outer(prior.mean(axis=1), prior.mean(axis=1)) / prior.mean()
        shared = _SHARED * (prior - hardness) + _SHARED_HARDNESS * hardness
        solved = seen.solved[problems, solvers]
        reached = np.where(seen.solved, seen.times.clip(min=1e-9), seen.limits) / self.frozen.cutoff
        observed = scale.scores(reached)[problems, solvers]
        problems, solvers = (
            np.append(np.zeros(count, int), problems + 1),
            np.append(np.arange(count), solvers),
        )
        pairs, means = np.ix_(solvers, solvers), mean[solvers]
        joint = likeness[np.ix_(problems, problems)] * shared[pairs]
        joint += (problems[:, None] == problems) * (prior - shared)[pairs]
        for run in np.argsort(~solved, kind="stable"):  # each keeps it normal, by matching two moments
            own = joint[count + run].copy()
            deviation = math.sqrt(own[count + run] + _NOISE)
            surprise, narrowing = (observed[run] - means[count + run]) / deviation, 1.0
            if not solved[run]:
                bound = min(surprise, 30)
                surprise = (
                    math.sqrt(2 / math.pi) * math.exp(-(bound**2) / 2) / math.erfc(bound / math.sqrt(2))
                )
                narrowing = surprise * (surprise - bound)
            means += own * (surprise / deviation)
            joint -= np.outer(own, own * (narrowing / deviation**2))
        left = joint[:count, :count] - (prior - shared)
        doubt = np.sqrt(np.maximum(np.diag(left) - 2 * left.mean(axis=1) + left.mean(), 0))
        return means[:count], joint[:count, :count], doubt

    def _scores(self, examples: np.ndarray) -> tuple[TimeScale, np.ndarray]:
        """Beside others that give the scale. A timeout gets a score past the cutoff that suits its example."""
        costs, cutoff = self.frozen.costs, self.frozen.cutoff or np.inf
        rows = np.union1d(examples, np.arange(0, len(costs), len(costs) // _MOST_EXAMPLES + 1))
        times = shares_of(costs[rows], cutoff, self.frozen.penalty or 1)
        scale, whole = _modelled(times.tobytes(), costs.shape[1])
        beliefs = Beliefs(*(x[np.searchsorted(rows, examples)] for x in whole))
        return scale, beliefs.quantile(np.random.default_rng(0).random(beliefs.mean.shape))


@lru_cache(maxsize=1)  # a model plans again after each feature step, and for each problem
def _modelled(table: bytes, solvers: int) -> tuple[TimeScale, Beliefs]:
    times = np.frombuffer(table).reshape(-1, solvers)
    scale = TimeScale.of(reached := times.clip(1e-9, 1), times <= 1)
    return scale, fitted(scale.scores(reached), times <= 1)


def _power(covariance: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.maximum(values, 1e-9) ** exponent) @ vectors.T
