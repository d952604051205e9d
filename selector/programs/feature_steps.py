"""The built-in views of a file, or the user's own features and picture, each from a step whose time is recorded."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.progress import Progress
from selector.core.workers import Workers
from selector.formats.views import Step, Viewer, as_descriptions, report_failures, viewed
from selector.programs.commands import split_command
from selector.programs.feature_output import in_order, parse_features
from selector.programs.instance import Instance
from selector.programs.process import run_command
from selector.programs.run_settings import OK_EXIT_CODES, TEXT, placeholder_values
from selector.programs.workspace import workspace
from selector.scenario.descriptions import FAILED, FEATURE_STEP, OK, PICTURE_STEP, Descriptions, FeatureStep
from selector.scenario.runs import Settings
from selector.scenario.schedule import Entry

SIZE = 128
_MOST_OUTPUT = 64 * 2**20
_CRASHES_BEFORE_GIVING_UP = 10


class Describer:
    """Takes the steps on one file as they are asked for, and lays out what is known as a model does."""

    def __init__(self, instance: Instance, settings: Settings, layout: Mapping[str, Any]) -> None:
        self._instance, self._settings, self._layout = instance, settings, layout
        self._is_own = bool(step_names(settings))
        self._steps = dict.fromkeys(step_names(settings), Step())

    @cached_property
    def _viewer(self) -> Viewer:
        """A format's libraries take long to load, and a schedule may ask for no step."""
        return Viewer(self._instance.path, self._layout)

    def step(self, name: str, seconds: float, stop: threading.Event | None = None) -> Step:
        step = (
            run_step(name, self._instance, self._settings, seconds, stop)
            if self._is_own
            else self._viewer.step(name)
        )
        self._steps[name] = step
        return step

    def described(self) -> Instance:
        if not self._is_own:
            return replace(self._instance, descriptions=as_descriptions([self._steps], self._layout))
        return with_steps(self._instance, self._steps, self._layout.get("feature_names", ()))


def viewed_as_asked(
    instances: Sequence[Instance],
    plan: Callable[[Instance], Sequence[Entry]],
    settings: Settings,
    layout: Mapping[str, Any],
) -> Iterator[Instance]:
    taken: list[Step] = []
    for instance in instances:
        describer, done = Describer(instance, settings, layout), set[str]()
        while asked := [x for x in plan(describer.described()) if isinstance(x, str) and x not in done]:
            taken += [replace(describer.step(name, np.inf), value=None) for name in asked]
            done.update(asked)
        yield describer.described()
    report_failures(taken)


def step_names(settings: Settings) -> list[str]:
    """Of the user's own steps. Without any, the built-in views are taken."""
    return [name for name in (FEATURE_STEP, PICTURE_STEP) if settings[name]]


def run_step(
    name: str, instance: Instance, settings: Settings, seconds: float, stop: threading.Event | None = None
) -> Step:
    if name == PICTURE_STEP and settings[name] == TEXT:
        from selector.imaging.text import text_picture

        began = time.thread_time()
        picture = text_picture(instance.path, SIZE)[..., None]
        return Step(time.thread_time() - began, picture)
    command, origin = split_command(settings[name], f"--{name}"), f"The --{name} command on {instance.name}"
    values = placeholder_values(instance.path, settings, seconds)
    with workspace(instance.directory, [command], instance.path) as place:
        outcome = run_command(
            command, values, place, cutoff=seconds, megabytes=settings["memory"], stop=stop, kept=_MOST_OUTPUT
        )
        if outcome.ending != "exit" or outcome.exit_code not in OK_EXIT_CODES:
            return Step(outcome.seconds, failure=outcome.explanation)
        if outcome.output.stat().st_size > _MOST_OUTPUT:
            raise InputError(f"{origin} printed over {_MOST_OUTPUT >> 20} MiB. Make it print less.")
        if name == PICTURE_STEP:
            return Step(outcome.seconds, _picture(outcome.output, origin))
        return Step(outcome.seconds, parse_features(outcome.output.read_bytes(), origin, instance.path))


def with_steps(instance: Instance, steps: Mapping[str, Step], feature_names: Sequence[str]) -> Instance:
    numbers, picture = (steps.get(name, Step()).value for name in (FEATURE_STEP, PICTURE_STEP))
    origin = f"The --features command on {instance.name}"
    row = [np.nan] * len(feature_names) if numbers is None else in_order(numbers, feature_names, origin)
    pictured = PICTURE_STEP in steps
    seen = Descriptions(
        tuple(feature_names),
        np.array([row], float),
        tuple(FeatureStep(name, tuple(feature_names) if name == FEATURE_STEP else ()) for name in steps),
        np.array([[step.seconds for step in steps.values()]]),
        np.array([[FAILED if step.value is None else OK for step in steps.values()]], np.int8),
        tuple(steps),
        (np.zeros((SIZE, SIZE, 1), np.uint8) if picture is None else picture)[None] if pictured else None,
        PICTURE_STEP if pictured else None,
    )
    return replace(instance, descriptions=seen)


def described_all(
    instances: Sequence[Instance],
    settings: Settings,
    workers: Workers,
    progress: Progress,
    layout: Mapping[str, Any] | None,
) -> Iterator[Instance]:
    """Unless a layout is given, results wait until each step has worked once, and the features have names."""
    if not step_names(settings):
        views, layout = viewed([x.checked_path() for x in instances], workers, progress, layout)
        yield from (
            replace(x, descriptions=as_descriptions([own], layout))
            for x, own in zip(instances, views, strict=True)
        )
        return
    names = layout["feature_names"] if layout else []
    unproven = set() if layout else set(step_names(settings))
    waiting: list[tuple[Instance, dict[str, Step]]] = []
    failures, doubts = list[str](), list[str]()
    jobs = ((instance, (instance, settings)) for instance in instances)
    for done, (instance, steps) in enumerate(workers.completed(_all_steps, jobs), 1):
        progress("Describing", done, len(instances))
        waiting.append((instance, steps))
        failures += [f"--{name} on {instance.name}: {x.failure}" for name, x in steps.items() if x.failure]
        proven = {name: x.value for name, x in steps.items() if not x.failure}
        if not names and (doubt := getattr(proven.get(FEATURE_STEP), "doubt", "")):
            doubts.append(doubt)
            del proven[FEATURE_STEP]
        unproven -= proven.keys()
        names = names or list(proven.get(FEATURE_STEP, ()))
        if not unproven:
            yield from (with_steps(*pair, names) for pair in waiting)
            waiting.clear()
        elif doubts and not names and (done == len(instances) or len(doubts) >= _CRASHES_BEFORE_GIVING_UP):
            raise InputError(doubts[0])
        elif done == len(instances) or sum("crash" in x for x in failures) >= _CRASHES_BEFORE_GIVING_UP:
            raise InputError(
                f"The --{min(unproven)} command worked on no problem. The last was {failures[-1]}"
            )
    if failures:
        warnings.warn(f"Steps that failed: {len(failures):,}, such as {failures[0]}", stacklevel=2)


def _all_steps(instance: Instance, settings: Settings, *, stop: threading.Event | None) -> dict[str, Step]:
    instance.checked_path()
    return {
        name: run_step(name, instance, settings, settings["cutoff"], stop) for name in step_names(settings)
    }


def _picture(output: Path, origin: str) -> np.ndarray:
    from selector.imaging.picture_files import load_pictures

    try:
        return load_pictures([output], (SIZE, SIZE, 1))[0]
    except InputError:
        raise InputError(f"{origin} printed no picture. Write a PNG or PGM to standard output.") from None
