"""HiGHS, which gives a `Model status` for an LP, and a `Status` in the report of a MIP."""

from selector.programs.verdicts.base import (
    NUMBER,
    OPTIMAL,
    SATISFIABLE,
    UNBOUNDED,
    UNSATISFIABLE,
    Printout,
    Verdict,
    answered,
    gave_up,
)

# In the log's table, the best solution follows the share explored and the bound.
OBJECTIVE = (
    rf"(?: [ A-Za-z](?: +\S+){{3}} +[\d.]+% +\S+|  Primal bound) +({NUMBER})(?!\S)"
    rf"|Objective value +: +(?P<linear>{NUMBER})"
)
_USUAL_GAP = 0.01  # percent
_ANSWERS = {
    "Optimal": OPTIMAL,
    "Infeasible": UNSATISFIABLE,
    "Unbounded": UNBOUNDED,
    "Primal infeasible or unbounded": "",
}


def read(run: Printout) -> Verdict | None:
    if not (run.is_of("highs") or run.lines("Running HiGHS ")):
        return None
    said = run.last(r"(?:Model +status +:|  Status  ) *(.+)")
    if said == "Optimal" and float(run.last(r"  Gap +([\d.]+)%") or 0) > _USUAL_GAP:
        return answered(SATISFIABLE)
    if said in _ANSWERS:
        return answered(_ANSWERS[said])
    return gave_up(said, any_exit=bool(said))  # a limit makes it exit with 1
