"""Each ingredient does what it says."""

import math
from functools import cache

import pytest

from selector.common.errors import InputError
from selector.search.rddl.meanfield import LATER_PRICE
from selector.search.rddl.problem import load
from selector.search.rddl.program import Program
from selector.search.thts.heuristics.mean_field import LATER_RATE
from selector.search.thts.planner import Budget, Planner
from selector.search.thts.rounds import floor, planner_seed, play_planned
from selector.search.thts.settings import preset
from selector.search.thts.simulator import Simulator
from tests.search.thts.models import RandomModel, names_in, program_of

FLUENTS = """pvariables {
    n : {state-fluent, int, default = 0};
    a : {action-fluent, bool, default = false};
    b : {action-fluent, bool, default = false};
};"""


@cache
def competition(domain, instance):
    return Program(load(domain, instance))


def decide(program, trials, name="uct-star", **options):
    planner = Planner(program, preset(name, **{"memory": 32} | options), planner_seed(0))
    decision = planner.decide(program.model.initial, program.model.horizon, Budget(trials=trials))
    root = planner.search.nodes[0]
    return decision, planner.search.nodes[root["child"] :][: root["count"]].copy()


@pytest.mark.parametrize(("reward", "children"), [("n", 2), ("n - b", 4), ("n - (a ^ b)", 3)])
def test_actions_are_merged_only_if_successors_and_reward_agree(reward, children, tmp_path):
    program = program_of(tmp_path, f"{FLUENTS} cpfs {{ n' = Bernoulli(0.25 + a / 4); }}; reward = {reward};")
    assert len(decide(program, 1)[1]) == children


@pytest.mark.parametrize(
    ("options", "waiting", "climbing"),
    [
        ({"heuristic": "uniform"}, 0, 0),
        ({"heuristic": "minimal-lookahead"}, 0, -1 / 2),
        ({"heuristic": "ids"}, 0, (-3 + 12) / 4),  # the first depth at which climbing pays
        ({"heuristic": "ids", "ids_evaluations": 1}, 0, -1 / 2),
    ],
)
def test_heuristic_values_a_step(options, waiting, climbing, tmp_path):
    body = f"{FLUENTS} cpfs {{ n' = n + (a ^ Bernoulli(0.6)); }}; reward = 12 * (n >= 3) - a;"
    _, children = decide(program_of(tmp_path, body, "horizon = 10;"), 1, **options)
    assert list(children["prior"]) == pytest.approx([waiting, climbing])


def test_mean_field_is_exact_where_fluents_are_independent(tmp_path):
    body = """types { rung : {@low, @mid, @top}; };
        pvariables {
            x : {state-fluent, bool, default = false};
            y : {state-fluent, rung, default = @low};
            a : {action-fluent, bool, default = false};
        };
        cpfs {
            x' = if (a) then Bernoulli(0.3) else x;
            y' = if (y == @low) then Discrete(rung, @low : 0.5, @mid : 0.3, @top : 0.2) else y;
        };
        reward = 10 * (x + (y ~= @low) >= 2) + (y == @top);
        action-preconditions { a => ~x; };"""
    _, children = decide(program_of(tmp_path, body, "horizon = 3;"), 1, heuristic="mean-field")
    for child, x in zip(children, (0, 0.3), strict=True):
        later = x + (1 - x) * LATER_RATE * 0.3
        assert 3 * child["prior"] == pytest.approx(10 * (x * 0.5 + later * 0.75) + 0.2 + 0.3)


