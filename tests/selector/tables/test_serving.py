"""Several cores, explanations, and a loaded selector that answers from memory."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import selector
from selector import InputError, Selector


@pytest.fixture(scope="module")
def frames():
    """Only the solver of a problem's quarter of x solves it, too late for two to have a turn."""
    random = np.random.default_rng(0)
    names, quarter = pd.Index([f"p{n}" for n in range(120)], name="problem"), np.arange(120) % 4
    X = pd.DataFrame({"noise": random.random(120), "x": quarter + random.random(120) / 2}, names)
    times = np.where(quarter[:, None] == np.arange(4), random.uniform(70, 80, (120, 4)), 100)
    return X, pd.DataFrame(times, names, list("abcd"))


@pytest.fixture(scope="module")
def folder(frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    for frame, name in zip(frames, ("features", "runs"), strict=True):
        frame.to_csv(folder / f"{name}.csv")
    selector.import_results(
        folder / "runs.csv", features=folder / "features.csv", cutoff=100, out=folder / "labels"
    )
    (folder / "new.csv").write_text("problem,noise,x\nusual,0.5,2.2\nhuge,900,4000\n")
    return folder


@pytest.mark.parametrize("named", [True, False])
def test_a_loaded_selector_answers_as_the_saved_one_for_any_form_of_features(frames, named, tmp_path):
    X, y = frames if named else map(np.asarray, frames)
    saved = Selector(cutoff=100, seed=3).fit(X, y)
    saved.save(tmp_path / "model")
    loaded, expected = Selector.load(tmp_path / "model"), saved.predict(X).tolist()
    assert expected == (list("abcd") if named else [0, 1, 2, 3]) * 30
    assert (loaded.get_params(), loaded.score(X, y)) == (saved.get_params(), saved.score(X, y))
    forms = [
        X,
        np.asarray(X),
        *([X[["x", "noise"]], X.to_dict("records"), X.to_dict("list")] if named else []),
    ]
    for form in forms:
        assert loaded.predict(form).tolist() == expected
    with ThreadPoolExecutor(4) as pool:
        each = pool.map(lambda row: loaded.predict_schedule(row[None])[0], np.asarray(X))
        assert list(each) == saved.predict_schedule(X)
    with pytest.raises(InputError, match="lacks the feature 'noise'" if named else "named columns"):
        loaded.predict({"x": 1})


def test_cores_get_a_schedule_each_and_no_solver_twice(folder, cli):
    model = folder / "two"
    assert cli("train", folder / "labels", "--cores", 2, "--out", model)[0] == 0
    lines = cli("predict", "--features", folder / "new.csv", "--model", model, "--json")[1].splitlines()
    usual = json.loads(lines[0])
    first, second = ({x[0]: x[1] for x in core if not isinstance(x, str)} for core in usual["schedules"])
    assert usual["schedule"] is None and first and second and not first.keys() & second.keys()
    assert (first | second)["c"] >= 80
    (served,) = Selector.load(model).predict_schedules({"x": 2.2, "noise": 0.5})
    assert json.loads(json.dumps(served.cores)) == usual["schedules"]


def test_compare_sets_cores_beside_the_fixed_set(folder):
    outputs = {"scaling": folder / "cores.png", "report": folder / "report.html"}
    result = selector.compare(folder / "labels", cores=2, folds=2, baselines=(), **outputs)
    assert result.methods["schedule"].solved == 120 and 45 <= result.methods["fixed set"].solved <= 60
    assert list(result.by_cores) == [1, 2] and result.worth_it
    assert result.by_cores[1]["fixed set"] == result.methods["best single in training"].score
    assert result.by_cores[2]["fixed set"] == result.methods["fixed set"].score
    assert outputs["scaling"].exists() and "The best solver on each problem" in outputs["report"].read_text()
    with pytest.raises(InputError, match="no use for --cores"):
        selector.compare(folder / "labels", cores=2, recipes="pairwise")


def test_with_qualities_the_best_core_counts(frames):
    X, y = frames
    blind = Selector(cores=2).fit(X[["noise"]], (y == 100) * 1.0)
    assert blind.score(X[["noise"]], (y == 100) * 1.0) == pytest.approx(-0.5, abs=0.15)
    assert Selector("single-best", cores=3).fit(X, (y == 100) * 1.0).score(X, (y == 100) * 1.0) == -0.25


def test_predict_says_why_and_marks_what_is_far_outside(folder, frames, cli):
    status, printed, _ = cli("train", folder / "labels", "--out", model := folder / "one")
    assert status == 0 and "pairwise trees" in printed
    usual, huge = selector.predict(features=folder / "new.csv", model=model, explain=True)
    assert (usual.solver, usual.unfamiliar, huge.unfamiliar) == ("c", False, True)
    assert len(usual.reasons.similar) == 5 and (frames[1].loc[usual.reasons.similar, "c"] < 100).all()
    (folder / "last.csv").write_text("problem,noise,x\nlast,0.5,3.2\n")
    (last,) = selector.predict(features=folder / "last.csv", model=model, explain=True)
    assert next(iter(last.reasons.features)) == "x"
    printed = cli("predict", "--features", folder / "new.csv", "--model", model, "--explain")[1]
    assert "huge (unfamiliar)" in printed and "Most similar in training: p" in printed
    (folder / "blank.csv").write_text("problem,noise,x\nlast,0.5,3.2\nblank,,\n")
    blank = selector.predict(features=folder / "blank.csv", model=model, explain=True)[1]
    assert (blank.unfamiliar, blank.reasons) == (True, ({}, []))
    assert (
        "without features"
        in cli("predict", "--features", folder / "blank.csv", "--model", model, "--explain")[1]
    )
