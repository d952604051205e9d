"""What comes before the choice: presolvers, then feature steps. Times are shares of the cutoff."""

import numpy as np

from selector.scenario.descriptions import PRESOLVED
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Run
from selector.training.scheduling.sequencing import LIMITS, rounded

_MOST_STEP_SETS = 4
_NEGLIGIBLE = 0.005  # of the gap between the best single solver and the virtual best
_MOST_PRESOLVERS = 3
_MARGIN = 1.5  # a limit just above the recorded times would miss the next problem
_PRESOLVING_LIMITS = LIMITS[(LIMITS > 0) & (LIMITS < 0.1)]


def step_sets(scenario: Scenario) -> list[tuple[str, ...]]:
    """The sets of steps worth trying, dearest first: the cheapest steps, at half the last set's price or less."""
    problems, times = scenario.descriptions, _times(scenario)
    alone = np.where(times <= 1, times, scenario.penalty_factor)
    best = times.min(axis=1)
    negligible = _NEGLIGIBLE * (alone.mean(axis=0).min() - alone.min(axis=1).mean())

    def price(steps: tuple[str, ...]) -> float:
        return float(
            np.mean(_price(_through(scenario, steps)[0], best, scenario.penalty_factor) * (best <= 1))
        )

    names = [step.name for step in problems.steps if step.provides]
    names.sort(key=lambda name: price(problems.with_requirements([name])))
    sets, last = [], np.inf
    for count in range(len(names), 0, -1):
        steps = problems.with_requirements(names[:count])
        if (cost := price(steps)) <= last / 2 and last > negligible:
            sets.append(steps)
            last = cost
    kept = np.unique(np.linspace(0, len(sets) - 1, min(len(sets), _MOST_STEP_SETS)).round().astype(int))
    return [sets[place] for place in kept] or [()]


def presolving(scenario: Scenario, steps: tuple[str, ...]) -> list[Run]:
    """Short runs that save more of the steps' time than they take. Other short runs are chosen after the steps."""
    assert scenario.cutoff is not None
    times, penalty = _times(scenario), scenario.penalty_factor
    best = times.min(axis=1)
    delay, presolved = _through(scenario, steps)
    otherwise = np.where(presolved & (delay <= 1), delay, _price(delay, best, penalty) + best)
    waiting = np.isfinite(otherwise)
    runs: list[Run] = []
    for _ in range(_MOST_PRESOLVERS):
        savings = otherwise[waiting, None] - times[waiting]
        gains = np.array(
            [
                np.where(times[waiting] <= limit / _MARGIN, savings, -_price(limit, best, penalty)).sum(
                    axis=0
                )
                for limit in _PRESOLVING_LIMITS
            ]
        )
        point, solver = np.unravel_index(gains.argmax(), gains.shape)
        if gains[point, solver] <= 0:
            break
        runs.append(Run(scenario.solvers[solver], rounded(_PRESOLVING_LIMITS[point] * scenario.cutoff)))
        waiting &= times[:, solver] > _PRESOLVING_LIMITS[point]
    return sorted(runs, key=lambda run: run.seconds)


def _times(scenario: Scenario) -> np.ndarray:
    assert scenario.cutoff is not None
    return scenario.times / scenario.cutoff


def _through(scenario: Scenario, steps: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The time that the steps take on each problem, and whether one of them solves it."""
    problems = scenario.descriptions
    columns = {step.name: column for column, step in enumerate(problems.steps)}
    delay, presolved = np.zeros(len(scenario)), np.zeros(len(scenario), bool)
    for name in steps:
        delay += np.where(presolved, 0, problems.step_seconds[:, columns[name]]) / scenario.cutoff
        presolved |= problems.step_status[:, columns[name]] == PRESOLVED
    return delay, presolved


def _price(delay: np.ndarray | float, best: np.ndarray, penalty: float) -> np.ndarray:
    """A delay's cost: itself, and the penalty on the share of `best` times that no longer fit."""
    delay = np.minimum(delay, 1)
    solved = best[best <= 1]
    left = np.array([0, 0.01, 0.1, 0.5, 1])  # few points, since the times near the cutoff are few
    lost = [1, *(np.sum(solved > time) / max(len(solved), 1) for time in left[1:])]
    return delay + (penalty - 1) * np.interp(1 - delay, left, lost)
