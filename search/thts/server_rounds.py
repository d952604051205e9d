"""Playing the rounds of a server's session, under its clock."""

import math
import warnings
from collections.abc import Iterator

from selector.common.wording import quantity
from selector.search.rddl.rddlsim import RoundEnd, Session
from selector.search.thts.planner import Budget, Decision, Planner
from selector.search.thts.player import Player
from selector.search.thts.rounds import PlayedStep
from selector.search.thts.simulator import State

RESERVE = 0.03  # the share of the session's time that is kept back
CAUTION = 1.5  # factor on the time that steps have taken beside their search


class SessionClock:
    """Shares the time that is left among the steps that are left, less what each costs beside its search."""

    def __init__(self, seconds: float) -> None:
        self._reserve = RESERVE * seconds
        self._overhead, self._steps = 0.0, 0

    def share(self, seconds_left: float, steps_left: int) -> Budget | None:
        """None if there is no time to search."""
        overhead = CAUTION * self._overhead / max(self._steps, 1)
        seconds = (seconds_left - self._reserve) / steps_left - overhead
        return Budget(seconds=seconds) if seconds > 0 else None

    def record(self, taken: float, searched: float) -> None:
        self._overhead += max(taken - searched, 0)
        self._steps += 1


def _decide(planner: Planner, state: State, steps: int, budget: Budget | None) -> Decision | None:
    if budget:
        return planner.decide(state, steps, budget)
    action = planner.simulator.first_action(state)  # a single trial can outlast a step
    return None if action is None else Decision(action=action, value=math.nan)


def play_session(
    session: Session, player: Player, *, timed: bool
) -> Iterator[tuple[float, list[Decision], list[PlayedStep]]]:
    """Each round's return as the server counts it, decisions and steps. If `timed`, its clock sets the budget."""
    model, clock = player.program.model, SessionClock(session.seconds_left)
    for number in range(session.rounds):
        if not session.start_round():
            warnings.warn(
                f"The server's time ran out after {number} of {session.rounds} rounds.", stacklevel=2
            )
            return
        decisions, steps, seen = [], model.horizon, session.observe(model)
        planner, trail = player.planner, []
        while not isinstance(seen, RoundEnd):
            before, later = session.seconds_left, (session.rounds - number - 1) * model.horizon
            share = clock.share(before, max(steps, 1) + later) if timed else player.budget
            # rddlsim knows no `termination`, and goes on where our model has ended.
            decision = _decide(planner, seen, max(steps, 1), share)
            decisions += [decision] if decision else []
            session.act(model.atoms[atom] for atom in (decision.action if decision else ()))
            state, steps, seen = seen, steps - 1, session.observe(model)
            trail.append(PlayedStep(state, decision.action if decision else (), session.last_reward))
            searched = min(decision.seconds, share.seconds or 0) if decision and share else 0
            clock.record(before - session.seconds_left, searched)
        if seen.turns < model.horizon and (seen.seconds_left < 0 or model.terminal == 0):
            cause = "its time ran out" if seen.seconds_left < 0 else "it refused an action"
            warnings.warn(
                f"The server ended round {number + 1} after {quantity(seen.turns, 'step')}: {cause}.",
                stacklevel=2,
            )
        yield seen.reward, decisions, trail
    session.finish()
