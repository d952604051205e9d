"""`selector evaluate`."""

from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.output import counted, print_blocks, print_json, progress_bar, report_skipped, short_names


def evaluate(
    data: options.Data,
    model: options.ModelName = None,
    agent: Annotated[
        list[str] | None, typer.Option(help="A further rival to run; also --solver NAME. May be repeated.")
    ] = None,
    measure: options.MeasureName = None,
    price: options.Price = None,
    report: options.Report = None,
    overwrite: options.Overwrite = False,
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
    features: options.FeatureCommand = None,
    picture: options.PictureCommand = None,
    check: options.Check = None,
    success: options.Success = None,
    trust: options.Trust = False,
    list_skipped: options.ListSkipped = False,
    kind: options.KindName = None,
    more: options.Set = None,
    seed: options.RunSeed = None,
    workers: options.WorkerCount = None,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
) -> None:
    """Compare a model's choices with each single solver and with the oracle."""
    with progress_bar() as progress:
        result = selector.evaluate(
            data,
            model=model,
            agents=[*(agent or ()), *(text for text in solver or () if "=" not in text)],
            measure=measure,
            price=price,
            report=report,
            overwrite=overwrite,
            generate=generate,
            split=split,
            part=part,
            sample=sample,
            recompute_optimal=recompute_optimal,
            kind=kind,
            seed=seed,
            workers=workers,
            cluster=cluster,
            trust=trust,
            progress=progress,
            **{"max_steps": max_steps, "seconds": seconds, "trials": trials, "rounds": rounds}
            | {
                "solvers": [text for text in solver or () if "=" in text] or None,
                "features": features,
                "picture": picture,
                "check": check,
                "success": success,
            }
            | options.reading(wall, costs, moves)
            | options.assignments(more),
        )
    report_skipped(result.skipped, each=list_skipped)
    if as_json:
        print_json(result.to_json())
    else:
        print_evaluation(result)


def print_evaluation(result: "selector.Evaluation") -> None:
    from selector.core.registry import kind_named
    from selector.evaluation.evaluation_tables import comparison_blocks

    kind = kind_named(result.kind)
    print(f"Model {result.model} on {counted(result)}.")
    measure = result.measure or kind.measure.title
    with short_names(result.kind, result.all.agents) as names:
        print_blocks(
            comparison_blocks(kind, measure, result.all, result.hard, result.games, result.conduct, names)
        )
