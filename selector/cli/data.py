"""`selector data`."""

from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.output import progress_bar
from selector.common.wording import quantity

app = typer.Typer(help="Get maps, scenarios and RDDL instances.", no_args_is_help=True)


@app.command()
def download(
    sets: Annotated[
        list[str] | None, typer.Argument(help="MovingAI sets.", show_default="dao sc1 bg512 wc3maps512")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The folder to fill.", show_default="your cache")] = None,
    url: Annotated[
        str | None, typer.Option(help="A mirror that has SET/SET-map.zip and SET/SET-scen.zip.")
    ] = None,
) -> None:
    """Fetch N. R. Sturtevant's MovingAI benchmarks, and print the folder that holds them."""
    with progress_bar() as progress:
        folder = selector.download(sets or None, out=out, url=url, progress=progress)
    print(folder)


@app.command()
def generate(
    out: Annotated[Path, typer.Option(help="The folder to fill.")],
    style: Annotated[
        list[str] | None,
        typer.Option(
            help="room, cave, maze, labyrinth, office, scatter or spiral. May be repeated.",
            show_default="the first three",
        ),
    ] = None,
    maps: Annotated[int, typer.Option(help="Maps in all.")] = 12,
    size: Annotated[int, typer.Option(help="A map's side in cells.")] = 128,
    problems: Annotated[int, typer.Option(help="Problems in each map's scenario.")] = 200,
    seed: options.Seed = 0,
    workers: options.WorkerCount = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write seeded maps, each with a scenario."""
    with progress_bar() as progress:
        written = selector.generate(
            out,
            styles=style or None,
            maps=maps,
            size=size,
            problems=problems,
            seed=seed,
            workers=workers,
            overwrite=overwrite,
            progress=progress,
        )
    print(f"Wrote {quantity(len(written), 'map')} with scenarios to {out}.")


@app.command()
def remix(
    data: Annotated[list[Path], typer.Argument(help="Maps, as files, folders and zip archives.")],
    out: Annotated[Path, typer.Option(help="The folder to fill.")],
    split: Annotated[Path | None, typer.Option(help="A split file. Only its train maps are remixed.")] = None,
    maps: Annotated[int, typer.Option(help="Maps in all.")] = 100,
    size: Annotated[int, typer.Option(help="The most cells along a map's side.")] = 512,
    problems: Annotated[int, typer.Option(help="Problems in each map's scenario.")] = 200,
    seed: options.Seed = 0,
    workers: options.WorkerCount = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write seeded variations of your maps, each with a scenario, as more data to train on."""
    with progress_bar() as progress:
        written = selector.remix(
            data,
            out=out,
            split=split,
            maps=maps,
            size=size,
            problems=problems,
            seed=seed,
            workers=workers,
            overwrite=overwrite,
            progress=progress,
        )
    print(f"Wrote {quantity(len(written), 'map')} with scenarios to {out}.")


@app.command()
def instances(
    out: Annotated[Path, typer.Option(help="The folder to fill.")],
    family: Annotated[
        list[str] | None,
        typer.Option(help="A family, such as fires or servers. May be repeated.", show_default="all"),
    ] = None,
    count: Annotated[int, typer.Option(help="Instances of each family.")] = 5,
    seed: options.Seed = 0,
    least_actions: Annotated[int, typer.Option(help="About how many actions the smallest may have.")] = 10,
    most_actions: Annotated[int, typer.Option(help="And the largest.")] = 10**7,
    overwrite: options.Overwrite = False,
) -> None:
    """Write seeded RDDL instances of ten to ten million actions, each family with its domain."""
    written = selector.generate_instances(
        out,
        families=family,
        count=count,
        seed=seed,
        least_actions=least_actions,
        most_actions=most_actions,
        overwrite=overwrite,
    )
    print(f"Wrote {quantity(len(written), 'instance')} with domains to {out}.")
