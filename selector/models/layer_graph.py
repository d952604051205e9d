"""The layers of a `CompactForward` as an ONNX model that does the same arithmetic, in bytes or in floats."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from selector.scenario.problem_set import Renderer
from selector.training.compact import CompactForward
from selector.training.convolution import ZERO_BYTE, Layer

OPSET = 18


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a name or a constant. Gives the name of the output."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"node{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name


def layer_graph(forward: CompactForward, renderer: Renderer) -> onnx.ModelProto:
    """From `images` and `extras` to `scores`."""
    graph, in_bytes, extras = _Graph(), forward.chain.in_bytes, "extras"
    hidden = graph.add("Transpose", "images", perm=(0, 3, 1, 2))
    if in_bytes:
        steps = graph.add("Mul", extras, forward.chain.extra_factors)
        extras = graph.add("QuantizeLinear", steps, np.float32(1), np.uint8(ZERO_BYTE))
    else:
        hidden = graph.add("Div", graph.add("Cast", hidden, to=TensorProto.FLOAT), np.float32(127.5))
        hidden = graph.add("Sub", hidden, np.float32(1))
    for number, layer in enumerate(forward.layers):
        if layer.takes_extras:
            flat = graph.add("Flatten", graph.add("Transpose", hidden, perm=(0, 2, 3, 1)))
            hidden = graph.add("Concat", flat, extras, axis=1)
        last = number == len(forward.layers) - 1
        if in_bytes:
            hidden = _in_bytes(graph, hidden, layer, number == 0, last)
        else:
            hidden = _in_floats(graph, hidden, layer, last)
    graph.nodes[-1].output[0] = "scores"
    channels, rows, columns = renderer.image_shape
    *inputs, output = (
        helper.make_tensor_value_info(name, kind, ["problems", *shape])
        for name, kind, shape in (
            ("images", TensorProto.UINT8, (rows, columns, channels)),
            ("extras", TensorProto.FLOAT, (renderer.extra_count,)),
            ("scores", TensorProto.FLOAT, (forward.outputs,)),
        )
    )
    whole = helper.make_graph(graph.nodes, "gate", inputs, [output], graph.constants)
    return helper.make_model_gen_version(whole, opset_imports=[helper.make_opsetid("", OPSET)])


def _is_dense(layer: Layer) -> bool:
    return layer.weights.shape[1:3] == (1, 1)


def _window(layer: Layer) -> dict[str, Any]:
    return {"strides": (layer.stride,) * 2, "pads": layer.padding * 2}


def _in_floats(graph: _Graph, hidden: str, layer: Layer, last: bool) -> str:
    weights, biases = layer.weights.astype(np.float32), layer.biases.astype(np.float32)
    if _is_dense(layer):
        hidden = graph.add("Gemm", hidden, weights[:, 0, 0].T, biases)
    else:
        hidden = graph.add("Conv", hidden, weights.transpose(0, 3, 1, 2), biases, **_window(layer))
    return hidden if last else graph.add("Relu", hidden)


def _in_bytes(graph: _Graph, hidden: str, layer: Layer, first: bool, last: bool) -> str:
    """Rounding to a byte also rectifies. Only a convolution takes biases before it rounds."""
    weights, one = layer.weights, np.float32(1)
    if last:
        sums = graph.add("MatMulInteger", graph.add("Flatten", hidden), weights[:, 0, 0].T)
        sums = graph.add("Cast", graph.add("Add", sums, layer.biases), to=TensorProto.FLOAT)
        return graph.add("Mul", sums, layer.factors)
    if layer.takes_extras:
        hidden = graph.add("Unsqueeze", hidden, np.array([2, 3]))
    # ONNX fills the frame with the zero point, and takes that off every input.
    zero = ZERO_BYTE * first
    biases = (layer.biases + zero * weights.sum(axis=(1, 2, 3))).astype(np.int32)
    filters = weights.transpose(0, 3, 1, 2), layer.factors, np.zeros(len(weights), np.int8)
    given = hidden, one, np.uint8(zero), *filters, one, np.uint8(0), biases
    return graph.add("QLinearConv", *given, **_window(layer))
