"""Kinds that the library has never heard of. A problem is a number, and `low` is the better solver below 50."""

import json
import os
from unittest import mock

import numpy as np
import pyarrow.parquet as pq
import pytest

import selector
from selector.common.errors import InputError
from selector.core import plain_data, registry

pytestmark = pytest.mark.filterwarnings("ignore:.*seen in training")
PLUG_IN = """
import numpy as np
import selector

def read(path):
    return [int(word) for word in path.read_text().split()]

def low(number):
    return {"cost": 1000 + 10 * number, "gain": -number}

def high(number):
    return {"cost": 2000 - 10 * number, "gain": number - 100} if number else None

problems = selector.FileProblems(
    ".numbers",
    read,
    features=lambda number: {"size": number},
    picture=lambda number: np.arange(100).reshape(10, 10) < number,
    family=lambda name: name[0],
)
KIND = selector.Kind("numbers", problems, [low, high], selector.Measure("cost", failure=5000))
"""


@pytest.fixture
def plug_in():
    exec(PLUG_IN, names := {})
    return names


@pytest.fixture
def files(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for name in ("a1", "a2", "b1", "c1", "d1"):
        (folder / f"{name}.numbers").write_text(
            " ".join(map(str, range(100))) + " " * ord(name[0]) * int(name[1])
        )
    return folder


def test_a_package_adds_a_kind_to_every_command(cli, files, tmp_path, monkeypatch):
    (site := tmp_path / "site" / "numbers_kind-1.dist-info").mkdir(parents=True)
    (site / "METADATA").write_text("Metadata-Version: 2.1\nName: numbers-kind\nVersion: 1\n")
    (site / "entry_points.txt").write_text(
        "[selector.kinds]\nnumbers = numbers_kind:KIND\nbroken = absent:KIND\n"
    )
    (site.parent / "numbers_kind.py").write_text(PLUG_IN)
    monkeypatch.syspath_prepend(site.parent)
    monkeypatch.setattr(registry, "_entry_points", registry._entry_points.__wrapped__)

    def ask(*words):
        status, output, errors = cli(*words)
        assert status == 0, errors
        return [json.loads(line) for line in output.splitlines()] if "--json" in words else output + errors

    assert "The kind broken (absent:KIND) can't be loaded" in ask("label", files, "--out", "labels")
    assert (
        ask("train", "labels", "--out", "m", "--width", 8, "--epochs", 12, "--json")[0]["recipe"] == "costs"
    )
    rows = ask("predict", files / "b1.numbers", "--model", "m", "--json")
    assert [(rows[n]["problem"], rows[n]["solver"]) for n in (9, 90)] == [("b1/9", "low"), ("b1/90", "high")]
    assert ask("solve", files / "b1.numbers", "--model", "m", "--json")[90]["measurements"]["cost"] == 1100
    (result,) = ask("evaluate", "labels", "--model", "m", "--report", "report.html", "--json")
    means = {name: standing["score"] for name, standing in result["all"]["standings"].items()}
    assert means == pytest.approx({"low": 1495, "high": 1535, "gated": 1250, "oracle": 1250}, rel=0.02)
    assert (result["all"]["agents"]["high"]["unsolved"], list(result["games"])) == (5, list("abcd"))
    assert "The gate beat the best single solver, low" in (tmp_path / "report.html").read_text()
    assert [member["oracle"] for member in ask("portfolio", "labels", "--json")[0]] == pytest.approx(
        [1495, 1250]
    )
    ask("export", "aslib", "labels", "--out", "scenario")
    ask("export", "csv", "labels", "--out", "runs.csv")
    assert (tmp_path / "runs.csv").read_text().count("\n") == 1001
    assert "these are numbers problems" in cli("tune", files, "--out", "t")[2]


@pytest.mark.parametrize(
    ("measure", "oracle", "at_10"),
    [
        (selector.Measure("gain", maximize=True, failure=-100), -25, "low"),
        (selector.Measure("gain", failure=0), -74, "high"),
        (selector.Measure("cost", maximize=True, failure=1, average="geometric"), None, "high"),
    ],
)
def test_a_measure_says_which_way_is_better(plug_in, files, tmp_path, measure, oracle, at_10):
    selector.label(files, kind=plug_in["KIND"], out=tmp_path / "l")
    model = selector.train(tmp_path / "l", recipe="trees", measure=measure, out=tmp_path / "m").path
    assert selector.predict([10], model=model)[0].solver == at_10
    result = selector.evaluate(tmp_path / "l", model=model).all
    assert "The gate beat" in result.verdict
    assert result.gap_closed > 0.95
    if oracle is None:
        best = [1000] + [max(1000 + 10 * n, 2000 - 10 * n) for n in range(1, 100)]
        assert (result.oracle.geomean, result.ratio > 1) == (pytest.approx(np.exp(np.log(best).mean())), True)
    else:
        assert result.standings["oracle"].score == pytest.approx(oracle)


def test_problems_in_memory_are_split_one_by_one_and_solvers_get_copies(tmp_path):
    def first(items):
        items.sort()
        return 2 - items[0] % 2

    def second(items):
        return 1.5 if items[0] > items[1] else 99

    kind = selector.Kind(
        "pairs", selector.FileProblems(features=lambda items: [items[1] % 2]), [first, second]
    )
    problems = {f"p{n}": [n + 1, n] for n in range(60)}
    assert selector.label(problems, kind=kind, out=tmp_path / "l").maps == 60
    assert max(pq.read_table(tmp_path / "l/runs")["cost"].to_pylist()) == 2
    (split := tmp_path / "s.csv").write_text(
        "problem,part\n" + "".join(f"p{n},{'test' if n < 8 else 'train'}\n" for n in range(60))
    )
    trained = selector.train(tmp_path / "l", split=split, out=tmp_path / "m")
    assert (trained.recipe, trained.held_out["test"]) == ("trees", [f"p{n}" for n in range(8)])
    result = selector.evaluate(tmp_path / "l", model=trained.path, split=split, part="test")
    assert (result.problems, result.maps_seen_in_training, result.all.gated.mean) == (8, 0, 1.25)


def test_plain_data_comes_back_as_it_was():
    value = {1: ("a", [2.5, None, {3, 4}]), "array": ["array", True]}
    assert plain_data.loads(plain_data.dumps(value)) == value
    array = plain_data.loads(plain_data.dumps(np.eye(2, 3, dtype=np.float32)))
    assert (array.dtype, array.tolist()) == (np.float32, np.eye(2, 3).tolist())


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([1, 2], "gave a list as its cost"),
        (float("nan"), "without a finite cost"),
        ({"steps": 3}, "without a finite cost"),
        ({"cost": 3, "agent": 1}, "measurement agent, which labels use"),
    ],
)
def test_a_solver_that_answers_wrongly_is_named_and_nothing_is_stored(
    plug_in, files, tmp_path, answer, message
):
    with pytest.raises(InputError, match=f"mine.*{message}"):
        selector.label(files, kind=plug_in["KIND"], agents={"mine": lambda _: answer}, out=tmp_path / "l")
    assert not any(tmp_path.glob("l/runs/*"))


