"""A message-passing network learns each solver's loss from the problem's graph. Only fitting needs torch."""

from dataclasses import asdict, dataclass

import numpy as np

from selector.common.errors import InputError, check_range
from selector.scenario.descriptions import Descriptions
from selector.scenario.graphs import GRAPH_STEP, NO_GRAPH
from selector.scenario.problem_set import ProblemSet
from selector.scenario.scenario import Scenario
from selector.training.learner import FitReport, Predictor, centred, medians_of, settings_of
from selector.training.message_passing import batched, forward, graphs_of
from selector.training.model_file import StoredModel
from selector.training.network_learner import NetworkLearner

_WIDTH, _BATCH, _AT_ONCE = 32, 16, 32
_GRAPHS_SEEN = 12_000  # in a whole training, within the limits on epochs


class GraphPredictor(Predictor):
    """A problem that has no graph gets the mean scores of the training problems."""

    def scores(self, problems: ProblemSet) -> np.ndarray:
        seen, usual = problems.descriptions, self.tensors["usual"]
        scores, rows = np.tile(usual, (len(seen), 1)), _with_graphs(seen)
        for first in range(0, len(rows), _AT_ONCE):
            some = rows[first : first + _AT_ONCE]
            scores[some] += forward(self.tensors, batched(graphs_of(seen.take(some))))[:, : len(usual)]
        return scores

    def steps(self, descriptions: Descriptions) -> tuple[str, ...]:
        return descriptions.with_requirements([GRAPH_STEP])


@dataclass(kw_only=True)
class GraphRegression(NetworkLearner):
    hints: float = 1.0
    """The weight of a second task: to tell the problem's features, heuristics' results among them, from its graph."""

    def check(self) -> None:
        super().check()
        check_range("hints", self.hints, 0, 1000)

    def fit(self, scenario: Scenario) -> Predictor:
        import torch

        from selector.training.graph_module import GraphModule, GraphNetwork
        from selector.training.trainer import fit_module

        if len(rows := _with_graphs(scenario.descriptions)) < 2:
            raise InputError(
                "The graph recipe needs problems with graphs. Label files of a known format, "
                "or import with --problems FOLDER."
            )
        seen, losses = scenario.descriptions.take(rows), centred(scenario.targets)
        usual, hints, graphs = losses.mean(axis=0), _ranked(seen.features), graphs_of(seen)
        targets = np.hstack([losses[rows] - usual, hints], dtype=np.float32)
        importance = np.r_[
            np.full(len(usual), 1 / (targets[:, : len(usual)].var(axis=0).sum() or 1)),
            np.full(hints.shape[1], self.hints / max(hints.shape[1], 1)),
        ].astype(np.float32)
        epochs = int(np.clip(_GRAPHS_SEEN // len(rows), 3, 40))
        hyper = self._hyperparameters(epochs=epochs, batch_size=_BATCH, learning_rate=3e-3)
        torch.manual_seed(self.seed)
        inputs = np.concatenate([x.inputs for x in graphs[:: len(graphs) // 1000 + 1]])
        network = GraphNetwork(inputs, self.width or _WIDTH, targets.shape[1])
        tensors, _ = fit_module(
            GraphModule(network, hyper, self.seed, graphs, targets, importance),
            self.progress,
            scratch=self.scratch,
            identity=repr(settings_of(self)).encode() + targets.tobytes(),
            accelerator=self.accelerator,
        )
        predictor = GraphPredictor(tensors | {"usual": usual.astype(np.float32)}, {"name": "graph"})
        predictor.report = FitReport({"schedule": asdict(hyper)})
        return predictor

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return GraphPredictor(stored.tensors, stored.architecture)


def _with_graphs(seen: Descriptions) -> np.ndarray:
    known = set(NO_GRAPH) <= set(seen.structures)
    return np.flatnonzero([len(nodes) for nodes in seen.structures["nodes"]] if known else [])


def _ranked(features: np.ndarray) -> np.ndarray:
    """The features that vary, as ranks with a mean of 0 and a deviation of 1."""
    from scipy.stats import rankdata

    ranks = rankdata(np.where(np.isfinite(features), features, medians_of(features)), axis=0)
    ranks = ranks[:, ranks.std(axis=0) > 0]
    return (ranks - ranks.mean(axis=0)) / ranks.std(axis=0)
