"""A PDDL task as rules over literals. Disjunctions and universal conditions are counted, and then relaxed away."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from selector.common.sources import without_suffixes
from selector.formats.format import whole_text
from selector.formats.pddl_domains import domain_of

Atom = tuple[str, ...]
Typed = dict[str, tuple[str, ...]]
_COMPARISONS = ("<", ">", "<=", ">=")
_UPDATES = ("increase", "decrease", "assign", "scale-up", "scale-down")


@dataclass
class LiftedRule:
    """An action, one of its conditional or universal effects, or an axiom."""

    sort: str
    parameters: Typed
    needs: list[Atom] = field(default_factory=list)
    forbids: list[Atom] = field(default_factory=list)
    adds: list[Atom] = field(default_factory=list)
    deletes: list[Atom] = field(default_factory=list)
    cost: float | str = 0.0  # or the function that gives it


@dataclass
class Task:
    supertypes: Typed = field(default_factory=dict)
    objects: Typed = field(default_factory=dict)
    arities: dict[str, int] = field(default_factory=dict)
    rules: list[LiftedRule] = field(default_factory=list)
    init: set[Atom] = field(default_factory=set)
    numbers: dict[str, list[float]] = field(default_factory=dict)
    goal: LiftedRule = field(default_factory=lambda: LiftedRule("goal", {}))
    uses: Counter[str] = field(default_factory=Counter)

    @cached_property
    def fluents(self) -> set[str]:
        return {atom[0] for rule in self.rules for atom in rule.adds + rule.deletes}

    @cached_property
    def members(self) -> dict[str, set[str]]:
        """The objects of each type."""
        members: dict[str, set[str]] = {"object": set(self.objects)}
        for name, types in self.objects.items():
            waiting = list(types)
            while waiting:
                if name not in (known := members.setdefault(each := waiting.pop(), set())):
                    known.add(name)
                    waiting += self.supertypes.get(each, ())
        return members


def read(path: Path) -> Task:
    sections = _sections(path)
    if not any(section[0] == ":action" for section in sections):
        if (domain := domain_of(path)) is None:
            stem = without_suffixes(path.name)
            raise ValueError(f"no domain.pddl, domain-{stem}.pddl or {stem}-domain.pddl lies beside it")
        try:
            sections = _sections(domain) + sections
        except ValueError as error:
            raise ValueError(f"in {domain.name}, {error}") from None
    if not any(section[0] == ":goal" for section in sections):
        raise ValueError("it has no :goal")
    task = Task()
    for keyword, *body in sections:
        try:
            _take_section(task, keyword, body)
        except (TypeError, IndexError, AttributeError, ValueError, RecursionError):
            raise ValueError(f"a section {keyword} is malformed") from None
    atoms = [
        *task.init,
        *(x for r in (*task.rules, task.goal) for x in r.needs + r.forbids + r.adds + r.deletes),
    ]
    for atom in atoms:
        if task.arities.setdefault(atom[0], len(atom) - 1) != len(atom) - 1:
            raise ValueError(f"({' '.join(atom)}) should have {task.arities[atom[0]]} arguments")
    task.arities.pop("=", None)
    named = {term for atom in atoms for term in atom[1:] if term[0] != "?"}
    task.objects |= dict.fromkeys(named - set(task.objects), ("object",))
    return task


def _sections(path: Path) -> list[list]:
    text = re.sub(r";.*", "", whole_text(path).lower())
    if odd := re.search("[\u2010-\u201f\ufffd]", text):
        line = text.count("\n", 0, odd.start()) + 1
        raise ValueError(f"line {line:,} has the character {odd[0]!r}, which PDDL doesn't know")
    outer: list[list] = []
    current: list = []
    for token in text.replace("(", " ( ").replace(")", " ) ").replace("?", " ?").split():
        if token == "(":
            outer.append(current)
            current.append(current := [])
        elif token != ")":
            current.append(token)
        elif outer:
            current = outer.pop()
        else:
            raise ValueError("a bracket is closed that was never opened")
    if outer:
        raise ValueError("a bracket is never closed, as if the file were cut short")
    defined = [x for x in current if isinstance(x, list) and x[:1] == ["define"]]
    return [section for each in defined for section in each[1:] if isinstance(section, list) and section]


def _take_section(task: Task, keyword: str, body: list) -> None:
    if keyword == ":types":
        task.supertypes |= _typed(body)
    elif keyword in (":objects", ":constants"):
        task.objects |= _typed(body)
    elif keyword == ":predicates":
        task.arities |= {name: sum(x[0] == "?" for x in rest) for name, *rest in body}
    elif keyword == ":init":
        for atom in body:
            if atom[0] == "=" and isinstance(atom[1], list):
                task.numbers.setdefault(atom[1][0], []).append(float(atom[2]))
            elif not isinstance(atom[-1], list):
                task.init.add(tuple(atom))
    elif keyword == ":goal":
        _require(task, task.goal, body[0])
    elif keyword == ":metric":
        task.uses["metric"] += 1
    elif keyword == ":derived":
        head, condition = _typed(body[0][1:]), body[1]
        for case in condition[1:] if condition[0] == "or" else [condition]:
            task.rules.append(rule := LiftedRule("axiom", dict(head), adds=[(body[0][0], *head)]))
            _require(task, rule, case)
    elif keyword in (":action", ":durative-action"):
        parts = dict(zip(body[1::2], body[2::2], strict=True))
        task.uses["durative"] += keyword != ":action"
        task.rules.append(
            rule := LiftedRule("action", _typed(parts.get(":parameters", []) + parts.get(":vars", [])))
        )
        _require(task, rule, parts.get(":precondition") or parts.get(":condition", []))
        _cause(task, rule, parts.get(":effect", []))


def _typed(words: list) -> Typed:
    typed: Typed = {}
    waiting, rest = list[str](), iter(words)
    for word in rest:
        if word == "-":
            kind = next(rest, "object")
            typed |= dict.fromkeys(waiting, tuple(kind[1:]) if isinstance(kind, list) else (kind,))
            waiting.clear()
        else:
            waiting.append(word)
    return typed | dict.fromkeys(waiting, ("object",))


def _conjuncts(formula: list) -> Iterator[list]:
    if formula and formula[0] in ("and", "at", "over") and not isinstance(formula[-1], str):
        for part in formula[1 if formula[0] == "and" else 2 :]:
            yield from _conjuncts(part)
    elif formula and formula != ["and"]:
        yield formula


def _atom(words: Any) -> Atom:
    if not isinstance(words, list):
        raise TypeError(words)
    "".join(words)  # raises TypeError for a nested term
    return tuple(words)


def _require(task: Task, rule: LiftedRule, condition: list) -> None:
    for part in _conjuncts(condition):
        head, plain = part[0], all(isinstance(x, str) for x in part)
        if head in _COMPARISONS or (head == "=" and not plain):
            task.uses["numeric"] += 1
        elif plain:
            rule.needs.append(_atom(part))
        elif head == "not" and all(isinstance(x, str) for x in part[1]):
            rule.forbids.append(_atom(part[1]))
        elif head == "exists":
            task.uses["exists"] += 1
            rule.parameters |= _typed(part[1])
            _require(task, rule, part[2])
        else:
            task.uses["forall" if head == "forall" else "disjunction"] += 1
            for inner in part[2 if head in ("forall", "preference") else 1 :]:
                _require(task, LiftedRule("relaxed", {}), inner)


def _cause(task: Task, rule: LiftedRule, effect: list) -> None:
    for part in _conjuncts(effect):
        if part[0] in ("when", "forall"):
            task.uses[f"{part[0]}_effect"] += 1
            inner = LiftedRule("effect", dict(rule.parameters), list(rule.needs), list(rule.forbids))
            if part[0] == "when":
                _require(task, inner, part[1])
            else:
                inner.parameters |= _typed(part[1])
            _cause(task, inner, part[2])
            task.rules += [inner] if inner.adds or inner.deletes else []
        elif part[:2] == ["increase", ["total-cost"]]:
            rule.cost = part[2][0] if isinstance(part[2], list) else float(part[2])
        elif part[0] in _UPDATES and isinstance(part[1], list):
            task.uses["numeric"] += 1
        elif part[0] == "not":
            rule.deletes.append(_atom(part[1]))
        else:
            rule.adds.append(_atom(part))
