"""When an action atom can still change the state: taking a course that is passed, for one, cannot."""

from selector.search.rddl.distribution import outcomes_of, parts
from selector.search.rddl.expression import Expr, Node, is_boolean, leaves
from selector.search.rddl.model import Mdp

MOST_ATOMS_IN_A_CPF = 4  # each costs a rewriting of it


def _settled_value(model: Mdp, fluent: int, atom: int) -> int | None:
    """A value of the boolean fluent at which its cpf no longer depends on the atom."""
    algebra = model.algebra
    leaf = algebra.leaf("state", fluent)

    def rewritten(value: int, taken: int) -> list[Expr]:
        known: dict[Node, Expr] = {leaf: value, algebra.leaf("action", atom): taken}
        outcomes = outcomes_of(model.transitions[fluent]).items()
        return [algebra.substitute(x, known) for outcome in outcomes for x in outcome]

    values = (1, 0) if is_boolean(leaf) else ()
    return next((value for value in values if rewritten(value, 0) == rewritten(value, 1)), None)


def useful_when(model: Mdp, examined: list[int]) -> list[Expr]:
    """For each atom, a condition without which it changes no fluent. True if none is found or looked for."""
    algebra = model.algebra
    conditions: list[Expr] = [True] * len(model.atoms)
    if not examined:
        return conditions
    for atom in examined:
        conditions[atom] = False
    for atom in leaves(parts(draw.distribution for draw in model.draws), "action"):
        conditions[atom] = True
    for fluent, transition in enumerate(model.transitions):
        atoms, leaf = leaves(parts([transition]), "action"), algebra.leaf("state", fluent)
        for atom in atoms:
            simple = conditions[atom] != 1 and len(atoms) <= MOST_ATOMS_IN_A_CPF
            settled = _settled_value(model, fluent, atom) if simple else None
            unsettled = True if settled is None else algebra.negate(leaf) if settled else leaf
            conditions[atom] = algebra.any((conditions[atom], unsettled))
    return conditions
