"""A map at every halving of its resolution, so that a pixel costs the same at any zoom."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from selector.search.grid.grid import Grid
from selector.search.jit import inlined, kernel

FRACTION_BITS = 8
ONE = 1 << FRACTION_BITS
_DARKEST = 32  # keeps the dearest ground apart from wall


class Pyramid(NamedTuple):
    """`texels` holds the levels one below the other, each framed by wall: 0 for wall, and `shade` for ground.

    A level's place follows from its number by arithmetic alone, which lets `locate` run on vectors.
    """

    texels: np.ndarray
    width: int
    height: int
    top_level: int


_pyramids: WeakKeyDictionary[Grid, Pyramid] = WeakKeyDictionary()


def pyramid_of(grid: Grid) -> Pyramid:
    if grid not in _pyramids:
        _pyramids[grid] = _build(grid)
    return _pyramids[grid]


def private_pyramid(grid: Grid) -> Pyramid:
    """One that `repaint` may change."""
    shared = pyramid_of(grid)
    return shared._replace(texels=shared.texels.copy())


def shade(costs: np.ndarray | float) -> np.ndarray:
    """255 at a cost of 1, and darker for dearer ground: 190 at 2, 103 at 10 and 39 at 1000."""
    return np.rint(_DARKEST + (255 - _DARKEST) / np.sqrt(costs)).astype(np.uint8)


def shades_of(grid: Grid) -> np.ndarray:
    """The finest level, [height, width]."""
    return grid.free.view(np.uint8) * shade(1.0 if grid.costs is None else grid.costs)


def _build(grid: Grid) -> Pyramid:
    top_level = (max(grid.width, grid.height) - 1).bit_length()
    texels = np.zeros((_first_row.py_func(grid.height, top_level + 1) + 1, grid.width + 4), np.uint8)
    level = shades_of(grid)
    for number in range(top_level + 1):
        texels[_first_row.py_func(grid.height, number) + 1 :, 1:][: level.shape[0], : level.shape[1]] = level
        even = np.pad(level, [(0, side % 2) for side in level.shape]).astype(np.uint16)
        level = (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2] + 2) // 4
    return Pyramid(texels.ravel(), grid.width, grid.height, top_level)


@inlined
def _first_row(height: int, level: int) -> int:
    return 2 * height - (2 * height >> level) + 4 * level


@kernel
def repaint(pyramid: Pyramid, x: int, y: int, value: int) -> None:
    """Give a cell inside the map of a `private_pyramid` a new `shade`, or 0 for wall. It writes a texel a level."""
    texels, stride, mean = pyramid.texels, pyramid.width + 4, np.int64(value)
    for level in range(pyramid.top_level + 1):
        origin = (_first_row(pyramid.height, level) + 1) * stride + 1
        column, row = x >> level, y >> level
        texels[origin + row * stride + column] = mean
        upper = origin + (row & -2) * stride + (column & -2)
        lower = upper + stride
        mean = np.int64(texels[upper] + texels[upper + 1] + texels[lower] + texels[lower + 1] + 2) // 4


@inlined
def locate(pyramid: Pyramid, level: int, x: float, y: float) -> int:
    """A texel and the point's place between it and the next ones, packed for `blend`."""
    level = min(max(level, 0), pyramid.top_level)
    u = min(max((int((x + 0.5) * ONE) >> level) + ONE // 2, 0), ((pyramid.width >> level) + 2) * ONE)
    v = min(max((int((y + 0.5) * ONE) >> level) + ONE // 2, 0), ((pyramid.height >> level) + 2) * ONE)
    texel = (_first_row(pyramid.height, level) + (v >> FRACTION_BITS)) * (pyramid.width + 4) + (
        u >> FRACTION_BITS
    )
    return (texel * ONE + (v & ONE - 1)) * ONE + (u & ONE - 1)


@inlined
def blend(pyramid: Pyramid, place: int) -> int:
    right, down, upper = place & ONE - 1, place >> FRACTION_BITS & ONE - 1, place >> 2 * FRACTION_BITS
    texels, lower = pyramid.texels, upper + pyramid.width + 4
    above = texels[np.uintp(upper)] * (ONE - right) + texels[np.uintp(upper + 1)] * right
    below = texels[np.uintp(lower)] * (ONE - right) + texels[np.uintp(lower + 1)] * right
    return above * (ONE - down) + below * down + ONE * ONE // 2 >> 2 * FRACTION_BITS


@inlined
def sample(pyramid: Pyramid, level: int, x: float, y: float) -> int:
    """The mean shade, 0 to 255, within about 2**level cells of a point. Outside the map is wall."""
    return blend(pyramid, locate(pyramid, level, x, y))
