"""A small message-passing network on the problems' graphs. The same lines run on numpy's arrays and on torch's."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from selector.scenario.descriptions import Descriptions
from selector.scenario.graphs import NODE_VALUES, RELATIONS

INPUTS = NODE_VALUES + RELATIONS + 1
ROUNDS = 3


class Graphs(NamedTuple):
    """`inputs` is [nodes, INPUTS]. The sparse `hearing` [nodes x relations, nodes] averages each node's neighbours.

    The sparse `pooling` [graphs x 2, nodes] averages the original nodes, and the merged ones, where rare sorts count.
    """

    inputs: Any
    hearing: Any
    pooling: Any


def graphs_of(seen: Descriptions) -> list[Graphs]:
    return [
        _single(*arrays)
        for arrays in zip(*(seen.structures[x] for x in ("nodes", "edges", "weights")), strict=True)
    ]


def _single(nodes: np.ndarray, edges: np.ndarray, weights: np.ndarray) -> Graphs:
    count, sizes, (edge, relation) = len(nodes), np.exp(nodes[:, -1]), np.nonzero(weights)
    rows = edges[edge, 0].astype(int) * RELATIONS + relation
    totals = np.bincount(rows, weights[edge, relation], count * RELATIONS)
    shares = weights[edge, relation] / (0.5 + totals[rows])
    inputs = np.column_stack(
        [nodes, np.log1p(totals).reshape(count, RELATIONS), np.full(count, np.log1p(sizes.sum()))]
    )
    return Graphs(
        inputs.astype(np.float32),
        sparse.csr_array((shares, (rows, edges[edge, 1])), (count * RELATIONS, count), np.float32),
        sparse.csr_array(np.array([sizes / sizes.sum(), np.ones(count) / count], np.float32)),
    )


def batched(graphs: Sequence[Graphs]) -> Graphs:
    inputs, hearing, pooling = zip(*graphs, strict=True)
    return Graphs(
        np.concatenate(inputs), sparse.block_diag(hearing, "csr"), sparse.block_diag(pooling, "csr")
    )


def shapes(width: int, outputs: int) -> dict[str, tuple[int, int]]:
    """Of the dense layers, as [inputs, outputs]."""
    rounds = {f"own{n}": (width, width) for n in range(ROUNDS)} | {
        f"heard{n}": (RELATIONS * width, width) for n in range(ROUNDS)
    }
    return {
        "first": (INPUTS, width),
        **rounds,
        "pooled": (2 * width, 2 * width),
        "last": (2 * width, outputs),
    }


def forward(tensors: Mapping[str, Any], graphs: Graphs) -> Any:
    """[graphs, outputs]"""

    def dense(name: str, values: Any) -> Any:
        return values @ tensors[name] + tensors[f"{name}_bias"]

    states = dense("first", ((graphs.inputs - tensors["centre"]) / tensors["scale"]).clip(-6, 6)).clip(0)
    for n in range(ROUNDS):
        heard = (graphs.hearing @ states).reshape(len(states), -1)
        states = states + (dense(f"own{n}", states) + dense(f"heard{n}", heard)).clip(0)
    pooled = (graphs.pooling @ states).reshape(-1, 2 * states.shape[1])
    return dense("last", dense("pooled", pooled).clip(0))
