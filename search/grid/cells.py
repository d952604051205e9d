"""A map's cells as its file has them, before it is settled which are walls and what the others cost."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.grid import Grid, as_mask, as_plane

_LISTED = 12


class Cells(ABC):
    origin: object

    @abstractmethod
    def named(self, name: str) -> np.ndarray | None:
        """Where a letter, a value, a colour or a tile lies; None if the map doesn't know it."""

    @abstractmethod
    def contents(self) -> str:
        """What can be named, for messages."""

    @abstractmethod
    def grid(self, walls: np.ndarray | None, priced: np.ndarray | None) -> Grid:
        """Without `walls`, those of the format. `priced` cells were given a cost by name, so they are ground."""

    def numbers(self, name: str | None) -> np.ndarray | None:
        """The costs in a property, or else those that the map has of itself."""
        return None


class ArrayCells(Cells):
    def __init__(self, array: np.ndarray, origin: object) -> None:
        self._masked = np.ma.getmask(array)
        self._cells, self.origin = as_plane(array, origin), origin

    def named(self, name: str) -> np.ndarray | None:
        words = re.split(r"[,\s]+", name.strip().lower())
        try:
            values = np.array([{"true": "1", "false": "0"}.get(word, word) for word in words], float)
        except ValueError:
            return None
        found = np.isin(
            self._cells, values.astype(self._cells.dtype) if self._cells.dtype.kind == "f" else values
        )
        if np.isnan(values).any():
            found |= np.isnan(self._cells)
        return found if found.any() else None

    def contents(self) -> str:
        return f"the values {listed(f'{value:g}' for value in commonest(self._cells))}"

    def grid(self, walls: np.ndarray | None, priced: np.ndarray | None) -> Grid:
        if walls is not None:
            return Grid(~(walls | self._masked))
        if priced is None:
            return Grid(as_mask(self._cells, self.origin))
        return Grid((as_mask(np.where(priced, 0, self._cells), self.origin) | priced) & ~self._masked)


class Settled(Cells):
    """A `Grid`, which can still be given other costs and moves."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self.origin = grid, grid.name

    def named(self, name: str) -> np.ndarray | None:
        raise InputError(
            f"{self.origin} is a Grid already, so {name!r} means nothing on it. Pass its file or its array."
        )

    def contents(self) -> str:
        return "only walls and ground"

    def grid(self, walls: np.ndarray | None, priced: np.ndarray | None) -> Grid:
        return replace(self._grid, costs=None)

    def numbers(self, name: str | None) -> np.ndarray | None:
        return self._grid.costs if name is None else None


def commonest(cells: np.ndarray) -> list:
    values, counts = np.unique(cells, return_counts=True)
    return values[np.argsort(-counts, kind="stable")[: _LISTED + 1]].tolist()


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:_LISTED]) + " and more" * (len(distinct) > _LISTED)
