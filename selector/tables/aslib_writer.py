"""A label folder as an ASlib scenario, by the specification in coseal/aslib-spec."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from selector.common.errors import InputError, check_range, check_seed
from selector.common.files import StrPath, claim_output, replacing, write_atomically
from selector.common.wording import quantity
from selector.core.problem_set import KindProblems
from selector.core.units import per_problem
from selector.labels.folder import LabelFolder
from selector.labels.folds import DEFAULT_FOLDS, drawn_folds
from selector.labels.label_set import placed
from selector.scenario.descriptions import STEP_STATUSES
from selector.scenario.runs import STATUSES, limits_of
from selector.scenario.scenario import Scenario
from selector.tables.aslib_additions import (
    GROUPS,
    KEY,
    PICTURES,
    encoded,
    stand_ins,
    step_statuses,
    write_additions,
)
from selector.tables.exporting import scenario_of
from selector.tables.results import runs_of

_TABLES = ("algorithm_runs", "feature_values", "feature_runstatus", "feature_costs", "cv")
_ALL_STEP_STATUSES = "{ok,timeout,memout,presolved,crash,other,unknown}"
_README = """{name}

Written by selector from its labels of {kind} problems: {problems} and {solvers}.

The solvers: {names}.
The measure is {measure}, and {direction} is better. {limit}
A run that is not ok has the value that it was recorded with; if there was none, {imputed}.
A run that was never made has no row.
A further measurement that is missing has a value above all the others.
`crash` means that the program ended with an error, and `other` that no cause was recorded.

A feature step counts as failed where any of its features is missing.
A feature is `?` where its step failed or gave no value.
Step costs are in seconds, and 0 where none was recorded.

Names are percent-encoded. {groups}, if present, lists the problems that belong together, and {pictures} holds
a picture of each problem. Both are selector's additions to the format.
"""


def export_aslib(
    labels: StrPath,
    *,
    out: StrPath,
    split: StrPath | None = None,
    folds: int | None = None,
    cutoff: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Folds are the labels' own, or else ten that keep groups whole, and with `split` its near-copies too.

    Runs without a time limit get the cutoff `?`, as specified. Some readers need a number, and `cutoff` gives one.
    """
    check_range("--folds", folds, 2)
    check_seed(seed)
    folder, target = LabelFolder.open(labels), Path(out)
    scenario = scenario_of(folder)
    if cutoff is not None:
        if (runs := runs_of(scenario)).is_runtime or not 0 < cutoff < math.inf:
            raise InputError(
                "--cutoff takes a number above 0, and only for labels whose measure is no run time."
            )
        scenario = replace(scenario, runs=replace(runs, limit=limits_of(len(runs), cutoff)))
    if scenario.folds is None or folds is not None or split is not None:
        written = set(scenario.problems.names)
        groups = [group for group in folder.groups() if not folder.partial or group.name in written]
        units = KindProblems(folder.kind, groups).units
        together = [placement.group for placement in placed(units, folder.kind, split)]
        drawn = drawn_folds(together, [unit.size for unit in units], folds or DEFAULT_FOLDS, seed)
        scenario = replace(scenario, folds=per_problem(drawn, units)[:, None] + 1)
    _claim(target, scenario, overwrite)
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", target.resolve().name)
    for table, (attributes, rows) in zip(_TABLES, _tables(scenario), strict=True):
        if table == "feature_costs" and not scenario.descriptions.step_seconds.any():
            (target / f"{table}.arff").unlink(missing_ok=True)  # free features have no such file
        else:
            _write_arff(target / f"{table}.arff", f"{table.upper()}_{name}", attributes, rows)
    description = _description(scenario, name) | {KEY: write_additions(scenario, target)}
    write_atomically(target / "readme.txt", _readme(scenario, name, folder.kind.name))
    write_atomically(target / "description.txt", yaml.safe_dump(description, sort_keys=False))


def _claim(target: Path, scenario: Scenario, overwrite: bool) -> None:
    """Only an earlier export makes way, and its description says which additions are its own."""
    try:
        ours = dict(yaml.safe_load((target / "description.txt").read_bytes())[KEY])
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        ours = {}
    files = dict.fromkeys(
        [*(f"{table}.arff" for table in _TABLES), "description.txt", "readme.txt"], bool(ours)
    )
    if scenario.groups is not None:
        files[GROUPS] = bool(ours.get("groups"))
    if scenario.descriptions.pictures is not None:
        files[PICTURES] = bool(ours.get("pictures"))
    for name, written_here in files.items():
        if (target / name).exists() and not written_here:
            raise InputError(
                f"{target / name} is of no earlier export, and is never replaced. Choose another --out."
            )
        claim_output(target / name, overwrite=overwrite)


