import numpy as np
import pytest

from selector.imaging.choices import evidence_at, explanation_figure
from selector.imaging.renderers import GoalAligned, WholeMap
from selector.maps.solvers import recorded_walks
from selector.search.grid.grid import Grid
from selector.search.grid.problems import single_problem


@pytest.mark.parametrize(
    "renderer", [GoalAligned(), GoalAligned(views=(("square", 0.5, 2), ("square", 0, 3))), WholeMap(64)]
)
def test_evidence_lands_on_the_cells_that_the_pixels_show(renderer):
    """The pixels that one rock darkens must lead back to that rock."""
    free = np.ones((80, 100), bool)
    rocky = free.copy()
    rocky[22:31, 51:60] = False
    problems = [single_problem(Grid(cells), (30, 30), (65, 55)) for cells in (free, rocky)]
    clear, darkened = (renderer.render(problem, np.arange(1))[0][0].astype(float) for problem in problems)
    y, x = np.indices(free.shape)
    weights = evidence_at(problems[1], clear - darkened, renderer, x + 1j * y)
    assert np.average(x + 1j * y, weights=weights) == pytest.approx(55 + 26j, abs=1)


def test_the_explanation_names_the_choice_and_its_gain(cup, tmp_path):
    problem, scores = single_problem(Grid(cup), (6, 5), (12, 5)), {"lrta": 1.0, "lrta+lean:0.5": 0.75}
    image = GoalAligned().render(problem, np.arange(1))[0][0]
    walks = recorded_walks(problem, {agent: agent for agent in scores})
    figure = explanation_figure(problem, scores, walks, image, image / 255, GoalAligned())
    assert figure.get_suptitle().endswith("“lrta+lean:0.5”, expected to travel 25% less than the default")
    _, seen, _, *panels = figure.axes
    assert np.array_equal(seen.images[0].get_array(), image[..., 0])
    assert [axes.get_title().split(":")[0] for axes in panels] == ["Not chosen", "Chosen"]
    for axes, walk in zip(panels, walks.values(), strict=True):
        assert np.array_equal(axes.lines[0].get_xydata(), walk.path)
    apart = explanation_figure(problem, scores | {"lrta+lean:0.5": 1.1}, {}, image, image / 255)
    assert "the default, since" in apart.get_suptitle()
    assert [len(axes.images) for axes in apart.axes] == [1, 2, 0]
