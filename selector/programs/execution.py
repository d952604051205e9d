"""Following a schedule for real, on one core or several."""

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from typing import Any, BinaryIO

from selector.programs.feature_steps import Describer
from selector.programs.instance import Instance
from selector.programs.judging import Judged, judged_run
from selector.programs.verdicts.base import OPTIMAL, UNSATISFIABLE
from selector.scenario.runs import Settings
from selector.scenario.schedule import Entry, Run, Schedule

Plan = Callable[[Instance], tuple[Schedule, Sequence[str]]]
Record = Callable[[Instance, Sequence[str], str, Mapping[str, Any]], None]
_LOGGED = ("seconds", "status", "cpu_seconds", "wall_seconds")


class Execution:
    """Each core has the whole cutoff. The first answer ends them all; short of one, the best solution wins."""

    def __init__(
        self,
        instance: Instance,
        settings: Settings,
        layout: Mapping[str, Any],
        plan: Plan,
        record: Record | None = None,
    ) -> None:
        self._record = record
        self._instance, self._settings, self._plan = instance, settings, plan
        self._describer = Describer(instance, settings, layout)
        self._schedule, self._ranked = plan(self._describer.described())
        self._pending = [list(entries) for entries in self._schedule.cores]  # with the one under way
        self._used = [0.0] * len(self._pending)
        self._steps: dict[str, float] = {}
        self._planned_with = 0  # steps
        self._tried: dict[str, float] = {}  # the longest limit, or infinity where more time would not help
        self._log: list[dict[str, Any]] = []
        self._best: tuple[str, Judged] | None = None
        self._kept = ExitStack()  # what the best run printed and wrote
        self._answered_at: float | None = None
        self._stop, self._describing, self._lock = threading.Event(), threading.Lock(), threading.Lock()

    def follow(self) -> tuple[str, dict[str, Any], str | BinaryIO]:
        with self._kept:
            with ThreadPoolExecutor(len(self._used)) as pool:
                try:
                    for core in as_completed([pool.submit(self._core, n) for n in range(len(self._used))]):
                        core.result()
                finally:
                    self._stop.set()
            seconds = max(self._used) if self._answered_at is None else self._answered_at
            whole = {"seconds": min(seconds, self._settings["cutoff"]), "log": self._log}
            if self._best is None:
                return self._ranked[0], {"solved": False, "status": "timeout", "exit_code": None} | whole, ""
            solver, run = self._best
            measured = {name: run.measurements()[name] for name in ("solved", "status", "exit_code")} | whole
            if not (measured["solved"] or run.trace):
                return solver, measured, ""
            measured |= {"objective": run.objective} if run.trace else {}
            measured |= {"files": files} if (files := run.place.hand_over()) else {}
            return solver, measured, run.outcome.output.open("rb")

    def _core(self, core: int) -> None:
        done = 0
        while not self._stop.is_set() and (left := self._settings["cutoff"] - self._used[core]) > 1e-6:
            with self._lock:
                pending = self._pending[core] = list(self._schedule.cores[core][done:]) or self._spare(
                    core, left
                )
            if not pending:
                return
            entry, done, began = pending[0], done + 1, time.monotonic()
            try:
                if isinstance(entry, str):
                    self._step(core, entry, left, pending[1:2])
                else:
                    self._run(
                        core, entry.solver, max(min(entry.seconds, left), 1e-6) if pending[1:] else left
                    )
            except CancelledError:
                if not self._stop.is_set():
                    raise
                name = entry if isinstance(entry, str) else entry.solver
                self._note(core, {"name": name, "seconds": time.monotonic() - began, "status": "cancelled"})

    def _spare(self, core: int, left: float) -> list[Entry]:
        """Time that a failure leaves goes to the next best solver that no other core has in hand."""
        others = (x for n, entries in enumerate(self._pending) if n != core for x in entries)
        taken = {entry.solver for entry in others if isinstance(entry, Run)}
        free = [x for x in self._ranked if x not in taken and self._tried.get(x, 0) < left]
        return [Run(x, left) for x in free[:1]]

    def _step(self, core: int, name: str, left: float, following: Sequence[Entry]) -> None:
        """It is taken once, and each core that waits for it pays.

        An entry depends only on the steps before it, so planning again keeps what was done.
        """
        with self._describing:
            if name not in self._steps:
                step = self._describer.step(name, left, self._stop)
                self._steps[name] = step.seconds
                self._note(core, {"name": name, "seconds": step.seconds, "status": step.failure or "ok"})
            if self._planned_with < len(self._steps) and not any(isinstance(x, str) for x in following):
                self._planned_with = len(self._steps)
                self._schedule, self._ranked = self._plan(self._describer.described())
        self._used[core] += self._steps[name]

    def _run(self, core: int, solver: str, limit: float) -> None:
        if self._tried.get(solver, 0) >= limit:
            return
        with ExitStack() as own:
            run = own.enter_context(
                judged_run(solver, self._instance, self._settings, limit, stop=self._stop, solving=True)
            )
            measured = run.measurements()
            entry = {"name": solver} | {key: measured[key] for key in _LOGGED}
            entry |= {"fault": run.verdict.fault} if run.verdict.fault else {}
            self._note(core, entry | ({"objective": run.objective} if run.trace else {}))
            self._used[core] += run.outcome.seconds
            if self._record:
                steps, repetition = list(self._steps), {"repetition": 1}
                self._record(self._describer.described(), steps, solver, measured | repetition)
            with self._lock:
                self._tried[solver] = run.stopped_at
                if self._answered_at is not None:
                    return
                if self._best is None or self._merit(run) >= self._merit(self._best[1]):
                    self._kept.close()
                    self._kept.push(own.pop_all())
                    self._best = solver, run
                    if self._settles(run):
                        self._answered_at = self._used[core]
                        self._stop.set()

    def _settles(self, run: Judged) -> bool:
        """A heuristic that ends well has proved nothing about its solution."""
        unproved = "maximize" in self._settings and run.trace and not run.verdict.answer.startswith(OPTIMAL)
        return run.verdict.status == "ok" and not unproved

    def _merit(self, run: Judged) -> tuple[float, bool]:
        """A solution in hand outranks a claim that there is none, or no better one."""
        value = (run.objective if run.maximize else -run.objective) if run.trace else -math.inf
        if self._settles(run) and run.verdict.answer != UNSATISFIABLE:
            value = value + 1e-6 * abs(value) if run.trace else math.inf  # another's log may have rounded up
        return value, run.verdict.status == "ok"

    def _note(self, core: int, entry: dict[str, Any]) -> None:
        self._log.append(entry | ({"core": core + 1} if len(self._used) > 1 else {}))
