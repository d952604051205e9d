"""The kernels against a plain reading of docs/maps/agents.md, against published costs, and on their promises."""

import copy
import csv
import itertools
import threading
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from selector import solve
from selector.common.errors import InputError
from selector.maps.portfolios import ANXIOUS, GRID_PORTFOLIOS, ONE_HANDED
from selector.search.grid.collection import read_maps
from selector.search.grid.generators import generate_map
from selector.search.grid.grid import Grid
from selector.search.grid.problems import GridProblems, draw_problems, single_problem
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.batch import Batch
from selector.search.realtime.own import walk_own
from selector.search.realtime.state import rule_of
from selector.search.realtime.stepper import Stepper
from selector.search.realtime.walk import trials
from tests.search.realtime.plain import as_tuples, can_move, ends, lrta_walk, maybe, problems, travel, walk

pytestmark = pytest.mark.filterwarnings("ignore::selector.search.realtime.agent.IdleBlockWarning")

SHARED_BLOCKS = (
    maybe("prune", "prune:2"),
    maybe("avoid"),
    maybe("weight:1.25", "weight:1:3", "weight:2:2"),
    maybe("lean:0.6", "lean:-0.3"),
    maybe("ties:s:e", "ties:nw:ne:se:sw"),
)
DRIVES = ("anxiety:50:1:0.13", "anxiety:3000:10:0.19", "revisits:1:0.5:4")
HUGS = tuple(drive + hug for drive in DRIVES for hug in ("+hug:0.7", "+hug:1:left", "+hug:0.5:right"))
HUGS += ("anxiety:3000:1:1+follow:left", "anxiety:20:1:0.2+follow:right")
LATERALS = ("lateral:0.5:mean", "lateral:0.6:median", "lateral:1:median", "lateral:0.3:max", "lateral:0:min")
blocks_of_any_base = st.tuples(*SHARED_BLOCKS, maybe(*DRIVES)).map("".join)
lookahead_one = st.tuples(
    st.just("lrta"), *SHARED_BLOCKS, maybe(*DRIVES, *HUGS), maybe(*LATERALS), maybe("settle:5", "settle:9:1")
).map("".join)
lookahead_more = st.tuples(st.sampled_from(["lss:2", "lss:7", "lss:40"]), blocks_of_any_base).map("".join)
searching = st.sampled_from(["astar", "tba:2", "tba:9+weight:3+lean:0.5", "tba:4:50+commit"])
any_agent = lookahead_one | lookahead_more | searching


@given(problems(), lookahead_one | st.sampled_from(GRID_PORTFOLIOS["portfolio"] + GRID_PORTFOLIOS["anxiety"]))
def test_walk_equals_the_plain_reference(problem, name):
    expected = lrta_walk(problem.grid, *ends(problem), parse_agent(name), 400)
    assert as_tuples(walk(problem, name).path)[: len(expected)] == expected


@pytest.mark.parametrize("pair", ["anxiety", "lecture"])
@given(problem=problems())
def test_on_walks_exactly_as_off_if_its_anxiety_never_rises(problem, pair):
    off, on = GRID_PORTFOLIOS[pair]
    unmoved = replace(parse_agent(on), anxiety=(0.0, *parse_agent(on).anxiety[1:]))
    assert np.array_equal(walk(problem, str(unmoved)).path, walk(problem, off).path)


def test_in_mid_walk_on_moves_learns_and_prunes_as_off_whenever_it_is_calm():
    off, on = map(parse_agent, GRID_PORTFOLIOS["anxiety"])
    some = draw_problems(generate_map("cave", 48, np.random.default_rng(0), "cave"), 12, 0)
    calm_again = unlike = 0
    for start, goal in zip(some.starts.tolist(), some.goals.tolist(), strict=True):
        walker, was_anxious = Stepper(some.grid, start, goal, agent=on), False
        while not walker.arrived:
            twin = copy.copy(walker)
            twin._rule = rule_of(off)
            same = walker.move() == twin.move()
            same &= np.array_equal(walker._engine.knowledge.learned, twin._engine.knowledge.learned)
            anxious = walker._walker["anxiety"][0] > 0
            assert same or anxious
            was_anxious |= anxious
            calm_again, unlike = calm_again + (was_anxious and not anxious), unlike + (not same)
    assert min(calm_again, unlike) > 20


