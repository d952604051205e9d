"""Time-bounded A*: one A* search from the start, a slice of it before each move. Plain A* is one slice."""

from typing import Any, NamedTuple

import numpy as np

from selector.search.grid.grid import DX, DY
from selector.search.jit import kernel
from selector.search.realtime import heap
from selector.search.realtime.agent import Agent
from selector.search.realtime.inlining import inlined
from selector.search.realtime.single_moves import charge, step_cost, take_step
from selector.search.realtime.state import NEVER, STUCK, WALKING, Knowledge, Rule
from selector.search.realtime.step import initial_h
from selector.search.realtime.tasks import keep_busy

_TRACE_STEPS_PER_EXPANSION = 10
_WORK_PER_CALL = 1 << 20  # expansions and trace steps, after which Python may interrupt
_CLOSED = 2**32 - 1  # as a place in the heap

# One for each slot, and valid only while `search` is the present one's number, so nothing is ever cleared.
_NODE = np.dtype(
    [
        ("g", np.float64),
        *((name, np.uint32) for name in ("search", "place", "depth")),
        ("direction", np.uint8),
    ],
    align=True,
)
_PROGRESS = np.dtype(
    [
        *((name, np.int64) for name in ("search", "start", "goal", "waiting", "last_direction")),
        *((name, np.int64) for name in ("traced_to", "new_end", "followed", "first", "end")),
        *((name, np.float64) for name in ("new_g", "followed_g")),
        *((name, np.bool_) for name in ("begun", "tracing", "finished")),
    ],
    align=True,
)


class TimeBoundedSearch(NamedTuple):
    """`paths` holds slots by depth: the row `followed` from `first` to `end`, and the other as it is traced."""

    expansions: int
    trace_steps: int
    late_trace_steps: int  # once the goal is found, and nothing is left to expand
    commits: bool
    nodes: np.ndarray
    frontier: np.ndarray
    paths: np.ndarray
    progress: np.ndarray

    def drop_plan(self) -> None:
        self.progress["begun"] = False


