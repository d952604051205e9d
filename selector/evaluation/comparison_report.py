"""A cross-validation as tables, a report and plots."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from selector.common.files import StrPath
from selector.common.wording import figure, interval, probability, quantity
from selector.core.kind import Kind
from selector.evaluation.aliases import key_to, names_in_report
from selector.evaluation.documents import Block, Gallery, Paragraph, Table, claim_report, write_document
from selector.evaluation.instance_space import winners_figure
from selector.evaluation.methods import ORACLE, SINGLE
from selector.scenario.replay import Performance
from selector.scenario.scenario import Scenario


def claim(report: StrPath | None, *plots: StrPath | None, overwrite: bool) -> list[Path | None]:
    claimed = [None if report is None else claim_report(report, overwrite=overwrite)]
    if not any(plots):
        return claimed + [None] * len(plots)
    from selector.imaging.figures import claim_picture

    return claimed + [None if plot is None else claim_picture(plot, overwrite=overwrite) for plot in plots]


def blocks(result: Any, names: Mapping[str, str]) -> Iterator[Paragraph | Table]:
    """`names` says what to call each solver."""
    first, single = _first_recipe(result), names[result.single_best]
    rows: list[tuple[str, ...]] = [
        (
            f"{name} ({single})" if name == SINGLE else name,
            figure(own.score),
            f"{own.solved:,}",
            "" if own.gap_closed is None else f"{own.gap_closed:.3f}",
            ""
            if own.gap_closed is None or own.role == "reference"
            else interval(own.gap_closed_interval, ".3f"),
            probability(own.p_against_single),
            probability(own.p_against_first_recipe),
        )
        for name, own in result.methods.items()
    ]
    header: tuple[str, ...] = (
        "method",
        result.measure,
        "solved",
        "gap closed",
        "95% interval",
        "p, single",
        f"p, {first}",
    )
    direction = "higher" if result.maximize else "lower"
    title = (
        f"{result.problems:,} problems, scored on {result.setting}; {direction} {result.measure} is better"
    )
    if result.open_runs:
        header = ("method", f"{result.measure}, estimate", "at best", "at worst", "problems settled")
        bounds = result.open_runs.bounds.values()
        rows = [
            (*row[:2], figure(x.best), figure(x.worst), f"{x.settled:,}")
            for row, x in zip(rows, bounds, strict=True)
        ]
    yield Table(title, header, rows, (first,))
    if result.open_runs:
        yield Paragraph(result.open_runs.in_words())
    if _oracle_trails(result):
        yield Paragraph(
            "Runs vary by luck, so this oracle picks each round's solver by the other rounds. "
            "With few rounds it can trail the best single solver, and then there is no gap to close."
        )
    if result.by_cores:
        by_cores = [(str(count), *map(figure, own.values())) for count, own in result.by_cores.items()]
        yield Table(
            f"{result.measure} by cores; other methods have one", ("cores", *result.by_cores[1]), by_cores
        )
    if result.incomplete:
        yield Paragraph(
            f"Not scored, for want of a run of every solver: {quantity(result.incomplete, 'problem')}."
        )
    ordered = sorted(result.solvers.items(), key=lambda pair: -pair[1].marginal)
    solvers = [
        (names[name], figure(x.score), f"{x.solved:,}", figure(x.marginal), f"{x.solved_by_no_other:,}")
        for name, x in ordered
    ]
    yield Table(
        "Each solver alone, and what the oracle would lose without it"
        + ", by estimate" * bool(result.open_runs),
        ("solver", result.measure, "solved", "marginal contribution", "solved by no other"),
        solvers,
        (single,),
    )
    if result.aliases:
        yield Paragraph(
            f"Aliases: {'; '.join(f'{short} is {name}' for short, name in result.aliases.items())}."
        )


def _oracle_trails(result: Any) -> bool:
    oracle, single = (result.methods[name].score for name in (ORACLE, SINGLE))
    return (oracle < single if result.maximize else oracle > single) and not math.isclose(oracle, single)


def write(
    kind: Kind,
    result: Any,
    scored: Mapping[str, Performance],
    scenario: Scenario,
    report: Path | None,
    cactus: Path | None,
    scatter: Path | None,
    scaling: Path | None,
) -> None:
    if not (report or cactus or scatter or scaling):
        return
    from selector.imaging import rival_charts
    from selector.imaging.figures import save_figure

    measure = scenario.measure
    first, timed, solvers = _first_recipe(result), bool(measure.time_limit), list(result.solvers)
    scale = rival_charts.Scale("seconds" if timed else measure.title, timed or measure.average == "geometric")

    def figures() -> Iterator[tuple[str, Any]]:
        curves = {name: values[solved] for name, (values, solved) in scored.items()}
        yield (
            "The problems that each method solves, from its best to its worst.",
            rival_charts.cactus(
                curves, scale, maximize=measure.maximize, bold=first, dashed=(SINGLE, ORACLE)
            ),
        )
        yield (
            f"{'Above' if measure.maximize else 'Below'} the diagonal, {first} did better.",
            rival_charts.scatter(
                {kind.solvers.short_names(solvers)[result.single_best]: scored[SINGLE].values},
                {first: scored[first].values},
                scale,
                measure.time_limit,
            ),
        )
        if result.by_cores:
            lines = {x: [own[x] for own in result.by_cores.values()] for x in reversed(result.by_cores[1])}
            drawn = rival_charts.scaling(
                list(result.by_cores), lines, result.methods[ORACLE].score, measure.title
            )
            yield "The score against the cores.", drawn

    if cactus or scatter or scaling:
        for path, (_, drawn) in zip((cactus, scatter, scaling), figures(), strict=False):
            if path:
                save_figure(drawn, path)
    if report:
        names = names_in_report(kind, solvers, report)
        parts: list[Block] = [Paragraph(result.verdict, "verdict"), *blocks(result, names)]
        parts += [*key_to(names), Paragraph(_METHOD)]
        titles = dict(zip(scenario.solvers, (names[alias] for alias in solvers), strict=True))
        gallery = Gallery("Problem by problem", lambda: chain(figures(), winners_figure(scenario, titles)))
        write_document(report, "Comparison of selectors", [*parts, gallery])


_METHOD = (
    "The best single solver is the best on the scored problems. Intervals resample whole groups of problems, and each "
    "p is of a two-sided permutation test that swaps the two methods within a group. Unsolved problems stay in."
)


def _first_recipe(result: Any) -> str:
    return next(name for name, method in result.methods.items() if method.role == "recipe")
