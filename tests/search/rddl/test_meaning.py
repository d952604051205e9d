"""Small programs with the values that the language gives them, and those that have none."""

import re

import pytest

from selector.common.errors import InputError
from selector.search.rddl import grounding, linking
from selector.search.rddl.problem import RddlProblem
from selector.search.rddl.program import Program
from selector.search.thts.planner import Budget, Planner
from selector.search.thts.rounds import planner_seed, play_planned
from selector.search.thts.settings import Settings
from selector.search.thts.simulator import Simulator

TEMPLATE = """domain d {{
    types {{ colour : {{@red, @green}}; gear : {{@5, @10, @20}}; {types} }};
    pvariables {{
        n : {{state-fluent, int, default = {n}}};
        zero : {{state-fluent, int, default = 0}};
        light : {{state-fluent, colour, default = @green}};
        speed : {{state-fluent, gear, default = @10}};
        go : {{action-fluent, bool, default = false}}; {pvariables}
    }};
    cpfs {{ n' = {next_n}; zero' = zero; light' = {next_light}; speed' = speed; {cpfs} }};
    reward = {reward};
    {sections}
}}
{blocks}
instance i {{ domain = d; horizon = {horizon}; {instance} }}"""
USUAL = {"n": 3, "next_n": "n", "next_light": "light", "reward": "0", "horizon": 1}


def program_with(**parts):
    text = TEMPLATE.format(**dict.fromkeys(re.findall(r"{(\w+)}", TEMPLATE), "") | USUAL | parts)
    return Program(RddlProblem("d/i", (text, text), ("d.rddl", "d.rddl")).model())


def best_return(settings=None, **parts):
    program = program_with(**parts)
    planner = Planner(program, Settings(memory=4, **settings or {}), planner_seed(0))
    return play_planned(Simulator(program), planner, Budget(trials=2000), 0, 0)[0]


def next_n(expression, n=3):
    program = program_with(next_n=expression, n=n)
    return Simulator(program).step(program.model.initial, ())[0][0]


