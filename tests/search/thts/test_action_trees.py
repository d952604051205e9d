"""Legal actions, action variables and the two action trees, against plain enumeration."""

import itertools
import math

import numpy as np
import pytest

from selector.common.errors import InputError
from selector.search.rddl.problem import load
from selector.search.rddl.program import Program
from selector.search.thts.planner import Budget, Planner
from selector.search.thts.rounds import planner_seed
from selector.search.thts.settings import Settings
from selector.search.thts.simulator import Simulator, atoms_in
from selector.search.thts.tree import CHANCE
from tests.search.thts.models import names_in, playable, program_of

ALL_STATES = list(itertools.product((0, 1), repeat=3))


def searched(program, state, trials=10**6, steps=1, **options):
    planner = Planner(program, Settings(**{"actions": "factored", "memory": 4} | options), planner_seed(0))
    return planner, planner.decide(state, steps, Budget(trials=trials))


def children(planner, index):
    node = planner.search.nodes[index]
    return range(node["child"], node["child"] + node["count"])


def action_at(planner, index):
    search = planner.search
    return atoms_in(search.action_cache.words[search.nodes[index]["record"] :][: search.machine.words])


def leaves(planner, index=0):
    if planner.search.nodes[index]["kind"] == CHANCE:
        return [action_at(planner, index)]
    assert children(planner, index), "a partial action without a completion"
    return [action for child in children(planner, index) for action in leaves(planner, child)]


@pytest.mark.parametrize("seed", range(50))
def test_both_trees_and_both_listings_admit_exactly_the_legal_actions(seed, tmp_path):
    model, program = playable(seed, tmp_path, action_count=7, horizon=1, distinct_rewards=True)
    filtering, walking = Simulator(program), Simulator(program, grounded=False)
    assert filtering.actions.grounded_count > 0
    for state in ALL_STATES:
        listed = filtering.legal_actions(state)
        assert walking.legal_actions(state) == listed
        assert sorted(sorted(names_in(program, x)) for x in listed) == sorted(map(sorted, model.legal(state)))
        for variables, tree in itertools.product(("finite-domain", "binary"), ("grounded", "dynamic")):
            planner, decision = searched(program, state, tree=tree, variables=variables)
            if decision and not decision.locked:
                assert sorted(leaves(planner)) == sorted(listed)


@pytest.mark.parametrize("seed", range(10))
def test_the_sampler_draws_every_legal_action_and_no_other(seed, tmp_path):
    _, program = playable(seed, tmp_path)
    simulator, state = Simulator(program), program.model.initial
    assert {simulator.random_action(state) for _ in range(1000)} == set(simulator.legal_actions(state))


@pytest.mark.parametrize(
    ("domain", "instance", "sizes"),
    [
        ("SysAdmin", 1, [10]),
        ("Elevators", 2, [4, 4]),
        ("Traffic", 1, [1, 1, 1, 1]),
        ("AcademicAdvising-2018", 1, [15]),
        ("EarthObservation", 1, [1, 3]),
    ],
)
def test_atoms_that_exclude_each_other_share_a_variable(domain, instance, sizes):
    assert sorted(map(len, Program(load(domain, instance)).constraints.variables())) == sizes


def additive(folder, gains, instance):
    names = [f"a{number}" for number in range(len(gains))]
    fluents = " ".join(f"{name} : {{action-fluent, bool, default = false}};" for name in names)
    reward = " + ".join(f"({gain}) * {name}" for gain, name in zip(gains, names, strict=True))
    body = f"pvariables {{ s : {{state-fluent, bool, default = false}}; {fluents} }};"
    return program_of(folder, f"{body} cpfs {{ s' = s; }}; reward = 1 + {reward};", instance)


def test_the_max_heuristic_values_a_partial_action_by_its_best_legal_completion(tmp_path):
    program = additive(tmp_path, [1, 2, 4], "max-nondef-actions = 2; horizon = 1;")
    planner, _ = searched(program, (0,), trials=1, tree="grounded", heuristic_weight=1)
    assert [planner.search.nodes[child]["prior"] for child in children(planner, 0)] == [1 + 2 + 4, 1 + 1 + 4]


