"""How runs count: repetitions, runs that were never made, failures and scales."""

import itertools
import statistics

import numpy as np
import pytest

import selector
from selector import Descriptions, Schedule
from selector.scenario.archive import packed, unpacked
from selector.scenario.completing import by_repetition, imputed
from selector.scenario.descriptions import stacked
from selector.scenario.replay import of_schedules
from selector.scenario.runs import CRASH, OK, TIMEOUT, UNOBSERVED, Runs, count_repetitions, limits_of
from selector.scenario.schedule import Run
from selector.tables.importing import store_results
from selector.tables.results import recorded
from selector.training.recipes.schedule import Scheduling

NAN = np.nan


def random_scenario(seed, cutoff=10.0, **more):
    random = np.random.default_rng(seed)
    problem, solver = random.integers(6, size=40), random.integers(3, size=40)
    value, status = random.integers(1, 14, 40).astype(float), random.choice([OK, OK, OK, CRASH], 40)
    repetition, limits = count_repetitions(problem * 3 + solver), limits_of(40, cutoff)
    runs = Runs(problem, solver, repetition, value, status, limits, is_runtime=bool(cutoff))
    return recorded("uvwxyz", "abc", runs, **more)


def table(values, status=OK, cutoff=None, **more):
    values = np.array(values, float)
    runs = Runs.of_table(
        values, np.broadcast_to(status, values.shape), cutoff, name="v", is_runtime=bool(cutoff)
    )
    return recorded([f"p{n}" for n in range(len(values))], "abc"[: values.shape[1]], runs, **more)


def times_of(scenario, problem, solver):
    runs = scenario.runs
    own = (runs.problem == problem) & (runs.solver == solver)
    return [
        t if ok == OK and t <= 10 else np.inf for t, ok in zip(runs.value[own], runs.status[own], strict=True)
    ]


@pytest.mark.parametrize("seed", range(5))
def test_repeated_runs_are_averaged_with_their_penalties(seed):
    scenario = random_scenario(seed)
    for cell, value in np.ndenumerate(scenario.values):
        times = times_of(scenario, *cell)
        assert scenario.observed[cell] == bool(times) == (scenario.limits[cell] == 10)
        assert value == pytest.approx(statistics.mean([min(t, 100) for t in times] or [NAN]), nan_ok=True)
        assert scenario.solved[cell] == (2 * np.isfinite(times).sum() > len(times))


@pytest.mark.parametrize("seed", range(5))
def test_a_schedule_on_repeated_runs_scores_the_mean_over_all_draws(seed):
    scenario = random_scenario(seed)
    scenario = scenario.take(scenario.observed.all(axis=1))
    schedule = Schedule(((Run("a", 2), Run("b", 3), Run("a", 5)), (Run("c", 6),)))

    def cost(a, b, c):
        first = a if a <= 2 else 2 + b if b <= 3 else 5 + a if a <= 5 else 100
        return min(first, c if c <= 6 else 100)

    expected = [
        statistics.mean(
            itertools.starmap(cost, itertools.product(*(times_of(scenario, row, x) for x in range(3))))
        )
        for row in range(len(scenario))
    ]
    assert expected and of_schedules(scenario, [schedule] * len(scenario)).values == pytest.approx(expected)


def test_a_solver_that_fails_two_seeds_in_five_does_not_win_but_gets_a_short_turn():
    problem, solver, repetition = np.indices((8, 2, 5)).reshape(3, -1)
    value = np.where(solver == 1, 20, np.where(repetition < 3, 0.1, 60.0))
    runs = Runs(problem, solver, repetition + 1, value, np.where(value == 60, TIMEOUT, OK), limits_of(80, 60))
    scenario = recorded("stuvwxyz", ["flaky", "steady"], runs)
    assert scenario.values[0] == pytest.approx([240.06, 20])
    assert by_repetition(scenario).values.mean(axis=0) == pytest.approx([240.06, 20])
    (alone, *_), (shared, *_) = (
        Scheduling(schedule=x).fit(scenario).schedules(scenario.problems) for x in (False, True)
    )
    assert [run.solver for run in alone.entries] == ["steady"]
    assert of_schedules(scenario, [shared] * 8).values.max() < 10


def half_run(tmp_path):
    """`b` is twice as quick where x is 1, and was run on a third of the problems."""
    x, made = np.arange(90) % 2, np.arange(90) % 3 == 0
    seconds, status = np.column_stack([np.full(90, 40), np.where(x, 20, 50)]), np.where(made, OK, UNOBSERVED)
    seen = Descriptions.at_hand(["x"], x[:, None] * 1.0)
    scenario = table(seconds, np.column_stack([np.zeros(90), status]), 60, descriptions=seen)
    store_results(scenario, tmp_path / "labels")
    return scenario, seconds


