"""Real-time agents by name, and users' own."""

import threading
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.core import own_parts
from selector.core.contracts import Solvers
from selector.maps.portfolios import GRID_PORTFOLIOS, portfolio_within
from selector.scenario.runs import Columns, Settings
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import MAX_LOOKAHEAD, parse_agent
from selector.search.realtime.own import OwnAgent, walk_own
from selector.search.realtime.short_names import short_names, spelled_out
from selector.search.realtime.state import MAX_STEP_CAP, default_max_steps
from selector.search.realtime.walk import MAX_RECORDED_STEPS, Walk
from selector.search.walking.engines import runs_of, trials_of

CHOICE_EXPANSIONS = 2000  # about as many of A*'s take as long as the decision of a gate that chooses once


class Agents(Solvers):
    portfolios = GRID_PORTFOLIOS
    options = ("max_steps",)
    budget_recipe: Settings = MappingProxyType({"recipe": "walking", "start_from": "walking"})
    problems_per_job = 8192  # enough that the lanes rarely wait for one long walk

    def spelled(self, text: str) -> str:
        return str(parse_agent(text))

    def short_names(self, solvers: Sequence[str]) -> Mapping[str, str]:
        return short_names(solvers)

    def spelled_out(self, text: str) -> str:
        return spelled_out(text)

    def settings(self, given: Settings, stored: Settings) -> Settings:
        check_range("--max-steps", given.get("max_steps"), 1, MAX_STEP_CAP)
        return {"max_steps": None, **stored, **given}

    def run(
        self, groups: Sequence[GridProblems], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        return runs_of(groups, parse_agent(solver), max_steps=settings.get("max_steps"), stop=stop)

    def budget_of(self, solver: str) -> float:
        return parse_agent(solver).budget

    def portfolio_within(self, budget: int) -> Sequence[str]:
        check_range("A budget", budget, 1, MAX_LOOKAHEAD)
        return portfolio_within(budget)

    def chosen_once(self, runs: Columns) -> Columns:
        work = {
            name: runs[name] + CHOICE_EXPANSIONS for name in runs.keys() & {"expansions", "peak_expansions"}
        }
        return {**runs, **work, "decisions": np.ones(len(runs["solved"]), np.int64)}

    def conduct(self, runs: Columns) -> dict[str, float | None]:
        def figure(name: str, summary: Callable[[np.ndarray], Any] = np.mean) -> float | None:
            return float(summary(runs[name])) if name in runs else None

        return {
            "revisits_per_100_steps": figure("revisits", lambda x: 100 * np.mean(x / runs["steps"].clip(1))),
            "mean_expansions": figure("expansions"),
            "peak_expansions": figure("peak_expansions", np.max),
            "mean_decisions": figure("decisions"),
        }

    def run_own(
        self,
        groups: Sequence[GridProblems],
        solver: OwnAgent,
        settings: Settings,
        *,
        stop: threading.Event | None,
    ) -> Columns:
        walks = [
            walk_own(
                solver, group.grid, tuple(start), tuple(goal), max_steps=settings.get("max_steps"), stop=stop
            )
            for group in groups
            for start, goal in zip(group.starts.tolist(), group.goals.tolist(), strict=True)
        ]
        return {
            "cost": np.array([walk.cost for walk in walks]),
            "steps": np.array([walk.steps for walk in walks], np.int64),
            "solved": np.array([walk.outcome == "arrived" for walk in walks]),
            "revisits": np.array([walk.revisits for walk in walks], np.int64),
        }

    def draw_runs(self, problem: GridProblems, solvers: Mapping[str, Any], settings: Settings) -> Any:
        from selector.imaging.walk_pictures import side_by_side

        walks = recorded_walks(problem, solvers, settings.get("max_steps"))
        return side_by_side(problem, walks) if walks else None


def recorded_walks(
    problem: GridProblems, solvers: Mapping[str, Any], max_steps: int | None = None
) -> dict[str, Walk]:
    """With their paths, under the same keys. An agent that can't be run here is left out."""
    cap = min(max_steps or default_max_steps(problem.grid.free.size), MAX_RECORDED_STEPS // 2)
    walks = {title: _recorded(problem, name, cap) for title, name in solvers.items()}
    return {title: walk for title, walk in walks.items() if walk is not None}


def _recorded(problem: GridProblems, name: Any, cap: int) -> Walk | None:
    """None for someone's own agent, of which only the stored runs are at hand."""
    if not isinstance(name, str):
        return name.walk(problem, max_steps=cap, record=True)
    try:
        return next(trials_of(problem, parse_agent(name), max_steps=cap, record=True))
    except InputError:
        own, start, goal = (
            own_parts.find("solver", name),
            problem.starts[0].tolist(),
            problem.goals[0].tolist(),
        )
        return own and walk_own(own, problem.grid, tuple(start), tuple(goal), max_steps=cap, record=True)
