"""A model on disk: one safetensors file with its description as JSON. See docs/formats.md."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from selector import checkpoints
from selector.common.errors import InputError
from selector.common.files import StrPath, write_atomically

VERSION = 3
METADATA_KEY = "selector"
SHIPPED = Path(checkpoints.__file__).parent
_SEAL = "metadata_checksum"

Tensors = dict[str, np.ndarray]


class Metadata(TypedDict):
    """docs/formats.md says what each key means. Earlier versions, or other kinds, lack those that are not required."""

    version: int
    kind: str
    recipe: str
    architecture: dict[str, Any]
    renderer: dict[str, Any] | None
    portfolio: list[str]
    single_best: str
    margin: float
    training_maps: dict[str, str]
    validation_maps: dict[str, str]
    training_problems: int
    label_settings: dict[str, Any]
    command: str
    seed: int
    validation: dict[str, Any]
    checksum: NotRequired[str]
    feature_names: NotRequired[list[str]]
    families: NotRequired[list[str]]
    measure: NotRequired[dict[str, Any] | None]
    scale: NotRequired[float | None]
    cutoff: NotRequired[float | None]
    descriptions: NotRequired[dict[str, Any]]
    trained_for: NotRequired[list[dict[str, Any]]]
    threshold: NotRequired[dict[str, Any]]
    estimator: NotRequired[dict[str, Any]]
    typical_features: NotRequired[list[float]]


@dataclass(frozen=True)
class StoredModel:
    metadata: Metadata
    tensors: Tensors

    @property
    def architecture(self) -> dict[str, Any]:
        return self.metadata["architecture"]

    @property
    def scale(self) -> float:
        return self.metadata.get("scale") or 1.0


def shipped_path(name: str) -> Path:
    """Where the shipped model of that name is, if there is one."""
    return SHIPPED / f"{name.lower()}.safetensors"


def model_path(name: StrPath) -> Path:
    """Of a model file, or of a shipped model by its name."""
    if Path(name).is_file():
        return Path(name)
    shipped = {file.stem: file for file in SHIPPED.glob("*.safetensors")}
    if str(name).lower() not in shipped:
        raise InputError(f"No file or shipped model is called {name}. Shipped: {', '.join(sorted(shipped))}.")
    return shipped[str(name).lower()]


def write_model(path: Path, model: StoredModel) -> None:
    tensors = {name: np.array(array, order="C") for name, array in model.tensors.items()}
    metadata = {**model.metadata, "checksum": _checksum(tensors)}
    metadata[_SEAL] = _seal(metadata, tensors)
    write_atomically(path, save(tensors, {METADATA_KEY: json.dumps(metadata, sort_keys=True)}))


def read_model(path: Path) -> StoredModel:
    try:
        with safe_open(path, "numpy") as file:
            metadata = json.loads((file.metadata() or {})[METADATA_KEY])
            if metadata["version"] > VERSION:
                raise InputError(
                    f"{path} has format version {metadata['version']}, and this release reads up to {VERSION}. "
                    "Upgrade selector."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        unsealed = metadata["version"] == 1 and _SEAL not in metadata
        if metadata["checksum"] == _checksum(tensors) and (
            unsealed or metadata[_SEAL] == _seal(metadata, tensors)
        ):
            return StoredModel(metadata, tensors)
    except InputError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError):
        pass
    raise damaged(path)


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or is not a selector model. Copy it again, or train it again.")


def _seal(metadata: dict[str, Any], tensors: Tensors) -> str:
    """Covers all that the tensors' checksum doesn't: the description, and their names, types and shapes."""
    layout = {name: [array.dtype.str, array.shape] for name, array in tensors.items()}
    described = {key: value for key, value in metadata.items() if key != _SEAL}
    return hashlib.sha256(json.dumps([described, layout], sort_keys=True).encode()).hexdigest()[:16]


def _checksum(tensors: Tensors) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()[:16]
