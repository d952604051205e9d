"""TSPLIB and VRPLIB files: the cities' scale, clusters, neighbours and spanning tree, and how quick tours fare."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from vrplib.parse import parse_vrplib

from selector.formats import tours
from selector.formats.format import Features, Format, entropy, ratio, share, spread, whole_text
from selector.formats.graph import SIDE, Graph, linked, shaded

MOST_CITIES = 2000
"""More are sampled."""
_WEIGHTS = re.compile(r"^\s*EDGE_WEIGHT_SECTION[ \t:]*([-+.\deE\s]*)(?=^\s*[A-Z]|\Z)", re.MULTILINE)
_METRICS = {"MAN": "cityblock", "MAX": "chebyshev"}
_NEIGHBOURS = 6


@dataclass(frozen=True)
class Cities:
    """In an order that the file's doesn't affect, within a unit square. `demands` are shares of the capacity."""

    count: int
    extent: float
    places: np.ndarray
    distances: np.ndarray
    demands: np.ndarray
    depots: np.ndarray
    windows: np.ndarray
    asymmetry: float

    @cached_property
    def nearest(self) -> np.ndarray:
        """[cities, k]: the distance to the k-th neighbour, where the city itself is the 0th."""
        return np.sort(self.distances, axis=1)

    @cached_property
    def parents(self) -> np.ndarray:
        return tours.spanning_tree(self.distances, np.zeros(len(self.places)))[1:]

    @cached_property
    def branches(self) -> np.ndarray:
        """The lengths of the spanning tree's edges."""
        return self.distances[np.arange(1, len(self.places)), self.parents]

    def to_neighbour(self, k: int) -> np.ndarray:
        return self.nearest[:, min(k, len(self.places) - 1)]


def read(path: Path) -> Cities:
    # vrplib takes words in a comment for keywords, and knows only two of the nine layouts of a matrix.
    text = re.sub(r"(?m)^\s*(NAME|COMMENT)\b.*", "", whole_text(path).upper())
    weights = _WEIGHTS.search(text)
    try:
        given: dict[str, Any] = parse_vrplib(_WEIGHTS.sub("", text), compute_edge_weights=False)
    except RuntimeError:
        raise ValueError("a line is neither `KEYWORD : VALUE` nor part of a section") from None
    if not isinstance(count := given.get("dimension"), int) or count < 3:
        raise ValueError("it needs a line `DIMENSION : N`, with 3 cities or more")
    if weights:
        matrix = _matrix(
            np.array(weights[1].split(), float), count, given.get("edge_weight_format", "FULL_MATRIX")
        )
        keys = [matrix.std(axis=1).round(6), (matrix + matrix.T).sum(axis=1).round(6)]
    else:
        places = _section(given, "node_coord", count)
        keys = [*places.T, np.linalg.norm(places - np.median(places, axis=0), axis=1)]
    demands = _section(given, "demand", count, 0)[:, 0] / np.max(np.array(given.get("capacity", 1), float))
    windows = np.ptp(_section(given, "time_window", count, 0), axis=1)
    depots = np.isin(np.arange(count), given.get("depot", ()))
    order = np.lexsort([demands, *keys, ~depots])
    order = order[np.linspace(0, count - 1, min(count, MOST_CITIES)).round().astype(int)]
    if weights:
        matrix = matrix[np.ix_(order, order)]
        places = _embedded((matrix + matrix.T) / 2)
    else:
        places = places[order]
        matrix = cdist(places, places, _METRICS.get(str(given.get("edge_weight_type"))[:3], "euclidean"))
    if not (extent := np.ptp(places, axis=0).max()):
        raise ValueError("all its cities are in one place")
    places, asymmetry = (
        (places - places.min(axis=0))[:, :2] / extent,
        ratio(abs(matrix - matrix.T).sum(), matrix.sum()),
    )
    distances, windows = (matrix + matrix.T) / 2 / extent, windows[order] / (windows.max() or 1)
    return Cities(count, extent, places, distances, demands[order], depots[order], windows, asymmetry)


