"""The options `wall`, `costs` and `moves`, which turn the cells of any format into a map."""

import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.search.grid.cells import Cells
from selector.search.grid.grid import MAX_COST, Grid, as_costs
from selector.search.grid.influence import INFLUENCE_SUFFIXES, fitted_to, read_influence

WallLike = str | float | Sequence[Any]
CostsLike = StrPath | np.ndarray | Mapping[Any, float] | Sequence[Any]

_PRICE = r"(.+?)\s*=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf)(?:\s*[,;]\s*(?=.+=)|\s*$)"
_UNIFORM = "none"


class Reading:
    """docs/maps/maps.md says what each option takes. What is left out is as the file has it."""

    def __init__(
        self, wall: WallLike | None = None, costs: CostsLike | None = None, moves: int | None = None
    ) -> None:
        if moves not in (None, 4, 8):
            raise InputError(f"--moves is 4 or 8, not {moves!r}.")
        self._moves = moves
        self.walls = [] if wall is None else [_spelled(x) for x in _several(wall)]
        self.prices: dict[str, float] = {}
        self._arrays: list[np.ndarray] = []
        self._files: list[tuple[str, float | None]] = []
        self._properties: list[str] = []
        entries = [] if costs is None else list(_entries(costs))
        self._own_costs = not entries
        for name, cost in entries:
            if cost is not None and not 1 <= cost <= MAX_COST:
                raise InputError(
                    f"--costs {name}={cost:g}: a cost must be 1 to {MAX_COST}. Scale the costs so that the cheapest "
                    "ground costs 1, and name impassable ground with --wall."
                )
            if isinstance(name, np.ndarray):
                self._arrays.append(name)
            elif name.lower().endswith(INFLUENCE_SUFFIXES):
                self._files.append((name, cost))
            elif cost is not None:
                self.prices[name] = cost
            elif name.lower() != _UNIFORM:
                self._properties.append(name)

    @property
    def changes_nothing(self) -> bool:
        return not self.walls and self._own_costs and self._moves is None

    def influence_paths(self, name: str) -> list[Path]:
        return [Path(pattern.replace("{map}", name)) for pattern, _ in self._files]

    def grid(self, cells: Cells, name: str) -> Grid:
        walls = _found(cells, "--wall", self.walls, needed=True)
        priced = _found(cells, "--costs", list(self.prices), needed=False)
        grid = cells.grid(_union(walls), _union(priced))
        diagonals = grid.diagonals if self._moves is None else self._moves == 8
        factors = list(self._factors(cells, name, priced, grid.free.shape))
        if not factors:
            return replace(grid, name=name, diagonals=diagonals)
        with np.errstate(invalid="ignore"):
            costs = np.prod(factors, axis=0)
        passable = ~np.isposinf(factors).any(axis=0)
        free, water = grid.free & passable, grid.waters.free & passable
        return Grid(free, name, water, as_costs(costs, free | water, cells.origin), diagonals)

    def _factors(
        self, cells: Cells, name: str, priced: Mapping[str, np.ndarray], shape: tuple[int, ...]
    ) -> Iterator[np.ndarray]:
        if self._own_costs and (own := cells.numbers(None)) is not None:
            yield own
        for key in self._properties:
            if (numbers := cells.numbers(key)) is None:
                raise InputError(
                    f"{cells.origin}: --costs {key} is no tile property, picture or NumPy file, and no price such "
                    f"as {key}=3. The map has {cells.contents()}."
                )
            yield numbers
        if priced:
            names = list(priced)[::-1]  # the last one named wins
            yield np.select([priced[x] for x in names], np.array([self.prices[x] for x in names]), 1.0)
        for array in self._arrays:
            yield fitted_to(shape, array, f"The costs of {cells.origin}")
        for path, (_, dearest) in zip(self.influence_paths(name), self._files, strict=True):
            yield fitted_to(shape, read_influence(path, dearest), f"{path}, the costs of {cells.origin}")


def _found(cells: Cells, option: str, names: Sequence[str], *, needed: bool) -> dict[str, np.ndarray]:
    """One level of a game may lack a terrain, so only a map with none of its walls is refused."""
    found = {name: mask for name in names if (mask := cells.named(name)) is not None}
    if lacking := [name for name in names if name not in found]:
        message = f"{cells.origin} has nothing called {lacking[0]!r}. For {option} it has {cells.contents()}."
        if needed and not found:
            raise InputError(message)
        warnings.warn(message, stacklevel=2)
    return found


def _union(masks: Mapping[str, np.ndarray]) -> np.ndarray | None:
    return np.any(list(masks.values()), axis=0) if masks else None


def _several(given: Any) -> list[Any]:
    """A tuple of three or four whole numbers may be a colour, so it stays whole."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if (
        isinstance(given, tuple)
        and len(given) in (3, 4)
        and all(isinstance(x, int | np.integer) for x in given)
    ):
        return [given]
    return list(given) if isinstance(given, list | tuple | set | frozenset | range) else [given]


def _spelled(name: Any) -> str:
    return ",".join(map(str, name)) if isinstance(name, tuple | list) else str(name)


def _entries(costs: Any) -> Iterator[tuple[Any, float | None]]:
    """Each array or name, with the number after its equals sign."""
    if isinstance(costs, str) and re.fullmatch(f"(?:{_PRICE})+", costs):
        yield from ((name, float(cost)) for name, cost in re.findall(_PRICE, costs))
    elif isinstance(costs, str | os.PathLike):
        yield str(costs), None
    elif isinstance(costs, Mapping) and all(isinstance(x, int | float | np.number) for x in costs.values()):
        yield from ((_spelled(name), float(cost)) for name, cost in costs.items())
    elif isinstance(costs, list | tuple) and not any(
        isinstance(x, list | tuple) or np.ndim(x) == 1 for x in costs
    ):
        for entry in costs:
            yield from _entries(entry)
    elif isinstance(costs, np.ndarray | list | tuple):
        try:
            yield np.ma.filled(np.ma.asarray(costs, float), np.inf), None
        except (TypeError, ValueError):
            raise InputError("An array of costs holds numbers, in rows of one length.") from None
    else:
        raise InputError(f"costs takes an array, a file, a tile property or {{name: cost}}, not {costs!r}.")


AS_SAVED = Reading()
