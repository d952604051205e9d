"""`selector demo`."""

import itertools
import shlex
from pathlib import Path
from typing import Annotated

import typer

import selector
from selector.cli import options
from selector.cli.evaluate import print_evaluation
from selector.cli.output import progress_bar
from selector.cli.predict import print_actions, print_prediction
from selector.common.errors import InputError


def demo(
    out: Annotated[
        Path | None, typer.Option(help="A new folder.", show_default="demo, or demo-2 if that exists")
    ] = None,
    maps: Annotated[int, typer.Option(help="Generated maps to train on.", min=2)] = 120,
    seed: options.Seed = 0,
) -> None:
    """Label, train, predict and evaluate on generated maps, plan on RDDL, and leave pictures to look at."""
    from selector.search.grid.collection import read_scenarios

    folders = (Path("demo" if number == 1 else f"demo-{number}") for number in itertools.count(1))
    out = out or next(folder for folder in folders if not folder.exists())
    if out.exists():
        raise InputError(f"{out} exists. Choose another --out.")
    known, unseen, labels, model = (out / name for name in ("maps", "unseen", "labels", "model.safetensors"))

    sizes = ("--maps", maps, "--size", 96, "--problems", 200, "--seed", seed)
    _announce("Generate maps", "data", "generate", "--out", known, *sizes)
    with progress_bar() as progress:
        selector.generate(known, maps=maps, size=96, problems=200, seed=seed, progress=progress)
        selector.generate(
            unseen, maps=max(maps // 5, 2), size=96, problems=150, seed=seed ^ 1, progress=progress
        )

    _announce(
        "Label: run 12 agents on every problem", "label", known, "--portfolio", "portfolio", "--out", labels
    )
    with progress_bar() as progress:
        labelling = selector.label(known, portfolio="portfolio", out=labels, progress=progress)
    print(f"{labelling.computed_runs:,} runs on {labelling.problems:,} problems.")

    _announce("Train", "train", labels, "--out", model, "--width", 32, "--epochs", 2, "--seed", seed)
    with progress_bar() as progress:
        training = selector.train(labels, out=model, width=32, epochs=2, seed=seed, progress=progress)
    print(
        f"On validation maps, the gate travels {training.validation['ratio']:.2f} times the best single agent."
    )

    problems = read_scenarios([unseen])[0][0]
    longest = problems.optimal.argmax()
    start, goal = problems.starts[longest].tolist(), problems.goals[longest].tolist()
    ends = ("--start", "{},{}".format(*start), "--goal", "{},{}".format(*goal))
    _announce("Predict on a new map", "predict", unseen / f"{problems.name}.map", *ends, "--model", model)
    print_prediction(selector.predict(problems.grid, start, goal, model=model, plot=out / "prediction.png"))
    selector.plot_choices(problems.grid, goal, model=model, out=out / "choices.png")
    selector.solve(problems.grid, start, goal, agent="lrta+prune", plot=out / "walk-calm.png")
    selector.solve(problems.grid, start, goal, model=model, plot=out / "walk-gated.gif")

    _announce("Evaluate on new maps", "evaluate", unseen, "--model", model)
    with progress_bar() as progress:
        evaluation = selector.evaluate(unseen, model=model, progress=progress)
    print_evaluation(evaluation)

    for domain, number in (("SysAdmin", 1), ("AcademicAdvising-2018", 16)):
        _announce("Let the shipped model choose a planner's actions", "predict", domain, number)
        print_actions(selector.predict_actions(domain, number, plot=out / f"{domain}.png"))
    _announce("Plan with that choice", "plan", domain, number, "--seconds", 0.05, "--seed", seed)
    played = selector.plan(domain, number, seconds=0.05, seed=seed)
    print(f"With {played.actions} actions, the round returned {played.mean:,.1f}.")
    print("\nPictures:", *sorted([*out.glob("*.png"), *out.glob("*.gif")]), sep="\n  ")


def _announce(title: str, *words: object) -> None:
    typer.secho(f"\n{title}", bold=True)
    typer.secho(f"$ selector {shlex.join(map(str, words))}", dim=True)
