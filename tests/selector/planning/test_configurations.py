"""Whole configurations of the planner as solvers."""

import json

import pytest

import selector
from selector.search.rddl.collection import read_problems

IDLE, KEEN = "factored+depth:1", "flattened+near+first-depth:2"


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
    assert (played.solver, played.returns) == (KEEN, by_hand.returns)
    changed = cli("plan", *instance, "--model", model, "--trials", 5, "--exploration", 3, "--json")
    assert json.loads(changed[1])["solver"] == KEEN + "+exploration:3"


def test_plan_asks_for_a_configuration_only_when_nothing_is_given(gate):
    instance = gate[2]
    picked = selector.predict_actions(*instance, model="configurations").solver
    form = selector.predict_actions(*instance).solver
    assert picked != form
    assert selector.plan(*instance, seconds=0.001).solver == picked
    assert selector.plan(*instance, trials=5).solver == form
    assert selector.plan(*instance, seconds=0.001, preset="uct-star").solver == form
    assert selector.plan(*instance, seconds=0.001, depth=2).solver == form + "+depth:2"


def test_generated_instances_keep_near_the_range_asked_for(tmp_path):
    selector.generate_instances(tmp_path, families="servers", count=6, least_actions=2000, most_actions=5000)
    assert all(2000 < 10**x.structure.log_actions < 20_000 for x in read_problems([tmp_path]))
    with pytest.raises(selector.InputError, match="--most-actions"):
        selector.generate_instances(tmp_path, least_actions=100, most_actions=99)
