"""`selector import`."""

from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.output import note, print_json, progress_bar
from selector.common.wording import quantity


def import_results(
    source: Annotated[
        Path,
        typer.Argument(
            help="An ASlib scenario's folder, or a table of results, long or wide.", show_default=False
        ),
    ],
    out: Annotated[Path, typer.Option(help="The label folder to write.")],
    features: options.Features = None,
    images: options.Images = None,
    groups: Annotated[
        Path | None, typer.Option(help="A table that gives each problem a group, which no fold will part.")
    ] = None,
    cutoff: Annotated[float | None, typer.Option(help="The time limit of the runs, in seconds.")] = None,
    maximize: Annotated[
        bool, typer.Option("--maximize", help="The values are qualities, and higher is better.")
    ] = False,
    minimize: Annotated[
        bool, typer.Option("--minimize", help="The values are qualities, and lower is better.")
    ] = False,
    measure: Annotated[str | None, typer.Option(help="The column that counts, in a long table.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Make labels of results that were recorded elsewhere."""
    with progress_bar() as progress:
        result = selector.import_results(
            source,
            out=out,
            features=features,
            images=images,
            groups=groups,
            cutoff=cutoff,
            maximize=maximize,
            minimize=minimize,
            measure=measure,
            overwrite=overwrite,
            progress=progress,
        )
    if not result.features and not result.pictures:
        note("Without --features or --images, a model can only learn one schedule for all problems.")
    if as_json:
        print_json(vars(result) | {"path": str(result.path)})
        return
    print(
        f"{out} holds {quantity(result.problems, 'problem')} and {quantity(len(result.solvers), 'solver')}: "
        f"{quantity(result.runs, 'run')}, of which {result.failed_runs:,} failed."
    )
    limit = f", with a cutoff of {result.cutoff:g} s" if result.cutoff else ""
    print(f"The measure is {result.measure}{limit}; {'higher' if result.maximize else 'lower'} is better.")
    counts = {"feature": result.features, "group": result.groups, "fold": result.folds}
    known = [quantity(count, noun) for noun, count in counts.items() if count] + [
        "pictures"
    ] * result.pictures
    if known:
        print(f"The problems have {', '.join(known)}.")
