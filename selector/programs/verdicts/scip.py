"""SCIP, which exits with 0 also when it could not read the problem."""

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

# In the log's table, the primal bound comes before the gap.
OBJECTIVE = (
    rf".*\| *({NUMBER}) *\| *(?:[\d.]+%|Inf|Large) *(?:\|[^|\n]*)?$"
    rf"|Primal Bound +: ({NUMBER}) \([1-9]"
)
_ANSWERS = {
    "optimal solution found": OPTIMAL,
    "gap limit reached": SATISFIABLE,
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
