"""The default for maps: a network learns each solver's log cost, so a portfolio may have any size."""

from dataclasses import dataclass
from typing import Any

from selector.common.errors import InputError, flag
from selector.scenario.scenario import Scenario
from selector.training.learner import Predictor, centred, validation_of
from selector.training.model_file import StoredModel, model_path, read_model
from selector.training.network_learner import ImageLearner

_DEFAULTS = {
    "compact": {"epochs": 3, "batch_size": 256, "learning_rate": 3e-3, "patience": 3},
    "alexnet": {"epochs": 6, "batch_size": 64, "learning_rate": 1e-4, "patience": 3},
}
_FEW_PROBLEMS = 1000  # on which those would make only a handful of steps
_FEW_DESCRIBED = 10_000  # unlike the problems of one map, these share nothing


@dataclass(kw_only=True)
class CostRegression(ImageLearner):
    start_from: str | None = None
    """A model of this recipe, for any solvers. With what it has learned to see, far fewer labels do."""

    def fit(self, scenario: Scenario) -> Predictor:
        from torch.nn.functional import mse_loss

        network = self.network or "compact"
        defaults = _DEFAULTS.get(network, _DEFAULTS["compact"])
        described = scenario.problems.kind_name in ("table", "command")
        if len(scenario) < (_FEW_DESCRIBED if described else _FEW_PROBLEMS):
            defaults = {
                "epochs": min(30, 30 * _FEW_PROBLEMS // len(scenario)),
                "batch_size": 32,
                "learning_rate": defaults["learning_rate"] / 3,
                "patience": 15,
            }
        if source := self._source(scenario):
            defaults = defaults | {"learning_rate": defaults["learning_rate"] / 3}
        parts = [(part, centred(part.targets)) for part in (scenario, validation_of(scenario))]
        return self._fit_network(network, network, parts, (mse_loss, _regret), defaults, source)

    def _source(self, scenario: Scenario) -> StoredModel | None:
        if self.start_from is None:
            return None
        source = read_model(model_path(self.start_from))
        if source.metadata["recipe"] != "costs" or source.architecture["name"] != "compact":
            raise InputError(
                f"--start-from takes a compact network of the costs recipe, which {self.start_from} is not. "
                "For a walking model, add --recipe walking."
            )
        for option in ("network", "renderer", "image_size", "width"):
            if getattr(self, option):
                raise InputError(f"{flag(option)} comes with the model of --start-from. Leave it out.")
        return source


def _regret(scores: Any, log_costs: Any) -> Any:
    """The log of the gated solver's geometric mean over the virtual best solver's."""
    return (log_costs.gather(1, scores.argmin(1, keepdim=True))[:, 0] - log_costs.amin(1)).mean()
