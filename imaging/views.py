"""Where each pixel of a goal-aligned image looks, with the start at (0, 0) and the goal at (1, 0)."""

from typing import Any

import numpy as np

View = tuple[Any, ...]


def view_points(view: View, size: int) -> np.ndarray:
    """[size, size, 3]: along, across, and log2 of the pixel's width. Upside down, it is the mirror image."""
    shape, *numbers = view
    ticks = (np.arange(size) + 0.5) / size * 2 - 1
    points = _SHAPES[shape](ticks[None, :], ticks[:, None], *numbers)
    down, right = np.gradient(points)
    return np.stack([points.real, points.imag, np.log2(np.abs(down) * np.abs(right)) / 2], axis=-1)


def _square(u: np.ndarray, v: np.ndarray, centre: float, side: float) -> np.ndarray:
    return centre + (u + 1j * v) * side / 2


def _polar(u, v, centre, near, far):
    return centre + (1 if centre < 0.5 else -1) * np.exp(
        np.log(near) + (u + 1) / 2 * np.log(far / near)
    ) * np.exp(1j * np.pi * v * (1 if centre < 0.5 else -1))


def _fisheye(u, v, centre, side, bend):
    return centre + (np.sinh(u * bend) + 1j * np.sinh(v * bend)) / np.sinh(bend) * side / 2


def _bipolar(u, v, reach, turn=1.0):
    return 0.5 + 0.5 * np.tanh((u * reach + 1j * np.pi * v * turn) / 2)


_SHAPES = {"square": _square, "polar": _polar, "fisheye": _fisheye, "bipolar": _bipolar}
