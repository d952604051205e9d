"""Several forests, a kernel and the best fixed choice, weighed by how familiar a problem is."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selector.training.forest import Forest, merged
from selector.training.scheduling.familiarity import Landmarks

REACH = 2.0


def likeness(distances: np.ndarray) -> np.ndarray:
    """The kernel, of squared distances."""
    return np.exp(-np.sqrt(distances))


@dataclass(frozen=True)
class Part:
    """Without `outputs`, its leaves hold a problem's neighbours among the examples.

    With them, each tree predicts one number, and `outputs` [trees, solvers] turns those into scores.
    """

    forest: Forest
    outputs: np.ndarray | None = None

    def scores(self, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        if self.outputs is None:
            return self.forest.means(features, values)
        # BLAS might round by the size of the batch.
        return np.einsum("ij,jk->ik", self.forest.threshold[self.forest.leaves(features)], self.outputs)

    def averaged(self, values: np.ndarray) -> tuple["Part", np.ndarray]:
        """With the same scores. Averaging each leaf beforehand pays only where leaves are large."""
        if self.outputs is not None or len(self.forest.members) < 4 * len(self.forest.feature):
            return self, values
        forest, means = self.forest.averaged(values)
        return Part(forest), means


@dataclass(frozen=True)
class Blend:
    """`values` is [examples, solvers]. The two rows of `weights` are the parts' for a problem like the examples, and
    for one of a new family; what they leave goes to the mean of all examples. A problem is of the first sort within
    the first of `radii` from a landmark, and of the second beyond the second.

    `duals` [solvers, landmarks] are a kernel regression's, as shares of the range of `values`. Its weight is last.
    """

    parts: tuple[Part, ...]
    weights: np.ndarray
    values: np.ndarray
    landmarks: Landmarks | None = None
    radii: tuple[float, float] = (1.0, 2.0)
    duals: np.ndarray | None = None

    def novelty(self, features: np.ndarray) -> np.ndarray:
        """The distance to the nearest landmark, where 1 is the mean between two."""
        return np.zeros(len(features)) if self.landmarks is None else self.landmarks.nearest(features)

    def shares(self, novelty: np.ndarray) -> np.ndarray:
        """[problems, parts]"""
        return self.weights[0] + np.interp(novelty, self.radii, (0, 1))[:, None] * np.diff(
            self.weights, axis=0
        )

    def scores(self, features: np.ndarray, novelty: np.ndarray | None = None) -> np.ndarray:
        known = self.landmarks
        distances = np.zeros((len(features), 1)) if known is None else np.vstack([*known.distances(features)])
        shares = self.shares(distances.min(axis=1) if novelty is None else novelty)
        scores = (1 - shares[:, : len(self.parts)].sum(axis=1, keepdims=True)) * self._overall
        if self.duals is not None:
            scores += shares[:, -1:] * self._range * np.einsum("ij,kj->ik", likeness(distances), self.duals)
        for share, (part, values) in zip(shares.T, self._averaged, strict=False):
            scores += share[:, None] * part.scores(features, values)
        return scores

    def neighbours(self, row: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of one problem, with weights that add up to 1."""
        shares = (shares[: len(self.parts)] + 1e-9) * [part.outputs is None for part in self.parts]
        found = [
            (*part.forest.neighbours(part.forest.leaves(row[None])[0]), share)
            for part, share in zip(self.parts, shares / shares.sum(), strict=True)
            if share > 1e-6
        ]
        return merged(np.concatenate([x[0] for x in found]), np.concatenate([x[1] * x[2] for x in found]))

    @cached_property
    def _overall(self) -> np.ndarray:
        return (self.values / len(self.values)).sum(axis=0)

    @cached_property
    def _range(self) -> float:
        return float(np.ptp(self.values))

    @cached_property
    def _averaged(self) -> list[tuple[Part, np.ndarray]]:
        return [part.averaged(self.values) for part in self.parts]

    def tensors(self) -> dict[str, np.ndarray]:
        tensors = {"weights": self.weights, "radii": np.array(self.radii)}
        for number, part in enumerate(self.parts):
            tensors |= part.forest.tensors(f"{number}.")
            tensors |= {} if part.outputs is None else {f"{number}.outputs": part.outputs}
        tensors |= {} if self.duals is None else {"duals": self.duals}
        return tensors | ({} if self.landmarks is None else {"landmarks": self.landmarks.features})

    @classmethod
    def among(cls, tensors: Mapping[str, Any], values: np.ndarray, features: int) -> "Blend":
        """Raises ValueError unless the parts fit together."""
        if "roots" in tensors:  # up to version 2, one forest had all the weight
            blend = cls((Part(Forest.among(tensors)),), np.ones((2, 1)), values)
        else:
            weights, (near, far), known = tensors["weights"], tensors["radii"], tensors.get("landmarks")
            if weights.shape[:-1] != (2,) or not (
                known is None or (len(known) and known.shape[1:] == (features,))
            ):
                raise ValueError("the weights or the landmarks are malformed")
            if (duals := tensors.get("duals")) is not None and not (
                known is not None and duals.shape == (values.shape[1], len(known))
            ):
                raise ValueError("the kernel is malformed")
            parts = tuple(
                Part(Forest.among(tensors, f"{n}."), tensors.get(f"{n}.outputs"))
                for n in range(weights.shape[1] - (duals is not None))
            )
            blend = cls(
                parts, weights, values, None if known is None else Landmarks(known, REACH), (near, far), duals
            )
        if not (
            any(part.outputs is None for part in blend.parts)
            and np.all((blend.weights >= 0) & (blend.weights <= 1))
            and all(part.forest.is_sound(features, len(values)) for part in blend.parts)
            and all(
                x.outputs is None or x.outputs.shape == (len(x.forest.roots), values.shape[1])
                for x in blend.parts
            )
        ):
            raise ValueError("the forests are malformed")
        return blend
