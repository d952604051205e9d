"""A walker in mid-walk as a network's input: the walls, its cell, its goal, and what it has done and learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from selector.common.errors import check_range
from selector.imaging.pyramid import Pyramid
from selector.imaging.pyramid_sampling import POINTS_AT_ONCE, sample_view
from selector.search.jit import kernel
from selector.search.realtime.inlining import inlined
from selector.search.realtime.simd import greater, lesser, where
from selector.search.realtime.state import UNIT
from selector.search.walking.records import RECENT_POINTS, RECENT_SPACING, TRAIL_POINTS
from selector.search.walking.tiles import Tiles, find, place_in_tile
from selector.search.walking.walkers import Walkers

_FARTHEST = 600.0  # cells that the polar view reaches
_GOAL_REACH = 3.0  # the bipolar view leaves out the ground within exp(-this) distances of the goal
_BANDS = 28  # half octaves of distance, each with its own bipolar view
_BLANK = 96
_TRAIL_LIGHT, _RECENT_LIGHT, _GOAL_LIGHT = 120, 100, -1000
_SPOTS = TRAIL_POINTS + RECENT_POINTS + 16  # the goal, and room to end on a whole vector
# Rows of one array at fixed places, or LLVM couldn't tell that they don't overlap. The last four are the shares.
_X, _Y, _LIGHT, _UPPER, _LOWER, _SHARES = range(0, 6 * _SPOTS, _SPOTS)
_FIELDS = _SHARES + 4 * _SPOTS
# Series, from the highest power down. Unlike the system's functions they run on vectors, and alike everywhere.
_LOG_SERIES = tuple(2 / power for power in range(11, 0, -2))
_ANGLE_SERIES = tuple((-1) ** (power // 2) / power for power in range(13, 0, -2))


class Views(NamedTuple):
    """Where the pixels look, as `sample_view` takes it: in cells, and by band in goal distances."""

    size: int
    polar: np.ndarray
    arcs: np.ndarray


class Easel(NamedTuple):
    """Where `draw` works. It may be used again and again, by one thread."""

    polar: np.ndarray
    arcs: np.ndarray
    spare: np.ndarray
    spots: np.ndarray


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

    @property
    def views(self) -> Views:
        return _views(self.size)

    def render(self, group: tuple[Walkers, Pyramid], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        walkers, pyramid = group
        images = np.empty((len(rows), self.size * self.size * 4), np.uint8)
        extras = np.empty((len(rows), self.extra_count), np.float32)
        seen = walkers.records, walkers.histories, walkers.agents.rules, walkers.tiles, pyramid
        draw(self.views, easel_for(self.views), *seen, rows, images, extras)
        return images.reshape(-1, self.size, self.size, 4), extras


@lru_cache(maxsize=2)
def _views(size: int) -> Views:
    ticks = (np.arange(size) + 0.5) / size
    angles, turn = 1j * np.pi * (2 * ticks[:, None] - 1), 2 * np.pi / size

    def table(points: np.ndarray, widths: np.ndarray) -> np.ndarray:
        rows = np.stack([points.real, points.imag, np.log2(widths)], dtype=np.float32).reshape(3, -1)
        return np.pad(rows, [(0, 0), (0, -(size**2) % POINTS_AT_ONCE)])

    polar = np.exp(np.log(_FARTHEST) * ticks + angles)
    arcs = []
    for band in range(_BANDS):
        nearest = np.log(3 / max(2 ** (band / 2), 24))
        ratio = np.exp(nearest + (_GOAL_REACH - nearest) * ticks + angles)
        points = ratio / (1 + ratio)
        arcs.append(table(points, np.abs(points * (1 - points)) * turn))
    return Views(size, table(polar, np.abs(polar) * turn), np.stack(arcs))


@kernel
def easel_for(views: Views) -> Easel:
    words = np.empty((3, views.polar.shape[1]), np.int32)
    return Easel(words[0], words[1], words[2], np.zeros(_FIELDS, np.int32))


@inlined
def _odd_series(terms: tuple[float, ...], x: float) -> float:
    total = 0.0
    for term in terms:
        total = total * (x * x) + term
    return total * x


@inlined
def _log(x: float) -> float:
    bits = np.float64(x).view(np.int64)
    fraction = np.int64(bits & (1 << 52) - 1 | 1023 << 52).view(np.float64)
    return (np.int32(bits >> 52) - 1023) * np.log(2.0) + _odd_series(
        _LOG_SERIES, (fraction - 1) / (fraction + 1)
    )


@inlined
def _angle(y: float, x: float) -> float:
    less, more = lesser(abs(x), abs(y)), greater(abs(x), abs(y))
    steep = less > 0.4142 * more  # then it is measured from the diagonal
    angle = steep * np.pi / 4 + _odd_series(_ANGLE_SERIES, (less - steep * more) / (more + steep * less))
    angle = np.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = np.pi - angle if x < 0 else angle
    return -angle if y < 0 else angle


@inlined
def _trace(spots: np.ndarray, first: int, walker: Any, points: np.ndarray, light: int) -> int:
    xs, ys, lights, x, y = (
        spots[_X + first :],
        spots[_Y + first :],
        spots[_LIGHT + first :],
        walker.x,
        walker.y,
    )
    for point in range(len(points)):
        xs[point], ys[point], lights[point] = points[point, 0] - x, points[point, 1] - y, light
    return first + len(points)


@inlined
def _place_spots(spots: np.ndarray, count: int, east: float, south: float, size: int) -> None:
    """For each spot of light, the two rows that it falls between in the polar view, and four pixels' shares."""
    for spot in range(count + 15 & -16):
        x, y = float(spots[_X + spot]), float(spots[_Y + spot])
        underfoot = (x == 0) & (y == 0)
        along, across = x * east + y * south + underfoot, y * east - x * south
        light = where(underfoot, 0.0, float(spots[_LIGHT + spot]))
        column = _log(along * along + across * across) * (size / 2 / np.log(_FARTHEST)) - 0.5
        column = lesser(greater(column, 0.0), size - 1.001)
        row = (_angle(across, along) * (0.5 / np.pi) + 0.5) * size - 0.5
        left, top = np.floor(column), np.floor(row)
        right, down = column - left, row - top
        spots[_UPPER + spot] = left + size * where(top < 0, size - 1.0, top)
        spots[_LOWER + spot] = left + size * where(top + 1 >= size, 0.0, top + 1)
        for corner in range(4):
            share = abs(1 - (corner >> 1) - down) * abs(1 - (corner & 1) - right)
            spots[_SHARES + corner * _SPOTS + spot] = np.floor(light * share + 0.5)


