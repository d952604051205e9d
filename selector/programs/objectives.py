"""The values of the solutions that a run reported, each with its time."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress

from selector.common.errors import InputError
from selector.formats.format import first_lines
from selector.formats.recognising import UNREADABLE
from selector.programs.process import Outcome
from selector.programs.verdicts import minizinc
from selector.programs.verdicts.base import OPTIMAL, Printout, Verdict

Trace = list[tuple[float, float]]
"""Seconds and objective, whenever that changed. The last is the run's result."""

_INFINITE = 1e20  # what MIP solvers print while they have no solution
_HEAD = 2**20


def by_convention(outcome: Outcome, verdict: Verdict, maximize: bool) -> Trace:
    """See `Verdict.objective` for the pattern's groups."""
    found, linear = Trace(), Trace()
    for seconds, text in _lines(outcome) if verdict.objective else ():
        for match in re.finditer(rf"^(?:{verdict.objective})", text, re.M):
            value = float(match[match.lastindex or 0])
            if abs(value) < _INFINITE:
                sign = -1 if maximize and match.lastgroup == "minimised" else 1
                (linear if match.lastgroup == "linear" else found).append((seconds, sign * value + 0.0))
    return _changes(found or linear[-1:] * (verdict.answer == OPTIMAL))


def by_pattern(run: Printout, outcome: Outcome, pattern: str) -> Trace:
    """Standard error has no times, and is read only if standard output has no match."""
    found = Trace()
    for lines in (_lines(outcome), [(outcome.seconds, outcome.errors)]):
        for seconds, text in () if found else lines:
            for captured in filter(None, re.findall(pattern, text, re.M)):
                try:
                    value = float(captured.strip().rstrip(".,;"))
                except ValueError:
                    if not re.search(r"\d", captured):  # such as "none", before the first solution
                        continue
                    raise InputError(
                        f"--objective captured {captured[:80]!r} from {run.command.name} on {run.problem.name}, "
                        "which is no plain number. Make its group match only the number."
                    ) from None
                found += [(seconds, value)] * math.isfinite(value)
    return _changes(found)


def maximises(run: Printout) -> bool:
    """As the command or the problem's file says. A log doesn't always tell."""
    if any(re.fullmatch(r"-*max(imi[sz]e)?", word, re.I) for word in run.command.words[1:]):
        return True
    if run.suffix in minizinc.SUFFIXES:
        return minizinc.goal(run) == "maximize"
    head = b""
    with suppress(*UNREADABLE):
        head = first_lines(run.problem, _HEAD)[0]
    word = rb"(max|min)(?:imi[sz]e|imum)?(?!\S)"
    sense = rb"^OBJSENSE\s+" + word if run.suffix == ".mps" else rb"^[ \t]*" + word
    return bool((found := re.search(sense, head, re.M | re.I)) and found[1].lower() == b"max")


def _lines(outcome: Outcome) -> Iterator[tuple[float, str]]:
    """Whole lines, with the time by which they were printed. A run that was stopped may have left half a number."""
    rest = b""
    with outcome.output.open("rb") as file:
        for end, seconds in outcome.marks:
            text, _, rest = (rest + file.read(end - file.tell())).replace(b"\r", b"\n").rpartition(b"\n")
            yield seconds, text.decode(errors="replace")
    if outcome.exit_code >= 0 and outcome.ending == "exit":
        yield outcome.seconds, rest.decode(errors="replace")


def _changes(found: Trace) -> Trace:
    latest = list(dict(found).items())
    return [
        now for before, now in zip([None, *latest], latest, strict=False) if not before or before[1] != now[1]
    ]
