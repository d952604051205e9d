"""A gate's figures on one set of problems, as `evaluate` reports them."""

from dataclasses import dataclass, field, replace

import numpy as np

from selector.common.wording import figure, interval
from selector.core.kind import Terms
from selector.evaluation.gated_runs import Gated
from selector.evaluation.scorer import TIE, Scorer
from selector.evaluation.statistics import FEWEST_GROUPS, Interval, Summary, summarise
from selector.scenario.measure import Measure
from selector.scenario.replay import Performance, of_choices
from selector.scenario.scenario import Scenario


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


def comparison_of(
    scenario: Scenario, gated: Gated, terms: Terms, resampled: str, seed: int = 0
) -> Comparison:
    """`resampled` is the word for the scenario's groups."""
    if len(scenario) == 0:
        return Comparison(0, {})
    scorer, measure, solvers, own = (
        Scorer(scenario, seed),
        scenario.measure,
        scenario.solvers,
        gated.performance,
    )
    alone = {name: of_choices(scenario, column) for column, name in enumerate(solvers)}
    ends = {"gated": own, "oracle": scorer.virtual_best}

    def summary(performance: Performance) -> Summary:
        return summarise(measure.summarised(performance.values), performance.solved)

    def standing(rival: Performance) -> Standing:
        columns = rival.values, scorer.lead(own, rival)
        (score, bounds), (lead, lead_bounds) = (
            (float(x.mean()), scorer.interval(np.positive, x)) for x in columns
        )
        return Standing(score, bounds, lead, lead_bounds)

    closed, closed_interval = scorer.gap_closed(own)
    found = Comparison(
        problems=len(scenario),
        agents={name: summary(x) for name, x in alone.items()},
        gated=summary(own),
        oracle=summary(scorer.virtual_best),
        single_best=solvers[scorer.single_best],
        gap_closed=closed,
        gap_closed_interval=closed_interval,
        worst={name: float(x.values[scorer.losses(x).argmax()]) for name, x in (alone | ends).items()},
    )
    if measure.average != "geometric":
        baseline = {} if gated.threshold is None else {"threshold": of_choices(scenario, gated.threshold)}
        found = replace(found, standings={name: standing(x) for name, x in (alone | baseline | ends).items()})
    if not gated.steered:  # no one choice stands for such a run
        right = scorer.table <= scorer.table.min(axis=1, keepdims=True) + TIE
        shares = np.bincount(gated.choices, minlength=len(solvers)) / len(scenario)
        found = replace(
            found,
            chosen=dict(zip(solvers, shares.tolist(), strict=True)),
            accuracy=float(right[np.arange(len(scenario)), gated.choices].mean()),
            majority_rate=float(right.mean(axis=0).max()),
        )
    ours, single = measure.summarised(own.values), measure.summarised(scorer.single.values)
    if min(ours.min(), single.min()) >= 0 and single.mean() > 0:
        of_means = ratio = float(ours.mean() / single.mean()), scorer.interval(np.divide, ours, single)
        if measure.has_ratios:
            logs = np.log(ours / single)
            ratio = float(np.exp(logs.mean())), scorer.interval(np.exp, logs)
        found = replace(
            found,
            ratio=ratio[0],
            ratio_interval=ratio[1],
            mean_ratio=of_means[0],
            mean_ratio_interval=of_means[1],
        )
    return replace(found, verdict=_verdict(found, measure, terms, resampled, len(np.unique(scorer.clusters))))


def _verdict(part: Comparison, measure: Measure, terms: Terms, resampled: str, groups: int) -> str:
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
    doubt = f" But {groups} {resampled}s are too few to rule out chance." * (groups < FEWEST_GROUPS)
    return f"The gate {result} {rival}: {found} ({numbers}).{doubt * (result != 'tied with')}"
