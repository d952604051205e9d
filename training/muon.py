"""Muon (Jordan and others, 2024) for hidden layers, and AdamW for the rest, as one optimiser.

torch's own Muon takes no convolutions, and works in bfloat16, which many processors only emulate.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

_RATE_OVER_ADAMS = 20 / 3
_MOMENTUM = 0.9
_POLYNOMIAL = (3.4445, -4.775, 2.0315)  # applied to a singular value, it moves it quickly towards 1
_ITERATIONS = 4


class Muon(torch.optim.AdamW):
    def __init__(self, network: nn.Module, hidden: list[nn.Parameter], rate: float, decay: float) -> None:
        others = [weights for weights in network.parameters() if id(weights) not in map(id, hidden)]
        groups: list[dict[str, Any]] = [{"params": hidden, "lr": rate * _RATE_OVER_ADAMS}, {"params": others}]
        super().__init__(groups, rate, weight_decay=decay, fused=True)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        group = self.param_groups[0]
        with torch.no_grad():
            for weights in group["params"]:
                # AdamW expects a step count in every state that it loads.
                state = self.state[weights] or {"step": torch.zeros(()), "mean": torch.zeros_like(weights)}
                self.state[weights] = state
                state["mean"].lerp_(weights.grad, 1 - _MOMENTUM)
                update = orthogonalised(weights.grad.lerp(state["mean"], _MOMENTUM).flatten(1))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(update.view(weights.shape), alpha=group["lr"])
                weights.grad = None  # which makes AdamW pass over it
        super().step()
        return loss


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """The same singular vectors with all singular values near 1, so that no direction dominates a step."""
    rows, columns = matrix.shape
    if rows > columns:
        return orthogonalised(matrix.T).T.contiguous() * (rows / columns) ** 0.5
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix
