"""The kernel that moves every walker, by its veer, its agent or the search that has met it."""

from typing import Any, NamedTuple

import numpy as np

from selector.search.grid.grid import DX, DY
from selector.search.jit import kernel
from selector.search.realtime.inlining import inlined
from selector.search.realtime.state import ARRIVED, CAPPED, STUCK, UNIT, WALKING, Knowledge
from selector.search.realtime.step import step
from selector.search.walking.meeting import downhill, search_on
from selector.search.walking.records import (
    RECENT_POINTS,
    RECENT_SPACING,
    TRAIL_POINTS,
    Ground,
    move_cost,
    neighbour,
    own_store,
    search_store,
)
from selector.search.walking.tiles import (
    WINDOW_CENTRE,
    WINDOW_STRIDE,
    Tiles,
    claim,
    clear_memory,
    find,
    place_in_tile,
    prefetch_around,
    read_around,
    room,
)
from selector.search.walking.veering import finishing_move, veer_move

DONE, NEEDS_TILES, NEEDS_QUEUE = range(3)
_AHEAD = 2  # walkers
_DIRECTION_OF = np.array([0, 1, 2, -1, 7, -1, 3, -1, 6, 5, 4])  # by the slot in a window


class AgentRules(NamedTuple):
    """`rules` and `ties` have a row an agent. `lane` and `window` are where `step` works on one walker at a time."""

    rules: np.ndarray
    ties: np.ndarray
    lane: np.ndarray
    window: Knowledge
    search_budget: int
    search_weight: float
    counts_revisits: bool
    costs: np.ndarray  # as the agents see them


@inlined
def open_moves(walker: Any, ground: Ground, tiles: Tiles, window: np.ndarray) -> Any:
    """A veer keeps off pruned cells too, since an agent that took over among them could be shut in."""
    allowed = np.int64(ground.moves[walker.cell])
    if walker.has_pruned:
        read_around(tiles, walker.store, walker.x, walker.y, window)
        for direction in range(8):
            if window[WINDOW_CENTRE + DY[direction] * WINDOW_STRIDE + DX[direction]] < 0.0:
                allowed &= ~(1 << direction)
    return allowed


@inlined
def begin_veer(walker: Any, heading_x: float, heading_y: float, steps: int) -> None:
    walker.from_x, walker.from_y, walker.heading_x, walker.heading_y = (
        walker.x,
        walker.y,
        heading_x,
        heading_y,
    )
    walker.veering, walker.leg_end = True, walker.steps + steps
    walker.agent_began = -1


@inlined
def hand_over(walker: Any, number: int, agent: int, rules: np.ndarray, tiles: Tiles) -> None:
    """Another agent keeps what was learned, but starts calm, and leans from where it takes over."""
    if agent != walker.agent:
        drives = rules[agent].drive, rules[walker.agent].drive
        if drives[0] != drives[1]:  # memory means something else to each
            clear_memory(tiles, own_store(number))
        walker.agent, walker.agent_began = agent, -1


@inlined
def _agent_move(walker: Any, number: int, agents: AgentRules, ground: Ground, tiles: Tiles) -> int:
    rule, lane, window = agents.rules[walker.agent], agents.lane[0], agents.window
    x, y, own = walker.x, walker.y, own_store(number)
    dx, dy, place = x - walker.goal_x, y - walker.goal_y, place_in_tile(x, y)
    if walker.agent_began < 0:
        distance = max(np.sqrt(dx**2 + dy**2), 1.0)
        walker.lean_x = np.rint(-rule.lean * UNIT * dy / distance)
        walker.lean_y = np.rint(rule.lean * UNIT * dx / distance)
        walker.agent_began, walker.anxiety, walker.idle_steps = walker.steps, 0.0, 0
    read_around(tiles, walker.store, x, y, window.learned)
    index = find(tiles, own, x, y)
    learned, memory = window.learned[WINDOW_CENTRE], tiles.pool[index].memory[place]
    window.memory[WINDOW_CENTRE] = memory
    lane.cell[0], lane.map_stride[0], lane.slot[0] = walker.cell, ground.stride, WINDOW_CENTRE
    lane.dx[0], lane.dy[0], lane.lean_x[0], lane.lean_y[0] = dx, dy, walker.lean_x, walker.lean_y
    lane.anxiety[0], lane.steps[0] = walker.anxiety, walker.steps - walker.agent_began
    lane.outcome[0], lane.touched_end[0], lane.idle_steps[0] = WALKING, 0, walker.idle_steps
    lane.closest[0] = walker.closest
    lane.idle_slot[0] = WINDOW_CENTRE if walker.idle_cell == walker.cell else -1
    step(lane, rule, agents.ties[walker.agent], ground.moves, window, agents.costs)
    walker.anxiety, walker.lean_x, walker.lean_y = lane.anxiety[0], lane.lean_x[0], lane.lean_y[0]
    walker.idle_steps = lane.idle_steps[0]
    if lane.idle_slot[0] == WINDOW_CENTRE:
        walker.idle_cell = walker.cell
    if window.memory[WINDOW_CENTRE] != memory:
        tile = tiles.pool[index] if index else claim(tiles, own, x, y)
        tile.memory[place] = window.memory[WINDOW_CENTRE]
    if window.learned[WINDOW_CENTRE] != learned:
        claim(tiles, walker.store, x, y).learned[place] = window.learned[WINDOW_CENTRE]
        walker.has_pruned |= window.learned[WINDOW_CENTRE] < 0.0
    return _DIRECTION_OF[lane.slot[0]]


