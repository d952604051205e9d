"""The lecture's sweep over the three anxiety parameters, with and without pruning."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from selector.common.errors import InputError
from selector.common.progress import Progress
from selector.core.workers import Workers
from selector.maps.tuning.scores import AgentScores, Score, ranked
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import Agent

ParameterGrid = tuple[Sequence[float], Sequence[float], Sequence[float]]
"""Rates, decays and spans."""

LECTURE_SAMPLE = 1000
LECTURE_GRID: ParameterGrid = (
    (1, 50, 100, 500, 2000, 3000, 4000, 5000, 10000),
    (0, 1, 3, 5, 10, 15, 20),
    (0.005, 0.07, 0.13, 0.19, 0.25, 0.31, 0.38, 0.44, 0.5),
)


def sweep(
    hard: Sequence[GridProblems],
    grid: ParameterGrid,
    objective: str,
    max_steps: int | None,
    folder: Path,
    pool: Workers,
    progress: Progress,
) -> list[Score]:
    """Every setting's score, best first. Heat maps go to `sweep.png` in the folder."""
    from selector.imaging.charts import save_sweep

    if not hard:
        raise InputError("The sample has no hard problem to tune on. Raise --sample, or give larger maps.")
    agents = [
        str(Agent(prune=prune, anxiety=setting))
        for prune in (False, True)
        for setting in itertools.product(*grid)
    ]
    scores: dict[str, Score] = {}
    for score in AgentScores(hard, max_steps, folder, pool).scores(agents):
        scores[score.agent] = score
        progress("Sweeping", len(scores), len(agents))
    values = np.reshape([getattr(scores[agent].summary, objective) for agent in agents], (2, *map(len, grid)))
    save_sweep(
        folder / "sweep.png",
        values,
        *grid,
        f"{objective} suboptimality on {sum(map(len, hard)):,} hard problems",
    )
    return ranked(scores.values(), objective)
