"""What the learners share that fit a network to each problem's image. Only fitting needs torch."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range, flag
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.training.inference import NetworkPredictor
from selector.training.learner import NETWORKS, FitReport, Learner, Predictor, settings_of
from selector.training.model_file import StoredModel, Tensors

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
        source: StoredModel | None = None,
    ) -> Predictor:
        """`parts` pairs the problems to fit, and then those to validate on, with their targets.

        A `source` is a compact network to go on from.
        """
        import torch

        from selector.training.image_module import ImageModule, Images
        from selector.training.networks import build_network
        from selector.training.trainer import fit_module

        (fit, _), (validation, _) = parts
        size = {"size": self.image_size} if self.image_size else {}
        drawn = source and source.metadata["renderer"]
        renderer = fit.problems.renderer(drawn or {"name": self.renderer, **size}, pictured_for)
        architecture: dict[str, Any] = {"name": name}
        if name == "compact":
            architecture |= {
                "width": self.width or DEFAULT_WIDTH,
                "mirror": fit.problems.mirror(fit.solvers, renderer),
            }
        if source:  # tying weights that were learned apart would spoil them
            architecture["width"] = source.architecture["width"]
            architecture["mirror"] = source.architecture["mirror"] and architecture["mirror"]
        if (own := None if name in NETWORKS else fit.problems.own_network(name)) is not None:
            architecture["own"] = True
        if len(fit) < 2:
            raise InputError("A network needs at least two problems to fit. Label more.")
        torch.manual_seed(self.seed)
        network, hyper = (
            build_network(architecture, renderer, len(fit.solvers), own),
            self._hyperparameters(**defaults),
        )
        if source:
            weights = _with_outputs(source, fit.solvers)
            if {name: x.shape for name, x in network.state_dict().items()} != {
                name: x.shape for name, x in weights.items()
            }:
                raise InputError(
                    "The model of --start-from has other inputs than these problems. Leave it out."
                )
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        images = [Images(part.problems.groups, targets, renderer) for part, targets in parts]
        identity = (
            repr((self.name, fit.solvers, architecture, renderer.settings(), settings_of(self))).encode()
            + repr(source and source.metadata.get("checksum")).encode()
        )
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
        figures = {"errors_by_epoch": errors, "schedule": asdict(hyper)}
        predictor.report = FitReport(figures, fit, validation, forebears=[source.metadata] if source else [])
        return predictor


def _with_outputs(source: StoredModel, solvers: Sequence[str]) -> Tensors:
    """The source's weights, with an output for each of `solvers`. Those that it lacks start at zero."""
    known = source.metadata["portfolio"]
    rows = [known.index(solver) if solver in known else -1 for solver in solvers]
    outputs = {name: x for name, x in source.tensors.items() if name.startswith("head.3")}
    return source.tensors | {
        name: np.concatenate([x, np.zeros_like(x[:1])])[rows] for name, x in outputs.items()
    }
