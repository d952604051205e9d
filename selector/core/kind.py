"""A kind of problem: the three contracts under one name."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from selector.common.errors import InputError
from selector.core.contracts import Problems, Solvers
from selector.core.function_solvers import FunctionSolvers
from selector.scenario.measure import Measure


@dataclass(frozen=True)
class Terms:
    """A kind's own words, for messages and reports. `quantity` is what the gate saves, if not the measure."""

    solver: str = "solver"
    family: str = "group"
    quantity: str = ""
    when_seen: str = "had been seen in training. The result says nothing about new ones."


class Kind:
    """`solvers` may be plain functions, listed or by name, and `measure` a measurement's name or a function.

    `verbs` are its own forms of `predict` and `solve`, for problems that are given otherwise than as data;
    and `for_files`, which turns one of its models into that of the kind whose problems are files.
    `default_solver` stands in for the default model in a setting that this wasn't trained for.
    """

    def __init__(
        self,
        name: str,
        problems: Problems,
        solvers: Solvers | Mapping[str, Callable] | Iterable[Callable],
        measure: Measure | str | Callable = "cost",
        *,
        terms: Terms | None = None,
        default_model: str | None = None,
        default_solver: str | None = None,
        default_recipe: str | None = None,
        verbs: Mapping[str, Callable] | None = None,
    ) -> None:
        if not isinstance(problems, Problems):
            raise InputError(
                f"The problems of {name} must be a selector.FileProblems or a selector.Problems."
            )
        self.name, self.problems = name, problems
        self.solvers = solvers if isinstance(solvers, Solvers) else FunctionSolvers(problems, solvers)
        self.measure = measure if isinstance(measure, Measure) else Measure(measure)
        self.terms, self.default_model, self.default_recipe = terms or Terms(), default_model, default_recipe
        self.default_solver, self.verbs = default_solver, verbs or {}

    def __repr__(self) -> str:
        return f"Kind({self.name!r})"
