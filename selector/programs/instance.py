"""One problem's file, and what is known of it."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from selector.common.errors import InputError
from selector.scenario.archive import packed, unpacked
from selector.scenario.descriptions import Descriptions
from selector.scenario.runs import Columns


@dataclass(frozen=True, eq=False)
class Instance:
    """A group of one problem. Such files can be huge, so labels keep where it is, and not what it holds.

    Commands run in `directory`, also on a cluster's workers.
    """

    name: str
    path: Path
    fingerprint: str
    descriptions: Descriptions
    directory: str = field(default_factory=os.getcwd)

    @classmethod
    def from_bytes(cls, name: str, content: bytes) -> "Instance":
        described, seen, _ = unpacked(content)
        return cls(name, Path(described["path"]), described["fingerprint"], seen)

    @property
    def names(self) -> list[str]:
        return [self.name]

    def __len__(self) -> int:
        return 1

    def take(self, rows: np.ndarray | slice) -> "Instance":
        return self

    def columns(self) -> Columns:
        return {}

    def to_bytes(self) -> bytes:
        return packed({"path": str(self.path), "fingerprint": self.fingerprint}, self.descriptions)

    def checked_path(self) -> Path:
        if not self.path.is_file():
            raise InputError(
                f"{self.path} is not there. If it has moved, name the files again in place of the label folder. "
                "A cluster's workers must see it under the same path."
            )
        if file_digest(self.path) != self.fingerprint:
            raise InputError(f"{self.path} has changed since it was labelled. Label into a new folder.")
        return self.path


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
