"""The study's last stage: train the lecture's classifier under one division of the problems, and gate with it."""

import hashlib
import json
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.progress import Progress
from selector.core.kind import Kind
from selector.core.problem_set import Description
from selector.evaluation.comparison import Outcomes, compare
from selector.labels.label_set import Labelled
from selector.labels.loading import flagged
from selector.labels.splits import Split
from selector.maps.study_folder import keep_state, kept_state
from selector.models.model import load_model
from selector.models.storing import store_model
from selector.scenario.measure import Values
from selector.training.base import Examples, by_group, draw_flags
from selector.training.learner import Task
from selector.training.model_file import read_model
from selector.training.recipes import RECIPES
from selector.training.recipes.settings import PaperSettings

_PARTS = ("train", "validation", "test")
_SHARES = (0.7, 0.1, 0.2)
_GATED_SAMPLE = 8000  # AlexNet takes an hour for every hard test problem, and this many tell a tie from a win


@dataclass(frozen=True)
class HardRuns:
    """`costs` and `solved` are [problems, (anxiety off, anxiety on)]."""

    kind: Kind
    solvers: list[str]
    groups: list[Any]
    costs: np.ndarray
    solved: np.ndarray

    @property
    def examples(self) -> Examples:
        return Examples(self.groups, by_group(self.costs, self.groups))

    @property
    def group_index(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.groups)), [len(group) for group in self.groups])


def divide_by_problem(runs: HardRuns, seed: int) -> np.ndarray:
    """Each problem's part, drawn at random: the test problems lie on maps that the network has seen."""
    return _deal(len(runs.costs), seed)


def divide_by_map(runs: HardRuns, split: Split | None, seed: int) -> np.ndarray:
    if split is None:
        return _deal(len(runs.groups), seed)[runs.group_index]
    placements = [split.get(group.name) for group in runs.groups]
    return np.array([placement.part if placement else "train" for placement in placements])[runs.group_index]


def _deal(count: int, seed: int) -> np.ndarray:
    places = (np.random.default_rng(seed).permutation(count) + 0.5) / count
    return np.array(_PARTS)[np.searchsorted(np.cumsum(_SHARES), places)]


def _is_whole(model: Path) -> bool:
    try:
        return model.exists() and bool(read_model(model))
    except InputError:
        warnings.warn(f"{model} is damaged; training it again.", stacklevel=2)
        return False


def classify(
    runs: HardRuns,
    clusters: np.ndarray,
    parts: np.ndarray,
    options: PaperSettings,
    stem: Path,
    progress: Progress,
) -> dict[str, Any]:
    """Accuracy on the outer clusters of the test part, and the gated solver on a sample of all of that part."""
    from selector.training.recipes.paper import fit_classifier

    digest = hashlib.sha256(repr(options).encode() + clusters.tobytes() + parts.tobytes()).hexdigest()[:8]
    model_path, result_path = (Path(f"{stem}-{digest}{ending}") for ending in (".safetensors", ".json"))
    if kept := kept_state(result_path):
        return kept
    outer = np.isin(clusters, (0, 2))
    fit, validation, test = (parts == part for part in _PARTS)
    if not all((part & outer).any() for part in (fit, validation, test)):
        raise InputError(
            f"{stem.name}: a part has no problem in the outer clusters. Give more maps, or another --seed."
        )
    if not _is_whole(model_path):
        to_fit, to_validate = runs.examples.of_problems(fit), runs.examples.of_problems(validation)
        task = Task(Description(runs.kind), runs.solvers, to_fit, to_validate, options, model_path, progress)
        fitted = fit_classifier(task, clusters[fit], clusters[validation])
        values = Values(runs.costs, runs.costs, runs.costs.min(axis=1))
        labelled = Labelled(
            runs.kind,
            runs.kind.measure,
            None,
            runs.solvers,
            {"max_steps": None},
            runs.examples,
            [],
            [],
            {},
            values,
            runs.solved,
        )
        store_model(task, labelled, "paper", RECIPES["paper"], fitted, "selector reproduce")
    gate = load_model(model_path)

    in_sample = test.copy()
    in_sample[test] = draw_flags(int(test.sum()), _GATED_SAMPLE, options.seed)
    asked = in_sample | (test & outer)
    groups, answers = flagged(runs.groups, asked), []
    for done, group in enumerate(groups):
        progress("Classifying", done, len(groups))
        answers.append(gate.scores(group).argmin(axis=1))
    choice = np.zeros(len(parts), int)
    choice[asked] = np.concatenate(answers)
    truth = clusters[test & outer] // 2
    outcomes = Outcomes(runs.costs, runs.solved, choice, np.ones(len(parts), bool), runs.group_index)
    comparison = compare(
        outcomes.where(in_sample), runs.solvers, options.seed, terms=runs.kind.terms, resampled="map"
    )
    result = {
        "fitted_images": int((fit & outer).sum()),
        "test_images": len(truth),
        "accuracy": float((choice[test & outer] == truth).mean()),
        "majority_rate": float(max(truth.mean(), 1 - truth.mean())),
        "gate": asdict(comparison),
        "verdict": comparison.verdict,
    }
    keep_state(result_path, result)
    return json.loads(json.dumps(result))
