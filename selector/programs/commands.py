"""A user's command line: its words, its placeholders, and the files that it names. No shell ever reads it."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from selector.common.errors import InputError

PLACEHOLDERS = ("problem", "domain", "seed", "cutoff")
CHECK_PLACEHOLDERS = (*PLACEHOLDERS, "output")
_PATHS = ("problem", "domain", "output")
# Braces after $, %, @ or a backslash's word belong to a shell, a format or a regular expression.
_BRACES = re.compile(
    r"(?:[$%@]|\\[A-Za-z]*)\{\w*\}|\{(?P<kept>\{[A-Za-z_][\w-]*\})\}|\{(?P<name>[A-Za-z_][\w-]*)\}"
)
_SHELL_SYNTAX = re.compile(r"\|\|?|&&?|;|<.*|[12&]?>.*")
_SHELL = re.compile(r"(ba|da|z|k|c|tc|a|fi)?sh")
_FILTER = re.compile(r"[gmn]?awk|[jy]q|sed")
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|node|lua|php|julia|Rscript|tclsh)[\d.]*")
_LAUNCHER = re.compile(r"env|nice|timeout|time|taskset|stdbuf|exec|-.*|\w+=.*|[\d.,]+[smh]?")
_IN_A_SHELL = """To use a shell, write: sh -c 'PROGRAM "$1"' sh {problem}"""


@dataclass(frozen=True)
class Command:
    """A program and its arguments, with `{problem}` where the file goes."""

    name: str
    words: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name}={shlex.join(self.words)}"

    @property
    def program(self) -> str:
        """The name of what does the work, after `env`, `timeout`, an interpreter and the like."""
        words = (word if "=" in word else Path(word).name for word in self.words)
        return next((x for x in words if not _LAUNCHER.fullmatch(x) and not _INTERPRETER.fullmatch(x)), "")

    def uses(self, placeholder: str) -> bool:
        return any(placeholder in _placeholders(word) for word in self.words)

    def mentions(self) -> list[str]:
        """What may be the name of a file that it reads, also inside a script or after an option's = sign."""
        parts = (re.split(r"""[\s'"`;|&<()=,:]+""", re.sub(r">+\s*\S+", " ", word)) for word in self.words)
        return list(dict.fromkeys(filter(None, [*self.words, *(x for part in parts for x in part)])))

    def check_program(self, directory: str | None = None) -> None:
        program = self.words[0]
        if found := shutil.which(
            os.path.join(directory, program) if directory and "/" in program else program
        ):
            if not _can_start(found):
                raise self.unstartable("it names no interpreter that is here")
            return
        if os.path.isfile(program):
            cure = (
                f"Write it as ./{program}."
                if os.access(program, os.X_OK)
                else "Make it executable (chmod +x)."
            )
        else:
            cure = "To set a variable, start with env." if "=" in program else "Install it, or give its path."
        raise InputError(f"{self.name}: there is no program {program!r} to run. {cure}")

    def unstartable(self, cause: str) -> InputError:
        return InputError(
            f"{self.name}: cannot start {self.words[0]!r} ({cause}). "
            "A script needs a first line such as #!/bin/sh, with Unix line ends."
        )

    def arguments(self, values: Mapping[str, object]) -> list[str]:
        """A relative path gets ./ in front, so that no name can pass for an option."""
        if self.uses("domain") and not values.get("domain"):
            raise InputError(
                f"{self.name}: {{domain}} needs a domain.pddl, domain-TASK.pddl or TASK-domain.pddl "
                f"beside {values['problem']}. Put one there."
            )
        texts = {key: os.path.join(".", str(x)) if key in _PATHS else str(x) for key, x in values.items()}
        for place, word in enumerate(self.words):
            in_script = re.search(r"""[\s'"`;|&<>()$]""", word) or _is_shell_script(self.words, place)
            for key in _placeholders(word) if in_script else ():
                if key in texts and shlex.quote(texts[key]) != texts[key]:
                    raise InputError(
                        f"{self.name}: {{{key}}} stands inside a script, which would read the name {texts[key]!r} "
                        f"as code. Make it an argument of its own. {_IN_A_SHELL}"
                    )
        return [_BRACES.sub(lambda x: x["kept"] or texts.get(x["name"], x[0]), word) for word in self.words]


