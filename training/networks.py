"""The two AlexNets. Both take images as bytes [n, height, width, channels] and give one score a solver."""

import copy
import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from selector.common.errors import InputError
from selector.scenario.problem_set import Mirror, Renderer
from selector.training.compact import NORMALISATION_EPSILON, stages
from selector.training.model_file import Tensors

_ALEXNET_MIN_SIDE = 63


def has_bfloat16(on_gpu: bool) -> bool:
    """Emulated, it is many times slower than plain floats."""
    return torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu._is_avx512_bf16_supported()


def _as_input(images: torch.Tensor) -> torch.Tensor:
    # Permuting leaves the channels last in memory, which is what CPU convolutions are fastest on.
    return images.permute(0, 3, 1, 2).float() / 127.5 - 1


class CompactAlexNet(nn.Module):
    """AlexNet's five convolutions and three dense layers, at under a hundredth of the weights.

    Strides stand in for pooling and batch normalisation for local response normalisation: on a CPU both
    cost less than what they replace. Each 2 x 2 block of pixels enters as one, since convolutions over
    very few channels are slow.

    With `mirror`, weights are tied so that the mirrored problem gives each solver its twin's score.
    """

    def __init__(
        self,
        image_shape: tuple[int, int, int],
        extras: int,
        outputs: int,
        width: int,
        mirror: Mirror | None,
    ) -> None:
        super().__init__()
        plan = stages(image_shape, width)
        self._blocks, self._feature_shape, self._mirror = plan[0].before, plan[-1].after, mirror
        self.features = nn.Sequential()
        for stage in plan:
            channels, filters = stage.before[2], stage.after[2]
            convolution = nn.Conv2d(channels, filters, stage.window, stage.stride, stage.padding, bias=False)
            self.features.extend(
                [convolution, nn.BatchNorm2d(filters, NORMALISATION_EPSILON), nn.ReLU(inplace=True)]
            )
        self.from_image = nn.Linear(math.prod(self._feature_shape), 4 * width)
        self.from_extras = nn.Linear(extras, 4 * width, bias=False) if extras else None
        self.head = nn.Sequential(
            nn.ReLU(), nn.Linear(4 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, outputs)
        )
        self.tie(self.state_dict())

    def forward(self, images: torch.Tensor, extras: torch.Tensor) -> torch.Tensor:
        rows, columns, channels = self._blocks
        blocks = images.reshape(-1, rows, 2, columns, channels // 2).transpose(2, 3).flatten(3)
        hidden = self.from_image(self.features(_as_input(blocks)).permute(0, 2, 3, 1).flatten(1))
        return self.head(hidden if self.from_extras is None else hidden + self.from_extras(extras))

    def hidden_weights(self) -> list[nn.Parameter]:
        outer = ("features.0.weight", "from_extras.weight", "head.3.weight")
        return [
            weights for name, weights in self.named_parameters() if weights.ndim > 1 and name not in outer
        ]

    @torch.no_grad()
    def tie(self, tensors: Mapping[str, Any]) -> None:
        """Average weights or their gradients, in place, with those that do their work on the mirror image."""
        if self._mirror is not None:
            for name, tensor in tensors.items():
                if tensor.ndim:
                    tensor.lerp_(self._mirrored(name, tensor, self._mirror), 0.5)

    def _mirrored(self, name: str, tensor: torch.Tensor, mirror: Mirror) -> torch.Tensor:
        """In every hidden layer, the twin of a channel is as far from the last as it is from the first."""
        tensor = tensor[mirror["twins"]] if name.startswith("head.3") else tensor.flip(0)
        if name == "features.0.weight":  # a block's two rows change places
            return tensor.unflatten(1, (2, -1)).flip(1, 3).flatten(1, 2)
        if name == "from_image.weight":
            return tensor.unflatten(1, self._feature_shape).flip(1, 3).flatten(1)
        if name == "from_extras.weight":
            return tensor * tensor.new_tensor(mirror["signs"])
        if tensor.ndim == 1:
            return tensor
        return tensor.flip(1, 2) if tensor.ndim == 4 else tensor.flip(1)


class FullAlexNet(nn.Module):
    """torchvision's AlexNet, from random weights. It sees the image alone, and one channel as grey."""

    def __init__(self, outputs: int) -> None:
        from torchvision.models import AlexNet

        super().__init__()
        self.alexnet = AlexNet(num_classes=outputs)

    def forward(self, images: torch.Tensor, extras: torch.Tensor) -> torch.Tensor:
        return self.alexnet(_as_input(images.expand(-1, -1, -1, 3)))


class OwnNetwork(nn.Module):
    """A user's module, or what their function of (image_shape, extra_count, outputs) makes.

    It gets floats from -1 to 1 as [n, channels, height, width], and the extras too if it takes two arguments.
    """

    def __init__(self, given: Any, renderer: Renderer, outputs: int) -> None:
        super().__init__()
        made = isinstance(given, nn.Module)
        self.own = (
            copy.deepcopy(given) if made else given(renderer.image_shape, renderer.extra_count, outputs)
        )
        parameters = inspect.signature(self.own.forward).parameters.values()
        self._takes_extras = sum(parameter.default is parameter.empty for parameter in parameters) > 1
        channels, height, width = renderer.image_shape
        with torch.no_grad():  # which also gives lazy layers their sizes
            shape = self.eval()(
                torch.zeros(2, height, width, channels), torch.zeros(2, renderer.extra_count)
            ).shape
        if shape != (2, outputs):
            raise InputError(
                f"The network must give [problems, {outputs}]: one score a solver; not {list(shape)}."
            )
        self.train()

    def forward(self, images: torch.Tensor, extras: torch.Tensor) -> torch.Tensor:
        return self.own(_as_input(images).contiguous(), *[extras] * self._takes_extras)


def build_network(
    architecture: Mapping[str, Any], renderer: Renderer, outputs: int, own: Any = None
) -> nn.Module:
    network: nn.Module
    if own is not None:
        return OwnNetwork(own, renderer, outputs)
    if architecture["name"] == "compact":
        network = CompactAlexNet(
            renderer.image_shape, renderer.extra_count, outputs, architecture["width"], architecture["mirror"]
        )
    else:
        if renderer.image_shape[0] not in (1, 3) or min(renderer.image_shape[1:]) < _ALEXNET_MIN_SIDE:
            raise InputError(
                f"alexnet needs one channel or three, of {_ALEXNET_MIN_SIDE} pixels or more. Raise --image-size."
            )
        network = FullAlexNet(outputs)
    return network.to(memory_format=torch.channels_last)


def for_inference(network: nn.Module) -> nn.Module:
    """Freeze a network, in place, and fold each normalisation into the convolution before it."""
    network.eval().requires_grad_(False)
    if isinstance(network, CompactAlexNet):
        layers: list[Any] = list(network.features)
        fused = [fuse_conv_bn_eval(*pair) for pair in zip(layers[::3], layers[1::3], strict=True)]
        network.features = nn.Sequential(
            *(layer for conv in fused for layer in (conv, nn.ReLU(inplace=True)))
        )
    return network


def restored(
    tensors: Tensors, architecture: Mapping[str, Any], renderer: Renderer, outputs: int, own: Any = None
) -> nn.Module:
    network = build_network(architecture, renderer, outputs, own)
    network.load_state_dict({name: torch.from_numpy(array) for name, array in tensors.items()})
    return for_inference(network)


def on_arrays(network: nn.Module) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    @torch.inference_mode()
    def forward(images: np.ndarray, extras: np.ndarray) -> np.ndarray:
        return network(torch.from_numpy(images), torch.from_numpy(extras)).numpy()

    return forward
