"""Files written when models were at version 2, which every later release must open. Never rewrite them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import selector

STORED = Path(__file__).with_name("version_2")
EXPECTED = json.loads((STORED / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:.*(seen in training|every solver ran on)")
RESCORED = (
    "timed",
    "qualities",
)  # they have repetitions, a missing run and a crash, which count otherwise now


def stored(name):
    return STORED / f"{name}.safetensors"


def flat(schedule):
    return [part for entry in schedule or () for part in ([entry] if isinstance(entry, str) else entry)]


def means_of(labels, tmp_path):
    selector.export_csv(labels, out=tmp_path / "runs.csv")
    runs = pd.read_csv(tmp_path / "runs.csv")
    if "runtime" in runs:
        runs["value"] = runs.runtime.where(runs.status == "ok", 600)
    else:
        spreads = runs.groupby("problem").quality.agg(np.ptp).dropna()
        runs["value"] = runs.quality.fillna(runs.quality.min() - spreads[spreads > 0].mean())
    return runs.pivot_table("value", "problem", "solver").dropna().mean().to_dict()


def test_imported_labels_can_be_completed_in_place(tmp_path):
    labels = shutil.copytree(STORED / "timed", tmp_path / "timed")
    next(labels.glob("runs/*.parquet")).unlink()
    assert selector.label(labels, out=labels).computed_runs == 8


@pytest.mark.parametrize("name", EXPECTED["labels"])
def test_labels_hold_their_runs_and_can_be_learned_from(name, tmp_path):
    expected, labels = EXPECTED["labels"][name], shutil.copytree(STORED / name, tmp_path / name)
    totals = dict.fromkeys(expected["totals"], 0.0)
    for run in pq.read_table(labels / "runs").to_pylist():
        totals[run["agent"]] += run[expected["column"]] if run["solved"] else 0
    assert totals == pytest.approx(expected["totals"])
    result = selector.evaluate(labels, model=selector.train(labels, out=tmp_path / "model").path)
    assert result.problems + result.incomplete == expected["problems"]
    means = {solver: x.mean for solver, x in result.all.agents.items()}
    assert means == pytest.approx(means_of(labels, tmp_path) if name in RESCORED else expected["means"])


def test_timed_labels_keep_repetitions_groups_and_features(tmp_path):
    selector.export_aslib(STORED / "timed", out=tmp_path / "scenario", folds=2)
    for file, rows in EXPECTED["exported"].items():
        assert rows and set(rows) <= set((tmp_path / "scenario" / file).read_text().splitlines())


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_models_choose_as_they_did(name):
    expected = EXPECTED["models"][name]
    given = {argument: STORED / path for argument, path in expected["given"].items()}
    choices = selector.predict(given.pop("files", None), model=stored(name), trust=True, **given)
    for choice, then in zip(choices, expected["choices"], strict=True):
        assert (choice.problem, choice.solver) == (then["problem"], then["solver"])
        assert choice.scores == pytest.approx(then["scores"])
        assert flat(choice.schedule) == pytest.approx(flat(then["schedule"]))
    result = selector.evaluate(STORED / expected["labels"], model=stored(name))
    assert expected["labels"] in RESCORED or result.all.gated.mean == pytest.approx(expected["gated"])


def test_a_walking_model_walks_as_it_did():
    expected, free = EXPECTED["walking"], np.array([[x == "." for x in row] for row in EXPECTED["map"]])
    problem = free, tuple(expected["start"]), tuple(expected["goal"])
    scores = selector.predict(*problem, model=stored("walking")).scores
    assert scores == pytest.approx(expected["scores"], rel=1e-3)
    walk = selector.solve(*problem, model=stored("walking"), keep_path=True)
    assert np.array(walk.path)[: len(expected["path"])].tolist() == expected["path"]


@pytest.mark.parametrize(("name", "model"), [("crowd", stored("walking")), ("agent-crowd", None)])
def test_a_crowd_walks_on_as_it_would_have(name, model):
    expected, crowd = EXPECTED[name], selector.Crowd.load(STORED / f"{name}.npz", model=model)
    assert [crowd.step().tolist() for _ in expected["positions"]] == expected["positions"]
    assert crowd.costs.tolist() == pytest.approx(expected["costs"])


@pytest.mark.parametrize(
    ("name", "positions", "cost"),
    [
        ("default-crowd", [[16, 1], [-1, -1], [11, 2], [11, 11]], 11.2426),
        ("anxiety-crowd", [[11, 13], [-1, -1], [11, 6], [11, 6]], 10.8284),
    ],
)
def test_a_crowd_goes_on_under_the_model_that_is_shipped_now(name, positions, cost):
    crowd = selector.Crowd.load(STORED / f"{name}.npz")
    assert crowd.positions.tolist() == positions and crowd.costs[0] == pytest.approx(cost, abs=1e-4)
    frames = np.array([crowd.step() for _ in range(2000)])
    assert crowd.positions.tolist() == [[22, 10], [-1, -1], [22, 10], [22, 10]]
    assert not (frames == (12, 2)).all(axis=2).any()  # the door that was shut before the save
