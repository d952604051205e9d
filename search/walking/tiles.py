"""What many walkers know, stored by the tile, so that memory follows the ground covered and not the map.

A store is a numbered owner of tiles. All stores share one hash table. Tile 0 stays blank and stands for any absent one.
"""

from typing import Any, NamedTuple

import numpy as np

from selector.search.jit import inlined, kernel
from selector.search.realtime.simd import prefetch

_TILE = np.dtype(
    [
        ("key", np.int64),
        ("next", np.int32),  # in its bucket
        ("sibling", np.int32),  # of its store, or among the spare tiles
        ("visited", np.int32),  # a bit a cell
        ("walls", np.int32),  # the number of wall changes when its pruning was last valid
        ("learned", np.float64, (16,)),
        ("memory", np.float64, (16,)),
    ]
)
_TILE_WORDS, _LEARNED_WORD = _TILE.itemsize // 8, 3
_USED, _SPARE, _SPARE_COUNT, WALL_CHANGES = range(4)
_PLACE_BITS = 24
_SCRAMBLE = 0x2545F4914F6CDD1D
_NEARBY = 3 << _PLACE_BITS // 2 | 3  # the bits of a key that differ within 4 x 4 tiles
_CHEAP_BUCKETS = 1 << 14  # up to here, each tile has a bucket to itself
WINDOW_STRIDE, WINDOW_CENTRE = 4, 5


class Tiles(NamedTuple):
    """`firsts` has each store's newest tile."""

    pool: np.ndarray
    buckets: np.ndarray
    firsts: np.ndarray
    counts: np.ndarray


def no_tiles() -> Tiles:
    return Tiles(np.zeros(1, _TILE), np.zeros(1, np.int32), np.zeros(0, np.int32), np.array([1, 0, 0, 0]))


def trimmed(tiles: Tiles) -> Tiles:
    """The least from which `with_room` rebuilds them."""
    return tiles._replace(pool=tiles.pool[: tiles.counts[_USED]], buckets=np.zeros(1, np.int32))


