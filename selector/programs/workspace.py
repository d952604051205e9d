"""A working folder for one run, in which relative paths still lead where they did."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from selector.programs.commands import Command

_MOST_ENTRIES = 1000  # of one folder; those that a command names come first
_MOST_COPIES, _MOST_COPIED_BYTES = 200, 16 * 2**20
_LEVELS_ABOVE = 2


@dataclass(frozen=True)
class Workspace:
    """`directory` stands in for `original`. It lies in `scratch`, as does what the run prints."""

    original: Path
    scratch: Path
    directory: Path
    copies: dict[str, int] = field(default_factory=dict)  # when each was last written

    def hand_over(self) -> list[str]:
        """Copy what the run wrote to where it would have been written. Returns the names."""
        written = [
            x
            for x in sorted(self.directory.iterdir())
            if not x.is_symlink() and x.stat().st_mtime_ns != self.copies.get(x.name)
        ]
        try:
            for path in written:
                if path.is_dir():
                    shutil.copytree(path, self.original / path.name, symlinks=True, dirs_exist_ok=True)
                elif path.is_file():
                    shutil.copy(path, self.original / path.name)
        except OSError as error:  # what it printed is still an answer
            warnings.warn(
                f"The files that the solver wrote can't be kept in {self.original}: {error}", stacklevel=2
            )
            return []
        return [path.name for path in written]


@contextmanager
def workspace(directory: str, commands: Sequence[Command], problem: Path) -> Iterator[Workspace]:
    """Small files are copied, since the one that a solver scribbles in may be there already. The rest is linked."""
    original = Path(directory if os.path.isdir(directory) else ".").resolve()
    mentions = [Path(text).parts for command in commands for text in command.mentions()]
    named = {part for parts in mentions for part in parts}
    above = original.parents[: max([_LEVELS_ABOVE, *(parts.count("..") for parts in mentions)])]
    with tempfile.TemporaryDirectory(prefix="selector-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).absolute()
        (scratch / "tmp").mkdir()
        (stand_in := scratch / "run").mkdir()
        for parent, child in reversed(list(zip(above, [original, *above], strict=False))):
            for entry in _entries(parent, named, problem):
                if entry.name != child.name:
                    os.symlink(entry.path, stand_in / entry.name)
            (stand_in := stand_in / child.name).mkdir()
        made, room = Workspace(original, scratch, stand_in), _MOST_COPIED_BYTES
        for entry in _entries(original, named, problem):
            target = stand_in / entry.name
            with suppress(OSError):  # one that has just gone, or that we may not read
                size = entry.stat().st_size if entry.is_file() and not os.access(entry, os.X_OK) else None
                if size is None or size > room / 4 or len(made.copies) == _MOST_COPIES:
                    os.symlink(entry.path, target)
                else:
                    shutil.copy2(entry, target)
                    made.copies[entry.name], room = target.stat().st_mtime_ns, room - size
        yield made


def _entries(folder: Path, named: set[str], problem: Path) -> list[os.DirEntry]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return []
    entries.sort(key=lambda x: (x.name not in named, x.name.endswith(problem.suffix), x.name))
    return entries[:_MOST_ENTRIES]
