"""Walkers that can change hands in mid-walk, against the batch engine and plain readings of a path."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selector import InputError
from selector.maps.portfolios import GRID_PORTFOLIOS, ONE_HANDED
from selector.search.grid.generators import generate_map
from selector.search.grid.problems import draw_problems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.batch import Batch
from selector.search.walking.legs import VEER_COUNT, LegRules
from selector.search.walking.walkers import Walkers
from selector.search.walking.walks import walk_group, walk_once
from selector.training.walking.policy import Policy
from tests.search.realtime.plain import as_tuples, ends, neighbours, problems, travel

AGENTS = [parse_agent(name) for name in (*GRID_PORTFOLIOS["portfolio"], "lrta+avoid+weight:2", "lrta")]
AGENTS.insert(-2, parse_agent(ONE_HANDED))


def assert_sound(problem, walk):
    path = as_tuples(walk.path)
    assert (walk.outcome, (path[0], path[-1])) == ("arrived", ends(problem))
    assert all(there in neighbours(problem.grid, here).values() for here, there in pairwise(path))
    assert walk.cost == pytest.approx(travel(problem.grid, path))
    assert walk.revisits == len(path) - len(set(path))


def deciding_at_random(agents, seed, leg_rules):
    random, policy = np.random.default_rng(seed), Policy(None, None, agents, leg_rules)
    return lambda walkers, rows: policy.assign(
        walkers, rows, random.normal(size=(len(rows), len(agents) + VEER_COUNT)) + 1
    )


@given(problems(), st.sampled_from(AGENTS))
def test_one_agent_walks_as_in_a_batch(problem, agent):
    runs, found = Batch([problem]).run(agent), walk_group(problem, [agent])
    assert found.pop("cost") == pytest.approx(runs.cost)
    assert all(np.array_equal(column, getattr(runs, name)) for name, column in found.items())


@pytest.mark.parametrize("style", ["cave", "labyrinth", "office", "scatter", "spiral"])
def test_so_do_more_problems_than_walk_at_once(style):
    group = draw_problems(generate_map(style, 96, np.random.default_rng(1), style), 60, 0)
    for agent in AGENTS[:4]:
        runs, found = Batch([group], max_steps=3000).run(agent), walk_group(group, [agent], max_steps=3000)
        assert np.array_equal(found["steps"], runs.steps) and np.array_equal(found["solved"], runs.solved)


@given(problems(), st.sampled_from([None, (3, 1.0), (10, 2.0)]), st.integers(0, 99))
def test_any_decisions_lead_to_the_goal_by_legal_moves(problem, meet, seed):
    agents = [replace(agent, meet=meet) for agent in AGENTS[:6]]
    decide = deciding_at_random(agents, seed, LegRules(agent_steps=3, last_decision=40))
    walk = walk_once(problem, agents, decide, record=True)
    assert_sound(problem, walk)
    assert 1 <= walk.decisions <= 40 and walk.peak_expansions <= agents[0].budget
    assert walk.switches[0][0] == 0 and all(a[1] != b[1] for a, b in pairwise(walk.switches))


@given(problems())
def test_a_search_that_meets_the_walker_at_once_gives_a_nearly_shortest_path(problem):
    walk = walk_once(problem, [parse_agent("lrta+meet:1000")], record=True)
    assert_sound(problem, walk)
    assert walk.expansions == walk.peak_expansions + walk.steps - 1
    # It stops on reaching the walker, so only the first move can be worse than the best.
    assert walk.cost <= problem.optimal[0] + (1 if problem.grid.costs is None else 11)


@given(problems(), st.sampled_from(["lrta+prune+revisits:1:0.5:4", "lrta+prune+meet:2"]))
def test_a_copy_ends_as_its_source_does(problem, name):
    walkers, first = Walkers(problem.grid, [parse_agent(name)], counts_revisits=True), np.array([0])
    walkers.start(first, problem.starts[:1], problem.goals[:1])
    walkers.advance(first, 7, waits=False)
    walkers.copy(0, 5)
    walkers.advance(np.array([5, 0]), 10**6, waits=False)
    told = walkers.records[["steps", "cost", "revisits", "expansions"]]
    assert told[0] == told[5]


def test_meet_is_spelled_one_way_and_only_with_lrta():
    assert str(parse_agent("LRTA + meet:10:1 + prune")) == "lrta+prune+meet:10"
    assert parse_agent("lrta+meet:10:2").budget == 10
    for text in ("lss:5+meet:10", "lrta+meet:1", "lrta+meet:2.5", "lrta+meet:10:0.5"):
        with pytest.raises(InputError, match=r"meet|EXPANSIONS|W"):
            parse_agent(text)
