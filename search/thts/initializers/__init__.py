"""Initializers: which children of a decision node get their heuristic value at this visit.

Each is given the waiting children in `search.ties`, moves those that it admits to the front, and counts them.
"""

from selector.search.thts.action_cache import COUNT, FITTED, HEADER, values_of
from selector.search.thts.heuristics import estimate
from selector.search.thts.initializers import expand, single_child
from selector.search.thts.listed_tree import take_best
from selector.search.thts.native import Ints, routine, switch
from selector.search.thts.settings import RANDOM_WALK
from selector.search.thts.tree import Search

INITIALIZERS = {"expand": expand.admit, "single-child": single_child.admit}
_admit = switch(INITIALIZERS)


@routine
def _initialize(search: Search, index: int, record: int, state: Ints, steps: int) -> None:
    node, action_cache = search.nodes[index], search.action_cache
    if search.heuristic.kind == RANDOM_WALK and action_cache.words[record + COUNT] != FITTED:
        listed = action_cache.words[record + HEADER + node.start * search.machine.words :]
        values = action_cache.reals[values_of(action_cache, record) + node.start :]
        estimate(search.heuristic, state, listed, node.stop - node.start, steps, values)
        take_best(search, index, record)
    node.value = search.weight * node.prior * search.machine.spans[steps]
    node.visits = search.initial_visits


@routine
def initialize_children(search: Search, index: int, record: int, state: Ints, steps: int) -> bool:
    """False if no child was waiting."""
    nodes, node = search.nodes, search.nodes[index]
    waiting = 0
    for child in range(node.child, node.child + node.count):
        search.ties[waiting] = child
        waiting += nodes[child].visits == 0
    if waiting == 0:
        return False
    for number in range(_admit(search.initializer, search, waiting)):
        _initialize(search, search.ties[number], record, state, steps)
        node.value = max(node.value, nodes[search.ties[number]].value)
    return True
