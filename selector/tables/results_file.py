"""Results as the bytes that a label folder keeps: arrays and JSON in one archive."""

import io
import json
from dataclasses import fields
from typing import Any

import numpy as np

from selector.scenario.descriptions import Descriptions, steps_of
from selector.tables.results import Results, Runs

_PLAIN = ("problems", "solvers", "measure", "is_runtime", "maximize", "cutoff", "groups", "metadata")
_RUNS = [field.name for field in fields(Runs) if field.name != "extras"]
_SEEN = ("features", "step_seconds", "step_status", "pictures")


def packed(described: dict[str, Any], seen: Descriptions, **arrays: Any) -> bytes:
    text = json.dumps(described | {"layout": seen.layout()}, default=str)
    arrays |= {name: getattr(seen, name) for name in _SEEN} | {"json": np.frombuffer(text.encode(), np.uint8)}
    np.savez(stream := io.BytesIO(), **{name: x for name, x in arrays.items() if x is not None})
    return stream.getvalue()


def unpacked(content: bytes) -> tuple[dict[str, Any], Descriptions, dict[str, np.ndarray]]:
    arrays = dict(np.load(io.BytesIO(content)))
    described = json.loads(arrays["json"].tobytes())
    layout = described["layout"]
    seen = Descriptions(
        tuple(layout["feature_names"]),
        arrays["features"],
        steps_of(layout),
        arrays["step_seconds"],
        arrays["step_status"],
        tuple(layout["default_steps"]),
        arrays.get("pictures"),
        layout["picture_step"],
    )
    return described, seen, arrays


def to_bytes(results: Results, rows: np.ndarray) -> bytes:
    runs = results.runs
    return packed(
        {name: getattr(results, name) for name in _PLAIN} | {"extras": list(runs.extras)},
        results.descriptions,
        rows=rows,
        folds=None if results.folds is None else np.stack([results.folds, *results.further_folds]),
        **{f"run_{name}": getattr(runs, name) for name in _RUNS},
        **{f"extra_{place}": column for place, column in enumerate(runs.extras.values())},
    )


def from_bytes(content: bytes) -> tuple[Results, np.ndarray]:
    described, seen, arrays = unpacked(content)
    plain: dict[str, Any] = {
        name: tuple(x) if isinstance(x := described[name], list) else x for name in _PLAIN
    }
    extras = {name: arrays[f"extra_{place}"] for place, name in enumerate(described["extras"])}
    runs = Runs(**{name: arrays[f"run_{name}"] for name in _RUNS}, extras=extras)
    folds, *further = arrays["folds"] if "folds" in arrays else np.array([None])
    results = Results(**plain, runs=runs, descriptions=seen, folds=folds, further_folds=tuple(further))
    return results, arrays["rows"]
