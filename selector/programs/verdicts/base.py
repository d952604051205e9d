"""What a run printed, and what that says."""

import re
from dataclasses import dataclass
from pathlib import Path

from selector.programs.commands import Command

SATISFIABLE, UNSATISFIABLE, OPTIMAL, UNBOUNDED = "satisfiable", "unsatisfiable", "optimal", "unbounded"
NUMBER = r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?"
_PACKED = (".gz", ".bz2", ".xz", ".lzma", ".zst")


@dataclass(frozen=True)
class Printout:
    """`text` is standard output, or both ends of a long one. The command ran in `directory`."""

    text: str
    exit_code: int
    command: Command
    problem: Path
    directory: Path

    @property
    def suffix(self) -> str:
        return suffix_of(self.problem)

    def is_of(self, programs: str) -> bool:
        """By the program's name, which may go on with a version."""
        return (
            re.fullmatch(
                rf"(?:{programs})(?:[-_.]?v?\d.*|[-_](?:static|release)|\.exe)?", self.command.program, re.I
            )
            is not None
        )

    def lines(self, pattern: str) -> list[str]:
        """What the pattern, or its one group, matches at the start of each line."""
        return re.findall(rf"^(?:{pattern})", self.text, re.M)

    def last(self, pattern: str) -> str:
        return (self.lines(pattern) or [""])[-1].strip()


@dataclass(frozen=True)
class Verdict:
    """`status` is ok, gave_up, wrong, memout or crash, and `fault` says why it is not ok.

    `answer` is what other solvers must agree with: one of the four words, perhaps with a value; or empty.
    `any_exit` says that in this field the exit code does not undo the verdict.

    `objective` matches the lines that give a solution's value, in a group. One called `minimised` has it negated
    in a maximisation, and one called `linear` counts only for a linear program that was solved.
    """

    status: str
    answer: str = ""
    fault: str = ""
    any_exit: bool = False
    objective: str = ""


def suffix_of(problem: Path) -> str:
    """Apart from its compression."""
    name = Path(problem.name.lower())
    return (Path(name.stem) if name.suffix in _PACKED else name).suffix


def answered(answer: str) -> Verdict:
    return Verdict("ok", answer)


def gave_up(said: str = "", *, any_exit: bool = False) -> Verdict:
    quiet = "it printed no verdict; if it is only quiet, say what success looks like with --success"
    return Verdict("gave_up", fault=f"no answer ({repr(said[:200]) if said else quiet})", any_exit=any_exit)


def failed(said: str) -> Verdict:
    return Verdict("crash", fault=f"an error ({said[:200]!r})", any_exit=True)
