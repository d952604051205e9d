"""What belongs to this user alone, and so can't be kept in a file that may be shared or received."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

import platformdirs

from selector.common.files import write_atomically


def read(section: str, key: Any) -> Any:
    """None if there is no such record. Keys and values are plain data."""
    try:
        return json.loads(_path(section, key).read_bytes())
    except (OSError, ValueError):
        return None


def write(section: str, key: Any, value: Any) -> None:
    """A home that can't be written, as on some clusters, must not cost the work that was asked for."""
    path = _path(section, key)
    try:
        if read(section, key) != value:
            path.parent.parent.mkdir(parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            write_atomically(path, json.dumps(value))
    except OSError as error:
        warnings.warn(
            f"Your commands can't be remembered in {path.parent} ({error.strerror}), so you will be asked for them. "
            "Set XDG_CONFIG_HOME to a folder that you may write.",
            stacklevel=2,
        )


def _path(section: str, key: Any) -> Path:
    name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    return platformdirs.user_config_path("selector") / section / f"{name}.json"
