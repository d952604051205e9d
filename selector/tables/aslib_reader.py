"""An ASlib scenario's folder as results."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from selector.common.errors import InputError
from selector.common.files import StrPath, decode
from selector.common.sheets import Sheet, read_sheet
from selector.scenario import descriptions as base
from selector.scenario.descriptions import STEP_STATUSES, Descriptions, FeatureStep
from selector.scenario.runs import OK, STATUSES, Runs, count_repetitions, limits_of
from selector.scenario.scenario import Scenario
from selector.tables.aslib_additions import with_additions
from selector.tables.feature_table import feature_columns, mean_by_problem
from selector.tables.numbers import read_numbers
from selector.tables.results import recorded

_REQUIRED = ("description.txt", "algorithm_runs.arff", "feature_values.arff")
_STEP_CODES = {name: code for code, name in enumerate(STEP_STATUSES)}
_STEP_CODES |= dict.fromkeys(("not_applicable", ""), base.FAILED)


def read_scenario(folder: StrPath, notes: list[str]) -> Scenario:
    """The first performance measure counts, and the others are kept as extras.

    Repeated measurements of features and their costs are averaged, and a step has the status of its first
    repetition. Features of algorithms are not read.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Give the folder that holds a scenario's description.txt."
        )
    if absent := [name for name in _REQUIRED if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} lacks {' and '.join(absent)}, which every ASlib scenario has. "
            "Give one scenario's own folder, and fetch it again if it is incomplete."
        )
    path = folder / "description.txt"
    description = _read_description(path)
    measure, is_runtime, maximize = _measure(description, path)
    cutoff = _cutoff(description, path)
    problems, solvers, runs = _read_runs(read_sheet(folder / "algorithm_runs.arff"), measure, is_runtime)
    places = {name: place for place, name in enumerate(problems)}
    if is_runtime and cutoff is None:
        notes.append(f"{path} gives no algorithm_cutoff_time, so a failed run counts as the longest one.")
    descriptions = _read_descriptions(folder, description, places, notes)
    folds = _read_folds(folder / "cv.arff", places)
    runs = replace(runs, limit=limits_of(len(runs), cutoff), name=measure, is_runtime=is_runtime)
    fields: dict[str, Any] = {"folds": np.stack(folds, axis=1) if folds else None, "metadata": description}
    scenario = recorded(problems, solvers, runs, maximize=maximize, descriptions=descriptions, **fields)
    return with_additions(scenario, folder, notes)


def _read_description(path: Path) -> dict[str, Any]:
    try:
        description = yaml.safe_load(decode(path.read_bytes(), path))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(
            f"{place}: this is not YAML ({getattr(error, 'problem', error)}). Correct it."
        ) from None
    if not isinstance(description, dict):
        raise InputError(f"{path} is not a scenario's description. It needs lines such as 'maximize: false'.")
    return description


def _listed(value: Any) -> list[str]:
    """Scenarios write a list of one as a scalar, and an empty one as nothing or a question mark."""
    items = value if isinstance(value, list) else [value]
    return [str(item) for item in items if item not in (None, "", "?")]


def _measure(description: Mapping[str, Any], path: Path) -> tuple[str, bool, bool]:
    def first(field: str, allowed: Sequence[str] = ()) -> str:
        values = _listed(description.get(field))
        if not values or (allowed and values[0].lower() not in allowed):
            wanted = " or ".join(allowed) or "a column of algorithm_runs.arff"
            raise InputError(f"{path}: {field} is {values[0] if values else 'missing'}. Set it to {wanted}.")
        return values[0].lower() if allowed else values[0]

    measure = first("performance_measures")
    is_runtime = first("performance_type", ("runtime", "solution_quality")) == "runtime"
    maximize = first("maximize", ("true", "false")) == "true"
    if is_runtime and maximize:
        raise InputError(f"{path} says to maximize a run time. Correct maximize or performance_type.")
    return measure, is_runtime, maximize


