"""A race between candidates by their returns: short rounds with shared luck first, and then the real ones."""

import math
from collections.abc import Callable, Sequence

import numpy as np

FEWEST_ROUNDS = 3  # before a candidate is dropped, or a real round's returns count
TIED_ROUNDS = 6  # candidates that differ only in a rare failure tie for a while
MOST_ROUNDS = 20
CLEAR = 2.5  # standard errors behind, at which a candidate is dropped
MARGIN = 1.0  # standard errors by which the favourite must be beaten
_TAIL = 0.1

# From a round's number and what it may cost, to its return and its cost. The return is NaN if that ran out.
Entrant = Callable[[int, float], tuple[float, float]]


def _trimmed(samples: Sequence[Sequence[float]]) -> list[np.ndarray]:
    """The outer tenths of all the returns are pulled in, so that one freak round decides nothing."""
    pooled = np.sort(np.concatenate(samples))
    tail = int(_TAIL * len(pooled))
    return [np.clip(sample, pooled[tail], pooled[-1 - tail]) for sample in samples]


def _in_errors(lead: float, error: float) -> float:
    return 0.0 if abs(lead) < 1e-9 else lead / error if error > 0 else math.copysign(math.inf, lead)


def _error(sample: np.ndarray) -> float:
    return float(sample.std(ddof=1)) / math.sqrt(len(sample)) if len(sample) > 1 else math.inf


def paired_lead(returns: np.ndarray, rival: np.ndarray) -> float:
    """In standard errors, over the rounds that both have played."""
    common = min(len(returns), len(rival))
    leads = returns[:common] - rival[:common]
    return _in_errors(float(leads.mean()), _error(leads)) if common else 0.0


class Race:
    """Candidates are known by their places. The first is the favourite, and leads until it is beaten."""

    def __init__(self, entrants: Sequence[Entrant], allowance: float, margin: float = MARGIN) -> None:
        self.probed: list[list[float]] = [[] for _ in entrants]
        self.spent, self.leader = 0.0, 0
        self._played: list[list[float]] = [[] for _ in entrants]
        self._running, self._margin = list(range(len(entrants))), margin
        for number in range(MOST_ROUNDS):
            if len(self._running) < 2 or not self._heat(entrants, number, allowance):
                break
            self._judge(number + 1)

    def _heat(self, entrants: Sequence[Entrant], number: int, allowance: float) -> bool:
        """A round for each that is still running. False, and it doesn't count, if the allowance runs out."""
        returns = []
        for place in self._running:
            total, cost = entrants[place](number, allowance - self.spent)
            self.spent += cost
            if math.isnan(total):
                return False
            returns.append(total)
        for place, total in zip(self._running, returns, strict=True):
            self.probed[place].append(total)
        return True

    def _judge(self, heats: int) -> None:
        returns = dict(zip(self._running, _trimmed([self.probed[x] for x in self._running]), strict=True))
        best = max(returns, key=lambda place: returns[place].mean())

        def is_out(place: int) -> bool:
            twin = any(np.allclose(self.probed[x], self.probed[place], 1e-9) for x in returns if x < place)
            behind = paired_lead(returns[best], returns[place]) >= CLEAR
            return (behind and heats >= FEWEST_ROUNDS) or (twin and heats >= TIED_ROUNDS)

        self._running = [place for place in self._running if not is_out(place)]
        favourite = self._running[0]
        ahead = [x for x in self._running if paired_lead(returns[x], returns[favourite]) > self._margin]
        self.leader = max(ahead, key=lambda place: returns[place].mean(), default=favourite)

    def record(self, total: float) -> None:
        """The leader's return in a real round. It gives way once these are clearly below what a rival has shown."""
        self._played[self.leader].append(total)
        if len(self._played[self.leader]) < FEWEST_ROUNDS or len(self._running) < 2:
            return
        shown = [
            (self._played if len(self._played[x]) >= FEWEST_ROUNDS else self.probed)[x] for x in self._running
        ]
        if min(map(len, shown)) < FEWEST_ROUNDS:
            return
        returns = dict(zip(self._running, _trimmed(shown), strict=True))
        best, own = max(returns, key=lambda place: returns[place].mean()), returns[self.leader]
        error = math.hypot(_error(returns[best]), _error(own))
        if _in_errors(float(returns[best].mean() - own.mean()), error) > CLEAR:
            self.leader = best
