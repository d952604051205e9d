import copy
import pickle

import numpy as np
import pytest
from scipy import ndimage

import selector
from selector import Crowd, InputError, Navigator
from selector.maps.portfolios import TUNED
from selector.search.grid.generators import generate_map
from selector.search.grid.problems import draw_problems

GUIDES = [{"agent": TUNED}, {"model": "portfolio"}, {"model": "walking"}, {"model": "budget-10"}]


@pytest.fixture(scope="module")
def group():
    return draw_problems(generate_map("maze", 64, np.random.default_rng(2), "maze"), 24, 0)


def crowd_on(group, **options):
    crowd = Crowd(group.grid, **options)
    assert [crowd.add(*ends) for ends in zip(group.starts, group.goals, strict=True)] == [*range(len(group))]
    return crowd


def finish(crowd, frames=50_000):
    for _ in range(frames):
        if (crowd.arrived | crowd.walled_off).all():
            return crowd
        crowd.step()
    pytest.fail("units are still walking")


@pytest.mark.parametrize("guide", GUIDES, ids=str)
def test_units_that_never_wait_for_a_decision_walk_as_solve_does(group, guide):
    crowd = crowd_on(group, decisions_per_step=len(group), **guide)
    frames = np.array([crowd.positions] + [crowd.step() for _ in range(200)])
    finish(crowd)
    for unit, (start, goal) in enumerate(zip(group.starts, group.goals, strict=True)):
        solved = selector.solve(group.grid, start, goal, keep_path=True, **guide)
        assert np.array_equal(frames[: solved.steps + 1, unit], solved.path[:201])
        assert (crowd.steps[unit], crowd.costs[unit]) == (solved.steps, pytest.approx(solved.cost))


def test_decisions_are_spread_over_frames_and_nobody_waits_for_one(group, monkeypatch):
    crowd, asked = crowd_on(group, model="walking", decisions_per_step=2), []
    policy = type(selector.load_model("walking").steering.policy)
    decide = policy.decide
    monkeypatch.setattr(
        policy, "decide", lambda *given, **more: asked.append(given[2]) or decide(*given, **more)
    )
    crowd.step()
    assert (crowd.steps == 1).all()
    assert finish(crowd).arrived.all() and max(map(len, asked)) == 2
    assert len(set(np.concatenate(asked[:6]))) > 8


@pytest.mark.parametrize("guide", [*GUIDES, {}, {"budget": 30}, {"model": "budget-10", "budget": 9}], ids=str)
def test_doors_are_seen_by_all_and_the_walled_off_stop(guide):
    random = np.random.default_rng(4)
    free = random.random((20, 24)) > 0.3
    crowd, cells = Crowd(free.copy(), **guide), np.argwhere(free)[:, ::-1]
    goals = random.choice(cells, 30)
    for goal in goals:
        crowd.add(random.choice(cells), goal)
    stopped = 0
    for frame in range(150):
        x, y = random.integers((24, 20))
        before = crowd.positions
        if not (before == (x, y)).all(axis=1).any():
            free[y, x] = random.random() < 0.6
            crowd.set_wall((x, y), not free[y, x])
        regions = ndimage.label(free)[0]
        cut_off = regions[before[:, 1], before[:, 0]] != regions[goals[:, 1], goals[:, 0]]
        assert np.array_equal(crowd.walled_off, cut_off), frame
        after, stopped = crowd.step(), stopped + cut_off.sum()
        assert np.array_equal(after[cut_off], before[cut_off]) and np.abs(after - before).max() <= 1
        assert free[after[:, 1], after[:, 0]].all()
        assert free[before[:, 1], after[:, 0]].all() and free[after[:, 1], before[:, 0]].all()
    assert stopped and np.array_equal(finish(crowd).arrived, ~cut_off)


def test_a_walled_off_unit_walks_on_once_the_door_opens():
    free = np.ones((9, 9), bool)
    free[:, 4] = False
    crowd = Crowd(free)
    crowd.add((0, 0), (8, 0))
    assert crowd.step().tolist() == [[0, 0]] and crowd.walled_off.all()
    crowd.set_wall((4, 8), blocked=False)
    assert finish(crowd).positions.tolist() == [[8, 0]]


def test_units_come_go_and_get_new_goals(group):
    crowd = crowd_on(group, agent=TUNED)
    for _ in range(5):
        crowd.step()
    crowd.remove(3)
    assert (len(crowd), crowd.step()[3].tolist()) == (len(group) - 1, [-1, -1])
    with pytest.raises(InputError, match="no unit 3"):
        crowd.set_goal([2, 3], group.goals[0])
    assert crowd.add(group.starts[3], group.goals[3]) == 3
    here = crowd.positions
    crowd.set_goal(range(5), group.goals[9])
    assert (finish(crowd).positions[:5] == group.goals[9]).all()
    alone = [selector.solve(group.grid, start, group.goals[9], agent=TUNED).steps for start in here[:5]]
    assert crowd.steps[:5].tolist() == alone


