"""The label folder: a manifest, each group's problems, and runs in Parquet shards. See docs/formats.md.

pyarrow is imported where it is used, since `solve` asks what is a label folder and has no time to load it.
"""

import hashlib
import io
import itertools
import json
import os
import re
import shlex
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import DamagedFile, InputError
from selector.common.files import StrPath, replacing, write_atomically
from selector.common.wording import quantity
from selector.core.kind import Kind
from selector.core.registry import kind_named
from selector.scenario.measure import Measure
from selector.scenario.problem_set import Group
from selector.scenario.runs import Columns, Settings, stops_of

FORMAT = "selector-labels"
VERSION = 1
MANIFEST = "manifest.json"
BENEFITS = "benefits.parquet"
SHARD_ROWS = 8192
PARTIAL = "partial"
"""The setting of a folder in which runs may be missing, or have been stopped short of the cutoff."""
OUTDATED, PARTLY = "outdated", "partly"
"""How a group may be `described`, until `label` describes it again."""
_NO_RUN = {"solved": False, "status": "timeout", "seconds": 0.0, "stopped_at": 0.0}


@dataclass(frozen=True)
class Shard:
    """The runs of one solver on SHARD_ROWS problems of one group."""

    group: Group
    solver: str
    index: int
    repetition: int = 0

    @property
    def problems(self) -> Group:
        return self.group.take(slice(self.index * SHARD_ROWS, (self.index + 1) * SHARD_ROWS))


