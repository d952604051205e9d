"""Finding the runs that a label folder lacks, and making them."""

import warnings
from collections.abc import Callable, Collection, Sequence

import numpy as np

from selector.common.errors import DamagedFile
from selector.common.progress import Progress
from selector.core.workers import Workers
from selector.labels.folder import LabelFolder, Shard, shards_of
from selector.labels.running import run_shards
from selector.scenario.problem_set import Group
from selector.scenario.runs import Columns, stops_of


def missing_shards(
    folder: LabelFolder, groups: list[Group], solvers: Sequence[str], redone: Collection[str] = ()
) -> list[Shard]:
    """With those that are damaged, stopped short of the cutoff, or to be redone."""
    missing, settings = [], folder.settings
    for shard in (shard for group in groups for shard in shards_of(group, solvers, settings)):
        if shard.solver not in redone and folder.shard_path(shard).exists():
            try:
                if stops_of(folder.read(shard)).min() >= (folder.measure.time_limit or 0):
                    continue
            except DamagedFile:
                warnings.warn(f"{folder.shard_path(shard)} is damaged; computing it again.", stacklevel=3)
                if folder.partial:  # it may not be among the runs that are made
                    folder.shard_path(shard).unlink()
        missing.append(shard)
    return missing


def compute(
    folder: LabelFolder,
    shards: list[Shard],
    pool: Workers,
    progress: Progress,
    heard: Callable[[str], None] = lambda _: None,
) -> tuple[int, float]:
    """Returns the runs computed and the solver seconds."""
    computed, seconds, shown = 0, 0.0, set[tuple[str, str]]()
    for shard, runs, run_seconds in run_shards(folder.kind, shards, folder.settings, pool, progress):
        folder.record(shard, runs)
        heard(shard.solver)
        computed, seconds = computed + len(runs["solved"]), seconds + run_seconds
        show_fault(shard, runs, shown)
    return computed, seconds


def settle(folder: LabelFolder, groups: list[Group]) -> int:
    """Lets the solvers' runs bear on each other, and counts those that are unsolved."""
    unsolved, shown, by_the_clock = 0, set[tuple[str, str]](), set[str]()
    for group in groups:
        together: dict[int, dict[str, Shard]] = {}
        for shard in filter(folder.has, shards_of(group, folder.solvers, folder.settings)):
            name = shard.solver + f" (run {shard.repetition + 1})" * bool(shard.repetition)
            together.setdefault(shard.index, {})[name] = shard
        for shards in together.values():
            stored = {name: folder.read(shard) for name, shard in shards.items()}
            for name, runs in folder.kind.solvers.reconciled(stored, folder.settings).items():
                unsolved += int(np.count_nonzero(~folder.measure.succeeded(runs)))
                if runs is (old := stored[name]):
                    continue
                if any(x not in old or str(old[x].tolist()) != str(runs[x].tolist()) for x in runs):
                    folder.write(shards[name], runs)
                    show_fault(shards[name], runs, shown)
                if np.isnan(runs.get("cpu_seconds", 0)).any():
                    by_the_clock.add(shards[name].solver)
    each = ([folder.runs(group, solver) for solver in folder.solvers] for group in groups)
    settings = folder.settings if folder.partial else folder.kind.solvers.concluded(folder.settings, each)
    if settings != folder.settings:
        folder.settings = dict(settings)
        folder.add([], [])
        return settle(folder, groups)  # the measure has changed, and with it what counts as unsolved
    if by_the_clock:
        redo = (word for solver in sorted(by_the_clock) for word in ("--redo", solver))
        warnings.warn(
            f"An earlier release made runs of {', '.join(sorted(by_the_clock))}: it timed them by the wall clock, and "
            f"judged them by their exit codes alone. To make them like new ones: {folder.command(*redo)}",
            stacklevel=3,
        )
    return unsolved


def show_fault(shard: Shard, runs: Columns, shown: set[tuple[str, str]]) -> None:
    """One warning for each solver and way to fail is enough to show a mistyped command."""
    if "fault" in runs and runs["fault"].dtype.kind == "U":
        for row in np.flatnonzero(runs["fault"] != ""):
            if (key := (shard.solver, str(runs["status"][row]) if "status" in runs else "")) not in shown:
                shown.add(key)
                warnings.warn(
                    f"{shard.solver} on {shard.group.name}: {runs['fault'][row]}. It counts as unsolved.",
                    stacklevel=4,
                )
