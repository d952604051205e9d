"""Whole walks by `Walkers`: of a group of problems, or of one with its path and its switches."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import Agent
from selector.search.realtime.state import ARRIVED, OUTCOMES, WALKING, default_max_steps
from selector.search.realtime.walk import MAX_RECORDED_STEPS, VEER, Walk
from selector.search.walking.records import WALKER
from selector.search.walking.walkers import Walkers

Decide = Callable[[Walkers, np.ndarray], None]
"""Gives each of some walkers its next leg. Without one, the first agent walks all the way."""
Steer = Callable[[Walkers, np.ndarray, int], None]
"""Moves each of some walkers up to so many times, and decides whenever one asks."""

_WALKERS_AT_ONCE = 16  # enough to make Python's share small, and few enough to keep their tiles in cache
_MOVES_AT_ONCE = 1 << 13
_STEERED_AT_ONCE = 1 << 16  # so that most walks end in one go, and free their tiles for the next
_RECORDED = ("cost", "steps", "expansions", "peak_expansions", "revisits")


def walk_group(
    group: GridProblems,
    agents: Sequence[Agent],
    steer: Steer | None = None,
    *,
    max_steps: int | None = None,
    stop: threading.Event | None = None,
) -> dict[str, np.ndarray]:
    """The measurements that labels hold; and `decisions`, if there are any to make."""
    ends, cap = np.zeros(len(group), WALKER), max_steps or default_max_steps(group.grid.free.size)
    for grid, flags in group.terrains(np.arange(len(group))):
        walkers, left = Walkers(grid, agents, counts_revisits=True), np.flatnonzero(flags)
        problem_of = np.full(min(_WALKERS_AT_ONCE, len(left)), -1)
        while len(left) or problem_of.max() >= 0:
            if stop is not None and stop.is_set():
                raise CancelledError
            if len(idle := np.flatnonzero(problem_of < 0)[: len(left)]):
                problem_of[idle], left = left[: len(idle)], left[len(idle) :]
                walkers.start(idle, group.starts[problem_of[idle]], group.goals[problem_of[idle]], cap)
            rows = np.flatnonzero(problem_of >= 0)
            if steer is None:
                walkers.advance(rows, _MOVES_AT_ONCE, waits=False)
            else:
                steer(walkers, rows, _STEERED_AT_ONCE)
            if len(done := rows[walkers.records["outcome"][rows] != WALKING]):
                ends[problem_of[done]], problem_of[done] = walkers.records[done], -1
    names = _RECORDED + ("decisions",) * (steer is not None)
    return {name: ends[name].copy() for name in names} | {"solved": ends["outcome"] == ARRIVED}


def walk_once(
    problem: GridProblems,
    agents: Sequence[Agent],
    decide: Decide | None = None,
    *,
    max_steps: int | None = None,
    record: bool = False,
) -> Walk:
    grid, only = problem.grid.terrain_at(tuple(problem.starts[0])), np.zeros(1, np.int64)
    walkers, cap = Walkers(grid, agents, counts_revisits=True), default_max_steps(grid.free.size)
    walkers.start(only, problem.starts[:1], problem.goals[:1], max_steps or cap)
    walker, path = walkers.records[0], grid.cells(problem.starts[:1]) if record else None
    switches: list[tuple[int, str]] = []
    while walker["outcome"] == WALKING:
        if decide is not None and len(walkers.asking(only)):
            decide(walkers, only)
            leg = VEER if walker["veering"] else str(agents[walker["agent"]])
            if not switches or switches[-1][1] != leg:
                switches.append((int(walker["steps"]), leg))
        if path is not None and len(path) <= walker["steps"] + _MOVES_AT_ONCE:
            if walker["steps"] > MAX_RECORDED_STEPS:
                raise InputError(
                    f"A walk of over {MAX_RECORDED_STEPS:,} steps can't be recorded. Lower --max-steps."
                )
            path = np.pad(path, (0, len(path) + _MOVES_AT_ONCE))
        walkers.advance(only, _MOVES_AT_ONCE, waits=decide is not None, path=path)
    return Walk(
        OUTCOMES[walker["outcome"]],
        float(walker["cost"]),
        int(walker["steps"]),
        False,
        None if path is None else grid.points(path[: walker["steps"] + 1]),
        int(walker["expansions"]),
        int(walker["peak_expansions"]),
        int(walker["revisits"]),
        int(walker["decisions"]),
        tuple(switches),
    )
