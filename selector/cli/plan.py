"""`selector plan`."""

import itertools
import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from selector.cli import options
from selector.cli.deferring import defer_package
from selector.cli.waiting import stage_reporter
from selector.common.wording import quantity

_STATISTICS = {
    "solved_cache_entries": "Solved-state cache, entries",
    "solved_cache_buckets": "Solved-state cache, buckets",
    "action_cache_entries": "Applicable-action cache, entries",
    "action_cache_buckets": "Applicable-action cache, buckets",
    "first_solved_steps": "First solved state, steps to go",
    "first_solved_value": "First solved state, expected reward",
    "initial_trials": "Initial state, trials",
    "initial_nodes": "Initial state, search nodes",
    "initial_exploration": "Initial state, share of exploration",
    "initial_heuristic_depth": "Initial state, mean heuristic depth",
    "reward_lock_states": "States that were reward locks",
    "single_action_states": "States with one applicable action",
    "memory_cap_states": "States that reached the memory cap",
    "ids_cache_entries": "IDS value cache, entries",
    "ids_cache_buckets": "IDS value cache, buckets",
    "heuristic_runs": "Heuristic, runs",
    "heuristic_depth": "Heuristic, mean depth",
}


def _ingredient(text: str) -> Any:
    return typer.Option(help=text, show_default=False, rich_help_panel="Changes to the configuration")


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"


