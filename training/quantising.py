"""From floats to bytes: a network's inputs and outputs in 8 bits, and its weights in 7."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from selector.training.convolution import ZERO_BYTE, Layer
from selector.training.tile_sums import LARGEST_WEIGHT

_LEAST_RANGE = 0.05  # of a channel, over its layer's greatest: one that the samples left idle may yet wake


def ranges_of(layers: Sequence[Layer], images: np.ndarray, extras: np.ndarray) -> list[np.ndarray]:
    """How far from zero these samples take each extra, and then each filter of every layer but the last."""
    hidden, found = images / np.float32(127.5) - 1, [np.abs(extras).max(axis=0)]
    for layer in layers[:-1]:
        if layer.takes_extras:
            hidden = np.hstack([hidden.reshape(len(hidden), -1), extras])[:, None, None]
        framed = np.pad(hidden, [(0, 0), *zip(layer.padding, layer.padding, strict=True), (0, 0)])
        windows = sliding_window_view(framed, layer.weights.shape[1:], (1, 2, 3))
        hidden = np.tensordot(
            windows[:, :: layer.stride, :: layer.stride, 0], layer.weights, ((3, 4, 5), (1, 2, 3))
        )
        hidden = (hidden + layer.biases).clip(0)
        found.append(hidden.max(axis=(0, 1, 2)))
    return [x.clip(_LEAST_RANGE * x.max(initial=1.0)).astype(np.float32) for x in found]


def quantised(layers: Sequence[Layer], ranges: Sequence[np.ndarray]) -> tuple[list[Layer], np.ndarray]:
    """The layers in bytes, and the step of each extra."""
    extra_steps, found = ranges[0].astype(float) / 127, []
    # A byte stands for (byte - zero) * step.
    steps, zeros = np.full(1, 1 / 127.5), np.full(1, 127.5)
    for layer, reach in zip(layers, [*ranges[1:], None], strict=True):
        if layer.takes_extras:
            own = layer.weights.shape[-1] - len(extra_steps)
            steps = np.append(np.resize(steps, own), extra_steps)
            zeros = np.append(np.zeros(own), np.full(len(extra_steps), ZERO_BYTE))
        weights = layer.weights * steps
        units = np.abs(weights).max(axis=(1, 2, 3)) / LARGEST_WEIGHT
        units = units.clip(np.abs(layer.biases) / 2**30 + 1e-20)  # a bias must fit its word
        whole = np.rint(weights / units[:, None, None, None])
        biases = np.rint(layer.biases / units - (whole * zeros).sum(axis=(1, 2, 3)))
        steps, zeros = np.ones(1) if reach is None else reach.astype(float) / 255, np.zeros(1)
        factors = (units / steps).astype(np.float32)
        found.append(
            layer._replace(weights=whole.astype(np.int8), biases=biases.astype(np.int32), factors=factors)
        )
    return found, extra_steps
