"""Following a schedule for real."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from selector.common.errors import InputError
from selector.programs.feature_steps import Step, run_step, step_names, with_steps
from selector.programs.instance import Instance
from selector.programs.process import Outcome, parse_command, run_command
from selector.scenario.runs import Settings
from selector.scenario.schedule import Entry

_LONGEST_ANSWER = 2**30


def run_solver(
    solver: str,
    instance: Instance,
    settings: Settings,
    seconds: float,
    *,
    stop: threading.Event | None = None,
    kept_output: int = 0,
) -> Outcome:
    if solver not in settings["solvers"]:
        raise InputError(f"There is no command for {solver}. Add --solver '{solver}=COMMAND {{problem}}'.")
    return run_command(
        parse_command(settings["solvers"][solver], name=solver, check=False),
        instance.path,
        cutoff=seconds,
        megabytes=settings["memory"],
        stop=stop,
        ok_codes=settings["ok_codes"],
        output="capture",
        capture_limit=kept_output,
        directory=instance.directory,
    )


class Execution:
    """All steps and runs share one cutoff."""

    def __init__(self, instance: Instance, settings: Settings, feature_names: Sequence[str]) -> None:
        self._instance, self._settings, self._feature_names = instance, settings, feature_names
        self._steps = dict.fromkeys(step_names(settings), Step())
        self._log: list[dict[str, Any]] = []
        self._last: tuple[str, Outcome] | None = None

    def follow(
        self, plan: Callable[[Instance], tuple[Sequence[Entry], Sequence[str]]]
    ) -> tuple[str, dict[str, Any], str]:
        """An entry depends only on the steps before it, so planning again after a step keeps what was done."""
        schedule, ranked = plan(self._described())
        while len(self._log) < len(schedule) and self._goes_on():
            if isinstance(entry := schedule[len(self._log)], str):
                self._step(entry)
                schedule, ranked = plan(self._described())
            else:
                self._run(entry.solver, entry.seconds if len(self._log) + 1 < len(schedule) else self._left)
        # A crash leaves time that the schedule had given away.
        ended = {entry["name"] for entry in self._log if entry["status"] in ("crash", "memout")}
        for solver in ranked:
            if solver not in ended and self._goes_on():
                self._run(solver, self._left)
        solver, outcome = self._last or (ranked[0], None)
        measured = {"solved": self._solved, "seconds": self._settings["cutoff"] - self._left}
        measured |= {
            "status": outcome.status if outcome else "timeout",
            "exit_code": outcome and outcome.exit_code,
        }
        answer = outcome.output.decode(errors="replace") if outcome and self._solved else ""
        return solver, measured | {"log": self._log}, answer

    @property
    def _left(self) -> float:
        return max(self._settings["cutoff"] - sum(entry["seconds"] for entry in self._log), 0.0)

    @property
    def _solved(self) -> bool:
        return self._last is not None and self._last[1].status == "ok"

    def _goes_on(self) -> bool:
        return not self._solved and self._left > 1e-6

    def _described(self) -> Instance:
        return with_steps(self._instance, self._steps, self._feature_names)

    def _step(self, name: str) -> None:
        self._steps[name] = step = run_step(name, self._instance, self._settings, self._left)
        self._log.append({"name": name, "seconds": step.seconds, "status": step.failure or "ok"})

    def _run(self, solver: str, seconds: float) -> None:
        limit = max(min(seconds, self._left), 1e-6)
        outcome = run_solver(solver, self._instance, self._settings, limit, kept_output=_LONGEST_ANSWER)
        self._last = solver, outcome
        entry = {"name": solver, "seconds": outcome.seconds, "status": outcome.status}
        self._log.append(entry | ({"fault": outcome.explanation} if outcome.status == "crash" else {}))
