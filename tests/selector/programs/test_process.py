import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from selector.common.errors import InputError
from selector.programs import supervisor
from selector.programs.commands import Command, parse_solver
from selector.programs.process import run_command
from selector.programs.workspace import workspace

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
# Starts an orphan in a session of its own, and waits until that has written its id.
DETACH = """(setsid sh -c 'echo $$ > "$1.new"; mv "$1.new" "$1"; exec sleep 60' sh "$1" &)
until [ -e "$1" ]; do sleep 0.01; done; """


def shell(script):
    return Command("script", ("sh", "-c", script, "sh", "{problem}"))


def run(command, problem="p", cutoff=60, **options):
    """The outcome, with the output itself."""
    with workspace(".", [command], Path(problem)) as place:
        outcome = run_command(command, {"problem": problem}, place, cutoff=cutoff, **options)
        return SimpleNamespace(**vars(outcome) | {"output": outcome.output.read_bytes()})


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
    assert run(command, name).output.decode() == f"./{name}|--in=./{name}|"
    assert parse_solver(str(command)) == command


@pytest.mark.parametrize("text", ["a=sh -c 'cat {problem}'", "a=sh -ec {problem}"])
def test_a_file_name_never_becomes_code(text):
    assert parse_solver(text).arguments({"problem": "plain.cnf"})[-1].endswith("./plain.cnf")
    with pytest.raises(InputError, match="inside a script"):
        parse_solver(text).arguments({"problem": "a; touch x"})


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
        ("a=cat {problem} {typo}", "{typo} is no placeholder"),
        ("a=cat {problem} --seed={Seed}", "{Seed} is no placeholder"),
        ("a=cat {problem} {output}", "{output} is no placeholder"),
        ("a=cat {problem} 'astar(time={limit})'", "{limit} is no placeholder"),
        ("a=sh -c 'cat -t {time-out} $1' sh {problem}", "{time-out} is no placeholder"),
        ("a=awk -v s={sed} -f f.awk {problem}", "{sed} is no placeholder"),
        ("a=awk -f f.awk {problem} {typo}", "{typo} is no placeholder"),
        ("a=awk '{print}' {problem} {typo}", "{typo} is no placeholder"),
        ("a=python3 solve.py -c {typo} {problem}", "{typo} is no placeholder"),
        ("a=no-such-solver {problem}", "there is no program 'no-such-solver'"),
    ],
)
def test_a_faulty_command_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_solver(text)


@pytest.mark.parametrize(
    "words",
    [
        "awk '{print}'",
        "awk -F , -v n=1 'NR > 1 {next} {exit}'",
        "sh -c 'x=1; echo ${x} ${seed} {a,b}; cat $1 |awk \"{print}\"' sh",
        "python3 -c 'x = 1; print(f\"{x}\", {x})'",
        "grep -P '\\p{Lu}a{2}'",
        "find . -exec cat {} + -name",
    ],
)
def test_braces_of_other_languages_are_left_alone(words):
    command = parse_solver(f"a={words} {{problem}}")
    assert command.arguments({"problem": "p", "seed": 7}) == [*command.words[:-1], "./p"]


def test_placeholders_are_filled_in_unless_doubled():
    command = parse_solver("a=echo -s{seed} {cutoff} {{seed}} {{x}} {problem}")
    assert command.arguments({"problem": "p", "seed": 7, "cutoff": 2})[1:] == [
        "-s7",
        "2",
        "{seed}",
        "{x}",
        "./p",
    ]


@pytest.mark.parametrize(
    "content", [b"#!/bin/sh\r\n", b"#!/usr/bin/env sh\r\n", b"echo 1\n", b"#!/no/such\n"]
)
def test_a_script_that_cannot_start_is_refused_at_once(tmp_path, content):
    Path("s").write_bytes(content)
    Path("s").chmod(0o755)
    with pytest.raises(InputError, match="Unix line ends"):
        parse_solver("s=./s {problem}")


@pytest.mark.parametrize(("script", "code"), [("exit 20", 20), ("kill -TERM 0", -signal.SIGTERM)])
def test_how_a_run_ends(script, code):
    outcome = run(shell(script))
    assert (outcome.ending, outcome.exit_code) == ("exit", code)


def test_a_run_is_asked_to_end_before_it_is_killed():
    outcome = run(shell("trap 'echo asked' TERM; while :; do sleep 0.1; done"), cutoff=0.2)
    assert (outcome.ending, outcome.seconds, outcome.exit_code) == ("timeout", 0.2, -signal.SIGKILL)
    assert outcome.output == b"asked\n"


