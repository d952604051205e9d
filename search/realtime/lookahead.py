"""LSS-LRTA*: look ahead with a bounded A*, learn over what it expanded, and walk to the best frontier cell."""

from typing import Any, NamedTuple

import numpy as np

from selector.search.grid.grid import DIRECTIONS, DX, DY
from selector.search.jit import kernel
from selector.search.realtime import heap
from selector.search.realtime.agent import Agent
from selector.search.realtime.inlining import inlined
from selector.search.realtime.ring import is_one_arc, with_corners
from selector.search.realtime.simd import lesser
from selector.search.realtime.single_moves import charge, step_cost, take_step
from selector.search.realtime.state import BY_LEARNING, STUCK, WALKING, Knowledge, Rule
from selector.search.realtime.step import amplify, initial_h, stop_circling, worry
from selector.search.realtime.tasks import keep_busy

_NODE = np.dtype(
    [
        *((name, np.float64) for name in ("dx", "dy", "g", "h", "backed_up")),
        ("cell", np.int64),
        *((name, np.uint32) for name in ("slot", "parent", "depth", "place")),
        ("direction", np.uint8),
        *((name, np.bool_) for name in ("expanded", "stale")),
    ],
    align=True,
)
# An expanded node, and by direction its neighbours and the weighted costs of the moves to them.
_EXPANSION = np.dtype(
    [("costs", np.float64, (8,)), ("around", np.uint32, (8,)), ("node", np.uint32)], align=True
)
_NOWHERE, _ROOT = 0, 1  # nodes; the first stands for any neighbour that can't be reached


class SearchSpace(NamedTuple):
    """`node_at` gives a slot's node during a lookahead. `plan` is a count, then moves from last to first."""

    order: np.ndarray
    nodes: np.ndarray
    expansions: np.ndarray
    frontier: np.ndarray
    node_at: np.ndarray
    plan: np.ndarray

    def drop_plan(self) -> None:
        self.plan[0] = 0


def blank_search_space(agent: Agent, slots: int) -> SearchSpace:
    nodes = np.zeros(8 * agent.lookahead + 2, _NODE)
    nodes["backed_up"][_NOWHERE] = np.inf
    return SearchSpace(
        np.array([DIRECTIONS.index(name) for name in agent.ties], np.uint8),
        nodes,
        np.zeros(agent.lookahead, _EXPANSION),
        np.zeros(len(nodes), heap.ENTRY),
        np.zeros(slots, np.uint32),
        np.zeros(agent.lookahead + 2, np.int64),
    )


@inlined
def _expand(
    walkers: Any, rule: Rule, moves: np.ndarray, costs: np.ndarray, knowledge: Knowledge, space: SearchSpace
) -> tuple[int, int]:
    """Run A* from the walker until the budget is spent or the goal is next. Counts nodes and expansions."""
    nodes, frontier, lean_x, lean_y = space.nodes, space.frontier, walkers.lean_x[0], walkers.lean_y[0]
    root, map_stride = nodes[_ROOT], walkers.map_stride[0]
    root.slot, root.cell, root.dx, root.dy = walkers.slot[0], walkers.cell[0], walkers.dx[0], walkers.dy[0]
    root.g, root.depth = 0.0, 0
    root.h = initial_h(root.dx, root.dy, lean_x, lean_y, rule.diagonal_extra) + knowledge.learned[root.slot]
    space.node_at[root.slot] = _ROOT
    heap.insert(frontier, nodes, 0, root.h, heap.tag_of(_ROOT, 0))
    count, waiting, spent = _ROOT + 1, 1, 0
    while waiting > 0 and spent < len(space.expansions):
        index = heap.first(frontier)
        node = nodes[index]
        if node.dx == 0.0 and node.dy == 0.0:
            break
        waiting -= 1
        heap.remove_first(frontier, nodes, waiting)
        expansion = space.expansions[spent]
        spent += 1
        expansion.node, node.expanded, node.stale, node.backed_up = index, True, True, np.inf
        move_bits, g, depth = moves[np.uintp(node.cell)], node.g, node.depth + 1
        for turn in range(8):
            direction = space.order[turn]
            slot = np.uintp(node.slot + DY[direction] * knowledge.stride + DX[direction])
            learned = knowledge.learned[slot]
            if not ((move_bits >> direction & 1 == 1) & (learned >= 0.0)):
                expansion.around[direction] = _NOWHERE
                continue
            cell = node.cell + DY[direction] * map_stride + DX[direction]
            cost = step_cost(costs, node.cell, cell, direction)
            other = space.node_at[slot]
            is_new = other == _NOWHERE
            if is_new:
                space.node_at[slot] = other = np.uint32(count)
                count += 1
            expansion.around[direction], expansion.costs[direction] = other, cost * rule.cost_weight
            child = nodes[other]
            if is_new:
                child.slot, child.cell, child.expanded = slot, cell, False
                child.dx, child.dy = node.dx + DX[direction], node.dy + DY[direction]
                child.h = initial_h(child.dx, child.dy, lean_x, lean_y, rule.diagonal_extra) + learned
                child.backed_up = child.h
            elif child.expanded | (g + cost >= child.g):
                continue
            child.g, child.depth, child.parent, child.direction = g + cost, depth, index, direction
            if is_new:
                heap.insert(frontier, nodes, waiting, child.g + child.h, heap.tag_of(other, depth))
                waiting += 1
            else:
                heap.promote(frontier, nodes, child.place, child.g + child.h, heap.tag_of(other, depth))
    return count, spent


