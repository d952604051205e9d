"""Running a user's program within limits."""

import contextlib
import importlib.util
import json
import math
import os
import selectors
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from selector.common.errors import InputError
from selector.programs.commands import Command
from selector.programs.workspace import Workspace

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_TIMED_OUT = 124  # the exit code of `timeout`
_PSUTIL_HOME = Path(importlib.util.find_spec("psutil").origin).parents[1]  # type: ignore[union-attr, arg-type]


@dataclass(frozen=True)
class Outcome:
    """`seconds` leaves out waiting for a processor and being suspended, and is at most the cutoff.

    A negative `exit_code` is a signal. `output` is a file in the workspace, whose middle is missing if it was
    `cut`, and `errors` is the end of standard error. `marks` says how many bytes it had printed by what time.
    """

    ending: Literal["exit", "timeout", "memout"]
    exit_code: int
    seconds: float
    cpu_seconds: float
    wall_seconds: float
    megabytes: float
    output: Path
    cut: bool
    errors: str
    marks: Sequence[tuple[int, float]] = ()

    @property
    def explanation(self) -> str:
        """Of a run that failed."""
        if self.ending != "exit":
            return self.ending
        last = self.errors.strip().rpartition("\n")[2]
        ending = f"signal {-self.exit_code}" if self.exit_code < 0 else f"exit code {self.exit_code}"
        return f"crash with {ending}" + f" ({last[-200:]!r})" * bool(last)


def run_command(
    command: Command,
    values: Mapping[str, object],
    place: Workspace,
    *,
    cutoff: float,
    megabytes: float | None = None,
    stop: threading.Event | None = None,
    kept: float = math.inf,
    output: str = "output",
    terminal: bool = False,
    overtime: float = 0.0,
) -> Outcome:
    """Run until the program ends, a limit is passed, or `stop` is set, which raises CancelledError.

    `values` fill the placeholders. Past `kept` bytes, only the end of the output is kept. Whatever the program
    started is ended with it, also if this process is killed. Outside Linux, a process that detaches itself at
    once can escape. A `terminal` gets its lines as they are printed. After the cutoff, it has `overtime` to end
    by itself.
    """
    if os.name != "posix":
        raise InputError("Running your own programs needs Linux or macOS. On Windows, use WSL.")
    command.check_program(str(place.original))
    memory, errors = math.inf if megabytes is None else megabytes * 2**20, place.scratch / "errors"
    job = {
        "arguments": command.arguments(values),
        "directory": str(place.directory),
        "scratch": str(place.scratch),
        "output": str(place.scratch / output),
        "errors": str(errors),
        "kept": kept,
        "terminal": terminal,
        "cutoff": cutoff,
        "overtime": overtime,
        "memory": memory,
        "parent": os.getpid(),
    }
    if not (text := _supervise(job, place, stop)):
        raise InputError(f"{command.name}: the process that watched a run was killed. Run it again.")
    report = json.loads(text)
    if "error" in report:
        raise command.unstartable(report["error"])
    if report["lost"]:
        raise InputError(
            f"{command.name}: its output can't be kept in {place.scratch.parent} ({report['lost']}). "
            "Set TMPDIR to a folder with more room."
        )
    ending: Literal["exit", "timeout", "memout"] = "exit"
    if report["peak"] > memory:
        ending = "memout"
    elif report["seconds"] >= cutoff or (
        report["exit_code"] == _TIMED_OUT and "timeout" in command.mentions()
    ):
        ending = "timeout"
    elif report["stopped"]:  # by a signal to the supervisor, as when a cluster ends the job
        raise CancelledError
    return Outcome(
        ending,
        report["exit_code"],
        min(report["seconds"], cutoff),
        report["cpu_seconds"],
        report["wall_seconds"],
        report["peak"] / 2**20,
        place.scratch / output,
        report["cut"],
        errors.read_text("utf-8", "replace") if errors.exists() else "",
        [(size, round(min(seconds, cutoff), 6)) for size, seconds in report["marks"]],
    )


def _supervise(job: dict[str, Any], place: Workspace, stop: threading.Event | None) -> bytes:
    if stop and stop.is_set():
        raise CancelledError
    plain = {"TERM": "dumb", "NO_COLOR": "1"} if job["terminal"] else {}
    with (
        subprocess.Popen(
            [sys.executable, "-SP", str(_SUPERVISOR), json.dumps(job), _PSUTIL_HOME],
            bufsize=0,
            env=os.environ | {"PWD": str(place.directory), "TMPDIR": str(place.scratch / "tmp")} | plain,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches us alone, and is never taken for the program's crash
        ) as supervisor,
        selectors.DefaultSelector() as report,
    ):
        assert supervisor.stdin and supervisor.stdout
        try:
            report.register(supervisor.stdout, selectors.EVENT_READ)
            while not report.select(0.02):
                if stop and stop.is_set():
                    raise CancelledError
            return supervisor.stdout.read()
        finally:
            with contextlib.suppress(BrokenPipeError):
                supervisor.stdin.write(b"\n")
            if supervisor.wait():
                _end_session(supervisor.pid)


def _end_session(session: int) -> None:
    """What can still be found of a run whose supervisor was killed."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(OSError, psutil.Error):
            if process.pid and os.getsid(process.pid) == session:
                process.kill()
