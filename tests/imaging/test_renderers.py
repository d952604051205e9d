import numpy as np
import pytest
from scipy import ndimage

from selector.imaging import map_features as features
from selector.imaging.renderers import GoalAligned, WholeMap, renderer_from
from selector.search.grid.grid import Grid
from selector.search.grid.problems import GridProblems

FREE = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((128, 128)), 5) > 0


def problem(free, start, goal, optimal=np.nan):
    return GridProblems(Grid(free), np.array([start]), np.array([goal]), np.array([optimal]))


def image(renderer, *arguments):
    return renderer.render(problem(*arguments), np.arange(1))[0][0].astype(float)


def test_a_square_view_equals_scipys_interpolation_of_the_map():
    start, goal = 40 + 70j, 70 + 50j
    ticks = (np.arange(64) + 0.5) / 64 - 0.5
    points = start + (0.5 + 1.5 * (ticks[None, :] + 1j * ticks[:, None])) * (goal - start)
    expected = ndimage.map_coordinates(
        FREE * 255.0, [points.imag, points.real], order=1, mode="grid-constant"
    )
    drawn = image(GoalAligned(64, (("square", 0.5, 1.5),)), FREE, (40, 70), (70, 50))[..., 0]
    assert np.abs(drawn - expected).max() <= 3


def test_the_default_view_is_the_one_that_the_manual_describes():
    start, goal = 40 + 70j, 90 + 50j
    ticks = (np.arange(64) + 0.5) / 32 - 1
    w = (3 * ticks[None, :] + 1j * np.pi * ticks[:, None]) / 2
    points = start + (goal - start) * (1 + np.tanh(w)) / 2
    widths = abs(goal - start) * np.sqrt(3 * np.pi) / (128 * np.abs(np.cosh(w)) ** 2)
    expected, level = np.zeros((64, 64)), FREE * 255.0
    for number in range(8):
        places = [(axis + 0.5) / 2**number - 0.5 for axis in (points.imag, points.real)]
        sampled = ndimage.map_coordinates(level, places, order=1, mode="grid-constant")
        expected = np.where((number == 0) | (widths >= 2**number), sampled, expected)
        level = level.reshape(len(level) // 2, 2, -1, 2).mean(axis=(1, 3)) if len(level) > 1 else level
    assert np.abs(image(GoalAligned(), FREE, (40, 70), (90, 50))[..., 0] - expected).max() <= 3


def test_a_wide_view_keeps_thin_walls_as_grey():
    stripes = np.tile([True, True, True, False], (512, 128))
    drawn = image(GoalAligned(32, (("square", 0.5, 1.0),)), stripes, (100, 256), (400, 256))
    assert np.abs(drawn - 0.75 * 255).max() <= 2


def test_the_extras_are_those_that_the_manual_describes():
    def extras(free, start, goal):
        return GoalAligned().render(problem(free, start, goal), np.arange(1))[1][0]

    # (3 + 4i)^4 = -527 - 336i
    expected = np.array([(np.log2(50) - 7) / 2, -1.5, -527 / 625, -336 / 625])
    assert extras(FREE, (40, 30), (70, 70)) == pytest.approx(expected)
    assert extras(FREE[::-1], (40, 97), (70, 57)) == pytest.approx(expected * GoalAligned.mirror_signs)


def test_turning_the_map_changes_nothing_and_mirroring_it_flips_the_image():
    renderer = GoalAligned()
    plain = image(renderer, FREE, (40, 70), (70, 50))
    assert plain.std() > 50
    assert np.abs(image(renderer, np.rot90(FREE), (70, 87), (50, 57)) - plain).max() <= 3
    assert np.abs(image(renderer, FREE[::-1], (40, 57), (70, 77))[::-1] - plain).max() <= 3


@pytest.mark.parametrize("shape", [(1, 2), (3, 700), (129, 65)])
def test_outside_the_map_is_wall(shape):
    drawn = image(
        GoalAligned(64, (("square", 0.5, 8.0),)), np.ones(shape), (0, 0), (shape[1] - 1, shape[0] - 1)
    )
    assert drawn.max() > 0
    assert drawn[[0, -1]].max() == drawn[:, [0, -1]].max() == 0


def test_the_whole_map_marks_start_and_goal():
    free = np.ones((56, 112), bool)
    free[:, 80:] = False
    drawn = image(WholeMap(), free, (10, 20), (60, 40))
    assert drawn.shape == (224, 224, 3)
    colours = [drawn[y, x].tolist() for x, y in ((20, 40), (120, 80), (70, 10), (200, 10), (70, 200))]
    assert colours == [[0, 255, 0], [255, 0, 0], [255, 255, 255], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("renderer", [GoalAligned(), WholeMap(32)])
def test_a_renderer_ignores_the_optimal_length_and_is_rebuilt_from_its_settings(renderer):
    rebuilt = renderer_from(renderer.settings())
    first = renderer.render(problem(FREE, (40, 70), (70, 50), 1.0), np.arange(1))
    second = rebuilt.render(problem(FREE, (40, 70), (70, 50), 999.0), np.arange(1))
    assert all(map(np.array_equal, first, second))


def test_features_have_exact_values(cup):
    found = dict(zip(features.NAMES, features.describe(problem(cup, (4, 5), (12, 5)))[0], strict=True))
    assert (found["log_distance"], found["line_walls"], found["slope"]) == (3, 1, 0)
    assert found["line_free_share"] == pytest.approx(8 / 9)
    assert (found["start_ray_0"], found["start_ray_90"], found["goal_ray_180"]) == (4 / 8, 2 / 8, 2 / 8)
