"""From what users call solvers, or pass as such, to names, and from a name to something that runs."""

import difflib
import re
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.common.files import decode
from selector.common.sources import named_source
from selector.core import own_parts
from selector.core.function_solvers import run_function
from selector.core.kind import Kind
from selector.scenario.runs import Columns, Settings

SolversLike = str | Callable | Mapping[str, Any] | Iterable[Any]
"""Names and users' own solvers: one, several, or by the names that they are to have."""


def solver_names(kind: Kind, solvers: SolversLike, stored: Collection[str] = ()) -> list[str]:
    """A `stored` name needs no code behind it."""
    listed = (
        list(solvers)
        if isinstance(solvers, Iterable) and not isinstance(solvers, str | Mapping)
        else [solvers]
    )
    names, own = list[str](), dict[str, Any]()
    for item in listed:
        if isinstance(item, str):
            names.append(item if item in stored else _canonical_name(kind, item))
            continue
        for name, solver in own_parts.by_name(item if isinstance(item, Mapping) else [item]).items():
            if own.setdefault(name, solver) is not solver:
                raise InputError(
                    f'Two solvers are called {name}. Name them: {{"first": ..., "second": ...}}.'
                )
            names.append(_adopted(kind, name, solver))
    return list(dict.fromkeys(names))


def portfolio_solvers(
    kind: Kind, portfolio: Any, agents: SolversLike, stored: Collection[str] = ()
) -> list[str]:
    """The members of a named portfolio, a file of one solver a line or a list; and then `agents`."""
    named, members = kind.solvers.portfolios, portfolio or ()
    if isinstance(portfolio, str | Path):
        if str(portfolio).lower() in named:
            members = named[str(portfolio).lower()]
        elif Path(portfolio).is_file():
            members = read_portfolio(Path(portfolio), lambda text: solver_names(kind, text, stored)[0])
        elif asked := re.fullmatch(r"budget-(\d{1,18})", str(portfolio).lower()):
            members = kind.solvers.portfolio_within(int(asked[1]))
        else:
            known = difflib.get_close_matches(str(portfolio), named) or named
            cure = f"Try {' or '.join(known)}" if known else "Leave out --portfolio"
            raise InputError(f"No portfolio or file is called {portfolio}. {cure}.")
    return list(dict.fromkeys([*solver_names(kind, members, stored), *solver_names(kind, agents, stored)]))


def within_budget(kind: Kind, solvers: Sequence[str], budget: int | None) -> list[str]:
    """What a user's own solver spends is unknown, so it is within no budget."""
    if budget is None:
        return list(solvers)
    check_range("--budget", budget, 1)
    within = [x for x in solvers if not is_own(kind, x) and kind.solvers.budget_of(x) <= budget]
    if len(within) < 2:
        raise InputError(
            f"Too few of the labelled {kind.terms.solver}s keep to a budget of {budget}. "
            f"Add some with `selector label --portfolio budget-{budget}`."
        )
    if (most := max(map(kind.solvers.budget_of, within))) < budget:
        warnings.warn(
            f"No labelled {kind.terms.solver} uses more than {most:g} of the budget of {budget}. "
            f"Add some that do with `selector label --portfolio budget-{budget}`.",
            stacklevel=2,
        )
    return within


def read_portfolio(path: Path, solver_name: Callable[[str], str]) -> list[str]:
    """One solver a line. `#` starts a comment."""
    members = []
    for number, line in enumerate(decode(named_source(path).read(), path).splitlines(), 1):
        if text := line.partition("#")[0].strip(' \t,;"'):
            try:
                members.append(solver_name(text))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    return members


def is_own(kind: Kind, name: str) -> bool:
    try:
        kind.solvers.spelled(name)
    except InputError:
        return True
    return False


@dataclass(frozen=True)
class Runner:
    """Carries a user's own solver along, since a cluster's workers were never told of it."""

    kind: Kind
    solver: str
    settings: Settings
    own: Any

    @classmethod
    def of(cls, kind: Kind, solver: str, settings: Settings) -> "Runner":
        return cls(
            kind, solver, settings, own_parts.require("solver", solver) if is_own(kind, solver) else None
        )

    def __call__(self, groups: Sequence[Any], *, stop: threading.Event | None = None) -> Columns:
        kind = self.kind
        if self.own is None:
            return self._checked(kind.solvers.run(groups, self.solver, self.settings, stop=stop), groups)
        runs = kind.solvers.run_own(groups, self.own, self.settings, stop=stop)
        return self._checked(runs or run_function(kind.problems, groups, self.own, self.solver, stop), groups)

    def _checked(self, runs: Columns, groups: Sequence[Any]) -> Columns:
        runs, count = {name: np.asarray(column) for name, column in runs.items()}, sum(map(len, groups))
        if "solved" not in runs or any(column.shape != (count,) for column in runs.values()):
            raise InputError(f"{self.solver} must give `solved` and each measurement once for every problem.")
        if taken := runs.keys() & {self.kind.problems.unit, "agent", *groups[0].columns()}:
            raise InputError(f"{self.solver} has a measurement {min(taken)}, which labels use. Rename it.")
        runs["solved"], measure = runs["solved"].astype(bool), self.kind.measure.under(self.settings)
        if isinstance(measure.measurement, str) and not runs["solved"].any() and not measure.accepts(runs):
            runs[measure.measurement] = np.full(count, np.nan)
        if not measure.accepts(runs):
            raise InputError(
                f"{self.solver} solved a problem of {groups[0].name} without a finite {measure.measurement}, "
                f"which the measure needs. It gave {', '.join(runs)}."
            )
        return runs


def _canonical_name(kind: Kind, text: str) -> str:
    """A user's own solver goes before a short name of ours."""
    if is_own(kind, text) and own_parts.find("solver", text) is not None:
        return text
    return kind.solvers.spelled(kind.solvers.spelled_out(text))


def _adopted(kind: Kind, name: str, solver: Any) -> str:
    if isinstance(solver, str) or not kind.solvers.accepts_own(solver):
        raise InputError(f"The solver {name} must be a function or a class, not {solver!r}.")
    if is_own(kind, name):
        return own_parts.remember("solver", solver, name)
    if getattr(kind.solvers, "functions", {}).get(name) is not solver:
        raise InputError(
            f'{kind.name} problems have a solver {name} already. Name yours: {{"NAME": solver}}.'
        )
    return name
