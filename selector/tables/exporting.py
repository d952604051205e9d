"""A label folder of any kind as results, which is what exchange formats hold."""

from dataclasses import replace

import numpy as np

from selector.core.abilities import per_problem, units_of
from selector.core.problem_set import Description
from selector.labels.folder import LabelFolder, joined
from selector.scenario.descriptions import Descriptions, FeatureStep
from selector.scenario.measure import PenalisedTime, Score
from selector.tables.problems import Table
from selector.tables.results import OK, STATUSES, TIMEOUT, Results, Runs


def results_of(folder: LabelFolder) -> Results:
    groups, problems, measure = folder.groups(), folder.kind.problems, folder.measure
    if isinstance(groups[0], Table):
        return _of_rows(groups[0].whole.results, groups[0].rows)
    runs = [[folder.runs(group, solver) for solver in folder.solvers] for group in groups]
    values = np.concatenate([measure.values(*pair).measured for pair in zip(groups, runs, strict=True)])
    by_solver = [joined(parts) for parts in zip(*runs, strict=True)]
    status = np.stack([_statuses(own) for own in by_solver], axis=1)
    name, maximize, cutoff = measure.title, measure.maximize, None
    if isinstance(measure, PenalisedTime):
        name, cutoff = "runtime", measure.cutoff
        status[(status == OK) & (values > cutoff)] = TIMEOUT
        seconds = np.stack([own[measure.measurement] for own in by_solver], axis=1)
        values = np.nan_to_num(seconds, nan=cutoff).clip(max=cutoff)
    elif isinstance(measure, Score):
        name, maximize, values = "one_minus_score", False, 1 - values
    units, (problem, solver) = units_of(problems, groups), np.indices(values.shape).reshape(2, -1)
    families = [unit.family or unit.name for unit in units]
    grouped = len(set(families)) < len(values)
    return Results(
        tuple(name for group in groups for name in problems.each(group)),
        tuple(folder.solvers),
        Runs(problem, solver, np.ones(values.size, np.int32), values.ravel(), status.ravel()),
        name,
        cutoff is not None,
        maximize,
        cutoff,
        _in_steps(Description(folder.kind, example=groups[0]).descriptions(groups)),
        groups=tuple(per_problem(np.array(families, object), units)) if grouped else None,
        metadata={
            "average": measure.average,
            "algorithm_cutoff_memory": folder.settings.get("memory") or "?",
            "metainfo_algorithms": {
                solver: {"configuration": "", "deterministic": not isinstance(measure, Score)}
                for solver in folder.solvers
            },
        },
    )


def _statuses(runs: dict[str, np.ndarray]) -> np.ndarray:
    stated = [STATUSES.index(x) if x in STATUSES[1:] else TIMEOUT for x in runs.get("status", [None])]
    return np.where(runs["solved"], OK, stated).astype(np.int8)


def _in_steps(seen: Descriptions) -> Descriptions:
    if seen.steps or not seen.feature_names:
        return seen
    free = np.zeros((len(seen), 1))
    step = FeatureStep("cheap", seen.feature_names)
    return replace(
        seen, steps=(step,), step_seconds=free, step_status=free.astype(np.int8), default_steps=(step.name,)
    )


def _of_rows(results: Results, rows: np.ndarray) -> Results:
    """A folder may hold a part of what was imported."""
    places = np.full(len(results.problems), -1)
    places[rows] = np.arange(len(rows))
    runs, kept = results.runs, places[results.runs.problem] >= 0
    columns = {name: x[kept] for name, x in vars(runs).items() if name != "extras"}
    columns["problem"] = places[columns["problem"]]
    return replace(
        results,
        problems=tuple(results.problems[row] for row in rows),
        runs=Runs(**columns, extras={name: x[kept] for name, x in runs.extras.items()}),
        descriptions=results.descriptions.take(rows),
        folds=None if results.folds is None else results.folds[rows],
        further_folds=tuple(folds[rows] for folds in results.further_folds),
        groups=results.groups and tuple(results.groups[row] for row in rows),
    )
