"""A user's own agent, walked under our rules: every move is checked, and the cost is ours to count."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.grid import DX, DY, SQRT2, Grid, Point, as_point
from selector.search.realtime.state import default_max_steps, travel_cost
from selector.search.realtime.walk import MAX_RECORDED_STEPS, Walk

OwnAgent = Callable[[Grid, Point, Point], Any]
"""Called with the map, the start and the goal. It gives the cells that it visits, or an object with `move()`."""

_BITS = {move: 1 << bit for bit, move in enumerate(zip(DX.tolist(), DY.tolist(), strict=True))}


def walk_own(
    agent: OwnAgent,
    grid: Grid,
    start: Point,
    goal: Point,
    *,
    max_steps: int | None = None,
    record: bool = False,
    stop: threading.Event | None = None,
) -> Walk:
    """An agent that runs out of cells, gives None or stays put is stuck. Its first cell may be the start."""
    cap = min(max_steps or default_max_steps(grid.free.size), MAX_RECORDED_STEPS if record else 2**63)
    here, steps, straight_steps, path = start, 0, 0, [start]
    visited, surcharge = {start}, 0.0
    cells = _cells(agent(grid, start, goal), start)
    while here != goal and steps < cap and (cell := next(cells, None)) is not None:
        if stop is not None and stop.is_set():
            raise CancelledError
        if (there := as_point(cell, "cell that an agent moves to")) == here:
            break
        move = there[0] - here[0], there[1] - here[1]
        if not grid.moves[(here[1] + 1) * grid.stride + here[0] + 1] & _BITS.get(move, 0):
            raise InputError(
                f"{grid.name}: your agent moved from {here[0]},{here[1]} to {there[0]},{there[1]}. Cells are (x, y); "
                f"a move goes to one of the {'eight' if grid.diagonals else 'four'} neighbours, enters no wall "
                "and cuts no corner."
            )
        if grid.costs is not None:
            mean = (float(grid.costs[here[::-1]]) + float(grid.costs[there[::-1]])) / 2
            surcharge += (1.0 if 0 in move else SQRT2) * (mean - 1)
        visited.add(there)
        here, steps, straight_steps = there, steps + 1, straight_steps + (0 in move)
        path += [here] * record
    outcome = "arrived" if here == goal else "capped" if steps == cap else "stuck"
    cost = float(travel_cost(np.array(steps), np.array(straight_steps), surcharge))
    revisits = steps + 1 - len(visited)
    return Walk(outcome, cost, steps, False, np.array(path) if record else None, revisits=revisits)


def _cells(answer: Any, start: Point) -> Iterator[Any]:
    if hasattr(answer, "move"):
        return (answer.move() for _ in itertools.count())
    if answer is not None and not isinstance(answer, Iterable):
        raise InputError(
            f"An agent gives the cells that it visits, or an object with move(); not {answer!r}."
        )
    cells = iter(() if answer is None else answer)
    first = [cell for cell in itertools.islice(cells, 1) if not np.array_equal(cell, start)]
    return itertools.chain(first, cells)
