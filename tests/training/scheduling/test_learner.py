import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save

from selector.common.errors import InputError
from selector.scenario.descriptions import FAILED, OK, PRESOLVED, Descriptions, FeatureStep
from selector.scenario.replay import of_schedules
from selector.training.recipes.constant import FixedSchedule
from selector.training.recipes.schedule import SchedulePredictor, Scheduling
from tests.scenarios import scenario_of

INF = np.inf


def table_of(features, costs, cutoff=100.0, seconds=0.0):
    """Each feature has a step of its own, with the same name."""
    features, costs = np.array(features, float), np.array(costs, float)
    names = tuple("xyzuvw"[: features.shape[1]])
    steps = tuple(FeatureStep(name, (name,)) for name in names)
    status = np.where(np.isnan(features), FAILED, OK)
    problems = Descriptions(names, features, steps, np.zeros_like(features) + seconds, status, names)
    return scenario_of(costs, "abcdefghijkl"[: costs.shape[1]], cutoff, problems)


def two_kinds(seed, seconds=0.0, count=80):
    """The sign of x says which solver finishes, too late for both to have a turn. y says nothing."""
    random = np.random.default_rng(seed)
    features = random.uniform(1, 2, (count, 2)) * random.choice([-1, 1], (count, 2))
    costs = np.where((features[:, :1] > 0) == [True, False], random.uniform(55, 65, (count, 1)), INF)
    return table_of(features, costs, seconds=seconds)


def fitted(table, **options):
    made = Scheduling(**options).fit(table)
    architecture = json.loads(json.dumps(made.architecture, allow_nan=False))
    return SchedulePredictor(load(save(made.tensors)), architecture, 1).scheduler


def solves_all(model, table):
    return of_schedules(table, model.schedules(table.descriptions))[1].all()


def steps_of(schedule):
    return [entry for entry in schedule.entries if isinstance(entry, str)]


def runs_of(schedule):
    return [entry for entry in schedule.entries if not isinstance(entry, str)]


@pytest.mark.parametrize("schedule", [True, False])
def test_a_telling_feature_brings_new_problems_to_the_oracle(schedule):
    model, test = fitted(two_kinds(0), schedule=schedule), two_kinds(1)
    schedules = model.schedules(test.descriptions)
    assert of_schedules(test, schedules).values.mean() < 1.1 * test.times.min(axis=1).mean()
    assert (model.scores(test.descriptions).argmin(axis=1) == test.times.argmin(axis=1)).all()
    assert schedule or all(len(runs_of(one)) == 1 for one in schedules)


@pytest.mark.parametrize(("seconds", "steps"), [((1, 30), ["x"]), ((60, 60), []), ((10, 0), ["y", "x"])])
def test_only_steps_that_pay_are_computed(seconds, steps):
    table = two_kinds(0, seconds)
    assert {tuple(steps_of(one)) for one in fitted(table).schedules(table.descriptions)} == {tuple(steps)}


def test_a_step_comes_after_the_one_that_it_requires():
    table = two_kinds(0, (0, 1))
    steps = (FeatureStep("x", ("x",), ("y",)), FeatureStep("y", ("y",)))
    table = table.described(replace(table.descriptions, steps=steps))
    assert steps_of(fitted(table).schedules(table.descriptions)[0]) == ["y", "x"]


def test_a_quick_solver_runs_before_a_slow_step():
    table = two_kinds(0, (20, 0))
    quick = np.where(np.arange(len(table)) % 2, 0.1, INF)
    table = scenario_of(np.column_stack([table.times, quick]), ("a", "b", "quick"), seen=table.descriptions)
    spent, solved = of_schedules(table, fitted(table).schedules(table.descriptions))
    assert solved.all()
    assert (spent[1::2] == 0.1).all()


def test_a_step_that_solves_problems_is_worth_its_time():
    table = table_of(np.zeros((40, 1)), [[INF], [5]] * 20, seconds=10)
    table.descriptions.step_status[::2] = PRESOLVED
    assert solves_all(fitted(table), table)


@pytest.mark.parametrize("seed", range(4))
def test_an_entry_depends_only_on_the_steps_before_it(seed):
    random = np.random.default_rng(seed)
    features = random.normal(size=(60, 3))
    costs = np.exp(4.3 + features + 0.1 * random.normal(size=(60, 3)))
    costs[::4, 0] = 0.01
    table = table_of(features, np.where(costs < 100, costs, INF), seconds=random.permutation([0.1, 3, 90]))
    model, problems = fitted(table, seed=seed), table.descriptions.take(slice(10))
    schedules = model.schedules(problems)
    assert steps_of(schedules[0])
    for row, schedule in enumerate(schedules):
        for place, entry in enumerate(schedule.entries):
            one = problems.take(np.array([row]))
            unknown = [step.name not in schedule.entries[:place] for step in one.steps]
            one.features[:, unknown] = random.choice([np.nan, -3, 3], sum(unknown))
            one.step_seconds[:, unknown], one.step_status[:, unknown] = 50, FAILED
            assert model.schedules(one)[0].entries[place] == entry


