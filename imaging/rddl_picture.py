"""An RDDL instance as an image of what reads what, and as a few numbers. Names and order show in neither."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import sparse

if TYPE_CHECKING:
    from selector.search.rddl.problem import RddlProblem
    from selector.search.rddl.structure import Structure

FEATURES = {
    "log_actions": "log10 of the legal actions in the initial state",
    "log_unguarded_actions": "log10 of the actions if every action fluent's own preconditions held",
    "log_atoms": "log10 of the action fluents",
    "log_fluents": "log10 of the state fluents",
    "log_horizon": "log10 of the horizon",
    "log_dependencies": "log10 of the dependencies between fluents",
    "concurrency": "action fluents set at once in a random action",
    "reward_overlap": "action fluents of a random action that meet in one term of the reward",
    "effect_overlap": "action fluents of a random action that meet in one state fluent",
    "joint_share": "share of the action fluents' effects that need another action fluent too",
    "log_parents": "log10 of the state fluents that each state fluent depends on",
    "random_share": "random fluents for each state fluent",
    "guarded_share": "share of action fluents with preconditions of their own",
    "constraints_per_atom": "constraints that an action fluent shares with others",
}
CHANNELS = ("affects", "constrains", "acts together with")

_LARGEST_FEATURE = 12  # far beyond what can be listed, and small enough for a network
_DECADES = 3  # of density, between white and black


def describe(structure: "Structure") -> np.ndarray:
    """The FEATURES, rounded so that the order of summing leaves no trace."""
    atoms, fluents = structure.atoms, structure.fluents

    def overlap(effects: sparse.csr_array) -> float:
        """The mean over the effects, each weighted by how often it is acted on."""
        active = effects[:, :atoms] @ structure.usage
        return float(active @ active / max(active.sum(), 1e-9))

    edges = structure.transitions.nnz + structure.rewards.nnz
    values = [
        structure.log_actions,
        structure.log_unguarded_actions,
        *np.log10(np.maximum([atoms, fluents, structure.horizon, edges], 1)),
        structure.usage.sum(),
        overlap(structure.rewards),
        overlap(structure.transitions),
        structure.joint_links
        / max(structure.transitions[:, :atoms].nnz + structure.rewards[:, :atoms].nnz, 1),
        np.log10(max(structure.transitions[:, atoms:].nnz / max(fluents, 1), 1)),
        structure.random_fluents / max(fluents, 1),
        np.count_nonzero(structure.guards.sum(axis=1)) / max(atoms, 1),
        structure.constraints[:, :atoms].nnz / max(atoms, 1),
    ]
    return np.round(np.minimum(values, _LARGEST_FEATURE) + 1e-7, 3).astype(np.float32)


@dataclass(frozen=True)
class StructureImage:
    """A matrix whose rows and columns are the action fluents, then the state fluents, then the reward.

    A pixel is the density of links from its row's fluents to its column's, with a channel for each of
    CHANNELS. Beside the image go the FEATURES, since the scaling hides sizes.
    """

    name: ClassVar[str] = "structure"
    extra_count: ClassVar[int] = len(FEATURES)

    size: int = 64

    @property
    def image_shape(self) -> tuple[int, int, int]:
        return len(CHANNELS), self.size, self.size

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "size": self.size}

    def render(self, group: "RddlProblem", rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        image, extras = _drawn(group.structure, self.size)
        return image[None].repeat(len(rows), 0), extras[None].repeat(len(rows), 0)


def bands(size: int) -> tuple[int, int]:
    """Where the action fluents' pixels end, and where the state fluents' do."""
    return size // 2, size - size // 8


@lru_cache(4096)
def _drawn(structure: "Structure", size: int) -> tuple[np.ndarray, np.ndarray]:
    atoms, reward_band = structure.atoms, slice(bands(size)[1], None)
    pixels = _pooling(structure, size)

    def together(readers: sparse.csr_array) -> np.ndarray:
        """How many readers two different fluents share."""
        pooled = readers @ pixels
        return pooled.T @ pooled - pixels.T @ (readers.sum(axis=0)[:, None] * pixels)

    affects = (structure.transitions @ pixels).T @ pixels[atoms:]
    affects[:, reward_band] = ((structure.rewards.sum(axis=0) > 0) @ pixels)[:, None]
    constrains = together(structure.constraints) + (structure.guards @ pixels).T @ pixels[:atoms]
    densities = np.stack(
        [affects, constrains, together(structure.transitions) + together(structure.rewards)], -1
    )
    shades = 1 + np.log10(densities.clip(10.0**-_DECADES, 1)) / _DECADES
    return np.rint(shades * 255).astype(np.uint8), describe(structure)


def _pooling(structure: "Structure", size: int) -> np.ndarray:
    """[atoms and fluents, size]: each one's share in each pixel.

    They are sorted by their numbers of links. Those that tie share their pixels equally, so no order remains.
    """
    read_by = (structure.transitions, structure.rewards, structure.constraints, structure.guards)
    reads = np.concatenate([structure.guards.sum(axis=1), structure.transitions.sum(axis=1)])
    degrees = np.stack([*(matrix.sum(axis=0) for matrix in read_by), reads], axis=1)
    shares, (middle, end) = np.zeros((len(degrees), size)), bands(size)
    for members, band in (
        (slice(structure.atoms), slice(middle)),
        (slice(structure.atoms, None), slice(middle, end)),
    ):
        if count := len(degrees[members]):
            _, which, sizes = np.unique(-degrees[members], axis=0, return_inverse=True, return_counts=True)
            borders = np.linspace(0, count, len(range(size)[band]) + 1)
            covered = (borders - (np.cumsum(sizes) - sizes)[:, None]).clip(0, sizes[:, None])
            shares[members, band] = (np.diff(covered) / sizes[:, None] / borders[1])[which.ravel()]
    return shares
