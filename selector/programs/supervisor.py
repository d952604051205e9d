"""The process that stands between us and a user's program, and leaves nothing of that program behind.

It is a process of its own so that it can adopt the program's orphans, and can still end them after we were
killed. It runs as a script, without importing the package: `supervisor.py PARENT REPORT_FD CUTOFF BYTES COMMAND...`.
Anything on its standard input, or the end of it, stops the run.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from typing import Any

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def watch(command: list[str], parent: int, cutoff: float, memory: float) -> dict[str, Any]:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    wake, exited = threading.Event(), threading.Event()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: threading.Thread(target=wake.set).start())
    start = time.monotonic()
    try:
        program = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        return {"error": error.strerror}
    report: dict[str, Any] = {}

    def reap() -> None:
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status, usage = os.wait4(-1, 0)
                if pid == program.pid:
                    program.returncode = os.waitstatus_to_exitcode(status)
                    report.update(seconds=time.monotonic() - start, peak=usage.ru_maxrss * _MAXRSS_UNIT)
                    exited.set()
                    wake.set()

    def listen() -> None:
        os.read(0, 1)
        wake.set()

    for job in (reap, listen):
        threading.Thread(target=job, daemon=True).start()
    # Where orphans cannot be adopted, those that were seen while they had a parent can still be ended.
    seen: set[psutil.Process] = set()
    peak, pause, longest_pause = 0, 0.02, 0.1 if memory < float("inf") else 0.5
    try:
        while not wake.wait(min(pause, max(0, start + cutoff - time.monotonic()))):
            if time.monotonic() - start >= cutoff or os.getppid() != parent:
                break
            seen = _alive(seen)
            peak, pause = max(peak, _memory(seen, memory)), min(1.5 * pause, longest_pause)
            if peak > memory:
                break
    finally:
        stopped = not exited.is_set()
        with contextlib.suppress(OSError):
            os.killpg(program.pid, signal.SIGKILL)
        _end(seen)
    exited.wait()
    return report | {"exit_code": program.returncode, "peak": max(peak, report["peak"]), "stopped": stopped}


def _alive(seen: set[psutil.Process]) -> set[psutil.Process]:
    return {process for process in seen if process.is_running()}.union(
        psutil.Process().children(recursive=True)
    )


def _memory(processes: set[psutil.Process], limit: float) -> int:
    def total(exact: bool) -> int:
        used = 0
        for process in processes:
            with contextlib.suppress(psutil.Error):
                info = process.memory_full_info() if exact else process.memory_info()
                used += getattr(info, "pss", info.rss)
        return used

    # Resident sizes count the pages that forks share once each, so the slow measure has the last word.
    resident = total(exact=False)
    return total(exact=True) if resident > limit and len(processes) > 1 else resident


def _end(processes: set[psutil.Process]) -> None:
    """Again and again, since a process may fork while it is being ended."""
    deadline = time.monotonic() + 10
    while (processes := _alive(processes)) and time.monotonic() < deadline:
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.002)


if __name__ == "__main__":
    outcome = watch(sys.argv[5:], int(sys.argv[1]), float(sys.argv[3]), float(sys.argv[4]))
    with contextlib.suppress(BrokenPipeError):
        os.write(int(sys.argv[2]), json.dumps(outcome).encode())
