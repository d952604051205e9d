"""Which form of actions, or whole configuration, a model picks for an RDDL instance, and why."""

from dataclasses import dataclass

import numpy as np

from selector.common.files import StrPath
from selector.imaging.rddl_picture import FEATURES, StructureImage
from selector.models.model import Model, ModelLike, model_for
from selector.search.rddl.problem import RddlProblem, read_problem
from selector.search.thts.configuration import form_of

_MOST_REASONS = 5
_SLIGHT_EFFECT = 0.001


@dataclass(frozen=True)
class Reason:
    """`effect` is how much of the choice's lead would go if the feature had its typical value in training."""

    feature: str
    meaning: str
    value: float
    typical: float
    effect: float


@dataclass(frozen=True)
class ActionsPrediction:
    """The lowest of `scores` is chosen. `lead` is its predicted advantage in competition score.

    That is a little below 0 where the fallback margin decides.
    """

    instance: str
    actions: str
    scores: dict[str, float]
    lead: float
    reasons: tuple[Reason, ...]
    solver: str = ""  # the whole configuration, of which `actions` is the form


def predict_actions(
    domain: StrPath,
    instance: StrPath | int,
    *,
    model: ModelLike | None = None,
    plot: StrPath | None = None,
    overwrite: bool = False,
) -> ActionsPrediction:
    """Give two RDDL files, or a competition domain and a number. `plot` draws the structure and the reasons."""
    problem, gate = read_problem(domain, instance).with_model(), model_for("rddl", model)
    (scores,) = gate.scores(problem)
    chosen, rival = np.argsort(scores, kind="stable")[:2]
    (losses,) = gate.predictor.scores(gate.describer.of([problem]))
    prediction = ActionsPrediction(
        instance=problem.model().name,
        actions=form_of(gate.agents[chosen]) or gate.agents[chosen],
        scores=dict(zip(gate.agents, scores.tolist(), strict=True)),
        lead=float(losses[rival] - losses[chosen]),
        reasons=_reasons(gate, problem, chosen, rival),
        solver=gate.agents[chosen],
    )
    if plot is not None:
        from selector.imaging.choices import structure_figure
        from selector.imaging.figures import claim_picture, save_figure

        path = claim_picture(plot, overwrite=overwrite)
        (image,), _ = StructureImage().render(problem, np.arange(1))
        effects = {f"{reason.meaning}: {reason.value:.2f}": reason.effect for reason in prediction.reasons}
        save_figure(structure_figure(f"{prediction.instance}: {prediction.solver}", image, effects), path)
    return prediction


def _reasons(gate: Model, problem: RddlProblem, chosen: int, rival: int) -> tuple[Reason, ...]:
    seen = gate.describer.of([problem])
    (values,), typical = seen.features, gate.metadata["typical_features"]
    replaced = np.eye(len(values) + 1, len(values), -1, bool)  # the first row is the instance as it is
    scores = gate.predictor.supposing(seen, np.where(replaced, typical, values).astype(np.float32))
    leads = scores[:, rival] - scores[:, chosen]
    rows = zip(FEATURES.items(), values.tolist(), typical, (leads[0] - leads[1:]).tolist(), strict=True)
    reasons = sorted((Reason(*feature, *numbers) for feature, *numbers in rows), key=lambda x: -abs(x.effect))
    return tuple(reason for reason in reasons[:_MOST_REASONS] if abs(reason.effect) >= _SLIGHT_EFFECT)