def test_the_loop_ends_after_a_unit_is_removed(group):
    crowd = crowd_on(group)
    for unit in (7, 2, 5):
        crowd.remove(unit)
    assert finish(crowd, 1000).arrived.sum() == len(crowd) == len(group) - 3 and not crowd.walking.any()
    crowd = copy.deepcopy(crowd)
    assert [crowd.add(group.starts[0], group.goals[0]) for _ in range(4)] == [2, 5, 7, len(group)]


@pytest.mark.parametrize("guide", [*GUIDES, {"agent": "lrta"}], ids=str)
def test_units_with_one_goal_gain_from_sharing(group, guide):
    def travel(share):
        crowd = Crowd(group.grid, share=share, **guide)
        for start in group.starts:
            crowd.add(start, group.goals[group.optimal.argmax()])
        assert finish(crowd).arrived.all()
        return crowd.costs

    shared, alone = travel(True), travel(False)
    assert shared.sum() < alone.sum() and (shared <= 1.01 * alone).all()


@pytest.mark.parametrize("guide", [*GUIDES, {}, {"budget": 40}, {"agent": TUNED, "share": True}], ids=str)
def test_a_saved_crowd_walks_on_alike(group, guide, tmp_path):
    crowd = crowd_on(group, **guide)
    for _ in range(12):
        crowd.step()
    crowd.remove(1)
    crowd.set_wall(np.argwhere(~group.grid.free)[200, ::-1], blocked=False)
    crowd.save(tmp_path / "crowd")
    others = [Crowd.load(tmp_path / "crowd"), pickle.loads(pickle.dumps(crowd)), copy.deepcopy(crowd)]
    for _ in range(150):
        positions = crowd.step()
        assert all(np.array_equal(other.step(), positions) for other in others)
    assert all(np.array_equal(other.costs, crowd.costs) for other in others)


def test_a_damaged_file_or_another_model_is_refused(group, tmp_path):
    crowd_on(group).save(path := tmp_path / "crowd")
    with pytest.raises(InputError, match="exists"):
        crowd_on(group).save(path)
    with pytest.raises(InputError, match="another model"):
        Crowd.load(path, model="portfolio")
    whole = path.read_bytes()
    middle = len(whole) // 2
    for content in (b"", whole[:-40], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            Crowd.load(path)


def test_bad_orders_name_their_cause_and_change_nothing(cup):
    crowd = Crowd(cup, agent="lrta")
    crowd.add((6, 5), (12, 5))
    for order, message in (
        (lambda: crowd.add((9, 5), (0, 0)), "in a wall"),
        (lambda: crowd.add((0, 0), (15, 0)), "outside"),
        (lambda: crowd.set_goal([True], (0, 0)), "flatnonzero"),
        (lambda: crowd.remove(-1), "no unit"),
        (lambda: crowd.set_wall((6, 5)), "stands on"),
        (lambda: Crowd(cup, agent="lss:10"), "start with lrta"),
        (lambda: Crowd(cup, "walking", agent="lrta"), "not both"),
        (lambda: Crowd(cup, budget=-1), "budget"),
        (lambda: Crowd(cup, "actions"), "rddl|RDDL"),
    ):
        with pytest.raises(InputError, match=message):
            order()
    assert finish(crowd).steps.tolist() == [selector.solve(cup, (6, 5), (12, 5), agent="lrta").steps]


@pytest.mark.parametrize("guide", [*GUIDES, {"agent": "lss:5"}, {"agent": "lrta+meet:4"}], ids=str)
def test_a_navigator_takes_a_model_and_a_new_goal(cup, guide):
    def walked(unit):
        return [unit.position, *iter(lambda: None if unit.arrived else unit.move(), None)]

    def solved(free, start, goal):
        return list(map(tuple, selector.solve(free, start, goal, keep_path=True, **guide).path.tolist()))

    unit = Navigator(cup, (6, 5), (12, 5), **guide)
    unit.move()
    assert walked(copy.copy(unit)) == walked(unit) == solved(cup, (6, 5), (12, 5))[1:]
    unit.set_wall((9, 5), blocked=False)
    unit.set_goal((4, 5))
    cup[5, 9] = True
    assert walked(unit) == solved(cup, (12, 5), (4, 5))
