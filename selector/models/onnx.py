"""A network as ONNX, for game engines. docs/exchange.md says how to make its inputs."""

import json
import logging
import warnings

from selector.common.errors import InputError, needing_torch
from selector.common.files import StrPath, claim_output, write_atomically
from selector.models.model import Model, ModelLike, load_model
from selector.training.inference import NetworkPredictor

with needing_torch("ONNX export"):
    import torch
    from torch import nn

_OPSET = 18


class _Gate(nn.Module):
    """The network with the fallback margin, so that an engine only takes the lowest score."""

    def __init__(self, model: Model, predictor: NetworkPredictor) -> None:
        super().__init__()
        self.network, self._scale = predictor.network, model.scale
        self._fallback = model.agents.index(model.single_best)
        self._margins = torch.full((len(model.agents),), model.margin)
        self._margins[self._fallback] = 0.0

    def forward(self, images: torch.Tensor, extras: torch.Tensor) -> torch.Tensor:
        scores = self.network(images, extras)
        relative = scores - scores[:, self._fallback, None] + self._margins
        return torch.exp(relative) if self._scale is None else relative * self._scale


def export_onnx(model: ModelLike, *, out: StrPath, overwrite: bool = False) -> None:
    """Inputs `images` and `extras`, and the output `scores`. The agents and the renderer are in its metadata."""
    path, gate = claim_output(out, overwrite=overwrite), load_model(model)
    if gate.steering:
        raise InputError(
            f"{gate.path.name} decides in mid-run, from a state that ONNX can't carry. Train with --recipe costs."
        )
    if not isinstance(gate.predictor, NetworkPredictor):
        raise InputError(
            f"{gate.path.name} holds no network ({gate.metadata['recipe']}). Train with --recipe costs."
        )
    try:
        import onnxscript  # noqa: F401
    except ImportError:
        raise InputError(
            "ONNX export needs onnxscript. Install this package with its `onnx` extra."
        ) from None
    renderer = gate.predictor.renderer
    channels, height, width = renderer.image_shape
    example = (
        torch.zeros((3, height, width, channels), dtype=torch.uint8),
        torch.zeros(3, renderer.extra_count),
    )
    problems = {0: torch.export.Dim("problems")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Gate(gate, gate.predictor).eval(),
            example,
            input_names=["images", "extras"],
            output_names=["scores"],
            dynamic_shapes=(problems, problems),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:
        node.ClearField("metadata_props")  # stack traces, with the paths of this machine
    for key, value in (("agents", gate.agents), ("renderer", renderer.settings())):
        proto.metadata_props.add(key=key, value=json.dumps(value))
    write_atomically(path, proto.SerializeToString())
