"""What a selector may see of some problems, and what it costs to look."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError

STEP_STATUSES = ("ok", "other", "presolved", "timeout", "memout", "crash", "unknown")
OK, FAILED, PRESOLVED = range(3)
"""How a feature step ended on a problem. The further statuses are failures with a cause."""
FEATURE_STEP, PICTURE_STEP = "features", "picture"


@dataclass(frozen=True)
class FeatureStep:
    """Features that are computed together, after the steps that they `require`."""

    name: str
    provides: tuple[str, ...]
    requires: tuple[str, ...] = ()


@dataclass(frozen=True)
class Descriptions:
    """Of n problems.

    `features` is [n, feature_names], with NaN where one is missing. `step_seconds` and `step_status` are
    [n, steps]. `pictures` is [n, height, width, channels] as bytes; they come from the step `picture_step`,
    or for free if that is None. `default_steps` are those that a benchmark tells its baselines to use.
    `structures` has, by name, an array of any shape for each problem, such as a graph's edges.
    """

    feature_names: tuple[str, ...]
    features: np.ndarray
    steps: tuple[FeatureStep, ...]
    step_seconds: np.ndarray
    step_status: np.ndarray
    default_steps: tuple[str, ...]
    pictures: np.ndarray | None = None
    picture_step: str | None = None
    structures: Mapping[str, Sequence[np.ndarray]] = field(default_factory=dict)

    @classmethod
    def at_hand(
        cls, names: Sequence[str], features: np.ndarray, steps: Sequence[FeatureStep] = (), **others: Any
    ) -> "Descriptions":
        """Every step is free, and has failed where it gave no value at all."""
        status, places = (
            np.full((len(features), len(steps)), OK, np.int8),
            {x: n for n, x in enumerate(names)},
        )
        for column, step in enumerate(steps):
            if provided := [places[name] for name in step.provides if name in places]:
                status[np.isnan(features[:, provided]).all(axis=1), column] = FAILED
        defaults = tuple(step.name for step in steps)
        return cls(tuple(names), features, tuple(steps), np.zeros(status.shape), status, defaults, **others)

    @classmethod
    def blank(cls, problems: int) -> "Descriptions":
        return cls.at_hand((), np.zeros((problems, 0)))

    def __len__(self) -> int:
        return len(self.features)

    def layout(self) -> dict[str, Any]:
        """All that doesn't depend on the problems, as plain data."""
        return {
            "feature_names": list(self.feature_names),
            "steps": [
                {"name": x.name, "provides": list(x.provides), "requires": list(x.requires)}
                for x in self.steps
            ],
            "default_steps": list(self.default_steps),
            "picture_shape": None if self.pictures is None else list(self.pictures.shape[1:]),
            "picture_step": self.picture_step,
        }

    def take(self, rows: np.ndarray | slice) -> "Descriptions":
        return replace(
            self,
            features=self.features[rows],
            step_seconds=self.step_seconds[rows],
            step_status=self.step_status[rows],
            pictures=None if self.pictures is None else self.pictures[rows],
            structures={
                name: [each[row] for row in np.arange(len(self))[rows]]
                for name, each in self.structures.items()
            },
        )

    def with_requirements(self, names: Iterable[str]) -> tuple[str, ...]:
        """The steps in their order, each after those that it requires."""
        requires = {step.name: step.requires for step in self.steps}
        ordered: dict[str, None] = {}

        def visit(name: str, waiting: tuple[str, ...]) -> None:
            if name not in requires:
                raise InputError(
                    f"The feature step {name!r} is needed but not defined. Define it, or drop it."
                )
            if name in waiting:
                raise InputError(
                    f"The feature step {name!r} requires itself. Correct what the steps require."
                )
            if name not in ordered:
                for required in requires[name]:
                    visit(required, (*waiting, name))
                ordered[name] = None

        for name in names:
            visit(name, ())
        return tuple(ordered)

    def steps_behind(self, *, pictures: bool) -> tuple[str, ...]:
        """What a learner pays for that reads the pictures, or else the default features, and plans no steps."""
        drawing = [self.picture_step] if self.picture_step else []
        return self.with_requirements(
            drawing if pictures else [x for x in self.default_steps if x not in drawing]
        )

    def provided(self, steps: Iterable[str]) -> tuple[str, ...]:
        """The features that are known after these steps. Where there are no steps at all, every feature is."""
        if not self.steps:
            return self.feature_names
        done = set(steps)
        known = {feature for step in self.steps if step.name in done for feature in step.provides}
        # A feature that several steps list may need them all.
        known -= {feature for step in self.steps if step.name not in done for feature in step.provides}
        return tuple(feature for feature in self.feature_names if feature in known)

    @property
    def default_features(self) -> tuple[str, ...]:
        return self.provided(self.with_requirements(self.default_steps))

    def values(self, names: Sequence[str]) -> np.ndarray:
        """[n, names]"""
        columns = {name: column for column, name in enumerate(self.feature_names)}
        if absent := [name for name in names if name not in columns]:
            raise InputError(
                f"The model needs features that these problems lack: {', '.join(absent)}. Add them."
            )
        return self.features[:, [columns[name] for name in names]]

    def conformed(self, layout: Mapping[str, Any]) -> "Descriptions":
        """Features and steps in the order that a model knows them, and no others."""
        steps = {step.name: column for column, step in enumerate(self.steps)}
        wanted, shape = [step["name"] for step in layout["steps"]], layout["picture_shape"]
        for noun, names, known in (
            ("feature", layout["feature_names"], set(self.feature_names)),
            ("feature step", wanted, set(steps)),
        ):
            if lacking := [name for name in names if name not in known]:
                raise InputError(
                    f"The model was trained with the {noun} {lacking[0]!r}, which these problems lack. "
                    "Describe them as its training problems were."
                )
        if shape and (self.pictures is None or list(self.pictures.shape[1:]) != shape):
            raise InputError(
                f"The model was trained on pictures of shape {shape}. Give these problems such pictures too."
            )
        columns = [steps[name] for name in wanted]
        arrays = self.step_seconds[:, columns], self.step_status[:, columns], self.pictures if shape else None
        return laid_out(layout, self.values(layout["feature_names"]), *arrays, self.structures)


def steps_of(layout: Mapping[str, Any]) -> tuple[FeatureStep, ...]:
    return tuple(FeatureStep(x["name"], tuple(x["provides"]), tuple(x["requires"])) for x in layout["steps"])


def laid_out(
    layout: Mapping[str, Any],
    features: np.ndarray,
    seconds: np.ndarray,
    status: np.ndarray,
    pictures: np.ndarray | None,
    structures: Mapping[str, Sequence[np.ndarray]],
) -> Descriptions:
    names, defaults = tuple(layout["feature_names"]), tuple(layout["default_steps"])
    return Descriptions(
        names,
        features,
        steps_of(layout),
        seconds,
        status,
        defaults,
        pictures,
        layout["picture_step"],
        structures,
    )


def stacked(parts: Sequence[Descriptions], origins: Sequence[str]) -> Descriptions:
    def outline(part: Descriptions) -> tuple:
        shape = None if part.pictures is None else part.pictures.shape[1:]
        return part.feature_names, part.steps, shape, set(part.structures)

    if len(parts) == 1:
        return parts[0]
    for part, origin in zip(parts, origins, strict=True):
        if outline(part) != outline(parts[0]):
            raise InputError(f"{origin} has other features or pictures than {origins[0]}. Give all the same.")
    arrays = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays
    }
    structures = {name: [x for part in parts for x in part.structures[name]] for name in parts[0].structures}
    return replace(parts[0], **joined, structures=structures)
