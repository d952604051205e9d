"""One problem, walked once or in repeated trials that keep the heuristic."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import Agent
from selector.search.realtime.engine import Engine
from selector.search.realtime.state import OUTCOMES, make_tasks, travel_cost

MAX_RECORDED_STEPS = 50_000_000
VEER = "veer"


@dataclass(frozen=True)
class Walk:
    """`path` is [steps + 1, 2] as (x, y), if it was recorded. `learned` says whether any h rose.

    `revisits` counts the steps onto a cell that the walk has been on. An own agent's expansions are unknown.
    Where a gate decides in mid-walk, `switches` has each step at which an agent, or VEER, took over from another.
    """

    outcome: str
    cost: float
    steps: int
    learned: bool
    path: np.ndarray | None
    expansions: int | None = None
    peak_expansions: int | None = None
    revisits: int = 0
    decisions: int = 0
    switches: tuple[tuple[int, str], ...] = ()


def trials(
    problem: GridProblems, agent: Agent, *, max_steps: int | None = None, record: bool = False
) -> Iterator[Walk]:
    """Walk the first problem again and again. Between trials pruned cells return and anxiety starts afresh."""
    grid = problem.grid
    engine = Engine(
        agent,
        grid.moves,
        grid.width,
        grid.height,
        costs=grid.flat_costs,
        diagonals=grid.diagonals,
        counts_revisits=True,
        keeps_knowledge=True,
    )
    tasks = make_tasks(grid, problem.starts[:1], problem.goals[:1])
    if max_steps is not None:
        tasks["max_steps"] = max_steps
    learned, memory, touched, _ = engine.knowledge
    before = np.empty(0)
    while True:
        engine.walkers["tasks_taken"] = 0
        pieces = [grid.cells(problem.starts[:1])]
        while engine.advance(tasks, _next_piece(pieces, engine) if record else None):
            pass
        done = tasks[0]
        slots = touched[: engine.walkers["touched_end"][0, 0]]
        memory[slots] = 0.0
        slots = slots[learned[slots] != 0.0]
        touched[: len(slots)], engine.walkers["touched_end"][0, 0] = slots, len(slots)
        learned[slots] = after = np.abs(learned[slots])
        path = grid.points(np.concatenate(pieces)[: done["steps"] + 1]) if record else None
        yield Walk(
            OUTCOMES[done["outcome"]],
            float(travel_cost(done["steps"], done["straight_steps"], done["surcharge"])),
            int(done["steps"]),
            not np.array_equal(before, after),
            path,
            int(done["expansions"]),
            int(done["peak_expansions"]),
            int(done["revisits"]),
        )
        before = after


def _next_piece(pieces: list[np.ndarray], engine: Engine) -> np.ndarray:
    if len(pieces) * engine.rounds_per_call > MAX_RECORDED_STEPS:
        raise InputError(f"A walk of over {MAX_RECORDED_STEPS:,} steps can't be recorded. Lower --max-steps.")
    pieces.append(np.empty(engine.rounds_per_call, np.int64))
    return pieces[-1]
