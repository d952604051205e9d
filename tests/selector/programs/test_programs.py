import json
import shutil

import pyarrow.parquet as pq
import pytest

import selector
from selector.labels.folder import LabelFolder
from selector.tables.exporting import scenario_of

# Each solves the files of its own letter at once, and crashes on the others.
SOLVERS = {x: f"grep -m1 {x} {{problem}}" for x in "ab"}
WORDS = [word for name, command in SOLVERS.items() for word in ("--solver", f"{name}={command}")]
FEATURES = "awk 'NR == 1 { print length($0) }' {problem}"


@pytest.fixture
def files(tmp_path):
    (folder := tmp_path / "problems").mkdir()
    for n in range(6):
        (folder / f"-{n} $(touch hit);'.txt").write_text(f"{'a' * 3 if n % 2 else 'b' * 30}\n{n}\n")
    (folder / "README.md").write_text("No problem.")
    return folder


def runs(folder):
    return pq.read_table(folder / "runs").to_pylist()


def test_from_programs_to_a_real_run(files, cli, tmp_path):
    with pytest.warns(UserWarning, match="crash with exit code 1"):
        made = selector.label(files, solvers=SOLVERS, features=FEATURES, cutoff=20, out=tmp_path / "labels")
    assert (made.problems, made.computed_runs, made.unsolved_runs) == (6, 12, 6)
    assert {(run["agent"], int(run["instance"][1]) % 2, run["status"]) for run in runs(made.path)} == {
        ("a", 1, "ok"),
        ("a", 0, "crash"),
        ("b", 0, "ok"),
        ("b", 1, "crash"),
    }
    seen = scenario_of(LabelFolder.open(made.path)).descriptions
    assert (seen.features[:, 0].tolist(), (seen.step_seconds > 0).all()) == ([30, 3] * 3, True)
    shutil.rmtree(files)  # the labels need nothing outside them
    assert cli("train", "labels", "--out", "model")[0] == 0
    (tmp_path / "new.txt").write_text("b" * 30)
    status, output, errors = cli("solve", "new.txt", "--model", "model")
    assert (status, output, "b solved new.txt" in errors) == (0, "b" * 30 + "\n", True)
    assert json.loads(cli("predict", "new.txt", "--model", "model", "--json")[1])["problem"] == "new.txt"
    result = selector.evaluate(tmp_path / "new.txt", model=tmp_path / "model").all
    assert (result.agents["a"].mean, result.gated.unsolved) == (200, 0)
    assert "has no solver c" in cli("solve", "new.txt", "--model", "model", "--solver", "c=cat {problem}")[2]
    assert cli("solve", "new.txt", "--model", "model", "--solver", "b=false {problem}")[0] == 3
    assert not (tmp_path / "hit").exists()
    # Whatever the schedule, a crash leaves the time to the other solver, and a hang ends at the cutoff.
    (rescued,) = selector.solve(
        tmp_path / "new.txt", model=tmp_path / "model", solvers={"a": SOLVERS["b"], "b": "false {problem}"}
    )
    assert (rescued.solver, rescued.solved) == ("a", True)
    hanging = dict.fromkeys("ab", "tail -f {problem}")
    (late,) = selector.solve(tmp_path / "new.txt", model=tmp_path / "model", solvers=hanging, cutoff=0.3)
    assert (late.solved, late.output, late.measurements["status"]) == (False, "", "timeout")
    # What is left at the end may be less than either has had, and is then not spent.
    spent = [entry["seconds"] for entry in late.measurements["log"]]
    assert sum(spent) == pytest.approx(late.measurements["seconds"])
    assert 0.3 - max(spent) - 1e-6 <= sum(spent) <= 0.3 + 1e-6


