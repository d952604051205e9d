"""What a learner is given where the table has gaps, or several runs in one cell."""

from dataclasses import replace

import numpy as np

from selector.scenario.censoring import estimated
from selector.scenario.runs import OK, TIMEOUT
from selector.scenario.scenario import Scenario

_CAUTION = 0.75  # a quantile: a solver that was seen to work should outrank one that is only thought to
_MOST_DONORS = 2000
_ROWS_AT_ONCE = 1000
_MOST_COPIES = 10
_MOST_EXAMPLES = 200_000


def imputed(scenario: Scenario) -> Scenario:
    """A run that was never made gets the value of the likest problem on which it was, by features and results.

    A borrowed value is a real one, where a mean would be neither a time nor a timeout. A solver that ran nowhere
    counts as each problem's worst. Where runs were stopped short of the cutoff, the likest problem's may have been
    too, so times come from a model of them all instead, and lie beyond the limits that were reached.
    """
    if scenario.censored.any():
        return estimated(scenario, _CAUTION)
    if (observed := scenario.observed).all():
        return scenario
    from scipy.stats import rankdata
    from sklearn.metrics.pairwise import nan_euclidean_distances

    parts = [scenario.losses, *([scenario.problems.features] if scenario.problems.feature_names else [])]
    ranks = [
        rankdata(part, axis=0, nan_policy="omit") / np.isfinite(part).sum(axis=0).clip(1) for part in parts
    ]
    places = np.hstack([part / np.sqrt(part.shape[1]) for part in ranks])
    shuffled, values = np.random.default_rng(0).permutation(len(scenario)), scenario.values.copy()
    each = _MOST_DONORS // len(scenario.solvers) + 1  # so that a solver with few runs has donors too
    drawn = np.concatenate([shuffled[:_MOST_DONORS], *(shuffled[ran[shuffled]][:each] for ran in observed.T)])
    donors, gappy = (
        drawn[np.sort(np.unique(drawn, return_index=True)[1])],
        np.flatnonzero(~observed.all(axis=1)),
    )
    for rows in np.array_split(gappy, len(gappy) // _ROWS_AT_ONCE + 1):
        distances = np.nan_to_num(nan_euclidean_distances(places[rows], places[donors]), nan=len(parts) * 10)
        worst = scenario.values[rows, np.nan_to_num(scenario.losses[rows], nan=-np.inf).argmax(axis=1)]
        for column, ran in enumerate(observed.T):
            lacking, able = ~ran[rows], np.flatnonzero(ran[donors])
            nearest = donors[able[distances[lacking][:, able].argmin(axis=1)]] if len(able) else None
            values[rows[lacking], column] = (
                worst[lacking] if nearest is None else scenario.values[nearest, column]
            )
    return replace(scenario, values=values)


def by_repetition(scenario: Scenario) -> Scenario:
    """Each problem several times, with one run a solver, since a schedule meets single runs and never their mean."""
    if scenario.cutoff is None or not (repeated := scenario.repeated_times):
        return scenario
    copies = int(
        np.clip(_MOST_EXAMPLES // len(scenario), 1, min(max(map(len, repeated.values())), _MOST_COPIES))
    )
    times, random = np.repeat(scenario.times[:, None], copies, axis=1), np.random.default_rng(0)
    for (
        row,
        column,
    ), own in repeated.items():  # evenly spaced among its runs, and independent of other solvers'
        times[row, :, column] = own[
            ((random.permutation(copies) + random.random()) * len(own) / copies).astype(int)
        ]
    times, rows = times.reshape(-1, len(scenario.solvers)), np.repeat(np.arange(len(scenario)), copies)
    return replace(
        replace(scenario, runs=None, groups=scenario.group_numbers).take(rows),
        values=np.where(times < np.inf, times, scenario.measure.penalty),
        status=np.where(times < np.inf, OK, TIMEOUT).astype(np.int8),
    )
