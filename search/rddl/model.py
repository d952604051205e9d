"""A ground MDP: what the reader makes and the planner takes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from selector.search.rddl.distribution import Random, Value
from selector.search.rddl.expression import Algebra, Expr


@dataclass(frozen=True)
class Fluent:
    name: str
    objects: tuple[str, ...]
    range: str  # "bool", "int", "real" or the name of a type

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.objects)})" if self.objects else self.name


@dataclass(frozen=True)
class Atom:
    """An action fluent set to one value other than its default. An action is a set of atoms."""

    fluent: Fluent
    value: int | str  # true or false, a number, or an object's name

    def __str__(self) -> str:
        if isinstance(self.value, str) or self.fluent.range == "int":
            return f"{self.fluent} = {self.value}"
        return str(self.fluent) if self.value else f"~{self.fluent}"


@dataclass(frozen=True)
class Draw:
    """A random fluent that others read within the step. It is drawn before them, in its `stage`."""

    fluent: Fluent
    distribution: Random
    stage: int


@dataclass(frozen=True, eq=False)
class Mdp:
    """Expressions read the leaves "state" (by position in `fluents`), "action" (in `atoms`) and "draw".

    A draw's position is its place in `draws` plus the number of fluents.
    """

    name: str
    algebra: Algebra
    objects: tuple[str, ...]  # a fluent whose range is a type holds a position in here
    fluents: tuple[Fluent, ...]
    initial: tuple[int, ...]  # here, in states and in `transitions`, a real is its 64 bits
    atoms: tuple[Atom, ...]
    draws: tuple[Draw, ...]
    transitions: tuple[Value, ...]  # one for each fluent, independent given the draws
    reward: Expr
    constraints: tuple[Expr, ...]  # an action is legal where all of these hold
    terminal: Expr
    horizon: int
    discount: float
    faults: tuple[tuple[Expr, str], ...] = ()  # where a step has no meaning, and the message for that
    # The position of the draw that seeds all sampled distributions. Its listed outcome, 0, gives their medians.
    seed: int | None = None
    # For reading the actions of other people's policies.
    types: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # positions in `objects`
    defaults: tuple[Atom, ...] = ()  # every action fluent
    inert_atoms: frozenset[Atom] = frozenset()  # allowed, but left out of `atoms` since nothing reads them
    most_atoms: float = math.inf
