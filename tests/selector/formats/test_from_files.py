import json
import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import selector
from selector.core import own_parts
from selector.formats.views import Viewer
from selector.labels.folder import LabelFolder
from selector.tables.exporting import scenario_of


def formula(width, seed):
    draw = random.Random(seed)
    clauses = ([draw.choice((x, -x)) for x in draw.sample(range(1, 21), width)] for _ in range(60))
    return "p cnf 20 60\n" + "".join(" ".join(map(str, [*x, 0])) + "\n" for x in clauses)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """`narrow` solves the clauses of two literals, and `wide` those of five. One file is damaged, and one lost."""
    folder, rows = tmp_path_factory.mktemp("recorded"), ["problem,narrow,wide"]
    (folder / "files/set").mkdir(parents=True)
    for n in range(42):
        (folder / f"files/set/{n}.cnf").write_text(formula(2 + n % 2 * 3, n)[: 99 if n == 40 else None])
        (folder / f"files/set/{n}.log").write_text("s UNKNOWN")
        rows.append(f"set:{n}," + ("timeout,60" if n % 2 else "60,timeout"))
    (folder / "files/set/41.cnf").unlink()
    (folder / "runs.csv").write_text("\n".join(rows))
    for width in (2, 5):
        (folder / f"new{width}.cnf").write_text(formula(width, 99))
    with pytest.warns(UserWarning) as said:
        selector.import_results(
            folder / "runs.csv", problems=folder / "files", cutoff=100, out=folder / "labels"
        )
    assert all(
        text in "".join(str(x.message) for x in said) for text in ("40.cnf can't be read", "lacks 1 of")
    )
    return folder


def test_imported_results_serve_new_files(recorded, cli):
    seen = scenario_of(LabelFolder.open(recorded / "labels")).descriptions
    assert seen.values(["cnf.length_max"])[:40, 0].tolist() == [2, 5] * 20
    assert (seen.step_seconds[:40] > 0).all() and (seen.step_status != 0).all(axis=1).tolist() == [0] * 40 + [
        1,
        1,
    ]
    assert cli("train", recorded / "labels", "--out", "m")[0] == 0
    Path("a.col").write_text("p edge 2 1\ne 1 2\n")
    files = recorded / "new2.cnf", recorded / "new5.cnf", recorded / "files/set/40.cnf", "a.col"
    with pytest.warns(UserWarning, match="(?s)cut short.*the problems known so far are all cnf"):
        chosen = {x.problem: x.solver for x in selector.predict(files, model="m")}
    assert (chosen["new2.cnf"], chosen["new5.cnf"], chosen["40.cnf"]) == ("narrow", "wide", chosen["a.col"])
    assert set(json.loads(cli("predict", files[0], "--model", "m", "--json")[1])) >= {"scores", "schedule"}
    assert "Add --solver 'narrow=" in cli("solve", files[1], "--model", "m")[2]
    solvers = "--solver", "narrow=false {problem}", "--solver", "wide=echo s SATISFIABLE {problem}"
    status, output, _ = cli("solve", files[1], "--model", "m", *solvers, "--json")
    log = [entry["name"] for entry in json.loads(output)["measurements"]["log"]]
    assert (status, log[0], log[-1], "narrow" in log) == (0, "read", "wide", False)


@pytest.mark.parametrize(
    ("recipe", "options", "steps"),
    [
        ("graph", {"epochs": 12}, ["read", "graph"]),
        ("costs", {"epochs": 12, "width": 16, "batch_size": 8}, ["read", "drawing"]),
        ("regression", {}, ["read", "probe"]),
    ],
)
def test_a_model_takes_only_its_own_steps(recorded, tmp_path, recipe, options, steps):
    model = selector.train(recorded / "labels", recipe=recipe, out=tmp_path / "m", **options).path
    with mock.patch.object(Viewer, "step", autospec=True, side_effect=Viewer.step) as spy:
        choices = selector.predict([recorded / "new2.cnf", recorded / "new5.cnf"], model=model)
    assert [call.args[1] for call in spy.call_args_list] == steps * 2
    assert [x.schedule[:-1] for x in choices] == [steps] * 2
    assert [x.solver for x in choices] == ["narrow", "wide"]
    if recipe == "graph":
        code = "import selector, sys; selector.predict(sys.argv[1], model=sys.argv[2]); print('torch' in sys.modules)"
        root = {"PYTHONPATH": str(Path(selector.__file__).parents[1])}
        assert (
            subprocess.check_output(
                [sys.executable, "-c", code, recorded / "new2.cnf", model], env=os.environ | root
            )
            == b"False\n"
        )


@pytest.mark.filterwarnings("ignore:.*(can't be read|lacks 1 of)")
def test_a_model_of_qualities_needs_a_cutoff_only_to_solve(recorded, tmp_path):
    (table := tmp_path / "gaps.csv").write_text((recorded / "runs.csv").read_text().replace("timeout", "90"))
    selector.import_results(table, problems=recorded / "files", minimize=True, out=tmp_path / "labels")
    model = selector.train(tmp_path / "labels", recipe="neighbours", out=tmp_path / "m").path
    new = recorded / "new5.cnf"
    assert selector.predict(new, model=model)[0].solver == "wide"
    solvers = dict.fromkeys(("narrow", "wide"), "echo s SATISFIABLE {problem}")
    with pytest.raises(selector.InputError, match="--cutoff"):
        selector.solve(new, model=model, solvers=solvers)
    assert selector.solve(new, model=model, solvers=solvers, cutoff=20)[0].solver == "wide"


