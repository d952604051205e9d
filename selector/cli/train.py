"""`selector train`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

import selector
from selector.cli import options
from selector.cli.output import counted, note, print_json, print_table, progress_bar
from selector.common.wording import quantity

_NAMED = 5


def _tuning(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Changes to the recipe")


def _hardware(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Hardware, as Lightning names it")


def train(
    labels: options.Labels,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    recipe: Annotated[
        str | None,
        typer.Option(
            help="schedule, trees, costs (on pictures), graph, regression, pairwise, neighbours, threshold, "
            "single-best or fixed-schedule. On maps also walking, known-maps and paper.",
            show_default="the kind's",
        ),
    ] = None,
    measure: options.MeasureName = None,
    cores: options.Cores = None,
    budget: Annotated[
        int | None,
        typer.Option(
            help="The most expansions in a move. Label --portfolio budget-N first.",
            rich_help_panel=options.MAPS,
        ),
    ] = None,
    price: options.Price = None,
    split: options.Split = None,
    agent: options.Among = None,
    sample: options.Sample = None,
    leave_out: Annotated[
        str | None,
        typer.Option(
            help="Leave out this set of the split, or this group or RDDL domain.",
            rich_help_panel=options.PROBLEMS,
        ),
    ] = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    epochs: Annotated[int | None, _tuning("Passes over the problems; for trees, boosting rounds.")] = None,
    network: Annotated[str | None, _tuning("compact, or torchvision's alexnet.")] = None,
    renderer: Annotated[str | None, _tuning("On maps: goal-aligned or whole-map.")] = None,
    image_size: Annotated[int | None, _tuning("The image's side in pixels.")] = None,
    width: Annotated[int | None, _tuning("Filters in a layer of the compact network.")] = None,
    batch_size: Annotated[int | None, _tuning("Problems a step.")] = None,
    learning_rate: Annotated[float | None, _tuning("The peak learning rate.")] = None,
    patience: Annotated[int | None, _tuning("Stop after this many epochs without a better one.")] = None,
    outliers: Annotated[
        str | None, _tuning("Of the paper recipe: none, 2sigma, or a share such as 0.067%.")
    ] = None,
    start_from: Annotated[str | None, _tuning("Of costs and walking: a model to go on from.")] = None,
    teacher: Annotated[str | None, _tuning("Of the walking recipe: a model to imitate.")] = None,
    no_veers: Annotated[
        bool,
        typer.Option(
            "--no-veers",
            help="Of the walking recipe: choose among agents alone.",
            rich_help_panel="Changes to the recipe",
        ),
    ] = False,
    more: options.Set = None,
    no_schedule: Annotated[
        bool,
        typer.Option(
            "--no-schedule", help="Run one solver a problem.", rich_help_panel="Changes to the recipe"
        ),
    ] = False,
    accelerator: Annotated[str, _hardware("auto, cpu, gpu or mps.")] = "auto",
    devices: Annotated[str, _hardware("How many, or a list such as 0,2.")] = "1",
    strategy: Annotated[str, _hardware("Such as ddp.")] = "auto",
) -> None:
    """Fit a selector to labels. After an interruption, the same command resumes."""
    with progress_bar() as progress:
        result = selector.train(
            labels,
            out=out,
            recipe=recipe,
            measure=measure,
            budget=budget,
            price=price,
            split=split,
            agents=agent or (),
            sample=sample,
            leave_out=leave_out,
            network=network,
            renderer=renderer,
            image_size=image_size,
            width=width,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            patience=patience,
            outliers=outliers,
            schedule=False if no_schedule else None,
            cores=cores,
            start_from=start_from,
            teacher=teacher,
            veers=False if no_veers else None,
            accelerator=accelerator,
            devices=int(devices) if devices.isdecimal() else devices,
            strategy=strategy,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
            **options.assignments(more),
        )
    (note if as_json else print)(_held_out(result))
    if as_json:
        print_json(vars(result) | {"path": str(result.path)})
        return
    from selector.common.wording import figure
    from selector.core.registry import kind_named
    from selector.scenario.measure import NormalisedScore

    figures, kind = result.validation, kind_named(result.kind)
    scored = isinstance(kind.measure, NormalisedScore) and result.measure == kind.measure.title
    names = {"gated": "gated", "single_best": f"best single {kind.terms.solver}", "oracle": "oracle"}
    means = (
        f"{title} {figure(math.log(figures[x]) if scored else figures[x])}" for x, title in names.items()
    )
    print(f"Wrote {out}, fitted to {counted(result)}.")
    if parts := figures.get("parts"):
        print_table(
            f"The blend, and what each part added in {result.measure} when one solver is chosen for unseen problems",
            ("part", "weight", "on a new family", "gain"),
            (
                (name, f"{x['weight']:.2f}", f"{x['weight_if_new']:.2f}", figure(x["gain"]))
                for name, x in parts.items()
            ),
        )
    if not figures["problems"]:
        print("`selector compare` on these labels tells by cross-validation what it is worth.")
        return
    print(
        f"{'Score lost' if scored else f'Average {result.measure}'} on "
        f"{quantity(figures['problems'], 'validation problem')}: {', '.join(means)}."
    )
    if "accuracy" in figures:
        print(
            f"Accuracy {figures['accuracy']:.1%}, beside {figures['majority_rate']:.1%} for the best fixed answer."
        )
    if figures["gain"] <= 0:
        located = kind.name == "grid" and result.recipe != "known-maps"
        other = f" For just these {kind.problems.unit}s, use --recipe known-maps." * located
        print(
            f"The gate does not beat the best single {kind.terms.solver} here. There may be too little to learn from "
            f"(a network needs about a hundred {kind.problems.unit}s), or nothing that it sees tells them apart.{other}"
        )


def _held_out(result: "selector.Training") -> str:
    from selector.core.registry import kind_named

    unit = kind_named(result.kind).problems.unit
    parts = (
        f"{quantity(len(names), unit)} for {part} ({', '.join(names[:_NAMED])}{', ...' * (len(names) > _NAMED)})"
        for part, names in result.held_out.items()
    )
    return f"Held out: {'; '.join(parts) or 'nothing'}."
