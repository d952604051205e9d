import numpy as np
import pytest

from selector import PenalisedTime, Scenario, Schedule
from selector.common.errors import InputError
from selector.scenario.descriptions import FAILED, OK, PRESOLVED, Descriptions, FeatureStep
from selector.scenario.replay import of_schedules
from selector.scenario.schedule import Run
from selector.training.recipes.constant import FixedSchedule
from tests.scenarios import scenario_of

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
    return scenario_of(costs, "ab", cutoff, problems)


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
    assert [x.item() for x in of_schedules(table, [Schedule.of(*schedule)])] == [
        spent if solved else 1000,
        solved,
    ]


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
        of_schedules(table_of([[1, 1]]), [Schedule.of(*entries) for entries in schedules])


def test_the_fixed_schedule_shares_time_between_solvers_that_complement_each_other():
    table = table_of([[1, INF]] * 5 + [[INF, 60]] * 5)
    schedule = fixed_schedule(table)
    assert [solver for solver, _ in schedule] == ["a", "b"]
    assert sum(limit for _, limit in schedule) == pytest.approx(100)
    assert of_schedules(table, [Schedule.of(*schedule)] * 10)[1].all()


def test_the_fixed_schedule_gives_a_dominant_solver_all_the_time():
    assert fixed_schedule(table_of([[INF, 80], [50, 3], [INF, INF]])) == [("b", 100)]


def fixed_schedule(table):
    return FixedSchedule().fit(table).schedules(table.problems)[0].entries


@pytest.mark.parametrize(
    ("costs", "value"),
    [((30, 20), 22), ((10, 20), 10), ((60, INF), 1000), ((INF, 98), 100), ((INF, 99), 1000)],
)
def test_of_several_cores_the_quickest_counts(costs, value):
    schedule = Schedule(((Run("a", 50),), ("size", Run("b", 100))))
    assert of_schedules(table_of([costs]), [schedule]).values.item() == value
    with pytest.raises(InputError, match="one core"):
        _ = schedule.entries


def test_the_penalty_decides_whether_a_rare_timeout_is_worth_a_second_solver():
    times = np.array([[INF, 30]] * 1 + [[1, 30]] * 9)
    seen = table_of(times).descriptions
    par1, par10 = (Scenario.of_times(times, PenalisedTime(cutoff=100, factor=x), "ab", seen) for x in (1, 10))
    assert par1.values[0].tolist() == [100, 30] and not par1.solved[0, 0]
    assert (par1.values.mean(axis=0).argmin(), par10.values.mean(axis=0).argmin()) == (0, 1)
    assert of_schedules(par1, [Schedule.of(("a", 100))] * 10).values.tolist() == [100] + [1] * 9