def test_a_run_that_was_never_made_is_estimated_from_like_problems(tmp_path):
    scenario, seconds = half_run(tmp_path)
    assert np.isnan(scenario.values).sum() == 60
    assert (imputed(scenario).values == seconds).all()
    nowhere = table([[1, 2, 0], [4, 3, 0]], [OK, OK, UNOBSERVED])
    assert imputed(nowhere).values[:, 2].tolist() == [2, 4]


@pytest.mark.filterwarnings("ignore:.*seen in training")
def test_scores_rest_on_the_runs_that_were_made(tmp_path):
    half_run(tmp_path)
    model = selector.train(labels := tmp_path / "labels", recipe="regression", out=tmp_path / "model").path
    with pytest.warns(UserWarning, match="30 of 90 problems .* b was not run on 60"):
        compared = selector.compare(labels, folds=3, recipes="regression", baselines=())
    with pytest.warns(UserWarning, match="30 of 90 problems"):
        evaluated = selector.evaluate(labels, model=model, report=tmp_path / "report.md")
    assert (compared.problems, compared.incomplete) == (evaluated.problems, evaluated.incomplete) == (30, 60)
    assert (compared.single_best, compared.solvers["b"].score, compared.methods["regression"].score) == (
        "b",
        35,
        30,
    )
    assert evaluated.all.standings["gated"].score == 30
    store_results(table([[1, 2]] * 4, [[OK, UNOBSERVED], [UNOBSERVED, OK]] * 2), tmp_path / "disjoint")
    with pytest.raises(selector.InputError, match="No problem has a run of every solver"):
        selector.compare(tmp_path / "disjoint")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("gaps", [False, True])
def test_a_crash_is_worse_than_any_result(seed, gaps):
    random = np.random.default_rng(seed)
    values, status = (
        random.integers(-2, 3, (6, 3)) * 10.0 ** (seed - 1),
        random.choice([OK, OK, CRASH], (6, 3)),
    )
    status[0] = OK, OK, CRASH
    losses = table(values, status, maximize=seed % 2 == 1, metadata={"gaps": gaps}).losses
    assert losses[status == CRASH].min() > losses[status == OK].max()


def test_a_value_found_by_the_time_limit_counts():
    scenario = table([[100, 150], [200, 300], [NAN, 450]], [TIMEOUT, OK])
    assert scenario.values[:2, 0].tolist() == [100, 200] and scenario.values[2, 0] > 450
    assert scenario.solved[:, 0].tolist() == [True, True, False]


def test_objectives_of_different_scales_count_as_gaps():
    lengths = [[1000, 1100], [2000, 2200], [30_000, 33_000], [1_010_000, 1_000_000]]
    tours = table(lengths)
    assert (tours.measure.title, tours.values.tolist()) == ("% gap to the best v", [[0, 10]] * 3 + [[1, 0]])
    assert table(-np.array(lengths), maximize=True).values.tolist() == tours.values.tolist()
    assert table(lengths, metadata={"gaps": False}).values.tolist() == lengths
    for alike in ([[0.01, 0.012], [0.5, 0.45]], [[100, 110], [300, 280]], [[0, 0.2], [0.1, 9], [4, 0.3]]):
        assert table(alike).values.tolist() == alike


def test_gaps_survive_labels_and_export(tmp_path):
    tours = table([[10, 11], [2e4, NAN], [1e6, 9e5]], [[OK, OK], [OK, TIMEOUT], [OK, OK]], maximize=True)
    store_results(tours, tmp_path / "labels")
    selector.export_aslib(tmp_path / "labels", out=tmp_path / "scenario")
    selector.import_results(tmp_path / "scenario", out=tmp_path / "again")
    for name in ("labels", "again"):
        scores = [x.score for x in selector.compare(tmp_path / name).solvers.values()]
        assert scores == pytest.approx(tours.values.mean(axis=0))


def test_taking_rows_and_solvers_takes_their_runs():
    scenario, rows = random_scenario(0), [4, 1, 1]
    part = scenario.take(np.array(rows)).of_solvers("ca")
    for (row, column), value in np.ndenumerate(part.values):
        assert times_of(part, row, column) == times_of(scenario, rows[row], 2 - 2 * column)
        assert value == pytest.approx(scenario.values[rows[row], 2 - 2 * column], nan_ok=True)


def test_descriptions_of_any_shape_are_taken_stacked_and_stored():
    edges = [np.arange(2 * n).reshape(n, 2) for n in (3, 0, 5)]
    seen = Descriptions.at_hand((), np.zeros((3, 0)), structures={"edges": edges})
    _, stored, _ = unpacked(packed({}, stacked([seen.take(np.array([2])), seen], "ab")))
    assert [x.tolist() for x in stored.structures["edges"]] == [x.tolist() for x in (edges[2], *edges)]
