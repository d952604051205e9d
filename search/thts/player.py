"""Which planner plays each round, and on what budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from selector.search.rddl.program import Program
from selector.search.thts.configuration import name_of
from selector.search.thts.planner import Budget, Planner
from selector.search.thts.probing import SHARE, Probe, can_pay
from selector.search.thts.racing import Race
from selector.search.thts.rounds import planner_seed
from selector.search.thts.settings import MAX_LISTED, Settings


@dataclass(frozen=True, kw_only=True)
class ProbedSolver:
    """Its short rounds, in which all met the same luck. One that fell clearly behind has fewer."""

    solver: str
    returns: tuple[float, ...]


class Player:
    """The first of `candidates` plays, unless a probe or the rounds show a better one.

    With `adapts`, flattened search factors the states whose actions are too many, or take too long, to list.
    """

    def __init__(
        self, program: Program, candidates: Sequence[Settings], budget: Budget, seed: int, *, adapts: bool
    ) -> None:
        self.program, self.budget, self._seed = program, budget, seed
        self._narrows = [adapts and x.actions == "flattened" and x.most_listed is None for x in candidates]
        self._candidates = [
            replace(x, most_listed=MAX_LISTED) if narrows else x
            for x, narrows in zip(candidates, self._narrows, strict=True)
        ]
        self._playing = self._candidates[0]
        self._race: Race | None = None
        self._planner: Planner | None = Planner(program, self._playing, planner_seed(seed))
        self.probed: tuple[ProbedSolver, ...] = ()
        self.probe_share = 0.0

    def would_probe(self, rounds: int) -> bool:
        return can_pay(len(self._candidates), self.budget, rounds)

    def probe(self, rounds: int) -> None:
        """What it costs is taken evenly from the steps of the `rounds` to come."""
        budget, started = self.budget, self.budget.clock()
        whole = rounds * self.program.model.horizon * (budget.trials or budget.seconds or 0)
        pairs = zip(self._candidates, self._narrows, strict=True)
        probes = [Probe(self.program, x, budget, self._seed, narrows=narrows) for x, narrows in pairs]
        made = 0 if budget.trials else budget.clock() - started
        race = Race([probe.play for probe in probes], SHARE * whole - made)
        self._candidates = [probe.settings for probe in probes]
        names = (name_of(replace(x, memory=Settings.memory)) for x in self._candidates)
        self.probed = tuple(
            ProbedSolver(solver=x, returns=tuple(own)) for x, own in zip(names, race.probed, strict=True)
        )
        self._race = race
        del probes
        _ = self.planner  # making another is part of the cost
        self.probe_share = (race.spent if budget.trials else budget.clock() - started) / whole
        self.budget = budget.scaled(max(1 - self.probe_share, SHARE))

    @property
    def planner(self) -> Planner:
        """For the coming round."""
        wanted = self._candidates[self._race.leader if self._race else 0]
        if self._planner is None or wanted != self._playing:
            self._playing, self._planner = wanted, None  # frees its memory first
            self._planner = Planner(self.program, wanted, planner_seed(self._seed))
        return self._planner

    def record(self, total: float) -> None:
        """The return of the round just played."""
        if self._race:
            self._race.record(total)