@pytest.mark.parametrize("passed", [False, True])
def test_frugal_later_steps_pay_less_and_only_for_what_can_change_the_state(passed, tmp_path):
    body = f"""pvariables {{
            x : {{state-fluent, bool, default = {str(passed).lower()}}};
            y : {{state-fluent, bool, default = false}};
            a : {{action-fluent, bool, default = false}};
        }};
        cpfs {{ x' = if (a ^ ~x) then Bernoulli(0.3) else x; y' = ~y; }};
        reward = 10 * x + y - 2 * a;"""
    _, children = decide(program_of(tmp_path, body, "horizon = 2;"), 1, heuristic="frugal-mean-field")
    for taken, child in enumerate(children):
        x = 1 if passed else 0.3 * taken
        later = 10 * x + 1 - 2 * LATER_RATE * LATER_PRICE * (1 - x)
        assert 2 * child["prior"] == pytest.approx(10 * passed - 2 * taken + later)
    assert len(children) == 2


def test_anchored_search_finishes_a_degree_whose_courses_can_be_taken_again():
    program = competition("AcademicAdvising-2014", 8)
    planner, world = Planner(program, preset("anchored", memory=32), planner_seed(0)), Simulator(program)
    returns = [play_planned(world, planner, Budget(trials=3), 0, number)[0] for number in range(3)]
    assert max(returns) < 0 and min(returns) > floor(program, 5, 0) + 50


