"""Fast Downward, and the planners built on it, whose exit codes 20 and 30 are failures."""

from selector.programs.verdicts.base import SATISFIABLE, UNSATISFIABLE, Printout, Verdict, gave_up

OBJECTIVE = r"(?:\[t=.*\] )?Plan cost: (\d+)"
_PLAN_FOUND = (0, 1, 2, 3)  # after 1 to 3, a limit ended the search for a better one
_UNSOLVABLE = (10, 11)
_OUT_OF_MEMORY = (20, 22, 24)
_GAVE_UP = {
    12: "the search is incomplete",
    13: "no plan within the bound",
    21: "out of time",
    23: "out of time",
}


def read(run: Printout) -> Verdict | None:
    printed = run.last(r"(?:translate|search|validate) exit code: (-?\d+)")
    known = printed or run.is_of(r"(?:fast-)?downward(?:\.py|\.sif)?")
    if not known and not (run.suffix in (".pddl", ".sas") and run.exit_code >= 10):
        return None
    code = int(printed or run.exit_code)  # a script around it may hide the driver's own
    if code in _PLAN_FOUND and run.lines(
        r"(?:\[t=.*\] )?(?:Solution found|Plan length:)|search exit code: [0-3]$"
    ):
        return Verdict("ok", SATISFIABLE, any_exit=run.exit_code == code)
    if code in _UNSOLVABLE:
        return Verdict("ok", UNSATISFIABLE, any_exit=run.exit_code == code)
    if code in _OUT_OF_MEMORY:
        return Verdict("memout", any_exit=True)
    if code in _GAVE_UP or code == 0:
        return gave_up(_GAVE_UP.get(code, ""), any_exit=True)
    return Verdict("crash", fault=f"the planner's exit code {code}", any_exit=True)
