"""Learning a scheduler from a table of runs.

Forests group the problems on which the solvers differ in the same way. A new problem's neighbours in them give the
joint distribution of all solvers' times, and its schedule is the best for that distribution. Which feature steps
to pay for, and whether to share the time at all, is settled by cross-validation within the table.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selector.common.progress import Progress
from selector.scenario.descriptions import PRESOLVED
from selector.scenario.replay import of_schedules
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Entry, Schedule
from selector.training.scheduling.blend import Blend
from selector.training.scheduling.presolving import presolving, step_sets
from selector.training.scheduling.scheduler import ForestScheduler
from selector.training.scheduling.stacking import (
    TRIAL_ROWS,
    Examples,
    clearly_behind,
    fit_blend,
    folds_of,
    plain_blend,
)

_TRIAL_TREES = 40
_MOST_SCORED = 150  # in a fold
_SPEEDS = (0.7, 0.85, 1.0, 1.2, 1.4)
_CLEARLY = 3  # standard errors
_FEWEST_TO_JUDGE = 30
_PRIOR_ROWS = 10  # this many examples whose features failed weigh as much in the fallback as all the others


class Outline(NamedTuple):
    """Unless it `shares_time`, one solver a core follows the steps."""

    steps: tuple[str, ...]
    shares_time: bool
    cores: int


def fit_to_features(
    scenario: Scenario, shares_time: bool, cores: int, seed: int, progress: Progress
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """An architecture that JSON can hold, and tensors."""
    outline = _best_outline(scenario, shares_time, cores, seed, progress)
    blend, hedges, parts = fit_blend(scenario, _features(scenario, outline.steps), seed, progress)
    scheduler = replace(_scheduler(scenario, outline, blend), hedges=hedges, names=scenario.problems.names)
    architecture, tensors = scheduler.stored()
    return architecture | {"parts": parts}, tensors


def _candidate_steps(scenario: Scenario) -> list[tuple[str, ...]]:
    """Dearest first."""
    seen = scenario.descriptions
    everything = seen.with_requirements([step.name for step in seen.steps if step.provides])
    sets = [*step_sets(scenario), ()] if scenario.cutoff else [everything]
    undrawn = seen.with_requirements([step for step in sets[0] if step != seen.picture_step])
    if seen.provided(undrawn):
        sets.insert(1, undrawn)
    return list(dict.fromkeys(sets))


def _best_outline(
    scenario: Scenario, shares_time: bool, cores: int, seed: int, progress: Progress
) -> Outline:
    """Steps are tried on one core, since several lose too few problems to tell them apart."""
    outlines = [Outline(steps, shares_time, 1) for steps in _candidate_steps(scenario)]
    unshared = [outlines[0]._replace(shares_time=False)] * (shares_time and cores == 1)
    best = _winner(*_trials(scenario, outlines + unshared, seed, progress), unshared)._replace(cores=cores)
    if cores == 1 or not (best.steps and scenario.cutoff):
        return best
    blind = [best._replace(steps=())]  # enough cores run every solver that the features could point to
    return _winner(*_trials(scenario, [best, *blind], seed, progress), blind)


def _winner(outlines: list[Outline], scores: np.ndarray, doubted: list[Outline]) -> Outline:
    """Sharing time and reading features guard against what a table hides, so the `doubted` needs a clear gain."""
    if len(outlines) == 1 or not scores.size:
        return outlines[0]
    usual = [place for place, outline in enumerate(outlines) if outline not in doubted]
    best = max(usual, key=lambda place: (-scores[place].sum(), place))  # the cheapest of equals
    return outlines[-1 if outlines[-1] in doubted and clearly_behind(scores[best] - scores[-1], 2) else best]


def _trials(
    scenario: Scenario, outlines: list[Outline], seed: int, progress: Progress
) -> tuple[list[Outline], np.ndarray]:
    """Those that are not far behind, and their scores on problems that their forests have not seen."""
    random = np.random.default_rng(seed)
    sample = scenario.take(np.sort(random.permutation(len(scenario))[:TRIAL_ROWS]))
    folds, scores = folds_of(np.array(sample.problems.names, object), random), np.zeros((len(outlines), 0))
    if not folds.any() or len(outlines) == 1:
        return outlines, scores
    # No schedule changes the score of a problem that nothing solves.
    solvable = sample.solved.any(axis=1) | (sample.descriptions.step_status == PRESOLVED).any(axis=1)
    for fold in range(count := int(folds.max()) + 1):
        training = sample.take(folds != fold)
        test = sample.take(random.permutation(np.flatnonzero((folds == fold) & solvable))[:_MOST_SCORED])
        blends = {
            steps: plain_blend(Examples.of(training, _features(training, steps)), _TRIAL_TREES, seed)
            for steps in {x.steps for x in outlines}
        }
        trials = [_trial_scores(_scheduler(training, x, blends[x.steps]), test) for x in outlines]
        scores = np.hstack([scores, trials])
        if fold and scores.shape[1] >= _FEWEST_TO_JUDGE:
            kept = np.flatnonzero(
                np.logical_not(clearly_behind(scores - scores[scores.sum(axis=1).argmin()], _CLEARLY))
            )
            outlines, scores = [outlines[place] for place in kept], scores[kept]
        progress("Choosing feature steps", count if len(outlines) == 1 else fold + 1, count)
        if len(outlines) == 1:
            break
    return outlines, scores


def _trial_scores(scheduler: ForestScheduler, test: Scenario) -> np.ndarray:
    """Penalised times at several speeds, or a few runs that end close to a limit would decide."""
    schedules = scheduler.schedules(test.descriptions)
    speeds = _SPEEDS if test.cutoff else (1.0,)
    return np.mean([test.measure.losses(of_schedules(test, schedules, by).values) for by in speeds], axis=0)


def _features(scenario: Scenario, steps: tuple[str, ...]) -> np.ndarray:
    return scenario.descriptions.values(scenario.descriptions.provided(steps))


def _scheduler(scenario: Scenario, outline: Outline, blend: Blend) -> ForestScheduler:
    steps, shares_time, cores = outline
    prefix: list[Entry] = [*presolving(scenario, steps), *steps] if shares_time else [*steps]
    return ForestScheduler(
        scenario.solvers,
        None if scenario.cutoff is None else float(scenario.cutoff),
        scenario.penalty_factor if scenario.cutoff else None,
        scenario.descriptions.provided(steps),
        prefix,
        shares_time,
        blend,
        np.array(scenario.losses, np.float64, order="C"),
        _delays(scenario, prefix) if shares_time else np.zeros(len(scenario)),
        np.isnan(_features(scenario, steps)).all(axis=1) + _PRIOR_ROWS / len(scenario),
        cores,
    )


def _delays(scenario: Scenario, prefix: list[Entry]) -> np.ndarray:
    """The prefix's seconds on each problem. Infinite where it solves it, or leaves too little time to."""
    seen, spent = scenario.descriptions, np.zeros(len(scenario))
    for entry in prefix:
        names = [step.name for step in seen.steps]
        spent += seen.step_seconds[:, names.index(entry)] if isinstance(entry, str) else entry.seconds
    solved = of_schedules(scenario, [Schedule.of(*prefix)] * len(scenario)).solved
    return np.where(~solved & (spent + scenario.times.min(axis=1) <= scenario.cutoff), spent, np.inf)
