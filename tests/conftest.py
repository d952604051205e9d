import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import selector
from selector.search.rddl.problem import read_problem

# On a busy machine OpenMP's spinning threads make small fits a hundred times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A background job ignores Ctrl-C, and the processes that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parents[1]
MOVINGAI = ROOT.parent / "shared" / "movingai"

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_settings_folder(tmp_path_factory):
    """The real one is never touched. macOS goes by HOME."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(folder := tmp_path_factory.mktemp("settings")))
        if sys.platform == "darwin":
            patch.setenv("HOME", str(folder))
        yield


@pytest.fixture(scope="session")
def movingai():
    if not MOVINGAI.is_dir():
        pytest.skip("the MovingAI benchmark is not beside the checkout")
    return MOVINGAI


@pytest.fixture(scope="session")
def maps(tmp_path_factory):
    """Nine generated maps with 150 problems each."""
    folder = tmp_path_factory.mktemp("maps")
    selector.generate(folder, maps=9, size=64, problems=150)
    return folder


@pytest.fixture(scope="session")
def labels(maps, tmp_path_factory):
    return selector.label(maps, portfolio="portfolio", out=tmp_path_factory.mktemp("labels")).path


@pytest.fixture(scope="session")
def trees(labels, tmp_path_factory):
    """A model that needs no torch."""
    return selector.train(
        labels, out=tmp_path_factory.mktemp("trees") / "trees.safetensors", recipe="trees", epochs=10
    ).path


@pytest.fixture(scope="session")
def instances(tmp_path_factory):
    """Three domains with three instances each, all with few enough actions to list quickly."""
    folder = tmp_path_factory.mktemp("instances")
    written = selector.generate_instances(folder, families=["servers", "courses", "fires"], count=12)
    for family in {path.parent for path in written}:
        sizes = {
            path: read_problem(family / "domain.rddl", path).structure.log_actions
            for path in written
            if path.parent == family
        }
        for path in sorted(sizes, key=sizes.get)[3:]:
            path.unlink()
    return folder


@pytest.fixture(scope="session")
def action_labels(instances, tmp_path_factory):
    out = tmp_path_factory.mktemp("action_labels")
    return selector.label(instances, portfolio="actions", trials=20, rounds=3, out=out).path


@pytest.fixture
def cup():
    """A cup that opens to the west, with (6, 5) inside it and (12, 5) behind it."""
    free = np.ones((11, 15), bool)
    free[2, 3:10] = free[8, 3:10] = free[2:9, 9] = False
    return free


@pytest.fixture(scope="session")
def command():
    """Starts the command line as a process of its own."""

    def start(*words, python=(), **options):
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | options.pop("env", {})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        line = [sys.executable, *python, "-m", "selector", *map(str, words)]
        return subprocess.Popen(line, env=environment, **pipes, **options)

    return start


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder. Returns status, output and errors."""
    from selector.cli import main

    def run(*words):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["selector", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        output, errors = capsys.readouterr()
        code = ending.value.code
        return (1, output, errors + code) if isinstance(code, str) else (code or 0, output, errors)

    return run
