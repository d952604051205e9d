"""The problems of a scenario, as a learner may see them: from their statement alone."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, Self, TypedDict

import numpy as np

from selector.common.errors import InputError
from selector.scenario.descriptions import Descriptions


class Group(Protocol):
    """Problems that are stored together and never split between training and validation."""

    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Identifies what the problems share, whatever it is called."""

    def __len__(self) -> int: ...

    def take(self, rows: np.ndarray | slice) -> Self: ...

    def columns(self) -> dict[str, np.ndarray]:
        """What tells the problems apart in a table of runs."""

    def to_bytes(self) -> bytes:
        """Everything needed to run and draw the problems elsewhere; equal groups give equal bytes."""


class Renderer(Protocol):
    """Draws problems from their statement alone: nothing that a search computed may go in."""

    @property
    def image_shape(self) -> tuple[int, int, int]:
        """Channels, height and width."""

    @property
    def extra_count(self) -> int: ...

    def settings(self) -> dict[str, Any]:
        """JSON from which the kind rebuilds this renderer."""

    def render(self, group: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Images [n, height, width, channels] as bytes, and numbers [n, extra_count] to go beside them."""


class Mirror(TypedDict):
    """What else changes when a problem's image is turned upside down."""

    twins: list[int]
    """For each solver, the one that then does the same."""
    signs: list[int]
    """For each of the extras, -1 if it changes sign and 1 if not."""


class ProblemSet:
    """Problems of which only descriptions are at hand. Those of a kind are described when a learner asks."""

    kind_name = "recorded"
    groups: Sequence[Any] = ()
    """The problems themselves, where they are at hand."""
    threshold_features: Sequence[str] = ()
    """Those on which a single cut is a natural selector, and so a baseline in every evaluation."""

    def __init__(self, descriptions: Descriptions, names: Sequence[str] | None = None) -> None:
        self.descriptions = descriptions
        self.names: Sequence[str] = tuple(map(str, range(len(descriptions))) if names is None else names)

    def __len__(self) -> int:
        return len(self.descriptions)

    def take(self, rows: np.ndarray) -> "ProblemSet":
        return ProblemSet(self.descriptions.take(rows), [self.names[row] for row in rows.tolist()])

    @cached_property
    def feature_names(self) -> Sequence[str]:
        return self.descriptions.default_features

    @cached_property
    def features(self) -> np.ndarray:
        """[problems, feature_names]: those of the default steps, which a learner that plans no steps pays for."""
        return self.descriptions.values(self.feature_names)

    def renderer(self, settings: Mapping[str, Any], network: str = "compact") -> Renderer:
        """From `Renderer.settings`. Without a name, the one that suits the network."""
        raise InputError("A network draws the problems themselves, which are not at hand. Use labels.")

    def mirror(self, solvers: Sequence[str], renderer: Renderer) -> Mirror | None:
        """None unless every solver has its twin."""
        return None

    def own_network(self, name: str) -> Any:
        """The user's own torch module of that name, or the function that makes it."""
        raise InputError(f"Unknown network {name!r}.")

    def coordinates(self, group: Any) -> np.ndarray | None:
        """[problems, n]: problems of one group that lie close here behave alike."""
        return None


def by_group(values: np.ndarray, groups: Sequence[Group]) -> list[np.ndarray]:
    """Cut one value for each problem of all groups into one array a group."""
    return np.split(values, np.cumsum([len(group) for group in groups])[:-1]) if groups else []


def draw_flags(total: int, count: int, seed: int) -> np.ndarray:
    """`total` flags, `count` of them true at random (or all, if there are fewer)."""
    return np.random.default_rng(seed).permutation(total) < count
