"""How a problem's graph lies among the `structures` of its descriptions."""

import numpy as np

GRAPH_STEP = "graph"
NODE_VALUES, RELATIONS = 14, 4

NO_GRAPH = {
    # A node may stand for several. Its last two values are the logarithms of their degree and of their number.
    "nodes": np.zeros((0, NODE_VALUES), np.float32),
    # Who hears, and from whom. Each edge is there in both directions.
    "edges": np.zeros((0, 2), np.int16),
    # In each relation, for one of the nodes that the hearer stands for.
    "weights": np.zeros((0, RELATIONS), np.float32),
}
