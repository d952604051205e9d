"""Every agent that learns reaches the goal, and a block that can't act says so."""

import copy
import pickle
import re
import warnings
from dataclasses import replace

import numpy as np
import pytest

from selector.maps.portfolios import GRID_PORTFOLIOS
from selector.search.grid.generators import STYLES, generate_map
from selector.search.grid.grid import Grid
from selector.search.grid.problems import draw_problems
from selector.search.realtime.agent import IdleBlockWarning, parse_agent
from selector.search.realtime.batch import Batch
from selector.search.realtime.stepper import Stepper

BLOCKS = (
    ("", "prune", "prune:2"),
    ("", "avoid"),
    ("", "", "", "weight:1.25", "weight:1:3", "weight:1000:1000"),
    ("", "lean:0.9", "lean:-0.6"),
    ("", "ties:s:e"),
)
DRIVES = ("", "", "anxiety:50:1:0.13", "revisits:1:0.5:4")


def draw_agent(random):
    base, drive = random.choice(["lrta", "lrta", "lss:2", "lss:8", "lss:60"]), random.choice(DRIVES)
    blocks = [base, drive, *map(random.choice, BLOCKS)]
    if base == "lrta":
        blocks.append(random.choice(["", "", "lateral:0.5:mean", "lateral:1:max"]))
        blocks.append(random.choice(["", "", "settle:20", "settle:20:0"]))
        blocks.append(
            drive and random.choice(["", "hug:1", "hug:0.5:left", *["follow:left"] * ("anxiety" in drive)])
        )
    with warnings.catch_warnings(action="ignore", category=IdleBlockWarning):
        return parse_agent("+".join(filter(None, blocks)))


@pytest.fixture(scope="module")
def batch():
    random = np.random.default_rng(0)
    grids = [generate_map(style, 24, random, "m") for style in STYLES]
    grids += [Grid(random.random((16, 16)) > share) for share in (0.15, 0.3)]
    return Batch([draw_problems(grid, 8, 0) for grid in grids], max_steps=50_000)


def test_every_combination_of_blocks_arrives_on_terrain_and_without_diagonals():
    random, groups = np.random.default_rng(3), []
    for style in STYLES:
        drawn = draw_problems(generate_map(style, 24, random, "m"), 3, 0)
        costs = random.choice([1, 1, 2.5, 9], drawn.grid.free.shape)
        for changes in ({"diagonals": False}, {"costs": costs}, {"costs": costs, "diagonals": False}):
            groups.append(replace(drawn, grid=replace(drawn.grid, **changes)))
    batch = Batch(groups, max_steps=50_000)
    for agent in (draw_agent(random) for _ in range(100)):
        assert batch.run(agent).solved.all(), str(agent)


def test_every_combination_of_blocks_arrives(batch):
    random = np.random.default_rng(1)
    for agent in (draw_agent(random) for _ in range(200)):
        assert batch.run(agent).solved.all(), str(agent)


def test_every_combination_arrives_once_a_door_opens():
    """By then a pruning agent has removed far more cells than one move brings back."""
    random, free = np.random.default_rng(2), np.ones((28, 28), bool)
    free[:, 22] = False
    for agent in [parse_agent("lss:2+prune"), *(draw_agent(random) for _ in range(12))]:
        unit = Stepper(free, (20, 14), (26, 14), agent=agent)
        for _ in range(1500):
            unit.move()
        unit.set_wall((22, int(random.integers(28))), blocked=False)
        while not unit.arrived:
            unit.move()
            assert not unit.stuck, str(agent)
            assert unit.steps < 50_000, str(agent)


@pytest.mark.parametrize(
    ("name", "acts_as", "message"),
    [
        ("lrta+prune:300", "lrta", "never prunes at the level 300.*Write plain prune"),
        ("lss:4+prune:300", "lss:4", "never prunes"),
        ("lrta+prune:300+revisits:1:4:5", "lrta+revisits:1:4:5", "never passes 4"),
        ("lrta+anxiety:0:1:0.2", "lrta", "never makes it anxious"),
        ("lrta+anxiety:50:1:0", "lrta", "never makes it anxious"),
        ("lrta+revisits:5:1:1+hug:1", "lrta", "hug does nothing"),
        ("lrta+lateral:0.5:min", "lrta", "best neighbour alone"),
        ("lrta+lateral:0.125:max", "lrta", "best neighbour alone"),
        ("lrta+prune+settle:5", "lrta+prune", "no lean"),
        ("lrta+lean:0.5+settle:5:1", "lrta+lean:0.5+settle:5", "without prune"),
    ],
)
def test_a_block_that_cannot_act_is_named(batch, name, acts_as, message):
    with warnings.catch_warnings(record=True, action="always") as caught:
        agent = parse_agent(name)
    assert any(re.search(message, str(warning.message)) for warning in caught)
    assert np.array_equal(batch.run(agent).cost, batch.run(parse_agent(acts_as)).cost)


@pytest.mark.filterwarnings("error")
def test_blocks_that_act_pass_in_silence(batch):
    assert all(parse_agent(name).prune for names in GRID_PORTFOLIOS.values() for name in names)
    for name, without in (
        ("lrta+weight:1:3+lateral:0.1:min", "lrta+weight:1:3"),
        ("lrta+lateral:0.2:max", "lrta"),
        ("lrta+prune:3+revisits:1:4:5", "lrta+revisits:1:4:5"),
    ):
        assert not np.array_equal(batch.run(parse_agent(name)).cost, batch.run(parse_agent(without)).cost)


@pytest.mark.parametrize("name", ["lrta+prune+anxiety:50:1:0.13+lean:0.3", "lss:5+prune", "hill", "tba:3"])
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda unit: pickle.loads(pickle.dumps(unit))])
@pytest.mark.parametrize("steps", [0, 7])
def test_a_copied_navigator_walks_on_by_itself(cup, name, clone, steps):
    def started():
        unit = Stepper(cup, (1, 5), (12, 5), agent=name)
        for _ in range(steps):
            unit.move()
        return unit

    def rest(unit, door=None):
        if door:
            unit.set_wall(door, blocked=False)
        return [(unit.move(), unit.steps, unit.cost, unit.stuck, unit.arrived) for _ in range(200)]

    original = started()
    assert rest(clone(original), (9, 4)) == rest(started(), (9, 4))
    assert rest(clone(original)) == rest(started()) == rest(original)
