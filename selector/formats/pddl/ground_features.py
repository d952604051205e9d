"""Features of the ground task, which mean the same in every domain: its relaxation, variables and first states."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from selector.formats.format import Features, ratio, share
from selector.formats.graph import Graph, linked
from selector.formats.pddl.grounding import Grounder, GroundTask, Ungroundable
from selector.formats.pddl.invariants import variables
from selector.formats.pddl.task import Task

SYMMETRY_ROUNDS = 30
_SEARCH_CELLS = 3_000_000
_RELAXATION_CELLS = 300_000_000
_NAMES = """
ground_actions ground_effects ground_axioms facts actions_per_fact reachable_share ground_needs ground_adds
ground_deletes zero_cost_actions layers h_max h_add h_add_over_h_max h_add_per_goal open_goals goals_deletable
goal_achievers facts_never_added facts_never_deleted invertible_actions relevant_facts variables
variable_size_max binary_variables state_bits goals_per_variable variables_changed variables_read
causal_density causal_degree causal_hub causal_largest_cycle causal_roots causal_leaves star_leaves branching
search_depth search_growth search_new_states search_dead_ends search_log_states symmetric_facts
symmetry_per_fact symmetric_goals consuming_actions values_in_cycles
"""


def probe(task: Task) -> Features:
    """All are missing for a task that is too large to ground."""
    found = dict.fromkeys(_NAMES.split(), np.nan)
    try:
        ground = Grounder(task).ground()
        depths, costs, usable = _relaxed(ground)
    except Ungroundable:
        return found
    reached = np.isfinite(depths)
    sorts = np.array([rule.sort for rule in task.rules], str)[ground.schemas[usable]]
    if not reached.any() or not (actions := sorts == "action").any():
        return found
    needs, forbids, adds, deletes = (part[usable][:, reached] for part in ground.parts.values())
    init, goal, depths, costs = ground.init[reached], ground.goal[reached], depths[reached], costs[reached]
    free = np.array([rule.cost == 0 for rule in task.rules])[ground.schemas[usable]]
    # An action is undone by one that adds what it deletes, and deletes what it adds.
    changes = (adds - deletes).astype(np.int64) @ np.random.default_rng(0).integers(2**40, size=len(init))
    h_max, h_add, achievers = depths[goal].max(initial=0), costs[goal].sum(), adds.sum(axis=0)
    found |= {
        "ground_actions": actions.sum(),
        "ground_effects": (sorts == "effect").sum(),
        "ground_axioms": (sorts == "axiom").sum(),
        "facts": len(init),
        "actions_per_fact": actions.sum() / len(init),
        "reachable_share": share(usable),
        "ground_needs": needs.nnz / len(sorts),
        "ground_adds": adds.nnz / len(sorts),
        "ground_deletes": deletes.nnz / len(sorts),
        "zero_cost_actions": share(free[actions]) * bool(task.uses["metric"]),
        "layers": depths.max(),
        "h_max": h_max,
        "h_add": h_add,
        "h_add_over_h_max": ratio(h_add, h_max),
        "h_add_per_goal": ratio(h_add, (goal & ~init).sum()),
        "open_goals": (goal & ~init).sum(),
        "goals_deletable": share(deletes.sum(axis=0)[goal]),
        "goal_achievers": ratio(achievers[goal].sum(), goal.sum()),
        "facts_never_added": share(achievers == 0),
        "facts_never_deleted": share(deletes.sum(axis=0) == 0),
        "invertible_actions": share(np.isin(-changes, changes)),
        "relevant_facts": share(relevant := _relevant(needs + forbids, adds, goal)),
    }
    found["consuming_actions"] = share(deletes @ (achievers == 0))
    # Planners drop what no goal depends on. Where goals were relaxed away, that can't be told.
    kept = relevant if goal.any() and not (sorts == "axiom").any() else np.ones(len(goal), bool)
    owners = np.unique(variables(task, ground, reached)[kept], return_inverse=True)[1]
    useful = (adds + deletes) @ kept > 0
    reads, added, deleted = (part[useful][:, kept] for part in (needs + forbids, adds, deletes))
    found |= _causal(owners, reads, added, deleted, goal[kept])
    found |= _symmetry((reads, added, deleted), goal[kept])
    return found | _searched(needs[actions], forbids[actions], adds[actions], deletes[actions], init)


def _relaxed(ground: GroundTask) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Without deletes: each fact's first layer, its additive cost on arrival, and the rules that ever apply."""
    needs, adds = ground.parts["needs"], ground.parts["adds"]
    depths, costs = np.where(ground.init, 0, np.inf), np.zeros(len(ground.init))
    lacking, usable, fresh = np.diff(needs.indptr), np.zeros(needs.shape[0], bool), ground.init
    for layer in range(1, _RELAXATION_CELLS // (needs.nnz + 10_000)):
        lacking = lacking - needs @ fresh.astype(np.float32)
        if not len(ready := np.flatnonzero((lacking == 0) & ~usable)):
            return depths, costs, usable
        usable[ready], added, offers = True, adds[ready], np.full(len(costs), np.inf)
        np.minimum.at(offers, added.indices, np.repeat(needs[ready] @ costs + 1, np.diff(added.indptr)))
        fresh = np.isfinite(offers) & np.isinf(depths)
        depths[fresh], costs[fresh] = layer, np.minimum(offers[fresh], 1e12)
    raise Ungroundable


def _relevant(reads: Any, adds: Any, goal: np.ndarray) -> np.ndarray:
    relevant = goal
    for _ in range(100):
        if (wider := relevant | ((adds @ relevant > 0) @ reads > 0)).sum() == relevant.sum():
            break
        relevant = wider
    return relevant


def _symmetry(parts: tuple[Any, ...], goal: np.ndarray) -> Features:
    """Of the kind that pruning uses, which keeps the goal but may move the initial state."""
    rules, facts = parts[0].shape
    nodes = np.r_[1 + goal, np.zeros(rules)][:, None]
    relations = [linked(len(nodes), facts + part.tocoo().row, part.tocoo().col) for part in parts]
    colours = Graph(nodes, relations).refined(SYMMETRY_ROUNDS)[:facts]
    _, classes, sizes = np.unique(colours, return_inverse=True, return_counts=True)
    return {
        "symmetric_facts": share(sizes[classes] > 1),
        "symmetry_per_fact": np.log(sizes[classes]).mean(),
        "symmetric_goals": ratio(np.log(sizes[classes[goal]]).sum(), goal.sum()),
    }


def _causal(owners: np.ndarray, reads: Any, adds: Any, deletes: Any, goal: np.ndarray) -> Features:
    sizes, writes = np.bincount(owners), adds + deletes
    loops = connected_components(deletes.T @ adds, connection="strong")[1]
    toggled = (sizes[owners] == 1) & (adds.sum(axis=0) > 0) & (deletes.sum(axis=0) > 0)
    count, members = (
        len(sizes),
        sparse.csr_array((np.ones(len(owners), bool), (np.arange(len(owners)), owners))),
    )
    reads, writes = (sparse.csr_array(x @ members, dtype=bool) for x in (reads, writes))
    arcs = sparse.csr_array((reads + writes).T @ writes) > sparse.eye_array(count, dtype=bool, format="csr")
    degrees, cycles = (arcs + arcs.T).sum(axis=0), connected_components(arcs, connection="strong")[1]
    rim = (
        degrees < max(degrees.max(), 1) / 2
    )  # decoupled search gains where these fall apart without the hubs
    return {
        "variables": count,
        "values_in_cycles": share(toggled | (np.bincount(loops)[loops] > 1)),
        "variable_size_max": sizes.max(),
        "binary_variables": share(sizes == 1),
        "state_bits": np.log2(np.maximum(sizes, 2)).sum(),
        "goals_per_variable": goal.sum() / count,
        "variables_changed": ratio(writes.nnz, writes.shape[0]),
        "variables_read": ratio((reads > writes).nnz, writes.shape[0]),
        "causal_density": arcs.nnz / count**2,
        "causal_degree": degrees.mean(),
        "causal_hub": degrees.max() / count,
        "causal_largest_cycle": np.bincount(cycles).max() / count,
        "causal_roots": share(arcs.sum(axis=0) == 0),
        "causal_leaves": share(arcs.sum(axis=1) == 0),
        "star_leaves": connected_components(arcs[rim][:, rim], directed=False)[0] / count,
    }


def _searched(needs: Any, forbids: Any, adds: Any, deletes: Any, init: np.ndarray) -> Features:
    """Breadth first, by whole layers, so that no order matters. Conditional effects and axioms are left out."""
    salts, wanted = np.random.default_rng(0).integers(2**62, size=len(init)), np.diff(needs.indptr)[:, None]
    states, seen, conditions = init[None], init[None] @ salts, needs - forbids
    layers, generated, stuck, expanded, spent = [1], 0, 0, 0, 0
    while len(states) and len(layers) <= 30:
        if (spent := spent + len(states) * len(wanted)) > _SEARCH_CELLS:
            break
        actions, parents = np.nonzero(conditions @ states.T.astype(np.float32) == wanted)
        expanded, stuck = expanded + len(states), stuck + len(states) - len(np.unique(parents))
        generated += len(actions)
        if (spent := spent + len(actions) * len(init)) > _SEARCH_CELLS:
            break
        states = states[parents]
        states[deletes[actions].nonzero()], states[adds[actions].nonzero()] = False, True
        keys, firsts = np.unique(states @ salts, return_index=True)
        states, seen = states[firsts[~np.isin(keys, seen)]], np.union1d(seen, keys)
        layers.append(len(states))
    branching, growth = ratio(generated, expanded), layers[-1] / layers[-2] if len(layers) > 1 else np.nan
    return {
        "branching": branching,
        "search_depth": len(layers) - 1,
        "search_growth": growth,
        "search_new_states": ratio(growth, branching),
        "search_dead_ends": ratio(stuck, expanded),
        "search_log_states": np.log(len(seen)),
    }
