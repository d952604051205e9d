import json
import random
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import selector
from selector.common.errors import InputError
from selector.labels.label_set import read_labels
from selector.programs.instance import Instance
from selector.programs.judging import judged_run
from selector.programs.measures import Gap, PrimalIntegral
from selector.programs.run_settings import merged

pytestmark = pytest.mark.filterwarnings("ignore:.*(counts as unsolved|seen in training)")
COST = {"objective": r"cost (\S+)", "maximize": False}
HANG = "; exec sleep 60"


def judged(command, problem="p", cutoff=60, **options):
    Path(problem).touch()
    settings = merged({"solvers": {"a": command}, "cutoff": cutoff, **options}, {})
    with judged_run("a", Instance(problem, Path(problem).absolute(), "", None), settings, cutoff) as run:
        return run


def knapsack(items, rows):
    """Also its optimum, if it is small."""
    draw = random.Random(1)
    weights = np.array([[draw.randint(1, 1000) for _ in range(items)] for _ in range(rows)])
    gains, room = weights.sum(0) // rows + [draw.randint(1, 500) for _ in range(items)], weights.sum(1) // 4
    gain, *loads = ("\n".join(f" + {x} x{n}" for n, x in enumerate(row)) for row in (gains, *weights))
    limits = "".join(f" c{n}: {load} <= {room[n]}\n" for n, load in enumerate(loads))
    names = "".join(f" x{n}\n" for n in range(items))
    Path("p.lp").write_text(
        f"\\ minimize nothing\nMaximize\n obj: {gain}\nSubject To\n{limits}Binary\n{names}End\n"
    )
    if items < 16:
        choices = np.arange(2**items)[:, None] >> np.arange(items) & 1
        return (choices @ gains)[(choices @ weights.T <= room).all(1)].max()
    return gains.sum()


@pytest.mark.parametrize(
    "command", ["cbc {problem} solve", "glpsol --lp {problem}", "highs {problem}", "scip -f {problem}"]
)
def test_real_mip_solvers(in_an_empty_folder, command):
    if not shutil.which(command.split()[0]):
        pytest.skip("it is not installed")
    optimum = knapsack(14, 3)
    run = judged(command, "p.lp")
    assert (run.verdict.answer, run.objective, run.maximize) == ("optimal", pytest.approx(optimum), True)
    everything = knapsack(100, 15)
    run = judged(command, "p.lp", 0.6)
    values = [value for _, value in run.trace]
    assert (run.verdict.status, values) == ("timeout", sorted(values))
    assert everything / 10 < run.objective < everything / 2
    Path("q.lp").write_text(
        "Minimize\n obj: 3 x + 2 y\nSubject To\n c: x + y >= 1.5\n d: x - y >= 0.5\nEnd\n"
    )
    assert judged(command, "q.lp").objective == pytest.approx(4)


@pytest.mark.parametrize(
    ("body", "options", "status", "objective"),
    [
        ("echo cost none; echo cost 7; printf 'cost -2.5e1'", COST, "ok", -25),
        ("echo cost 7; echo cost 9.", COST, "ok", 9),
        ("echo cost 7 >&2", COST, "ok", 7),
        ("echo nothing", COST, "gave_up", None),
        ("echo cost 7; exit 1", COST, "crash", None),
        ("echo cost 7", COST | {"check": "false"}, "wrong", None),
        ("echo cost 70; printf 'cost 6'" + HANG, COST, "timeout", 70),
        ("echo cost 7" + HANG, COST | {"check": "grep 8 {output}"}, "timeout", None),
        ("trap 'echo cost 3; exit' TERM; echo cost 7; sleep 60 & wait", COST, "timeout", 3),
        ("trap '' TERM; echo cost 7; sleep 0.6; echo cost 3; sleep 0.6", COST, "timeout", 7),
        ("awk 'BEGIN { print \"cost 7\"; while (1); }'", COST, "timeout", 7),  # which buffers its output
        ("echo o 9; echo o 4; echo cost 1" + HANG, {}, "timeout", 4),
        ("echo o 4; echo s UNKNOWN", {}, "gave_up", 4),
        ("echo o 4; echo cost 1; echo s OPTIMUM FOUND", COST, "ok", 4),
        ("echo o 4; echo cost 1; echo s OPTIMUM FOUND", COST | {"objective": r"a=cost (\d)"}, "ok", 1),
    ],
)
def test_the_value_that_a_run_keeps(script, body, options, status, objective):
    cutoff = 0.3 if "sleep" in body or "while" in body else 60
    run = judged(script("mine", body), "p.wcnf", cutoff, **options)
    assert (run.verdict.status, run.objective if run.trace else None) == (status, objective)


