"""Charts of results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from selector.common.wording import quantity
from selector.imaging.figures import new_figure, plain, save_figure

_CLUSTER_COLOURS = ("#d7301f", "#969696", "#2171b5")


def save_sweep(
    path: Path,
    values: np.ndarray,
    rates: Sequence[float],
    decays: Sequence[float],
    spans: Sequence[float],
    meaning: str,
) -> None:
    """`values` is [without and with pruning, rates, decays, spans]. A star marks the best of each row."""
    figure = new_figure(2.1 * len(decays) + 2, 6)
    panels = figure.subplots(2, len(decays), sharex=True, sharey=True, squeeze=False)
    norm = LogNorm(values.min(), values.max() * 1.001)
    for (pruning, decay), axes in np.ndenumerate(panels):
        drawn = axes.imshow(
            values[pruning, :, decay], norm=norm, cmap="viridis_r", origin="lower", aspect="auto"
        )
        axes.set_title(f"{'pruning' if pruning else 'no pruning'}, decay {decays[decay]:g}", fontsize=9)
        axes.set_xticks(range(len(spans)), [f"{span:g}" for span in spans], rotation=90, fontsize=8)
        axes.set_yticks(range(len(rates)), [f"{rate:g}" for rate in rates], fontsize=8)
    for pruning in (0, 1):
        rate, decay, span = np.unravel_index(values[pruning].argmin(), values.shape[1:])
        panels[pruning, decay].plot(span, rate, "r*", markersize=12)
    figure.supxlabel("memory span")
    figure.supylabel("anxiety rate")
    bar = figure.colorbar(drawn, ax=panels, label=meaning, format=LogFormatter(labelOnlyBase=False))
    bar.ax.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    save_figure(figure, path)


def save_clusters(path: Path, benefits: np.ndarray, member: np.ndarray) -> None:
    """`member` gives each problem's cluster from lowest to highest, or -1 for an outlier."""
    figure = new_figure(8, 4)
    axes = figure.subplots()
    reach = np.arcsinh(np.abs(benefits).max())
    parts = [benefits[member == cluster] for cluster in (0, 1, 2, -1)]
    labels = [f"{quantity(len(part), 'problem')}, mean {part.mean():.1f}" for part in parts[:3]] + [
        quantity(len(parts[3]), "outlier")
    ]
    axes.hist(
        parts,
        np.sinh(np.linspace(-reach, reach, 121)).tolist(),
        stacked=True,
        color=[*_CLUSTER_COLOURS, "black"],
        label=labels,
    )
    axes.set_xscale("symlog")
    axes.set(
        yscale="log",
        xlabel="benefit of anxiety: suboptimality without it minus with it",
        ylabel="hard problems",
    )
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    save_figure(figure, path)


def save_examples(path: Path, rows: dict[str, Sequence[np.ndarray]]) -> None:
    """A titled row of images for each entry."""
    figure = new_figure(12, 2.3 * len(rows))
    for part, (title, images) in zip(
        figure.subfigures(len(rows), squeeze=False)[:, 0], rows.items(), strict=True
    ):
        part.suptitle(title)
        for axes, image in zip(part.subplots(1, len(images), squeeze=False)[0], images, strict=True):
            axes.imshow(image)
            axes.axis("off")
    save_figure(figure, path)


def performance_profile(costs: np.ndarray, gated: np.ndarray, best: int) -> Figure:
    """For each solver of `costs` [problems, solvers], the share of problems within a factor of the oracle."""
    figure = new_figure(5.5, 4.5)
    axes = figure.subplots()
    oracle = costs.min(axis=1)
    _draw_profiles(axes, np.geomspace(1, 30, 200), costs / oracle[:, None], gated / oracle, best)
    axes.set(xscale="log", xlabel="factor from the oracle")
    axes.set_xticks([1, 2, 5, 10, 30], ["1", "2", "5", "10", "30"])
    return figure


def gated_against_single(gated: np.ndarray, single: np.ndarray, measure: str = "suboptimality") -> Figure:
    figure = new_figure(5.5, 4.5)
    axes = figure.subplots()
    edges = np.geomspace(min(gated.min(), single.min()) * 0.95, max(gated.max(), single.max(), 10) * 1.05, 70)
    drawn = axes.hist2d(single, gated, bins=[edges, edges], norm=LogNorm(), cmap="viridis")[3]
    axes.plot(edges, edges, color="#d94801", linewidth=1)
    axes.set(
        xscale="log", yscale="log", xlabel=plain(f"best single {measure}"), ylabel=plain(f"gated {measure}")
    )
    figure.colorbar(drawn, label="problems")
    return figure


def regret_profile(regrets: np.ndarray, gated: np.ndarray, best: int, measure: str) -> Figure:
    """For each solver of `regrets` [problems, solvers], the share of problems within a distance of the oracle."""
    figure = new_figure(5.5, 4.5)
    axes = figure.subplots()
    levels = np.linspace(0, max(regrets[:, best].max(), gated.max()) * 1.05 or 1, 200)
    _draw_profiles(axes, levels, regrets, gated, best)
    axes.set(xlabel=plain(f"{measure} lost against the oracle"))
    return figure


def _draw_profiles(axes: Axes, levels: np.ndarray, table: np.ndarray, gated: np.ndarray, best: int) -> None:
    def curve(own: np.ndarray, **style: Any) -> None:
        axes.plot(levels, np.searchsorted(np.sort(own), levels * (1 + 1e-9), "right") / len(own), **style)

    for place, solver in enumerate(np.delete(np.arange(table.shape[1]), best)):
        curve(table[:, solver], color="#c5c9d3", linewidth=1, label=None if place else "other solvers")
    curve(table[:, best], color="#2171b5", linewidth=2, label="best single")
    curve(gated, color="#d94801", linewidth=2, label="gated")
    axes.set(xlim=(levels[0], levels[-1]), ylim=(0, 1.02), ylabel="share of problems within it")
    axes.legend(loc="lower right", frameon=False)


def scores_against_single(gated: np.ndarray, single: np.ndarray, measure: str = "score") -> Figure:
    figure = new_figure(5.5, 4.5)
    axes = figure.subplots()
    axes.axline((single[0], single[0]), slope=1, color="#d94801", linewidth=1)
    axes.scatter(single, gated, s=18, alpha=0.5, color="#2171b5", rasterized=len(gated) > 5000)
    axes.set(xlabel=plain(f"best single {measure}"), ylabel=plain(f"gated {measure}"))
    return figure
