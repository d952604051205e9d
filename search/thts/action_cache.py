"""What can be done in a state and how good it looks, worked out once and kept in one arena.

A record starts with the header below. A listed record goes on with its actions, their heuristic values and, for
each, the level at which the grounded tree parts it from the one before. A fitted record, for the dynamic tree,
goes on with a weight for each choice and then the best-first order: `sequence`, `first` and `last`.
"""

import math

import numpy as np

from selector.search.thts.actions import Actions, first_difference, list_actions, prepare
from selector.search.thts.hash_table import HashTable, look_up, make_table, remember
from selector.search.thts.heuristics import Heuristic, estimate
from selector.search.thts.machine import Fault, Machine, copy, key_of, run_stage, scramble
from selector.search.thts.native import Ints, Reals, Struct, routine
from selector.search.thts.potentials import Potentials, fit, make_potentials
from selector.search.thts.settings import RANDOM_WALK

COUNT, DEPTH, LEVELS, CONSTANT, HEADER = range(5)
FITTED = -1  # in place of a count


class ActionCache(Struct):
    machine: Machine
    actions: Actions
    heuristic: Heuristic
    potentials: Potentials
    most_listed: int  # a state with more actions gets a fitted record, if it `may_fit`
    may_fit: bool
    factored: bool
    index: HashTable
    size: int
    words: Ints
    reals: Reals  # the same memory
    used: int
    free_until: int  # from here to the end lie the completions of one search's dynamic nodes
    successor: Ints
    signatures: Ints


def make_action_cache(
    heuristic: Heuristic, *, most_listed: int, may_fit: bool, factored: bool, size: int
) -> ActionCache:
    machine = heuristic.actions.machine
    words = np.zeros(size * 7 // 64, np.int64)
    return ActionCache(
        machine=machine,
        actions=heuristic.actions,
        heuristic=heuristic,
        potentials=make_potentials(heuristic),
        most_listed=most_listed,
        may_fit=may_fit,
        factored=factored,
        index=make_table(size // 8),
        size=len(words),
        words=words,
        reals=words.view(np.float64),
        free_until=len(words),
        successor=np.zeros(machine.width, np.int64),
        signatures=np.zeros(4 * most_listed + 4, np.int64),
    )


@routine
def _signature(action_cache: ActionCache, state: Ints, action: Ints) -> int:
    """A hash of the reward and the distribution of successors."""
    machine = action_cache.machine
    end = 2 * machine.first_outcome[machine.first_random[1]]
    machine.outcomes[end] = (
        run_stage(machine, 0, state, action, action_cache.successor) + 0.0
    )  # no negative zero
    key, keys = key_of(machine, action_cache.successor), machine.keys[machine.fluents :]
    for place in range(end + 1):
        bits = machine.outcome_bits[place]
        key ^= keys[place] * (bits ^ ((bits >> 40) & 0xFFFFFF))
    return scramble(key, 1)


@routine
def _merge_equivalent(action_cache: ActionCache, state: Ints, listed: Ints, count: int) -> int:
    """Keep the first of each set of actions with the same effect."""
    words, seen = action_cache.machine.words, action_cache.signatures
    slots = 2
    while slots < 2 * count:
        slots *= 2
    for slot in range(slots):
        seen[slot] = 0
    kept = 0
    for number in range(count):
        signature = _signature(action_cache, state, listed[number * words :])
        slot = signature & (slots - 1)
        while seen[slot] != 0 and seen[slot] != signature:
            slot = (slot + 1) & (slots - 1)
        if seen[slot] == 0:
            seen[slot] = signature
            copy(listed[number * words :], listed[kept * words :], words)
            kept += 1
    return kept


@routine
def values_of(action_cache: ActionCache, record: int) -> int:
    return record + HEADER + action_cache.words[record + COUNT] * action_cache.machine.words


@routine
def _write_listed(action_cache: ActionCache, state: Ints, steps: int, count: int) -> None:
    record, words = action_cache.used, action_cache.machine.words
    listed = action_cache.words[record + HEADER :]
    if (
        count > 1 and action_cache.machine.stage_count == 1
    ):  # with draws, one evaluation does not show the effect
        count = _merge_equivalent(action_cache, state, listed, count)
    action_cache.words[record + COUNT], action_cache.words[record + DEPTH] = count, 0
    values = values_of(action_cache, record)
    if count and action_cache.heuristic.kind != RANDOM_WALK:  # walks are taken afresh for every node
        estimate(action_cache.heuristic, state, listed, count, steps, action_cache.reals[values:])
        action_cache.words[record + DEPTH] = action_cache.heuristic.depth
    action_cache.used = values + count
    if action_cache.factored:
        for number in range(1, count):
            action = listed[(number - 1) * words :]
            action_cache.words[action_cache.used + number] = first_difference(
                action_cache.actions, action, action[words:]
            )
        action_cache.used += count


@routine
def _write_fitted(action_cache: ActionCache, state: Ints, steps: int) -> None:
    record, actions = action_cache.used, action_cache.actions
    choices = actions.first_choice[actions.variables]
    constant = fit(action_cache.potentials, state, steps, action_cache.reals[record + HEADER :])
    action_cache.words[record + COUNT] = 0 if math.isnan(constant) else FITTED
    action_cache.words[record + DEPTH], action_cache.words[record + LEVELS] = (
        action_cache.heuristic.depth,
        actions.levels,
    )
    action_cache.reals[record + CONSTANT] = constant
    order = action_cache.words[record + HEADER + choices :]
    copy(actions.sequence, order, choices)
    copy(actions.first, order[choices:], actions.levels)
    copy(actions.last, order[choices + actions.levels :], actions.levels)
    action_cache.used += HEADER + 2 * choices + 2 * actions.levels


@routine
def restore_order(action_cache: ActionCache, record: int, state: Ints) -> None:
    """Prepare `actions` for the state of a fitted record, best choices first."""
    actions = action_cache.actions
    choices = actions.first_choice[actions.variables]
    prepare(actions, state)
    order = action_cache.words[record + HEADER + choices :]
    copy(order, actions.sequence, choices)
    copy(order[choices:], actions.first, actions.levels)
    copy(order[choices + actions.levels :], actions.last, actions.levels)


@routine
def record_for(action_cache: ActionCache, state: Ints, key: int, steps: int) -> int:
    """The record's place in the arena, or -1 after a fault.

    A state has one record, and others for each number of steps to go that is too small for its lookahead.
    """
    machine, actions = action_cache.machine, action_cache.actions
    found = look_up(action_cache.index, scramble(key, 0))
    if math.isnan(found) or action_cache.words[int(found) + DEPTH] > steps:
        found = look_up(action_cache.index, scramble(key, steps))
    if not math.isnan(found):
        return int(found)

    record = action_cache.used
    free = action_cache.free_until - record - HEADER - 4 * actions.first_choice[actions.variables]
    if free < 0:
        machine.fault = Fault.FULL
        return -1
    limit = min(action_cache.most_listed, free // (machine.words + 2))
    count = list_actions(actions, state, action_cache.words[record + HEADER :], limit)
    if count <= limit:
        _write_listed(action_cache, state, steps, count)
    elif action_cache.may_fit:
        _write_fitted(action_cache, state, steps)
    else:
        machine.fault = Fault.TOO_MANY_ACTIONS if limit == action_cache.most_listed else Fault.FULL
        return -1
    remember(
        action_cache.index,
        scramble(key, steps if action_cache.words[record + DEPTH] == steps else 0),
        float(record),
    )
    return record