@inlined
def _veer_move(walker: Any, ground: Ground, tiles: Tiles, window: np.ndarray) -> int:
    allowed = open_moves(walker, ground, tiles, window)
    direction = finishing_move(allowed, walker.goal_x - walker.x, walker.goal_y - walker.y)
    if direction >= 0:
        return direction
    off_x, off_y = walker.x - walker.from_x, walker.y - walker.from_y
    return veer_move(allowed, off_x, off_y, walker.heading_x, walker.heading_y)


@inlined
def _mark(walker: Any, number: int, tiles: Tiles) -> int:
    """Note a visit to the walker's cell, and say whether there was one before."""
    tile, bit = claim(tiles, own_store(number), walker.x, walker.y), place_in_tile(walker.x, walker.y)
    before = tile.visited >> bit & 1
    tile.visited |= 1 << bit
    return before


@inlined
def _remember(walker: Any, history: Any) -> None:
    point = history.recent[walker.steps // RECENT_SPACING % RECENT_POINTS]
    point[0], point[1] = walker.x, walker.y
    if walker.steps == walker.spacing * TRAIL_POINTS:
        walker.spacing *= 2
        for index in range(TRAIL_POINTS // 2):
            for axis in range(2):
                history.trail[index, axis] = history.trail[2 * index, axis]
    if walker.steps & walker.spacing - 1 == 0:
        point = history.trail[walker.steps // walker.spacing]
        point[0], point[1] = walker.x, walker.y


@inlined
def take_move(walker: Any, history: Any, ground: Ground, direction: int) -> None:
    walker.cost += move_cost(ground, walker.cell, direction)
    walker.cell = neighbour(ground, walker.cell, direction)
    walker.x, walker.y, walker.steps = walker.x + DX[direction], walker.y + DY[direction], walker.steps + 1
    squared = (walker.x - walker.goal_x) ** 2 + (walker.y - walker.goal_y) ** 2
    if squared < walker.closest:
        walker.closest, walker.closest_step = squared, walker.steps
    if walker.steps % RECENT_SPACING == 0:
        _remember(walker, history)
    walker.outcome = ARRIVED if squared == 0 else CAPPED if walker.steps >= walker.max_steps else WALKING


@inlined
def is_asking(walker: Any) -> bool:
    due = walker.steps >= max(walker.leg_end, walker.paid_at)
    return walker.outcome == WALKING and due and not walker.met


@inlined
def _walk_on(
    walker: Any,
    number: int,
    history: Any,
    queues: np.ndarray,
    agents: AgentRules,
    ground: Ground,
    tiles: Tiles,
    moves: int,
    waits: bool,
    path: np.ndarray,
) -> tuple[int, int]:
    """Apart from `advance`, where numba would count references to every array in every move."""
    budget, window, ahead = agents.search_budget, agents.window.learned, -1
    for left in range(moves, 0, -1):
        if walker.outcome != WALKING or (waits and is_asking(walker)):
            break
        if room(tiles) < 3 * budget + 8:
            return NEEDS_TILES, left
        spent = 1 + walker.deciding
        if budget and not walker.met and walker.steps >= walker.paid_at:
            if walker.queued + 8 * budget + 1 >= queues.shape[1]:
                return NEEDS_QUEUE, left
            store, weight = search_store(number), agents.search_weight
            spent += search_on(walker, store, queues[number], ground, tiles, budget, weight)
        direction = downhill(walker, search_store(number), ground, tiles, window) if walker.met else -1
        if direction < 0 and walker.veering:
            direction = ahead if ahead >= 0 else _veer_move(walker, ground, tiles, window)
        if direction < 0:
            walker.veering = False
            direction = _agent_move(walker, number, agents, ground, tiles)
        if direction < 0:
            walker.outcome = STUCK
            break
        walker.expansions, walker.deciding = walker.expansions + spent, 0
        walker.peak_expansions = max(walker.peak_expansions, spent)
        if agents.counts_revisits and walker.steps == 0:
            _mark(walker, number, tiles)
        take_move(walker, history, ground, direction)
        if agents.counts_revisits:
            walker.revisits += _mark(walker, number, tiles)
        if walker.steps < len(path):
            path[walker.steps] = walker.cell
        if walker.veering:
            ahead = _veer_move(walker, ground, tiles, window) if walker.steps < walker.leg_end else -1
            if ahead < 0:
                walker.veering, walker.leg_end = False, walker.steps
    return DONE, 0


@kernel
def advance(
    walkers: np.ndarray,
    histories: np.ndarray,
    queues: np.ndarray,
    agents: AgentRules,
    ground: Ground,
    tiles: Tiles,
    rows: np.ndarray,
    moves_of_first: int,
    moves_each: int,
    waits: bool,
    path: np.ndarray,
) -> tuple[int, int, int]:
    """Move the walkers in `rows`. One that asks for a leg `waits`, or else its agent walks on.

    Says why it stopped, at which of the rows, and with how many of its moves left. `path` gets the cells by step.
    """
    words = tiles.pool.view(np.float64)
    for done in range(len(rows)):
        # A crowd's tiles have left the cache since its last step.
        if moves_each == 1 and done + 2 * _AHEAD < len(rows):
            far, near = walkers[rows[done + 2 * _AHEAD]], walkers[rows[done + _AHEAD]]
            prefetch_around(tiles, words, far.store, far.x, far.y, False)
            prefetch_around(tiles, words, near.store, near.x, near.y, True)
        number, moves = rows[done], moves_each if done else moves_of_first
        need, left = _walk_on(
            walkers[number], number, histories[number], queues, agents, ground, tiles, moves, waits, path
        )
        if need != DONE:
            return need, done, left
    return DONE, len(rows), 0
