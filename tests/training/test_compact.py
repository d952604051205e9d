"""The numba forward pass against torch's."""

import os
import pickle
import platform
import subprocess
import sys

import numpy as np
import pytest
import torch

from selector.imaging.renderers import GoalAligned, WholeMap
from selector.imaging.surroundings import Surroundings
from selector.search.registers import FEATURES
from selector.training.compact import CompactForward, calibrated
from selector.training.convolution import ZERO_BYTE, Layer, chain_of
from selector.training.narrowing import narrowed
from selector.training.networks import build_network


def network_and_inputs(renderer, width, outputs, count):
    torch.manual_seed(width)
    network = build_network({"name": "compact", "width": width, "mirror": None}, renderer, outputs)
    channels, *sides = renderer.image_shape
    images = torch.randint(256, (count, *sides, channels), dtype=torch.uint8)
    extras = torch.randn(count, renderer.extra_count)
    for layer in network.features[1::3]:
        layer.momentum = 1.0
        torch.nn.init.uniform_(layer.weight, 0.5, 2)
        torch.nn.init.normal_(layer.bias)
    network(images, extras)  # sets the running statistics
    return network.eval().requires_grad_(False), images, extras


def arrays(network):
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


@pytest.mark.parametrize(
    ("renderer", "width", "outputs"),
    [
        (GoalAligned(), 64, 12),
        (GoalAligned(16), 4, 2),
        (GoalAligned(18), 14, 3),
        (GoalAligned(22, (("bipolar", 3.0), ("bipolar", 2.0))), 45, 33),
        (WholeMap(28), 7, 2),
    ],
)
def test_scores_are_torchs_and_the_same_in_any_batch(renderer, width, outputs):
    network, images, extras = network_and_inputs(renderer, width, outputs, 13)
    forward = CompactForward(arrays(network), renderer, width, outputs)
    scores = forward(images.numpy(), extras.numpy())
    assert scores == pytest.approx(network(images, extras).numpy(), abs=1e-5)
    assert np.ptp(scores, axis=0).max() > 1e-3
    for row in (0, 7, 12):
        assert (forward(images[[row]].numpy(), extras[[row]].numpy())[0] == scores[row]).all()


def test_weights_of_any_wrong_shape_are_refused():
    renderer = GoalAligned(16)
    tensors = arrays(network_and_inputs(renderer, 8, 3, 2)[0])
    for name, array in tensors.items():
        if array.ndim:
            with pytest.raises(ValueError, match=name):
                CompactForward(tensors | {name: array[..., 1:]}, renderer, 8, 3)


def in_bytes(size, width, count):
    renderer = Surroundings(size)
    network, *inputs = network_and_inputs(renderer, width, 7, count)
    inputs, given = [x.numpy() for x in inputs], (renderer, width, 7)
    floats = CompactForward(arrays(network), *given)
    tensors = calibrated(arrays(network), floats, *inputs)
    return (tensors, *given), inputs, floats(*inputs)


def by_numpy(forward, images, extras):
    """The arithmetic in bytes, on 64-bit integers."""
    hidden = images.astype(int)
    for number, layer in enumerate(forward.layers):
        if layer.takes_extras:
            steps = (np.rint(extras * forward.chain.extra_factors) + ZERO_BYTE).clip(0, 255)
            hidden = np.hstack([hidden.reshape(len(hidden), -1), steps.astype(int)])[:, None, None]
        frame = [(0, 0), *zip(layer.padding, layer.padding, strict=True), (0, 0)]
        framed = np.pad(hidden, frame, constant_values=0 if number else ZERO_BYTE)
        windows = np.lib.stride_tricks.sliding_window_view(framed, layer.weights.shape[1:3], (1, 2))
        sums = np.einsum("nyxchw,fhwc->nyxf", windows[:, :: layer.stride, :: layer.stride], layer.weights)
        scores = (sums + layer.biases).astype(np.float32) * layer.factors
        hidden = np.rint(scores).clip(0, 255).astype(int)
    return scores[:, 0, 0]


@pytest.mark.parametrize(("size", "width"), [(16, 4), (18, 14), (22, 45), (48, 32)])
def test_bytes_are_summed_exactly_and_score_nearly_as_floats(size, width):
    given, (images, extras), expected = in_bytes(size, width, 23)
    forward = CompactForward(*given)
    assert np.abs(forward(images, extras) - expected).mean() < 0.15 * expected.std(axis=0).mean()
    images[:2], extras[:2] = [[[[0]]], [[[255]]]], [[-99], [99]]  # beyond the ranges
    assert np.array_equal(forward(images, extras), by_numpy(forward, images, extras))


_SCORING = """
import pickle, sys
from selector.training.compact import CompactForward
given, inputs = pickle.load(sys.stdin.buffer)
pickle.dump(CompactForward(*given)(*inputs), sys.stdout.buffer)
"""


@pytest.mark.skipif(platform.machine() != "x86_64" or "+avx2" not in FEATURES, reason="imitates older x86")
@pytest.mark.parametrize(("name", "features"), [("haswell", "+avx2,+fma"), ("generic", "")])
def test_bytes_score_the_same_on_other_processors(name, features):
    """The generic one runs the portable code that ARM gets."""
    given, inputs, _ = in_bytes(22, 45, 11)
    target = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    sent = pickle.dumps((given, inputs))
    scores = subprocess.check_output([sys.executable, "-c", _SCORING], input=sent, env=target)
    assert np.array_equal(pickle.loads(scores), CompactForward(*given)(*inputs))


def test_narrowing_drops_the_channels_that_carry_nothing():
    renderer, random = Surroundings(22), np.random.default_rng(0)
    network, images, extras = network_and_inputs(renderer, 16, 3, 5)
    for layer in (*network.features[1::3], network.from_image, network.head[1]):
        idle = random.permutation(len(layer.bias))[::2]
        layer.weight[idle] = layer.bias[idle] = 0
        if layer is network.from_image:
            network.from_extras.weight[idle] = 0
    scores = CompactForward(narrowed(arrays(network), 8), renderer, 8, 3)(images.numpy(), extras.numpy())
    assert scores == pytest.approx(network(images, extras).numpy(), abs=1e-5)
    assert np.ptp(scores, axis=0).max() > 1e-3


@pytest.mark.parametrize("shape", [(2, 3, 2), (3, 2, 2), (3, 3, 1)])
def test_an_input_that_the_window_would_overrun_is_refused(shape):
    with pytest.raises(ValueError, match="fit"):
        chain_of([Layer(np.ones((4, 3, 3, 2)), np.ones(4))], shape, np.ones(0))
