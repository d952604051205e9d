"""The process that stands between us and a user's program, times it, and leaves nothing of it behind.

It is a process of its own so that it can adopt the program's orphans, and can still end them after we were
killed. It runs as a script, without importing the package, takes its job as JSON, and prints a report as JSON.
Anything on its standard input, or the end of it, stops the run.
"""

import collections
import contextlib
import ctypes
import errno
import fcntl
import json
import os
import random
import resource
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
import tty
from typing import Any, NamedTuple

if __name__ == "__main__":  # started without `site`, which would add a half to the time that a start takes
    sys.path.append(sys.argv[2])

import psutil

_LINUX = sys.platform == "linux"
_PR_SET_CHILD_SUBREAPER = 36
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
_TICK, _PAGE = 1 / os.sysconf("SC_CLK_TCK"), resource.getpagesize()
_LISTS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
_GRACE = 2.0  # seconds from SIGTERM to SIGKILL
_WIND_DOWN = 0.5  # of those, the seconds in which a program may still report what it had found
_LONGEST_DELAY = 0.25  # a look that comes later than this shows that we were suspended too
_LONGEST_STOP = 60.0  # or ten cutoffs: a program that stops itself must not hold a worker for ever
_CHUNK = 2**20


class Look(NamedTuple):
    """A program's processes at one moment. `threads` has each one's state and processor time."""

    threads: dict[int, tuple[bytes, float]]
    cpu: float
    resident: dict[int, int]

    def any_in(self, state: bytes) -> bool:
        return any(own == state for own, _ in self.threads.values())


class Clock:
    """The time that a run would have taken on an idle machine: its work, and the time in which all of it slept.

    Work is processor time, divided among the threads that wanted a processor together.
    """

    def __init__(self, cutoff: float) -> None:
        self.began = self._looked = time.monotonic()
        self.cpu = self.wall = self._work = self._slept = self._busiest = 0.0
        self._cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
        self._width, self._asleep, self._stop_left = 1, False, max(_LONGEST_STOP, 10 * cutoff)
        self._seen: dict[int, float] = {}
        self._seen_cpu = 0.0

    @property
    def seconds(self) -> float:
        return min(self.wall, self._slept + max(self._work, self._busiest))

    def advance(self, look: Look, pause: float, held_up: bool) -> None:
        """`held_up` says that the program waits for us to take its output."""
        now = time.monotonic()
        passed, self._looked = min(now - self._looked, pause + _LONGEST_DELAY), now
        self.wall = now - self.began
        for thread, (_, used) in look.threads.items():
            self._seen_cpu += max(used - self._seen.get(thread, 0.0), 0.0)
            self._busiest = max(self._busiest, used)
        self._seen = {thread: used for thread, (_, used) in look.threads.items()}
        cpu = max(self.cpu, look.cpu, self._seen_cpu)  # children that nobody waits for are in no total
        self._work += (cpu - self.cpu) / self._width
        self.cpu = cpu
        idle = not look.any_in(b"R") and not held_up
        stopped = idle and look.any_in(b"T") and self._stop_left > 0
        self._stop_left -= passed * stopped
        asleep = idle and not stopped and bool(look.threads)
        if self._asleep or (asleep and not self._slept):  # so that a single sleep is paid in full
            self._slept += passed
        # A script that waits for its turn beside the command it just started is no parallel program.
        working = sum(state == b"R" and used > _TICK for state, used in look.threads.values())
        self._asleep, self._width = asleep, min(max(working, 1), self._cores)


