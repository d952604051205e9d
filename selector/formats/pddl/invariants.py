"""State variables: groups of facts of which at most one holds, found much as Helmert (2009) does."""

import numpy as np

from selector.formats.pddl.grounding import GroundTask
from selector.formats.pddl.task import Atom, Task

Invariant = frozenset[tuple[str, tuple[int, ...]]]
"""Predicates, each with the places of the arguments that name the variable."""
_MOST_PREDICATES, _MOST_MEMBERS = 60, 4


def invariants(task: Task) -> set[Invariant]:
    """Those in which every rule that adds a member also deletes one for the same objects."""
    if len(task.fluents) > _MOST_PREDICATES:
        return set()
    waiting: list[Invariant] = []
    for name in task.fluents:
        places = range(task.arities[name])
        waiting += [
            frozenset({(name, tuple(x for x in places if x != counted))}) for counted in (-1, *places)
        ]
    seen, found = set(waiting), set()
    while waiting:
        candidate = waiting.pop()
        if (cures := _cures(task, dict(candidate))) is None:
            found.add(candidate)
        elif len(candidate) < _MOST_MEMBERS:
            waiting += (grown := {candidate | {cure} for cure in cures} - seen)
            seen |= grown
    return found


def _cures(task: Task, members: dict[str, tuple[int, ...]]) -> set[tuple[str, tuple[int, ...]]] | None:
    """The further members that could balance the rule with the fewest such, or None if all are balanced."""

    def key(atom: Atom) -> list[str]:
        return [atom[1 + place] for place in members[atom[0]]]

    options = []
    for rule in task.rules:
        for added in (key(x) for x in rule.adds if x[0] in members):
            if not any(x[0] in members and key(x) == added for x in rule.deletes):
                fitting = (x for x in rule.deletes if x[0] not in members and set(added) <= set(x[1:]))
                options.append(
                    {
                        (x[0], tuple(x.index(t, 1) - 1 for t in added))
                        for x in fitting
                        if len(x) <= len(added) + 2
                    }
                )
    fewest = min(map(len, options), default=None)
    return None if fewest is None else set().union(*(x for x in options if len(x) == fewest))


def variables(task: Task, ground: GroundTask, reached: np.ndarray) -> np.ndarray:
    """The variable of each reached fact. Larger groups come first, and facts where the largest tie stay alone."""
    count = len(reached)
    owners, sizes, offset = np.arange(count), np.ones(count), count
    for invariant in invariants(task):
        facts = np.concatenate([ground.facts[name][0] for name, _ in invariant])
        keys = np.concatenate([ground.facts[name][1][:, list(places)] for name, places in invariant])
        groups = np.unique(keys @ (len(task.objects) ** np.arange(keys.shape[1])), return_inverse=True)[1]
        size = (np.bincount(groups, reached[facts]) * (np.bincount(groups, ground.init[facts]) <= 1))[groups]
        size = size - np.mean([sum(places) for _, places in invariant]) / 100  # the first argument wins a tie
        larger, tied = facts[size > sizes[facts]], facts[size == sizes[facts]]
        owners[larger], owners[tied] = offset + groups[size > sizes[facts]], tied
        sizes[facts], offset = np.maximum(sizes[facts], size), offset + len(facts)
    return np.unique(owners[reached], return_inverse=True)[1]
