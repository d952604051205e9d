"""The `plan` verb, its command and the pyRDDLGym agent."""

import importlib
import json
import os
import re
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import typer
from gymnasium import Wrapper
from pyRDDLGym import RDDLEnv
from typer.testing import CliRunner

from selector.cli import waiting
from selector.cli.deferring import defer_package
from selector.cli.plan import plan as plan_command
from selector.common.errors import InputError
from selector.planning.gym_agent import PlanningAgent
from selector.planning.playing import plan
from tests.search.rddl import gym

QUICK = {"preset": "uct-star", "memory": 32, "ids_evaluations": 200}
ROOT = Path(__file__).parents[3]
LANGUAGE = ROOT / "tests/search/rddl/language.rddl"


def run(*arguments):
    app = typer.Typer()
    app.command()(plan_command)
    return CliRunner().invoke(app, [*map(str, arguments), "--memory", "32"], catch_exceptions=False)


@pytest.mark.parametrize("domain", [*gym.DOMAINS, LANGUAGE])
def test_the_agent_plays_legally_in_pyrddlgym(domain):
    instance = LANGUAGE if domain == LANGUAGE else 2
    environment = gym.strict_environment(domain, instance)
    dynamic = {"tree": "dynamic", "heuristic": "mean-field"}
    for options in ({"actions": "flattened"}, {"tree": "grounded"}, dynamic):
        PlanningAgent(domain, instance, trials=5, **options, **QUICK).evaluate(environment, seed=1)
        assert environment.done  # an illegal action would have raised


def test_the_agent_earns_in_pyrddlgym_what_it_expects():
    agent = PlanningAgent("Navigation", 1, trials=20_000, **QUICK)
    earned = agent.evaluate(gym.strict_environment("Navigation", 1), episodes=10, seed=0)
    assert earned["median"] == -8  # the safest path
    with pytest.raises(InputError, match="call reset"):
        agent.sample_action({})
    agent.reset()
    with pytest.raises(InputError, match="not a state of navigation"):
        agent.sample_action({})


@pytest.mark.parametrize("options", [{"actions": "flattened"}, {"tree": "dynamic"}, {"preset": "UCT"}])
def test_trials_and_a_seed_repeat_a_run_exactly(options):
    def result(seed):
        played = plan("Elevators", 2, rounds=2, trials=30, seed=seed, **QUICK | options)
        return replace(played, first_step=replace(played.first_step, seconds=0))

    assert result(5) == result(5) != result(6)


def test_an_instance_may_be_named_as_in_label():
    assert plan("sysadmin/2", trials=3).returns == plan("SysAdmin", 2, trials=3).returns


def test_ctrl_c_interrupts_a_search():
    agent, environment = PlanningAgent("Traffic", 1, seconds=1000), gym.strict_environment("Traffic", 1)
    state, _ = environment.reset()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        agent.sample_action(state)
    signal.signal(signal.SIGINT, previous)
    search = agent._planner.search
    assert 0 < search.size < search.capacity  # it was still searching


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": 1, "trials": 1}, "either seconds or trials"),
        ({"seconds": float("nan")}, "seconds must be above 0"),
        ({"trials": 0}, "trials must be from 1"),
        ({"rounds": 0}, "rounds must be 1 or more"),
        ({"seed": -1}, "seed must be 0 or more"),
        ({"heuristic": "best"}, "unknown heuristic 'best': choose from uniform"),
        ({"heuristics": "ids"}, "unknown option heuristics"),
        ({"memory": 0}, "memory must be from 1"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        plan("SysAdmin", 1, **options)


def test_json_has_the_fixed_fields_and_nothing_else_is_on_standard_output():
    result = json.loads(
        run("sysadmin", 1, "--actions", "Factored", "--rounds", 2, "--trials", 9, "--json").stdout
    )
    first, second = result["returns"]
    assert result["actions"] == "factored"
    assert (result["mean"], result["stderr"]) == pytest.approx(
        ((first + second) / 2, abs(first - second) / 2)
    )
    assert result["first_step"].keys() == {"action", "value", "solved", "trials", "nodes", "seconds"}
    assert result["first_step"]["trials"] == result["statistics"][0]["initial_trials"] == 9


@pytest.mark.parametrize("actions", ["flattened", "factored"])
def test_round_statistics_are_printed(actions):
    output = run(
        "Navigation", 1, "--actions", actions, "--trials", 300, "--preset", "uct-star", "--verbose"
    ).stdout
    assert re.search(r"Initial state, trials +300\n", output)
    assert re.search(r"States that were reward locks +[1-9]", output)


def test_the_return_comes_first_beside_the_naive_policies_and_no_estimate_follows():
    lines = run("SysAdmin", 1, "--trials", 20, "--rounds", 2).stdout.splitlines()
    titles, means = zip(*(re.match(r"(.*): +(\S+) ±", line).groups() for line in lines[:3]), strict=True)
    assert titles == ("Mean return", "Doing nothing", "Random play")
    assert float(means[0]) > float(means[2]) > float(means[1])
    assert not re.search("value|cache", "".join(lines))
    result = plan("ChromaticDice", 1, trials=1, **QUICK)  # where doing nothing is illegal
    assert (result.baselines[0].policy, result.first_step.value) == ("first legal action", None)


def test_a_budget_in_trials_keeps_the_return_on_an_inventory():
    file = ROOT / "tests/selector/planning/stores.rddl"
    options = {"trials": 100, "rounds": 2, "memory": 32}
    assert plan(file, file, **options).mean > 1.3 * plan(file, file, preset="uct-star", **options).mean > 0


@pytest.mark.parametrize("domain", [LANGUAGE, "Elevators"])
def test_a_trajectory_has_the_played_steps_in_either_format(domain, tmp_path):
    instance, options = LANGUAGE if domain == LANGUAGE else 1, {"trials": 3, "rounds": 2, **QUICK}
    result = plan(domain, instance, trajectory=tmp_path / "t.jsonl", plot=tmp_path / "r.png", **options)
    plan(domain, instance, trajectory=tmp_path / "t.CSV", **options)
    steps = [json.loads(line) for line in (tmp_path / "t.jsonl").read_text().splitlines()]
    environment = gym.strict_environment(domain, instance)
    assert steps[0]["state"] == environment.reset()[0]
    assert steps[0]["action"].keys() == environment.action_space.keys()
    for number, total in enumerate(result.returns, 1):
        own = [x["reward"] * environment.discount ** (x["step"] - 1) for x in steps if x["round"] == number]
        assert sum(own) == pytest.approx(total)
    table = pd.read_csv(tmp_path / "t.CSV")
    pd.testing.assert_frame_equal(table, pd.json_normalize(steps).astype(table.dtypes))
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="exists"):
        plan(domain, instance, trajectory=tmp_path / "t.CSV")