@pytest.mark.parametrize(
    ("expression", "n", "value"),
    [
        ("N * 1000", 10**12, 10**15),
        ("N + 1", 2**62, 2**62 + 1),
        ("abs[1 - N] - 2", 2**62, 2**62 - 3),
        ("N + abs[go - 2]", 2**62, 2**62 + 2),
        ("max[N, N + 1] - min[N, N - 1]", 2**62, 2),
        ("N == N + 1", 2**60, 0),
        ("pow[3, N]", 39, 3**39),
        ("pow[N, 3]", -2_000_001, -(2_000_001**3)),
        ("mod[pow[7, N], 1000]", 22, 7**22 % 1000),
        ("div[N, 3]", 2**62 + 1, (2**62 + 1) // 3),
        ("div[N, 2]", -7, -4),
        ("mod[N, 2]", -7, 1),
        ("mod[N, -2]", 7, -1),
        ("div[N, -1] + mod[N, -1]", 7, -7),
        ("round[N / 2] + 10 * round[(N + 2) / 2]", 5, 42),
        ("floor[7 / N]", 2, 3),
        ("N + Bernoulli(zero / 2.0)", 2**62 + 1, 2**62 + 1),
    ],
)
def test_integers_are_exact_whether_known_early_or_late(expression, n, value):
    assert next_n(expression.replace("N", "n"), n) == next_n(expression.replace("N", f"({n})")) == value


@pytest.mark.parametrize(("good", "bad"), [((1, 1), (-1, -1)), ((-3, 5), (3, -5)), ((2**62, 0), (0, 2**62))])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_caches_tell_negative_and_huge_values_apart(good, bad, sign):
    parts = {
        "pvariables": "m : {state-fluent, int, default = 0};",
        "next_n": f"if (n == 3 ^ m == 0) then (if (go) then {good[0]} else {bad[0]}) else n",
        "cpfs": f"m' = if (n == 3 ^ m == 0) then (if (go) then {good[1]} else {bad[1]}) else m;",
        "reward": f"{sign} * ((n == {good[0]}) - (n == {bad[0]})) * (m ~= 0 | n ~= 3) * (1 + go)",
    }
    assert best_return(**parts, horizon=4) == 6


def test_a_heap_grows_past_32_bits():
    assert best_return(n=1, next_n="n * 1000", reward="n", horizon=5) == 1_001_001_001_001


@pytest.mark.parametrize(
    ("reward", "value"),
    [
        *((f"NAN {symbol} 1", 0) for symbol in ("<", "<=", ">", ">=", "==")),
        ("NAN ~= NAN", 1),
        ("(NAN == NAN) + (NAN >= NAN) + (abs[NAN] >= 0) + (exp[NAN] > -1) + (sqrt[zero - 1] <= 5)", 0),
        ("(min[1, NAN] <= 1) + (max[1, NAN] >= 1) + (min[NAN, 1] <= 1)", 0),
        ("if (zero > 0) then 1 / zero else 2", 2),
        ("(zero > 0) * (1 / zero) + 2", 2),
        ("if (zero > 0) then Bernoulli(0.5) + 1 / zero else 2", 2),
        ("if (Bernoulli(zero / 2.0)) then div[1, zero] else 2", 2),
        ("(zero - n < 0) | (mod[n, zero] == 1)", 1),
        ("(zero ~= 0) => Bernoulli(1 / zero)", 1),
        ("div[4, if (zero == 0) then 2 + 2 * Bernoulli(0.5) else 0]", 1.5),
        ("if (n < 0) then Discrete(colour, @red : 0, @green : 0) == @red else 2", 2),
        ("switch (light) { case @red : Bernoulli(7), otherwise : 4 }", 4),
        ("switch (light) { case @green : 1, case @green : 2, default : Bernoulli(7) }", 1),
        ("Discrete(gear, @5 : 0.25, @10 : 0.25, @20 : otherwise) == @20", 0.5),
        ("2 * speed", 20),
        ("n\u00a0+\f1", 4),
        ("speed - @5 + sum_{?g : gear} [?g]", 40),
        ("pow[2, -n] + pow[2, 100 * n] / pow[2, 300]", 1.125),
        ("fmod[1.0 + zero, 0.1] > 0.09", 1),
    ],
)
def test_rewards(reward, value):
    assert best_return(reward=reward.replace("NAN", "(zero / zero)")) == pytest.approx(value)


def test_a_comparison_with_nan_is_false_in_constants_and_preconditions():
    assert best_return(reward="(0 / 0 <= 1) + (n >= 0 / 0) + (0 / 0 == 0 / 0)") == 0
    for tree in ("grounded", "dynamic"):
        parts = {"reward": "go", "sections": "action-preconditions { go => (zero / zero <= 1); };"}
        assert best_return({"actions": "factored", "tree": tree}, **parts) == 0


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"next_n": "n * n", "n": 2**32}, "outgrows 64 bits"),
        ({"next_n": "n + n - n", "n": 2**62}, "outgrows 64 bits"),
        ({"next_n": "pow[n, 40]"}, "outgrows 64 bits"),
        ({"next_n": "pow[3, 40]"}, "must be an integer is too large"),
        ({"next_n": "floor[n / zero]"}, "must be an integer is too large"),
        ({"next_n": "pow[2, -n]"}, "negative exponent"),
        ({"n": 2**63}, "cannot be 9223372036854775808"),
        ({"reward": "mod[n, zero] > 0"}, "divided by zero"),
        ({"reward": "div[1, 0] > 5 ^ go"}, "divided by zero"),
        ({"reward": "Bernoulli(1.00001)"}, "Bernoulli is not from 0 to 1"),
        ({"pvariables": "unread : {interm-fluent, bool};", "cpfs": "unread = Bernoulli(n);"}, "Bernoulli is"),
        ({"reward": "Bernoulli(1.5)"}, "Bernoulli is not from 0 to 1"),
        ({"reward": "Bernoulli(n / 2) ^ Bernoulli(0.5)"}, "Bernoulli is not from 0 to 1"),
        ({"next_n": "if (Bernoulli(-n)) then 1 else 1"}, "Bernoulli is not from 0 to 1"),
        ({"reward": "-100 * go + Bernoulli(0.5 + go)"}, "Bernoulli is not from 0 to 1"),
        ({"next_light": "Discrete(colour, @red : n / 4, @green : 0)"}, "do not add up to 1"),
        ({"next_light": "Discrete(colour, @red : 0.5, @green : 0.25)"}, "add up to 0.75"),
        ({"reward": "Discrete(colour, @red : n, @green : otherwise) == @red"}, "Discrete is negative"),
        ({"next_light": "UnnormDiscrete(colour, @red : zero, @green : 0)"}, "all zero"),
        ({"reward": "2 * light"}, "light is of type colour, not a number"),
        ({"reward": "speed"}, "speed is of type gear, not a number. Multiply"),
        ({"reward": "speed > @5"}, "speed is of type gear, not a number"),
        ({"reward": "if (light) then 1 else 0"}, "light is of type colour, not a number"),
        ({"reward": "speed == 10"}, "speed is of type gear, but 10 is of type int"),
        ({"reward": "light == @5"}, "light is of type colour, but @5 is of type gear"),
        ({"reward": "switch (light) { case @5 : 1, default : 2 }"}, "but @5 is of type gear"),
        ({"reward": "switch (speed) { case @5 : 1, case @10 : 2 }"}, "leaves out a case"),
        ({"pvariables": "UNREAD : {non-fluent, colour, default = @5};"}, "of type colour and cannot be @5"),
        ({"reward": "n-1"}, "put a space before the minus"),
        ({"next_light": "speed"}, "not of type colour, but of type gear"),
        ({"next_light": "1"}, "not of type colour, but of type int"),
        ({"next_light": "if (go) then @5 else light"}, "but light is of type colour"),
        ({"next_n": "light"}, "not of type int, but of type colour"),
        ({"sections": "reward = 1;"}, "reward is given twice"),
        ({"instance": "horizon = 2;"}, "horizon is given twice"),
        ({"sections": "types { gear : {@1}; };"}, "gear is declared twice"),
        ({"sections": "cpfs { n' = 1; };"}, "n' is defined twice"),
        ({"blocks": "non-fluents a { } non-fluents a { }"}, "a second non-fluents block named a"),
        ({"blocks": "non-fluents a { } non-fluents b { }"}, "there are 2 non-fluents blocks"),
        ({"types": "egg : hen; hen : egg;"}, "egg is a subtype of itself"),
        ({"types": "dial : {@3 .. @1};"}, "must be a range"),
    ],
)
def test_what_has_no_meaning_is_reported_with_its_line(parts, message):
    with pytest.raises(InputError, match=rf"^d\.rddl, line \d+: .*{message}"):
        best_return(**parts)


