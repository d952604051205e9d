"""The problems that a split or a resampling never parts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Unit(NamedTuple):
    """A map with its problems, a file, or one row of a table."""

    name: str
    family: str
    fingerprint: str
    size: int


def per_problem(values: Any, units: Sequence[Unit]) -> np.ndarray:
    """From one value a unit."""
    return np.repeat(values, [unit.size for unit in units])


def by_family(units: Sequence[Unit]) -> bool:
    """Whether families are what is held out and resampled. A study of a single one goes by unit."""
    return len({unit.family for unit in units}) > 1


def family_numbers(units: Sequence[Unit]) -> np.ndarray:
    """For each problem, a number that it shares with its family, or else with its unit."""
    numbers: dict[object, int] = {}
    kin = by_family(units)
    keys = (x.family if kin and x.family else n for n, x in enumerate(units))
    return per_problem([numbers.setdefault(key, len(numbers)) for key in keys], units)
