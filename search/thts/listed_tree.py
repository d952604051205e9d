"""Children from a state's list of actions: flattened, or as the grounded tree with the max heuristic."""

from selector.search.thts.action_cache import COUNT, HEADER, values_of
from selector.search.thts.native import routine
from selector.search.thts.tree import CHANCE, PARTIAL, STATE, Search, add_node


@routine
def take_best(search: Search, index: int, record: int) -> None:
    """The max heuristic: a partial action is worth the best action in its part of the record."""
    node, values = search.nodes[index], search.action_cache.reals[values_of(search.action_cache, record) :]
    best = node.start
    for entry in range(node.start + 1, node.stop):
        if values[entry] > values[best]:
            best = entry
    node.prior, node.record = values[best], record + HEADER + best * search.machine.words


@routine
def branch_listed(search: Search, index: int, record: int) -> None:
    """In sorted order, the actions that agree on a partial assignment are neighbours."""
    action_cache, node = search.action_cache, search.nodes[index]
    count = action_cache.words[record + COUNT]
    start, stop = (0, count) if node.kind == STATE else (int(node.start), int(node.stop))
    partings = action_cache.words[values_of(action_cache, record) + count :]
    level = search.actions.variables
    if action_cache.factored:
        for entry in range(start + 1, stop):
            level = min(level, partings[entry])
    for entry in range(start + 1, stop + 1):
        if entry == stop or not action_cache.factored or partings[entry] == level:
            child = add_node(search, CHANCE if entry == start + 1 else PARTIAL, 0.0)
            if child == 0:
                return
            search.nodes[child].start, search.nodes[child].stop = start, entry
            take_best(search, child, record)
            start = entry
