"""A crowd as bytes: an .npz archive without pickles, which docs/formats.md describes."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.maps.guides import DEFAULT_GUIDE
from selector.models.model import Model, ModelLike, model_for
from selector.search.grid.grid import Grid
from selector.search.grid.problems import GridProblems
from selector.search.walking.records import WALKER
from selector.search.walking.routes import ROUTE, no_routes
from selector.training.model_file import shipped_path

VERSION = 2


@dataclass(frozen=True)
class SavedCrowd:
    """`model` is the one that was asked for, and `checksum` is of the one that steered, which may be the default."""

    grid: Grid
    model: dict[str, str] | None
    checksum: str | None
    settings: dict[str, Any]
    state: dict[str, np.ndarray]

    def gate(self, given: ModelLike | None, folder: Path) -> Model | None:
        """A shipped model is taken as it now is, and a user's own only as it was."""
        if given is None and self.model is None:
            return None
        shipped = DEFAULT_GUIDE if self.model is None else self.model.get("shipped")
        if given is None and self.model is not None:
            given = shipped_path(shipped) if shipped else folder / self.model["file"]
            if not given.is_file():
                raise InputError(
                    f"The crowd was saved with the model {given}, which is gone. Give it as `model`."
                )
        gate = model_for("grid", given)
        if gate.metadata["checksum"] != self.checksum and gate.name != shipped:
            raise InputError(
                f"The crowd was saved with another model than {gate.path.name} now is. Give that one."
            )
        return gate if self.model else None


def model_entry(gate: Model | None, folder: Path | None) -> dict[str, str] | None:
    """A file is named from the folder of the save, so that a game's folder can move to another machine."""
    if gate is None:
        return None
    if gate.path.resolve() == shipped_path(gate.path.stem).resolve():
        return {"shipped": gate.path.stem}
    return {"file": gate.name if folder is None else os.path.relpath(gate.path.resolve(), folder.resolve())}


def packed(saved: SavedCrowd) -> bytes:
    header = {"version": VERSION, "name": saved.grid.name, "model": saved.model, "checksum": saved.checksum}
    nowhere, stream = np.empty((0, 2)), io.BytesIO()
    ground = np.frombuffer(GridProblems(saved.grid, nowhere, nowhere, np.empty(0)).to_bytes(), np.uint8)
    arrays: dict[str, Any] = {"header": json.dumps(header | {"settings": saved.settings}), "map": ground}
    arrays |= saved.state
    np.savez(stream, **arrays)
    return stream.getvalue()


def unpacked(content: bytes, origin: object) -> SavedCrowd:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content)) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").item())
        if header["version"] == 1:
            _migrate_version_1(header, arrays)
        if header["version"] <= VERSION:
            grid = GridProblems.from_bytes(header["name"], arrays.pop("map").tobytes()).grid
            return SavedCrowd(grid, header["model"], header["checksum"], header["settings"], arrays)
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, OSError, RuntimeError):
        raise InputError(f"{origin} is damaged, or is not a saved crowd.") from None
    raise InputError(
        f"{origin} has format version {header['version']}, and this release reads up to {VERSION}. Upgrade selector."
    )


def _migrate_version_1(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """It had no routes, and its `share` pooled what units learned, which rules out pruning."""
    model, old = header["model"], arrays["records"]
    header["checksum"] = model and model["checksum"]
    if model and model["name"] == DEFAULT_GUIDE:  # the default then, so it gets the default now
        header["model"] = None
    elif model:
        header["model"] = {"file" if os.path.isabs(model["name"]) else "shipped": model["name"]}
    records = arrays["records"] = np.zeros(len(old), WALKER)
    for name in old.dtype.names or ():
        records["store" if name == "lore" else name] = old[name]
    arrays["prunes"] = np.array(not header["settings"]["share"])
    arrays |= {"routes": np.zeros(len(old), ROUTE), "steps": no_routes().steps, "plan": no_routes().plan}
