"""Recorded runs as a scenario, by the measure that they call for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from selector.scenario.descriptions import Descriptions
from selector.scenario.measure import Measure, PenalisedTime
from selector.scenario.problem_set import ProblemSet
from selector.scenario.runs import OK, Columns, Runs, Settings
from selector.scenario.scenario import Scenario
from selector.tables.qualities import failure_among, gaps, results_of, scales_differ


@dataclass(frozen=True)
class RecordedValue(Measure):
    """A quality, by the name that its table gave it. A failed run already holds its penalty."""

    measurement: str = "value"
    failure: float | None = field(default=None, compare=False)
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
    """`metadata["gaps"]` says whether qualities count as gaps to each problem's best. By default their scales do."""
    runs, metadata = replace(runs, maximize=maximize), dict(metadata or {})
    seen = ProblemSet(Descriptions.blank(len(problems)) if descriptions is None else descriptions, problems)
    fields: dict[str, Any] = {
        "groups": None if groups is None else np.array(groups, object),
        "folds": folds,
        "metadata": metadata,
    }
    if runs.is_runtime and runs.cutoff:
        return Scenario.of_runs(seen, solvers, PenalisedTime(cutoff=runs.cutoff), runs, None, **fields)
    penalised = _is_penalised(metadata)
    counted, name = runs.value if penalised else results_of(runs), runs.name
    if metadata.get("gaps") is None:
        metadata["gaps"] = not penalised and scales_differ(counted, runs)
    if metadata["gaps"]:
        counted, name, maximize = gaps(counted, runs), f"% gap to the best {name}", False
    geometric = metadata.get("average") == "geometric" and not (counted <= 0).any()
    measure = RecordedValue(maximize=maximize, average="geometric" if geometric else "mean", name=name)
    measure = replace(measure, failure=failure_among(counted, runs.problem, measure))
    scenario = Scenario.of_runs(seen, solvers, measure, runs, counted, **fields)
    if penalised:
        return replace(scenario, status=Scenario.of_runs(seen, solvers, measure, runs).status)
    return scenario


def _is_penalised(metadata: Mapping[str, Any]) -> bool:
    """An `average` comes with the labels of a kind. Its failed runs hold a penalty, which is no result."""
    return "average" in metadata


def count_failures(scenario: Scenario) -> int:
    """Of single runs, as they are scored."""
    runs = runs_of(scenario)
    if scenario.cutoff or _is_penalised(scenario.metadata):
        return int(((runs.status != OK) | (runs.value > (scenario.cutoff or np.inf))).sum())
    return int(np.isnan(results_of(runs)).sum())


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
