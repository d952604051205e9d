"""Random programs, compiled here and simulated by pyRDDLGym. Set RDDL_PROGRAMS to try more of them."""

import itertools
import math
import os
import random
import warnings
from functools import cache

import numpy as np
import pytest
from pyRDDLGym.core.compiler.model import RDDLLiftedModel
from pyRDDLGym.core.simulator import RDDLSimulator

from benchmarks.plan_gym import parse
from selector.common.errors import InputError
from selector.search.rddl.problem import RddlProblem
from selector.search.rddl.program import Program
from selector.search.thts.planner import Budget, Planner
from selector.search.thts.policies import GymNames
from selector.search.thts.rounds import planner_seed
from selector.search.thts.settings import CHOICES, Settings
from selector.search.thts.simulator import Simulator
from tests.search.rddl import gym
from tests.search.rddl.programs import ORDERS, Writer

PROGRAMS = int(os.environ.get("RDDL_PROGRAMS", 25))
ACTIONS = [
    dict(zip(("push___i1", "push___i2", "order", "shift"), values, strict=True))
    for values in itertools.product(
        (False, True), (False, True), range(ORDERS[0] - 1, ORDERS[-1] + 2), ("low", "mid", "high")
    )
]


def compare(seed, tallies):
    """Walk one round in both. Appends (our probability, it happened) to `tallies`, and counts the steps."""
    text, rng = Writer(seed).text(), random.Random(seed)
    lifted = RDDLLiftedModel(parse(text))
    oracle = RDDLSimulator(lifted, rng=np.random.default_rng(seed))
    observation, ended = oracle.reset()
    try:
        program = Program(RddlProblem("random", (text, text), ("random", "random")).model())
    except InputError as refusal:
        assert "can never hold" in str(refusal)
        assert not any(gym.allows(oracle, action) for action in ACTIONS)
        return 0
    model, names = program.model, GymNames(program.model)
    filtering, searching = Simulator(program), Simulator(program, grounded=False)
    state = names.state_from(observation)
    assert state == model.initial
    for step in range(model.horizon):
        legal = searching.legal_actions(state)
        assert legal == filtering.legal_actions(state)
        assert (searching.first_action(state) is None) == (ended or not legal)
        allowed = []
        for given in rng.sample(ACTIONS, 6) + [
            names.action_dict(x) for x in rng.sample(legal, min(2, len(legal)))
        ]:
            assert (names.action_from(given) in legal) == gym.allows(oracle, given), given
            allowed += [given] * (names.action_from(given) in legal)
        if ended or not allowed:
            return step
        action, locked = names.action_from(allowed[0]), searching.locked_reward(state, 2)
        searching.step(state, action)  # these programs guard every division, so no fault may be reported

        observation, reward, ended = oracle.step(oracle.prepare_actions_for_sim(allowed[0]))
        draws, following = list(gym.drawn(oracle, model)), names.state_from(observation)
        our_reward, certain, chances = gym.compiled_step(program, [*state, *draws], action)
        assert our_reward == pytest.approx(reward)
        assert not reward > locked + 1e-9 and (
            action or math.isnan(locked) or reward == pytest.approx(locked)
        )
        for position, value in enumerate([*following, *draws]):
            if position not in chances:
                assert certain[position] == value, model.fluents[position]
                continue
            assert chances[position][value] > 1e-9
            likeliest = max(chances[position], key=chances[position].get)
            tallies.append((chances[position][likeliest], likeliest == value))
        state = following
    return model.horizon


def test_random_programs_mean_what_they_mean_in_pyrddlgym():
    tallies, steps = [], 0
    for seed in range(PROGRAMS):
        with warnings.catch_warnings(action="ignore"):
            try:
                steps += compare(seed, tallies)
            except AssertionError as failure:
                raise AssertionError(f"seed {seed}:\n{Writer(seed).text()}") from failure
    assert steps > 3 * PROGRAMS
    chances, happened = np.array(tallies).T
    assert abs(np.sum(happened - chances)) < 4 * math.sqrt(np.sum(chances * (1 - chances)))


@pytest.mark.parametrize("seed", range(PROGRAMS // 2))
def test_the_search_finds_the_best_plan_of_a_random_program(seed):
    text = Writer(seed, share_random=0).text().replace("horizon = 8", "horizon = 3")
    try:
        program = Program(RddlProblem("random", (text, text), ("random", "random")).model())
    except InputError as refusal:
        assert "can never hold" in str(refusal)
        return
    world, initial = Simulator(program), program.model.initial

    @cache
    def best(state, steps):
        if steps == 0 or world.first_action(state) is None:
            return 0
        results = [world.step(state, action) for action in world.legal_actions(state)]
        return max(reward + best(following, steps - 1) for following, reward in results)

    heuristic = CHOICES["heuristic"][seed % len(CHOICES["heuristic"])]
    for shape in ({"actions": "flattened"}, {"actions": "factored", "tree": "dynamic"}):
        planner = Planner(program, Settings(**shape, heuristic=heuristic, memory=32), planner_seed(seed))
        decision = planner.decide(initial, 3, Budget(trials=10**6))
        assert (decision.value if decision else 0) == pytest.approx(best(initial, 3))
