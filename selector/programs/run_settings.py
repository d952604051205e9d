"""The options under which a user's programs run. See docs/formats.md."""

import math
import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError, flag
from selector.formats.pddl_domains import domain_of
from selector.programs.commands import CHECK_PLACEHOLDERS, parse_command, parse_solver, split_command
from selector.scenario.descriptions import FEATURE_STEP, PICTURE_STEP
from selector.scenario.runs import Settings

OK_EXIT_CODES = (0, 10, 20, 30)
"""SAT, QBF and ASP solvers give their answer as 10, 20 or 30."""
TEXT = "text"
"""The name of the picture of a file's bytes."""
WITHHELD = True
"""What a model file has in place of a command."""
EVERY_SOLVER = ""
STEPS = (FEATURE_STEP, PICTURE_STEP)
_DEFAULT_SEED = 1  # some solvers refuse 0, and others take it for the time of day
_DEFAULTS: dict[str, Any] = {
    "cutoff": None,
    "memory": None,
    "features": None,
    "picture": None,
    "ok_codes": list(OK_EXIT_CODES),
}
BY_SOLVER = ("check", "success", "objective")
OPTIONS = ("solvers", *_DEFAULTS, *BY_SOLVER, "maximize", "seed", "repeats")
_MOST_REPEATS = 1000


def merged(given: Settings, stored: Settings) -> dict[str, Any]:
    """Options without a default are there only where they are used, so that earlier labels stay alike."""
    settings = _DEFAULTS | {**stored, **given}
    settings["solvers"] = stored.get("solvers", {}) | _commands(given.get("solvers", ()))
    if not settings["solvers"]:
        raise InputError("Say what to run, with --solver 'NAME=COMMAND {problem}'.")
    if settings["cutoff"] is None:
        raise InputError("Say how long a run may take, with --cutoff SECONDS.")
    for limit in ("cutoff", "memory"):
        if not (
            settings[limit] is None
            or (isinstance(settings[limit], int | float) and 0 < settings[limit] < math.inf)
        ):
            raise InputError(f"{flag(limit)} must be a number above 0, not {settings[limit]}.")
    settings["ok_codes"] = np.ravel(settings["ok_codes"]).tolist()
    if not all(isinstance(code, int) for code in settings["ok_codes"]):
        raise InputError("ok_codes must be exit codes, such as [0,1].")
    for step in STEPS:
        if step in given and (step, given[step]) != (PICTURE_STEP, TEXT):
            settings[step] = str(given[step])
            parse_command(settings[step], name=flag(step))
    for option in BY_SOLVER:
        if option in given:
            own = _by_solver(option, given[option], settings["solvers"])
            before = stored.get(option, {})
            # A check for all stands in for those that a model withholds.
            kept = {key: x for key, x in before.items() if x is not WITHHELD or EVERY_SOLVER not in own}
            settings[option] = kept | own
    if "objective" in settings and "maximize" not in settings:
        raise InputError("Say which way the objective is better, with --minimize or --maximize.")
    if not (isinstance(repeats := settings.get("repeats", 1), int) and 1 <= repeats <= _MOST_REPEATS):
        raise InputError(f"--repeats must be a whole number from 1 to {_MOST_REPEATS:,}, not {repeats}.")
    if any(split_command(text, name).uses("seed") for name, text in commands_of(settings).items()):
        settings.setdefault("seed", _DEFAULT_SEED)
    elif "seed" not in stored:
        settings.pop("seed", None)
    return settings


def commands_of(
    settings: Settings, solvers: Iterable[str] | None = None, steps: bool = True
) -> dict[str, str]:
    """Those that these solvers' runs, and the steps, would start. Each is under the option that gives it."""
    return {name: x for name, x in wanted_commands(settings, solvers, steps).items() if x is not WITHHELD}