@pytest.mark.parametrize(("version", "shown"), [("2.9.9", -7), ("2.10.8", -7), ("2.10.13", 7), ("trunk", 7)])
def test_older_cbcs_show_a_maximum_negated(script, version, shown):
    Path("p.lp").write_text("MAXIMIZE\n obj: x\n")
    log = f"Version: {version} \nCbc0012I Integer solution of {shown} found by rounding"
    assert judged(script("cbc", f"echo '{log}'"), "p.lp").objective == 7


def test_one_that_is_told_the_cutoff_may_finish_its_report(script):
    command = script("mine", 'sleep "$2"; sleep 0.1; echo cost 5') + " {cutoff}"
    assert judged(command, cutoff=0.2, **COST).trace == [(0.2, 5)]
    script("mine", "echo cost 7; sleep 0.4; echo cost 5" + HANG)
    assert judged(command, cutoff=0.2, **COST).objective == 7


@pytest.mark.skipif(not shutil.which("timeout"), reason="it is not installed")
def test_a_run_that_the_timeout_command_stops_is_no_crash(script):
    run = judged("timeout 60 " + script("mine", "echo cost 7; kill -ALRM $PPID" + HANG), **COST)
    assert (run.verdict.status, run.objective) == ("timeout", 7)


def test_values_have_their_times(script):
    (first, seven), (second, five) = judged(
        script("mine", "echo cost 7; sleep 0.3; echo cost 5"), **COST
    ).trace
    assert (seven, five, first < 0.3 <= second + 0.01) == (7, 5, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": r"cost (\S+)"}, "--minimize or --maximize"),
        (COST | {"objective": r"cost \S+"}, "has 0 groups"),
        (COST | {"objective": r"(cost) (\S+)"}, "has 2 groups"),
        (COST, "'1,500' from a on p"),
        ({"repeats": 0}, "--repeats"),
    ],
)
def test_mistakes_are_refused(script, options, message):
    with pytest.raises(InputError, match=message):
        judged(script("mine", "echo cost 1,500"), **options)


@pytest.mark.parametrize(
    ("traces", "maximize", "gaps", "integrals"),
    [
        ([[(1, 100), (2, 50)], [(0, 200)], []], False, [0, 75, 100], [15, 75, 100]),
        ([[(5, -10)], [(0, -40)], [(0, 0)]], False, [300 / 7, 0, 50], [500 / 7, 0, 50]),
        ([[(0, 0)], [(0, 1)], [(0, 3)]], False, [0, 50, 75], [0, 50, 75]),
        ([[(10, 40)], [(0, 30)]], True, [0, 20], [100, 20]),
    ],
)
def test_gaps_and_integrals(traces, maximize, gaps, integrals):
    base = {"solved": False, "status": "timeout", "seconds": 10.0, "maximize": maximize}
    rows = [base | {"objective": x[-1][1] if x else np.nan, "trace": json.dumps(x)} for x in traces]
    runs = [{name: np.array([x]) for name, x in row.items()} for row in rows]
    assert Gap(cutoff=10).values(None, runs)[0].tolist() == pytest.approx(gaps)
    assert PrimalIntegral(cutoff=10).values(None, runs)[0].tolist() == pytest.approx(integrals)


def test_from_label_to_the_best_checked_solution(script, cli):
    for n in (1, 2):
        Path(f"p{n}").write_text(f"{n}\n")
    solvers = {"a": script("a", "echo cost 10"), "b": script("b", "echo cost 20"), "c": script("c", "exit 1")}
    words = [f"--solver={name}={x}" for name, x in solvers.items()]
    words += ["--features", "cat {problem}", "--check", "grep -qv bad {output}", "--objective", r"cost (\d+)"]
    assert (
        "2 unsolved" in cli("label", "p1", "p2", *words, "--minimize", "--cutoff", 30, "--out", "labels")[1]
    )
    assert "read with --minimize" in cli("label", "labels", "--maximize", "--out", "labels")[2]
    assert read_labels("labels").scenario.values.tolist() == [[0, 50, 100]] * 2
    selector.export_csv("labels", out="runs.csv")
    imported = selector.import_results("runs.csv", minimize=True, gaps=False, out="imported")
    assert (imported.measure, imported.failed_runs) == ("objective", 2)
    assert read_labels("imported").scenario.values[:, :2].tolist() == [[10, 20]] * 2
    assert read_labels("labels", measure="par2").scenario.values[0, 2] == 60
    selector.train("labels", out="model", recipe="single-best", measure="primal-integral")
    assert selector.evaluate("labels", model="model").measure == "primal-integral"
    script("a", "echo cost 10; touch first")
    script("b", "echo cost 1 bad")
    script("c", "echo cost 5; touch third" + HANG)
    status, output, _ = cli("solve", "p1", "--model", "model", "--cutoff", 1, "--exit-code")
    assert (status, output, Path("first").exists(), Path("third").exists()) == (0, "cost 5\n", False, True)


