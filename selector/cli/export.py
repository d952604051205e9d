"""`selector export`."""

from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options

app = typer.Typer(help="Write labels and models in other tools' formats.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(help="A label folder.", show_default=False)]
OutFile = Annotated[Path, typer.Option(help="The file to write.")]


@app.command()
def aslib(
    labels: Folder,
    out: Annotated[Path, typer.Option(help="The scenario's folder.")],
    split: Annotated[
        Path | None,
        typer.Option(
            help="Keep this split's groups of near-copies in one fold.", rich_help_panel=options.PROBLEMS
        ),
    ] = None,
    folds: options.Folds = None,
    cutoff: Annotated[
        float | None,
        typer.Option(help="A cutoff to state where runs had none, for readers that need a number."),
    ] = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """A label folder as an ASlib scenario, with features and folds."""
    selector.export_aslib(
        labels, out=out, split=split, folds=folds, cutoff=cutoff, seed=seed, overwrite=overwrite
    )
    print(f"Wrote {out}.")


@app.command()
def csv(labels: Folder, out: OutFile, overwrite: options.Overwrite = False) -> None:
    """A label folder's runs as one CSV file."""
    selector.export_csv(labels, out=out, overwrite=overwrite)
    print(f"Wrote {out}.")


@app.command()
def onnx(
    model: Annotated[str, typer.Argument(help="A model file or a shipped model's name.", show_default=False)],
    out: OutFile,
    overwrite: options.Overwrite = False,
) -> None:
    """A network as ONNX, for game engines."""
    selector.export_onnx(model, out=out, overwrite=overwrite)
    print(f"Wrote {out}.")
