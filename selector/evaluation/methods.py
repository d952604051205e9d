"""From each method's value on each problem to the figures of a comparison, and its verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from selector.common.wording import figure, interval, probability
from selector.evaluation.scorer import Scorer
from selector.evaluation.statistics import FEWEST_GROUPS
from selector.scenario.measure import Measure
from selector.scenario.replay import Performance

SINGLE, LEARNED_SINGLE, FIXED, ORACLE = "best single", "best single in training", "fixed schedule", "oracle"
FIXED_SET = "fixed set"
_LEVEL = 0.05


@dataclass(frozen=True)
class Method:
    """`role` is reference, baseline or recipe. The p-values are two-sided, and None where they can't be computed."""

    role: str
    score: float
    solved: int
    gap_closed: float | None
    gap_closed_interval: tuple[float, float] | None
    p_against_single: float | None
    p_against_first_recipe: float | None
    p_against_fixed: float | None = None


@dataclass(frozen=True)
class Contribution:
    """A solver alone, and by how much the oracle's score would worsen without it."""

    score: float
    solved: int
    marginal: float
    solved_by_no_other: int


def methods_of(
    scorer: Scorer, scored: Mapping[str, Performance], recipes: Sequence[str]
) -> dict[str, Method]:
    fixed = _fixed_rival({name: scorer.score(own) for name, own in scored.items()}, scorer.measure)

    def method(name: str, own: Performance) -> Method:
        return Method(
            "recipe" if name in recipes else "reference" if name in (SINGLE, ORACLE) else "baseline",
            scorer.score(own),
            int(own.solved.sum()),
            *scorer.gap_closed(own),
            None if name == SINGLE else scorer.p_value(own, scorer.single),
            None if name == recipes[0] else scorer.p_value(own, scored[recipes[0]]),
            None if name == fixed or fixed not in scored else scorer.p_value(own, scored[fixed]),
        )

    return {name: method(name, own) for name, own in scored.items()}


def contributions(scorer: Scorer, solvers: Sequence[str]) -> dict[str, Contribution]:
    measure, losses, solved = scorer.measure, scorer.table, scorer.scenario.solved
    best, second = np.sort(losses, axis=1)[:, :2].T

    def contribution(column: int) -> Contribution:
        without = best + (second - best) * (losses[:, column] == best)
        return Contribution(
            float(measure.value_of(losses[:, column].mean())),
            int(solved[:, column].sum()),
            float(abs(measure.value_of(without.mean()) - measure.value_of(best.mean()))),
            int((solved[:, column] & (solved.sum(axis=1) == 1)).sum()),
        )

    return {solver: contribution(column) for column, solver in enumerate(solvers)}


def verdict(methods: Mapping[str, Method], first: str, measure: Measure, groups: int) -> tuple[bool, str]:
    """Whether a selector beats both the best single solver and the fixed schedule, and one sentence on why.

    The first recipe is named in advance, so its test stands as it is. The best of the other selectors is picked
    in hindsight, so its test is corrected for their number.
    """

    fixed = _fixed_rival({name: x.score for name, x in methods.items()}, measure)

    def loss(name: str) -> float:
        return float(measure.losses(np.array(methods[name].score)))

    def beats(name: str, rival: str, tries: int = 1) -> bool:
        p = methods[name].p_against_single if rival == SINGLE else methods[name].p_against_fixed
        return rival not in methods or (loss(name) < loss(rival) and p is not None and p * tries < _LEVEL)

    def described(name: str) -> str:
        own = methods[name]
        text = (
            f"{name} scores {figure(own.score)} in {measure.title} against {figure(methods[SINGLE].score)} "
            f"for the best single solver ({_p(own.p_against_single)})"
        )
        if own.gap_closed is None:
            return text
        bounds = interval(own.gap_closed_interval, ".0%")
        return f"{text} and closes {own.gap_closed:.0%} of the gap to the oracle (95% interval {bounds})"

    if groups < FEWEST_GROUPS:
        return False, (
            f"There are too few groups to tell whether selecting is worth it: no lead in {groups} can reach "
            f"p < {_LEVEL}, which takes {FEWEST_GROUPS} or more. Here {described(first)}."
        )
    others = sorted(set(methods) - {SINGLE, ORACLE, first}, key=lambda name: (loss(name), name))
    selectors = [name for name in others if name not in (FIXED, FIXED_SET, LEARNED_SINGLE)]
    tries = {first: 1} | dict.fromkeys(selectors, len(selectors))
    winner = next(
        (x for x, count in tries.items() if beats(x, SINGLE, count) and beats(x, fixed, count)), None
    )
    if winner is None and fixed in methods and beats(fixed, SINGLE):
        verb = "is not" if loss(fixed) <= min(map(loss, tries)) else "is not shown to be"
        return False, (
            f"Selecting {verb} worth it on this data, but one schedule for all problems is: the {described(fixed)}, "
            f"where {first} has {figure(methods[first].score)} ({_p(methods[first].p_against_fixed)})."
        )
    if winner is None:
        text = f"Selecting is not shown to be worth it on this data: {described(first)}"
        if beats(first, SINGLE):
            text += f", but the {fixed} has {figure(methods[fixed].score)}"
            text += f" ({_p(methods[first].p_against_fixed)})"
        return False, f"{text}."
    rival = min({first, *others} - {winner}, key=lambda name: (loss(name), name))
    text = f"Selecting is worth it on this data: {described(winner)}"
    joint, verb = ("though", "does better with") if loss(rival) < loss(winner) else ("and", "has")
    text += f", {joint} its strongest rival, {rival}, {verb} {figure(methods[rival].score)}"
    if first in (winner, rival):
        text += f" ({_p(methods[winner if rival == first else rival].p_against_first_recipe)})"
    return True, f"{text}."


def _fixed_rival(scores: Mapping[str, float], measure: Measure) -> str:
    """The better of those that read no feature."""
    rivals = [name for name in (FIXED, FIXED_SET) if name in scores]
    return min(rivals, key=lambda name: float(measure.losses(np.array(scores[name]))), default=FIXED)


def _p(value: float | None) -> str:
    text = probability(value)
    return "too few groups for a test" if not text else f"p {text}" if text.startswith("<") else f"p = {text}"
