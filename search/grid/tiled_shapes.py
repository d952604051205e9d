"""Which cells an object of a Tiled map covers. Points are x + iy."""

import numpy as np
from pytiled_parser.tiled_object import Ellipse, Polygon, Polyline, Tile, TiledObject

from selector.search.grid.tiled_file import Capsule, TiledMap

_NUDGE = 1e-6 * (1 + 0.9j)  # settles a point that lies on an edge
_MAX_STEPS = 1 << 24
_SQUARE = np.array([0, 1, 1 + 1j, 1j])
_QUARTERS = np.exp(0.5j * np.pi * (np.arange(4)[:, None] + 2 + np.linspace(0, 1, 17)))  # one for each corner


def covered(shape: TiledObject, offset: complex, level: TiledMap) -> np.ndarray:
    """Flat indices of the cells whose centres lie in it, or that a line or a point touches."""
    (height, width), (across, down) = level.shape, level.tile_size
    # With y downward this turns clockwise, as Tiled does.
    pixels = _outline(shape, level) * np.exp(1j * np.radians(shape.rotation))
    pixels += complex(*shape.coordinates) + offset
    if not np.isfinite(pixels).all():
        raise ValueError(f"the object {shape.id} has no finite place")
    corners = pixels.real / across + 1j * pixels.imag / down
    if isinstance(shape, Polyline):
        along = np.append(0, np.abs(np.diff(corners)).cumsum())
        steps = np.linspace(0, along[-1], int(min(4 * along[-1], _MAX_STEPS)) + 1)
        points = np.interp(np.union1d(steps, along), along, corners)
    elif max(np.ptp(corners.real), np.ptp(corners.imag)) <= 1:
        points = corners.mean(keepdims=True)
    else:
        # Along the columns too, or a thin wall would slip between two rows of centres.
        by_column = _scanned(corners.imag + 1j * corners.real, width, height)
        points = np.append(_scanned(corners, height, width), by_column.imag + 1j * by_column.real)
    x, y = np.floor(points.real + _NUDGE.real), np.floor(points.imag + _NUDGE.imag)
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return (y[inside] * width + x[inside]).astype(np.int64)


def _scanned(corners: np.ndarray, height: int, width: int) -> np.ndarray:
    """The centres inside an outline, row by row. Where it passes between two, the middle of that passage."""
    starts = corners - (0.5 + 0.5j) - _NUDGE
    ends = np.roll(starts, 1)
    edges, rows = _whole_numbers(
        np.minimum(starts.imag, ends.imag), np.maximum(starts.imag, ends.imag), height
    )
    start, step = starts[edges], (ends - starts)[edges]
    crossings = start.real + (rows - start.imag) * step.real / step.imag
    order = np.lexsort((crossings, rows))
    (left, right), rows = crossings[order].reshape(-1, 2).T, rows[order][::2]
    spans, columns = _whole_numbers(left, right, width)
    middles = ((left + right) / 2 + _NUDGE.real + 1j * rows)[np.ceil(left) == np.ceil(right)]
    return np.append(columns + 1j * rows[spans], middles) + (0.5 + 0.5j)


def _whole_numbers(low: np.ndarray, high: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Those below `limit` in each half-open range, as the range's index and the number."""
    first, end = np.ceil([low, high]).clip(0, limit).astype(np.int64)
    owners = np.repeat(np.arange(len(first)), end - first)
    return owners, np.arange(len(owners)) + (end - np.cumsum(end - first))[owners]


def _outline(shape: TiledObject, level: TiledMap) -> np.ndarray:
    if isinstance(shape, Polygon | Polyline):
        return np.array([complex(*point) for point in shape.points])
    if isinstance(shape, Tile):
        return _tile_outline(shape, level)
    width, height = shape.size
    if isinstance(shape, Capsule):
        radius = min(width, height) / 2
        hubs = _stretched(_SQUARE, width - 2 * radius, height - 2 * radius) + radius * (1 + 1j)
        return (hubs[:, None] + radius * _QUARTERS).ravel()
    unit = (_QUARTERS.ravel() + 1 + 1j) / 2 if isinstance(shape, Ellipse) else _SQUARE
    return _stretched(unit, width, height)


def _tile_outline(shape: Tile, level: TiledMap) -> np.ndarray:
    """Its tileset says which of its points lies on its position, and how far it is drawn from there."""
    (across, down), side, shift = level.tile_size, "unspecified", (0.0, 0.0)
    if tileset := level.tileset_of(shape.gid):
        tile = (tileset.tiles or {}).get(shape.gid - tileset.firstgid)
        across = (tile and tile.width) or tileset.tile_width or across
        down = (tile and tile.height) or tileset.tile_height or down
        side, shift = tileset.alignment or side, tileset.tile_offset or shift
    side = side.replace("unspecified", "bottomleft")
    anchor = complex(1 + ("right" in side) - ("left" in side), 1 + ("bottom" in side) - ("top" in side)) / 2
    unit = _SQUARE - anchor + complex(shift[0] / across, shift[1] / down)
    return _stretched(unit, shape.size.width or across, shape.size.height or down)


def _stretched(points: np.ndarray, width: float, height: float) -> np.ndarray:
    return points.real * width + 1j * points.imag * height
