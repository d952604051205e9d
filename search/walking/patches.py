"""A map whose walls change, and a coarse graph of it that follows each change from nearby.

The map is cut into square sectors. A patch is a connected piece of one sector, and a region is all the patches that
paths join. A diagonal needs both cells beside it, so it joins nothing that straight moves don't.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from selector.search.grid.grid import DX, DY, Grid
from selector.search.jit import inlined, kernel
from selector.search.walking.records import Ground

trailing_zeros: Any = numbers.trailing_zeros

WALL, LAND, WATER = range(3)
SIDE = 16
_STRAIGHT = (1, 3, 5, 7)  # directions
_REGIONS, _RACES, _MOST = range(3)  # counts so far, and the most patches that a sector has had

_PATCH = np.dtype(
    [
        ("exits", np.uint16, (4,)),  # for each straight direction, a bit a cell of that edge
        ("region", np.int64),
        ("raced", np.int64),
        ("cost", np.float32),  # the harmonic mean, since paths keep to the cheaper cells
        # Of the last search over patches that came here: at what cost and where it entered, and where it entered
        # the patch before.
        ("mark", np.uint32),
        ("entry_cost", np.float32),
        *((name, np.int16) for name in ("entry_x", "entry_y", "before_x", "before_y")),
    ]
)
SEARCH_FIELDS = list(_PATCH.fields or ())[3:]


class Patches(NamedTuple):
    """`terrain` and `labels` are over padded flat cells. A patch's number is label x `sectors` + sector.

    `gaps` and `lists` are scratch.
    """

    terrain: np.ndarray
    labels: np.ndarray
    records: np.ndarray
    counts: np.ndarray
    gaps: np.ndarray
    lists: np.ndarray
    stride: int
    across: int
    sectors: int


def patches_of(grid: Grid, ground: Ground) -> Patches:
    terrain = np.pad(grid.free.view(np.uint8) if grid.water is None else grid.free + WATER * grid.water, 1)
    across, down = -(-grid.width // SIDE), -(-grid.height // SIDE)
    patches = Patches(
        terrain.astype(np.uint8).ravel(),
        np.zeros(terrain.size, np.uint8),
        np.zeros(0, _PATCH),
        np.zeros(3, np.int64),
        np.empty((4 * SIDE, 5), np.int64),
        np.empty((2, 0), np.int32),
        grid.stride,
        across,
        across * down,
    )
    return rebuilt(patches, ground)


def rebuilt(patches: Patches, ground: Ground) -> Patches:
    """From `terrain` alone."""
    _label_all(patches)
    patches = _with_room(patches._replace(records=patches.records[:0]))
    _describe_all(patches, ground)
    return patches


def with_cell(patches: Patches, ground: Ground, x: int, y: int, kind: int) -> Patches:
    """A wall becomes ground, or the reverse. `ground.moves` follows."""
    _change_cell(patches, ground, x, y, kind)
    return _with_room(patches)


def _with_room(patches: Patches) -> Patches:
    needed = (patches.counts[_MOST] + 3) * patches.sectors  # one wall splits a patch in four at most
    if len(patches.records) >= needed:
        return patches
    records = np.zeros(needed + 8 * patches.sectors, _PATCH)  # what is never touched takes no memory
    records.view(np.uint8)[: patches.records.nbytes] = patches.records.view(np.uint8)
    return patches._replace(records=records, lists=np.empty((2, len(records)), np.int32))


@inlined
def cell_at(stride: int, x: int, y: int) -> Any:
    return np.uintp((y + 1) * stride + x + 1)


@inlined
def patch_at(patches: Patches, x: int, y: int) -> int:
    sector = (y >> 4) * patches.across + (x >> 4)
    return patches.labels[cell_at(patches.stride, x, y)] * patches.sectors + sector


@inlined
def region_at(patches: Patches, x: int, y: int) -> int:
    """0 in a wall."""
    is_wall = patches.terrain[cell_at(patches.stride, x, y)] == WALL
    return 0 if is_wall else patches.records[patch_at(patches, x, y)].region


@inlined
def _bounds(patches: Patches, sector: int) -> tuple[int, int, int, int]:
    """Left and top, and just past the right and the bottom."""
    left, top = sector % patches.across * SIDE, sector // patches.across * SIDE
    height = len(patches.terrain) // patches.stride - 2
    return left, top, min(left + SIDE, patches.stride - 2), min(top + SIDE, height)


@inlined
def find_gaps(patches: Patches, patch: int) -> int:
    """Count a patch's openings. Each row of `gaps` gets the next patch, and x and y of the first and last cell."""
    sector, count = np.int64(np.uint32(patch) % np.uint32(patches.sectors)), 0
    row = np.int64(np.uint32(sector) // np.uint32(patches.across))
    left, top = (sector - row * patches.across) * SIDE, row * SIDE
    for side in range(4):
        bits, upright = np.int64(patches.records[patch].exits[side]), side & 1
        x, y = left + (0, SIDE, 0, -1)[side], top + (-1, 0, SIDE, 0)[side]
        while bits:
            first = trailing_zeros(bits)
            bits += 1 << first  # carries past the run
            last = trailing_zeros(bits) - 1
            bits &= bits - 1
            gap, count = patches.gaps[count], count + 1
            gap[1], gap[2] = x + first * (1 - upright), y + first * upright
            gap[3], gap[4] = x + last * (1 - upright), y + last * upright
            gap[0] = patch_at(patches, gap[1], gap[2])
    return count


@kernel
def _label(patches: Patches, sector: int) -> None:
    """Number a sector's patches in the order of their first cells."""
    left, top, right, bottom = _bounds(patches, sector)
    terrain, stride, parents, count = patches.terrain, patches.stride, np.empty(SIDE * SIDE, np.int64), 0
    for y in range(top, bottom):
        for x in range(left, right):
            cell, place = (y + 1) * stride + x + 1, (y - top) * SIDE + x - left
            own = terrain[cell]
            beside = x > left and terrain[cell - 1] == own
            parents[place] = parents[place - 1] if beside else place
            if (
                y > top
                and terrain[cell - stride] == own
                and not (beside and terrain[cell - stride - 1] == own)
            ):
                first, second = place, place - SIDE
                while parents[first] != first:
                    first = parents[first]
                while parents[second] != second:
                    second = parents[second]
                parents[max(first, second)] = min(first, second)
    for y in range(top, bottom):
        for x in range(left, right):
            cell, place = (y + 1) * stride + x + 1, (y - top) * SIDE + x - left
            patches.labels[cell] = 0
            if terrain[cell] != WALL:  # a parent comes earlier, and by now holds its label
                is_first = parents[place] == place
                parents[place] = count if is_first else parents[parents[place]]
                patches.labels[cell], count = parents[place], count + is_first
    patches.counts[_MOST] = max(patches.counts[_MOST], count)


@kernel
def _describe(patches: Patches, ground: Ground, sector: int, regions: np.ndarray) -> None:
    """Fill the records of a labelled sector. `regions` has those of its cells."""
    left, top, right, bottom = _bounds(patches, sector)
    terrain, stride, sizes, count = patches.terrain, patches.stride, np.zeros((SIDE * SIDE, 2)), 0
    for y in range(top, bottom):
        for x in range(left, right):
            cell = (y + 1) * stride + x + 1
            if terrain[cell] == WALL:
                continue
            label = patches.labels[cell]
            patch = patches.records[label * patches.sectors + sector]
            if label == count:
                patch.exits[:] = 0
                patch.region, patch.mark, count = regions[y - top, x - left], 0, count + 1
            sizes[label, 0] += 1
            sizes[label, 1] += 1 / ground.costs[cell] if len(ground.costs) else 1
            edges = y == top, x == right - 1, y == bottom - 1, x == left
            for side in range(4):
                direction = 2 * side + 1
                if edges[side] and terrain[cell + DY[direction] * stride + DX[direction]] == terrain[cell]:
                    patch.exits[side] |= 1 << (y - top if side & 1 else x - left)
    for label in range(count, patches.counts[_MOST]):  # those that are gone
        if patches.records[label * patches.sectors + sector].mark:
            patches.records[label * patches.sectors + sector].mark = 0
    for label in range(count):
        patches.records[label * patches.sectors + sector].cost = sizes[label, 0] / sizes[label, 1]


@kernel
def _paint(patches: Patches, patch: int, region: int) -> None:
    """Give a region to a patch and all that are joined to it."""
    records, todo = patches.records, patches.lists[0]
    todo[0], count = patch, int(records[patch].region != region)
    records[patch].region = region
    while count:
        count -= 1
        for gap in range(find_gaps(patches, todo[count])):
            other = patches.gaps[gap, 0]
            if records[other].region != region:
                records[other].region, todo[count], count = region, other, count + 1


@kernel
def _smaller_side(patches: Patches, first: int, second: int) -> int:
    """Flood from two patches in turns. Gives the one that runs out first, or -1 if they meet."""
    records, lists, done, ends = patches.records, patches.lists, 0, np.ones(2, np.int64)
    patches.counts[_RACES] += 2
    race, lists[0, 0], lists[1, 0] = patches.counts[_RACES], first, second
    records[first].raced, records[second].raced = race, race + 1
    while first != second:
        for side in range(2):
            if done == ends[side]:
                return lists[side, 0]
            for gap in range(find_gaps(patches, lists[side, done])):
                other = patches.gaps[gap, 0]
                if records[other].raced == race + 1 - side:
                    return -1
                if records[other].raced != race + side:
                    records[other].raced, lists[side, ends[side]] = race + side, other
                    ends[side] += 1
        done += 1
    return -1


@inlined
def _new_region(patches: Patches) -> int:
    patches.counts[_REGIONS] += 1
    return patches.counts[_REGIONS]


@kernel
def _label_all(patches: Patches) -> None:
    for sector in range(patches.sectors):
        _label(patches, sector)


@kernel
def _describe_all(patches: Patches, ground: Ground) -> None:
    unknown = np.full((SIDE, SIDE), -1)
    for sector in range(patches.sectors):
        _describe(patches, ground, sector, unknown)
    for patch in range(patches.counts[_MOST] * patches.sectors):
        if patches.records[patch].region < 0:
            _paint(patches, patch, _new_region(patches))


@inlined
def _mend_moves(ground: Ground, terrain: np.ndarray, changed: int) -> None:
    stride = ground.stride
    for row in range(changed - stride, changed + stride + 1, stride):
        for cell in range(row - 1, row + 2):
            own, bits = terrain[cell], 0
            for direction in range(8 if own != WALL else 0):
                across, down = cell + DX[direction], cell + DY[direction] * stride
                is_open = terrain[across] == terrain[down] == terrain[down + DX[direction]] == own
                if is_open and (ground.diagonals or DX[direction] * DY[direction] == 0):
                    bits |= 1 << direction
            ground.moves[cell] = bits


@kernel
def _change_cell(patches: Patches, ground: Ground, x: int, y: int, kind: int) -> None:
    terrain, records, cell = patches.terrain, patches.records, (y + 1) * patches.stride + x + 1
    own, near, count = max(kind, terrain[cell]), np.empty((5, 2), np.int64), 0
    for direction in _STRAIGHT:
        if terrain[cell + DY[direction] * patches.stride + DX[direction]] == own:
            near[count, 0], near[count, 1], count = x + DX[direction], y + DY[direction], count + 1
    near[count, 0], near[count, 1], joined = x, y, _new_region(patches)
    if kind != WALL and count:  # the regions around it become the largest of them
        largest = patch_at(patches, near[0, 0], near[0, 1])
        for index in range(1, count):
            other = patch_at(patches, near[index, 0], near[index, 1])
            if records[other].region != records[largest].region:
                largest = other if _smaller_side(patches, largest, other) == largest else largest
        joined = records[largest].region
        for index in range(count):
            _paint(patches, patch_at(patches, near[index, 0], near[index, 1]), joined)
    terrain[cell], regions = kind, np.empty((SIDE, SIDE), np.int64)
    _mend_moves(ground, terrain, cell)
    for index in range(count + 1):
        sector = patch_at(patches, near[index, 0], near[index, 1]) % patches.sectors
        if index == count or near[index, 0] >> 4 != x >> 4 or near[index, 1] >> 4 != y >> 4:
            left, top, right, bottom = _bounds(patches, sector)
            for row in range(top, bottom):
                for column in range(left, right):
                    is_changed = column == x and row == y
                    regions[row - top, column - left] = (
                        joined if is_changed else region_at(patches, column, row)
                    )
            _label(patches, sector)
            _describe(patches, ground, sector, regions)
    for index in range(count if kind == WALL else 0):
        for earlier in range(index):
            first = patch_at(patches, near[index, 0], near[index, 1])
            second = patch_at(patches, near[earlier, 0], near[earlier, 1])
            if records[first].region == records[second].region:
                cut_off = _smaller_side(patches, first, second)
                if cut_off >= 0:
                    _paint(patches, cut_off, _new_region(patches))
