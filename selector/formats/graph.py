"""One kind of graph for every format, and what is made of it with no trace of its nodes' order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # which loads `sparse` on first use, so that a model of other features starts sooner

from selector.scenario.graphs import NODE_VALUES, RELATIONS

SIDE = 64
MOST_NODES, MOST_EDGES = 1024, 8192
"""Of a stored graph. In a larger one, similar nodes are merged."""
_REFINEMENTS = 3


@dataclass(frozen=True)
class Graph:
    """`nodes` is [n, up to 12], with values of about 1. Each of up to four `relations` is a sparse [n, n].

    An edge is given once, in either direction, and has a positive weight. If the graph stands for a matrix,
    its first nodes are so many `columns`, and the others are the rows.
    """

    nodes: np.ndarray
    relations: Sequence[Any]
    columns: int | None = None

    @cached_property
    def _both_ways(self) -> list[Any]:
        return [scipy.sparse.csr_array(x + x.T, dtype=float) for x in self.relations]

    @cached_property
    def degrees(self) -> np.ndarray:
        return sum((np.diff(x.indptr) for x in self._both_ways), np.zeros(len(self.nodes), np.int64))

    @cached_property
    def colours(self) -> np.ndarray:
        return self.refined(_REFINEMENTS)

    def refined(self, rounds: int) -> np.ndarray:
        """Colours by refinement: nodes that a symmetry exchanges share one, and with enough rounds few others do."""
        colours, classes = np.zeros(len(self.nodes), np.uint64), 0
        for column in self.nodes.T:
            colours = _mixed(colours + _hashed(column))
        weights = [
            scipy.sparse.csr_array((_hashed(x.data) | 1, x.indices, x.indptr), x.shape)
            for x in self._both_ways
        ]
        for number in range(rounds):
            if number > _REFINEMENTS and classes == (
                classes := int(np.count_nonzero(np.diff(np.sort(colours))))
            ):
                break
            for heard in [x @ colours for x in weights]:
                colours = _mixed(colours + heard)
        return colours

    @cached_property
    def ranks(self) -> np.ndarray:
        """Of each node's colour: by the node's first value, its degree, and then its neighbours' degrees."""
        around = sum((x.astype(bool) @ self.degrees for x in self._both_ways), np.zeros_like(self.degrees))
        order = np.lexsort((self.colours, around, self.degrees, self.nodes[:, 0].round(3)))
        ranks = np.zeros(len(order), np.int64)
        ranks[order[1:]] = np.cumsum(np.diff(self.colours[order]) != 0)
        return ranks

    def arrays(self) -> dict[str, np.ndarray]:
        """As `scenario.graphs` lays them out. Nodes of one colour are merged, which messages can't tell."""
        if self.nodes.shape[1] > NODE_VALUES - 2 or len(self.relations) > RELATIONS:
            raise ValueError(f"a graph has up to {NODE_VALUES - 2} values a node and {RELATIONS} relations")
        count, limit, merged = len(self.nodes), MOST_NODES, self.ranks
        below = np.cumsum(sizes := np.bincount(self.ranks)) - sizes
        while True:
            if merged.max() >= limit:
                merged = np.unique(below * limit // count, return_inverse=True)[1][self.ranks]
            members = scipy.sparse.csr_array((np.ones(count), (np.arange(count), merged)))
            joined = [members.T @ x @ members for x in self._both_ways]
            if (any_edge := scipy.sparse.csr_array(sum(joined))).nnz <= MOST_EDGES:
                break
            limit //= 2
        any_edge.sort_indices()
        (hearers, speakers), sizes = any_edge.tocoo().coords, np.bincount(merged)
        nodes, weights = np.zeros((len(sizes), NODE_VALUES)), np.zeros((len(hearers), RELATIONS))
        nodes[:, : self.nodes.shape[1]] = members.T @ self.nodes.astype(float) / sizes[:, None]
        nodes[:, -2], nodes[:, -1] = np.log1p(members.T @ self.degrees / sizes), np.log(sizes)
        for column, relation in enumerate(joined if len(hearers) else ()):
            weights[:, column] = scipy.sparse.csr_array(relation)[hearers, speakers] / sizes[hearers]
        edges = np.column_stack([hearers, speakers]).astype(np.int16)
        return {"nodes": nodes.astype(np.float32), "edges": edges, "weights": weights.astype(np.float32)}

    def picture(self) -> np.ndarray:
        """The sorted matrix, with a channel for each of the first three relations."""
        picture, rows, columns = np.zeros((SIDE, SIDE, 3)), slice(self.columns, None), slice(self.columns)
        if len(self.ranks[rows]) and len(self.ranks[columns]):
            (down, tall), (across, wide) = _pixels(self.ranks[rows]), _pixels(self.ranks[columns])
            for channel, relation in enumerate(self._both_ways[:3]):
                picture[..., channel] = (
                    tall.T @ (down.T @ relation[rows, columns] @ across) @ wide
                ).toarray()
        return shaded(picture)


def linked(count: int, starts: Any, ends: Any, weights: Any = 1.0) -> Any:
    """A relation among `count` nodes."""
    starts, ends = np.asarray(starts, np.int64), np.asarray(ends, np.int64)
    return scipy.sparse.csr_array(
        (np.broadcast_to(weights, len(starts)).astype(float), (starts, ends)), (count, count)
    )


def side_by_side(*parts: Sequence[Any]) -> np.ndarray:
    """The nodes of several sorts, each given as its columns. The first value numbers the sort."""
    blocks, before = [], 1
    for sort, columns in enumerate(parts):
        blocks.append(block := np.zeros((len(columns[0]), 1 + sum(map(len, parts))), np.float32))
        block[:, 0], block[:, before : before + len(columns)] = sort, np.column_stack(columns)
        before += len(columns)
    return np.concatenate(blocks)


def shaded(mass: np.ndarray) -> np.ndarray:
    """From 0 to 1, with the mean of what is drawn at a half."""
    return mass / (mass + (mass[mass > 1e-12].mean() if (mass > 1e-12).any() else 1))


def _pixels(ranks: np.ndarray) -> tuple[Any, Any]:
    """[nodes, colours] and [colours, pixels]. Nodes that tie are spread over all the pixels of their colour."""
    _, colour, sizes = np.unique(ranks, return_inverse=True, return_counts=True)
    ends = np.cumsum(sizes) * SIDE
    cuts = np.union1d(np.r_[0, ends], np.arange(SIDE) * len(ranks))
    owner = np.searchsorted(ends, cuts[:-1], "right")
    pixels = scipy.sparse.csr_array((np.diff(cuts) / sizes[owner], (owner, cuts[:-1] // len(ranks))))
    return scipy.sparse.csr_array((np.ones(len(ranks)), (np.arange(len(ranks)), colour))), pixels


def _hashed(values: np.ndarray) -> np.ndarray:
    return _mixed(np.rint(values * 1024.0).astype(np.int64).view(np.uint64))


def _mixed(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's step."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)
