"""The field's usual selectors. They read the default features, or where there are none, small pictures."""

import itertools
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from selector.common.errors import InputError
from selector.scenario.descriptions import Descriptions
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.training.forest import Forest, in_threads
from selector.training.learner import TIE, Learner, Predictor, medians_of
from selector.training.model_file import StoredModel, Tensors

_TREES = 100
_MOST_ROWS_A_TREE = 5000
_NEIGHBOUR_COUNTS = (1, 2, 4, 8, 16, 32, 64)
_MOST_ROWS_CHECKED = 2000
_THUMBNAIL = 16
_LARGEST = float(np.finfo(np.float32).max) / 1e6  # scikit-learn's trees work in single precision

Scoring = Callable[[np.ndarray], np.ndarray]


class BaselinePredictor(Predictor):
    """A missing feature gets its median in training. Ties go to the first solver in `order`."""

    def __init__(self, tensors: Tensors, architecture: dict[str, Any], scoring: Scoring) -> None:
        super().__init__(tensors, architecture)
        self._scoring = scoring

    def scores(self, problems: ProblemSet) -> np.ndarray:
        shown, order = _shown(problems), self.tensors["order"]
        scores = self._scoring(np.where(np.isnan(shown), self.tensors["medians"], shown))
        picks = order[scores[:, order].argmin(axis=1)]
        return preferring(scores / self.architecture["scale"], picks)

    def steps(self, descriptions: Descriptions) -> tuple[str, ...]:
        return descriptions.steps_behind(pictures=self.architecture["pictures"])


class _Baseline(Learner):
    validates, falls_back = False, False

    @abstractmethod
    def _learned(self, features: np.ndarray, losses: np.ndarray) -> Tensors: ...

    @abstractmethod
    def _scoring(self, tensors: Tensors) -> Scoring: ...

    def fit(self, scenario: Scenario) -> Predictor:
        if not is_described(scenario.problems):
            raise InputError(
                "These problems have no features or pictures. Give some, or use --recipe schedule."
            )
        shown, losses = _shown(scenario.problems), scenario.losses
        tensors = {"medians": medians_of(shown), "order": np.argsort(losses.mean(axis=0), kind="stable")}
        tensors |= self._learned(np.where(np.isnan(shown), tensors["medians"], shown), losses)
        architecture = {"scale": scenario.scale or 1.0, "pictures": not scenario.problems.feature_names}
        return BaselinePredictor(tensors, architecture, self._scoring(tensors))

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return BaselinePredictor(stored.tensors, stored.architecture, self._scoring(stored.tensors))


class Regression(_Baseline):
    """A random forest for each solver predicts its loss."""

    def _learned(self, features: np.ndarray, losses: np.ndarray) -> Tensors:
        from sklearn.ensemble import RandomForestRegressor

        def grown(column: np.ndarray) -> Forest:
            rows = min(len(column), _MOST_ROWS_A_TREE)
            forest = RandomForestRegressor(
                _TREES, max_features=1 / 3, max_samples=rows, random_state=self.seed
            )
            return _copied(forest.fit(features, column), lambda values: values[:, 0])

        return _numbered(in_threads(grown, losses.T)) | {"order": np.arange(losses.shape[1])}

    def _scoring(self, tensors: Tensors) -> Scoring:
        return partial(_means, _forests(tensors, len(tensors["order"])))


class Pairwise(_Baseline):
    """As in SATzilla 2012: a forest for each pair of solvers votes, and weighs a problem by what is at stake."""

    def _learned(self, features: np.ndarray, losses: np.ndarray) -> Tensors:
        from sklearn.ensemble import RandomForestClassifier

        def grown(pair: tuple[int, int]) -> Forest:
            """Above 0 where the second wins."""
            difference = losses[:, pair[0]] - losses[:, pair[1]]
            rows, stakes = difference != 0, np.abs(difference[difference != 0])
            if len(winners := np.unique(difference[rows] > 0)) < 2:
                return Forest.of_trees([(np.array([-1]), np.array([winners.sum()]), np.zeros((1, 2), int))])
            most = None if len(stakes) <= _MOST_ROWS_A_TREE else _MOST_ROWS_A_TREE
            forest = RandomForestClassifier(_TREES, max_samples=most, random_state=self.seed)
            forest.fit(features[rows], difference[rows] > 0, stakes / stakes.mean())
            return _copied(forest, lambda shares: shares[:, 1] - shares[:, 0])

        return _numbered(in_threads(grown, itertools.combinations(range(losses.shape[1]), 2)))

    def _scoring(self, tensors: Tensors) -> Scoring:
        count = len(tensors["order"])
        first, second = np.eye(count)[np.array(list(itertools.combinations(range(count), 2))).T]
        forests = _forests(tensors, len(first))

        def defeats(features: np.ndarray) -> np.ndarray:
            second_wins = _means(forests, features) > 0
            return second_wins @ first + ~second_wins @ second

        return defeats


