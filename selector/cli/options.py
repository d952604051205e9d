"""Options that several commands share."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from selector.common.errors import InputError

Data = Annotated[
    list[Path],
    typer.Argument(
        help="Problems, such as scenarios, maps or RDDL, as files, folders and zip archives; competition "
        "instances such as SysAdmin/1-5; or one label folder.",
        show_default=False,
    ),
]
Labels = Annotated[list[Path], typer.Argument(help="Label folders.", show_default=False)]
Split = Annotated[Path | None, typer.Option(help="A CSV file that gives each map, domain or problem a part.")]
Part = Annotated[
    str | None, typer.Option(help="Use only this part of the split, or several joined by commas.")
]
Sample = Annotated[int | None, typer.Option(help="Use only this many problems in all, drawn at random.")]
Generate = Annotated[
    int | None, typer.Option(help="Draw this many problems a map instead of reading scenarios.")
]
RecomputeOptimal = Annotated[
    bool, typer.Option("--recompute-optimal", help="Find optimal lengths with A* instead of reading them.")
]
Price = Annotated[
    float | None, typer.Option(help="On maps: the cells of travel that an expansion costs, such as 0.01.")
]
MaxSteps = Annotated[
    int | None,
    typer.Option(
        help="A run that takes more steps is unsolved.", show_default="10 million or more, by map size"
    ),
]
Wall = Annotated[
    list[str] | None,
    typer.Option(
        help="A colour, a letter, an array's value, or a Tiled layer, tile or property. May be repeated.",
        metavar="NAME",
        rich_help_panel="Reading maps",
    ),
]
Costs = Annotated[
    list[str] | None,
    typer.Option(
        help="Terrain costs: NAME=COST for what --wall could name, a Tiled property, an influence map as a picture "
        "(darker is dearer) or .npy file, or none. May be repeated.",
        metavar="SOURCE",
        rich_help_panel="Reading maps",
    ),
]
Moves = Annotated[
    int | None,
    typer.Option(
        help="4 forbids diagonal moves.", show_default="8", metavar="4|8", rich_help_panel="Reading maps"
    ),
]
Seconds = Annotated[
    float | None, typer.Option(help="Search time for a step.", show_default="0.1", rich_help_panel="RDDL")
]
Trials = Annotated[
    int | None, typer.Option(help="Trials for a step instead; runs then repeat.", rich_help_panel="RDDL")
]
Rounds = Annotated[
    int | None, typer.Option(help="Rounds of each instance.", show_default="6", rich_help_panel="RDDL")
]
ListSkipped = Annotated[bool, typer.Option("--list-skipped", help="Give the line of every skipped row.")]
Seed = Annotated[int, typer.Option(help="Seed of every random draw.")]
RunSeed = Annotated[
    int | None, typer.Option(help="Seed of every random draw.", show_default="0, or the labels'")
]
KindName = Annotated[
    str | None,
    typer.Option("--kind", help="The kind of problem, if the files don't tell.", show_default=False),
]
MeasureName = Annotated[
    str | None,
    typer.Option(
        "--measure", help="A measurement to minimise, or a package's measure.", show_default="the kind's"
    ),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", help="An option of another package's solvers or recipe.", metavar="NAME=VALUE"),
]
WorkerCount = Annotated[
    int | None, typer.Option("--workers", help="Threads to run on.", show_default="all cores")
]
Cluster = Annotated[
    str | None, typer.Option(help="Run on the Dask scheduler at this address.", metavar="ADDRESS")
]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        help="A model file or a shipped model's name.",
        show_default="portfolio or actions",
    ),
]
Features = Annotated[
    Path | None, typer.Option(help="A CSV or ARFF table of features, with one row a problem.")
]
Images = Annotated[Path | None, typer.Option(help="A folder of pictures, each named after its problem.")]
Folds = Annotated[
    int | None,
    typer.Option(help="Folds for cross-validation, by group.", show_default="the labels' own, or 10"),
]
Solver = Annotated[
    list[str] | None,
    typer.Option(
        help="A program of yours, as 'NAME=COMMAND {problem}'. May be repeated.",
        rich_help_panel="Your own programs",
    ),
]
Cutoff = Annotated[
    float | None,
    typer.Option(help="Seconds after which a run is stopped.", rich_help_panel="Your own programs"),
]
Memory = Annotated[
    float | None,
    typer.Option(help="Megabytes at which a run is stopped.", rich_help_panel="Your own programs"),
]
FeatureCommand = Annotated[
    str | None,
    typer.Option(help="'COMMAND {problem}', which prints features.", rich_help_panel="Your own programs"),
]
PictureCommand = Annotated[
    str | None,
    typer.Option(
        help="'COMMAND {problem}', which prints a picture; or text, for one of the file's bytes.",
        show_default="text, without --features",
        rich_help_panel="Your own programs",
    ),
]
Check = Annotated[
    list[str] | None,
    typer.Option(
        help="'COMMAND {problem} {output}', whose exit code 0 accepts an answer. With NAME= in front, for one solver.",
        rich_help_panel="Your own programs",
    ),
]
Success = Annotated[
    list[str] | None,
    typer.Option(
        help="A regular expression that a run must print to count as solved. With NAME= in front, for one solver.",
        rich_help_panel="Your own programs",
    ),
]
Trust = Annotated[
    bool,
    typer.Option(
        "--trust",
        help="Run the commands of a model or label folder that you did not make.",
        rich_help_panel="Your own programs",
    ),
]
Report = Annotated[
    Path | None, typer.Option(help="Write the result as .html with charts, or as .tex, .md or .csv.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace output that exists.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]


def reading(wall: list[str] | None, costs: list[str] | None, moves: int | None) -> dict[str, Any]:
    """Those that were given."""
    given = {"wall": wall or None, "costs": costs or None, "moves": moves}
    return {name: value for name, value in given.items() if value is not None}


def assignments(texts: list[str] | None) -> dict[str, Any]:
    """A value is a number, true or false if it reads as one, and otherwise text."""
    values = {}
    for text in texts or ():
        name, sign, value = text.partition("=")
        if not sign or not (name := name.strip().replace("-", "_")).isidentifier():
            raise InputError(f"--set takes NAME=VALUE, such as depth=3, not {text!r}.")
        try:
            values[name] = json.loads(value)
        except ValueError:
            values[name] = value
    return values


def point(text: str, flag: str) -> tuple[int, int]:
    match = re.fullmatch(r"[\s(\[]*(-?\d{1,18})\s*[,;\s]\s*(-?\d{1,18})[\s)\]]*", text)
    if not match:
        raise InputError(f"{flag} takes two whole numbers as X,Y, such as 12,40, not {text!r}.")
    return int(match[1]), int(match[2])
