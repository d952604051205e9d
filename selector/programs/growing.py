"""What must hold before a label folder gains runs: that they can be made, and by the same programs as before."""

import os
import shlex
import shutil
import warnings
from pathlib import Path

from selector.common.errors import InputError, flag
from selector.core.contracts import Growth
from selector.programs.commands import split_command
from selector.programs.instance import file_digest
from selector.programs.run_settings import BY_SOLVER, commands_of, for_solver, merged, placeholder_values
from selector.programs.trust import claimed
from selector.scenario.runs import Settings

_CODE = (".py", ".sh", ".awk", ".jar", ".pl", ".rb", ".js", ".jl", ".r", ".lua", ".so", ".sif")
_LARGEST_DATA = 2**26


def grown(settings: Settings, growth: Growth) -> Settings:
    settings = merged(growth.given, settings)
    if settings.get("repeats", 1) < (made := growth.before.get("repeats", 1)):
        raise InputError(f"The labels have {made} runs of each solver. Leave out --repeats, or raise it.")
    if growth.kept and (then := growth.before.get("maximize")) != settings.get("maximize"):
        way = {None: "neither --minimize nor --maximize", False: "--minimize", True: "--maximize"}[then]
        raise InputError(
            f"The runs were read with {way}. Repeat that, or add {' '.join(map(_redo, growth.kept))}."
        )
    for solver in growth.kept:
        for option in BY_SOLVER:
            if (then := for_solver(growth.before, option, solver)) != for_solver(settings, option, solver):
                raise InputError(
                    f"The runs of {solver} were judged with {flag(option)} {repr(then) if then else 'left out'}. "
                    f"Repeat that, or add {_redo(solver)}."
                )
    for instance in {x.name: x for groups in growth.runs.values() for x in groups}.values():
        instance.checked_path()
    for solver, instances in growth.runs.items():
        for text in commands_of(settings, [solver], steps=False).values():
            (command := split_command(text, solver)).check_program()
            for instance in instances:
                command.arguments(placeholder_values(instance.path, settings, settings["cutoff"]))
    return claimed({**settings, "files": _files(settings, growth)}, growth.given)


def _files(settings: Settings, growth: Growth) -> dict[str, dict[str, str]]:
    """For each command, the digests of its files when its first runs were made."""
    files = {}
    users = {solver: settings["solvers"].get(solver, "") for solver in (*growth.kept, *growth.runs)}
    steps = commands_of(settings, ())
    for name, text in (users | steps).items():
        now = _digests(text)
        same = name in growth.kept or (name in steps and growth.before.get(name.removeprefix("--")) == text)
        then = growth.before.get("files", {}).get(name, {}) if same else {}
        files[name] = now | then
        if changed := [file for file, digest in then.items() if now.get(file, digest) != digest]:
            cure = "Label into a new folder" if name in steps else f"Make them again with {_redo(name)}"
            what = f"the results of {name}" if name in steps else f"the runs of {name}"
            message = f"{max(changed, key=_is_code)} has changed since {what} were made. {cure}."
            mixing = growth.describing if name in steps else name in growth.runs
            if mixing and any(map(_is_code, changed)):
                raise InputError(message)
            warnings.warn(message, stacklevel=2)
    return files


def _redo(solver: str) -> str:
    return f"--redo {shlex.quote(solver)}"


def _digests(text: str) -> dict[str, str]:
    command, found = split_command(text, "A stored command"), {}
    for name in command.mentions():
        is_argument = name in command.words[1:] and name != command.program
        path = (None if is_argument else shutil.which(name)) or name
        readable = os.path.isfile(path) and os.access(path, os.R_OK)
        if (
            not readable
            or os.path.realpath(path).startswith(("/proc/", "/sys/"))
            or path.startswith("/dev/std")
        ):
            continue
        if _is_code(name) or os.path.getsize(path) <= _LARGEST_DATA:
            found[name] = file_digest(Path(path))
    return found


def _is_code(name: str) -> bool:
    """Any other file may as well be one that the command writes."""
    return name.lower().endswith(_CODE) or bool(shutil.which(name)) or os.access(name, os.X_OK)
