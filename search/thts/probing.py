"""A candidate configuration's short rounds in the planner's own simulator."""

import math
from dataclasses import replace

from selector.search.rddl.program import Program
from selector.search.thts.planner import Budget, Decision, Planner
from selector.search.thts.rounds import planner_seed, play
from selector.search.thts.settings import Settings
from selector.search.thts.simulator import Action, Simulator, State

BREVITY = 10  # a probe's step gets this many times less than a real one
SHARE = 0.25  # of the whole budget, at most
_FEWEST_SECONDS, _FEWEST_TRIALS = 0.01, 100  # of a real step
_FEWEST_REAL_ROUNDS, _FEWEST_HEATS = 8, 5  # the least at which a gain has been measured
_FIRST_LUCK = 10**9  # beyond the number of any real round, whose luck a probe must not see


def can_pay(candidates: int, step: Budget, rounds: int) -> bool:
    """Whether its share gives every candidate enough rounds to judge by, at a budget that still says something."""
    telling = step.trials >= _FEWEST_TRIALS if step.trials else (step.seconds or 0) >= _FEWEST_SECONDS
    affordable = SHARE * rounds * BREVITY >= candidates * _FEWEST_HEATS
    return candidates > 1 and telling and affordable and rounds >= _FEWEST_REAL_ROUNDS


class Probe:
    """`step` is the budget of a real step. Costs are in its unit, seconds or trials.

    If it `narrows`, it lowers `settings.most_listed` to what a real step has time for.
    """

    def __init__(
        self, program: Program, settings: Settings, step: Budget, seed: int, *, narrows: bool
    ) -> None:
        self.settings, self._step, self._seed, self._narrows = settings, step, seed, narrows
        self._brief = step.scaled(1 / BREVITY)
        self._world = Simulator(program)
        # Clearing tables takes time, so a short search gets small ones.
        memory = min(settings.memory / BREVITY, max(32, 1000 * (step.seconds or math.inf)))
        self.planner = Planner(program, replace(settings, memory=math.ceil(memory)), planner_seed(seed))

    def play(self, number: int, allowance: float) -> tuple[float, float]:
        """The return and the cost of a round, in which all candidates meet the same luck. NaN if cut short."""
        started, trials = self._step.clock(), 0

        def cost() -> float:
            return trials if self._step.trials else self._step.clock() - started

        def policy(state: State, steps: int) -> Action | None:
            nonlocal trials
            decision = self.decide(state, steps) if cost() < allowance else None
            trials += decision.trials if decision else 0
            return decision.action if decision else None

        total, spent = play(self._world, policy, self._seed, _FIRST_LUCK + number), cost()
        return total if spent < allowance else math.nan, spent

    def decide(self, state: State, steps: int) -> Decision | None:
        decision = self.planner.decide(state, steps, self._brief)
        allowed, listed = self._step.seconds, self.settings.most_listed
        if self._narrows and decision and allowed and listed and decision.seconds > allowed:
            # Listing took longer than a real step may, so from now on such states are factored.
            count = max(self._world.count_actions(state, listed), decision.nodes // 2)
            listed = max(min(listed, int(0.75 * count * allowed / decision.seconds)), 1)
            self.settings = replace(self.settings, most_listed=listed)
            self.planner.search.action_cache.most_listed = listed
        return decision