def test_unproved_solutions_survive_any_suffix_and_a_csv(script):
    for name in ("a.wcnf", "b.dimacs"):
        Path(name).write_text(f"c {name}\np wcnf 1 1\n3 1 0\n")
    solvers = {"quiet": script("quiet", "echo o 5"), "unsure": script("unsure", "echo o 4; echo s UNKNOWN")}
    selector.label(["a.wcnf", "b.dimacs"], solvers=solvers, cutoff=30, out="labels")
    selector.export_csv("labels", out="runs.csv")
    assert selector.import_results("runs.csv", minimize=True, gaps=False, out="imported").failed_runs == 0
    assert read_labels("imported").scenario.values.tolist() == [[5, 4]] * 2


def test_an_unreadable_value_stops_labelling_but_not_solving(script):
    for name in ("p1", "p2", "new"):
        Path(name).write_text(f"{len(name)}\n" + "\n" * (name == "p2"))
    solvers = {"a": script("a", 'echo cost 1$(grep 3 "$1" | tr 3 ,)500'), "b": script("b", "echo cost 2000")}
    options = {"objective": r"cost (\S+)", "maximize": False, "features": "cat {problem}", "cutoff": 30}
    selector.label(["p1", "p2"], solvers=solvers, out="labels", **options)
    selector.train("labels", out="model", recipe="single-best")
    (attempt,) = selector.solve("new", model="model")
    assert (attempt.solver, attempt.measurements["objective"]) == ("b", 2000)
    assert any("no plain number" in entry.get("fault", "") for entry in attempt.measurements["log"])
    with pytest.raises(InputError, match="no plain number"):
        selector.label("new", out="labels")


def test_labels_without_any_solution_train_no_model(script):
    for n in (1, 2):
        Path(f"p{n}").write_text(f"{n}\n")
    solvers = {name: script(name, "echo value 10; exec sleep 60") for name in "ab"}
    options = {"objective": r"cost (\d+)", "maximize": False, "features": "cat {problem}", "cutoff": 0.2}
    selector.label(["p1", "p2"], solvers=solvers, out="labels", **options)
    with pytest.raises(InputError, match="gave a result"):
        selector.train("labels", out="model")


def test_labels_go_by_the_gap_where_little_is_proved(script):
    Path("p.wcnf").write_text("1 1 0\n")
    solvers = {"a": script("a", "echo o 4; echo s SATISFIABLE"), "b": script("b", "echo o 8" + HANG)}
    made = selector.label("p.wcnf", solvers=solvers, features="grep -c . {problem}", cutoff=0.3, out="labels")
    assert (made.measure, made.unsolved_runs) == ("gap", 0)
    assert read_labels("labels").scenario.values.tolist() == [[0, 50]]
    with pytest.warns(UserWarning, match="it says optimal 6, but a says found 4"):
        made = selector.label(
            "labels", solvers={"c": script("c", "echo o 6; echo s OPTIMUM FOUND")}, out="labels"
        )
    assert (made.measure, made.unsolved_runs) == ("gap", 1)
    script("c", "echo o 4; echo s OPTIMUM FOUND")
    assert selector.label("labels", redo="c", out="labels").measure == "PAR10"


def test_repeats_have_their_own_seeds_and_count_with_their_mean(script, cli):
    for n in (1, 2):
        Path(f"p{n}").write_text(f"{n}\n")
    solvers = {
        "flaky": script("flaky", 'test "$2" != 6') + " {seed}",
        "steady": script("steady", "sleep 0.1"),
    }
    options = {"solvers": solvers, "features": "cat {problem}", "cutoff": 30, "out": "labels"}
    assert selector.label(["p1", "p2"], seed=5, **options).unsolved_runs == 0
    assert "12 runs: 8 new, 2 unsolved" in cli("label", "labels", "--repeats", 3, "--out", "labels")[1]
    rows = pq.read_table("labels/runs").to_pylist()
    assert (len(rows), {(x["agent"], x["repetition"]) for x in rows if not x["solved"]}) == (
        12,
        {("flaky", 2)},
    )
    assert read_labels("labels").scenario.values[:, 0].tolist() == pytest.approx([100, 100], abs=1)
    assert selector.train("labels", out="model", recipe="single-best").single_best == "steady"
    assert selector.evaluate("labels", model="model").all.agents["flaky"].mean == pytest.approx(100, abs=1)
    selector.export_csv("labels", out="runs.csv")
    selector.export_aslib("labels", out="scenario", folds=2)
    assert len(Path("runs.csv").read_text().splitlines()) == 13
    assert Path("scenario/algorithm_runs.arff").read_text().count("flaky") == 6
    assert "have 3 runs" in cli("label", "labels", "--repeats", 2, "--out", "labels")[2]