class Copier(threading.Thread):
    """From a pipe to a file, keeping the first `head` bytes and at least the last `tail`.

    A file as the program's own output would be emptied whenever it opened /dev/stdout. To a `terminal`, programs
    print each line at once, and don't take it with them when they are stopped.
    """

    def __init__(self, path: str, head: float, tail: int, terminal: bool = False) -> None:
        super().__init__(daemon=True)
        self._reading, self.writing = os.openpty() if terminal else os.pipe()
        if terminal:
            tty.setraw(self.writing)  # which changes no byte
        self._path, self._head, self._tail = path, head, tail
        self.cut, self.error, self.size = False, "", 0
        with contextlib.suppress(AttributeError, OSError):
            fcntl.fcntl(self.writing, fcntl.F_SETPIPE_SZ, _CHUNK)
        self.start()

    def is_full(self) -> bool:
        return not select.select([], [self.writing], [], 0)[1]

    def run(self) -> None:
        last, held = collections.deque[bytes](), 0
        try:
            with open(self._reading, "rb", 0) as pipe, open(self._path, "wb") as file:
                while chunk := _next_chunk(pipe):
                    self.size += len(chunk)
                    if self._head > 0:
                        self._head -= file.write(chunk)
                        file.flush()
                        continue
                    last.append(chunk)
                    held += len(chunk)
                    while held - len(last[0]) >= self._tail:
                        held, self.cut = held - len(last.popleft()), True
                file.writelines(last)
        except OSError as error:
            self.error = str(error.strerror)


def _next_chunk(pipe: Any) -> bytes:
    try:
        return pipe.read(_CHUNK)
    except OSError as error:
        if error.errno != errno.EIO:  # a terminal's way to end
            raise
        return b""


def watch(job: dict[str, Any]) -> dict[str, Any]:
    if _LINUX:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    signals, waking = os.pipe()
    os.set_blocking(waking, False)
    signal.set_wakeup_fd(waking, warn_on_full_buffer=False)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    out = Copier(job["output"], job["kept"], 8 * _CHUNK, job["terminal"])
    errors = Copier(job["errors"], 0, 2**16)
    cutoff, memory, clock = job["cutoff"], job["memory"], Clock(job["cutoff"])
    try:
        program = subprocess.Popen(
            job["arguments"],
            cwd=job["directory"],
            stdin=subprocess.DEVNULL,
            stdout=out.writing,
            stderr=errors.writing,
            process_group=0,
        )
    except OSError as error:
        return {"error": error.strerror}
    # Where orphans cannot be adopted, those that were seen while they had a parent can still be ended.
    seen: set[psutil.Process] = set()
    peak, pause, stopped, asked, ended = 0, 0.0, False, False, False
    ask_at, marks = cutoff + job["overtime"], dict[int, float]()
    try:
        while True:
            _reap(program)
            spent = time.thread_time()
            look = _look()
            if not look.any_in(b"R") and (again := _look()).threads != look.threads:
                look = again._replace(threads=again.threads | {0: (b"R", 0.0)})  # it moved while we looked
            clock.advance(look, pause, out.is_full() or errors.is_full())
            peak, seen = max(peak, _memory(look.resident, memory)), seen if _LINUX else _alive(seen)
            if clock.seconds < cutoff:
                marks.setdefault(out.size, clock.seconds)
            ended = not look.threads if asked else program.returncode is not None
            if ended or stopped or clock.seconds >= ask_at + _WIND_DOWN or peak > memory:
                break
            if clock.seconds >= ask_at and not asked:
                asked = True
                _send(_alive(seen), signal.SIGTERM, signal.SIGCONT)
            # Uneven, so as not to keep step with a program that naps.
            pause = max(min(clock.wall / 100, 0.07), 0.002, 10 * (time.thread_time() - spent))
            due = next(x for x in (cutoff, ask_at, ask_at + _WIND_DOWN) if x > clock.seconds)
            pause = min(pause * random.uniform(0.6, 1.4), max(due - clock.seconds - 0.002, 0.002))
            ready = select.select([0, signals], [], [], pause)[0]
            told = signals in ready and set(os.read(signals, 4096)) != {signal.SIGCHLD}
            stopped = told or 0 in ready or os.getppid() != job["parent"]
    finally:
        stopped = stopped and program.returncode is None
        if not asked:
            _send(_alive(seen), signal.SIGTERM, signal.SIGCONT)
        _end(program, seen, _GRACE / 20 if peak > memory else _GRACE - _WIND_DOWN * asked)
    for copier in (out, errors):
        os.close(copier.writing)
        copier.join(None if _LINUX and not _alive(set()) else _GRACE)  # a survivor may hold the pipe open
    # What comes after the cutoff is a closing report only if the program then ends in good time.
    if ended and not (asked and job["overtime"]):
        marks.setdefault(out.size, clock.seconds)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    # A child's high-water mark starts at the size of the process that started it, so only a higher one is its own.
    if usage.ru_maxrss * _MAXRSS_UNIT > psutil.Process().memory_info().rss + 2 * _CHUNK:
        peak = max(peak, usage.ru_maxrss * _MAXRSS_UNIT)
    elif peak < _CHUNK:  # it was gone before we had a proper look
        peak = max(peak, min(usage.ru_minflt * _PAGE, _CHUNK))
    return {
        "seconds": clock.seconds,
        "cpu_seconds": clock.cpu,
        "wall_seconds": clock.wall,
        "peak": peak,
        "exit_code": program.returncode,
        "stopped": stopped,
        "marks": list(marks.items()),
        "cut": out.cut,
        "lost": out.error,
    }


