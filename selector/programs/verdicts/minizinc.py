"""MiniZinc and FlatZinc: a line of dashes ends a solution, and one of equals signs says that the search is complete."""

import re
from contextlib import suppress

from selector.programs.verdicts.base import (
    NUMBER,
    OPTIMAL,
    SATISFIABLE,
    UNBOUNDED,
    UNSATISFIABLE,
    Printout,
    Verdict,
    answered,
    failed,
    gave_up,
)

SUFFIXES = (".mzn", ".dzn", ".fzn")
OBJECTIVE = rf'_objective = ({NUMBER});|.*"_objective" ?: ({NUMBER})'  # which --output-objective adds
_ANSWERS = {
    "UNSATISFIABLE": UNSATISFIABLE,
    "UNBOUNDED": UNBOUNDED,
    "UNSATorUNBOUNDED": "",
    "UNSAT_OR_UNBOUNDED": "",
    "OPTIMAL_SOLUTION": OPTIMAL,
    "ALL_SOLUTIONS": SATISFIABLE,
}


def read(run: Printout) -> Verdict | None:
    said = run.last(r"=====(UNSATISFIABLE|UNBOUNDED|UNSATorUNBOUNDED|UNKNOWN|ERROR)===== *$")
    found = run.lines(r'-{10} *$|\{"type": ?"solution"')
    if not (said or run.is_of("minizinc|fzn-.*") or (found and run.suffix in SUFFIXES)):
        return None
    said = said or run.last(r'\{"type": ?"status", ?"status": ?"(\w+)"')
    if said in _ANSWERS:
        return answered(_ANSWERS[said])
    if said == "ERROR":
        return failed(said)
    if not found:
        return gave_up(said)
    if not goal(run):
        return answered(SATISFIABLE)
    return answered(OPTIMAL) if run.lines(r"={10} *$") else gave_up("a solution that is not proved optimal")


def goal(run: Printout) -> str:
    """minimize, maximize or empty. Only the model tells, which is the problem or is named beside its data."""
    for path in (run.problem, *(run.directory / text for text in run.command.mentions())):
        if path.suffix in (".mzn", ".fzn"):
            with suppress(OSError):
                code = re.sub(rb'(?s)"(?:\\.|[^"\\\n])*"|%[^\n]*|/\*.*?\*/', b" ", path.read_bytes())
                if found := re.search(rb"\b(?:minimize|maximize)\b", code):
                    return found[0].decode()
    return ""
