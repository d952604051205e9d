"""Solvers that are command lines."""

import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from selector.common.errors import InputError
from selector.core.contracts import Growth, Solvers
from selector.programs import contradictions, growing
from selector.programs.execution import Execution, Plan, Record
from selector.programs.instance import Instance
from selector.programs.judging import judged_run
from selector.programs.measures import mostly_unproved
from selector.programs.run_settings import (
    BY_SOLVER,
    OK_EXIT_CODES,
    OPTIONS,
    STEPS,
    WITHHELD,
    commands_of,
    merged,
    wanted_commands,
    without_commands,
)
from selector.programs.trust import require_trust
from selector.scenario.runs import Columns, Settings


class Programs(Solvers):
    options = OPTIONS
    incidental = ("seed", "origin", "files", "mostly_unproved", "partial")
    stops_early, describing_options = True, STEPS
    defining_option = "solvers"
    options_by_solver = (*BY_SOLVER, "maximize", "repeats")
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
        return contradictions.reconciled(
            runs, tuple(settings["ok_codes"]) == OK_EXIT_CODES, settings["cutoff"]
        )

    def concluded(self, settings: Settings, runs: Iterable[Sequence[Columns]]) -> Settings:
        rest = {name: value for name, value in settings.items() if name != "mostly_unproved"}
        return rest | {"mostly_unproved": True} if mostly_unproved(runs) else rest

    def run(
        self, groups: Sequence[Instance], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        rows = []
        for instance in groups:
            instance.checked_path()
            limit = settings.get("limit", settings["cutoff"])
            with judged_run(solver, instance, settings, limit, stop=stop) as run:
                rows.append(run.measurements() | {"repetition": settings.get("repetition", 0) + 1})
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def execute(
        self,
        problem: Instance,
        plan: Plan,
        settings: Settings,
        layout: Mapping[str, Any],
        record: Record | None = None,
    ) -> tuple[str, dict[str, Any], str | BinaryIO]:
        return Execution(problem, settings, layout, plan, record).follow()
