"""A kind's problems, described when a learner asks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.core import own_parts
from selector.core.function_renderer import FunctionRenderer
from selector.core.kind import Kind
from selector.core.portfolio import is_own
from selector.core.units import Unit, family_numbers
from selector.scenario.descriptions import Descriptions, stacked
from selector.scenario.measure import Measure
from selector.scenario.problem_set import Mirror, ProblemSet, Renderer
from selector.scenario.runs import OK, TIMEOUT, UNOBSERVED, Columns, Runs, Settings, statuses_of, stops_of
from selector.scenario.scenario import Scenario, joined

_PICTURE_SIDE = 64


class KindProblems(ProblemSet):
    """A model gives the `feature_names` and the `layout` that it was trained on."""

    def __init__(
        self,
        kind: Kind,
        groups: Sequence[Any] = (),
        feature_names: Sequence[str] = (),
        layout: Settings | None = None,
    ) -> None:
        self.kind, self.kind_name, self.groups = kind, kind.name, groups
        self.threshold_features = kind.problems.threshold_features
        self._feature_names, self._layout = feature_names, layout

    def of(self, groups: Sequence[Any]) -> "KindProblems":
        """Other problems, described alike."""
        return KindProblems(
            self.kind, groups, vars(self).get("feature_names", self._feature_names), self._layout
        )

    def __len__(self) -> int:
        return sum(map(len, self.groups))

    def take(self, rows: np.ndarray) -> "KindProblems":
        firsts, groups = np.cumsum([0, *map(len, self.groups)]), []
        owners = np.searchsorted(firsts, rows, "right") - 1
        for part in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(owners)) + 1) if len(rows) else ():
            group, own = self.groups[owners[part[0]]], rows[part] - firsts[owners[part[0]]]
            groups.append(group if np.array_equal(own, np.arange(len(group))) else group.take(own))
        taken = self.of(groups)
        if "features" in vars(self):  # what was described once serves every fold
            taken.features = self.features[rows]
        if "descriptions" in vars(self):
            taken.descriptions = self.descriptions.take(rows)
        return taken

    @cached_property
    def units(self) -> list[Unit]:
        return [unit for group in self.groups for unit in self.kind.problems.units(group)]

    @cached_property
    def names(self) -> Sequence[str]:  # type: ignore[override]
        return [name for group in self.groups for name in self.kind.problems.each(group)]

    @cached_property
    def feature_names(self) -> Sequence[str]:
        known = self._feature_names or self.kind.problems.feature_names
        return known or tuple(
            self.kind.problems.features(self.groups[0].take(slice(1))) if self.groups else ()
        )

    @cached_property
    def features(self) -> np.ndarray:
        return np.concatenate([self._features_of(group) for group in self.groups])

    def _features_of(self, group: Any) -> np.ndarray:
        if not (columns := self.kind.problems.features(group)):
            raise InputError(
                f"{self.kind_name} problems have no features. Give them some, or use --recipe costs."
            )
        if lacking := [name for name in self.feature_names if name not in columns]:
            raise InputError(
                f"{group.name} has no feature {lacking[0]}. Every problem needs the same features."
            )
        return np.stack([columns[name] for name in self.feature_names], axis=1)

    @cached_property
    def descriptions(self) -> Descriptions:  # type: ignore[override]
        """Without steps of their own, problems give all their features, or else their picture, for free."""
        if own := [x for group in self.groups if (x := self.kind.problems.descriptions(group)) is not None]:
            seen = stacked(own, [group.name for group in self.groups])
            return seen if self._layout is None else seen.conformed(self._layout)
        if self.feature_names:
            return Descriptions.at_hand(self.feature_names, self.features.astype(float))
        renderer = self.renderer({"size": _PICTURE_SIDE})
        pictures = [renderer.render(group, np.arange(len(group)))[0] for group in self.groups]
        return replace(Descriptions.blank(len(self)), pictures=np.concatenate(pictures))

    def renderer(self, settings: Settings, network: str = "compact") -> Renderer:
        problems, found = self.kind.problems, None
        if (name := settings.get("name") or problems.default_renderer(network)) is None:
            raise InputError(
                f"{self.kind_name} problems have no picture. Give a renderer, or use --recipe trees."
            )
        settings = {**settings, "name": name}
        if not settings.get("own"):
            try:
                found = problems.renderer(settings)
            except InputError:
                if own_parts.find("renderer", name) is None:
                    raise
        own = found is None
        drawing = own_parts.require("renderer", name) if own else found
        if not own and hasattr(drawing, "render"):
            return drawing  # type: ignore[return-value]
        return FunctionRenderer(drawing, problems, {**settings, "own": own}, next(iter(self.groups), None))

    def own_network(self, name: str) -> Any:
        return own_parts.require("network", name)

    def mirror(self, solvers: Sequence[str], renderer: Renderer) -> Mirror | None:
        if any(is_own(self.kind, name) for name in solvers):
            return None
        return self.kind.problems.mirror(solvers, renderer)

    def coordinates(self, group: Any) -> np.ndarray | None:
        return self.kind.problems.coordinates(group)

    def scenario(
        self, solvers: Sequence[str], measure: Measure, runs_on: Callable[[int], Sequence[Columns]]
    ) -> Scenario:
        """`runs_on` gives each solver's runs on the group at a place, one repetition after the other."""

        def part(place: int, group: Any) -> Scenario:
            if (recorded := self.kind.solvers.recorded(group, solvers, measure)) is not None:
                return recorded
            runs = runs_on(place)
            if (repeats := len(runs[0]["solved"]) // len(group)) > 1:
                runs = [
                    {key: x.reshape(repeats, -1)[n] for key, x in run.items()}
                    for run in runs
                    for n in range(repeats)
                ]
            values = measure.values(group, runs)
            status = np.stack([statuses_of(run | {"solved": measure.succeeded(run)}) for run in runs], axis=1)
            if measure.time_limit:
                late = np.stack([run[str(measure.measurement)] > measure.time_limit for run in runs], axis=1)
                status[late & (status == OK)] = TIMEOUT
            cutoff, stops = measure.time_limit or np.inf, np.stack(list(map(stops_of, runs)), axis=1)
            short = (stops < cutoff) & bool(measure.time_limit)
            if repeats > 1 or short.any():
                status = np.where(short, np.where(stops > 0, TIMEOUT, UNOBSERVED), status)
                limits = np.where(short, stops, cutoff)
                each = Runs.of_table(np.minimum(values, limits), status, None)
                each = replace(each, limit=limits[status != UNOBSERVED])
                each = replace(each, solver=each.solver // repeats, repetition=each.solver % repeats + 1)
                return Scenario.of_runs(self.of([group]), solvers, measure, each)
            denoised, best = measure.without_luck(group, runs) or (None, None)
            return Scenario(
                self, tuple(solvers), measure, values, status, denoised=denoised, virtual_best=best
            )

        whole = joined([part(*pair) for pair in enumerate(self.groups)], self)
        return replace(whole, groups=family_numbers(self.units))
