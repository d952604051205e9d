"""CBC, which exits with 0 whatever happens."""

from dataclasses import replace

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

_OBJECTIVE = (
    rf"Cbc00(?:04|12|16)I Integer solution of (?P<minimised>{NUMBER})|Objective value: +({NUMBER})"
    rf"|Optimal - objective value (?P<linear>{NUMBER})"
)
# It skips a command that it doesn't know, and may still solve: but then not as it was told to.
_ERRORS = (
    r"No match for .* - \? for list.*|There were -?\d+ errors on input"
    r"|\*\* Current model not valid|Unable to open file.*"
)
_ENDINGS = r"Result - .*|Problem is (?:infeasible|unbounded).*|Pre-processing says infeasible.*"
_LINEAR_ENDINGS = r"(?:Optimal|Primal infeasible|Dual infeasible|Stopped).* - objective value.*"


def read(run: Printout) -> Verdict | None:
    if not (run.is_of("cbc") or run.lines("Welcome to the CBC MILP Solver")):
        return None
    # Up to 2.10.8, the search's messages show a maximum negated.
    negates = run.lines(r"Version: 2\.(?:\d\.|10\.[0-8]\b)")
    return replace(
        _verdict(run), objective=_OBJECTIVE if negates else _OBJECTIVE.replace("?P<minimised>", "")
    )


def _verdict(run: Printout) -> Verdict:
    if errors := run.lines(_ERRORS):
        return failed(errors[0])
    ignored = run.last("MAX found after OBJSENSE - Coin ignores")
    if ignored and not any(
        word.lstrip("-").startswith("maxi") or word.lstrip("-") == "max" for word in run.command.words
    ):
        return failed(f"{ignored}; put max before solve")
    said = run.last(_ENDINGS) or run.last(_LINEAR_ENDINGS)
    if "Stopped" in said:
        return gave_up(said)
    if "Optimal" in said:
        return answered(SATISFIABLE if "within gap" in said else OPTIMAL)
    if "infeasible or unbounded" in said:
        return answered("")
    if "unbounded" in said or "Dual infeasible" in said:
        return answered(UNBOUNDED)
    return answered(UNSATISFIABLE) if "infeasible" in said else gave_up(said)
