"""A file's views, each from a step whose time is recorded, and the descriptions that they make."""

import threading
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.progress import Progress
from selector.common.sources import as_text
from selector.core.workers import Workers
from selector.formats import plain_text
from selector.formats.format import Format
from selector.formats.graph import SIDE, Graph
from selector.formats.recognising import UNREADABLE, format_of
from selector.scenario.descriptions import FAILED, OK, Descriptions, FeatureStep, laid_out
from selector.scenario.graphs import GRAPH_STEP, NO_GRAPH

READ, PROBE, DRAWING = "read", "probe", "drawing"
VIEWS = (READ, PROBE, GRAPH_STEP, DRAWING)
Layout = Mapping[str, Any]
_SHOWN = 5


@dataclass(frozen=True)
class Step:
    """`value` is named numbers, a graph's arrays or a picture. It is None if there is none, as after a `failure`."""

    seconds: float = 0.0
    value: Any = None
    failure: str = ""


class Viewer:
    """Of one file, which is read once. A `layout` limits it to the formats that a model or labels know."""

    def __init__(self, path: Path, layout: Layout | None = None, format: Format | None = None) -> None:
        if layout and formats_in(layout) == [plain_text.FORMAT.name]:
            format = plain_text.FORMAT  # any file is text
        self._path, self._format, self._problem = path, format or format_of(path), None
        self._known = (layout and formats_in(layout)) or [self._format.name]

    def step(self, name: str) -> Step:
        began, value, failure = time.thread_time(), None, ""
        try:
            with np.errstate(all="ignore"):
                value = self._read() if name == READ else None if self._problem is None else self._view(name)
        except InputError:
            raise
        except (*UNREADABLE, MemoryError) as error:
            cause = getattr(error, "strerror", None) or str(error) or "memory ran out"
            failure = f"{as_text(self._path)} can't be read as {self._format.name}: {cause}"
        except Exception as error:
            error.add_note(f"The format {self._format.name} raised this on {as_text(self._path)}.")
            raise
        return Step(time.thread_time() - began, value, failure)

    def _read(self) -> dict[str, float]:
        if self._format.name not in self._known:
            raise ValueError(f"the problems known so far are all {' or '.join(self._known)}")
        found = self._named(self._format.features(problem := self._format.read(self._path)))
        self._problem = problem
        return found

    def _view(self, name: str) -> Any:
        if name == PROBE:
            return self._format.probe and self._named(self._format.probe(self._problem))
        if name == GRAPH_STEP:
            return self._graph and self._graph.arrays()
        drawn: Any = (
            self._format.picture(self._problem)
            if self._format.picture
            else self._graph and self._graph.picture()
        )
        if drawn is not None and np.shape(drawn) != (SIDE, SIDE, 3):
            raise InputError(
                f"A picture of the format {self._format.name} must be {SIDE} x {SIDE} x 3, not {np.shape(drawn)}."
            )
        return None if drawn is None else np.rint(np.clip(drawn, 0, 1) * 255).astype(np.uint8)

    @cached_property
    def _graph(self) -> Graph | None:
        return self._format.graph(self._problem) if self._format.graph else None

    def _named(self, features: Mapping[str, float]) -> dict[str, float]:
        """Rounded, since sums in another order differ in their last digits."""
        values = np.array(list(features.values()), float)
        rounded = np.where(np.isfinite(values), values.round(9).astype(np.float32), np.nan)
        return {f"{self._format.name}.{name}": float(x) for name, x in zip(features, rounded, strict=True)}


def formats_in(layout: Layout) -> list[str]:
    """Those whose views a layout holds. There are none if its features come from elsewhere."""
    steps = {step["name"]: step["provides"] for step in layout.get("steps", ())}
    return (
        sorted({name.partition(".")[0] for name in steps[READ]}) if {READ, GRAPH_STEP} <= set(steps) else []
    )


def viewed(
    paths: Sequence[Path], workers: Workers, progress: Progress, layout: Layout | None = None
) -> tuple[list[dict[str, Step]], Layout]:
    """Every view of each file, and the layout that holds them all. Files that can't be read are told in a warning."""
    found: list[dict[str, Step]] = [{} for _ in paths]

    def view_all(format: Format | None) -> str:
        """The first failure, if nothing could be read."""
        jobs = ((place, (path, layout, format or format_of(path))) for place, path in enumerate(paths))
        for done, (place, steps) in enumerate(workers.completed(_all_views, jobs), 1):
            found[place] = steps
            progress("Describing", done, len(paths))
        return found[0][READ].failure if found and all(steps[READ].failure for steps in found) else ""

    # Solvers may read a dialect that we don't, or share a suffix with another field, as logic programs do .lp.
    if (failure := view_all(None)) and layout is None:
        if view_all(plain_text.FORMAT):
            raise InputError(f"No file can be read. {failure}. Mend them, or give --features.")
        warnings.warn(f"{failure}, nor can any other file. They are described as plain text.", stacklevel=2)
    report_failures(step for steps in found for step in steps.values())
    return found, layout or _layout_of(found)


def report_failures(steps: Iterable[Step]) -> None:
    if failures := list(dict.fromkeys(step.failure for step in steps if step.failure)):
        more = f"\nSo it is with {len(failures) - _SHOWN:,} more files." * (len(failures) > _SHOWN)
        told = "".join(f"{failure}.\n" for failure in failures[:_SHOWN])
        warnings.warn(f"{told}A model gives such a file its fallback.{more}", stacklevel=3)


def _all_views(
    path: Path, layout: Layout | None, format: Format, *, stop: threading.Event | None
) -> dict[str, Step]:
    viewer = Viewer(path, layout, format)
    return {name: viewer.step(name) for name in VIEWS}


def _layout_of(found: Sequence[Mapping[str, Step]]) -> Layout:
    provided = {
        step: tuple(dict.fromkeys(name for steps in found for name in steps[step].value or ()))
        for step in (READ, PROBE)
    }
    steps = [FeatureStep(name, provided.get(name, ()), (READ,) * (name != READ)) for name in VIEWS]
    layout = Descriptions.at_hand(
        names := provided[READ] + provided[PROBE], np.zeros((0, len(names))), steps
    ).layout()
    layout["default_steps"] = [READ, PROBE]
    if any(steps[DRAWING].value is not None for steps in found):
        layout |= {"picture_shape": [SIDE, SIDE, 3], "picture_step": DRAWING}
    return layout


def as_descriptions(found: Sequence[Mapping[str, Step]], layout: Layout) -> Descriptions:
    """A step that was not taken counts as failed."""
    rows = [{name: steps.get(name, Step()) for name in VIEWS} for steps in found]
    numbers = ((row[READ].value or {}) | (row[PROBE].value or {}) for row in rows)
    graphs: list[Any] = [row[GRAPH_STEP].value or NO_GRAPH for row in rows]
    black = np.zeros((SIDE, SIDE, 3), np.uint8)
    return laid_out(
        layout,
        np.array([[each.get(name, np.nan) for name in layout["feature_names"]] for each in numbers], float),
        np.array([[step.seconds for step in row.values()] for row in rows]),
        np.array([[FAILED if step.value is None else OK for step in row.values()] for row in rows], np.int8),
        np.array([black if row[DRAWING].value is None else row[DRAWING].value for row in rows])
        if layout["picture_shape"]
        else None,
        {name: [graph[name] for graph in graphs] for name in NO_GRAPH},
    )
