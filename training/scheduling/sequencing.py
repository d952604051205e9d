"""The sequence of runs with the least expected penalised time on weighted examples. Times are shares of the cutoff.

An example stands for problems like it, so its run time is blurred into a log-logistic distribution. Without that,
limits would sit just above the times that happened to be recorded. What falls past the cutoff is mirrored back, since
cutting it off would undervalue a run's last seconds. A timeout says only that the time is past the cutoff.
"""

from collections.abc import Sequence

import numpy as np

from selector.scenario.schedule import Run
from selector.training.lazy_kernels import across, inlined, kernel

MOST_RUNS = 8
_SHORT = [0, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01]
LIMITS = np.array([*_SHORT, 0.02, 0.04, 0.07, 0.11, 0.17, 0.25, 0.33, 0.42, 0.5, 0.7, 1])
"""The limits that are tried. The longest run takes what the others leave."""
SHARPNESS = 1.5  # half of the blur lies within a factor of about two
_LEAST_GAIN = 0.003  # the share of the expected penalised time that one more run must save


def shares_of(costs: np.ndarray, cutoff: float, penalty: float) -> np.ndarray:
    """Penalised seconds as `best_runs` takes them. Under PAR1 a timeout would pass for a run that just fits."""
    return np.where(costs < penalty * cutoff, costs / cutoff, np.inf)


def rounded(seconds: float) -> float:
    return float(f"{seconds:.3g}")


def named_runs(names: Sequence[str], solvers: np.ndarray, seconds: np.ndarray, total: float) -> list[Run]:
    """Rounded limits, but for the last, which takes what is left of `total`."""
    limits = [rounded(limit) for limit in seconds[:-1]]
    limits.append(max(total - sum(limits), 0.0))
    return [Run(names[solver], limit) for solver, limit in zip(solvers, limits, strict=True)]


@kernel(lambda times, *_: 2 * len(LIMITS) * times.size)
def survival(times: np.ndarray, weights: np.ndarray, sharpness: float) -> np.ndarray:
    """[solvers, LIMITS, examples + 1]: the chance that a run is still going at a limit, and last its mean."""
    examples, solvers = times.shape
    going = np.ones((solvers, len(LIMITS), examples + 1), np.float32)
    powers = LIMITS**sharpness
    for solver in range(solvers):
        for example in range(examples):
            if times[example, solver] <= 1:
                power = max(times[example, solver], 1e-9) ** sharpness
                for point in range(1, len(LIMITS)):
                    chance = power / (power + powers[point]) - 1 + 1 / (1 + power * powers[point])
                    going[solver, point, example] = max(chance, 1e-12)  # a restart divides by it
        for point in range(len(LIMITS)):
            total = 0.0
            for example in range(examples):
                total += float(weights[example] * going[solver, point, example])
            going[solver, point, examples] = total / (1 - float(weights[examples]))
    return going


@kernel(lambda going, solvers, *_: 200 * len(solvers))
def still_going(going: np.ndarray, solvers: np.ndarray, limits: np.ndarray, time_counts: float) -> np.ndarray:
    """For each example: the chance that all these runs fail, plus `time_counts` times their expected time."""
    result, spent = np.ones(going.shape[2]), np.zeros(going.shape[2])
    for run in range(len(solvers)):
        solver, longest = solvers[run], True
        for later in range(run + 1, len(solvers)):
            longest &= solvers[later] != solver
        point, part = _between(limits[run])
        for k in across(len(result)):
            for step in range(point + 1):
                width = min(LIMITS[step + 1], limits[run]) - LIMITS[step]
                spent[k] += result[k] * width * (going[solver, step, k] + going[solver, step + 1, k]) / 2
            if longest:
                result[k] *= _at(going, solver, point, part, k)
    for k in across(len(result)):
        result[k] += time_counts * spent[k]
    return result


