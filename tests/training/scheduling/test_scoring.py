import numpy as np
import pytest

from selector.common.errors import InputError
from selector.scenario.descriptions import FAILED, OK, PRESOLVED, Descriptions, FeatureStep, RunTable
from selector.scenario.replay import carry_out, fixed_schedule, par10, solver_par10

INF = np.inf


def table_of(costs, cutoff=100.0, status=(OK, OK), seconds=(2.0, 5.0)):
    costs = np.array(costs, float)
    count = len(costs)
    steps = (FeatureStep("size", ("n",)), FeatureStep("probe", ("depth",), ("size",)))
    problems = Descriptions(
        ("n", "depth"),
        np.zeros((count, 2)),
        steps,
        np.tile(seconds, (count, 1)),
        np.tile(status, (count, 1)),
        (),
    )
    return RunTable(("a", "b"), costs, cutoff, problems, np.arange(count))


@pytest.mark.parametrize(
    ("costs", "status", "schedule", "spent", "solved"),
    [
        ((30, INF), (OK, OK), [("a", 100)], 30, True),
        ((30, INF), (OK, OK), [("a", 30)], 30, True),
        ((30, INF), (OK, OK), [("a", 29)], 29, False),
        ((30, INF), (OK, OK), [("b", 10), "size", "probe", ("a", 90)], 47, True),
        ((30, INF), (OK, OK), [("a", 20), ("a", 80)], 50, True),
        ((30, 1), (OK, OK), [("b", 10), "size", ("a", 90)], 1, True),
        ((93, INF), (OK, OK), ["size", "probe", ("a", 100)], 100, True),
        ((94, INF), (OK, OK), ["size", "probe", ("a", 100)], 100, False),
        ((30, INF), (OK, OK), [("b", INF), ("a", 100)], 100, False),
        ((30, INF), (OK, FAILED), ["size", "probe", ("a", 100)], 37, True),
        ((INF, INF), (OK, PRESOLVED), ["size", "probe", ("a", 100)], 7, True),
        ((INF, INF), (OK, PRESOLVED), ["size", ("a", 50)], 52, False),
        ((INF, INF), (PRESOLVED, PRESOLVED), [("a", 99), "size"], 100, False),
        ((0, 0), (OK, OK), [], 0, False),
    ],
)
def test_a_schedule_costs_what_was_worked_out_by_hand(costs, status, schedule, spent, solved):
    table = table_of([costs], status=status)
    assert [value.item() for value in carry_out([schedule], table)] == [spent, solved]
    assert par10([schedule], table).item() == (spent if solved else 1000)


@pytest.mark.parametrize(
    ("schedules", "message"),
    [
        ([[("a", 100), "probe"]], "'size' before 'probe'"),
        ([["colour"]], "step 'colour'"),
        ([[("c", 1)]], "solver 'c'"),
        ([[("a", -1)]], "at least 0"),
        ([[("a", np.nan)]], "at least 0"),
        ([], "one schedule a problem"),
    ],
)
def test_an_impossible_schedule_is_refused(schedules, message):
    with pytest.raises(InputError, match=message):
        carry_out(schedules, table_of([[1, 1]]))


def test_without_a_cutoff_the_score_is_the_loss_and_steps_are_free():
    table = table_of([[-3, 2], [4, 1]], cutoff=None, status=(PRESOLVED, OK))
    assert par10([["size", ("a", INF)], ["size", ("b", INF)]], table).tolist() == [-3, 1]
    assert fixed_schedule(table) == [("a", INF)]


def test_a_solver_alone_pays_ten_cutoffs_for_a_timeout():
    assert solver_par10(table_of([[100, INF]])).tolist() == [[100, 1000]]


def test_the_fixed_schedule_shares_time_between_solvers_that_complement_each_other():
    table = table_of([[1, INF]] * 5 + [[INF, 60]] * 5)
    schedule = fixed_schedule(table)
    assert [solver for solver, _ in schedule] == ["a", "b"]
    assert sum(limit for _, limit in schedule) == pytest.approx(100)
    assert carry_out([schedule] * 10, table)[1].all()


def test_the_fixed_schedule_gives_a_dominant_solver_all_the_time():
    assert fixed_schedule(table_of([[INF, 80], [50, 3], [INF, INF]])) == [("b", 100)]
