"""The compact AlexNet's geometry, and its forward pass without torch."""

from functools import partial
from typing import NamedTuple

import numpy as np

from selector.common.errors import InputError, check_range
from selector.scenario.problem_set import Renderer
from selector.training.convolution import Layer, chain_of, run_afresh
from selector.training.model_file import Tensors
from selector.training.quantising import quantised, ranges_of

NORMALISATION_EPSILON = 1e-5
_MAX_WIDTH = 512
_RANGES = "ranges."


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
    """Scores from stored weights: `CompactAlexNet`'s, up to rounding, and the same in a batch of any size.

    Weights that are `calibrated` run in bytes. That rounds more, but is faster, and the same on every processor.
    """

    def __init__(self, tensors: Tensors, renderer: Renderer, width: int, outputs: int) -> None:
        channels, rows, columns = renderer.image_shape
        self._shapes, self.outputs = ((rows, columns, channels), (renderer.extra_count,)), outputs
        self.layers = _layers(tensors, renderer, width, outputs)
        self.extra_steps = np.ones(renderer.extra_count)
        if any(name.startswith(_RANGES) for name in tensors):
            sizes = [renderer.extra_count, *(len(layer.biases) for layer in self.layers[:-1])]
            ranges = [_stored(tensors, f"{_RANGES}{number}", size) for number, size in enumerate(sizes)]
            self.layers, self.extra_steps = quantised(self.layers, ranges)
        self.chain = chain_of(self.layers, self._shapes[0], self.extra_steps)

    @property
    def products(self) -> int:
        """How many multiplications an image takes."""
        pairs = zip(self.layers, self.chain.sweeps["pixels"].tolist(), strict=True)
        return sum(layer.weights.size * pixels for layer, pixels in pairs)

    def __call__(self, images: np.ndarray, extras: np.ndarray) -> np.ndarray:
        count, chain = len(images), self.chain
        if (images.shape[1:], extras.shape[1:]) != self._shapes or len(extras) != count:
            raise ValueError("the inputs don't fit the network")
        scores = np.empty((count, self.outputs), np.float32)
        if count:
            pixels, numbers = np.ascontiguousarray(images, np.uint8), np.ascontiguousarray(extras, np.float32)
            run_afresh(tuple(chain), pixels.reshape(count, -1), numbers, scores)
        return scores


def calibrated(tensors: Tensors, forward: CompactForward, images: np.ndarray, extras: np.ndarray) -> Tensors:
    """The tensors of a `forward` in floats, with the ranges of values that bytes must cover for inputs like these."""
    ranges = ranges_of(forward.layers, images, extras)
    return tensors | {f"{_RANGES}{number}": reach for number, reach in enumerate(ranges)}


def uncalibrated(tensors: Tensors) -> Tensors:
    return {name: array for name, array in tensors.items() if not name.startswith(_RANGES)}


def _stored(tensors: Tensors, name: str, *shape: int) -> np.ndarray:
    if tensors[name].shape != shape:
        raise ValueError(f"{name} has the wrong shape")
    return tensors[name]


def _layers(tensors: Tensors, renderer: Renderer, width: int, outputs: int) -> list[Layer]:
    """Eight plain convolutions, with the normalisations folded in."""
    plan, layers, stored = stages(renderer.image_shape, width), [], partial(_stored, tensors)
    for number, stage in enumerate(plan):
        filters, stride, padding = stage.after[2], stage.stride, stage.padding
        gain, shift, mean, variance = (
            stored(f"features.{3 * number + 1}.{name}", filters)
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + NORMALISATION_EPSILON)
        weights = stored(f"features.{3 * number}.weight", filters, stage.before[2], *stage.window)
        weights = weights.transpose(0, 2, 3, 1) * scale[:, None, None, None]
        if number == 0:  # a window on blocks is one twice as large on pixels
            blocks = weights.reshape(filters, *stage.window, 2, -1).swapaxes(2, 3)
            weights = blocks.reshape(filters, 2 * stage.window[0], 2 * stage.window[1], -1)
            stride, padding = 2 * stride, (2 * padding[0], 2 * padding[1])
        layers.append(Layer(weights, shift - mean * scale, stride, padding))
    joined = [stored("from_image.weight", 4 * width, int(np.prod(plan[-1].after)))]
    if renderer.extra_count:
        joined.append(stored("from_extras.weight", 4 * width, renderer.extra_count))
    return layers + [
        Layer(weights[:, None, None], stored(f"{name}.bias", len(weights)), takes_extras=name == "from_image")
        for name, weights in (
            ("from_image", np.hstack(joined)),
            ("head.1", stored("head.1.weight", 2 * width, 4 * width)),
            ("head.3", stored("head.3.weight", outputs, 2 * width)),
        )
    ]
