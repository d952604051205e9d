"""Checking the optimal lengths that a scenario states, since every ratio is divided by them.

A search for each of the benchmark's rows would take over an hour. So a large file is checked against bounds,
and only the rows that look wrong are searched, until they show that the file as a whole can't be believed.
"""

import warnings

import numpy as np

from selector.common.wording import quantity
from selector.search.grid.grid import SQRT2, Grid
from selector.search.grid.scenario_file import BUCKET_WIDTH, ScenarioRows
from selector.search.grid.shortest import distances_from, optimal_costs

# Every row is searched if they are this few, or if rows times open cells is at most this.
_SEARCHED_ROWS, _SEARCHED_CELLS = 64, 2_000_000
_LANDMARKS = 2
_MAX_ODD_BUCKETS = 32
_MAX_TYPOS = 2
# How far a right length may be off, as a share and in cells: for 1.414 as a diagonal, and for two decimals.
_ROUNDING = (2e-4, 0.011)
# Within this a length may follow another convention, so it is used as listed, with a warning.
_NEAR_MISS = (0.025, 0.011)
# The set wc3maps512 is off by up to this, and published results divide by its lengths as they are.
_PUBLISHED_ERROR, _PUBLISHED_SIDE = (0.02, 2.0), 512


def true_lengths(grid: Grid, rows: ScenarioRows, origin: object) -> np.ndarray:
    """For solvable rows: the stated lengths, with the unknown and the wrong ones computed."""
    if not grid.ordinary:  # scenarios state lengths for eight moves at uniform cost
        return optimal_costs(grid, rows.starts, rows.goals)
    stated = rows.optimal
    known = np.isfinite(stated) & (stated > 0)
    slack = _PUBLISHED_ERROR if _in_published_form(grid, stated[known]) else _ROUNDING
    across = np.abs(rows.starts - rows.goals)
    too_short = _outside(stated, across.max(axis=1) + (SQRT2 - 1) * across.min(axis=1), np.inf, _ROUNDING)
    exact = np.full(len(stated), np.nan)

    def search(flags: np.ndarray) -> np.ndarray:
        """Says which of all the rows searched so far are wrong."""
        if (new := flags & np.isnan(exact)).any():
            exact[new] = optimal_costs(grid, rows.starts[new], rows.goals[new])
        far = _outside(stated, exact, exact, slack) & _outside(stated, exact, exact, _NEAR_MISS)
        return known & (too_short | far)

    suspect = np.ones_like(known)
    if known.sum() > max(_SEARCHED_ROWS, _SEARCHED_CELLS / (np.count_nonzero(grid.moves) + 1.0)):
        odd = known & (np.abs(stated / BUCKET_WIDTH - rows.buckets - 0.5) > 1)
        suspect = ~known | too_short | _outside(stated, *_bounds(grid, rows, known), slack)
        suspect |= odd & (odd.cumsum() <= _MAX_ODD_BUCKETS)
    wrong = search(suspect)
    if distrusted := wrong.sum() > _MAX_TYPOS:
        wrong = search(np.ones_like(known))
    if (off := wrong if wrong.any() else known & _outside(stated, exact, exact, slack)).any():
        first, replaced = off.argmax(), len(stated) if distrusted else int(wrong.sum())
        outcome = (
            f"Computed lengths are used in {quantity(replaced, 'row')}."
            if replaced
            else "It is close, and used as listed; --recompute-optimal computes all lengths."
        )
        warnings.warn(
            f"{origin}, line {rows.lines[first]}: the stated length is {stated[first]:g}, but the shortest path "
            f"is {exact[first]:.3f} long. {outcome}",
            stacklevel=2,
        )
    return exact if distrusted else np.where(known & ~wrong, stated, exact)


def _in_published_form(grid: Grid, stated: np.ndarray) -> bool:
    """The size and the two decimals of wc3maps512."""
    return grid.width == grid.height == _PUBLISHED_SIDE and np.allclose(
        stated % 1, (stated % 1).round(2), 0, 1e-9
    )


def _outside(
    stated: np.ndarray, low: np.ndarray, high: np.ndarray | float, slack: tuple[float, float]
) -> np.ndarray:
    share, cells = slack
    return (stated < low * (1 - share) - cells) | (stated > high * (1 + share) + cells)


def _bounds(grid: Grid, rows: ScenarioRows, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By the triangle inequality around the starts of a few rows, for which the bounds are exact."""
    starts, goals = grid.cells(rows.starts), grid.cells(rows.goals)
    low, high = np.zeros(len(starts)), np.full(len(starts), SQRT2 * np.count_nonzero(grid.moves))
    by_length = np.flatnonzero(known)[np.argsort(rows.optimal[known], kind="stable")]
    for row in {by_length[(len(by_length) - 1) * (rank + 1) // _LANDMARKS] for rank in range(_LANDMARKS)}:
        field = distances_from(grid, int(starts[row]))
        joined = np.isfinite(field[starts])
        there, back = field[starts[joined]], field[goals[joined]]
        low[joined] = np.maximum(low[joined], np.abs(there - back))
        high[joined] = np.minimum(high[joined], there + back)
    return low, high
