import numpy as np
import pytest

from selector import Grid
from selector.imaging import map_features as features
from selector.imaging.pyramid import private_pyramid, pyramid_of, repaint, shade
from selector.imaging.renderers import WholeMap
from selector.search.grid.problems import single_problem


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 1), (8, 8), (13, 33), (31, 5)])
def test_repainting_equals_building_anew(shape):
    random = np.random.default_rng(shape)
    free, costs = random.random(shape) < 0.7, random.uniform(1, 9, shape)
    grid = Grid(free, costs=costs)
    pyramid, shared = private_pyramid(grid), pyramid_of(grid).texels.copy()
    for y, x in random.integers(shape, size=(60, 2)).tolist():
        free[y, x] ^= True
        repaint(pyramid, x, y, int(shade(costs[y, x]) * free[y, x]))
        assert np.array_equal(pyramid.texels, pyramid_of(Grid(free, costs=costs)).texels)
    assert np.array_equal(pyramid_of(grid).texels, shared)


def test_dearer_ground_is_darker_but_no_wall():
    free, costs = np.ones((16, 16)), np.ones((16, 16))
    free[8, 4], costs[8, 1:4] = 0, (2, 10, 1000)
    problem = single_problem(Grid(free, costs=costs), (0, 0), (15, 0), measured=False)
    assert WholeMap(16).render(problem, np.arange(1))[0][0, 8, :5, 2].tolist() == [255, 190, 103, 39, 0]


def test_features_count_dear_ground_for_less():
    costs = np.ones((4, 10))
    costs[:, 5:] = 2
    problem = single_problem(Grid(costs > 0, costs=costs), (0, 0), (9, 0), measured=False)
    found = dict(zip(features.NAMES, features.describe(problem)[0], strict=True))
    assert found["free_share"] == found["line_free_share"] == pytest.approx((255 + 190) / 510)
    assert found["line_walls"] == 0