@pytest.mark.filterwarnings("ignore:.*crash")
def test_labelling_resumes_and_takes_more_solvers(files, cli, tmp_path):
    for path in sorted(files.glob("-*"))[2:]:
        path.unlink()
    assert cli("label", files, *WORDS, "--cutoff", 0.5, "--picture", "text", "--out", "labels")[0] == 0
    seconds = scenario_of(LabelFolder.open(tmp_path / "labels")).descriptions.step_seconds
    next((tmp_path / "labels/runs").iterdir()).unlink()
    status, output, _ = cli(
        "label", "labels", "--solver", "slow=tail -f {problem}", "--out", "labels", "--json"
    )
    assert (status, json.loads(output)["computed_runs"]) == (0, 3)
    assert {(x["status"], x["seconds"]) for x in runs(tmp_path / "labels") if x["agent"] == "slow"} == {
        ("timeout", 0.5)
    }
    assert (
        json.loads(cli("label", files, *WORDS, "--cutoff", 0.5, "--out", "labels", "--json")[1])[
            "computed_runs"
        ]
        == 0
    )
    after = scenario_of(LabelFolder.open(tmp_path / "labels"))
    assert (after.descriptions.step_seconds.tolist(), after.descriptions.pictures.shape) == (
        seconds.tolist(),
        (2, 128, 128, 1),
    )
    for change in (("--cutoff", 0.2), ("--solver", "a=cat {problem}")):
        assert "other settings" in cli("label", files, *change, "--out", "labels")[2]
    assert cli("label", "labels", "--solver", "a=cat {problem}", "--redo", "a", "--out", "labels")[0] == 0
    assert [x["status"] for x in runs(tmp_path / "labels") if x["agent"] == "a"] == ["ok", "ok"]
    sorted(files.glob("-*"))[0].write_text("changed")
    assert "holds another instance" in cli("label", files, "--out", "labels")[2]
    assert "has changed" in cli("label", "labels", "--solver", "more=cat {problem}", "--out", "labels")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (WORDS, "--cutoff SECONDS"),
        (("--cutoff", 1), "add --solver"),
        ((*WORDS, "--cutoff", 0), "above 0"),
        ((*WORDS, "--solver", "a=cat {problem}", "--cutoff", 1), "Two solvers are called a"),
        (("--solver", "a=no-such-program {problem}", "--cutoff", 1), "no program"),
        ((*WORDS, "--cutoff", 9, "--features", "false {problem}"), "worked on no problem"),
        ((*WORDS, "--cutoff", 9, "--picture", "cat {problem}"), "printed no picture"),
    ],
)
def test_mistakes_are_named_before_any_run(files, cli, tmp_path, words, message):
    status, _, errors = cli("label", files, *words, "--out", "labels")
    assert (status, message in errors, list(tmp_path.glob("labels/runs/*"))) == (1, True, [])


def test_a_failed_step_is_recorded_and_equal_names_are_told_apart(tmp_path):
    for folder, text in (("x", "none"), ("y", "7")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "p.txt").write_text(text)
    with pytest.warns(UserWarning, match="Steps that failed: 1"):
        made = selector.label(
            [tmp_path / "x", tmp_path / "y"],
            solvers="c=cat {problem}",
            features="grep 7 {problem}",
            cutoff=9,
            out=tmp_path / "l",
        )
    results = scenario_of(LabelFolder.open(made.path))
    assert (tuple(results.problems.names), results.descriptions.step_status.tolist()) == (
        ("x/p.txt", "y/p.txt"),
        [[1], [0]],
    )


def test_files_that_are_not_what_their_suffix_says_are_labelled_as_text(in_an_empty_folder, tmp_path):
    for n in (1, 2):
        (tmp_path / f"{n}.cnf").write_text("no formula " * n)
    solvers = {"a": "cat {problem}", "b": "head {problem}"}
    with pytest.warns(UserWarning, match="described as plain text"):
        selector.label("1.cnf", solvers=solvers, cutoff=30, out="labels")
    made = selector.label("2.cnf", out="labels")
    seen = scenario_of(LabelFolder.open(made.path)).descriptions
    assert seen.values(["text.words"])[:, 0].tolist() == [2, 4]
