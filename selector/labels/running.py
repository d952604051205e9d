"""Turning shards into jobs for the workers."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from selector.common.progress import Progress
from selector.core.kind import Kind
from selector.core.portfolio import Runner
from selector.core.workers import Workers
from selector.labels.folder import Shard
from selector.scenario.problem_set import Group
from selector.scenario.runs import Columns, Settings

Item = TypeVar("Item")

_MAX_GROUPS_PER_JOB = 32


def bundled(items: Iterable[Item], size: Callable[[Item], int], enough: int) -> Iterator[list[Item]]:
    bundle: list[Item] = []
    for item in items:
        bundle.append(item)
        if sum(map(size, bundle)) >= enough or len(bundle) == _MAX_GROUPS_PER_JOB:
            yield bundle
            bundle = []
    if bundle:
        yield bundle


def run_shards(
    kind: Kind, shards: Sequence[Shard], settings: Settings, pool: Workers, progress: Progress
) -> Iterator[tuple[Shard, Columns, float]]:
    """Each shard with its runs and its share of the seconds that they took, as they finish."""
    done, total = 0, sum(len(shard.problems) for shard in shards)
    runners = {
        (name, n): Runner.of(kind, name, {**settings, "repetition": n} if n else settings)
        for name, n in dict.fromkeys((x.solver, x.repetition) for x in shards)
    }
    progress("Running", done, total)
    by_solver = (
        bundled(
            [shard for shard in shards if (shard.solver, shard.repetition) == own],
            lambda shard: len(shard.problems),
            kind.solvers.problems_per_job,
        )
        for own in runners
    )
    # Solvers take turns, so that timed runs which will be compared meet the same load on the machine.
    jobs = (
        (bundle, (runners[bundle[0].solver, bundle[0].repetition], [shard.problems for shard in bundle]))
        for bundle in itertools.chain.from_iterable(itertools.zip_longest(*by_solver))
        if bundle
    )
    for bundle, (runs, seconds) in pool.completed(timed_run, jobs):
        ends = np.cumsum([len(shard.problems) for shard in bundle])
        for shard, first, end in zip(bundle, [0, *ends], ends, strict=False):
            yield shard, {name: column[first:end] for name, column in runs.items()}, seconds / len(bundle)
        done += int(ends[-1])
        progress("Running", done, total)


def hard_flags(kind: Kind, groups: Sequence[Group], pool: Workers) -> np.ndarray:
    """One flag for each problem of all groups in order."""
    return np.concatenate(
        pool.map(
            kind.problems.hard, ((bundle,) for bundle in bundled(groups, len, kind.solvers.problems_per_job))
        )
    )


def timed_run(
    runner: Runner, groups: Sequence[Group], *, stop: threading.Event | None
) -> tuple[Columns, float]:
    began = time.perf_counter()
    return runner(groups, stop=stop), time.perf_counter() - began
