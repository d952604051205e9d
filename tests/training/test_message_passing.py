import numpy as np
import pytest
import torch

from selector.formats.graph import Graph, linked
from selector.scenario.descriptions import Descriptions
from selector.scenario.graphs import NO_GRAPH
from selector.training.graph_module import GraphModule, GraphNetwork
from selector.training.message_passing import Graphs, batched, forward, graphs_of
from selector.training.module import Hyperparameters


def test_numpy_and_sparse_products_agree_with_dense_ones():
    draw = np.random.default_rng(0)
    arrays = [
        Graph(draw.random((n, 3)), [linked(n, *draw.integers(n, size=(2, edges))) for _ in range(2)]).arrays()
        for n, edges in ((9, 12), (4, 0), (30, 50))
    ]
    structures = {name: [x[name] for x in arrays] for name in NO_GRAPH}
    graphs = graphs_of(Descriptions.at_hand((), np.zeros((3, 0)), structures=structures))
    network, ones = GraphNetwork(graphs[0].inputs, 8, 2), np.ones((3, 2), np.float32)
    ours = GraphModule(network, Hyperparameters(1, 3, 0.1), 0, graphs, ones, ones[0])._batch([0, 1, 2])[0]
    dense = Graphs(ours.inputs, *(torch.from_numpy(x.toarray()) for x in batched(graphs)[1:]))
    gradients = [torch.autograd.grad(network(x).square().sum(), network.first)[0] for x in (ours, dense)]
    torch.testing.assert_close(*gradients)
    assert gradients[0].abs().sum() > 0
    tensors = {name: x.numpy() for name, x in network.state_dict().items()}
    alone = np.concatenate([forward(tensors, graph) for graph in graphs])
    assert alone == pytest.approx(network(dense).detach().numpy(), abs=1e-5)
