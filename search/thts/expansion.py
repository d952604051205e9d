"""The children of a decision node, in either representation.

Flattened, a state's children are its record's actions. Factored, they are the values of the first variable
that has more than one with a legal completion; variables without a choice make no node.
"""

import math

from selector.search.thts.action_cache import COUNT, FITTED
from selector.search.thts.dynamic_tree import branch_dynamic
from selector.search.thts.initializers import initialize_children
from selector.search.thts.listed_tree import branch_listed
from selector.search.thts.native import Ints, routine
from selector.search.thts.tree import CHANCE, Search


@routine
def expand(search: Search, index: int, record: int, state: Ints, steps: int) -> bool:
    """Create the node's children if it has none, and initialise all or one. False if none was waiting.

    A partial action of the dynamic tree that turns out to be complete becomes a chance node.
    """
    nodes, node = search.nodes, search.nodes[index]
    if node.count == 0:
        first = search.size
        if search.action_cache.words[record + COUNT] == FITTED:
            branch_dynamic(search, index, record, state)
        else:
            branch_listed(search, index, record)
        if search.machine.fault:
            return False
        if search.size == first:
            node.kind = CHANCE
            return True
        node.child, node.count, node.value = first, search.size - first, -math.inf
        for child in range(first, search.size):
            nodes[child].value = -math.inf
    return initialize_children(search, index, record, state, steps)
