import itertools

import numpy as np
import pytest

from selector.training.scheduling import cores, sequencing
from selector.training.scheduling.sequencing import LIMITS, MOST_RUNS, named_runs

INF, PENALTY = np.inf, 10.0


def best_runs(times, weights):
    return cores.best_runs(times, weights, PENALTY, sharpness=sequencing.SHARPNESS)[0]


def blurred(times, random, copies=2000):
    """Draws from the distribution that the examples stand for."""
    times = np.repeat(times, copies, axis=0)
    drawn = times * np.exp(random.logistic(size=times.shape) / sequencing.SHARPNESS)
    return np.where(times <= 1, np.minimum(drawn, 1 / drawn), INF)


def simulated(times, solvers, limits):
    scores, start = np.full(len(times), PENALTY), 0.0
    for solver, limit in zip(solvers, limits, strict=True):
        ends = (scores == PENALTY) & (times[:, solver] <= limit)
        scores[ends] = start + times[ends, solver]
        start += limit
    return scores.mean()


@pytest.mark.parametrize("seed", range(8))
def test_no_schedule_of_two_runs_is_clearly_better_in_simulation(seed):
    random = np.random.default_rng(seed)
    times = np.exp(random.normal(-2, 3, (6, 3)))
    solvers, limits = best_runs(times, np.ones(6))
    assert len(solvers) <= MOST_RUNS
    assert limits.min() > 0
    assert limits.sum() == pytest.approx(1)
    draws = blurred(times[times.min(axis=1) <= 1], random)
    rivals = [
        simulated(draws, pair, (first, 1 - first))
        for pair in itertools.permutations(range(3), 2)
        for first in LIMITS[7:]
    ]
    assert simulated(draws, solvers, limits) <= 1.05 * min(rivals)


def test_how_far_past_the_cutoff_a_timeout_lies_changes_nothing():
    times = np.exp(np.random.default_rng(0).normal(-1, 2, (150, 4)))
    near, far = (best_runs(np.where(times > 1, mark, times), np.ones(150)) for mark in (1.001, INF))
    assert np.array_equal(near, far)


def test_a_weight_counts_like_repeats():
    times, repeats = np.exp(np.random.default_rng(1).normal(-1, 2, (9, 4))), np.arange(9) * 7
    assert np.allclose(best_runs(times, repeats), best_runs(times.repeat(repeats, 0), np.ones(repeats.sum())))


def test_limits_are_rounded_and_fill_the_time():
    runs = named_runs("ab", np.array([1, 0]), np.array([1.23456, 50]), 100)
    assert runs == [("b", 1.23), ("a", 98.77)]


def test_a_lighter_penalty_cares_more_for_time_and_ends_the_first_run_sooner():
    times = np.array([[0.05, INF]] * 5 + [[INF, 0.3]])
    light, heavy = (cores.best_runs(times, np.ones(6), penalty)[0][1][0] for penalty in (1, 10))
    assert light < heavy


def test_many_like_examples_fit_a_tighter_limit_than_a_few():
    times = np.array([[0.01, INF], [INF, 0.3]])
    few, many = (cores.best_runs(times.repeat(n, 0), np.ones(2 * n), PENALTY)[0] for n in (1, 100))
    (spare, tight) = (limits[solvers == 0].max() for solvers, limits in (few, many))
    assert 0.01 < tight < spare / 2
