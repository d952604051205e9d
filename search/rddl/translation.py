"""Lifted expressions as functions from a binding of their variables to a ground value.

The syntax tree is walked and its types are checked once; the functions then run for every binding.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from selector.common.errors import InputError
from selector.search.rddl.arithmetic import CLOSED, COMPARISONS, ROUNDINGS, Arithmetic
from selector.search.rddl.checks import Checks
from selector.search.rddl.distribution import Random, Value, branch, fold, outcomes_of
from selector.search.rddl.expression import Algebra, Expr, Node, is_finite
from selector.search.rddl.grammar import OTHERWISE
from selector.search.rddl.sampling import FAMILIES, Sampler
from selector.search.rddl.scope import Ground, Scope, Typed, first_word, widest
from selector.search.rddl.sparsity import combinations
from selector.search.rddl.vocabulary import Objects, Type, Vocabulary, suggestion

MAX_BINDINGS = 20_000_000

_QUANTIFIED = {"forall": "^", "exists": "|", "sum": "+", "prod": "*"}


class Translator:
    def __init__(
        self, words: Vocabulary, algebra: Algebra, read: Callable[[str], Ground], point: Callable[[], Expr]
    ) -> None:
        """`read` gives the function from a fluent's objects to its value, and `point` a new uniform number."""
        self.words, self.algebra, self.read, self.point = words, algebra, read, point
        self.checks = Checks(algebra)
        self.bindings = 0

    def error(self, scope: Scope, message: str, *near: str) -> InputError:
        return self.words.source.error(message, *scope.near, *near)

    def translate(self, tree: Any, scope: Scope) -> Ground:
        """An expression whose value is a number or a truth."""
        return self._number(self.typed(tree, scope), tree, scope).ground

    def typed(self, tree: Any, scope: Scope) -> Typed:
        if isinstance(tree, str):
            return self._name(tree, [], scope)
        kind, parts = tree[0], tree[1]
        if kind in ("number", "boolean"):
            return Typed(lambda _: parts, {bool: "bool", int: "int", float: "real"}[type(parts)])
        if kind == "pvar_expr":
            return self._name(parts[0], parts[1] or [], scope)
        if kind in ("^", "&", "|", "+", "*", "=>"):
            return self._chain(tree, scope)
        if kind == "if":
            return self._conditional(parts, scope)
        if kind == "switch":
            return self._switch(parts, scope)
        if kind == "randomvar" and "Discrete" in parts[0]:
            return self._discrete(parts[0], parts[1], scope)
        if kind == "randomvar" and parts[0] in ("KronDelta", "DiracDelta"):
            return self.typed(parts[1][0], scope)
        if kind == "randomvar" and parts[0] in FAMILIES:
            return self._sampled(parts[0], parts[1], scope)
        if kind == "randomvector" and parts[0] == "Multinomial":
            return self._multinomial(parts[1][0], parts[1][1], scope)
        if kind in ("func", "randomvar", "randomvector", "pyfunc"):
            kind, parts = parts
        elif isinstance(parts[0], tuple) and parts[0][0] == "typed_var":
            return self._aggregate(kind, parts, scope)
        return self._operation(kind, parts, scope, tree[0])

    def _arithmetic(self, scope: Scope, word: str, operands: Iterable[Typed] = ()) -> Arithmetic:
        return Arithmetic(self.checks, (*scope.near, word), whole=all(x.type != "real" for x in operands))

    def _operation(self, name: str, parts: Any, scope: Scope, form: str) -> Typed:
        arities = [arity for arity in (1, 2) if self._arithmetic(scope, name).operator(name, arity)]
        if len(parts) not in arities or form in ("pyfunc", "randomvector"):
            if arities and form == "func":
                raise self.error(scope, f"{name} does not take {len(parts)} arguments", name)
            known = ". Of the distributions over vectors, only Multinomial is"
            raise self.error(scope, f"{name} is not supported" + known * ("random" in form), name)
        inner = replace(scope, whole=name in ("div", "mod", "==", "~=") or (scope.whole and name in CLOSED))
        operands = [self.typed(part, inner) for part in parts]
        if name in ("==", "~=") and any(isinstance(x.type, frozenset) for x in operands):
            self._common([x.type for x in operands], parts, scope)
        else:
            counted = name in ("-", "/")
            operands = [
                self._number(x, part, scope, counted) for x, part in zip(operands, parts, strict=True)
            ]
        arithmetic = self._arithmetic(scope, name, operands)
        operator = arithmetic.operator(name, len(parts))
        assert operator
        if name == "pow":
            operator = partial(operator, must_be_whole=scope.whole)
        if name in COMPARISONS or name in ("~", "<=>", "Bernoulli"):
            result = "bool"
        else:
            result = "int" if name in ROUNDINGS or (name in CLOSED and arithmetic.whole) else "real"
        grounds, lift = [x.ground for x in operands], self.checks.lift
        return Typed(lambda binding: lift(operator, [ground(binding) for ground in grounds]), result)

    def _number(self, value: Typed, tree: Any, scope: Scope, counted: bool = False) -> Typed:
        """Where `counted`, in +, -, * and /, an enum whose values are named like @10 stands for those numbers."""
        if isinstance(value.type, str):
            return value
        word, names = first_word(tree), {number: self.words.names[number] for number in sorted(value.type)}
        numeric = all(re.fullmatch(r"@-?\d{1,18}", name) for name in names.values())
        if not (numeric and counted):
            cure = "Multiply it by 1 for the number in its name" if numeric else "Use == or a switch"
            raise self.error(
                scope, f"{word} is {self.words.describe(value.type)}, not a number. {cure}", word
            )
        cases: list[tuple[Any, Value]] = [(number, int(name[1:])) for number, name in names.items()]
        return Typed(
            lambda binding: self.checks.bind(
                value.ground(binding), lambda x: self._cases(x, cases[1:], cases[0][1])
            ),
            "int",
        )

    def _common(self, types: list[Type], trees: Any, scope: Scope) -> Type:
        """The type of values that stand in for each other."""
        if all(isinstance(each, str) for each in types):
            return widest(types)
        together: frozenset[int] = frozenset()
        for each, tree in zip(types, trees, strict=True):
            if isinstance(each, frozenset) and isinstance(types[0], frozenset):
                together |= each
                if any(together <= members for members in self.words.members.values()):
                    continue
            elif tree is trees[0]:
                continue
            first, other = (self.words.describe(x) for x in (types[0], each))
            message = f"{first_word(trees[0])} is {first}, but {first_word(tree)} is {other}. Use one type"
            raise self.error(scope, message, first_word(trees[0]))
        return together

    def _name(self, name: str, arguments: list[Any], scope: Scope) -> Typed:
        words, base = self.words, name.removesuffix("'")
        if name.startswith("?"):
            place = scope.position(name)
            if place is None:
                raise self.error(scope, f"{name} is not bound by a parameter or a quantifier", name)
            return Typed(lambda binding: binding[place], words.members[scope.variables[place][1]])
        if base not in words.declared:
            number = words.number_of(name)
            if arguments or number < 0:
                cure = suggestion(name, [*words.declared, *words.names])
                if name.partition("-")[0] in words.declared:
                    cure += "." * (not cure.endswith("?")) + " To subtract, put a space before the minus"
                raise self.error(scope, f"unknown name {name}. {cure}", name)
            return Typed(lambda _: number, frozenset({number}))
        if base != name and words.declared[base].fluent_type != "state-fluent":
            raise self.error(scope, f"{base} is not a state-fluent, so it takes no prime", name)
        types = words.parameters(base)
        if len(arguments) != len(types):
            raise self.error(scope, f"{name} takes {len(types)} arguments, not {len(arguments)}", name)
        operands = [self.typed(argument, scope) for argument in arguments]
        for position, (operand, wanted) in enumerate(zip(operands, types, strict=True), 1):
            if not words.fits(operand.type, wanted):
                raise self.error(scope, f"argument {position} of {name} must be of type {wanted}", name)
        read, result = self.read(name), words.type_of(base)
        places: list[Any] = [scope.position(each) if isinstance(each, str) else None for each in arguments]
        if None not in places:
            return Typed(lambda binding: read(tuple([binding[place] for place in places])), result)

        def select(*objects: Any) -> Value:
            for position, chosen in enumerate(objects):
                if isinstance(chosen, Node):
                    before, after = objects[:position], objects[position + 1 :]
                    cases = [(x, select(*before, x, *after)) for x in words.types[types[position]]]
                    return self._cases(chosen, cases[:-1], cases[-1][1])
            return read(objects)

        return Typed(lambda binding: self.checks.lift(select, [x.ground(binding) for x in operands]), result)

    def _combine(self, symbol: str, arithmetic: Arithmetic) -> Callable[[Iterable[Value]], Value]:
        """An associative operator that stops at the first operand that decides it."""
        algebra, pending = self.algebra, self.checks.pending
        combine = {"^": algebra.all, "|": algebra.any, "+": arithmetic.add, "*": arithmetic.multiply}[symbol]
        decisive = {"^": 0, "|": 1, "+": None, "*": 0}[symbol]
        neutral = combine(())

        def run(operands: Iterable[Value]) -> Value:
            kept: list[Value] = []
            marks = [len(pending)]
            for operand in operands:
                if operand == decisive:
                    del pending[marks[0] : marks[-1]]
                    return operand
                if operand != neutral:
                    kept.append(operand)
                    marks.append(len(pending))
            if decisive is not None and marks[-1] > marks[0]:
                self.checks.short_circuit(kept, marks, goes_on=not decisive)
                # Where a guard holds, the chance behind it may be infinite, and must not enter a sum.
                if symbol == "|" and not all(is_finite(p) for x in kept for p in outcomes_of(x).values()):
                    drawn = fold(algebra, combine, [x for x in kept if isinstance(x, Random)])
                    return branch(
                        algebra, algebra.any(x for x in kept if not isinstance(x, Random)), True, drawn
                    )
            return fold(algebra, combine, kept) if kept else neutral

        return run

    def _chain(self, tree: Any, scope: Scope) -> Typed:
        if tree[0] == "=>":
            return self._chain(("|", (("~", tree[1][:1]), tree[1][1])), scope)
        symbol = tree[0].replace("&", "^")
        parts, stack = [], [tree]
        while stack:
            part = stack.pop()
            if isinstance(part[0], str) and part[0].replace("&", "^") == symbol:
                stack.extend(reversed(part[1]))
            else:
                parts.append(part)
        # Non-fluents go first: in a sparse relation they settle most bindings at once.
        parts.sort(key=lambda part: part[0] != "pvar_expr" or not self.words.given.get(part[1][0]) or
                   self.words.declared[part[1][0]].fluent_type != "non-fluent")  # fmt: skip
        operands = [self._number(self.typed(part, scope), part, scope, symbol in "+*") for part in parts]
        combine = self._combine(symbol, self._arithmetic(scope, symbol, operands))
        grounds = [x.ground for x in operands]
        result = widest(["int", *(x.type for x in operands)]) if symbol in "+*" else "bool"
        return Typed(lambda binding: combine(ground(binding) for ground in grounds), result)

    def _conditional(self, parts: Any, scope: Scope) -> Typed:
        algebra, checks = self.algebra, self.checks
        condition = self.translate(parts[0], replace(scope, whole=False))
        (then, first), (otherwise, second) = self.typed(parts[1], scope), self.typed(parts[2], scope)

        def decide(binding: Objects, holds: Expr) -> Value:
            holds = algebra.truth(holds)
            if not isinstance(holds, Node):
                return then(binding) if holds else otherwise(binding)
            mark, if_so = len(checks.pending), then(binding)
            checks.since(mark, algebra.truth, holds)
            mark, if_not = len(checks.pending), otherwise(binding)
            checks.since(mark, algebra.negate, holds)
            return branch(algebra, holds, if_so, if_not)

        result = self._common([first, second], parts[1:], scope)
        return Typed(lambda binding: checks.bind(condition(binding), partial(decide, binding)), result)

    def _cases(self, subject: Expr, cases: list[tuple[Any, Value]], result: Value) -> Value:
        self.algebra.spend(len(cases))
        for label, value in reversed(cases):
            result = branch(self.algebra, self.algebra.equal(subject, label), value, result)
        return result

    def _switch(self, parts: Any, scope: Scope) -> Typed:
        algebra, checks = self.algebra, self.checks
        subject = self.typed(parts[0], scope)
        listed = [case for kind, case in parts[1:] if kind == "case"]
        defaults = [body for kind, body in parts[1:] if kind == "default"]
        if len(defaults) > 1:
            raise self.error(scope, "this switch has two defaults. Keep one", "switch")
        labels = [self.typed(label, scope) for label, _ in listed]
        self._common([x.type for x in (subject, *labels)], [parts[0], *(label for label, _ in listed)], scope)
        trees = [body for _, body in listed] + defaults
        bodies = [self.typed(tree, scope) for tree in trees]
        if not defaults:
            covered = {min(x.type) for x in labels if isinstance(x.type, frozenset) and len(x.type) == 1}
            if isinstance(subject.type, str) or not subject.type <= covered:
                raise self.error(scope, "this switch leaves out a case. Add it, or a default", "switch")
            labels.pop()

        def is_taken(value: Expr, names: list[Expr], case: int) -> Expr:
            matches = [algebra.equal(value, name) for name in names[: case + 1]]
            return algebra.all([*map(algebra.negate, matches[:case]), *matches[case:]])

        def decide(binding: Objects, value: Expr) -> Value:
            names = self._certain((label.ground(binding) for label in labels), scope, "case")
            values = []
            for case, body in enumerate(bodies):
                mark = len(checks.pending)
                values.append(body.ground(binding))
                checks.since(mark, is_taken, value, names, case)
            return self._cases(value, list(zip(names, values[:-1], strict=True)), values[-1])

        result = self._common([x.type for x in bodies], trees, scope)
        return Typed(lambda binding: checks.bind(subject.ground(binding), partial(decide, binding)), result)

    def widen(self, scope: Scope, variables: Iterable[tuple[str, str]]) -> Scope:
        wider = replace(scope, variables=(*scope.variables, *variables))
        for _, name in wider.variables:
            if name not in self.words.types:
                raise self.error(scope, f"unknown type {name}. {suggestion(name, self.words.types)}", name)
        self.bindings += self.words.count(name for _, name in wider.variables)
        if self.bindings > MAX_BINDINGS:
            message = f"with this, the model ranges over {self.bindings:,} combinations of objects"
            raise self.error(scope, f"{message}, and the limit is {MAX_BINDINGS:,}. Use fewer objects")
        return wider

    def _over(
        self, parts: Any, scope: Scope, kind: str
    ) -> tuple[list[list[int]], Typed, Callable[[Objects], Iterator[Value]]]:
        """The objects of each quantified variable, the body, and its values where they can matter."""
        variables = [variable for _, variable in parts[:-1]]
        inner, counted = self.widen(scope, variables), kind in ("sum", "prod", "avg", "min", "max")
        body = self._number(self.typed(parts[-1], inner), parts[-1], scope, counted)
        domains, ground = [self.words.types[name] for _, name in variables], body.ground
        relevant = combinations(self.words, inner, len(scope.variables), kind, parts[-1])
        return domains, body, lambda binding: (ground(binding + more) for more in relevant(binding))

    def _aggregate(self, kind: str, parts: Any, scope: Scope) -> Typed:
        algebra, lift = self.algebra, self.checks.lift
        if kind not in (*_QUANTIFIED, "avg", "min", "max", "argmin", "argmax"):
            raise self.error(scope, f"the aggregation {kind} is not supported", kind)
        domains, body, values = self._over(parts, scope, kind)
        arithmetic, numeric = self._arithmetic(scope, kind, [body]), widest(["int", body.type])
        if kind in _QUANTIFIED:
            combine = self._combine(_QUANTIFIED[kind], arithmetic)
            return Typed(
                lambda binding: combine(values(binding)), numeric if kind in ("sum", "prod") else "bool"
            )
        if not all(domains):
            raise self.error(scope, f"{kind} ranges over a type without objects", kind)
        if kind == "avg":
            total, count = (
                self._combine("+", arithmetic),
                self.words.count(name for _, (_, name) in parts[:-1]),
            )
            return Typed(lambda binding: lift(algebra.divide, (total(values(binding)), count)), "real")
        if kind in ("min", "max"):
            extreme = algebra.minimum if kind == "min" else algebra.maximum
            return Typed(lambda binding: reduce(lambda *pair: lift(extreme, pair), values(binding)), numeric)
        if len(domains) > 1:
            raise self.error(scope, f"{kind} takes one variable", kind)

        def best_object(binding: Objects) -> Value:
            scores = self._certain(values(binding), scope, kind)
            best: Expr = domains[0][0]
            record = scores[0]
            for member, score in zip(domains[0], scores, strict=True):
                better = algebra.less(record, score) if kind == "argmax" else algebra.less(score, record)
                best, record = algebra.choose(better, member, best), algebra.choose(better, score, record)
            return best

        return Typed(best_object, frozenset(domains[0]))

    def _certain(self, values: Iterable[Value], scope: Scope, user: str) -> list[Expr]:
        certain = []
        for value in values:
            if isinstance(value, Random):
                message = f"a distribution inside {user} is not supported. Move it to an interm-fluent"
                raise self.error(scope, message, user)
            certain.append(value)
        return certain

    def _sampled(self, name: str, trees: Any, scope: Scope) -> Typed:
        grounds = [self.translate(tree, replace(scope, whole=False)) for tree in trees]
        draw = partial(Sampler(self.checks, (*scope.near, name), self.point).draw, name)
        return Typed(
            lambda binding: self.checks.lift(draw, [ground(binding) for ground in grounds]),
            FAMILIES[name].type,
        )

    def _multinomial(self, variables: list[str], trees: Any, scope: Scope) -> Typed:
        """`Multinomial[?c](count, share(_))`: the bindings that differ only in ?c are parts of one draw."""
        name, place = "Multinomial", scope.position(variables[0])
        fluent, arguments = trees[1][1][0], trees[1][1][1] or []
        if len(variables) > 1 or place is None or arguments.count("_") != 1:
            form = "Multinomial[?c](count, share(_)), where ?c is a parameter of the cpf"
            raise self.error(scope, f"write this as {form}", name)
        if variables[0] in (*arguments, *(trees[0][1][1] or [])):
            raise self.error(scope, f"the arguments of this {name} must not depend on {variables[0]}", name)
        classes = self.words.types[scope.variables[place][1]]
        count = self.translate(trees[0], scope)
        share = self.translate(
            ("pvar_expr", (fluent, [variables[0] if x == "_" else x for x in arguments])), scope
        )
        sampler = Sampler(self.checks, (*scope.near, name), self.point)
        drawn: dict[Objects, dict[int, Expr]] = {}

        def ground(binding: Objects) -> Value:
            before, after = binding[:place], binding[place + 1 :]
            if before + after not in drawn:
                values = [count(binding), *(share((*before, each, *after)) for each in classes)]
                total, *shares = self._certain(values, scope, name)
                drawn[before + after] = dict(zip(classes, sampler.multinomial(total, shares), strict=True))
            return drawn[before + after][binding[place]]

        return Typed(ground, "int")

    def _discrete(self, kind: str, parts: Any, scope: Scope) -> Typed:
        name, scope = kind.removesuffix("(p)"), replace(scope, whole=False)
        if kind != name:
            domains, _, weights = self._over((*parts[:-1], parts[-1][0]), scope, name)
            if len(domains) > 1 or not domains[0]:
                raise self.error(scope, f"{name} takes one variable, of a type that has objects", name)
            members = domains[0]
        else:
            labels, trees = zip(*(case for _, case in parts[1:]), strict=True)
            members = [self.words.number_of(label) for label in labels]
            for label, member in zip(labels, members, strict=True):
                if member not in self.words.members.get(parts[0][1], ()):
                    raise self.error(scope, f"{label} is not of type {parts[0][1]}", name, label)
            if OTHERWISE in (trees[:-1] if name == "Discrete" else trees):
                raise self.error(scope, "otherwise can only be the last probability of a Discrete", OTHERWISE)
            bodies = [self.translate(tree, scope) for tree in trees if tree != OTHERWISE]

            def weights(binding: Objects) -> Iterator[Value]:
                return (body(binding) for body in bodies)

        arithmetic = self._arithmetic(scope, name)

        def ground(binding: Objects) -> Value:
            shares = self._certain(weights(binding), scope, name)
            if len(shares) < len(members):
                shares.append(self.algebra.subtract(1, self.algebra.add(shares)))
            return arithmetic.discrete(name, members, shares)

        return Typed(ground, frozenset(members))
