"""What training and prediction need to know about problems of any kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, Self, TypedDict

import numpy as np

if TYPE_CHECKING:
    from selector.scenario.descriptions import Descriptions


NETWORKS = ("compact", "alexnet")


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


class Describer(Protocol):
    """The ways in which a kind of problem shows itself to a learner, all from the problem's statement alone."""

    name: str
    feature_names: Sequence[str]
    threshold_features: Sequence[str]
    """Those on which a single cut is a natural selector, and so a baseline in every evaluation."""

    def renderer(self, settings: Mapping[str, Any]) -> Renderer:
        """From `Renderer.settings`, or from `{"name": ...}` alone for the defaults."""

    def default_renderer(self, network: str) -> str: ...

    def mirror(self, solvers: Sequence[str], renderer: Renderer) -> Mirror | None:
        """None unless every solver has its twin."""

    def own_network(self, name: str) -> Any:
        """The user's own torch module of that name, or the function that makes it."""

    def features(self, group: Any) -> np.ndarray:
        """Cheap hand-made numbers, [problems, features]."""

    def descriptions(self, groups: Sequence[Any]) -> "Descriptions":
        """Features and pictures, with the steps that give them."""

    def families(self, groups: Sequence[Any]) -> np.ndarray:
        """A number for each problem: those that share one stay on one side of any split."""

    def coordinates(self, group: Any) -> np.ndarray:
        """[problems, n]: problems of one group that lie close here behave alike."""


@dataclass(frozen=True)
class Examples:
    """Labelled problems. `costs[g]` is [problems of group g, solvers], and lower is better.

    `geometric` costs are positive, and it is their logarithms that are averaged.
    """

    groups: Sequence[Any]
    costs: Sequence[np.ndarray]
    geometric: bool = True

    def __len__(self) -> int:
        return sum(len(costs) for costs in self.costs)

    @cached_property
    def losses(self) -> np.ndarray:
        """[problems, solvers], on the scale where averages are plain means."""
        return self.as_losses(np.concatenate(self.costs)).astype(np.float32)

    log_costs = property(lambda self: self.losses)

    def as_losses(self, costs: np.ndarray) -> np.ndarray:
        return np.log(costs) if self.geometric else costs

    def joined(self, other: "Examples") -> "Examples":
        return Examples([*self.groups, *other.groups], [*self.costs, *other.costs], self.geometric)

    def of_groups(self, chosen: np.ndarray) -> "Examples":
        pairs = [
            pair for pair, keep in zip(zip(self.groups, self.costs, strict=True), chosen, strict=True) if keep
        ]
        return Examples([group for group, _ in pairs], [costs for _, costs in pairs], self.geometric)

    def of_problems(self, chosen: np.ndarray) -> "Examples":
        """By one flag for each problem of all groups in order."""
        parts = list(zip(self.groups, self.costs, by_group(chosen, self.groups), strict=True))
        return Examples(
            [group if mask.all() else group.take(mask) for group, _, mask in parts if mask.any()],
            [costs[mask] for _, costs, mask in parts if mask.any()],
            self.geometric,
        )


def by_group(values: np.ndarray, groups: Sequence[Group]) -> list[np.ndarray]:
    """Cut one value for each problem of all groups into one array a group."""
    return np.split(values, np.cumsum([len(group) for group in groups])[:-1]) if groups else []


def draw_flags(total: int, count: int, seed: int) -> np.ndarray:
    """`total` flags, `count` of them true at random (or all, if there are fewer)."""
    return np.random.default_rng(seed).permutation(total) < count
