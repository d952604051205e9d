"""Solvers that are plain functions of one problem."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError
from numbers import Real
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.core.contracts import Problems, Solvers
from selector.core.own_parts import by_name
from selector.scenario.runs import Columns, Settings


class FunctionSolvers(Solvers):
    problems_per_job = 64

    def __init__(self, problems: Problems, functions: Mapping[str, Callable] | Iterable[Callable]) -> None:
        self.problems, self.functions = problems, by_name(functions)
        self.portfolios = {"all": tuple(self.functions)}

    def spelled(self, text: str) -> str:
        alike = [name for name in self.functions if name.casefold() == text.strip().casefold()]
        if text not in alike and len(alike) != 1:
            raise InputError(f"Unknown solver {text!r}. Choose from {', '.join(self.functions)}.")
        return text if text in alike else alike[0]

    def run(
        self, groups: Sequence[Any], solver: str, settings: Settings, *, stop: threading.Event | None
    ) -> Columns:
        return run_function(self.problems, groups, self.functions[solver], solver, stop)


def run_function(
    problems: Problems, groups: Sequence[Any], function: Callable, solver: str, stop: threading.Event | None
) -> Columns:
    """Each run also gets `seconds`, the processor time of its thread, unless it reports its own."""
    rows = []
    for name, problem in (pair for group in groups for pair in problems.each(group).items()):
        if stop is not None and stop.is_set():
            raise CancelledError
        began = time.thread_time()
        try:
            answer = function(problem)
        except Exception as error:  # a bug that was stored as a failed run would outlive its fix
            error.add_note(f"While running {solver} on {name}.")
            raise
        rows.append({"seconds": time.thread_time() - began} | _measurements(answer, f"{solver} on {name}"))
    names = sorted({name for row in rows for name in row})
    return {
        name: np.array([row.get(name, np.nan) for row in rows], bool if name == "solved" else float)
        for name in names
    }


def _measurements(answer: Any, origin: str) -> dict[str, Any]:
    if answer is None or isinstance(answer, bool | np.bool_):
        return {"solved": bool(answer)}
    row = {"solved": True, **(answer if isinstance(answer, Mapping) else {"cost": answer})}
    for name, value in row.items():
        if not isinstance(value, Real | np.bool_):
            raise InputError(
                f"{origin} gave a {type(value).__name__} as its {name}. A solver returns its cost as a number, "
                'a dictionary of numbers such as {"cost": 12, "solved": True}, or None if it gave up.'
            )
    return row
