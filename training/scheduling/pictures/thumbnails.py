"""The compact AlexNet on pictures of any size: what it is shown, and its estimates without torch."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from selector.scenario.problem_set import Renderer
from selector.training.scheduling.pictures.ink_statistics import pooling

WIDTH = 24
_SIDES = (8, 64)
_PIXELS_AT_ONCE = 1 << 20
_PREFIX = "network."


@dataclass(frozen=True)
class _View:
    """As much of a renderer as a network needs."""

    image_shape: tuple[int, int, int]
    extra_count: int = 0


def input_shape(shape: tuple[int, ...]) -> tuple[int, int, int]:
    """The thumbnail's channels, height and width, for a picture's height, width and channels."""
    height, width = (int(np.clip(side + side % 2, *_SIDES)) for side in shape[:2])
    return shape[2], height, width


def thumbnails(pictures: np.ndarray) -> np.ndarray:
    """What the network sees, as bytes. Ink is on a logarithmic scale, or a sparse drawing would fade away."""
    count, height, width, _ = pictures.shape
    channels, rows, columns = input_shape(pictures.shape[1:])
    down, across = pooling(height, rows), pooling(width, columns).T
    small = np.empty((count, rows, columns, channels), np.uint8)
    step = max(_PIXELS_AT_ONCE // (height * width * channels), 1)
    for first in range(0, count, step):
        ink = down @ (255.0 - np.moveaxis(pictures[first : first + step], 3, 1)) @ across
        small[first : first + step] = np.moveaxis(np.rint(255 - 255 * np.log1p(ink) / np.log(256)), 1, 3)
    return small


class Network:
    """Estimates by how much each solver's cost exceeds the best solver's.

    `weights` are the AlexNet's, and "scale", the largest excess. Raises KeyError or ValueError if they don't fit.
    """

    def __init__(self, weights: dict[str, np.ndarray], shape: tuple[int, ...], solvers: int) -> None:
        from selector.training.compact import (
            CompactForward,  # with numba, which most schedules can do without
        )

        if not all(array.size and np.isfinite(array).all() for array in weights.values()):
            raise ValueError("the weights are not all numbers")
        self._weights, self._solvers, self._scale = weights, solvers, weights["scale"].item()
        self._forward = CompactForward(weights, cast(Renderer, _View(input_shape(shape))), WIDTH, solvers)

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        from scipy.special import expit

        if not len(pictures):
            return np.empty((0, self._solvers))
        logits = self._forward(thumbnails(pictures), np.zeros((len(pictures), 0), np.float32))
        return self._scale * expit(logits.astype(np.float64))

    def tensors(self) -> dict[str, np.ndarray]:
        return {_PREFIX + name: array for name, array in self._weights.items()}

    @classmethod
    def among(cls, tensors: dict[str, np.ndarray], shape: tuple[int, ...], solvers: int) -> "Network":
        own = {name.removeprefix(_PREFIX): x for name, x in tensors.items() if name.startswith(_PREFIX)}
        return cls(own, shape, solvers)
