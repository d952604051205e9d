"""What a schedule costs on recorded runs, feature steps included."""

from collections.abc import Sequence

import numpy as np

from selector.scenario.descriptions import Descriptions, RunTable, Schedule
from selector.scenario.measure import PenalisedTime
from selector.scenario.replay import carry_out


def charged(
    schedules: Sequence[Schedule],
    problems: Descriptions,
    solvers: Sequence[str],
    values: np.ndarray,
    measure: PenalisedTime,
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's value by the measure, and whether it is solved. `values` are the solvers' own."""
    spent, solved = carry_out(schedules, run_table(problems, solvers, values, measure))
    return np.where(solved, spent, measure.penalty), solved


def run_table(
    problems: Descriptions, solvers: Sequence[str], values: np.ndarray, measure: PenalisedTime
) -> RunTable:
    seconds = np.where(values <= measure.cutoff, values, np.inf)
    return RunTable(tuple(solvers), seconds, measure.cutoff, problems, np.arange(len(values)))
