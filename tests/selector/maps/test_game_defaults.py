import copy
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import selector
from selector import Crowd, Grid, InputError, Navigator
from selector.search.grid.generators import generate_map, noise
from selector.search.grid.shortest import optimal_costs
from selector.search.walking import crowd_units
from selector.training import model_file

pytestmark = pytest.mark.filterwarnings("error:.*was trained for")
SETTINGS = [(False, 8), (False, 4), (True, 8), (True, 4)]
ROAD = np.where(np.arange(64)[:, None] == 0, 1.0, np.full((64, 64), 2.0))


def scene(terrain, moves, orders, count=200):
    random = np.random.default_rng(3)
    free = generate_map("cave", 96, random, "cave").free
    grid = Grid(
        free, costs=np.where(noise(96, 9, random) > 0.5, 4, 1) if terrain else None, diagonals=moves == 8
    )
    cells = np.argwhere(free)[:, ::-1]
    return grid, random.choice(cells, count), random.choice(cells, orders)[np.arange(count) % orders]


def crowd_of(grid, starts, goals, **options):
    crowd = Crowd(grid, **options)
    for ends in zip(starts, goals, strict=True):
        crowd.add(*ends)
    return crowd


def walked(crowd, frames=3000):
    for _ in range(frames):
        if not crowd.walking.any():
            break
        crowd.step()
    assert crowd.arrived.sum() == len(crowd)
    return crowd.costs


@pytest.mark.parametrize(("terrain", "moves"), SETTINGS)
@pytest.mark.parametrize("orders", [4, 200])
def test_the_default_crowd_travels_little_more_than_the_optimum(terrain, moves, orders):
    grid, starts, goals = scene(terrain, moves, orders)
    optimal = optimal_costs(grid, starts, goals)
    assert optimal.sum() - 1e-6 <= walked(crowd_of(grid, starts, goals)).sum() < 1.15 * optimal.sum()
    unhurried = walked(crowd_of(grid, starts, goals, budget=10**8))
    assert (optimal - 1e-6 <= unhurried).all() and (unhurried <= 1.02 * optimal).all()


def test_units_keep_out_of_the_mud_while_they_wait_for_a_route():
    mud = np.ones((64, 64))
    mud[20:44, 4:10] = 50
    crowd = Crowd(np.ones((64, 64), bool), costs=mud, budget=100)
    crowd.add((2, 32), (62, 32))
    assert walked(crowd) < 100


def test_a_step_keeps_to_its_budget_and_one_goal_is_searched_once():
    grid, starts, goals = scene(False, 8, orders=1)
    crowd, seen = crowd_of(grid, starts, goals, budget=300), [0]
    for _ in range(40):
        crowd.step()
        seen.append(int((crowd._units._search.cells["mark"] & 8 > 0).sum()))
    assert 200 < np.diff(seen).max() <= 300 and crowd._units._search.status["number"] == 1


def test_a_unit_turns_as_soon_as_a_far_door_shuts_or_opens():
    free = np.ones((60, 90), bool)
    free[:, 70] = np.isin(np.arange(60), (0, 59))
    shut = free.copy()
    shut[0, 70] = False
    for before, after in ((free, shut), (shut, free)):
        unit = Navigator(before, (0, 5), (89, 5), budget=100_000)
        for _ in range(5):
            unit.move()
        unit.set_wall((70, 0), after is shut)
        best = unit.cost + optimal_costs(Grid(after), np.array([unit.position]), np.array([(89, 5)]))[0]
        while not unit.arrived:
            unit.move()
        assert unit.cost == pytest.approx(best, rel=0.01)


@pytest.mark.parametrize("budget", [7, 150, None])
def test_a_copy_made_at_any_moment_of_a_busy_game_walks_on_alike(budget, monkeypatch):
    monkeypatch.setattr(crowd_units, "_SPARE_STEPS", 1)  # so that routes run out of room
    grid, starts, goals = scene(True, 8, orders=12, count=60)
    goals[:30] = goals[0]
    crowd, random, free = (
        crowd_of(grid, starts, goals, budget=budget),
        np.random.default_rng(0),
        grid.free.copy(),
    )
    twin = copy.copy(crowd)
    for frame in range(200):
        twin = copy.copy(crowd) if frame % 13 == 0 else twin
        (x, y), unit, before = random.integers(96, size=2), random.integers(60), crowd.positions
        changes = not (np.vstack([before, goals]) == (x, y)).all(axis=1).any()
        free[y, x] ^= changes
        for each in (crowd, twin):
            each.set_wall((x, y), not free[y, x])
            each.set_goal(unit, goals[frame % 60])
        after = crowd.step()
        assert np.array_equal(twin.step(), after) and np.abs(after - before).max() <= 1
        assert free[before[:, 1], after[:, 0]].all() and free[after[:, 1], before[:, 0]].all()
        assert free[after[:, 1], after[:, 0]].all()
    assert np.array_equal(walked(crowd, 30_000), walked(twin, 30_000))


