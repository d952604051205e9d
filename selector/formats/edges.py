"""DIMACS graphs and edge lists: degrees, triangles, cores and distances, of the graph taken as undirected."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from selector.formats.format import MOST_BYTES, Features, Format, entropy, first_lines, ratio, share, spread
from selector.formats.graph import Graph

_HEADER = re.compile(rb"^[ \t]*p[ \t]+[a-z]+[ \t]+(\d+)[ \t]+(\d+).*", re.MULTILINE)
_COUNTS = re.compile(rb"\s*(\d+)[ \t]+(\d+)[ \t\r]*(?=\n)")
_TITLES = re.compile(rb"(?i)\A\s*(source|src|from|head|tail|u\s+v\b|(node|vertex|id)_?(1\s+\D+2|a)\b).*")
_MOST_PATHS, _ROUNDS = 20_000_000, 30


@dataclass(frozen=True)
class Adjacency:
    """`matrix` is symmetric, of ones, over the vertices that have an edge. `count` includes the others."""

    matrix: Any
    count: int
    weights: np.ndarray
    one_way: float
    loops: int


def read(path: Path) -> Adjacency:
    text, whole = first_lines(path, MOST_BYTES // 4)
    if header := _HEADER.search(text):
        text = re.sub(rb"(?m)^[ \t]*(?:[ea](?=[ \t])|[a-z].*)", b"", text)
    else:
        if re.search(rb"(?m)^[^#%\n,]+[;\t][^\n,]+[;\t]-?\d+,\d", text[:10_000]):  # a decimal comma
            text = text.replace(b",", b".")
        text = re.sub(rb"(?m)(?:^[ \t]*%|#).*|\{'weight':|[{}\"]", b"", text).translate(
            bytes.maketrans(b",;", b"  ")
        )
        text = _TITLES.sub(lambda found: b"\n" * found[0].count(b"\n"), text)
        header = _COUNTS.match(text)  # as Gset's files start
        if (
            header
            and int(header[2]) == len(rest := text[header.end() :].strip().split(b"\n")) > 2
            and (int(header[1]) >= len({x for line in rest for x in line.split()[:2]}))
        ):
            text = text[header.end() :]
        else:
            header = None
    widths = np.array([len(line.split()) for line in text.split(b"\n")])
    if not widths.any():
        raise ValueError("it has no edges")
    width = max(int(np.bincount(widths[widths > 0]).argmax()), 2)
    if len(wrong := np.flatnonzero((widths > 0) & (widths != width))):
        raise ValueError(f"line {wrong[0] + 1:,} is no edge of {width} fields")
    words = text.split()
    numbers: dict[bytes, int] = {}
    starts, ends = (
        np.array([numbers.setdefault(x, len(numbers)) for x in words[side::width]]) for side in (0, 1)
    )
    # Some files count each edge in both directions, and list it once.
    if header and whole and len(starts) < int(header[2]) != 2 * len(starts):
        raise ValueError(f"it has {len(starts):,} of its {int(header[2]):,} edges, as if it were cut short")
    try:
        weights = np.array([float(x) for x in words[2::width]] if width > 2 else [])
    except ValueError:
        raise ValueError("the third field of an edge must be its weight, as a number") from None
    apart = starts != ends
    arcs = sparse.csr_array((apart[apart], (starts[apart], ends[apart])), (len(numbers),) * 2)
    matrix, count = (arcs + arcs.T).astype(float), max(len(numbers), int(header[1]) if header else 0)
    returned = 2 * arcs.nnz - matrix.nnz
    # A list with no edge in both directions is an undirected graph, as is one with all of them so.
    return Adjacency(
        matrix, count, weights, 1 - returned / arcs.nnz if returned else 0.0, int((~apart).sum())
    )


def features(given: Adjacency) -> Features:
    matrix, degrees = given.matrix, np.diff(given.matrix.indptr).astype(float)
    parts = np.bincount(connected_components(matrix, directed=False)[1])
    mean = ratio(degrees @ degrees, matrix.nnz)  # of the degree at an edge's end
    covariance, variance = (
        ratio(x, matrix.nnz) - mean**2 for x in (degrees @ matrix @ degrees, (degrees**3).sum())
    )
    return {
        "vertices": given.count,
        "edges": matrix.nnz / 2,
        "density": ratio(matrix.nnz, given.count * (given.count - 1)),
        "isolated": 1 - np.count_nonzero(degrees) / given.count,
        "leaves": share(degrees == 1),
        "loops": given.loops,
        "one_way": given.one_way,
        "components": len(parts),
        "largest_component": parts.max() / given.count,
        "assortativity": ratio(covariance, variance if variance > 1e-6 else 0),
        "degree_entropy": entropy(np.bincount(degrees.astype(int))),
        **spread("degree", degrees),
        **spread("weight", given.weights),
    }


def probe(given: Adjacency) -> Features:
    matrix, degrees, coloured = given.matrix, np.diff(given.matrix.indptr), graph(given)
    order = np.argsort(coloured.ranks)
    some = order[:: int(degrees.astype(float) @ degrees // _MOST_PATHS) + 1]
    closed, pairs = (
        ((matrix[some] @ matrix) * matrix[some]).sum(axis=1),
        degrees[some] * (degrees[some] - 1.0),
    )
    distances = dijkstra(
        matrix, indices=order[np.linspace(0, len(order) - 1, 4).astype(int)], unweighted=True
    )
    cores, vector, rows = degrees, np.ones(len(degrees)), np.repeat(np.arange(len(degrees)), degrees)
    for _ in range(min(_ROUNDS, _MOST_PATHS // (matrix.nnz + 1))):
        # Core numbers are the fixed point of the h-index of the neighbours' values (Lü and others, 2016).
        falling = (
            -(np.sort(rows * len(cores) + len(cores) - 1 - cores[matrix.indices]) % len(cores))
            + len(cores)
            - 1
        )
        cores = np.bincount(rows[falling > np.arange(matrix.nnz) - matrix.indptr[rows]], minlength=len(cores))
        vector += matrix @ vector
        vector /= np.linalg.norm(vector)
    return {
        "transitivity": ratio(closed.sum(), pairs.sum()),
        "clustering": (closed / np.maximum(pairs, 1)).mean(),
        "distance_mean": distances[np.isfinite(distances)].mean(),
        "distance_max": distances[np.isfinite(distances)].max(),
        "largest_eigenvalue": vector @ matrix @ vector,
        "independent_at_least": (1 / (degrees + 1)).sum() / len(degrees),
        "distinct_vertices": (coloured.ranks.max() + 1) / len(degrees),
        **spread("core", cores),
    }


def graph(given: Adjacency) -> Graph:
    return Graph(np.ones((given.matrix.shape[0], 1)), [sparse.triu(given.matrix)])


_LINES = rb"(?:\d+[ \t,;]+\d+%s[ \t\r]*(?:\n\s*|\Z)){3,}\Z"
_SIGNATURE = (
    rb"""^p\s+(edges?|col|sp|tw|td|ds|max|min)\s+\d|^(?i:"?source"?[ \t,;]+"?target)\b"""
    rb"|\A(?:[#%].*\n)*\s*(?:\d+ \d+[ \r]*\n)?(?:"
    + _LINES % b""
    + b"|"
    + _LINES % rb"[ \t,;]+-?[\d.]+"
    + b")"
)
_SUFFIXES = (".col", ".clq", ".mis", ".gr", ".edges", ".edgelist", ".el")
FORMAT = Format("graph", _SUFFIXES, read, features, probe, graph, signature=_SIGNATURE)