def test_mean_field_applies_functions_to_each_actions_own_means(tmp_path):
    body = f"{FLUENTS} cpfs {{ n' = a + 2 * b; }}; reward = pow[n + 1, 1.5] + floor[n / 2];"
    _, children = decide(program_of(tmp_path, body, "horizon = 2;"), 1, heuristic="mean-field")
    assert sorted(2 * children["prior"]) == pytest.approx([1 + (n + 1) ** 1.5 + n // 2 for n in range(4)])


def test_factored_search_beats_the_floor_among_thousands_of_actions():
    program = competition("AcademicAdvising-2018", 12)
    planner, world = (
        Planner(program, preset("uct-star", actions="factored", memory=64), planner_seed(0)),
        Simulator(program),
    )
    returns = [play_planned(world, planner, Budget(trials=3), 0, number)[0] for number in range(3)]
    assert sum(returns) / 3 > floor(program, 3, 0) + 50


def test_a_random_walk_is_the_discounted_return_of_legal_actions(tmp_path):
    body = f"{FLUENTS} cpfs {{ n' = n + 1; }}; reward = n * (a | b); action-preconditions {{ a | b; }};"
    program = program_of(tmp_path, body, "horizon = 4; discount = 0.5;")
    _, children = decide(program, 1, heuristic="random-walk")
    assert children["prior"][0] == pytest.approx((1 / 2 + 2 / 4 + 3 / 8) / (1 + 1 / 2 + 1 / 4 + 1 / 8))


def test_single_child_initialises_one_child_a_visit():
    _, children = decide(competition("SysAdmin", 1), 4, initializer="single-child")
    assert (len(children), sum(children["visits"] > 0)) == (11, 4)


def test_breadth_first_spreads_visits_and_ucb1_concentrates_them():
    program = competition("Wildfire", 1)
    even, uneven = (decide(program, 3000, selection=rule)[1]["visits"] for rule in ("breadth-first", "ucb1"))
    assert even.max() - even.min() <= 1
    assert 3 * uneven.min() < uneven.max() <= 50 * uneven.min() + 1


def test_the_two_recommendation_rules():
    program, differing = competition("SysAdmin", 1), 0
    for trials in range(20, 200, 20):
        by_value, children = decide(program, trials, "uct", recommendation="best-value")
        by_visits, _ = decide(program, trials, "uct", recommendation="most-visited")
        for decision, field in ((by_value, "value"), (by_visits, "visits")):
            position = decision.action[0] + 1 if decision.action else 0
            assert children[field][position] == children[field].max()
        differing += by_value.action != by_visits.action
    assert differing


def test_uct_goes_to_its_depth_limit_and_uct_star_adds_one_state(tmp_path):
    program = program_of(tmp_path, f"{FLUENTS} cpfs {{ n' = 2 * n + a; }}; reward = n;", "horizon = 20;")
    assert decide(program, 1, "uct-star")[0].nodes == 2 * 3  # a state and its two actions
    assert decide(program, 1, "uct")[0].nodes == 14 * 3 + 1


def test_goals_and_dead_ends_are_reward_locks():
    program = competition("Navigation", 1)
    simulator, names = Simulator(program), [str(fluent) for fluent in program.model.fluents]
    at_goal = tuple(int(name == "robot-at(x21, y20)") for name in names)
    assert simulator.locked_reward(at_goal, 40) == 0
    assert simulator.locked_reward((0,) * len(names), 40) == -1
    assert math.isnan(simulator.locked_reward(program.model.initial, 40))


def test_a_lock_is_never_claimed_wrongly(tmp_path):
    locks = 0
    for seed in range(200, 300):
        model = RandomModel(seed, tmp_path, action_count=2)
        try:
            simulator = Simulator(model.program())
        except InputError:  # constraints that never hold
            continue
        for state in ((s0, s1, s2) for s0 in (0, 1) for s1 in (0, 1) for s2 in (0, 1)):
            reward = simulator.locked_reward(state, 3)
            if not math.isnan(reward):
                locks += 1
                assert reward * simulator.machine.spans[3] == pytest.approx(model.value(state, 3))
                assert model.q_value(state, set(), 3) == pytest.approx(model.value(state, 3))
    assert locks >= 5


@pytest.mark.parametrize("options", [{}, {"actions": "factored"}, {"actions": "factored", "tree": "dynamic"}])
def test_at_the_memory_cap_the_planner_still_answers(options):
    program = competition("AcademicAdvising-2018", 5)
    planner, world = (
        Planner(program, preset("uct-star", memory=1, heuristic="ids", **options), planner_seed(0)),
        Simulator(program),
    )
    state = program.model.initial
    for steps in range(program.model.horizon, 12, -1):
        decision = planner.decide(state, steps, Budget(trials=10**9))
        assert decision.full
        assert decision.action in world.legal_actions(state)
        state, _ = world.step(state, decision.action)
    search = planner.search
    parts = (search.nodes, search.action_cache.words, search.action_cache.index.keys, search.solved.keys)
    assert sum(part.nbytes for part in (*parts, search.heuristic.memo.keys)) <= 2**20


def test_a_root_too_big_for_the_cap_gets_the_first_legal_action():
    decision, _ = decide(competition("AcademicAdvising-2018", 14), 10, memory=1)
    assert (decision.full, decision.action, decision.trials) == (True, (), 0)


@pytest.mark.parametrize("name", ["uct", "uct-star"])
@pytest.mark.parametrize("actions", ["flattened", "factored"])
def test_planning_beats_the_floor(name, actions):
    program = competition("Elevators", 2)
    settings = preset(name, actions=actions, memory=64, ids_evaluations=500)
    planner, world = Planner(program, settings, planner_seed(0)), Simulator(program)
    returns = [play_planned(world, planner, Budget(trials=100), 0, number)[0] for number in range(5)]
    assert sum(returns) / 5 > floor(program, 5, 0) + 10


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("cpfs { n' = n + Bernoulli(0.6 + n * a); }; reward = n;", "line 6: .* Bernoulli is not from 0 to 1"),
        ("cpfs { n' = n + a; }; reward = 1 / (n - 1);", "reward is not finite"),
    ],
)
def test_a_model_that_breaks_in_a_reachable_state_is_reported(body, message, tmp_path):
    with pytest.raises(InputError, match=message):
        decide(program_of(tmp_path, FLUENTS + body), 1000)


def test_a_state_without_a_legal_action_ends_the_round(tmp_path):
    body = f"{FLUENTS} cpfs {{ n' = n + 1; }}; reward = 1 + a; action-preconditions {{ n < 2; }};"
    program = program_of(tmp_path, body)
    decision, _ = decide(program, 1000)
    assert (decision.solved, decision.value, names_in(program, decision.action)) == (True, 4, {"a"})
