import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from selector.common.errors import InputError
from selector.search.grid.generators import STYLES, generate_map
from selector.search.grid.grid import Grid
from selector.search.grid.problems import GridProblems, draw_problems, single_problem
from selector.search.grid.shortest import distances_from, optimal_costs, optimal_path


def scipy_distances(free):
    """[y, x, y, x]"""
    framed, graph = np.pad(free, 1), sparse.lil_array((free.size, free.size))
    for (y, x), (dy, dx) in (
        (cell, move) for cell in np.argwhere(free) for move in np.argwhere(np.ones((3, 3))) - 1
    ):
        if framed[y + 1 + dy, x + 1 + dx] and framed[y + 1 + dy, x + 1] and framed[y + 1, x + 1 + dx]:
            graph[y * free.shape[1] + x, (y + dy) * free.shape[1] + x + dx] = np.hypot(dx, dy)
    return dijkstra(graph.tocsr()).reshape(free.shape * 2)


@pytest.mark.parametrize("seed", range(6))
def test_optimal_lengths_equal_scipys(seed):
    grid = Grid(np.random.default_rng(seed).random((17, 23)) > 0.1 + seed / 20)
    truth = scipy_distances(grid.free)
    drawn = draw_problems(grid, 300, seed)
    expected = truth[*drawn.starts.T[::-1], *drawn.goals.T[::-1]]
    assert np.isfinite(expected).all()
    assert expected.min() >= 1
    assert drawn.optimal == pytest.approx(expected)
    assert optimal_costs(grid, drawn.starts, drawn.goals) == pytest.approx(expected)
    (x, y), goal = drawn.starts[0], drawn.goals[0]
    field = distances_from(grid, int(grid.cells((x, y)))).reshape(19, 25)[1:-1, 1:-1]
    assert field == pytest.approx(truth[y, x])
    assert np.hypot(*np.diff(optimal_path(grid, (x, y), goal), axis=0).T).sum() == pytest.approx(expected[0])


def test_drawn_problems_follow_the_seed_and_survive_storage(cup):
    first, again, other = (draw_problems(Grid(cup), 50, seed) for seed in (1, 1, 2))
    assert first.to_bytes() == again.to_bytes() != other.to_bytes()
    restored = GridProblems.from_bytes("map", first.to_bytes())
    assert np.array_equal(restored.grid.free, cup)
    assert all(np.array_equal(column, restored.columns()[name]) for name, column in first.columns().items())


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("size", [16, 97])
def test_generated_maps_are_seeded_and_connected(style, size):
    first, again, other = (generate_map(style, size, np.random.default_rng(seed), "m") for seed in (1, 1, 2))
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert first.free.shape == (size, size)
    assert first.regions().max() == 1


@pytest.mark.parametrize(
    ("start", "goal", "message"),
    [
        ((2, 0), (0, 0), "start 2,0 is in a wall. Choose a free cell"),
        ((0, 0), (7, 7), "goal 7,7 is outside the 4 x 2 map"),
        ((-1, 0), (0, 0), "outside"),
        ((0, 3), (1, 3), "x and y may be swapped"),
        ((0, 0), (3, 0), "no path"),
        ((0.5, 0), (3, 0), "two whole numbers"),
    ],
)
def test_bad_endpoints(start, goal, message):
    with pytest.raises(InputError, match=message):
        single_problem(Grid(np.array([[1, 1, 0, 1], [1, 1, 0, 1]])), start, goal)


def test_a_map_without_problems():
    with pytest.raises(InputError, match="no two free cells touch"):
        draw_problems(Grid(np.eye(4)), 5, 0)