def wanted_commands(settings: Settings, solvers: Iterable[str] | None, steps: bool) -> dict[str, Any]:
    """The same with those that are withheld."""
    found = {
        flag(step): settings[step]
        for step in STEPS
        if steps and (step, settings[step]) != (PICTURE_STEP, TEXT)
    }
    for solver in settings["solvers"] if solvers is None else solvers:
        found[f"--solver {solver}"] = settings["solvers"].get(solver, WITHHELD)
        scope = f" {solver}" * (solver in settings.get("check", ()))
        found[f"--check{scope}"] = for_solver(settings, "check", solver)
    return {name: text for name, text in found.items() if text}


def without_commands(settings: Settings) -> dict[str, Any]:
    """Only what is known to be harmless is copied."""
    harmless = ("cutoff", "memory", "ok_codes", "success", "objective", "maximize", "seed")
    shared = {key: settings[key] for key in harmless if key in settings}
    shared |= {key: dict.fromkeys(settings[key], WITHHELD) for key in ("solvers", "check") if key in settings}
    return shared | {
        x: settings[x] if not settings[x] or (x, settings[x]) == (PICTURE_STEP, TEXT) else WITHHELD
        for x in STEPS
    }


def for_solver(settings: Settings, option: str, solver: str) -> Any:
    """Its own `check`, `success` or `objective`, or else the one for all."""
    given = settings.get(option, {})
    return given.get(solver, given.get(EVERY_SOLVER))


def placeholder_values(problem: Path, settings: Settings, seconds: float) -> dict[str, object]:
    """A program that was given whole seconds in labelling may take no others, so a share is then rounded up."""
    cutoff = math.ceil(seconds) if float(settings["cutoff"]).is_integer() else f"{seconds:.6f}".rstrip("0")
    return {
        "problem": problem,
        "domain": domain_of(problem),
        "seed": settings.get("seed", _DEFAULT_SEED) + settings.get("repetition", 0),
        "cutoff": str(cutoff).rstrip("."),
    }


def _commands(given: str | Iterable[str] | Mapping[str, str]) -> dict[str, str]:
    if isinstance(given, Mapping):
        parsed = [parse_command(text, name=name) for name, text in given.items()]
    else:
        parsed = [parse_solver(text) for text in ([given] if isinstance(given, str) else given)]
    commands: dict[str, str] = {}
    for command in parsed:
        if commands.setdefault(command.name, shlex.join(command.words)) != shlex.join(command.words):
            raise InputError(f"Two solvers are called {command.name}. Give each its own name.")
    return commands


def _by_solver(
    option: str, given: str | Iterable[str] | Mapping[str, str], solvers: Collection[str]
) -> dict[str, str]:
    """Each is `NAME=TEXT` for one solver, or just the text for all."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        parts = [(text, *text.partition("=")) for text in ([given] if isinstance(given, str) else given)]
        pairs = [
            (name.strip(), rest) if sign and name.strip() in solvers else (EVERY_SOLVER, text)
            for text, name, sign, rest in parts
        ]
    found: dict[str, str] = {}
    for name, text in pairs:
        named = re.match(r"([\w.+-]+)=", text) if option == "check" and not name else None
        if named or (name and name not in solvers):
            stranger = named[1] if named else name
            raise InputError(
                f"{flag(option)}: there is no solver {stranger}. There are {', '.join(solvers)}."
            )
        if option == "check":
            text = shlex.join(parse_command(text, name="--check", placeholders=CHECK_PLACEHOLDERS).words)
        else:
            try:
                groups = re.compile(text).groups
            except re.error as error:
                raise InputError(
                    f"{flag(option)}: {text!r} is no regular expression ({error}). Correct it."
                ) from None
            if option == "objective" and groups != 1:
                raise InputError(
                    f"--objective: {text!r} has {groups} groups. Put one around the number, as in 'cost (\\S+)', "
                    "and write others as (?:...)."
                )
        if found.setdefault(name, text) != text:
            raise InputError(
                f"{flag(option)} is given twice for {name or 'all solvers'}. Give one, or start each with NAME=."
            )
    return found
