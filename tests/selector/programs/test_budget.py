"""Labelling on a budget and learning while solving, with real processes."""

import json
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import selector
from selector.common.errors import InputError
from selector.labels.label_set import read_labels

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
FEATURES = "awk 'NR == 1 { print length($0) }' {problem}"


@pytest.fixture
def solvers(script):
    """Each solves the files that name it at once, and hangs on others."""
    return {x: script(f"{x}.sh", f'grep -q {x} "$1" || exec sleep 60') for x in "ab"}


def write(folder, *texts):
    Path(folder).mkdir()
    for number, text in enumerate(texts):
        Path(folder, f"{number}.txt").write_text(f"{text}\n{number}\n")
    return folder


def runs(folder="labels"):
    table = pq.read_table(f"{folder}/runs").drop_columns("objective")  # NaN equals nothing
    return {(x["instance"], x["agent"]): x for x in table.to_pylist()}


def test_a_budget_is_kept_resumed_and_compared_within_bounds(solvers, cli):
    files = write("problems", *["a", "bbbbbbbb"] * 4)
    first = selector.label(files, solvers=solvers, features=FEATURES, cutoff=30, time_budget=1, out="labels")
    before = runs()
    assert 0.5 < first.budget_spent <= 1
    assert first.budget_spent == pytest.approx(
        sum(x["seconds"] + x["replaced_seconds"] for x in before.values())
    )
    again = selector.label("labels", time_budget=1, out="labels")
    assert again.budget_spent <= 1
    more = selector.label("labels", time_budget=3, workers=4, out="labels")
    assert 2 < more.budget_spent <= 3
    assert all(runs()[key] == run for key, run in before.items() if run["solved"])
    table = read_labels("labels").scenario
    assert more.open_runs == table.unsettled.sum() == (~table.solved).sum() >= 8

    compared = selector.compare("labels", folds=2, recipes="regression", baselines=())
    single, needed = compared.open_runs.bounds["best single"], compared.open_runs.needed
    assert single.best < 150 <= single.worst  # in truth it times out on half
    assert (compared.problems, compared.worth_it, "don't settle" in compared.verdict) == (8, False, True)
    assert not any(runs().get((x["problem"], x["solver"]), {}).get("solved") for x in needed)
    Path("needed.json").write_text(json.dumps({"open_runs": {"needed": [needed[0] | {"seconds": 1.5}]}}))
    assert "1 new run;" in cli("label", "labels", "--runs", "needed.json", "--out", "labels")[1]
    assert "no file with the output" in cli("label", "labels", "--runs", "a.sh", "--out", "labels")[2]
    assert cli("train", "labels", "--recipe", "regression", "--out", "model")[0] == 0
    assert "needs every run" in cli("evaluate", "labels", "--model", "model")[2]


def test_a_longer_cutoff_and_other_features_keep_the_runs_that_hold(solvers):
    files = write("problems", "a", "ab")
    selector.label(files, solvers=solvers, features=FEATURES, cutoff=0.2, out="labels")
    before = runs()
    assert selector.label("labels", cutoff=0.3, out="labels").computed_runs == 1
    after = runs()
    late = after.pop(("0.txt", "b"))
    assert (late["seconds"], late["replaced_seconds"], after.items() <= before.items()) == (0.3, 0.2, True)
    with pytest.raises(InputError, match="worked on no problem"):
        selector.label("labels", features="false {problem}", out="labels")
    assert read_labels("labels").scenario.descriptions.features.tolist() == [[1], [2]]
    assert (
        selector.label("labels", features="awk 'END { print NR, 7 }' {problem}", out="labels").computed_runs
        == 0
    )
    labelled = read_labels("labels")
    assert (labelled.scenario.descriptions.features.tolist(), "partial" in labelled.settings) == (
        [[2, 7]] * 2,
        False,
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time_budget": 0}, "above 0"),
        ({"repeats": 2}, "--repeats"),
        ({"maximize": False}, "by their solutions"),
    ],
)
def test_a_budget_that_can_not_be_kept_is_refused(solvers, options, cause):
    with pytest.raises(InputError, match=cause):
        selector.label(
            write("problems", "a"), solvers=solvers, cutoff=1, out="labels", **{"time_budget": 5} | options
        )
    assert not Path("labels").exists()


def test_solving_side_by_side_records_every_run_and_learns_from_them(solvers):
    known = write("known", *["a"] * 5, "b")
    selector.label(known, solvers=solvers, features=FEATURES, cutoff=0.4, workers=4, out="labels")
    selector.train("labels", out="model")
    new = [write(f"new{n}", f"bbb{n}") + "/0.txt" for n in range(7)]

    def solve(file):
        (attempt,) = selector.solve(file, model="model", learn="learned")
        return [entry for entry in attempt.measurements["log"] if entry["name"] in solvers]

    with ThreadPoolExecutor(6) as pool:
        logs = list(pool.map(solve, new[:6]))
    recorded = runs("learned").values()
    assert len({run["instance"] for run in recorded}) == 6  # though the files have one name
    assert sum(run["seconds"] + run["replaced_seconds"] for run in recorded) == pytest.approx(
        sum(entry["seconds"] for log in logs for entry in log)
    )
    assert solve(new[6])[-1]["status"] == "ok"
    with pytest.raises(InputError, match="another --cutoff"):
        selector.solve(new[0], model="model", learn="learned", cutoff=9)
    selector.label("learned", workers=4, out="learned")
    table = read_labels("learned").scenario
    assert (table.solved.tolist(), table.descriptions.features.tolist()) == ([[False, True]] * 7, [[4]] * 7)


