"""A step of the model on expected values, as if all fluents were independent.

It reads and writes one vector: each fluent's mean, or for an enum the probability of each value. The input
goes on with the probability of each atom, given that its guard holds, and with 1 in the first step and 0 later.
After that comes the reward.
"""

import itertools
from collections import defaultdict

from selector.search.rddl.codegen import Function
from selector.search.rddl.distribution import outcomes_of
from selector.search.rddl.expression import EXACT, Expr, Node, conjuncts, is_boolean, leaves, nodes_under
from selector.search.rddl.model import Mdp
from selector.search.rddl.usefulness import useful_when

MAX_VALUES = 24  # an integer with more values is known by its mean alone
MAX_CASES = 4
MAX_REWRITTEN = 16
LATER_PRICE = 0.5  # the share of their actions' cost that later steps pay, if frugal
LANES = 8  # vectors that one call steps side by side

Spread = dict[float, Expr]  # value: probability


def _values(x: Node) -> range:
    """The values of `x`, or none if they are too many to follow."""
    few = x.integral and x.high - x.low < MAX_VALUES
    return range(int(x.low), int(x.high) + 1) if few else range(0)


class MeanField:
    def __init__(self, model: Mdp, guards: list[Expr], *, frugal: bool = False) -> None:
        """If `frugal`, later steps skip atoms that change nothing, and pay less for the others.

        Most of what a random policy pays is waste. At full price, any action looks good that spares it some.
        """
        self.model, self.algebra, self.frugal = model, model.algebra, frugal
        *self.atoms, self.is_first = (self.algebra.leaf("action", at) for at in range(len(guards) + 1))
        useful = useful_when(model, leaves([model.reward], "action") if frugal else [])
        self.guarded: dict[Node, Expr] = {
            x: self.algebra.all((x, guards[x.index], self.algebra.any((self.is_first, useful[x.index]))))
            for x in self.atoms
        }
        # Rewriting a large condition for each fluent that it reads would multiply the code.
        self.kept: dict[Node, Expr] = {
            x: x for x in conjuncts(guards) if isinstance(x, Node) and len(nodes_under([x])) > MAX_REWRITTEN
        }
        self.means: dict[Node, Expr] = {}
        self.spreads: dict[Node, Spread | None] = {}
        self.fluents = [self.algebra.leaf("state", at) for at in range(len(model.fluents))]
        # Fluent i has the places from starts[i] to starts[i + 1]. With several, the first is for `low`.
        sizes = [1 if is_boolean(leaf) else len(_values(leaf)) or 1 for leaf in self.fluents]
        self.starts = [0, *itertools.accumulate(sizes)]

    def step(self) -> Function:
        algebra = self.algebra
        following: dict[int, Expr] = {}
        for leaf, value in zip(self.fluents, self.model.transitions, strict=True):
            start, stop = self.starts[leaf.index : leaf.index + 2]
            # A fluent's own past is what its cpf mentions most often, so that much is treated exactly.
            cases = self._spread(leaf) if 0 < len(_values(leaf)) <= MAX_CASES else None
            shares: dict[int, list[Expr]] = defaultdict(list)
            for past, weight in cases.items() if cases else [(leaf, 1)]:
                known = self.kept | {leaf: past}
                for outcome, chance in outcomes_of(value).items():
                    if self.model.fluents[leaf.index].range == "real":
                        outcome = algebra.real(outcome)
                    outcome, chance = (algebra.substitute(self._guard(x), known) for x in (outcome, chance))
                    for place in range(start, stop):
                        part = (
                            outcome if stop == start + 1 else algebra.equal(outcome, leaf.low + place - start)
                        )
                        if part != 0:
                            shares[place].append(
                                algebra.multiply((weight, self.mean(chance), self.mean(part)))
                            )
            # Events that exclude each other are taken as independent, which can push a mean out of range.
            least, most = (leaf.low, leaf.high) if stop == start + 1 else (0, 1)
            for place in range(start, stop):
                following[place] = algebra.minimum(algebra.maximum(algebra.add(shares[place]), least), most)
        going_on = algebra.subtract(1, self.mean(self.model.terminal))
        reward = algebra.multiply((going_on, self._reward()))
        following[self.starts[-1] + len(self.model.atoms) + 1] = reward
        return Function(reals=following, lanes=LANES)

    def _reward(self) -> Expr:
        algebra, reward = self.algebra, self.mean(self._guard(self.model.reward))
        if not self.frugal:
            return reward
        idle = self.mean(algebra.substitute(self.model.reward, dict.fromkeys(self.atoms, 0)))
        is_later = algebra.subtract(1, self.mean(self.is_first))
        refund = algebra.multiply((1 - LATER_PRICE, is_later, algebra.subtract(idle, reward)))
        return algebra.add((reward, refund))

    def _guard(self, x: Expr) -> Expr:
        return self.algebra.substitute(x, self.guarded)

    def _input(self, place: int, least: float = 0, most: float = 1) -> Node:
        leaf = self.algebra.leaf("mean", place, least, most)
        leaf.integral = False
        return leaf

    def mean(self, x: Expr) -> Expr:
        if not isinstance(x, Node):
            return x
        if x not in self.means:
            for node in nodes_under([x], self.means):
                self.means[node] = self._mean(node)
        return self.means[x]

    def _mean(self, node: Node) -> Expr:
        algebra, op, args = self.algebra, node.op, [self.mean(arg) for arg in node.args]
        if op == "action":
            return self._input(self.starts[-1] + node.index)
        if op == "state" and self.starts[node.index + 1] == self.starts[node.index] + 1:
            return self._input(self.starts[node.index], node.low, node.high)
        if op == "state":
            return algebra.add(map(algebra.multiply, (self._spread(node) or {}).items()))
        if op == "draw":
            outcomes = self._drawn(node).items()
            return algebra.add(algebra.multiply(map(self.mean, outcome)) for outcome in outcomes)
        if op == "not":
            return algebra.subtract(1, args[0])
        if op == "and":
            return algebra.multiply(args)
        if op == "or":
            return algebra.subtract(1, algebra.multiply(algebra.subtract(1, arg) for arg in args))
        if op == "if":
            return algebra.add((args[2], algebra.multiply((args[0], algebra.subtract(args[1], args[2])))))
        if op in ("less", "equal"):
            first, second = map(self._spread, node.args)
            if first and second:
                pairs = itertools.product(first.items(), second.items())
                return algebra.add(
                    algebra.multiply((p, q)) for (x, p), (y, q) in pairs if algebra.rebuild(op, [x, y])
                )
        if op in EXACT:
            return algebra.inexact(op, *args)
        if op in ("poisson", "binomial"):  # the median of a rare event would hide it
            return algebra.multiply(args[1:])
        if op == "failures":
            return algebra.divide(algebra.multiply((args[1], algebra.subtract(1, args[2]))), args[2])
        return args[0] if op in ("trunc", "real") else algebra.rebuild(op, args)

    def _drawn(self, leaf: Node) -> dict[Expr, Expr]:
        return self.model.draws[leaf.index - len(self.fluents)].distribution.outcomes

    def _spread(self, x: Expr) -> Spread | None:
        """The distribution of a small integer."""
        if not isinstance(x, Node):
            return {x: 1}
        if x not in self.spreads:
            weighted = self._weighted_values(x) if _values(x) else None
            shares: dict[float, list[Expr]] = defaultdict(list)
            for value, chance in weighted or ():
                shares[value].append(chance)
            self.spreads[x] = {value: self.algebra.add(share) for value, share in shares.items()} or None
        return self.spreads[x]

    def _weighted_values(self, x: Node) -> list[tuple[float, Expr]] | None:
        algebra = self.algebra
        if x.low == x.high:
            return [(x.low, 1)]
        if is_boolean(x):
            return [(0, algebra.subtract(1, self.mean(x))), (1, self.mean(x))]
        if x.op == "state":
            start = self.starts[x.index]
            return [(value, self._input(place)) for place, value in enumerate(_values(x), start)]
        if x.op in ("draw", "if"):
            cases = (
                self._drawn(x).items()
                if x.op == "draw"
                else [(x.args[1], x.args[0]), (x.args[2], algebra.negate(x.args[0]))]
            )
            parts = [(self._spread(value), self.mean(chance)) for value, chance in cases]
            if all(spread for spread, _ in parts):
                return [
                    (v, algebra.multiply((p, q))) for spread, p in parts for v, q in (spread or {}).items()
                ]
        if x.op == "add":
            half = len(x.args) // 2
            first, second = (self._spread(algebra.add(args)) for args in (x.args[:half], x.args[half:]))
            if first and second:
                pairs = itertools.product(first.items(), second.items())
                return [(a + b, algebra.multiply((p, q))) for (a, p), (b, q) in pairs]
        return None
