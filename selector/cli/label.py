"""`selector label` and `selector portfolio`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.output import (
    counted,
    note,
    print_json,
    print_table,
    progress_bar,
    report_skipped,
    short_names,
)
from selector.common.wording import quantity


def label(
    data: options.Data,
    out: Annotated[
        Path, typer.Option(help="The label folder. An existing one is completed, never replaced.")
    ],
    portfolio: Annotated[
        str | None,
        typer.Option(
            help="On maps: portfolio, anxiety, lecture, candidates or budget-N. For RDDL: actions or "
            "configurations. Or a file with one name a line."
        ),
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(help="An agent, or a setting of the planner, to run. May be repeated.")
    ] = None,
    generate: options.Generate = None,
    split: options.Split = None,
    part: options.Part = None,
    sample: options.Sample = None,
    recompute_optimal: options.RecomputeOptimal = False,
    wall: options.Wall = None,
    costs: options.Costs = None,
    moves: options.Moves = None,
    max_steps: options.MaxSteps = None,
    seconds: options.Seconds = None,
    trials: options.Trials = None,
    rounds: options.Rounds = None,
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
    repeats: Annotated[
        int | None,
        typer.Option(
            help="Runs of each solver on each problem, each with the next {seed}.",
            rich_help_panel=options.PROGRAMS,
        ),
    ] = None,
    time_budget: Annotated[
        float | None,
        typer.Option(
            help="The solver seconds that all the folder's runs may take. They go where they teach most.",
            metavar="SECONDS",
            rich_help_panel=options.PROGRAMS,
        ),
    ] = None,
    needed: Annotated[
        Path | None,
        typer.Option(
            "--runs",
            help="Make only the open runs that this output of `compare --json` needs.",
            rich_help_panel=options.PROGRAMS,
        ),
    ] = None,
    trust: options.Trust = False,
    redo: Annotated[
        list[str] | None,
        typer.Option(help="Discard this solver's runs and make them again. May be repeated."),
    ] = None,
    list_skipped: options.ListSkipped = False,
    kind: options.KindName = None,
    more: options.Set = None,
    seed: options.RunSeed = None,
    workers: options.WorkerCount = None,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
) -> None:
    """Run every solver of a portfolio, or your own programs, on every problem, and store the costs."""
    with progress_bar() as progress:
        result = selector.label(
            data,
            out=out,
            portfolio=portfolio,
            agents=agent or (),
            redo=redo or (),
            generate=generate,
            split=split,
            part=part,
            sample=sample,
            recompute_optimal=recompute_optimal,
            time_budget=time_budget,
            runs=needed,
            kind=kind,
            seed=seed,
            workers=workers,
            cluster=cluster,
            trust=trust,
            progress=progress,
            **{"max_steps": max_steps, "seconds": seconds, "trials": trials, "rounds": rounds}
            | {
                "solvers": solver,
                "cutoff": cutoff,
                "memory": memory,
                "features": features,
                "picture": picture,
                "check": check,
                "success": success,
                "repeats": repeats,
            }
            | options.optimising(objective, minimize, maximize)
            | options.reading(wall, costs, moves)
            | options.assignments(more),
        )
    report_skipped(result.skipped, each=list_skipped)
    if as_json:
        print_json(vars(result) | {"path": str(result.path), "skipped": len(result.skipped)})
        return
    runs = result.problems * len(result.agents) * result.repeats
    noun = "agent" if result.kind in ("grid", "rddl") else "solver"
    print(f"{out} holds {counted(result)}, run by {quantity(len(result.agents), noun)}.")
    if result.budget_spent is None:
        print(f"{quantity(runs, 'run')}: {result.computed_runs:,} new, {result.unsolved_runs:,} unsolved.")
    else:
        print(
            f"{quantity(result.computed_runs, 'new run')}; all runs so far took {result.budget_spent:,.1f} s."
        )
        print(f"{result.open_runs:,} of {quantity(runs, 'run')} are left open: stopped early, or not made.")
    if result.kind == "command" and result.measure == "gap":
        print(
            "Runs are scored by the gap to each problem's best solution; unsolved are those that found none."
        )


def portfolio(
    labels: options.Labels,
    size: Annotated[int, typer.Option(help="The most members to choose.")] = 12,
    include: Annotated[
        list[str] | None, typer.Option(help="A solver that must be in. May be repeated.")
    ] = None,
    measure: options.MeasureName = None,
    split: options.Split = None,
    out: Annotated[Path | None, typer.Option(help="Write the members here, for label --portfolio.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Choose the labelled solvers that complement each other best."""
    members = selector.choose_portfolio(
        labels, size=size, include=include or (), measure=measure, split=split, out=out, overwrite=overwrite
    )
    if as_json:
        print_json([asdict(member) for member in members])
    else:
        from selector.labels.folder import LabelFolder

        kind = LabelFolder.open(labels[0]).kind
        with short_names(kind.name, (member.agent for member in members)) as names:
            rows = ((f"{x.alone:.3f}", f"{x.oracle:.3f}", names[x.agent]) for x in members)
            print_table("Average by the measure", ("alone", "oracle so far", kind.terms.solver), rows)
    if out is not None:
        note(f"Wrote {out}.")