@pytest.mark.parametrize("budget", [None, 100])
def test_problems_that_jobs_deleted_or_overwrote_do_not_bar_further_runs(solvers, script, budget):
    known = write("known", "a", "a")
    selector.label(known, solvers=solvers, features=FEATURES, cutoff=0.3, out="labels")
    selector.train("labels", out="model")
    for name, text in (("kept", "a1"), ("copy", "a1"), ("deleted", "a2"), ("job", "a3"), ("job", "a4")):
        Path(name).write_text(text)
        assert selector.solve(name, model="model", learn="labels")[0].solved
    for name in ("copy", "deleted"):
        Path(name).unlink()
    with pytest.warns(UserWarning, match="on 2 problems, such as deleted"):
        done = selector.label(
            "labels", solvers={"c": script("c.sh", "true")}, time_budget=budget, out="labels"
        )
    ran = {name.partition("@")[0] for name, solver in runs() if solver == "c"}
    assert (ran, done.problems, done.open_runs) == ({"0.txt", "1.txt", "kept", "job"}, 6, 4)
    if budget:
        assert done.budget_spent == pytest.approx(
            sum(x["seconds"] + x["replaced_seconds"] for x in runs().values())
        )
    assert selector.train("labels", out="again", recipe="single-best").problems == 6
    with pytest.warns(UserWarning, match="Left out, with open runs.*2 problems of 6"):
        with pytest.warns(UserWarning, match="seen in training"):
            scored = selector.evaluate("labels", model="again")
        selector.export_aslib("labels", out="scenario", folds=2)
    assert (scored.problems, scored.incomplete) == (4, 2)
    assert selector.import_results("scenario", out="imported").problems == 4
    Path("moved").mkdir()
    Path("job").rename("moved/job")
    with pytest.warns(UserWarning, match="on 2 problems"):
        assert selector.label("moved", out="labels").problems == 6


def test_exported_runs_come_back_as_they_were_and_those_stopped_early_as_unknown(solvers):
    selector.label(write("first", "a", "b"), solvers=solvers, features=FEATURES, cutoff=0.3, out="labels")
    selector.export_csv("labels", out="whole.csv")
    assert selector.import_results("whole.csv", cutoff=0.3, out="whole").columns["seconds"] == "value"
    assert read_labels("whole").scenario.values == pytest.approx(read_labels("labels").scenario.values)
    with pytest.raises(InputError, match="stopped before --cutoff 9"):
        selector.import_results("whole.csv", cutoff=9, out="longer")

    Path("needed.json").write_text(
        '{"open_runs": {"needed": [{"problem": "0.txt", "solver": "b", "seconds": 1}]}}'
    )
    selector.label("labels", cutoff=0.5, runs="needed.json", out="labels")
    selector.export_csv("labels", out="part.csv")
    header, rows = Path("part.csv").read_text("utf-8-sig").split("\n", 1)  # as a spreadsheet may save it
    Path("part.csv").write_text(f"{header.upper()}\n{rows.replace('True', 'TRUE').replace('False', 'FALSE')}")
    imported = selector.import_results("part.csv", cutoff=0.5, out="part")
    assert imported.left_out == ("1 run: stopped short of the cutoff, so unknown",)
    assert read_labels("part").scenario.observed.tolist() == [[True, True], [False, True]]


def test_a_problem_without_any_run_trains_quietly(solvers):
    selector.label(write("first", "ab"), solvers=solvers, features=FEATURES, cutoff=9, out="labels")
    with pytest.warns(UserWarning, match="Raise it"):
        selector.label(write("second", "x", "y", "z") + "/2.txt", time_budget=1e-9, out="labels")
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        assert selector.train("labels", out="model").problems == 2


def test_a_kill_loses_only_the_run_under_way(script):
    solvers = {
        "a": script("a.sh", 'grep -q a "$1"'),
        "b": script("b.sh", 'grep -q b "$1" && exec sleep 0.3; exec sleep 600'),
    }
    selector.label(write("known", "ab", "ab"), solvers=solvers, features=FEATURES, cutoff=600, out="labels")
    selector.train("labels", out="model")
    Path("hard.txt").write_text("c")
    command = [sys.executable, "-m", "selector", "solve", "hard.txt", "--model", "model", "--learn", "labels"]
    with subprocess.Popen(command) as solving:
        while solving.poll() is None and not list(Path("labels/runs").glob("hardtxt*.parquet")):
            time.sleep(0.05)
        solving.kill()
    table = read_labels("labels").scenario
    assert (len(table), table.observed[-1].any(), table.solved[-1].any()) == (3, True, False)
    assert selector.solve("known/0.txt", model="model", learn="labels")[0].solved