def shares(agent: Agent) -> tuple[int, int, int]:
    """A move's expansions, its trace steps, and its trace steps once the goal is found."""
    if agent.base == "astar":
        return NEVER, NEVER, NEVER
    expansions = agent.lookahead if agent.trace else max(agent.lookahead * 9 // 10, 1)
    trace_steps = agent.trace or max(agent.lookahead - expansions, 1) * _TRACE_STEPS_PER_EXPANSION
    late = max(trace_steps, agent.lookahead * _TRACE_STEPS_PER_EXPANSION)
    return expansions, trace_steps, late


def blank_search(agent: Agent, slots: int) -> TimeBoundedSearch:
    return TimeBoundedSearch(
        *shares(agent),
        agent.commit,
        np.zeros(slots, _NODE),
        np.zeros(slots, heap.ENTRY),
        np.zeros((2, slots), np.uint32),
        np.zeros(1, _PROGRESS),
    )


@inlined
def _begin(walkers: Any, stride: int, search: TimeBoundedSearch) -> None:
    progress, start = search.progress[0], walkers.slot[0]
    progress.search += 1
    progress.start, progress.goal = start, start - int(walkers.dy[0]) * stride - int(walkers.dx[0])
    progress.waiting, progress.first, progress.end, progress.followed_g = 1, 0, 0, 0.0
    progress.begun, progress.tracing, progress.finished = True, False, False
    root = search.nodes[start]
    root.g, root.search, root.depth = 0.0, progress.search, 0
    heap.insert(search.frontier, search.nodes, 0, 0.0, heap.tag_of(start, 0))


@inlined
def _expand(
    walkers: Any,
    rule: Rule,
    moves: np.ndarray,
    costs: np.ndarray,
    stride: int,
    search: TimeBoundedSearch,
    budget: int,
) -> int:
    """Go on with A* until the budget is spent, the goal is next or nothing is left. Counts the expansions."""
    nodes, frontier, progress = search.nodes, search.frontier, search.progress[0]
    map_stride, lean_x, lean_y = walkers.map_stride[0], walkers.lean_x[0], walkers.lean_y[0]
    goal_y, goal_x = divmod(progress.goal, stride)
    goal_cell = walkers.cell[0] - int(walkers.dy[0]) * map_stride - int(walkers.dx[0])
    waiting, spent = progress.waiting, 0
    while waiting > 0 and spent < budget and heap.first(frontier) != progress.goal:
        slot = heap.first(frontier)
        waiting -= 1
        heap.remove_first(frontier, nodes, waiting)
        spent += 1
        node = nodes[slot]
        node.place = _CLOSED
        row = np.int64(slot // np.uint32(stride))
        dx, dy = slot - row * stride - goal_x, row - goal_y
        cell = goal_cell + dy * map_stride + dx
        move_bits, depth = moves[np.uintp(cell)], node.depth + 1
        for direction in range(8):
            if not move_bits >> direction & 1:
                continue
            other = slot + DY[direction] * stride + DX[direction]
            child = nodes[np.uintp(other)]
            g = node.g + step_cost(costs, cell, cell + DY[direction] * map_stride + DX[direction], direction)
            is_new = child.search != progress.search
            if (not is_new) & ((child.place == _CLOSED) | (g >= child.g)):
                continue
            child.g, child.search, child.depth, child.direction = g, progress.search, depth, direction
            h = initial_h(
                float(dx + DX[direction]), float(dy + DY[direction]), lean_x, lean_y, rule.diagonal_extra
            )
            key, tag = g + np.rint(h * rule.weight), heap.tag_of(other, depth)
            if is_new:
                heap.insert(frontier, nodes, waiting, key, tag)
                waiting += 1
            else:
                heap.promote(frontier, nodes, child.place, key, tag)
    progress.waiting = waiting
    return spent


@inlined
def _trace(here: int, stride: int, search: TimeBoundedSearch, budget: int) -> int:
    """Trace the best open cell's path back to the walker or the start, and then follow it. Counts the steps."""
    nodes, progress = search.nodes, search.progress[0]
    path = search.paths[1 - progress.followed]
    if not progress.tracing:
        best = heap.first(search.frontier)
        progress.traced_to, progress.new_end, progress.new_g = best, nodes[best].depth, nodes[best].g
        path[progress.new_end] = best
    slot, spent = progress.traced_to, 0
    while slot != here and slot != progress.start and spent < budget:
        node = nodes[np.uintp(slot)]
        slot -= DY[node.direction] * stride + DX[node.direction]
        path[np.uintp(node.depth - 1)] = slot
        spent += 1
    progress.traced_to, progress.tracing = slot, slot != here and slot != progress.start
    if not progress.tracing:
        progress.finished = path[progress.new_end] == progress.goal
        used_up = search.paths[progress.followed, progress.end] == here
        if progress.finished or used_up or not search.commits or progress.new_g >= progress.followed_g:
            progress.followed, progress.followed_g = 1 - progress.followed, progress.new_g
            progress.first, progress.end = nodes[slot].depth, progress.new_end
    return spent


@inlined
def _direction(here: int, stride: int, search: TimeBoundedSearch) -> int:
    """Along the path, or else back towards the start. A walker must move, so at the start it turns round."""
    node, progress = search.nodes[here], search.progress[0]
    path = search.paths[progress.followed]
    if progress.first <= node.depth < progress.end and path[node.depth] == here:
        for direction in range(8):
            if here + DY[direction] * stride + DX[direction] == path[node.depth + 1]:
                return direction
    return (progress.last_direction if here == progress.start else node.direction) ^ 4


@kernel
def advance_time_bounded(
    walker_records: np.ndarray,
    rule: Rule,
    moves: np.ndarray,
    costs: np.ndarray,
    knowledge: Knowledge,
    seen: np.ndarray,
    tasks: np.ndarray,
    rounds: int,
    trail: np.ndarray,
    search: TimeBoundedSearch,
) -> bool:
    """Move the one walker `rounds` times, or without a trail until it has worked a while. False once all is done."""
    walkers: Any = walker_records[0]
    progress, stride, work = search.progress[0], knowledge.stride, 0
    for index in range(rounds):
        if walkers.outcome[0] != WALKING:
            progress.begun = False
            if not keep_busy(walkers, 0, rule, knowledge, seen, tasks):
                return False
        budget, spent = search.expansions, 0
        if not progress.begun:
            _begin(walkers, stride, search)
            budget = min(budget, search.trace_steps)  # so that there is a path for the first move
        if not progress.finished:
            spent = _expand(walkers, rule, moves, costs, stride, search, budget)
        if progress.waiting == 0:
            walkers.outcome[0] = STUCK
        else:
            if not progress.finished:
                work += _trace(
                    walkers.slot[0], stride, search, search.trace_steps if spent else search.late_trace_steps
                )
            progress.last_direction = _direction(walkers.slot[0], stride, search)
            take_step(walkers, progress.last_direction, stride, costs, seen)
        charge(walkers, spent)
        work += spent
        if index < len(trail):
            trail[index] = walkers.cell[0]
        elif work > _WORK_PER_CALL:
            break
    return True
