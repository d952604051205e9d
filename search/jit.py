"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import codegen, config

from selector.search.source_stamp import source_stamp

# Of numba's target, not the host: kernels freeze what depends on this, and machines with one target share a cache.
_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
HAS_AVX512 = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES).split(",")
# The cores that this process may use, unless NUMBA_NUM_THREADS says otherwise.
THREADS: int = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile without the GIL, cached on disk where a cache folder is writable."""
    try:
        compiled: Any = numba.njit(function, nogil=True, cache=True, error_model="numpy")
    except RuntimeError:  # numba found nowhere to write, as in a read-only install without a home
        return numba.njit(function, nogil=True, error_model="numpy")
    if not config.DISABLE_JIT:  # type: ignore[attr-defined]
        # numba watches only the kernel's own file, but compiles in the callees and constants of others.
        # It checks the version before it unpickles signatures, whose classes may have been renamed.
        stamp = source_stamp(function.__module__, function.__code__.co_filename)
        index = compiled._cache._cache_file
        index._version, index._source_stamp = (numba.__version__, stamp), stamp
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """A helper for kernels that LLVM always inlines, so that constant arguments fold away."""
    # Without numba's runtime a helper can't allocate, and needn't count references to its arrays.
    options: dict[str, Any] = {"forceinline": True, "_nrt": False}
    return numba.njit(function, nogil=True, error_model="numpy", **options)
