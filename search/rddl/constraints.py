"""Action constraints in the forms that can be checked quickly on a partial action, and their mutexes."""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial, reduce

from selector.search.rddl.expression import (
    Expr,
    Node,
    high,
    is_integral,
    is_long,
    is_small,
    leaves,
    may_be_nan,
    reads_action,
    terms,
)
from selector.search.rddl.model import Mdp

UNBOUNDED = 10**15
MAX_WEIGHT = 10**9
MAX_ATOMS_TRIED_IN_PAIRS = 24


@dataclass(frozen=True)
class Row:
    """The weights of an action's atoms may add up to `bound` at most, which may depend on the state."""

    weights: dict[int, int]
    bound: Expr


class Constraints:
    """An action is legal if its atoms' `guards` hold in the state, it fits all `rows`, and `others` hold."""

    def __init__(self, model: Mdp) -> None:
        self.algebra = model.algebra
        self.guards: list[Expr] = [True] * len(model.atoms)
        self.rows: list[Row] = []
        self.others: list[Expr] = []
        for constraint in model.constraints:
            self._require(constraint, unless=False)

    def _split(self, condition: Expr, op: str) -> list[Expr]:
        """The operands of `condition` read as an "and" or an "or", through negations."""
        if isinstance(condition, Node):
            inner = condition.args[0] if condition.op == "not" else None
            if condition.op == op:
                return [part for arg in condition.args for part in self._split(arg, op)]
            if isinstance(inner, Node) and inner.op == ("or" if op == "and" else "and"):
                return [part for arg in inner.args for part in self._split(self.algebra.negate(arg), op)]
        return [condition]

    def _require(self, condition: Expr, unless: Expr) -> None:
        """`condition` must hold in the states where `unless` does not."""
        algebra = self.algebra
        options = self._split(condition, "or")
        unless = algebra.any([unless, *(option for option in options if not reads_action(option))])
        options = [option for option in options if reads_action(option)]
        if len(options) == 1 and len(parts := self._split(options[0], "and")) > 1:
            for part in parts:
                self._require(part, unless)
            return
        condition = algebra.any(options)
        atoms = leaves([condition], "action")
        if len(atoms) == 1:
            atom = algebra.leaf("action", atoms[0])
            without, with_it = (algebra.substitute(condition, {atom: value}) for value in (0, 1))
            self.guards[atom.index] = algebra.all((self.guards[atom.index], algebra.any((unless, with_it))))
            rows = [self._row(1, atom, algebra.any((unless, without)))]
        else:
            rows = [self._row(*sides, unless) for sides in self._inequalities(options)]
        if None in rows:
            self.others.append(algebra.any((unless, condition)))
        else:
            self.rows += [row for row in rows if row and row.bound != UNBOUNDED]

    def _inequalities(self, options: list[Expr]) -> list[tuple[Expr, Expr]]:
        """Pairs (smaller, larger) that together say that one of `options` holds."""
        only = options[0] if len(options) == 1 else None
        if isinstance(only, Node):
            inner = only.args[0] if only.op == "not" else None
            if only.op == "equal":
                return [(only.args[0], only.args[1]), (only.args[1], only.args[0])]
            if only.op == "less" and all(map(is_integral, only.args)):
                return [(self.algebra.add((only.args[0], 1)), only.args[1])]
            if isinstance(inner, Node) and inner.op == "less" and not any(map(may_be_nan, inner.args)):
                return [(inner.args[1], inner.args[0])]
        return [(1, self.algebra.add(options))]

    def _row(self, smaller: Expr, larger: Expr, unless: Expr) -> Row | None:
        """None unless the inequality is linear with whole weights, which keep the bookkeeping exact."""
        algebra = self.algebra
        weights: dict[int, int] = defaultdict(int)
        rest: list[Expr] = []
        for factor, term in terms(algebra.subtract(smaller, larger)):
            if not isinstance(term, Node) or not reads_action(term):
                wide = is_long(term) and not is_small(term)
                rest.append(
                    algebra.exact("imul", -factor, term) if wide else algebra.multiply((-factor, term))
                )
                continue
            if term.op == "not":
                rest.append(-factor)
                factor, term = -factor, term.args[0]
            if not (isinstance(term, Node) and term.op == "action" and is_integral(factor)):
                return None
            if abs(factor) > MAX_WEIGHT:
                return None
            weights[term.index] += int(factor)
        room = algebra.add(rest)
        if may_be_nan(room):
            return None
        if not is_small(room) and all(map(is_long, rest)):
            room = reduce(partial(algebra.exact, "iadd"), rest)
        bound = algebra.minimum(algebra.maximum(algebra.call("floor", room), -UNBOUNDED), UNBOUNDED)
        return Row(dict(weights), algebra.choose(unless, UNBOUNDED, bound))

    def _exclusions(self) -> tuple[list[int], list[int]]:
        """As bit masks: the atoms that each atom excludes in every state, and each row's exclusive group."""
        excluded, groups = [0] * len(self.guards), []
        for row in self.rows:
            room = high(row.bound) - sum(min(weight, 0) for weight in row.weights.values())
            by_weight: dict[int, int] = defaultdict(int)
            for atom, weight in row.weights.items():
                by_weight[max(weight, 0)] |= 1 << atom
            heavier = {w: sum(mask for v, mask in by_weight.items() if v + w > room) for w in by_weight}
            for atom, weight in row.weights.items():
                excluded[atom] |= heavier[max(weight, 0)]
            groups.append(sum(mask for weight, mask in by_weight.items() if 2 * weight > room))
        for other in self.others:
            atoms = leaves([other], "action")
            for pair in itertools.combinations(atoms if len(atoms) <= MAX_ATOMS_TRIED_IN_PAIRS else (), 2):
                if self.algebra.substitute(other, {self.algebra.leaf("action", a): 1 for a in pair}) == 0:
                    excluded[pair[0]] |= 1 << pair[1]
                    excluded[pair[1]] |= 1 << pair[0]
        return excluded, groups

    def mutexes(self) -> list[list[int]]:
        """For each atom, the atoms that are never legal together with it."""
        return [_members(mask & ~(1 << atom)) for atom, mask in enumerate(self._exclusions()[0])]

    def variables(self) -> list[list[int]]:
        """Finite-domain variables: the atoms, in groups of which an action has one at most."""
        excluded, groups = self._exclusions()
        left = (1 << len(excluded)) - 1
        variables = []
        while left:
            groups = [group & left for group in groups if group & left]
            group = max(groups, key=int.bit_count, default=left & -left)
            candidates = left & ~group
            for atom in _members(group):
                candidates &= excluded[atom]
            while candidates:
                lowest = candidates & -candidates
                group |= lowest
                candidates &= excluded[lowest.bit_length() - 1] & ~lowest
            variables.append(_members(group))
            left &= ~group
        return sorted(variables)


def _members(mask: int) -> list[int]:
    return [digit.start() for digit in re.finditer("1", bin(mask)[::-1])]
