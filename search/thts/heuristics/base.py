"""What the heuristics work with."""

import numpy as np

from selector.search.thts.actions import Actions
from selector.search.thts.hash_table import HashTable
from selector.search.thts.machine import Machine
from selector.search.thts.native import Ints, Reals, Records, Struct

SIGNIFICANT = 1e-9

# One level of the depth-first search: its actions are stack[next:end], in actions.
FRAME = np.dtype([("key", "i8"), ("next", "i8"), ("end", "i8"), ("best", "f8"), ("reward", "f8")])


class Field(Struct):
    machine: Machine
    step: int  # address
    budget: int  # calls of it for one estimate
    starts: Ints  # [fluent]: its first place in a vector of means
    lows: Ints  # [fluent]: the value that this place stands for
    is_real: Ints  # [fluent]
    atom_count: int
    means: Reals  # [3, place, lane]: the state, and two vectors that take turns


class Heuristic(Struct):
    actions: Actions
    kind: int
    budget: int  # evaluations for one state
    idle_is_best: bool  # for the immediate reward, where it is legal
    memo: HashTable  # values under the most likely outcomes, by state and depth
    states: Ints  # [depth * width]
    frames: Records
    stack: Ints
    stack_size: int  # in actions
    deeper: Reals
    field: Field
    depth: int  # how far the last estimate looked
    runs: int
    depths: int
