"""From a domain and an instance to a ground model."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from selector.search.rddl import distribution
from selector.search.rddl.arithmetic import Arithmetic
from selector.search.rddl.distribution import Random, Value, outcomes_of
from selector.search.rddl.expression import (
    Algebra,
    Expr,
    Node,
    TooLarge,
    bits_of,
    conjuncts,
    high,
    is_boolean,
    is_integral,
    is_long,
    is_small,
    leaves,
    low,
    reads_action,
    stage_of,
)
from selector.search.rddl.model import Atom, Draw, Fluent, Mdp
from selector.search.rddl.parsing import ParsedFile
from selector.search.rddl.quantiles import MAX_SEED
from selector.search.rddl.ranges import Box, implied_ranges, range_of, reachable_ranges
from selector.search.rddl.scope import Ground, Scope, Typed
from selector.search.rddl.translation import Translator
from selector.search.rddl.vocabulary import MAX_ACTION_ATOMS, Objects, Vocabulary, suggestion

MAX_HORIZON = 10_000
MAX_OPERATIONS = 500_000

Setting = tuple[str, Objects, int]  # an action fluent, and a value other than its default


def ground(domain: ParsedFile, instance: ParsedFile) -> Mdp:
    words = Vocabulary(domain, instance)
    try:
        settings = list(_settings(words))
        grounder = _Grounder(words, settings)
        model = grounder.model()
        useful, inert = grounder.sort_atoms(model)
        if len(useful) < len(settings):
            model = _Grounder(words, [settings[index] for index in useful]).model()
        model.algebra.allowance = math.inf
        return replace(model, inert_atoms=inert)
    except TooLarge:
        message = f"once ground, the model has over {MAX_OPERATIONS:,} operations. Use fewer objects"
        raise words.instance_source.error(message) from None
    except OverflowError:
        raise words.source.error("a constant has hundreds of digits. Write its factors as reals") from None
    except RecursionError:
        raise words.source.error("an expression is nested too deeply. Split it with interm-fluents") from None
    except distribution.TooManyOutcomes:
        message = f"a random expression has over {distribution.MAX_OUTCOMES} outcomes"
        raise words.source.error(f"{message}. Split it with interm-fluents") from None


def _settings(words: Vocabulary) -> Iterator[Setting]:
    has_integers = any(words.declared[name].range == "int" for name in words.of_kind("action-fluent"))
    integers = _Grounder(words, None).integer_ranges() if has_integers else {}
    count = 0
    for name, objects in words.groundings("action-fluent"):
        values = integers.get((name, objects), words.types.get(words.declared[name].range, (0, 1)))
        default = words.default(name)
        count += len(values) - (default in values)
        if count > MAX_ACTION_ATOMS:
            cure = "Narrow their bounds" if has_integers else "Use fewer objects"
            raise words.instance_source.error(
                f"the action-fluents have over {MAX_ACTION_ATOMS:,} values in all. {cure}"
            )
        yield from ((name, objects, value) for value in values if value != default)


class _Grounder:
    def __init__(self, words: Vocabulary, settings: list[Setting] | None) -> None:
        """Without `settings`, each action fluent is one leaf with all its values, for `integer_ranges` alone."""
        self.words, self.settings, self.algebra = words, settings or [], Algebra(MAX_OPERATIONS)
        self.translator = Translator(words, self.algebra, self._reader, self._point)
        self.states = {
            key: self.algebra.leaf("state", index, *words.bounds(key[0]))
            for index, key in enumerate(words.groundings("state-fluent"))
        }
        self.atoms: dict[tuple[str, Objects], dict[float, Expr]] = defaultdict(dict)
        for index, (name, objects, value) in enumerate(self.settings):
            self.atoms[name, objects][value] = self.algebra.leaf("action", index)
        self.actions: dict[tuple[str, Objects], Expr] = {
            key: self.algebra.leaf("action", index, *words.bounds(key[0]))
            for index, key in enumerate(words.groundings("action-fluent") if settings is None else ())
        }
        self.draws: list[Draw] = []
        self.seed: Node | None = None
        self.sites = itertools.count()
        self.defined: dict[tuple[str, Objects], Value | None] = {}  # None while being worked out
        self.cpfs = self._cpfs()
        self.stated = self._conditions("action-preconditions", words.domain.preconds, of_actions=True)
        self.stated += self._conditions("state-action-constraints", words.domain.constraints, of_actions=True)

    def _cpfs(self) -> dict[str, Typed]:
        words, cpfs = self.words, {}
        wanted = [f"{name}'" for name in words.of_kind("state-fluent")]
        wanted += words.of_kind("interm-fluent") + words.of_kind("derived-fluent")
        header, definitions = words.domain.cpfs
        for cpf in definitions:
            name, variables = cpf.pvar[1][0], cpf.pvar[1][1] or []
            scope = Scope((header, name))
            if name in cpfs:
                raise self.translator.error(scope, f"{name} is defined twice", name)
            if name not in wanted:
                raise self.translator.error(scope, f"{name} cannot have a cpf. {suggestion(name, wanted)}")
            types = words.parameters(name.removesuffix("'"))
            if len(variables) != len(types):
                raise self.translator.error(scope, f"{name} has {len(types)} parameters")
            if len(set(variables)) < len(variables):
                raise self.translator.error(scope, f"{name} names a parameter twice. Give each its own name")
            values = words.declared[name.removesuffix("'")].range
            scope = self.translator.widen(
                replace(scope, whole=values == "int"), zip(variables, types, strict=True)
            )
            cpfs[name] = self.translator.typed(cpf.expr, scope)
            given = cpfs[name].type
            if not (words.fits(given, values) if values in words.types else isinstance(given, str)):
                message = f"the cpf of {name} is not of type {values}, but {words.describe(given)}"
                raise self.translator.error(scope, message)
        for name in wanted:
            if name not in cpfs:
                raise words.source.error(f"{name} has no cpf. Add one", header)
        return cpfs

    def _reader(self, name: str) -> Ground:
        kind = self.words.declared[name.removesuffix("'")].fluent_type
        if kind == "non-fluent":
            given, default = self.words.given[name], self.words.default(name)
            return lambda objects: given.get(objects, default)
        if kind == "action-fluent":
            return partial(self._action, name, self.words.default(name))
        if kind == "state-fluent" and not name.endswith("'"):
            if self.words.declared[name].range == "real":
                return lambda objects: self.algebra.real(self.states[name, objects])
            return lambda objects: self.states[name, objects]
        return partial(self._drawn, name)

    def _point(self) -> Expr:
        if self.seed is None:
            self.seed = self.algebra.leaf("draw", len(self.states) + len(self.draws), 0, MAX_SEED, stage=1)
            self.draws.append(Draw(Fluent("the seed", (), "int"), Random({0: 1}), stage=1))
        return self.algebra.call("uniform", self.seed, next(self.sites))

    def _action(self, name: str, default: float, objects: Objects) -> Expr:
        if (name, objects) not in self.actions:
            join = self.algebra.amount if self.words.declared[name].range == "int" else self.algebra.one_of
            self.actions[name, objects] = join(self.atoms.get((name, objects), {}), default)
        return self.actions[name, objects]

    def integer_ranges(self) -> dict[tuple[str, Objects], range]:
        words, ranges = self.words, {}
        invariants = self._conditions("state-invariants", words.domain.invariants, of_actions=False)
        integers = {key: leaf for key, leaf in self.actions.items() if words.declared[key[0]].range == "int"}
        box = implied_ranges([*invariants, *self.stated])
        if not all(is_small(end) for leaf in integers.values() for end in range_of(leaf, box)):
            box = self._reachable([*invariants, *self.stated])
        for (name, objects), leaf in integers.items():
            least, most = range_of(leaf, box)
            if not (is_small(least) and is_small(most)):
                side, bound = ("upper", "<= 9") if is_small(least) else ("lower", ">= 0")
                fluent = words.fluent(name, objects)
                cure = f"Add one to action-preconditions, such as `{fluent} {bound};`"
                message = f"{fluent} is an int action-fluent without a constant {side} bound. {cure}"
                raise words.source.error(message, "pvariables", name)
            ranges[name, objects] = range(int(least), int(most) + 1)
        return ranges

    def _reachable(self, conditions: list[Expr]) -> Box:
        initial: Box = {}
        successors: dict[Node, list[Expr]] = {}
        for ((name, objects), leaf), value in zip(self.states.items(), self._initial(), strict=True):
            if self.words.declared[name].range == "int":
                initial[leaf] = value, value
                successors[leaf] = list(outcomes_of(self._define(f"{name}'", objects)))
        return reachable_ranges(conditions, initial, successors, self._horizon_and_discount()[0])

    def _initial(self) -> tuple[int, ...]:
        words = self.words
        defaults = {name: words.default(name) for name in words.of_kind("state-fluent")}
        values = ((name, words.given[name].get(objects, defaults[name])) for name, objects in self.states)
        return tuple(bits_of(x) if words.declared[name].range == "real" else int(x) for name, x in values)

    def _transition(self, name: str, objects: Objects) -> Value:
        value = self._define(f"{name}'", objects)
        if self.words.declared[name].range != "real":
            return value
        return distribution.mixture(
            self.algebra, ((self.algebra.bits(x), chance) for x, chance in outcomes_of(value).items())
        )

    def _define(self, name: str, objects: Objects) -> Value:
        if (name, objects) not in self.defined:
            self.defined[name, objects] = None
            checks = self.translator.checks
            mark = len(checks.pending)
            self.defined[name, objects] = self._of_its_type(name, self.cpfs[name].ground(objects))
            checks.settle(mark)
        result = self.defined[name, objects]
        if result is None:
            raise self.words.source.error(f"{name} depends on itself within one step", "cpfs", name)
        return result

    def _of_its_type(self, name: str, value: Value) -> Value:
        """A number fits a narrower type than its expression has, if all its values do."""
        words, checks = self.words, self.translator.checks
        values = words.declared[name.removesuffix("'")].range
        if values in words.types:
            return distribution.over_constants(self.algebra, value, words.types[values])
        fits = is_boolean if values == "bool" else is_integral
        near = words.domain.cpfs[0], name
        if values not in ("real", self.cpfs[name].type) and not all(map(fits, outcomes_of(value))):
            raise words.source.error(f"the cpf of {name} is not of type {values}", *near)
        if values == "int" and not all(map(is_small, outcomes_of(value))):
            return checks.bind(value, Arithmetic(checks, near, whole=True).integer)
        return value

    def _drawn(self, name: str, objects: Objects) -> Expr:
        """The value of an intermediate or next-state fluent, which all its readers must see alike."""
        value = self._define(name, objects)
        if not isinstance(value, Random):
            return value
        outcomes = list(value.outcomes)
        stage = 1 + max(stage_of(part) for part in distribution.parts([value]))
        whole = all(map(is_long, outcomes))
        if not whole:  # a draw holds an integer, so draw the outcome's position
            value = Random(dict(enumerate(value.outcomes.values())))
        bounds = min(map(low, value.outcomes)), max(map(high, value.outcomes))
        leaf = self.algebra.leaf("draw", len(self.states) + len(self.draws), *bounds, stage)
        self.draws.append(Draw(self.words.fluent(name.removesuffix("'"), objects), value, stage))
        result: Expr = leaf if whole else outcomes[0]
        for position, outcome in enumerate([] if whole else outcomes):
            result = self.algebra.choose(self.algebra.equal(leaf, position), outcome, result)
        self.defined[name, objects] = result
        return result

    def _conditions(self, section: str, trees: list[Any], *, of_actions: bool) -> list[Expr]:
        conditions: list[Expr] = []
        for tree in trees:
            value = self.translator.translate(tree, Scope((section,)))(())
            if isinstance(value, Random) or stage_of(value):
                raise self.words.source.error(f"{section} must not depend on chance", section)
            if reads_action(value) and not of_actions:
                raise self.words.source.error(f"{section} must not depend on actions", section)
            if value == 0 and section != "termination":
                message = f"condition {len(conditions) + 1} of {section} can never hold in this instance"
                raise self.words.source.error(message, section)
            conditions.append(self.algebra.truth(value))
        return conditions

    def sort_atoms(self, model: Mdp) -> tuple[list[int], frozenset[Atom]]:
        """Of the atoms that are not always forbidden, the positions of those that are read, and the others."""
        negated = (each.args[0] for each in model.constraints if isinstance(each, Node) and each.op == "not")
        banned = {node.index for node in negated if isinstance(node, Node) and node.op == "action"}
        values = [*model.transitions, *(draw.distribution for draw in model.draws)]
        read = leaves([model.reward, *self.stated, *distribution.parts(values)], "action")
        unread = set(range(len(model.atoms))) - banned - set(read)
        return [index for index in read if index not in banned], frozenset(model.atoms[x] for x in unread)

    def _atom(self, name: str, objects: Objects, value: float) -> Atom:
        fluent = self.words.fluent(name, objects)
        if fluent.range in self.words.types:
            return Atom(fluent, self.words.names[int(value)])
        return Atom(fluent, bool(value) if fluent.range == "bool" else int(value))

    def _most_atoms(self) -> float:
        limit = getattr(self.words.instance, "max_nondef_actions", "pos-inf")
        return math.inf if limit == "pos-inf" else int(limit)

    def _constraints(self) -> list[Expr]:
        algebra, found = self.algebra, list(self.stated)
        groups = [list(values.values()) for values in self.atoms.values()]
        found += [algebra.at_most(algebra.add(group), 1) for group in groups]
        if (limit := self._most_atoms()) < math.inf:
            found.append(algebra.at_most(algebra.add(atom for group in groups for atom in group), limit))
        return list(dict.fromkeys(conjuncts(found)))

    def _terminal(self, initial: tuple[int, ...]) -> Expr:
        domain, algebra = self.words.domain, self.algebra
        sound = algebra.all(self._conditions("state-invariants", domain.invariants, of_actions=False))
        if algebra.substitute(sound, dict(zip(self.states.values(), initial, strict=True))) == 0:
            raise self.words.instance_source.error("the initial state breaks a state invariant", "init-state")
        endings = self._conditions("termination", domain.terminals, of_actions=False)
        return algebra.any([*endings, algebra.negate(sound)])

    def _horizon_and_discount(self) -> tuple[int, float]:
        instance, source = self.words.instance, self.words.instance_source
        horizon, discount = getattr(instance, "horizon", None), getattr(instance, "discount", 1.0)
        if not isinstance(horizon, int) or not 1 <= horizon <= MAX_HORIZON:
            raise source.error(f"the instance needs a horizon from 1 to {MAX_HORIZON:,}", "horizon")
        if not 0 <= discount <= 1:
            raise source.error("the discount must be from 0 to 1", "discount")
        return horizon, float(discount)

    def _faults(self) -> tuple[tuple[Expr, str], ...]:
        error, faults = self.words.source.error, self.translator.checks.faults()
        for site, condition in faults.items():
            if condition == 1:
                raise error(*site)
        return tuple((x, str(error(f"in some state, {site[0]}", *site[1:]))) for site, x in faults.items())

    def _check_unread(self) -> None:
        """An intermediate fluent that nothing reads is still computed, so its faults count."""
        read = {name for name, _ in self.defined}
        for kind in ("interm-fluent", "derived-fluent"):
            for name, objects in self.words.groundings(kind):
                if name not in read:
                    self._define(name, objects)

    def model(self) -> Mdp:
        words = self.words
        horizon, discount = self._horizon_and_discount()
        initial, constraints = self._initial(), self._constraints()
        reward = self.translator.translate(words.domain.reward, Scope(("reward",)))(())
        for name, objects in self.states:  # a later cpf may still turn an earlier one into a draw
            self._define(f"{name}'", objects)
        self._check_unread()
        return Mdp(
            name=words.instance.name,
            algebra=self.algebra,
            objects=tuple(words.names),
            fluents=tuple(words.fluent(*key) for key in self.states),
            initial=initial,
            atoms=tuple(self._atom(*setting) for setting in self.settings),
            transitions=tuple(self._transition(*key) for key in self.states),
            reward=distribution.expectation(self.algebra, reward),
            constraints=tuple(constraints),
            terminal=self._terminal(initial),
            draws=tuple(self.draws),
            horizon=horizon,
            discount=discount,
            faults=self._faults(),
            seed=self.seed.index if self.seed else None,
            types={name: tuple(members) for name, members in words.types.items()},
            defaults=tuple(
                self._atom(*key, words.default(key[0])) for key in words.groundings("action-fluent")
            ),
            most_atoms=self._most_atoms(),
        )
