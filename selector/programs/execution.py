"""Following a schedule for real."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO

from selector.programs.commands import split_command
from selector.programs.feature_steps import Describer
from selector.programs.instance import Instance
from selector.programs.judging import judged_run
from selector.scenario.runs import Settings
from selector.scenario.schedule import Entry

_LOGGED = ("seconds", "status", "cpu_seconds", "wall_seconds")


class Execution:
    """All steps and runs share one cutoff."""

    def __init__(self, instance: Instance, settings: Settings, layout: Mapping[str, Any]) -> None:
        self._instance, self._settings = instance, settings
        self._describer = Describer(instance, settings, layout)
        self._log: list[dict[str, Any]] = []
        self._last: dict[str, Any] = {"name": "", "solved": False, "status": "timeout", "exit_code": None}
        self._ended: set[str] = set()  # those that more time would not help
        self._output: BinaryIO | None = None
        self._files: list[str] = []

    def follow(
        self, plan: Callable[[Instance], tuple[Sequence[Entry], Sequence[str]]]
    ) -> tuple[str, dict[str, Any], str | BinaryIO]:
        """An entry depends only on the steps before it, so planning again after a step keeps what was done."""
        (schedule, ranked), done = plan(self._describer.described()), 0
        while done < len(schedule) and self._goes_on():
            entry, done = schedule[done], done + 1
            if isinstance(entry, str):
                self._step(entry)
                schedule, ranked = plan(self._describer.described())
            else:
                self._run(entry.solver, entry.seconds if done < len(schedule) else self._left)
        # A failure leaves time that the schedule had given away.
        for solver in ranked:
            if self._goes_on():
                self._run(solver, self._left)
        measured = {name: self._last[name] for name in ("solved", "status", "exit_code")}
        measured |= {"seconds": self._settings["cutoff"] - self._left, "log": self._log}
        measured |= {"files": self._files} if self._files else {}
        return self._last["name"] or ranked[0], measured, self._output or ""

    @property
    def _left(self) -> float:
        return max(self._settings["cutoff"] - sum(entry["seconds"] for entry in self._log), 0.0)

    def _goes_on(self) -> bool:
        return not self._last["solved"] and self._left > 1e-6

    def _step(self, name: str) -> None:
        step = self._describer.step(name, self._left)
        self._log.append({"name": name, "seconds": step.seconds, "status": step.failure or "ok"})

    def _run(self, solver: str, seconds: float) -> None:
        if solver in self._ended:
            return
        limit = max(min(seconds, self._left), 1e-6)
        with judged_run(solver, self._instance, self._settings, limit, whole_output=True) as run:
            self._last = last = {"name": solver} | run.measurements()
            if last["solved"]:
                self._output, self._files = run.outcome.output.open("rb"), run.place.hand_over()
        told_when_to_stop = split_command(self._settings["solvers"][solver], solver).uses("cutoff")
        if last["status"] != "timeout" and not (last["status"] == "gave_up" and told_when_to_stop):
            self._ended.add(solver)
        self._log.append({key: last[key] for key in ("name", *_LOGGED, *["fault"] * bool(last["fault"]))})
