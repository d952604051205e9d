"""Starting a lane on a task, and filing the result. Kernels inline all of it."""

from typing import Any

import numpy as np

from selector.search.realtime import simd
from selector.search.realtime.inlining import inlined
from selector.search.realtime.state import ARRIVED, UNIT, WALKING, Knowledge, Rule

_CLEARED_AHEAD = 48  # fewer than the spare cells after each lane's


@inlined
def _place(walkers: Any, lane: int, rule: Rule, knowledge: Knowledge, task: Any) -> None:
    dx, dy = task.start_x - task.goal_x, task.start_y - task.goal_y
    distance = max(np.sqrt(dx**2 + dy**2), 1.0)
    walkers.cell[lane] = task.map_offset + (task.start_y + 1) * task.map_stride + task.start_x + 1
    walkers.map_stride[lane] = task.map_stride
    walkers.slot[lane] = walkers.base[lane] + (task.start_y + 1) * knowledge.stride + task.start_x + 1
    walkers.dx[lane], walkers.dy[lane] = dx, dy
    walkers.lean_x[lane] = np.rint(-rule.lean * UNIT * dy / distance)
    walkers.lean_y[lane] = np.rint(rule.lean * UNIT * dx / distance)
    walkers.anxiety[lane], walkers.closest[lane] = 0.0, np.inf
    walkers.steps[lane] = walkers.straight_steps[lane] = walkers.idle_steps[lane] = 0
    walkers.expansions[lane] = walkers.peak_expansions[lane] = walkers.revisits[lane] = 0
    walkers.surcharge[lane], walkers.max_steps[lane] = 0.0, task.max_steps
    walkers.outcome[lane] = ARRIVED if dx == 0 and dy == 0 else WALKING


@inlined
def count_revisit(walkers: Any, seen: np.ndarray) -> None:
    """For a single walker that has just entered a cell. `seen` numbers each slot's last walk, or is empty."""
    if len(seen):
        slot = np.uintp(walkers.slot[0])
        walkers.revisits[0] += seen[slot] == walkers.walks
        seen[slot] = walkers.walks


@inlined
def _file_result(walkers: Any, lane: int, rule: Rule, knowledge: Knowledge, task: Any) -> None:
    task.steps, task.straight_steps = walkers.steps[lane], walkers.straight_steps[lane]
    task.outcome, task.surcharge = walkers.outcome[lane], walkers.surcharge[lane]
    task.expansions = walkers.expansions[lane] if rule.searches else task.steps
    task.peak_expansions = walkers.peak_expansions[lane] if rule.searches else min(task.steps, 1)
    task.revisits = walkers.revisits[lane]
    if np.signbit(rule.footprint):
        cells_left = walkers.touched_end[lane] - walkers.base[lane]
        task.revisits = task.steps + 1 - cells_left - (simd.bits(knowledge.learned[walkers.slot[lane]]) == 0)


@inlined
def _clear(array: np.ndarray, touched: np.ndarray, first: int, end: int) -> None:
    """Stores wait for memory one after another, and prefetches don't."""
    for index in range(first, end):
        simd.prefetch(array, touched[np.uintp(index + _CLEARED_AHEAD)])
        array[touched[np.uintp(index)]] = 0.0


@inlined
def keep_busy(
    walkers: Any, lane: int, rule: Rule, knowledge: Knowledge, seen: np.ndarray, tasks: np.ndarray
) -> bool:
    """If a lane has finished, file its result and start it on the next task. Says whether it now walks."""
    while walkers.outcome[lane] != WALKING:
        if walkers.problem[lane] >= 0:
            _file_result(walkers, lane, rule, knowledge, tasks[walkers.problem[lane]])
            walkers.problem[lane] = -1
            if not walkers.keeps_knowledge:
                _clear(knowledge.learned, knowledge.touched, walkers.base[lane], walkers.touched_end[lane])
                if rule.remembers:
                    _clear(knowledge.memory, knowledge.touched, walkers.base[lane], walkers.touched_end[lane])
                walkers.touched_end[lane] = walkers.base[lane]
        if walkers.tasks_taken == len(tasks):
            return False
        walkers.problem[lane] = walkers.tasks_taken
        _place(walkers, lane, rule, knowledge, tasks[walkers.tasks_taken])
        walkers.tasks_taken += 1
        walkers.walks += 1
        count_revisit(walkers, seen)
    return True
