"""The two AlexNets. Both take images as bytes [n, height, width, channels] and give one score a solver."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from search.errors import InputError, check_range
from training.base import Renderer

NETWORKS = ("compact", "alexnet")
DEFAULT_WIDTH = 64
_MAX_WIDTH = 512
_ALEXNET_MIN_SIDE = 63


def _as_input(images: torch.Tensor) -> torch.Tensor:
    # Permuting leaves the channels last in memory, which is what CPU convolutions are fastest on.
    return images.permute(0, 3, 1, 2).float() / 127.5 - 1


class CompactAlexNet(nn.Module):
    """AlexNet's five convolutions and three dense layers, at under a hundredth of the weights.

    Strides stand in for pooling and batch normalisation for local response normalisation: on a CPU both
    cost less than what they replace. Each 2 x 2 block of pixels enters as one, since convolutions over
    very few channels are slow.
    """

    def __init__(self, image_shape: tuple[int, int, int], extras: int, outputs: int, width: int) -> None:
        super().__init__()
        channels, rows, columns = image_shape[0] * 4, image_shape[1] // 2, image_shape[2] // 2
        self._blocks = (rows, columns, channels)
        layers: list[nn.Module] = []
        for filters, stride in ((width * 3 // 4, 2), (width, 2), (width, 1), (width, 1), (width, 2)):
            convolution = nn.Conv2d(channels, filters, 3, stride, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(filters), nn.ReLU(inplace=True)]
            channels, rows, columns = filters, -(-rows // stride), -(-columns // stride)
        self.features = nn.Sequential(*layers)
        self.from_image = nn.Linear(channels * rows * columns, 4 * width)
        self.from_extras = nn.Linear(extras, 4 * width, bias=False) if extras else None
        self.head = nn.Sequential(
            nn.ReLU(), nn.Linear(4 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, outputs)
        )

    def forward(self, images: torch.Tensor, extras: torch.Tensor) -> torch.Tensor:
        rows, columns, channels = self._blocks
        blocks = images.reshape(-1, rows, 2, columns, channels // 2).transpose(2, 3).flatten(3)
        hidden = self.from_image(self.features(_as_input(blocks)).permute(0, 2, 3, 1).flatten(1))
        return self.head(hidden if self.from_extras is None else hidden + self.from_extras(extras))


class FullAlexNet(nn.Module):
    """torchvision's AlexNet, from random weights. It sees the image alone."""

    def __init__(self, outputs: int) -> None:
        from torchvision.models import AlexNet

        super().__init__()
        self.alexnet = AlexNet(num_classes=outputs)

    def forward(self, images: torch.Tensor, extras: torch.Tensor) -> torch.Tensor:
        return self.alexnet(_as_input(images))


def build_network(architecture: Mapping[str, Any], renderer: Renderer, outputs: int) -> nn.Module:
    network: nn.Module
    if architecture["name"] == "compact":
        check_range("--width", architecture["width"], 4, _MAX_WIDTH)
        if renderer.image_shape[1] % 2 or renderer.image_shape[2] % 2:
            raise InputError("The compact network needs an even --image-size.")
        network = CompactAlexNet(renderer.image_shape, renderer.extra_count, outputs, architecture["width"])
    elif architecture["name"] == "alexnet":
        if renderer.image_shape[0] != 3 or min(renderer.image_shape[1:]) < _ALEXNET_MIN_SIDE:
            raise InputError(
                f"alexnet needs three channels of {_ALEXNET_MIN_SIDE} pixels or more. Use --renderer whole-map."
            )
        network = FullAlexNet(outputs)
    else:
        raise InputError(f"Unknown network {architecture['name']!r}. Choose one of {', '.join(NETWORKS)}.")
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
