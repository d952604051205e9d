"""Learning a scheduler from a table of runs.

A forest groups the problems on which the solvers differ in the same way. A new problem's neighbours in it give the
joint distribution of all solvers' times, and its schedule is the best for that distribution. Which feature steps
to pay for is settled by cross-validation within the table.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from selector.common.progress import Progress, silent
from selector.scenario.descriptions import PRESOLVED
from selector.scenario.replay import of_schedules
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Entry, Schedule
from selector.training.forest import ROWS_A_TREE, grow_forest
from selector.training.scheduling.presolving import presolving, step_sets
from selector.training.scheduling.scheduler import ForestScheduler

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


def fit_to_features(
    scenario: Scenario, shares_time: bool, seed: int, progress: Progress
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """An architecture that JSON can hold, and tensors. Unless it `shares_time`, one solver follows the steps."""
    seen = scenario.descriptions
    if scenario.cutoff is None:
        steps = seen.with_requirements([step.name for step in seen.steps if step.provides])
    else:
        steps = _paying_steps(scenario, shares_time, seed, progress)
    trees = int(np.clip(_FEWEST_TREES * ROWS_A_TREE / 4 / len(scenario), _FEWEST_TREES, _TREES))
    scheduler = _fit_with(scenario, steps, shares_time, trees, seed, progress)
    return (scheduler if shares_time else _without_examples(scheduler)).stored()


def _paying_steps(scenario: Scenario, shares_time: bool, seed: int, progress: Progress) -> tuple[str, ...]:
    """The set of steps, perhaps none, that does best on families that its forest has not seen."""
    random = np.random.default_rng(seed)
    rows = np.sort(random.permutation(len(scenario))[:_TRIAL_ROWS])
    sample = scenario.take(rows)
    candidates = list(dict.fromkeys([*step_sets(scenario), ()]))
    names, families = np.unique(scenario.group_numbers[rows], return_inverse=True)
    if len(names) < 2 or len(candidates) == 1:
        return candidates[0]
    folds = random.permutation(len(names))[families] % _FOLDS
    # No schedule changes the score of a problem that nothing solves.
    solvable = np.isfinite(sample.times).any(axis=1) | (sample.descriptions.step_status == PRESOLVED).any(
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


def _trial_scores(scheduler: ForestScheduler, test: Scenario) -> np.ndarray:
    """Penalised times at several speeds, or a few runs that end close to a limit would decide."""
    schedules = scheduler.schedules(test.descriptions)
    return np.mean([of_schedules(test, schedules, by).values for by in _SPEEDS], axis=0)


def _contenders(scores: np.ndarray) -> np.ndarray:
    """The rows of [candidates, problems] that are not clearly behind the best."""
    if scores.shape[1] < _FEWEST_TO_JUDGE:
        return np.arange(len(scores))
    behind = scores - scores[scores.sum(axis=1).argmin()]
    return np.flatnonzero(behind.mean(axis=1) <= _CLEARLY * behind.std(axis=1) / np.sqrt(scores.shape[1]))


def _fit_with(
    scenario: Scenario,
    steps: tuple[str, ...],
    shares_time: bool,
    trees: int,
    seed: int,
    progress: Progress = silent,
) -> ForestScheduler:
    names = scenario.descriptions.provided(steps)
    features = scenario.descriptions.values(names)
    costs = np.array(scenario.losses, np.float64, order="C")
    prefix: list[Entry] = [*presolving(scenario, steps), *steps] if shares_time else [*steps]
    return ForestScheduler(
        scenario.solvers,
        None if scenario.cutoff is None else float(scenario.cutoff),
        scenario.penalty_factor if scenario.cutoff else None,
        names,
        prefix,
        shares_time,
        grow_forest(features, _targets(costs, scenario.cutoff), trees if names else 1, seed, progress),
        costs,
        _delays(scenario, prefix) if shares_time else np.zeros(len(scenario)),
        np.isnan(features).all(axis=1) + _PRIOR_ROWS / len(scenario),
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


def _delays(scenario: Scenario, prefix: list[Entry]) -> np.ndarray:
    """The prefix's seconds on each problem. Infinite where it solves it, or leaves too little time to."""
    seen, spent = scenario.descriptions, np.zeros(len(scenario))
    for entry in prefix:
        names = [step.name for step in seen.steps]
        spent += seen.step_seconds[:, names.index(entry)] if isinstance(entry, str) else entry.seconds
    solved = of_schedules(scenario, [Schedule.of(*prefix)] * len(scenario)).solved
    return np.where(~solved & (spent + scenario.times.min(axis=1) <= scenario.cutoff), spent, np.inf)


def _without_examples(scheduler: ForestScheduler) -> ForestScheduler:
    """To choose one solver, each leaf's mean is enough. That is less to store where leaves are few."""
    if np.sum(scheduler.forest.feature < 0) >= len(scheduler.costs):
        return scheduler
    forest, means = scheduler.forest.averaged(scheduler.costs)
    costs = np.vstack([means, scheduler.blank_scores])
    last = np.append(np.zeros(len(means)), 1)
    return replace(scheduler, forest=forest, costs=costs, delays=np.zeros(len(costs)), like_blank=last)
