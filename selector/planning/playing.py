"""Planning on RDDL instances: the `plan` verb."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.models.model import ModelLike
from selector.planning.preparing import OnStage, run_probe, set_up
from selector.planning.trajectory import claim_trajectory, plot_rewards, write_trajectory
from selector.search.rddl.model import Mdp
from selector.search.rddl.problem import instance_name, problem_in_task
from selector.search.rddl.program import Program
from selector.search.rddl.rddlsim import Session, address_of
from selector.search.thts.planner import Budget, Decision
from selector.search.thts.player import Player, ProbedSolver
from selector.search.thts.rounds import (
    PlayedStep,
    RoundStatistics,
    mean_and_stderr,
    naive_policies,
    play,
    play_planned,
    summarize,
)
from selector.search.thts.server_rounds import play_session
from selector.search.thts.simulator import Simulator

_Round = tuple[float, list[Decision], list[PlayedStep]]
_TINY = """domain d {
    pvariables { x : {state-fluent, bool, default = false}; a : {action-fluent, bool, default = false}; };
    cpfs { x' = a; }; reward = x;
} instance i { domain = d; horizon = 2; }"""


@dataclass(frozen=True, kw_only=True)
class FirstStep:
    """The search in the initial state of the first round."""

    action: tuple[str, ...]  # the action fluents that are not at their default
    value: float | None  # None unless solved, since a heuristic's values predict no return
    solved: bool  # the value is exact and the action optimal
    trials: int
    nodes: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class NaiveReturn:
    """What a policy that doesn't plan earns in as many rounds."""

    policy: str  # "doing nothing", or "first legal action" where that is not always legal; or "random play"
    mean: float
    stderr: float | None


@dataclass(frozen=True, kw_only=True)
class PlanResult:
    instance: str
    actions: str  # "flattened" or "factored"
    returns: tuple[float, ...]
    mean: float
    stderr: float | None  # None after one round
    first_step: FirstStep
    statistics: tuple[RoundStatistics, ...]
    solver: str = ""  # the way of searching in the last round, as `label --agent` takes it
    solvers: tuple[str, ...] = ()  # in each round
    probe: tuple[ProbedSolver, ...] = ()  # empty if it was skipped
    probe_share: float = 0.0  # of the whole budget
    baselines: tuple[NaiveReturn, ...] = ()


def plan(
    domain: str | os.PathLike[str],
    instance: str | int | os.PathLike[str] | None = None,
    *,
    actions: str = "auto",
    model: ModelLike | None = None,
    preset: str | None = None,
    rounds: int = 1,
    probe: bool = True,
    seconds: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    trajectory: StrPath | None = None,
    plot: StrPath | None = None,
    overwrite: bool = False,
    on_round: Callable[[float, RoundStatistics], None] | None = None,
    server: str | None = None,
    on_stage: OnStage | None = None,
    **ingredients: Any,
) -> PlanResult:
    """Play `rounds` of an instance, searching for `seconds` (0.1 by default) or `trials` before each step.

    Give two RDDL files, or a domain of rddlrepository and a number: `plan("SysAdmin", 1)`. `model`, by default the
    shipped `configurations`, chooses how to search. `actions`, `preset` and `ingredients`, such as
    `heuristic="uniform"`, each replace their own part of that choice; docs/planning/planning.md lists them.
    With `probe`, and rounds enough to pay for it, the model's solvers first race on a part of the budget.
    `trajectory` is a CSV or JSON Lines file for the steps, and `plot` a picture of their rewards.

    With `server="HOST:PORT"`, play on an rddlsim server, which sets the rounds and, unless `seconds` or `trials`
    is given, the time. The server's name for the instance may then stand alone, in place of `domain`.
    """
    if rounds < 1:
        raise InputError(f"rounds must be 1 or more, not {rounds}")
    files = _claimed(trajectory, plot, overwrite)
    options = actions, model, preset, seconds, trials, seed, ingredients, on_stage
    if server is None:
        player = set_up(domain, instance, *options)
        if probe:
            run_probe(player, rounds, on_stage)
        world = Simulator(player.program)

        def played(number: int) -> _Round:
            trail: list[PlayedStep] = []
            return *play_planned(world, player.planner, player.budget, seed, number, trail), trail

        return _result(player, map(played, range(rounds)), seed, on_round, *files)

    address_of(server)
    if rounds != 1:
        raise InputError("the server sets the rounds, so leave out --rounds")
    name = str(domain) if instance is None else instance_name(domain, instance)
    # Check the options and compile the search before the server's clock starts.
    set_up(lambda: problem_in_task(_TINY, "i", "i"), None, *options)
    with closing(Session(server, name)) as session:
        player = set_up(
            lambda: problem_in_task(session.task, name, f"the task from {server}"), None, *options
        )
        steps, timed = session.rounds * player.program.model.horizon, seconds is None and trials is None
        if timed and min(steps, session.seconds_left) > 0:
            player.budget = Budget(seconds=session.seconds_left / steps)
        if probe:
            run_probe(player, session.rounds, on_stage)
        return _result(player, play_session(session, player, timed=timed), seed, on_round, *files)


def _claimed(
    trajectory: StrPath | None, plot: StrPath | None, overwrite: bool
) -> tuple[Path | None, Path | None]:
    steps = None if trajectory is None else claim_trajectory(trajectory, overwrite=overwrite)
    if plot is None:
        return steps, None
    from selector.imaging.figures import claim_picture  # with matplotlib, which takes half a second

    return steps, claim_picture(plot, overwrite=overwrite)


def _first_step(model: Mdp, decision: Decision) -> FirstStep:
    return FirstStep(
        action=tuple(str(model.atoms[atom]) for atom in decision.action),
        value=decision.value if decision.solved else None,
        solved=decision.solved,
        trials=decision.trials,
        nodes=decision.nodes,
        seconds=decision.seconds,
    )


def _baselines(program: Program, rounds: int, seed: int) -> dict[NaiveReturn, list[list[float]]]:
    """With their steps' rewards. One that meets a fault of the model, which the planner avoided, is left out."""
    world, found = Simulator(program), {}
    for name, policy in zip(("doing nothing", "random play"), naive_policies(program, seed), strict=True):
        returns, rewards = [], []
        with suppress(InputError):
            for number in range(rounds):
                trail: list[PlayedStep] = []
                returns.append(play(world, policy, seed, number, trail))
                rewards.append([step.reward for step in trail])
                if name == "doing nothing" and any(step.action for step in trail):
                    name = "first legal action"
            mean, stderr = mean_and_stderr(returns)
            found[NaiveReturn(policy=name, mean=mean, stderr=stderr)] = rewards
    return found


def _result(
    player: Player,
    played: Iterable[_Round],
    seed: int,
    on_round: Callable[[float, RoundStatistics], None] | None,
    trajectory: Path | None,
    plot: Path | None,
) -> PlanResult:
    model, statistics, trails, solvers = player.program.model, [], [], []
    returns: list[float] = []
    for total, decisions, trail in played:
        if not decisions:
            raise InputError(
                f"{model.name}: the initial state is terminal or has no legal action. Check init-state"
            )
        if not returns:
            first_step = _first_step(model, decisions[0])
        returns.append(total)
        statistics.append(summarize(player.planner, decisions))
        solvers.append(player.planner.solver)
        actions = player.planner.settings.actions
        player.record(total)
        trails.append(trail if trajectory or plot else [])
        if on_round:
            on_round(total, statistics[-1])
    if not returns:
        raise InputError(f"the server offered no round of {model.name}. Give it more rounds or time")
    baselines = _baselines(player.program, len(returns), seed)
    if trajectory:
        write_trajectory(trajectory, model, trails)
    if plot:
        rewards = [[step.reward for step in trail] for trail in trails]
        plot_rewards(plot, model.name, {"planner": rewards} | {x.policy: own for x, own in baselines.items()})
    mean, stderr = mean_and_stderr(returns)
    return PlanResult(
        instance=model.name,
        actions=actions,
        returns=tuple(returns),
        mean=mean,
        stderr=stderr,
        first_step=first_step,
        statistics=tuple(statistics),
        solver=solvers[-1],
        solvers=tuple(solvers),
        probe=player.probed,
        probe_share=player.probe_share,
        baselines=tuple(baselines),
    )