@pytest.mark.parametrize("schedule", [True, False])
def test_problems_whose_features_fail_get_the_solver_that_suited_such_problems(schedule):
    table = two_kinds(0)
    features = np.vstack([table.descriptions.features, np.full((15, 2), np.nan)])
    costs = np.vstack([np.pad(table.times, ((0, 0), (0, 1)), constant_values=INF), [[INF, INF, 70]] * 15])
    table = table_of(features, costs)
    assert solves_all(fitted(table, schedule=schedule), table)


def test_a_first_failure_of_the_features_gets_a_schedule_for_every_kind():
    table = two_kinds(0)
    table = scenario_of(table.times / 4, "ab", seen=table.descriptions)
    blank = table_of(np.full((len(table), 2), np.nan), table.times)
    assert solves_all(fitted(table), blank)


def test_the_seed_alone_decides_the_model(monkeypatch):
    table, models = two_kinds(0, (1, 5)), []
    for seed, threads in (3, 1), (3, 4), (4, 1):
        monkeypatch.setattr("selector.search.jit.THREADS", threads)
        made = Scheduling(seed=seed).fit(table)
        models.append((made.architecture, save(made.tensors)))
    assert models[0] == models[1] != models[2]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, -1000), (1e-200, 0), (1e307, 0), (1, 1e12)])
def test_without_a_cutoff_the_least_loss_is_chosen_on_any_scale(scale, shift):
    def qualities(seed):
        table = two_kinds(seed, seconds=1000)
        return scenario_of(np.where(table.solved, -1.0, 1.0) * scale + shift, "ab", None, table.descriptions)

    test = qualities(1)
    schedules = fitted(qualities(0)).schedules(test.descriptions)
    assert [runs_of(one) for one in schedules] == [[("ab"[best], INF)] for best in test.times.argmin(axis=1)]


@pytest.mark.parametrize("odd", [np.nan, 7, [1e300, -1e300], [INF, -INF], [np.nan, 1e-300]])
@pytest.mark.parametrize("scale", [1e-30, 1e30, 1e100])
def test_odd_columns_and_units_do_no_harm(odd, scale):
    def odd_table(seed):
        table = two_kinds(seed, count=30)
        return table_of(
            np.column_stack([table.descriptions.features[:, 0] * scale, np.resize(odd, 30)]), table.times
        )

    test = odd_table(1)
    chosen = fitted(odd_table(0), schedule=False).scores(test.descriptions).argmin(axis=1)
    assert (chosen == test.times.argmin(axis=1)).all()


@pytest.mark.parametrize("seed", range(40))
def test_any_small_table_gives_schedules_that_can_be_carried_out(seed):
    random = np.random.default_rng(seed)
    count, solvers, columns = (
        random.choice([1, 2, 3, 12]),
        random.choice([1, 2, 12]),
        random.choice([0, 1, 3]),
    )
    cutoff = random.choice([None, 1e-3, 100.0, 1e9])
    values = [-1e9, 0, 1, 2] if cutoff is None else [0, cutoff * 1e-9, cutoff / 3, cutoff, INF, INF]
    table = table_of(
        random.choice([np.nan, 0, 1, 5], (count, columns)),
        random.choice(random.choice(values, 3), (count, solvers)),
        cutoff,
        random.choice([0, 0.01, 2], columns) * (cutoff or 1),
    )
    model = fitted(table, schedule=bool(seed % 4))
    scores, schedules = model.scores(table.descriptions), model.schedules(table.descriptions)
    assert scores.shape == (count, solvers)
    assert (np.ptp(scores, axis=1) <= 2.001 * (10 * cutoff if cutoff else np.ptp(table.values)) + 1e-3).all()
    assert cutoff is None or np.isfinite(of_schedules(table, schedules).values).all()
    for schedule in schedules:
        assert sum(limit for _, limit in runs_of(schedule)) == pytest.approx(cutoff or INF)
    assert model.schedules(table.descriptions.take(slice(0))) == []
    assert model.scores(table.descriptions.take(slice(0))).shape == (0, solvers)


def test_without_features_solvers_share_the_time():
    table = table_of(np.zeros((20, 0)), [[5, INF], [INF, 40]] * 10)
    assert solves_all(fitted(table), table)


def test_features_without_steps_are_free():
    table = two_kinds(0)
    none = np.zeros((len(table), 0))
    problems = replace(table.descriptions, steps=(), step_seconds=none, step_status=none, default_steps=())
    table = table.described(problems)
    assert solves_all(fitted(table), table)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (table_of(np.zeros((0, 1)), np.zeros((0, 2))), "no runs"),
        (table_of([[0]], [[1, INF]], cutoff=None), "finite result"),
    ],
)
def test_a_table_that_teaches_nothing_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        Scheduling().fit(table)


