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
from selector.core.abilities import per_problem, units_of
from selector.labels.folder import LabelFolder
from selector.labels.folds import DEFAULT_FOLDS, drawn_folds
from selector.labels.label_set import placed
from selector.tables.aslib_additions import GROUPS, KEY, PICTURES, encoded, write_additions
from selector.tables.exporting import results_of
from selector.tables.results import STATUSES, Results

_TABLES = ("algorithm_runs", "feature_values", "feature_runstatus", "feature_costs", "cv")
_STEP_STATUSES = ("ok", "other", "presolved")  # as training.scheduling.base numbers them
_ALL_STEP_STATUSES = "{ok,timeout,memout,presolved,crash,other,unknown}"
_README = """{name}

Written by selector from its labels of {kind} problems: {problems} and {solvers}.

The solvers: {names}.
The measure is {measure}, and {direction} is better. {limit}
A run that is not ok has the value that it was recorded with; if there was none, {imputed}.
`crash` means that the program ended with an error, and `other` that no cause was recorded.

A feature step has the status `other` where it failed for any reason. A feature is `?` where its step failed or gave
no value. Step costs are in seconds, and 0 where none was recorded.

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
    for name in (*(f"{table}.arff" for table in _TABLES), "description.txt", "readme.txt", GROUPS, PICTURES):
        claim_output(target / name, overwrite=overwrite)
    results = results_of(folder)
    if cutoff is not None:
        if results.is_runtime or not 0 < cutoff < math.inf:
            raise InputError(
                "--cutoff takes a number above 0, and only for labels whose measure is no run time."
            )
        results = replace(results, cutoff=cutoff)
    if results.folds is None or folds is not None or split is not None:
        units = units_of(folder.kind.problems, folder.groups())
        together = [placement.group for placement in placed(units, folder.kind, split)]
        drawn = drawn_folds(together, [unit.size for unit in units], folds or DEFAULT_FOLDS, seed)
        results = replace(results, folds=per_problem(drawn, units) + 1, further_folds=())
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", target.resolve().name)
    for table, (attributes, rows) in zip(_TABLES, _tables(results), strict=True):
        if table == "feature_costs" and not results.descriptions.step_seconds.any():
            (target / f"{table}.arff").unlink(missing_ok=True)  # free features have no such file
        else:
            _write_arff(target / f"{table}.arff", f"{table.upper()}_{name}", attributes, rows)
    description = _description(results, name) | {KEY: write_additions(results, target)}
    write_atomically(target / "readme.txt", _readme(results, name, folder.kind.name))
    write_atomically(target / "description.txt", yaml.safe_dump(description, sort_keys=False))


def _tables(results: Results) -> Iterator[tuple[list[tuple[str, str]], Iterable[str]]]:
    runs, seen = results.runs, results.descriptions
    ids = [f"'{encoded(name, commas=False)}'" for name in results.problems]
    solvers = [f"'{encoded(name)}'" for name in results.solvers]
    known = runs.value[np.isfinite(runs.value)]
    worst = 0.0 if not len(known) else known.min() if results.maximize else known.max()
    values = np.nan_to_num(runs.value, nan=(results.is_runtime and results.cutoff) or worst)
    columns = (
        runs.problem,
        runs.repetition,
        runs.solver,
        runs.status,
        np.column_stack([values, *runs.extras.values()]),
    )
    order = np.argsort(runs.problem, kind="stable")
    yield (
        [
            ("algorithm", "STRING"),
            *((name, "NUMERIC") for name in (results.measure, *runs.extras)),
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
            ",".join([name, "1", *(_STEP_STATUSES[x] for x in row)])
            for name, row in zip(ids, seen.step_status, strict=True)
        ),
    )
    yield (
        [(step.name, "NUMERIC") for step in seen.steps],
        (f"{name},1{_numbers(row)}" for name, row in zip(ids, seen.step_seconds, strict=True)),
    )
    assert results.folds is not None
    yield (
        [("fold", "NUMERIC")],
        (
            f"{name},{repetition},{fold}"
            for repetition, folds in enumerate([results.folds, *results.further_folds], 1)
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


def _description(results: Results, name: str) -> dict[str, Any]:
    """What an imported scenario said of itself is kept, wherever it still holds."""
    seen, given, extras = results.descriptions, results.metadata, list(results.runs.extras)

    def names(texts: Iterable[str]) -> list[str]:
        return list(map(encoded, texts))

    def of_extras(field: str, default: Any) -> list[Any]:
        lists = [given.get("performance_measures"), given.get(field)]
        stated = dict(zip(*lists, strict=False)) if all(isinstance(x, list) for x in lists) else {}
        return [stated.get(extra, default) for extra in extras]

    stochastic = given.get("features_stochastic")
    varying = [x for x in names(seen.feature_names) if isinstance(stochastic, list) and x in stochastic]
    cutoff, algorithms = results.cutoff, given.get("metainfo_algorithms")
    algorithms = algorithms if isinstance(algorithms, dict) else {}
    limits = ("algorithm_cutoff_memory", "features_cutoff_time", "features_cutoff_memory")
    return {
        "scenario_id": name,
        "performance_measures": names([results.measure, *extras]),
        "maximize": [results.maximize, *of_extras("maximize", False)],
        "performance_type": [
            "runtime" if results.is_runtime else "solution_quality",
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
            or {"configuration": "", "deterministic": bool(results.runs.repetition.max() == 1)}
            for solver in results.solvers
        },
    } | {key: given[key] for key in ("average", "picture_ending") if key in given}


def _readme(results: Results, name: str, kind: str) -> str:
    timed = results.is_runtime and results.cutoff
    return _README.format(
        name=name,
        kind=kind,
        problems=quantity(len(results.problems), "problem"),
        solvers=quantity(len(results.solvers), "solver"),
        names=", ".join(results.solvers),
        measure=results.measure,
        direction="higher" if results.maximize else "lower",
        limit=f"The cutoff is {results.cutoff:g} s." if results.cutoff else "There was no time limit.",
        imputed="the cutoff" if timed else "the worst value of any run",
        groups=GROUPS,
        pictures=PICTURES,
    )