def test_the_manuals_example_gives_what_the_manual_shows(tmp_path):
    manual = (ROOT / "docs/planning/planning.md").read_text()
    for name, text in re.findall(r"```rddl\n// (\S+)\n(.*?)```", manual, re.DOTALL):
        (tmp_path / name).write_text(text)
    output = run(tmp_path / "pumps.rddl", tmp_path / "three.rddl", "--trials", 100_000, "--rounds", 20).stdout
    assert "Exact value" in output
    assert f"```\n{output}```" in manual


@pytest.mark.filterwarnings("ignore:Action precondition")
@pytest.mark.parametrize("domain", [LANGUAGE, "EarthObservation", "Elevators"])
def test_an_agent_built_from_an_environment_acts_as_one_built_from_files(domain):
    instance = LANGUAGE if domain == LANGUAGE else 2
    plain = gym.strict_environment(domain, instance)
    vectorized = RDDLEnv(plain.model, None, enforce_action_constraints=True, vectorized=True)
    numbered = RDDLEnv(plain.model, None, vectorized=True, backend_kwargs={"objects_as_strings": False})
    options = {"trials": 5, "actions": "factored", **QUICK}
    expected = PlanningAgent(domain, instance, **options).evaluate(plain, seed=1)
    for environment in (plain, vectorized, numbered):
        assert PlanningAgent(environment, **options).evaluate(environment, seed=1) == expected
    agent = PlanningAgent(plain.model, vectorized=True, **options)
    assert agent.sample_action(vectorized.reset()[0]) in vectorized.action_space
    with pytest.raises(InputError, match="not a vectorized state"):
        agent.sample_action({})


def test_an_agent_sees_through_wrappers_and_takes_the_environments_horizon():
    environment = gym.strict_environment("SysAdmin", 1)
    environment.horizon = 1
    agent = PlanningAgent(Wrapper(environment), trials=100, **QUICK)
    assert agent.evaluate(environment)["mean"] == 10  # with no future, a reboot only costs
    with pytest.raises(InputError, match="give a pyRDDLGym environment"):
        PlanningAgent(environment.action_space)


def test_the_stages_of_setting_up_are_told_and_a_slow_one_is_printed(monkeypatch, capsys):
    stages = []
    plan("SysAdmin", 1, trials=1, on_stage=stages.append, **QUICK)
    assert (len(stages), stages[0], stages[-1]) == (5, "Grounding the instance", None)
    monkeypatch.setattr(waiting, "QUIET_SECONDS", 0)
    with waiting.stage_reporter() as enter:
        enter(stages[0])
        while not (printed := capsys.readouterr().err):
            time.sleep(0.05)
    assert re.match(r"Grounding the instance: \d+ s", printed)


def test_the_command_starts_without_pyrddlgyms_plots_and_windows(command):
    process = command("plan", "SysAdmin", 1, "--trials", 1, "--memory", 16, python=["-X", "importtime"])
    output, imports = process.communicate()
    assert "Mean return" in output
    assert not re.search(r"matplotlib|pygame|torch", imports)


def test_a_deferred_package_runs_when_one_of_its_names_is_needed(tmp_path, monkeypatch):
    (tmp_path / "deferred").mkdir()
    (tmp_path / "deferred/__init__.py").write_text("heavy = 1")
    (tmp_path / "deferred/light.py").write_text("weight = 2")
    monkeypatch.syspath_prepend(tmp_path)
    defer_package("deferred")
    assert importlib.import_module("deferred.light").weight == 2
    package = importlib.import_module("deferred")
    assert ("heavy" in vars(package), package.heavy) == (False, 1)
