"""Output that one process writes at a time. The system frees a lock when its holder dies."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from selector.common.errors import InputError
from selector.common.files import PARTIAL_SUFFIX

LOCK = ".lock"


def refuse_foreign(path: Path, marker: str, what: str) -> None:
    """The lock is made first and the marker file later, so a lock alone is a start that was cut short."""
    ours = (path / marker).exists() or ((path / LOCK).exists() and not any(path.glob("*.json")))
    if path.exists() and not ours and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not {what}. Choose another --out.")


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Of a folder."""
    path.mkdir(parents=True, exist_ok=True)
    with _acquired(path / LOCK, path):
        for leftover in path.rglob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        yield


@contextmanager
def turn_to_write(path: Path, seconds: float) -> Iterator[None]:
    """For a brief change to a folder, after waiting that long at most for others'."""
    path.mkdir(parents=True, exist_ok=True)
    with _acquired(path / LOCK, path, seconds):
        yield


@contextmanager
def sole_maker(path: Path) -> Iterator[None]:
    """Of a file that takes long to make, by whatever link it is reached."""
    target = Path(os.path.realpath(path))
    lock = target.with_name(f".{target.name[:200]}{LOCK}")
    with _acquired(lock, path):
        try:
            yield
        finally:
            if os.name == "posix":  # elsewhere filelock removes it
                lock.unlink(missing_ok=True)


def _acquired(lock: Path, guarded: Path, seconds: float = 0) -> AbstractContextManager:
    import filelock  # which `solve` can start without

    try:
        return filelock.FileLock(lock).acquire(timeout=seconds)
    except filelock.Timeout:
        other = "folder" if seconds else "--out"
        raise InputError(
            f"Another process is writing to {guarded}. Wait for it, or choose another {other}."
        ) from None
