"""Gradient-boosted trees on hand-made features: what a network has to beat to earn its place."""

from typing import Any

import numpy as np

from selector.search.jit import kernel
from selector.training.base import Describer
from selector.training.learner import FeatureScorer, Fitted, Scorer, Task, centred, features_of
from selector.training.model_file import StoredModel, Tensors

_ROUNDS = 300
_LEARNING_RATE = 0.12
_FAR = 1e30


def fit(task: Task) -> Fitted:
    from sklearn.ensemble import HistGradientBoostingRegressor

    features, checks = (
        _finite(features_of(task.describer, examples)) for examples in (task.fit, task.validation)
    )
    targets, check_targets = centred(task.fit.losses), centred(task.validation.losses)
    models = []
    for solver in range(len(task.solvers)):
        task.progress("Growing trees", solver, len(task.solvers))
        model = HistGradientBoostingRegressor(
            learning_rate=task.options.learning_rate or _LEARNING_RATE,
            max_iter=task.options.epochs or _ROUNDS,
            max_leaf_nodes=min(max(len(features) // 100, 4), 63),
            min_samples_leaf=min(max(len(features) // 100, 1), 100),
            max_features=0.5,
            early_stopping=True,
            n_iter_no_change=20,
            random_state=task.options.seed,
        )
        models.append(model.fit(features, targets[:, solver], X_val=checks, y_val=check_targets[:, solver]))
    task.progress("Growing trees", len(task.solvers), len(task.solvers))
    tensors = as_arrays(models)
    architecture = {"name": "trees", "features": features.shape[1]}
    return Fitted(architecture, tensors, task.validation, predict(tensors, checks))


def load(stored: StoredModel, describer: Describer) -> Scorer:
    tensors = stored.tensors
    inner = np.flatnonzero(tensors["feature"] >= 0)
    children = tensors["children"][inner]
    # The kernel checks no bounds, so a file must not be able to send it astray.
    if not (
        ((children > inner[:, None]) & (children < len(tensors["feature"]))).all()
        and len(tensors["value"]) == len(tensors["feature"])
        and (
            (tensors["roots"] >= 0) & (tensors["roots"] < [len(tensors["feature"]), len(tensors["baseline"])])
        ).all()
    ):
        raise ValueError("the trees are malformed")
    return FeatureScorer(describer, lambda features: predict(tensors, _finite(features)))


def _finite(features: np.ndarray) -> np.ndarray:
    """A missing feature lies below all others, where one cut sets it apart."""
    return np.nan_to_num(features, nan=-_FAR, posinf=_FAR / 2, neginf=-_FAR / 2)


def as_arrays(models: list[Any]) -> Tensors:
    """scikit-learn can only pickle its trees, so their nodes are copied out. `roots` is [trees, (node, solver)]."""
    trees = [(solver, tree.nodes) for solver, model in enumerate(models) for (tree,) in model._predictors]
    firsts = np.cumsum([0] + [len(nodes) for _, nodes in trees[:-1]])
    nodes = np.concatenate([nodes for _, nodes in trees])
    shifts = np.repeat(firsts, [len(nodes) for _, nodes in trees])
    return {
        "baseline": np.array([model._baseline_prediction.item() for model in models]),
        "roots": np.stack([firsts, [solver for solver, _ in trees]], axis=1).astype(np.int32),
        "feature": np.where(nodes["is_leaf"], -1, nodes["feature_idx"]).astype(np.int16),
        "value": np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"]),
        "children": (np.stack([nodes["left"], nodes["right"]], axis=1) + shifts[:, None]).astype(np.int32),
    }


def predict(tensors: Tensors, features: np.ndarray) -> np.ndarray:
    if tensors["feature"].max() >= features.shape[1]:
        raise ValueError("the trees ask for a feature that doesn't exist")
    scores = np.tile(tensors["baseline"], (len(features), 1))
    _add_leaves(tensors["roots"], tensors["feature"], tensors["value"], tensors["children"], features, scores)
    return scores


@kernel
def _add_leaves(
    roots: np.ndarray,
    feature: np.ndarray,
    value: np.ndarray,
    children: np.ndarray,
    features: np.ndarray,
    scores: np.ndarray,
) -> None:
    for root, solver in roots:
        for row in range(len(features)):
            node = root
            while feature[node] >= 0:
                node = children[node, int(features[row, feature[node]] > value[node])]
            scores[row, solver] += value[node]
