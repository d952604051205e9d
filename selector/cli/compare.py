"""`selector compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import selector
from selector.cli import options
from selector.cli.output import note, print_blocks, print_json, progress_bar, short_names


def compare(
    labels: options.Labels,
    folds: options.Folds = None,
    split: Annotated[
        Path | None,
        typer.Option(
            help="Score its test part; or with --folds, keep its groups in one fold.",
            rich_help_panel=options.PROBLEMS,
        ),
    ] = None,
    recipe: Annotated[
        list[str] | None,
        typer.Option(
            help="Any recipe of `train` but walking. May be repeated.", show_default="schedule or trees"
        ),
    ] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(help="regression, pairwise, neighbours or none. May be repeated.", show_default="all"),
    ] = None,
    no_schedule: Annotated[bool, typer.Option("--no-schedule", help="Run one solver a problem.")] = False,
    cores: options.Cores = None,
    epochs: Annotated[int | None, typer.Option(help="For recipes that fit a network or boost trees.")] = None,
    agent: options.Among = None,
    measure: options.MeasureName = None,
    alias: Annotated[
        list[str] | None,
        typer.Option(
            help="A solver's short name. May be repeated.",
            metavar="SHORT=SOLVER",
            rich_help_panel=options.OUTPUT,
        ),
    ] = None,
    report: options.Report = None,
    cactus: Annotated[
        Path | None,
        typer.Option(help="Draw a cactus plot: .pdf, .png or .svg.", rich_help_panel=options.OUTPUT),
    ] = None,
    scatter: Annotated[
        Path | None,
        typer.Option(
            help="Draw the first recipe against the best single solver, likewise.",
            rich_help_panel=options.OUTPUT,
        ),
    ] = None,
    scaling: Annotated[
        Path | None,
        typer.Option(help="Draw the score against the cores, likewise.", rich_help_panel=options.OUTPUT),
    ] = None,
    more: options.Set = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Cross-validate our recipes beside the usual selectors, and say whether selecting is worth it."""
    more_options: dict[str, Any] = {"schedule": False if no_schedule else None, "epochs": epochs}
    more_options |= {"baselines": baseline} if baseline else {}
    with progress_bar() as progress:
        result = selector.compare(
            labels,
            folds=folds,
            split=split,
            recipes=recipe or (),
            agents=agent or (),
            measure=measure,
            aliases=alias or (),
            report=report,
            cactus=cactus,
            scatter=scatter,
            scaling=scaling,
            cores=1 if cores is None else cores,
            overwrite=overwrite,
            seed=seed,
            progress=progress,
            **more_options | options.assignments(more),
        )
    for path in filter(None, (report, cactus, scatter, scaling)):
        note(f"Wrote {path}.")
    if as_json:
        print_json(result.to_json())
        return
    from selector.evaluation.comparison_report import blocks

    with short_names(result.kind, result.solvers) as names:
        print_blocks(blocks(result, names))
    print(f"\n{result.verdict}")