def _cutoff(description: Mapping[str, Any], path: Path, field: str = "algorithm_cutoff_time") -> float | None:
    text = next(iter(_listed(description.get(field))), "0")
    try:
        if 0 <= float(text) < math.inf:
            return float(text) or None
    except ValueError:
        pass
    raise InputError(f"{path}: {field} is {text!r}. Give a number of seconds, or '?'.")


def _column(sheet: Sheet, name: str) -> int:
    for names, wanted in ((sheet.names, name), ([own.lower() for own in sheet.names], name.lower())):
        if wanted in names:
            return names.index(wanted)
    raise InputError(f"{sheet.path} has no attribute {name!r}. Add it, or correct description.txt.")


def _coded(sheet: Sheet, column: int, meanings: Mapping[str, int]) -> np.ndarray:
    texts, codes = sheet.distinct(column)
    for code, text in enumerate(texts):
        if text.lower() not in meanings:
            known = ", ".join(filter(None, meanings))
            raise sheet.cell_error(
                int(np.argmax(codes == code)), column, f"is no status. Use one of {known}."
            )
    return np.array([meanings[text.lower()] for text in texts], np.int8)[codes]


def _read_runs(sheet: Sheet, measure: str, is_runtime: bool) -> tuple[list[str], list[str], Runs]:
    keys = [_column(sheet, name) for name in ("instance_id", "repetition", "algorithm", "runstatus", measure)]
    problems, problem = sheet.labels(keys[0], "instance")
    solvers, solver = sheet.labels(keys[2], "algorithm")
    status = _coded(sheet, keys[3], {name: code for code, name in enumerate(STATUSES)})
    others = [column for column in range(len(sheet.names)) if column not in keys]
    value = read_numbers(sheet, keys[4:])[0][:, 0]
    if is_runtime and (wrong := (status == OK) & ~(value >= 0)).any():
        raise sheet.cell_error(int(wrong.argmax()), keys[4], "is no run time, yet the run is ok. Correct it.")
    names, measured = feature_columns(sheet, others, [])
    extras = dict(zip(names, measured.T, strict=True))
    repetition = count_repetitions(problem.astype(np.int64) * len(solvers) + solver)
    stated = read_numbers(sheet, keys[1:2])[0][:, 0]
    if ((stated >= 1) & (stated < 2**31) & (stated == stated.round())).all():
        repetition = stated.astype(np.int32)
    return (
        problems,
        solvers,
        Runs(problem, solver, repetition, value, status, limits_of(len(value), None), extras=extras),
    )


def _places(sheet: Sheet, places: Mapping[str, int]) -> np.ndarray:
    """Each row's problem, or -1 if it has no runs."""
    names, codes = sheet.labels(_column(sheet, "instance_id"), "instance")
    found = np.array([places.get(name, -1) for name in names])
    if found.max() < 0:
        raise sheet.error(
            0, f"neither {names[0]!r} nor any other instance is in algorithm_runs.arff. Use its names."
        )
    return found[codes]


def _read_descriptions(
    folder: Path, description: Mapping[str, Any], places: Mapping[str, int], notes: list[str]
) -> Descriptions:
    sheet, count = read_sheet(folder / "feature_values.arff"), len(places)
    keys = (_column(sheet, "instance_id"), _column(sheet, "repetition"))
    names, values = feature_columns(sheet, [c for c in range(len(sheet.names)) if c not in keys], notes)
    rows = _places(sheet, places)
    steps = _steps(description, names, folder / "description.txt")
    provided = {name for step in steps for name in step.provides}
    if unlisted := [name for name in names if name not in provided]:
        notes.append(
            f"Features that no step provides are left out: {len(unlisted)}, such as {unlisted[0]!r}."
        )
    features = mean_by_problem(values[:, [name in provided for name in names]], rows, count)
    described = np.isin(np.arange(count), rows)
    if not described.all():
        notes.append(f"{sheet.path} lacks {count - described.sum():,} of the {count:,} instances.")
    seconds = np.zeros((count, len(steps)))
    status = np.where(described[:, None], base.OK, np.full(seconds.shape, base.FAILED)).astype(np.int8)
    if (path := folder / "feature_costs.arff").is_file():
        sheet = read_sheet(path)
        costs = read_numbers(sheet, [_column(sheet, step.name) for step in steps])[0]
        seconds = mean_by_problem(costs, _places(sheet, places), count)
    if (path := folder / "feature_runstatus.arff").is_file():
        sheet = read_sheet(path)
        found, first = np.unique(_places(sheet, places), return_index=True)
        for place, step in enumerate(steps):
            coded = _coded(sheet, _column(sheet, step.name), _STEP_CODES)
            status[found[found >= 0], place] = coded[first[found >= 0]]
    limits = (
        _cutoff(description, folder / "description.txt", f"{x}_cutoff_time")
        for x in ("features", "algorithm")
    )
    seconds, known = _charged(seconds, status, next(filter(None, limits), 0.0)), [step.name for step in steps]
    # Some scenarios list steps that describe algorithms among the defaults.
    defaults = [name for name in _listed(description.get("default_steps", known)) if name in known]
    kept = tuple(name for name in names if name in provided)
    return Descriptions(kept, features, steps, seconds, status, tuple(defaults))


