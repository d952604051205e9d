"""Quick tours and bounds on a symmetric matrix of distances."""

import numpy as np

from selector.search.jit import kernel


@kernel
def spanning_tree(distances: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Each city's parent, by Prim's method. City 0 is the root."""
    count = len(distances)
    parents, nearest, outside = np.zeros(count, np.int64), np.full(count, np.inf), np.arange(count)
    last = 0
    for left in range(count - 1, 0, -1):
        best = 1
        for place in range(1, left + 1):
            city = outside[place]
            length = distances[last, city] + penalties[last] + penalties[city]
            if length < nearest[city]:
                nearest[city], parents[city] = length, last
            if nearest[city] < nearest[outside[best]]:
                best = place
        last, outside[best] = outside[best], outside[left]
    return parents


@kernel
def nearest_neighbour_tour(distances: np.ndarray, start: int) -> np.ndarray:
    tour = np.arange(len(distances))
    tour[0], tour[start] = start, 0
    for step in range(1, len(tour)):
        row, best = distances[tour[step - 1]], step
        for place in range(step, len(tour)):
            if row[tour[place]] < row[tour[best]]:
                best = place
        tour[step], tour[best] = tour[best], tour[step]
    return tour


@kernel
def two_opt(distances: np.ndarray, tour: np.ndarray) -> int:
    """Improves the tour in place, and counts the moves."""
    count, moves, before = len(tour), 0, -1
    while moves > before:
        before = moves
        for i in range(count - 2):
            for j in range(i + 2, count):
                a, b, c, d = tour[i], tour[i + 1], tour[j], tour[j + 1 if j + 1 < count else 0]
                if distances[a, c] + distances[b, d] < distances[a, b] + distances[c, d] - 1e-9:
                    for k in range((j - i) // 2):
                        tour[i + 1 + k], tour[j - k] = tour[j - k], tour[i + 1 + k]
                    moves += 1
    return moves


def held_karp(distances: np.ndarray, upper: float, steps: int = 25) -> tuple[float, np.ndarray]:
    """A lower bound on a tour's length by subgradient ascent, and the degrees in its last tree."""
    count = len(distances)
    penalties, bound = np.zeros(count), 0.0
    for step in range(steps):
        parents = spanning_tree(distances, penalties)
        degrees = np.bincount(parents[1:], minlength=count) + (np.arange(count) > 0)
        # A tour also has a second edge at this leaf, which is no shorter than the leaf's second shortest.
        leaf = np.flatnonzero(degrees[1:] == 1)[0] + 1
        others = distances[leaf] + penalties
        others[[leaf, parents[leaf]]] = np.inf
        degrees[[leaf, second := others.argmin()]] += 1
        length = distances[np.arange(1, count), parents[1:]].sum() + distances[leaf, second]
        bound = max(bound, value := length + penalties @ (excess := degrees - 2))
        penalties += 0.9**step * (upper - value) / max(excess @ excess, 1) * excess
    return bound, degrees
