"""What the learners share that fit a network to each problem's image. Only fitting needs torch."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range, flag
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.training.inference import NETWORKS, NetworkPredictor
from selector.training.learner import FitReport, Learner, Predictor, settings_of
from selector.training.model_file import StoredModel

DEFAULT_WIDTH = 64


@dataclass(kw_only=True)
class NetworkLearner(Learner):
    """In all of its settings, None leaves the choice to the recipe."""

    image_size: int | None = None
    width: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    accelerator: str = "auto"

    def check(self) -> None:
        for option in ("epochs", "patience", "width", "image_size"):
            check_range(flag(option), getattr(self, option, None), 1, 100_000)
        check_range("--batch-size", self.batch_size, 2, 65_536)
        check_range("--learning-rate", self.learning_rate, 1e-9, 1)

    def _hyperparameters(self, **defaults: Any) -> Any:
        from selector.training.module import Hyperparameters

        return Hyperparameters(**{name: getattr(self, name, None) or x for name, x in defaults.items()})


@dataclass(kw_only=True)
class ImageLearner(NetworkLearner):
    network: str | None = None
    renderer: str | None = None
    patience: int | None = None
    devices: int | str = 1
    strategy: str = "auto"

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        renderer, outputs = (
            describer.renderer(stored.metadata["renderer"] or {}),
            len(stored.metadata["portfolio"]),
        )
        own = describer.own_network(stored.architecture["name"]) if stored.architecture.get("own") else None
        return NetworkPredictor(stored.tensors, stored.architecture, renderer, outputs, own)

    def _fit_network(
        self,
        name: str,
        pictured_for: str,
        parts: list[tuple[Scenario, np.ndarray]],
        objectives: tuple[Callable, Callable],
        defaults: dict[str, Any],
    ) -> Predictor:
        """`parts` pairs the problems to fit, and then those to validate on, with their targets."""
        import torch

        from selector.training.image_module import ImageModule, Images
        from selector.training.networks import build_network
        from selector.training.trainer import fit_module

        (fit, _), (validation, _) = parts
        size = {"size": self.image_size} if self.image_size else {}
        renderer = fit.problems.renderer({"name": self.renderer, **size}, pictured_for)
        architecture: dict[str, Any] = {"name": name}
        if name == "compact":
            architecture |= {
                "width": self.width or DEFAULT_WIDTH,
                "mirror": fit.problems.mirror(fit.solvers, renderer),
            }
        if (own := None if name in NETWORKS else fit.problems.own_network(name)) is not None:
            architecture["own"] = True
        if len(fit) < 2:
            raise InputError("A network needs at least two problems to fit. Label more.")
        torch.manual_seed(self.seed)
        network, hyper = (
            build_network(architecture, renderer, len(fit.solvers), own),
            self._hyperparameters(**defaults),
        )
        images = [Images(part.problems.groups, targets, renderer) for part, targets in parts]
        identity = repr(
            (self.name, fit.solvers, architecture, renderer.settings(), settings_of(self))
        ).encode()
        tensors, errors = fit_module(
            ImageModule(network, hyper, self.seed, images, *objectives),
            self.progress,
            scratch=self.scratch,
            identity=identity + b"".join(targets.tobytes() for _, targets in parts),
            accelerator=self.accelerator,
            devices=self.devices,
            strategy=self.strategy,
        )
        predictor = NetworkPredictor(tensors, architecture, renderer, len(fit.solvers), own)
        predictor.report = FitReport({"errors_by_epoch": errors, "schedule": asdict(hyper)}, fit, validation)
        return predictor
