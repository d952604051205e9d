import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from sklearn.ensemble import HistGradientBoostingRegressor

import selector
from selector.common.errors import InputError
from selector.core.problem_set import KindProblems
from selector.core.registry import kind_named
from selector.imaging.renderers import GoalAligned, WholeMap
from selector.search.grid.grid import Grid
from selector.search.grid.problems import GridProblems
from selector.training.clusters import cluster_benefits, find_outliers
from selector.training.model_file import read_model
from selector.training.muon import orthogonalised
from selector.training.networks import build_network, for_inference
from selector.training.recipes.boosting import BoostedTrees, Boosting, as_tensors
from selector.training.recipes.costs import CostRegression
from tests.scenarios import scenario_of

LEANS = ["lrta+lean:0.5", "lrta+lean:-0.5"]


def walls_with_one_gap(count, seed, solvers=LEANS):
    """The gap is at the top or the bottom, and the agent that leans towards it costs half as much."""
    random, groups, costs = np.random.default_rng(seed), [], []
    for index in range(count):
        free = np.ones((40, 40), bool)
        free[slice(8, None) if index % 2 else slice(-8), 18 + random.integers(3) :][:, :3] = False
        starts, goals = (
            random.integers([2, 12], [12, 28], (30, 2)),
            random.integers([28, 12], [38, 28], (30, 2)),
        )
        groups.append(GridProblems(Grid(free), starts, goals, np.ones(30)))
        costs.append(np.tile([4.0, 2.0, 5.0] if index % 2 else [2.0, 4.0, 3.0], (30, 1))[:, : len(solvers)])
    kind = kind_named("grid")
    return scenario_of(
        np.concatenate(costs), solvers, None, problems=KindProblems(kind, groups), measure=kind.measure
    )


@pytest.mark.parametrize("learner", [CostRegression(width=16, epochs=4, batch_size=32), Boosting()])
def test_a_recipe_learns_a_rule_that_shows_in_the_picture(learner):
    unseen = walls_with_one_gap(6, 1)
    scores = learner.fit(replace(walls_with_one_gap(20, 0), validation=unseen)).scores(unseen.problems)
    assert (scores.argmin(axis=1) == unseen.losses.argmin(axis=1)).mean() > 0.9


def test_stored_trees_predict_as_scikit_learn_does():
    random = np.random.default_rng(0)
    features = random.standard_normal((600, 5)).astype(np.float32)
    targets = (features[:, 0] * features[:, 1], np.sin(features[:, 4]))
    models = [HistGradientBoostingRegressor(max_iter=12).fit(features, target) for target in targets]
    expected = np.stack([model.predict(features) for model in models], axis=1)
    problems = scenario_of(expected, "ab", None, selector.Descriptions.at_hand("vwxyz", features)).problems
    assert BoostedTrees(as_tensors(models)).scores(problems) == pytest.approx(expected)


def test_folding_the_normalisation_changes_no_score():
    torch.manual_seed(0)
    renderer = GoalAligned()
    network = build_network({"name": "compact", "width": 8, "mirror": None}, renderer, 3)
    channels, *sides = renderer.image_shape
    inputs = (
        torch.randint(256, (4, *sides, channels), dtype=torch.uint8),
        torch.randn(4, renderer.extra_count),
    )
    network(*inputs)  # moves the running statistics off their defaults
    expected = network.eval()(*inputs)
    assert torch.allclose(for_inference(network)(*inputs), expected, atol=1e-5)


