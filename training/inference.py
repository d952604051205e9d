"""A trained network as a predictor. The compact one runs without torch, and neither needs Lightning."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np

from selector.scenario.problem_set import ProblemSet, Renderer
from selector.search.jit import THREADS
from selector.training.compact import CompactForward
from selector.training.learner import Predictor
from selector.training.model_file import Tensors

_PIXELS_AT_ONCE = 1 << 18  # small enough that the images stay in the cache
_FEWEST_IMAGES_AT_ONCE = 16
_PATCHES = 8  # along each side of an image


class NetworkPredictor(Predictor):
    def __init__(
        self,
        tensors: Tensors,
        architecture: dict[str, Any],
        renderer: Renderer,
        outputs: int,
        own: Any = None,
    ) -> None:
        super().__init__(tensors, architecture)
        self.renderer, self._outputs, self._own = renderer, outputs, own
        self._forward: Callable[[np.ndarray, np.ndarray], np.ndarray]
        if architecture["name"] == "compact":
            self._threads = THREADS
            self._forward = CompactForward(tensors, renderer, architecture["width"], outputs)
        else:
            from selector.training.networks import on_arrays

            self._threads = 1  # torch has its own
            self._forward = on_arrays(self.network)

    @cached_property
    def network(self) -> Any:
        """As a frozen torch module."""
        from selector.training.networks import restored

        return restored(self.tensors, self.architecture, self.renderer, self._outputs, self._own)

    def scores(self, problems: ProblemSet) -> np.ndarray:
        return np.concatenate([self._scores_on(group) for group in problems.groups])

    def _scores_on(self, group: Any) -> np.ndarray:
        _, height, width = self.renderer.image_shape
        at_once = max(_PIXELS_AT_ONCE // (height * width), _FEWEST_IMAGES_AT_ONCE)
        scores = np.empty((len(group), self._outputs), np.float32)
        drawing = threading.Lock()  # a renderer needn't be thread-safe

        def score(first: int) -> None:
            rows = np.arange(first, min(first + at_once, len(group)))
            with drawing:
                inputs = self.renderer.render(group, rows)
            scores[rows] = self._forward(*inputs)

        firsts = range(0, len(group), at_once)
        if min(self._threads, len(firsts)) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(score, firsts))
        else:
            list(map(score, firsts))
        return scores

    def supposing(self, problem: ProblemSet, features: np.ndarray) -> np.ndarray:
        """For a renderer whose extras are the features."""
        return self._forward(
            self.renderer.render(problem.groups[0], np.zeros(len(features), int))[0], features
        )

    def evidence(self, group: Any, chosen: int, rival: int) -> tuple[np.ndarray, np.ndarray]:
        """The first problem's image, and for each pixel how much of `chosen`'s lead goes when its patch is greyed."""
        images, extras = self.renderer.render(group, np.arange(1))
        channels, height, width = self.renderer.image_shape
        rows, columns = (np.arange(side) * _PATCHES // side for side in (height, width))
        patch = (rows[:, None, None] * _PATCHES + columns[:, None]) * channels + np.arange(channels)
        hidden = patch == np.arange(-1, _PATCHES**2 * channels)[:, None, None, None]  # -1 hides nothing
        variants = np.array_split(np.where(hidden, 128, images), len(hidden) // _FEWEST_IMAGES_AT_ONCE)
        scores = np.concatenate([self._forward(some, extras.repeat(len(some), 0)) for some in variants])
        lead = scores[:, rival] - scores[:, chosen]
        return images[0], (lead[0] - lead[1:])[patch]
