"""Seeded maps. Each style draws its own scale and density, so that a set of maps is varied."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from selector.search.grid.grid import Grid


def generate_map(style: str, size: int, random: np.random.Generator, name: str) -> Grid:
    """One connected area inside a border of wall."""
    while True:
        free = largest_area(np.pad(STYLES[style](size - 2, random), 1))
        if free.sum() > size * size // 10:
            return Grid(free, name)


def largest_area(free: np.ndarray) -> np.ndarray:
    regions = ndimage.label(free)[0]
    return free & (regions == np.bincount(regions[free], minlength=1).argmax())


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def noise(size: int, scale: float, random: np.random.Generator) -> np.ndarray:
    """Smooth, with features about `scale` cells wide and unit variance."""
    coarse = random.standard_normal([max(round(size / scale), 3)] * 2)
    field = ndimage.zoom(coarse, size / len(coarse), order=3 if scale > 4 else 1)
    return field / field.std()


def _cave(size: int, random: np.random.Generator) -> np.ndarray:
    """Open ground between rocks, winding tunnels, or plateaus behind thin cliffs with gaps."""
    scale = size / log_uniform(random, 4, 14)
    field = noise(size, scale, random) + random.uniform(0.05, 0.25) * noise(size, scale / 3, random)
    match random.integers(3):
        case 0:
            return field > np.quantile(field, random.uniform(0.3, 0.5))
        case 1:
            chambers = noise(size, scale, random) > random.uniform(0.8, 1.6)
            return (np.abs(field) < random.uniform(0.4, 0.8)) | chambers
        case _:
            cliffs = ndimage.binary_dilation(
                ndimage.morphological_gradient(np.digitize(field, (-0.9, 0.3)), size=2) > 0,
                iterations=max(round(size / log_uniform(random, 50, 250)), 1),
            )
            ramps = noise(size, scale / 2, random) > random.uniform(0.8, 1.5)
            return (~cliffs | ramps) & (field > random.uniform(-2.5, -0.9))


def _passages(side: int, loops: float, random: np.random.Generator) -> list[tuple[int, int]]:
    """Pairs of neighbours in a square lattice: a random spanning tree, and a share `loops` of the rest."""
    nodes = np.arange(side * side, dtype=np.int32).reshape(side, side)  # SciPy before 1.17 takes no wider
    first = np.concatenate([nodes[:, :-1].ravel(), nodes[:-1].ravel()])
    second = np.concatenate([nodes[:, 1:].ravel(), nodes[1:].ravel()])
    weights = sparse.coo_array((1 + random.random(len(first)), (first, second)), shape=(side * side,) * 2)
    tree = minimum_spanning_tree(weights).tocoo()
    extra = random.random(len(first)) < loops
    return sorted({*zip(tree.row, tree.col, strict=True), *zip(first[extra], second[extra], strict=True)})


def _room(size: int, random: np.random.Generator) -> np.ndarray:
    """Rooms of uneven size, joined by doors or corridors."""
    side = int(random.integers(2, max(min(size // 8, 9), 3)))
    cuts = np.arange(side + 1) + np.pad(random.uniform(-0.25, 0.25, (2, side - 1)), ((0, 0), (1, 1)))
    cuts = np.round(cuts * size / side).astype(int)
    free, boxes, slack = np.zeros((size, size), bool), [], random.uniform(0, 0.35)
    for row, column in np.ndindex(side, side):
        low, high = (
            np.array([cuts[0, row], cuts[1, column]]),
            np.array([cuts[0, row + 1], cuts[1, column + 1]]),
        )
        margins = (random.uniform(0, slack, (2, 2)) * (high - low)).astype(int)
        low, high = low + margins[0], np.maximum(high - margins[1] - 1, low + margins[0] + 1)
        free[low[0] : high[0], low[1] : high[1]] = True
        boxes.append((low, high))
    door = max(round(size / side * random.uniform(0.06, 0.25)), 1)
    for pair in _passages(side, random.uniform(0, 0.4), random):
        (y0, x0), (y1, x1) = (
            random.integers(boxes[room][0], np.maximum(boxes[room][1] - door, boxes[room][0] + 1))
            for room in pair
        )
        free[y0 : y0 + door, min(x0, x1) : max(x0, x1) + door] = True
        free[min(y0, y1) : max(y0, y1) + door, x1 : x1 + door] = True
    return free


def _maze(size: int, random: np.random.Generator) -> np.ndarray:
    side = int(random.integers(3, max(min(size // 4, 15), 4)))
    pitch = size // side
    corridor = int(np.clip(round(pitch * random.uniform(0.5, 0.95)), 1, pitch - 1))
    free = np.zeros((size, size), bool)
    for first, second in _passages(side, random.uniform(0, 0.15), random):
        (y0, x0), (y1, x1) = divmod(first, side), divmod(second, side)
        free[y0 * pitch : y1 * pitch + corridor, x0 * pitch : x1 * pitch + corridor] = True
    return free


def _labyrinth(size: int, random: np.random.Generator) -> np.ndarray:
    """One way between any two cells, through narrow corridors that wind far or branch often."""
    corridor = min(int(log_uniform(random, 1, 17)), (size - 2) // 3)
    pitch = corridor + (1 if random.random() < 0.7 else corridor)
    side = (size + pitch - corridor) // pitch
    free = np.zeros((size, size), bool)
    for pair in _windings(side, random) if random.random() < 0.7 else _passages(side, 0, random):
        (y0, x0), (y1, x1) = divmod(min(pair), side), divmod(max(pair), side)
        free[y0 * pitch : y1 * pitch + corridor, x0 * pitch : x1 * pitch + corridor] = True
    return free


def _windings(side: int, random: np.random.Generator) -> list[tuple[int, int]]:
    """Pairs of neighbours in a square lattice: the tree of a random depth-first walk."""
    seen, stack, pairs = {0}, [0], []
    while stack:
        here = stack[-1]
        row, column = divmod(here, side)
        steps = (-1, column > 0), (1, column < side - 1), (-side, row > 0), (side, row < side - 1)
        if fresh := [here + step for step, inside in steps if inside and here + step not in seen]:
            stack.append(fresh[int(random.random() * len(fresh))])
            seen.add(stack[-1])
            pairs.append((here, stack[-1]))
        else:
            stack.pop()
    return pairs


def _office(size: int, random: np.random.Generator) -> np.ndarray:
    """Equal square rooms, with thin walls and narrow doors."""
    pitch = min(int(log_uniform(random, 6, 65)), size // 2)
    side, door = size // pitch, 1 if random.random() < 0.6 else max(pitch // 5, 1)
    inside = (np.arange(size) % pitch < pitch - 1) & (np.arange(size) < side * pitch)
    free = inside[:, None] & inside
    for first, second in _passages(side, random.uniform(0.1, 0.8), random):
        row, column = divmod(first, side)
        along, wall = random.integers(pitch - door), pitch - 1
        room = free[row * pitch :, column * pitch :]
        (room.T if second == first + 1 else room)[wall, along : along + door] = True
    return free


def _scatter(size: int, random: np.random.Generator) -> np.ndarray:
    """Walls on 10 to 40% of the cells, at random."""
    return random.random((size, size)) > random.uniform(0.1, 0.4)


def _spiral(size: int, random: np.random.Generator) -> np.ndarray:
    """One round or square corridor that winds out from near the centre, or rings with a gap each."""
    pitch = max(int(size / log_uniform(random, 6, 40)), 4)
    y, x = np.indices((size, size)) - (size * random.uniform(0.45, 0.55, (2, 1, 1))).astype(int)
    angle, square = np.arctan2(y, x) / (2 * np.pi), random.random() < 0.6
    thickness = max(int(pitch * random.uniform(0, 0.4)), 1 if square else 2)
    radius = np.maximum(np.abs(x), np.abs(y)) if square else np.hypot(x, y)
    if random.random() < 0.3:
        gaps = random.random(2 * size)[(radius // pitch).astype(int)]
        return (radius % pitch >= thickness) | ((angle - gaps) % 1 * radius * 6 < pitch)
    joining = (y < 0) & (x + y > 0) & (x + y <= pitch)  # each top wall runs on to meet the next right one
    radius = np.where(joining, -y, radius) if square else radius + angle * pitch
    free = radius % pitch >= thickness
    return free.T.copy() if random.random() < 0.5 else free


STYLES: dict[str, Callable[[int, np.random.Generator], np.ndarray]] = {
    "room": _room,
    "cave": _cave,
    "maze": _maze,
    "labyrinth": _labyrinth,
    "office": _office,
    "scatter": _scatter,
    "spiral": _spiral,
}
DEFAULT_STYLES = ("room", "cave", "maze")