@kernel(lambda going, *_: 8000 * len(going))
def search(
    going: np.ndarray, weights: np.ndarray, budget: float, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Steepest descent from no runs: add a run, drop or move one, or change its solver or its limit."""
    portfolio, points, examples = going.shape
    taken = np.zeros_like(going)  # the expected length of a run with each limit
    for solver in range(portfolio):
        for point in range(1, points):
            half = np.float32((LIMITS[point] - LIMITS[point - 1]) / 2)
            for k in across(examples):
                area = half * (going[solver, point - 1, k] + going[solver, point, k])
                taken[solver, point, k] = taken[solver, point - 1, k] + area
    work = np.empty((2, examples), np.float32)
    runs, trial, best = np.zeros((MOST_RUNS, 2)), np.zeros((MOST_RUNS, 2)), np.zeros((MOST_RUNS, 2))
    count, best_count, least = 0, 0, np.inf
    while True:
        before = least
        additions = portfolio * (points - 2) if count < MOST_RUNS else 0
        changes = portfolio + points - 2 + count + 1
        for move in range(additions + count * changes if count else portfolio):
            _copy(runs, trial)
            if count == 0:
                trial[0, 0], trial[0, 1], length = move, budget, 1
            elif move < additions:
                length = _add(trial, count, move // (points - 2), LIMITS[1 + move % (points - 2)])
            else:
                run, change = divmod(move - additions, changes)
                length = _change(trial, count, run, change, portfolio)
            if length:
                cost = _expected(going, taken, weights, trial, length, penalty - budget, work) * (
                    1 + _LEAST_GAIN * length
                )
                if cost < least * (1 - 1e-5):
                    least, best_count = cost, length
                    _copy(trial, best)
        if not least < before:
            return runs[:count, 0].astype(np.int64), runs[:count, 1].copy()
        count = best_count
        _copy(best, runs)


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for run in range(MOST_RUNS):
        target[run, 0], target[run, 1] = source[run, 0], source[run, 1]


@inlined
def _move(runs: np.ndarray, source: int, target: int) -> None:
    solver, limit = runs[source, 0], runs[source, 1]
    step = 1 if target > source else -1
    for run in range(source, target, step):
        runs[run, 0], runs[run, 1] = runs[run + step, 0], runs[run + step, 1]
    runs[target, 0], runs[target, 1] = solver, limit


@inlined
def _charge(runs: np.ndarray, count: int, spared: int, time: float) -> bool:
    """Take `time` from the longest run but `spared`, if it has that much."""
    longest = -1
    for run in range(count):
        if run != spared and (longest < 0 or runs[run, 1] > runs[longest, 1]):
            longest = run
    if longest < 0 or runs[longest, 1] - time < LIMITS[1]:
        return False
    runs[longest, 1] -= time
    return True


@inlined
def _add(runs: np.ndarray, count: int, solver: int, limit: float) -> int:
    """Put a run before the first longer one. Like `_change`, gives the new count, or 0 if it can't be done."""
    if not _charge(runs, count, -1, limit):
        return 0
    place = 0
    while place < count and runs[place, 1] <= limit:
        place += 1
    runs[count, 0], runs[count, 1] = solver, limit
    _move(runs, count, place)
    return count + 1


@inlined
def _change(runs: np.ndarray, count: int, run: int, change: int, portfolio: int) -> int:
    """`change` numbers the solvers, then the limits, then the places, and last the run's removal."""
    if change < portfolio:
        runs[run, 0] = change
        return count
    change -= portfolio
    if change < len(LIMITS) - 2:
        extra = LIMITS[change + 1] - runs[run, 1]
        runs[run, 1] += extra
        return count if _charge(runs, count, run, extra) else 0
    change -= len(LIMITS) - 2
    if change < count:
        _move(runs, run, change)
        return count
    _charge(runs, count, run, -runs[run, 1])
    _move(runs, run, count - 1)
    return count - 1


@inlined
def _between(limit: float) -> tuple[int, np.float32]:
    point = 0
    while point < len(LIMITS) - 2 and LIMITS[point + 1] <= limit:
        point += 1
    return point, np.float32((limit - LIMITS[point]) / (LIMITS[point + 1] - LIMITS[point]))


@inlined
def _at(curves: np.ndarray, solver: int, point: int, part: np.float32, k: int) -> np.float32:
    return curves[solver, point, k] + part * (curves[solver, point + 1, k] - curves[solver, point, k])


@inlined
def _expected(
    going: np.ndarray,
    taken: np.ndarray,
    weights: np.ndarray,
    runs: np.ndarray,
    count: int,
    lateness: float,
    work: np.ndarray,
) -> float:
    unsolved, spent = work[0], work[1]
    for k in across(len(weights)):
        unsolved[k], spent[k] = weights[k], 0
    for run in range(count):
        solver, tried = int(runs[run, 0]), 0.0
        for earlier in range(run):
            if runs[earlier, 0] == solver:
                tried = runs[earlier, 1]
        if tried >= runs[run, 1]:
            return np.inf
        point, part = _between(runs[run, 1])
        if tried == 0:
            for k in across(len(weights)):
                spent[k] += unsolved[k] * _at(taken, solver, point, part, k)
                unsolved[k] *= _at(going, solver, point, part, k)
        else:  # a solver starts afresh, and is known to need longer than it had before
            old_point, old_part = _between(tried)
            for k in across(len(weights)):
                share = unsolved[k] / _at(going, solver, old_point, old_part, k)
                further = _at(taken, solver, point, part, k) - _at(taken, solver, old_point, old_part, k)
                spent[k] += unsolved[k] * np.float32(tried) + share * further
                unsolved[k] = share * _at(going, solver, point, part, k)
    for k in across(len(weights)):
        spent[k] += np.float32(lateness) * unsolved[k]
    return _sum_in_place(spent)


@inlined
def _sum_in_place(values: np.ndarray) -> float:
    """Adding one half to the other can use vector instructions, which a running total can't."""
    while len(values) > 64:
        upper = values[(len(values) + 1) // 2 :]
        values = values[: len(values) - len(upper)]
        for k in across(len(upper)):
            values[k] += upper[k]
    total = 0.0
    for value in values:
        total += float(value)
    return total