def test_following_goes_round_the_side_of_its_hand():
    """The wall is open at the top alone, which an eastbound walker reaches with its right hand on it."""
    free = np.ones((60, 40), bool)
    free[20:, 20] = False
    problem = single_problem(Grid(free), (5, 40), (35, 40))
    on = parse_agent(GRID_PORTFOLIOS["anxiety"][1])
    left, right = (walk(problem, str(agent)).cost / problem.optimal[0] for agent in (on, on.mirrored()))
    assert right < 1.4 < 3 < left


@given(problems(), any_agent)
def test_walks_are_legal_and_arrive(problem, name):
    """Arriving also shows that pruning never cut off the goal."""
    found = walk(problem, name)
    assert found.outcome == "arrived"
    assert (as_tuples(found.path)[0], as_tuples(found.path)[-1]) == ends(problem)
    assert found.cost == pytest.approx(travel(problem.grid, as_tuples(found.path)))
    assert found.revisits == len(found.path) - len(set(as_tuples(found.path)))
    assert found.cost >= problem.optimal[0] - 1e-9


@given(
    st.lists(problems(), min_size=1, max_size=5), any_agent | st.just("hill"), st.sampled_from([None, 1, 12])
)
def test_a_batch_over_several_maps_equals_single_walks(groups, name, cap):
    rows = [group.take(slice(row, row + 1)) for group in groups for row in range(len(group))]
    alone = [walk(row, name, max_steps=cap) for row in rows]
    runs = Batch(groups, max_steps=cap).run(parse_agent(name))
    for column in ("cost", "steps", "expansions", "peak_expansions", "revisits"):
        assert getattr(runs, column).tolist() == [getattr(found, column) for found in alone], column


@given(problems(), blocks_of_any_base)
def test_lookahead_one_equals_the_plain_agent(problem, blocks):
    searched, plain = walk(problem, "lss:1" + blocks), walk(problem, "lrta" + blocks)
    assert np.array_equal(searched.path, plain.path)
    assert (searched.expansions, searched.peak_expansions) == (plain.expansions, plain.peak_expansions)
    assert (plain.expansions, plain.peak_expansions) == (plain.steps, 1)


@given(problems())
def test_an_own_agent_is_checked_and_charged_as_ours_are(problem):
    ours = walk(problem, "lrta")
    own = walk_own(lambda *_: as_tuples(ours.path), problem.grid, *ends(problem))
    assert (own.cost, own.steps, own.revisits, own.expansions) == (ours.cost, ours.steps, ours.revisits, None)


def test_an_own_agent_has_no_diagonals_on_a_four_connected_map(cup):
    with pytest.raises(InputError, match="one of the four neighbours"):
        walk_own(lambda *_: [(1, 1)], Grid(cup, diagonals=False), (0, 0), (1, 1))


def test_pruning_and_hugging_shorten_walks_on_four_connected_maps():
    free = np.ones((50, 50), bool)
    free[5, 5:40] = free[44, 5:40] = free[5:45, 39] = False
    starts = np.array([(x, y) for x in (10, 20, 30) for y in (15, 25, 35)])
    batch = Batch([GridProblems(Grid(free, diagonals=False), starts, starts * 0 + (45, 25), np.ones(9))])
    anxious = "lrta+revisits:0.27:0.17:5"
    plain, pruning, roaming, hugging = (
        batch.run(parse_agent(name)).cost.sum()
        for name in ("lrta", "lrta+prune", anxious, anxious + "+hug:0.7")
    )
    assert pruning < plain / 2
    assert hugging < roaming / 2


@given(problems())
def test_a_lookahead_that_covers_the_map_is_optimal(problem):
    assert walk(problem, "lss:400").cost == pytest.approx(problem.optimal[0])


@given(problems(), st.sampled_from(["lrta", "lss:5"]))
def test_repeated_trials_converge_to_the_optimum(problem, name):
    for found in itertools.islice(trials(problem, parse_agent(name)), 5000):
        assert found.revisits < found.steps
        if not found.learned:
            break
    assert (found.learned, found.revisits) == (False, 0)
    assert found.cost == pytest.approx(problem.optimal[0])


def test_trials_end_at_the_optimum_and_bring_pruned_cells_back(cup):
    plain = solve(cup, (6, 5), (12, 5), agent="lrta", trials=1000)
    assert plain.trial_costs[0] > 2 * plain.optimal
    assert plain.suboptimality == pytest.approx(1)
    assert len(plain.trial_costs) < 1000
    pruned = solve(cup, (6, 5), (12, 5), agent="lrta+prune", trials=3)
    assert pruned.solved
    assert len(pruned.trial_costs) > 1


