"""Scoring agents on a fixed set of problems, with every score kept on disk."""

import hashlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from selector.core.workers import Workers
from selector.evaluation.statistics import Summary, summarise
from selector.maps.study_folder import keep_state, kept_state
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.batch import Batch
from selector.search.realtime.suboptimality import suboptimality


@dataclass(frozen=True)
class Score:
    agent: str
    problems: int
    summary: Summary


class AgentScores:
    """Scores are filed under a digest of the problems and the step cap, so a rerun repeats no work."""

    def __init__(
        self, groups: Sequence[GridProblems], max_steps: int | None, folder: Path, workers: Workers
    ) -> None:
        digest = hashlib.sha256(str(max_steps).encode())
        for group in groups:
            digest.update(group.to_bytes())
        self._path = folder / f"scores-{digest.hexdigest()[:16]}.json"
        stored = kept_state(self._path) or {}
        self._known = {agent: Summary(**fields) for agent, fields in stored.items()}
        self._problems = sum(map(len, groups))
        self._workers = workers
        self._batch = workers.share(Batch(groups, max_steps=max_steps))

    def scores(self, agents: Sequence[str]) -> Iterator[Score]:
        """One score for each distinct agent, as they become known."""
        agents = list(dict.fromkeys(agents))
        yield from [
            Score(agent, self._problems, self._known[agent]) for agent in agents if agent in self._known
        ]
        jobs = [(agent, (self._batch, agent)) for agent in agents if agent not in self._known]
        for agent, summary in self._workers.completed(_summarise_agent, jobs):
            self._known[agent] = summary
            keep_state(self._path, {name: asdict(known) for name, known in self._known.items()})
            yield Score(agent, self._problems, summary)


def _summarise_agent(batch: Batch, agent: str, *, stop: threading.Event | None) -> Summary:
    runs = batch.run(parse_agent(agent), stop=stop)
    return summarise(suboptimality(runs.cost, runs.solved, batch.optimal), np.asarray(runs.solved))


def ranked(scores: Iterable[Score], objective: str) -> list[Score]:
    return sorted(scores, key=lambda score: (getattr(score.summary, objective), score.agent))
