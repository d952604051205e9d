"""Training on images that are drawn on demand, so that memory doesn't grow with their number."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from selector.scenario.problem_set import Renderer
from selector.training.module import Hyperparameters, NetworkModule
from selector.training.trainer import MONITORED

_MAX_RENDERING_PROCESSES = 8

Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
Objective = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From scores and targets to a mean."""


class Images(Dataset):
    """Batches of images, extras and targets."""

    def __init__(self, groups: Sequence[Any], targets: np.ndarray, renderer: Renderer) -> None:
        self._groups, self._targets, self._renderer = groups, targets, renderer
        self._firsts = np.cumsum([0] + [len(group) for group in groups])

    def __len__(self) -> int:
        return len(self._targets)

    def __getitems__(self, wanted: list[int]) -> Batch:
        indices = np.sort(wanted)
        cuts = np.searchsorted(indices, self._firsts)
        parts = [
            self._renderer.render(
                self._groups[group], indices[cuts[group] : cuts[group + 1]] - self._firsts[group]
            )
            for group in np.flatnonzero(np.diff(cuts)).tolist()
        ]
        images, extras = (torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*parts, strict=True))
        return images, extras, torch.from_numpy(self._targets[indices])


class ImageModule(NetworkModule):
    """`loss` is trained on, and `error` on the second set of images picks the best epoch."""

    def __init__(
        self,
        network: nn.Module,
        hyper: Hyperparameters,
        seed: int,
        images: Sequence[Images],
        loss: Objective,
        error: Objective,
    ) -> None:
        super().__init__(network, hyper, seed)
        self._images, self._loss, self._error = images, loss, error

    def train_dataloader(self) -> DataLoader:
        return self._loader(self._images[0], shuffled=True)

    def val_dataloader(self) -> DataLoader:
        return self._loader(self._images[1], shuffled=False)

    def _loader(self, images: Images, *, shuffled: bool) -> DataLoader:
        """The order depends on the seed and the epoch alone, so that a resumed run sees what an unbroken one would."""
        sampler: DistributedSampler = DistributedSampler(
            images, self.trainer.world_size, self.global_rank, shuffled, self.seed
        )
        # On resuming, Lightning draws the first epoch's order before it tells the sampler which epoch that is.
        sampler.set_epoch(self.current_epoch)
        # On a CPU the network needs every core; a GPU would wait for one process to draw.
        helpers = 0 if self.device.type == "cpu" else min((os.cpu_count() or 1) - 1, _MAX_RENDERING_PROCESSES)
        return DataLoader(
            images,
            min(self.hyper.batch_size, len(sampler)),
            sampler=sampler,
            collate_fn=tuple,
            drop_last=shuffled,
            num_workers=helpers,
            persistent_workers=helpers > 0,
        )

    def training_step(self, batch: Batch) -> torch.Tensor:
        images, extras, targets = batch
        return self._loss(self.network(images, extras).float(), targets)

    def on_validation_start(self) -> None:
        self._validated = self.weights()

    def validation_step(self, batch: Batch) -> None:
        images, extras, targets = batch
        error = self._error(self.network(images, extras).float(), targets)
        self.log(MONITORED, error, batch_size=len(images), sync_dist=True)

    def on_validation_end(self) -> None:
        error = float(self.trainer.callback_metrics[MONITORED])
        if not self.history or error <= min(self.history):
            self.best_weights = self._validated
        self.history.append(error)
