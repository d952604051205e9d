"""Outcome selection: each rule may change a chance node's probabilities in the buffer before one is drawn."""

from selector.search.thts.machine import (
    Fault,
    check_step,
    count_outcomes,
    draw_outcome,
    run_stage,
    scramble,
    uniform,
)
from selector.search.thts.native import Ints, routine, switch
from selector.search.thts.outcomes import plain, unsolved
from selector.search.thts.tree import CERTAIN, CHANCE, STATE, Search, add_node, push

OUTCOMES = {"plain": plain.reweigh, "unsolved": unsolved.reweigh}
_reweigh = switch(OUTCOMES)


@routine
def _outcome_child(search: Search, index: int, outcome: int, probability: float) -> int:
    node = search.nodes[index]
    child = int(node.child)
    while child and search.nodes[child].start != outcome:
        child = search.nodes[child].sibling
    if child == 0:
        child = add_node(search, STATE, probability)
        if child:
            search.nodes[child].start, search.nodes[child].sibling = outcome, node.child
            node.child = child
    return child


@routine
def _point(search: Search, luck: int, random: int) -> float:
    """Where in [0, 1) a fluent's draw falls. Shared, it depends on nothing but `luck` and the fluent."""
    if search.shares_luck:
        return (scramble(scramble(luck, random), 1) & 0x001FFFFFFFFFFFFF) * 2.0**-53
    return uniform(search.machine)


@routine
def select_outcome(search: Search, index: int, state: Ints, steps: int, successor: Ints) -> int:
    """Go from a complete action through its chance nodes to the next state's node."""
    machine, nodes = search.machine, search.nodes
    action = search.action_cache.words[nodes[index].record :]
    luck = scramble(search.state_luck, nodes[index].visits)  # the same for each action's nth visit
    taken, probability = index, 1.0
    for stage in range(machine.stage_count):
        reward = run_stage(machine, stage, state, action, successor)
        last = stage == machine.stage_count - 1
        if last and nodes[index].child == 0:
            check_step(machine, state, action)
        if machine.fault:
            return 0
        # The step's reward and discount belong to the first chance node at which all draws are known.
        reward, discount, unpaid = (reward, machine.discount, True) if last else (0.0, 1.0, False)
        written = successor if last else state
        for random in range(machine.first_random[stage], machine.first_random[stage + 1]):
            if last and steps == 1:
                break
            count = count_outcomes(machine, random)
            if count > 1:
                _reweigh(search.outcomes, search, index)
            outcome = draw_outcome(machine, random, _point(search, luck, random) if count > 1 else 0.0)
            written[machine.targets[random]] = machine.outcome_bits[2 * outcome + 1]
            if count > 1:
                nodes[index].kind, nodes[index].count = CHANCE, count
                push(search, index, reward, discount)
                reward, discount, unpaid = 0.0, 1.0, False
                probability *= machine.outcomes[2 * outcome]
                index = _outcome_child(search, index, outcome, machine.outcomes[2 * outcome])
            if machine.fault != Fault.NONE:
                return 0
        if unpaid:
            nodes[index].kind, nodes[index].count = CHANCE, 1
            push(search, index, reward, discount)
            index = _outcome_child(search, index, 0, 1.0)
    if nodes[index].visits == 0:
        nodes[index].stop = luck & 0x7FFFFFFF
        nodes[taken].sibling += int(probability * CERTAIN)
    search.state_luck = nodes[index].stop
    return index
