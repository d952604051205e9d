"""Choosing for problems that come as a table of features or a folder of pictures."""

import os
import warnings
from dataclasses import replace

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.core.described_problems import DescribedProblems
from selector.models.model import Model, ModelLike, load_model
from selector.models.predicting import Choice, choices
from selector.scenario.descriptions import FAILED, Descriptions, steps_of
from selector.tables.feature_table import read_features_for
from selector.tables.pictures import read_pictures, with_pictures
from selector.tables.problems import ResultRows
from selector.tables.results import without_runs


def choose_described(
    model: ModelLike | None, features: StrPath | None, images: StrPath | None, explain: bool = False
) -> tuple[Choice, ...]:
    check_paths(features, images)
    if model is None:
        raise InputError("Give the model that is to choose, with --model.")
    gate = load_model(model)
    if not isinstance(gate.kind.problems, DescribedProblems):
        raise InputError(
            f"{gate.path.name} looks at {gate.kind.name} problems themselves. Give those, not --features or --images."
        )
    layout, reads = gate.metadata["descriptions"], _reads(gate)
    for flag, path in (("--features", features), ("--images", images)):
        if flag in reads and path is None:
            raise InputError(f"{gate.path.name} was trained with {' and '.join(reads)}. Add {flag}.")
    names, steps, shape = layout["feature_names"], steps_of(layout), layout["picture_shape"]
    white = layout.get("picture_white") or 65535  # as models from before it was stored were trained
    if features is None:
        assert images is not None
        problems, pictures = read_pictures(
            images, shape or (1, 1, 1), ending=layout.get("picture_ending", ""), white=white
        )
        seen = replace(
            Descriptions.at_hand(names, np.full((len(problems), len(names)), np.nan), steps),
            pictures=pictures,
        )
    else:
        problems, seen = read_features_for(features, names, steps)
        if images is not None and shape:
            seen = _with_pictures(problems, seen, images, shape, white, layout["picture_step"])
    seen = replace(seen, default_steps=tuple(layout["default_steps"]), picture_step=layout["picture_step"])
    return tuple(choices(gate, ResultRows.of(without_runs(problems, seen)), explain=explain))


def _reads(gate: Model) -> list[str]:
    layout, metadata = gate.metadata["descriptions"], gate.metadata
    network = metadata["renderer"] is not None
    needs_them = metadata["architecture"].get("from") == "pictures" or not layout["feature_names"]
    pictures = network or (needs_them and layout["picture_shape"] is not None)
    return ["--features"] * (bool(layout["feature_names"]) and not network) + ["--images"] * pictures


def _with_pictures(
    problems: tuple[str, ...],
    seen: Descriptions,
    folder: StrPath,
    shape: tuple[int, int, int],
    white: int,
    step: str | None,
) -> Descriptions:
    notes: list[str] = []
    pictured = with_pictures(without_runs(problems, seen), folder, notes, shape, white)
    for note in notes:
        warnings.warn(note, stacklevel=4)
    found, status = pictured.descriptions, seen.step_status.copy()
    if step is not None and found.picture_step is not None:
        status[found.step_status[:, -1] == FAILED, [x.name for x in seen.steps].index(step)] = FAILED
    return replace(seen, pictures=found.pictures, step_status=status)


def check_paths(*given: object) -> None:
    if not all(isinstance(path, str | os.PathLike | None) for path in given):
        raise InputError("Give tables and pictures by their paths. For data frames, use selector.Selector.")
