"""Folds for cross-validation that keep related problems together."""

from collections.abc import Sequence

import numpy as np

from selector.common.errors import InputError

DEFAULT_FOLDS = 10


def drawn_folds(together: Sequence[str], sizes: Sequence[int], count: int, seed: int) -> np.ndarray:
    """A fold from 0 for each unit; those with one name in `together` share theirs. There may be fewer than `count`."""
    numbers: dict[str, int] = {}
    member = np.array([numbers.setdefault(name, len(numbers)) for name in together])
    if len(numbers) < 2:
        raise InputError("Folds keep groups whole, so they need two groups or more. Label more.")
    weights = np.bincount(member, sizes)
    order = np.random.default_rng(seed).permutation(len(weights))
    filled, folds = np.zeros(min(count, len(weights))), np.empty(len(weights), int)
    for group in order[np.argsort(-weights[order], kind="stable")]:
        folds[group] = filled.argmin()
        filled[folds[group]] += weights[group]
    return folds[member]