def test_failures_are_never_averaged_in_silence(plug_in, files, tmp_path):
    selector.label(files, kind=plug_in["KIND"], out=tmp_path / "l")
    with pytest.raises(InputError, match="doesn't say what a failure counts as"):
        selector.train(tmp_path / "l", measure="gain", out=tmp_path / "m")


def test_an_unknown_kind_says_how_to_make_it_known(plug_in, files, tmp_path):
    with mock.patch.dict(registry._known):
        selector.label(files, kind=plug_in["KIND"], out=tmp_path / "l")
    with pytest.raises(InputError, match=r"unknown kind 'numbers'.*selector\.register"):
        selector.train(tmp_path / "l", out=os.fspath(tmp_path / "m"))


def test_dictionaries_as_problems_and_their_names_in_a_csv_export(tmp_path):
    problems = selector.FileProblems(".json", lambda path: json.loads(path.read_text()), features=dict)
    kind = selector.Kind("sized", problems, {"flat": lambda _: 3, "rising": lambda problem: problem["size"]})
    for name in "ab":
        (tmp_path / f"{name}.json").write_text(json.dumps({"small": {"size": 1}, "large": {"size": 9}}))
    selector.label(sorted(tmp_path.glob("*.json")), kind=kind, out=tmp_path / "labels")
    for given, name in (([{"size": 7}], "0"), ({"mine": {"size": 7}}, "mine")):
        (attempt,) = selector.solve(given, kind=kind, agent="rising")
        assert (attempt.problem, attempt.measurements["cost"]) == (name, 7)
    selector.export_csv(tmp_path / "labels", out=tmp_path / "runs.csv")
    back = selector.import_results(tmp_path / "runs.csv", out=tmp_path / "back", measure="cost")
    assert (back.problems, back.groups, back.runs) == (4, 2, 8)
