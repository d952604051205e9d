"""One move of a lookahead-1 agent in every lane, with every block. Kernels inline all of it."""

from typing import Any

import numpy as np

from selector.search.grid.grid import DX, DY, MOVE_COSTS
from selector.search.realtime import simd
from selector.search.realtime.inlining import inlined
from selector.search.realtime.ring import is_one_arc, with_corners
from selector.search.realtime.simd import (
    by_direction,
    greater,
    lesser,
    load,
    lowest,
    multiply_add,
    rint,
    small,
    store,
    total,
    where,
    zeros_like,
)
from selector.search.realtime.state import (
    ARRIVED,
    BY_LEARNING,
    BY_REVISITS,
    CAPPED,
    DIAGONAL_EXTRA,
    MAX,
    MEAN,
    MEDIAN,
    STEP_COSTS,
    STUCK,
    UNIT,
    WALKING,
    Knowledge,
    Rule,
)

# Past this, a weight adds instead of multiplying. That keeps the order of values and can't overflow.
WEIGHT_CEILING = 2.0**900

_columns, _rows = simd.constant(DX), simd.constant(DY)
# Their zeros are -0.0, the one zero whose addition LLVM may drop.
_dx, _dy = simd.constant(-(0.0 - DX)), simd.constant(-(0.0 - DY))
_step_costs, _lengths = simd.constant(STEP_COSTS), simd.constant(MOVE_COSTS)
_to_sign_bit = simd.constant(63 - np.arange(8))
_LEFT, _RIGHT = 1, 2  # the bits of Rule.hug_sides
_COLUMNS_AHEAD = 5  # most of a cache line
_IDLE_PATIENCE = 64  # a power of two, and long enough for anxiety to end a circle first
_NO_MOVE = 4 + 1  # a tie code that loses every tie and stays in place


@inlined
def initial_h(dx: Any, dy: Any, lean_x: Any, lean_y: Any, diagonal_extra: float = DIAGONAL_EXTRA) -> Any:
    across, down = abs(dx), abs(dy)
    # Each axis apart, since the eight neighbours share three columns and three rows.
    along_axes = multiply_add(across, diagonal_extra, dx * lean_x) + multiply_add(
        down, diagonal_extra, dy * lean_y
    )
    return multiply_add(greater(across, down), UNIT - diagonal_extra, along_axes)


@inlined
def worry(rule: Rule, anxiety: Any, memory: Any, h: Any) -> tuple[Any, Any]:
    """The anxiety level on visiting a cell, and the cell's memory after the visit."""
    stress = memory / h if rule.drive == BY_LEARNING else memory
    remembered = stress < rule.span
    anxiety = greater(anxiety - rule.decay, 0.0) + where(remembered, stress * rule.rate, 0.0)
    return anxiety, where(remembered, memory, 0.0) + np.float64(rule.drive == BY_REVISITS)


@inlined
def _worry_ahead(walkers: Any, rule: Rule, memory: Any, h: Any, best_f: Any) -> tuple[Any, Any]:
    """As `worry`, for `follow`: being closest to the goal calms, and what is about to be learned counts already."""
    dx, dy, due = load(walkers.dx), load(walkers.dy), greater(best_f - h, 0.0)
    squared, closest = dx * dx + dy * dy, load(walkers.closest)
    store(walkers.closest, lesser(squared, closest))
    anxiety, memory = worry(rule, where(closest < squared, load(walkers.anxiety), 0.0), memory + due, h)
    return anxiety, greater(memory - due, 0.0)


@inlined
def amplify(rule: Rule, value: Any) -> Any:
    return rint(value + lesser(value, WEIGHT_CEILING) * (rule.weight - 1.0))


@inlined
def stop_circling(walkers: Any, lane: int, learned_something: bool) -> None:
    """Drop the lean of a walker that returns to a cell with nothing learned, found by Brent's method.

    Depression avoidance is complete only on a consistent heuristic, which a lean is not.
    """
    walkers.idle_steps[lane] = idle = 0 if learned_something else walkers.idle_steps[lane] + 1
    if idle > _IDLE_PATIENCE and walkers.slot[lane] == walkers.idle_slot[lane]:
        walkers.lean_x[lane] = walkers.lean_y[lane] = 0.0
    if idle & (idle - 1) == 0:
        walkers.idle_slot[lane] = walkers.slot[lane]


@inlined
def _ranks(values: Any, codes: Any) -> Any:
    """Each direction's place when sorted by value and then by tie order, from 0."""
    ranks, others, other_codes = zeros_like(values), values, codes
    for _ in range(7):
        others, other_codes = simd.turned(others), simd.turned(other_codes)
        ranks = where((others < values) | ((others == values) & (other_codes > codes)), ranks + 1.0, ranks)
    return ranks


