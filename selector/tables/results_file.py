"""Imported results as the bytes that a label folder keeps."""

from typing import Any

import numpy as np

from selector.scenario.archive import packed, unpacked
from selector.scenario.runs import ARRAYS, Runs, limits_of
from selector.scenario.scenario import Scenario
from selector.tables.results import recorded, runs_of


def to_bytes(scenario: Scenario, rows: np.ndarray) -> bytes:
    runs, groups = runs_of(scenario), scenario.groups
    described: dict[str, Any] = {
        "problems": list(scenario.problems.names),
        "solvers": scenario.solvers,
        "measure": runs.name,
    }
    described |= {"is_runtime": runs.is_runtime, "maximize": runs.maximize, "cutoff": runs.cutoff}
    described |= {"groups": None if groups is None else groups.tolist(), "metadata": scenario.metadata}
    alike = (runs.limit == (runs.cutoff or np.inf)).all()
    return packed(
        described | {"extras": list(runs.extras)},
        scenario.descriptions,
        rows=rows,
        folds=None if scenario.folds is None else scenario.folds.T,
        **{f"run_{name}": getattr(runs, name) for name in ARRAYS if name != "limit" or not alike},
        **{f"extra_{place}": column for place, column in enumerate(runs.extras.values())},
    )


def from_bytes(content: bytes) -> tuple[Scenario, np.ndarray]:
    described, seen, arrays = unpacked(content)
    arrays.setdefault("run_limit", limits_of(len(arrays["run_value"]), described["cutoff"]))
    runs = Runs(
        **{name: arrays[f"run_{name}"] for name in ARRAYS},
        name=described["measure"],
        is_runtime=described["is_runtime"],
        extras={name: arrays[f"extra_{place}"] for place, name in enumerate(described["extras"])},
    )
    fields = {name: described[name] for name in ("maximize", "groups")}
    fields["metadata"] = {"gaps": False} | described["metadata"]  # as labels were, before there were gaps
    folds = arrays["folds"].T if "folds" in arrays else None
    scenario = recorded(
        described["problems"], described["solvers"], runs, descriptions=seen, folds=folds, **fields
    )
    return scenario, arrays["rows"]
