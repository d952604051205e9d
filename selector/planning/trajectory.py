"""The played steps, as a file or a plot."""

import csv
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath, claim_output, replacing
from selector.common.wording import spreadsheet_text
from selector.search.rddl.model import Mdp
from selector.search.thts.policies import GymNames
from selector.search.thts.rounds import PlayedStep

_ENDINGS = (".csv", ".jsonl", ".ndjson")


def claim_trajectory(path: StrPath, *, overwrite: bool) -> Path:
    if Path(path).suffix.lower() not in _ENDINGS:
        raise InputError(f"{path}: a trajectory's name must end in .csv, or in .jsonl for JSON Lines.")
    return claim_output(path, overwrite=overwrite)


def write_trajectory(path: Path, model: Mdp, rounds: Sequence[Sequence[PlayedStep]]) -> None:
    with replacing(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        if path.suffix.lower() != ".csv":
            file.writelines(json.dumps(record) + "\n" for record in _records(model, rounds))
            return
        writer = csv.writer(file)
        for number, record in enumerate(_records(model, rounds)):
            for part in ("action", "state"):
                record |= {f"{part}.{name}": _cell(value) for name, value in record.pop(part).items()}
            writer.writerows([record.values()] if number else [record.keys(), record.values()])


def _records(model: Mdp, rounds: Sequence[Sequence[PlayedStep]]) -> Iterator[dict[str, Any]]:
    names = GymNames(model)
    for number, steps in enumerate(rounds, 1):
        for place, step in enumerate(steps, 1):
            yield {
                "round": number,
                "step": place,
                "reward": _finite(step.reward),
                "action": names.action_dict(step.action, whole=True),
                "state": {name: _finite(value) for name, value in names.state_dict(step.state).items()},
            }


def _finite(value: Any) -> Any:
    """JSON has no infinity and no NaN."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cell(value: Any) -> Any:
    return (
        spreadsheet_text(value)
        if isinstance(value, str)
        else int(value)
        if isinstance(value, bool)
        else value
    )


def plot_rewards(path: Path, title: str, policies: dict[str, list[list[float]]]) -> None:
    """A line for each policy's mean, and faint ones for the rounds of the first. An ended round earns nothing."""
    from selector.imaging.figures import new_figure, plain, save_figure

    figure = new_figure(8, 4)
    axes = figure.subplots()
    steps = np.arange(1, max(len(trail) for rounds in policies.values() for trail in rounds) + 1)
    for place, (name, rounds) in enumerate(policies.items()):
        rewards = np.zeros((len(rounds), len(steps)))
        for row, trail in zip(rewards, rounds, strict=True):
            row[: len(trail)] = trail
        (line,) = axes.plot(steps, rewards.mean(axis=0), marker=".", label=name, zorder=5 - place)
        if place == 0:
            axes.plot(steps, rewards[:50].T, color=line.get_color(), alpha=0.15, linewidth=0.8)
    axes.set(title=plain(title), xlabel="step", ylabel="reward, undiscounted")
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    save_figure(figure, path)
