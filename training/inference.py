"""A trained network as a scorer. Needs torch, but not Lightning."""

from typing import Any

import numpy as np
import torch

from training.base import Describer
from training.model_file import StoredModel
from training.networks import build_network, for_inference

_PIXELS_AT_ONCE = 1 << 18  # small enough that the activations stay in the cache
_FEWEST_IMAGES_AT_ONCE = 16
_PATCHES = 8  # along each side of an image


class NetworkScorer:
    def __init__(self, stored: StoredModel, describer: Describer) -> None:
        architecture = stored.metadata["architecture"]
        self.renderer = describer.renderer(stored.metadata["renderer"])
        self._outputs = len(stored.metadata["portfolio"])
        network = build_network(architecture, self.renderer, self._outputs)
        network.load_state_dict({name: torch.from_numpy(array) for name, array in stored.tensors.items()})
        self.network = for_inference(network)

    def __call__(self, group: Any) -> np.ndarray:
        _, height, width = self.renderer.image_shape
        at_once = max(_PIXELS_AT_ONCE // (height * width), _FEWEST_IMAGES_AT_ONCE)
        scores = np.empty((len(group), self._outputs), np.float32)
        with torch.inference_mode():
            for first in range(0, len(group), at_once):
                rows = np.arange(first, min(first + at_once, len(group)))
                scores[rows] = self.network(*map(torch.from_numpy, self.renderer.render(group, rows))).numpy()
        return scores

    def supposing(self, group: Any, extras: np.ndarray) -> np.ndarray:
        """The scores of a group's first problem if it had each row of `extras` beside its image."""
        images = self.renderer.render(group, np.zeros(len(extras), int))[0]
        with torch.inference_mode():
            return self.network(torch.from_numpy(images), torch.from_numpy(extras)).numpy()

    def evidence(self, group: Any, chosen: int, rival: int) -> tuple[np.ndarray, np.ndarray]:
        """The first problem's image, and for each pixel how much of `chosen`'s lead goes when its patch is greyed."""
        images, extras = map(torch.from_numpy, self.renderer.render(group, np.arange(1)))
        channels, height, width = self.renderer.image_shape
        rows, columns = (torch.arange(side) * _PATCHES // side for side in (height, width))
        patch = (rows[:, None, None] * _PATCHES + columns[:, None]) * channels + torch.arange(channels)
        hidden = patch == torch.arange(-1, _PATCHES**2 * channels)[:, None, None, None]  # -1 hides nothing
        with torch.inference_mode():
            variants = torch.where(hidden, 128, images).split(_FEWEST_IMAGES_AT_ONCE)
            scores = torch.cat([self.network(some, extras.expand(len(some), -1)) for some in variants])
        lead = scores[:, rival] - scores[:, chosen]
        return images[0].numpy(), (lead[0] - lead[1:])[patch].numpy()
