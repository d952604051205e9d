"""A study's output folder, which the same command can take up again."""

import hashlib
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from selector.common.errors import InputError
from selector.common.files import write_atomically
from selector.common.locking import refuse_foreign, sole_writer
from selector.core.workers import Workers
from selector.labels.folder import problems_digest
from selector.labels.loading import Data, DataLike, kind_of_data, load_data
from selector.scenario.problem_set import Group

_SETTINGS = "settings.json"


@contextmanager
def study_folder(
    path: Path, command: str, settings: Mapping[str, Any], groups: Sequence[Group]
) -> Iterator[Path]:
    refuse_foreign(path, _SETTINGS, f"a folder of `selector {command}`")
    problems = hashlib.sha256("".join(map(problems_digest, groups)).encode()).hexdigest()[:16]
    wanted = {"command": command, "problems": problems, **settings}
    with sole_writer(path):
        if not (path / _SETTINGS).exists():
            write_atomically(path / _SETTINGS, json.dumps(wanted, indent=1))
        try:
            stored = json.loads((path / _SETTINGS).read_bytes())
            differing = [
                name
                for name, value in wanted.items()
                if stored["command"] != command or stored[name] != value
            ]
        except (ValueError, TypeError, KeyError):
            raise InputError(
                f"{path / _SETTINGS} is damaged or foreign. Restore it, or choose another --out."
            ) from None
        if differing:
            raise InputError(
                f"{path} holds a run that differs in its {differing[0].replace('_', ' ')}. "
                "Repeat the command that made it, or choose another --out."
            )
        yield path


def keep_state(path: Path, state: Any) -> None:
    write_atomically(path, json.dumps({"checksum": _checksum(state), "state": state}, indent=1))


def kept_state(path: Path) -> Any:
    """None if there is none that can be trusted."""
    if not path.exists():
        return None
    with suppress(ValueError, TypeError, KeyError):
        stored = json.loads(path.read_bytes())
        if stored["checksum"] == _checksum(stored["state"]):
            return stored["state"]
    warnings.warn(f"{path} is damaged or has no checksum; computing it again.", stacklevel=2)
    return None


def _checksum(state: Any) -> str:
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()[:16]


def load_maps(command: str, data: DataLike, workers: Workers, **selection: Any) -> Data:
    kind = kind_of_data(data)
    if kind.name != "grid":
        raise InputError(
            f"`selector {command}` studies real-time agents on maps, and these are {kind.name} problems. "
            "Use label, train and evaluate on them."
        )
    return load_data(data, workers, kind=kind, **selection)
