"""Grounding a task by joins of its static atoms, where that stays small."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from selector.formats.pddl.task import Atom, LiftedRule, Task

MOST_ROWS = 400_000
"""Of a join, and of all ground rules together."""
_PARTS = ("needs", "forbids", "adds", "deletes")


class Ungroundable(Exception):
    pass


@dataclass(frozen=True)
class GroundTask:
    """`parts` has a matrix [rules, facts] for `needs`, `forbids`, `adds` and `deletes`.

    `facts` has, for each fluent predicate, its facts' numbers and their arguments.
    """

    parts: dict[str, Any]
    schemas: np.ndarray
    facts: dict[str, tuple[np.ndarray, np.ndarray]]
    init: np.ndarray
    goal: np.ndarray


class Grounder:
    def __init__(self, task: Task) -> None:
        self.task, self.numbers = task, {name: number for number, name in enumerate(task.objects)}
        self.tables = self._tables(task.init)
        self._salts = np.random.default_rng(0).integers(2**62, size=max([2, *task.arities.values()])) * 2 + 1
        self._typed = {
            kind: np.isin(np.arange(len(self.numbers)), [self.numbers[x] for x in members])
            for kind, members in task.members.items()
        }
        # Which objects can ever stand at each place of each predicate.
        self._possible = defaultdict[tuple[str, int], np.ndarray](lambda: np.zeros(len(self.numbers), bool))
        for name, table in self.tables.items():
            for place, column in enumerate(table.T):
                self._possible[name, place][column] = True
        before = -1
        while before < (before := sum(map(np.count_nonzero, self._possible.values()))):
            for rule in task.rules:
                ranges = self.ranges(rule)
                for name, *terms in rule.adds:
                    for place, term in enumerate(terms):
                        self._possible[name, place][
                            ranges[term] if term in ranges else self._number(term)
                        ] = True

    def _number(self, term: str) -> int:
        if term not in self.numbers:
            raise ValueError(f"{term} is no parameter of its action")
        return self.numbers[term]

    def _tables(self, atoms: Any) -> dict[str, np.ndarray]:
        rows: dict[str, list] = {name: [] for name in self.task.arities}
        for name, *terms in atoms:
            rows[name].append([self.numbers[term] for term in terms])
        return {
            name: np.array(x, np.int64).reshape(len(x), self.task.arities[name]) for name, x in rows.items()
        }

    def ranges(self, rule: LiftedRule) -> dict[str, np.ndarray]:
        """The objects that each parameter may take, as flags."""
        nothing = np.zeros(len(self.numbers), bool)
        ranges = {
            x: np.any([self._typed.get(k, nothing) for k in kinds], axis=0)
            for x, kinds in rule.parameters.items()
        }
        for name, *terms in rule.needs if ranges else ():
            for place, term in enumerate(terms):
                if term in ranges and name != "=":
                    ranges[term] &= self._possible[name, place]
        return ranges

    def _static(self, atoms: list[Atom]) -> list[Atom]:
        return [atom for atom in atoms if atom[0] not in self.task.fluents]

    def log_size(self, rule: LiftedRule) -> float:
        """Of the rule's groundings, if its static conditions were independent."""
        size = sum(np.log(max(x.sum(), 1)) for x in self.ranges(rule).values())
        for name, *terms in self._static(rule.needs):
            if name != "=" and len(terms) > 1 and len(self.tables[name]):
                cells = sum(np.log(self._possible[name, place].sum()) for place in range(len(terms)))
                size += np.log(len(self.tables[name])) - cells
        return max(size, 0.0)

    def _keys(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self._salts[: rows.shape[1]]

    def _filled(self, terms: Any, bound: dict[str, np.ndarray], count: int) -> np.ndarray:
        rows = np.empty((count, len(terms)), np.int64)
        for place, term in enumerate(terms):
            rows[:, place] = bound[term] if term in bound else self._number(term)
        return rows

    def _bindings(self, rule: LiftedRule) -> tuple[dict[str, np.ndarray], int]:
        ranges, count = self.ranges(rule), 1
        bound: dict[str, np.ndarray] = {}
        waiting = [([x], np.flatnonzero(flags)[:, None]) for x, flags in ranges.items()]
        for name, *terms in self._static(rule.needs):
            if name != "=":
                table = self.tables[name]
                for place, term in enumerate(terms):
                    column = table[:, place]
                    fits = ranges[term][column] if term in ranges else column == self._number(term)
                    table = table[fits & (column == table[:, terms.index(term)])]
                waiting.append((terms, table))

        def growth(number: int) -> float:
            terms, table = waiting[number]
            fixed = np.prod([max(ranges[x].sum(), 1.0) for x in set(terms) if x in bound])
            return len(table) / fixed * (1 if fixed > 1 or len(terms) > 1 else 1e6)

        while waiting:
            terms, table = waiting.pop(min(range(len(waiting)), key=growth))
            shared = [place for place, term in enumerate(terms) if term in bound]
            order = np.argsort(keys := self._keys(table[:, shared]))
            sought = self._keys(self._filled([terms[place] for place in shared], bound, count))
            first, past = (np.searchsorted(keys[order], sought, side) for side in ("left", "right"))
            if (count := int((past - first).sum())) > MOST_ROWS:
                raise Ungroundable
            left = np.repeat(np.arange(len(sought)), past - first)
            right = order[np.arange(count) + (past - np.cumsum(past - first))[left]]
            fresh = {
                x: table[right, place] for place, x in enumerate(terms) if x in ranges and x not in bound
            }
            bound = {x: column[left] for x, column in bound.items()} | fresh
            waiting = [x for x in waiting if not (len(x[0]) == 1 and x[0][0] in fresh)]
        keep = np.ones(count, bool)
        for wanted, atoms in (
            (True, [x for x in rule.needs if x[0] == "="]),
            (False, self._static(rule.forbids)),
        ):
            for name, *terms in atoms:
                rows = self._filled(terms, bound, count)
                holds = (
                    rows[:, 0] == rows[:, 1]
                    if name == "="
                    else np.isin(self._keys(rows), self._keys(self.tables[name]))
                )
                keep &= holds == wanted
        return {x: column[keep] for x, column in bound.items()}, int(keep.sum())

    def ground(self) -> GroundTask:
        """Raises Ungroundable past `MOST_ROWS`."""
        task, counts, total = self.task, [], 0
        goals = self._tables(x for x in task.goal.needs if x[0] != "=" and not any(t[0] == "?" for t in x))
        # By predicate: the part that mentions it, the first rule that does, and the arguments in each rule from there.
        mentions = {x: [("init", 0, self.tables[x]), ("goal", 0, goals[x])] for x in task.fluents}
        for rule in task.rules:
            bound, count = self._bindings(rule)
            if total + count > MOST_ROWS:
                raise Ungroundable
            for part in _PARTS:
                for name, *terms in getattr(rule, part):
                    if name in mentions:
                        mentions[name].append((part, total, self._filled(terms, bound, count)))
            counts.append(count)
            total += count
        cells: dict[str, list] = {part: [np.zeros((2, 0), int)] for part in (*_PARTS, "init", "goal")}
        facts, known = {}, 0
        for name, found in mentions.items():
            rows = np.concatenate([x for _, _, x in found])
            _, firsts, numbers = np.unique(self._keys(rows), return_index=True, return_inverse=True)
            facts[name], at = (known + np.arange(len(firsts)), rows[firsts]), 0
            for part, start, each in found:
                cells[part].append(
                    (np.arange(start, start + len(each)), known + numbers[at : (at := at + len(each))])
                )
            known += len(firsts)
        joined = {part: np.concatenate(each, axis=1) for part, each in cells.items()}
        parts = {
            part: sparse.csr_array(
                (np.ones(joined[part].shape[1], bool), tuple(joined[part])), (total, known)
            ).astype(np.float32)
            for part in _PARTS
        }
        init, goal = (np.isin(np.arange(known), joined[part][1]) for part in ("init", "goal"))
        return GroundTask(parts, np.repeat(np.arange(len(counts)), counts), facts, init, goal)
