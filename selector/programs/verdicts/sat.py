"""SAT solvers: the competition's `s` line or MiniSat's bare word, and the exit codes 10 and 20."""

from selector.programs.verdicts.base import SATISFIABLE, UNSATISFIABLE, Printout, Verdict, answered, gave_up

_PROGRAMS = (
    "cadical|kissat|minisat|glucose|cryptominisat|picosat|p?lingeling|treengeling|gimsatul|maplesat|riss"
)
_WORDS = "(?:UN)?SAT(?:ISFIABLE)?|UNKNOWN|INDET(?:ERMINATE)?"
_SUFFIXES = (".cnf", ".dimacs", ".qdimacs")
BY_EXIT_CODE = {10: SATISFIABLE, 20: UNSATISFIABLE, 30: SATISFIABLE}


def read(run: Printout) -> Verdict | None:
    said = run.last(rf"s +({_WORDS}|UNSUPPORTED|TIMEOUT|MEMOUT|ERROR) *$")
    # In the middle of some other program's log, a bare word is no verdict.
    ours = run.suffix in _SUFFIXES or run.is_of(_PROGRAMS) or run.exit_code in BY_EXIT_CODE
    said = said or run.last(rf"({_WORDS}) *$" if ours else rf"({_WORDS})\s*\Z")
    if said in ("SAT", "SATISFIABLE", "UNSAT", "UNSATISFIABLE"):
        return agreeing(run, UNSATISFIABLE if said.startswith("UN") else SATISFIABLE)
    if said:
        return gave_up(said)
    if run.exit_code in BY_EXIT_CODE:
        return None
    # CaDiCaL gives up in a comment.
    said = run.last(r"c (?:UNKNOWN|INDETERMINATE) *$")
    return gave_up(said) if said or run.is_of(_PROGRAMS) else None


def agreeing(run: Printout, answer: str) -> Verdict:
    """A printed answer stands unless the exit code says the opposite."""
    if run.exit_code in BY_EXIT_CODE and (run.exit_code == 20) != (answer == UNSATISFIABLE):
        return Verdict("wrong", answer, f"it printed {answer}, but exited with {run.exit_code}")
    return answered(answer)
