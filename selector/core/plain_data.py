"""Problems that were given in memory, as JSON: a label folder holds no pickle."""

import json
from typing import Any

import numpy as np

from selector.common.errors import InputError

_CONTAINERS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


def dumps(value: Any) -> bytes:
    return json.dumps(_tagged(value)).encode()


def loads(content: bytes) -> Any:
    return _untagged(json.loads(content))


def _tagged(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        return ["array", value.dtype.str, value.shape, value.ravel().tolist()]
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) is dict:
        return ["dict", *([_tagged(key), _tagged(item)] for key, item in value.items())]
    if type(value) in _CONTAINERS.values():
        items = map(_tagged, value)
        return [
            type(value).__name__,
            *(sorted(items, key=repr) if isinstance(value, set | frozenset) else items),
        ]
    raise InputError(
        f"A problem that holds a {type(value).__name__} can't be stored. Use numbers, text, arrays, lists, "
        "tuples, sets and dictionaries, or keep the problems in files."
    )


def _untagged(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    tag, *items = value
    if tag == "array":
        return np.array(items[2], items[0]).reshape(items[1])
    if tag == "dict":
        return {_untagged(key): _untagged(item) for key, item in items}
    return _CONTAINERS[tag](map(_untagged, items))
