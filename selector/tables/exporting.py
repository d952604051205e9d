"""A label folder of any kind as recorded runs, which is what exchange formats hold."""

from dataclasses import replace
from itertools import compress

import numpy as np

from selector.core.problem_set import KindProblems
from selector.core.units import per_problem
from selector.labels.folder import LabelFolder, joined_columns
from selector.scenario.descriptions import Descriptions, FeatureStep
from selector.scenario.measure import NormalisedScore
from selector.scenario.runs import Runs
from selector.scenario.scenario import Scenario
from selector.tables.problems import ResultRows
from selector.tables.results import recorded


def scenario_of(folder: LabelFolder) -> Scenario:
    groups, measure = folder.groups(), folder.measure
    if isinstance(groups[0], ResultRows):  # a folder may hold a part of what was imported
        return groups[0].whole.scenario.take(groups[0].rows)
    groups = list(compress(groups, folder.finished(groups, "This format", "Export to CSV")))
    problems = KindProblems(folder.kind, groups)
    columns = [[folder.runs(group, solver) for solver in folder.solvers] for group in groups]
    labelled = problems.scenario(folder.solvers, measure, columns.__getitem__)
    name, maximize, values, cutoff = measure.title, measure.maximize, labelled.values, labelled.cutoff
    if cutoff and labelled.runs is None:
        seconds = [joined_columns(parts)[str(measure.measurement)] for parts in zip(*columns, strict=True)]
        values = np.nan_to_num(np.stack(seconds, axis=1), nan=cutoff).clip(max=cutoff)
    elif isinstance(measure, NormalisedScore):
        name, maximize, values = "one_minus_score", False, 1 - values
    families = [unit.family or unit.name for unit in problems.units]
    grouped = len(set(families)) < len(values)
    return recorded(
        problems.names,
        folder.solvers,
        replace(
            labelled.runs or Runs.of_table(values, labelled.status, cutoff),
            name="runtime" if cutoff else name,
            is_runtime=bool(cutoff),
        ),
        maximize=maximize,
        descriptions=_in_steps(problems.descriptions),
        groups=per_problem(np.array(families, object), problems.units).tolist() if grouped else None,
        metadata={
            "average": measure.average,
            "algorithm_cutoff_memory": folder.settings.get("memory") or "?",
            "metainfo_algorithms": {
                solver: {"configuration": "", "deterministic": not isinstance(measure, NormalisedScore)}
                for solver in folder.solvers
            },
        },
    )


def _in_steps(seen: Descriptions) -> Descriptions:
    if seen.steps or not seen.feature_names:
        return seen
    free = np.zeros((len(seen), 1))
    step = FeatureStep("cheap", seen.feature_names)
    return replace(
        seen, steps=(step,), step_seconds=free, step_status=free.astype(np.int8), default_steps=(step.name,)
    )
