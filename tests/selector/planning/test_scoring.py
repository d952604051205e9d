"""Competition scores, labels and the oracle, on returns whose answers are worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from selector import Terms
from selector.evaluation.comparison import comparison_of
from selector.evaluation.gated_runs import Gated
from selector.planning import measure as scoring
from selector.scenario.replay import of_choices
from tests.scenarios import scenario_of


def runs(floor, *returns):
    return [scoring.as_columns(np.array([floor], float), np.array([own], float)) for own in returns]


def judged(columns):
    measure = scoring.CompetitionScore()
    trusted, oracle = measure.without_luck(None, columns)
    return SimpleNamespace(measured=measure.values(None, columns), trusted=trusted, oracle=oracle)


def compared(table, choices, threshold=None, **fields):
    scenario = scenario_of(
        table, ["flattened", "factored"], None, measure=scoring.CompetitionScore(), **fields
    )
    return comparison_of(scenario, Gated(of_choices(scenario, choices), choices, threshold), Terms(), "group")


def scores(costs):
    return pytest.approx(costs.ravel())


def test_the_score_runs_from_the_floor_to_the_best_mean():
    assert scores(judged(runs(-10, [8, 12], [0, 0])).measured) == [1, 0.5]
    assert scores(judged(runs(-10, [8, 12], [-30, -20])).measured) == [1, 0]
    assert scores(judged(runs(50, [8, 12], [0, 0])).measured) == [0, 0]


def test_a_failed_run_scores_nothing_and_is_counted():
    both = runs(0, [np.nan, np.nan], [1, 9])
    assert [run["solved"].item() for run in both] == [False, True]
    costs = judged(both)
    assert scores(costs.measured) == [0, 1]
    assert scores(costs.trusted) == [0, 1]
    assert scores(costs.oracle) == [1]


def test_playing_below_the_floor_is_a_better_label_than_failing():
    assert scores(judged(runs(0, [np.nan, np.nan], [-1, -9])).trusted) == [0, 1]


def test_the_benefit_is_a_difference_of_scores():
    assert scoring.benefits(*runs(-200, [-199.9, -199.9], [-221, -221]))["benefit"] == pytest.approx(1)


def test_no_gap_is_closed_where_the_oracle_leads_by_noise():
    table = np.full((4, 2), 0.5)
    result = compared(table, np.zeros(4, int), virtual_best=np.array([0.8, 0.3, 0.7, 0.25]))
    assert result.gap_closed is result.gap_closed_interval is None


def test_a_difference_within_the_noise_is_no_label():
    noisy, steady = runs(0, [14, 6, 10], [5, 13, 9]), runs(0, [14, 6, 10], [13, 5, 9])
    assert scores(judged(noisy).measured) == [1, 0.9]
    assert scores(judged(noisy).trusted) == [1, 1]
    assert scores(judged(steady).trusted) == [1, 0.9]
    stored = scoring.benefits(*noisy)
    assert (stored["benefit"].item(), stored["stderr"].item()) == pytest.approx((0.1, 0.8 / 3**0.5))


def test_the_oracle_gains_nothing_from_luck():
    random = np.random.default_rng(0)
    equals = [scoring.as_columns(np.zeros(4000), random.normal(10, 2, (4000, 6))) for _ in range(2)]
    costs = judged(equals)
    fixed, hindsight, oracle = (
        cost.mean() for cost in (costs.measured, costs.measured.max(axis=1), costs.oracle)
    )
    assert hindsight - fixed > 0.03
    assert oracle == pytest.approx(fixed, abs=0.005)


def test_standings_and_the_gap_are_in_score():
    table = np.array([[1, 0.6], [0, 1], [1, 0.8], [0.2, 1]])
    result = compared(table, np.array([0, 1, 1, 1]), np.array([0, 0, 0, 1]))
    expected = {"flattened": 0.55, "factored": 0.85, "threshold": 0.75, "gated": 0.95, "oracle": 1}
    assert {name: standing.score for name, standing in result.standings.items()} == pytest.approx(expected)
    assert (result.standings["threshold"].lead, result.gap_closed) == pytest.approx((0.2, 2 / 3))
    assert result.verdict.startswith("The gate tied with the best single solver, factored")
