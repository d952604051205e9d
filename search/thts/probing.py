"""A candidate configuration's short rounds in the planner's own simulator."""

import time
from dataclasses import replace

from selector.search.rddl.program import Program
from selector.search.thts.planner import Budget, Decision, Planner
from selector.search.thts.rounds import planner_seed, play
from selector.search.thts.settings import MAX_LISTED, Settings
from selector.search.thts.simulator import Action, Simulator, State

BREVITY = 10  # a probe's step gets this many times less than a real one
PROBE_MEMORY = 32  # MB
_FIRST_LUCK = 10**9  # beyond the number of any real round, whose luck a probe must not see


class Probe:
    """`step` is the budget of a real step. Costs are in its unit, seconds or trials."""

    def __init__(self, program: Program, settings: Settings, step: Budget, seed: int) -> None:
        if settings.actions == "flattened" and settings.most_listed is None:
            settings = replace(settings, most_listed=MAX_LISTED)
        self.settings, self._step, self._seed = settings, step, seed
        self._brief = step.scaled(1 / BREVITY)
        self._world = Simulator(program)
        memory = min(settings.memory, PROBE_MEMORY)
        self.planner = Planner(program, replace(settings, memory=memory), planner_seed(seed))

    def play(self, number: int) -> tuple[float, float]:
        """The return and the cost of a round, in which all candidates meet the same luck."""
        started, trials = time.thread_time(), 0

        def policy(state: State, steps: int) -> Action | None:
            nonlocal trials
            decision = self.decide(state, steps)
            trials += decision.trials if decision else 0
            return decision.action if decision else None

        total = play(self._world, policy, self._seed, _FIRST_LUCK + number)
        return total, trials if self._step.trials else time.thread_time() - started

    def decide(self, state: State, steps: int) -> Decision | None:
        decision = self.planner.decide(state, steps, self._brief)
        allowed, listed = self._step.seconds, self.settings.most_listed
        if decision and allowed and listed and decision.seconds > allowed:
            # Listing took longer than a real step may, so from now on such states are factored.
            count = max(self._world.count_actions(state, listed), decision.nodes // 2)
            listed = max(min(listed, int(0.75 * count * allowed / decision.seconds)), 1)
            self.settings = replace(self.settings, most_listed=listed)
            self.planner.search.action_cache.most_listed = listed
        return decision
