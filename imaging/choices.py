"""Pictures of what a selector chose, and why."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy import ndimage

from selector.imaging.figures import (
    GOAL_COLOUR,
    START_COLOUR,
    draw_map,
    map_height,
    mark_ends,
    new_figure,
    plain,
    save_figure,
    show_square,
)
from selector.imaging.rddl_picture import CHANNELS, bands
from selector.imaging.renderers import GoalAligned, WholeMap
from selector.imaging.walk_pictures import draw_walks
from selector.search.grid.grid import Grid, Point
from selector.search.grid.problems import GridProblems
from selector.search.realtime.short_names import short_names
from selector.search.realtime.walk import Walk

_FOR, _AGAINST, _NEUTRAL = "#e6550d", "#2171b5", "#c3c8d0"
_MAX_BARS = 14
_OVERLAY_SIDE = 400
_MARGIN = 0.6  # of the map shown around the start and the goal, in their distance


def explanation_figure(
    problem: GridProblems,
    scores: Mapping[str, float],
    walks: Mapping[str, Walk],
    image: np.ndarray | None,
    evidence: np.ndarray | None,
    renderer: Any = None,
) -> Figure:
    """`walks` are the chosen agent's and its rival's, and `image` is the input that `renderer` drew.

    `evidence` says how much each pixel spoke for the choice. If the renderer knows where, it is drawn on the map.
    """
    labels, ranked = short_names(list(scores)), sorted(scores, key=scores.__getitem__)
    chosen = ranked[0]
    default = next((agent for agent in ranked if scores[agent] == 1), None)  # the scores are relative to it
    figure = new_figure(13, 4.8 + 5.8 * bool(walks))
    gain = (
        "the default, since no other is expected to travel clearly less"
        if chosen == default
        else f"expected to travel {1 - scores[chosen]:.0%} less than the default"
    )
    figure.suptitle(plain(f"Chosen agent: “{labels[chosen]}”, {gain}"), fontsize=13, fontweight="bold")
    figure.supxlabel(plain(textwrap.fill(f"Its full name: {chosen}", 150)), fontsize=9, color="#555555")
    rows = figure.subfigures(1 + bool(walks), squeeze=False, height_ratios=(4.4, 5.8)[: 1 + bool(walks)])[
        :, 0
    ]
    *seen, middle, right = rows[0].subfigures(1, 2 + (image is not None))
    axes = middle.subplots()
    _draw_problem(axes, problem)
    if image is not None and evidence is not None:
        draw_input(panel := seen[0].subplots(), image, renderer)
        panel.set_title("What the network saw", fontsize=11)
        if renderer == GoalAligned(len(image)):
            panel.set_xlabel(
                "The whole map, bent so that the start is the left\nedge and the goal the right."
            )
        if on_map := hasattr(renderer, "places"):
            _draw_evidence(axes, problem, evidence, renderer)
            axes.set_title(plain(f"What on {problem.name} drove the choice"), fontsize=11)
        else:
            panel.imshow(np.hstack(list(np.moveaxis(_tinted(evidence), 2, 0))))
        handles = [
            Patch(color=colour, alpha=0.7, label=label)
            for colour, label in ((_FOR, "for the choice"), (_AGAINST, "against it"))
        ]
        (middle if on_map else seen[0]).legend(
            handles=handles, loc="outside lower center", ncols=2, frameon=False
        )
    _draw_scores(right.subplots(), scores, labels, ranked, default)
    if walks:
        titles = {
            agent: f"{'Chosen' if agent == chosen else 'Not chosen'}: {labels[agent]}" for agent in walks
        }
        draw_walks(rows[1], problem, {plain(titles[agent]): walk for agent, walk in walks.items()})
    return figure


def draw_input(axes: Axes, image: np.ndarray, renderer: Any) -> None:
    """Channels lie side by side, unless they are a map's colours."""
    if isinstance(renderer, WholeMap):
        axes.imshow(image)
    else:
        axes.imshow(np.hstack(list(np.moveaxis(image, 2, 0))), cmap="gray", vmin=-80, vmax=255)
    axes.set(xticks=[], yticks=[])
    if renderer == GoalAligned(len(image)):
        axes.spines["left"].set(color=START_COLOUR, linewidth=4)
        axes.spines["right"].set(color=GOAL_COLOUR, linewidth=4)


