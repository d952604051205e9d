"""Where in the space of problems each solver wins."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from selector.scenario.problem_set import draw_flags
from selector.scenario.scenario import Scenario
from selector.training.scheduling.familiarity import Landmarks

_MOST_PROBLEMS = 2000
_NAMED = 2


def winners_figure(scenario: Scenario, names: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    """None without features. The axes are the principal components of their ranks."""
    from selector.imaging import rival_charts

    if not (features := scenario.problems.feature_names) or not scenario.solved.any():
        return
    rows = np.flatnonzero(scenario.solved.any(axis=1))
    shown = scenario.take(rows[draw_flags(len(rows), _MOST_PROBLEMS, 0)])
    ranks = Landmarks(shown.problems.features).ranks / (2 * len(shown))
    ranks -= ranks.mean(axis=0)
    axes = np.linalg.svd(ranks, full_matrices=False)[2][:2]
    titles = [f"mostly {', '.join(features[x] for x in np.argsort(-np.abs(axis))[:_NAMED])}" for axis in axes]
    places, best = ranks @ axes.T, np.nanargmin(shown.losses, axis=1)
    if len(axes) == 1:
        places, titles = np.column_stack([places, best]), [*titles, "solver"]
    wins = {names[shown.solvers[x]]: places[best == x] for x in np.unique(best)}
    yield (
        "The best solver on each problem. Problems with like features lie close.",
        rival_charts.winners(wins, titles),
    )
