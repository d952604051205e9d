"""Running a user's program on a problem's file, within limits, and never through a shell."""

import contextlib
import json
import math
import os
import re
import selectors
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import psutil

from selector.common.errors import InputError
from selector.common.files import StrPath

PLACEHOLDER = "{problem}"
OK_EXIT_CODES = (0, 10, 20, 30)
"""SAT, QBF and ASP solvers give their answer as 10, 20 or 30."""
CAPTURE_LIMIT = 2**20
_ERROR_TAIL = 4096
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_SHELL_SYNTAX = re.compile(r"\|\|?|&&?|;|<.*|[12&]?>.*")
_IN_A_SHELL = """To use a shell, write: sh -c 'PROGRAM "$1"' sh {problem}"""


@dataclass(frozen=True)
class Command:
    """A program and its arguments, with `{problem}` where the file goes."""

    name: str
    words: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name}={shlex.join(self.words)}"

    def check_program(self, directory: str | None = None) -> None:
        program = self.words[0]
        if shutil.which(os.path.join(directory, program) if directory and "/" in program else program):
            return
        if os.path.isfile(program):
            cure = (
                f"Write it as ./{program}."
                if os.access(program, os.X_OK)
                else "Make it executable (chmod +x)."
            )
        else:
            cure = "To set a variable, start with env." if "=" in program else "Install it, or give its path."
        raise InputError(f"{self.name}: there is no program {program!r} to run. {cure}")

    def arguments(self, problem: StrPath) -> list[str]:
        """A relative path gets ./ in front, so that no name can pass for an option."""
        path = os.path.join(".", Path(problem))
        for before, word in zip(self.words, self.words[1:], strict=False):
            in_script = PLACEHOLDER in word and (
                re.search(r"""[\s'"`;|&<>()$]""", word)
                or (re.fullmatch(r"-[a-z]*c", before) and any(_is_shell(other) for other in self.words))
            )
            if in_script and shlex.quote(path) != path:
                raise InputError(
                    f"{self.name}: {PLACEHOLDER} stands inside a script, which would read the name {path!r} as "
                    f"code. Make it an argument of its own. {_IN_A_SHELL}"
                )
        return [word.replace(PLACEHOLDER, path) for word in self.words]


@dataclass(frozen=True)
class Outcome:
    """`seconds` is wall-clock time, and the cutoff for a timeout. A negative `exit_code` is a signal.

    `peak_megabytes` is the resident memory of all the program's processes, and at least the 15 or so of the
    process that starts it. When output is captured, `output` is the start of standard output, `truncated` says
    whether there was more, and `errors` is the end of standard error.
    """

    status: Literal["ok", "timeout", "memout", "crash"]
    seconds: float
    peak_megabytes: float
    exit_code: int
    output: bytes = b""
    truncated: bool = False
    errors: bytes = b""

    @property
    def explanation(self) -> str:
        if self.status != "crash":
            return self.status
        last = self.errors.decode(errors="replace").strip().rpartition("\n")[2]
        ending = f"signal {-self.exit_code}" if self.exit_code < 0 else f"exit code {self.exit_code}"
        return f"crash with {ending}" + f" ({last[-200:]!r})" * bool(last)


def parse_solver(text: str, *, check: bool = True) -> Command:
    """`NAME=COMMAND {problem}`"""
    name, equals, command = text.partition("=")
    if not equals or not name.strip() or re.search(r"\s[-/.{]|[{}]", name):
        raise InputError(f"The solver {text!r} has no name. Write it as 'NAME=COMMAND {PLACEHOLDER}'.")
    return parse_command(command, name=name.strip(), check=check)


def parse_command(text: str, *, name: str, check: bool = True) -> Command:
    """Words are split and quoted as in a shell, and only ~/ is expanded. `check` looks for the program."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"{name}: cannot split {text!r} into words ({error}). Close every quote.") from None
    if not any(PLACEHOLDER in word for word in words):
        raise InputError(
            f"{name}: the command {text!r} lacks {PLACEHOLDER}. Put it where the problem's file goes."
        )
    if PLACEHOLDER in words[0]:
        raise InputError(
            f"{name}: the command {text!r} must start with a program, then a space. Put {PLACEHOLDER} after it."
        )
    unquoted = re.sub(r"""\\.|'[^']*'|"(\\.|[^"\\])*\"""", "_", text).split()
    if syntax := [word for word in unquoted if _SHELL_SYNTAX.fullmatch(word)]:
        raise InputError(
            f"{name}: commands run without a shell, so {syntax[0]!r} would do nothing. {_IN_A_SHELL}"
        )
    command = Command(
        name, tuple(os.path.expanduser(word) if word.startswith("~/") else word for word in words)
    )
    if check:
        command.check_program()
    return command


