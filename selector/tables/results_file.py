"""Imported results as the bytes that a label folder keeps."""

import hashlib
from typing import Any

import numpy as np

from selector.scenario.archive import packed, unpacked
from selector.scenario.runs import ARRAYS, OK, Runs, limits_of
from selector.scenario.scenario import Scenario
from selector.tables.results import recorded, runs_of


def to_bytes(scenario: Scenario, fingerprint: str, rows: np.ndarray) -> bytes:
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
        described | {"extras": list(runs.extras), "fingerprint": fingerprint},
        scenario.descriptions,
        rows=rows,
        folds=None if scenario.folds is None else scenario.folds.T,
        **{f"run_{name}": getattr(runs, name) for name in ARRAYS if name != "limit" or not alike},
        **{f"extra_{place}": column for place, column in enumerate(runs.extras.values())},
    )


def from_bytes(content: bytes) -> tuple[Scenario, str, np.ndarray]:
    described, seen, arrays = unpacked(content)
    arrays.setdefault("run_limit", limits_of(len(arrays["run_value"]), described["cutoff"]))
    columns: dict[str, Any] = {name: arrays[f"run_{name}"] for name in ARRAYS}
    runs = Runs(
        **columns,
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
    return scenario, described.get("fingerprint") or _first_fingerprint(scenario), arrays["rows"]


def fingerprint_of(scenario: Scenario, table: np.ndarray | None = None) -> str:
    names = "\0".join([*scenario.problems.names, *scenario.solvers]).encode()
    return hashlib.sha256(names + (scenario.values if table is None else table).tobytes()).hexdigest()[:16]


def _first_fingerprint(scenario: Scenario) -> str:
    """A file that holds none is known to its manifest by median times, or by mean losses with gaps as the worst."""
    runs, cutoff = runs_of(scenario), scenario.cutoff
    pair = runs.problem.astype(np.int64) * len(scenario.solvers) + runs.solver
    counts = np.bincount(pair, minlength=scenario.values.size)
    if cutoff:
        times = np.where((runs.status == OK) & (runs.value <= cutoff), runs.value, np.inf)
        times, firsts = times[np.lexsort((times, pair))], counts.cumsum() - counts
        low, high = (times.take(firsts + x // 2, mode="clip") for x in (counts - 1, counts))
        return fingerprint_of(scenario, np.where(counts > 0, (low + high) / 2, np.inf))
    losses = -runs.value if runs.maximize else runs.value
    worst = losses[known].max() if (known := np.isfinite(losses)).any() else 0.0
    sums = np.bincount(pair, np.where(known & (runs.status == OK), losses, worst), len(counts))
    return fingerprint_of(scenario, np.where(counts > 0, sums / counts.clip(1), worst))
