"""Descriptions as the bytes that a label folder keeps: arrays and JSON in one archive."""

import io
import json
from typing import Any

import numpy as np

from selector.scenario.descriptions import Descriptions, laid_out

_ARRAYS = ("features", "step_seconds", "step_status", "pictures")


def packed(described: dict[str, Any], seen: Descriptions, **arrays: Any) -> bytes:
    text = json.dumps(described | {"layout": seen.layout()}, default=str)
    arrays |= {name: getattr(seen, name) for name in _ARRAYS} | {
        "json": np.frombuffer(text.encode(), np.uint8)
    }
    arrays |= {f"{row}:{name}": x for name, each in seen.structures.items() for row, x in enumerate(each)}
    np.savez(stream := io.BytesIO(), **{name: x for name, x in arrays.items() if x is not None})
    return stream.getvalue()


def unpacked(content: bytes) -> tuple[dict[str, Any], Descriptions, dict[str, np.ndarray]]:
    arrays = dict(np.load(io.BytesIO(content)))
    described, rows = json.loads(arrays["json"].tobytes()), range(len(arrays["features"]))
    names = [key.removeprefix("0:") for key in arrays if key.startswith("0:")]
    structures = {name: [arrays[f"{row}:{name}"] for row in rows] for name in names}
    features, seconds, status = (arrays[name] for name in _ARRAYS[:3])
    seen = laid_out(described["layout"], features, seconds, status, arrays.get("pictures"), structures)
    return described, seen, arrays
