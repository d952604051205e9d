"""Planning on RDDL instances: the `plan` verb, and the planner as a pyRDDLGym agent."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pyRDDLGym.core.compiler.model import RDDLPlanningModel
from pyRDDLGym.core.policy import BaseAgent

from search.errors import InputError
from search.rddl.grounding import load
from search.rddl.model import Fluent, Model
from search.rddl.program import Program
from search.thts import settings
from search.thts.planner import Budget, Decision, Planner, has_concurrency
from search.thts.rounds import RoundStatistics, mean_and_stderr, planner_seed, play_planned, summarize
from search.thts.simulator import Simulator

DEFAULT_SECONDS = 0.1
MOST_ACTIONS_FLATTENED = 5000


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


def choose_actions(program: Program) -> str:
    """The representation that `actions="auto"` stands for: flattened while the actions are few."""
    return "factored" if has_concurrency(program, MOST_ACTIONS_FLATTENED) else "flattened"


def _set_up(
    domain: str | os.PathLike[str],
    instance: str | int | os.PathLike[str],
    actions: str,
    preset: str,
    seconds: float | None,
    trials: int | None,
    seed: int,
    ingredients: dict[str, Any],
) -> tuple[Planner, Budget]:
    budget = Budget(seconds=DEFAULT_SECONDS if seconds is None and trials is None else seconds, trials=trials)
    actions = settings.spelled("actions", actions, ("auto", *settings.CHOICES["actions"]))
    settings.preset(preset, **ingredients)  # refuse a wrong option before the slow part
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    program = Program(load(domain, instance))
    if actions == "auto":
        actions = "factored" if ingredients.keys() & {"tree", "variables"} else choose_actions(program)
    return Planner(
        program, settings.preset(preset, actions=actions, **ingredients), planner_seed(seed)
    ), budget


def _first_step(model: Model, decision: Decision) -> FirstStep:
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
    instance: str | int | os.PathLike[str],
    *,
    actions: str = "auto",
    preset: str = "uct-star",
    rounds: int = 1,
    seconds: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    on_round: Callable[[float, RoundStatistics], None] | None = None,
    **ingredients: Any,
) -> PlanResult:
    """Play `rounds` of an instance, searching for `seconds` (0.1 by default) or `trials` before each step.

    Give two RDDL files, or a competition domain and a number: `plan("SysAdmin", 1)`. `ingredients`, such as
    `heuristic="uniform"`, change the preset; docs/planning.md lists them. `on_round` follows the rounds.
    """
    if rounds < 1:
        raise InputError(f"rounds must be 1 or more, not {rounds}")
    planner, budget = _set_up(domain, instance, actions, preset, seconds, trials, seed, ingredients)
    model, world = planner.model, Simulator(planner.simulator.program)
    if world.first_action(model.initial) is None:
        raise InputError(
            f"{instance}: the initial state is terminal or has no legal action. Check init-state"
        )
    returns, statistics = [], []
    for number in range(rounds):
        total, decisions = play_planned(world, planner, budget, seed, number)
        if number == 0:
            first_step = _first_step(model, decisions[0])
        returns.append(total)
        statistics.append(summarize(planner, decisions))
        if on_round:
            on_round(total, statistics[-1])
    mean, stderr = mean_and_stderr(returns)
    return PlanResult(
        instance=model.name,
        actions=planner.settings.actions,
        returns=tuple(returns),
        mean=mean,
        stderr=stderr,
        first_step=first_step,
        statistics=tuple(statistics),
    )


def _gym_name(fluent: Fluent) -> str:
    return RDDLPlanningModel.ground_var(fluent.name, [name.lstrip("@") for name in fluent.objects])


class PlanningAgent(BaseAgent):
    """A pyRDDLGym agent for an environment that is not vectorized. The options are those of `plan`.

    It counts the steps itself, so call `reset` before each episode, as `evaluate` does.
    """

    def __init__(
        self,
        domain: str | os.PathLike[str],
        instance: str | int | os.PathLike[str],
        *,
        actions: str = "auto",
        preset: str = "uct-star",
        seconds: float | None = None,
        trials: int | None = None,
        seed: int = 0,
        **ingredients: Any,
    ) -> None:
        self._planner, self._budget = _set_up(
            domain, instance, actions, preset, seconds, trials, seed, ingredients
        )
        model = self._planner.model
        self._names = [_gym_name(fluent) for fluent in model.fluents]
        self._numbers = {name.lstrip("@"): number for number, name in enumerate(model.objects)}
        self.reset()

    def reset(self) -> None:
        self._steps = self._planner.model.horizon

    def sample_action(self, state: Mapping[str, Any]) -> dict[str, Any]:
        model = self._planner.model
        if self._steps == 0:
            raise InputError(f"{model.name} ends after {model.horizon} steps: call reset() between episodes")
        try:
            values = tuple(
                int(state[name]) if fluent.range in ("bool", "int") else self._numbers[state[name]]
                for name, fluent in zip(self._names, model.fluents, strict=True)
            )
        except KeyError as missing:
            cure = "Make the environment from the same files, with vectorized=False"
            raise InputError(f"this is not a state of {model.name}: see {missing}. {cure}") from None
        decision = self._planner.decide(values, self._steps, self._budget)
        if decision is None:
            raise InputError(f"this state of {model.name} is terminal or has no legal action")
        self._steps -= 1
        atoms = [model.atoms[atom] for atom in decision.action]
        return {
            _gym_name(atom.fluent): atom.value.lstrip("@") if isinstance(atom.value, str) else atom.value
            for atom in atoms
        }