def run_command(
    command: Command,
    problem: StrPath,
    *,
    cutoff: float,
    megabytes: float | None = None,
    stop: threading.Event | None = None,
    ok_codes: Collection[int] = OK_EXIT_CODES,
    output: Literal["discard", "capture", "show", "show_on_stderr"] = "discard",
    capture_limit: int = CAPTURE_LIMIT,
    directory: str | None = None,
) -> Outcome:
    """Run until the program ends, a limit is passed, or `stop` is set, which raises CancelledError.

    Memory is checked ten times a second, and the cutoff may be infinite. Whatever the program started is ended
    with it, also if this process is killed. Outside Linux, a process that detaches itself at once can escape.
    """
    if os.name != "posix":
        raise InputError("Running your own programs needs Linux or macOS. On Windows, use WSL.")
    for what, limit in (("The cutoff", cutoff), ("The memory limit", megabytes)):
        if limit is not None and not limit > 0:
            raise InputError(f"{what} must be above 0, not {limit}.")
    directory = directory if directory and os.path.isdir(directory) else None
    command.check_program(directory)
    memory = math.inf if megabytes is None else megabytes * 2**20
    text, out, errors = _supervise(
        command.arguments(problem), cutoff, memory, stop, output, capture_limit, directory
    )
    if not text:
        raise InputError(
            f"{command.name}: the process that watched the run on {problem} was killed. Run it again."
        )
    report = json.loads(text)
    if "error" in report:
        raise InputError(
            f"{command.name}: cannot start {command.words[0]!r} ({report['error']}). "
            "A script needs a first line such as #!/bin/sh, with Unix line ends."
        )
    seconds, code = report["seconds"], report["exit_code"]
    status: Literal["ok", "timeout", "memout", "crash"]
    if report["peak"] > memory:
        status = "memout"
    elif seconds >= cutoff:
        status, seconds = "timeout", cutoff
    elif report["stopped"]:  # by a signal to the supervisor, as when a cluster ends the job
        raise CancelledError
    else:
        status = "ok" if code in ok_codes else "crash"
    return Outcome(
        status,
        min(seconds, cutoff),
        report["peak"] / 2**20,
        code,
        out[:capture_limit],
        len(out) > capture_limit,
        errors,
    )


def _is_shell(word: str) -> bool:
    return re.fullmatch(r"(ba|da|z|k|c|tc|a|fi)?sh", Path(word).name) is not None


def _supervise(
    arguments: Sequence[str],
    cutoff: float,
    memory: float,
    stop: threading.Event | None,
    output: str,
    limit: int,
    directory: str | None,
) -> tuple[bytes, bytes, bytes]:
    """The supervisor's report, standard output up to one byte over the limit, and the end of standard error."""
    if stop and stop.is_set():
        raise CancelledError
    sink = {"discard": subprocess.DEVNULL, "capture": subprocess.PIPE, "show": None, "show_on_stderr": 2}[
        output
    ]
    reading, writing = os.pipe()
    with open(reading, "rb", 0) as report:
        with open(writing, "wb", 0):
            settings = map(str, (os.getpid(), writing, cutoff, memory))
            supervisor = subprocess.Popen(
                [sys.executable, "-P", str(_SUPERVISOR), *settings, *arguments],
                bufsize=0,
                cwd=directory,
                stdin=subprocess.PIPE,
                stdout=sink,
                stderr=sink,
                pass_fds=[writing],
                start_new_session=True,  # Ctrl-C reaches us alone, and is never taken for the program's crash
            )
        with supervisor:
            try:
                return _drain(report, supervisor.stdout, supervisor.stderr, stop, limit)
            finally:
                with contextlib.suppress(BrokenPipeError):
                    assert supervisor.stdin
                    supervisor.stdin.write(b"\n")
                if supervisor.wait():
                    _end_session(supervisor.pid)


def _drain(
    report: IO[bytes],
    out: IO[bytes] | None,
    errors: IO[bytes] | None,
    stop: threading.Event | None,
    limit: int,
) -> tuple[bytes, bytes, bytes]:
    kept = bytearray(), bytearray(), bytearray()
    with selectors.DefaultSelector() as pipes:
        for pipe, buffer in zip((report, out, errors), kept, strict=True):
            if pipe:
                pipes.register(pipe, selectors.EVENT_READ, buffer)
        # Once the supervisor is gone, only what is already written is read: a survivor may hold a pipe open.
        rounds_left = 32
        while pipes.get_map() and rounds_left:
            if stop and stop.is_set():
                raise CancelledError
            watching = report in pipes.get_map()
            rounds_left -= not watching
            for key, _ in pipes.select(0.05 if watching else 0):
                if chunk := os.read(key.fd, 2**16):
                    key.data.extend(chunk)
                else:
                    pipes.unregister(key.fileobj)
            del kept[1][limit + 1 :], kept[2][:-_ERROR_TAIL]
    return bytes(kept[0]), bytes(kept[1]), bytes(kept[2])


def _end_session(session: int) -> None:
    """What can still be found of a run whose supervisor was killed."""
    for process in psutil.process_iter():
        with contextlib.suppress(OSError, psutil.Error):
            if process.pid and os.getsid(process.pid) == session:
                process.kill()
