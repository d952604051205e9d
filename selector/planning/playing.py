"""Planning on RDDL instances: the `plan` verb."""

import gc
import math
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.models.model import ModelLike, model_for
from selector.search.rddl.model import Mdp
from selector.search.rddl.problem import RddlProblem, instance_name, problem_in_task, read_problem
from selector.search.rddl.program import Program
from selector.search.rddl.rddlsim import Session, address_of
from selector.search.thts import settings
from selector.search.thts.configuration import form_of, parse_configuration
from selector.search.thts.planner import Budget, Decision, Planner
from selector.search.thts.rounds import (
    RoundStatistics,
    mean_and_stderr,
    planner_seed,
    play_planned,
    summarize,
)
from selector.search.thts.server_rounds import play_session
from selector.search.thts.settings import DEFAULT_SECONDS, Settings
from selector.search.thts.simulator import Simulator, State, TooManyActions

OnStage = Callable[[str | None], None]  # is told each stage of setting up, and None after the last
_TINY = """domain d {
    pvariables { x : {state-fluent, bool, default = false}; a : {action-fluent, bool, default = false}; };
    cpfs { x' = a; }; reward = x;
} instance i { domain = d; horizon = 2; }"""


@dataclass(frozen=True, kw_only=True)
class FirstStep:
    """The search in the initial state of the first round."""

    action: tuple[str, ...]  # the action fluents that are not at their default
    value: float | None  # None if the memory cap left no room to search
    solved: bool  # the value is exact and the action optimal
    trials: int
    nodes: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class PlanResult:
    instance: str
    actions: str  # "flattened" or "factored"
    returns: tuple[float, ...]
    mean: float
    stderr: float | None  # None after one round
    first_step: FirstStep
    statistics: tuple[RoundStatistics, ...]
    solver: str = ""  # the way of searching, as `label --agent` takes it


class _PlannerWithFallback(Planner):
    """A model judges by the initial state and can be wrong. If actions turn out too many to list, go factored."""

    def __init__(self, program: Program, settings: Settings, seed: np.random.SeedSequence) -> None:
        self._factored = program, replace(settings, actions="factored"), seed
        try:
            super().__init__(program, settings, seed)
        except TooManyActions:
            super().__init__(*self._factored)

    def decide(
        self, state: State, steps: int, budget: Budget, stop: threading.Event | None = None
    ) -> Decision | None:
        try:
            return super().decide(state, steps, budget, stop)
        except TooManyActions:
            warnings.warn(
                "A state has too many actions to list, so the rest is played factored.", stacklevel=2
            )
            super().__init__(*self._factored)
            return super().decide(state, steps, budget, stop)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Grounding and compiling make millions of lasting objects, which every collection would walk in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def set_up(
    domain: str | os.PathLike[str] | Callable[[], RddlProblem],
    instance: str | int | os.PathLike[str] | None,
    actions: str,
    model: ModelLike | None,
    preset: str | None,
    seconds: float | None,
    trials: int | None,
    seed: int,
    ingredients: dict[str, Any],
    on_stage: OnStage | None = None,
) -> tuple[Planner, Budget]:
    """`domain` may instead be a function that grounds the problem."""
    budget = Budget(seconds=DEFAULT_SECONDS if seconds is None and trials is None else seconds, trials=trials)
    actions = settings.canonical_name("actions", actions, ("auto", *settings.CHOICES["actions"]))
    settings.preset(preset or "uct-star", **ingredients)  # refuse a wrong option before the slow part
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    if model is not None and actions != "auto":
        raise InputError("--model chooses the actions, so leave out either it or --actions")
    if actions == "flattened" and ingredients.keys() & {"tree", "variables"}:
        raise InputError(
            "--tree and --variables shape factored actions. Leave them out, or use --actions factored"
        )
    stage, planner_class = on_stage or (lambda _: None), Planner
    stage("Grounding the instance")
    problem = domain() if callable(domain) else read_problem(domain, _required(domain, instance)).with_model()
    changes = ingredients if preset is None else {"preset": preset, **ingredients}
    if actions == "auto" and model is None and ingredients.keys() & {"tree", "variables"}:
        actions = "factored"
    elif actions == "auto":
        stage("Choosing how to search")
        # The configurations were labelled at equal time, and their trials differ a hundredfold in cost.
        if model is None and trials is None and changes.keys() <= {"memory"}:
            model = "configurations"
        actions, planner_class = _chosen_by(model, problem), _PlannerWithFallback
    chosen = parse_configuration(actions, **changes)
    stage("Compiling the instance")
    program = Program(problem.model())
    stage("Preparing the search, which only the first run has to compile")
    planner = planner_class(program, chosen, planner_seed(seed))
    stage(None)
    return planner, budget


