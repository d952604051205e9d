"""The race, on candidates whose returns are known, and the probe that feeds it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from selector.search.rddl.problem import load, problem_in_task
from selector.search.rddl.program import Program
from selector.search.thts.configuration import parse_configuration
from selector.search.thts.planner import Budget
from selector.search.thts.player import Player
from selector.search.thts.probing import SHARE, Probe, can_pay
from selector.search.thts.racing import FEWEST_ROUNDS, TIED_ROUNDS, Race
from selector.search.thts.rounds import play_planned
from selector.search.thts.simulator import Simulator

LUCK = np.random.default_rng(0).normal(0, 10, 20)
LAMPS = """domain lamps { types { lamp : object; };
    pvariables { lit(lamp) : {state-fluent, bool, default = false};
        light(lamp) : {action-fluent, bool, default = false}; };
    cpfs { lit'(?l) = light(?l); }; reward = sum_{?l : lamp} [2 * lit(?l) - light(?l)]; }
instance i { domain = lamps; objects { lamp : {a, b, c, d, e, f, g, h, i, j, k, l, m, n}; };
    horizon = 3; discount = 1.0; }"""


def race(*tables, allowance=1000):
    def entrant(returns):
        return lambda number, left: (returns[number], 1) if left >= 1 else (math.nan, left)

    return Race([entrant(returns) for returns in tables], allowance)


def test_shared_luck_shows_a_small_lead_at_once():
    ended = race(LUCK, LUCK - 1, LUCK + 0.1 + 0.01 * np.sin(LUCK))
    assert (ended.leader, ended.spent) == (2, 3 * FEWEST_ROUNDS)


def test_the_favourite_keeps_a_tie_and_no_more_is_spent_on_it():
    ended = race(LUCK, LUCK)
    assert (ended.leader, ended.spent) == (0, 2 * TIED_ROUNDS)


@pytest.mark.parametrize("when", range(5))
def test_one_freak_round_does_not_win(when):
    steady, lucky = 10 + LUCK / 10, 8 + LUCK / 10
    lucky[when] = 490_000
    assert race(steady, lucky, allowance=10).leader == 0
    assert race(lucky, steady).leader == 1


def test_the_allowance_holds_and_an_unfinished_heat_does_not_count():
    noise = np.resize([1, -1], 20)
    ended = race(LUCK, LUCK + noise, allowance=7.5)
    assert (ended.spent, [len(x) for x in ended.probed]) == (7.5, [3, 3])


def test_the_better_of_two_noisy_candidates_mostly_wins():
    random = np.random.default_rng(1)
    leaders = [race(*(LUCK + random.normal([[0], [1]], 1, (2, 20))), allowance=20).leader for _ in range(200)]
    assert np.mean(leaders) > 0.8


def test_real_rounds_overrule_the_probe_only_when_they_are_clearly_worse():
    noise = np.resize([1, -1], 20)
    for real, leader in (([9, 11, 10, 9], 0), ([2, 1, 3], 1)):
        ended = race(10 + noise, 10 - noise, allowance=12)
        for total in real:
            assert ended.leader == 0
            ended.record(total)
        assert ended.leader == leader


@pytest.mark.parametrize(
    ("candidates", "budget", "rounds", "pays"),
    [
        (4, Budget(seconds=1), 1, False),
        (4, Budget(seconds=1), 8, True),
        (5, Budget(seconds=1), 8, False),
        (2, Budget(seconds=1), 7, False),
        (2, Budget(trials=100), 8, True),
        (2, Budget(trials=10), 99, False),
        (2, Budget(seconds=0.001), 99, False),
        (1, Budget(seconds=1), 99, False),
    ],
)
def test_the_probe_is_skipped_where_it_cannot_pay(candidates, budget, rounds, pays):
    assert can_pay(candidates, budget, rounds) == pays


def test_the_probe_finds_the_better_search_and_is_paid_for_by_the_steps():
    program, rounds, trials = Program(load("SysAdmin", 1)), 4, 100
    blind, keen = (parse_configuration(name, memory=16) for name in ("depth:1", "guided"))

    def played():
        player = Player(program, [blind, keen], Budget(trials=trials), 0, adapts=True)
        player.probe(rounds)
        return player, play_planned(Simulator(program), player.planner, player.budget, 0, 0)[0]

    (player, total), (again, same) = played(), played()
    assert player.planner.solver == "factored+guided"
    assert 0 < player.probe_share <= SHARE
    assert player.budget.trials == int(trials * (1 - player.probe_share))
    assert (player.probed, total) == (again.probed, same)


def test_the_probe_never_meets_the_luck_of_a_real_round():
    program, idle = Program(load("SysAdmin", 1)), parse_configuration("depth:1", memory=16)
    probe, player = (
        Probe(program, idle, Budget(trials=100), 0, narrows=False),
        Player(program, [idle], Budget(trials=10), 0, adapts=False),
    )
    real = [play_planned(Simulator(program), player.planner, player.budget, 0, n)[0] for n in range(3)]
    assert real != [probe.play(n, math.inf)[0] for n in range(3)]


@pytest.mark.parametrize("narrows", [False, True])
def test_states_that_take_too_long_to_list_are_factored(narrows, monkeypatch):
    program = Program(problem_in_task(LAMPS, "i", "i").model())
    settings = parse_configuration("flattened+most-listed:20000", memory=320)
    probe = Probe(program, settings, Budget(seconds=1e-3), 0, narrows=narrows)
    decide = probe.planner.decide

    def by_the_node(state, steps, budget):
        decision = decide(state, steps, Budget(trials=1))
        return replace(decision, seconds=decision.nodes * 1e-6)

    monkeypatch.setattr(probe.planner, "decide", by_the_node)
    assert probe.play(0, math.inf)[0] > 25  # of 28
    assert 100 < probe.settings.most_listed < 1000 if narrows else probe.settings == settings