@inlined
def _back_up(spent: int, space: SearchSpace) -> None:
    """Give each expanded node its least cost to the frontier plus the heuristic there.

    Sweeps against and along the order of expansion soon settle on what Dijkstra would find, without its heap.
    """
    nodes, changed, backwards = space.nodes, True, True
    while changed:
        changed = False
        for turn in range(spent):
            expansion = space.expansions[np.uintp(spent - 1 - turn if backwards else turn)]
            node = nodes[expansion.node]
            if not node.stale:
                continue
            node.stale, least = False, np.inf
            for direction in range(8):
                least = lesser(
                    least, nodes[expansion.around[direction]].backed_up + expansion.costs[direction]
                )
            if least < node.backed_up:
                node.backed_up, changed = least, True
                for direction in range(8):
                    nodes[expansion.around[direction]].stale = True
        backwards = not backwards


@inlined
def _destination(count: int, rule: Rule, knowledge: Knowledge, space: SearchSpace) -> int:
    """The best frontier node, or the root if there is none."""
    best = _ROOT
    best_key: tuple[Any, ...] = (np.inf, np.inf, 0)
    for index in range(_ROOT + 1, count):
        node = space.nodes[np.uintp(index)]
        if not node.expanded:
            key = (
                knowledge.learned[node.slot] if rule.avoid else 0.0,
                node.g + node.h,
                -np.int64(node.depth),
            )
            if key < best_key:
                best, best_key = index, key
    return best


@inlined
def _is_expendable(walkers: Any, rule: Rule, moves: np.ndarray, knowledge: Knowledge) -> bool:
    unpruned = 0
    for direction in range(8):
        slot = walkers.slot[0] + DY[direction] * knowledge.stride + DX[direction]
        unpruned |= (knowledge.learned[slot] >= 0.0) << direction
    cell = walkers.cell[0]
    ring = np.int64(moves[cell])
    if not rule.diagonals:
        ring = with_corners(ring, moves[cell - walkers.map_stride[0]], moves[cell + walkers.map_stride[0]])
    return is_one_arc(ring & unpruned, rule.diagonals)


@inlined
def _learn(
    spent: int, walkers: Any, rule: Rule, moves: np.ndarray, knowledge: Knowledge, space: SearchSpace
) -> None:
    learned_something = False
    for turn in range(spent):
        node = space.nodes[space.expansions[turn].node]
        learned, memory = knowledge.learned[node.slot], knowledge.memory[node.slot] if rule.drive else 0.0
        was_blank = learned + memory == 0.0
        if turn == 0 and rule.drive:
            walkers.anxiety[0], memory = worry(rule, walkers.anxiety[0], memory, node.h)
        rise = max(amplify(rule, node.backed_up) + np.rint(walkers.anxiety[0]) - node.h, 0.0)
        learned += rise
        learned_something |= rise > 0.0
        if rule.drive == BY_LEARNING:
            memory += rise
        knowledge.touched[np.uintp(walkers.touched_end[0])] = node.slot
        walkers.touched_end[0] += was_blank & (learned + memory > 0.0)
        may_prune = turn == 0 and rule.prune and rise > 0.0 and walkers.anxiety[0] >= rule.prune_level
        if may_prune and _is_expendable(walkers, rule, moves, knowledge):
            learned = -learned
        knowledge.learned[node.slot] = learned
        if rule.drive:
            knowledge.memory[node.slot] = memory
    if rule.avoid:
        stop_circling(walkers, 0, learned_something)


@inlined
def _look_ahead(
    walkers: Any, rule: Rule, moves: np.ndarray, costs: np.ndarray, knowledge: Knowledge, space: SearchSpace
) -> None:
    count, spent = _expand(walkers, rule, moves, costs, knowledge, space)
    charge(walkers, spent)
    index = _destination(count, rule, knowledge, space)
    if index != _ROOT:
        _back_up(spent, space)
        _learn(spent, walkers, rule, moves, knowledge, space)
    while index != _ROOT:
        space.plan[0] += 1
        space.plan[space.plan[0]], index = space.nodes[index].direction, space.nodes[index].parent
    for index in range(_ROOT, count):
        space.node_at[space.nodes[np.uintp(index)].slot] = _NOWHERE


@kernel
def advance_with_lookahead(
    walker_records: np.ndarray,
    rule: Rule,
    moves: np.ndarray,
    costs: np.ndarray,
    knowledge: Knowledge,
    seen: np.ndarray,
    tasks: np.ndarray,
    rounds: int,
    trail: np.ndarray,
    space: SearchSpace,
) -> bool:
    """Move the one walker `rounds` times, looking ahead whenever its plan is used up. False once all is done."""
    walkers: Any = walker_records[0]
    plan = space.plan
    for index in range(rounds):
        if walkers.outcome[0] != WALKING:
            plan[0] = 0
            if not keep_busy(walkers, 0, rule, knowledge, seen, tasks):
                return False
        if plan[0] == 0:
            _look_ahead(walkers, rule, moves, costs, knowledge, space)
        if plan[0] == 0:
            walkers.outcome[0] = STUCK
        else:
            take_step(walkers, plan[plan[0]], knowledge.stride, costs, seen)
            plan[0] -= 1
        if index < len(trail):
            trail[index] = walkers.cell[0]
    return True
