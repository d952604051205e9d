"""Recorded probes of labelled instances, so that every way of choosing is judged on the same runs."""

import json
import math
import time
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.files import write_atomically
from selector.planning.solvers import luck_of
from selector.scenario.runs import Settings
from selector.search.rddl.problem import RddlProblem
from selector.search.rddl.program import Program
from selector.search.thts.configuration import name_of, parse_configuration
from selector.search.thts.planner import Budget, Decision, Planner
from selector.search.thts.probing import SHARE, Probe
from selector.search.thts.racing import MARGIN, Entrant, Race, paired_lead
from selector.search.thts.rounds import planner_seed, play_against_clock
from selector.search.thts.settings import MAX_LISTED
from selector.search.thts.simulator import Simulator, State

RETURN, COST, TRIALS, LONGEST, AGREEMENT, MOST_LISTED = range(6)  # of a probe's round
_MEMORY = 256


class _Watched(Probe):
    steps: list[tuple[float, ...]]

    def decide(self, state: State, steps: int) -> Decision | None:
        if (decision := super().decide(state, steps)) and decision.trials:
            nodes = self.planner.search.nodes
            actions = nodes[nodes[0]["child"] :][: nodes[0]["count"]]
            agrees = not len(actions) or actions["prior"][actions["value"].argmax()] >= actions["prior"].max()
            self.steps.append((decision.trials, decision.seconds, agrees))
        return decision


@lru_cache(1)
def _program(problem: RddlProblem) -> Program:
    return Program(problem.model())


class Records:
    """What is missing is run and added to the file. `settings` are the labels'."""

    def __init__(self, path: Path, solvers: list[str], settings: Settings) -> None:
        self._path, self._solvers, self._settings = path, solvers, settings
        self._stored: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
        self._step = Budget(seconds=settings["seconds"], cpu_time=True)

    def _of(self, problem: RddlProblem) -> dict[str, Any]:
        if problem.name not in self._stored:
            program = _program(problem)
            started, _ = time.thread_time(), len(self._solvers) > 2 and program.frugal_mean_field
            own = {"horizon": program.model.horizon, "field": time.thread_time() - started, "played": {}}
            self._stored[problem.name] = own | {"probes": [self._probe(problem, x) for x in self._solvers]}
            write_atomically(self._path, json.dumps(self._stored))
        return self._stored[problem.name]

    def _allowance(self, horizon: int) -> float:
        return SHARE * self._settings["rounds"] * horizon * self._settings["seconds"]

    def _probe(self, problem: RddlProblem, solver: str) -> dict[str, Any]:
        program, started = _program(problem), time.thread_time()
        narrows = solver == "flattened"
        settings = parse_configuration(solver, most_listed=MAX_LISTED if narrows else None)
        probe = _Watched(program, settings, self._step, luck_of(problem, self._settings), narrows=narrows)
        made, rounds = time.thread_time() - started, list[list[Any]]()
        most = 12 if len(self._solvers) == 2 else 9
        while len(rounds) < most and sum(x[COST] for x in rounds) < self._allowance(program.model.horizon):
            probe.steps = []
            played = probe.play(len(rounds), math.inf)
            trials, seconds, agreed = np.array(probe.steps or [(0, 0, 1)], float).T
            rounds.append([*played, trials.sum(), seconds.max(), agreed.mean(), probe.settings.most_listed])
        return {"made": made, "rounds": rounds}

    def race(self, problem: RddlProblem, order: np.ndarray, margin: float = MARGIN) -> Race:
        """It pays for making the probes, and for a heuristic that the favourite would not have compiled."""
        own = self._of(problem)

        def entrant(rounds: list[list[Any]]) -> Entrant:
            def replay(number: int, left: float) -> tuple[float, float]:
                fits = number < len(rounds) and rounds[number][COST] < left
                return (rounds[number][RETURN], rounds[number][COST]) if fits else (math.nan, left)

            return replay

        made = sum(x["made"] for x in own["probes"]) + own["field"] * (order[0] == 0)
        entrants = [entrant(own["probes"][place]["rounds"]) for place in order]
        return Race(entrants, self._allowance(own["horizon"]) - made, margin)

    def _affordable(self, problem: RddlProblem) -> list[np.ndarray]:
        """Each solver's rounds, as many as the allowance gives all of them."""
        own = self._of(problem)
        count = min(len(x["rounds"]) for x in own["probes"])
        tables = [np.array(x["rounds"][:count], float) for x in own["probes"]]
        spent = sum(x["made"] for x in own["probes"]) + np.sum([x[:, COST] for x in tables], axis=0).cumsum()
        return [table[: max((spent < self._allowance(own["horizon"])).sum(), 1)] for table in tables]

    def features(self, problem: RddlProblem) -> np.ndarray:
        """For each solver: trials a second, its longest step, agreement with the heuristic, and its lead twice."""
        tables = self._affordable(problem)
        returns = np.array([table[:, RETURN] for table in tables])
        usual, spread = returns.mean(axis=0), returns.std() + 1e-9
        rows = [
            (
                np.log10(1 + table[:, TRIALS].sum() / table[:, COST].sum()),
                np.log10(1e-3 + table[:, LONGEST].max() / self._settings["seconds"]),
                table[:, AGREEMENT].mean(),
                (table[:, RETURN] - usual).mean() / spread,
                np.clip(paired_lead(table[:, RETURN], usual), -5, 5),
            )
            for table in tables
        ]
        return np.ravel(rows).astype(np.float32)

    def played(self, problem: RddlProblem, place: int) -> list[float]:
        """A solver's returns in the labels' rounds, on the time that a probe leaves if it takes its whole share."""
        own = self._of(problem)
        listed = self._affordable(problem)[place][-1, MOST_LISTED]
        settings = parse_configuration(
            self._solvers[place], most_listed=None if np.isnan(listed) else int(listed)
        )
        if (name := name_of(settings)) not in own["played"]:
            program, seed = _program(problem), luck_of(problem, self._settings)
            planner = Planner(program, replace(settings, memory=_MEMORY), planner_seed(seed))
            world, step = Simulator(program), self._step.scaled(1 - SHARE)
            rounds = range(self._settings["rounds"])
            own["played"][name] = [play_against_clock(world, planner, step, seed, n, None) for n in rounds]
            write_atomically(self._path, json.dumps(self._stored))
        return own["played"][name]

    def best(self, problem: RddlProblem) -> float:
        return max(map(np.mean, self._of(problem)["played"].values()), default=-math.inf)