def with_room(tiles: Tiles, stores: int, more: int) -> Tiles:
    """The same tiles, for `stores` stores and with space for `more`. Unused space is never touched, so it is free."""
    if stores > len(tiles.firsts):
        tiles = tiles._replace(firsts=np.pad(tiles.firsts, (0, stores - len(tiles.firsts))))
    used = tiles.counts[_USED]
    if room.py_func(tiles) >= more and len(tiles.buckets) > 1:
        return tiles
    pool = np.zeros(2 * (used + more), _TILE)
    pool.view(np.uint8)[: used * _TILE.itemsize] = tiles.pool[:used].view(np.uint8)
    buckets = 1 << (max(len(pool) // 8, min(len(pool), _CHEAP_BUCKETS)) + 2).bit_length()
    tiles = tiles._replace(pool=pool, buckets=np.zeros(buckets, np.int32))
    _rehash(tiles)
    return tiles


@inlined
def room(tiles: Tiles) -> int:
    return len(tiles.pool) - tiles.counts[_USED] + tiles.counts[_SPARE_COUNT]


@inlined
def place_in_tile(x: int, y: int) -> int:
    return (y + 1 & 3) * 4 + (x + 1 & 3)


@inlined
def _key(store: int, x: int, y: int) -> int:
    return store << _PLACE_BITS | (y + 1 >> 2) << _PLACE_BITS // 2 | x + 1 >> 2


@inlined
def _bucket(tiles: Tiles, key: int) -> int:
    """Those of nearby tiles lie side by side, so that a new one is seldom a miss in the cache."""
    within = key >> _PLACE_BITS // 2 - 2 & 12 | key & 3
    return ((key & ~_NEARBY) * _SCRAMBLE >> 32 ^ within) & len(tiles.buckets) - 1


@inlined
def find(tiles: Tiles, store: int, x: int, y: int) -> int:
    key = _key(store, x, y)
    index = tiles.buckets[_bucket(tiles, key)]
    while index and tiles.pool[index].key != key:
        index = tiles.pool[index].next
    return index


@inlined
def _add(tiles: Tiles, key: int) -> int:
    counts, bucket, store = tiles.counts, _bucket(tiles, key), key >> _PLACE_BITS
    index = counts[_SPARE]
    if index:
        counts[_SPARE], counts[_SPARE_COUNT] = tiles.pool[index].sibling, counts[_SPARE_COUNT] - 1
    else:
        index, counts[_USED] = counts[_USED], counts[_USED] + 1
    tile = tiles.pool[index]
    tile.key, tile.visited, tile.walls = key, 0, counts[WALL_CHANGES]
    for place in range(16):
        tile.learned[place] = tile.memory[place] = 0.0
    tile.next, tile.sibling = tiles.buckets[bucket], tiles.firsts[store]
    tiles.buckets[bucket] = tiles.firsts[store] = index
    return index


@inlined
def claim(tiles: Tiles, store: int, x: int, y: int) -> Any:
    """The tile of a cell, for writing. The caller has made sure of room."""
    return tiles.pool[find(tiles, store, x, y) or _add(tiles, _key(store, x, y))]


@inlined
def read_around(tiles: Tiles, store: int, x: int, y: int, window: np.ndarray) -> None:
    """Copy `learned` at and around a cell, into rows of WINDOW_STRIDE."""
    for top in range(y & ~3, y + 3, 4):  # of each tile, counted from the frame
        for left in range(x & ~3, x + 3, 4):
            tile = tiles.pool[find(tiles, store, left - 1, top - 1)]
            # A cell was expendable among the old walls; among the new ones it may be the only way.
            if tile.walls != tiles.counts[WALL_CHANGES]:
                tile.walls = tiles.counts[WALL_CHANGES]
                for place in range(16):
                    tile.learned[place] = abs(tile.learned[place])
            for row in range(max(top, y), min(top + 4, y + 3)):
                for column in range(max(left, x), min(left + 4, x + 3)):
                    slot = np.uintp((row - y) * WINDOW_STRIDE + column - x)
                    window[slot] = tile.learned[np.uintp((row & 3) * 4 + (column & 3))]


@inlined
def prefetch_around(tiles: Tiles, words: np.ndarray, store: int, x: int, y: int, has_buckets: bool) -> None:
    """What `read_around` will need: first the buckets, and once those are there their tiles, in the pool's `words`."""
    for corner in range(4):
        bucket = _bucket(tiles, _key(store, x + (corner & 1) * 2 - 1, y + (corner & 2) - 1))
        if has_buckets:
            first = tiles.buckets[bucket] * _TILE_WORDS
            prefetch(words, first)
            prefetch(words, first + _LEARNED_WORD + place_in_tile(x, y + (corner & 2) - 1))
            prefetch(words, first + _LEARNED_WORD + 16 + place_in_tile(x, y))
        else:
            prefetch(tiles.buckets, bucket)


@kernel
def forget(tiles: Tiles, store: int) -> None:
    while tiles.firsts[store]:
        index = tiles.firsts[store]
        tile = tiles.pool[index]
        bucket = _bucket(tiles, tile.key)
        before = tiles.buckets[bucket]
        if before == index:
            tiles.buckets[bucket] = tile.next
        else:
            while tiles.pool[before].next != index:
                before = tiles.pool[before].next
            tiles.pool[before].next = tile.next
        tiles.firsts[store], tile.sibling, tile.key = tile.sibling, tiles.counts[_SPARE], -1
        tiles.counts[_SPARE], tiles.counts[_SPARE_COUNT] = index, tiles.counts[_SPARE_COUNT] + 1


@inlined
def clear_memory(tiles: Tiles, store: int) -> None:
    index = tiles.firsts[store]
    while index:
        for place in range(16):
            tiles.pool[index].memory[place] = 0.0
        index = tiles.pool[index].sibling


@kernel
def copy_store(tiles: Tiles, source: int, target: int) -> bool:
    """False if there was no room, and then the target is blank."""
    forget(tiles, target)
    index = tiles.firsts[source]
    while index:
        if room(tiles) == 0:
            forget(tiles, target)
            return False
        old = tiles.pool[index]
        new = tiles.pool[_add(tiles, old.key + (target - source << _PLACE_BITS))]
        new.visited, new.walls, index = old.visited, old.walls, old.sibling
        for place in range(16):
            new.learned[place], new.memory[place] = old.learned[place], old.memory[place]
    return True


@kernel
def _rehash(tiles: Tiles) -> None:
    for index in range(1, tiles.counts[_USED]):
        tile = tiles.pool[index]
        if tile.key >= 0:
            bucket = _bucket(tiles, tile.key)
            tile.next, tiles.buckets[bucket] = tiles.buckets[bucket], index
