import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import selector
from selector.common.errors import InputError
from selector.core.contracts import Listing
from selector.programs.problems import Files

pytestmark = pytest.mark.filterwarnings("ignore:.*(counts as unsolved|seen in training)")


def runs(*columns):
    return {x["agent"]: tuple(x[name] for name in columns) for x in pq.read_table("labels/runs").to_pylist()}


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path("labels").rglob("*")}


@pytest.fixture
def labelled(script):
    Path("p").write_text("1\n")
    selector.label(
        "p", solvers={"a": script("a", "exit 10")}, features="cat {problem}", cutoff=30, out="labels"
    )


def test_a_refusal_changes_nothing(labelled, script):
    before = snapshot()
    Path("q").write_text("many\n")
    for data, options, message in [
        ("q", {"redo": "a"}, "not a number"),
        (
            "labels",
            {"solvers": {"b": script("b", "kill -KILL $PPID")}, "redo": "a", "workers": 1},
            "was killed",
        ),
        ("labels", {"check": "true"}, "judged with --check left out"),
        ("labels", {"success": "a=("}, "no regular expression"),
    ]:
        with pytest.raises(InputError, match=message):
            selector.label(data, out="labels", **options)
        assert snapshot() == before
    Path("p").rename("moved")
    for options in ({"redo": "a"}, {"solvers": "b=cat {problem}"}):
        with pytest.raises(InputError, match="is not there"):
            selector.label("labels", out="labels", **options)
        assert snapshot() == before
    with pytest.raises(InputError, match="not a number"):
        selector.label("q", solvers="a=cat {problem}", features="cat {problem}", cutoff=9, out="new/labels")
    assert not Path("new").exists()


def test_a_changed_solver_is_noticed_until_it_is_redone(labelled, script, recwarn):
    script("a", "exit 20")
    with pytest.warns(UserWarning, match=r"\./a has changed .* --redo a"):
        selector.label("labels", out="labels")
    Path("q").write_text("2\n")
    with pytest.raises(InputError, match="--redo a"):
        selector.label("q", out="labels")
    selector.label("labels", out="labels", redo="a")
    selector.label("labels", out="labels")
    assert (runs("answer"), list(recwarn)) == ({"a": ("unsatisfiable",)}, [])


def test_a_contradiction_lasts_until_the_liar_is_mended(labelled, script):
    with pytest.warns(UserWarning, match="it says unsatisfiable, but a says satisfiable"):
        assert (
            selector.label("labels", solvers={"b": script("b", "exit 20")}, out="labels").unsolved_runs == 2
        )
    assert runs("solved", "status") == dict.fromkeys("ab", (False, "contradicted"))
    script("b", "exit 10")
    assert selector.label("labels", redo="b", out="labels").unsolved_runs == 0
    assert runs("status", "fault") == dict.fromkeys("ab", ("ok", ""))


def test_seed_and_cutoff_are_filled_in(labelled):
    solver = "b=sh -c 'test $0 = 5/30' {seed}/{cutoff} {problem}"
    selector.label("labels", solvers=solver, seed=5, out="labels")
    assert runs("solved")["b"] == (True,)
    with pytest.raises(InputError, match="--seed 5"):
        selector.label("labels", seed=6, out="labels")


def test_labels_of_the_last_release_grow(in_an_empty_folder):
    shutil.copytree(Path(__file__).parents[1] / "version_2/commands", "labels")
    before = sorted((x["agent"], x["seconds"], x["solved"]) for x in pq.read_table("labels/runs").to_pylist())
    settings = json.loads(Path("labels/manifest.json").read_text())["settings"]
    shutil.copy(Path(__file__).parents[1] / "version_2/new-problems/n0.txt", ".")
    with pytest.warns(UserWarning, match="wall clock.* --redo large --redo small"):
        # Typing the commands again needs no trust.
        selector.label("n0.txt", solvers=settings["solvers"], features=settings["features"], out="labels")
    old = [x for x in pq.read_table("labels/runs").to_pylist() if np.isnan(x["cpu_seconds"])]
    assert sorted((x["agent"], x["wall_seconds"], x["solved"]) for x in old) == before
    assert len({str(pq.read_schema(path)) for path in Path("labels/runs").iterdir()}) == 1
    assert selector.train("labels", out="model").problems == 11


def test_solve_goes_on_after_a_wrong_answer_and_passes_on_the_bytes(script, command):
    for n in (1, 2):
        Path(f"p{n}.cnf").write_text(f"p cnf {n} 1\n1 0\n")
    right = r"printf 's SATISFIABLE\r\nv 1 0\nc \351\377'; echo kept > proof"
    solvers = {"fast": script("fast", "exit 10"), "slow": script("slow", "sleep 0.1; " + right)}
    selector.label(["p1.cnf", "p2.cnf"], solvers=solvers, cutoff=30, out="labels")
    selector.train("labels", out="model")
    script("fast", "echo s SATISFIABLE; echo v -1 0; echo bad > proof; touch litter")
    script("slow", "sleep 0.1; " + right)
    (attempt,) = selector.solve("p1.cnf", model="model")
    printed = b"s SATISFIABLE\r\nv 1 0\nc \xe9\xff"
    assert (attempt.solver, attempt.output.encode(errors="surrogateescape")) == ("slow", printed)
    assert [x["status"] for x in attempt.measurements["log"] if x["name"] == "fast"] == ["wrong"]
    assert (Path("proof").read_text(), Path("litter").exists()) == ("kept\n", False)
    script("slow", right + "; exit 10")
    with command("solve", "p1.cnf", "--model", "model", "--exit-code") as process:
        assert (process.stdout.buffer.read(), process.wait()) == (printed, 10)


def test_a_row_that_may_be_one_number_needs_another_to_tell(in_an_empty_folder):
    Path("p").write_text("3,5\n")
    Path("q").write_text("3,0.5\n")
    options = {"solvers": "a=true {problem}", "features": "cat {problem}", "cutoff": 9, "out": "labels"}
    with pytest.raises(InputError, match="one number or two"):
        selector.label("p", **options)
    assert selector.label(["p", "q"], **options).problems == 2


def test_no_folder_is_skipped_silently(in_an_empty_folder):
    for name in (
        "far/p",
        "all/set/p",
        "all/set/manifest.json",
        "all/set/.lock",
        "all/.old/p",
        "all/license.1",
        "all/README",
    ):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("{}")
    shutil.copytree(Path(__file__).parents[1] / "version_2/commands", "all/labels")
    for link, target in (("linked", "../far"), ("again", "set"), ("up", ".."), ("gone", "nowhere")):
        Path("all", link).symlink_to(target)
    with pytest.warns(UserWarning, match=r"\.old .*gone .*again .*up "):
        found, _ = Files().read(["all"], Listing(lambda _: True, None, 0))
    assert [x.name for x in found] == ["license.1", "linked/p", "set/p"]