@inlined
def _lateral_value(rule: Rule, f: Any, values: Any, reachable: Any, codes: Any) -> Any:
    kept = reachable
    if rule.share < 1.0:
        wanted = total(where(reachable, 1.0, 0.0)) * rule.share - 1e-9
        kept = _ranks(f, codes) < greater(wanted, 0.5)
    if rule.operator == MAX:
        return simd.highest(where(kept, values, 0.0))
    if rule.operator == MEDIAN:
        middle = (total(where(kept, 1.0, 0.0)) - 1.0) / 2.0
        kept = abs(_ranks(where(kept, values, np.inf), codes) - middle) < 1.0
    if rule.operator == MEAN or rule.operator == MEDIAN:
        return total(where(kept, values, 0.0)) / total(where(kept, 1.0, 0.0))
    return lowest(where(kept, values, np.inf))


@inlined
def _mean_costs(walkers: Any, costs: np.ndarray) -> Any:
    """Of the terrain on the two ends of each move."""
    cell = load(walkers.cell)
    around = cell + _rows() * load(walkers.map_stride) + _columns()
    return (simd.gather(costs, cell) + simd.gather(costs, around)) * 0.5


@inlined
def _ring(walkers: Any, rule: Rule, moves: np.ndarray, move_bits: Any) -> Any:
    """A bit for each direction without a wall, as pruning and hugging see them."""
    if rule.diagonals:
        return move_bits
    cell, map_stride = load(walkers.cell), load(walkers.map_stride)
    return with_corners(
        move_bits, simd.gather(moves, cell - map_stride), simd.gather(moves, cell + map_stride)
    )


@inlined
def _beside_walls(rule: Rule, ring: Any, settled: Any) -> Any:
    """A bit for each move that has a wall at 45 degrees on a hugged hand."""
    walls, hands = ~ring & 0xFF, where(settled, _LEFT | _RIGHT, rule.hug_sides)
    left, right = (walls << 1) | (walls >> 7), (walls >> 1) | (walls << 7)
    return where((hands & _LEFT) == 0, 0, left) | where((hands & _RIGHT) == 0, 0, right)


@inlined
def _is_blank(learned: Any, memory: Any) -> Any:
    return (simd.bits(learned) | simd.bits(memory)) == 0


@inlined
def _remember(walkers: Any, rule: Rule, knowledge: Knowledge, learned: Any, memory: Any) -> None:
    """Write to the cell that each walker stands on."""
    if rule.avoid and rule.lean != 0.0:
        store(walkers.new_learned, learned)
        for lane in range(len(walkers.slot)):
            stop_circling(walkers, lane, walkers.new_learned[lane] != knowledge.learned[walkers.slot[lane]])
    simd.scatter(knowledge.learned, walkers.slot, learned)
    if rule.remembers:
        simd.scatter(knowledge.memory, walkers.slot, memory)
    for lane in range(len(walkers.slot)):
        knowledge.touched[np.uintp(walkers.touched_end[lane])] = walkers.slot[lane]


