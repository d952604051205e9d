"""`selector tune` and `selector reproduce`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.output import note, print_json, print_table, progress_bar, short_names
from selector.common.wording import quantity

_SHOWN = 10

Maps = Annotated[
    list[Path],
    typer.Argument(help="Scenarios and maps, as files, folders and zip archives; or one label folder."),
]
Out = Annotated[Path, typer.Option(help="The folder for results. The same command resumes there.")]


def tune(
    data: Maps,
    out: Out,
    method: Annotated[
        str, typer.Option(help="grid: the lecture's anxiety settings. search: Bayesian, over all the blocks.")
    ] = "grid",
    objective: Annotated[str, typer.Option(help="geomean or mean, of the suboptimality.")] = "geomean",
    trials: Annotated[int, typer.Option(help="Agents for the search to try.")] = 200,
    generate: options.Generate = None,
    split: options.Split = None,
    part: Annotated[
        str | None,
        typer.Option(
            help="The part of the split to tune on.", show_default="train", rich_help_panel=options.PROBLEMS
        ),
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(
            help="Problems to draw.",
            show_default="1,000 for grid; 12,000 for search",
            rich_help_panel=options.PROBLEMS,
        ),
    ] = None,
    max_steps: options.MaxSteps = None,
    seed: options.Seed = 0,
    workers: options.WorkerCount = None,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
) -> None:
    """Find the agent that does best on some problems."""
    with progress_bar() as progress:
        scores = selector.tune(
            data,
            out=out,
            method=method.lower(),
            objective=objective.lower(),
            trials=trials,
            generate=generate,
            split=split,
            part=part,
            sample=sample,
            max_steps=max_steps,
            seed=seed,
            workers=workers,
            cluster=cluster,
            progress=progress,
        )
    if as_json:
        print_json([asdict(score) for score in scores])
    else:
        with short_names("grid", (score.agent for score in scores[:_SHOWN])) as names:
            rows = (
                (
                    f"{score.summary.geomean:.3f}",
                    f"{score.summary.mean:,.2f}",
                    f"{score.summary.unsolved:,}",
                    names[score.agent],
                )
                for score in scores[:_SHOWN]
            )
            agents, problems = quantity(len(scores), "agent"), quantity(scores[0].problems, "problem")
            title = f"The best of {agents}: suboptimality on {problems}"
            print_table(title, ("geomean", "mean", "unsolved", "agent"), rows)
    note(f"All results are in {out}.")


def reproduce(
    data: Maps,
    out: Out,
    split: Annotated[
        Path | None,
        typer.Option(
            help="The split by map.", show_default="drawn at random", rich_help_panel=options.PROBLEMS
        ),
    ] = None,
    outliers: Annotated[str, typer.Option(help="none, a distance such as 2sigma, or a share.")] = "0.067%",
    epochs: Annotated[int | None, typer.Option(help="Of each classifier.")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="A small version, to see that every stage runs.")
    ] = False,
    seed: options.Seed = 0,
    workers: options.WorkerCount = None,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
) -> None:
    """Redo the lecture's study of anxious search, and set our figures beside the published ones."""
    with progress_bar() as progress:
        result = selector.reproduce(
            data,
            out=out,
            split=split,
            outliers=outliers,
            epochs=epochs,
            quick=quick,
            seed=seed,
            workers=workers,
            cluster=cluster,
            progress=progress,
        )
    if as_json:
        print_json(result.figures)
    else:
        print(result.tables)
    note(f"Tables, figures and models are in {out}.")
