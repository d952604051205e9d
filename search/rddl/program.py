"""The compiled functions of a model.

| Name | Reads | Gives |
|---|---|---|
| stage0, ... | state, action, earlier draws | (probability, value) pairs of that stage's random fluents |
| the last stage | the same | also the certain part of the next state, and the reward |
| likely | state, action | the most likely next state, and its reward |
| reward | state, action | the reward under the most likely draws |
| idle | state | that reward for doing nothing, or NaN where doing nothing is illegal |
| faults | state, action, draws | the number, from 1, of a fault of the model that the step meets, or 0 |
| terminal | state | whether the round has ended |
| limits | state | which atoms' guards hold, and the rows' bounds |
| others | state, atoms chosen, atoms still possible | whether the other constraints can still hold |
| step | means of fluents and atoms | the next means, and the mean reward; compiled on demand |
| trapped, resting | a box of states | the box after one more step, and its one reward or NaN |
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from selector.search.rddl.codegen import Function, Library
from selector.search.rddl.constraints import Constraints
from selector.search.rddl.distribution import Random, Value, most_likely, parts
from selector.search.rddl.expression import Expr, Node, high, leaves, low, reads_action, stage_of, terms
from selector.search.rddl.intervals import Interval, Intervals
from selector.search.rddl.meanfield import MeanField
from selector.search.rddl.model import Mdp

MOST_FOR_LOCKS = 30_000  # instructions in a step. The code that finds locks doubles the time to compile


class Program:
    def __init__(self, model: Mdp) -> None:
        self.model, self.constraints = model, Constraints(model)
        algebra = model.algebra
        self._idle: dict[Node, Expr] = {algebra.leaf("action", index): 0 for index in range(len(model.atoms))}
        self.idle_is_legal = algebra.substitute(algebra.all(model.constraints), self._idle)

        # For each stage, the random fluents as (position to write to, distribution).
        self.stages: list[list[tuple[int, Random]]] = [
            [
                (len(model.fluents) + at, draw.distribution)
                for at, draw in enumerate(model.draws)
                if draw.stage == stage
            ]
            for stage in sorted({draw.stage for draw in model.draws})
        ]
        self.stages.append([(at, x) for at, x in enumerate(model.transitions) if isinstance(x, Random)])

        functions = self._stage_functions() | self._likely_functions() | self._constraint_functions()
        if model.terminal != 0:
            functions["terminal"] = Function(model.terminal)
        self.step_size = functions["likely"].size()
        if self.step_size <= MOST_FOR_LOCKS and model.seed is None:  # boxes follow only listed outcomes
            functions |= self._lock_functions()
        if model.faults:
            first: Expr = 0
            for number, (condition, _) in reversed(list(enumerate(model.faults, 1))):
                first = algebra.choose(condition, number, first)
            functions["faults"] = Function(first)
        self._library = Library(functions)

    def address(self, name: str) -> int:
        """Zero if this model has no need of the function."""
        return self._library.addresses.get(name, 0)

    @cached_property
    def mean_field(self) -> tuple[Library, list[int], int]:
        """The function "step" of search.rddl.meanfield, its layout and size. Only heuristics need it."""
        return self._compiled_field(frugal=False)

    @cached_property
    def frugal_mean_field(self) -> tuple[Library, list[int], int]:
        """The same, unless actions have a price and never an immediate gain."""
        priced = reads_action(self.model.reward) and self.acting_only_costs()
        return self._compiled_field(frugal=True) if priced else self.mean_field

    def _compiled_field(self, *, frugal: bool) -> tuple[Library, list[int], int]:
        field = MeanField(self.model, self.constraints.guards, frugal=frugal)
        step = field.step()
        return Library({"step": step}), field.starts, step.size()

    def _stage_functions(self) -> dict[str, Function]:
        functions, written = {}, 0
        certain = {at: x for at, x in enumerate(self.model.transitions) if not isinstance(x, Random)}
        for number, stage in enumerate(self.stages):
            pairs = list(enumerate((x for _, random in stage for x in random.outcomes.items()), written))
            written += len(pairs)
            function = Function(
                reals={2 * at: p for at, (_, p) in pairs}, wholes={2 * at + 1: x for at, (x, _) in pairs}
            )
            if number == len(self.stages) - 1:
                function = replace(function, result=self.model.reward, integers=certain)
            functions[f"stage{number}"] = function
        return functions

    def _likely_functions(self) -> dict[str, Function]:
        model, algebra = self.model, self.model.algebra
        drawn: dict[Node, Expr] = {}
        for at, draw in enumerate(model.draws, len(model.fluents)):
            drawn[algebra.leaf("draw", at)] = algebra.substitute(
                most_likely(algebra, draw.distribution), drawn
            )
        successor = [algebra.substitute(most_likely(algebra, value), drawn) for value in model.transitions]
        reward = algebra.substitute(model.reward, drawn)
        return {
            "likely": Function(reward, integers=dict(enumerate(successor))),
            "reward": Function(reward),
            "idle": Function(
                algebra.choose(self.idle_is_legal, algebra.substitute(reward, self._idle), math.nan)
            ),
        }

    def _constraint_functions(self) -> dict[str, Function]:
        algebra, constraints = self.model.algebra, self.constraints
        bounds = {at: row.bound for at, row in enumerate(constraints.rows)}
        functions = {"limits": Function(bits=constraints.guards, reals=bounds)}
        if constraints.others:
            partial = Intervals(
                algebra, lambda x: (x, algebra.leaf("possible", x.index) if x.op == "action" else x)
            )
            functions["others"] = Function(partial.of(algebra.all(constraints.others))[1])
        return functions

    def reward_is_certain(self) -> bool:
        return stage_of(self.model.reward) == 0

    def acting_only_costs(self) -> bool:
        """Whether no action can have a higher immediate reward than doing nothing."""
        for factor, term in terms(self.model.reward):
            if reads_action(term):
                best = high(term) if factor > 0 else low(term)
                if self.model.algebra.substitute(term, self._idle) != best:
                    return False
        return True

    def _lock_functions(self) -> dict[str, Function]:
        """A box is trapped if no action changes its reward, and resting if doing nothing earns the most."""
        model = self.model
        functions = {"trapped": self._widening(idle=False)}
        # With a negative best reward, ending the round early would be better still.
        if high(model.reward) >= 0 or (model.terminal == 0 and self.idle_is_legal == 1):
            functions["resting"] = self._widening(idle=True)
        return {name: function for name, function in functions.items() if isinstance(function.result, Node)}

    def _widening(self, *, idle: bool) -> Function:
        model, algebra, count = self.model, self.model.algebra, len(self.model.fluents)
        guards = self.constraints.guards

        def of_leaf(leaf: Node) -> Interval:
            if leaf.op == "action":
                return 0, 0 if idle else box.of(guards[leaf.index])[1]
            if leaf.op == "draw":
                return box.of_value(model.draws[leaf.index - count].distribution)
            return leaf, algebra.leaf("upper", leaf.index, leaf.low, leaf.high)

        box = Intervals(algebra, of_leaf)
        least, most = box.of(model.reward)
        endless = algebra.all((box.of(self.idle_is_legal)[0], algebra.negate(box.of(model.terminal)[1])))
        locked = algebra.all((endless, algebra.at_most(high(model.reward) if idle else most, least)))
        widened: dict[int, Expr] = {}
        for at in self._causes([model.reward, model.terminal, self.idle_is_legal, *guards]):
            widened[at], widened[count + at] = box.of_value(model.transitions[at])
        return Function(algebra.choose(locked, least, math.nan), integers=widened)

    def _causes(self, roots: Iterable[Expr]) -> list[int]:
        """The state fluents that can affect `roots`, now or later."""
        values: list[Value] = [*self.model.transitions, *(draw.distribution for draw in self.model.draws)]
        found: set[int] = set()
        roots = list(roots)
        while new := {*leaves(roots, "state"), *leaves(roots, "draw")} - found:
            found |= new
            roots = parts(values[at] for at in new)
        return sorted(at for at in found if at < len(self.model.fluents))
