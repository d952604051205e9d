"""Real-valued states and sampled distributions, against pyRDDLGym and exact values."""

import math
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from selector.common.errors import InputError
from selector.search.rddl.expression import real_from
from selector.search.rddl.problem import load
from selector.search.rddl.program import Program
from selector.search.rddl.quantiles import QUANTILES
from selector.search.rddl.sampling import FAMILIES
from selector.search.thts.planner import Budget, Planner
from selector.search.thts.policies import GymNames
from selector.search.thts.rounds import floor, planner_seed, play_planned
from selector.search.thts.settings import Settings
from selector.search.thts.simulator import Simulator
from tests.search.rddl import gym
from tests.search.thts.models import program_of

ARCHIVE = Path(find_spec("rddlrepository").origin).parent / "archive"
# `two` is a state fluent, so nothing is folded.
DRAWS = [
    "Poisson(two / 5)", "Poisson(two * 5000)", "Binomial(two * 4, 0.3)", "Binomial(two * 500, two / 3)",
    "NegativeBinomial(two + 0.5, 0.4)", "Geometric(two / 9)", "Uniform(-1, two)", "Normal(two, 9)",
    "Exponential(two)", "Weibull(two, 3)", "Gamma(two, 3)", "Pareto(two, 3)", "Gompertz(two, 3)", "Beta(two, 5)",
    "Kumaraswamy(two, 5)", "Student(two)", "ChiSquare(two + 1)", "Gumbel(1, two)", "Laplace(1, two)",
    "Cauchy(1, two)", "Normal(0, 1) - Normal(0, 1)", "shared - shared + Poisson(shared)",
    "Normal(5 * Bernoulli(0.3), 1)", "if (Bernoulli(0.3)) then 0.5 else two / 3",
    "Bernoulli(Beta(two, 5))", "split(@a)", "split(@b)", "split(@c) - split(@a)", "sum_{?k : kind} split(?k)",
]  # fmt: skip


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Ours and pyRDDLGym's, each [sample, draw]."""
    path = tmp_path_factory.mktemp("draws") / "draws.rddl"
    text = f"""domain draws {{
        types {{ kind : {{@a, @b, @c}}; }};
        pvariables {{
            {" ".join(f"x{n} : {{state-fluent, real, default = 0.0}};" for n in range(len(DRAWS)))}
            two : {{state-fluent, int, default = 2}}; go : {{action-fluent, bool, default = false}};
            SHARE(kind) : {{non-fluent, real, default = 0.2}}; TEN : {{non-fluent, int, default = 10}};
            shared : {{interm-fluent, real}}; split(kind) : {{interm-fluent, int}};
        }};
        cpfs {{
            shared = Gamma(2, 2); split(?k) = Multinomial[?k](TEN, SHARE(_)); two' = two;
            {" ".join(f"x{n}' = {draw};" for n, draw in enumerate(DRAWS))}
        }};
        reward = 0;
    }}"""
    path.write_text(text)
    instance = path.with_name("instance.rddl")
    instance.write_text(
        """non-fluents nf { domain = draws; non-fluents { SHARE(@b) = 0.6; }; }
        instance i { domain = draws; non-fluents = nf; max-nondef-actions = 1; horizon = 2000; discount = 1.0; }"""
    )
    world, environment = Simulator(Program(load(path, instance))), gym.strict_environment(path, instance)
    environment.reset(seed=0)
    ours = [[*map(real_from, world.step(world.model.initial, ())[0][:-1])] for _ in range(4000)]
    theirs = [[*environment.step({})[0].values()][:-1] for _ in range(1500)]
    return np.array(ours), np.array(theirs)


def test_every_family_is_compared():
    assert FAMILIES.keys() <= {draw.partition("(")[0] for draw in DRAWS}


@pytest.mark.parametrize("draw", DRAWS)
def test_a_distribution_is_pyrddlgyms(draw, samples):
    ours, theirs = (each[:, DRAWS.index(draw)] for each in samples)
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-3


def test_counts_are_the_exact_quantiles_of_their_points(tmp_path):
    counts = {
        "Poisson(3.5 * n)": stats.poisson(3.5e6),
        "Poisson(0 * n)": stats.randint(0, 1),
        "Binomial(n, 0.25)": stats.binom(10**6, 0.25),
        "Binomial(n, 1)": stats.randint(10**6, 10**6 + 1),
        "Binomial(n, 0)": stats.randint(0, 1),
        "Geometric(1 / n)": stats.geom(1e-6),
        "Geometric(1)": stats.randint(1, 2),
    }
    fluents = " ".join(f"x{at} : {{state-fluent, int, default = 0}};" for at in range(len(counts)))
    cpfs = " ".join(f"x{at}' = {draw};" for at, draw in enumerate(counts))
    body = f"pvariables {{ {fluents} n : {{state-fluent, int, default = 1000000}}; }};"
    program = program_of(tmp_path, f"{body} cpfs {{ {cpfs} n' = n; }}; reward = 0;")
    for seed in range(30):
        successor = gym.compiled_step(program, [*program.model.initial, seed], ())[1]
        for site, exact in enumerate(counts.values()):
            assert successor[site] == exact.ppf(QUANTILES["uniform"].constant(seed, site))


