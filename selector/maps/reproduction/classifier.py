"""The study's last stage: train the lecture's classifier under one division of the problems, and gate with it."""

import hashlib
import json
import shutil
import warnings
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.progress import Progress
from selector.evaluation.comparison import comparison_of
from selector.evaluation.gated_runs import Gated
from selector.labels.loading import flagged
from selector.labels.splits import Split
from selector.maps.kind import KIND
from selector.maps.study_folder import keep_state, kept_state
from selector.models.fitting import fit_model
from selector.models.learning import scratch_of
from selector.models.model import load_model
from selector.scenario.problem_set import draw_flags
from selector.scenario.replay import of_choices
from selector.scenario.scenario import Scenario
from selector.training.learner import settings_of
from selector.training.model_file import read_model, write_model
from selector.training.recipes.paper import BenefitClassification

_PARTS = ("train", "validation", "test")
_SHARES = (0.7, 0.1, 0.2)
_GATED_SAMPLE = 8000  # AlexNet takes an hour for every hard test problem, and this many tell a tie from a win


def divide_by_problem(runs: Scenario, seed: int) -> np.ndarray:
    """Each problem's part, drawn at random: the test problems lie on maps that the network has seen."""
    return _deal(len(runs), seed)


def divide_by_map(runs: Scenario, split: Split | None, seed: int) -> np.ndarray:
    if split is None:
        return _deal(len(runs.problems.groups), seed)[runs.group_numbers]
    placements = [split.get(group.name) for group in runs.problems.groups]
    return np.array([placement.part if placement else "train" for placement in placements])[
        runs.group_numbers
    ]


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
    runs: Scenario,
    clusters: np.ndarray,
    parts: np.ndarray,
    learner: BenefitClassification,
    stem: Path,
    progress: Progress,
) -> dict[str, Any]:
    """Accuracy on the outer clusters of the test part, and the gated solver on a sample of all of that part."""
    digest = hashlib.sha256(
        repr(settings_of(learner)).encode() + clusters.tobytes() + parts.tobytes()
    ).hexdigest()[:8]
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
        member = np.concatenate([clusters[fit], clusters[validation]])
        learner = replace(learner, clusters=member, progress=progress, scratch=scratch_of(model_path))
        scenario = replace(runs.take(fit), validation=runs.take(validation))
        stored, _ = fit_model(KIND, {"max_steps": None}, scenario, "paper", learner, "selector reproduce")
        write_model(model_path, stored)
        shutil.rmtree(scratch_of(model_path), ignore_errors=True)
    gate = load_model(model_path)

    in_sample = test.copy()
    in_sample[test] = draw_flags(int(test.sum()), _GATED_SAMPLE, learner.seed)
    asked = in_sample | (test & outer)
    groups, answers = flagged(runs.problems.groups, asked), []
    for done, group in enumerate(groups):
        progress("Classifying", done, len(groups))
        answers.append(gate.scores(group).argmin(axis=1))
    choice = np.zeros(len(parts), int)
    choice[asked] = np.concatenate(answers)
    truth = clusters[test & outer] // 2
    gated = Gated(of_choices(runs, choice), choice).take(in_sample)
    comparison = comparison_of(runs.take(in_sample), gated, KIND.terms, "map", learner.seed)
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
