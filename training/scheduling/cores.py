"""Runs for each of several cores, of which the first to answer ends them all."""

from collections.abc import Sequence

import numpy as np

from selector.scenario.schedule import Entry, Run, Schedule
from selector.training.scheduling.sequencing import SHARPNESS, named_runs, search, still_going, survival

Runs = tuple[np.ndarray, np.ndarray]
"""Solvers, and their limits as shares of the cutoff."""
_USUAL_EXAMPLES, _SHARPNESSES, _SHARPER = 5, (0.8, 5.0), (4.5, 18.0)
_SWEEPS = 2
_MISFIT = 3  # standard errors


def best_runs(
    times: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    budget: float = 1.0,
    independence: float = 0.0,
    cores: int = 1,
    sharpness: float | None = None,
) -> list[Runs]:
    """For each core that has a solver. `times` is [examples, solvers], and over 1 for a timeout, which costs `penalty`.

    A few examples show poorly which solvers fail together. So one more is added, with `independence` times their
    weight, on which each solver does as it does on average, whatever the others do.
    """
    weights = weights * (times.min(axis=1) <= 1)
    if not weights.any() or 1 < times.shape[1] <= cores:
        return [(np.array([solver]), np.full(1, budget)) for solver in range(min(cores, times.shape[1]))]
    times, weights = np.ascontiguousarray(times, np.float64), weights / weights.sum()
    shares = (np.append(weights, independence) / (1 + independence)).astype(np.float32)
    widest = sharpness or _sharpness(times, weights)
    for tried in (widest, *(x for x in _SHARPER if x > widest)):
        going = survival(times, shares, tried)
        found = _together(going, shares, budget, float(penalty), min(cores, times.shape[1]))
        # Where the recorded times refute the blur, as when all lie just past a limit, it was too wide.
        expected = np.prod([still_going(going, *runs, 0.0)[:-1] for runs in found], axis=0)
        failed = np.all([(times[:, solvers] > limits).all(axis=1) for solvers, limits in found], axis=0)
        if weights @ (failed - expected) <= _MISFIT * np.sqrt(
            weights**2 @ (expected * (1 - expected)) + 1e-6
        ):
            break
    return found


def _sharpness(times: np.ndarray, weights: np.ndarray) -> float:
    """As in any estimate of a density, more examples need less blur. Those on which some solver fails decide."""
    deciding = weights * (times.max(axis=1) > 1)
    deciding = deciding if deciding.any() else weights
    examples = deciding.sum() ** 2 / (deciding**2).sum()
    return float(np.clip(SHARPNESS * np.cbrt(examples / _USUAL_EXAMPLES), *_SHARPNESSES))


def _together(going: np.ndarray, shares: np.ndarray, budget: float, penalty: float, cores: int) -> list[Runs]:
    """Each core in turn serves what the others leave, with solvers that they don't run."""
    if cores == 1:
        return [search(going, shares, budget, penalty)]
    # A solver's expected cost alone, in penalties, is roughly the chance that another core is needed.
    alone = np.array(
        [still_going(going, np.array([x]), np.array([budget]), 1 / penalty) for x in range(len(going))]
    )
    first: list[int] = []
    for _ in range(cores):
        costs = alone @ (shares * alone[first].prod(axis=0))
        costs[first] = np.inf
        first.append(int(costs.argmin()))
    found, left = [(np.array([solver]), np.full(1, budget)) for solver in first], alone[first]
    for sweep in range(_SWEEPS):
        for core in reversed(range(cores)):  # the last was needed least, so it takes the short runs
            others = [x for x in range(cores) if x != core]
            free = np.ones(len(going), bool)
            free[np.concatenate([found[x][0] for x in others])] = False
            needed = shares * left[others].prod(axis=0, dtype=float) + 1e-300
            solvers, limits = search(going[free], (needed / needed.sum()).astype(np.float32), budget, penalty)
            if sweep and np.array_equal(np.flatnonzero(free)[solvers], found[core][0]):
                return found
            found[core] = np.flatnonzero(free)[solvers], limits
            left[core] = still_going(going, *found[core], 1 / penalty)
    return found


def best_set(losses: np.ndarray, weights: np.ndarray, size: int, first: Sequence[int] = ()) -> list[int]:
    """Solvers of which the best counts on each example, added one by one."""
    members = list(first)
    while len(members) < min(size, losses.shape[1]):
        means = weights @ np.minimum(losses, losses[:, members].min(axis=1, keepdims=True, initial=np.inf))
        members.append(
            min(set(range(len(means))) - set(members), key=lambda x: (means[x], weights @ losses[:, x]))
        )
    return members


def on_cores(prefix: Sequence[Entry], runs: Sequence[Sequence[Run]], cores: int) -> Schedule:
    """Every core waits for the steps, and the first runs the presolvers. Spare cores stay idle."""
    steps = [entry for entry in prefix if isinstance(entry, str)]
    busy = [(*(steps if core else prefix), *own) for core, own in enumerate(runs)]
    return Schedule((*busy, *[()] * (cores - len(busy))))


def scheduled(
    names: Sequence[str], prefix: Sequence[Entry], found: Sequence[Runs], cutoff: float, cores: int
) -> Schedule:
    presolving = sum(entry.seconds for entry in prefix if not isinstance(entry, str))
    runs = [
        named_runs(names, solvers, shares * cutoff, cutoff - presolving * (not core))
        for core, (solvers, shares) in enumerate(found)
    ]
    return on_cores(prefix, runs, cores)