def _chosen_by(model: ModelLike | None, problem: RddlProblem) -> str:
    gate = model_for("rddl", model)
    solver = gate.agents[gate.scores(problem).argmin()]
    if form_of(solver) is None:
        raise InputError(f"{gate.path.name} picks your own policy {solver} here. Play it with selector.solve")
    return solver


def _required(
    domain: str | os.PathLike[str], instance: str | int | os.PathLike[str] | None
) -> str | int | os.PathLike[str]:
    if instance is None:
        raise InputError(f"give an instance after {domain}: its file, or a competition instance's number")
    return instance


def _first_step(model: Mdp, decision: Decision) -> FirstStep:
    return FirstStep(
        action=tuple(str(model.atoms[atom]) for atom in decision.action),
        value=None if math.isnan(decision.value) else decision.value,
        solved=decision.solved,
        trials=decision.trials,
        nodes=decision.nodes,
        seconds=decision.seconds,
    )


def plan(
    domain: str | os.PathLike[str],
    instance: str | int | os.PathLike[str] | None = None,
    *,
    actions: str = "auto",
    model: ModelLike | None = None,
    preset: str | None = None,
    rounds: int = 1,
    seconds: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    on_round: Callable[[float, RoundStatistics], None] | None = None,
    server: str | None = None,
    on_stage: OnStage | None = None,
    **ingredients: Any,
) -> PlanResult:
    """Play `rounds` of an instance, searching for `seconds` (0.1 by default) or `trials` before each step.

    Give two RDDL files, or a competition domain and a number: `plan("SysAdmin", 1)`. `ingredients`, such as
    `heuristic="uniform"`, change the preset; docs/planning/planning.md lists them. `on_round` follows the rounds.
    With `actions="auto"`, `model` chooses what is not given. The default is the shipped `configurations`, or
    `actions` once `trials`, a preset or an ingredient is given.

    With `server="HOST:PORT"`, play on an rddlsim server, which sets the rounds and, unless `seconds` or `trials`
    is given, the time. The server's name for the instance may then stand alone, in place of `domain`.
    """
    if rounds < 1:
        raise InputError(f"rounds must be 1 or more, not {rounds}")
    options = actions, model, preset, seconds, trials, seed, ingredients, on_stage
    if server is None:
        planner, budget = set_up(domain, instance, *options)
        world = Simulator(planner.simulator.program)
        played = (play_planned(world, planner, budget, seed, number) for number in range(rounds))
        return _result(planner, played, on_round)

    address_of(server)
    if rounds != 1:
        raise InputError("the server sets the rounds, so leave out --rounds")
    name = str(domain) if instance is None else instance_name(domain, instance)
    # Check the options and compile the search before the server's clock starts.
    set_up(lambda: problem_in_task(_TINY, "i", "i"), None, *options)
    with closing(Session(server, name)) as session:
        planner, budget = set_up(
            lambda: problem_in_task(session.task, name, f"the task from {server}"), None, *options
        )
        given = None if seconds is None and trials is None else budget
        return _result(planner, play_session(session, planner, given), on_round)


def _result(
    planner: Planner,
    played: Iterable[tuple[float, list[Decision]]],
    on_round: Callable[[float, RoundStatistics], None] | None,
) -> PlanResult:
    returns: list[float] = []
    statistics = []
    for total, decisions in played:
        if not decisions:
            raise InputError(
                f"{planner.model.name}: the initial state is terminal or has no legal action. Check init-state"
            )
        if not returns:
            first_step = _first_step(planner.model, decisions[0])
        returns.append(total)
        statistics.append(summarize(planner, decisions))
        if on_round:
            on_round(total, statistics[-1])
    if not returns:
        raise InputError(f"the server offered no round of {planner.model.name}. Give it more rounds or time")
    mean, stderr = mean_and_stderr(returns)
    return PlanResult(
        instance=planner.model.name,
        actions=planner.settings.actions,
        returns=tuple(returns),
        mean=mean,
        stderr=stderr,
        first_step=first_step,
        statistics=tuple(statistics),
        solver=planner.solver,
    )
