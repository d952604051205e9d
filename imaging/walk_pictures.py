"""A walk on its map: the route, the optimal path and a heat map of revisits."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter
from PIL import Image

from selector.common.files import replacing
from selector.common.wording import quantity
from selector.imaging.figures import (
    draw_map,
    map_height,
    mark_ends,
    new_figure,
    plain,
    save_figure,
    show_square,
)
from selector.search.grid.grid import Grid
from selector.search.grid.problems import GridProblems
from selector.search.grid.shortest import optimal_path
from selector.search.realtime.short_names import short_names
from selector.search.realtime.walk import VEER, Walk

_FRAMES = 40
_ROOM = 1.3  # the side of what is shown, over that of what was walked
_SWITCH_STYLES = ("ko", "ms", "c^", "bv", "gD", "yP")
_LINE_STEPS = 20_000  # a longer line would hide the heat map, so only the walk's end is drawn as one


def visit_counts(grid: Grid, path: np.ndarray) -> np.ndarray:
    return np.bincount(path[:, 1] * grid.width + path[:, 0], minlength=grid.free.size).reshape(
        grid.free.shape
    )


def draw_walk(axes: Axes, problem: GridProblems, path: np.ndarray) -> AxesImage:
    """Returns the heat map. The walk is the first line of `axes`."""
    grid, start, goal = problem.grid, tuple(problem.starts[0]), tuple(problem.goals[0])
    draw_map(axes, grid)
    visits = visit_counts(grid, path)
    heat = axes.imshow(
        np.ma.masked_equal(visits, 0),
        cmap="YlOrRd",
        norm=LogNorm(0.5, max(visits.max(), 4)),
        interpolation_stage="rgba",
    )
    axes.plot(
        *path[-_LINE_STEPS:].T, color="#d94801", linewidth=0.7 if len(path) < 3000 else 0.2, label="walk"
    )
    axes.plot(
        *optimal_path(grid, start, goal).T,
        color="#2171b5",
        linewidth=1.5,
        linestyle="--",
        label="optimal path",
    )
    mark_ends(axes, start, goal)
    return heat


def mark_switches(axes: Axes, walk: Walk) -> Callable[[int], None]:
    """A mark for each, by who took over. The result shows only those within a number of steps."""
    assert walk.path is not None
    path, marks = walk.path, []
    names = short_names(sorted({leg for _, leg in walk.switches}, key=lambda x: (x != VEER, x)))
    for number, leg in enumerate(names):
        steps = np.array([step for step, other in walk.switches if other == leg])
        style, label = _SWITCH_STYLES[number % len(_SWITCH_STYLES)], plain(f"switch to {names[leg]}")
        (line,) = axes.plot(*path[steps].T, style, markersize=6, markeredgecolor="white", label=label)
        marks.append((line, steps))

    def show(end: int) -> None:
        for line, steps in marks:
            line.set_data(*path[steps[steps < end]].T)

    return show


def describe_walk(problem: GridProblems, walk: Walk) -> str:
    if walk.outcome != "arrived":
        return f"{walk.outcome} after {quantity(walk.steps, 'step')}"
    suboptimality = walk.cost / problem.optimal[0] if walk.steps else 1
    return f"{quantity(walk.steps, 'step')}, {suboptimality:.2f} times the optimal cost"


def save_walk(path: Path, problem: GridProblems, walk: Walk, agent: str) -> None:
    """A `.gif` is animated."""
    assert walk.path is not None
    legs = len({leg for _, leg in walk.switches})
    figure = new_figure(8, map_height(problem.grid, 7) + 1 + 0.2 * (legs + 3) * bool(legs))
    axes = figure.subplots()
    heat = draw_walk(axes, problem, walk.path)
    show_switches = mark_switches(axes, walk)
    name = short_names([agent])[agent]
    axes.set_title(plain(f"{problem.name}: {describe_walk(problem, walk)}\n{name}"), fontsize=10)
    bar = figure.colorbar(
        heat, label="visits to a cell", shrink=0.7, format=FuncFormatter(lambda value, _: f"{value:g}")
    )
    bar.minorticks_off()
    bar.set_ticks([count for count in (1, 2, 5, 10, 30, 100, 1000, 10_000) if count <= heat.get_clim()[1]])
    figure.legend(
        loc="outside lower center", ncols=1 if legs else 4, fontsize=8 if legs else None, frameon=False
    )
    if path.suffix.lower() != ".gif":
        save_figure(figure, path)
        return
    canvas, frames = FigureCanvasAgg(figure), []
    for end in np.unique(np.linspace(1, len(walk.path), _FRAMES).astype(int)):
        heat.set_data(np.ma.masked_equal(visit_counts(problem.grid, walk.path[:end]), 0))
        axes.lines[0].set_data(*walk.path[:end][-_LINE_STEPS:].T)
        show_switches(end)
        canvas.draw()
        figure.set_layout_engine("none")
        frames.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    with replacing(path) as temporary:
        durations = [100] * (len(frames) - 1) + [2000]
        frames[0].save(temporary, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def side_by_side(problem: GridProblems, walks: Mapping[str, Walk]) -> Figure:
    figure = new_figure(5 * len(walks), map_height(problem.grid, 4.9) + 0.8)
    draw_walks(figure, problem, walks)
    return figure


def draw_walks(figure: Figure | SubFigure, problem: GridProblems, walks: Mapping[str, Walk]) -> None:
    """Several titled walks of one problem, on one colour scale, and as much of the map as they need."""
    heats, drawn, panels = [], [], figure.subplots(1, len(walks), squeeze=False)[0]
    for axes, (title, walk) in zip(panels, walks.items(), strict=True):
        assert walk.path is not None
        heats.append(draw_walk(axes, problem, walk.path))
        axes.set_title(f"{title}\n{describe_walk(problem, walk)}", fontsize=11)
        drawn += [walk.path, *(np.asarray(line.get_xydata()) for line in axes.lines)]
    low, high = np.concatenate(drawn).min(axis=0), np.concatenate(drawn).max(axis=0)
    for axes, heat in zip(panels, heats, strict=True):
        heat.set_clim(vmax=max(other.get_clim()[1] for other in heats))
        show_square(axes, problem.grid, (low + high) / 2, _ROOM * (high - low).max())
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
