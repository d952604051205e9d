"""A chain of convolutions in one kernel, for networks so small that a library spends its time getting ready."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selector.search.jit import kernel
from selector.search.realtime.inlining import inlined
from selector.training import tile_sums
from selector.training.tile_sums import FEW_PIXELS, MOST_BYTE_PIXELS, MOST_FLOAT_PIXELS, TILE_FILTERS

ZERO_BYTE = 128
"""What stands for 0 among bytes that have a sign: in the frame of an image, and in the extras."""
_LINE = 16  # words in a cache line
_WORDS_AT_ONCE = 1 << 18  # several images share each load of a weight, if their outputs stay in the cache
_BYTE_IMAGES = 4  # their weights are a quarter the size, so more would only add memory to clear
_SWEEP = np.dtype([(name, np.int64) for name in ("place", "pixels", "window", "words", "first", "tiles")])


class Layer(NamedTuple):
    """`weights` is [filters, window rows, window columns, channels]. All layers but the last are rectified.

    Either all is in floats, or inputs are bytes, `weights` and `biases` are whole, and each sum is multiplied by its
    filter's factor. A layer that `takes_extras` has them as its last channels, after its input in one row.
    """

    weights: np.ndarray
    biases: np.ndarray
    stride: int = 1
    padding: tuple[int, int] = (0, 0)
    takes_extras: bool = False
    factors: np.ndarray | None = None


class Chain(NamedTuple):
    """Layers as the kernel takes them, for `at_once` images, each with a copy of `blank` for all its layers' inputs.

    `sweeps` has a row a layer, which points into `places` and `weights`. The fields that end in `_at` point into
    `blank`: to a row of the image, an extra and a score. They count bytes or floats, whichever lies there.
    """

    sweeps: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    blank: np.ndarray
    rows_at: np.ndarray
    extras_at: int
    scores_at: int
    extra_factors: np.ndarray
    in_bytes: bool
    at_once: int


def chain_of(layers: Sequence[Layer], image_shape: tuple[int, int, int], extra_steps: np.ndarray) -> Chain:
    """`image_shape` is (rows, columns, channels). In bytes, each extra is counted in its `extra_steps`."""
    in_bytes = layers[0].factors is not None
    per_word, size = 4 if in_bytes else 1, 0

    def laid_out(rows: int, columns: int, channels: int, frame: tuple[int, int] = (0, 0)) -> np.ndarray:
        """The place of each word of a new array with a frame."""
        nonlocal size
        shape = rows + 2 * frame[0], columns + 2 * frame[1], -(-channels // per_word)
        words = size + np.arange(np.prod(shape)).reshape(shape)
        size += -(-words.size // _LINE) * _LINE
        return words

    def inside(words: np.ndarray, frame: tuple[int, int]) -> np.ndarray:
        return words[frame[0] : len(words) - frame[0], frame[1] : words.shape[1] - frame[1], 0]

    if image_shape[2] % per_word:
        raise ValueError("bytes come in fours")
    inputs = image = laid_out(*image_shape, layers[0].padding)
    channels, extras, parts = image_shape[2], laid_out(1, 1, len(extra_steps)).ravel(), []
    for number, layer in enumerate(layers):
        weights, last = layer.weights, number == len(layers) - 1
        inputs = inputs[:, :, : -(-channels // per_word)]
        if layer.takes_extras:
            own, others = np.split(
                weights.reshape(len(weights), -1), [inputs[:, :, 0].size * channels], axis=1
            )
            words = [_words(own.reshape(len(own), -1, channels), in_bytes), _words(others, in_bytes)]
            corners, window = inputs[:1, :1, 0], np.append(inputs, extras)
        else:
            height, width = weights.shape[1:3]
            words, window = [_words(weights, in_bytes)], inputs[:height, :width].ravel()
            corners = inputs[: len(inputs) - height + 1, : inputs.shape[1] - width + 1, 0]
            corners = corners[:: layer.stride, :: layer.stride]
        if len(window) != sum(part.shape[1] for part in words):
            raise ValueError("a layer doesn't fit its input")
        factors = np.ones(len(weights)) if layer.factors is None else layer.factors
        ends = layer.biases.astype(np.int32 if in_bytes else np.float32), factors.astype(np.float32)
        rows = np.hstack([*words, *(end.view(np.int32)[:, None] for end in ends)])
        tiles = np.pad(rows, [(0, -len(rows) % TILE_FILTERS), (0, 0)]).reshape(
            -1, TILE_FILTERS, rows.shape[1]
        )
        frame, channels = (0, 0) if last else layers[number + 1].padding, len(weights)
        inputs = laid_out(
            len(corners), corners.shape[1], len(tiles) * TILE_FILTERS * (per_word if last else 1), frame
        )
        parts.append((np.stack([corners, inside(inputs, frame)], axis=-1), window - corners[0, 0], tiles))

    at_once = int(np.clip(_WORDS_AT_ONCE // size, 1, _BYTE_IMAGES if in_bytes else MOST_FLOAT_PIXELS))
    sweeps, places, first = np.zeros(len(layers), _SWEEP), np.empty(0, np.int64), 0
    for number, (pixels, window, tiles) in enumerate(parts):
        pairs = (size * np.arange(at_once)[:, None] + pixels.ravel()).ravel()
        sweeps[number] = (
            len(places),
            pixels.size // 2,
            len(places) + len(pairs),
            len(window),
            first,
            len(tiles),
        )
        places, first = np.concatenate([places, pairs, window]), first + tiles.size
    blank, packed = np.zeros(size, np.int32), _aligned.py_func(first)
    blank.view(np.uint8)[: 4 * image.size] = ZERO_BYTE * in_bytes
    packed[:] = np.concatenate([tiles.swapaxes(1, 2).ravel() for _, _, tiles in parts])
    return Chain(
        sweeps,
        places.astype(np.int32),
        packed,
        blank,
        inside(image, layers[0].padding)[:, 0] * per_word,
        int(extras[0] * per_word) if len(extras) else 0,
        int(inputs[0, 0, 0]),
        (1 / extra_steps).astype(np.float32),
        in_bytes,
        at_once,
    )


def _words(weights: np.ndarray, in_bytes: bool) -> np.ndarray:
    """[filters, words]. The last axis is filled up to whole words."""
    if in_bytes:
        weights = np.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, -weights.shape[-1] % 4)])
    return np.ascontiguousarray(weights.reshape(len(weights), -1), np.int8 if in_bytes else np.float32).view(
        np.int32
    )


@kernel
def _aligned(count: int) -> np.ndarray:
    words = np.empty(count + _LINE, np.int32)
    first = _LINE - np.int64(words.ctypes.data) // 4 % _LINE
    return words[first : first + count]


@kernel
def memory_for(chain: Chain, images: int) -> np.ndarray:
    """Where `run` works on so many at once. It may be used again and again, by one thread."""
    size = len(chain.blank)
    memory = _aligned(images * size)
    for image in range(images):
        _copy(chain.blank, memory[image * size :])
    return memory


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inlined
def _put(
    chain: Chain, image: np.ndarray, extras: np.ndarray, as_bytes: np.ndarray, as_floats: np.ndarray
) -> None:
    length = len(image) // len(chain.rows_at)
    for row in range(len(chain.rows_at)):
        source, first = image[row * length : (row + 1) * length], chain.rows_at[row]
        if chain.in_bytes:
            _copy(source, as_bytes[first:])
        else:
            for index in range(length):
                as_floats[np.uintp(first + index)] = source[index] / np.float32(127.5) - np.float32(1)
    for index in range(len(extras)):
        if chain.in_bytes:
            steps = np.rint(extras[index] * chain.extra_factors[index])
            as_bytes[chain.extras_at + index] = min(max(steps + ZERO_BYTE, 0.0), 255.0)
        else:
            as_floats[chain.extras_at + index] = extras[index]


@inlined
def _sweep(chain: Chain, memory: np.ndarray, number: int, images: int) -> None:
    sweep, last = chain.sweeps[number], number == len(chain.sweeps) - 1
    for tile in range(sweep.tiles):
        first = sweep.first + tile * (sweep.words + 2) * TILE_FILTERS
        shift = tile * TILE_FILTERS // (4 if chain.in_bytes and not last else 1)
        left = images * sweep.pixels
        while left:
            place = sweep.place + 2 * (images * sweep.pixels - left)
            given = memory, chain.places, chain.weights, place, sweep.window, sweep.words, first, shift, last
            most = MOST_BYTE_PIXELS if chain.in_bytes else MOST_FLOAT_PIXELS
            if left >= most:
                (tile_sums.most_bytes(*given) if chain.in_bytes else tile_sums.most_floats(*given))
                left -= most
            elif left >= FEW_PIXELS:
                (tile_sums.few_bytes(*given) if chain.in_bytes else tile_sums.few_floats(*given))
                left -= FEW_PIXELS
            else:
                (tile_sums.one_byte(*given) if chain.in_bytes else tile_sums.one_float(*given))
                left -= 1


@kernel
def run(chain: Chain, memory: np.ndarray, images: np.ndarray, extras: np.ndarray, scores: np.ndarray) -> None:
    """Fill `scores`. Each of the three has a flat row an image. As floats, pixels run from -1 to 1."""
    size, as_bytes, as_floats = len(chain.blank), memory.view(np.uint8), memory.view(np.float32)
    for first in range(0, len(images), len(memory) // size):
        count = min(len(memory) // size, len(images) - first)
        for n in range(count):
            _put(chain, images[first + n], extras[first + n], as_bytes[4 * n * size :], as_floats[n * size :])
        for number in range(len(chain.sweeps)):
            _sweep(chain, memory, number, count)
        for n in range(count):
            found = n * size + chain.scores_at
            _copy(as_floats[found : found + scores.shape[1]], scores[first + n])


@kernel
def run_afresh(fields: tuple, images: np.ndarray, extras: np.ndarray, scores: np.ndarray) -> None:
    """For Python. It passes a chain's `fields`, since numba takes microseconds to recognise a named tuple."""
    chain = Chain(*fields)
    run(chain, memory_for(chain, min(len(images), chain.at_once)), images, extras, scores)
