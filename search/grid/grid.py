"""A map, and the padded flat layout in which kernels see it."""

import hashlib
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from selector.common.errors import InputError
from selector.common.sources import as_text

Point = tuple[int, int]

MAX_SIDE = 8192
MAX_COST = 1000
DIRECTIONS = ("NW", "N", "NE", "E", "SE", "S", "SW", "W")
DX = np.array([-1, 0, 1, 1, 1, 0, -1, -1])
DY = np.array([-1, -1, -1, 0, 1, 1, 1, 0])
STRAIGHT_MOVES = 0b10101010
SQRT2 = math.sqrt(2)
MOVE_COSTS = np.where(DX * DY != 0, SQRT2, 1.0)


def check_size(width: int, height: int, origin: object) -> None:
    if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE):
        raise InputError(
            f"{origin}: a map of {width} x {height} cells is outside the limit. "
            f"Each side must be 1 to {MAX_SIDE} cells."
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """`free[y, x]` is true on open land. (0, 0) is the top left.

    `water`, if the map has any, is a second terrain: a walk that starts on it stays on it, and no other enters it.
    With `costs`, a move costs its length times the mean of its two cells' costs, which are 1 to 1000.
    They are None if no open cell costs more than 1. A wall keeps a cost in that range, for when it is cleared.
    Without `diagonals`, moves go to four neighbours.
    """

    free: np.ndarray
    name: str = "map"
    water: np.ndarray | None = None
    costs: np.ndarray | None = None
    diagonals: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", as_text(self.name))
        object.__setattr__(self, "free", as_mask(self.free, self.name))
        if self.water is not None:
            water = as_mask(self.water, self.name)
            if water.shape != self.free.shape or (water & self.free).any():
                raise InputError(f"{self.name}: water must have the map's shape, and lie on no free cell.")
            object.__setattr__(self, "water", water if water.any() else None)
        if self.costs is not None:
            object.__setattr__(self, "costs", as_costs(self.costs, self.open, self.name))
        if self.diagonals not in (True, False):
            raise InputError(f"{self.name}: diagonals is True or False, not {self.diagonals!r}.")
        object.__setattr__(self, "diagonals", bool(self.diagonals))

    def __reduce__(self) -> tuple[type, tuple]:
        # Cached tables are cheaper to rebuild than to send.
        return Grid, (self.free, self.name, self.water, self.costs, self.diagonals)

    @property
    def width(self) -> int:
        return self.free.shape[1]

    @property
    def height(self) -> int:
        return self.free.shape[0]

    @property
    def stride(self) -> int:
        return self.width + 2

    @property
    def open(self) -> np.ndarray:
        """Land and water."""
        return self.free if self.water is None else self.free | self.water

    @property
    def ordinary(self) -> bool:
        """Whether the benchmarks' rules hold: eight moves, each costing its length."""
        return self.diagonals and self.costs is None

    @cached_property
    def cheapest(self) -> float:
        """The lowest cost of an open cell."""
        return 1.0 if self.costs is None else float(self.costs[self.open].min())

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the land with its costs and moves, whatever the map is called. Labels and models know it by this.

        Water counts only where it is all there is to walk on.
        """
        content = f"{self.width}x{self.height}".encode() + np.packbits(self.free).tobytes()
        if self.water is not None and not self.land.moves.any():
            content += np.packbits(self.water).tobytes()
        if self.costs is not None:
            content += b"costs" + self.costs[self.open].astype("<f8").tobytes()
        if not self.diagonals:
            content += b"four moves"
        return hashlib.sha256(content).hexdigest()[:16]

    @property
    def land(self) -> "Grid":
        """The map as a walk on land meets it, with water as wall."""
        return self if self.water is None else self._terrains[0]

    @property
    def waters(self) -> "Grid":
        """The map as a walk on water meets it, with land as wall."""
        return self._terrains[1]

    @cached_property
    def _terrains(self) -> tuple["Grid", "Grid"]:
        water = np.zeros_like(self.free) if self.water is None else self.water
        return replace(self, water=None), replace(self, free=water, water=None)

    def on_water(self, points: np.ndarray | Point) -> np.ndarray:
        """For (x, y) points inside the map."""
        x, y = np.asarray(points).T
        return np.zeros(np.shape(x), bool) if self.water is None else self.water[y, x]

    def terrain_at(self, point: Point) -> "Grid":
        return self.waters if self.on_water(point) else self.land

    def same_cells(self, other: "Grid") -> bool:
        return (
            np.array_equal(self.free, other.free)
            and np.array_equal(self.open, other.open)
            and self.fingerprint == other.fingerprint
        )

    @cached_property
    def moves(self) -> np.ndarray:
        """For each padded flat cell, one bit for each of DIRECTIONS that can be taken from it."""
        if self.water is not None:
            return self.land.moves | self.waters.moves
        return np.pad(move_masks(np.pad(self.free, 1), self.diagonals), 1).ravel()

    @cached_property
    def flat_costs(self) -> np.ndarray | None:
        """`costs` for each padded flat cell."""
        return None if self.costs is None else np.pad(self.costs, 1, constant_values=1).ravel()

    @cached_property
    def offsets(self) -> np.ndarray:
        return DY * self.stride + DX

    def cells(self, points: np.ndarray | Point) -> np.ndarray:
        """Padded flat indices of (x, y) points."""
        points = np.asarray(points, dtype=np.int64)
        return (points[..., 1] + 1) * self.stride + points[..., 0] + 1

    def points(self, cells: np.ndarray) -> np.ndarray:
        y, x = np.divmod(cells, self.stride)
        return np.stack([x - 1, y - 1], axis=-1)

    def regions(self) -> np.ndarray:
        """A number for each cell that is equal between cells joined by a path, and 0 on walls."""
        from scipy import ndimage

        # A diagonal needs both cells beside it, so it joins nothing that straight moves don't.
        regions, count = ndimage.label(self.free)
        if self.water is not None:
            regions[self.water] = count + ndimage.label(self.water)[0][self.water]
        return regions

    @cached_property
    def _kept_regions(self) -> np.ndarray:
        return self.regions()

    def joins(self, start: Point, goal: Point) -> bool:
        """Whether a path leads from one free cell to another. Only the first question costs anything."""
        return bool(self._kept_regions[start[1], start[0]] == self._kept_regions[goal[1], goal[0]])

    def contains(self, point: Point) -> bool:
        return 0 <= point[0] < self.width and 0 <= point[1] < self.height

    def is_free(self, point: Point) -> bool:
        return self.contains(point) and bool(self.free[point[1], point[0]] or self.on_water(point))

    def scaled(self, width: int, height: int, origin: object) -> "Grid":
        check_size(width, height, origin)
        rows = np.arange(height) * self.height // height
        columns = np.arange(width) * self.width // width
        picks = np.ix_(rows, columns)
        water, costs = (None if cells is None else cells[picks] for cells in (self.water, self.costs))
        return replace(self, free=self.free[picks], water=water, costs=costs)

    def endpoints(self, start: Sequence[int], goal: Sequence[int]) -> tuple[Point, Point]:
        """The start and goal as points, once both are known to be on land, or both on water."""
        start, goal = as_point(start, "start"), as_point(goal, "goal")
        swapped = self.is_free((start[1], start[0])) and self.is_free((goal[1], goal[0]))
        cure = "x and y may be swapped" if swapped else "Choose a free cell"
        start, goal = self.free_point(start, "start", cure), self.free_point(goal, "goal", cure)
        if self.water is not None and self.on_water(start) != self.on_water(goal):
            role, (x, y) = ("start", start) if self.on_water(start) else ("goal", goal)
            raise InputError(
                f"{self.name}: the {role} {x},{y} is on water, and no path leads between water and land. "
                "Choose both cells on land, or both on water."
            )
        return start, goal

    def free_point(self, value: Sequence[int], role: str, cure: str = "Choose a free cell") -> Point:
        point = as_point(value, role)
        if not self.is_free(point):
            where = "in a wall" if self.contains(point) else f"outside the {self.width} x {self.height} map"
            raise InputError(
                f"{self.name}: the {role} {point[0]},{point[1]} is {where}. "
                f"{cure}: x is the column and y the row, from 0,0 at the top left."
            )
        return point


def as_plane(array: np.ndarray, origin: object) -> np.ndarray:
    try:
        cells = np.asarray(array.filled(0) if isinstance(array, np.ma.MaskedArray) else array)
    except ValueError:
        raise InputError(f"{origin}: a map is a 2-D array, with rows of one length.") from None
    if cells.ndim != 2 or cells.dtype.kind not in "biuf":
        raise InputError(
            f"{origin}: a map is a 2-D array of booleans or numbers, not {cells.dtype} of shape {cells.shape}."
        )
    check_size(cells.shape[1], cells.shape[0], origin)
    # Pillow stores True as 255, and copying booleans would keep that.
    return cells.view(np.uint8) != 0 if cells.dtype == bool else cells


def as_mask(array: np.ndarray, origin: object) -> np.ndarray:
    """A read-only copy in row order whose bytes are 0 and 1, as kernels and byte views assume."""
    cells = as_plane(array, origin)
    if cells.dtype != bool and (
        (top := float(cells.max())) not in (0, 1, 255, 65535) or ((cells != 0) & (cells != top)).any()
    ):
        values = np.unique(cells)
        raise InputError(
            f"{origin}: cells must be 0 for a wall and 1 or 255 for free ground, but hold "
            f"{', '.join(f'{value:g}' for value in values[:5])}{' and more' * (len(values) > 5)}. "
            "Pass a comparison, such as `array > 0`, or name the walls' values with --wall."
        )
    mask = np.not_equal(cells, 0, order="C")
    mask.flags.writeable = False
    return mask


def as_costs(array: np.ndarray, open_cells: np.ndarray, origin: object) -> np.ndarray | None:
    """A read-only copy as doubles in row order, or None if every open cell costs 1."""
    try:
        costs: np.ndarray = np.array(np.ma.filled(np.ma.asarray(array, float), 1.0), order="C")
    except (TypeError, ValueError):
        raise InputError(f"{origin}: costs are a 2-D array of numbers, with rows of one length.") from None
    if costs.shape != open_cells.shape:
        turned = " Rows and columns are swapped: transpose them." * (costs.shape[::-1] == open_cells.shape)
        raise InputError(
            f"{origin}: the costs have the shape {costs.shape}, but the map has {open_cells.shape[0]} rows and "
            f"{open_cells.shape[1]} columns.{turned or ' Give one cost a cell.'}"
        )
    outside = ~((costs >= 1) & (costs <= MAX_COST))
    if (wrong := outside & open_cells).any():
        y, x = np.unravel_index(wrong.argmax(), wrong.shape)
        raise InputError(
            f"{origin}: the cell {x},{y} costs {costs[y, x]:g}, but costs must be 1 to {MAX_COST}. "
            "Scale them so that the cheapest ground costs 1, as --costs FILE=10 does, and make impassable cells walls."
        )
    costs[outside] = 1.0
    costs.flags.writeable = False
    return costs if ((costs > 1) & open_cells).any() else None


def as_point(value: Sequence[int], role: str) -> Point:
    try:
        x, y = value
        return operator.index(x), operator.index(y)
    except (TypeError, ValueError):
        raise InputError(f"The {role} must be two whole numbers (x, y), not {value!r}.") from None


def move_masks(framed: np.ndarray, diagonals: bool = True) -> np.ndarray:
    """Move bits for the cells inside a one-cell frame: [h + 2, w + 2] booleans give [h, w] bytes."""
    height, width = framed.shape[0] - 2, framed.shape[1] - 2

    def shifted(dx: int, dy: int) -> np.ndarray:
        return framed[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]

    masks = np.zeros((height, width), np.uint8)
    for bit, (dx, dy) in enumerate(zip(DX, DY, strict=True)):
        allowed = shifted(dx, dy) & shifted(dx, 0) & shifted(0, dy)
        masks += allowed.view(np.uint8) * np.uint8(1 << bit)
    return masks * shifted(0, 0) & np.uint8(0xFF if diagonals else STRAIGHT_MOVES)
