"""`selector predict`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import selector
from selector.cli import options
from selector.cli.output import note, print_json, print_table, report_skipped, short_names
from selector.common.errors import InputError
from selector.common.wording import quantity


def predict(
    data: Annotated[
        list[Path] | None,
        typer.Argument(
            help="A map; an RDDL domain and an instance file or number; or any files and folders of problems.",
            show_default=False,
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            help="Column and row, from 0,0 at the top left.", metavar="X,Y", rich_help_panel=options.MAPS
        ),
    ] = None,
    goal: Annotated[
        str | None, typer.Option(help="Column and row.", metavar="X,Y", rich_help_panel=options.MAPS)
    ] = None,
    scen: Annotated[
        Path | None,
        typer.Option(help="Answer for every problem of this scenario file.", rich_help_panel=options.MAPS),
    ] = None,
    model: options.ModelName = None,
    wall: options.Wall = None,
    costs: options.Costs = None,
    moves: options.Moves = None,
    features: Annotated[
        str | None,
        typer.Option(help="A table of features, with one row a problem; or, for files, 'COMMAND {problem}'."),
    ] = None,
    picture: options.PictureCommand = None,
    trust: options.Trust = False,
    images: options.Images = None,
    kind: options.KindName = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            help="Draw the input, the reasons and both walks; with --goal alone, the choice at every start.",
            rich_help_panel=options.OUTPUT,
        ),
    ] = None,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain",
            help="Name the features that drove each choice, and the most similar training problems.",
            rich_help_panel=options.OUTPUT,
        ),
    ] = False,
    overwrite: options.Overwrite = False,
    list_skipped: options.ListSkipped = False,
    as_json: options.Json = False,
) -> None:
    """Say which solver a model picks: on a map, for an RDDL instance, or for each problem of files or a table."""
    reading: dict[str, Any] = options.reading(wall, costs, moves) | ({"explain": True} if explain else {})
    if data and (picture is not None or "{problem}" in str(features)):
        choices = selector.predict(
            data, model=model, features=features, picture=picture, trust=trust, **reading
        )
        print_choices(choices, "command", as_json=as_json)
        return
    if not data or features is not None or images is not None:
        given = data or start or goal or scen or plot if features or images else None
        choices = selector.predict(given, model=model, features=features, images=images, **reading)
        print_choices(choices, "table", as_json=as_json)
        return
    map, on_map = data[0], not (start is None and goal is None and scen is None)
    if on_map and len(data) > 1:
        raise InputError(f"Unexpected argument {data[1]}. Give one map, and write a cell as X,Y.")
    if not on_map and plot is None and _takes_any_data(data, model, kind):
        from selector.models.predicting import gate_for

        gate = gate_for(data, model, kind)
        print_choices(
            selector.predict(data, model=gate, kind=kind, trust=trust, **reading),
            gate.kind.name,
            as_json=as_json,
        )
    elif explain:
        raise InputError("--explain is for models of features. On a map or for RDDL, give --plot.")
    elif len(data) == 2:
        if reading:
            raise InputError(
                f"--{next(iter(reading))} is for one map. Give it with --start and --goal, or with --scen."
            )
        choice = selector.predict_actions(map, str(data[1]), model=model, plot=plot, overwrite=overwrite)
        if as_json:
            print_json(asdict(choice))
        else:
            print_actions(choice)
    elif scen is not None and start is None and goal is None and plot is None:
        result = selector.predict_scenario(map, scen, model=model, **reading)
        report_skipped(result.skipped, each=list_skipped)
        if as_json:
            for prediction in result.predictions:
                print_json(vars(prediction))
        else:
            with short_names("grid", result.predictions[0].scores) as names:
                rows = (
                    (
                        "{},{}".format(*row.start),
                        "{},{}".format(*row.goal),
                        _switch(row.anxiety),
                        f"{row.scores[row.agent]:.3f}",
                        names[row.agent],
                    )
                    for row in result.predictions
                )
                print_table(
                    quantity(len(result.predictions), "problem"),
                    ("start", "goal", "anxiety", "score", "agent"),
                    rows,
                )
    elif scen is None and goal is not None and start is not None:
        points = options.point(start, "--start"), options.point(goal, "--goal")
        prediction = selector.predict(map, *points, model=model, plot=plot, overwrite=overwrite, **reading)
        if as_json:
            print_json(vars(prediction))
        else:
            print_prediction(prediction)
    elif scen is None and goal is not None and plot is not None:
        selector.plot_choices(
            map, options.point(goal, "--goal"), out=plot, model=model, overwrite=overwrite, **reading
        )
    else:
        raise InputError(
            "Give --start X,Y with --goal X,Y; or --scen FILE alone; or --goal X,Y with --plot FILE. "
            "For RDDL, give a domain and an instance."
        )
    if plot is not None:
        note(f"Drew {plot}.")


def _takes_any_data(data: list[Path], model: str | None, kind: str | None) -> bool:
    """Maps and RDDL have forms of their own here, unless they come as a label folder or with --kind."""
    from selector.labels.folder import is_label_folder
    from selector.labels.loading import kind_of_data, looks_foreign

    if kind is not None or is_label_folder(data[0]):
        return True
    likely = None if model is None else selector.load_model(model).kind
    found = kind_of_data(data, likely=likely)
    if model is None and found.name == "grid" and looks_foreign(data, found):
        raise InputError(f"To choose for {data[0]}, give --model with a file that `selector train` wrote.")
    return found.name not in ("grid", "rddl")


def print_choices(choices: Sequence["selector.Choice"], kind: str, *, as_json: bool) -> None:
    if as_json:
        for choice in choices:
            own = {
                "schedule": _as_json(choice.schedule),
                "reasons": choice.reasons and choice.reasons._asdict(),
            }
            print_json(
                vars(choice)
                | own
                | {"schedules": [_as_json(core) for core in choice.schedules or ()] or None}
            )
        return
    with short_names(kind, (solver for choice in choices for solver in choice.scores)) as names:
        rows = (
            (
                x.problem + " (unfamiliar)" * bool(x.unfamiliar),
                f"{x.scores[x.solver]:,.3f}",
                " | ".join(_in_words(core, names) for core in x.schedules or [[x.solver]] if core),
            )
            for x in choices
        )
        last = "schedule" if any(choice.schedules for choice in choices) else "solver"
        print_table(
            f"{quantity(len(choices), 'problem')}; a score is the predicted loss against the best single solver's",
            ("problem", "score", last),
            rows,
        )
        if any(choice.unfamiliar and choice.schedules for choice in choices):
            print(
                "An unfamiliar problem's score is not trusted, so its schedule leans on what suits all problems."
            )
        for choice in choices:
            if choice.reasons is not None:
                print(f"\n{choice.problem}: {_reasons_in_words(choice, names[choice.solver])}")


def _reasons_in_words(choice: "selector.Choice", name: str) -> str:
    assert choice.reasons is not None
    effects, similar = choice.reasons
    if not similar:
        return f"{name} was chosen without features. The model reads none, or none could be computed."
    runs = {x[0] for core in choice.schedules or () for x in core if not isinstance(x, str)}
    if runs and choice.solver not in runs:
        name += ", which has the best score but no run in the schedule,"
    features = ", ".join(f"{feature} ({x:+.3g})" for feature, x in effects.items()) or "no one feature"
    return f"{name} owes its lead to {features}.\nMost similar in training: {', '.join(similar)}."


def _as_json(schedule: Sequence[str | tuple[str, float]] | None) -> list | None:
    if schedule is None:
        return None
    return [x if isinstance(x, str) else [x[0], x[1] if x[1] < math.inf else None] for x in schedule]


def _in_words(schedule: Sequence[str | tuple[str, float]], names: Mapping[str, str]) -> str:
    return ", then ".join(
        names.get(x, x) if isinstance(x, str) else names[x[0]] + f" for {x[1]:,.4g} s" * (x[1] < math.inf)
        for x in schedule
    )


def print_prediction(prediction: "selector.Prediction") -> None:
    with short_names("grid", prediction.scores) as names:
        print(f"Anxiety: {_switch(prediction.anxiety)}\nAgent: {names[prediction.agent]}")
        ranked = sorted(prediction.scores.items(), key=lambda pair: pair[1])
        rows = ((f"{score:.3f}", names[agent]) for agent, score in ranked)
        print_table("Predicted cost relative to the best single agent", ("score", "agent"), rows)


def print_actions(choice: "selector.ActionsPrediction") -> None:
    solver = "" if choice.solver == choice.actions else f"Solver: {choice.solver}\n"
    print(f"Actions: {choice.actions}\n{solver}Predicted lead in competition score: {choice.lead:.3f}")
    rows = (
        (f"{reason.effect:+.3f}", f"{reason.value:.2f}", f"{reason.typical:.2f}", reason.meaning)
        for reason in choice.reasons
    )
    if choice.reasons:
        print_table("What each fact adds to that lead", ("effect", "here", "typical", "fact"), rows)
    else:
        print("No single fact drives this: the model chooses the same for a typical instance.")


def _switch(anxious: bool) -> str:
    return "on" if anxious else "off"
