"""Walking one grid problem with a named agent, or with the one that a model picks."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.common.files import StrPath
from selector.core import own_parts
from selector.maps.prediction import grid_model, predictions
from selector.maps.solvers import CHOICE_EXPANSIONS
from selector.models.model import ModelLike
from selector.search.grid.map_file import MapLike, load_map
from selector.search.grid.problems import GridProblems, single_problem
from selector.search.grid.reading import CostsLike, WallLike
from selector.search.realtime import walk
from selector.search.realtime.agent import Agent, parse_agent
from selector.search.realtime.own import OwnAgent, walk_own
from selector.search.realtime.short_names import spelled_out
from selector.search.realtime.state import MAX_STEP_CAP
from selector.search.walking.engines import trials_of

_MAX_TRIALS = 10_000_000


@dataclass(frozen=True)
class Solution:
    """Of the last trial. `outcome` is arrived, capped or stuck; `suboptimality` is None unless it arrived.

    `path` is [steps + 1, 2] as (x, y), if it was asked for. `revisits` counts steps onto a cell walked before.
    Where a gate decides in mid-walk, `agent` is its name, and `switches` has each step at which an agent, or `veer`,
    took over.
    """

    agent: str
    solved: bool
    cost: float
    optimal: float
    suboptimality: float | None
    steps: int
    outcome: str
    trial_costs: tuple[float, ...]
    path: np.ndarray | None = field(default=None, repr=False, compare=False)
    expansions: int | None = field(default=None, compare=False)
    peak_expansions: int | None = field(default=None, compare=False)
    revisits: int = field(default=0, compare=False)
    decisions: int = field(default=0, compare=False)
    switches: tuple[tuple[int, str], ...] = field(default=(), repr=False, compare=False)


def walk_one(
    map: MapLike,
    start: Sequence[int],
    goal: Sequence[int],
    *,
    agent: str | OwnAgent | None = None,
    model: ModelLike | None = None,
    wall: WallLike | None = None,
    costs: CostsLike | None = None,
    moves: int | None = None,
    trials: int = 1,
    max_steps: int | None = None,
    keep_path: bool = False,
    plot: StrPath | None = None,
    overwrite: bool = False,
) -> Solution:
    """With neither `agent` nor `model`, the default model picks.

    Further `trials` keep the heuristic, and end once the path is optimal or nothing more is learned.
    """
    if agent is not None and model is not None:
        raise InputError("Give --agent or --model, not both.")
    check_range("--trials", trials, 1, _MAX_TRIALS)
    check_range("--max-steps", max_steps, 1, MAX_STEP_CAP)
    if plot is not None:
        from selector.imaging.figures import claim_picture

        picture = claim_picture(plot, overwrite=overwrite, animated=True)
    problem = single_problem(load_map(map, wall=wall, costs=costs, moves=moves), start, goal)
    record, gate = keep_path or plot is not None, None
    if agent is None:
        gate = grid_model(model)
    if gate and gate.steering:
        if trials > 1:
            raise InputError(
                f"{gate.path.stem} starts every walk afresh. Leave out --trials, or give --agent."
            )
        gate.check_rules(problem)
        name, walks = gate.path.stem, iter([gate.steering.walk(problem, max_steps=max_steps, record=record)])
    else:
        picked: Any = predictions(model, problem)[0].agent if gate else agent
        name, walks = _walks(problem, picked, gate is not None, max_steps, record)
    trial_costs, optimal = [], float(problem.optimal[0])
    for last in itertools.islice(walks, trials):
        trial_costs.append(last.cost)
        solved = last.outcome == "arrived"
        if not last.learned or (solved and last.cost <= optimal + 1e-6):
            break
    if plot is not None:
        from selector.imaging.walk_pictures import save_walk

        save_walk(picture, problem, last, name)
    suboptimality = None if not solved else max(last.cost / optimal, 1.0) if optimal else 1.0
    if gate and name in gate.agents and not gate.steering:
        last = _with_choice(last)
    return Solution(
        name,
        solved,
        last.cost,
        optimal,
        suboptimality,
        last.steps,
        last.outcome,
        tuple(trial_costs),
        last.path,
        last.expansions,
        last.peak_expansions,
        last.revisits,
        last.decisions,
        last.switches,
    )


def _with_choice(walked: walk.Walk) -> walk.Walk:
    counts = {name: getattr(walked, name) for name in ("expansions", "peak_expansions")}
    work = {name: count + CHOICE_EXPANSIONS for name, count in counts.items() if count is not None}
    return replace(walked, decisions=1, **work)


def _walks(
    problem: GridProblems, agent: str | Agent | OwnAgent, picked: bool, max_steps: int | None, record: bool
) -> tuple[str, Iterator[walk.Walk]]:
    """The agent's name and its trials. A user's own has one, since what it learns is its own affair."""
    if isinstance(agent, str) and not picked and own_parts.find("solver", agent) is None:
        agent = spelled_out(agent)
    if isinstance(agent, str | Agent):
        try:
            parsed = parse_agent(agent)
            return str(parsed), trials_of(problem, parsed, max_steps=max_steps, record=record)
        except InputError:
            if not picked and own_parts.find("solver", str(agent)) is None:
                raise
    name = agent if isinstance(agent, str) else own_parts.remember("solver", agent)
    start, goal = problem.starts[0].tolist(), problem.goals[0].tolist()
    own = own_parts.require("solver", name)
    return name, iter(
        [walk_own(own, problem.grid, tuple(start), tuple(goal), max_steps=max_steps, record=record)]
    )
