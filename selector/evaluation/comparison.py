"""The gated solver against each single solver and the oracle, on one set of problems."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from selector.common.wording import figure, interval
from selector.core.kind import Terms
from selector.evaluation.outcomes import Outcomes
from selector.evaluation.statistics import Summary, bootstrap, summarise
from selector.scenario.measure import Measure, has_ratios, summarised_as

_TIE = 1e-9
_GEOMETRIC, _TERMS = Measure(average="geometric"), Terms()
Interval = tuple[float, float] | None


@dataclass(frozen=True)
class Standing:
    """A way of choosing: its mean by the measure, and by how much the gate's is better."""

    score: float
    interval: Interval
    lead: float
    lead_interval: Interval


@dataclass(frozen=True)
class Comparison:
    """`single_best` is the best on these very problems. Intervals are 95%, and resample whole groups or families.

    `ratio` is gated over single best in the measure's average, and `mean_ratio` in arithmetic mean. `gap_closed`
    is the share of the way from single best to oracle. A choice is accurate if no solver was better;
    `majority_rate` is the accuracy of the best fixed answer. What can't be computed is None.

    Where the measure is a plain mean, read `standings`: each solver, `gated`, `oracle` and any baseline.
    """

    problems: int
    agents: dict[str, Summary]
    gated: Summary | None = None
    oracle: Summary | None = None
    single_best: str | None = None
    ratio: float | None = None
    ratio_interval: Interval = None
    mean_ratio: float | None = None
    mean_ratio_interval: Interval = None
    gap_closed: float | None = None
    gap_closed_interval: Interval = None
    chosen: dict[str, float] | None = None
    accuracy: float | None = None
    majority_rate: float | None = None
    standings: dict[str, Standing] | None = None
    verdict: str = field(default="There are no such problems.", compare=False)
    worst: dict[str, float] | None = None
    """Each solver's worst value on one problem, and that of `gated` and `oracle`."""


def compare(
    outcomes: Outcomes,
    solvers: Sequence[str],
    seed: int = 0,
    *,
    measure: Measure = _GEOMETRIC,
    terms: Terms = _TERMS,
    resampled: str = "group",
) -> Comparison:
    """`resampled` is the word for what `outcomes.group` numbers."""
    if len(outcomes.costs) == 0:
        return Comparison(0, {})
    rows, losses, solved = np.arange(len(outcomes.costs)), measure.losses(outcomes.costs), outcomes.solved
    best, (gated, gate_solved) = int(losses.mean(axis=0).argmin()), outcomes.gated
    oracle = outcomes.cost_of(losses.argmin(axis=1)) if outcomes.oracle is None else outcomes.oracle
    gain, gap = (losses[:, best] - measure.losses(values) for values in (gated, oracle))
    right = losses <= losses.min(axis=1, keepdims=True) + _TIE

    def bounds(statistic: np.ufunc, *columns: np.ndarray) -> Interval:
        return bootstrap(statistic, list(columns), outcomes.group, seed)

    # An oracle that is denied hindsight may be no better than the best single solver.
    gap_interval = bounds(np.positive, gap)
    has_gap = gap.mean() > _TIE and (gap_interval is None or gap_interval[0] >= 0)
    table, own = summarised_as(measure, outcomes.costs), summarised_as(measure, gated)
    comparison = Comparison(
        problems=len(rows),
        agents={solver: summarise(table[:, n], solved[:, n]) for n, solver in enumerate(solvers)},
        gated=summarise(own, gate_solved),
        oracle=summarise(summarised_as(measure, oracle), solved[rows, losses.argmin(axis=1)]),
        single_best=solvers[best],
        gap_closed=float(gain.mean() / gap.mean()) if has_gap else None,
        gap_closed_interval=bounds(np.divide, gain, gap) if has_gap else None,
        chosen=dict(
            zip(
                solvers,
                (np.bincount(outcomes.choice, minlength=len(solvers)) / len(rows)).tolist(),
                strict=True,
            )
        ),
        accuracy=float(right[rows, outcomes.choice].mean()),
        majority_rate=float(right.mean(axis=0).max()),
        worst={
            name: float(values[measure.losses(values).argmax()])
            for name, values in zip(
                [*solvers, "gated", "oracle"], [*outcomes.costs.T, gated, oracle], strict=True
            )
        },
        standings=None
        if measure.average == "geometric"
        else _standings(outcomes, oracle, solvers, measure, seed),
    )
    if outcomes.steered:  # no one choice stands for its run
        comparison = replace(comparison, chosen=None, accuracy=None, majority_rate=None)
    if min(own.min(), (single := table[:, best]).min()) >= 0 and single.mean() > 0:
        of_means = ratio = float(own.mean() / single.mean()), bounds(np.divide, own, single)
        if has_ratios(measure):
            logs = np.log(own / single)
            ratio = float(np.exp(logs.mean())), bounds(np.exp, logs)
        comparison = replace(
            comparison,
            ratio=ratio[0],
            ratio_interval=ratio[1],
            mean_ratio=of_means[0],
            mean_ratio_interval=of_means[1],
        )
    return replace(comparison, verdict=_verdict(comparison, measure, terms, resampled))


def _standings(
    outcomes: Outcomes, oracle: np.ndarray, solvers: Sequence[str], measure: Measure, seed: int
) -> dict[str, Standing]:
    values = dict(zip(solvers, outcomes.costs.T, strict=True))
    if outcomes.threshold is not None:
        values["threshold"] = outcomes.cost_of(outcomes.threshold)
    values |= {"gated": outcomes.gated[0], "oracle": oracle}

    def estimate(column: np.ndarray) -> tuple[float, Interval]:
        return float(column.mean()), bootstrap(np.positive, [column], outcomes.group, seed)

    gated = measure.losses(values["gated"])
    return {
        name: Standing(*estimate(own), *estimate(measure.losses(own) - gated)) for name, own in values.items()
    }


def _verdict(part: Comparison, measure: Measure, terms: Terms, resampled: str) -> str:
    rival = f"the best single {terms.solver}"
    if part.standings is None:
        assert part.ratio is not None
        bounds = part.ratio_interval
        found = f"{abs(1 - part.ratio):.1%} {'less' if part.ratio <= 1 else 'more'} {terms.quantity or measure.title}"
        numbers, against = f"ratio {part.ratio:.3f}, 95% interval {interval(bounds, '.3f')}", f"than {rival}"
        lead = bounds and sorted(measure.losses(np.ones(2)) - measure.losses(np.array(bounds)))
    else:
        single, rival = part.standings[str(part.single_best)], f"{rival}, {part.single_best}"
        found = f"a mean {measure.title} of {figure(part.standings['gated'].score)} against {figure(single.score)}"
        numbers = f"lead {figure(single.lead, '+')}, 95% interval {interval(single.lead_interval, '+')}"
        lead, against = single.lead_interval and list(single.lead_interval), f"for {rival}"
    if not lead:
        return f"The gate had {found} {against}. One {resampled} is too few to tell that from chance."
    result = "beat" if lead[0] > 0 else "lost to" if lead[1] < 0 else "tied with"
    return f"The gate {result} {rival}: {found} ({numbers})."
