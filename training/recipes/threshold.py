"""One cut on one feature, such as the number of actions: what any learner has to beat."""

import numpy as np

from selector.common.errors import InputError
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.training.learner import Learner, Predictor, centred
from selector.training.model_file import StoredModel


class Cut(Predictor):
    """Its architecture has the `feature`, the `cut`, and each solver's mean `log_costs` below and above it."""

    def scores(self, problems: ProblemSet) -> np.ndarray:
        rule = self.architecture
        above = problems.features[:, problems.feature_names.index(rule["feature"])] > rule["cut"]
        return np.array(rule["log_costs"])[above.astype(int)]


class Threshold(Learner):
    falls_back = False

    def fit(self, scenario: Scenario) -> Predictor:
        problems, targets, candidates = scenario.problems, centred(scenario.targets).astype(float), []
        if not problems.threshold_features:
            raise InputError(
                f"The threshold recipe is not for {problems.kind_name} problems. Use trees or costs."
            )
        for name in problems.threshold_features:
            values = problems.features[:, problems.feature_names.index(name)].astype(float)
            levels = np.unique(values)
            for cut in [*(levels[1:] + levels[:-1]) / 2, levels[-1]]:
                sides = [targets[side] if side.any() else targets for side in (values <= cut, values > cut)]
                total = sum(targets[side].sum(axis=0).min() for side in (values <= cut, values > cut))
                candidates.append((total, name, float(cut), [side.mean(axis=0).tolist() for side in sides]))
        _, name, cut, log_costs = min(candidates)
        return Cut(architecture={"feature": name, "cut": cut, "log_costs": log_costs})

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return Cut(architecture=stored.architecture)
