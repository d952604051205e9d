"""Configurations of the planner, and users' own policies."""

import copy
import threading
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.core.contracts import Solvers
from selector.imaging.rddl_picture import StructureImage
from selector.planning.measure import as_columns
from selector.scenario.runs import Columns, Settings
from selector.search.thts.configuration import name_of, parse_configuration
from selector.search.thts.settings import CHOICES, DEFAULT_SECONDS

if TYPE_CHECKING:
    from selector.search.rddl.problem import RddlProblem

DEFAULT_ROUNDS = 6
_MAX_ROUNDS = 1000
_FLOOR_ROUNDS = 100
_BUDGETS = {"seconds", "trials"}  # giving either replaces both


class Planners(Solvers):
    portfolios: Mapping[str, Sequence[str]] = {
        "actions": CHOICES["actions"],
        "configurations": ("factored", "factored+guided", "factored+near", "factored+anchored"),
    }
    options = ("seconds", "trials", "rounds", "seed")
    incidental = ("rounds", "seed")

    def spelled(self, text: str) -> str:
        return name_of(parse_configuration(text))

    def settings(self, given: Settings, stored: Settings) -> Settings:
        from selector.search.thts.planner import Budget

        replaced = _BUDGETS if given.keys() & _BUDGETS else set()
        given = {name: x for name, x in stored.items() if x is not None and name not in replaced} | dict(
            given
        )
        seconds = given.get("seconds", None if "trials" in given else DEFAULT_SECONDS)
        Budget(seconds=seconds, trials=given.get("trials"))
        check_range("--rounds", given.get("rounds"), 2, _MAX_ROUNDS)
        return {"seconds": seconds, "trials": None, "rounds": DEFAULT_ROUNDS, "seed": 0, **given}

    def run(
        self,
        groups: Sequence["RddlProblem"],
        solver: str,
        settings: Settings,
        *,
        stop: threading.Event | None,
    ) -> Columns:
        floors, returns = zip(*(_play(group, solver, settings, stop) for group in groups), strict=True)
        return as_columns(np.array(floors), np.array(returns))

    def accepts_own(self, solver: Any) -> bool:
        return callable(solver) or hasattr(solver, "sample_action")

    def run_own(
        self,
        groups: Sequence["RddlProblem"],
        solver: Any,
        settings: Settings,
        *,
        stop: threading.Event | None,
    ) -> Columns:
        floors, returns = zip(*(_follow(group, solver, settings, stop) for group in groups), strict=True)
        return as_columns(np.array(floors), np.array(returns))

    def draw_runs(self, problem: "RddlProblem", solvers: Mapping[str, str], settings: Settings) -> Any:
        from selector.imaging.choices import structure_figure

        return structure_figure(problem.name, StructureImage().render(problem, np.arange(1))[0][0])


def luck_of(problem: "RddlProblem", settings: Settings) -> int:
    """Each instance has luck of its own, and every solver meets the same."""
    return int(problem.fingerprint, 16) + settings["seed"]


def _play(
    problem: "RddlProblem", solver: str, settings: Settings, stop: threading.Event | None
) -> tuple[float, list[float]]:
    """The floor and each round's return, which is NaN throughout if the planner fails."""
    from selector.search.rddl.program import Program
    from selector.search.thts.planner import Budget, Planner
    from selector.search.thts.rounds import floor, planner_seed, play_against_clock
    from selector.search.thts.simulator import Simulator, TooManyActions

    seed, rounds = luck_of(problem, settings), range(settings["rounds"])
    program, lowest = Program(problem.model()), np.nan
    try:
        lowest = floor(program, _FLOOR_ROUNDS, seed, stop)
        world = Simulator(program)
        planner = Planner(program, parse_configuration(solver), planner_seed(seed))
        budget = Budget(seconds=settings["seconds"], trials=settings["trials"])
        return lowest, [play_against_clock(world, planner, budget, seed, number, stop) for number in rounds]
    except InputError as error:
        if not isinstance(error, TooManyActions):
            warnings.warn(f"{error}. The {solver} run of {problem.name} counts as failed.", stacklevel=2)
        return lowest, [np.nan for _ in rounds]


def _follow(
    problem: "RddlProblem", policy: Any, settings: Settings, stop: threading.Event | None
) -> tuple[float, list[float]]:
    """An agent with a memory is copied, since other instances are being played at the same time."""
    from selector.search.rddl.program import Program
    from selector.search.thts.policies import play_policy
    from selector.search.thts.rounds import floor

    program, seed, returns = Program(problem.model()), luck_of(problem, settings), []
    policy = policy() if isinstance(policy, type) else copy.deepcopy(policy)
    for number in range(settings["rounds"]):
        if stop is not None and stop.is_set():
            raise CancelledError
        returns.append(play_policy(program, policy, seed, number))
    return floor(program, _FLOOR_ROUNDS, seed, stop), returns