@pytest.mark.parametrize("size", [16, 18, 22, 28, 64])
def test_a_trained_network_gives_twins_each_others_scores_upside_down(size):
    scenario = walls_with_one_gap(2, 0, [*LEANS, "lrta"])
    learner = CostRegression(width=14, image_size=size, epochs=6, batch_size=16)
    fitted = learner.fit(replace(scenario, validation=scenario))
    network = build_network(fitted.architecture, GoalAligned(size), 3).eval()
    network.load_state_dict({name: torch.from_numpy(array) for name, array in fitted.tensors.items()})
    images, extras = map(
        torch.from_numpy, GoalAligned(size).render(scenario.problems.groups[0], np.arange(9))
    )
    scores = network(images, extras)
    assert torch.allclose(
        network(images.flip(1), extras * torch.tensor([1, 1, 1, -1]))[:, [1, 0, 2]], scores, atol=1e-6
    )
    assert not torch.allclose(scores[:, 0], scores[:, 1], atol=1e-6)


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_an_update_keeps_its_singular_vectors_and_evens_out_its_values(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    update = orthogonalised(left * torch.logspace(0, -1.5, 8) @ right)
    values = left.T @ update @ right.T
    assert torch.allclose(values, values.diag().diag(), atol=1e-4)
    assert values.diag().max() / values.diag().min() < 2


def test_the_full_network_is_torchvisions_alexnet():
    network = build_network({"name": "alexnet"}, WholeMap(), 2)
    assert sum(weights.numel() for weights in network.parameters()) == 57_012_034
    assert network(torch.zeros((1, 224, 224, 3), dtype=torch.uint8), torch.zeros(1, 0)).shape == (1, 2)
    grey, none = torch.randint(256, (1, 64, 64, 1), dtype=torch.uint8), torch.zeros(1, 0)
    assert torch.equal(network.eval()(grey, none), network(grey.repeat(1, 1, 1, 3), none))


SMALL = {"width": 8, "image_size": 32, "epochs": 3, "sample": 400, "batch_size": 64}


def test_training_is_seeded_and_an_interrupted_run_resumes_to_the_same_model(labels, tmp_path):
    def figures(name, **options):
        return read_model(selector.train(labels, out=tmp_path / name, **SMALL, **options).path).metadata[
            "validation"
        ]

    def interrupt(activity, done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        figures("resumed", progress=interrupt)
    assert not (tmp_path / "resumed").exists()
    steps = []
    assert figures("resumed", progress=lambda _, done, total: steps.append(done / total)) == figures(
        "unbroken"
    )
    assert steps[0] > 1 / 3
    with pytest.raises(KeyboardInterrupt):
        figures("again", progress=interrupt)
    (state,) = tmp_path.glob("again.unfinished/*.ckpt")
    content = bytearray(state.read_bytes())
    content[len(content) // 2] ^= 1
    state.write_bytes(content)
    with pytest.warns(UserWarning, match="is damaged, so training starts again"):
        assert figures("again") == read_model(tmp_path / "unbroken").metadata["validation"]
    assert figures("other", seed=1) != read_model(tmp_path / "again").metadata["validation"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["again", "other", "resumed", "unbroken"]


def test_going_on_from_a_model_keeps_its_scores_and_the_maps_that_it_has_seen(labels, tmp_path):
    source = selector.load_model("portfolio")
    few = {"agents": source.agents[2::-1], "sample": 40, "epochs": 1, "start_from": "portfolio"}
    path = selector.train(labels, out=tmp_path / "m", learning_rate=1e-9, **few).path
    stored, before = read_model(path), read_model(source.path)
    rows = [source.agents.index(agent) for agent in stored.metadata["portfolio"]]
    assert stored.tensors["head.3.weight"] == pytest.approx(before.tensors["head.3.weight"][rows], abs=1e-6)
    for key in ("training_maps", "validation_maps"):
        assert stored.metadata[key].items() > source.metadata[key].items()
    assert "--start-from portfolio" in stored.metadata["command"]
    for wrong, cure in (
        ({"width": 8}, "comes with the model"),
        ({"start_from": "walking"}, "--recipe walking"),
    ):
        with pytest.raises(InputError, match=cure):
            selector.train(labels, out=tmp_path / "other", **few | wrong)


def test_training_stops_early_and_keeps_the_best_epoch(labels, tmp_path):
    figures = selector.train(labels, out=tmp_path / "m", **SMALL | {"epochs": 60, "patience": 2}).validation
    errors = figures["errors_by_epoch"]
    assert len(errors) < 60
    assert np.argmin(errors) == len(errors) - 3


def test_outlier_rules():
    benefits = np.array([0.0] * 97 + [30, -60, 100])
    assert np.flatnonzero(find_outliers(benefits, "2sigma")).tolist() == [97, 98, 99]
    assert np.flatnonzero(find_outliers(benefits, "2 %")).tolist() == [98, 99]
    assert not find_outliers(benefits, "None").any()
    with pytest.raises(InputError, match="--outliers"):
        find_outliers(benefits, "few")


def test_clusters_come_in_order_and_a_missing_sign_names_the_cure():
    benefits = np.repeat([400.0, -0.1, -500.0, 90.0], [30, 1000, 5, 3])
    clusters = cluster_benefits(benefits, "none", 0)
    assert (clusters.sizes, clusters.means[::2]) == ([5, 1003, 30], [-500, 400])
    clusters.require_both_signs("none")
    with pytest.raises(InputError, match=r"no cluster has a negative benefit.*--outliers none"):
        cluster_benefits(benefits, "0.5%", 0).require_both_signs("0.5%")
    with pytest.raises(InputError, match=r"no cluster has a negative benefit.*problems or use"):
        cluster_benefits(abs(benefits), "None", 0).require_both_signs("None")


def test_damaged_foreign_and_newer_models(trees, tmp_path):
    content, metadata, tensors = trees.read_bytes(), read_model(trees).metadata, load_file(trees)
    (tmp_path / "cut").write_bytes(content[:-10])
    (tmp_path / "flipped").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    (tmp_path / "empty").touch()
    save_file(tensors, tmp_path / "foreign")
    save_file(tensors, tmp_path / "partial", {"selector": json.dumps(metadata | {"single_best": "hill"})})
    save_file(tensors, tmp_path / "newer", {"selector": json.dumps(metadata | {"version": 4})})
    save_file(tensors, tmp_path / "edited", {"selector": json.dumps(metadata | {"margin": 0.5})})
    save_file(tensors, tmp_path / "older", {"selector": json.dumps(metadata | {"version": 1})})
    reshaped = tensors | {"roots": tensors["roots"].view(np.uint32)}
    save_file(reshaped, tmp_path / "retyped", {"selector": json.dumps(metadata)})
    for name in ("cut", "flipped", "empty", "foreign", "partial", "edited", "older", "retyped"):
        with pytest.raises(InputError, match=f"{name} is damaged"):
            selector.load_model(tmp_path / name)
    with pytest.raises(InputError, match=r"version 4.*Upgrade"):
        selector.load_model(tmp_path / "newer")
    with pytest.raises(InputError, match=r"Shipped: actions, anxiety, .*portfolio"):
        selector.load_model("portfolo")
