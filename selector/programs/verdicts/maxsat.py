"""MaxSAT and pseudo-Boolean optimisation: `o` lines give costs, and only `s OPTIMUM FOUND` proves the last."""

from selector.formats.recognising import format_of
from selector.programs.verdicts.base import OPTIMAL, Printout, Verdict, answered, gave_up

OBJECTIVE = r"o +([-+]?\d+) *$"


def read(run: Printout) -> Verdict | None:
    said, cost = run.last(r"s +([A-Z][A-Z _]+) *$"), run.last(r"o +(-?\d+) *$")
    if said in ("OPTIMUM FOUND", "OPTIMUM", "OPTIMAL"):
        return answered(f"{OPTIMAL} {cost}".strip())
    optimises = run.suffix in (".wcnf", ".wbo") or (
        cost and (said or run.suffix in (".opb", ".pb") or format_of(run.problem).name == "cnf")
    )
    if optimises and (
        said == "SATISFIABLE" or (cost and said in ("", "UNKNOWN")) or (not said and run.exit_code == 10)
    ):
        return gave_up("a solution that is not proved optimal")
    return None
