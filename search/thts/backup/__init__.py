"""Backups along a trial's path, with solve labels and the cache of solved states.

A decision node is worth its best child. Each backup updates the chance node at a position of the path, given
the trial's return from there.
"""

import math

from selector.search.thts.backup import anchored_bellman, max_monte_carlo, monte_carlo, partial_bellman
from selector.search.thts.hash_table import remember
from selector.search.thts.native import routine, switch
from selector.search.thts.tree import CHANCE, STATE, Search

BACKUPS = {
    "monte-carlo": monte_carlo.update,
    "max-monte-carlo": max_monte_carlo.update,
    "partial-bellman": partial_bellman.update,
    "anchored-bellman": anchored_bellman.update,
}
_update = switch(BACKUPS)


@routine
def back_up(search: Search, tip: int) -> None:
    nodes = search.nodes
    below, result = tip, nodes[tip].value
    for position in range(search.length - 1, -1, -1):
        step = search.path[position]
        node = nodes[step.node]
        node.visits += 1
        if node.kind == CHANCE:
            result = step.reward + step.discount * result
            _update(search.backup, search, position, result)
        elif nodes[below].solved or step.was >= node.value > nodes[below].value:
            best, all_solved = -math.inf, True
            for child in range(node.child, node.child + node.count):
                best = max(best, nodes[child].value)
                all_solved &= nodes[child].solved
            node.value, node.solved = best, all_solved
            if all_solved and node.kind == STATE:
                remember(search.solved, step.key, best)
                search.deepest_solved = max(search.deepest_solved, step.steps)
        else:  # the best child is still the best, or has been overtaken by this one
            node.value = max(node.value, nodes[below].value)
        below = step.node
