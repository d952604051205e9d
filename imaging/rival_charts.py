"""The field's usual plots of competing methods."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from selector.imaging.figures import new_figure, plain

_LONGEST_NAME = 40
_MOST_POINTS = 2000
_RIVAL_COLOURS = ("#2171b5", "#41ab5d", "#807dba", "#8c6d31", "#e377c2", "#17becf", "#969696")


class Scale(NamedTuple):
    title: str
    logarithmic: bool


def cactus(
    curves: Mapping[str, np.ndarray], scale: Scale, *, maximize: bool, bold: str, dashed: Collection[str]
) -> Figure:
    """`curves` holds each method's values on the problems that it solves."""
    figure = new_figure(7, 4.5)
    axes = figure.subplots()
    axes.set_prop_cycle(color=_RIVAL_COLOURS)
    floor, lines = _floor(np.concatenate(list(curves.values())), scale), []
    styles = dict(zip(dashed, ("--", ":"), strict=False))
    for name, values in curves.items():
        ordered = np.sort(values.clip(floor))[:: -1 if maximize else 1]
        shown = np.unique(
            np.linspace(0, len(ordered) - 1, min(len(ordered), _MOST_POINTS)).round().astype(int)
        )
        style: dict[str, Any] = (
            {"color": "#d94801", "linewidth": 2.2, "zorder": 3} if name == bold else {"linewidth": 1.1}
        )
        if name in styles:
            style |= {"color": "black", "linestyle": styles[name]}
        lines += axes.plot(shown + 1, ordered[shown], **style)
    axes.set(
        xlabel="problems solved", ylabel=plain(scale.title), yscale="log" if scale.logarithmic else "linear"
    )
    figure.legend(lines, list(map(_label, curves)), loc="outside right center", frameon=False)
    return figure


def scatter(
    across: Mapping[str, np.ndarray], up: Mapping[str, np.ndarray], scale: Scale, cutoff: float | None
) -> Figure:
    """Two methods, each as its name and values. Runs beyond the cutoff are drawn just past its line."""
    figure = new_figure(5, 4.8)
    axes = figure.subplots()
    ((x_name, x),), ((y_name, y),) = across.items(), up.items()
    floor = _floor(np.concatenate([x, y]), scale)
    x, y = (values.clip(floor, None if cutoff is None else 1.4 * cutoff) for values in (x, y))
    axes.scatter(x, y, s=14, alpha=0.45, color="#2171b5", linewidths=0, rasterized=len(x) > 5000)
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    axes.plot(ends, ends, color="#d94801", linewidth=1)
    if cutoff is not None:
        for line in (axes.axhline, axes.axvline):
            line(cutoff, color="#969696", linestyle=":", linewidth=1)
    kind = "log" if scale.logarithmic else "linear"
    labels = (f"{_label(name)}: {plain(scale.title)}" for name in (x_name, y_name))
    axes.set(xscale=kind, yscale=kind, **dict(zip(("xlabel", "ylabel"), labels, strict=True)))
    return figure


def scaling(cores: Sequence[int], scores: Mapping[str, Sequence[float]], oracle: float, title: str) -> Figure:
    """The first of `scores` is drawn bold."""
    figure = new_figure(6, 4)
    axes = figure.subplots()
    axes.set_prop_cycle(color=("#d94801", *_RIVAL_COLOURS))
    lines = [
        axes.plot(cores, own, "o-", linewidth=1.1 if n else 2.2)[0] for n, own in enumerate(scores.values())
    ]
    lines.append(axes.axhline(oracle, color="black", linestyle=":"))
    axes.set(xlabel="cores", ylabel=plain(title), xticks=cores)
    figure.legend(lines, [*map(_label, scores), "oracle"], loc="outside right center", frameon=False)
    return figure


def winners(places: Mapping[str, np.ndarray], titles: Sequence[str]) -> Figure:
    """Each solver's problems as [n, 2]. Those that win least share a colour."""
    figure = new_figure(7, 4.5)
    axes = figure.subplots()
    ordered, colours = sorted(places.items(), key=lambda pair: -len(pair[1])), ("#d94801", *_RIVAL_COLOURS)
    if len(ordered) > len(colours):
        ordered[len(colours) - 1 :] = [("others", np.vstack([own for _, own in ordered[len(colours) - 1 :]]))]
    dots = [
        axes.scatter(own[:, 0], own[:, 1], s=14, alpha=0.7, color=colour, linewidths=0)
        for (_, own), colour in zip(ordered, colours, strict=False)
    ]
    axes.set(xlabel=plain(titles[0][:80]), ylabel=plain(titles[1][:60]), xticks=[], yticks=[])
    figure.legend(dots, [_label(name) for name, _ in ordered], loc="outside right center", frameon=False)
    return figure


def _floor(values: np.ndarray, scale: Scale) -> float:
    """A time of 0 has no place on a logarithmic axis."""
    return values[values > 0].min(initial=1.0) if scale.logarithmic else -np.inf


def _label(name: str) -> str:
    return plain(name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…")
