"""Any named agent on problems. Those that `meet` a search need `Walkers`; all others have a faster engine."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np

from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import Agent
from selector.search.realtime.batch import Batch
from selector.search.realtime.walk import Walk, trials
from selector.search.walking.walks import walk_group, walk_once

_COLUMNS = ("cost", "steps", "solved", "expansions", "peak_expansions", "revisits")


def runs_of(
    groups: Sequence[GridProblems],
    agent: Agent,
    *,
    max_steps: int | None = None,
    stop: threading.Event | None = None,
) -> dict[str, np.ndarray]:
    if agent.meet is None:
        runs = Batch(groups, max_steps=max_steps).run(agent, stop=stop)
        return {name: getattr(runs, name) for name in _COLUMNS}
    parts = [walk_group(group, [agent], max_steps=max_steps, stop=stop) for group in groups]
    return {name: np.concatenate([part[name] for part in parts]) for name in _COLUMNS}


def trials_of(
    problem: GridProblems, agent: Agent, *, max_steps: int | None = None, record: bool = False
) -> Iterator[Walk]:
    """An agent that meets a search keeps nothing for a second trial."""
    if agent.meet is None:
        return trials(problem, agent, max_steps=max_steps, record=record)
    return iter([walk_once(problem, [agent], max_steps=max_steps, record=record)])
