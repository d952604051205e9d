"""What counts as better among programs' runs: the time to an answer, or the quality of the solutions."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.scenario.measure import Measure, PenalisedTime
from selector.scenario.runs import Columns, Settings

_NO_SOLUTION = 100.0


@dataclass(frozen=True)
class TimeWithinCutoff(PenalisedTime):
    def under(self, settings: Settings) -> Measure:
        cutoff = settings.get("cutoff") or math.inf
        by_quality = "maximize" in settings or settings.get("mostly_unproved")
        return Gap(cutoff=cutoff) if by_quality else TimeWithinCutoff(cutoff=cutoff)

    def variant(self, title: str) -> Measure | None:
        gaps = (x for x in (Gap(cutoff=self.cutoff), PrimalIntegral(cutoff=self.cutoff)) if x.title == title)
        return next(gaps, None) or super().variant(title)


@dataclass(frozen=True)
class Gap(Measure):
    """How far a run's last solution is from the best that any run found, in percent."""

    measurement: str = "objective"
    failure: float | None = _NO_SOLUTION
    cutoff: float = math.inf

    @property
    def title(self) -> str:
        return "gap"

    def variant(self, title: str) -> Measure | None:
        return TimeWithinCutoff(cutoff=self.cutoff).variant(title)

    def accepts(self, runs: Columns) -> bool:
        return True

    def succeeded(self, runs: Columns) -> np.ndarray:
        return runs["solved"] | has_solution(runs)

    def values(self, group: Any, runs: Sequence[Columns]) -> np.ndarray:
        rows = [{name: column[0] for name, column in run.items()} for run in runs]  # a group is one problem
        found = [row for row in rows if has_solution(row)]
        pick = max if any(row["maximize"] for row in found) else min
        best = pick((row["objective"] for row in found), default=math.nan)

        def gaps(row: Mapping[str, Any]) -> list[tuple[float, float]]:
            if has_solution(row):
                return [(at, _gap(x, best)) for at, x in json.loads(row["trace"])]
            # A proof that there is no solution, or of an optimum that was not printed.
            return [(row["seconds"], 0.0)] * bool(row["solved"] and (row.get("answer") or not found))

        return np.array([[self._score([(0.0, _NO_SOLUTION), *gaps(row)]) for row in rows]])

    def _score(self, gaps: list[tuple[float, float]]) -> float:
        return gaps[-1][1]


@dataclass(frozen=True)
class PrimalIntegral(Gap):
    """The gap's mean over the time up to the cutoff."""

    @property
    def title(self) -> str:
        return "primal-integral"

    def _score(self, gaps: list[tuple[float, float]]) -> float:
        times, values = zip(*gaps, strict=True)
        return float(np.diff(times, append=self.cutoff) @ values / self.cutoff)


def has_solution(runs: Mapping[str, Any]) -> Any:
    """A run that crashed or was refuted has no objective. One that was contradicted keeps it, to be cleared later."""
    return np.isfinite(runs.get("objective", np.nan)) & (runs["status"] != "contradicted")


def mostly_unproved(problems: Iterable[Sequence[Columns]]) -> bool:
    """Whether most problems got solutions but no answer, so that the time to one would tell little."""
    lead = 0
    for runs in problems:
        lead += -1 if any(x["solved"].any() for x in runs) else any(has_solution(x).any() for x in runs)
    return lead > 0


def _gap(value: float, best: float) -> float:
    """Below 100 for any solution, whatever the signs. For positive costs it is Berthold's primal gap."""
    distance = abs(value - best)
    return 100 * distance / (distance + (abs(best) or 1))
