"""New maps in the manner of given ones: a learner that meets a few hundred maps would learn them by heart."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage

from selector.common.errors import InputError
from selector.search.grid.generators import largest_area, log_uniform, noise
from selector.search.grid.grid import Grid

_ATTEMPTS = 100


def remix_map(source: Grid, size: int, random: np.random.Generator, name: str) -> Grid:
    """A turned and bent copy, at most `size` cells a side, in which some ways have opened and others closed."""
    for _ in range(_ATTEMPTS):
        bent = _bending(source.free.shape, size - 2, random)
        free = bent(source.free)
        ground = free.sum()
        for _ in range(random.integers(4, 16)):
            _stroke(free, random)
        free = largest_area(np.pad(free, 1))
        if free.sum() > max(0.3 * ground, 1):
            costs = None if source.costs is None else np.pad(bent(source.costs), 1, constant_values=1)
            return Grid(free, name, costs=costs, diagonals=source.diagonals)
    raise InputError(f"{source.name} has too little connected ground to remix. Leave it out.")


def _bending(
    shape: tuple[int, ...], most: int, random: np.random.Generator
) -> Callable[[np.ndarray], np.ndarray]:
    """It samples cell by cell, and mirrors at the edges."""
    side = max(min(max(shape), most), 8)
    # Half stay upright, since walls along the grid behave unlike slanted ones.
    upright = random.random() < 0.5
    angle = random.integers(4) * np.pi / 2 if upright else random.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = np.array([log_uniform(random, 0.7, 1.4) for _ in range(2)]) * (1, random.choice((-1, 1)))
    centre = np.array(shape) * random.uniform(0.25, 0.75, 2)
    places = np.tensordot(turn * stretch, np.indices((side, side)) - side / 2, 1) + centre[:, None, None]
    if not upright:
        places += [noise(side, side / 4, random) * side / 40 for _ in range(2)]
    return partial(ndimage.map_coordinates, coordinates=places, order=0, mode="reflect")


def _stroke(free: np.ndarray, random: np.random.Generator) -> None:
    """Draw a straight wall or corridor through a free cell."""
    if not free.any():
        return
    side = len(free)
    row, column = divmod(random.choice(np.flatnonzero(free)), side)
    rows, columns = np.ogrid[-row : side - row, -column : side - column]
    angle = random.integers(4) * np.pi / 4
    along = rows * np.sin(angle) + columns * np.cos(angle)
    across = rows * np.cos(angle) - columns * np.sin(angle)
    reach, half_width = side * random.uniform(0.04, 0.16), max(side * random.uniform(0.004, 0.015), 1)
    free[(np.abs(along) < reach) & (np.abs(across) < half_width)] = random.random() < 0.4
