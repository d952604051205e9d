"""Water is crossed from water alone. The oracle is the same map with the other terrain turned to wall."""

import pickle

import numpy as np
import pytest

import selector
from selector.common.errors import InputError
from selector.imaging.map_features import describe
from selector.imaging.renderers import GoalAligned, WholeMap
from selector.search.grid.collection import read_maps, read_scenarios
from selector.search.grid.grid import Grid
from selector.search.grid.map_file import format_map, load_map
from selector.search.grid.problems import GridProblems, draw_problems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.batch import Batch

BAY = "type octile\nheight 5\nwidth 7\nmap\n.......\n.WW.WW.\n.WW@WW.\n.WWWWW.\n.......\n"


@pytest.fixture
def bay(tmp_path):
    (tmp_path / "bay.map").write_text(BAY)
    return tmp_path / "bay.map"


def test_a_walk_keeps_to_its_terrain(bay):
    afloat = selector.solve(bay, (2, 1), (4, 1), agent="lrta", keep_path=True)
    assert (afloat.solved, afloat.optimal) == (True, 6)
    assert load_map(bay).on_water(afloat.path).all()
    unit = selector.Navigator(bay, (2, 1), (4, 1), agent="lrta")
    assert [list(unit.move()) for _ in range(afloat.steps)] == afloat.path[1:].tolist()
    assert selector.solve(bay, (0, 2), (6, 2), agent="lrta").optimal == 10
    for start, goal, role in (((2, 1), (0, 0), "start"), ((0, 0), (2, 1), "goal")):
        for call in (selector.solve, selector.Navigator):
            with pytest.raises(InputError, match=f"the {role} 2,1 is on water"):
                call(bay, start, goal, agent="lrta")


def test_a_cleared_wall_joins_the_units_terrain(bay):
    unit = selector.Navigator(bay, (2, 2), (4, 2), agent="lrta")
    unit.set_wall((3, 2), blocked=False)
    assert [unit.move(), unit.move()] == [(3, 2), (4, 2)]


def test_mixed_problems_equal_those_on_each_terrain_alone():
    kinds = np.random.default_rng(0).choice(3, (8, 10), p=(0.1, 0.45, 0.45)).repeat(3, 0).repeat(3, 1)
    alone = [draw_problems(Grid(kinds == kind), 12, 0) for kind in (1, 2)]
    order = np.random.default_rng(1).permutation(24)
    arrays = (
        np.concatenate([getattr(part, name) for part in alone]) for name in ("starts", "goals", "optimal")
    )
    mixed = GridProblems(Grid(kinds == 1, water=kinds == 2), *arrays).take(order)
    for measure in (
        describe,
        lambda group: GoalAligned().render(group, np.arange(len(group)))[0],
        lambda group: GoalAligned().render(group, np.arange(len(group)))[1],
        lambda group: WholeMap(32).render(group, np.arange(len(group)))[0],
        lambda group: Batch([group]).run(parse_agent("lrta+prune+revisits:1:0.5:4+hug:0.7")).cost,
    ):
        assert np.array_equal(measure(mixed), np.concatenate([measure(part) for part in alone])[order])
    assert len(mixed.on_land()) == 12


def test_water_survives_storage_and_scaling(bay):
    grid = load_map(bay)
    stored = GridProblems.from_bytes("bay", draw_problems(grid, 3, 0).to_bytes()).grid
    assert {
        format_map(one)
        for one in (
            grid,
            stored,
            pickle.loads(pickle.dumps(grid)),
            *read_maps([Grid(grid.free, water=grid.water)]),
        )
    } == {BAY}
    assert np.array_equal(grid.scaled(14, 10, "").water, grid.water.repeat(2, 0).repeat(2, 1))


def test_the_land_alone_settles_the_fingerprint_and_drawn_problems(bay):
    """Labels and models of the first release, to which water was wall, know maps by these."""
    grid = load_map(bay)
    assert grid.fingerprint == Grid(grid.free).fingerprint
    assert np.array_equal(draw_problems(grid, 20, 0).starts, draw_problems(Grid(grid.free), 20, 0).starts)
    seas = [Grid(np.zeros_like(grid.free), water=water) for water in (grid.water, ~grid.water)]
    assert seas[0].fingerprint != seas[1].fingerprint
    assert seas[0].on_water(draw_problems(seas[0], 5, 0).goals).all()


def test_scenario_rows_on_water_are_labelled(bay, tmp_path):
    rows = ("2 1 4 1 6", "0 0 6 0 6", "2 1 0 0 3")
    bay.with_suffix(".scen").write_text("".join(f"1 bay.map 7 5 {row}\n" for row in rows))
    (group,), skipped = read_scenarios([tmp_path])
    assert (group.optimal.tolist(), [row.cause for row in skipped]) == ([6, 6], ["no path"])
    out = selector.label(bay.with_suffix(".scen"), agents=["lrta"], out=tmp_path / "labels").path
    grown = selector.label(out, agents=["lss:9"], out=out)
    assert (grown.problems, grown.computed_runs, grown.unsolved_runs) == (2, 2, 0)
