"""HiGHS, which gives a `Model status` for an LP, and a `Status` in the report of a MIP."""

from selector.programs.verdicts.base import (
    OPTIMAL,
    UNBOUNDED,
    UNSATISFIABLE,
    Printout,
    Verdict,
    answered,
    gave_up,
)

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
    if said in _ANSWERS:
        return answered(_ANSWERS[said])
    return gave_up(said, any_exit=bool(said))  # a limit makes it exit with 1