@pytest.mark.parametrize("problem", ["gym/CartPole/Discrete", "gym/MountainCar/Discrete", "gym/Acrobot"])
def test_real_states_follow_pyrddlgym(problem):
    files = ARCHIVE / problem / "domain.rddl", ARCHIVE / problem / "instance0.rddl"
    world, environment = Simulator(Program(load(*files))), gym.strict_environment(*files)
    names, done = GymNames(world.model), False
    state = names.state_from(environment.reset(seed=0)[0])
    assert state == world.model.initial
    while not done:
        action = world.random_action(state)
        following, reward = world.step(state, action)
        observation, their_reward, *ended, _ = environment.step(names.action_dict(action))
        assert (names.state_dict(following), reward) == (
            pytest.approx(observation),
            pytest.approx(their_reward),
        )
        state, done = names.state_from(observation), any(ended)


def stepped(folder, expression):
    body = "pvariables { x : {state-fluent, real, default = -1.5}; };"
    world = Simulator(program_of(folder, f"{body}\ncpfs {{ x' = {expression}; }}; reward = 0;"))
    return real_from(world.step(world.model.initial, ())[0][0])


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        ("Poisson(x)", "the rate of this Poisson is not 0 or more"),
        ("Normal(0, x)", "the variance of this Normal is not 0 or more"),
        ("Binomial(-x, 0.5)", "the count of this Binomial is not a whole number"),
        ("Geometric(x + 1.5)", "the probability of this Geometric is not above 0"),
        ("Gamma(sqrt[x], 1)", "the shape of this Gamma is not above 0"),
        ("Uniform(0, x)", "the bounds of this Uniform are in the wrong order"),
    ],
)
def test_a_wrong_parameter_counts_only_where_it_is_reached(draw, message, tmp_path):
    assert stepped(tmp_path, f"if (x > 0) then {draw} else 2.5") == 2.5
    with pytest.raises(InputError, match=f"line 3: in some state, {message}"):
        stepped(tmp_path, draw)


def first_decision(program, trials, **settings):
    planner = Planner(program, Settings(memory=64, **settings), planner_seed(0))
    return planner.decide(program.model.initial, program.model.horizon, Budget(trials=trials))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"actions": "factored", "tree": "dynamic", "heuristic": "mean-field"},
        {"backup": "max-monte-carlo"},
    ],
)
def test_widening_finds_the_value_of_waiting_for_a_better_offer(settings, tmp_path):
    """With three uniform offers to come, the optimum is 89/128. Planning on medians would take the 0.6 at hand."""
    program = program_of(
        tmp_path,
        """pvariables {
            offer : {state-fluent, real, default = 0.6}; sold : {state-fluent, bool, default = false};
            sell : {action-fluent, bool, default = false};
        };
        cpfs { offer' = Uniform(0, 1); sold' = sell; }; reward = sell * offer; termination { sold; };""",
        "horizon = 4;",
    )
    decision = first_decision(program, 100_000, **settings)
    assert (decision.action, decision.solved) == ((), False)
    assert decision.value == pytest.approx(89 / 128, abs=0.05)


def test_equal_samples_share_a_node_and_weigh_by_their_number(tmp_path):
    program = program_of(
        tmp_path,
        """pvariables { n : {state-fluent, int, default = 0}; };
        cpfs { n' = Poisson(0.5); }; reward = n + (n' == 0);""",
        "horizon = 2;",
    )
    decision = first_decision(program, 20_000)
    assert decision.nodes < 100
    assert decision.value == pytest.approx(0.5 + 2 * math.exp(-0.5), abs=0.03)


def test_real_states_without_sampling_are_solved_exactly(tmp_path):
    program = program_of(
        tmp_path,
        """pvariables { x : {state-fluent, real, default = 1.0}; bet : {action-fluent, bool, default = false}; };
        cpfs { x' = if (~bet) then x else if (Bernoulli(0.5)) then 1.75 * x else 0.5 * x; }; reward = x;""",
        "horizon = 4;",
    )
    decision = first_decision(program, 1000)
    assert (decision.solved, decision.value) == (True, pytest.approx(sum(1.125**step for step in range(4))))


def test_the_pole_stays_up_far_longer_than_by_chance():
    program = Program(
        load(*(ARCHIVE / "gym/CartPole/Discrete" / x for x in ("domain.rddl", "instance0.rddl")))
    )
    planner = Planner(program, Settings(memory=64, ids_evaluations=500), planner_seed(0))
    assert play_planned(Simulator(program), planner, Budget(trials=30), 0, 0)[0] > 3 * floor(program, 20, 0)