def test_potentials_recover_an_additive_reward_among_too_many_actions_to_list(tmp_path):
    gains = np.random.default_rng(0).permutation(150) - 100.5
    program = additive(tmp_path, gains, "max-nondef-actions = 6; horizon = 1;")
    planner, decision = searched(program, (0,), trials=1)
    best = np.argsort(-gains)
    assert decision.action == tuple(sorted(best[:6]))
    with_the_best, without_it = (planner.search.nodes[child]["prior"] for child in children(planner, 0))
    assert with_the_best == pytest.approx(1 + gains[best[:6]].sum())
    assert without_it == pytest.approx(1 + gains[best[1:7]].sum())


def test_potentials_are_refitted_where_choices_interfere(tmp_path):
    """Each worker alone would take the best job, but a job pays once."""
    path = tmp_path / "jobs.rddl"
    path.write_text("""
        domain d {
            types { worker : {@w1, @w2, @w3}; job : {@j1, @j2, @j3, @j4, @j5}; };
            pvariables {
                PAY(job) : {non-fluent, real, default = 1.0};
                s : {state-fluent, bool, default = false};
                do(worker, job) : {action-fluent, bool, default = false};
            };
            cpfs { s' = s; };
            reward = sum_{?j : job} [PAY(?j) * [exists_{?w : worker} do(?w, ?j)]];
            action-preconditions { forall_{?w : worker} [[sum_{?j : job} do(?w, ?j)] == 1]; };
        }
        instance i { non-fluents { PAY(@j2) = 9; PAY(@j4) = 7; PAY(@j5) = 5; }; horizon = 1; }""")
    planner, _ = searched(Program(load(path, path)), (0,), trials=1, tree="dynamic")
    favourite = max(children(planner, 0), key=lambda child: planner.search.nodes[child]["prior"])
    jobs = {planner.model.atoms[atom].fluent.objects[1] for atom in action_at(planner, favourite)}
    assert jobs == {"@j2", "@j4", "@j5"}


def test_inner_nodes_use_no_step_and_only_the_trees_root_is_cached(tmp_path):
    program = additive(tmp_path, [1, 2, 4], "horizon = 3;")
    # The one state with 3, 2 and 1 steps to go. With listed actions, the last step needs no search.
    for tree, entries in (("grounded", 2), ("dynamic", 3)):
        planner, decision = searched(program, (1,), steps=3, tree=tree, heuristic="uniform")
        assert decision.value == 3 * 8
        assert planner.search.solved.entries == entries


def test_ten_billion_actions_are_refused_flattened_and_played_factored():
    program = Program(load("AcademicAdvising-2018", 20))
    assert sum(math.comb(len(program.model.atoms), size) for size in range(6)) > 10**10
    for options in ({"actions": "flattened"}, {"tree": "grounded"}):
        with pytest.raises(InputError, match=r"too many to list\. Use --actions factored"):
            searched(program, program.model.initial, **options)
    _, decision = searched(program, program.model.initial, trials=3, steps=50, memory=64)
    assert decision.trials == 3
    assert len(decision.action) <= 5


def test_constraints_that_defeat_backtracking_are_reported(tmp_path):
    names = [f"a{number}" for number in range(60)]
    fluents = " ".join(f"{name} : {{action-fluent, bool, default = false}};" for name in names)
    program = program_of(
        tmp_path,
        f"pvariables {{ s : {{state-fluent, bool, default = false}}; {fluents} }}; cpfs {{ s' = s; }};"
        f"reward = s; action-preconditions {{ {' + '.join(f'2 * {name}' for name in names)} == 61; }};",
    )
    with pytest.raises(InputError, match="finding a legal action takes too long"):
        Simulator(program, grounded=False).first_action((0,))
