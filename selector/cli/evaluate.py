"""`selector evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.output import counted, print_json, print_table, progress_bar, report_skipped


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
    seconds: options.Seconds = None,
    trials: options.Trials = None,
    rounds: options.Rounds = None,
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
            model=model,
            report=report,
            overwrite=overwrite,
            generate=generate,
            split=split,
            part=part,
            sample=sample,
            recompute_optimal=recompute_optimal,
            max_steps=max_steps,
            seconds=seconds,
            trials=trials,
            rounds=rounds,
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
    from selector.kinds import KINDS

    kind = KINDS[result.kind]
    print(f"Model {result.model} on {counted(result)}.")
    for title, part in (("All problems", result.all), (f"Hard problems, {kind.hard_meaning}", result.hard)):
        _print_comparison(title, part)
    if len(result.games) > 1 and kind.scored:
        rows = (
            (f"{part.problems:,}", *(f"{x.score:.3f}" for x in (part.standings or {}).values()), game)
            for game, part in result.games.items()
        )
        print_table(
            "Competition score by domain", ("problems", *(result.all.standings or {}), "domain"), rows
        )
    elif len(result.games) > 1:
        rows = (
            (f"{part.problems:,}", f"{part.ratio:.3f}", _interval(part.ratio_interval, ".3f"), game)
            for game, part in result.games.items()
        )
        print_table("Gated over best single, by set", ("problems", "ratio", "95% interval", "set"), rows)


def _print_comparison(title: str, part: "selector.Comparison") -> None:
    if not part.problems:
        print(f"\n{title}: none.")
        return
    (_print_scores if part.standings else _print_suboptimalities)(title, part)
    if part.gap_closed is not None:
        print(
            f"Gap closed: {part.gap_closed:.1%} (95% interval {_interval(part.gap_closed_interval, '.1%')})."
        )
    print(f"Accuracy {part.accuracy:.1%}, beside a majority-class rate of {part.majority_rate:.1%}.")


def _print_suboptimalities(title: str, part: "selector.Comparison") -> None:
    assert part.gated and part.oracle and part.chosen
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


def _print_scores(title: str, part: "selector.Comparison") -> None:
    assert part.standings and part.chosen and part.gated
    failed = {name: f"{runs.unsolved:,}" for name, runs in (part.agents | {"gated": part.gated}).items()}
    rows = (
        (
            f"{standing.score:.3f}",
            _interval(standing.interval, ".3f"),
            "" if name == "gated" else f"{standing.lead:+.3f}",
            "" if name == "gated" else _interval(standing.lead_interval, "+.3f"),
            failed.get(name, ""),
            f"{part.chosen[name]:.1%}" if name in part.chosen else "",
            "always " * (name in part.agents) + name,
        )
        for name, standing in part.standings.items()
    )
    header = ("score", "95% interval", "gate's lead", "95% interval", "failed", "chosen", "actions")
    print_table(f"{title}: competition score on {part.problems:,}", header, rows)
    print(part.verdict)


def _interval(interval: tuple[float, float] | None, style: str) -> str:
    return "unknown" if interval is None else f"{interval[0]:{style}} to {interval[1]:{style}}"
