import json
import shutil
import sys
from pathlib import Path

import pytest

import selector
from selector.common.errors import InputError
from selector.training.model_file import read_model, write_model

pytestmark = pytest.mark.filterwarnings("ignore:.*(seen in training|checked the answers)")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Labels and a model whose commands hold a secret, and leave a mark."""
    root = tmp_path_factory.mktemp("made")
    (root / "problems").mkdir()
    for n in (1, 2):
        (root / f"problems/p{n}").write_text(f"{n}\n")
    marking = f"""env KEY=hunter2 sh -c 'touch "$0"; cat "$1"' {root}/mark {{problem}}"""
    solvers = {"a": marking, "b": marking + " b"}
    selector.label(
        root / "problems",
        solvers=solvers,
        features=marking + " f",
        check=marking + " c",
        cutoff=30,
        out=root / "labels",
    )
    selector.train(root / "labels", out=root / "model")
    return root


@pytest.fixture
def here(made, tmp_path, in_an_empty_folder):
    shutil.copytree(made / "labels", "labels")
    shutil.copy(made / "model", "renamed")
    Path("new").write_text("3\n")
    (made / "mark").unlink(missing_ok=True)
    return made / "mark"


@pytest.fixture
def stranger(here, monkeypatch, tmp_path):
    """Another user, who also has a model as earlier releases wrote them."""
    model = read_model(Path("renamed"))
    model.metadata["label_settings"] = json.loads(Path("labels/manifest.json").read_text())["settings"]
    write_model(Path("old"), model)
    for name in ("XDG_CONFIG_HOME", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / "other"))
    return here


def test_a_model_holds_no_command_and_ones_own_just_runs(made, here, cli):
    content = Path("renamed").read_bytes()
    assert not any(word.encode() in content for word in ("hunter2", "{problem}", str(made), made.name))
    assert cli("solve", "new", "--model", "renamed")[:2] == (0, "3\n")
    assert selector.label("labels", out="labels", redo="a").computed_runs == 2


def test_a_received_model_takes_the_users_own_commands(stranger, cli):
    status, _, errors = cli("solve", "new", "--model", "renamed", "--trust")
    assert (status, "--features 'COMMAND {problem}' --solver 'a=COMMAND {problem}'" in errors) == (1, True)
    features = "--features", "cat {problem}"
    own = *features, "--solver", "a=cat {problem}", "--solver", "b=cat {problem}"
    assert cli("predict", "new", "--model", "renamed", *features)[0] == 0
    assert cli("evaluate", "new", "--model", "renamed", *own)[0] == 0
    assert cli("solve", "new", "--model", "renamed", *own)[:2] == (0, "3\n")
    assert "--check: env KEY" in cli("solve", "new", "--model", "old", *own)[2]
    assert not stranger.exists()


@pytest.mark.parametrize(
    "words",
    [
        "predict new --model old",
        "solve new --model old",
        "evaluate new --model old",
        "evaluate labels --model renamed --set cutoff=9",
        "label new --out labels",
        "label labels --out labels --redo a",
    ],
)
def test_a_strangers_commands_are_shown_and_not_run(stranger, cli, words):
    status, _, errors = cli(*words.split())
    assert (status, "KEY=hunter2" in errors, "--trust" in errors, stranger.exists()) == (1, True, True, False)


def test_trust_is_for_one_call_and_training_grants_none(stranger, cli):
    assert cli("evaluate", "labels", "--model", "old")[0] == 0  # which runs nothing
    selector.train("labels", out="mine")
    assert cli("solve", "new", "--model", "mine", "--trust")[:2] == (0, "3\n")
    assert stranger.exists()
    assert cli("solve", "new", "--model", "mine")[0] == 1


def test_a_terminal_is_asked_once(stranger, cli, monkeypatch):
    for answer, status in (("\n", 1), ("y\n", 0), ("", 0)):
        monkeypatch.setattr(
            sys, "stdin", type("Terminal", (), {"isatty": lambda: True, "readline": lambda x=answer: x})
        )
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        code, _, errors = cli("predict", "new", "--model", "old")
        assert (code, stranger.exists(), "KEY=hunter2" in errors) == (status, not status, bool(answer))


def test_a_command_that_was_put_into_ones_own_labels_is_shown_whole(here):
    manifest = json.loads(Path("labels/manifest.json").read_text())
    manifest["settings"]["solvers"]["a"] = "touch hit '\r\x1b[2Kcat' {problem}"
    Path("labels/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"touch hit '\\r\\x1b\[2Kcat'"):
        selector.label("labels", out="labels", redo="a")


def test_a_model_of_a_table_names_no_folder(in_an_empty_folder):
    rows = "".join(f"/home/someone/p{n}.cnf,{1 + n % 2},{2 - n % 2}\n" for n in range(6))
    Path("runs.csv").write_text("problem,a,b\n" + rows)
    selector.import_results("runs.csv", cutoff=9, out="labels")
    assert b"someone" not in selector.train("labels", out="model").path.read_bytes()
