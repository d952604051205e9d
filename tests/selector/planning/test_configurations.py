"""Whole configurations of the planner as solvers."""

import json

import pytest

import selector
from selector.search.rddl.collection import read_problems
from selector.search.thts.configuration import parse_configuration
from selector.training.model_file import StoredModel, read_model, write_model

IDLE, KEEN = "factored+depth:1", "flattened+near+first-depth:2"
BOUNDED = "+most-listed:250000"


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """Restarting a server pays only later, so a search of one step does nothing."""
    folder = tmp_path_factory.mktemp("configurations")
    files = selector.generate_instances(
        folder / "in", families=["servers", "fires"], count=3, most_actions=50
    )
    labels = folder / "labels"
    selector.label(
        folder / "in", agents=["depth:1", "First_Depth:2 + near + flattened"], trials=20, out=labels
    )
    model = selector.train(labels, recipe="trees", out=folder / "gate.safetensors").path
    return labels, model, (files[0].with_name("domain.rddl"), files[0])


def test_settings_are_labelled_learned_and_played(cli, gate):
    labels, model, instance = gate
    with pytest.warns(match="seen in training"):
        standings = selector.evaluate(labels, model=model).all.standings
    assert standings[IDLE].score < 0.5 < standings[KEEN].score == standings["gated"].score
    prediction = selector.predict_actions(*instance, model=model)
    assert (prediction.actions, prediction.solver) == ("flattened", KEEN)
    played = selector.plan(*instance, model=model, trials=20)
    by_hand = selector.plan(*instance, actions="flattened", preset="near", first_depth=2, trials=20)
    assert (played.solver, played.returns) == (KEEN + BOUNDED, by_hand.returns)
    changed = cli("plan", *instance, "--model", model, "--trials", 5, "--exploration", 3, "--json")
    assert json.loads(changed[1])["solver"] == KEEN + "+exploration:3" + BOUNDED


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"depth": 2},
        {"actions": "flattened"},
        {"preset": "uct"},
        {"tree": "dynamic"},
        {"heuristic": "ids"},
    ],
    ids=str,
)
@pytest.mark.parametrize("budget", [{"seconds": 0.001}, {"trials": 5}], ids=str)
def test_an_option_changes_only_its_own_part_of_the_choice(gate, given, budget):
    picked = selector.predict_actions(*gate[2], model="configurations").solver
    assert picked != "factored"
    solver = selector.plan(*gate[2], memory=16, **budget, **given).solver
    assert parse_configuration(solver) == parse_configuration(picked, **given)


def test_the_probe_overrules_a_wrong_model_and_says_so(cli, gate, tmp_path):
    stored = read_model(gate[1])
    assert stored.metadata["single_best"] == KEEN
    wrong = tmp_path / "wrong.safetensors"
    write_model(wrong, StoredModel(stored.metadata | {"single_best": IDLE, "margin": 99}, stored.tensors))
    words = ("plan", *gate[2], "--model", wrong, "--trials", 100, "--memory", 64, "--rounds", 8)
    raced, told = (json.loads(cli(*words, *flags, "--json")[1]) for flags in ([], ["--no-probe"]))
    assert (told["solver"], told["probe"], raced["solvers"]) == (IDLE, [], [KEEN + BOUNDED] * 8)
    assert raced["mean"] > told["mean"]
    assert "Chosen among 2 by a probe" in cli(*words, "--verbose")[1]
    agent = selector.PlanningAgent(*gate[2], model=wrong, trials=100, memory=64, rounds=8)
    assert agent._planner.solver == KEEN + BOUNDED


def test_a_study_of_one_domain_validates_and_resamples_by_instance(tmp_path):
    selector.generate_instances(tmp_path / "in", families="servers", count=6, most_actions=30)
    labels = selector.label(tmp_path / "in", agents=[IDLE, KEEN], trials=5, rounds=2, out=tmp_path / "l").path
    trained = selector.train(labels, recipe="trees", out=tmp_path / "m")
    assert (trained.problems, len(trained.held_out["validation"])) == (5, 1)
    with pytest.warns(match="seen in training"):
        result = selector.evaluate(labels, model=trained.path)
    low, high = result.all.standings[IDLE].lead_interval
    assert 0 < low <= high
    assert result.games["servers"].standings[IDLE].lead_interval == (low, high)
    assert (
        selector.compare(labels, folds=3, recipes="threshold", baselines="none").setting
        == "3 folds by instance"
    )


def test_compare_explains_an_oracle_that_trails(tmp_path, cli):
    selector.label("SysAdmin/1-5", portfolio="actions", trials=10, rounds=2, out=tmp_path / "l")
    words = "compare", tmp_path / "l", "--recipe", "threshold", "--baseline", "none"
    assert "picks each round's solver by the other rounds" in cli(*words)[1]


def test_the_one_domain_that_is_not_left_out_is_validated_by_instance(gate, tmp_path):
    trained = selector.train(gate[0], recipe="trees", leave_out="fires", out=tmp_path / "m")
    assert [name.partition("/")[0] for name in trained.held_out["validation"]] == ["servers"]


def test_generated_instances_keep_near_the_range_asked_for(tmp_path):
    selector.generate_instances(tmp_path, families="servers", count=6, least_actions=2000, most_actions=5000)
    assert all(2000 < 10**x.structure.log_actions < 20_000 for x in read_problems([tmp_path]))
    with pytest.raises(selector.InputError, match="--most-actions"):
        selector.generate_instances(tmp_path, least_actions=100, most_actions=99)
