"""Draws the README's picture: typical problems on which the `anxiety` model halves travel, by on and by off.

python -m benchmarks.readme_picture
"""

from pathlib import Path

import numpy as np

import selector
from selector.imaging.choices import draw_input
from selector.imaging.figures import new_figure, save_figure
from selector.imaging.walk_pictures import draw_walks
from selector.maps.portfolios import CALM, ONE_HANDED
from selector.maps.showcase import typical_gain
from selector.maps.solvers import recorded_walks
from selector.search.grid.generators import generate_map
from selector.search.grid.problems import draw_problems


def main() -> None:
    model = selector.load_model("anxiety")
    problems = draw_problems(generate_map("cave", 200, np.random.default_rng(5), "cave"), 300, 0)
    figure, renderer = new_figure(13, 10), model.predictor.renderer
    for row, rival in zip(figure.subfigures(2), (CALM, ONE_HANDED), strict=True):
        problem = typical_gain(model, [problems], rival)
        chosen = model.agents[model.scores(problem).argmin()]
        settings = {"Anxiety off": CALM, "Anxiety on": ONE_HANDED}
        titled = {title + ", as the network chose" * (x == chosen): x for title, x in settings.items()}
        left, right = row.subfigures(1, 2, width_ratios=(1, 2.4))
        draw_input(axes := left.subplots(), renderer.render(problem, np.arange(1))[0][0], renderer)
        axes.set_title("What the network saw\nThe start is the left edge, the goal the right", fontsize=11)
        draw_walks(right, problem, recorded_walks(problem, titled))
    save_figure(figure, Path("docs/gate.png"))


if __name__ == "__main__":
    main()