@pytest.mark.parametrize(
    ("phases", "seconds"),
    [
        # Each: wall seconds, the threads' states, and the share of a processor that each one that runs gets.
        ([(2, "R", 1)], 2),
        ([(8, "R", 0.25)], 2),
        ([(8, "SR", 0.25), (1, "SS", 0), (4, "SR", 0.25)], 4),
        ([(1, "R", 1), (5, "T", 0), (1, "R", 1)], 2),
        ([(8, "RR", 0.25)], 2),
        ([(4, "RRRRRRRR", 0.5)], 4),  # on four cores, it waits for itself
        ([(3, "D", 0)], 3),
        ([(70, "T", 0)], 10),
    ],
)
def test_the_clock_gives_the_time_of_an_idle_machine(monkeypatch, phases, seconds):
    now, used = [0.0], [0.0] * 8
    monkeypatch.setattr(supervisor, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4), raising=False)
    clock = supervisor.Clock(cutoff=5)
    for length, states, share in phases:
        for _ in range(100 * length):
            now[0] += 0.01
            for n, state in enumerate(states):
                used[n] += 0.01 * share * (state == "R")
            threads = {n: (state.encode(), used[n]) for n, state in enumerate(states)}
            clock.advance(supervisor.Look(threads, sum(used), {}), 0.01, False)
    assert clock.seconds == pytest.approx(seconds, abs=0.05)


@linux
@pytest.mark.parametrize("with_supervisor", [False, True])
def test_a_suspended_run_is_not_charged(tmp_path, with_supervisor):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(
            run, shell('echo $$ > "$1.new"; mv "$1.new" "$1"; kill -STOP $$'), tmp_path / "pid", 0.5
        )
        wait_for((tmp_path / "pid").exists)
        program = psutil.Process(int((tmp_path / "pid").read_text()))
        wait_for(lambda: program.status() == psutil.STATUS_STOPPED)
        watcher = program.parent()
        if with_supervisor:
            watcher.suspend()
        time.sleep(0.6)
        program.resume()
        watcher.resume()
        outcome = running.result()
    assert (outcome.ending, outcome.wall_seconds > 0.5) == ("exit", True)


@linux
def test_a_sleeper_pays():
    outcome = run(shell("sleep 0.2"))
    assert outcome.cpu_seconds < 0.2 <= outcome.seconds + 0.01 <= outcome.wall_seconds + 0.01


@linux
def test_the_memory_is_the_programs_own():
    assert 0 < run(shell("sleep 0.05")).megabytes < 8  # Python alone takes more


def test_memory_is_summed_over_the_tree():
    hog = f"""'{sys.executable}' -S -c 'import time; held = b"x" * 50 * 2**20; time.sleep(60)'"""
    outcome = run(shell(f"{hog} & {hog} & wait"), cutoff=30, megabytes=90)
    assert outcome.ending == "memout"
    assert 90 < outcome.megabytes < 160


def test_output_is_whole_or_loses_only_its_middle():
    outcome = run(shell("echo a; echo b > /dev/stdout; echo oops >&2"))
    assert (outcome.output, outcome.cut, outcome.errors) == (b"a\nb\n", False, "oops\n")
    outcome = run(shell("echo first; head -c 20000000 /dev/zero; echo last"), kept=4)
    assert (outcome.output[:5], outcome.output[-5:], outcome.cut) == (b"first", b"last\n", True)
    assert len(outcome.output) < 12_000_000


def test_a_run_has_its_own_folder_where_relative_paths_hold(tmp_path, monkeypatch):
    for name in ("above", "here/beside", "here/scratch", "here/lib/below"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(Path(name).name + " ")
    Path("here/mine.sh").write_text(
        "#!/bin/sh\necho own > scratch; touch new; cat ../above beside lib/below scratch\n"
    )
    Path("here/mine.sh").chmod(0o755)
    monkeypatch.chdir("here")
    assert run(parse_solver("a=./mine.sh {problem}")).output == b"above beside below own\n"
    assert (Path("scratch").read_text(), Path("new").exists(), Path("lib/below").exists()) == (
        "scratch ",
        False,
        True,
    )


@linux
def test_a_detached_child_ends_with_its_parent(tmp_path):
    assert run(shell(DETACH), tmp_path / "pid").ending == "exit"
    assert has_ended(tmp_path / "pid")


@linux
def test_stopping_ends_the_tree(tmp_path):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, shell(DETACH + "sleep 60"), tmp_path / "pid", cutoff=60, stop=stop)
        wait_for((tmp_path / "pid").exists)
        stop.set()
        with pytest.raises(CancelledError):
            running.result()
    assert has_ended(tmp_path / "pid")


@linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_tree_ends_when_we_do(tmp_path, number):
    code = (
        "import signal, sys; from selector.programs.process import *; from selector.programs.workspace import *\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with workspace('.', [], Path('p')) as place:\n"
        f"    run_command({shell(DETACH + 'sleep 60')!r}, dict(problem=sys.argv[1]), place, cutoff=60)"
    )
    (scratch := tmp_path / "scratch").mkdir()
    env = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": str(Path(__file__).parents[3])}
    with subprocess.Popen(
        [sys.executable, "-c", code, tmp_path / "pid"], stderr=subprocess.DEVNULL, env=env
    ) as ours:
        wait_for((tmp_path / "pid").exists)
        ours.send_signal(number)
    wait_for(lambda: has_ended(tmp_path / "pid") and not any(scratch.iterdir()))
