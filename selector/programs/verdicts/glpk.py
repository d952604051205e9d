"""GLPK's glpsol, which reports each phase in capitals. The last counts, since a MIP's relaxation comes first."""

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

OBJECTIVE = (
    rf"(?:\+ *\d+: (?:mip =|>>>>>)|Solution found by heuristic:|Objective value =) +({NUMBER})"
    rf"|[*# ] *\d+: obj = +(?P<linear>{NUMBER})"
)
_PHASES = (
    r"[A-Z ]*(?:OPTIMAL|HAS)[A-Z ]* SOLUTION[A-Z ]*$|[A-Z ]+; SEARCH TERMINATED|Integer optimization begins"
)


def read(run: Printout) -> Verdict | None:
    if not (run.is_of("glpsol") or run.lines(r"GLPSOL(?:--|: )GLPK")):
        return None
    said = run.last(_PHASES)
    if "OPTIMAL" in said or "GAP TOLERANCE REACHED" in said:
        return answered(OPTIMAL if "OPTIMAL" in said else SATISFIABLE)
    if "NO DUAL FEASIBLE" in said:
        return answered("")
    if "UNBOUNDED" in said:
        return answered(UNBOUNDED)
    return answered(UNSATISFIABLE) if "HAS NO" in said else gave_up(said)