def plan(
    domain: Annotated[
        str, typer.Argument(help="A domain file, or a domain of rddlrepository such as SysAdmin.")
    ],
    instance: Annotated[
        str | None,
        typer.Argument(help="An instance file, or its number in rddlrepository.", show_default=False),
    ] = None,
    actions: Annotated[
        str,
        typer.Option(
            help="flattened, factored, or auto to let a model choose.", rich_help_panel="How to search"
        ),
    ] = "auto",
    model: Annotated[
        str | None,
        typer.Option(
            help="A model file or a shipped model's name. It chooses what no option fixes.",
            show_default="configurations",
            rich_help_panel="How to search",
        ),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            help="uct-star, uct, guided, near or anchored.",
            show_default="a model's choice",
            rich_help_panel="How to search",
        ),
    ] = None,
    probe: Annotated[
        bool,
        typer.Option(
            help="Race the model's solvers first, where the rounds can pay for it.",
            rich_help_panel="How to search",
        ),
    ] = True,
    rounds: Annotated[int, typer.Option(help="Rounds to play.")] = 1,
    seconds: Annotated[
        float | None,
        typer.Option(help="Search time for a step.", show_default="0.1", rich_help_panel="Limits"),
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(help="Trials for a step instead; runs then repeat.", rich_help_panel="Limits"),
    ] = None,
    seed: Annotated[
        int,
        typer.Option(help="Seed of the search and of the simulated world.", rich_help_panel=options.RUNNING),
    ] = 0,
    memory: Annotated[
        int, typer.Option(help="Cap on the tree and the caches, in MB.", rich_help_panel="Limits")
    ] = 1024,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Play on an rddlsim server, under its clock. Its name for the instance may be the only argument.",
        ),
    ] = None,
    trajectory: Annotated[
        Path | None,
        typer.Option(
            help="Write the played steps to this .csv or .jsonl file.", rich_help_panel=options.OUTPUT
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(help="Plot the reward by step in this file.", rich_help_panel=options.OUTPUT),
    ] = None,
    overwrite: options.Overwrite = False,
    verbose: Annotated[
        bool,
        typer.Option("--verbose", help="Add the last round's statistics.", rich_help_panel=options.OUTPUT),
    ] = False,
    as_json: options.Json = False,
    heuristic: Annotated[
        str | None,
        _ingredient("auto, ids, mean-field, frugal-mean-field, minimal-lookahead, random-walk or uniform."),
    ] = None,
    selection: Annotated[str | None, _ingredient("ucb1 or breadth-first.")] = None,
    outcomes: Annotated[str | None, _ingredient("unsolved or plain.")] = None,
    backup: Annotated[
        str | None, _ingredient("partial-bellman, anchored-bellman, max-monte-carlo or monte-carlo.")
    ] = None,
    initializer: Annotated[str | None, _ingredient("expand or single-child.")] = None,
    recommendation: Annotated[str | None, _ingredient("best-value or most-visited.")] = None,
    tree: Annotated[str | None, _ingredient("Of factored actions: auto, grounded or dynamic.")] = None,
    variables: Annotated[str | None, _ingredient("Of factored actions: finite-domain or binary.")] = None,
    most_listed: Annotated[
        int | None, _ingredient("A state with more actions gets the dynamic tree.")
    ] = None,
    heuristic_weight: Annotated[float | None, _ingredient("Factor on heuristic values.")] = None,
    initial_visits: Annotated[int | None, _ingredient("Visits that a heuristic value counts for.")] = None,
    new_nodes: Annotated[int | None, _ingredient("New decision nodes in a trial.")] = None,
    depth: Annotated[int | None, _ingredient("Steps to look ahead at most.")] = None,
    ids_evaluations: Annotated[int | None, _ingredient("Transitions that IDS may try for a state.")] = None,
    exploration: Annotated[float | None, _ingredient("Factor on UCB1's constant.")] = None,
    luck: Annotated[str | None, _ingredient("fresh, or shared between a state's actions.")] = None,
    first_depth: Annotated[
        int | None, _ingredient("Steps to look ahead at first; doubled once solved.")
    ] = None,
) -> None:
    """Play an RDDL instance with trial-based heuristic tree search."""
    defer_package("pyRDDLGym")  # only its parser is needed, and not its plots and windows
    from selector.planning import playing as planning

    ingredients: dict[str, Any] = {
        "heuristic": heuristic,
        "selection": selection,
        "outcomes": outcomes,
        "backup": backup,
        "initializer": initializer,
        "recommendation": recommendation,
        "tree": tree,
        "variables": variables,
        "most_listed": most_listed,
        "heuristic_weight": heuristic_weight,
        "initial_visits": initial_visits,
        "new_nodes": new_nodes,
        "depth": depth,
        "ids_evaluations": ids_evaluations,
        "exploration": exploration,
        "luck": luck,
        "first_depth": first_depth,
    }
    numbers, planned = itertools.count(1), "" if server else f" of {rounds}"

    def report(total: float, _: Any) -> None:
        typer.echo(f"Round {next(numbers)}{planned}: return {total:,.3f}", err=True)

    with stage_reporter() as on_stage:
        result = planning.plan(
            domain,
            instance,
            actions=actions,
            model=model,
            preset=preset,
            rounds=rounds,
            probe=probe,
            seconds=seconds,
            trials=trials,
            seed=seed,
            memory=memory,
            server=server,
            trajectory=trajectory,
            plot=plot,
            overwrite=overwrite,
            on_round=report,
            on_stage=on_stage,
            **{name: value for name, value in ingredients.items() if value is not None},
        )
    if as_json:
        typer.echo(json.dumps(asdict(result)))
        return
    _print_result(result)
    if verbose:
        if result.probe:
            typer.echo("\nReturns in the probe")
        for each in result.probe:
            typer.echo(f"  {each.solver}: {'  '.join(map(_number, each.returns)) or 'no round finished'}")
        typer.echo(f"\nStatistics of round {len(result.returns)}")
        for name, label in _STATISTICS.items():
            typer.echo(f"  {label:<38}{_number(getattr(result.statistics[-1], name)):>12}")


def _print_result(result: Any) -> None:
    rows = [("Mean return", result), *((each.policy.capitalize(), each) for each in result.baselines)]
    width = max(len(f"{title}{_number(each.mean)}") for title, each in rows) + 1
    for title, each in rows:
        spread = (
            "" if each.stderr is None else f" ± {each.stderr:,.3f}" + " (standard error)" * (each is result)
        )
        typer.echo(f"{title}:{_number(each.mean):>{width - len(title)}}{spread}")
    first = result.first_step
    spells = (
        f"{quantity(len([*own]), 'round')} as {name}" for name, own in itertools.groupby(result.solvers)
    )
    typer.echo(f"\n{result.instance}, {', then '.join(spells)}")
    if result.probe:
        typer.echo(
            f"Chosen among {len(result.probe)} by a probe, which took {result.probe_share:.0%} of the budget"
        )
    typer.echo(f"First action: {', '.join(first.action) or 'do nothing'}")
    if first.solved:
        typer.echo(f"Exact value: {_number(first.value)}")
