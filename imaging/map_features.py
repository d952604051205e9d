"""Cheap hand-made numbers about a grid problem, for learners that take no image. Nothing here searches."""

import numpy as np

from selector.imaging.pyramid import Pyramid, pyramid_of, sample, shades_of
from selector.search.grid.problems import GridProblems
from selector.search.jit import inlined, kernel

_ANGLES = tuple(range(0, 360, 30))
_ALONG = (-0.25, 0.1, 0.5, 0.9, 1.25)
_ACROSS = (-0.6, -0.25, -0.08, 0.08, 0.25, 0.6)
_SLIDES = (-30, 30, -60, 60, -90, 90, -135, 135)

NAMES = (
    *("log_distance", "log_area", "free_share", "slope", "line_free_share", "line_walls"),
    *(f"{end}_ray_{angle}" for end in ("start", "goal") for angle in _ANGLES),
    *(f"first_wall_ray_{angle}" for angle in _SLIDES),
    *(f"free_at_{along}_{across}" for along in _ALONG for across in _ACROSS),
)


def describe(problems: GridProblems) -> np.ndarray:
    """[problems, NAMES]. Angles, lengths and places are relative to the line from start to goal.

    In the shares of free ground, a cell counts by its shade, so dear ground counts for less. Rays see only walls.
    """
    table = np.empty((len(problems), len(NAMES)), np.float32)
    for grid, rows in problems.terrains(np.arange(len(problems))):
        part, shades = table[rows], shades_of(grid)
        part[:, 1], part[:, 2] = np.log2(grid.free.size), shades.sum() / 255 / shades.size
        _fill(shades, pyramid_of(grid), problems.starts[rows], problems.goals[rows], part)
        table[rows] = part
    return table


@inlined
def _shade_at(shades: np.ndarray, point: complex) -> int:
    x, y = int(np.floor(point.real + 0.5)), int(np.floor(point.imag + 0.5))
    return shades[y, x] if 0 <= x < shades.shape[1] and 0 <= y < shades.shape[0] else 0


@inlined
def _ray(shades: np.ndarray, origin: complex, heading: complex, degrees: float) -> int:
    """How many cells one can see from `origin`."""
    direction, length = heading * np.exp(1j * np.radians(degrees)), 0
    while _shade_at(shades, origin + (length + 1) * direction):
        length += 1
    return length


@kernel
def _fill(
    shades: np.ndarray, pyramid: Pyramid, starts: np.ndarray, goals: np.ndarray, table: np.ndarray
) -> None:
    for index in range(len(starts)):
        row = table[index]
        start, goal = complex(starts[index, 0], starts[index, 1]), complex(goals[index, 0], goals[index, 1])
        line = goal - start if goal != start else 1 + 0j
        distance = abs(line)
        heading = line / distance
        light, walls, was_free = 0, 0, True
        for cell in range(int(distance) + 1):
            shade = _shade_at(shades, start + cell * heading)
            light, walls, was_free = light + shade, walls + (was_free and shade == 0), shade > 0
        row[0], row[3] = np.log2(distance), min(abs(heading.real), abs(heading.imag))
        row[4], row[5] = light / 255 / (int(distance) + 1), walls
        column = 6
        for end in (start, goal):
            for angle in _ANGLES:
                row[column], column = _ray(shades, end, heading, angle) / distance, column + 1
        before_wall = start + max(min(_ray(shades, start, heading, 0) - 2.0, distance), 0.0) * heading
        for angle in _SLIDES:
            row[column], column = _ray(shades, before_wall, heading, angle) / distance, column + 1
        for along in _ALONG:
            for across in _ACROSS:
                point = start + complex(along, across) * line
                level = int(np.log2(distance * (0.1 + abs(across) / 2)))
                row[column], column = sample(pyramid, level, point.real, point.imag) / 255, column + 1
