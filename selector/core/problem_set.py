"""A kind's problems as a learner sees them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.core import own_parts
from selector.core.abilities import Located, Mirrored, Stepped, Thresholded, family_numbers, units_of
from selector.core.contracts import Settings
from selector.core.function_renderer import FunctionRenderer
from selector.core.kind import Kind
from selector.core.portfolio import is_own
from selector.scenario.descriptions import Descriptions, steps_of
from selector.training.base import Mirror, Renderer

_PICTURE_SIDE = 64


class Description:
    """Training's `Describer`. `example` is a group to take the names of features and the shape of pictures from.

    A model gives the `feature_names` and the `layout` that it was trained on instead.
    """

    def __init__(
        self,
        kind: Kind,
        *,
        example: Any = None,
        feature_names: Sequence[str] = (),
        layout: Settings | None = None,
    ) -> None:
        self._layout = layout
        self.name, self._kind, self._problems, self._example = kind.name, kind, kind.problems, example
        cut = self._problems if isinstance(self._problems, Thresholded) else None
        self.threshold_features: Sequence[str] = cut.threshold_features if cut else ()
        if example is not None:
            feature_names = tuple(self._problems.features(example.take(slice(1))))
        self.feature_names: Sequence[str] = feature_names or (cut.feature_names if cut else ())

    def features(self, group: Any) -> np.ndarray:
        columns = self._problems.features(group)
        if not columns:
            raise InputError(f"{self.name} problems have no features. Give them some, or use --recipe costs.")
        if lacking := [name for name in self.feature_names if name not in columns]:
            raise InputError(
                f"{group.name} has no feature {lacking[0]}. Every problem needs the same features."
            )
        return np.stack([columns[name] for name in self.feature_names or columns], axis=1)

    def descriptions(self, groups: Sequence[Any]) -> Descriptions:
        """Without steps of their own, problems give all their features, or else their picture, for free."""
        if isinstance(self._problems, Stepped):
            seen = _stacked([self._problems.descriptions(group) for group in groups], groups)
            return seen if self._layout is None else _conformed(seen, self._layout)
        count, pictures = sum(map(len, groups)), None
        if self.feature_names:
            features = np.concatenate([self.features(group) for group in groups]).astype(float)
        else:
            renderer = self.renderer(
                {"name": self.default_renderer("compact"), "size": _PICTURE_SIDE}, groups[0]
            )
            features = np.empty((count, 0))
            pictures = np.concatenate([renderer.render(group, np.arange(len(group)))[0] for group in groups])
        free = np.empty((count, 0))
        return Descriptions(tuple(self.feature_names), features, (), free, free.astype(np.int8), (), pictures)

    def families(self, groups: Sequence[Any]) -> np.ndarray:
        return family_numbers(units_of(self._problems, groups))

    def default_renderer(self, network: str) -> str:
        if (name := self._problems.default_renderer(network)) is None:
            raise InputError(f"{self.name} problems have no picture. Give a renderer, or use --recipe trees.")
        return name

    def renderer(self, settings: Settings, example: Any = None) -> Renderer:
        name, found = settings["name"], None
        if not settings.get("own"):
            try:
                found = self._problems.renderer(settings)
            except InputError:
                if own_parts.find("renderer", name) is None:
                    raise
        own = found is None
        drawing = own_parts.require("renderer", name) if own else found
        if not own and hasattr(drawing, "render"):
            return drawing  # type: ignore[return-value]
        return FunctionRenderer(drawing, self._problems, {**settings, "own": own}, example or self._example)

    def own_network(self, name: str) -> Any:
        return own_parts.require("network", name)

    def mirror(self, solvers: Sequence[str], renderer: Renderer) -> Mirror | None:
        if not isinstance(self._problems, Mirrored) or any(is_own(self._kind, name) for name in solvers):
            return None
        return self._problems.mirror(solvers, renderer)

    def coordinates(self, group: Any) -> np.ndarray:
        if not isinstance(self._problems, Located):
            raise InputError(f"This recipe is not for {self.name} problems. Use trees or costs.")
        return self._problems.coordinates(group)


def _conformed(seen: Descriptions, layout: Settings) -> Descriptions:
    """Features and steps in the order that a model knows them, and no others."""
    features, steps = (
        {name: n for n, name in enumerate(x)} for x in (seen.feature_names, [s.name for s in seen.steps])
    )
    wanted, shape = [step["name"] for step in layout["steps"]], layout["picture_shape"]
    for noun, names, known in (
        ("feature", layout["feature_names"], features),
        ("feature step", wanted, steps),
    ):
        if lacking := [name for name in names if name not in known]:
            raise InputError(
                f"The model was trained with the {noun} {lacking[0]!r}, which these problems lack. "
                "Describe them as its training problems were."
            )
    if shape and (seen.pictures is None or list(seen.pictures.shape[1:]) != shape):
        raise InputError(
            f"The model was trained on pictures of shape {shape}. Give these problems such pictures too."
        )
    columns = [steps[name] for name in wanted]
    return Descriptions(
        tuple(layout["feature_names"]),
        seen.features[:, [features[name] for name in layout["feature_names"]]],
        steps_of(layout),
        seen.step_seconds[:, columns],
        seen.step_status[:, columns],
        tuple(layout["default_steps"]),
        seen.pictures if shape else None,
        layout["picture_step"],
    )


def _stacked(parts: Sequence[Descriptions], groups: Sequence[Any]) -> Descriptions:
    def layout(part: Descriptions) -> tuple:
        return part.feature_names, part.steps, None if part.pictures is None else part.pictures.shape[1:]

    if len(parts) == 1:
        return parts[0]
    for part, group in zip(parts, groups, strict=True):
        if layout(part) != layout(parts[0]):
            raise InputError(
                f"{group.name} has other features or pictures than {groups[0].name}. Give all the same."
            )
    arrays = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays
    }
    return replace(parts[0], **joined)
