"""The default for maps: a network learns each solver's log cost, so a portfolio may have any size."""

from typing import Any

from selector.scenario.scenario import Scenario
from selector.training.learner import Predictor, centred, validation_of
from selector.training.network_learner import ImageLearner

_DEFAULTS = {
    "compact": {"epochs": 3, "batch_size": 256, "learning_rate": 3e-3, "patience": 3},
    "alexnet": {"epochs": 6, "batch_size": 64, "learning_rate": 1e-4, "patience": 3},
}
_FEW_PROBLEMS = 1000  # on which those would make only a handful of steps


class CostRegression(ImageLearner):
    def fit(self, scenario: Scenario) -> Predictor:
        from torch.nn.functional import mse_loss

        network = self.network or "compact"
        defaults = _DEFAULTS.get(network, _DEFAULTS["compact"])
        if len(scenario) < _FEW_PROBLEMS:
            defaults = {
                "epochs": 30,
                "batch_size": 32,
                "learning_rate": defaults["learning_rate"] / 3,
                "patience": 15,
            }
        parts = [(part, centred(part.targets)) for part in (scenario, validation_of(scenario))]
        return self._fit_network(network, network, parts, (mse_loss, _regret), defaults)


def _regret(scores: Any, log_costs: Any) -> Any:
    """The log of the gated solver's geometric mean over the virtual best solver's."""
    return (log_costs.gather(1, scores.argmin(1, keepdim=True))[:, 0] - log_costs.amin(1)).mean()
