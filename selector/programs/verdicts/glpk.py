"""GLPK's glpsol, which reports each phase in capitals. The last counts, since a MIP's relaxation comes first."""

from selector.programs.verdicts.base import (
    OPTIMAL,
    UNBOUNDED,
    UNSATISFIABLE,
    Printout,
    Verdict,
    answered,
    gave_up,
)

_PHASES = (
    r"[A-Z ]*(?:OPTIMAL|HAS)[A-Z ]* SOLUTION[A-Z ]*$|[A-Z ]+; SEARCH TERMINATED|Integer optimization begins"
)


def read(run: Printout) -> Verdict | None:
    if not (run.is_of("glpsol") or run.lines(r"GLPSOL(?:--|: )GLPK")):
        return None
    said = run.last(_PHASES)
    if "OPTIMAL" in said or "GAP TOLERANCE REACHED" in said:  # which the other solvers call optimal
        return answered(OPTIMAL)
    if "NO DUAL FEASIBLE" in said:
        return answered("")
    if "UNBOUNDED" in said:
        return answered(UNBOUNDED)
    return answered(UNSATISFIABLE) if "HAS NO" in said else gave_up(said)
