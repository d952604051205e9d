"""SMT-LIB: each `check-sat` gets sat, unsat or unknown."""

import hashlib

from selector.programs.verdicts import sat
from selector.programs.verdicts.base import SATISFIABLE, UNSATISFIABLE, Printout, Verdict, failed, gave_up

_PROGRAMS = "z3|cvc|yices|yices[-_]smt2|mathsat|bitwuzla|boolector|opensmt|verit|stp"


def read(run: Printout) -> Verdict | None:
    said = [line.strip() for line in run.lines(r"(?:(?:un)?sat|unknown|timeout|memout) *$|\(error .*")]
    answers = [line for line in said if line in ("sat", "unsat")]
    if not said:
        return (sat.read(run) or gave_up()) if run.is_of(_PROGRAMS) and not run.exit_code else None
    if not (run.suffix.startswith(".smt") or run.is_of(_PROGRAMS) or run.text.lstrip().startswith(said[0])):
        return None  # a word in the log of some other program
    if undecided := [line for line in said if line in ("unknown", "timeout", "memout")]:
        return gave_up(undecided[0])
    # After an error z3 goes on without the faulty assertion. A later one, as from get-model after unsat, is harmless.
    if not answers or said[: len(answers)] != answers:
        return failed(next(line for line in said if line not in answers))
    answer = SATISFIABLE if answers == ["sat"] else UNSATISFIABLE
    if len(answers) > 1:
        answer = "sequence " + hashlib.sha256(" ".join(answers).encode()).hexdigest()[:8]
    return Verdict("ok", answer, any_exit=run.exit_code == 1 and len(said) > len(answers))
