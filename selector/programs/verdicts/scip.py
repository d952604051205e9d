"""SCIP, which exits with 0 also when it could not read the problem."""

from selector.programs.verdicts.base import (
    OPTIMAL,
    UNBOUNDED,
    UNSATISFIABLE,
    Printout,
    Verdict,
    answered,
    failed,
    gave_up,
)

_ANSWERS = {
    "optimal solution found": OPTIMAL,
    "gap limit reached": OPTIMAL,  # as the other solvers call it
    "infeasible": UNSATISFIABLE,
    "unbounded": UNBOUNDED,
    "infeasible or unbounded": "",
}


def read(run: Printout) -> Verdict | None:
    if not (run.is_of("scip") or run.lines(r"SCIP version \d|SCIP Status +:")):
        return None
    if errors := run.lines(r"error reading file.*|file <.*> not found|command <.*> not available"):
        return failed(errors[0])
    said = run.last(r"SCIP Status +: .*\[(.+)\]")
    return answered(_ANSWERS[said]) if said in _ANSWERS else gave_up(said)
