"""A Dask cluster as a place to run jobs."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from selector.common.errors import InputError, Interruption

_CONNECT_SECONDS = 10


@contextmanager
def dask_workers(address: str) -> Iterator[tuple[Callable, Callable[[], int], Callable]]:
    """The three functions of `Workers`."""
    try:
        import dask
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError("--cluster needs Dask. Install this package with its `cluster` extra.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from None
    lost = Interruption(
        f"The Dask scheduler at {address} stopped answering. Start it again and repeat the command; "
        "`label`, `tune` and `reproduce` keep what is done."
    )
    had_workers = True

    def capacity() -> int:
        nonlocal had_workers
        try:
            threads = sum(client.nthreads().values())
        except Exception as error:  # which one depends on how far the client has got in giving up
            raise lost from error
        if had_workers and not threads:  # a batch system may yet start some
            warnings.warn(f"The cluster has no workers. Waiting for `dask worker {address}`.", stacklevel=2)
        had_workers = threads > 0
        return max(threads, 1)

    def share(value: Any) -> Any:
        """Unlike scattered data, a task's result is rebuilt when the worker that held it dies."""
        return client.compute(dask.delayed(value, traverse=False))

    with client:
        executor = client.get_executor(pure=False)
        try:
            yield lambda *call: executor.submit(*call, stop=None), capacity, share
        except KilledWorker:
            raise InputError(
                "One job ended every worker that ran it. Give the workers more memory."
            ) from None
        except Exception as error:
            if isinstance(error, CommClosedError | CancelledError) or client.status != "running":
                raise lost from None
            raise