def shards_of(group: Group, solvers: Sequence[str], settings: Settings) -> Iterator[Shard]:
    for solver, repetition in itertools.product(solvers, range(settings.get("repeats", 1))):
        yield from (Shard(group, solver, index, repetition) for index in range(-(-len(group) // SHARD_ROWS)))


def problems_digest(group: Group) -> str:
    digest = hashlib.sha256(group.fingerprint.encode())
    for column in group.columns().values():
        digest.update("\0".join(column).encode() if column.dtype == object else column.tobytes())
    return digest.hexdigest()[:16]


def is_label_folder(path: Any) -> bool:
    """Either sign will do, so that a folder that has lost the other can be healed or explained."""
    if not isinstance(path, str | Path) or not os.path.isfile(manifest := Path(path, MANIFEST)):
        return False
    return Path(path, "runs").is_dir() or f'"{FORMAT}"'.encode() in manifest.read_bytes()


class LabelFolder:
    def __init__(self, path: Path, kind: Kind, settings: Settings) -> None:
        self.path, self.kind, self.settings = path, kind, dict(settings)
        self.solvers: list[str] = []
        self.entries: dict[str, dict[str, Any]] = {}

    @classmethod
    def open(cls, path: StrPath) -> "LabelFolder":
        manifest_path = Path(path) / MANIFEST
        if not manifest_path.is_file():
            raise InputError(
                f"{path} is not a label folder: it has no {MANIFEST}. "
                "Make one with `selector label` or `selector import`."
            )
        try:
            manifest = json.loads(manifest_path.read_bytes())
            if manifest["format"] != FORMAT:
                raise KeyError("format")
            if manifest["version"] > VERSION:
                raise InputError(
                    f"{path} has format version {manifest['version']}, and this release reads up to {VERSION}. "
                    "Upgrade selector."
                )
            folder = cls(Path(path), kind_named(manifest["kind"], path), manifest["settings"])
            folder.solvers = list(manifest["solvers"])
            fields = ("fingerprint", "digest", "problems")
            folder.entries = {
                name: entry | {key: entry[key] for key in fields}
                for name, entry in manifest["groups"].items()
            }
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"{manifest_path} is damaged or foreign. Restore it, or label into a new folder."
            ) from None
        return folder

    @property
    def measure(self) -> Measure:
        return self.kind.measure.under(self.settings)

    @property
    def partial(self) -> bool:
        return bool(self.settings.get(PARTIAL))

    def has(self, shard: Shard) -> bool:
        """Whether it is here, or ought to be."""
        return not self.partial or self.shard_path(shard).exists()

    def refuse_partial(self, purpose: str, other_cure: str) -> None:
        if self.partial:
            raise InputError(
                f"{purpose} needs every run, and {self.path} lacks some. {other_cure}, "
                f"or make the rest with: {self.command()}"
            )

    def finished(self, groups: Sequence[Group], purpose: str, other_cure: str) -> list[bool]:
        """Flags on those with every run. Others are refused, unless their runs can no longer be made."""
        limit = self.measure.time_limit or 0
        flags = [
            not self.partial or all(stops_of(self.runs(group, x)).min() >= limit for x in self.solvers)
            for group in groups
        ]
        unfinished = [group for group, flag in zip(groups, flags, strict=True) if not flag]
        if not any(flags) or any(map(self.kind.problems.is_at_hand, unfinished)):
            self.refuse_partial(purpose, other_cure)
        if unfinished:
            warnings.warn(
                f"Left out, with open runs and files that are gone or have changed: "
                f"{quantity(len(unfinished), 'problem')} of {len(groups):,}, such as {unfinished[0].name}.",
                stacklevel=3,
            )
        return flags

    def as_recorded(self, group: Any) -> Any:
        """Under the name that `solve --learn` gave it, where its own was taken."""
        return replace(group, name=name) if (name := hashed_name(group)) in self.entries else group

    def holds(self, group: Group) -> bool:
        return self.entries.get(group.name, {}).get("digest") == problems_digest(group)

    def check(self, groups: Sequence[Group]) -> None:
        """That none conflicts with what is here."""
        for group in groups:
            entry = self.entries.get(group.name)
            if entry and entry["fingerprint"] != group.fingerprint:
                raise InputError(
                    f"{self.path} holds another {self.kind.problems.unit} called {group.name}. "
                    "Rename the changed one, read it with the same options as then, or label into a new folder."
                )
            if entry and not self.holds(group):
                raise InputError(
                    f"{self.path} holds other problems on {group.name}. Repeat the data, --sample, "
                    "--generate, --seed and --recompute-optimal that made it, or label into a new folder."
                )

    def add(self, groups: Sequence[Group], solvers: Sequence[str], described: str | None = None) -> None:
        """Take on more groups and solvers. Nothing is written if one of them conflicts."""
        self.check(groups)
        (self.path / "runs").mkdir(parents=True, exist_ok=True)
        (self.path / BENEFITS).unlink(missing_ok=True)  # until it covers the new runs too
        for group in groups:
            write_atomically(self._group_path(group.name), content := group.to_bytes())
            self.entries[group.name] = {
                "checksum": _checksum(content),
                "fingerprint": group.fingerprint,
                "digest": problems_digest(group),
                "problems": len(group),
            }
            if described:
                self.mark(group.name, described)
        self.solvers = list(dict.fromkeys([*self.solvers, *solvers]))
        manifest = {"format": FORMAT, "version": VERSION, "kind": self.kind.name, "settings": self.settings}
        manifest |= {"solvers": self.solvers, "groups": self.entries}
        write_atomically(self.path / MANIFEST, json.dumps(manifest, indent=1, sort_keys=True))

    def mark(self, name: str, described: str) -> None:
        """Its file will be replaced before the manifest is, so only the archive's own checksums can vouch for it."""
        self.entries[name] |= {"described": described, "checksum": None}

    def latest(self, names: Sequence[str]) -> list[str]:
        """These groups, from the one that was written last."""
        paths = {name: path for name in names if (path := self._group_path(name)).exists()}
        return sorted(paths, key=lambda name: -paths[name].stat().st_mtime_ns)

    def discard(self, solvers: Sequence[str]) -> None:
        for solver in solvers:
            for path in self.path.glob(f"runs/*-{_short_hash(solver)}-*.parquet"):
                path.unlink()

    def group(self, name: str) -> Group:
        path = self._group_path(name)
        if path.is_file() and _is_whole(content := path.read_bytes(), self.entries[name].get("checksum")):
            with suppress(ValueError, KeyError, EOFError):
                if self.holds(group := self.kind.problems.restore(name, content)):
                    return group
        raise DamagedFile(f"{path} is missing or damaged. Repeat the `selector label` command that made it.")

    def groups(self) -> list[Group]:
        return [self.group(name) for name in sorted(self.entries)]

    def runs(self, group: Group, solver: str, rows: np.ndarray | slice = slice(None)) -> Columns:
        """One repetition after the other."""
        whole = joined_columns(
            [
                self.read(shard)
                if self.has(shard)
                else {k: np.full(len(group), x) for k, x in _NO_RUN.items()}
                for shard in shards_of(group, [solver], self.settings)
            ]
        )
        return {name: x.reshape(-1, len(group))[:, rows].ravel() for name, x in whole.items()}

    def read(self, shard: Shard) -> Columns:
        """A shard's results, once its checksums and its problems are found right."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        path = self.shard_path(shard)
        keys = shard.problems.columns()
        labels = {self.kind.problems.unit: shard.group.name, "agent": shard.solver}
        labels = {name: value for name, value in labels.items() if name not in keys}
        try:
            table = pq.ParquetFile(io.BytesIO(path.read_bytes()), page_checksum_verification=True).read(
                use_threads=False
            )
            columns = {name: table[name].to_numpy() for name in table.column_names if name not in labels}
            if (
                all(table[name].unique().to_pylist() == [value] for name, value in labels.items())
                and not any(column.null_count for column in table.columns)
                and all(np.array_equal(columns.pop(name), values) for name, values in keys.items())
                and columns["solved"].dtype == bool
                and self.measure.accepts(columns)
            ):
                return columns
        except (OSError, pa.ArrowException, KeyError, IndexError, TypeError, ValueError):
            pass
        raise DamagedFile(
            f"{path} is {'damaged' if path.exists() else 'missing'}. Compute it with: {self.command()}"
        )

    def command(self, *words: str) -> str:
        """The one that completes this folder."""
        path = os.path.join(".", self.path) if str(self.path).startswith("-") else str(self.path)
        return shlex.join(["selector", "label", path, "--out", path, *words])

    def how_to_add(self, solver: str) -> str:
        """The cure where it lacks a solver's runs."""
        solvers = self.kind.solvers
        if not solvers.naming_option:
            return "Import results that have them."
        written = f"{solver}=COMMAND {{problem}}" if solvers.defining_option else solver
        return f"Add them with: {self.command(solvers.naming_option, written)}"

    def write(self, shard: Shard, runs: Columns) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        problems = shard.problems
        table = pa.table(
            {
                self.kind.problems.unit: pa.repeat(shard.group.name, len(problems)),
                **problems.columns(),
                "agent": pa.repeat(shard.solver, len(problems)),
                **runs,
            }
        )
        stream = io.BytesIO()
        pq.write_table(
            table, stream, write_page_checksum=True, use_dictionary=[self.kind.problems.unit, "agent"]
        )
        write_atomically(self.shard_path(shard), stream.getvalue())

    def record(self, shard: Shard, runs: Columns) -> Columns:
        """Of this run and the stored one, keeps the one that tells more, with the time that the other took."""
        if self.kind.solvers.stops_early and self.shard_path(shard).exists():
            with suppress(DamagedFile):
                other, runs = sorted([runs, self.read(shard)], key=lambda x: stops_of(x)[0])
                before = sum(x.get("replaced_seconds", 0.0) for x in (other, runs))
                runs = runs | {"replaced_seconds": before + other["seconds"]}
        self.write(shard, runs)
        return runs

    def write_benefits(self, groups: Sequence[Group]) -> None:
        """For people and other tools: it follows from the runs, and nothing here reads it."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        tables = []
        for group in groups:
            columns = self.measure.benefits({solver: self.runs(group, solver) for solver in self.solvers})
            if not columns:
                return
            tables.append(pa.table({self.kind.problems.unit: pa.repeat(group.name, len(group)), **columns}))
        with replacing(self.path / BENEFITS) as temporary:
            pq.write_table(pa.concat_tables(tables), temporary)

    def shard_path(self, shard: Shard) -> Path:
        place = f"{shard.index}" + f"-{shard.repetition + 1}" * bool(shard.repetition)
        return (
            self.path / "runs" / f"{_file_stem(shard.group.name)}-{_short_hash(shard.solver)}-{place}.parquet"
        )

    def _group_path(self, name: str) -> Path:
        return self.path / f"{self.kind.problems.unit}s" / f"{_file_stem(name)}.npz"


def hashed_name(group: Group) -> str:
    return f"{group.name}@{group.fingerprint}"


def joined_columns(parts: Sequence[Columns]) -> Columns:
    """A measurement that some runs didn't report is NaN there."""
    return {
        name: np.concatenate(
            [part[name] if name in part else np.full(len(part["solved"]), np.nan) for part in parts]
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _is_whole(content: bytes, checksum: str | None) -> bool:
    """The first release stored no checksum, but its own kinds wrote archives, which have theirs."""
    if checksum is not None:
        return _checksum(content) == checksum
    try:
        return not content.startswith(b"PK") or zipfile.ZipFile(io.BytesIO(content)).testzip() is None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError):
        return False


def _file_stem(name: str) -> str:
    """Safe on every file system, those that ignore letter case too."""
    return f"{re.sub('[^A-Za-z0-9]', '', name)[:40]}-{_short_hash(name)}".lstrip("-")


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
