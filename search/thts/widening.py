"""Progressive widening: the chance node of a model whose successors can only be sampled.

An action has a child for each distinct sampled step, weighted by how often it came up. That child earns the
step's reward, and leads to the successor. Only a sample's number is kept, from which it is drawn again.
"""

import math

from selector.search.thts.machine import key_of, sample_step, scramble
from selector.search.thts.native import Ints, bits_of, routine
from selector.search.thts.tree import CHANCE, STATE, Search, add_node, push

ENDLESS = -1  # in place of a count of outcomes, so that the node is never solved
MOST_WHEN_SOLVED = 1024  # children, where there is nothing left to learn below those that exist


@routine
def _sample(search: Search, index: int, number: int, state: Ints, steps: int, successor: Ints) -> float:
    """The actions of a state meet the same luck in their nth samples, which makes them easier to compare."""
    machine = search.machine
    noise = machine.noise
    machine.noise = scramble(scramble(key_of(machine, state) ^ search.luck, steps), number) | 1
    reward = sample_step(machine, state, search.action_cache.words[search.nodes[index].record :], successor)
    machine.noise = noise
    return reward


@routine
def _child_for(search: Search, index: int, number: int, signature: int) -> int:
    nodes, node = search.nodes, search.nodes[index]
    upper, lower = signature >> 33, signature & 0x7FFFFFFF
    child = int(node.child)
    while child and (nodes[child].record != upper or nodes[child].stop != lower):
        child = nodes[child].sibling
    if child == 0:
        child, following = add_node(search, CHANCE, 0.0), add_node(search, STATE, 1.0)
        if following == 0:
            return 0
        sample = nodes[child]
        sample.start, sample.record, sample.stop = number, upper, lower
        sample.child, sample.count, sample.sibling = following, 1, node.child
        node.child = child
    nodes[child].prior += 1
    return child


@routine
def select_sample(search: Search, index: int, state: Ints, steps: int, successor: Ints) -> int:
    """Sample anew while the children are fewer than the root of the visits, or else take the most neglected."""
    machine, nodes, node = search.machine, search.nodes, search.nodes[index]
    children, samples, chosen, least, child = 0, 0.0, 0, math.inf, int(node.child)
    while child:
        children += 1
        samples += nodes[child].prior
        neglect = nodes[child].visits / nodes[child].prior + (2.0**40 if nodes[child].solved else 0.0)
        if neglect < least:
            chosen, least = child, neglect
        child = nodes[child].sibling
    fresh = children**2 < max(node.visits, 1) or (nodes[chosen].solved and children < MOST_WHEN_SOLVED)
    number = int(samples) if fresh else int(nodes[chosen].start)
    reward = _sample(search, index, number, state, steps, successor)
    if fresh and not machine.fault:
        key = key_of(machine, successor) if steps > 1 else 0
        chosen = _child_for(search, index, number, scramble(scramble(key, 1) ^ bits_of(reward), 1))
    if machine.fault:
        return 0
    node.count = ENDLESS
    push(search, index, 0.0, 1.0)
    push(search, chosen, reward, machine.discount)
    return nodes[chosen].child
