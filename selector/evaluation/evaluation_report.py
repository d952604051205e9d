"""An evaluation as a report."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.wording import figure, quantity
from selector.evaluation.aliases import key_to, names_in_report
from selector.evaluation.documents import Block, Gallery, Paragraph, Table, write_document
from selector.evaluation.evaluation_tables import comparison_blocks, short_verdict
from selector.evaluation.gated_runs import Gated
from selector.evaluation.instance_space import winners_figure
from selector.evaluation.scorer import Scorer
from selector.labels.loading import Data
from selector.scenario.runs import Settings
from selector.scenario.scenario import Scenario

_DECISIONS_SHOWN = 3
_MOST_UNITS_LISTED = 1000


def write_report(
    path: Path,
    evaluation: Any,
    scenario: Scenario,
    gated: Gated,
    data: Data,
    settings: Settings,
    resampled: str,
    steering: Any = None,
) -> None:
    kind, measure, details = (
        data.kind,
        scenario.measure,
        _Details(Scorer(scenario), gated, data, settings, steering),
    )
    units, skipped = quantity(evaluation.maps, kind.problems.unit), len(evaluation.skipped)
    names = names_in_report(kind, scenario.solvers, path)
    blocks: list[Block] = [Paragraph(short_verdict(evaluation.all, names), "verdict")]
    if evaluation.maps_seen_in_training:
        blocks.append(
            Paragraph(f"{evaluation.maps_seen_in_training:,} of {units} {kind.terms.when_seen}", "warning")
        )
    blocks.append(
        Paragraph(
            f"{quantity(evaluation.problems, 'problem')} in {units}, by {measure.title}, where "
            f"{'higher' if measure.maximize else 'lower'} is better. "
            f"Intervals are 95%, and resample whole {resampled}s."
            + f" {quantity(skipped, 'unsolvable row')} skipped."
            * bool(skipped)
        )
    )
    blocks += comparison_blocks(
        kind, measure.title, evaluation.all, evaluation.hard, evaluation.games, evaluation.conduct, names
    )
    blocks += key_to(names)
    blocks.append(
        Gallery("Problem by problem", lambda: chain(details.charts(), winners_figure(scenario, names)))
    )
    blocks += [
        Gallery(f"{word} decisions", partial(details.decisions, sign))
        for word, sign in (("Best", 1), ("Worst", -1))
    ]
    if evaluation.maps <= _MOST_UNITS_LISTED:
        blocks.append(details.by_unit())
    write_document(path, f"Evaluation of {evaluation.model}", blocks)


@dataclass(frozen=True)
class _Details:
    scorer: Scorer
    gated: Gated
    data: Data
    settings: Settings
    steering: Any

    def charts(self) -> Iterator[tuple[str, Any]]:
        from selector.imaging import charts

        measure, single, gated = self.scorer.measure, self.scorer.single.values, self.gated.performance.values
        side = f"{'Above' if measure.maximize else 'Below'} the diagonal, the gate did better."
        losses = measure.losses(np.column_stack([self.scorer.scenario.values, gated]))
        regrets = losses - losses.min(axis=1, keepdims=True)
        if measure.average == "geometric":
            factors = np.exp(regrets)
            profile = charts.performance_profile(factors[:, :-1], factors[:, -1], self.scorer.single_best)
        else:
            profile = charts.regret_profile(
                regrets[:, :-1], regrets[:, -1], self.scorer.single_best, measure.title
            )
        yield "Performance profile. Higher is better.", profile
        draw = charts.gated_against_single if measure.average == "geometric" else charts.scores_against_single
        yield side, draw(gated, single, measure.title)

    def decisions(self, sign: int) -> Iterator[tuple[str, Any]]:
        """The most extreme of each group, since one group's extremes look alike."""
        single, gated, solvers = (
            self.scorer.single.values,
            self.gated.performance.values,
            self.scorer.scenario.solvers,
        )
        gains = sign * self.scorer.lead(self.gated.performance, self.scorer.single)
        firsts = np.cumsum([0, *map(len, self.data.groups)])
        extremes = [
            (first + int(gains[first:][: len(group)].argmax()), first, group)
            for first, group in zip(firsts, self.data.groups, strict=False)
        ]
        for index, first, group in sorted(extremes, key=lambda extreme: -gains[extreme[0]])[
            :_DECISIONS_SHOWN
        ]:
            if gains[index] > 0:
                chosen = "the gate" if self.steering else solvers[self.gated.choices[index]]
                titled = {
                    f"Best single {self.data.kind.terms.solver}": solvers[self.scorer.single_best],
                    "Gated": self.steering or chosen,
                }
                problem = group.take(slice(index - first, index - first + 1))
                if (drawn := self.data.kind.solvers.draw_runs(problem, titled, self.settings)) is not None:
                    values = f"{figure(gated[index])}, against {figure(single[index])}"
                    name = self.data.kind.solvers.short_names(solvers).get(chosen, chosen)
                    yield f"{group.name}: {name} had a {self.scorer.measure.title} of {values}.", drawn

    def by_unit(self) -> Table:
        columns = np.column_stack(
            [x.values for x in (self.scorer.single, self.gated.performance, self.scorer.virtual_best)]
        )
        parts = np.split(
            self.scorer.measure.losses(columns), np.cumsum([unit.size for unit in self.data.units])[:-1]
        )
        rows = [
            (unit.name, f"{unit.size:,}", *map(figure, self.scorer.measure.value_of(losses.mean(axis=0))))
            for unit, losses in zip(self.data.units, parts, strict=True)
        ]
        noun = self.data.kind.problems.unit
        return Table(f"By {noun}", (noun, "problems", "best single overall", "gated", "oracle"), rows)
