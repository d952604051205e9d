"""Where each pixel of a goal-aligned image looks, with the start at (0, 0) and the goal at (1, 0).

A view is a shape's name followed by its numbers. Points are complex numbers, with y downward.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

View = tuple[Any, ...]


def view_points(view: View, size: int) -> np.ndarray:
    """[size, size, 3]: along, across, and log2 of the pixel's width. Upside down, it is the mirror image."""
    shape, *numbers = view
    ticks = (np.arange(size) + 0.5) / size * 2 - 1
    u, v, step = ticks[None, :], ticks[:, None], 1e-6
    points = _SHAPES[shape](u, v, *numbers)
    right, down = (_SHAPES[shape](*moved, *numbers) - points for moved in ((u + step, v), (u, v + step)))
    width = np.sqrt(np.abs(right) * np.abs(down)) / step * 2 / size
    return np.stack([points.real, points.imag, np.log2(width)], axis=-1)


def view_places(view: View, points: np.ndarray) -> np.ndarray:
    """Where points appear in the image, as u + iv. Those that it shows have both between -1 and 1."""
    shape, *numbers = view
    with np.errstate(divide="ignore", invalid="ignore"):  # a bipolar view has the start and goal at infinity
        return _INVERSES[shape](points, *numbers)


def _square(u: np.ndarray, v: np.ndarray, centre: float, side: float) -> np.ndarray:
    return centre + (u + 1j * v) * side / 2


def _bipolar(u: np.ndarray, v: np.ndarray, reach: float) -> np.ndarray:
    """Each row is a circular arc from start to goal; the middle row is the straight line.

    Shapes keep their angles, and are magnified near both ends, where a walk is decided. Any route crosses
    the image from left to right. Only the ground within about exp(-reach) of either end is left out.
    """
    return 0.5 + 0.5 * np.tanh((u * reach + 1j * np.pi * v) / 2)


def _from_square(points: np.ndarray, centre: float, side: float) -> np.ndarray:
    return (points - centre) * 2 / side


def _from_bipolar(points: np.ndarray, reach: float) -> np.ndarray:
    logarithm = np.log(points / (1 - points))
    return logarithm.real / reach + 1j * logarithm.imag / np.pi


_SHAPES: dict[str, Callable[..., np.ndarray]] = {"square": _square, "bipolar": _bipolar}
_INVERSES: dict[str, Callable[..., np.ndarray]] = {"square": _from_square, "bipolar": _from_bipolar}
