import numpy as np
import pytest

from selector.training import lazy_kernels
from selector.training.forest import grow_forest
from selector.training.scheduling.cores import best_runs
from selector.training.scheduling.familiarity import Landmarks


@pytest.mark.parametrize("seed", range(6))
def test_python_answers_as_the_compiled_kernels_do(monkeypatch, seed):
    random = np.random.default_rng(seed)
    times, features = np.exp(random.normal(-2, 3, (90, 4))), random.normal(size=(90, 3))
    features[random.random(features.shape) < 0.1] = np.nan
    forest = grow_forest(features, times, 5, seed)

    def answers():
        runs = best_runs(times, np.ones(90), 10, 0.9, 0.2, 1 + seed % 2)
        arrays = forest.means(features[:9], times), Landmarks(features, 2).ranked(3 * features[:9])
        return [x.tolist() for x in (*arrays, *(part for core in runs for part in core))]

    known = Landmarks(features, 2)
    assert np.array_equal(known.ranks, known.ranked(features))
    compiled = answers()
    monkeypatch.setattr(lazy_kernels, "_steps_left", 10**9)
    assert answers() == compiled
    assert 0 < lazy_kernels._steps_left < 10**9
