import numpy as np
import pytest

from selector.training import forest
from selector.training.forest import grow_forest, merged


def grown(seed, outputs):
    random = np.random.default_rng(seed)
    features = np.where(random.random((200, 4)) < 0.1, np.nan, random.normal(size=(200, 4)))
    targets = np.nan_to_num(features) @ random.normal(size=(4, outputs))
    return features, targets, grow_forest(features, targets, 10, seed)


@pytest.mark.parametrize("outputs", [1, 3, 40])
def test_neighbours_are_the_examples_that_end_in_the_same_leaves(outputs):
    features, targets, trees = grown(outputs, outputs)
    assert trees.is_sound(4, 200)
    leaves = trees.leaves(features)
    together = leaves[:, None] == leaves[None]
    expected = (together / together.sum(axis=1, keepdims=True)).mean(axis=2)
    for row in range(len(features)):
        examples, weights = merged(*trees.neighbours(leaves[row]))
        assert np.bincount(examples, weights, 200) == pytest.approx(expected[row])
    assert trees.means(features, targets) == pytest.approx(expected @ targets)
    averaged, values = trees.averaged(targets)
    assert averaged.means(features, values) == pytest.approx(expected @ targets)


def test_a_missing_value_can_be_what_tells():
    features = np.tile([[1.0], [np.nan]], (10, 1))
    targets = np.isnan(features).astype(float)
    assert grow_forest(features, targets, 5, 0).means(features, targets) == pytest.approx(targets)


def test_a_tree_has_a_bounded_size_whatever_the_table(monkeypatch):
    monkeypatch.setattr(forest, "ROWS_A_TREE", 64)
    monkeypatch.setattr(forest, "_MOST_LEAVES", 8)
    trees = grown(0, 2)[2]
    assert len(trees.members) == 10 * 64
    assert np.sum(trees.feature < 0) <= 10 * 8
    assert len(set(trees.members)) > 190