def _reap(program: subprocess.Popen) -> None:
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == program.pid:
                program.returncode = os.waitstatus_to_exitcode(ended[1])


def _read(path: str) -> bytes:
    with open(path, "rb", 0) as file:
        return file.read()


def _look() -> Look:
    """psutil knows no thread's state, and goes through all of the machine's processes to find children."""
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    threads, cpu, resident = {}, reaped.ru_utime + reaped.ru_stime, {}
    if _LISTS_CHILDREN:
        pids = list(map(int, _read(f"/proc/self/task/{os.getpid()}/children").split()))
    else:
        pids = [process.pid for process in psutil.Process().children(recursive=True)]
    for pid in pids:
        with contextlib.suppress(OSError, IndexError, psutil.Error):
            if not _LINUX:  # where waiting can't be told from sleeping
                process = psutil.Process(pid)
                threads[pid] = b"T" if process.status() == psutil.STATUS_STOPPED else b"S", 0.0
                cpu, resident[pid] = cpu + sum(process.cpu_times()[:4]), process.memory_info().rss
                continue
            fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
            cpu += sum(map(int, fields[11:15])) * _TICK
            resident[pid] = int(_read(f"/proc/{pid}/statm").split()[1]) * _PAGE
            for thread in os.listdir(f"/proc/{pid}/task"):
                with contextlib.suppress(OSError, IndexError):
                    fields = _read(f"/proc/{pid}/task/{thread}/stat").rpartition(b")")[2].split()
                    threads[int(thread)] = fields[0], sum(map(int, fields[11:13])) * _TICK
                    if _LISTS_CHILDREN:
                        pids += map(int, _read(f"/proc/{pid}/task/{thread}/children").split())
    return Look(threads, cpu, resident)


def _memory(resident: dict[int, int], limit: float) -> int:
    """Resident sizes count the pages that forks share once each, so the slow measure has the last word."""
    if sum(resident.values()) <= limit or len(resident) == 1:
        return sum(resident.values())
    used = 0
    for pid in resident:
        with contextlib.suppress(psutil.Error):
            info = psutil.Process(pid).memory_full_info()
            used += getattr(info, "pss", info.rss)
    return used


def _alive(seen: set[psutil.Process]) -> set[psutil.Process]:
    found = {process for process in seen if process.is_running()}
    for pid in _look().resident:
        with contextlib.suppress(psutil.Error):
            found.add(psutil.Process(pid))
    return found


def _send(processes: set[psutil.Process], *numbers: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            for number in numbers:
                process.send_signal(number)


def _end(program: subprocess.Popen, processes: set[psutil.Process], grace: float) -> None:
    """Kills again and again, since a process may fork while it is being ended."""
    began = time.monotonic()
    while (processes := _alive(processes)) and time.monotonic() < began + grace + 10:
        if time.monotonic() > began + grace:
            _send(processes, signal.SIGKILL)
        time.sleep(0.005)
        _reap(program)
    with contextlib.suppress(OSError):
        os.killpg(program.pid, signal.SIGKILL)
    program.wait()


if __name__ == "__main__":
    given = json.loads(sys.argv[1])
    report = watch(given)
    try:
        os.write(1, json.dumps(report).encode())
    except BrokenPipeError:  # nobody is left to clear up
        shutil.rmtree(given["scratch"], ignore_errors=True)
