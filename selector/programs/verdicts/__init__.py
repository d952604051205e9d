"""Reading a verdict as each field reports it. A reader gives None for a printout that is not of its field."""

from dataclasses import replace

from selector.programs.verdicts import (
    asp,
    cbc,
    downward,
    glpk,
    highs,
    maxsat,
    minizinc,
    qbf,
    sat,
    scip,
    smtlib,
)
from selector.programs.verdicts.base import Printout, Verdict

# What may run another solver, and show its log, comes before that solver.
_READERS = (minizinc, downward, asp, maxsat, qbf, cbc, glpk, highs, scip, smtlib, sat)
_OBJECTIVES = {reader: reader.OBJECTIVE for reader in (minizinc, downward, asp, maxsat, glpk, highs, scip)}


def verdict_of(printout: Printout) -> Verdict | None:
    for reader in _READERS:
        if verdict := reader.read(printout):
            return replace(verdict, objective=_OBJECTIVES.get(reader, verdict.objective))
    return None
