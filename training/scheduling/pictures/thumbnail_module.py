"""Training the network on thumbnails. It is brief, since a long training learns the families by heart."""

import numpy as np
import torch
from torch.nn import functional

from selector.common.progress import Progress
from selector.training.muon import Muon
from selector.training.networks import CompactAlexNet
from selector.training.scheduling.pictures.thumbnails import WIDTH, Network, input_shape, thumbnails

_EPOCHS = 6
_STEPS = (100, 2000)
_BATCH = 64
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_WARM_UP_SHARE = 0.05
_JITTER = 0.15


def fit_network(
    pictures: np.ndarray, costs: np.ndarray, votes: np.ndarray, seed: int, progress: Progress
) -> Network:
    """Examples are drawn by their `votes`, which add up to 1."""
    regrets = costs - costs.min(axis=1, keepdims=True)
    scale = regrets.max() or 1.0
    # As shares of the largest, regrets are nearly 1 for a timeout and nearly 0 otherwise, which suits cross-entropy.
    targets = torch.from_numpy(regrets / scale).float()
    images, random = torch.from_numpy(thumbnails(pictures)), np.random.default_rng(seed)
    steps = int(np.clip(_EPOCHS * len(pictures) // _BATCH, *_STEPS))
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(int(random.integers(2**63)))
        network = CompactAlexNet(input_shape(pictures.shape[1:]), 0, costs.shape[1], WIDTH, None)
    network.state_dict()["head.3.bias"] += torch.logit(torch.from_numpy(votes).float() @ targets, 1e-3)
    optimizer = Muon(network, network.hidden_weights(), _LEARNING_RATE, _WEIGHT_DECAY)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (_WARM_UP_SHARE * steps), 1 - step / steps)
    )
    for step, rows in enumerate(random.choice(len(votes), (steps, _BATCH), p=votes)):
        logits = network(jittered(images[rows], random), torch.empty(_BATCH, 0))
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, targets[rows]).backward()
        optimizer.step()
        rates.step()
        progress("Training", step + 1, steps)
    weights = {name: np.array(tensor.numpy(), order="C") for name, tensor in network.state_dict().items()}
    weights = {name: array for name, array in weights.items() if array.ndim}  # drops the counts of batches
    return Network(weights | {"scale": np.array([scale])}, pictures.shape[1:], costs.shape[1])


def jittered(images: torch.Tensor, random: np.random.Generator) -> torch.Tensor:
    """Each a little larger or smaller, darker or lighter, and moved along its diagonal, on white paper."""
    zoom, shift, gain = torch.from_numpy(random.uniform(-_JITTER, _JITTER, (3, len(images), 1))).float()
    ink = functional.pad(255 - images, (0, 0, 1, 1, 1, 1))
    rows, columns = (
        ((torch.arange(side) - (side - 1) / 2) * zoom.exp() + (side + 1 + shift * side) / 2)
        .round()
        .long()
        .clamp(0, side + 1)
        for side in images.shape[1:3]
    )
    moved = ink[torch.arange(len(images))[:, None, None], rows[:, :, None], columns[:, None, :]]
    return 255 - (moved * (2 * gain).exp()[..., None, None]).clamp(max=255)
