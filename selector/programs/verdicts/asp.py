"""clingo and clasp. Their exit code adds 10 for a model, 20 for an exhausted search, and 1 for an interruption."""

from selector.programs.verdicts import sat
from selector.programs.verdicts.base import (
    OPTIMAL,
    SATISFIABLE,
    UNSATISFIABLE,
    Printout,
    Verdict,
    answered,
    gave_up,
)

OBJECTIVE = r"(?:o|Optimization ?:|COST) (-?\d+) *$"  # costs of several levels are no single number
_OUT_OF_MEMORY = 33


def read(run: Printout) -> Verdict | None:
    if not (
        run.is_of("clingo|clasp|clingcon")
        or run.lines(r'(?:[c%] | *"Solver": ")?(?:py)?(?:clingo|clasp) version')
    ):
        return None
    if run.exit_code == _OUT_OF_MEMORY:
        return Verdict("memout", any_exit=True)
    said = run.last(r'(?:s | *"Result": ")?((?:UN)?SATISFIABLE|OPTIMUM FOUND|UNKNOWN)(?:",?)? *$')
    costs = run.lines(r'(?:o |Optimization ?: |COST )-?\d| *"Costs":')
    answer = sat.BY_EXIT_CODE.get(run.exit_code & ~1)
    if said == "OPTIMUM FOUND" or (costs and run.exit_code == 30):
        # Only a MaxSAT cost is compared: another grounding of a logic program may have other levels.
        return answered(" ".join([OPTIMAL, *run.lines(r"o (-?\d+) *$")[-1:]]))
    if said == "UNKNOWN" or not (said or answer):
        return gave_up(said, any_exit=run.exit_code == 1)
    if said == "UNSATISFIABLE" or answer == UNSATISFIABLE:
        return answered(UNSATISFIABLE)
    if costs or run.exit_code & 1 or run.lines(r"(?:[c%] )? *Optimum +: unknown"):
        return gave_up("a model, but the search was cut short", any_exit=True)
    return answered(SATISFIABLE)