def examples_figure(examples: Mapping[str, np.ndarray], renderer: Any) -> Figure:
    """A titled row for each set of a network's inputs."""
    columns = max(1, *map(len, examples.values()))
    figure = new_figure(1.9 * columns, 2.2 * len(examples))
    rows = figure.subfigures(len(examples), squeeze=False)[:, 0]
    for row, (title, images) in zip(rows, examples.items(), strict=True):
        row.suptitle(plain(title))
        for place, image in enumerate(images, 1):
            draw_input(row.add_subplot(1, columns, place), image, renderer)
    return figure


def evidence_at(problem: GridProblems, evidence: np.ndarray, renderer: Any, cells: np.ndarray) -> np.ndarray:
    """The evidence at map points x + iy, summed over the channels that show them."""
    total = np.zeros(cells.shape)
    for channel, places in enumerate(renderer.places(problem, cells)):
        shown = (np.abs(places.real) <= 1) & (np.abs(places.imag) <= 1)
        pixels = [
            (along + 1) / 2 * side - 0.5
            for along, side in zip((places.imag[shown], places.real[shown]), evidence.shape, strict=False)
        ]
        # Blurred, since the edges of the patches that were tried mean nothing on the map.
        smooth = ndimage.gaussian_filter(
            evidence[..., channel].astype(float), len(evidence) / 40, mode="nearest"
        )
        total[shown] += ndimage.map_coordinates(smooth, pixels, order=1, mode="nearest")
    return total


def _draw_problem(axes: Axes, problem: GridProblems) -> None:
    """The part of the map around the start and the goal."""
    grid, start, goal = problem.grid, problem.starts[0], problem.goals[0]
    draw_map(axes, grid)
    axes.plot(*np.transpose([start, goal]), color="#777777", linewidth=1, linestyle=":", zorder=4)
    mark_ends(axes, start, goal)
    show_square(axes, grid, (start + goal) / 2, np.hypot(*(goal - start)) * (1 + 2 * _MARGIN))
    axes.set_title(plain(problem.name), fontsize=11)


def _draw_evidence(axes: Axes, problem: GridProblems, evidence: np.ndarray, renderer: Any) -> None:
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    ticks = (np.arange(_OVERLAY_SIDE) + 0.5) / _OVERLAY_SIDE
    cells = left + (right - left) * ticks + 1j * (top + (bottom - top) * ticks[:, None])
    axes.imshow(_tinted(evidence_at(problem, evidence, renderer, cells)), extent=(left, right, bottom, top))


def _tinted(evidence: np.ndarray) -> np.ndarray:
    """RGBA along a new last axis, clear where there is no evidence."""
    weight = np.abs(evidence[..., None]) / max(float(np.abs(evidence).max()), 1e-9)
    return np.concatenate(
        [np.where(evidence[..., None] > 0, to_rgb(_FOR), to_rgb(_AGAINST)), 0.8 * weight**1.5], -1
    )


