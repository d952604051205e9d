"""Decision trees as arrays: those that find a problem's neighbours, and those whose leaves add up."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from typing import TypeVar

import numpy as np

from selector.training.extra_trees import OUTPUTS, goes_right, grow
from selector.training.lazy_kernels import kernel

_SHARE_TRIED = 1 / 3
# These bound a tree's time and size, whatever the table's.
ROWS_A_TREE = 32_768
_MOST_LEAVES = 2048
MOST_TRIED = 48
_ROWS_AT_ONCE = 1024
_TREES_AT_ONCE = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Forest:
    """All trees' nodes end to end, as `extra_trees.grow` gives them. `members` lists the examples in each leaf.

    A forest `of_nodes` has no examples, and keeps each leaf's value in place of a threshold.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_right: np.ndarray
    left: np.ndarray
    members: np.ndarray

    @classmethod
    def of_nodes(
        cls, roots: np.ndarray, feature: np.ndarray, value: np.ndarray, children: np.ndarray
    ) -> "Forest":
        """From nodes in any order that has parents first. A leaf's feature is negative. `children` is [nodes, 2]."""
        inner = feature >= 0
        order = np.concatenate([roots, children[inner].ravel()])  # which puts siblings side by side
        left = np.where(inner, len(roots) + 2 * (inner.cumsum() - 1), 0)
        return cls(
            np.arange(len(roots), dtype=np.int32),
            np.maximum(feature, -1)[order].astype(np.int32),
            value[order].astype(np.float64),
            np.zeros(len(order), bool),
            left[order].astype(np.int32),
            np.zeros(1, np.int32),
        )

    @classmethod
    def of_trees(cls, trees: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> "Forest":
        """Each as `of_nodes` takes it, with its root first."""
        sizes = [len(feature) for feature, _, _ in trees]
        roots, (feature, value, children) = (
            np.cumsum([0, *sizes[:-1]]),
            map(np.concatenate, zip(*trees, strict=True)),
        )
        return cls.of_nodes(roots, feature, value, children + np.repeat(roots, sizes)[:, None])

    @classmethod
    def among(cls, tensors: Mapping[str, np.ndarray], prefix: str = "") -> "Forest":
        return cls(*(tensors[prefix + field.name] for field in fields(cls)))

    def sums(self, features: np.ndarray, outputs: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """[n, len(starts)]: each tree adds its leaf's value to its own one of `outputs`."""
        if self.feature.max() >= features.shape[1] or not 0 <= outputs.min() <= outputs.max() < len(starts):
            raise ValueError("the trees don't fit their features or outputs")
        sums = np.tile(starts.astype(np.float64), (len(features), 1))
        for first in range(0, len(features), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            _add_leaves(
                self.leaves(features[rows]), self.threshold, outputs.reshape(len(self.roots)), sums[rows]
            )
        return sums

    def leaves(self, features: np.ndarray) -> np.ndarray:
        """[n, trees]: the node at which each problem ends."""
        return _descend(
            _bounded(features), self.roots, self.feature, self.threshold, self.missing_right, self.left
        )

    def means(self, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        """[n, outputs]: the mean of the examples' `values`, each weighted by its resemblance."""
        return _means(self.leaves(features), self.feature, self.left, self.members, values)

    def neighbours(self, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The examples that share one problem's leaves, once for each leaf, with weights that add up to 1."""
        sizes = -self.feature[leaves]
        places = np.arange(sizes.sum()) + np.repeat(self.left[leaves] - (sizes.cumsum() - sizes), sizes)
        return self.members[places], np.repeat(1 / sizes / len(leaves), sizes)

    def averaged(self, values: np.ndarray) -> tuple["Forest", np.ndarray]:
        """A forest and values with the same `means`, in which each leaf holds one example: the mean of its own."""
        leaves = np.flatnonzero(self.feature < 0).astype(np.int32)
        members, left = np.arange(len(leaves), dtype=np.int32), self.left.copy()
        left[leaves] = members
        forest = replace(self, feature=np.maximum(self.feature, -1), left=left, members=members)
        return forest, _means(leaves[:, None], self.feature, self.left, self.members, values)

    def with_leaf_values(self, targets: np.ndarray, views: np.ndarray) -> "Forest":
        """As `of_nodes` gives it: each leaf keeps the mean of what its tree was grown on, and no examples."""
        value, is_leaf = self.threshold.copy(), self.feature < 0
        for first, end, view in zip(self.roots, [*self.roots[1:], len(value)], views, strict=True):
            leaves = (first + np.flatnonzero(is_leaf[first:end])).astype(np.int32)
            column = np.einsum("ij,j->i", targets, view)[:, None]
            value[leaves] = _means(leaves[:, None], self.feature, self.left, self.members, column)[:, 0]
        feature, left = np.maximum(self.feature, -1), self.left * ~is_leaf
        return replace(self, feature=feature, threshold=value, left=left, members=np.zeros(1, np.int32))

    def tensors(self, prefix: str = "") -> dict[str, np.ndarray]:
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    def is_sound(self, features: int, examples: int) -> bool:
        """Whether every descent ends, and no kernel reads outside an array."""
        nodes = self.feature.size
        expected = [
            (self.roots, np.int32, self.roots.size),
            (self.feature, np.int32, nodes),
            (self.threshold, np.float64, nodes),
            (self.missing_right, np.bool_, nodes),
            (self.left, np.int32, nodes),
            (self.members, np.int32, self.members.size),
        ]
        if any(array.dtype != kind or array.shape != (size,) for array, kind, size in expected):
            return False
        inner, left = self.feature >= 0, self.left.astype(np.int64)
        return bool(
            self.roots.size
            and np.all((self.roots >= 0) & (self.roots < nodes))
            and np.all(self.feature < features)
            and np.all((left[inner] > np.flatnonzero(inner)) & (left[inner] < nodes - 1))
            and np.all((left[~inner] >= 0) & (left[~inner] - self.feature[~inner] <= self.members.size))
            and np.all((self.members >= 0) & (self.members < examples))
        )


def grow_forest(
    features: np.ndarray,
    targets: np.ndarray,
    trees: int,
    seed: int,
    leaf: int = 2,
    views: np.ndarray | None = None,
    most_tried: int = MOST_TRIED,
) -> Forest:
    """Trees whose leaves hold `leaf` rows or more with like `targets`, or with like sums of them by the tree's row of
    `views`. Each has its own seed, so threads change nothing.
    """
    columns, targets = _bounded(features.T), np.ascontiguousarray(targets, np.float32)
    sample = min(len(targets), ROWS_A_TREE)
    smallest_leaf = max(leaf, sample // _MOST_LEAVES)
    tries = min(max(round(len(columns) * _SHARE_TRIED), 1), most_tried)

    def one(tree: int) -> tuple[np.ndarray, ...]:
        random = np.random.default_rng([seed, tree])
        rows = np.sort(random.choice(len(targets), sample, replace=False)).astype(np.int32)
        outputs = targets[rows]
        if views is not None:
            outputs = np.einsum("ij,j->i", outputs, views[tree].astype(np.float32))[:, None]
        if outputs.shape[1] > OUTPUTS:  # a random projection nearly keeps squared errors
            signs = random.choice(np.array([-1, 1], np.float32), (outputs.shape[1], OUTPUTS))
            outputs = np.einsum("ij,jk->ik", outputs, signs)  # BLAS might round by its number of threads
        outputs = np.pad(outputs, ((0, 0), (0, OUTPUTS - outputs.shape[1])))
        feature, threshold, missing_right, left, order = grow(
            columns.take(rows, 1), outputs, tries, smallest_leaf, random.integers(2**63)
        )
        return (
            feature,
            threshold,
            missing_right,
            np.where(feature < 0, left + tree * sample, left),
            rows[order],
        )

    grown = list(in_threads(one, range(trees)))
    sizes = [len(nodes[0]) for nodes in grown]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    feature, threshold, missing_right, left, members = map(np.concatenate, zip(*grown, strict=True))
    return Forest(
        roots, feature, threshold, missing_right, left + np.repeat(roots, sizes) * (feature >= 0), members
    )


def merged(examples: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each example once, in order."""
    sums = np.bincount(examples, weights)
    return (distinct := np.flatnonzero(sums)), sums[distinct]


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    if len(items := list(items)) == 1:  # starting a thread would take longer than one answer
        yield function(items[0])
        return
    from selector.search.jit import THREADS

    with ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(function, items)


def _bounded(values: np.ndarray) -> np.ndarray:
    """A copy in which every difference is finite."""
    copy, largest = np.array(values, np.float64, order="C"), np.finfo(np.float64).max / 2
    return copy.clip(-largest, largest, out=copy)


@kernel(lambda features, roots, *_: 20 * len(features) * len(roots))
def _descend(
    features: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_right: np.ndarray,
    left: np.ndarray,
) -> np.ndarray:
    leaves = np.empty((len(features), len(roots)), np.int32)
    # Several trees go down together, so that the waits for their nodes overlap.
    for first in range(0, len(roots), _TREES_AT_ONCE):
        last = min(first + _TREES_AT_ONCE, len(roots))
        for row in range(len(features)):
            for tree in range(first, last):
                leaves[row, tree] = roots[tree]
            going = True
            while going:
                going = False
                for tree in range(first, last):
                    node = leaves[row, tree]
                    column = feature[node]
                    if column >= 0:
                        right = goes_right(features[row, column], threshold[node], missing_right[node])
                        leaves[row, tree], going = left[node] + right, True
    return leaves


@kernel(lambda leaves, feature, left, members, values: -feature[leaves].sum() * values.shape[1])
def _means(
    leaves: np.ndarray, feature: np.ndarray, left: np.ndarray, members: np.ndarray, values: np.ndarray
) -> np.ndarray:
    means = np.zeros((len(leaves), values.shape[1]))
    for row in range(len(leaves)):
        for leaf in leaves[row]:
            weight = -1 / feature[leaf] / leaves.shape[1]
            for place in range(left[leaf], left[leaf] - feature[leaf]):
                for output in range(values.shape[1]):
                    means[row, output] += weight * values[members[place], output]
    return means


@kernel(lambda leaves, *_: leaves.size)
def _add_leaves(leaves: np.ndarray, value: np.ndarray, outputs: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(leaves)):
        for tree in range(len(outputs)):
            sums[row, outputs[tree]] += value[leaves[row, tree]]