class Neighbours(_Baseline):
    """The best solver on the k nearest problems, by ranks of features. Leave-one-out picks k."""

    def _learned(self, features: np.ndarray, losses: np.ndarray) -> Tensors:
        tensors = {"features": features, "losses": losses, "seed": np.array(self.seed), "count": np.array(1)}
        if not (counts := [count for count in _NEIGHBOUR_COUNTS if count < len(features)]):
            return tensors
        checked = np.random.default_rng(self.seed).permutation(len(features))[:_MOST_ROWS_CHECKED]
        near = _nearest(tensors)(features[checked], counts[-1] + 1)
        others = np.take_along_axis(near, np.argsort(near == checked[:, None], axis=1, kind="stable"), axis=1)
        order = np.argsort(losses.mean(axis=0), kind="stable")

        def loss_with(count: int) -> float:
            return losses[
                checked, order[losses[others[:, :count]].sum(axis=1)[:, order].argmin(axis=1)]
            ].mean()

        return tensors | {"count": np.array(min(reversed(counts), key=loss_with))}

    def _scoring(self, tensors: Tensors) -> Scoring:
        nearest, count = _nearest(tensors), int(tensors["count"])

        def means(features: np.ndarray) -> np.ndarray:
            parts = np.array_split(nearest(features, count), len(features) // _MOST_ROWS_CHECKED + 1)
            return np.concatenate([tensors["losses"][part].sum(axis=1) for part in parts]) / count

        return means


def is_described(problems: ProblemSet) -> bool:
    return bool(problems.feature_names) or problems.descriptions.pictures is not None


def preferring(scores: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """So that a learner's own way of breaking ties holds against the best single solver too."""
    return scores - 2 * TIE * np.eye(scores.shape[1])[picks]


def _shown(problems: ProblemSet) -> np.ndarray:
    if problems.feature_names or (pictures := problems.descriptions.pictures) is None:
        return problems.features.astype(float).clip(-_LARGEST, _LARGEST)
    planes = (Image.fromarray(picture.mean(axis=2, dtype=np.float32)) for picture in pictures)
    return np.array(
        [np.asarray(x.resize((_THUMBNAIL, _THUMBNAIL), Image.Resampling.BOX)).ravel() for x in planes]
    )


def _copied(forest: Any, leaf_value: Callable[[np.ndarray], np.ndarray]) -> Forest:
    trees = (estimator.tree_ for estimator in forest.estimators_)
    return Forest.of_trees(
        [
            (
                tree.feature,
                np.where(tree.feature < 0, leaf_value(tree.value[:, 0]), tree.threshold),
                np.stack([tree.children_left, tree.children_right], axis=1),
            )
            for tree in trees
        ]
    )


def _numbered(forests: Any) -> Tensors:
    return {name: x for n, forest in enumerate(forests) for name, x in forest.tensors(f"{n}.").items()}


def _forests(tensors: Tensors, count: int) -> list[Forest]:
    forests = [Forest.among(tensors, f"{n}.") for n in range(count)]
    if not all(forest.is_sound(len(tensors["medians"]), 1) for forest in forests):
        raise ValueError("the trees are malformed")
    return forests


def _means(forests: list[Forest], features: np.ndarray) -> np.ndarray:
    features = features.astype(np.float32)
    return np.hstack(
        [x.sums(features, np.zeros(len(x.roots), np.int32), np.zeros(1)) / len(x.roots) for x in forests]
    )


def _nearest(tensors: Tensors) -> Callable[[np.ndarray, int], np.ndarray]:
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import QuantileTransformer

    known = tensors["features"]
    ranks = QuantileTransformer(n_quantiles=min(len(known), 1000), random_state=int(tensors["seed"])).fit(
        known
    )
    index = NearestNeighbors().fit(ranks.transform(known))
    return lambda features, count: index.kneighbors(ranks.transform(features), count, return_distance=False)