def _draw_scores(
    axes: Axes, scores: Mapping[str, float], labels: Mapping[str, str], ranked: list[str], default: str | None
) -> None:
    shown = [agent for place, agent in enumerate(ranked) if place < _MAX_BARS or agent == default]
    colours = [_FOR if agent == ranked[0] else _NEUTRAL for agent in shown]
    changes = [float(np.log(scores[agent])) for agent in shown]  # half and double are equally long
    bars = axes.barh(range(len(shown)), changes, height=0.7, color=colours)
    notes = ["default" if agent == default else f"{scores[agent] - 1:+.0%}" for agent in shown]
    axes.bar_label(bars, notes, padding=3, fontsize=9)
    axes.axvline(0, color="#555555", linewidth=0.8)
    axes.set_yticks(range(len(shown)), [plain(labels[agent]) for agent in shown], fontsize=10)
    axes.get_yticklabels()[0].set(color=_FOR, fontweight="bold")
    room = 0.3 * max(max(changes) - min(changes), 0.01)
    axes.set(
        xticks=[], xlim=(min(changes) - room, max(changes) + room), ylim=(max(len(shown), 6) - 0.5, -0.5)
    )
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    some = f": the best {len(shown)} of {len(ranked)}" * (len(shown) < len(ranked))
    axes.set_title(f"Expected travel{some}", fontsize=11, loc="right")
    axes.set_xlabel(
        "Less is better.\nThe default did best overall in training.",
        fontsize=9,
        loc="right",
    )


def save_choice_map(path: Path, grid: Grid, goal: Point, choices: np.ndarray, agents: Sequence[str]) -> None:
    """`choices` gives each cell's agent by index, or -1 where no walk starts."""
    shares = np.bincount(choices[choices >= 0], minlength=len(agents)) / max((choices >= 0).sum(), 1)
    used = [index for index in np.argsort(-shares) if shares[index] > 0]
    palette = [colormaps["tab20"]((2 * index + index // 10) % 20) for index in range(len(agents))]
    figure = new_figure(8, map_height(grid, 7.5) + 0.6 + 0.2 * len(used))
    axes = figure.subplots()
    draw_map(axes, grid)
    colours = ListedColormap(palette)
    axes.imshow(
        np.ma.masked_less(choices, 0),
        cmap=colours,
        vmin=-0.5,
        vmax=len(agents) - 0.5,
        interpolation_stage="rgba",
    )
    mark_ends(axes, None, goal)
    axes.set_title(plain(f"{grid.name}: the agent chosen at each start, for the goal {goal[0]},{goal[1]}"))
    labels = short_names(agents)
    handles = [
        Patch(
            color=palette[index],
            label=plain(f"{shares[index]:.0%}  {labels[agents[index]]}"),
        )
        for index in used
    ]
    figure.legend(handles=handles, loc="outside lower center", frameon=False, fontsize=9)
    save_figure(figure, path)


def structure_figure(name: str, image: np.ndarray, effects: Mapping[str, float] | None = None) -> Figure:
    """A `StructureImage`, a panel a channel. `effects` says how much each titled fact spoke for the choice."""
    figure = new_figure(11, 4.2 + 2.8 * bool(effects))
    figure.suptitle(plain(name))
    rows = figure.subfigures(1 + bool(effects), squeeze=False, height_ratios=(3, 2)[: 1 + bool(effects)])[
        :, 0
    ]
    borders = np.array([0, *bands(len(image)), len(image)]) - 0.5
    middles, parts = (borders[1:] + borders[:-1]) / 2, ("action fluents", "state fluents", "reward")
    for channel, axes in enumerate(rows[0].subplots(1, len(CHANNELS), sharey=True)):
        axes.imshow(image[..., channel], cmap="Blues", vmin=0, vmax=255)
        for border in borders[1:-1]:
            axes.axhline(border, color="#969696", linewidth=0.6)
            axes.axvline(border, color="#969696", linewidth=0.6)
        axes.set_xticks(middles, parts, fontsize=8)
        axes.set_yticks(middles, parts, fontsize=8)
        axes.set_title(f"row {CHANNELS[channel]} column", fontsize=10)
    if effects:
        bars = rows[1].subplots()
        colours = ["#d94801" if effect > 0 else "#2171b5" for effect in effects.values()]
        bars.barh(list(effects), list(effects.values()), height=0.6, color=colours)
        bars.invert_yaxis()
        bars.tick_params(axis="y", labelsize=8)
        bars.set_xlabel("added to the choice's lead in score, against a typical instance's value")
    return figure
