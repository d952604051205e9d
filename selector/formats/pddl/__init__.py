"""PDDL tasks: counts of the text, the objects' symmetry, and the graph of objects, atoms and rules."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp

from selector.formats.format import Features, Format, ratio, share, spread
from selector.formats.graph import Graph, linked, side_by_side
from selector.formats.pddl.ground_features import SYMMETRY_ROUNDS, probe
from selector.formats.pddl.grounding import Grounder
from selector.formats.pddl.task import Atom, Task, read

_CONSTRUCTS = (
    "metric",
    "when_effect",
    "forall_effect",
    "forall",
    "exists",
    "disjunction",
    "numeric",
    "durative",
)


def features(task: Task) -> Features:
    actions, grounder = [rule for rule in task.rules if rule.sort == "action"], Grounder(task)
    sizes = np.array([grounder.log_size(rule) for rule in actions])
    fluent = sum(atom[0] in task.fluents for atom in task.init)
    costs = np.array(
        [x for r in actions for x in (task.numbers.get(r.cost, ()) if isinstance(r.cost, str) else [r.cost])]
    )
    costs = costs if task.uses["metric"] and len(costs) else np.ones(1)
    deleted, added = (
        {x[0] for rule in task.rules for x in getattr(rule, part)} for part in ("deletes", "adds")
    )
    found = {
        "objects": len(task.objects),
        "types": len(task.members),
        "predicates": len(task.arities),
        "static_predicates": ratio(len(set(task.arities) - task.fluents), len(task.arities)),
        "one_way_predicates": ratio(len(deleted ^ added), len(task.fluents)),
        "arity_mean": ratio(sum(task.arities.values()), len(task.arities)),
        "arity_max": max(task.arities.values(), default=0),
        "actions": len(actions),
        "axioms": sum(rule.sort == "axiom" for rule in task.rules),
        "negative_conditions": share([any(x[0] in task.fluents for x in r.forbids) for r in task.rules]),
        "equalities": share([any(x[0] == "=" for x in r.needs + r.forbids) for r in task.rules]),
        "static_atoms": len(task.init) - fluent,
        "fluent_atoms": fluent,
        "numbers": sum(map(len, task.numbers.values())),
        "goals": len(task.goal.needs) + len(task.goal.forbids),
        "goal_predicates": len({atom[0] for atom in task.goal.needs}),
        "goals_true": share([atom in task.init for atom in task.goal.needs]),
        "goals_per_object": ratio(len(task.goal.needs), len(task.objects)),
        "atoms_per_object": ratio(len(task.init), len(task.objects)),
        "log_ground_actions": logsumexp([0, *sizes]),
        "cost_zero": share(costs == 0),
        "cost_values": len(np.unique(costs)),
        "cost_range": np.log1p(ratio(costs.max(), costs[costs > 0].min(initial=np.inf))),
        **{f"uses_{name}": task.uses[name] for name in _CONSTRUCTS},
        **spread("log_groundings", sizes),
        **spread("type_size", np.array(list(Counter(task.objects.values()).values()))),
    }
    for part in ("parameters", "needs", "adds", "deletes"):
        lengths = [len(getattr(rule, part)) for rule in actions]
        found |= {f"{part}_mean": ratio(sum(lengths), len(lengths)), f"{part}_max": max(lengths, default=0)}
    constants = {x for r in task.rules for atom in r.needs + r.forbids + r.adds + r.deletes for x in atom[1:]}
    colours = graph(task).refined(SYMMETRY_ROUNDS)[: len(task.objects)]
    alike = np.unique(colours[[x not in constants for x in task.objects]], return_counts=True)[1]
    return found | {
        "symmetric_objects": ratio(alike[alike > 1].sum(), len(task.objects)),
        "symmetric_largest": alike.max(initial=0),
        "symmetry_log_size": gammaln(alike + 1).sum(),
    }


def graph(task: Task) -> Graph:
    """Objects, the atoms of the start and the goal, predicates and types, and rules."""
    goals = {atom for atom in task.goal.needs if atom[0] != "=" and all(x in task.objects for x in atom[1:])}
    atoms: list[Atom] = list(task.init | goals)
    symbols: list[Any] = [*task.arities, *(("type", name) for name in task.members)]
    objects = {name: number for number, name in enumerate(task.objects)}
    symbol = {name: len(objects) + len(atoms) + number for number, name in enumerate(symbols)}
    first_rule = len(objects) + len(atoms) + len(symbols)
    # Arguments, each weighted by its place; instances of a symbol; conditions; and effects.
    edges: list[list[tuple[int, int, float]]] = [[], [], [], []]
    for number, (name, *terms) in enumerate(atoms, len(objects)):
        edges[0] += [(number, objects[term], 1 / place) for place, term in enumerate(terms, 1)]
        edges[1].append((number, symbol[name], 1))
    edges[1] += [
        (objects[x], symbol["type", kind], 1) for kind, members in task.members.items() for x in members
    ]
    for number, rule in enumerate(task.rules, first_rule):
        edges[1] += [
            (number, symbol["type", k], 1) for x in rule.parameters.values() for k in x if k in task.members
        ]
        for relation, weight, part in (
            (2, 1, rule.needs),
            (2, 0.5, rule.forbids),
            (3, 1, rule.adds),
            (0, 1, rule.deletes),
        ):
            edges[relation] += [(number, symbol[x[0]], weight) for x in part if x[0] != "="]
    nodes = side_by_side(
        [np.ones(len(objects))],
        [[x in task.init for x in atoms], [x in goals for x in atoms], [x[0] in task.fluents for x in atoms]],
        [[1 + task.arities.get(x, -2) for x in symbols], [x in task.fluents for x in symbols]],
        [
            [1 + len(rule.parameters) / 4 for rule in task.rules],
            [rule.sort == "effect" for rule in task.rules],
            [rule.sort == "axiom" for rule in task.rules],
            [-1 if isinstance(rule.cost, str) else np.log1p(abs(rule.cost)) / 4 for rule in task.rules],
        ],
    )
    return Graph(nodes, [linked(len(nodes), *np.array(each).reshape(-1, 3).T) for each in edges])


FORMAT = Format(
    "pddl", (".pddl",), read, features, probe, graph, signature=rb"(?i)\(\s*define\s*\(\s*problem\s"
)
