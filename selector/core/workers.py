"""Where jobs run: threads of this process, or a Dask cluster."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from selector.common.errors import InputError
from selector.core.cluster import dask_workers

Key = TypeVar("Key")
Result = TypeVar("Result")

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Workers:
    """`share` sends a large argument to the workers once, for use in many jobs."""

    submit: Callable[..., Future]
    capacity: Callable[[], int]
    share: Callable[[Any], Any]

    def completed(
        self, function: Callable[..., Result], jobs: Iterable[tuple[Key, tuple]]
    ) -> Iterator[tuple[Key, Result]]:
        """Call `function(*arguments, stop=event)` for each (key, arguments), yielding results as they come.

        Jobs are drawn only as workers come free, so a long queue takes no memory.
        """
        jobs = iter(jobs)
        running: dict[Future, Key] = {}
        while True:
            for key, arguments in itertools.islice(jobs, max(2 * self.capacity() - len(running), 0)):
                running[self.submit(function, *arguments)] = key
            if not running:
                return
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    def map(self, function: Callable[..., Result], jobs: Iterable[tuple]) -> list[Result]:
        results = dict(self.completed(function, enumerate(jobs)))
        return [results[index] for index in range(len(results))]


def _at_once(function: Callable[..., Any], *arguments: Any) -> Future:
    done: Future = Future()
    done.set_result(function(*arguments, stop=None))
    return done


IN_THIS_THREAD = Workers(_at_once, lambda: 1, lambda value: value)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_workers(count: int | None = None, cluster: str | None = None) -> Iterator[Workers]:
    """Leaving the block, by Ctrl-C too, stops the jobs that still run."""
    if cluster is not None:
        with dask_workers(cluster) as parts:
            yield Workers(*parts)
        return
    threads = available_cores() if count is None else count
    if not 1 <= threads <= MAX_WORKERS:
        raise InputError(f"--workers must be 1 to {MAX_WORKERS}, not {threads}.")
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads)
    try:
        yield Workers(lambda *call: pool.submit(*call, stop=stop), lambda: threads, lambda value: value)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
