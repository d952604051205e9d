"""What comes before the choice: short runs of quick solvers, then feature steps. Times are shares of the cutoff."""

import numpy as np

from selector.scenario.descriptions import PRESOLVED, RunTable, Schedule
from selector.training.scheduling.sequencing import LIMITS, PENALTY, rounded
from selector.training.scheduling.steps import with_requirements

_MOST_STEP_SETS = 4
_NEGLIGIBLE = 0.005  # of the gap between the best single solver and the oracle
_MOST_PRESOLVERS = 3
_MARGIN = 1.5  # a limit just above the recorded times would miss the next problem
_PRESOLVING_LIMITS = LIMITS[(LIMITS > 0) & (LIMITS < 0.1)]


def step_sets(table: RunTable) -> list[tuple[str, ...]]:
    """The sets of steps worth trying, dearest first: the cheapest steps, at half the last set's price or less."""
    problems, times = table.descriptions, _times(table)
    alone = np.where(times <= 1, times, PENALTY)
    best = times.min(axis=1)
    negligible = _NEGLIGIBLE * (alone.mean(axis=0).min() - alone.min(axis=1).mean())

    def price(steps: tuple[str, ...]) -> float:
        return float(np.mean(_price(_through(table, steps)[0], best) * (best <= 1)))

    names = [step.name for step in problems.steps if step.provides]
    names.sort(key=lambda name: price(with_requirements(problems, [name])))
    sets, last = [], np.inf
    for count in range(len(names), 0, -1):
        steps = with_requirements(problems, names[:count])
        if (cost := price(steps)) <= last / 2 and last > negligible:
            sets.append(steps)
            last = cost
    kept = np.unique(np.linspace(0, len(sets) - 1, min(len(sets), _MOST_STEP_SETS)).round().astype(int))
    return [sets[place] for place in kept] or [()]


def presolving(table: RunTable, steps: tuple[str, ...]) -> Schedule:
    """Short runs that save more of the steps' time than they take. Other short runs are chosen after the steps."""
    assert table.cutoff is not None
    times = _times(table)
    best = times.min(axis=1)
    delay, presolved = _through(table, steps)
    otherwise = np.where(presolved & (delay <= 1), delay, _price(delay, best) + best)
    waiting = np.isfinite(otherwise)
    runs: Schedule = []
    for _ in range(_MOST_PRESOLVERS):
        savings = otherwise[waiting, None] - times[waiting]
        gains = np.array(
            [
                np.where(times[waiting] <= limit / _MARGIN, savings, -_price(limit, best)).sum(axis=0)
                for limit in _PRESOLVING_LIMITS
            ]
        )
        point, solver = np.unravel_index(gains.argmax(), gains.shape)
        if gains[point, solver] <= 0:
            break
        runs.append((table.solvers[solver], rounded(_PRESOLVING_LIMITS[point] * table.cutoff)))
        waiting &= times[:, solver] > _PRESOLVING_LIMITS[point]
    return sorted(runs, key=lambda run: run[1])


def _times(table: RunTable) -> np.ndarray:
    assert table.cutoff is not None
    return np.where(table.costs <= table.cutoff, table.costs / table.cutoff, np.inf)


def _through(table: RunTable, steps: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The time that the steps take on each problem, and whether one of them solves it."""
    problems = table.descriptions
    columns = {step.name: column for column, step in enumerate(problems.steps)}
    delay, presolved = np.zeros(len(table)), np.zeros(len(table), bool)
    for name in steps:
        delay += np.where(presolved, 0, problems.step_seconds[:, columns[name]]) / table.cutoff
        presolved |= problems.step_status[:, columns[name]] == PRESOLVED
    return delay, presolved


def _price(delay: np.ndarray | float, best: np.ndarray) -> np.ndarray:
    """A delay's cost in PAR10: itself, and the penalty on the share of `best` times that no longer fit."""
    delay = np.minimum(delay, 1)
    solved = best[best <= 1]
    left = np.array([0, 0.01, 0.1, 0.5, 1])  # few points, since the times near the cutoff are few
    lost = [1, *(np.sum(solved > time) / max(len(solved), 1) for time in left[1:])]
    return delay + (PENALTY - 1) * np.interp(1 - delay, left, lost)
