"""The gated solver against each single solver and the oracle, on one set of problems."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from selector.statistics import Summary, bootstrap, summarise

_TIE = 1e-9


@dataclass(frozen=True)
class Outcomes:
    """Per problem: `costs` and `solved` are [n, solvers]; `choice`, `hard` and `group` are [n].

    `oracle` is the oracle's cost where that is not simply the least, and `threshold` a baseline's choice.
    """

    costs: np.ndarray
    solved: np.ndarray
    choice: np.ndarray
    hard: np.ndarray
    group: np.ndarray
    oracle: np.ndarray | None = None
    threshold: np.ndarray | None = None

    def where(self, flags: np.ndarray) -> "Outcomes":
        return Outcomes(**{name: array[flags] for name, array in vars(self).items() if array is not None})

    def cost_of(self, choice: np.ndarray | int) -> np.ndarray:
        return self.costs[np.arange(len(self.costs)), choice]

    @property
    def oracle_cost(self) -> np.ndarray:
        return self.costs.min(axis=1) if self.oracle is None else self.oracle


@dataclass(frozen=True)
class Standing:
    """A way of choosing: its mean competition score, and by how much the gate's is higher."""

    score: float
    interval: tuple[float, float] | None
    lead: float
    lead_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Comparison:
    """`single_best` is the best on these very problems. Intervals are 95%, bootstrapped over maps.

    `ratio` is gated over single best in geometric mean, and `mean_ratio` in arithmetic mean. `gap_closed`
    is the share of the way from single best to oracle, on a log scale. A choice is accurate if no agent was
    cheaper; `majority_rate` is the accuracy of the best fixed answer. What can't be computed is None.

    For RDDL, read `standings`: each representation, `threshold`, `gated` and `oracle`. The log of a cost is
    1 - score there, so `gap_closed` is a share of the gap in score, and intervals are over instances.
    """

    problems: int
    agents: dict[str, Summary]
    gated: Summary | None = None
    oracle: Summary | None = None
    single_best: str | None = None
    ratio: float | None = None
    ratio_interval: tuple[float, float] | None = None
    mean_ratio: float | None = None
    mean_ratio_interval: tuple[float, float] | None = None
    gap_closed: float | None = None
    gap_closed_interval: tuple[float, float] | None = None
    chosen: dict[str, float] | None = None
    accuracy: float | None = None
    majority_rate: float | None = None
    standings: dict[str, Standing] | None = None

    @property
    def verdict(self) -> str:
        if self.ratio is None:
            return "There are no such problems."
        if self.standings is not None:
            return _scored_verdict(self.standings, str(self.single_best))
        change = f"{abs(1 - self.ratio):.1%} {'less' if self.ratio <= 1 else 'more'} travel"
        if self.ratio_interval is None:
            return f"The gate had {change} than the best single agent. One map is too few to tell that from chance."
        low, high = self.ratio_interval
        result = "beat" if high < 1 else "lost to" if low > 1 else "tied with"
        numbers = f"ratio {self.ratio:.3f}, 95% interval {low:.3f} to {high:.3f}"
        return f"The gate {result} the best single agent: {change} ({numbers})."


def _scored_verdict(standings: dict[str, Standing], best: str) -> str:
    rival = standings[best]
    scores = f"a score of {standings['gated'].score:.3f} against {rival.score:.3f}"
    if rival.lead_interval is None:
        return f"The gate had {scores} for always {best}. One instance is too few to tell that from chance."
    low, high = rival.lead_interval
    result = "beat" if low > 0 else "lost to" if high < 0 else "tied with"
    numbers = f"lead {rival.lead:+.3f}, 95% interval {low:+.3f} to {high:+.3f}"
    return f"The gate {result} the better fixed choice, always {best}: {scores} ({numbers})."


def compare(outcomes: Outcomes, solvers: Sequence[str], seed: int = 0, *, scored: bool = False) -> Comparison:
    costs, solved = outcomes.costs, outcomes.solved
    if len(costs) == 0:
        return Comparison(0, {})
    rows = np.arange(len(costs))
    agents = {solver: summarise(costs[:, index], solved[:, index]) for index, solver in enumerate(solvers)}
    best = int(np.log(costs).mean(axis=0).argmin())
    single, gated, oracle = outcomes.cost_of(best), outcomes.cost_of(outcomes.choice), outcomes.oracle_cost
    gain, gap = np.log(single / gated), np.log(single / oracle)
    right = costs <= costs.min(axis=1, keepdims=True) * (1 + _TIE)
    shares = np.bincount(outcomes.choice, minlength=len(solvers)) / len(costs)
    # An oracle that is denied hindsight may be no better than the best single solver.
    gap_interval = bootstrap(np.positive, [gap], outcomes.group, seed)
    has_gap = gap.mean() > _TIE and (gap_interval is None or gap_interval[0] >= 0)
    return Comparison(
        problems=len(costs),
        agents=agents,
        gated=summarise(gated, solved[rows, outcomes.choice]),
        oracle=summarise(oracle, solved[rows, costs.argmin(axis=1)]),
        single_best=solvers[best],
        ratio=float(np.exp(-gain.mean())),
        ratio_interval=bootstrap(lambda gain: np.exp(-gain), [gain], outcomes.group, seed),
        mean_ratio=float(gated.mean() / single.mean()),
        mean_ratio_interval=bootstrap(np.divide, [gated, single], outcomes.group, seed),
        gap_closed=float(gain.mean() / gap.mean()) if has_gap else None,
        gap_closed_interval=bootstrap(np.divide, [gain, gap], outcomes.group, seed) if has_gap else None,
        chosen=dict(zip(solvers, shares.tolist(), strict=True)),
        accuracy=float(right[rows, outcomes.choice].mean()),
        majority_rate=float(right.mean(axis=0).max()),
        standings=_standings(outcomes, solvers, seed) if scored else None,
    )


def _standings(outcomes: Outcomes, solvers: Sequence[str], seed: int) -> dict[str, Standing]:
    costs = dict(zip(solvers, outcomes.costs.T, strict=True))
    if outcomes.threshold is not None:
        costs["threshold"] = outcomes.cost_of(outcomes.threshold)
    costs |= {"gated": outcomes.cost_of(outcomes.choice), "oracle": outcomes.oracle_cost}
    scores = {name: 1 - np.log(cost) for name, cost in costs.items()}

    def estimate(values: np.ndarray) -> tuple[float, tuple[float, float] | None]:
        return float(values.mean()), bootstrap(np.positive, [values], outcomes.group, seed)

    return {name: Standing(*estimate(own), *estimate(scores["gated"] - own)) for name, own in scores.items()}