def parse_solver(text: str) -> Command:
    """`NAME=COMMAND {problem}`"""
    name, equals, command = text.partition("=")
    if not equals or not name.strip() or re.search(r"\s[-/.{]|[{}]", name):
        raise InputError(f"The solver {text!r} has no name. Write it as 'NAME=COMMAND {{problem}}'.")
    return parse_command(command, name=name.strip())


def split_command(text: str, name: str) -> Command:
    """Words are split and quoted as in a shell, and only ~/ is expanded."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"{name}: cannot split {text!r} into words ({error}). Close every quote.") from None
    if not words:
        raise InputError(f"{name}: the command is empty. Write it as 'PROGRAM {{problem}}'.")
    return Command(name, tuple(os.path.expanduser(x) if x.startswith("~/") else x for x in words))


def parse_command(text: str, *, name: str, placeholders: Collection[str] = PLACEHOLDERS) -> Command:
    """A command that was just typed, with the checks that catch a slip."""
    command = split_command(text, name)
    if unknown := [x for x in _meant_as_placeholders(command.words) if x not in placeholders]:
        raise InputError(
            f"{name}: {{{unknown[0]}}} is no placeholder. There are {', '.join(f'{{{x}}}' for x in placeholders)}. "
            f"To pass on the braces themselves, write {{{{{unknown[0]}}}}}."
        )
    if "output" not in placeholders and not command.uses("problem"):
        raise InputError(
            f"{name}: the command {text!r} lacks {{problem}}. Put it where the problem's file goes."
        )
    if _placeholders(command.words[0]):
        raise InputError(
            f"{name}: the command {text!r} must start with a program, then a space. Put {{problem}} after it."
        )
    unquoted = re.sub(r"""\\.|'[^']*'|"(\\.|[^"\\])*\"""", "_", text).split()
    if syntax := [word for word in unquoted if _SHELL_SYNTAX.fullmatch(word)]:
        raise InputError(
            f"{name}: commands run without a shell, so {syntax[0]!r} would do nothing. {_IN_A_SHELL}"
        )
    command.check_program()
    return command


def _placeholders(word: str) -> list[str]:
    return [found["name"] for found in _BRACES.finditer(word) if found["name"]]


def _meant_as_placeholders(words: Sequence[str]) -> Iterator[str]:
    """All names in braces, but for those in the text of a program whose language has braces of its own."""
    language = ""  # whose program is yet to come
    for place, word in enumerate(words):
        before = words[place - 1] if place else ""
        if _FILTER.fullmatch(language):
            is_program = not word.startswith("-") and before not in ("-v", "-F")
        else:
            is_program = bool(language and re.fullmatch(r"-[a-z]*[ceEpr]|--eval", before))
        if is_program:
            language = language if before == "-e" else ""
        elif _is_shell_script(words, place):
            with suppress(ValueError):
                yield from _meant_as_placeholders(shlex.split(word))
        else:
            yield from _placeholders(word)
            last = re.split(r"[|;&(`/]", word)[-1]
            if _FILTER.fullmatch(last) or _INTERPRETER.fullmatch(last):
                language = last
            elif not word.startswith("-") and not before.startswith("-"):
                language = ""  # a script's file, whose arguments follow


def _is_shell_script(words: Sequence[str], place: int) -> bool:
    return bool(
        place
        and re.fullmatch(r"-[a-z]*c", words[place - 1])
        and any(_SHELL.fullmatch(Path(word).name) for word in words[:place])
    )


def _can_start(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            start = file.read(256)
    except OSError:  # a program may be run without being read
        return True
    if interpreter := re.match(rb"#![ \t]*([^ \t\n]+)", start):
        return os.path.exists(interpreter[1]) and not start.partition(b"\n")[0].endswith(b"\r")
    return b"\0" in start
