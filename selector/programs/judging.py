"""One solver's run on one problem, and whether it gave an answer. `label`, `evaluate` and `solve` all judge here."""

import json
import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from selector.common.errors import InputError
from selector.programs.commands import Command, split_command
from selector.programs.instance import Instance
from selector.programs.objectives import Trace, by_convention, by_pattern, maximises
from selector.programs.process import Outcome, run_command
from selector.programs.run_settings import OK_EXIT_CODES, WITHHELD, for_solver, placeholder_values
from selector.programs.sat_model import model_fault, printed_model
from selector.programs.verdicts import verdict_of
from selector.programs.verdicts.base import (
    SATISFIABLE,
    UNBOUNDED,
    UNSATISFIABLE,
    Printout,
    Verdict,
    answered,
    suffix_of,
)
from selector.programs.verdicts.sat import BY_EXIT_CODE
from selector.programs.workspace import Workspace, workspace
from selector.scenario.runs import Settings

_READ_AT_EACH_END = 2**22
_KEPT_FOR_A_MODEL = 2**28
_LEAST_TIME_TO_CHECK = 60
_LEAST_OVERTIME = 0.5
_OPTIMISED = (".mps", ".lp", ".wcnf", ".opb", ".pb", ".wbo", ".mzn", ".dzn", ".fzn")


@dataclass(frozen=True)
class Judged:
    """`checked` says that the answer was proved: by its model, or by the user's own check."""

    outcome: Outcome
    verdict: Verdict
    checked: bool
    place: Workspace
    trace: Trace
    maximize: bool
    stopped_at: float = math.inf
    """Its limit, or infinity where more time would not help."""

    @property
    def objective(self) -> float:
        return self.trace[-1][1] if self.trace else math.nan

    def measurements(self) -> dict[str, Any]:
        outcome, verdict = self.outcome, self.verdict
        return {
            "seconds": float(outcome.seconds),
            "solved": verdict.status == "ok",
            "status": verdict.status,
            "exit_code": outcome.exit_code,
            "megabytes": outcome.megabytes,
            "fault": verdict.fault,
            "cpu_seconds": outcome.cpu_seconds,
            "wall_seconds": outcome.wall_seconds,
            "answer": verdict.answer,
            "checked": self.checked,
            "objective": self.objective,
            "maximize": self.maximize,
            "trace": json.dumps(self.trace),
            "stopped_at": self.stopped_at,
            "replaced_seconds": 0.0,
        }


@contextmanager
def judged_run(
    solver: str,
    instance: Instance,
    settings: Settings,
    seconds: float,
    *,
    stop: threading.Event | None = None,
    solving: bool = False,
) -> Iterator[Judged]:
    """What it printed and wrote is there until the block ends."""
    command = split_command(settings["solvers"][solver], solver)
    check, pattern = (for_solver(settings, option, solver) for option in ("check", "success"))
    checks = [split_command(check, "--check")] if check and check is not WITHHELD else []
    values = placeholder_values(instance.path, settings, seconds)
    kept = math.inf if solving or check or pattern or "maximize" in settings else _KEPT_FOR_A_MODEL
    options = {"cutoff": seconds, "megabytes": settings["memory"], "stop": stop, "kept": kept}
    if "maximize" in settings or suffix_of(instance.path) in _OPTIMISED:
        options["terminal"] = not command.program.startswith(("clingo", "clasp"))  # which might add colours
        if command.uses("cutoff"):  # it will stop by itself, and needs a moment to write its solution
            told = float(str(values["cutoff"]))
            options["overtime"] = told - seconds + max(_LEAST_OVERTIME, told / 20)
    with workspace(instance.directory, [command, *checks], instance.path) as place:
        outcome = run_command(command, values, place, **options)
        try:
            run = _as_printed(command, outcome, place, instance.path, settings)
        except InputError as error:
            if not solving:
                raise
            # Another solver's solution matters more.
            run = Judged(outcome, Verdict("gave_up", fault=str(error).rstrip(".")), False, place, [], False)
        if checks and (run.verdict.status == "ok" or run.trace):
            limit = max(_LEAST_TIME_TO_CHECK, 10 * settings["cutoff"])
            values |= {"output": outcome.output}
            checking = run_command(checks[0], values, place, cutoff=limit, stop=stop, kept=0, output="check")
            run = replace(run, checked=checking.ending == "exit" and checking.exit_code == 0)
            if not run.checked:
                cause = checking.explanation.removeprefix("crash with ")
                # One that was stopped may just not have written its solution yet.
                status = "wrong" if outcome.ending == "exit" else outcome.ending
                fault = f"--check did not accept its answer: {cause}"
                run = replace(run, verdict=replace(run.verdict, status=status, fault=fault), trace=[])
        if run.verdict.status == "timeout" or (run.verdict.status == "gave_up" and command.uses("cutoff")):
            run = replace(run, stopped_at=float(seconds))
            if "limit" in settings and seconds < settings["cutoff"]:  # keeping to it is nothing to warn of
                run = replace(run, verdict=replace(run.verdict, fault=""))
        yield run


