"""Which agent a model picks for a grid problem."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sources import SkippedRow, named_source
from selector.core.portfolio import is_own
from selector.maps.solvers import recorded_walks
from selector.models.model import Model, ModelLike, model_for
from selector.search.grid.collection import rows_for_map
from selector.search.grid.grid import Grid, Point
from selector.search.grid.map_file import MapLike, load_map
from selector.search.grid.problems import GridProblems, single_problem
from selector.search.grid.reading import CostsLike, WallLike
from selector.search.realtime.agent import parse_agent

_MAX_PLOTTED_STARTS = 20_000


@dataclass(frozen=True)
class Prediction:
    """`scores` gives each agent's predicted cost relative to the best single agent's. The lowest is chosen."""

    start: Point
    goal: Point
    agent: str
    anxiety: bool
    scores: dict[str, float]


@dataclass(frozen=True)
class ScenarioPredictions:
    predictions: tuple[Prediction, ...]
    skipped: tuple[SkippedRow, ...]


def predict_route(
    map: MapLike,
    start: Sequence[int],
    goal: Sequence[int],
    *,
    model: ModelLike | None = None,
    wall: WallLike | None = None,
    costs: CostsLike | None = None,
    moves: int | None = None,
    plot: StrPath | None = None,
    overwrite: bool = False,
) -> Prediction:
    problem = single_problem(load_map(map, wall=wall, costs=costs, moves=moves), start, goal, measured=False)
    (prediction,) = predictions(model, problem)
    if plot is not None:
        from selector.imaging.choices import explanation_figure
        from selector.imaging.figures import claim_picture, save_figure

        gate, path = _plotted_model(model, problem.grid), claim_picture(plot, overwrite=overwrite)
        chosen, runner_up = np.argsort(
            [prediction.scores.get(x, np.inf) for x in gate.agents], kind="stable"
        )[:2]
        rival = runner_up if prediction.agent == gate.single_best else gate.agents.index(gate.single_best)
        image, evidence = gate.predictor.evidence(problem, int(chosen), int(rival)) or (None, None)
        problem = single_problem(problem.grid, start, goal)  # the choice is made, so the length may be known
        both = (gate.agents[chosen], gate.agents[rival])
        walks = recorded_walks(problem, {agent: agent for agent in both if agent in prediction.scores})
        renderer = gate.predictor.renderer
        save_figure(explanation_figure(problem, prediction.scores, walks, image, evidence, renderer), path)
    return prediction


def plot_choices(
    map: MapLike,
    goal: Sequence[int],
    *,
    out: StrPath,
    model: ModelLike | None = None,
    wall: WallLike | None = None,
    costs: CostsLike | None = None,
    moves: int | None = None,
    overwrite: bool = False,
) -> None:
    """Colour each start cell by the agent chosen. On a large map, one start stands for a square of cells."""
    from selector.imaging.choices import save_choice_map
    from selector.imaging.figures import claim_picture

    path = claim_picture(out, overwrite=overwrite)
    grid = load_map(map, wall=wall, costs=costs, moves=moves)
    gate = _plotted_model(model, grid)
    goal = grid.free_point(goal, "goal")
    regions = grid.regions()
    joined = regions == regions[goal[1], goal[0]]
    y, x = np.nonzero(joined)
    square = int(np.ceil(np.sqrt(len(x) / _MAX_PLOTTED_STARTS)))
    _, first, which = np.unique(
        y // square * grid.width + x // square, return_index=True, return_inverse=True
    )
    starts = np.stack([x[first], y[first]], axis=1)
    problems = GridProblems(grid, starts, np.tile(goal, (len(starts), 1)), np.full(len(starts), np.nan))
    choices = np.full(grid.free.shape, -1, np.int16)
    choices[joined] = gate.scores(problems).argmin(axis=1)[which]
    save_choice_map(path, grid, goal, choices, gate.agents)


def predict_scenario(
    map: MapLike,
    scenario: StrPath,
    *,
    model: ModelLike | None = None,
    wall: WallLike | None = None,
    costs: CostsLike | None = None,
    moves: int | None = None,
) -> ScenarioPredictions:
    """One prediction for each solvable row of a scenario file, in its order."""
    problems, skipped = rows_for_map(
        named_source(scenario), load_map(map, wall=wall, costs=costs, moves=moves)
    )
    if len(problems) == 0:
        raise InputError(f"{scenario} has no solvable problem. Line {skipped[0].line}: {skipped[0].cause}.")
    return ScenarioPredictions(tuple(predictions(model, problems)), tuple(skipped))


def grid_model(model: ModelLike | None) -> Model:
    return model_for("grid", model)


def _plotted_model(model: ModelLike | None, grid: Grid) -> Model:
    gate = grid_model(model)
    if model is None and (agent := gate.stand_in(grid)):
        raise InputError(
            f"No shipped model was trained for the moves and costs of {grid.name}, so {agent} always runs there, "
            "and there is no choice to plot. Train a model on such maps, and give it with --model."
        )
    return gate


def predictions(model: ModelLike | None, problems: GridProblems) -> list[Prediction]:
    gate = grid_model(model)
    if model is None and (agent := gate.stand_in(problems)):
        ends = zip(problems.starts.tolist(), problems.goals.tolist(), strict=True)
        return [Prediction(tuple(start), tuple(goal), agent, False, {agent: 1.0}) for start, goal in ends]
    scores = gate.scores(problems)
    picks = np.array(gate.agents)[scores.argmin(axis=1)].tolist()
    anxious = {agent: not is_own(gate.kind, agent) and parse_agent(agent).anxious for agent in set(picks)}
    rows = zip(problems.starts.tolist(), problems.goals.tolist(), picks, scores.tolist(), strict=True)
    return [
        Prediction(tuple(start), tuple(goal), agent, anxious[agent], gate.by_solver(row))
        for start, goal, agent, row in rows
    ]
