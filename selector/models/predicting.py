"""Which solver a model picks for problems of any kind, and running it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from selector.common.errors import InputError, flag
from selector.common.progress import silent
from selector.core.abilities import Configured, Executes, Stepped
from selector.core.kind import Kind
from selector.core.portfolio import Runner, solver_names
from selector.core.registry import kind_named
from selector.core.workers import IN_THIS_THREAD, open_workers
from selector.labels.loading import (
    DataLike,
    kind_defined_by,
    kind_of_data,
    load_data,
    prepared,
    reading_apart,
    run_options,
)
from selector.models.model import Model, ModelLike, load_model, model_for
from selector.scenario.descriptions import Schedule


@dataclass(frozen=True)
class Choice:
    """`scores` gives each solver's prediction against the best single solver's. The lowest is chosen.

    Where features or time are limited, `schedule` has feature steps by name and runs as (solver, seconds), in order.
    """

    problem: str
    solver: str
    scores: dict[str, float]
    schedule: Schedule | None = None


@dataclass(frozen=True)
class Attempt:
    """One solver's run on one problem, or the last of a schedule's. `output` is what a program printed."""

    problem: str
    solver: str
    solved: bool
    measurements: dict[str, Any]
    output: str = ""


def choose(
    data: DataLike, *, model: ModelLike | None = None, kind: str | Kind | None = None, **options: Any
) -> tuple[Choice, ...]:
    """One choice for each problem, in order. No solver is run."""
    gate = gate_for(data, model, kind)
    reading, foreign = reading_apart(gate.kind, options)
    if foreign:
        raise InputError(
            f"{flag(next(iter(foreign)))} has no meaning for {gate.kind.name} problems. Leave it out."
        )
    loaded = load_data(data, IN_THIS_THREAD, kind=gate.kind, reading=reading)
    settings = gate.metadata["label_settings"]
    with open_workers() as pool:
        groups = prepared(loaded, settings, pool, silent, gate.metadata.get("descriptions")).groups
    return tuple(choice for group in groups for choice in choices(gate, group))


def choices(gate: Model, group: Any) -> Iterator[Choice]:
    problems, scores = gate.kind.problems, gate.scores(group)
    picks, timed = scores.argmin(axis=1), gate.metadata.get("cutoff") or isinstance(problems, Stepped)
    schedules = gate.schedules(group, picks) if timed else [None] * len(group)
    for name, pick, row, schedule in zip(
        problems.each(group), picks, scores.tolist(), schedules, strict=True
    ):
        yield Choice(name, gate.agents[pick], gate.by_solver(row), schedule)


def attempt(
    data: DataLike,
    *,
    solver: Any = None,
    model: ModelLike | None = None,
    kind: str | Kind | None = None,
    **options: Any,
) -> tuple[Attempt, ...]:
    """Run on each problem the solver that is named, or else the one that the model picks."""
    if solver is not None and model is not None:
        raise InputError("Give --agent or --model, not both.")
    if model is None and kind_defined_by(options):
        raise InputError("Here --solver replaces a command that a model holds. Add --model.")
    gate = gate_for(data, model, kind) if solver is None else None
    kind = gate.kind if gate else kind_of_data(data, kind=kind)
    stored = gate.metadata["label_settings"] if gate else {}
    reading, options = reading_apart(kind, options)
    settings, attempts = kind.solvers.settings(run_options(kind, None, **options), stored), []
    if gate and isinstance(kind.solvers, Configured):
        known = kind.solvers.named_in(stored)
        if unknown := [name for name in kind.solvers.named_in(settings) if name not in known]:
            raise InputError(f"{gate.path.name} has no solver {unknown[0]}. It has {', '.join(known)}.")
    for group in load_data(data, IN_THIS_THREAD, kind=kind, reading=reading).groups:
        if gate and isinstance(kind.solvers, Executes):
            layout = gate.metadata.get("descriptions", {})
            last, measured, output = kind.solvers.execute(group, partial(_plan, gate), settings, layout)
            attempts.append(Attempt(group.name, last, measured.pop("solved"), measured, output))
            continue
        if gate and gate.steering:
            gate.check_rules(group)
            runs = gate.steering.run(group, settings)
            for row, name in enumerate(kind.problems.each(group)):
                measured = {key: column[row].item() for key, column in runs.items()}
                attempts.append(Attempt(name, gate.path.stem, measured.pop("solved"), measured))
            continue
        picks = (
            [x.solver for x in choices(gate, group)] if gate else solver_names(kind, solver)[:1] * len(group)
        )
        for row, (name, pick) in enumerate(zip(kind.problems.each(group), picks, strict=True)):
            runs = Runner.of(kind, pick, settings)([group.take(slice(row, row + 1))])
            measured = {key: column.tolist()[0] for key, column in runs.items() if not _is_nan(column)}
            attempts.append(Attempt(name, pick, measured.pop("solved"), measured))
    return tuple(attempts)


def _plan(gate: Model, problem: Any) -> tuple[Schedule, list[str]]:
    (choice,) = choices(gate, problem)
    return choice.schedule or [(choice.solver, np.inf)], sorted(choice.scores, key=choice.scores.__getitem__)


def _is_nan(column: np.ndarray) -> bool:
    return column.dtype.kind == "f" and not np.isfinite(column[0])


def gate_for(data: DataLike, model: ModelLike | None, kind: str | Kind | None) -> Model:
    named = None if kind is None else kind_named(kind)
    return model_for(
        kind_of_data(data, None, named, None if model is None else load_model(model).kind), model
    )
