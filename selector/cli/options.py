"""Options that several commands share."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from selector.common.errors import InputError

# The subjects by which --help groups options. What a command is mainly about stays under Options.
PROBLEMS, DESCRIBING = "Which problems", "Describing the problems"
MAPS, RDDL, PROGRAMS = "On maps", "RDDL", "Your own programs"
RUNNING, OUTPUT = "Running", "Output"

Data = Annotated[
    list[Path],
    typer.Argument(
        help="Problems as files, folders and zip archives; RDDL competition instances such as SysAdmin/1-5; "
        "or one label folder.",
        show_default=False,
    ),
]
Among = Annotated[
    list[str] | None,
    typer.Option("--solver", "--agent", help="Choose only among these. May be repeated.", metavar="NAME"),
]
Labels = Annotated[list[Path], typer.Argument(help="Label folders.", show_default=False)]
Split = Annotated[
    Path | None,
    typer.Option(
        help="A CSV file that gives each problem, or each group of them, a part.", rich_help_panel=PROBLEMS
    ),
]
Part = Annotated[
    str | None,
    typer.Option(
        help="Use only this part of the split, or several joined by commas.", rich_help_panel=PROBLEMS
    ),
]
Sample = Annotated[
    int | None,
    typer.Option(help="Use only this many problems in all, drawn at random.", rich_help_panel=PROBLEMS),
]
Generate = Annotated[
    int | None,
    typer.Option(help="Draw this many problems a map instead of reading scenarios.", rich_help_panel=MAPS),
]
RecomputeOptimal = Annotated[
    bool,
    typer.Option(
        "--recompute-optimal",
        help="Find optimal lengths with A* instead of reading them.",
        rich_help_panel=MAPS,
    ),
]
Price = Annotated[
    float | None,
    typer.Option(help="The cells of travel that an expansion costs, such as 0.01.", rich_help_panel=MAPS),
]
MaxSteps = Annotated[
    int | None,
    typer.Option(
        help="A walk that takes more steps is unsolved.",
        show_default="10 million or more, by map size",
        rich_help_panel=MAPS,
    ),
]
Wall = Annotated[
    list[str] | None,
    typer.Option(
        help="A colour, a letter, an array's value, or a Tiled layer, tile or property. May be repeated.",
        metavar="NAME",
        rich_help_panel=MAPS,
    ),
]
Costs = Annotated[
    list[str] | None,
    typer.Option(
        help="Terrain costs: NAME=COST for what --wall could name, a Tiled property, an influence map as a picture "
        "(darker is dearer) or .npy file, or none. May be repeated.",
        metavar="SOURCE",
        rich_help_panel=MAPS,
    ),
]
Moves = Annotated[
    int | None,
    typer.Option(help="4 forbids diagonal moves.", show_default="8", metavar="4|8", rich_help_panel=MAPS),
]
Seconds = Annotated[
    float | None, typer.Option(help="Search time for a step.", show_default="0.1", rich_help_panel=RDDL)
]
Trials = Annotated[
    int | None, typer.Option(help="Trials for a step instead; runs then repeat.", rich_help_panel=RDDL)
]
Rounds = Annotated[
    int | None, typer.Option(help="Rounds of each instance.", show_default="6", rich_help_panel=RDDL)
]
ListSkipped = Annotated[
    bool, typer.Option("--list-skipped", help="Give the line of every skipped row.", rich_help_panel=MAPS)
]
Seed = Annotated[int, typer.Option(help="Seed of every random draw.", rich_help_panel=RUNNING)]
RunSeed = Annotated[
    int | None,
    typer.Option(
        help="Seed of every random draw.", show_default="0, or the labels'", rich_help_panel=RUNNING
    ),
]
KindName = Annotated[
    str | None,
    typer.Option(
        "--kind",
        help="The kind of problem, if the files don't tell.",
        show_default=False,
        rich_help_panel=PROBLEMS,
    ),
]
MeasureName = Annotated[
    str | None,
    typer.Option(
        "--measure",
        help="A measurement to minimise, a penalised time such as par2, gap, primal-integral, "
        "or a package's measure.",
        show_default="the kind's",
    ),
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        help="An option of another package's solvers or recipe.",
        metavar="NAME=VALUE",
        rich_help_panel=RUNNING,
    ),
]
WorkerCount = Annotated[
    int | None,
    typer.Option("--workers", help="Threads to run on.", show_default="all cores", rich_help_panel=RUNNING),
]
Cluster = Annotated[
    str | None,
    typer.Option(
        help="Run on the Dask scheduler at this address.", metavar="ADDRESS", rich_help_panel=RUNNING
    ),
]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        help="A model file or a shipped model's name.",
        show_default="portfolio on maps, actions for RDDL",
    ),
]
Features = Annotated[
    Path | None,
    typer.Option(help="A CSV or ARFF table of features, with one row a problem.", rich_help_panel=DESCRIBING),
]
Images = Annotated[
    Path | None,
    typer.Option(help="A folder of pictures, each named after its problem.", rich_help_panel=DESCRIBING),
]
Folds = Annotated[
    int | None,
    typer.Option(
        help="Folds for cross-validation, by group.",
        show_default="the labels' own, or 10",
        rich_help_panel=PROBLEMS,
    ),
]
Solver = Annotated[
    list[str] | None,
    typer.Option(
        help="A program of yours, as 'NAME=COMMAND {problem}'. May be repeated.",
        rich_help_panel=PROGRAMS,
    ),
]
Cutoff = Annotated[
    float | None,
    typer.Option(help="Seconds after which a run is stopped.", rich_help_panel=PROGRAMS),
]
Memory = Annotated[
    float | None,
    typer.Option(help="Megabytes at which a run is stopped.", rich_help_panel=PROGRAMS),
]
FeatureCommand = Annotated[
    str | None,
    typer.Option(
        help="'COMMAND {problem}', which prints features in place of the built-in ones.",
        rich_help_panel=PROGRAMS,
    ),
]
PictureCommand = Annotated[
    str | None,
    typer.Option(
        help="'COMMAND {problem}', which prints a picture; or text, for one of the file's bytes.",
        rich_help_panel=PROGRAMS,
    ),
]
Check = Annotated[
    list[str] | None,
    typer.Option(
        help="'COMMAND {problem} {output}', whose exit code 0 accepts an answer. With NAME= in front, for one solver.",
        rich_help_panel=PROGRAMS,
    ),
]
Success = Annotated[
    list[str] | None,
    typer.Option(
        help="A regular expression that a run must print to count as solved. With NAME= in front, for one solver.",
        rich_help_panel=PROGRAMS,
    ),
]
Objective = Annotated[
    list[str] | None,
    typer.Option(
        help="A regular expression whose group is a solution's value; the last match counts. "
        "With NAME= in front, for one solver.",
        show_default="the field's convention",
        rich_help_panel=PROGRAMS,
    ),
]
Minimize = Annotated[
    bool,
    typer.Option("--minimize", help="Score by the objective; lower is better.", rich_help_panel=PROGRAMS),
]
Maximize = Annotated[
    bool,
    typer.Option("--maximize", help="Score by the objective; higher is better.", rich_help_panel=PROGRAMS),
]
Trust = Annotated[
    bool,
    typer.Option(
        "--trust",
        help="Run the commands of a model or label folder that you did not make.",
        rich_help_panel=PROGRAMS,
    ),
]
Report = Annotated[
    Path | None,
    typer.Option(
        help="Write the result as .html with charts, or as .tex, .md or .csv.", rich_help_panel=OUTPUT
    ),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace output that exists.", rich_help_panel=OUTPUT)
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.", rich_help_panel=OUTPUT)]

Cores = Annotated[
    int | None, typer.Option(help="Run this many solvers at once, with a schedule for each core.")
]


def reading(wall: list[str] | None, costs: list[str] | None, moves: int | None) -> dict[str, Any]:
    """Those that were given."""
    given = {"wall": wall or None, "costs": costs or None, "moves": moves}
    return {name: value for name, value in given.items() if value is not None}


def optimising(objective: list[str] | None, minimize: bool, maximize: bool) -> dict[str, Any]:
    if minimize and maximize:
        raise InputError("Give --minimize or --maximize, not both.")
    return {"objective": objective, "maximize": maximize if minimize or maximize else None}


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
