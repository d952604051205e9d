"""Iterative deepening on the most likely outcomes, with a memo."""

import math

from selector.search.thts.actions import list_actions
from selector.search.thts.hash_table import look_up, remember
from selector.search.thts.heuristics import minimal_lookahead
from selector.search.thts.heuristics.base import SIGNIFICANT, Heuristic
from selector.search.thts.machine import is_terminal, key_of, scramble
from selector.search.thts.native import Ints, Reals, call, routine

MAX_DEPTH = 40
IDS_INSTRUCTIONS = 3_000_000  # the default budget for one state, turned into evaluations by the model's size


@routine
def best_reward(heuristic: Heuristic, state: Ints, used: int, limit: int) -> float:
    """The best reward under the most likely draws. NaN if that means trying over `limit` actions."""
    machine = heuristic.actions.machine
    if heuristic.idle_is_best:
        machine.evaluations += 1
        reward = call(machine.idle, state, state, state, machine.outcomes)
        if not math.isnan(reward):
            return reward
    listed, limit = heuristic.stack[used * machine.words :], min(limit, heuristic.stack_size - used)
    count = list_actions(heuristic.actions, state, listed, limit)
    machine.evaluations += count
    if count > limit:
        return math.nan
    best = -math.inf if count else 0.0
    for number in range(count):
        best = max(
            best, call(machine.reward, state, listed[number * machine.words :], state, machine.outcomes)
        )
    return best


@routine
def _deterministic_value(heuristic: Heuristic, depth: int, deadline: int) -> float:
    """The best total of `depth` most likely steps from `states[0]`; NaN if evaluations pass `deadline`."""
    machine, frames = heuristic.actions.machine, heuristic.frames
    level = 0
    while True:
        state, left = heuristic.states[level * machine.width :], depth - level
        used = frames[level - 1].end if level else 0
        limit = max(0, min(deadline - machine.evaluations, heuristic.stack_size - used))
        if is_terminal(machine, state):
            value = 0.0
        elif left == 1:
            value = best_reward(heuristic, state, used, limit)
            if math.isnan(value):
                return value
        else:
            key = scramble(key_of(machine, state), left)
            value = look_up(heuristic.memo, key)
            if math.isnan(value):
                count = list_actions(heuristic.actions, state, heuristic.stack[used * machine.words :], limit)
                if count > limit:
                    return math.nan
                frame = frames[level]
                frame.key, frame.next, frame.end = key, used, used + count
                frame.best = -math.inf if count else 0.0
                level += 1

        # Hand values up until some level has an action left, and apply that.
        while True:
            if level == 0:
                return value
            frame = frames[level - 1]
            if not math.isnan(value):
                frame.best = max(frame.best, frame.reward + machine.discount * value)
            if frame.next < frame.end:
                break
            value = frame.best
            remember(heuristic.memo, frame.key, value)
            level -= 1
        state, action = (
            heuristic.states[(level - 1) * machine.width :],
            heuristic.stack[frame.next * machine.words :],
        )
        frame.reward = call(machine.likely, state, action, state[machine.width :], machine.outcomes)
        frame.next += 1
        machine.evaluations += 1


@routine
def _deepen(heuristic: Heuristic, state: Ints, listed: Ints, count: int, steps: int, values: Reals) -> int:
    """Look one step further until some action beats doing nothing, or the budget is spent."""
    machine = heuristic.actions.machine
    deadline = machine.evaluations + heuristic.budget
    starts_idle, reached = True, 0
    for word in range(machine.words):
        starts_idle &= listed[word] == 0
    for depth in range(2, min(steps, MAX_DEPTH) + 1):
        for number in range(count):
            machine.evaluations += 1
            reward = call(machine.likely, state, listed[number * machine.words :], heuristic.states, values)
            future = _deterministic_value(heuristic, depth - 1, deadline)
            if math.isnan(future):
                return reached
            heuristic.deeper[number] = (reward + machine.discount * future) / machine.spans[depth]
        reached, best = depth, -math.inf
        for number in range(count):
            values[number] = heuristic.deeper[number]
            best = max(best, values[number])
        if count == 1 or (starts_idle and best > values[0] + SIGNIFICANT):
            break
    return reached


@routine
def estimate(heuristic: Heuristic, state: Ints, listed: Ints, count: int, steps: int, values: Reals) -> int:
    depth = _deepen(heuristic, state, listed, count, steps, values)
    return depth if depth else minimal_lookahead.estimate(heuristic, state, listed, count, steps, values)