def test_repeated_sections_all_hold():
    parts = {
        "pvariables": "PRICE(box) : {non-fluent, int, default = 0}; lit(box) : {state-fluent, bool, default = false};",
        "reward": "100 * go + 1000 * stop + sum_{?b : box} [PRICE(?b) * lit(?b)]",
        "sections": """
            types { box : object; }; pvariables { stop : {action-fluent, bool, default = false}; };
            cpfs { lit'(?b) = lit(?b); }; objects { box : {a}; };
            action-preconditions { ~go; }; action-preconditions { ~stop; }; action-preconditions { };
            termination { n == 5; }; termination { n == 9; };""",
        "blocks": """non-fluents f {
            objects { box : {b}; }; objects { box : {c}; };
            non-fluents { PRICE(a) = 1; }; non-fluents { PRICE(b) = 2; PRICE(c) = 4; }; non-fluents { };
        }""",
        "instance": "non-fluents = f; init-state { lit(a); }; init-state { lit(b); lit(c); };",
    }
    assert best_return(**parts, next_n="n + 1", horizon=9) == 2 * 7


def test_an_instance_picks_its_blocks_by_name():
    blocks = "".join(f"non-fluents f{x} {{ domain = d; non-fluents {{ PRICE = {x}; }}; }}" for x in (5, 7, 9))
    blocks += "domain other { pvariables { }; cpfs { }; reward = 1; }"
    price = "PRICE : {non-fluent, real, default = 1};"
    assert best_return(pvariables=price, reward="PRICE", blocks=blocks, instance="non-fluents = f7;") == 7


def test_subtypes_marked_objects_and_ranges():
    parts = {
        "types": "animal : object; bird : animal; hen : bird; dial : {@1 .. @4}; slot : object;",
        "pvariables": "LEGS(animal) : {non-fluent, int, default = 2}; pet : {state-fluent, animal, default = $n};",
        "cpfs": "pet' = argmax_{?b : bird} [LEGS(?b)];",
        "instance": """objects { animal : {$cat}; bird : {owl}; hen : {$n}; slot : {@7, @8}; };
            non-fluents { LEGS($cat) = 4; };""",
    }
    assert best_return(**parts, reward="sum_{?a : animal} [LEGS(?a)]") == 8
    assert best_return(**parts, reward="n + sum_{?b : bird} [LEGS(?b) + (?b == $n)]") == 8
    assert best_return(**parts, reward="(pet == $n) + 10 * (pet' == $owl)") == 11
    assert best_return(**parts, reward="[sum_{?d : dial} ?d] + [sum_{?s : slot} ?s]") == 25


