"""Making the runs that a budget of solver time allows."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from selector.common.errors import InputError
from selector.common.files import decode
from selector.common.progress import Progress
from selector.core.portfolio import Runner
from selector.core.problem_set import KindProblems
from selector.core.workers import Workers
from selector.labels.folder import LabelFolder, Shard
from selector.labels.missing_runs import show_fault
from selector.labels.running import timed_run
from selector.scenario.budgeting import Wanted, rounds, table_of
from selector.scenario.problem_set import Group, ProblemSet
from selector.scenario.runs import Columns, stops_of
from selector.scenario.scenario import Scenario


def check_budget(folder: LabelFolder, budget: float | None) -> None:
    if budget is not None and not 0 < budget < np.inf:
        raise InputError(f"--time-budget must be a number of seconds above 0, not {budget}.")
    if not folder.kind.solvers.stops_early:
        raise InputError(
            f"--time-budget is for your own programs, not {folder.kind.name} problems. Use --sample."
        )
    if not folder.measure.time_limit:
        raise InputError(
            "These runs are scored by their solutions at the cutoff, so none can be stopped early. "
            "Leave out --time-budget, and use --sample."
        )
    if folder.settings.get("repeats", 1) > 1:
        raise InputError("--time-budget makes one run of a solver at a time. Leave out it or --repeats.")


def needed_runs(path: Path, folder: LabelFolder | None) -> list[tuple[str, str, float]]:
    """The problems, solvers and limits that `compare --json` lists."""
    try:
        listed = (json.loads(decode(path.read_bytes(), path))["open_runs"] or {"needed": []})["needed"]
        runs = [(str(x["problem"]), str(x["solver"]), float(x["seconds"])) for x in listed]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is no file with the output of `selector compare --json`. Save that."
        ) from None
    for problem, solver, seconds in runs:
        if not (folder and problem in folder.entries and solver in folder.solvers and seconds > 0):
            raise InputError(
                f"{path} lists {seconds:g} s of {solver} on {problem}, which is no run of these labels. "
                "Give --out the folder that was compared."
            )
    return runs


class Spending:
    """The folder's runs as a table, which is kept up as more are made. Of groups that are `gone`, only time counts."""

    def __init__(
        self,
        folder: LabelFolder,
        groups: Sequence[Group],
        heard: Callable[[str], None],
        gone: Iterable[Group],
    ) -> None:
        self._spent_elsewhere = sum(
            _seconds_of(folder.runs(x, solver)) for x in gone for solver in folder.solvers
        )
        self._folder, self._groups, self._heard = folder, groups, heard
        self._problems = ProblemSet(KindProblems(folder.kind, groups).descriptions)
        self._times, self._limits, self._seconds = np.zeros((3, len(groups), len(folder.solvers)))
        self._shown = set[tuple[str, str]]()
        self.computed = 0
        for row, column in np.ndindex(self._times.shape):
            self._note(row, column, folder.runs(groups[row], folder.solvers[column]))

    @property
    def spent(self) -> float:
        """With the runs that longer ones have replaced."""
        return float(self._seconds.sum()) + self._spent_elsewhere

    def table(self) -> Scenario:
        return table_of(self._problems, self._folder.solvers, self._folder.measure, self._times, self._limits)

    def spend(
        self,
        budget: float,
        needed: Iterable[tuple[str, str, float]] | None,
        pool: Workers,
        progress: Progress,
    ) -> None:
        """On the runs that are `needed`, or else on those that teach most."""
        if self.spent > budget and self.table().unsettled.any():
            warnings.warn(
                f"The runs in {self._folder.path} took {self.spent:,.4g} s, and --time-budget counts them. "
                "Raise it to make more.",
                stacklevel=3,
            )
        if needed is not None:
            rows, cutoff = (
                {x.name: row for row, x in enumerate(self._groups)},
                self._folder.measure.time_limit or 0,
            )
            limits = {
                (rows[name], self._folder.solvers.index(x)): min(seconds, cutoff)
                for name, x, seconds in needed
                if name in rows
            }
            wanted = [Wanted(*cell, limit) for cell, limit in limits.items() if self._limits[cell] < limit]
            self._make(wanted, min(budget, self.spent + sum(x.limit for x in wanted) + 1), pool, progress)
            return
        for wanted in rounds(self.table, budget, lambda: self.spent):
            self._make(wanted, budget, pool, progress)

    def _make(self, wanted: Iterable[Wanted], budget: float, pool: Workers, progress: Progress) -> None:
        folder, under_way = self._folder, set[Wanted]()

        def jobs() -> Iterator[tuple[Wanted, tuple]]:
            for run in wanted:
                if self.spent + sum(x.limit for x in under_way) + run.limit <= budget:
                    under_way.add(run)
                    settings = folder.settings | {"limit": run.limit}
                    runner = Runner.of(folder.kind, folder.solvers[run.solver], settings)
                    yield run, (runner, [self._groups[run.problem]])

        for run, (runs, _) in pool.completed(timed_run, jobs()):
            shard = Shard(self._groups[run.problem], folder.solvers[run.solver], 0)
            self._note(run.problem, run.solver, folder.record(shard, runs))
            under_way.remove(run)
            self.computed += 1
            self._heard(shard.solver)
            show_fault(shard, runs, self._shown)
            progress("Solver seconds", int(self.spent), int(np.ceil(budget)))

    def _note(self, row: int, column: int, runs: Columns) -> None:
        self._times[row, column] = runs["seconds"][0] if runs["solved"][0] else np.inf
        self._limits[row, column] = stops_of(runs)[0]
        self._seconds[row, column] = _seconds_of(runs)


def _seconds_of(runs: Columns) -> float:
    return float((runs["seconds"] + runs.get("replaced_seconds", 0))[0])
