"""A trial: walk down from the root, expand, and back up."""

import math

from selector.search.thts.action_cache import COUNT, record_for
from selector.search.thts.backup import back_up
from selector.search.thts.expansion import expand
from selector.search.thts.hash_table import look_up
from selector.search.thts.heuristics import best_reward
from selector.search.thts.locks import locked_reward
from selector.search.thts.machine import is_terminal, key_of, scramble
from selector.search.thts.native import Ints, routine
from selector.search.thts.outcomes import select_outcome
from selector.search.thts.ranking import TIE
from selector.search.thts.selection import select_action
from selector.search.thts.tree import CHANCE, STATE, Search, push
from selector.search.thts.widening import select_sample

CREDIT_FOR_A_LOCK = 16  # looking for locks costs one credit a state, so it dies down where there are none


@routine
def _known_value(search: Search, new: bool, state: Ints, key: int, steps: int) -> float:
    """The state's exact value, if that can be had without search, or else NaN."""
    machine = search.machine
    if steps == 0 or (new and is_terminal(machine, state)):
        return 0.0
    value = look_up(search.solved, scramble(key, steps)) if steps <= search.deepest_solved else math.nan
    if new and math.isnan(value):
        if steps == 1 and search.reward_is_certain:
            value = best_reward(search.heuristic, state, 0, search.action_cache.most_listed)
        elif search.lock_credit > 0:
            value = locked_reward(machine, state, steps, search.boxes) * machine.spans[steps]
            search.lock_credit += -1 if math.isnan(value) else CREDIT_FOR_A_LOCK
    return value


@routine
def run_trial(search: Search) -> None:
    """After a fault the trial is dropped, and every value in the tree stays as it was."""
    machine, nodes = search.machine, search.nodes
    state, successor, spare = search.root_state, search.states, search.states[machine.width :]
    index, steps, key, record = 0, search.steps, 0, 0
    new_nodes, grown, explored = 0, False, False
    search.length, search.state_luck = 0, search.luck
    while not machine.fault:
        node = nodes[index]
        if node.solved:
            break
        if node.kind == CHANCE:
            # Only a complete action counts as a new node, and none of the root's does.
            new_nodes += grown and steps < search.steps
            if new_nodes >= search.new_nodes:
                break
            if machine.seed < 0:
                index = select_outcome(search, index, state, steps, successor)
            else:
                index = select_sample(search, index, state, steps, successor)
            state, successor, spare = successor, spare, successor
            steps, grown = steps - 1, False
            continue

        if node.kind == STATE:
            key, search.assigned = key_of(machine, state), -1
            value = _known_value(search, node.count == 0, state, key, steps) if index else math.nan
            if node.count == 0 and not math.isfinite(value):
                node.record = record_for(search.action_cache, state, key, steps)
                value = (
                    0.0
                    if node.record < 0 or search.action_cache.words[node.record + COUNT] == 0
                    else math.nan
                )
            if math.isfinite(value):
                node.value, node.solved = value, not machine.fault
                break
            record = node.record
        if (node.count == 0 or search.gradual) and expand(search, index, record, state, steps):
            grown = True
            if node.kind == CHANCE:
                continue
            if not search.action_cache.factored and index and new_nodes + 1 >= search.new_nodes:
                break  # every child is complete, so the trial would end there
        if machine.fault:
            break
        child = select_action(search, index)
        explored |= steps == search.steps and nodes[child].value < node.value - TIE
        step = search.path[search.length]
        step.key, step.steps, step.was = scramble(key, steps), steps, nodes[child].value
        push(search, index, 0.0, 1.0)
        index = child

    if not machine.fault:
        nodes[index].visits += 1
        back_up(search, index)
        search.trials += 1
        search.explorations += explored