def test_walls_that_change_in_every_frame_do_not_starve_a_long_search():
    grid, starts, goals = scene(False, 4, orders=1)
    crowd = crowd_of(grid, starts, goals, agent="lrta", budget=600)
    for frame in range(400):
        crowd.set_wall((0, 0), frame % 2 == 1)
        crowd.step()
    assert crowd.arrived.all() and crowd.costs.sum() < 1.3 * optimal_costs(grid, starts, goals).sum()


def test_the_searches_numbers_start_over():
    grid, starts, goals = scene(False, 4, orders=50)
    old, new = (crowd_of(grid, starts, goals) for _ in range(2))
    old._units._search.status["number"] = 2**27 - 9
    assert np.array_equal(walked(old), walked(new))


@pytest.mark.parametrize("budget", [None, 0])
def test_the_default_navigator_crosses_a_dear_field_directly(budget):
    unit = Navigator(np.ones((64, 64), bool), (2, 40), (60, 50), costs=ROAD, budget=budget)
    while not unit.arrived:
        unit.move()
    assert unit.steps == 58 and unit.cost == pytest.approx(2 * (48 + 10 * 2**0.5))


@pytest.mark.parametrize(("setting", "steps"), [({"costs": ROAD}, 58), ({"moves": 4}, 68)])
def test_solve_and_predict_use_no_model_that_was_trained_for_another_setting(setting, steps, tmp_path):
    np.save(level := tmp_path / "field.npy", np.ones((64, 64), bool))
    (rows := tmp_path / "field.scen").write_text("version 1\n0 field.npy 64 64 2 40 60 50 62.14\n")
    walk, ends = selector.solve(level, (2, 40), (60, 50), **setting), ((2, 40), (60, 50))
    assert (walk.steps, walk.decisions) == (steps, 0) and walk.agent not in selector.load_model().agents
    assert selector.predict(level, *ends, **setting).agent == walk.agent
    assert selector.predict_scenario(level, rows, **setting).predictions[0].agent == walk.agent
    assert selector.predict([level, rows], **setting)[0].solver == walk.agent
    assert selector.solve([level, rows], **setting)[0].solver == walk.agent
    with pytest.raises(InputError, match="no choice to plot"):
        selector.predict(level, *ends, plot=tmp_path / "why.png", **setting)
    with pytest.raises(InputError, match="no choice to plot"):
        selector.plot_choices(level, (2, 40), out=tmp_path / "where.png", **setting)


@pytest.mark.parametrize(("name", "now"), [("walking", "walking-anxiety"), ("portfolio", "anxiety")])
def test_a_crowd_opens_whole_after_its_shipped_model_was_retrained(name, now, tmp_path, monkeypatch):
    crowd = crowd_of(*scene(False, 8, orders=40, count=40), model=name)
    for _ in range(30):
        crowd.step()
    crowd._units.records["agent"][:9] = 4  # which the new model lacks
    crowd.save(path := tmp_path / "save.npz")
    shutil.copy(selector.load_model(now).path, tmp_path / f"{name}.safetensors")
    for module in (model_file, selector.models.model):
        monkeypatch.setattr(module, "SHIPPED", tmp_path)
    for loaded in (Crowd.load(path), Crowd.load(path, model=name)):
        assert len(loaded._guide.agents) == 2 > loaded._units.records["agent"].max()
        assert np.array_equal(loaded.positions, crowd.positions) and np.array_equal(loaded.costs, crowd.costs)
        learned = [each._units.state()["pool"]["learned"] for each in (loaded, crowd)]
        assert np.array_equal(*learned) and learned[0].any()
        walked(loaded, 30_000)


def test_a_users_model_is_found_from_the_save_and_must_be_unchanged(cup, tmp_path):
    (game := tmp_path / "game").mkdir()
    shutil.copy(selector.load_model("walking").path, game / "mine.safetensors")
    crowd_of(cup, [(6, 5)], [(12, 5)], model=game / "mine.safetensors").save(game / "saves" / "one")
    assert str(tmp_path) not in np.load(game / "saves" / "one")["header"].item()
    game = game.rename(tmp_path / "elsewhere")
    walked(Crowd.load(save := game / "saves" / "one"))
    moved = (game / "mine.safetensors").rename(tmp_path / "moved.safetensors")
    with pytest.raises(InputError, match="Give it as `model`"):
        Crowd.load(save)
    walked(Crowd.load(save, model=moved))
    shutil.copy(selector.load_model("walking-anxiety").path, game / "mine.safetensors")
    with pytest.raises(InputError, match="another model"):
        Crowd.load(save)


@pytest.mark.parametrize("name", ["anxiety", "walking"])
def test_a_folder_of_its_name_does_not_hide_a_shipped_model(name, cup, tmp_path, monkeypatch):
    shipped = selector.load_model(name).path
    shutil.copytree(Path(__file__).parents[1] / "version_2" / "timed", tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert selector.load_model(name).path == shipped
    for model in (name, os.path.relpath(shipped)):
        crowd_of(cup, [(6, 5)], [(12, 5)], model=model).save("save.npz", overwrite=True)
        assert json.loads(np.load("save.npz")["header"].item())["model"] == {"shipped": name}
        walked(Crowd.load("save.npz"))
    with pytest.raises(InputError, match="label folder"):
        selector.load_model(tmp_path / name)
