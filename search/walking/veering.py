"""A veer: a leg along a straight line that slides past walls, learns nothing, and looks at one cell a move."""

from typing import Any

import numpy as np

from selector.search.grid.grid import DX, DY, MOVE_COSTS
from selector.search.realtime.inlining import inlined

HEADINGS = 16
_COSINES, _SINES = (turn(2 * np.pi * np.arange(HEADINGS) / HEADINGS) for turn in (np.cos, np.sin))
_ALONG_X, _ALONG_Y = DX / MOVE_COSTS, DY / MOVE_COSTS
_LEAST_COSINE = 0.25  # of a move with the heading: every move gains ground, so a veer can't circle
_AIM = 3.0  # cells ahead on the line


@inlined
def turned_from_goal(walker: Any, heading: int) -> tuple[float, float]:
    """A unit vector. Headings count clockwise on screen."""
    dx, dy = walker.goal_x - walker.x, walker.goal_y - walker.y
    length = max(np.sqrt(dx * dx + dy * dy), 1.0)
    cosine, sine = _COSINES[heading] / length, _SINES[heading] / length
    return dx * cosine - dy * sine, dx * sine + dy * cosine


@inlined
def veer_move(allowed: int, off_x: float, off_y: float, heading_x: float, heading_y: float) -> int:
    """The direction that best keeps to the line, or -1. `off` leads from a point on the line to the walker."""
    aside = off_y * heading_x - off_x * heading_y
    aim_x, aim_y = _AIM * heading_x + aside * heading_y, _AIM * heading_y - aside * heading_x
    best, best_fit = -1, -np.inf
    for direction in range(8):
        along_x, along_y = _ALONG_X[direction], _ALONG_Y[direction]
        fit = along_x * aim_x + along_y * aim_y
        ahead = along_x * heading_x + along_y * heading_y > _LEAST_COSINE
        if (allowed >> direction & 1 == 1) & ahead & (fit > best_fit):
            best, best_fit = direction, fit
    return best


@inlined
def finishing_move(allowed: int, to_goal_x: int, to_goal_y: int) -> int:
    """The direction of the goal if one move reaches it, or -1."""
    if abs(to_goal_x) <= 1 and abs(to_goal_y) <= 1:
        for direction in range(8):
            if DX[direction] == to_goal_x and DY[direction] == to_goal_y and allowed >> direction & 1:
                return direction
    return -1
