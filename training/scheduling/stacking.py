"""Fitting a blend: each part predicts problems that it has not seen, and is weighed by how well it does."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selector.common.progress import Progress
from selector.scenario.scenario import Scenario
from selector.training.forest import MOST_TRIED, ROWS_A_TREE, grow_forest
from selector.training.learner import centred, chosen
from selector.training.scheduling.blend import REACH, Blend, Part, likeness
from selector.training.scheduling.familiarity import Landmarks

FOLDS = 5
TRIAL_ROWS = 3000
KERNEL, FIXED = "kernel", "fixed choice"
_LEAVES = {"forest": 2, "smooth forest": 8, "smoother forest": 32, "per-solver trees": 3, "pairwise trees": 3}
_PARTS = (*_LEAVES, KERNEL, FIXED)
_RIDGE = 0.2  # smoother forests serve the noisy tables
_TRIAL_TREES = dict(zip(_LEAVES, (24, 10, 5, 20, 20), strict=True))
_TRIAL_CUTS = 16  # at a node
_TREES = 400
_FEWEST_TREES = 120  # large tables have large leaves, which need less averaging
_LEAST_WEIGHT = 0.05
_PRIOR_ROWS = 3  # pulls the weights towards each other, and towards the fixed choice
_LANDMARKS = 2048
_CLUSTERS = 20
_LEAST_RADIUS = 0.02
_FEW_LANDMARKS = 120  # of n problems, even the widest gap is passed by one like problem in n + 1
_HEDGE = 0.75  # from 0.5 to 1 do equally well
_SLIGHT = 0.001  # smaller regrets and times count as alike


def hedged(costs: np.ndarray, cutoff: float, penalty: float) -> np.ndarray:
    """What a problem like each one may cost. A run that only just ended would fail on half of them."""
    odds = np.minimum(costs / cutoff, 1) ** _HEDGE
    return costs + (penalty * cutoff - costs) * odds / (1 + odds)


@dataclass(frozen=True)
class Examples:
    """`values` is what parts predict, and `targets` what neighbours must share."""

    features: np.ndarray
    values: np.ndarray
    targets: np.ndarray

    @classmethod
    def of(cls, scenario: Scenario, features: np.ndarray) -> "Examples":
        costs = np.array(scenario.losses, np.float64, order="C")
        return cls(features, costs, _targets(costs, scenario.cutoff))

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.features[rows], self.values[rows], self.targets[rows])

    def part(self, name: str, trees: int, seed: int, tried: int = _TRIAL_CUTS) -> Part:
        if "forest" in name:
            return Part(grow_forest(self.features, self.targets, trees, seed, _LEAVES[name], None, tried))
        solvers, random = self.values.shape[1], np.random.default_rng(seed)
        views = np.eye(solvers)
        if "pairwise" in name:  # random rings, so that every solver is tied to every other
            rings = [random.permutation(views) for _ in range(-(-trees // solvers))]
            views = np.vstack([ring - np.roll(ring, 1, axis=0) for ring in rings])
        views = np.tile(views, (-(-trees // len(views)), 1))
        size = np.abs(self.values).max() or 1
        leads = centred(self.values / size)
        forest = grow_forest(
            self.features, leads / (leads.std() or 1), len(views), seed, _LEAVES[name], views, tried
        )
        return Part(forest.with_leaf_values(leads, views), size * np.linalg.pinv(views).T)


@dataclass(frozen=True)
class Kernel:
    """Ridge regression on the landmarks: the rows `marked` of `likeness` [problems, landmarks] and `values`."""

    likeness: np.ndarray
    marked: np.ndarray
    values: np.ndarray

    def duals(self, landmarks: np.ndarray, around: np.ndarray) -> np.ndarray:
        """[solvers, landmarks]: they fit the departures from the mean of `around`, as shares of its range."""
        from scipy.linalg import cho_factor, cho_solve
        from threadpoolctl import threadpool_limits

        rows = self.marked[landmarks]
        system = self.likeness[rows][:, landmarks] + _RIDGE * np.eye(len(rows))
        departures = (self.values[rows] - (around / len(around)).sum(axis=0)) / (np.ptp(around) or 1)
        with threadpool_limits(1):  # or it would round by the number of cores
            return np.ascontiguousarray(cho_solve(cho_factor(system), departures).T)

    def unseen(self, folds: np.ndarray) -> np.ndarray:
        scores = np.zeros(self.values.shape)
        for fold in np.unique(folds).tolist():
            known, rows = self.values[folds != fold], folds == fold
            scores[rows] = (known / len(known)).sum(axis=0)
            if len(others := np.flatnonzero(~rows[self.marked])):
                duals = self.duals(others, known)
                scores[rows] += np.ptp(known) * np.einsum("ij,kj->ik", self.likeness[rows][:, others], duals)
        return scores


def plain_blend(examples: Examples, trees: int, seed: int) -> Blend:
    """One forest, for trials."""
    part = examples.part("forest", trees if examples.features.size else 1, seed)
    return Blend((part,), np.ones((2, 1)), examples.values)


def fit_blend(
    scenario: Scenario, features: np.ndarray, seed: int, progress: Progress
) -> tuple[Blend, bool, dict[str, Any]]:
    """The blend, whether its values are `hedged`, and each part's weights and gain."""
    examples, random = Examples.of(scenario, features), np.random.default_rng(seed)
    rows = np.sort(random.permutation(len(scenario))[:TRIAL_ROWS])
    problems = np.unique(np.array(scenario.problems.names, object)[rows], return_inverse=True)[1]
    if not features.size or len(scenario.solvers) < 2 or problems.max() < FOLDS:
        return plain_blend(examples, _FEWEST_TREES, seed), False, {}
    distinct = np.sort(np.unique(np.nan_to_num(features[rows], nan=np.inf), axis=0, return_index=True)[1])
    marked = random.permutation(distinct)[:_LANDMARKS]
    landmarks = Landmarks(features[rows[marked]], REACH)
    distances = np.vstack([*landmarks.distances(features[rows])])
    families = np.unique(scenario.group_numbers[rows], return_inverse=True)[1]
    if not FOLDS <= families.max() + 1 <= problems.max() / 2:  # then regions of the features stand for them
        families = distances[:, :_CLUSTERS].argmin(axis=1)
        families = families if len(np.unique(families)) >= FOLDS else problems
    folds = [folds_of(groups, random) for groups in (problems, families)]
    costs, hedges = examples.values[rows], False
    if scenario.cutoff:
        careful = hedged(examples.values, scenario.cutoff, scenario.penalty_factor)
        both = replace(examples.take(rows), values=np.hstack([costs, careful[rows]]))
        plain, cautious = (chosen(costs, x) for x in np.hsplit(_unseen(both, "forest", folds[0], seed), 2))
        if hedges := not clearly_behind(cautious - plain, 2):
            examples = replace(examples, values=careful)
    sample, unseen = examples.take(rows), np.zeros((2, len(_PARTS), *costs.shape))
    kernel = Kernel(likeness(distances), marked, sample.values)
    for done, (sort, (place, name)) in enumerate(itertools.product(range(2), enumerate(_PARTS))):
        progress("Weighing the parts", done, 2 * len(unseen[0]))
        unseen[sort, place] = (
            kernel.unseen(folds[sort]) if name == KERNEL else _unseen(sample, name, folds[sort], seed)
        )
    weights = np.array([weights_of(each, sample.values) for each in unseen])
    kept = weights[:, :-1].max(axis=0) >= _LEAST_WEIGHT
    kept[weights[:, :3].sum(axis=0).argmax()] = True  # a schedule needs neighbours
    weights[:, :-1] *= kept
    weights /= weights.sum(axis=1, keepdims=True)
    names, shares = np.array(list(_LEAVES))[kept[:-1]].tolist(), weights[:, :-1][:, kept]
    most = shares.max(axis=0)[: len(names)]
    total = np.clip(_FEWEST_TREES * ROWS_A_TREE / 4 / len(scenario), _FEWEST_TREES, _TREES)
    counts = np.maximum(total * most / (most.sum() or 1), 40).astype(int)
    parts: list[Part] = []
    for name, count in zip(names, counts.tolist(), strict=True):
        progress("Growing trees", len(parts), len(names))
        parts.append(examples.part(name, count, seed, MOST_TRIED))
    progress("Growing trees", len(names), len(names))
    near, far = np.maximum(np.quantile(landmarks.gaps(), (0.9, 0.995)), _LEAST_RADIUS)
    far *= max(1.25, np.sqrt(_FEW_LANDMARKS / len(marked)))
    duals = kernel.duals(np.arange(len(marked)), examples.values) if kept[-1] else None
    blend = Blend(tuple(parts), shares, examples.values, landmarks, (near, far), duals)
    return blend, hedges, _gains(unseen[0], weights, costs)


