"""An evaluation's figures as tables and sentences, for the terminal and for reports alike."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from selector.common.wording import figure, interval
from selector.core.kind import Kind
from selector.evaluation.comparison import Comparison
from selector.evaluation.documents import Paragraph, Table

Conduct = Mapping[str, Mapping[str, float | None]]


def comparison_blocks(
    kind: Kind,
    measure: str,
    everything: Comparison,
    hard: Comparison,
    games: Mapping[str, Comparison],
    conduct: Conduct,
    names: Mapping[str, str],
) -> Iterator[Paragraph | Table]:
    """`names` says what to call each solver."""
    everything, hard, conduct = _renamed(everything, names), _renamed(hard, names), _keyed(conduct, names)
    games = {game: _renamed(part, names) for game, part in games.items()}
    parts = {"All problems": everything}
    if meaning := kind.problems.hard_meaning:
        parts[f"Hard problems, {meaning}"] = hard
    for title, part in parts.items():
        if not part.problems:
            yield Paragraph(f"{title}: none.")
            continue
        table = _standings if part.standings else _summaries
        yield table(f"{title}: {measure} on {part.problems:,}", part, kind.terms.solver)
        yield Paragraph(part.verdict)
        if not part.standings:
            bounds = interval(part.mean_ratio_interval, ".3f")
            yield Paragraph(f"Ratio of arithmetic means: {part.mean_ratio:.3f} (95% interval {bounds}).")
        if part.gap_closed is not None:
            bounds = interval(part.gap_closed_interval, ".1%")
            yield Paragraph(f"Gap closed: {part.gap_closed:.1%} (95% interval {bounds}).")
        if part.accuracy is not None:
            yield Paragraph(
                f"Accuracy {part.accuracy:.1%}, beside a majority-class rate of {part.majority_rate:.1%}."
            )
        elif part.gap_closed is not None and part.gap_closed > 1:
            yield Paragraph(
                f"The oracle keeps one {kind.terms.solver} for a whole run, and this gate need not."
            )
    if conduct:
        yield _conduct(conduct, kind.terms.solver)
    if len(games) > 1:
        yield _by_set(measure, games, kind.terms.family)


def short_verdict(part: Comparison, names: Mapping[str, str]) -> str:
    best = part.single_best
    return part.verdict if best is None else part.verdict.replace(f", {best}", f", {names[best]}", 1)


def _renamed(part: Comparison, names: Mapping[str, str]) -> Comparison:
    return replace(
        part,
        agents=_keyed(part.agents, names),
        single_best=part.single_best and names[part.single_best],
        chosen=part.chosen and _keyed(part.chosen, names),
        standings=part.standings and _keyed(part.standings, names),
        worst=part.worst and _keyed(part.worst, names),
        verdict=short_verdict(part, names),
    )


def _keyed(by_solver: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names.get(solver, solver): value for solver, value in by_solver.items()}


def _chosen(part: Comparison, name: str) -> str:
    return f"{part.chosen[name]:.1%}" if part.chosen and name in part.chosen else ""


def _conduct(conduct: Conduct, noun: str) -> Table:
    rows = [
        (name, *("" if x is None else f"{x:,.1f}".removesuffix(".0") for x in figures.values()))
        for name, figures in conduct.items()
    ]
    return Table(
        "Conduct on all problems", (noun, *(x.replace("_", " ") for x in conduct["gated"])), rows, ("gated",)
    )


def _summaries(title: str, part: Comparison, noun: str) -> Table:
    assert part.gated and part.oracle and part.worst
    best = f"{part.single_best}  (best single)"
    rows = [
        (
            best if name == part.single_best else name,
            *(f"{own.geomean:.3f}", f"{own.geosd:.2f}", f"{own.mean:,.2f}", f"{part.worst[name]:,.1f}"),
            f"{own.unsolved:,}",
            _chosen(part, name),
        )
        for name, own in [*part.agents.items(), ("gated", part.gated), ("oracle", part.oracle)]
    ]
    header = (noun, "geomean", "geosd", "mean", "worst", "unsolved", "chosen")
    return Table(title, header, rows, (best, "gated"))


def _standings(title: str, part: Comparison, noun: str) -> Table:
    assert part.standings and part.gated
    failed = {name: f"{runs.unsolved:,}" for name, runs in (part.agents | {"gated": part.gated}).items()}
    rows = [
        (
            "always " * (name in part.agents) + name,
            figure(standing.score),
            interval(standing.interval),
            "" if name == "gated" else figure(standing.lead, "+"),
            "" if name == "gated" else interval(standing.lead_interval, "+"),
            failed.get(name, ""),
            _chosen(part, name),
        )
        for name, standing in part.standings.items()
    ]
    header = (noun, "mean", "95% interval", "gate's lead", "95% interval", "failed", "chosen")
    return Table(title, header, rows, (f"always {part.single_best}", "gated"))


def _by_set(measure: str, games: Mapping[str, Comparison], family: str) -> Table:
    if names := next(iter(games.values())).standings:
        rows = [
            (game, f"{part.problems:,}", *(figure(x.score) for x in (part.standings or {}).values()))
            for game, part in games.items()
        ]
        return Table(f"Mean {measure} by {family}", (family, "problems", *names), rows)
    rows = [
        (game, f"{part.problems:,}", f"{part.ratio:.3f}", interval(part.ratio_interval, ".3f"))
        for game, part in games.items()
    ]
    return Table("Gated over best single, by set", ("set", "problems", "ratio", "95% interval"), rows)