@pytest.mark.parametrize(
    "name", ["lrta+weight:1000:1000", "lrta+weight:1000+lateral:1:mean", "lss:3+weight:1000"]
)
def test_huge_weights_neither_overflow_nor_stop_learning(name):
    """Backing out of the dead end multiplies h by the weight 600 times over."""
    free = np.ones((3, 604), bool)
    free[1, 1:] = free[0, 601] = False
    free[1, 603] = True
    solution = solve(free, (1, 0), (603, 0), agent=name)
    assert solution.solved
    assert solution.steps < 5000


def test_hill_climbing_is_stuck_in_a_cup_and_fine_outside(cup):
    stuck = solve(cup, (6, 5), (12, 5), agent="hill")
    assert (stuck.solved, stuck.outcome, stuck.suboptimality) == (False, "stuck", None)
    assert solve(cup, (0, 0), (14, 0), agent="hill").cost == 14


def test_a_capped_run_is_unsolved(cup):
    needed = solve(cup, (6, 5), (12, 5), agent="lrta").steps
    assert solve(cup, (6, 5), (12, 5), agent="lrta", max_steps=needed).solved
    capped = solve(cup, (6, 5), (12, 5), agent="lrta", max_steps=needed - 1)
    assert (capped.solved, capped.outcome, capped.steps) == (False, "capped", needed - 1)


def test_a_positive_lean_passes_on_the_right(cup):
    """Heading east on screen, right is down."""
    for lean, row in ((0.6, 9), (-0.6, 1)):
        path = solve(cup, (0, 5), (14, 5), agent=f"lrta+prune+lean:{lean}", keep_path=True).path
        assert path[path[:, 0] == 9][-1, 1] == row


@pytest.mark.parametrize(
    "name",
    [*GRID_PORTFOLIOS["portfolio"][:3], ONE_HANDED, ANXIOUS, "lrta+weight:9+lateral:1:mean", "lrta+avoid"],
)
def test_walkers_in_lanes_and_alone_walk_alike(monkeypatch, cup, name):
    """Their vectors are laid out differently, and even sums that round must agree."""
    batch = Batch([draw_problems(Grid(np.tile(cup, (3, 3))), 200, 0)])
    together = batch.run(parse_agent(name))
    monkeypatch.setattr("selector.search.realtime.batch.LANES", 1)
    alone = batch.run(parse_agent(name))
    assert all(map(np.array_equal, vars(together).values(), vars(alone).values()))


def test_a_stopped_batch_leaves_nothing_behind():
    free = np.ones((300, 300), bool)
    free[1:, 150] = False
    long = Batch([single_problem(Grid(free), (149, 299), (151, 299))])
    stop = threading.Event()
    before = long.run(parse_agent("lrta+prune")).cost
    stop.set()
    with pytest.raises(CancelledError):
        long.run(parse_agent("lrta"), stop=stop)
    assert long.run(parse_agent("lrta+prune")).cost == before


def test_reference_costs(movingai):
    rows = list(csv.DictReader((movingai / "reference-costs.csv").read_text().splitlines()))
    grids = {grid.name: grid for grid in read_maps([movingai], {row["map"] for row in rows}.__contains__)}
    groups = [
        single_problem(
            grids[row["map"]],
            (int(row["start_x"]), int(row["start_y"])),
            (int(row["goal_x"]), int(row["goal_y"])),
        )
        for row in rows
    ]
    batch = Batch(groups)
    assert batch.optimal == pytest.approx([float(row["optimal"]) for row in rows], abs=1e-3)
    for name in list(rows[0])[6:]:
        agree = np.abs(batch.run(parse_agent(name)).cost - [float(row[name]) for row in rows]) < 1e-3
        assert agree.mean() >= (0.97 if "anxiety" in name else 1), name


@given(problems(ordinary=True), any_agent | st.just("hill"))
def test_the_navigator_walks_as_the_kernel_does(problem, name):
    expected = walk(problem, name)
    navigator = Stepper(problem.grid, *ends(problem), agent=name)
    assert [navigator.move() for _ in range(expected.steps)] == as_tuples(expected.path)[1:]
    assert navigator.move() == as_tuples(expected.path)[-1]
    assert (navigator.arrived, navigator.stuck) == (
        expected.outcome == "arrived",
        expected.outcome == "stuck",
    )
    assert (navigator.cost, navigator.steps) == (expected.cost, expected.steps)


