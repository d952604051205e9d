import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import psutil
import pytest

from selector.common.errors import InputError
from selector.programs.process import Command, parse_solver, run_command

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
# Starts an orphan in a session of its own, and waits until that has written its id.
DETACH = """(setsid sh -c 'echo $$ > "$1.new"; mv "$1.new" "$1"; exec sleep 60' sh "$1" &)
until [ -e "$1" ]; do sleep 0.01; done; """


def shell(script):
    return Command("script", ("sh", "-c", script, "sh", "{problem}"))


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def has_ended(pid_file):
    return not psutil.pid_exists(int(pid_file.read_text()))


@pytest.mark.parametrize("name", ["-rf", "a b; touch x", "$(touch x)'\"", "{problem}", "@list"])
def test_a_file_name_is_one_argument_and_no_option(name):
    command = parse_solver("show = printf '%s|' {problem} --in={problem}")
    assert (
        run_command(command, name, cutoff=60, output="capture").output.decode() == f"./{name}|--in=./{name}|"
    )
    assert parse_solver(str(command)) == command


@pytest.mark.parametrize("text", ["a=sh -c 'cat {problem}'", "a=sh -ec {problem}"])
def test_a_file_name_never_becomes_code(text):
    assert parse_solver(text).arguments("plain.cnf")[-1].endswith("./plain.cnf")
    with pytest.raises(InputError, match="inside a script"):
        parse_solver(text).arguments("a; touch x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat {problem}", "has no name"),
        ("cat --number=1 {problem}", "has no name"),
        ("a=cat", "lacks {problem}"),
        ("a={problem}", "must start with a program"),
        ("a=cat '{problem}", "Close every quote"),
        ("a=cat {problem} | wc", "without a shell"),
        ("a=cat <{problem}", "without a shell"),
        ("a=no-such-solver {problem}", "there is no program 'no-such-solver'"),
    ],
)
def test_a_faulty_command_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_solver(text)


def test_a_script_that_cannot_start_is_no_crash(tmp_path):
    (tmp_path / "s").write_bytes(b"#!/bin/sh\r\n")
    (tmp_path / "s").chmod(0o755)
    with pytest.raises(InputError, match="Unix line ends"):
        run_command(Command("s", (str(tmp_path / "s"), "{problem}")), "p", cutoff=60)


@pytest.mark.parametrize(
    ("script", "options", "status", "code"),
    [
        ("exit 20", {}, "ok", 20),
        ("exit 20", {"ok_codes": [0]}, "crash", 20),
        ("exit 1", {}, "crash", 1),
        ("kill -TERM 0", {}, "crash", -signal.SIGTERM),
        ("trap '' TERM; sleep 60", {"cutoff": 0.2}, "timeout", -signal.SIGKILL),
    ],
)
def test_how_a_run_ends(script, options, status, code):
    outcome = run_command(shell(script), "p", **{"cutoff": 60, **options})
    assert (outcome.status, outcome.exit_code) == (status, code)
    assert (outcome.seconds == 0.2) == (status == "timeout")


def test_memory_is_summed_over_the_tree():
    hog = f"""'{sys.executable}' -S -c 'import time; held = b"x" * 50 * 2**20; time.sleep(60)'"""
    outcome = run_command(shell(f"{hog} & {hog} & wait"), "p", cutoff=30, megabytes=90)
    assert outcome.status == "memout"
    assert 90 < outcome.peak_megabytes < 160


def test_output_is_cut_short_or_shown(capfd):
    script = shell("yes | head -c 300000; echo oops >&2")
    outcome = run_command(script, "p", cutoff=60, output="capture", capture_limit=4)
    assert (outcome.status, outcome.output, outcome.truncated, outcome.errors) == (
        "ok",
        b"y\ny\n",
        True,
        b"oops\n",
    )
    for output in ("discard", "show", "show_on_stderr"):
        run_command(shell(f"echo {output}"), "p", cutoff=60, output=output)
    assert capfd.readouterr() == ("show\n", "show_on_stderr\n")


@linux
def test_a_detached_child_ends_with_its_parent(tmp_path):
    assert run_command(shell(DETACH), tmp_path / "pid", cutoff=30, output="capture").status == "ok"
    assert has_ended(tmp_path / "pid")


@linux
def test_stopping_ends_the_tree(tmp_path):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(run_command, shell(DETACH + "sleep 60"), tmp_path / "pid", cutoff=60, stop=stop)
        wait_for((tmp_path / "pid").exists)
        stop.set()
        with pytest.raises(CancelledError):
            run.result()
    assert has_ended(tmp_path / "pid")


@linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_tree_ends_when_we_do(tmp_path, number):
    code = (
        "import signal, sys; from selector.kinds.command.process import *\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"run_command({shell(DETACH + 'sleep 60')!r}, sys.argv[1], cutoff=60)"
    )
    with subprocess.Popen([sys.executable, "-c", code, tmp_path / "pid"], stderr=subprocess.DEVNULL) as ours:
        wait_for((tmp_path / "pid").exists)
        ours.send_signal(number)
    wait_for(lambda: has_ended(tmp_path / "pid"))
