"""Grid problems as network inputs. A renderer reads the walls, the costs, the start and the goal alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from selector.common.errors import InputError, check_range
from selector.imaging.projections import View, view_places, view_points
from selector.imaging.pyramid import Pyramid, blend, locate, pyramid_of, sample
from selector.search.grid.problems import GridProblems
from selector.search.jit import kernel

_MAX_SIZE = 1024
_MARK_SHARE = 0.02  # a mark's radius, of the image's side


@dataclass(frozen=True)
class GoalAligned:
    """Turned and scaled so that the goal lies one unit to the right of the start, with a channel a view.

    Beside the image go what the scaling and turning hide: the log distance, the log map area, and the heading.
    That is the cosine and sine of four times its angle, since a quarter turn leaves the grid's moves the same.
    """

    name: ClassVar[str] = "goal-aligned"
    extra_count: ClassVar[int] = 4
    mirror_signs: ClassVar[tuple[int, ...]] = (1, 1, 1, -1)

    size: int = 64
    views: tuple[View, ...] = (("bipolar", 3.0),)

    @property
    def image_shape(self) -> tuple[int, int, int]:
        return len(self.views), self.size, self.size

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "size": self.size, "views": [list(view) for view in self.views]}

    @cached_property
    def points(self) -> np.ndarray:
        """[3, pixels]: along, across and log2 of the pixel's width, in start-goal distances."""
        return np.stack([view_points(view, self.size) for view in self.views], axis=2).reshape(-1, 3).T.copy()

    def render(self, group: GridProblems, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        images = np.empty((len(rows), self.size, self.size, len(self.views)), np.uint8)
        extras = np.empty((len(rows), self.extra_count), np.float32)
        area = group.grid.width * group.grid.height
        _draw_by_terrain(partial(_draw_aligned, self.points, area), group, rows, images, extras)
        return images, extras

    def places(self, problem: GridProblems, cells: np.ndarray) -> list[np.ndarray]:
        """For each channel, where map points x + iy appear in the first problem's image, from -1 - i to 1 + i."""
        start, goal = complex(*problem.starts[0]), complex(*problem.goals[0])
        return [view_places(view, (cells - start) / (goal - start or 1)) for view in self.views]


@dataclass(frozen=True)
class WholeMap:
    """The lecture's image: the whole map, free ground white, with a green start and a red goal."""

    name: ClassVar[str] = "whole-map"
    extra_count: ClassVar[int] = 0

    size: int = 224

    @property
    def image_shape(self) -> tuple[int, int, int]:
        return 3, self.size, self.size

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "size": self.size}

    def render(self, group: GridProblems, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        images = np.empty((len(rows), self.size, self.size, 3), np.uint8)
        side = max(group.grid.width, group.grid.height)
        _draw_by_terrain(partial(_draw_whole, side / self.size), group, rows, images)
        return images, np.empty((len(rows), 0), np.float32)

    def places(self, problem: GridProblems, cells: np.ndarray) -> list[np.ndarray]:
        side = max(problem.grid.width, problem.grid.height)
        return [(cells + 0.5 + 0.5j) / side * 2 - 1 - 1j] * 3


def renderer_from(settings: Mapping[str, Any]) -> GoalAligned | WholeMap:
    options = {key: value for key, value in settings.items() if key != "name"}
    check_range("The image size", options.get("size"), 16, _MAX_SIZE)
    if settings["name"] == WholeMap.name:
        return WholeMap(**options)
    if settings["name"] != GoalAligned.name:
        raise InputError(
            f"Unknown renderer {settings['name']!r}. Choose {GoalAligned.name} or {WholeMap.name}."
        )
    if "views" in options:
        options["views"] = tuple(map(tuple, options["views"]))
    return GoalAligned(**options)


def _draw_by_terrain(
    draw: Callable[..., None], group: GridProblems, rows: np.ndarray, *outputs: np.ndarray
) -> None:
    """To a problem on water, the water is the free ground."""
    starts, goals = group.starts[rows], group.goals[rows]
    for grid, flags in group.terrains(rows):
        if flags.all():
            draw(pyramid_of(grid), starts, goals, *outputs)
            continue
        parts = [output[flags] for output in outputs]
        draw(pyramid_of(grid), starts[flags], goals[flags], *parts)
        for output, part in zip(outputs, parts, strict=True):
            output[flags] = part


@kernel
def _draw_aligned(
    points: np.ndarray,
    area: int,
    pyramid: Pyramid,
    starts: np.ndarray,
    goals: np.ndarray,
    images: np.ndarray,
    extras: np.ndarray,
) -> None:
    along, across, log_width = points[0], points[1], points[2]
    places = np.empty(len(along), np.int64)
    for index in range(len(starts)):
        x, y = float(starts[index, 0]), float(starts[index, 1])
        dx, dy = goals[index, 0] - x, goals[index, 1] - y
        log_distance = np.log2(max(np.hypot(dx, dy), 1.0))
        extras[index, 0], extras[index, 1] = (log_distance - 7) / 2, (np.log2(area) - 17) / 2
        heading = 4 * np.arctan2(dy, dx)
        extras[index, 2], extras[index, 3] = np.cos(heading), np.sin(heading)
        for pixel in range(len(places)):  # a loop of its own, since it vectorises and the next doesn't
            a, b = along[pixel], across[pixel]
            places[pixel] = locate(
                pyramid, int(log_width[pixel] + log_distance), x + a * dx - b * dy, y + a * dy + b * dx
            )
        image = images[index].reshape(-1)
        for pixel in range(len(places)):
            image[pixel] = blend(pyramid, places[pixel])


@kernel
def _draw_whole(
    pixel: float, pyramid: Pyramid, starts: np.ndarray, goals: np.ndarray, images: np.ndarray
) -> None:
    size, level = images.shape[1], int(np.log2(pixel))
    plain = np.empty((size, size), np.uint8)
    for row in range(size):
        for column in range(size):
            plain[row, column] = sample(
                pyramid, level, (column + 0.5) * pixel - 0.5, (row + 0.5) * pixel - 0.5
            )
    radius = max(_MARK_SHARE * size, 1.0)
    for index in range(len(starts)):
        start_x, start_y = (starts[index, 0] + 0.5) / pixel - 0.5, (starts[index, 1] + 0.5) / pixel - 0.5
        goal_x, goal_y = (goals[index, 0] + 0.5) / pixel - 0.5, (goals[index, 1] + 0.5) / pixel - 0.5
        for row in range(size):
            for column in range(size):
                at_start = (column - start_x) ** 2 + (row - start_y) ** 2 <= radius**2
                at_goal = (column - goal_x) ** 2 + (row - goal_y) ** 2 <= radius**2
                grey = 0 if at_start or at_goal else plain[row, column]
                images[index, row, column, 0] = 255 if at_goal else grey
                images[index, row, column, 1] = 255 if at_start else grey
                images[index, row, column, 2] = grey