def _as_printed(
    command: Command, outcome: Outcome, place: Workspace, problem: Path, settings: Settings
) -> Judged:
    printout = Printout(_both_ends(outcome.output), outcome.exit_code, command, problem, place.directory)
    read, verdict, checked = verdict_of(printout), Verdict(outcome.ending), False
    if outcome.ending == "exit":
        claimed = claimed_verdict(read, outcome, settings, for_solver(settings, "success", command.name))
        verdict, checked = _proved(claimed, outcome, problem)
    if verdict.status in ("crash", "wrong") or verdict.answer in (UNSATISFIABLE, UNBOUNDED):
        return Judged(outcome, verdict, checked, place, [], False)
    trace, maximize = _objective(printout, outcome, read or verdict, settings)
    if trace:
        verdict = replace(verdict, fault="")  # a solution that is not proved optimal is nothing to warn of
    elif verdict == answered("") and for_solver(settings, "objective", command.name):
        verdict = Verdict("gave_up", fault="no answer (nothing that it printed matches --objective)")
    return Judged(outcome, verdict, checked, place, trace, maximize)


def _objective(run: Printout, outcome: Outcome, read: Verdict, settings: Settings) -> tuple[Trace, bool]:
    """A solver's own --objective goes before its field's convention, and that before the one for all."""
    maximize = settings["maximize"] if "maximize" in settings else bool(read.objective) and maximises(run)
    has_own, pattern = (
        run.command.name in settings.get("objective", ()),
        for_solver(settings, "objective", run.command.name),
    )
    trace = [] if has_own else by_convention(outcome, read, maximize)
    return trace or (by_pattern(run, outcome, pattern) if pattern else []), maximize


def claimed_verdict(
    read: Verdict | None, outcome: Outcome, settings: Settings, pattern: str | None
) -> Verdict:
    code, usual = outcome.exit_code, tuple(settings["ok_codes"]) == OK_EXIT_CODES
    verdict = read or answered(BY_EXIT_CODE.get(code, "") if usual else "")
    # The user's own exit codes outrank a field's, but make no success of what says that it is none.
    excused = verdict.any_exit and code >= 0 and (usual or verdict.status != "ok")
    if code not in settings["ok_codes"] and not excused:
        said = verdict.status == "gave_up" and code == 15  # CryptoMiniSat's code for that
        return verdict if said else Verdict("crash", fault=outcome.explanation)
    if pattern is None:
        return verdict
    if not (_holds(outcome.output, pattern) or re.search(pattern, outcome.errors, re.M)):
        return Verdict("gave_up", fault="no answer (nothing that it printed matches --success)")
    return verdict if verdict.status == "ok" or code not in settings["ok_codes"] else answered("")


def _proved(verdict: Verdict, outcome: Outcome, problem: Path) -> tuple[Verdict, bool]:
    """Against what the problem's own file says."""
    if verdict.status != "ok" or verdict.answer not in (SATISFIABLE, UNSATISFIABLE):
        return verdict, False
    fault = None
    if problem.suffix.lower() == ".smt2":
        stated = re.findall(r"^\s*\(set-info\s+:status\s+(sat|unsat)\s*\)", _both_ends(problem), re.M)
        if len(stated) == 1:
            fault = f"the problem's :status is {stated[0]}" * (not verdict.answer.startswith(stated[0]))
    elif (
        verdict.answer == SATISFIABLE
        and not outcome.cut
        and (model := printed_model(outcome.output)) is not None
    ):
        fault = model_fault(model, problem)
    return (replace(verdict, status="wrong", fault=fault) if fault else verdict), fault == ""


def _both_ends(path: Path) -> str:
    """Whole lines only, since a part of one could pass for a verdict."""
    with path.open("rb") as file:
        if path.stat().st_size <= 2 * _READ_AT_EACH_END:
            content = file.read()
        else:
            content = b"".join(file.read(_READ_AT_EACH_END).rpartition(b"\n")[:2])
            file.seek(-_READ_AT_EACH_END, 2)
            content += file.read().partition(b"\n")[2]
    return content.decode(errors="replace").replace("\r\n", "\n")


def _holds(path: Path, pattern: str) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        while block := file.read(_READ_AT_EACH_END) + file.readline(_READ_AT_EACH_END):
            if re.search(pattern, block, re.M):
                return True
    return False
