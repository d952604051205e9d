"""DIMACS CNF and WCNF files: SATzilla's cheap features, the graph of variables and clauses, and its matrix."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from selector.formats.format import Features, Format, entropy, first_lines, ratio, share, spread
from selector.formats.graph import Graph, linked, side_by_side

SAMPLED_LITERALS = 300_000
"""The probe, the graph and the picture see evenly spaced clauses with about so many literals."""
_HEADER = re.compile(rb"^[ \t]*p[ \t]+(w?)cnf[ \t]+\d+[ \t]+(\d+)[ \t]*(\d*)", re.MULTILINE)
_CHUNK, _ROUNDS, _MOST_PAIRS = 1 << 22, 12, 4_000_000


@dataclass(frozen=True)
class Formula:
    """`signs` is [clauses, variables], with 1 or -1 for a literal. A hard clause's weight is infinite."""

    signs: Any
    weights: np.ndarray
    stated_clauses: int

    @cached_property
    def sample(self) -> "Formula":
        if self.signs.nnz <= SAMPLED_LITERALS:
            return self
        rows = self.signs[:: (step := -(-self.signs.nnz // SAMPLED_LITERALS))]
        return Formula(
            _without_gaps(rows.data, rows.indices, rows.indptr), self.weights[::step], self.stated_clauses
        )

    @cached_property
    def polarities(self) -> tuple[Any, Any]:
        return (self.signs > 0).astype(float), (self.signs < 0).astype(float)


def read(path: Path) -> Formula:
    text, whole = first_lines(path)
    if (last := text.find(b"\n%")) >= 0:  # as SATLIB's files end
        text = text[:last]
    header = _HEADER.search(text, 0, text.rfind(b"cnf") + 200)
    weighted = bool(header[1]) if header else ".wcnf" in path.name.lower() or b"\nh " in text
    if not header and not weighted:
        raise ValueError("it has no line `p cnf VARIABLES CLAUSES`")
    parts, start = [np.zeros(0, np.int32)], 0
    while start < len(text):
        stop = text.find(b"\n", start + _CHUNK) + 1 or len(text)
        parts.append(_numbers(text, start, stop, weighted))
        start = stop
    del text
    numbers = np.concatenate(parts)
    del parts
    if not len(numbers):
        raise ValueError("it has no clauses")
    if numbers[-1]:
        numbers = np.append(numbers, np.int32(0))
    ends, is_literal = np.flatnonzero(numbers == 0), numbers != 0
    stated, weights = int(header[2]) if header else 0, np.full(len(ends), np.inf, np.float32)
    if weighted:
        given = numbers[firsts := np.r_[0, ends[:-1] + 1]]
        is_literal[firsts] = False
        soft = (given > 0) & (given < min(int((header and header[3]) or 2**63), 2**63 - 1))
        weights[soft] = given[soft]
    if whole and len(ends) < stated:
        raise ValueError(f"it has {len(ends):,} of its {stated:,} clauses, as if it were cut short")
    bounds = np.r_[0, np.cumsum(is_literal, dtype=np.int32)[ends]].astype(np.int32)
    numbers = numbers[is_literal]
    signs = _without_gaps(np.sign(numbers).astype(np.int8), np.abs(numbers, out=numbers), bounds)
    return Formula(signs, weights, len(ends) if whole else max(stated, len(ends)))


def _numbers(text: bytes, start: int, stop: int, weighted: bool) -> np.ndarray:
    lines = b"\n" + text[start:stop]
    if b"c" in lines:
        lines = re.sub(rb"\n[ \t]*[cp].*", b"\n", lines)
    if weighted:  # a weight of 0 would end its clause, so it counts as the least above
        lines = re.sub(rb"\n[ \t]*0(?=[ \t]+-?\d)", b"\n1", lines).replace(b"h", b"-1")
    if lines.translate(None, b"0123456789- \t\r\n") or re.search(rb"-(?:(?!\d)|(?<=\d-))", lines):
        pattern = rb"(?m)^(?![ \t]*[cp])(?![ \t]*%s(?:[ \t]*-?\d+(?=\s|\Z))*[ \t\r]*$)" % (b"h?" * weighted)
        wrong = re.compile(pattern).search(text, start, stop)
        line = text.count(b"\n", 0, wrong.start() if wrong else start) + 1
        raise ValueError(f"line {line:,} is neither a comment nor whole numbers")
    numbers = np.fromstring(lines, np.int64, sep=" ") if lines.strip() else np.zeros(0, np.int64)
    return numbers.astype(np.int32) if np.abs(numbers).max(initial=0) < 2**31 else numbers


def _without_gaps(signs: np.ndarray, variables: np.ndarray, bounds: np.ndarray) -> Any:
    """Variables that no clause has are left out."""
    if not len(variables):
        raise ValueError("all its clauses are empty")
    if variables.max() > 50_000_000:
        variables = np.unique(variables, return_inverse=True)[1]
    used = np.zeros(variables.max() + 1, bool)
    used[variables] = True
    return sparse.csr_array((signs, (np.cumsum(used, dtype=np.int32) - 1)[variables], bounds))


def features(formula: Formula) -> Features:
    signs, (clauses, variables) = formula.signs, formula.signs.shape
    present = sparse.csr_array((np.ones(signs.nnz, np.float32), signs.indices, signs.indptr))
    lengths, degrees = np.diff(signs.indptr), np.ones(clauses, np.float32) @ present
    surplus, leaning = signs @ np.ones(variables, np.float32), np.ones(clauses, np.float32) @ signs
    horn, soft = surplus + lengths <= 2, np.isfinite(formula.weights)
    return {
        "variables": variables,
        "clauses": formula.stated_clauses,
        "literals": signs.nnz / clauses * formula.stated_clauses,
        "clauses_per_variable": clauses / variables,
        **{f"{name}_clauses": share(lengths == n) for n, name in enumerate(("unit", "binary", "ternary"), 1)},
        "long_clauses": share(lengths > 8),
        "horn_clauses": share(horn),
        "positive_literals": share(signs.data > 0),
        "pure_variables": share(abs(leaning) == degrees),
        "length_entropy": entropy(np.bincount(lengths)),
        "degree_entropy": entropy(np.bincount(degrees.astype(int))),
        "soft_clauses": share(soft),
        "soft_length": ratio(lengths[soft].sum(), soft.sum()),
        "distinct_weights": len(np.unique(formula.weights[soft])),
        **spread("length", lengths),
        **spread("degree", degrees),
        **spread("clause_bias", abs(surplus) / np.maximum(lengths, 1).astype(np.float32)),
        **spread("variable_bias", abs(leaning) / degrees),
        **spread("horn_degree", horn.astype(np.float32) @ present),
        **spread("weight", formula.weights[soft]),
    }


def probe(formula: Formula) -> Features:
    """Propagation and a smoothed local search, both on all variables at once, so that their order plays no part."""
    signs, (positive, negative) = formula.sample.signs.astype(float), formula.sample.polarities
    present, (clauses, variables) = positive + negative, signs.shape
    values, hard = np.zeros(variables), np.isinf(formula.sample.weights)
    for _ in range(_ROUNDS):
        satisfied = positive @ (values > 0) + negative @ (values < 0) > 0
        values += (values == 0) * np.sign((hard & ~satisfied & (present @ (values == 0) == 1)) @ signs)
    fields, unsatisfied = np.zeros(variables), []
    for _ in range(_ROUNDS):
        broken = np.exp(-(positive @ np.logaddexp(0, fields) + negative @ np.logaddexp(0, -fields)))
        fields += (broken @ signs / np.sqrt(broken**2 @ present + 1e-30)).round(6) / 2
        unsatisfied.append(share(positive @ (fields > 0) + negative @ (fields <= 0) == 0))
    # Parity constraints and gates show as several clauses over the same variables.
    scopes = present.astype(np.int64) @ np.random.default_rng(0).integers(2**40, size=variables)
    repeats, lengths = np.unique(scopes, return_counts=True)[1], np.diff(present.indptr).astype(np.int64)
    sizes = np.bincount(lengths)
    short = present[
        lengths <= np.searchsorted(np.cumsum(sizes * np.arange(len(sizes)) ** 2), _MOST_PAIRS) - 1
    ]
    neighbours = sparse.csr_array(short.T @ short)
    parts = np.bincount(connected_components(neighbours, directed=False)[1])
    return {
        "propagated_variables": share(values),
        "propagated_clauses": share(satisfied),
        "unsatisfied_at_first": unsatisfied[0],
        "unsatisfied_at_best": min(unsatisfied),
        "shared_scopes": repeats[repeats > 1].sum() / clauses,
        "largest_shared_scope": repeats.max(),
        "repeated_pairs": ratio(
            neighbours.sum() - short.nnz, neighbours.nnz - np.count_nonzero(neighbours.diagonal())
        ),
        "components": len(parts),
        "largest_component": parts.max() / variables,
        **spread("neighbours", np.diff(neighbours.indptr)),
    }


def graph(formula: Formula) -> Graph:
    """A literal is linked by whether its sign is its variable's commoner one, so negation changes nothing."""
    signs, weights = formula.sample.signs, formula.sample.weights
    (clauses, variables), soft = signs.shape, np.isfinite(weights)
    leaning, degrees = np.ones(clauses) @ signs, np.bincount(signs.indices)
    rows, agrees = (
        np.repeat(np.arange(clauses), np.diff(signs.indptr)),
        signs.data * np.sign(leaning)[signs.indices],
    )
    nodes = side_by_side([abs(leaning) / degrees], [soft, np.log1p(np.where(soft, weights, 0)) / 4])
    relations = [
        linked(len(nodes), variables + rows[agrees == x], signs.indices[agrees == x]) for x in (1, -1, 0)
    ]
    return Graph(nodes, relations, columns=variables)


FORMAT = Format(
    "cnf", (".cnf", ".wcnf"), read, features, probe, graph, signature=rb"^\s*p\s+w?cnf\s|^h( -?\d+)+ 0\s*$"
)
