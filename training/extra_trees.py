"""Growing one extremely randomised tree on many targets at once."""

import numpy as np

from selector.training.lazy_kernels import inlined, kernel

OUTPUTS = 16  # a constant, so that a row's targets are added in one or two instructions


@inlined
def goes_right(value: float, threshold: float, missing_right: bool) -> bool:
    return (value > threshold) | (missing_right & (value != value))


@inlined
def _uniform(state: np.ndarray) -> float:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state[0] >> np.uint64(11)) / 2.0**53


@inlined
def _draw_threshold(values: np.ndarray, rows: np.ndarray, state: np.ndarray) -> tuple[float, bool]:
    """A point between two rows' values, so that a feature's scale and outliers don't matter. NaN if all agree."""
    one = values[rows[int(_uniform(state) * len(rows))]]
    start = int(_uniform(state) * len(rows))
    for step in range(start - len(rows), start):
        other = values[rows[step]]
        if (one != one) != (other != other):
            return np.inf, True  # the missing from the rest
        if one < other or other < one:
            return one + _uniform(state) * (other - one), _uniform(state) < 0.5
    return np.nan, False


@kernel()
def grow(
    columns: np.ndarray, targets: np.ndarray, tries: int, smallest_leaf: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Split by the best of `tries` random cuts, by squared error. `columns` is [features, n], `targets` [n, OUTPUTS].

    Gives each node's feature, threshold, side for missing values and left child (the right one follows it), and
    then the rows in the leaves' order. A leaf's feature is minus its size, and its child the place of its first row.
    """
    count = len(targets)
    most = 2 * max(count // smallest_leaf, 1)
    feature, left = np.zeros(most, np.int32), np.zeros(most, np.int32)
    threshold, missing_right = np.zeros(most), np.zeros(most, np.bool_)
    spans = np.zeros((most, 2), np.int32)
    order, chosen = np.arange(count).astype(np.uint32), np.empty((2, count), np.uint32)
    shuffled = np.arange(len(columns))
    state = np.full(1, seed, np.uint64)
    total, part = np.empty(OUTPUTS, np.float32), np.empty(OUTPUTS, np.float32)
    spans[0, 1], node, nodes = count, -1, 1
    while node + 1 < nodes:
        node += 1
        first, end = spans[node, 0], spans[node, 1]
        rows, size = order[first:end], end - first
        feature[node], left[node] = -size, first
        if size < 2 * smallest_leaf:
            continue
        _add_up(targets, rows, total)
        best, tried = 1e-10, 0
        for drawn in range(len(columns)):
            other = drawn + int(_uniform(state) * (len(columns) - drawn))
            shuffled[drawn], shuffled[other] = shuffled[other], shuffled[drawn]
            values = columns[shuffled[drawn]]
            cut, side = _draw_threshold(values, rows, state)
            if cut != cut:
                continue
            right, missing = 0, 0
            for place in range(size):
                row = rows[np.uint32(place)]
                chosen[0, np.uint32(right)] = chosen[1, np.uint32(place - right)] = row
                value = values[row]
                right += goes_right(value, cut, side)
                missing += value != value
            fewer = min(right, size - right)
            if fewer < smallest_leaf:
                continue
            _add_up(targets, chosen[int(fewer < right), :fewer], part)
            gain, share = 0.0, fewer / size
            for output in range(OUTPUTS):
                gain += (part[output] - total[output] * share) ** 2
            gain *= size / (right * (size - right))
            if gain > best:
                best, feature[node], threshold[node] = gain, shuffled[drawn], cut
                missing_right[node] = side if missing else 2 * right > size
            tried += 1
            if tried == tries:
                break
        if feature[node] >= 0:
            values, middle = columns[feature[node]], 0
            for place in range(size):
                if not goes_right(values[rows[place]], threshold[node], missing_right[node]):
                    rows[middle], rows[place] = rows[place], rows[middle]
                    middle += 1
            left[node] = nodes
            spans[nodes, 0], spans[nodes, 1] = first, first + middle
            spans[nodes + 1, 0], spans[nodes + 1, 1] = first + middle, end
            nodes += 2
    return feature[:nodes], threshold[:nodes], missing_right[:nodes], left[:nodes], order


@inlined
def _add_up(targets: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    for output in range(OUTPUTS):
        total[output] = 0
    for row in rows:
        for output in range(OUTPUTS):
            total[output] += targets[row, output]
