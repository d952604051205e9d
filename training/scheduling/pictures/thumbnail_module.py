"""Training the network on thumbnails. It is brief, since a long training learns the families by heart."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader

from selector.common.progress import Progress
from selector.training.module import Hyperparameters, NetworkModule
from selector.training.networks import CompactAlexNet
from selector.training.scheduling.pictures.thumbnails import WIDTH, Network, input_shape, thumbnails
from selector.training.trainer import fit_module

_PASSES = 6
_STEPS = (100, 2000)
_HYPER = Hyperparameters(epochs=1, batch_size=64, learning_rate=3e-3)
_JITTER = 0.15


class ThumbnailModule(NetworkModule):
    """Examples are drawn by their `votes`, which add up to 1."""

    mixed_precision = False

    def __init__(self, pictures: np.ndarray, targets: torch.Tensor, votes: np.ndarray, seed: int) -> None:
        random = np.random.default_rng(seed)
        torch.default_generator.manual_seed(int(random.integers(2**63)))
        network = CompactAlexNet(input_shape(pictures.shape[1:]), 0, targets.shape[1], WIDTH, None)
        network.state_dict()["head.3.bias"] += torch.logit(torch.from_numpy(votes).float() @ targets, 1e-3)
        super().__init__(network, _HYPER, seed)
        self._images, self._targets, self._random = torch.from_numpy(thumbnails(pictures)), targets, random
        steps = int(np.clip(_PASSES * len(pictures) // _HYPER.batch_size, *_STEPS))
        self._drawn: Any = random.choice(len(votes), (steps, _HYPER.batch_size), p=votes)

    def train_dataloader(self) -> DataLoader:
        return DataLoader(self._drawn, batch_size=None)

    def training_step(self, rows: torch.Tensor) -> torch.Tensor:
        logits = self.network(jittered(self._images[rows], self._random), torch.empty(len(rows), 0))
        return functional.binary_cross_entropy_with_logits(logits, self._targets[rows])


def fit_network(
    pictures: np.ndarray, costs: np.ndarray, votes: np.ndarray, seed: int, progress: Progress
) -> Network:
    regrets = costs - costs.min(axis=1, keepdims=True)
    scale = regrets.max() or 1.0
    # As shares of the largest, regrets are nearly 1 for a timeout and nearly 0 otherwise, which suits cross-entropy.
    targets = torch.from_numpy(regrets / scale).float()
    with torch.random.fork_rng([]):
        tensors, _ = fit_module(ThumbnailModule(pictures, targets, votes, seed), progress)
    weights = {name: array for name, array in tensors.items() if array.ndim}  # drops the counts of batches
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
