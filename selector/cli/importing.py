"""`selector import`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.output import note, print_json, progress_bar
from selector.common.wording import quantity

_SHOWN = 20
_doubt = partial(typer.Option, rich_help_panel="Settling a doubt")


def import_results(
    source: Annotated[
        Path,
        typer.Argument(
            help="An ASlib scenario's folder, or a table of results, long or wide.", show_default=False
        ),
    ],
    out: Annotated[Path, typer.Option(help="The label folder to write.")],
    problems: Annotated[
        Path | None,
        typer.Option(
            help="A folder with the problems' own files, such as CNF or PDDL.",
            rich_help_panel=options.DESCRIBING,
        ),
    ] = None,
    features: options.Features = None,
    images: options.Images = None,
    groups: Annotated[
        Path | None,
        typer.Option(
            help="A table that gives each problem a group, which no fold will part.",
            rich_help_panel=options.DESCRIBING,
        ),
    ] = None,
    cutoff: Annotated[float | None, typer.Option(help="The time limit of the runs, in seconds.")] = None,
    maximize: Annotated[
        bool, typer.Option("--maximize", help="The values are qualities, and higher is better.")
    ] = False,
    minimize: Annotated[
        bool, typer.Option("--minimize", help="The values are qualities, and lower is better.")
    ] = False,
    measure: Annotated[str | None, _doubt(help="The column that counts, where a run has several.")] = None,
    gaps: Annotated[
        bool | None,
        typer.Option(
            "--gaps/--no-gaps",
            help="Compare qualities as gaps to each problem's best. By default, their scales decide.",
            show_default=False,
        ),
    ] = None,
    unit: Annotated[
        str | None, _doubt(help="The unit of the times: ns, us, ms, s, min, h or a number of seconds.")
    ] = None,
    decimal: Annotated[str | None, _doubt(help="The decimal mark, '.' or ','.")] = None,
    column: Annotated[
        list[str] | None,
        _doubt(
            metavar="NAME=ROLE",
            help="A column's role: problem, solver, group, repetition, measure, status, solved, failed, "
            "exit-code or expected.",
        ),
    ] = None,
    means: Annotated[
        list[str] | None,
        _doubt(
            metavar="WORD=MEANING",
            help="What a word, an exit code or `empty` means: ok, timeout, memout, crash, wrong, failed, "
            "not-applicable or not-run.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None, _doubt(metavar="NAME", help="A solver or problem that only looks like none.")
    ] = None,
    drop: Annotated[
        list[str] | None, _doubt(metavar="NAME", help="A column, solver or problem to leave out.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Make labels of results that were recorded elsewhere."""
    with progress_bar() as progress:
        result = selector.import_results(
            source,
            out=out,
            problems=problems,
            features=features,
            images=images,
            groups=groups,
            cutoff=cutoff,
            maximize=maximize,
            minimize=minimize,
            measure=measure,
            gaps=gaps,
            unit=unit,
            decimal=decimal,
            column=column,
            means=means,
            keep=keep,
            drop=drop,
            overwrite=overwrite,
            progress=progress,
        )
    if not result.features and not result.pictures:
        note(
            "Without --problems, --features or --images, a model can only learn one schedule for all problems."
        )
    if as_json:
        print_json(vars(result) | {"path": str(result.path)})
        return
    print(
        f"{out} holds {quantity(result.problems, 'problem')} and {quantity(len(result.solvers), 'solver')}: "
        f"{quantity(result.runs, 'run')}, of which {result.failed_runs:,} failed."
    )
    limit = f", with a cutoff of {result.cutoff:g} s" if result.cutoff else ""
    print(f"The measure is {result.measure}{limit}; {'higher' if result.maximize else 'lower'} is better.")
    print(f"Solvers: {', '.join(result.solvers)}.")
    for role in dict.fromkeys(result.columns.values()):
        names = ", ".join(repr(name) for name, own in result.columns.items() if own == role)
        unit_note = f", in {result.unit}" if role == "value" and result.unit else ""
        print(f"Columns, {role}: {names}{unit_note}.")
    if result.failures:
        print(f"Failed: {'; '.join(f'{count:,} {cause}' for cause, count in result.failures.items())}.")
    if result.not_run:
        print(f"Not run, and so unknown: {quantity(result.not_run, 'pair')} of problem and solver.")
    if repeated := result.runs + result.not_run - result.problems * len(result.solvers):
        print(f"Repetitions: {quantity(repeated, 'run')} beside the first of each pair.")
    if result.left_out:
        print(
            f"Left out: {'; '.join(result.left_out[:_SHOWN])}{'; and more' * (len(result.left_out) > _SHOWN)}."
        )
    counts = {"feature": result.features, "group": result.groups, "fold": result.folds}
    known = [quantity(count, noun) for noun, count in counts.items() if count] + [
        "pictures"
    ] * result.pictures
    if known:
        print(f"The problems have {', '.join(known)}.")
