"""A user's own policies."""

from pathlib import Path

import numpy as np
import pytest

from selector.common.errors import InputError
from selector.search.rddl.problem import load
from selector.search.rddl.program import Program
from selector.search.thts.policies import GymNames, play_policy
from selector.search.thts.rounds import planner_seed, play
from selector.search.thts.simulator import Simulator
from tests.search.rddl import gym
from tests.search.thts.models import names_in, playable, program_of

LANGUAGE = Path(gym.__file__).with_name("language.rddl")
SHOP = """
    types { size : {@small, @large}; };
    pvariables {
        open : {state-fluent, bool, default = true};
        sell : {action-fluent, bool, default = false};
        steal : {action-fluent, bool, default = false};
        whistle : {action-fluent, bool, default = false};
        bag : {action-fluent, size, default = @small};
    };
    cpfs { open' = ~sell; };
    reward = 3 * sell + 100 * steal + (bag == @large);
    action-preconditions { sell => open; ~steal; };
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return program_of(tmp_path_factory.mktemp("shop"), SHOP, "horizon = 4; max-nondef-actions = 2;")


def test_names_and_values_are_those_of_pyrddlgym():
    model, environment = load(LANGUAGE, LANGUAGE), gym.strict_environment(LANGUAGE, LANGUAGE)
    names, (observation, _) = GymNames(model), environment.reset()
    assert names.state_dict(model.initial) == observation
    assert names.state_from(observation) == model.initial
    for atom in range(len(model.atoms)):
        assert names.action_dict((atom,)).keys() <= environment.action_space.keys()
        assert names.action_from(names.action_dict((atom,))) == (atom,)


def test_an_agent_is_reset_and_meets_the_same_luck_as_a_planner():
    program = Program(load(LANGUAGE, LANGUAGE))
    names, world, chooser = GymNames(program.model), Simulator(program), Simulator(program)

    class Agent:
        def reset(self):
            chooser.reseed(planner_seed(0))

        def sample_action(self, state):
            return names.action_dict(chooser.random_action(names.state_from(state)))

    returns = [play_policy(program, Agent(), 3, number) for number in range(3)]
    for number, total in enumerate(returns):
        Agent().reset()
        assert total == play(world, lambda state, _: chooser.random_action(state), 3, number)
    assert len(set(returns)) == 3


@pytest.mark.parametrize(
    ("policy", "total"),
    [
        (lambda state: {}, 0),
        (lambda state: {"sell": state["open"], "steal": False, "whistle": True, "bag": "small"}, 6),
        (lambda state: {"sell": np.int64(state["open"]), "bag": "@large"}, 10),
        (lambda state: {"bag": np.int64(1)}, 4),
    ],
)
def test_a_function_is_a_policy(shop, policy, total):
    assert play_policy(shop, policy, 0, 0) == total


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({"sel": True}, "no action 'sel'"),
        ({"sell": True}, "{'sell': True} is illegal in step 2"),
        ({"steal": True}, "{'steal': True} is illegal in step 1"),
        ({"sell": True, "whistle": True, "bag": "large"}, "illegal in step 1"),
        ({"bag": "huge"}, "bag is of type size and cannot be 'huge'"),
        ({"sell": 0.5}, "sell is of type bool and cannot be 0.5"),
        (None, "None is no action"),
    ],
)
def test_a_wrong_action_is_named(shop, action, message):
    with pytest.raises(InputError, match=message):
        play_policy(shop, lambda _: action, 0, 0)


@pytest.mark.parametrize("seed", range(10))
def test_exactly_the_legal_actions_pass(seed, tmp_path):
    model, program = playable(seed, tmp_path, distinct_rewards=True)
    world, count = Simulator(program), len(program.model.atoms)
    for bits in range(2**count):
        action = tuple(atom for atom in range(count) if bits >> atom & 1)
        legal = names_in(program, action) in model.legal(model.initial)
        assert world.is_legal(program.model.initial, action) == legal
