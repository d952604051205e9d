"""Recorded runs as a scenario, by the measure that they call for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.scenario.descriptions import Descriptions
from selector.scenario.measure import Measure, PenalisedTime
from selector.scenario.problem_set import ProblemSet
from selector.scenario.runs import Columns, Runs, Settings
from selector.scenario.scenario import Scenario


@dataclass(frozen=True)
class RecordedValue(Measure):
    """A quality, by the name that its table gave it. A failed run already holds the table's worst value."""

    measurement: str = "value"
    name: str = "value"

    @property
    def title(self) -> str:
        return self.name

    def values(self, group: Any, runs: Sequence[Columns]) -> np.ndarray:
        return super().values(group, [run | {"solved": np.ones(len(group), bool)} for run in runs])

    def under(self, settings: Settings) -> Measure:
        if "cutoff" in settings:
            return PenalisedTime(cutoff=settings["cutoff"])
        if "measure" not in settings:
            return self
        return RecordedValue(
            maximize=settings["maximize"], average=settings["average"], name=settings["measure"]
        )


def recorded(
    problems: Sequence[str],
    solvers: Sequence[str],
    runs: Runs,
    *,
    maximize: bool = False,
    descriptions: Descriptions | None = None,
    groups: Sequence[str] | None = None,
    folds: np.ndarray | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> Scenario:
    measure: Measure
    if runs.is_runtime and runs.cutoff:
        measure = PenalisedTime(cutoff=runs.cutoff)
    else:
        geometric = (metadata or {}).get("average") == "geometric" and (runs.value > 0).all()
        measure = RecordedValue(
            maximize=maximize, average="geometric" if geometric else "mean", name=runs.name
        )
    seen = ProblemSet(Descriptions.blank(len(problems)) if descriptions is None else descriptions, problems)
    named = None if groups is None else np.array(groups, object)
    return Scenario.of_runs(seen, solvers, measure, runs, groups=named, folds=folds, metadata=metadata or {})


def without_runs(problems: Sequence[str], seen: Descriptions) -> Scenario:
    """New problems, for a model to choose for."""
    none = np.zeros((len(problems), 0))
    return recorded(problems, (), Runs.of_table(none, none, None), descriptions=seen)


def runs_of(scenario: Scenario) -> Runs:
    assert scenario.runs is not None, "a scenario that was imported keeps every run"
    return scenario.runs


def settings_of(scenario: Scenario) -> Settings:
    """What a label folder keeps of the measure."""
    if scenario.cutoff:
        return {"cutoff": scenario.cutoff}
    measure = scenario.measure
    return {"measure": measure.title, "maximize": measure.maximize, "average": measure.average}
