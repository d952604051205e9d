import numpy as np
import pytest

from selector import Measure, Terms
from selector.evaluation.comparison import comparison_of
from selector.evaluation.gated_runs import Gated
from selector.evaluation.statistics import bootstrap
from selector.scenario.replay import of_choices
from tests.scenarios import scenario_of


def compared(costs, choices, groups):
    fields = {
        "measure": Measure(average="geometric"),
        "status": np.array(costs) // 1000,
        "groups": np.array(groups),
    }
    scenario = scenario_of(costs, "ab", None, **fields)
    return comparison_of(scenario, Gated(of_choices(scenario, choices), np.array(choices)), Terms(), "group")


def test_a_comparison_has_exact_values():
    found = compared([[2, 8], [8, 2], [4, 4], [4, 1000]], [0, 1, 1, 0], [0, 0, 1, 1])
    assert (found.single_best, found.chosen, found.accuracy, found.majority_rate) == (
        "a",
        {"a": 0.5, "b": 0.5},
        1,
        0.75,
    )
    assert vars(found.agents["a"]) == pytest.approx(
        {"geomean": 4, "geosd": 2**0.5**0.5, "mean": 4.5, "unsolved": 0}
    )
    assert found.agents["b"].unsolved == 1
    assert found.worst == {"a": 8, "b": 1000, "gated": 4, "oracle": 4}
    assert (found.ratio, found.mean_ratio, found.gap_closed) == pytest.approx((0.5**0.5, 3 / 4.5, 1))
    assert found.ratio_interval == pytest.approx((0.5, 1))
    assert "tied with" in found.verdict


def test_verdicts():
    costs, maps = [[1, 4], [3, 1]] * 10, np.arange(20) // 2
    assert "beat" in compared(costs, [0, 1] * 10, maps).verdict
    assert "lost to" in compared(costs, [1, 0] * 10, maps).verdict
    assert "One group is too few" in compared(costs, [0, 1] * 10, maps * 0).verdict
    assert "5 groups are too few" in compared(costs, [0, 1] * 10, maps % 5).verdict
    assert "tied with" in compared(costs, [0, 0] * 10, maps).verdict


def test_the_interval_counts_maps_not_problems():
    per_map = np.random.default_rng(0).standard_normal(100)
    low, high = bootstrap(lambda mean: mean, [per_map.repeat(50)], np.arange(100).repeat(50), 0)
    assert high - low == pytest.approx(2 * 1.96 * per_map.std() / 10, rel=0.1)
