"""Training the message-passing network."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import embedding_bag
from torch.utils.data import DataLoader

from selector.training import message_passing
from selector.training.message_passing import Graphs, batched
from selector.training.module import Hyperparameters, NetworkModule


class GraphNetwork(nn.Module):
    """`inputs` are some nodes', by which all are standardised."""

    def __init__(self, inputs: np.ndarray, width: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.from_numpy(inputs.mean(axis=0)))
        self.register_buffer("scale", torch.from_numpy(inputs.std(axis=0) + 0.05))
        for name, (before, after) in message_passing.shapes(width, outputs).items():
            gain = {"first": 1.0, "pooled": 1.0, "last": 0.1}.get(name, 0.5)
            self.register_parameter(name, nn.Parameter(torch.randn(before, after) * gain * before**-0.5))
            self.register_parameter(f"{name}_bias", nn.Parameter(torch.zeros(after)))

    def hidden_weights(self) -> list[nn.Parameter]:
        return [x for name, x in self.named_parameters() if x.ndim > 1 and name not in ("first", "last")]

    def forward(self, graphs: Graphs) -> torch.Tensor:
        return message_passing.forward(self.state_dict(keep_vars=True), graphs)


class GraphModule(NetworkModule):
    """Least squares, where each column of `targets` has its own weight in `importance`."""

    mixed_precision = False  # sparse products have no half precision

    def __init__(
        self,
        network: GraphNetwork,
        hyper: Hyperparameters,
        seed: int,
        graphs: Sequence[Graphs],
        targets: np.ndarray,
        importance: np.ndarray,
    ) -> None:
        super().__init__(network, hyper, seed)
        self._graphs, self._targets, self._importance = graphs, targets, importance

    def train_dataloader(self) -> DataLoader:
        rows: Any = range(len(self._graphs))
        return DataLoader(rows, self.hyper.batch_size, shuffle=True, collate_fn=self._batch)

    def _batch(self, rows: list[int]) -> tuple[Graphs, torch.Tensor, torch.Tensor]:
        inputs, *matrices = batched([self._graphs[row] for row in rows])
        graphs = Graphs(torch.from_numpy(inputs), *map(_Sparse.of, matrices))
        return graphs, torch.from_numpy(self._targets[rows]), torch.from_numpy(self._importance)

    def training_step(self, batch: tuple[Graphs, torch.Tensor, torch.Tensor]) -> torch.Tensor:
        graphs, targets, importance = batch
        return ((self.network(graphs) - targets) ** 2).mean(0) @ importance


class _Sparse(NamedTuple):
    """A constant matrix, by rows and by columns. With torch's own sparse tensors a step takes twice as long."""

    rows: tuple[torch.Tensor, ...]
    columns: tuple[torch.Tensor, ...]

    @classmethod
    def of(cls, matrix: Any) -> "_Sparse":
        sides = (matrix, matrix.tocsc())
        return cls(*(tuple(map(torch.from_numpy, (x.indices, x.indptr, x.data))) for x in sides))

    def __matmul__(self, dense: torch.Tensor) -> torch.Tensor:
        return _Product.apply(dense, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, dense: torch.Tensor, matrix: _Sparse) -> torch.Tensor:
        context.transposed = _Sparse(matrix.columns, matrix.rows)
        places, bounds, weights = matrix.rows
        return embedding_bag(
            places, dense.detach(), bounds, mode="sum", per_sample_weights=weights, include_last_offset=True
        )

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.transposed @ gradients[0].contiguous(), None
