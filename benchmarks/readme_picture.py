"""Draws the README's picture: on a generated map, the median problem among those on which the gate halves travel.

python -m benchmarks.readme_picture
"""

from pathlib import Path

import numpy as np

import selector
from selector.imaging.figures import save_figure
from selector.maps.portfolios import CALM
from selector.search.grid.generators import generate_map
from selector.search.grid.problems import draw_problems


def main() -> None:
    model = selector.load_model()
    problems = draw_problems(generate_map("cave", 200, np.random.default_rng(5), "cave"), 300, 0)
    costs = np.stack(
        [model.kind.run([problems], agent, {}, stop=None)["cost"] for agent in model.agents], axis=1
    )
    choices = model.scores(problems).argmin(axis=1)
    change = costs[np.arange(len(costs)), choices] / costs[:, model.agents.index(model.single_best)]
    row = np.argsort(change)[(change < 0.5).sum() // 2]
    solvers = {
        "Anxiety off": CALM,
        "Best single agent": model.single_best,
        "Gated": model.agents[choices[row]],
    }
    save_figure(model.kind.draw_runs(problems.take(slice(row, row + 1)), solvers, {}), Path("docs/gate.png"))


if __name__ == "__main__":
    main()
