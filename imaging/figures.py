"""What all pictures for people share."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, LogNorm
from matplotlib.figure import Figure

from selector.common.errors import InputError
from selector.common.files import StrPath, claim_output, replacing
from selector.search.grid.grid import Grid

START_COLOUR, GOAL_COLOUR = "#1a9641", "#7b3294"
_GROUND = ListedColormap(["#3a3f4b", "#f7f7f4", "#a8dcd1"])  # wall, land, water
_COSTS = LinearSegmentedColormap.from_list("costs", ["#f7f7f4", "#8a9a5b"])
_STILL = (".png", ".svg", ".pdf")
_FEWEST_CELLS_SHOWN = 24


def claim_picture(path: StrPath, *, overwrite: bool, animated: bool = False) -> Path:
    endings = (*_STILL, ".gif") if animated else _STILL
    if Path(path).suffix.lower() not in endings:
        raise InputError(f"{path}: a picture's name must end in one of {', '.join(endings)}.")
    return claim_output(path, overwrite=overwrite)


def new_figure(width: float, height: float) -> Figure:
    """Made without pyplot, so it needs no screen and touches no global state."""
    return Figure((width, height), dpi=110, layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix.lower()[1:], bbox_inches="tight")


def as_png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", bbox_inches="tight", metadata={"Software": None})
    return stream.getvalue()


def plain(text: str) -> str:
    """A user's text, kept from being read as a formula."""
    return text.replace("$", r"\$")


def map_height(grid: Grid, width: float) -> float:
    return width * float(np.clip(grid.height / grid.width, 0.35, 1.4))


def draw_map(axes: Axes, grid: Grid) -> None:
    terrain = grid.free + np.uint8(2) * grid.waters.free
    axes.imshow(terrain, cmap=_GROUND, vmin=0, vmax=2, interpolation_stage="rgba")
    axes.set(xticks=[], yticks=[])
    notes = [] if grid.diagonals else ["Moves go to four neighbours."]
    if grid.costs is not None:
        dear = np.ma.masked_where(~grid.open | (grid.costs == 1), grid.costs)
        axes.imshow(dear, cmap=_COSTS, norm=LogNorm(1, dear.max()), alpha=0.85, interpolation_stage="rgba")
        notes.append(f"Darker green costs more, up to {dear.max():.3g} times.")
    if notes:
        axes.set_xlabel(" ".join(notes), fontsize=9)


def show_square(axes: Axes, grid: Grid, centre: np.ndarray, side: float) -> None:
    """Zoom in on a map. The square is moved and cut so as to lie within it."""
    sides = np.array([grid.width, grid.height])
    shown = np.minimum(max(side, _FEWEST_CELLS_SHOWN), sides)
    low = np.clip(centre + (1 - shown) / 2, 0, sides - shown) - 0.5
    axes.set(xlim=(low[0], low[0] + shown[0]), ylim=(low[1] + shown[1], low[1]))


def mark_ends(axes: Axes, start: Any, goal: Any) -> None:
    style: dict[str, Any] = {"linestyle": "", "markeredgecolor": "white", "zorder": 5, "clip_on": False}
    if start is not None:
        axes.plot(*start, marker="o", markersize=10, color=START_COLOUR, label="start", **style)
    axes.plot(*goal, marker="*", markersize=16, color=GOAL_COLOUR, label="goal", **style)
