"""The types, objects and fluents that a domain and an instance declare, checked."""

import difflib
import itertools
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from selector.search.rddl.expression import LONG, SAFE
from selector.search.rddl.model import Fluent
from selector.search.rddl.parsing import ParsedFile

MAX_STATE_FLUENTS = 20_000
MAX_ACTION_ATOMS = 10_000
INT_LIMIT = LONG - 1  # arithmetic that overflows stops at LONG

Objects = tuple[int, ...]
Type = str | frozenset[int]  # "bool", "int", "real", or the objects that a value can be


def suggestion(word: str, known: Iterable[str]) -> str:
    names = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"Did you mean {names[close[0]]}?" if close else "Declare it or correct the name"


class Vocabulary:
    """Objects are numbered across all types, so equal numbers mean the same object."""

    def __init__(self, domain: ParsedFile, instance: ParsedFile) -> None:
        if "domain" not in domain.blocks:
            raise domain.error("no domain block. Give the domain file first, then the instance")
        if "instance" not in instance.blocks:
            raise instance.error("no instance block. Give the domain file first, then the instance")
        if len(instance.blocks["instance"]) > 1:
            raise instance.error("a second instance. Keep one instance in a file", "instance", "instance")
        self.source, self.instance_source = domain, instance
        [self.instance] = instance.blocks["instance"].values()
        domains = domain.blocks["domain"]
        wanted = getattr(self.instance, "domain", " or ".join(domains))
        if wanted not in domains:
            message = f"this is an instance of {wanted}, but {domain.path} defines {' and '.join(domains)}"
            raise instance.error(message, wanted)
        self.domain = domains[wanted]
        self.declared = {pvariable.name: pvariable for pvariable in self.domain.pvariables}
        self.names: list[str] = []
        self.numbers: dict[str, int] = {}
        self.types: dict[str, list[int]] = {}
        self.members: dict[str, frozenset[int]] = {}  # the same, as sets
        self.given: dict[str, dict[Objects, float]] = {name: {} for name in self.declared}

        blocks = [*self._non_fluent_blocks(), (instance, self.instance)]
        self._read_types([(domain, self.domain), *blocks])
        self._check_declarations()
        for source, block in blocks:
            self._read_values(source, getattr(block, "init_non_fluent", []), "non-fluent")
        self._read_values(instance, getattr(self.instance, "init_state", []), "state-fluent")

    def _non_fluent_blocks(self) -> list[tuple[ParsedFile, Any]]:
        wanted = getattr(self.instance, "non_fluents", None)
        for source in (self.instance_source, self.source):
            blocks = source.blocks.get("non_fluents", {})
            if wanted is None and len(blocks) > 1:
                cure = f"Add `non-fluents = {min(blocks)};` or another to the instance"
                raise source.error(f"there are {len(blocks)} non-fluents blocks. {cure}", "non-fluents")
            if found := [(source, block) for name, block in blocks.items() if wanted in (None, name)]:
                return found
        if wanted:
            raise self.instance_source.error(f"there is no non-fluents block named {wanted}", wanted)
        return []

    def _read_types(self, blocks: list[tuple[ParsedFile, Any]]) -> None:
        members: dict[str, list[str]] = {}
        for name, values in self.domain.types:
            if name in members:
                raise self.source.error(f"the type {name} is declared twice", "types", name, name)
            members[name] = [] if isinstance(values, str) else list(values)
        for source, block in blocks:
            for name, objects in getattr(block, "objects", []):
                if name not in members:
                    raise source.error(f"unknown type {name}. {suggestion(name, members)}", "objects", name)
                members[name] += objects
        for objects in members.values():
            for member in objects:
                if self.number_of(member) < 0:
                    self.numbers[member.lstrip("@$")] = len(self.names)
                    self.names.append(member)
        own = {name: [self.number_of(member) for member in objects] for name, objects in members.items()}
        inherited = {name: list(numbers) for name, numbers in own.items()}
        for name, ancestor in self._supertypes():
            inherited[ancestor] += own[name]
        self.types = {name: list(dict.fromkeys(numbers)) for name, numbers in inherited.items()}
        self.members = {name: frozenset(numbers) for name, numbers in inherited.items()}

    def _supertypes(self) -> Iterator[tuple[str, str]]:
        parents = {name: parent for name, parent in self.domain.types if isinstance(parent, str)}
        for name, ancestor in parents.items():
            seen = {name}
            while ancestor != "object":
                if ancestor not in parents:
                    message = (
                        f"{ancestor} is no type of objects. {suggestion(ancestor, [*parents, 'object'])}"
                    )
                    raise self.source.error(message, "types", ancestor)
                if ancestor in seen:
                    raise self.source.error(f"{ancestor} is a subtype of itself", "types", ancestor)
                yield name, ancestor
                seen.add(ancestor)
                ancestor = parents[ancestor]

    def _check_declarations(self) -> None:
        declarations = Counter(pvariable.name for pvariable in self.domain.pvariables)
        for name, pvariable in self.declared.items():
            kind, values = pvariable.fluent_type, pvariable.range
            problem = None
            if kind == "observ-fluent":
                problem = (
                    f"{name} is an observation, and partially observable models are out of scope. "
                    "Remove the observ-fluents to plan on the state itself"
                )
            elif values == "real" and kind == "action-fluent":
                problem = (
                    f"{name} is a real-valued action, and continuous actions are out of scope. "
                    "Make it an enum or a bounded int, and scale it in the cpfs"
                )
            elif declarations[name] > 1:
                raise self.source.error(f"{name} is declared twice", "pvariables", name, name)
            for used in (*self.parameters(name), *({values} - {"bool", "int", "real"})):
                if used not in self.types:
                    problem = f"{name} uses the unknown type {used}. {suggestion(used, self.types)}"
            if problem:
                raise self.source.error(problem, "pvariables", name)
            if isinstance(pvariable.default, str) and self.number_of(pvariable.default) >= 0:
                self.default(name)  # checks its type, even if nothing reads the fluent
        for kind, limit in (("state-fluent", MAX_STATE_FLUENTS), ("action-fluent", MAX_ACTION_ATOMS)):
            count = sum(self.count(self.parameters(name)) for name in self.of_kind(kind))
            if count > limit:
                message = f"{count:,} ground {kind}s, and the limit is {limit:,}. Use fewer objects"
                raise self.instance_source.error(message)

    def _read_values(self, source: ParsedFile, assignments: list[Any], kind: str) -> None:
        for (name, arguments), value in assignments:
            arguments = arguments or []
            near = ("init-state" if kind == "state-fluent" else "non-fluents", name)
            if name not in self.declared or self.declared[name].fluent_type != kind:
                raise source.error(f"{name} is not a {kind}. {suggestion(name, self.of_kind(kind))}", *near)
            types = self.parameters(name)
            if len(arguments) != len(types):
                raise source.error(f"{name} takes {len(types)} arguments, not {len(arguments)}", *near)
            objects = tuple(map(self.number_of, arguments))
            for argument, number, wanted in zip(arguments, objects, types, strict=True):
                if number not in self.members[wanted]:
                    raise source.error(f"{argument} in {name} is not of type {wanted}", *near, argument)
            self.given[name][objects] = self._number(source, name, value, near)

    def _number(self, source: ParsedFile, name: str, value: Any, near: tuple[str, ...]) -> float:
        values = self.declared[name].range
        if values in self.types:
            if isinstance(value, str) and self.number_of(value) in self.members[values]:
                return self.number_of(value)
        elif values == "real" and value in ("pos-inf", "neg-inf"):
            return math.inf if value == "pos-inf" else -math.inf
        elif not isinstance(value, str):
            whole = abs(value) <= (INT_LIMIT if isinstance(value, int) else SAFE) and value == int(value)
            if {"real": abs(value) <= sys.float_info.max, "int": whole, "bool": value in (0, 1)}[values]:
                return float(value) if values == "real" else int(value)
        raise source.error(f"{name} is of type {values} and cannot be {value}", *near, str(value))

    def number_of(self, name: str) -> int:
        """An object's number, or -1."""
        return self.numbers.get(name.lstrip("@$"), -1)

    def type_of(self, fluent: str) -> Type:
        values = self.declared[fluent].range
        return self.members.get(values, values)

    def fits(self, given: Type, wanted: str) -> bool:
        return isinstance(given, frozenset) and given <= self.members[wanted]

    def describe(self, given: Type) -> str:
        if not isinstance(given, str):
            holding = [name for name in self.types if self.fits(given, name)]
            given = min(holding, key=lambda name: len(self.types[name]))
        return f"of type {given}"

    def of_kind(self, kind: str) -> list[str]:
        return [name for name, pvariable in self.declared.items() if pvariable.fluent_type == kind]

    def parameters(self, name: str) -> list[str]:
        return self.declared[name].param_types or []

    def count(self, types: Iterable[str]) -> int:
        return math.prod(len(self.types[name]) for name in types)

    def groundings(self, kind: str) -> Iterator[tuple[str, Objects]]:
        for name in self.of_kind(kind):
            for objects in itertools.product(*(self.types[type_] for type_ in self.parameters(name))):
                yield name, objects

    def fluent(self, name: str, objects: Objects) -> Fluent:
        return Fluent(name, tuple(self.names[number] for number in objects), self.declared[name].range)

    def default(self, name: str) -> float:
        value, near = self.declared[name].default, ("pvariables", name)
        if value is None:
            if len(self.given[name]) == self.count(self.parameters(name)):
                return 0
            raise self.source.error(f"{name} has no default, and the instance does not set it", *near)
        return self._number(self.source, name, value, near)

    def bounds(self, name: str) -> tuple[int, int]:
        values = self.declared[name].range
        if values in self.types:
            return min(self.types[values], default=0), max(self.types[values], default=0)
        return {"bool": (0, 1), "int": (-INT_LIMIT, INT_LIMIT), "real": (-LONG - 1, LONG)}[values]
