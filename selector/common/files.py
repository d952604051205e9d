"""Writing files so that a crash or a full disk never leaves half of one."""

import math
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from selector.common.errors import InputError

StrPath = str | os.PathLike[str]
PARTIAL_SUFFIX = ".partial"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path`, or of what it links to, if the block ends well."""
    target = _written_through(path)
    # The leading dot hides the file from Parquet readers that scan a folder.
    temporary = target.with_name(f".{target.name[:50]}.{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.filename is None or str(error.filename) == str(temporary):
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def _written_through(path: Path) -> Path:
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "a pipe or a device, which can't be replaced whole"
        raise InputError(f"{path} is {what}. Give the name of a file to write.")
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise InputError(f"{path} is a link that leads back to itself. Give the name of a file to write.")
    return target


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def claim_output(path: StrPath, *, overwrite: bool) -> Path:
    """Check an output file before the work that fills it."""
    path = Path(path)
    folder = _written_through(path).parent
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is not writable. Choose another folder.")
    return path


def decode(content: bytes, origin: object) -> str:
    from charset_normalizer import from_bytes

    # The first that fits, not the likeliest: a short text with one accent can pass for anything.
    fits = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not fits:
        raise InputError(f"{origin} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding)))