def test_a_missing_feature_is_named():
    with pytest.raises(InputError, match="lack: y"):
        fitted(two_kinds(0)).schedules(table_of([[1]], [[1, 1]]).descriptions)


def test_a_damaged_model_is_refused():
    made, damaged = Scheduling().fit(two_kinds(0)), (KeyError, ValueError, IndexError)
    architecture, tensors, learned = made.architecture, made.tensors, made.architecture["learned"]
    damages = [{name: tensor[:0]} for name, tensor in tensors.items()]
    shifted = ("0.roots", "0.feature", "0.left", "0.members", "weights")
    damages += [{name: tensors[name] + 10**6} for name in shifted]
    for damage in [*damages, {"0.left": tensors["0.left"] * 0}, {"costs": tensors["costs"] * np.nan}]:
        with pytest.raises(damaged):
            SchedulePredictor(tensors | damage, architecture, 1)
    for key in learned.keys() - {"penalty", "cores", "hedges", "sharpness"}:
        with pytest.raises(damaged):
            SchedulePredictor(
                tensors, architecture | {"learned": {k: x for k, x in learned.items() if k != key}}, 1
            )


def test_the_scheduler_needs_neither_torch_nor_scikit_learn():
    program = "import sys, selector.training.recipes.schedule; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("seed", range(3))
def test_useless_features_do_no_worse_than_the_best_single_solver(seed):
    def noisy(count):
        return table_of(random.random((count, 2)), random.normal([0, 0.25, 0.3, 0.4], 1, (count, 4)), None)

    random = np.random.default_rng(seed)
    model, test = fitted(noisy(500)), noisy(1000)
    assert (model.scores(test.descriptions).argmin(axis=1) == 0).mean() > 0.85


def test_a_problem_far_outside_gets_the_schedule_that_suits_all():
    table = two_kinds(0)
    table = scenario_of(np.where(table.solved, table.times / 1.5, INF), "ab", seen=table.descriptions)
    model, far = fitted(table), table_of([[1e6, 1e6]] * 2, [[40, INF], [INF, 40]])
    assert model.unfamiliar(far.descriptions).all() and solves_all(model, far)
    assert model.unfamiliar(two_kinds(1).descriptions).mean() < 0.05


def test_a_small_table_does_not_make_like_problems_unfamiliar():
    random, shares = np.random.default_rng(0), []
    for _ in range(5):
        known, like = (
            table_of(random.normal(size=(n, 6)), random.uniform(1, 9, (n, 2)), None) for n in (20, 200)
        )
        model = fitted(known)
        shares.append(model.unfamiliar(like.descriptions).mean())
        assert model.unfamiliar(table_of([[1e6] * 6], [[1, 1]], None).descriptions).all()
    assert np.mean(shares) < 0.03


@pytest.mark.parametrize(("cores", "steps"), [(1, True), (2, False)])
def test_features_are_not_paid_for_where_the_cores_run_every_solver(cores, steps):
    table = two_kinds(0, seconds=5.0)
    assert bool(fitted(table, cores=cores).schedules(table.descriptions)[0].steps) == steps


def test_the_cutoff_is_not_split_where_that_solves_nothing():
    table = table_of(np.zeros((40, 0)), [[60, INF], [INF, 60]] * 20)
    for predictor in (Scheduling().fit(table), FixedSchedule().fit(table)):
        assert of_schedules(table, predictor.schedules(table.problems)).values.mean() == pytest.approx(
            530, abs=20
        )


def test_a_slow_solver_that_never_fails_is_not_hedged_away():
    table = table_of(np.random.default_rng(0).random((200, 1)), [[90, 1], [90, 1], [90, 1], [90, INF]] * 50)
    assert (fitted(table, schedule=False).scores(table.descriptions).argmin(axis=1) == 0).mean() > 0.9


@pytest.mark.parametrize("cores", [2, 3, 5])
def test_cores_share_out_the_solvers(cores):
    """One solver needs a core to itself, and three fit on another."""
    table = table_of(np.zeros((80, 0)), np.tile(np.where(np.eye(4), [90, 3, 3, 3], INF), (20, 1)))
    (schedule,) = set(fitted(table, cores=cores).schedules(table.descriptions))
    assert len(schedule.cores) == cores
    assert of_schedules(table, [schedule] * 80).solved.all()
    assert all(sum(run.seconds for run in core) == pytest.approx(100) for core in schedule.cores[:4])


def test_the_kernel_gets_the_weight_where_the_best_solver_changes_along_a_slant():
    def slanted(seed):
        features = np.random.default_rng(seed).random((200, 6))
        lead = features.sum(axis=1) - 3
        return table_of(features, np.column_stack([lead, -lead]), None)

    made, test = Scheduling().fit(slanted(0)), slanted(1)
    assert made.report.figures["parts"]["kernel"]["weight"] > 0.5
    assert made.scores(test.problems) == pytest.approx(test.values, abs=0.7)
    assert (made.scores(test.problems).argmin(axis=1) == test.values.argmin(axis=1)).mean() > 0.93
