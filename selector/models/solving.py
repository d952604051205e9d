"""Running on a problem the solver that is named, or what a model chooses."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, overload

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.core.kind import Kind
from selector.core.portfolio import Runner, solver_names
from selector.core.registry import kind_named
from selector.core.workers import IN_THIS_THREAD
from selector.labels.loading import (
    DataLike,
    kind_defined_by,
    kind_of_data,
    load_data,
    reading_apart,
    run_options,
)
from selector.labels.recording import Recorder
from selector.models.model import Model, ModelLike
from selector.models.predicting import choices, gate_for
from selector.scenario.schedule import Schedule

if TYPE_CHECKING:
    from selector.maps.solution import Solution
    from selector.search.grid.map_file import MapLike
    from selector.search.grid.reading import CostsLike, WallLike


@dataclass(frozen=True)
class Attempt:
    """One solver's run on one problem, or the last of a schedule's.

    `output` is what a program printed, and `output.encode(errors="surrogateescape")` gives its very bytes.
    """

    problem: str
    solver: str
    solved: bool
    measurements: dict[str, Any]
    output: str = ""


@overload
def solve(
    map: Any,
    *,
    agent: Any = ...,
    model: ModelLike | None = ...,
    kind: str | Kind | None = ...,
    trust: bool = ...,
    output: BinaryIO | None = ...,
    learn: StrPath | None = ...,
    **options: Any,
) -> tuple[Attempt, ...]: ...
@overload
def solve(
    map: "MapLike",
    start: Sequence[int],
    goal: Sequence[int],
    *,
    agent: Any = ...,
    model: ModelLike | None = ...,
    wall: "WallLike | None" = ...,
    costs: "CostsLike | None" = ...,
    moves: int | None = ...,
    trials: int = ...,
    max_steps: int | None = ...,
    keep_path: bool = ...,
    plot: StrPath | None = ...,
    overwrite: bool = ...,
) -> "Solution": ...
def solve(map: Any, start: Any = None, goal: Any = None, *, agent: Any = None, **options: Any) -> Any:
    """Walk one problem on a map; or, without a start and a goal, run a solver on each problem of any data."""
    if start is None and goal is None:
        return attempt(map, solver=agent, **options)
    return kind_named("grid").verbs["solve"](map, start, goal, agent=agent, **options)


def attempt(
    data: DataLike,
    *,
    solver: Any = None,
    model: ModelLike | None = None,
    kind: str | Kind | None = None,
    trust: bool = False,
    output: BinaryIO | None = None,
    learn: StrPath | None = None,
    **options: Any,
) -> tuple[Attempt, ...]:
    """Run on each problem the solver that is named, or else the one that the model picks.

    `trust` runs commands that someone else stored. A file given as `output` gets what the winning programs print.
    The runs are added to the label folder `learn`, and the model goes also by those there that it was not trained on.
    """
    if solver is not None and model is not None:
        raise InputError("Name a solver or give --model, not both.")
    if model is None and kind_defined_by(options):
        raise InputError("Here --solver gives a command for one of a model's solvers. Add --model.")
    if learn is not None and model is None:
        raise InputError("--learn improves a model's schedules. Add --model.")
    gate = gate_for(data, model, kind) if solver is None else None
    kind = gate.kind if gate else kind_of_data(data, kind=kind)
    stored = gate.settings if gate else {}
    reading, options = reading_apart(kind, options)
    options = run_options(kind, None, **options)
    settings, attempts = kind.solvers.settings(options, stored), []
    if gate and kind.solvers.defining_option:
        known = kind.solvers.named_in(stored)
        if unknown := [name for name in kind.solvers.named_in(settings) if name not in known]:
            raise InputError(f"{gate.path.name} has no solver {unknown[0]}. It has {', '.join(known)}.")
    groups = load_data(data, IN_THIS_THREAD, kind=kind, reading=reading).groups
    if gate:
        kind.solvers.admit(settings, options, gate.agents, describing=True, trust=trust)
    layout, recorder = gate.metadata.get("descriptions", {}) if gate else {}, None
    if gate and learn is not None:
        recorder = Recorder(Path(learn), kind, settings, gate.agents, layout)
        gate.informed(None)  # one that can't learn says so before the folder is made
        recorder.admit(groups, options)
    for group in groups:
        planner = gate.informed(recorder.experience(gate.seen)) if gate and recorder else gate
        recording = {"record": recorder} if recorder else {}  # another package's kind may not take it
        if planner and (
            executed := kind.solvers.execute(group, partial(_plan, planner), settings, layout, **recording)
        ):
            last, measured, printed = executed
            # Unless the model goes by the time to an answer, a solution that is not proved optimal is a result.
            solved = measured.pop("solved") or (
                "objective" in measured and not planner.metadata.get("cutoff")
            )
            attempts.append(Attempt(group.name, last, solved, measured, _passed_on(printed, output)))
            continue
        if gate and gate.steering:
            gate.check_rules(group)
            runs = gate.steering.run(group, settings)
            for row, name in enumerate(kind.problems.each(group)):
                measured = {key: column[row].item() for key, column in runs.items()}
                attempts.append(Attempt(name, gate.path.stem, measured.pop("solved"), measured))
            continue
        picks = (
            [x.solver for x in choices(gate, group, is_default=model is None)]
            if gate
            else solver_names(kind, solver)[:1] * len(group)
        )
        for row, (name, pick) in enumerate(zip(kind.problems.each(group), picks, strict=True)):
            runs = Runner.of(kind, pick, settings)([group.take(slice(row, row + 1))])
            measured = {key: column.tolist()[0] for key, column in runs.items() if not _is_nan(column)}
            attempts.append(Attempt(name, pick, measured.pop("solved"), measured))
    return tuple(attempts)


def _passed_on(printed: str | BinaryIO, output: BinaryIO | None) -> str:
    if isinstance(printed, str):
        return printed
    with printed:
        if output is None:
            return printed.read().decode(errors="surrogateescape")
        shutil.copyfileobj(printed, output)
    output.flush()
    return ""


def _plan(gate: Model, problem: Any) -> tuple[Schedule, list[str]]:
    scores = gate.scores(problem)
    known = gate.by_solver(scores[0].tolist())
    return gate.schedules(problem, scores.argmin(axis=1))[0], sorted(known, key=known.__getitem__)


def _is_nan(column: np.ndarray) -> bool:
    return column.dtype.kind == "f" and not np.isfinite(column[0])