def _charged(seconds: np.ndarray, status: np.ndarray, limit: float) -> np.ndarray:
    """An aborted step has no recorded cost. One that timed out took the limit, and any other its usual time."""
    aborted = np.isin(status, [_STEP_CODES[name] for name in ("memout", "crash")])
    usual = np.ma.masked_invalid(seconds).mean(axis=0).filled(0)
    return np.where(
        np.isnan(seconds), np.where(status == _STEP_CODES["timeout"], limit, aborted * usual), seconds
    ).clip(0)


def _steps(description: Mapping[str, Any], features: Sequence[str], path: Path) -> tuple[FeatureStep, ...]:
    """Each after those that it requires. A feature that several steps list needs them all, so the last has it."""
    listed = description.get("feature_steps")
    if not isinstance(listed, dict) or not all(isinstance(step, dict) for step in listed.values()):
        raise InputError(
            f"{path}: feature_steps must name each step, with the list that it 'provides' under it."
        )
    listed = {str(name): step for name, step in listed.items()}
    requires = {name: _listed(step.get("requires")) for name, step in listed.items()}
    try:
        order = list(TopologicalSorter(requires).static_order())
    except CycleError as error:
        circle = ", ".join(error.args[1][1:])
        raise InputError(
            f"{path}: the feature steps {circle} require each other. Break the circle."
        ) from None
    if unknown := [name for name in order if name not in listed]:
        raise InputError(
            f"{path}: the step {unknown[0]!r} is required and not defined. Add it to feature_steps."
        )
    owners = {feature: name for name in order for feature in _listed(listed[name].get("provides"))}
    owner = [owners.get(feature, owners.get(feature.partition("=")[0])) for feature in features]
    return tuple(
        FeatureStep(
            name,
            tuple(f for f, own in zip(features, owner, strict=True) if own == name),
            tuple(requires[name]),
        )
        for name in order
    )


def _read_folds(path: Path, places: Mapping[str, int]) -> list[np.ndarray]:
    if not path.is_file():
        return []
    sheet = read_sheet(path)
    columns, rows = [_column(sheet, "repetition"), _column(sheet, "fold")], _places(sheet, places)
    numbers = read_numbers(sheet, columns)[0]
    if len(wrong := np.argwhere(~((numbers >= 1) & (numbers < 2**31) & (numbers == numbers.round())))):
        raise sheet.cell_error(
            wrong[0, 0], columns[wrong[0, 1]], "must be a whole number from 1. Correct it."
        )
    rounds = []
    for repetition in np.unique(numbers[:, 0]):
        folds, chosen = np.zeros(len(places), np.int64), (numbers[:, 0] == repetition) & (rows >= 0)
        folds[rows[chosen]] = numbers[chosen, 1]
        if not folds.all():
            raise InputError(
                f"{path} gives {list(places)[folds.argmin()]!r} no fold in repetition {repetition:g}. "
                "Add it, or remove the file to have folds drawn."
            )
        rounds.append(folds)
    return rounds