def test_a_planner_gets_the_domain_which_is_no_problem(tmp_path):
    (folder := tmp_path / "tasks").mkdir()
    (folder / "domain.pddl").write_text("(define (domain d) (:action a :parameters (?x) :effect (done ?x)))")
    for n in (1, 2):
        objects = " ".join(f"o{x}" for x in range(n))
        (folder / f"p{n}.pddl").write_text(
            f"(define (problem p) (:objects {objects}) (:init) (:goal (done o0)))"
        )
    made = selector.label(
        folder, solvers={"a": "grep -q :action {domain} {problem}"}, cutoff=20, out=tmp_path / "l"
    )
    seen = scenario_of(LabelFolder.open(made.path)).descriptions
    assert (made.unsolved_runs, seen.values(["pddl.ground_actions"]).tolist()) == (0, [[1], [2]])


def test_a_folder_that_grows_is_described_as_if_labelled_at_once(tmp_path):
    def labelled(out, *names):
        files = [tmp_path / name for name in names]
        made = selector.label(files, solvers={"a": "true {problem}"}, cutoff=20, out=tmp_path / out)
        return scenario_of(LabelFolder.open(made.path)).descriptions

    (tmp_path / "a.cnf").write_text(formula(3, 0))
    (tmp_path / "b.edges").write_text("1 2\n2 3\n3 1\n")
    (tmp_path / "c.pddl").write_text("(define (problem p) (:objects o) (:init) (:goal (done o)))")
    (tmp_path / "d.pddl").write_text("(define (problem p) (:objects o p) (:init) (:goal (done o)))")
    rules = "(define (domain d) (:action a :parameters (?x) :effect (done ?x)))"
    (tmp_path / "c-domain.pddl").write_text(rules)
    labelled("grown", "a.cnf")
    for _ in range(2):
        with pytest.warns(UserWarning, match="d.pddl can't be read"):
            labelled("grown", "b.edges", "c.pddl", "d.pddl")
    (tmp_path / "d-domain.pddl").write_text(rules)
    grown, whole = labelled("grown", "d.pddl"), labelled("whole", "a.cnf", "b.edges", "c.pddl", "d.pddl")
    assert grown.feature_names == whole.feature_names
    np.testing.assert_equal(grown.features, whole.features)
    assert grown.values(["pddl.ground_actions"])[2:].tolist() == [[1], [2]]


def test_a_subfolders_files_do_not_stand_for_its_siblings(tmp_path):
    (easy := tmp_path / "easy").mkdir()
    for number in (0, 1):
        (easy / f"p{number}.cnf").write_text(formula(3, number))
    (table := tmp_path / "runs.csv").write_text("instance,a,b\neasy/p0.cnf,1.2,7.5\nhard/p1.cnf,1.5,4.5\n")
    with pytest.warns(UserWarning, match="lacks 1 of the 2|left out"):
        made = selector.import_results(table, cutoff=10, problems=easy, out=tmp_path / "labels")
    found = scenario_of(LabelFolder.open(made.path)).descriptions.values(["cnf.clauses"])
    np.testing.assert_equal(found, [[60], [np.nan]])
    for number in (0, 1):
        Image.new("L", (8, 8), 200).save(easy / f"p{number}.png")
    with pytest.warns(UserWarning, match="lacks 1 of the 2|left out"):
        made = selector.import_results(table, cutoff=10, images=easy, out=tmp_path / "pictured")
    assert scenario_of(LabelFolder.open(made.path)).descriptions.pictures.max(axis=(1, 2, 3)).tolist() == [
        200,
        0,
    ]


def test_a_format_of_ones_own_beside_a_built_in_one(tmp_path):
    (folder := tmp_path / "mixed").mkdir()
    (folder / "a.items").write_text("3 4 5")
    (folder / "b.cnf").write_text(formula(3, 0))
    items = selector.Format("items", (".items",), np.loadtxt, lambda sizes: {"total": sizes.sum()})
    with mock.patch.dict(own_parts._given), pytest.warns(UserWarning, match="Every file"):
        selector.register(format=items)
        made = selector.label(folder, solvers={"a": "true {problem}"}, cutoff=20, out=tmp_path / "l")
        selector.register(format=replace(items, picture=lambda sizes: np.zeros((3, 3))))
        with pytest.raises(selector.InputError, match="must be 64 x 64 x 3"):
            selector.label(folder, solvers={"a": "true {problem}"}, cutoff=20, out=tmp_path / "other")
    found = scenario_of(LabelFolder.open(made.path)).descriptions.values(["items.total", "cnf.clauses"])
    np.testing.assert_equal(found, [[12, np.nan], [np.nan, 60]])
