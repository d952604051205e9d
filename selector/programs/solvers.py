"""Solvers that are command lines, and the measure of their runs."""

import math
import shlex
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.common.errors import InputError, flag
from selector.core.contracts import Solvers
from selector.programs.execution import Execution, run_solver
from selector.programs.feature_steps import TEXT
from selector.programs.instance import Instance
from selector.programs.process import OK_EXIT_CODES, parse_command, parse_solver
from selector.scenario.measure import Measure, PenalisedTime
from selector.scenario.runs import Columns, Settings
from selector.scenario.schedule import Entry

_DEFAULTS: dict[str, Any] = {
    "cutoff": None,
    "memory": None,
    "features": None,
    "picture": None,
    "ok_codes": list(OK_EXIT_CODES),
}


@dataclass(frozen=True)
class TimeWithinCutoff(PenalisedTime):
    def under(self, settings: Settings) -> Measure:
        return PenalisedTime(cutoff=settings.get("cutoff") or math.inf)


class Programs(Solvers):
    options = ("solvers", *_DEFAULTS)
    defining_option = "solvers"
    naming_option = "--solver"

    def spelled(self, text: str) -> str:
        return text.strip()

    def named_in(self, settings: Settings) -> list[str]:
        return list(settings["solvers"])

    def settings(self, given: Settings, stored: Settings) -> Settings:
        settings = _DEFAULTS | {**stored, **given}
        settings["solvers"] = stored.get("solvers", {}) | _commands(given.get("solvers", ()))
        if not settings["solvers"]:
            raise InputError("Say what to run, with --solver 'NAME=COMMAND {problem}'.")
        if settings["cutoff"] is None:
            raise InputError("Say how long a run may take, with --cutoff SECONDS.")
        for limit in ("cutoff", "memory"):
            if not (
                settings[limit] is None
                or (isinstance(settings[limit], int | float) and 0 < settings[limit] < math.inf)
            ):
                raise InputError(f"{flag(limit)} must be a number above 0, not {settings[limit]}.")
        settings["ok_codes"] = np.ravel(settings["ok_codes"]).tolist()
        if not all(isinstance(code, int) for code in settings["ok_codes"]):
            raise InputError("ok_codes must be exit codes, such as [0,1].")
        for step in ("features", "picture"):
            if step in given and (step, given[step]) != ("picture", TEXT):
                parse_command(given[step], name=flag(step))
        return settings if settings["features"] else settings | {"picture": settings["picture"] or TEXT}

    def run(
        self, groups: Sequence[Instance], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        for instance in groups:
            instance.checked_path()
        outcomes = [
            run_solver(solver, instance, settings, settings["cutoff"], stop=stop) for instance in groups
        ]
        return {
            "seconds": np.array([x.seconds for x in outcomes], float),
            "solved": np.array([x.status == "ok" for x in outcomes]),
            "status": np.array([x.status for x in outcomes]),
            "exit_code": np.array([x.exit_code for x in outcomes]),
            "megabytes": np.array([x.peak_megabytes for x in outcomes]),
            "fault": np.array([x.explanation if x.status == "crash" else "" for x in outcomes]),
        }

    def execute(
        self,
        problem: Instance,
        plan: Callable[[Any], tuple[Sequence[Entry], Sequence[str]]],
        settings: Settings,
        layout: Mapping[str, Any],
    ) -> tuple[str, dict[str, Any], str]:
        return Execution(problem, settings, layout.get("feature_names", ())).follow(plan)


def _commands(given: str | Iterable[str] | Mapping[str, str]) -> dict[str, str]:
    if isinstance(given, Mapping):
        parsed = [parse_command(text, name=name) for name, text in given.items()]
    else:
        parsed = [parse_solver(text) for text in ([given] if isinstance(given, str) else given)]
    commands: dict[str, str] = {}
    for command in parsed:
        if commands.setdefault(command.name, shlex.join(command.words)) != shlex.join(command.words):
            raise InputError(f"Two solvers are called {command.name}. Give each its own name.")
    return commands
