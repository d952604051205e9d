"""What our scenarios hold beyond ASlib's format, so that importing one loses nothing. Other tools ignore it."""

import csv
import io
import string
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from selector.common.errors import InputError
from selector.common.files import replacing, write_atomically
from selector.common.wording import spreadsheet_text
from selector.scenario.descriptions import FAILED, OK, PRESOLVED, STEP_STATUSES, Descriptions, FeatureStep
from selector.scenario.runs import Runs
from selector.scenario.scenario import Scenario
from selector.tables.groups import with_groups
from selector.tables.results import recorded, runs_of

KEY, GROUPS, PICTURES = "selector", "groups.csv", "pictures.npz"
_SAFE = "".join(set(string.punctuation) - set("%'\"\\{}?"))


def encoded(name: str, *, commas: bool = True) -> str:
    """ASlib's names are ASCII, and percent-encoding leaves nothing that an ARFF reader takes for syntax."""
    return quote(name, safe=_SAFE if commas else _SAFE.replace(",", ""))


def write_additions(scenario: Scenario, folder: Path) -> dict[str, object]:
    """Returns the entry for description.txt."""
    seen = scenario.descriptions
    if scenario.groups is not None:
        rows = zip(
            map(spreadsheet_text, scenario.problems.names),
            map(spreadsheet_text, scenario.groups),
            strict=True,
        )
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows([("problem", "group"), *rows])
        write_atomically(folder / GROUPS, text.getvalue())
    if seen.pictures is not None:
        with replacing(folder / PICTURES) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, problems=np.array(scenario.problems.names), pictures=seen.pictures)
    spare = _spare_status(seen)
    added = {"groups": scenario.groups is not None, "pictures": seen.pictures is not None}
    missing = {encoded(name): value for name, value in stand_ins(runs_of(scenario)).items()}
    return added | {
        "picture_step": seen.picture_step,
        "missing": missing,
        "ok_but_for_missing_features": spare and STEP_STATUSES[spare],
    }


def stand_ins(runs: Runs) -> dict[str, float]:
    """By measurement, what is written for a missing value, since the format allows none among the runs."""
    found = {}
    for name, values in {runs.name: runs.value, **runs.extras}.items():
        if len(known := values[np.isfinite(values)]) < len(values):
            sign = -1 if name == runs.name and runs.maximize else 1
            worst = float((sign * known).max()) if len(known) else 0.0
            found[name] = sign * (
                worst + (float(np.ptp(known)) if len(known) else 0.0) + abs(worst) * 1e-6 or 1.0
            )
    if runs.name in found and runs.is_runtime and runs.cutoff:
        found[runs.name] = runs.cutoff
    return found


def step_statuses(seen: Descriptions) -> np.ndarray:
    """The format allows no missing feature in a step that is ok."""
    statuses = seen.step_status.copy()
    for step, own in zip(seen.steps, statuses.T, strict=True):
        own[(own == OK) & np.isnan(seen.values(step.provides)).any(axis=1)] = _spare_status(seen) or FAILED
    return statuses


def _spare_status(seen: Descriptions) -> int | None:
    """A failure that no step has, and that can so be told from a true one."""
    return max(
        set(range(PRESOLVED + 1, len(STEP_STATUSES))) - set(np.unique(seen.step_status).tolist()),
        default=None,
    )


def with_additions(scenario: Scenario, folder: Path, notes: list[str]) -> Scenario:
    if not isinstance(added := scenario.metadata.get(KEY), dict):
        return scenario

    def names(texts: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(unquote, texts))

    seen = scenario.descriptions
    steps = tuple(FeatureStep(unquote(x.name), names(x.provides), names(x.requires)) for x in seen.steps)
    seen = replace(
        seen, feature_names=names(seen.feature_names), steps=steps, default_steps=names(seen.default_steps)
    )
    if (spare := added.get("ok_but_for_missing_features")) in STEP_STATUSES:
        seen = replace(seen, step_status=seen.step_status * (seen.step_status != STEP_STATUSES.index(spare)))
    problems = names(scenario.problems.names)
    if added.get("pictures"):
        seen = replace(
            seen, pictures=_pictures(folder / PICTURES, problems), picture_step=added.get("picture_step")
        )
    runs, missing = runs_of(scenario), added.get("missing") or {}
    extras = {name: np.where(x == missing.get(name), np.nan, x) for name, x in runs.extras.items()}
    value = np.where((runs.value == missing.get(runs.name)) & (runs.status != OK), np.nan, runs.value)
    runs = replace(runs, value=value, extras=extras)
    runs = replace(
        runs, name=unquote(runs.name), extras={unquote(name): x for name, x in runs.extras.items()}
    )
    kept: dict[str, Any] = {
        "maximize": runs.maximize,
        "folds": scenario.folds,
        "metadata": scenario.metadata,
    }
    scenario = recorded(problems, names(scenario.solvers), runs, descriptions=seen, **kept)
    return with_groups(scenario, folder / GROUPS, notes) if added.get("groups") else scenario


def _pictures(path: Path, problems: tuple[str, ...]) -> np.ndarray:
    try:
        with np.load(path) as arrays:
            places = {name: place for place, name in enumerate(arrays["problems"].tolist())}
            return arrays["pictures"][[places[name] for name in problems]]
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        raise InputError(
            f"{path} is missing, damaged or of other problems. Restore it, or set `pictures: false` in description.txt."
        ) from None
