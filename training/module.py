"""The Lightning module behind every network: its optimiser, its learning rate, and the weights to keep."""

from dataclasses import dataclass
from typing import Any

import torch
from lightning import LightningModule
from torch import nn

from selector.training.muon import Muon
from selector.training.networks import CompactAlexNet

_WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Hyperparameters:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.05
    patience: int | None = None


class NetworkModule(LightningModule):
    """A subclass gives `train_dataloader` and `training_step`, and notes each epoch's outcome in `history`."""

    mixed_precision = True
    new_data_each_epoch = False

    def __init__(self, network: nn.Module, hyper: Hyperparameters, seed: int) -> None:
        super().__init__()
        self.network, self.hyper, self.seed = network, hyper, seed
        self.history: list[Any] = []
        self.best_weights: dict[str, torch.Tensor] = {}

    def weights(self) -> dict[str, torch.Tensor]:
        """A copy of the present ones."""
        if isinstance(self.network, CompactAlexNet):
            self.network.tie(self.network.state_dict())  # the running statistics have no gradients to tie
        return {name: tensor.clone() for name, tensor in self.network.state_dict().items()}

    def rate(self, epoch: int, batch: int, batches: int) -> float:
        """The share of the peak learning rate: a warm-up, and then a linear decay."""
        step, steps = epoch * batches + batch, self.hyper.epochs * batches
        return min((step + 1) / (_WARM_UP_SHARE * steps), 1 - step / steps)

    def configure_optimizers(self) -> Muon:
        hidden: list[Any] = getattr(self.network, "hidden_weights", list)()
        optimizer = Muon(self.network, hidden, self.hyper.learning_rate, self.hyper.weight_decay)
        self._peaks = [group["lr"] for group in optimizer.param_groups]
        return optimizer

    def on_train_epoch_start(self) -> None:
        torch.manual_seed((self.seed * 1009 + self.current_epoch) * 1013 + self.global_rank)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        share = self.rate(self.current_epoch, batch_idx, int(self.trainer.num_training_batches))
        for group, peak in zip(self.trainer.optimizers[0].param_groups, self._peaks, strict=True):
            group["lr"] = peak * share

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if isinstance(self.network, CompactAlexNet):
            self.network.tie({name: weights.grad for name, weights in self.network.named_parameters()})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"], checkpoint["best_weights"] = self.history, self.best_weights

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history, self.best_weights = checkpoint["history"], checkpoint["best_weights"]
