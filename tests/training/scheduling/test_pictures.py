import json
from dataclasses import replace

import numpy as np
import pytest

from selector import Schedule
from selector.common.errors import InputError
from selector.scenario import replay
from selector.scenario.descriptions import FAILED, OK, Descriptions, FeatureStep
from selector.training.model_file import read_model
from selector.training.recipes.schedule import SchedulePredictor, Scheduling
from selector.training.scheduling.pictures.ink_statistics import statistics
from tests.scenarios import scenario_of
from tests.selector.test_version_2 import STORED


def table_of(count, seed, shape=(12, 9, 1)):
    """Only `top` solves a problem whose ink is in the top half, and only `bottom` the others."""
    random = np.random.default_rng(seed)
    low = np.arange(count) % 2 == 1
    drawn = random.integers(200, 256, (count, *shape), np.uint8)
    drawn[~low, : shape[0] // 2] -= 150
    drawn[low, shape[0] // 2 :] -= 150
    seconds = random.uniform(60, 90, count)
    costs = np.column_stack([np.where(low, np.inf, seconds), np.where(low, seconds, np.inf)])
    nothing = np.zeros((count, 0))
    problems = Descriptions((), nothing, (), nothing, nothing.astype(int), (), drawn)
    return scenario_of(costs, ("top", "bottom"), seen=problems)


def loaded(architecture, tensors):
    return SchedulePredictor(tensors, json.loads(json.dumps(architecture)), 1).scheduler


def fitted(table, **options):
    made = Scheduling(**options).fit(table)
    return loaded(made.architecture, made.tensors)


def carry_out(schedules, table):
    return replay.of_schedules(table, schedules)


def timed(table, times, cutoff=100.0):
    return scenario_of(times, table.solvers, cutoff, table.descriptions)


def test_the_picture_decides():
    unseen = table_of(20, 1)
    planned = fitted(table_of(60, 0), schedule=False).schedules(unseen.descriptions)
    assert planned == [Schedule.of(("top", 100.0)), Schedule.of(("bottom", 100.0))] * 10


def test_without_a_cutoff_the_least_loss_is_chosen():
    table, unseen = (timed(table, ~table.solved - 5.0, None) for table in (table_of(60, 0), table_of(20, 1)))
    assert (fitted(table).scores(unseen.descriptions).argmin(axis=1) == unseen.values.argmin(axis=1)).all()


def changed(table, **descriptions):
    return table.described(replace(table.descriptions, **descriptions))


def with_steps(table, seconds, *steps):
    shape = (len(table), len(steps))
    times, status = np.full(shape, seconds, float), np.full(shape, OK)
    return changed(table, steps=steps, step_seconds=times, step_status=status, picture_step="draw")


def test_a_schedule_shares_the_cutoff_where_the_picture_cannot_tell():
    table = table_of(40, 0)
    table = changed(timed(table, table.times / 10), pictures=np.zeros((40, 4, 4, 1), np.uint8))
    planned = fitted(table).schedules(table.descriptions)
    assert carry_out(planned, table)[1].all()
    assert sum(limit for _, limit in planned[0].entries) == pytest.approx(100)
    assert carry_out(fitted(table, schedule=False).schedules(table.descriptions), table)[1].mean() == 0.5


def test_a_missing_picture_gets_the_overall_winner():
    table = with_steps(table_of(60, 0).take(np.r_[0:40:2, 1:60:2]), 0, FeatureStep("draw", ()))
    lost = changed(table.take(slice(1)), step_status=np.array([[FAILED]]))
    model = fitted(table, schedule=False)
    assert model.schedules(table.descriptions.take(slice(1))) == [Schedule.of("draw", ("top", 100.0))]
    assert model.schedules(lost.descriptions) == [Schedule.of("draw", ("bottom", 100.0))]


@pytest.mark.parametrize(("defaults", "steps"), [(("parse",), []), (("parse", "draw"), ["draw"])])
def test_a_picture_outside_the_default_steps_is_not_drawn(defaults, steps):
    table = with_steps(table_of(40, 0), 0, FeatureStep("draw", ()), FeatureStep("parse", ()))
    table = changed(table, default_steps=defaults)
    assert fitted(table).schedules(table.descriptions)[0].steps == steps


@pytest.mark.parametrize("seconds", [0.1, 2])
def test_the_step_that_draws_follows_those_that_it_requires_and_is_charged(seconds):
    steps = FeatureStep("draw", (), ("parse",)), FeatureStep("parse", ())
    table, unseen = (with_steps(table_of(count, count), seconds, *steps) for count in (60, 20))
    spent, solved = carry_out(fitted(table, schedule=False).schedules(unseen.descriptions), unseen)
    assert solved.all()
    assert spent == pytest.approx(unseen.times.min(axis=1) + 2 * seconds)


@pytest.mark.parametrize("steps", [(), (FeatureStep("probe", ("swapped",)),)])
def test_features_and_pictures_decide_together(steps):
    def described(count):
        table, swapped = table_of(count, count), np.arange(count) % 3 == 0
        table = timed(table, np.where(swapped[:, None], [np.inf, 70], table.times))
        free = np.zeros((count, len(steps)), int)
        features = {"feature_names": ("swapped",), "features": swapped[:, None] * 1.0}
        return changed(table, steps=steps, step_seconds=free * 1.0, step_status=free, **features)

    unseen = described(30)
    assert carry_out(fitted(described(150), schedule=False).schedules(unseen.descriptions), unseen)[1].all()


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 7, 3), (5, 1, 2), (400, 401, 1)])
@pytest.mark.parametrize("count", [1, 3])
def test_any_size_of_picture_and_any_number_of_problems(shape, count):
    table = table_of(count, 0, shape)
    model = fitted(table)
    assert np.isfinite(model.scores(table.descriptions)).all()
    assert len(model.schedules(table.descriptions)) == count
    assert model.scores(table.descriptions.take(slice(0))).shape == (0, 2)
    assert model.schedules(table.descriptions.take(slice(0))) == []


def test_answers_do_not_depend_on_the_batch():
    table, unseen = table_of(30, 0), table_of(6, 1).descriptions
    model = fitted(table)
    one_by_one = [model.scores(unseen.take([row]))[0] for row in range(6)]
    assert np.array_equal(model.scores(unseen), one_by_one)


def test_statistics_of_a_dot():
    picture = np.full((1, 16, 16, 2), 255, np.uint8)
    picture[0, 3, 12, 1] = 0
    blank, dot = statistics(picture).reshape(2, -1)
    assert (blank[0], dot[0]) == pytest.approx((0, np.log(256)))
    cells = np.zeros((8, 8))
    cells[1, 6] = 255 / 256 / 4
    assert dot[-124:-60] == pytest.approx(cells.ravel())
    assert not dot[-60:].any()  # no ink lies near other ink


def test_missing_or_misshapen_pictures_are_refused():
    table = table_of(4, 0)
    for other in (changed(table, pictures=None), table_of(4, 0, (9, 12, 1))):
        with pytest.raises(InputError, match=r"\(12, 9, 1\)"):
            fitted(table).scores(other.descriptions)


def test_a_damaged_model_of_version_2_is_refused():
    stored = read_model(STORED / "pictures-network.safetensors")
    architecture, tensors = stored.architecture, stored.tensors
    assert loaded(architecture, tensors).inner.network
    for name in tensors:
        for damaged in (tensors | {name: tensors[name][:0]}, {k: v for k, v in tensors.items() if k != name}):
            with pytest.raises((KeyError, ValueError)):
                loaded(architecture, damaged)
