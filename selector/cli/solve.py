"""`selector solve`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.output import note, print_json
from selector.common.errors import InputError
from selector.common.wording import quantity

_UNSOLVED = 3  # 1 and 2 are for mistakes


def solve(
    map: Annotated[
        Path,
        typer.Argument(
            help="A .map or Tiled file, an image, a .npy file or ARCHIVE.zip/NAME.map; or a file of other problems.",
            metavar="FILE",
            show_default=False,
        ),
    ],
    start: Annotated[
        str | None,
        typer.Option(
            help="Column and row, from 0,0 at the top left.", metavar="X,Y", rich_help_panel=options.MAPS
        ),
    ] = None,
    goal: Annotated[
        str | None, typer.Option(help="Column and row.", metavar="X,Y", rich_help_panel=options.MAPS)
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(help="Such as tuned, or lrta+prune+anxiety:3000:10:0.19.", rich_help_panel=options.MAPS),
    ] = None,
    model: options.ModelName = None,
    kind: options.KindName = None,
    trials: Annotated[
        int,
        typer.Option(
            help="Walk up to this often, keeping the heuristic, until optimal.", rich_help_panel=options.MAPS
        ),
    ] = 1,
    wall: options.Wall = None,
    costs: options.Costs = None,
    moves: options.Moves = None,
    max_steps: options.MaxSteps = None,
    plot: Annotated[
        Path | None,
        typer.Option(help="Draw the walk: a .png, or a .gif to animate it.", rich_help_panel=options.MAPS),
    ] = None,
    solver: options.Solver = None,
    cutoff: options.Cutoff = None,
    memory: options.Memory = None,
    features: options.FeatureCommand = None,
    picture: options.PictureCommand = None,
    check: options.Check = None,
    success: options.Success = None,
    objective: options.Objective = None,
    minimize: options.Minimize = False,
    maximize: options.Maximize = False,
    exit_code: Annotated[
        bool,
        typer.Option(
            "--exit-code",
            help="Exit as the winner did, such as with 10 or 20.",
            rich_help_panel=options.PROGRAMS,
        ),
    ] = False,
    learn: Annotated[
        Path | None,
        typer.Option(
            help="Record the runs in this label folder, and go by those that it holds.",
            metavar="LABELS",
            rich_help_panel=options.PROGRAMS,
        ),
    ] = None,
    trust: options.Trust = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Solve a problem with a named solver, or with the one that a model picks."""
    if agent is None and solver and len(solver) == 1 and "=" not in solver[0]:
        agent, solver = solver[0], None
    programs = {
        "solvers": solver,
        "cutoff": cutoff,
        "memory": memory,
        "features": features,
        "picture": picture,
        "check": check,
        "success": success,
    } | options.optimising(objective, minimize, maximize)
    reading = options.reading(wall, costs, moves)
    if start is None or goal is None:
        from selector.training.lazy_kernels import interpret_at_first

        interpret_at_first()
        if (start, goal, plot, trials) != (None, None, None, 1) or (not solver and _is_map(map, model, kind)):
            raise InputError(
                "On a map, give both --start X,Y and --goal X,Y. For any other problem, give --model."
            )
        output = None if as_json else sys.stdout.buffer
        attempts = selector.solve(
            map,
            agent=agent,
            model=model,
            kind=kind,
            trust=trust,
            output=output,
            learn=learn,
            max_steps=max_steps,
            **programs,
            **reading,
        )
        _print_attempts(attempts, as_json=as_json)
        if not all(attempt.solved for attempt in attempts):
            raise typer.Exit(_UNSOLVED)
        # A winner that was stopped with its solution has a signal in place of a code.
        raise typer.Exit(max(attempts[-1].measurements.get("exit_code", 0), 0) if exit_code else 0)
    if exit_code or learn or any(value is not None for value in programs.values()):
        raise InputError("--solver and its options are for your own programs, not for a walk on a map.")
    solution = selector.solve(
        map,
        options.point(start, "--start"),
        options.point(goal, "--goal"),
        agent=agent,
        model=model,
        trials=trials,
        max_steps=max_steps,
        plot=plot,
        overwrite=overwrite,
        **reading,
    )
    if as_json:
        print_json({name: value for name, value in vars(solution).items() if name != "path"})
    else:
        from selector.search.realtime.short_names import short_names

        name = short_names([solution.agent])[solution.agent]
        print(f"Agent: {name}" + f" ({solution.agent})" * (name != solution.agent))
        if trials > 1:
            print(f"Trial {len(solution.trial_costs):,}; the first cost {solution.trial_costs[0]:,.2f}.")
        ending = {
            "arrived": "Arrived",
            "capped": "Unsolved: reached the step cap",
            "stuck": "Unsolved: stuck",
        }
        print(f"{ending[solution.outcome]} after {quantity(solution.steps, 'step')}.")
        ratio = f", suboptimality {solution.suboptimality:,.2f}" if solution.solved else ""
        print(f"Cost {solution.cost:,.2f}, optimal {solution.optimal:,.2f}{ratio}.")
        steered = f", {quantity(solution.decisions, 'decision')}" * bool(solution.switches)
        searched = "" if solution.expansions is None else f", {quantity(solution.expansions, 'expansion')}"
        print(f"{quantity(solution.revisits, 'revisit')}{searched}{steered}.")
    if plot is not None:
        note(f"Drew {plot}.")


def _is_map(path: Path, model: str | None, kind: str | None) -> bool:
    from selector.labels.loading import kind_of_data, looks_foreign

    likely = None if model is None else selector.load_model(model).kind
    if kind is not None or (found := kind_of_data(path, likely=likely)).name != "grid":
        return False
    if model is None and looks_foreign(path, found):
        raise InputError(f"To solve {path}, give --model with a file that `selector train` wrote.")
    return True


def _print_attempts(attempts: Sequence["selector.Attempt"], *, as_json: bool) -> None:
    for attempt in attempts:
        if as_json:
            print_json(vars(attempt))
            continue
        measurements = dict(attempt.measurements)
        for entry in (log := measurements.pop("log", ())):
            core = f"Core {entry['core']}, " if "core" in entry else ""
            found = f", with {entry['objective']:.10g}" if "objective" in entry else ""
            note(
                f"{core}{entry['name']}: {entry.get('fault', entry['status'])} after {entry['seconds']:.3g} s{found}"
            )
        if files := measurements.pop("files", None):
            note(f"{attempt.solver} wrote {', '.join(files)}.")
        measured = (
            f"{name} {x:.{10 if name == 'objective' else 6}g}" if isinstance(x, float) else f"{name} {x}"
            for name, x in measurements.items()
        )
        outcome = "solved" if attempt.solved else "did not solve"
        # A program's answer gets standard output to itself, so that it can be piped on.
        print(attempt.output, end="")
        (note if attempt.output or log else print)(
            f"{attempt.solver} {outcome} {attempt.problem}: {', '.join(measured)}."
        )