def _tables(scenario: Scenario) -> Iterator[tuple[list[tuple[str, str]], Iterable[str]]]:
    runs, seen = runs_of(scenario), scenario.descriptions
    ids = [f"'{encoded(name, commas=False)}'" for name in scenario.problems.names]
    solvers = [f"'{encoded(name)}'" for name in scenario.solvers]
    filled = stand_ins(runs)
    measured = [
        np.where(np.isfinite(x), x, filled.get(name, 0))
        for name, x in {runs.name: runs.value, **runs.extras}.items()
    ]
    columns = runs.problem, runs.repetition, runs.solver, runs.status, np.column_stack(measured)
    order = np.argsort(runs.problem, kind="stable")
    yield (
        [
            ("algorithm", "STRING"),
            *((name, "NUMERIC") for name in (runs.name, *runs.extras)),
            ("runstatus", f"{{{','.join(STATUSES)}}}"),
        ],
        (
            f"{ids[problem]},{repetition},{solvers[solver]}{_numbers(numbers)},{STATUSES[status]}"
            for problem, repetition, solver, status, numbers in zip(*(x[order] for x in columns), strict=True)
        ),
    )
    yield (
        [(name, "NUMERIC") for name in seen.feature_names],
        (f"{name},1{_numbers(row)}" for name, row in zip(ids, seen.features, strict=True)),
    )
    yield (
        [(step.name, _ALL_STEP_STATUSES) for step in seen.steps],
        (
            ",".join([name, "1", *(STEP_STATUSES[x] for x in row)])
            for name, row in zip(ids, step_statuses(seen), strict=True)
        ),
    )
    yield (
        [(step.name, "NUMERIC") for step in seen.steps],
        (f"{name},1{_numbers(row)}" for name, row in zip(ids, seen.step_seconds, strict=True)),
    )
    assert scenario.folds is not None
    yield (
        [("fold", "NUMERIC")],
        (
            f"{name},{repetition},{fold}"
            for repetition, folds in enumerate(scenario.folds.T, 1)
            for name, fold in zip(ids, folds, strict=True)
        ),
    )


def _numbers(row: np.ndarray) -> str:
    return "".join(f",{value!r}" if math.isfinite(value) else ",?" for value in row.tolist())


def _write_arff(
    path: Path, relation: str, attributes: Sequence[tuple[str, str]], rows: Iterable[str]
) -> None:
    with replacing(path) as temporary, temporary.open("w", newline="\n") as file:
        file.write(f"@RELATION {relation}\n\n")
        for name, kind in [("instance_id", "STRING"), ("repetition", "NUMERIC"), *attributes]:
            word = name if re.fullmatch(r"[\w.-]+", name, re.ASCII) else f"'{encoded(name)}'"
            file.write(f"@ATTRIBUTE {word} {kind}\n")
        file.write("\n@DATA\n")
        file.writelines(f"{row}\n" for row in rows)


def _description(scenario: Scenario, name: str) -> dict[str, Any]:
    """What an imported scenario said of itself is kept, wherever it still holds."""
    seen, given, runs = scenario.descriptions, scenario.metadata, runs_of(scenario)
    extras = list(runs.extras)

    def names(texts: Iterable[str]) -> list[str]:
        return list(map(encoded, texts))

    def of_extras(field: str, default: Any) -> list[Any]:
        lists = [given.get("performance_measures"), given.get(field)]
        stated = dict(zip(*lists, strict=False)) if all(isinstance(x, list) for x in lists) else {}
        return [stated.get(extra, default) for extra in extras]

    stochastic = given.get("features_stochastic")
    varying = [
        x
        for x in names(seen.feature_names)
        if x in (stochastic if isinstance(stochastic, list) else [stochastic])
    ]
    cutoff, algorithms = runs.cutoff, given.get("metainfo_algorithms")
    algorithms = algorithms if isinstance(algorithms, dict) else {}
    limits = ("algorithm_cutoff_memory", "features_cutoff_time", "features_cutoff_memory")
    return {
        "scenario_id": name,
        "performance_measures": names([runs.name, *extras]),
        "maximize": [runs.maximize, *of_extras("maximize", False)],
        "performance_type": [
            "runtime" if runs.is_runtime else "solution_quality",
            *of_extras("performance_type", "solution_quality"),
        ],
        "algorithm_cutoff_time": "?" if cutoff is None else int(cutoff) if cutoff % 1 == 0 else cutoff,
        **{limit: given.get(limit, "?") for limit in limits},
        "number_of_feature_steps": len(seen.steps),
        "feature_steps": {
            encoded(step.name): {"provides": names(step.provides)}
            | ({"requires": names(step.requires)} if step.requires else {})
            for step in seen.steps
        },
        "default_steps": names(seen.default_steps),
        "features_deterministic": [x for x in names(seen.feature_names) if x not in varying],
        "features_stochastic": varying or None,
        "metainfo_algorithms": {
            encoded(solver): algorithms.get(solver)
            or algorithms.get(encoded(solver))
            or {"configuration": "", "deterministic": bool(runs.repetition.max() == 1)}
            for solver in scenario.solvers
        },
    } | {key: given[key] for key in ("average", "gaps", "picture_ending") if key in given}


def _readme(scenario: Scenario, name: str, kind: str) -> str:
    runs = runs_of(scenario)
    timed = runs.is_runtime and runs.cutoff
    return _README.format(
        name=name,
        kind=kind,
        problems=quantity(len(scenario.problems.names), "problem"),
        solvers=quantity(len(scenario.solvers), "solver"),
        names=", ".join(scenario.solvers),
        measure=runs.name,
        direction="higher" if runs.maximize else "lower",
        limit=f"The cutoff is {runs.cutoff:g} s." if runs.cutoff else "There was no time limit.",
        imputed="the cutoff" if timed else "a value worse than any run's",
        groups=GROUPS,
        pictures=PICTURES,
    )
