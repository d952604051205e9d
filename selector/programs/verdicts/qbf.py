"""QDIMACS output: `s cnf 1` is true, 0 false and -1 undecided. Otherwise QBF solvers report as SAT solvers do."""

from selector.programs.verdicts import sat
from selector.programs.verdicts.base import SATISFIABLE, UNSATISFIABLE, Printout, Verdict, gave_up

_PROGRAMS = "depqbf|caqe|rareqs|qute|quabs|qfun"


def read(run: Printout) -> Verdict | None:
    if said := run.last(r"s cnf (-1|0|1)\b"):
        return (
            gave_up("s cnf -1")
            if said == "-1"
            else sat.agreeing(run, SATISFIABLE if said == "1" else UNSATISFIABLE)
        )
    if run.is_of(_PROGRAMS) and run.exit_code not in sat.BY_EXIT_CODE:
        return sat.read(run) or gave_up()
    return None
