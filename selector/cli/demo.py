"""`selector demo`."""

import itertools
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import selector
from selector.cli import options
from selector.cli.output import print_table, progress_bar
from selector.common.errors import InputError

_MAPS: dict[str, Any] = {"styles": ["cave"], "size": 96, "problems": 100}
_EXAMPLES = 6


def demo(
    out: Annotated[
        Path | None, typer.Option(help="A new folder.", show_default="demo, or demo-2 if that exists")
    ] = None,
    maps: Annotated[int, typer.Option(help="Generated maps to train on.", min=2)] = 300,
    seed: options.Seed = 0,
) -> None:
    """Teach a network when to turn anxiety on: label, draw, train, predict and evaluate on generated maps."""
    from selector.maps.portfolios import CALM, ONE_HANDED

    folders = (Path("demo" if number == 1 else f"demo-{number}") for number in itertools.count(1))
    out = out or next(folder for folder in folders if not folder.exists())
    if out.exists():
        raise InputError(f"{out} exists. Choose another --out.")
    known, unseen, labels, model = (out / name for name in ("maps", "unseen", "labels", "model.safetensors"))
    print(
        "An agent that sees one cell ahead must cross a cave. With anxiety on, it keeps its left hand on\n"
        "a wall that stops it, which is either the short way round or the long one. A network learns which.\n"
        f"  off  {CALM}\n  on   {ONE_HANDED}\n"
        "Travel is the length walked over the shortest path's, as a geometric mean. Less is better."
    )
    with progress_bar() as progress:
        selector.generate(known, maps=maps, seed=seed, progress=progress, **_MAPS)
        selector.generate(unseen, maps=max(maps // 8, 2), seed=seed ^ 1, progress=progress, **_MAPS)

    _announce("1. Label by anxiety benefit", "label", known, "--portfolio", "anxiety", "--out", labels)
    with progress_bar() as progress:
        selector.label(known, portfolio="anxiety", out=labels, progress=progress)
    _show_labels(labels, out / "examples.png")

    _announce("3. Train a compact AlexNet", "train", labels, "--out", model, "--width", 32, "--seed", seed)
    with progress_bar() as progress:
        figures = selector.train(labels, out=model, width=32, seed=seed, progress=progress).validation
    print(
        f"On held-back maps it picks the better setting in {figures['accuracy']:.0%} of the problems; "
        f"a fixed one, in {figures['majority_rate']:.0%}."
    )
    _predict(unseen, model, out / "prediction.png")
    _evaluate(unseen, model)


def _show_labels(labels: Path, picture: Path) -> None:
    import numpy as np

    from selector.imaging.choices import examples_figure
    from selector.imaging.figures import save_figure
    from selector.imaging.renderers import GoalAligned
    from selector.labels.label_set import read_labels
    from selector.maps.portfolios import CALM, ONE_HANDED

    scenario = read_labels(labels, agents=[CALM, ONE_HANDED]).scenario
    off, on = (scenario.values[:, scenario.solvers.index(agent)] for agent in (CALM, ONE_HANDED))
    classes = {"anxiety helps": on < off, "anxiety hurts": on > off, "no difference": on == off}
    rows = [
        (f"{flags.sum():,}", *(f"{np.exp(np.log(x[flags]).mean()):.2f}" for x in (off, on)), name)
        for name, flags in classes.items()
        if flags.any()
    ]
    print_table(
        f"{len(off):,} problems, walked both ways", ("problems", "travel off", "travel on", "label"), rows
    )

    _announce("2. Draw each problem as the network will see it")
    renderer, examples = GoalAligned(), {}
    for title, flags in (("Anxiety halves travel", on < off / 2), ("Anxiety doubles travel", on > off * 2)):
        groups = scenario.take(flags).problems.groups[:_EXAMPLES]
        examples[title] = np.array([renderer.render(group, np.arange(1))[0][0] for group in groups])
    save_figure(examples_figure(examples, renderer), picture)
    print(f"The map is bent so that the start is the left edge and the goal the right: {picture}")


def _predict(unseen: Path, model: Path, picture: Path) -> None:
    from selector.maps.showcase import typical_gain
    from selector.search.grid.collection import read_scenarios

    gate = selector.load_model(model)
    problem = typical_gain(gate, read_scenarios([unseen])[0], gate.single_best)
    start, goal = problem.starts[0].tolist(), problem.goals[0].tolist()
    ends = ("--start", "{},{}".format(*start), "--goal", "{},{}".format(*goal))
    title = "4. Predict on a new map: the median problem of those where the switch halves travel"
    _announce(title, "predict", unseen / f"{problem.name}.map", *ends, "--model", model, "--plot", picture)
    prediction, rows = selector.predict(problem.grid, start, goal, model=model, plot=picture), []
    for agent in prediction.scores:
        walk = selector.solve(problem.grid, start, goal, agent=agent)
        chosen = ", which the network chose" * (agent == prediction.agent)
        rows.append((f"{walk.steps:,}", f"{walk.suboptimality:.2f}", _setting(agent) + chosen))
    print_table(f"Both walks, and what the network saw: {picture}", ("steps", "travel", "anxiety"), rows)


def _evaluate(unseen: Path, model: Path) -> None:
    _announce("5. Evaluate on new maps", "evaluate", unseen, "--model", model)
    with progress_bar() as progress:
        evaluation = selector.evaluate(unseen, model=model, progress=progress)
    result = evaluation.all
    assert result.gated and result.oracle and result.ratio_interval
    summaries = {f"always {_setting(agent)}": summary for agent, summary in result.agents.items()}
    summaries |= {"switched by the network": result.gated, "switched with hindsight": result.oracle}
    rows = ((f"{x.geomean:.2f}", str(x.unsolved), name) for name, x in summaries.items())
    title = f"{evaluation.problems:,} problems on {evaluation.maps} maps"
    print_table(title, ("travel", "unsolved", "anxiety"), rows)
    low, high = result.ratio_interval
    print(
        f"\nSwitching travels {result.ratio:.2f} times as far as the better fixed setting "
        f"(95% interval {low:.2f} to {high:.2f})."
    )


def _setting(agent: str) -> str:
    return "on" if "anxiety" in agent else "off"


def _announce(title: str, *words: object) -> None:
    typer.secho(f"\n{title}", bold=True)
    lines = ["$ selector"]
    for part in shlex.join(map(str, words)).replace(" --", "\0--").split("\0"):
        if len(lines[-1]) + len(part) > 96:
            lines[-1:] = lines[-1] + " \\", "   "
        lines[-1] += f" {part}"
    if words:
        typer.secho("\n".join(lines), dim=True)
