"""What to do with a problem: which descriptions to compute and which solvers to run, in what order."""

from dataclasses import dataclass
from typing import NamedTuple

from selector.common.errors import InputError


class Run(NamedTuple):
    solver: str
    seconds: float


Entry = str | Run
"""A feature step by its name, or a run with its limit."""


@dataclass(frozen=True)
class Schedule:
    """Each core carries out its entries in order, and the first answer ends them all.

    An entry depends only on the steps before it.
    """

    cores: tuple[tuple[Entry, ...], ...]

    @classmethod
    def of(cls, *entries: str | tuple[str, float]) -> "Schedule":
        """For one core."""
        return cls((tuple(x if isinstance(x, str) else Run(*x) for x in entries),))

    @property
    def entries(self) -> list[Entry]:
        """Of a schedule for one core."""
        if len(self.cores) != 1:
            raise InputError(f"This needs a schedule for one core, and the model's has {len(self.cores)}.")
        return list(self.cores[0])
