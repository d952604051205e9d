"""The default recipe: a network learns each solver's log cost, so a portfolio may have any size."""

from dataclasses import replace

import torch
from torch.nn import functional

from selector.training.learner import Fitted, Task, centred
from selector.training.module import Objective, Schedule
from selector.training.network_learner import fit_network

_SCHEDULES = {
    "compact": Schedule(epochs=3, batch_size=256, learning_rate=3e-3, weight_decay=0.05, patience=3),
    "alexnet": Schedule(epochs=6, batch_size=64, learning_rate=1e-4, weight_decay=0.05, patience=3),
}

_FEW_PROBLEMS = 1000  # on which those schedules would make only a handful of steps


def fit(task: Task) -> Fitted:
    network = task.options.network or "compact"
    fit, validation = ((examples, centred(examples.losses)) for examples in (task.fit, task.validation))
    schedule = _SCHEDULES.get(network, _SCHEDULES["compact"])
    if len(task.fit) < _FEW_PROBLEMS:
        schedule = replace(
            schedule, epochs=30, batch_size=32, learning_rate=schedule.learning_rate / 3, patience=15
        )
    return fit_network(task, network, Objective(_loss, _regret), schedule, fit, validation)


def _loss(scores: torch.Tensor, log_costs: torch.Tensor) -> torch.Tensor:
    return functional.mse_loss(scores, log_costs)


def _regret(scores: torch.Tensor, log_costs: torch.Tensor) -> torch.Tensor:
    """The log of the gated solver's geometric mean over the oracle's."""
    return (log_costs.gather(1, scores.argmin(1, keepdim=True))[:, 0] - log_costs.amin(1)).mean()
