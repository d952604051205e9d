"""The compact AlexNet's geometry, and its forward pass without torch."""

from typing import NamedTuple

import numpy as np

from selector.common.errors import InputError, check_range
from selector.scenario.problem_set import Renderer
from selector.training.convolution import TILE_PIXELS, Layer, convolve, layer_of
from selector.training.model_file import Tensors

NORMALISATION_EPSILON = 1e-5
_MAX_WIDTH = 512


class Stage(NamedTuple):
    """One convolution. Shapes are (rows, columns, channels)."""

    before: tuple[int, int, int]
    after: tuple[int, int, int]
    window: tuple[int, int]
    stride: int

    @property
    def padding(self) -> tuple[int, int]:
        return (self.window[0] - 1) // 2, (self.window[1] - 1) // 2


def stages(image_shape: tuple[int, int, int], width: int) -> list[Stage]:
    """The first takes each 2 x 2 block of pixels as one."""
    check_range("--width", width, 4, _MAX_WIDTH)
    if image_shape[1] % 2 or image_shape[2] % 2:
        raise InputError("The compact network needs an even --image-size.")
    shape, found = (image_shape[1] // 2, image_shape[2] // 2, image_shape[0] * 4), []
    for filters, stride, last in (
        (width * 3 // 4, 2, False),
        (width, 2, False),
        (width, 1, False),
        (width, 1, False),
        (width, 2, True),
    ):
        rows, columns, _ = shape
        # A strided window treats top and bottom alike only if its height is as even or odd as the image's.
        window = (3, 3)
        if stride == 2:
            window = (2 + rows % 2, 2 + columns % 2) if last else (4 - rows % 2, 3)
        found.append(Stage(shape, (-(-rows // stride), -(-columns // stride), filters), window, stride))
        shape = found[-1].after
    return found


class CompactForward:
    """Scores from stored weights: `CompactAlexNet`'s, up to rounding, and the same in a batch of any size."""

    def __init__(self, tensors: Tensors, renderer: Renderer, width: int, outputs: int) -> None:
        def stored(name: str, *shape: int) -> np.ndarray:
            if tensors[name].shape != shape:
                raise ValueError(f"{name} has the wrong shape")
            return tensors[name]

        plan = stages(renderer.image_shape, width)
        self._convolutions: list[Layer] = []
        for number, stage in enumerate(plan):
            filters, stride = stage.after[2], stage.stride
            gain, shift, mean, variance = (
                stored(f"features.{3 * number + 1}.{name}", filters)
                for name in ("weight", "bias", "running_mean", "running_var")
            )
            scale = gain / np.sqrt(variance + NORMALISATION_EPSILON)
            weights = stored(f"features.{3 * number}.weight", filters, stage.before[2], *stage.window)
            weights = weights.transpose(0, 2, 3, 1) * scale[:, None, None, None]
            if number == 0:  # a window on blocks is one twice as large on pixels
                blocks = weights.reshape(filters, *stage.window, 2, -1).swapaxes(2, 3)
                weights, stride = (
                    blocks.reshape(filters, 2 * stage.window[0], 2 * stage.window[1], -1),
                    2 * stride,
                )
            self._convolutions.append(layer_of(weights, shift - mean * scale, stride=stride))
        self._image_frame = tuple(2 * side for side in plan[0].padding)
        self._frames = [stage.padding for stage in plan[1:]] + [(0, 0)]

        joined = [stored("from_image.weight", 4 * width, int(np.prod(plan[-1].after)))]
        if renderer.extra_count:
            joined.append(stored("from_extras.weight", 4 * width, renderer.extra_count))
        self._dense = [
            layer_of(weights[:, None, None], stored(f"{name}.bias", len(weights)), rectified=name != "head.3")
            for name, weights in (
                ("from_image", np.hstack(joined)),
                ("head.1", stored("head.1.weight", 2 * width, 4 * width)),
                ("head.3", stored("head.3.weight", outputs, 2 * width)),
            )
        ]

    def __call__(self, images: np.ndarray, extras: np.ndarray) -> np.ndarray:
        # A few images at a time keep the activations in the cache.
        features = [self._features(images[n : n + TILE_PIXELS]) for n in range(0, len(images), TILE_PIXELS)]
        hidden = np.hstack([np.concatenate(features), extras], dtype=np.float32)[:, None, None]
        for layer in self._dense:
            hidden = convolve(hidden, layer, (0, 0))
        return hidden[:, 0, 0]

    def _features(self, images: np.ndarray) -> np.ndarray:
        (count, rows, columns, channels), (top, left) = images.shape, self._image_frame
        hidden = np.zeros((count, rows + 2 * top, columns + 2 * left, channels), np.float32)
        hidden[:, top : top + rows, left : left + columns] = images / np.float32(127.5) - 1
        for layer, frame in zip(self._convolutions, self._frames, strict=True):
            hidden = convolve(hidden, layer, frame)
        return hidden.reshape(count, -1)
