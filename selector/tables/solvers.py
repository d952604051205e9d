"""The solvers and the measure of imported results."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from selector.common.errors import InputError
from selector.core.contracts import Columns, Settings, Solvers
from selector.scenario.measure import Measure, PenalisedTime, Values
from selector.tables.problems import Table
from selector.tables.results import Results


def settings_of(results: Results) -> Settings:
    if results.is_runtime and results.cutoff:
        return {"cutoff": results.cutoff}
    geometric = results.metadata.get("average") == "geometric" and (results.runs.value > 0).all()
    average = "geometric" if geometric else "mean"
    return {"measure": results.measure, "maximize": results.maximize, "average": average}


class Lookup(Solvers):
    def spelled(self, text: str) -> str:
        return text

    def run(
        self, groups: Sequence[Table], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        costs, succeeded = [], []
        for group in groups:
            if solver not in (known := group.whole.results.solvers):
                raise InputError(f"These results have no runs of {solver}. They have {', '.join(known)}.")
            costs.append(group.whole.costs[group.rows, known.index(solver)])
            succeeded.append(group.whole.succeeded[group.rows, known.index(solver)])
        values = np.concatenate(costs)
        if "cutoff" in settings:
            return {"seconds": values.clip(max=settings["cutoff"]), "solved": np.isfinite(values)}
        return {"value": -values if settings["maximize"] else values, "solved": np.concatenate(succeeded)}


@dataclass(frozen=True)
class RecordedValue(Measure):
    """A quality, by the name that its table gave it. A failed run already holds the table's worst value."""

    measurement: str = "value"
    name: str = "value"

    @property
    def title(self) -> str:
        return self.name

    def values(self, group: Table, runs: Sequence[Columns]) -> Values:
        return super().values(group, [run | {"solved": np.ones(len(group), bool)} for run in runs])

    def under(self, settings: Settings) -> Measure:
        if "cutoff" in settings:
            return PenalisedTime(cutoff=settings["cutoff"])
        if "measure" not in settings:
            return self
        return RecordedValue(
            maximize=settings["maximize"], average=settings["average"], name=settings["measure"]
        )
