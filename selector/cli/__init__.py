"""The command line: thin calls to the public verbs. Only this package prints and exits."""

import atexit
import copy
import gc
import io
import os
import sys
import warnings
from typing import Any

import typer

from selector.cli import (
    agents,
    compare,
    data,
    demo,
    evaluate,
    export,
    importing,
    label,
    plan,
    predict,
    solve,
    study,
    train,
)
from selector.common.errors import InputError, NeedsConsent

app = typer.Typer(
    help="Learn which solver to run on each problem: label, train, predict, evaluate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (
    demo.demo,
    solve.solve,
    label.label,
    train.train,
    predict.predict,
    evaluate.evaluate,
    compare.compare,
    label.portfolio,
    agents.agents,
    study.tune,
    study.reproduce,
    plan.plan,
):
    app.command()(_command)
app.command("import")(importing.import_results)
app.add_typer(data.app, name="data")
app.add_typer(export.app, name="export")


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _narrowed(word: list[str]) -> typer.Typer:
    """To the command that is named, since building all their options takes a tenth of a short `solve`."""
    narrowed = copy.copy(app)
    named = [x for x in app.registered_commands if [x.name or getattr(x.callback, "__name__", "")] == word]
    narrowed.registered_commands = named or app.registered_commands
    return narrowed


def _run_with_consent(app: typer.Typer) -> None:
    try:
        app(prog_name="selector")
    except NeedsConsent as error:
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        print(f"{error.question}\nRun them, now and from now on? [y/N] ", end="", file=sys.stderr, flush=True)
        try:
            agreed = sys.stdin.readline().strip().lower() in ("y", "yes")
        except KeyboardInterrupt:
            agreed = False
        if not agreed:
            raise InputError("Nothing was run.") from None
        error.agree()
        app(prog_name="selector")


def main() -> None:
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a map's name may not fit the terminal's encoding
    # numpy's BLAS threads would spin beside the workers and torch, for matrices too small to need them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # at the usual 700, collections take a fifth of the time to start
    atexit.register(gc.freeze)  # a last collection over torch's objects delays Ctrl-C by a second or more
    # Loading rich would double the time to list the commands. Their own help needs it for its panels.
    app.rich_markup_mode = None if sys.argv[1:] in ([], ["--help"]) else "rich"
    try:
        _run_with_consent(_narrowed(sys.argv[1:2]))
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
    except MemoryError:
        sys.exit("Error: out of memory. Use fewer --workers, or fewer problems.")
