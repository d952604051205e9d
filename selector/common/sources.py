"""Files wherever users keep them: alone, in folders, or in zip archives."""

import os
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from selector.common.errors import InputError
from selector.common.files import StrPath

MAX_FILE_BYTES = 128 << 20

_SUFFIXES = re.compile(r"(?<=[^/])(\.[a-z][a-z0-9]{0,6})+$", re.IGNORECASE)
_ESCAPED_BYTES = {0xDC00 + byte: byte for byte in range(128, 256)}


@dataclass(frozen=True)
class SkippedRow:
    file: str
    line: int
    cause: str


def count_causes(rows: Iterable[SkippedRow]) -> dict[str, int]:
    return dict(Counter(row.cause for row in rows).most_common())


@dataclass(frozen=True)
class Source:
    """A file, or a member of the zip archive at `path`."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return as_text(self.path if self.member is None else f"{self.path}:{self.member}")

    @property
    def name(self) -> str:
        return as_text(self.path.name) if self.member is None else file_name(self.member)

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def parts(self) -> tuple[str, ...]:
        """The folders from the root down, an archive among them, and then the name."""
        inside = (self.member or "").replace("\\", "/").split("/")
        return tuple(as_text(part) for part in (*Path(os.path.abspath(self.path)).parts[1:], *inside) if part)

    def read(self) -> bytes:
        if self.member is None:
            self._check_size(self.path.stat().st_size)
            return self.path.read_bytes()
        with _open_archive(self.path) as archive:
            size = archive.getinfo(self.member).file_size
            self._check_size(size)
            try:
                with archive.open(self.member) as stream:
                    return stream.read(size + 1)
            except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
                raise InputError(
                    f"{self} can't be unpacked ({error}). Get a fresh, unencrypted copy."
                ) from None

    def _check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise InputError(f"{self} holds {size:,} bytes; the limit is {MAX_FILE_BYTES >> 20} MiB a file.")


def as_text(name: object) -> str:
    """Python keeps a file name's bytes that aren't UTF-8 as escapes, which no format stores. Read them as Latin-1."""
    return str(name).translate(_ESCAPED_BYTES)


def file_name(written: str) -> str:
    """The last part of a path written with either kind of slash."""
    return written.replace("\\", "/").rpartition("/")[2]


def folders_agree(path: str, other: str) -> bool:
    """As far as both name the folders that a file is in."""
    own, theirs = (re.split(r"[/\\]", name_key(x))[-2::-1] for x in (path, other))
    return all(a == b or {a, b} & {"", ".", ".."} for a, b in zip(own, theirs, strict=False))


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, or in how accents are encoded, as macOS makes them."""
    return unicodedata.normalize("NFC", as_text(name)).casefold()


def find_sources(paths: Iterable[StrPath]) -> list[Source]:
    """Every file under the paths, once, in an order that doesn't depend on the file system."""
    return list(dict.fromkeys(source for path in paths for source in _expand(Path(path))))


def named_source(path: StrPath) -> Source:
    """One file. A member of an archive is written `maps.zip/arena.map` or `maps.zip:arena.map`."""
    text = str(path)
    if Path(text).is_file():
        return Source(Path(text))
    if Path(text).is_dir():
        raise InputError(f"{as_text(text)} is a folder. Name one file in it.")
    end = text.lower().find(".zip") + len(".zip")
    if end >= len(".zip") and Path(text[:end]).is_file():
        wanted = text[end + 1 :].replace("\\", "/").casefold()
        for source in _expand(Path(text[:end])):
            if f"/{source.member}".casefold().endswith(f"/{wanted}"):
                return source
    raise InputError(f"{as_text(text)} does not exist. Check the path.")


def _expand(path: Path) -> Iterator[Source]:
    if path.is_dir():
        for child in sorted(path.rglob("*")):
            if child.is_file() and not _hidden(child.relative_to(path).as_posix()):
                yield from _expand(child)
    elif path.suffix.lower() == ".zip" and path.is_file():
        with _open_archive(path) as archive:
            members = sorted(archive.namelist())
        yield from (Source(path, name) for name in members if not name.endswith("/") and not _hidden(name))
    else:
        yield named_source(path)


def _hidden(relative: str) -> bool:
    """macOS adds `._name` twins to archives and foreign disks; they hold no map."""
    return any(part.startswith(".") and part not in (".", "..") for part in relative.split("/"))


def _open_archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError):
        raise InputError(f"{as_text(path)} is not a zip archive, or is cut off. Get a fresh copy.") from None


def without_suffixes(name: str) -> str:
    return _SUFFIXES.sub("", name)
