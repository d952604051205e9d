"""Running Lightning on a module: seeded, stopped early, and resumed."""

import hashlib
import logging
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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
from selector.training.launching import started_by_slurm
from selector.training.model_file import Tensors
from selector.training.module import NetworkModule
from selector.training.networks import has_bfloat16

MONITORED = "validation_error"
DIVERGED = "Training diverged. Lower --learning-rate."


def fit_module(
    module: NetworkModule,
    progress: Progress,
    *,
    scratch: Path | None = None,
    identity: bytes = b"",
    accelerator: str = "cpu",
    devices: int | str = 1,
    strategy: str = "auto",
) -> tuple[Tensors, list[Any]]:
    """The best weights, or else the last, and the module's history.

    A fit with the same `identity` takes up the state that one which was cut short has left in `scratch`.
    """
    hyper, on_gpu = module.hyper, accelerator != "cpu" and torch.cuda.is_available()
    digest = hashlib.sha256(repr((hyper, module.seed, module.network)).encode() + identity).hexdigest()[:16]
    with tempfile.TemporaryDirectory() as spare, _lightning_as_library():
        state = Path(scratch or spare, f"{digest}.ckpt")
        callbacks: list[Callback] = [_Bookkeeping(state, progress)]
        if hyper.patience is not None:
            callbacks.insert(
                0, EarlyStopping(MONITORED, patience=hyper.patience, check_on_train_epoch_end=False)
            )
        try:
            trainer = Trainer(
                accelerator=accelerator,
                devices=devices,
                strategy=strategy,
                precision="bf16-mixed" if module.mixed_precision and has_bfloat16(on_gpu) else "32-true",
                max_epochs=hyper.epochs,
                reload_dataloaders_every_n_epochs=int(module.new_data_each_epoch),
                callbacks=callbacks,
                plugins=[resuming.WholeCheckpoints(), *_environment(devices)],
                use_distributed_sampler=False,
                num_sanity_val_steps=0,
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
            )
        except (MisconfigurationException, ValueError) as error:
            raise InputError(f"Check --accelerator, --devices and --strategy: {error}") from None
        trainer.fit(module, ckpt_path=state if resuming.can_resume(state) else None, weights_only=True)
        # The module here is untrained if Lightning spawned copies.
        result = resuming.load(state.with_suffix(".result")) if trainer.is_global_zero else None
    if result is None:
        sys.exit(0)  # Lightning started this process as a copy of the first, which writes the model
    tensors = {name: weights.numpy() for name, weights in result["weights"].items()}
    if not all(np.isfinite(array).all() for array in tensors.values()):
        raise InputError(DIVERGED)
    return tensors, result["history"]


class _Bookkeeping(Callback):
    def __init__(self, state: Path, progress: Progress) -> None:
        self._state, self._progress = state, progress

    def __getstate__(self) -> dict[str, Any]:
        """A spawned process can't reach the caller's progress bar."""
        return vars(self) | {"_progress": silent}

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.is_global_zero:
            result = {"weights": module.best_weights or module.weights(), "history": module.history}
            resuming.save(result, self._state.with_suffix(".result"))

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if trainer.is_global_zero:
            batches = int(trainer.num_training_batches)
            self._progress(
                "Training", trainer.current_epoch * batches + batch_idx + 1, module.hyper.epochs * batches
            )

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not trainer.should_stop:  # a run that stopped early must not find more epochs to do
            trainer.save_checkpoint(self._state, weights_only=False)


def _environment(devices: int | str) -> list[Any]:
    """Left to itself, Lightning takes every task of a SLURM job for a part of this run."""
    if started_by_slurm(devices):
        return [_SlurmStep(auto_requeue=False)]
    return [] if TorchElasticEnvironment.detect() else [LightningEnvironment()]


class _SlurmStep(SLURMEnvironment):
    @staticmethod
    def _validate_srun_variables() -> None:
        """Lightning refuses --ntasks, but here the tasks are known to match the devices."""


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