@given(problems(ordinary=True), any_agent, st.integers(0, 1000))
def test_the_navigator_copes_with_changing_walls(problem, name, seed):
    random, free = np.random.default_rng(seed), problem.grid.free.copy()
    navigator = Stepper(free, *ends(problem), agent=name)

    def move_legally():
        (x, y), (next_x, next_y) = navigator.position, navigator.move()
        assert (x, y) == (next_x, next_y) or can_move(free, x, y, next_x - x, next_y - y)

    for _ in range(40):
        y, x = random.integers(free.shape).tolist()
        if (x, y) not in (navigator.position, ends(problem)[1]):
            free[y, x] ^= True
            navigator.set_wall((x, y), blocked=not free[y, x])
        move_legally()
    assume(Grid(free).joins(navigator.position, ends(problem)[1]))
    while not navigator.arrived:
        assert not navigator.stuck
        assert navigator.steps < 100_000
        move_legally()


def test_a_door_that_opens_behind_pruned_cells_is_found():
    free = np.ones((40, 40), bool)
    free[:, 30] = False
    navigator = Stepper(free, (28, 20), (35, 20), agent="lrta+prune")
    while not navigator.stuck:
        navigator.move()
    navigator.set_wall((30, 20), blocked=False)
    for _ in range(10_000):
        navigator.move()
    assert navigator.arrived


def test_the_navigator_refuses_walls_that_make_no_sense(cup):
    navigator = Stepper(cup, (6, 5), (12, 5), agent="lrta")
    with pytest.raises(InputError, match="stands on"):
        navigator.set_wall((6, 5))
    with pytest.raises(InputError, match="outside"):
        navigator.set_wall((-1, 5))


@given(any_agent)
def test_names_are_canonical(name):
    agent = parse_agent(name)
    base, *blocks = name.split("+")
    assert parse_agent(str(agent)) == agent == parse_agent(" + ".join([base, *reversed(blocks)]).upper())
    assert (
        replace(agent.mirrored(), lean=agent.lean, hug_side=agent.hug_side)
        == agent
        == agent.mirrored().mirrored()
    )


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("lrta+anxiety:3e+3:10.0:.19+prune", "lrta+prune+anxiety:3000:10:0.19"),
        ("lrta+lean:+0.50+weight:1", "lrta+lean:0.5"),
        ("tba:1e1:50+weight:2+commit", "tba:10:50+commit+weight:2"),
        ("lrta+lean:-0+ties:nw:n+prune:0", "lrta+prune"),
    ],
)
def test_spellings(typed, canonical):
    assert str(parse_agent(typed)) == canonical


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lrta+prnue", "Did you mean prune"),
        ("", "unknown block"),
        ("prune", "start with exactly one"),
        ("lrta+anxiety:3000", "anxiety:RATE:DECAY:SPAN"),
        ("lrta+lean:1", "BETA"),
        ("lrta+lean:nan", "BETA"),
        ("lrta+weight:0.5", "from 1 to 1000"),
        ("lrta+prune+prune", "twice"),
        ("lss:2.5", "lss:LOOKAHEAD"),
        ("tba", "tba:EXPANSIONS"),
        ("tba:2.5:10", "tba:EXPANSIONS"),
        ("tba:10:0", "TRACE_STEPS"),
        ("tba:10+prune", "weight:W and lean only"),
        ("astar+weight:2:2", "weight:W and lean only"),
        ("astar+commit", "Start with tba"),
        ("hill+prune", "learns nothing"),
        ("lrta+hug:0.5", "Add anxiety"),
        ("lrta+revisits:1:0.5:4+follow:left", "Add anxiety"),
        ("lrta+anxiety:9:1:1+follow:both", "write follow as"),
        ("lrta+anxiety:9:1:1+follow:left+hug:1", "Keep one"),
        ("lss:5+anxiety:9:1:1+follow:left", "Start with lrta"),
        ("lrta+ties:n:n", "distinct"),
        ("lss:4+lateral:1:max", "one cell's neighbours"),
    ],
)
def test_mistyped_agents(name, message):
    with pytest.raises(InputError, match=message):
        parse_agent(name)


def test_start_on_the_goal(cup):
    problem = GridProblems(Grid(cup), np.array([[0, 0]] * 20), np.array([[0, 0]] * 20), np.zeros(20))
    assert Batch([problem]).run(parse_agent("lrta")).solved.all()
    assert solve(cup, (0, 0), (0, 0), agent="lrta").suboptimality == 1
