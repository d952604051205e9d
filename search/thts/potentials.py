"""The potential heuristic: a weight for every choice, fitted to the heuristic values of sampled actions.

The sample is the first legal action (the base), the first legal action with each other choice, and a few
random ones. An action is modelled as the base's value plus a weight for each atom on which it differs.
"""

import numpy as np

from search.thts.actions import (
    Actions,
    advance,
    first_action,
    has_atom,
    pick,
    prepare,
    retract,
    sample_action,
    swap_levels,
)
from search.thts.heuristics import Heuristic, estimate
from search.thts.machine import copy
from search.thts.native import Ints, Reals, Struct, lowest_bit, routine

RANDOM_SAMPLES = 8
SWEEPS = 8


class Potentials(Struct):
    heuristic: Heuristic
    samples: Ints
    values: Reals
    differences: Reals  # [atom]: the fitted weights
    corrections: Reals
    uses: Ints


def sample_size(actions: Actions) -> int:
    return len(actions.atoms) + RANDOM_SAMPLES + 1


def make_potentials(heuristic: Heuristic) -> Potentials:
    size, words = sample_size(heuristic.actions), heuristic.actions.machine.words
    return Potentials(
        heuristic=heuristic,
        samples=np.zeros(size * words, np.int64),
        values=np.zeros(size),
        differences=np.zeros(64 * words),
        corrections=np.zeros(64 * words),
        uses=np.zeros(64 * words, np.int64),
    )


@routine
def place_in(actions: Actions, level: int, action: Ints) -> int:
    """Where in the sequence the choice is that `action` makes at this level."""
    none = actions.first[level]
    for place in range(actions.first[level], actions.last[level]):
        atom = actions.atoms[actions.sequence[place]]
        if atom < 0:
            none = place
        elif has_atom(action, atom):
            return place
    return none


@routine
def _collect(potentials: Potentials, state: Ints) -> int:
    actions, samples = potentials.heuristic.actions, potentials.samples
    words = actions.machine.words
    if not first_action(actions, state):
        return 0
    copy(actions.action, samples, words)
    count = 1
    prepare(actions, state)
    stop = 1 if actions.loose else actions.levels
    for level in range(actions.levels):
        swap_levels(actions, 0, level)
        usual = place_in(actions, 0, samples)
        for place in range(actions.first[0], actions.last[0]):
            if place != usual and pick(actions, state, 0, place):
                if advance(actions, state, 1, stop, False):
                    copy(actions.action, samples[count * words :], words)
                    count += 1
                    retract(actions, 1, stop)
                retract(actions, 0, 1)
        swap_levels(actions, 0, level)
    for _ in range(RANDOM_SAMPLES):
        if sample_action(actions, state):
            copy(actions.action, samples[count * words :], words)
            count += 1
    return count


@routine
def _sweep(potentials: Potentials, count: int) -> None:
    """A step towards the least-squares fit: each sample shares its error among the atoms it changes."""
    words, samples = potentials.heuristic.actions.machine.words, potentials.samples
    for number in range(1, count):
        error, changed = potentials.values[number] - potentials.values[0], 0
        for sharing in range(2):
            for word in range(words):
                bits = samples[number * words + word] ^ samples[word]
                while bits:
                    atom = 64 * word + lowest_bit(bits)
                    bits ^= 1 << lowest_bit(bits)
                    if sharing:
                        potentials.corrections[atom] += error / changed
                        potentials.uses[atom] += 1
                    else:
                        error -= potentials.differences[atom]
                        changed += 1
    for atom in range(64 * words):
        if potentials.uses[atom]:
            potentials.differences[atom] += potentials.corrections[atom] / potentials.uses[atom]
            potentials.corrections[atom], potentials.uses[atom] = 0.0, 0


@routine
def _sort_best_first(actions: Actions, weights: Reals) -> None:
    """Order each level's choices, and then the levels, by weight. Ties keep their order."""
    sequence = actions.sequence
    for level in range(actions.levels):
        for end in range(actions.first[level] + 1, actions.last[level]):
            place = end
            while place > actions.first[level] and weights[sequence[place]] > weights[sequence[place - 1]]:
                sequence[place], sequence[place - 1] = sequence[place - 1], sequence[place]
                place -= 1
        earlier, best = level, weights[sequence[actions.first[level]]]
        while earlier and best > weights[sequence[actions.first[earlier - 1]]]:
            swap_levels(actions, earlier, earlier - 1)
            earlier -= 1


@routine
def fit(potentials: Potentials, state: Ints, steps: int, weights: Reals) -> float:
    """Write a weight for each choice, zero for none, and return the constant; NaN without a legal action.

    `actions` is left prepared with the best choices first, so that its first completion is the greedy one.
    """
    actions = potentials.heuristic.actions
    count = _collect(potentials, state)
    if count == 0:
        return np.nan
    estimate(potentials.heuristic, state, potentials.samples, count, steps, potentials.values)
    for atom in range(64 * actions.machine.words):
        potentials.differences[atom] = 0.0
    for _ in range(SWEEPS):
        _sweep(potentials, count)

    constant = potentials.values[0]
    for choice in range(actions.first_choice[actions.variables]):
        atom, weights[choice] = actions.atoms[choice], 0.0
        if atom >= 0:
            weights[choice] = potentials.differences[atom]
            if has_atom(potentials.samples, atom):  # the base has it, so the difference is for leaving it out
                constant += weights[choice]
                weights[choice] = -weights[choice]
    prepare(actions, state)
    _sort_best_first(actions, weights)
    return constant
