"""Putting a label folder back as it was, when a command is refused half-way."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from selector.common.errors import InputError, Interruption
from selector.labels.folder import BENEFITS, MANIFEST, LabelFolder


@contextmanager
def undone_if_refused(folder: LabelFolder, worth_keeping: Callable[[], bool]) -> Iterator[None]:
    """Its files are only ever replaced whole, so a second link to each keeps it."""
    root, backup = folder.path, folder.path / ".undo"
    folders = [root / "runs", root / f"{folder.kind.problems.unit}s"]

    def files() -> list[Path]:
        inner = (path for own in folders for path in own.glob("*"))
        return [path for path in (*inner, root / BENEFITS, root / MANIFEST) if path.is_file()]

    shutil.rmtree(backup, ignore_errors=True)  # of a run that was killed
    backup.mkdir()
    try:
        before, new_folders = files(), [own for own in folders if not own.exists()]
        for number, path in enumerate(before):
            try:
                os.link(os.path.realpath(path), backup / str(number))
            except OSError:  # a file system without links
                shutil.copy2(path, backup / str(number))
        try:
            yield
        except InputError as error:
            if not isinstance(error, Interruption) and not worth_keeping():
                for number, path in enumerate(before):
                    shutil.move(backup / str(number), os.path.realpath(path))
                for path in set(files()).difference(before):
                    path.unlink()
                for own in new_folders:
                    with suppress(OSError):
                        own.rmdir()
            raise
    finally:
        shutil.rmtree(backup, ignore_errors=True)
