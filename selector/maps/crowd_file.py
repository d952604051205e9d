"""A crowd as bytes: an .npz archive without pickles, which docs/formats.md describes."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.models.model import Model, ModelLike, model_for
from selector.search.grid.grid import Grid
from selector.search.grid.problems import GridProblems

VERSION = 1


@dataclass(frozen=True)
class SavedCrowd:
    grid: Grid
    model: dict[str, str] | None
    settings: dict[str, Any]
    state: dict[str, np.ndarray]

    def gate(self, given: ModelLike | None) -> ModelLike | None:
        if self.model is None:
            return given
        gate = model_for("grid", self.model["name"] if given is None else given)
        if gate.metadata["checksum"] != self.model["checksum"]:
            raise InputError(
                f"The crowd was saved with another model than {gate.path.name} now is. Give that one."
            )
        return gate


def packed(grid: Grid, gate: Model | None, settings: dict[str, Any], state: dict[str, np.ndarray]) -> bytes:
    model = gate and {"name": gate.name, "checksum": gate.metadata["checksum"]}
    header = json.dumps({"version": VERSION, "name": grid.name, "model": model, "settings": settings})
    nowhere, stream = np.empty((0, 2)), io.BytesIO()
    ground = np.frombuffer(GridProblems(grid, nowhere, nowhere, np.empty(0)).to_bytes(), np.uint8)
    arrays: dict[str, Any] = {"header": header, "map": ground, **state}
    np.savez(stream, **arrays)
    return stream.getvalue()


def unpacked(content: bytes, origin: object) -> SavedCrowd:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content)) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").item())
        if header["version"] <= VERSION:
            grid = GridProblems.from_bytes(header["name"], arrays.pop("map").tobytes()).grid
            return SavedCrowd(grid, header["model"], header["settings"], arrays)
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, OSError, RuntimeError):
        raise InputError(f"{origin} is damaged, or is not a saved crowd.") from None
    raise InputError(
        f"{origin} has format version {header['version']}, and this release reads up to {VERSION}. Upgrade selector."
    )
