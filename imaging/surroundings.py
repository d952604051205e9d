"""A walker in mid-walk as a network's input: the walls, its cell, its goal, and what it has done and learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from selector.common.errors import check_range
from selector.imaging.pyramid import Pyramid, blend, locate
from selector.search.jit import inlined, kernel
from selector.search.realtime.state import UNIT
from selector.search.walking.records import RECENT_SPACING
from selector.search.walking.tiles import Tiles, find, place_in_tile
from selector.search.walking.walkers import Walkers

_FARTHEST = 600.0  # cells that the polar view reaches
_GOAL_REACH = 3.0  # the bipolar view leaves out the ground within exp(-this) distances of the goal
_BANDS = 28  # half octaves of distance, each with its own bipolar view
_BLANK = 96


@dataclass(frozen=True)
class Surroundings:
    """Each row is a heading from the walker, with the goal's in the middle. Upside down, it is the mirror image.

    The channels are: the walls by log distance from the walker; the walls along arcs from the walker to the goal;
    the whole trail; and the recent trail in light, with the goal in dark. The last two line up with the first.
    """

    name: ClassVar[str] = "surroundings"
    extra_count: ClassVar[int] = 14
    mirror_signs: ClassVar[tuple[int, ...]] = (1,) * 10 + (-1,) * 4

    size: int = 48

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Surroundings":
        check_range("The image size", settings.get("size"), 16, 256)
        return cls(**{key: value for key, value in settings.items() if key != "name"})

    @property
    def image_shape(self) -> tuple[int, int, int]:
        return 4, self.size, self.size

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "size": self.size}

    def render(self, group: tuple[Walkers, Pyramid], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        walkers, pyramid = group
        images = np.empty((len(rows), self.size, self.size, 4), np.uint8)
        extras = np.empty((len(rows), self.extra_count), np.float32)
        _draw(*_views(self.size), pyramid, walkers.records, walkers.histories, rows, images)
        _describe(walkers.records, walkers.agents.rules, walkers.tiles, rows, extras)
        return images, extras


@lru_cache(maxsize=2)
def _views(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each [3, pixels]: along, across, and log2 of the pixel's width. In cells, and by band in goal distances."""
    ticks = (np.arange(size) + 0.5) / size
    angles, turn = 1j * np.pi * (2 * ticks[:, None] - 1), 2 * np.pi / size

    def table(points: np.ndarray, widths: np.ndarray) -> np.ndarray:
        return np.stack([points.real, points.imag, np.log2(widths)]).reshape(3, -1)

    polar = np.exp(np.log(_FARTHEST) * ticks + angles)
    arcs = []
    for band in range(_BANDS):
        nearest = np.log(3 / max(2 ** (band / 2), 24))
        ratio = np.exp(nearest + (_GOAL_REACH - nearest) * ticks + angles)
        points = ratio / (1 + ratio)
        arcs.append(table(points, np.abs(points * (1 - points)) * turn))
    return table(polar, np.abs(polar) * turn), np.stack(arcs)


@inlined
def _sample(
    view: np.ndarray,
    pyramid: Pyramid,
    walker: Any,
    scale: float,
    dx: float,
    dy: float,
    places: np.ndarray,
    channel: np.ndarray,
) -> None:
    along, across, log_width, x, y = view[0], view[1], view[2], float(walker.x), float(walker.y)
    for pixel in range(len(places)):  # a loop of its own, since it vectorises and the next doesn't
        a, b = along[pixel], across[pixel]
        places[pixel] = locate(
            pyramid, int(log_width[pixel] + scale), x + a * dx - b * dy, y + a * dy + b * dx
        )
    for pixel in range(len(places)):
        channel[4 * pixel] = blend(pyramid, places[pixel])


