"""The problems of imported results: one group holds them all."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.sources import SkippedRow, file_name
from selector.core.abilities import Unit
from selector.core.contracts import Columns, Listing
from selector.core.described_problems import DescribedProblems
from selector.scenario.descriptions import Descriptions
from selector.tables import results_file as storing
from selector.tables.names import without_suffixes
from selector.tables.results import OK, Results


@dataclass(frozen=True, eq=False)
class _Whole:
    """What is worked out once for all parts of a table."""

    results: Results

    @cached_property
    def names(self) -> np.ndarray:
        return np.array(self.results.problems, object)

    @cached_property
    def costs(self) -> np.ndarray:
        return self.results.run_table().costs

    @cached_property
    def succeeded(self) -> np.ndarray:
        """[problems, solvers]: whether most runs ended well."""
        runs, votes = self.results.runs, np.zeros(self.costs.shape, np.int32)
        np.add.at(votes, (runs.problem, runs.solver), np.where(runs.status == OK, 1, -1))
        return votes > 0

    @cached_property
    def units(self) -> list[Unit]:
        """A name such as 17 recurs in unrelated tables, so a fingerprint is of what a selector sees too.

        Where it sees something, folders and suffixes are left out, since they vary with who made the table.
        """
        results, seen = self.results, self.results.descriptions
        shown = seen.features if seen.pictures is None or seen.feature_names else seen.pictures
        return [
            Unit(name, family, _digest((_stem(name) if row.size else name).encode() + row.tobytes()), 1)
            for name, family, row in zip(
                results.problems, results.groups or [""] * len(seen), shown, strict=True
            )
        ]

    @cached_property
    def fingerprint(self) -> str:
        return _digest(
            "\0".join([*self.results.problems, *self.results.solvers]).encode() + self.costs.tobytes()
        )


@dataclass(frozen=True, eq=False)
class Table:
    """Some rows of a table of results."""

    whole: _Whole
    rows: np.ndarray
    name = "results"

    @classmethod
    def of(cls, results: Results) -> "Table":
        return cls(_Whole(results), np.arange(len(results.problems)))

    @property
    def fingerprint(self) -> str:
        return self.whole.fingerprint

    @property
    def names(self) -> np.ndarray:
        return self.whole.names[self.rows]

    @property
    def descriptions(self) -> Descriptions:
        return self.whole.results.descriptions.take(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray | slice) -> "Table":
        return replace(self, rows=self.rows[rows])

    def columns(self) -> Columns:
        return {Tables.unit: self.names}

    def to_bytes(self) -> bytes:
        return storing.to_bytes(self.whole.results, self.rows)


class Tables(DescribedProblems):
    unit = "problem"

    def recognises(self, paths: Sequence[Any]) -> bool:
        return any(
            isinstance(path, Table)
            or (isinstance(path, str | os.PathLike) and os.path.isfile(Path(path, "algorithm_runs.arff")))
            for path in paths
        )

    def read(self, paths: Sequence[Any], listing: Listing) -> tuple[list[Table], list[SkippedRow]]:
        if not all(isinstance(path, Table) for path in paths):
            raise InputError(
                f"{paths[0]} is not a label folder. Make one of recorded results with `selector import`. "
                "To choose for new problems, use `selector predict` with --features or --images."
            )
        return list(paths), []

    def restore(self, name: str, content: bytes) -> Table:
        results, rows = storing.from_bytes(content)
        return Table(_Whole(results), rows)

    def layout(self, group: Any) -> dict[str, Any]:
        return super().layout(group) | {
            "picture_ending": group.whole.results.metadata.get("picture_ending", "")
        }

    def units(self, group: Table) -> list[Unit]:
        units = group.whole.units
        return [units[row] for row in group.rows.tolist()]

    def folds(self, group: Table) -> np.ndarray | None:
        folds = group.whole.results.folds
        return None if folds is None else folds[group.rows]


def _stem(name: str) -> str:
    return without_suffixes(file_name(name))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
