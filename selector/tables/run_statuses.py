"""How people and their scripts write down the end of a run."""

import math
import re

from selector.scenario.runs import CRASH, MEMOUT, NOT_APPLICABLE, OK, OTHER, TIMEOUT
from selector.tables.numbers import MISSING, PLAIN

_SPELLINGS = {
    OK: """ok okay solved success successful succeeded done complete completed finished pass passed correct true yes y
        sat unsat satisfiable unsatisfiable ssatisfiable sunsatisfiable optimal opt optimum optimumfound infeasible
        feasible unsolvable satverified unsatverified verifiedsat verifiedunsat""",
    TIMEOUT: """timeout timeouts timedout to tout tmo tle tl time timelimit timelimitexceeded timelimitreached oot
        outoftime cutoff cputimeout walltimeout dnf didnotfinish censored unsolved notsolved false no n""",
    MEMOUT: """memout mo mem memory oom outofmemory outofmem memoryout memlimit memorylimit memorylimitexceeded mle ml
        badalloc oomkilled memoryerror""",
    NOT_APPLICABLE: "notapplicable unsupported notsupported",
    CRASH: """crash crashed segfault segv sigsegv segmentationfault sigabrt abort aborted error err fail failed failure
        exception runtimeerror re killed sigkill coredump coredumped nodefail""",
    OTHER: "other unknown sunknown indet indeterminate wrong incorrect invalid cancelled canceled skipped x",
}
_STATUSES = {word: status for status, words in _SPELLINGS.items() for word in words.split()}
SECONDS = {
    unit: seconds
    for seconds, units in {
        1e-9: "ns",
        1e-6: "us µs μs",
        1e-3: "ms msec millis milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "m min mins minute minutes",
        3600.0: "h hr hrs hour hours",
    }.items()
    for unit in units.split()
}
_WITH_UNIT = re.compile(rf"({PLAIN}) ?([a-zµμ]*)\.?")
_CLOCKS = (
    re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)"),  # Slurm
    re.compile(r"()()(\d+):([0-5]\d\.\d+)"),  # GNU time. Without a fraction, 1:30 might be hours and minutes.
    re.compile(r"()(?:(\d+)h ?)?(\d+)m(?:in)? ?(\d+(?:\.\d+)?)s"),  # a shell's time
)


def status_of(text: str) -> int | None:
    """None for a word that is not known. A remark in brackets is ignored."""
    return _STATUSES.get(re.sub(r"\(.*\)|[\W_]", "", text.casefold()))


def seconds_of(text: str, unit: float = 1.0) -> float | None:
    """`unit` is the seconds that a bare 1 stands for."""
    if number := _WITH_UNIT.fullmatch(text):
        scale = SECONDS.get(number[2]) if number[2] else unit
        return None if scale is None else float(number[1]) * scale
    for clock in _CLOCKS:
        if parts := clock.fullmatch(text):
            return sum(
                float(part or 0) * s for part, s in zip(parts.groups(), (86400, 3600, 60, 1), strict=True)
            )
    return None


def time_cell(text: str, unit: float = 1.0) -> tuple[float, int] | None:
    """The seconds and status of a cell that is no plain number."""
    if (seconds := seconds_of(text.lstrip("< "), unit)) is not None:
        return seconds, OK
    if (seconds := seconds_of(text.lstrip(">=≥ ").rstrip("+"), unit)) is not None and text[0] != "=":
        return seconds, TIMEOUT
    if text.lstrip("+") in ("inf", "infinity", "∞"):
        return math.nan, TIMEOUT
    return _failure(text)


def quality_cell(text: str) -> tuple[float, int] | None:
    """The value and status of a cell that is no plain number. 85% is 0.85."""
    if percent := re.fullmatch(rf"({PLAIN}) ?%", text):
        return float(percent[1]) / 100, OK
    if text.lstrip("+-") in ("inf", "infinity", "∞"):
        return math.nan, OTHER
    return _failure(text)


def _failure(text: str) -> tuple[float, int] | None:
    status = OTHER if text in MISSING else status_of(text)
    return None if status is None or status == OK else (math.nan, status)
