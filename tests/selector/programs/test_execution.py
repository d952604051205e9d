import re
from pathlib import Path

import psutil
import pytest

import selector
from selector.programs.execution import Execution
from selector.programs.instance import Instance
from selector.programs.run_settings import merged
from selector.scenario.schedule import Run, Schedule


@pytest.fixture
def follow(script, tmp_path):
    """`cores` may be a function of the one feature. Each script can leave marks in $D."""

    def follow(bodies, cores, cutoff=60, **options):
        Path("p.cnf").write_text("p cnf 1 1\n1 0\n")
        solvers = {name: script(name, f"D={tmp_path}; {body}") for name, body in bodies.items()}
        features = script("features", f"echo once >> {tmp_path}/described; echo 7")
        settings = merged({"solvers": solvers, "features": features, "cutoff": cutoff, **options}, {})

        def plan(instance):
            return Schedule(cores(instance.descriptions.features[0, 0]) if callable(cores) else cores), list(
                bodies
            )

        instance = Instance("p.cnf", Path("p.cnf").absolute(), "", None)
        solver, measured, output = Execution(instance, settings, {"feature_names": ["f1"]}, plan).follow()
        if output:
            with output:
                output = output.read().decode()
        return solver, output, {x["name"]: x["status"] for x in measured["log"]}, measured

    return follow


def test_cores_run_at_once_and_the_first_checked_answer_ends_the_rest(follow):
    bodies = {
        "slow": "echo $$ > $D/pid.new; mv $D/pid.new $D/pid; exec sleep 60",
        "liar": "echo s SATISFIABLE; echo v -1 0",
        "next": "touch $D/next.began; exec sleep 60",
        "right": "until [ -e $D/pid -a -e $D/next.began ]; do sleep 0.01; done; echo v 1 0; exit 10",
    }
    solver, output, log, measured = follow(bodies, [[Run(x, 60)] for x in ("slow", "liar", "right")])
    assert (solver, output, measured["exit_code"]) == ("right", "v 1 0\n", 10)
    assert log == {"liar": "wrong", "right": "ok", "slow": "cancelled", "next": "cancelled"}
    assert not psutil.pid_exists(int(Path("pid").read_text()))


def test_a_step_is_taken_once_for_all_cores(follow):
    def cores(feature):
        return [["features", Run(x if feature == 7 else "blind", 60)] for x in "ab"]

    bodies = {
        "blind": "echo blind",
        "a": "touch $D/a.began; exec sleep 60",
        "b": "until [ -e $D/a.began ]; do sleep 0.01; done",
    }
    assert follow(bodies, cores)[2] == {"features": "ok", "a": "cancelled", "b": "ok"}
    assert Path("described").read_text() == "once\n"


def test_each_core_has_the_whole_cutoff_and_the_best_solution_wins(follow):
    bodies = {x: f"echo gain {x}; exec sleep 60" for x in "374"}
    cores = [[Run("3", 0.2), Run("4", 0.2)], [Run("7", 0.4)]]
    solver, output, log, measured = follow(bodies, cores, 0.4, objective=r"gain (\d)", maximize=True)
    assert (solver, output, log) == ("7", "gain 7\n", dict.fromkeys("374", "timeout"))
    assert (measured["objective"], measured["seconds"]) == (7, pytest.approx(0.4))


def test_a_model_for_two_cores_solves_without_the_slow_imports(script, cli, command, tmp_path):
    for n in range(1, 9):
        Path(f"p{n}").write_text(f"{n}\n")
    solvers = {x: script(x, "exit 0") for x in "ab"}
    selector.label(
        sorted(Path().glob("p*")), solvers=solvers, features="cat {problem}", cutoff=30, out="labels"
    )
    assert cli("train", "labels", "--cores", 2, "--out", "model")[0] == 0
    script("a", f"touch {tmp_path}/started; exec sleep 60")
    script("b", f"until [ -e {tmp_path}/started ]; do sleep 0.01; done; echo done; exit 20")
    with command("solve", "p1", "--model", "model", "--exit-code", python=("-X", "importtime")) as process:
        output, errors = process.communicate()
    assert (process.returncode, output, "a: cancelled" in errors) == (20, "done\n", True)
    assert not re.findall(r"(?m)\| +(numba|pyarrow|scipy.sparse|sklearn|torch|PIL.Image)$", errors)
