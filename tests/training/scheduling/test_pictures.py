import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from selector import Schedule
from selector.common.errors import InputError
from selector.common.progress import silent
from selector.scenario import replay
from selector.scenario.descriptions import FAILED, OK, Descriptions, FeatureStep
from selector.training.recipes.schedule import SchedulePredictor, Scheduling
from selector.training.scheduling.familiarity import Landmarks
from selector.training.scheduling.pictures.ink_statistics import statistics
from selector.training.scheduling.pictures.thumbnail_module import fit_network
from selector.training.scheduling.pictures.thumbnails import thumbnails
from tests.scenarios import scenario_of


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


def test_copies_of_a_picture_share_one_vote_and_a_missing_picture_gets_the_overall_winner():
    table = table_of(40, 0)
    table = with_steps(table.take(np.r_[[0] * 100, 1:40:2]), 0, FeatureStep("draw", ()))
    lost = changed(table.take(slice(1)), step_status=np.array([[FAILED]]))
    model = fitted(table, schedule=False)
    assert model.schedules(table.descriptions.take(slice(1))) == [Schedule.of("draw", ("top", 100.0))]
    assert model.schedules(lost.descriptions) == [Schedule.of("draw", ("bottom", 100.0))]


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


def test_answers_depend_neither_on_the_batch_nor_on_the_families():
    table, unseen = table_of(30, 0), table_of(6, 1).descriptions
    model = fitted(replace(table, groups=np.arange(30) // 10))
    one_by_one = [model.scores(unseen.take([row]))[0] for row in range(6)]
    assert np.array_equal(fitted(table).scores(unseen), one_by_one)


def test_statistics_of_a_dot():
    picture = np.full((1, 16, 16, 2), 255, np.uint8)
    picture[0, 3, 12, 1] = 0
    blank, dot = statistics(picture).reshape(2, -1)
    assert (blank[0], dot[0]) == pytest.approx((0, np.log(256)))
    cells = np.zeros((8, 8))
    cells[1, 6] = 255 / 256 / 4
    assert dot[-124:-60] == pytest.approx(cells.ravel())
    assert not dot[-60:].any()  # no ink lies near other ink


def test_only_a_picture_unlike_the_known_ones_is_strange():
    random = np.random.default_rng(0)
    line = random.random((200, 1)) + random.normal(0, 0.01, (200, 20))
    landmarks = Landmarks(line[:150])
    assert np.median(landmarks.familiarity(line[150:], landmarks.gaps())) == 1
    assert not landmarks.familiarity(random.random((20, 20)), landmarks.gaps()).any()


def test_missing_or_misshapen_pictures_are_refused():
    table = table_of(4, 0)
    for other in (changed(table, pictures=None), table_of(4, 0, (9, 12, 1))):
        with pytest.raises(InputError, match=r"\(12, 9, 1\)"):
            fitted(table).scores(other.descriptions)


@pytest.fixture(scope="module")
def with_network():
    """A table just large enough for the network, some of whose pictures failed, and what is learned from it."""
    table = with_steps(table_of(210, 0), 0, FeatureStep("draw", ()))
    table.descriptions.step_status[:10] = FAILED
    made = Scheduling(schedule=False).fit(table)
    return table, made.architecture, made.tensors


def test_the_network_estimates_regrets_and_has_a_say_only_where_there_is_a_picture(with_network):
    table, architecture, tensors = with_network
    model, unseen = loaded(architecture, tensors), table_of(20, 1)
    regrets = np.where(np.isinf(unseen.times), 1000 - 75, 0)
    assert model.inner.network(unseen.descriptions.pictures) == pytest.approx(regrets, abs=100)
    forest = replace(model, inner=replace(model.inner, network=None))
    some = table.descriptions.take(slice(20))
    assert (model.scores(some) == forest.scores(some)).all(axis=1).tolist() == [True] * 10 + [False] * 10
    assert model.scores(some).min() > 0
    assert model.scores(some.take(slice(0))).shape == (0, 2)
    assert model.scores(some.take([15])) == pytest.approx(model.scores(some)[[15]])


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 70, 4)])
def test_the_network_takes_any_picture_and_losses_of_any_sign(shape):
    dark = np.arange(20) % 2
    drawn = np.broadcast_to(255 - 255 * dark[:, None, None, None], (20, *shape)).astype(np.uint8)
    costs = np.column_stack([dark, 1 - dark]) * 1e-6 - 5
    state = torch.get_rng_state()
    network = fit_network(drawn, costs, np.full(20, 0.05), 0, silent)
    assert torch.equal(state, torch.get_rng_state())
    assert network(drawn) == pytest.approx(costs + 5, abs=2e-7)


def test_a_seed_fixes_the_network():
    drawn, costs = table_of(4, 0, (4, 4, 1)).descriptions.pictures, np.eye(4)
    first, again, other = (fit_network(drawn, costs, np.full(4, 0.25), s, silent)(drawn) for s in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_thumbnail_averages_ink_and_takes_its_logarithm():
    picture = np.full((1, 128, 256, 2), 255, np.uint8)
    picture[0, 5, 9, 1] = 255 - 120  # a mean of 15 over 2 x 4 pixels, and log 16 is half of log 256
    expected = np.full((1, 64, 64, 2), 255.0)
    expected[0, 2, 2, 1] = 127.5
    assert thumbnails(picture) == pytest.approx(expected, abs=0.5)


def test_a_damaged_model_is_refused(with_network):
    _, architecture, tensors = with_network
    for name in tensors:
        for damaged in (tensors | {name: tensors[name][:0]}, {k: v for k, v in tensors.items() if k != name}):
            with pytest.raises((KeyError, ValueError)):
                loaded(architecture, damaged)


def test_a_stored_model_predicts_without_torch_or_scikit_learn(with_network, tmp_path):
    table, architecture, tensors = with_network
    save_file(tensors | {"pictures": table.descriptions.pictures[:2]}, tmp_path / "model")
    script = f"""
import sys
sys.modules.update(torch=None, sklearn=None)
import numpy as np
from safetensors.numpy import load_file
from selector import Descriptions
from selector.training.recipes.schedule import SchedulePredictor
tensors, nothing = load_file(sys.argv[1]), np.zeros((2, 0))
problems = Descriptions((), nothing, (), nothing, nothing, (), tensors.pop("pictures"))
planned = SchedulePredictor(tensors, {architecture}, 1).scheduler.schedules(problems)
print([schedule.entries[-1].solver for schedule in planned])
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True)
    assert printed.strip() == "['top', 'bottom']"
