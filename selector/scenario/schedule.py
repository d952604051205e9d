"""What to do with a problem: which descriptions to compute and which solvers to run, in what order."""

from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple, cast

from selector.common.errors import InputError

MOST_CORES = 1024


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

    def __post_init__(self) -> None:
        try:
            cores = tuple(
                tuple(x if isinstance(x, str) else Run(x[0], float(x[1])) for x in core)
                for core in self.cores
            )
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(
                f"A schedule holds steps by name and runs as (solver, seconds): {error}"
            ) from None
        object.__setattr__(self, "cores", cores)
        for run in self.runs:
            if not run.seconds >= 0:
                raise InputError(
                    f"A schedule's limit for {run.solver!r} must be at least 0, not {run.seconds}."
                )

    @classmethod
    def of(cls, *entries: str | tuple[str, float]) -> "Schedule":
        """For one core."""
        return cls((cast(tuple[Entry, ...], entries),))

    @property
    def steps(self) -> list[str]:
        return list(dict.fromkeys(entry for core in self.cores for entry in core if isinstance(entry, str)))

    @property
    def runs(self) -> list[Run]:
        return [entry for core in self.cores for entry in core if isinstance(entry, Run)]

    @property
    def entries(self) -> list[Entry]:
        """Of a schedule for one core."""
        if len(self.cores) != 1:
            raise InputError(f"This needs a schedule for one core, and the model's has {len(self.cores)}.")
        return list(self.cores[0])


def check_cores(cores: int) -> None:
    if not (isinstance(cores, Integral) and 1 <= cores <= MOST_CORES):
        raise InputError(f"--cores is a whole number from 1 to {MOST_CORES:,}, not {cores!r}.")
