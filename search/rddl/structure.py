"""What reads what in a model. It comes from the model's expressions alone: no step is simulated."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import cast

import numpy as np
from scipy import sparse

from selector.search.rddl.constraints import Constraints
from selector.search.rddl.counting import count_actions
from selector.search.rddl.distribution import Random, parts
from selector.search.rddl.expression import Expr, Node, nodes_under, terms
from selector.search.rddl.model import Mdp
from selector.search.rddl.teamwork import lone_effects


@dataclass(frozen=True, eq=False)
class Structure:
    """In each matrix the columns are the atoms and then the state fluents, and a 1 means that the row reads one.

    Counts of actions are log10 estimates for the initial state: as it is, and if every atom's own
    preconditions held. `usage` is the share of the latter actions that have each atom.
    """

    transitions: sparse.csr_array
    rewards: sparse.csr_array  # a row for each term of the sum
    guards: sparse.csr_array  # a row for each atom
    constraints: sparse.csr_array  # a row for each one on several atoms
    log_actions: float
    log_unguarded_actions: float
    usage: np.ndarray
    joint_links: int  # from an atom to a transition or a term of the reward that it can't change alone
    random_fluents: int
    horizon: int

    @property
    def atoms(self) -> int:
        return self.guards.shape[0]

    @property
    def fluents(self) -> int:
        return self.transitions.shape[0]


def structure_of(model: Mdp) -> Structure:
    algebra, constraints, atoms = model.algebra, Constraints(model), len(model.atoms)
    transitions = [parts([value]) for value in model.transitions]
    rewards = [[term] for _, term in terms(model.reward) if isinstance(term, Node)]
    guards = [[guard] for guard in constraints.guards]
    shared = [
        [row.bound, *(algebra.leaf("action", atom) for atom in row.weights)] for row in constraints.rows
    ]
    shared += [[other] for other in constraints.others]
    draws = [parts([draw.distribution]) for draw in model.draws]
    masks: dict[Expr, int] = {}

    def mask(roots: Iterable[Expr], among: dict[Expr, int] = masks) -> int:
        return reduce(or_, (among.get(root, 0) for root in roots), 0)

    readers: list[Iterable[Expr]] = [*transitions, *rewards, *guards, *shared, *draws]
    for node in nodes_under(root for row in readers for root in row):
        if node.op in ("action", "state"):
            masks[node] = 1 << (node.index + atoms * (node.op == "state"))
        else:
            masks[node] = mask(draws[node.index - len(model.fluents)] if node.op == "draw" else node.args)

    effects: list[Iterable[Expr]] = [*transitions, *rewards]
    any_atom = (1 << atoms) - 1
    read = {node: bits & any_atom for node, bits in masks.items()}
    lone = lone_effects(algebra, nodes_under(root for row in effects for root in row), read)

    initial: dict[Node, Expr] = {algebra.leaf("state", at): value for at, value in enumerate(model.initial)}
    allowed = np.array([algebra.substitute(guard, initial) != 0 for guard in constraints.guards], bool)
    rows = [(row.weights, cast(float, algebra.substitute(row.bound, initial))) for row in constraints.rows]
    log_unguarded_actions, usage = count_actions(np.ones(atoms, bool), rows)
    log_actions = count_actions(allowed, rows)[0]
    width = atoms + len(model.fluents)
    return Structure(
        transitions=_matrix(map(mask, transitions), width),
        rewards=_matrix(map(mask, rewards), width),
        guards=_matrix(map(mask, guards), width),
        constraints=_matrix(map(mask, shared), width),
        log_actions=log_actions,
        log_unguarded_actions=max(log_unguarded_actions, log_actions),
        usage=usage,
        joint_links=sum((mask(row, read) & ~mask(row, lone)).bit_count() for row in effects),
        random_fluents=sum(isinstance(value, Random) for value in model.transitions) + len(draws),
        horizon=model.horizon,
    )


def _matrix(masks: Iterable[int], width: int) -> sparse.csr_array:
    packed = (np.frombuffer(mask.to_bytes(width // 8 + 1, "little"), np.uint8) for mask in masks)
    rows = [np.flatnonzero(np.unpackbits(row, bitorder="little")) for row in packed]
    columns, ends = np.concatenate([np.empty(0, int), *rows]), np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns)), columns, ends), (len(rows), width))
