"""Kernels that load numba only when they must. That takes longer than it takes Python to answer for one problem."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

_helpers: list[Callable[..., Any]] = []  # that numba has yet to be told of
_lock = threading.Lock()
_steps_left = 0


def interpret_at_first(steps: int = 500_000) -> None:
    """For a process that answers once and ends: so many turns of inner loops may run as Python."""
    global _steps_left
    _steps_left = steps


def kernel(steps: Callable[..., float] | None = None) -> Callable[[Callable[..., Any]], Any]:
    """`steps` estimates those turns from the arguments. Either way, the function must round alike."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = None

        @wraps(function)
        def call(*arguments: Any) -> Any:
            global _steps_left
            nonlocal compiled
            if _steps_left and steps and (needed := int(steps(*arguments))) < _steps_left:
                _steps_left -= needed
                with np.errstate(all="ignore"):
                    return function(*arguments)
            if compiled is None:
                with _lock:
                    compiled, _steps_left = compiled or _compiled(function), 0
            return compiled(*arguments)

        return call

    return decorate


def inlined(function: Callable[..., Any]) -> Any:
    """As in `search.jit`, but it stays a Python function."""
    _helpers.append(function)
    return function


def across(count: int) -> Any:
    """`range(count)` for a loop whose turns are independent. As Python it takes them all at once, as a slice."""
    return [slice(count)]


def _compiled(function: Callable[..., Any]) -> Any:
    from numba.extending import overload, register_jitable

    from selector.search import jit

    options: dict[str, Any] = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
    while _helpers:
        if (helper := _helpers.pop()) is across:
            overload(across, inline="always")(lambda count: lambda count: range(count))
        else:
            register_jitable(**options)(helper)
    return jit.kernel(function)


_helpers.append(across)
