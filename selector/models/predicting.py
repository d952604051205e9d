"""Which solver a model picks, for problems of any kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.core.kind import Kind
from selector.core.registry import kind_named
from selector.core.workers import IN_THIS_THREAD, open_workers
from selector.labels.folder import is_label_folder
from selector.labels.loading import (
    DataLike,
    as_list,
    kind_of_data,
    load_data,
    reading_apart,
    run_options,
)
from selector.models.model import Model, ModelLike, load_model, model_for
from selector.scenario.schedule import Entry
from selector.training.learner import Reasons

if TYPE_CHECKING:
    from selector.maps.prediction import Prediction
    from selector.search.grid.map_file import MapLike
    from selector.search.grid.reading import CostsLike, WallLike


@dataclass(frozen=True)
class Choice:
    """`scores` gives each solver's prediction against the best single solver's. The lowest is chosen.

    Where features or time are limited, `schedule` has feature steps by name and runs as (solver, seconds), in order.
    `schedules` has one for each core, and stands alone if there are several. It is what `solve` carries out, and
    `solver` is the choice if only one could run. An `unfamiliar` problem lies far outside the training problems, so
    its schedule may well leave that solver out. `reasons` are given on request.
    """

    problem: str
    solver: str
    scores: dict[str, float]
    schedule: list[Entry] | None = None
    schedules: list[list[Entry]] | None = None
    unfamiliar: bool | None = None
    reasons: Reasons | None = None


@overload
def predict(
    map: Any = ...,
    *,
    model: ModelLike | None = ...,
    kind: str | Kind | None = ...,
    features: StrPath | None = ...,
    images: StrPath | None = ...,
    picture: str | None = ...,
    trust: bool = ...,
    explain: bool = ...,
    wall: "WallLike | None" = ...,
    costs: "CostsLike | None" = ...,
    moves: int | None = ...,
) -> tuple[Choice, ...]: ...
@overload
def predict(
    map: "MapLike",
    start: Sequence[int],
    goal: Sequence[int],
    *,
    model: ModelLike | None = ...,
    wall: "WallLike | None" = ...,
    costs: "CostsLike | None" = ...,
    moves: int | None = ...,
    plot: StrPath | None = ...,
    overwrite: bool = ...,
) -> "Prediction": ...
def predict(
    map: Any = None,
    start: Any = None,
    goal: Any = None,
    *,
    model: ModelLike | None = None,
    kind: str | Kind | None = None,
    features: StrPath | None = None,
    images: StrPath | None = None,
    picture: str | None = None,
    trust: bool = False,
    explain: bool = False,
    wall: "WallLike | None" = None,
    costs: "CostsLike | None" = None,
    moves: int | None = None,
    plot: StrPath | None = None,
    overwrite: bool = False,
) -> Any:
    """The agent for one problem on a map; or, without a start and a goal, a choice for each problem of any data.

    A table of `features` or a folder of `images` may stand for the problems. For many calls, pass what `load_map`
    and `load_model` return. `plot` draws what drove the choice on a map, and `explain` gives `reasons` elsewhere.

    For your own programs, `features` and `picture` are commands, and `trust` runs those that someone else stored.
    """
    reading = {"wall": wall, "costs": costs, "moves": moves}
    if map is not None and (picture is not None or "{problem}" in str(features)):
        return choose(
            map,
            model=model,
            kind=kind,
            trust=trust,
            explain=explain,
            features=features,
            picture=picture,
            **reading,
        )
    if features is not None or images is not None:
        if any(given is not None for given in (map, start, goal, plot, *reading.values())):
            raise InputError("--features and --images stand for the problems. Give only --model with them.")
        return kind_named("table").verbs["predict"](model, features, images, explain)
    if map is None:
        raise InputError("Say what to choose for: files of problems, --features or --images.")
    if start is None and goal is None and plot is None:
        return choose(map, model=model, kind=kind, trust=trust, explain=explain, **reading)
    if explain:
        raise InputError("--explain is for models of features. On a map or for RDDL, give --plot.")
    return kind_named("grid").verbs["predict"](
        map, start, goal, model=model, plot=plot, overwrite=overwrite, **reading
    )


def choose(
    data: DataLike,
    *,
    model: ModelLike | None = None,
    kind: str | Kind | None = None,
    trust: bool = False,
    explain: bool = False,
    **options: Any,
) -> tuple[Choice, ...]:
    """One choice for each problem, in order. No solver is run."""
    gate = gate_for(data, model, kind)
    reading, options = reading_apart(gate.kind, options)
    options = run_options(gate.kind, None, **options)
    loaded = load_data(data, IN_THIS_THREAD, kind=gate.kind, reading=reading)
    settings = gate.kind.solvers.settings(options, gate.settings) if options else gate.settings
    gate.kind.solvers.admit(settings, options, (), describing=loaded.folder is None, trust=trust)
    groups, layout = loaded.groups, gate.metadata.get("descriptions")
    if loaded.folder is None:
        with open_workers() as pool:
            ready = gate.kind.problems.prepare_as_asked(
                groups, lambda group: gate.schedules(group)[0].steps, settings, pool, layout
            )
            by_name = {group.name: group for group in ready}
        groups = [by_name[group.name] for group in groups]
    return tuple(
        choice
        for group in groups
        for choice in choices(gate, group, is_default=model is None, explain=explain)
    )


def choices(gate: Model, group: Any, *, is_default: bool = False, explain: bool = False) -> Iterator[Choice]:
    if is_default and (solver := gate.stand_in(group)):
        yield from (Choice(name, solver, {solver: 1.0}) for name in gate.kind.problems.each(group))
        return
    problems, scores = gate.kind.problems, gate.scores(group)
    picks, timed = scores.argmin(axis=1), gate.metadata.get("cutoff") or "descriptions" in gate.metadata
    schedules = [list(map(list, x.cores)) for x in gate.schedules(group, picks)] if timed else None
    unfamiliar = gate.predictor.unfamiliar(gate.describer.of([group]))
    for row, (name, pick) in enumerate(zip(problems.each(group), picks, strict=True)):
        cores = schedules[row] if schedules else None
        yield Choice(
            name,
            gate.agents[pick],
            gate.by_solver(scores[row].tolist()),
            cores[0] if cores and len(cores) == 1 else None,
            cores,
            None if unfamiliar is None else bool(unfamiliar[row]),
            gate.reasons(group.take(slice(row, row + 1))) if explain else None,
        )


def gate_for(data: DataLike, model: ModelLike | None, kind: str | Kind | None) -> Model:
    named = None if kind is None else kind_named(kind)
    if model is not None and named is None:
        model = serving(load_model(model), data)
    return model_for(
        kind_of_data(data, None, named, None if model is None else load_model(model).kind), model
    )


def serving(gate: Model, data: DataLike) -> Model:
    """A model of recorded results may also serve files."""
    paths = as_list(data)
    if (
        "for_files" not in gate.kind.verbs
        or any(map(is_label_folder, paths))
        or gate.kind.problems.recognises(paths)
    ):
        return gate
    return gate.kind.verbs["for_files"](gate)
