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
from selector.common.sources import SkippedRow, file_name, without_suffixes
from selector.core.contracts import Listing
from selector.core.described_problems import DescribedProblems
from selector.core.units import Unit
from selector.scenario.descriptions import Descriptions
from selector.scenario.runs import Columns
from selector.scenario.scenario import Scenario
from selector.tables import results_file


@dataclass(frozen=True, eq=False)
class _Whole:
    """What is worked out once for all parts of a table."""

    scenario: Scenario
    fingerprint: str

    @cached_property
    def names(self) -> np.ndarray:
        return np.array(self.scenario.problems.names, object)

    @cached_property
    def units(self) -> list[Unit]:
        """A name such as 17 recurs in unrelated tables, so a fingerprint is of what a selector sees too.

        Where it sees something, folders and suffixes are left out, since they vary with who made the table.
        """
        seen, groups = self.scenario.descriptions, self.scenario.groups
        shown = seen.features if seen.pictures is None or seen.feature_names else seen.pictures
        return [
            Unit(name, family, _digest((_stem(name) if row.size else name).encode() + row.tobytes()), 1)
            for name, family, row in zip(
                self.names, [""] * len(seen) if groups is None else groups, shown, strict=True
            )
        ]


@dataclass(frozen=True, eq=False)
class ResultRows:
    """Some rows of a table of results."""

    whole: _Whole
    rows: np.ndarray
    name = "results"

    @classmethod
    def of(cls, scenario: Scenario) -> "ResultRows":
        return cls(_Whole(scenario, results_file.fingerprint_of(scenario)), np.arange(len(scenario)))

    @property
    def fingerprint(self) -> str:
        return self.whole.fingerprint

    @property
    def names(self) -> np.ndarray:
        return self.whole.names[self.rows]

    @property
    def descriptions(self) -> Descriptions:
        return self.whole.scenario.descriptions.take(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray | slice) -> "ResultRows":
        return replace(self, rows=self.rows[rows])

    def columns(self) -> Columns:
        return {Tables.unit: self.names}

    def to_bytes(self) -> bytes:
        return results_file.to_bytes(self.whole.scenario, self.fingerprint, self.rows)


class Tables(DescribedProblems):
    unit = "problem"

    def recognises(self, paths: Sequence[Any]) -> bool:
        return any(
            isinstance(path, ResultRows)
            or (isinstance(path, str | os.PathLike) and os.path.isfile(Path(path, "algorithm_runs.arff")))
            for path in paths
        )

    def read(self, paths: Sequence[Any], listing: Listing) -> tuple[list[ResultRows], list[SkippedRow]]:
        if not all(isinstance(path, ResultRows) for path in paths):
            raise InputError(
                f"{paths[0]} is not a label folder. Make one of recorded results with `selector import`. "
                "To choose for new problems, use `selector predict` with --features or --images; "
                "their files serve only a model of results that were imported with --problems."
            )
        return list(paths), []

    def restore(self, name: str, content: bytes) -> ResultRows:
        scenario, fingerprint, rows = results_file.from_bytes(content)
        return ResultRows(_Whole(scenario, fingerprint), rows)

    def layout(self, group: Any) -> dict[str, Any]:
        metadata = group.whole.scenario.metadata
        return group.take(slice(1)).descriptions.layout() | {
            "picture_ending": metadata.get("picture_ending", ""),
            "picture_white": metadata.get("picture_white"),
        }

    def units(self, group: ResultRows) -> list[Unit]:
        units = group.whole.units
        return [units[row] for row in group.rows.tolist()]


def _stem(name: str) -> str:
    return without_suffixes(file_name(name))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
