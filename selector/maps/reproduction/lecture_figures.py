"""The study's figures as Markdown, beside those that the lecture published.

The published figures are from V. Bulitko, "Real-time Heuristic Search", CMPUT 366 lecture, 22 September 2020.
"""

from collections.abc import Iterable, Sequence
from typing import Any


def as_markdown(figures: dict[str, Any]) -> str:
    sections = [_agents(figures), _clusters(figures["clusters"])]
    if "classifiers" in figures:
        sections.append(_classifiers(figures["classifiers"], figures["anxious"]))
    return "\n".join(sections)


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _spread(summary: dict[str, Any], *, with_mean: bool = False) -> str:
    mean = f", mean {summary['mean']:.2f}" if with_mean else ""
    unsolved = f", {summary['unsolved']:,} unsolved" if summary["unsolved"] else ""
    return f"{summary['geomean']:.2f} ×/÷ {summary['geosd']:.2f}{mean}{unsolved}"


def _agents(figures: dict[str, Any]) -> str:
    sample, hard = figures["sample"], figures["hard"]
    rows = [
        ("Problems; maps", "493,298; 342", f"{figures['problems']:,}; {figures['maps']:,}"),
        ("Hard problems", "282,064", f"{hard['problems']:,}"),
        ("Hard problems in the sample", "563", f"{sample['problems']:,}"),
        ("Settings swept", "1,134", f"{figures['settings']:,}"),
        ("Best setting with pruning", "not given", f"`{figures['anxious']}`"),
        ("Best setting without", "not given", f"`{figures['anxious_unpruned']}`"),
        ("Sample: pruning and anxiety", "13.03 ×/÷ 3.27", _spread(sample["anxious"])),
        ("Sample: anxiety only where it helps", "11.83 ×/÷ 3.01", _spread(sample["oracle"])),
        ("All hard: pruning alone", "worse than both together", _spread(hard["calm"], with_mean=True)),
        (
            "All hard: anxiety alone",
            "worse than both together",
            _spread(hard["anxious_unpruned"], with_mean=True),
        ),
        ("All hard: pruning and anxiety", "mean 146.04", _spread(hard["anxious"], with_mean=True)),
        ("All hard: anxiety only where it helps", "not given", _spread(hard["oracle"], with_mean=True)),
    ]
    return _table("Agents", ("Suboptimality: geometric mean ×/÷ deviation", "Lecture", "Ours"), rows)


def _clusters(by_rule: dict[str, Any]) -> str:
    rows = [["Lecture, 2sigma", "189", "1,783 (-546.1)", "268,060 (11.8)", "12,032 (383.4)"]]
    for rule, found in by_rule.items():
        cells = (
            f"{size:,} ({mean:.1f})"
            for size, mean in zip(found["cluster_sizes"], found["cluster_means"], strict=True)
        )
        rows.append([f"Ours, {rule}", f"{found['outliers']:,}", *cells])
    return _table(
        "Clusters of the benefit: problems (mean)",
        ("Outlier rule", "Outliers", "Lowest", "Middle", "Highest"),
        rows,
    )


def _classifiers(by_division: dict[str, Any], anxious: str) -> str:
    def column(result: dict[str, Any]) -> list[str]:
        gate = result["gate"]
        interval = " ({:.3f} to {:.3f})".format(*gate["ratio_interval"]) if gate["ratio_interval"] else ""
        return [
            f"{result['fitted_images']:,}; {result['test_images']:,}",
            f"{result['accuracy']:.1%}",
            f"{result['majority_rate']:.1%}",
            f"{gate['problems']:,}",
            _spread(gate["agents"][anxious]),
            _spread(gate["gated"]),
            _spread(gate["oracle"]),
            f"{gate['ratio']:.3f}{interval}",
        ]

    names = (
        "Images: fitted; tested",
        "Accuracy",
        "Majority rate",
        "Hard test problems gated",
        "Always on",
        "Gated",
        "Oracle",
    )
    lecture = ("13,815 in all", "87.5%", "87.1%", "", "", "slightly worse than always on", "", "")
    rows = zip(
        (*names, "Gated over best single (95%)"), lecture, *map(column, by_division.values()), strict=True
    )
    return _table(
        "The classifier and the gated solver",
        ("", "Lecture", *(f"Split by {name}" for name in by_division)),
        rows,
    )