ORDER = "order : {action-fluent, int, default = 0}; extra : {action-fluent, int, default = 0};"


@pytest.mark.parametrize(
    ("conditions", "orders"),
    [
        ("order >= 0; order <= 4;", range(5)),
        ("order > 0 ^ 2 * order < 7;", [1, 2, 3]),
        ("abs[order] <= 2; order ~= 1;", [-2, -1, 0, 2]),
        ("order == -3 | order == 5;", [-3, 5]),
        ("order >= 0; order <= min[n, 9];", range(4)),
        ("order + extra <= 2.5; order >= 1;", [1, 2]),
        ("order >= 2; order <= n; }; state-invariants { n <= 50;", [2, 3]),
    ],
)
def test_an_integer_action_takes_the_values_that_its_preconditions_allow(conditions, orders):
    sections = f"action-preconditions {{ extra == 0; {conditions} }};"
    program = program_with(pvariables=ORDER, reward="order", sections=sections)
    for world in (Simulator(program), Simulator(program, grounded=False)):
        state = program.model.initial
        assert sorted(world.step(state, action)[1] for action in world.legal_actions(state)) == list(orders)


@pytest.mark.parametrize(
    "settings",
    [
        {"actions": "flattened"},
        {"actions": "factored", "variables": "binary"},
        {"actions": "factored", "tree": "dynamic", "heuristic": "mean-field"},
    ],
)
def test_integer_and_enum_actions_are_planned(settings):
    parts = {
        "pvariables": f"{ORDER} shift : {{action-fluent, gear, default = @5}};",
        "next_n": "order * extra",
        "reward": "3 * n - order - extra + shift / 5",
        "sections": "action-preconditions { order >= 0; extra >= 0; order + extra <= 5; };",
    }
    assert best_return(settings, **parts, horizon=2) == (9 - 5 + 4) + (18 + 4)


@pytest.mark.parametrize(
    ("next_n", "horizon", "value"),
    [
        ("n - order", 3, 3),
        ("n + 2", 3, 3 + 5 + 7),
        ("n + order", 3, 3 + 6 + 12),
        ("min[n + 1, 5]", 300, 1497),
    ],
)
def test_an_integer_action_may_be_bounded_by_the_state(next_n, horizon, value):
    sections = "action-preconditions { extra == 0; order >= 0; order <= n; };"
    parts = {"pvariables": ORDER, "reward": "order", "sections": sections}
    assert best_return({"depth": 3}, **parts, next_n=next_n, horizon=horizon) == value


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ("order >= 0; order ~= n;", "without a constant upper bound"),
        ("abs[order] < 9999999;", "Narrow their bounds"),
    ],
)
def test_an_integer_action_needs_few_values(conditions, message):
    with pytest.raises(InputError, match=message):
        program_with(pvariables=ORDER, sections=f"action-preconditions {{ extra == 0; {conditions} }};")


def many_objects(count):
    return {
        "types": "box : object;",
        "pvariables": "lit(box) : {state-fluent, bool, default = false};",
        "cpfs": "lit'(?b) = lit(?b);",
        "instance": f"objects {{ box : {{{', '.join(f'b{x}' for x in range(count))}}}; }};"
        "init-state { lit(b0); lit(b7); lit(b20); };",
    }


@pytest.mark.parametrize("optimized", [True, False])
def test_long_sums_are_compiled_in_parts(optimized, monkeypatch):
    monkeypatch.setattr(linking, "MOST_OPTIMIZED", optimized * 10**6)
    pairs = "_{?a : box, ?b : box} [lit(?a) ^ ~lit(?b)]"
    assert best_return(**many_objects(25), reward=f"(sum{pairs}) + 0.5 * (exists{pairs})") == 3 * 22 + 0.5


def test_a_model_past_a_size_limit_is_refused(monkeypatch):
    with pytest.raises(InputError, match="combinations of objects, and the limit is 20,000,000"):
        program_with(**many_objects(300), reward="sum_{?a : box, ?b : box, ?c : box} [lit(?a)]")
    monkeypatch.setattr(grounding, "MAX_OPERATIONS", 5000)
    with pytest.raises(InputError, match="over 5,000 operations"):
        program_with(**many_objects(300), reward="sum_{?a : box, ?b : box} [lit(?a) ^ ~lit(?b)]")
