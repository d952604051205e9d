"""Learning a scheduler from a table of runs.

A forest groups the problems on which the solvers differ in the same way. A new problem's neighbours in it give the
joint distribution of all solvers' times, and its schedule is the best for that distribution. Which feature steps
to pay for is settled by cross-validation within the table.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.common.progress import Progress, silent
from selector.scenario.descriptions import PRESOLVED, RunTable, Schedule
from selector.scenario.replay import carry_out, par10, solver_par10
from selector.training.forest import ROWS_A_TREE, grow_forest
from selector.training.scheduling.presolving import presolving, step_sets
from selector.training.scheduling.scheduler import ForestScheduler, load
from selector.training.scheduling.steps import feature_values, provided, with_requirements

__all__ = ["fit", "load"]

_TREES = 400
_FEWEST_TREES = 100  # large tables have large leaves, which need less averaging
_TRIAL_TREES = 50
_TRIAL_ROWS = 3000
_FOLDS = 5
_SPEEDS = (0.7, 0.85, 1.0, 1.2, 1.4)
_CLEARLY = 3  # standard errors
_FEWEST_TO_JUDGE = 30
_SLIGHT = 0.001  # smaller regrets and times count as alike
_PRIOR_ROWS = 10  # this many examples whose features failed weigh as much in the fallback as all the others


def fit(
    table: RunTable, *, seed: int, schedule: bool = True, progress: Progress = silent
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """An architecture that JSON can hold, and tensors, for `load`. Without `schedule`, one solver follows the steps."""
    check_range("The seed", seed, 0)
    if not table.costs.size:
        raise InputError("There are no runs to learn from. Give at least one problem and one solver.")
    if table.cutoff is None and not np.isfinite(table.costs).all():
        raise InputError("Without a cutoff, every run needs a finite result. Give a cutoff.")
    shares_time = schedule and table.cutoff is not None
    problems = table.descriptions
    if table.cutoff is None:
        steps = with_requirements(problems, [step.name for step in problems.steps if step.provides])
    else:
        steps = _paying_steps(table, shares_time, seed, progress)
    trees = int(np.clip(_FEWEST_TREES * ROWS_A_TREE / 4 / len(table), _FEWEST_TREES, _TREES))
    scheduler = _fit_with(table, steps, shares_time, trees, seed, progress)
    return (scheduler if shares_time else _without_examples(scheduler)).stored()


def _paying_steps(table: RunTable, shares_time: bool, seed: int, progress: Progress) -> tuple[str, ...]:
    """The set of steps, perhaps none, that does best on families that its forest has not seen."""
    random = np.random.default_rng(seed)
    sample = table.take(np.sort(random.permutation(len(table))[:_TRIAL_ROWS]))
    candidates = list(dict.fromkeys([*step_sets(table), ()]))
    names, families = np.unique(sample.families, return_inverse=True)
    if len(names) < 2 or len(candidates) == 1:
        return candidates[0]
    folds = random.permutation(len(names))[families] % _FOLDS
    # No schedule changes the score of a problem that nothing solves.
    solvable = np.isfinite(sample.costs).any(axis=1) | (sample.descriptions.step_status == PRESOLVED).any(
        axis=1
    )
    scores, count = np.zeros((len(candidates), 0)), int(folds.max()) + 1
    for fold in range(count):
        training, test = sample.take(folds != fold), sample.take((folds == fold) & solvable)
        trials = [_fit_with(training, steps, shares_time, _TRIAL_TREES, seed) for steps in candidates]
        scores = np.hstack([scores, [_trial_scores(trial, test) for trial in trials]])
        kept = _contenders(scores) if fold else np.arange(len(candidates))
        candidates, scores = [candidates[place] for place in kept], scores[kept]
        progress("Choosing feature steps", count if len(kept) == 1 else fold + 1, count)
        if len(kept) == 1:
            break
    return candidates[::-1][scores.sum(axis=1)[::-1].argmin()]  # the cheapest of equals


def _trial_scores(scheduler: ForestScheduler, test: RunTable) -> np.ndarray:
    """PAR10 at several speeds, or a few runs that end close to a limit would decide."""
    schedules = scheduler.schedules(test.descriptions)
    return np.mean([par10(schedules, replace(test, costs=test.costs * by)) for by in _SPEEDS], axis=0)


def _contenders(scores: np.ndarray) -> np.ndarray:
    """The rows of [candidates, problems] that are not clearly behind the best."""
    if scores.shape[1] < _FEWEST_TO_JUDGE:
        return np.arange(len(scores))
    behind = scores - scores[scores.sum(axis=1).argmin()]
    return np.flatnonzero(behind.mean(axis=1) <= _CLEARLY * behind.std(axis=1) / np.sqrt(scores.shape[1]))


def _fit_with(
    table: RunTable,
    steps: tuple[str, ...],
    shares_time: bool,
    trees: int,
    seed: int,
    progress: Progress = silent,
) -> ForestScheduler:
    names = provided(table.descriptions, steps)
    features = feature_values(table.descriptions, names)
    costs = np.array(solver_par10(table), np.float64, order="C")
    opening: Schedule = [*presolving(table, steps), *steps] if shares_time else [*steps]
    return ForestScheduler(
        table.solvers,
        None if table.cutoff is None else float(table.cutoff),
        names,
        opening,
        shares_time,
        grow_forest(features, _targets(costs, table.cutoff), trees if names else 1, seed, progress),
        costs,
        _delays(table, opening) if shares_time else np.zeros(len(table)),
        np.isnan(features).all(axis=1) + _PRIOR_ROWS / len(table),
    )


def _targets(costs: np.ndarray, cutoff: float | None) -> np.ndarray:
    """How the solvers differ on each problem: plainly, where timeouts dominate, and by logarithm, where times do.

    With a cutoff, also how long they take, since a schedule's limits depend on that.
    """
    costs = costs / (cutoff or np.abs(costs).max() or 1)
    regrets = costs - costs.min(axis=1, keepdims=True)
    regrets /= regrets.mean() or 1
    views = [view - view.mean(axis=1, keepdims=True) for view in (regrets, np.log(regrets + _SLIGHT))]
    if cutoff is not None:
        views.append(np.log(costs + _SLIGHT))
    views = [view - view.mean(axis=0) for view in views]
    return np.hstack([view / max(view.std(axis=0).mean(), 1e-9) for view in views], dtype=np.float32)


def _delays(table: RunTable, opening: Schedule) -> np.ndarray:
    """The opening's seconds on each problem. Infinite where it solves it, or leaves too little time to."""
    spent, solved = carry_out([opening] * len(table), table)
    return np.where(~solved & (spent + table.costs.min(axis=1) <= table.cutoff), spent, np.inf)


def _without_examples(scheduler: ForestScheduler) -> ForestScheduler:
    """To choose one solver, each leaf's mean is enough. That is less to store where leaves are few."""
    if np.sum(scheduler.forest.feature < 0) >= len(scheduler.costs):
        return scheduler
    forest, means = scheduler.forest.averaged(scheduler.costs)
    costs = np.vstack([means, scheduler.blank_scores])
    last = np.append(np.zeros(len(means)), 1)
    return replace(scheduler, forest=forest, costs=costs, delays=np.zeros(len(costs)), like_blank=last)
