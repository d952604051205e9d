"""The solvers of imported results. To run one is to look its result up."""

import threading
from collections.abc import Sequence

import numpy as np

from selector.common.errors import InputError
from selector.core.contracts import Solvers
from selector.scenario.measure import Measure, PenalisedTime
from selector.scenario.runs import OK, Columns, Settings
from selector.scenario.scenario import Scenario
from selector.tables.problems import ResultRows
from selector.tables.results import runs_of


class Lookup(Solvers):
    naming_option = ""

    def spelled(self, text: str) -> str:
        return text

    def run(
        self, groups: Sequence[ResultRows], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        cells = [(x.whole.scenario, (x.rows, _column(x.whole.scenario, solver))) for x in groups]
        values = np.concatenate([scenario.values[where] for scenario, where in cells])
        solved = np.concatenate([scenario.status[where] for scenario, where in cells]) == OK
        if "cutoff" in settings:
            return {"seconds": values.clip(max=settings["cutoff"]), "solved": solved}
        return {"value": values, "solved": solved}

    def recorded(self, group: ResultRows, solvers: Sequence[str], measure: Measure) -> Scenario | None:
        whole = group.whole.scenario
        if measure != whole.measure:
            if not (isinstance(measure, PenalisedTime) and whole.cutoff and measure.cutoff <= whole.cutoff):
                return None
            whole = Scenario.of_runs(
                whole.problems, whole.solvers, measure, runs_of(whole), folds=whole.folds
            )
        return whole.take(group.rows).of_solvers([whole.solvers[_column(whole, name)] for name in solvers])


def _column(scenario: Scenario, solver: str) -> int:
    if solver not in scenario.solvers:
        raise InputError(f"These results have no runs of {solver}. They have {', '.join(scenario.solvers)}.")
    return scenario.solvers.index(solver)
