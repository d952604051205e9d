"""Budgets, stopped runs and learning from experience, on tables whose every time is known."""

import numpy as np
import pytest

from selector import Descriptions, Scenario
from selector.scenario.budgeting import replayed, rounds, table_of
from selector.scenario.censoring import estimated
from selector.scenario.completing import imputed
from selector.scenario.descriptions import FeatureStep
from selector.scenario.measure import PenalisedTime
from selector.scenario.replay import of_schedules
from selector.training.recipes.schedule import Scheduling

CUTOFF = 1000.0


def scenario_of(times, places):
    seen = Descriptions.at_hand(["x"], places[:, None], [FeatureStep("read", ("x",))])
    return Scenario.of_times(
        times, PenalisedTime(cutoff=CUTOFF), [f"s{x}" for x in range(times.shape[1])], seen
    )


def families(winners, solvers, size=30, typical=30, seed=0):
    """Family n lies around n, and only its winner solves its problems."""
    random, family = np.random.default_rng(seed), np.repeat(np.arange(len(winners)), size)
    times = np.full((len(family), solvers), np.inf)
    times[np.arange(len(family)), np.array(winners)[family]] = typical * random.lognormal(0, 0.7, len(family))
    return scenario_of(times, family + random.random(len(family)) / 2), np.array(winners)[family]


def under(whole, limits):
    return table_of(whole.problems, whole.solvers, whole.measure, whole.times, limits)


def test_a_tenth_of_the_time_finds_each_winner_and_spares_a_solver_that_is_out():
    whole, winners = families([0, 1, 2, 3], solvers=5)
    budget = np.minimum(whole.times, CUTOFF).sum() / 10
    seen = replayed(whole, budget)
    assert np.minimum(whole.times, seen.limits).sum() <= budget
    assert (imputed(seen).values.argmin(axis=1) == winners).mean() > 0.95
    assert (seen.limits[:, 4] == CUTOFF).mean() < 0.05


def test_a_solver_that_starts_slowly_is_found():
    whole, _ = families([0, 1, 2, 3], solvers=5, size=60)
    times = whole.times.copy()
    times[::2], times[:, 4] = np.inf, np.random.default_rng(0).uniform(350, 450, len(times))
    whole = scenario_of(times, whole.descriptions.features[:, 0])
    assert imputed(replayed(whole, np.minimum(times, CUTOFF).sum() / 5)).values.mean(axis=0).argmin() == 4


def test_an_ample_budget_makes_each_run_once():
    whole, _ = families([0, 1], solvers=2, size=3)
    planned = next(rounds(lambda: under(whole, np.zeros((6, 2))), 12 * CUTOFF, lambda: 0))
    assert sorted(planned) == [(row, column, CUTOFF) for row in range(6) for column in range(2)]


@pytest.mark.parametrize("seed", range(3))
def test_a_stopped_run_is_neither_a_timeout_nor_shorter_than_its_limit(seed):
    whole, winners = families([0, 1], solvers=2, size=60, seed=seed)
    limits = np.random.default_rng(seed).choice([0, 5, CUTOFF], whole.values.shape)
    seen = under(whole, limits)
    filled = imputed(seen)
    assert (filled.values[~seen.unsettled] == whole.values[~seen.unsettled]).all()
    assert (filled.times > limits)[seen.unsettled].all()
    assert (filled.solved & ~whole.solved).mean() < 0.02
    likeliest = estimated(seen, 0.5)
    assert (likeliest.solved == whole.solved)[seen.unsettled].mean() > 0.85
    assert (likeliest.values.argmin(axis=1) == winners).mean() > 0.9


def test_its_own_runs_teach_a_model_a_new_family_and_leave_the_others_alone():
    """The winner needs most of the cutoff, so a schedule has to find it by trying one after the other."""
    known, _ = families([0, 1, 2, 0, 1, 2, 0, 1], solvers=3, size=10, typical=400)
    frozen = Scheduling().fit(known)
    stream = scenario_of(np.tile([np.inf, np.inf, 600], (12, 1)), 30 + np.arange(12) / 100)
    assert not of_schedules(stream, frozen.schedules(stream.problems)).solved.any()
    limits, solved = np.zeros((12, 3)), []
    for row in range(12):
        problem = stream.take(slice(row, row + 1))
        (schedule,) = (model := frozen.informed(under(stream, limits))).schedules(problem.problems)
        assert sum(run.seconds for run in schedule.runs) <= CUTOFF + 1e-6
        for solver, seconds in schedule.runs:
            limits[row, int(solver[1])] = max(limits[row, int(solver[1])], seconds)
        solved.append(of_schedules(problem, [schedule]).solved[0])
    assert all(solved[-4:])
    far = known.take(slice(10)).problems
    assert model.schedules(far) == frozen.schedules(far)


def test_a_solver_that_never_won_gets_a_turn_where_the_others_keep_failing():
    frozen = Scheduling().fit(families([0, 0], solvers=2, size=10)[0])
    stream = scenario_of(np.tile([np.inf, 100], (3, 1)), np.full(3, 30.0))
    failed = under(stream, np.tile([CUTOFF, 0], (3, 1)))
    assert not of_schedules(stream, frozen.schedules(stream.problems)).solved.any()
    assert of_schedules(stream, frozen.informed(failed).schedules(stream.problems)).solved.all()
