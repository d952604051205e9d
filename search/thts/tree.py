"""The search tree as one array of nodes, and everything else that a search keeps."""

import numpy as np

from selector.search.thts.action_cache import ActionCache
from selector.search.thts.actions import Actions
from selector.search.thts.hash_table import HashTable
from selector.search.thts.heuristics import Heuristic
from selector.search.thts.machine import Fault, Machine
from selector.search.thts.native import Ints, Reals, Records, Struct, routine

# Kinds of node. A state is the root of an action tree, whose inner nodes are partial actions. Both are
# decision nodes. A complete action is the first of a chain of chance nodes, one for each uncertain fluent.
STATE, PARTIAL, CHANCE = range(3)

NODE = np.dtype(
    [
        ("value", np.float64),  # the reward to come; -inf for an action that awaits its initialisation
        ("prior", np.float64),  # an outcome's probability, or an action's heuristic value
        ("visits", np.int32),
        ("child", np.int32),  # a decision node's children are adjacent, a chance node's are linked
        ("count", np.int32),  # of children, or of possible outcomes
        ("sibling", np.int32),  # the next outcome; for an action, the probability of the outcomes met
        ("record", np.int32),  # in the arena: a state's record, or an action's best completion
        ("start", np.int32),  # an outcome's number; an action's first record entry, or its assigned levels
        ("stop", np.int32),  # an action's end in the record; a state's luck
        ("kind", np.int16),
        ("solved", np.bool_),
    ],
    align=True,
)

# A node on a trial's path. Chance nodes say what the step adds; states say where to cache their value.
STEP = np.dtype(
    [("node", "i8"), ("key", "i8"), ("steps", "i8"), ("reward", "f8"), ("discount", "f8"), ("was", "f8")]
)

TABULATED_VISITS = 4096
CERTAIN = 2**30  # a probability of 1, as a whole number


class Search(Struct):
    machine: Machine
    actions: Actions
    heuristic: Heuristic
    action_cache: ActionCache
    solved: HashTable
    deepest_solved: int  # the most steps to go of any state in `solved`
    # Ingredients, by their positions in their registries.
    selection: int
    outcomes: int
    backup: int
    initializer: int
    recommendation: int
    gradual: bool  # the initializer may leave children waiting for a later visit
    shares_luck: bool
    exploration: float
    weight: float
    initial_visits: int
    new_nodes: int
    reward_is_certain: bool
    # The tree.
    nodes: Records
    capacity: int
    size: int
    root_state: Ints
    steps: int
    luck: int  # of the root, from which shared draws and the samples of progressive widening come
    # The current trial.
    state_luck: int  # of the last state on the path
    states: Ints  # two, which take turns
    path: Records
    length: int
    assigned: int  # levels of the dynamic tree that `actions` holds, or -1 if it is not at this state
    potential: float  # of those levels
    ties: Ints
    boxes: Ints
    spreads: Reals  # [visits]: one over the square root
    lock_credit: int
    # Statistics of this search.
    trials: int
    explorations: int


@routine
def add_node(search: Search, kind: int, prior: float) -> int:
    """Zero, with a fault, if the tree is full."""
    if search.size == search.capacity:
        search.machine.fault = Fault.FULL
        return 0
    node = search.nodes[search.size]
    node.value, node.prior, node.kind, node.solved = 0.0, prior, kind, False
    node.visits = node.child = node.count = node.sibling = node.record = node.start = node.stop = 0
    search.size += 1
    return search.size - 1


@routine
def push(search: Search, node: int, reward: float, discount: float) -> None:
    step = search.path[search.length]
    step.node, step.reward, step.discount = node, reward, discount
    search.length += 1