def folds_of(groups: np.ndarray, random: "np.random.Generator") -> np.ndarray:
    names, which = np.unique(groups, return_inverse=True)
    return random.permutation(len(names))[which] % FOLDS


def clearly_behind(excess: np.ndarray, errors: float) -> Any:
    """Whether the mean along the last axis is over that many standard errors above 0."""
    return (excess.mean(axis=-1) > errors * excess.std(axis=-1) / np.sqrt(excess.shape[-1])).tolist()


def _unseen(examples: Examples, name: str, folds: np.ndarray, seed: int) -> np.ndarray:
    scores = np.zeros(examples.values.shape)
    for fold in np.unique(folds).tolist():
        known, rows = examples.take(folds != fold), folds == fold
        if name == FIXED:
            scores[rows] = (known.values / len(known.values)).sum(axis=0)
        else:
            part = known.part(name, _TRIAL_TREES[name], seed * FOLDS + fold)
            scores[rows] = part.scores(examples.features[rows], known.values)
    return scores


def weights_of(unseen: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Least squares, adding up to 1. Errors count most among the solvers that look best, since the choice is there."""
    from scipy.optimize import nnls

    size, parts = np.abs(values).max() or 1, len(unseen)
    table = np.concatenate([unseen, values[None]]) / size
    guess = centred(table[:-2].mean(axis=0))
    stakes = np.exp((guess.min(axis=1, keepdims=True) - guess) / (guess.std() or 1))
    stakes /= stakes.sum(axis=1, keepdims=True)
    table = ((table - (table * stakes).sum(axis=2, keepdims=True)) * np.sqrt(stakes)).reshape(parts + 1, -1)
    errors = (table[:-1] - table[-1]).T
    errors /= np.linalg.norm(errors, axis=0).min() or np.abs(errors).max() or 1
    prior = np.sqrt(_PRIOR_ROWS / len(values)) * np.eye(parts)[:-1]
    system = np.vstack([np.linalg.qr(errors, "r"), prior, np.ones(parts)])
    weights = nnls(system, np.eye(len(system))[-1])[0]
    return weights / weights.sum()


def _gains(unseen: np.ndarray, weights: np.ndarray, costs: np.ndarray) -> dict[str, Any]:
    """Starting from the fixed choice, how much each further part lowers the mean loss of the chosen solver."""
    order = [len(unseen) - 1, *np.argsort(-weights[0, :-1], kind="stable").tolist()]
    shares, losses = np.zeros(len(unseen)), []
    for place in order:
        shares[place] = weights[0, place]
        shares[-1] = 1 - shares[:-1].sum()
        losses.append((chosen(costs, np.tensordot(shares, unseen, 1)) / len(costs)).sum())
    return {
        _PARTS[place]: {"weight": near, "weight_if_new": far, "gain": gain}
        for place, (near, far), gain in zip(
            order, weights.T[order].tolist(), (0 - np.diff(losses, prepend=losses[0])).tolist(), strict=True
        )
    }


def _targets(costs: np.ndarray, cutoff: float | None) -> np.ndarray:
    """How the solvers differ on each problem: plainly, where timeouts dominate, and by logarithm, where times do.

    With a cutoff, also how long they take, since a schedule's limits depend on that.
    """
    costs = costs / (cutoff or np.abs(costs).max() or 1)
    regrets = costs - costs.min(axis=1, keepdims=True)
    regrets /= regrets.mean() or 1
    views = [centred(regrets), centred(np.log(regrets + _SLIGHT))]
    if cutoff is not None:
        views.append(np.log(costs + _SLIGHT))
    views = [view - view.mean(axis=0) for view in views]
    return np.hstack([view / max(view.std(axis=0).mean(), 1e-9) for view in views], dtype=np.float32)
