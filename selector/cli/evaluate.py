"""`selector evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.output import print_json, print_table, progress_bar, report_skipped


def evaluate(
    data: options.Data,
    model: options.ModelName = None,
    report: Annotated[
        Path | None, typer.Option(help="Write the result with charts as one HTML file.")
    ] = None,
    overwrite: options.Overwrite = False,
    generate: options.Generate = None,
    split: options.Split = None,
    part: options.Part = None,
    sample: options.Sample = None,
    recompute_optimal: options.RecomputeOptimal = False,
    max_steps: options.MaxSteps = None,
    list_skipped: options.ListSkipped = False,
    seed: options.Seed = 0,
    workers: options.WorkerCount = None,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
) -> None:
    """Compare the gated solver with each single agent and with the oracle."""
    with progress_bar() as progress:
        result = selector.evaluate(
            data,
            model="portfolio" if model is None else model,
            report=report,
            overwrite=overwrite,
            generate=generate,
            split=split,
            part=part,
            sample=sample,
            recompute_optimal=recompute_optimal,
            max_steps=max_steps,
            seed=seed,
            workers=workers,
            cluster=cluster,
            progress=progress,
        )
    report_skipped(result.skipped, each=list_skipped)
    if as_json:
        print_json(result.to_json())
    else:
        print_evaluation(result)


def print_evaluation(result: "selector.Evaluation") -> None:
    print(f"Model {result.model} on {result.problems:,} problems of {result.maps:,} maps.")
    _print_comparison("All problems", result.all)
    _print_comparison("Hard problems, where plain lrta travels 5 times the optimum or more", result.hard)
    if len(result.games) > 1:
        rows = (
            (f"{part.problems:,}", f"{part.ratio:.3f}", _interval(part.ratio_interval, ".3f"), game)
            for game, part in result.games.items()
        )
        print_table("Gated over best single, by set", ("problems", "ratio", "95% interval", "set"), rows)


def _print_comparison(title: str, part: "selector.Comparison") -> None:
    if part.gated is None or part.oracle is None or part.chosen is None:
        print(f"\n{title}: none.")
        return
    named = [
        (summary, f"{part.chosen[agent]:.1%}", agent + "  (best single)" * (agent == part.single_best))
        for agent, summary in part.agents.items()
    ]
    rows = (
        (
            f"{summary.geomean:.3f}",
            f"{summary.geosd:.2f}",
            f"{summary.mean:,.2f}",
            f"{summary.unsolved:,}",
            share,
            name,
        )
        for summary, share, name in [*named, (part.gated, "", "gated"), (part.oracle, "", "oracle")]
    )
    print_table(
        f"{title}: suboptimality on {part.problems:,}",
        ("geomean", "geosd", "mean", "unsolved", "chosen", "agent"),
        rows,
    )
    print(part.verdict)
    print(
        f"Ratio of arithmetic means: {part.mean_ratio:.3f} (95% interval {_interval(part.mean_ratio_interval, '.3f')})."
    )
    if part.gap_closed is not None:
        print(
            f"Gap closed: {part.gap_closed:.1%} (95% interval {_interval(part.gap_closed_interval, '.1%')})."
        )
    print(f"Accuracy {part.accuracy:.1%}, beside a majority-class rate of {part.majority_rate:.1%}.")


def _interval(interval: tuple[float, float] | None, style: str) -> str:
    return "unknown" if interval is None else f"{interval[0]:{style}} to {interval[1]:{style}}"
