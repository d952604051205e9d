"""A cache of fixed size from 64-bit keys to numbers. When a key's slots are taken, it evicts one."""

import math

import numpy as np

from selector.search.thts.native import Ints, Reals, Struct, routine

PROBES = 4


class HashTable(Struct):
    mask: int
    keys: Ints  # [2 * slot]; zero marks a free slot
    values: Reals  # [2 * slot + 1] of the same memory, so that a look-up touches one cache line
    entries: int


def make_table(size: int) -> HashTable:
    """The largest table within `size` bytes."""
    slots = 1 << max(size // 16, PROBES).bit_length() - 1
    memory = np.full(2 * slots, 0)  # written now: random first touches would cost a decision its time
    return HashTable(mask=slots - 1, keys=memory, values=memory.view(np.float64))


def clear(table: HashTable) -> None:
    table.keys.fill(0)
    table.entries = 0


@routine
def _place(table: HashTable, key: int) -> int:
    home = key & table.mask
    for probe in range(PROBES):
        place = 2 * (home ^ probe)
        if table.keys[place] == key or table.keys[place] == 0:
            return place
    return 2 * home


@routine
def look_up(table: HashTable, key: int) -> float:
    """NaN if absent."""
    place = _place(table, key)
    return table.values[place + 1] if table.keys[place] == key else math.nan


@routine
def remember(table: HashTable, key: int, value: float) -> None:
    place = _place(table, key)
    table.entries += table.keys[place] == 0
    table.keys[place] = key
    table.values[place + 1] = value
