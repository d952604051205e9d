"""Problems made from a few plain functions: one reads a file, and others describe a problem."""

import copy
import hashlib
import io
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.sources import SkippedRow, find_sources, name_key
from selector.core import plain_data
from selector.core.contracts import Listing, Named, Problems
from selector.core.units import Unit
from selector.scenario.runs import Columns, Settings


@dataclass(frozen=True, eq=False)
class _Origin:
    """A file's problems, or those given in memory, which have no `file`."""

    names: list[str]
    problems: list[Any]
    file: str = ""
    given: bytes | None = None

    @cached_property
    def content(self) -> bytes:
        return self.given or plain_data.dumps(dict(zip(self.names, self.problems, strict=True)))

    @cached_property
    def fingerprint(self) -> str:
        return _digest(self.content)


@dataclass(frozen=True, eq=False)
class Items:
    """Some rows of one origin."""

    origin: _Origin
    rows: np.ndarray

    @property
    def name(self) -> str:
        return (
            Path(self.origin.file).stem or f"problems-{_digest(json.dumps(self.origin.names).encode())[:6]}"
        )

    @property
    def fingerprint(self) -> str:
        return self.origin.fingerprint

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray | slice) -> "Items":
        return replace(self, rows=self.rows[rows])

    def columns(self) -> Columns:
        return {"problem": np.array([self.origin.names[row] for row in self.rows.tolist()], object)}

    def to_bytes(self) -> bytes:
        stream, content = io.BytesIO(), np.frombuffer(self.origin.content, np.uint8)
        np.savez_compressed(stream, source=self.origin.file, content=content, rows=self.rows)
        return stream.getvalue()


class FileProblems(Problems):
    """`read` takes a file's path and returns its problems: a list, or a dictionary by name.

    `features` takes a problem and returns numbers, listed or by name; `picture` returns an array. Give either
    or both. `family` takes a file's stem and returns what it shares with others. A file's problems stay on one
    side of every split unless they are `independent`, as those given in memory always are.
    """

    def __init__(
        self,
        suffix: str | Sequence[str] = (),
        read: Callable[[Path], Any] | None = None,
        *,
        features: Callable[[Any], Any] | None = None,
        picture: Callable[[Any], Any] | None = None,
        family: Callable[[str], str] | None = None,
        independent: bool = False,
    ) -> None:
        if features is None and picture is None:
            raise InputError("A selector must see something of a problem. Give features=, picture= or both.")
        self.suffixes = [
            f".{x.lower().rpartition('.')[2]}" for x in ([suffix] if isinstance(suffix, str) else suffix)
        ]
        self._read = read or (lambda path: [path.read_text("utf-8-sig")])
        self._features, self._picture, self._family, self._independent = (
            features,
            picture,
            family,
            independent,
        )
        self.unit = "file" if self.suffixes and not independent else "problem"

    def read(self, paths: Sequence[Any], listing: Listing) -> tuple[list[Items], list[SkippedRow]]:
        if listing.generate is not None:
            raise InputError("These problems are read, not drawn. Leave out --generate.")
        if not self.suffixes or not all(isinstance(path, str | os.PathLike) for path in paths):
            given = paths[0] if len(paths) == 1 and isinstance(paths[0], Named) else dict(enumerate(paths))
            return [_whole(_Origin(list(map(str, given)), list(given.values())))] * bool(given), []
        found: dict[str, Items] = {}
        for path in paths:
            sources = find_sources([path])
            if not (fitting := [source for source in sources if source.suffix in self.suffixes]):
                raise InputError(
                    f"{path} holds no {' or '.join(self.suffixes)} file. Check the path and the kind."
                )
            for source in fitting:
                if self._independent or listing.wanted(source.stem):
                    group = _whole(self._parsed(source.name, source.read(), source))
                    if found.setdefault(name_key(group.name), group).fingerprint != group.fingerprint:
                        raise InputError(f"{source} has the name of another, different file. Rename one.")
        return sorted(found.values(), key=lambda group: group.name), []

    def restore(self, name: str, content: bytes) -> Items:
        arrays = np.load(io.BytesIO(content))
        file, stored = str(arrays["source"]), arrays["content"].tobytes()
        if file:
            return Items(self._parsed(file, stored, file), arrays["rows"])
        given = plain_data.loads(stored)
        return Items(_Origin(list(given), list(given.values()), "", stored), arrays["rows"])

    def _parsed(self, file: str, content: bytes, origin: object) -> _Origin:
        """Always from a copy, so that a file, an archive's member and a label folder's are read alike."""
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, Path(file).name)).write_bytes(content)
            try:
                found = self._read(path)
                if isinstance(found, str | bytes) or not isinstance(found, Iterable):
                    found = [found]
                named = dict(found) if isinstance(found, Mapping) else dict(enumerate(found))
            except (ValueError, LookupError) as error:
                raise InputError(f"{origin} can't be read: {error}") from error
        if not named:
            raise InputError(f"{origin} holds no problem. Leave it out.")
        names = [path.stem] if list(named) == [0] else [f"{path.stem}/{key}" for key in named]
        return _Origin(names, list(named.values()), file, content)

    def family(self, name: str) -> str:
        return "" if self._family is None else str(self._family(name))

    def units(self, group: Items) -> list[Unit]:
        origin = group.origin
        if origin.file and not self._independent:
            return [Unit(group.name, self.family(group.name), group.fingerprint, len(group))]
        rows = group.rows.tolist()
        keys = (
            f"{origin.fingerprint}{n}".encode() if origin.file else plain_data.dumps(origin.problems[n])
            for n in rows
        )
        names = [origin.names[row] for row in rows]
        return [Unit(name, self.family(name), _digest(key), 1) for name, key in zip(names, keys, strict=True)]

    def each(self, group: Items) -> dict[str, Any]:
        """Copies, since a solver that sorts a list in place would hand the next one a sorted list."""
        return {group.origin.names[n]: copy.deepcopy(group.origin.problems[n]) for n in group.rows.tolist()}

    def features(self, group: Items) -> Columns:
        if self._features is None:
            return {}
        rows = {
            name: _named_numbers(self._features(problem), name) for name, problem in self.each(group).items()
        }
        first = next(iter(rows.values()))
        if odd := [name for name, row in rows.items() if row.keys() != first.keys()]:
            raise InputError(
                f"{odd[0]} has other features than {next(iter(rows))}. Give NaN for a missing one."
            )
        return {name: np.array([row[name] for row in rows.values()]) for name in first}

    def default_renderer(self, network: str) -> str | None:
        return None if self._picture is None else "picture"

    def renderer(self, settings: Settings) -> Any:
        if settings["name"] != "picture" or self._picture is None:
            return super().renderer(settings)
        return self._picture


def _whole(origin: _Origin) -> Items:
    return Items(origin, np.arange(len(origin.problems)))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _named_numbers(row: Any, problem: str) -> dict[str, float]:
    try:
        named = (
            row if isinstance(row, Mapping) else {f"feature_{n}": x for n, x in enumerate(np.ravel(row), 1)}
        )
        return {str(name): np.nan if value is None else float(value) for name, value in named.items()}
    except (TypeError, ValueError):
        raise InputError(
            f"The features of {problem} must be numbers, listed or by name, not {row!r}."
        ) from None
