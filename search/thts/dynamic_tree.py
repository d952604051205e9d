"""Children from the constraints on a partial action, valued by the potential heuristic."""

from selector.search.thts.action_cache import CONSTANT, HEADER, restore_order
from selector.search.thts.actions import advance, pick, retract
from selector.search.thts.machine import Fault, copy
from selector.search.thts.native import Ints, routine
from selector.search.thts.potentials import place_in
from selector.search.thts.tree import PARTIAL, STATE, Search, add_node


@routine
def _add_completion(search: Search, level: int, potential: float, known: int) -> None:
    """A child with `level` levels assigned. Unless `known`, its best completion is the current action."""
    action_cache = search.action_cache
    if known < 0:
        if action_cache.free_until - search.machine.words < action_cache.used:
            search.machine.fault = Fault.FULL
            return
        known = action_cache.free_until = action_cache.free_until - search.machine.words
        copy(search.actions.action, action_cache.words[known:], search.machine.words)
    child = add_node(search, PARTIAL, potential)
    if child:
        search.nodes[child].start, search.nodes[child].record = level, known


@routine
def branch_dynamic(search: Search, index: int, record: int, state: Ints) -> None:
    """Each child is worth its assigned weights plus the best that the open variables can legally add."""
    action_cache, actions, node = search.action_cache, search.actions, search.nodes[index]
    weights, sequence = action_cache.reals[record + HEADER :], actions.sequence
    if search.assigned < 0:
        restore_order(action_cache, record, state)
        search.assigned, search.potential = 0, action_cache.reals[record + CONSTANT]
    first_child = search.size
    if node.kind == STATE and actions.levels == 0:
        _add_completion(search, 0, search.potential, -1)
    gainful = actions.levels  # beyond this level, the greedy completion adds nothing
    if actions.loose:
        gainful = 0
        while gainful < actions.levels and weights[sequence[actions.first[gainful]]] > 0:
            gainful += 1

    for level in range(search.assigned, actions.levels):
        usual = -1 if node.kind == STATE else place_in(actions, level, action_cache.words[node.record :])
        if node.kind == STATE or level >= node.start:
            stop = max(gainful, level + 1)
            for place in range(actions.first[level], actions.last[level]):
                if place != usual and pick(actions, state, level, place):
                    if advance(actions, state, level + 1, stop, False):
                        potential = search.potential
                        for later in range(level, stop):
                            potential += weights[sequence[actions.picked[later]]]
                        _add_completion(search, level + 1, potential, -1)
                        retract(actions, level + 1, stop)
                    retract(actions, level, level + 1)
            if search.size > first_child or search.machine.fault:
                if node.kind == PARTIAL:
                    _add_completion(search, level + 1, node.prior, node.record)
                return
        pick(actions, state, level, usual)
        search.assigned = level + 1
        search.potential += weights[sequence[usual]]
