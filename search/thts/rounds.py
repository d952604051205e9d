"""Playing rounds against the model's own simulator, and what they add up to."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selector.search.rddl.program import Program
from selector.search.thts.planner import Budget, Decision, Planner
from selector.search.thts.simulator import Action, Simulator, State

Policy = Callable[[State, int], Action | None]  # from a state and the steps to go


class PlayedStep(NamedTuple):
    state: State  # before the action
    action: Action
    reward: float  # not discounted


@dataclass(frozen=True, kw_only=True)
class RoundStatistics:
    """Cache figures are as at the end of the round. None means that the case never came up."""

    solved_cache_entries: int
    solved_cache_buckets: int
    action_cache_entries: int
    action_cache_buckets: int
    first_solved_steps: int | None
    first_solved_value: float | None
    initial_trials: int
    initial_nodes: int
    reward_lock_states: int
    single_action_states: int
    memory_cap_states: int
    initial_exploration: float | None
    ids_cache_entries: int
    ids_cache_buckets: int
    initial_heuristic_depth: float | None
    heuristic_runs: int
    heuristic_depth: float | None


def planner_seed(seed: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(0,))


def play(
    world: Simulator, policy: Policy, seed: int, number: int, trail: list[PlayedStep] | None = None
) -> float:
    """The discounted return of round `number`, in which every policy meets the same luck. Steps go to `trail`."""
    world.reseed(np.random.SeedSequence(seed, spawn_key=(1, number)))
    model = world.model
    state, total = model.initial, 0.0
    for step in range(model.horizon):
        action = policy(state, model.horizon - step)
        if action is None:
            break
        successor, reward = world.step(state, action)
        if trail is not None:
            trail.append(PlayedStep(state, action, reward))
        state, total = successor, total + model.discount**step * reward
    return total


def naive_policies(program: Program, seed: int) -> tuple[Policy, Policy]:
    """The first legal action, which is doing nothing where that is legal, and a random one."""
    chooser = Simulator(program, planner_seed(seed))
    return lambda x, _: chooser.first_action(x), lambda x, _: chooser.random_action(x)


def floor(program: Program, rounds: int, seed: int, stop: threading.Event | None = None) -> float:
    """The better mean return of the naive policies."""
    world, policies = Simulator(program), naive_policies(program, seed)
    totals = np.zeros(len(policies))
    for number in range(rounds):
        if stop is not None and stop.is_set():
            raise CancelledError
        totals += [play(world, policy, seed, number) for policy in policies]
    return float(totals.max() / rounds)


def play_planned(
    world: Simulator,
    planner: Planner,
    budget: Budget,
    seed: int,
    number: int,
    trail: list[PlayedStep] | None = None,
) -> tuple[float, list[Decision]]:
    decisions: list[Decision] = []

    def policy(state: State, steps: int) -> Action | None:
        decision = planner.decide(state, steps, budget)
        if decision is None:
            return None
        decisions.append(decision)
        return decision.action

    return play(world, policy, seed, number, trail), decisions


def play_against_clock(
    world: Simulator, planner: Planner, budget: Budget, seed: int, number: int, stop: threading.Event | None
) -> float:
    """A round in which the steps share their seconds, which makes time equal between planners.

    A trial is never cut short, and over many actions one can outlast the step. Later steps pay for that,
    and once the time is spent they take the first legal action.
    """
    deadline = time.thread_time() + (budget.seconds or math.inf) * world.model.horizon

    def policy(state: State, steps: int) -> Action | None:
        left = deadline - time.thread_time()
        if left <= 0:
            return world.first_action(state)
        share = budget if budget.seconds is None else Budget(seconds=left / steps, cpu_time=True)
        decision = planner.decide(state, steps, share, stop)
        return decision.action if decision else None

    return play(world, policy, seed, number)


def mean_and_stderr(returns: list[float]) -> tuple[float, float | None]:
    spread = float(np.std(returns, ddof=1)) / math.sqrt(len(returns)) if len(returns) > 1 else None
    return float(np.mean(returns)), spread


def summarize(planner: Planner, decisions: list[Decision]) -> RoundStatistics:
    def ratio(part: int, whole: int) -> float | None:
        return part / whole if whole else None

    search, first = planner.search, decisions[0]
    solved = next((step for step, decision in enumerate(decisions) if decision.solved), None)
    runs = sum(decision.heuristic_runs for decision in decisions)
    return RoundStatistics(
        solved_cache_entries=search.solved.entries,
        solved_cache_buckets=search.solved.mask + 1,
        action_cache_entries=search.action_cache.index.entries,
        action_cache_buckets=search.action_cache.index.mask + 1,
        first_solved_steps=None if solved is None else planner.model.horizon - solved,
        first_solved_value=None if solved is None else decisions[solved].value,
        initial_trials=first.trials,
        initial_nodes=first.nodes,
        reward_lock_states=sum(decision.locked for decision in decisions),
        single_action_states=sum(decision.forced for decision in decisions),
        memory_cap_states=sum(decision.full for decision in decisions),
        initial_exploration=ratio(first.explorations, first.trials),
        ids_cache_entries=search.heuristic.memo.entries,
        ids_cache_buckets=search.heuristic.memo.mask + 1,
        initial_heuristic_depth=ratio(first.heuristic_depths, first.heuristic_runs),
        heuristic_runs=runs,
        heuristic_depth=ratio(sum(decision.heuristic_depths for decision in decisions), runs),
    )
