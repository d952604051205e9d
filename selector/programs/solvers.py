"""Solvers that are command lines, and the measure of their runs."""

import math
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from selector.common.errors import InputError
from selector.core.contracts import Growth, Solvers
from selector.programs import contradictions, growing
from selector.programs.execution import Execution
from selector.programs.instance import Instance
from selector.programs.judging import judged_run
from selector.programs.settings import (
    OK_EXIT_CODES,
    OPTIONS,
    WITHHELD,
    commands_of,
    merged,
    wanted_commands,
    without_commands,
)
from selector.programs.trust import require_trust
from selector.scenario.measure import Measure, PenalisedTime
from selector.scenario.runs import Columns, Settings
from selector.scenario.schedule import Entry


@dataclass(frozen=True)
class TimeWithinCutoff(PenalisedTime):
    def under(self, settings: Settings) -> Measure:
        return PenalisedTime(cutoff=settings.get("cutoff") or math.inf)


class Programs(Solvers):
    options = OPTIONS
    incidental = ("seed", "origin", "files")
    defining_option = "solvers"
    options_by_solver = ("check", "success")
    naming_option = "--solver"

    def spelled(self, text: str) -> str:
        return text.strip()

    def named_in(self, settings: Settings) -> list[str]:
        return list(settings["solvers"])

    def settings(self, given: Settings, stored: Settings) -> Settings:
        return merged(given, stored)

    def shareable(self, settings: Settings) -> Settings:
        return without_commands(settings)

    def admit(
        self, settings: Settings, given: Settings, solvers: Sequence[str], *, describing: bool, trust: bool
    ) -> None:
        lacking = [
            name for name, x in wanted_commands(settings, solvers, describing).items() if x is WITHHELD
        ]
        if needed := [name for name in lacking if not name.startswith("--check")]:
            parts = (name.partition(" ") for name in needed)
            options = " ".join(
                f"{flag} '{name}{'=' * bool(name)}COMMAND {{problem}}'" for flag, _, name in parts
            )
            raise InputError(
                f"A model holds no commands, and yours for this one are not on this machine. Add {options}."
            )
        if not trust:
            require_trust(commands_of(settings, solvers, describing), settings, given)
        if lacking:
            warnings.warn(
                "The model's maker checked the answers. To do so too, add --check COMMAND.", stacklevel=2
            )

    def grown(self, settings: Settings, growth: Growth) -> Settings:
        return growing.grown(settings, growth)

    def reconciled(self, runs: Mapping[str, Columns], settings: Settings) -> Mapping[str, Columns]:
        return contradictions.reconciled(runs, tuple(settings["ok_codes"]) == OK_EXIT_CODES)

    def run(
        self, groups: Sequence[Instance], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        rows = []
        for instance in groups:
            instance.checked_path()
            with judged_run(solver, instance, settings, settings["cutoff"], stop=stop) as run:
                rows.append(run.measurements())
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def execute(
        self,
        problem: Instance,
        plan: Callable[[Any], tuple[Sequence[Entry], Sequence[str]]],
        settings: Settings,
        layout: Mapping[str, Any],
    ) -> tuple[str, dict[str, Any], str | BinaryIO]:
        return Execution(problem, settings, layout).follow(plan)
