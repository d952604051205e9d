"""A network as ONNX, for game engines. docs/exchange.md says how to make its inputs."""

import json
import logging
import warnings
from typing import Any

from selector.common.errors import InputError, needing_torch
from selector.common.files import StrPath, claim_output, write_atomically
from selector.models.model import Model, ModelLike, load_model
from selector.search.walking.legs import VEER_STEPS
from selector.search.walking.veering import HEADINGS
from selector.training.inference import NetworkPredictor
from selector.training.walking.predictor import WalkingPredictor

with needing_torch("ONNX export"):
    import torch
    from torch import nn


class _Gate(nn.Module):
    """The network with the fallback margin, so that an engine only takes the lowest score."""

    def __init__(self, model: Model, predictor: Any) -> None:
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
    if not isinstance(gate.predictor, NetworkPredictor | WalkingPredictor):
        raise InputError(
            f"{gate.path.name} holds no network ({gate.metadata['recipe']}). Train with --recipe costs."
        )
    try:
        import onnxscript  # noqa: F401
    except ImportError:
        raise InputError(
            "ONNX export needs onnxscript. Install this package with its `onnx` extra."
        ) from None
    proto, described = (
        _walking(gate) if isinstance(gate.predictor, WalkingPredictor) else _choosing_once(gate)
    )
    for key, value in described.items():
        proto.metadata_props.add(key=key, value=json.dumps(value))
    write_atomically(path, proto.SerializeToString())


def _walking(gate: Model) -> tuple[Any, dict[str, Any]]:
    from selector.models.layer_graph import layer_graph

    policy = gate.steering.policy
    veers = [[heading, steps] for heading in range(HEADINGS) for steps in VEER_STEPS.tolist()]
    return layer_graph(policy.forward, policy.renderer), {
        "agents": list(map(str, policy.agents)),
        "veers": veers if policy.forward.outputs > len(policy.agents) else [],
        "renderer": policy.renderer.settings(),
        "leg_rules": policy.leg_rules._asdict(),
    }


def _choosing_once(gate: Model) -> tuple[Any, dict[str, Any]]:
    from selector.models.layer_graph import OPSET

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
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:
        node.ClearField("metadata_props")  # stack traces, with the paths of this machine
    return proto, {"agents": gate.agents, "renderer": renderer.settings()}