def _section(given: dict[str, Any], name: str, count: int, default: float | None = None) -> np.ndarray:
    if name not in given and default is not None:
        return np.full((count, 1), default, float)
    wrong = ValueError(f"its {name.upper()}_SECTION needs a row of numbers for each of the {count:,} cities")
    try:
        rows = np.array(given.get(name, ()), float)
    except ValueError:
        raise wrong from None
    if len(rows) != count or not np.isfinite(rows).all() or (name == "node_coord" and rows.ndim < 2):
        raise wrong
    return rows.reshape(count, -1)


def _matrix(values: np.ndarray, count: int, layout: str) -> np.ndarray:
    full, offset = layout == "FULL_MATRIX", int("DIAG" not in layout)
    if len(values) != (wanted := count**2 if full else count * (count + 1) // 2 - offset * count):
        raise ValueError(
            f"its EDGE_WEIGHT_SECTION has {len(values):,} numbers, and {layout} needs {wanted:,}"
        )
    matrix = values.reshape(count, count) if full else np.zeros((count, count))
    if not full:
        upper = layout.startswith("UPPER") == layout.endswith("ROW")
        matrix[np.triu_indices(count, offset) if upper else np.tril_indices(count, -offset)] = values
        matrix += matrix.T
    np.fill_diagonal(matrix, 0)
    return matrix - min(matrix.min(), 0) * (1 - np.eye(count))


def _embedded(distances: np.ndarray) -> np.ndarray:
    """Places in a plane, by classical scaling."""
    squares = distances**2 - (distances**2).mean(axis=0)
    values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
    return (vectors * np.where(vectors[0] < 0, -1, 1))[:, :-3:-1] * np.sqrt(abs(values[:-3:-1]))


def features(cities: Cities) -> Features:
    count, places, branches = len(cities.places), cities.places, cities.branches
    spacing, unit = count**-0.5, branches.mean() + 1e-12  # of evenly spread cities, and of these
    degrees = np.bincount(cities.parents, minlength=count) + (np.arange(count) > 0)
    longest, axes = np.sort(branches)[::-1], np.linalg.eigvalsh(np.cov(places.T))
    found = {
        "cities": cities.count,
        "extent": cities.extent,
        "aspect": np.ptp(places, axis=0).min(),
        "roundness": ratio(axes[0], axes[1]),
        "off_centre": np.linalg.norm(places.mean(axis=0) - places.max(axis=0) / 2),
        "asymmetry": cities.asymmetry,
        "tree_length": branches.sum(),
        "tree_over_uniform": unit / spacing,
        "tree_leaves": share(degrees == 1),
        "tree_forks": share(degrees > 2),
        "tree_longest_share": ratio(longest[0], branches.sum()),
        "tree_five_longest_share": ratio(longest[:5].sum(), branches.sum()),
        "clusters": 1 + np.count_nonzero(branches > 4 * unit),
        "coincident": share(cities.to_neighbour(1) < unit / 20),
        "density_log_deviation": np.log(cities.to_neighbour(5) + unit / 100).std(),
        "depots": cities.depots.sum(),
        "vehicles_needed": cities.demands.mean() * cities.count,
        "demand_variation": ratio(cities.demands.std(), cities.demands.mean()),
        "demand_max": cities.demands.max(),
        "depot_distance": ratio(cities.distances[cities.depots].sum(), cities.depots.sum() * count),
        "window_mean": cities.windows.mean(),
    }
    found |= spread("tree_edge", branches) | spread("distance", cities.nearest[:, 1:].ravel())
    found |= spread("from_centre", np.linalg.norm(places - places.mean(axis=0), axis=1))
    for k in (1, 4, 16, 48):
        reach = cities.to_neighbour(k)
        found[f"neighbour_{k}_mean"] = reach.mean()
        found[f"neighbour_{k}_over_tree"] = reach.mean() / unit
        found[f"neighbour_{k}_variation"] = ratio(reach.std(), reach.mean())
    for side in (4, 8, 16):
        cells = np.histogramdd(places, side, [(0, 1), (0, 1)])[0].ravel()
        found[f"occupancy_{side}_entropy"], found[f"occupancy_{side}_max"] = (
            entropy(cells),
            cells.max() / count,
        )
    return found


def probe(cities: Cities) -> Features:
    distances, count, tree = cities.distances, len(cities.places), cities.branches.sum()
    greedy, improved, moves, edges = [], [], [], []
    for start in np.linspace(0, count - 1, 4).astype(int):
        tour = tours.nearest_neighbour_tour(distances, start)
        greedy.append(distances[tour, np.roll(tour, 1)].sum())
        moves.append(tours.two_opt(distances, tour))
        improved.append(distances[tour, np.roll(tour, 1)].sum())
        edges.append(np.sort([tour, np.roll(tour, 1)], axis=0))
    starts, ends = np.concatenate(edges, axis=1)
    lengths, (bound, degrees) = distances[starts, ends], tours.held_karp(distances, min(improved))
    ranks = (cities.nearest[starts] < lengths[:, None]).sum(axis=1)
    return {
        "tour_length": min(improved),
        "bound_over_tree": ratio(bound, tree),
        "bound_off_tour": share(degrees != 2),
        "greedy_over_bound": ratio(np.mean(greedy), bound),
        "two_opt_over_bound": ratio(np.mean(improved), bound),
        "two_opt_over_tree": ratio(np.mean(improved), tree),
        "two_opt_variation": ratio(np.std(improved), np.mean(improved)),
        "two_opt_moves": float(np.mean(moves)) / count,
        "two_opt_distinct_edges": len(np.unique(starts * count + ends)) / count,
        "tour_edge_variation": ratio(lengths.std(), lengths.mean()),
        "tour_edges_to_nearest": share(ranks <= 2),
        "tour_edges_past_10th": share(ranks > 10),
        "tour_edges_past_50th": share(ranks > 50),
    }


def graph(cities: Cities) -> Graph:
    """Near neighbours, and the spanning tree. It holds distances alone, so turning the map changes nothing."""
    count, unit = len(cities.places), cities.branches.mean() + 1e-12
    near = np.argsort(cities.distances + np.diag(np.full(count, np.inf)), axis=1, kind="stable")
    near = near[:, : min(_NEIGHBOURS, count - 1)]
    starts, ends, children = np.repeat(np.arange(count), near.shape[1]), near.ravel(), np.arange(1, count)
    reach = [np.log(cities.to_neighbour(k) / unit + 0.05) for k in (4, 1, 2, 16, 48)]
    scale = [np.full(count, np.log(unit) + 3), cities.distances.mean(axis=1)]
    nodes = np.column_stack([*reach, *scale, cities.demands, cities.depots, cities.windows])
    relations = [
        linked(count, starts, ends, 0.5),
        linked(count, starts, ends, 0.5 / (1 + cities.distances[starts, ends] / unit)),
        linked(count, children, cities.parents),
        linked(count, children, cities.parents, np.log1p(cities.branches / unit)),
    ]
    return Graph(nodes, relations)


def picture(cities: Cities) -> np.ndarray:
    """The cities, their spanning tree, and their demands. A map and its mirror images are all turned the same way."""
    places = cities.places - cities.places.max(axis=0) / 2
    places = (places * np.where(places.mean(axis=0) < 0, -1, 1))[:, np.argsort(abs(places.mean(axis=0)))]
    along = np.linspace(0, 1, 16)[:, None, None]
    lines = (along * places[1:] + (1 - along) * places[cities.parents]).reshape(-1, 2)
    layers = (places, None), (lines, np.tile(cities.branches, 16)), (places, cities.demands)
    drawn = [np.histogramdd(x, SIDE, [(-0.501, 0.501)] * 2, weights=weights)[0] for x, weights in layers]
    return np.dstack([shaded(layer) for layer in drawn])


FORMAT = Format(
    "routing", (".tsp", ".atsp", ".vrp"), read, features, probe, graph, picture, rb"^\s*EDGE_WEIGHT_TYPE\s*:"
)
