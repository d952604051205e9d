"""Running Lightning on a task: seeded, validated, stopped early, and resumed."""

import hashlib
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.plugins.environments import (
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from selector.common.errors import InputError
from selector.common.progress import Progress, silent
from selector.training import resuming
from selector.training.base import NETWORKS, Examples
from selector.training.dataset import Pictures
from selector.training.inference import NetworkScorer
from selector.training.launching import started_by_slurm
from selector.training.learner import Fitted, Task
from selector.training.model_file import StoredModel
from selector.training.module import MONITORED, Objective, Schedule, SelectorModule
from selector.training.networks import DEFAULT_WIDTH, build_network, has_bfloat16


def fit_network(
    task: Task,
    network_name: str,
    objective: Objective,
    schedule: Schedule,
    fit: tuple[Examples, np.ndarray],
    validation: tuple[Examples, np.ndarray],
) -> Fitted:
    """`fit` and `validation` pair examples with their targets. The task's options override `schedule`."""
    options = task.options
    given = {name: value for name, value in asdict(options).items() if value is not None}
    schedule = replace(schedule, **{name: given[name] for name in asdict(schedule) if name in given})
    size = {"size": options.image_size} if options.image_size else {}
    renderer = task.describer.renderer(
        {"name": options.renderer or task.describer.default_renderer(network_name), **size}
    )
    architecture: dict[str, Any] = {"name": network_name}
    if network_name == "compact":
        architecture["width"] = options.width or DEFAULT_WIDTH
        architecture["mirror"] = task.describer.mirror(task.solvers, renderer)
    own = None if network_name in NETWORKS else task.describer.own_network(network_name)
    if own is not None:
        architecture["own"] = True
    if len(fit[1]) < 2:
        raise InputError("A network needs at least two problems to fit. Label more.")

    torch.manual_seed(options.seed)
    network = build_network(architecture, renderer, len(task.solvers), own)
    pictures = (
        Pictures(fit[0].groups, fit[1], renderer),
        Pictures(validation[0].groups, validation[1], renderer),
    )
    module = SelectorModule(network, objective, schedule, pictures, options.seed)
    identity = repr(
        (
            task.solvers,
            architecture,
            renderer.settings(),
            schedule,
            options,
            objective.loss.__module__,
            network,
        )
    )
    digest = hashlib.sha256(identity.encode() + fit[1].tobytes() + validation[1].tobytes()).hexdigest()[:16]
    state = task.scratch / f"{digest}.ckpt"  # other settings or labels never take up this state
    with _lightning_as_library():
        trainer = _trainer(task, schedule, state)
        trainer.fit(module, ckpt_path=state if resuming.can_resume(state) else None, weights_only=True)
    if not trainer.is_global_zero:
        sys.exit(0)  # Lightning started this process as a copy of the first, which writes the model

    result = resuming.load(
        state.with_suffix(".result")
    )  # the module here is untrained if Lightning spawned copies
    tensors = {name: weights.numpy() for name, weights in result["weights"].items()}
    if not all(np.isfinite(array).all() for array in tensors.values()):
        raise InputError("Training diverged. Lower --learning-rate.")
    described = {"architecture": architecture, "renderer": renderer.settings(), "portfolio": task.solvers}
    scorer = NetworkScorer(StoredModel(described, tensors), task.describer)
    scores = np.concatenate([scorer(group) for group in validation[0].groups])
    figures = {"errors_by_epoch": result["errors"], "schedule": asdict(schedule)}
    return Fitted(architecture, tensors, validation[0], scores, renderer.settings(), figures, fit[0])


def _trainer(task: Task, schedule: Schedule, state: Path) -> Trainer:
    options = task.options
    on_gpu = options.accelerator != "cpu" and torch.cuda.is_available()
    try:
        return Trainer(
            accelerator=options.accelerator,
            devices=options.devices,
            strategy=options.strategy,
            precision="bf16-mixed" if has_bfloat16(on_gpu) else "32-true",
            max_epochs=schedule.epochs,
            callbacks=[
                EarlyStopping(MONITORED, patience=schedule.patience, check_on_train_epoch_end=False),
                _Bookkeeping(state, task.progress),
            ],
            plugins=[resuming.WholeCheckpoints(), *_environment(options.devices)],
            use_distributed_sampler=False,
            num_sanity_val_steps=0,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
    except (MisconfigurationException, ValueError) as error:
        raise InputError(f"Check --accelerator, --devices and --strategy: {error}") from None


def _environment(devices: int | str) -> list[Any]:
    """Left to itself, Lightning takes every task of a SLURM job for a part of this run."""
    if started_by_slurm(devices):
        return [_SlurmStep(auto_requeue=False)]
    return [] if TorchElasticEnvironment.detect() else [LightningEnvironment()]


class _SlurmStep(SLURMEnvironment):
    @staticmethod
    def _validate_srun_variables() -> None:
        """Lightning refuses --ntasks, but here the tasks are known to match the devices."""


class _Bookkeeping(Callback):
    def __init__(self, state: Path, progress: Progress) -> None:
        self._state, self._progress = state, progress

    def __getstate__(self) -> dict[str, Any]:
        """A spawned process can't reach the caller's progress bar."""
        return vars(self) | {"_progress": silent}

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.is_global_zero:
            resuming.save(
                {"weights": module.best_weights, "errors": module.errors}, self._state.with_suffix(".result")
            )

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if trainer.is_global_zero:
            self._progress("Training", trainer.global_step, int(trainer.estimated_stepping_batches))

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not trainer.should_stop:  # a run that stopped early must not find more epochs to do
            trainer.save_checkpoint(self._state, weights_only=False)


@contextmanager
def _lightning_as_library() -> Iterator[None]:
    """Keep Lightning from printing advice, and from exiting the process on Ctrl-C."""
    loggers = [logging.getLogger(f"lightning.{name}") for name in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    handler = signal.getsignal(signal.SIGINT)
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            yield
    except SystemExit as error:
        raise KeyboardInterrupt from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
