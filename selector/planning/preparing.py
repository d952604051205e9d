"""From an instance and the options of `plan` to a planner that is ready for its first step."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.models.model import ModelLike, model_for
from selector.search.rddl.problem import RddlProblem, read_problem
from selector.search.rddl.program import Program
from selector.search.thts import settings
from selector.search.thts.configuration import form_of, parse_configuration
from selector.search.thts.planner import Budget
from selector.search.thts.player import Player
from selector.search.thts.settings import DEFAULT_SECONDS, Settings

OnStage = Callable[[str | None], None]  # is told each stage of setting up, and None after the last
DEFAULT_MODEL = "configurations"


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Grounding and compiling make millions of lasting objects, which every collection would walk in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def set_up(
    domain: str | os.PathLike[str] | Callable[[], RddlProblem],
    instance: str | int | os.PathLike[str] | None,
    actions: str,
    model: ModelLike | None,
    preset: str | None,
    seconds: float | None,
    trials: int | None,
    seed: int,
    ingredients: dict[str, Any],
    on_stage: OnStage | None = None,
) -> Player:
    """`domain` may instead be a function that grounds the problem."""
    budget = Budget(seconds=DEFAULT_SECONDS if seconds is None and trials is None else seconds, trials=trials)
    changes = _changes(actions, preset, ingredients)
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    stage = on_stage or (lambda _: None)
    stage("Grounding the instance")
    problem = domain() if callable(domain) else read_problem(*_named(domain, instance)).with_model()
    stage("Choosing how to search")
    candidates = _candidates(problem, model, changes)
    stage("Compiling the instance")
    program = Program(problem.model())
    stage("Preparing the search, which only the first run has to compile")
    player = Player(program, candidates, budget, seed, adapts="actions" not in changes)
    stage(None)
    return player


def run_probe(player: Player, rounds: int, on_stage: OnStage | None) -> None:
    """Unless it can't pay."""
    if player.would_probe(rounds):
        stage = on_stage or (lambda _: None)
        stage("Probing the configurations")
        player.probe(rounds)
        stage(None)


def _changes(actions: str, preset: str | None, ingredients: dict[str, Any]) -> dict[str, Any]:
    """What the user has fixed. A wrong option is refused here, before the slow part."""
    actions = settings.canonical_name("actions", actions, ("auto", *settings.CHOICES["actions"]))
    settings.preset(preset or "uct-star", **ingredients)
    if ingredients.keys() & {"tree", "variables"}:
        if actions == "flattened":
            raise InputError(
                "--tree and --variables shape factored actions. Leave them out, or use --actions factored"
            )
        actions = "factored"
    return (
        ingredients
        | ({} if preset is None else {"preset": preset})
        | ({} if actions == "auto" else {"actions": actions})
    )


def _candidates(problem: RddlProblem, model: ModelLike | None, changes: dict[str, Any]) -> list[Settings]:
    """The model's solvers with the user's changes, the most promising first."""
    if model is None and changes.keys() >= {"actions", "preset"}:  # nothing is left to choose
        return [parse_configuration("factored", **changes)]
    gate = model_for("rddl", DEFAULT_MODEL if model is None else model)
    solvers = [gate.agents[place] for place in gate.scores(problem)[0].argsort(kind="stable")]
    if form_of(solvers[0]) is None:
        raise InputError(
            f"{gate.path.name} picks your own policy {solvers[0]} here. Play it with selector.solve"
        )
    return list(
        dict.fromkeys(parse_configuration(solver, **changes) for solver in solvers if form_of(solver))
    )


def _named(domain: StrPath, instance: StrPath | int | None) -> tuple[StrPath, StrPath | int]:
    """`SysAdmin/1` may stand alone, as in `label`."""
    if instance is not None:
        return domain, instance
    name, _, number = str(domain).partition("/")
    if not (name and number.isdecimal()):
        raise InputError(f"give an instance after {domain}: its file, or its number in rddlrepository")
    return name, number