@inlined
def step(
    walkers: Any, rule: Rule, ties: np.ndarray, moves: np.ndarray, knowledge: Knowledge, costs: Any = None
) -> bool:
    """Move every walking lane once, and say whether any of them has finished.

    `costs` lies as `moves` does. Without terrain it is empty, or None, which compiles terrain away.
    """
    dx, dy, settled = load(walkers.dx), load(walkers.dy), load(walkers.steps) >= rule.settles_at
    lean_x, lean_y = where(settled, 0.0, load(walkers.lean_x)), where(settled, 0.0, load(walkers.lean_y))
    step_costs = simd.spread_like(_step_costs(), dx)
    if costs is not None:  # noqa: SIM102 (numba drops only a whole branch)
        if len(costs):
            step_costs = rint(step_costs * _mean_costs(walkers, costs))
    move_bits = simd.gather(moves, walkers.cell)
    old_learned, stored_around = simd.neighbourhood(knowledge.learned, walkers.slot, knowledge.stride)
    h = initial_h(dx, dy, lean_x, lean_y, rule.diagonal_extra) + old_learned
    old_memory = memory = zeros_like(old_learned)
    anxiety = load(walkers.anxiety)
    if rule.remembers:
        old_memory = simd.gather(knowledge.memory, walkers.slot)

    h0_around = initial_h(dx + _dx(), dy + _dy(), lean_x, lean_y, rule.diagonal_extra)
    # The sign bit says that a move is shut, and then infinity does: without AVX-512, flags are costly to keep.
    # Adding 0.0 takes the sign off a footprint.
    is_open = (simd.bits(stored_around + 0.0) | (~move_bits << _to_sign_bit())) >= 0
    learned_around, open_bits = where(is_open, stored_around, np.inf), simd.as_bits(is_open)
    h_around = h0_around + learned_around
    f = h_around + step_costs
    best_f = target = lowest(f)
    if rule.follows:
        anxiety, memory = _worry_ahead(walkers, rule, old_memory, h, best_f)
    elif rule.remembers:
        anxiety, memory = worry(rule, anxiety, old_memory, h)
    if rule.weighted:
        if rule.lateral:
            values = h_around + step_costs * rule.cost_weight
            target = _lateral_value(rule, f, values, f < np.inf, by_direction(ties, f))
        target = amplify(rule, target)
    if rule.drive:
        target = target + rint(anxiety)
    elif not rule.learns:  # a second visit to a cell would repeat the first for ever
        best_f, target, memory = where(old_memory == 0.0, best_f, np.inf), h, old_memory + 1.0
    rise = greater(target - h, 0.0)
    learned = old_learned + rise
    if rule.drive == BY_LEARNING:
        memory = memory + rise
    learned = where(learned == 0.0, rule.footprint, learned)
    ring = _ring(walkers, rule, moves, move_bits)
    if not rule.diagonals:
        open_bits = ring & simd.as_bits(stored_around >= 0.0)
    if rule.prune:
        level = where(settled, rule.settled_prune_level, rule.prune_level)
        expendable = (rise > 0.0) & (anxiety >= level) & is_one_arc(open_bits, rule.diagonals)
        learned = where(expendable, 0.0 - learned, learned)

    chosen_f = best_f
    if rule.avoid:
        f = where(learned_around == lowest(learned_around), f, np.inf)
        chosen_f = lowest(f)
    if rule.hug_sides:
        # Pruning eats the cells along a wall, so to a follower they count as wall.
        beside_wall = _beside_walls(rule, open_bits if rule.follows else ring, settled)
        f = f - where((beside_wall << _to_sign_bit()) < 0, rint(anxiety * rule.hug), 0.0)
        chosen_f = lowest(f)
    code = simd.highest_code(where(f == chosen_f, by_direction(ties, f), 0))

    walking = load(walkers.outcome) == WALKING
    moving = walking & (best_f < np.inf)
    if simd.in_any_lane(~moving):
        learned, memory = where(moving, learned, old_learned), where(moving, memory, old_memory)
        anxiety, code = where(moving, anxiety, load(walkers.anxiety)), where(moving, code, _NO_MOVE)
        store(walkers.outcome, where(walking & ~moving, STUCK, load(walkers.outcome)))
    store(walkers.anxiety, anxiety)
    _remember(walkers, rule, knowledge, learned, memory)
    first_touch = _is_blank(old_learned, old_memory) & ~_is_blank(learned, memory)
    store(walkers.touched_end, load(walkers.touched_end) + where(first_touch, 1, 0))
    if costs is not None:  # noqa: SIM102
        if len(costs):
            extra = _lengths() * (_mean_costs(walkers, costs) - 1.0)
            store(
                walkers.surcharge,
                load(walkers.surcharge) + total(where(by_direction(ties, f) == code, extra, 0.0)),
            )
    _move(walkers, knowledge.stride, code)

    arrived = abs(load(walkers.dx)) + abs(load(walkers.dy)) == 0.0
    capped = load(walkers.steps) >= load(walkers.max_steps)
    if not simd.in_any_lane(walking & (arrived | capped | (code == _NO_MOVE))):
        return False
    outcome = where(arrived, ARRIVED, where(capped, CAPPED, WALKING))
    store(walkers.outcome, where(code == _NO_MOVE, load(walkers.outcome), outcome))
    return True


@inlined
def _move(walkers: Any, stride: int, code: Any) -> None:
    across, down = (code & 3) - 1, ((code >> 2) & 3) - 1
    store(walkers.slot, load(walkers.slot) + across + small(down) * small(stride))
    store(walkers.ahead, load(walkers.slot) + small(across) * _COLUMNS_AHEAD)
    store(walkers.cell, load(walkers.cell) + across + small(down) * small(load(walkers.map_stride)))
    store(walkers.dx, load(walkers.dx) + simd.small_as_float(across))
    store(walkers.dy, load(walkers.dy) + simd.small_as_float(down))
    store(walkers.steps, load(walkers.steps) + ((across | down) & 1))
    store(walkers.straight_steps, load(walkers.straight_steps) + ((across + down) & 1))