@inlined
def _light(image: np.ndarray, spots: np.ndarray, first: int, end: int, channel: int) -> None:
    for spot in range(first, end):
        for corner in range(4):
            pixel = spots[np.uintp((_LOWER if corner >> 1 else _UPPER) + spot)] + (corner & 1)
            place, share = np.uintp(4 * pixel + channel), spots[np.uintp(_SHARES + corner * _SPOTS + spot)]
            image[place] = min(max(image[place] + share, 0), 255)


@kernel
def draw(
    views: Views,
    easel: Easel,
    walkers: np.ndarray,
    histories: np.ndarray,
    rules: np.ndarray,
    tiles: Tiles,
    pyramid: Pyramid,
    rows: np.ndarray,
    images: np.ndarray,
    extras: np.ndarray,
) -> None:
    """Fill a flat row of `images`, and one of `extras`, for each walker in `rows`."""
    for index in range(len(rows)):
        walker, history, image = walkers[rows[index]], histories[rows[index]], images[index]
        x, y, dx, dy = walker.x, walker.y, walker.goal_x - walker.x, walker.goal_y - walker.y
        distance = max(np.sqrt(dx * dx + dy * dy), 1.0)
        east, south, scale = dx / distance, dy / distance, np.log2(distance)
        arcs = views.arcs[min(int(2 * scale + 0.5), _BANDS - 1)]
        sample_view(pyramid, views.polar, (x, y, east, south, 0.0), easel.polar, easel.spare)
        sample_view(pyramid, arcs, (x, y, dx, dy, scale), easel.arcs, easel.spare)
        pixels, polar, between = image.view(np.int32), easel.polar, easel.arcs
        for pixel in range(len(pixels)):
            pixels[pixel] = polar[pixel] | between[pixel] << 8 | _BLANK << 24

        spots = easel.spots
        trail = _trace(spots, 0, walker, history.trail[: walker.steps // walker.spacing + 1], _TRAIL_LIGHT)
        goal = _trace(
            spots, trail, walker, history.recent[: walker.steps // RECENT_SPACING + 1], _RECENT_LIGHT
        )
        spots[_X + goal], spots[_Y + goal], spots[_LIGHT + goal] = dx, dy, _GOAL_LIGHT
        _place_spots(spots, goal + 1, east, south, views.size)
        _light(image, spots, 0, trail, 2)
        _light(image, spots, trail, goal + 1, 3)
        _describe(walker, rules[walker.agent], tiles, distance, extras[index])


@inlined
def _describe(walker: Any, rule: Any, tiles: Tiles, distance: float, row: np.ndarray) -> None:
    dx, dy, acting = walker.goal_x - walker.x, walker.goal_y - walker.y, walker.agent_began >= 0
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
    cosine, sine = (dx * dx - dy * dy) / distance**2, 2 * dx * dy / distance**2  # of twice the goal's bearing
    row[8], row[10] = 1 - 2 * sine**2, 2 * sine * cosine
    row[9] = (walker.heading_x * dx + walker.heading_y * dy) / distance * (not acting)
    row[11] = (walker.heading_y * dx - walker.heading_x * dy) / distance * (not acting)
    row[12], row[13] = acting * rule.lean, acting * ((rule.hug_sides == 1) - (rule.hug_sides == 2))