@inlined
def _spot(image: np.ndarray, channel: int, along: float, across: float, light: float) -> None:
    """Add light at a point of the polar view, shared among four pixels."""
    squared, size = along * along + across * across, len(image)
    if squared < 0.5:
        return
    column = min(max(np.log(squared) * (size / 2 / np.log(_FARTHEST)) - 0.5, 0.0), size - 1.001)
    row = (np.arctan2(across, along) / (2 * np.pi) + 1.5) * size - 0.5
    left, top = int(column), int(row)
    for down in range(2):
        for right in range(2):
            share = abs(1 - down - (row - top)) * abs(1 - right - (column - left))
            pixel = image[(top + down) % size, left + right]
            pixel[channel] = min(max(pixel[channel] + light * share + 0.5, 0.0), 255.0)


@inlined
def _trace(
    image: np.ndarray, channel: int, walker: Any, points: np.ndarray, east: float, south: float, light: float
) -> None:
    for point in range(len(points)):
        x, y = points[point, 0] - walker.x, points[point, 1] - walker.y
        _spot(image, channel, x * east + y * south, y * east - x * south, light)


@kernel
def _draw(
    polar: np.ndarray,
    arcs: np.ndarray,
    pyramid: Pyramid,
    walkers: np.ndarray,
    histories: np.ndarray,
    rows: np.ndarray,
    images: np.ndarray,
) -> None:
    places = np.empty(polar.shape[1], np.int64)
    for index, number in enumerate(rows):
        walker, history, image = walkers[number], histories[number], images[index]
        dx, dy = float(walker.goal_x - walker.x), float(walker.goal_y - walker.y)
        distance = max(np.hypot(dx, dy), 1.0)
        east, south, scale, flat = dx / distance, dy / distance, np.log2(distance), image.reshape(-1)
        _sample(polar, pyramid, walker, 0.0, east, south, places, flat)
        _sample(arcs[min(int(2 * scale + 0.5), _BANDS - 1)], pyramid, walker, scale, dx, dy, places, flat[1:])
        for pixel in range(len(places)):
            flat[4 * pixel + 2], flat[4 * pixel + 3] = 0, _BLANK
        _trace(image, 2, walker, history.trail[: walker.steps // walker.spacing + 1], east, south, 120.0)
        _trace(image, 3, walker, history.recent[: walker.steps // RECENT_SPACING + 1], east, south, 100.0)
        _spot(image, 3, distance, 0.0, -1000.0)


@kernel
def _describe(
    walkers: np.ndarray, rules: np.ndarray, tiles: Tiles, rows: np.ndarray, extras: np.ndarray
) -> None:
    for index, number in enumerate(rows):
        walker, row = walkers[number], extras[index]
        rule, acting = rules[walker.agent], walker.agent_began >= 0
        dx, dy = walker.goal_x - walker.x, walker.goal_y - walker.y
        distance, bearing = max(np.hypot(dx, dy), 1.0), np.arctan2(dy, dx)
        learned = tiles.pool[find(tiles, walker.store, walker.x, walker.y)].learned[
            place_in_tile(walker.x, walker.y)
        ]
        row[0] = (np.log2(distance) - 6) / 2
        row[1] = (np.log2(walker.steps + 8.0) - 8) / 2
        row[2] = np.log2((walker.steps - walker.closest_step) / 8 + 1.0) / 3
        row[3] = np.log2((distance + 4) / (np.sqrt(walker.closest) + 4))
        row[4] = acting * np.log2(walker.anxiety / UNIT + 1) / 5
        row[5] = min(np.log2(abs(learned) / UNIT + 1) / 5, 8.0)
        row[6], row[7] = acting, acting and rule.drive > 0
        row[8], row[10] = np.cos(4 * bearing), np.sin(4 * bearing)
        row[9] = (walker.heading_x * dx + walker.heading_y * dy) / distance * (not acting)
        row[11] = (walker.heading_y * dx - walker.heading_x * dy) / distance * (not acting)
        row[12], row[13] = acting * rule.lean, acting * ((rule.hug_sides == 1) - (rule.hug_sides == 2))
