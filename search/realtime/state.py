"""What kernels know about an agent: its fixed rule, its place, and what it has learned.

Heuristic values are whole numbers of UNIT held in floats. Sums of them are exact up to 2**27 cells, so
mathematically equal values compare equal; beyond that they round instead of overflowing.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from selector.search.grid.grid import DIRECTIONS, DX, DY, MOVE_COSTS, SQRT2, Grid
from selector.search.jit import HAS_AVX512
from selector.search.realtime.agent import OPERATORS, SIDES, Agent

UNIT = float(2**26)
STEP_COSTS = np.rint(MOVE_COSTS * UNIT)
DIAGONAL_EXTRA = float(STEP_COSTS[0] - UNIT)

WALKING, ARRIVED, CAPPED, STUCK = range(4)
OUTCOMES = ("walking", "arrived", "capped", "stuck")

CALM, BY_LEARNING, BY_REVISITS = range(3)
MIN, MEAN, MEDIAN, MAX = range(4)

MAX_STEP_CAP = 10**15
NEVER = 2**63 - 1

LANES = 8 if HAS_AVX512 else 4  # one register; more walkers lose more to cache misses than they gain
LANE_FIELDS = {
    "outcome": np.int64,
    "problem": np.int64,
    "cell": np.int64,  # index into the moves
    "map_stride": np.int64,
    "slot": np.int64,  # index into the Knowledge arrays
    "ahead": np.int64,  # a slot that the walker is likely to need soon
    "base": np.int64,  # where this walker's part of them starts
    "touched_end": np.int64,
    "dx": np.float64,  # from the goal to the cell
    "dy": np.float64,
    "lean_x": np.float64,  # the lean's slope along each axis
    "lean_y": np.float64,
    "anxiety": np.float64,
    "closest": np.float64,  # the least squared distance to the goal so far; only `follow` keeps it up
    "steps": np.int64,
    "straight_steps": np.int64,
    "surcharge": np.float64,  # what terrain has added to the length walked
    "max_steps": np.int64,
    "expansions": np.int64,  # in all, and the most in one move; only agents that search count these
    "peak_expansions": np.int64,
    "revisits": np.int64,
    "idle_steps": np.int64,  # since anything was learned, and a slot passed since; both only to notice circling
    "idle_slot": np.int64,
    "new_learned": np.float64,  # on its way to the Knowledge arrays
}

_PROBLEM = ("start_x", "start_y", "goal_x", "goal_y", "map_offset", "map_stride", "max_steps")
_COUNTS = ("steps", "straight_steps", "outcome", "expansions", "peak_expansions", "revisits")
# The counts and the surcharge are filled in when the walk ends.
TASK = np.dtype([*((name, np.int64) for name in _PROBLEM + _COUNTS), ("surcharge", np.float64)])


class Rule(NamedTuple):
    """An Agent as plain numbers, which stay in registers."""

    learns: bool
    prune: bool
    prune_level: float
    avoid: bool
    remembers: bool
    weighted: bool
    lateral: bool
    weight: float
    cost_weight: float
    share: float
    operator: int
    drive: int
    rate: float
    decay: float
    span: float
    hug: float
    hug_sides: int
    follows: bool
    lean: float
    settles_at: int
    settled_prune_level: float
    searches: bool
    diagonals: bool
    diagonal_extra: float  # what h0 adds for each cell of the shorter axis
    footprint: float  # -0.0 marks each cell that is left, so that `touched` lists them; 0.0 doesn't


class Knowledge(NamedTuple):
    """Arrays over padded flat cells, all zero at the start of a walk.

    learned: h - h0, negated once the cell is pruned.
    memory: what drives anxiety, either recent learning or visits.
    touched: the cells where those two are not zero, so that clearing costs no more than the walk did.
    """

    learned: np.ndarray
    memory: np.ndarray
    touched: np.ndarray
    stride: int


@cache
def _record(lanes: int) -> np.dtype:
    fields: list[tuple] = [(name, kind, (lanes,)) for name, kind in LANE_FIELDS.items()]
    return np.dtype([*fields, *((name, np.int64) for name in ("tasks_taken", "walks", "keeps_knowledge"))])


def blank_walkers(lanes: int) -> np.ndarray:
    """One record that holds the walkers a field at a time, so that a vector load reads the field of all."""
    record = _record(lanes)
    raw = np.zeros(record.itemsize + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][: record.itemsize].view(record)  # aligned to a cache line


def lay_out(
    width: int, height: int, lanes: int, spare: Knowledge | None = None
) -> tuple[np.ndarray, Knowledge]:
    """Idle walkers and blank knowledge for `lanes` of them, reusing `spare` if it is large enough."""
    stride = (width + 2 + 15) // 16 * 16 + 8  # an odd number of cache lines spreads rows over the cache
    cells = stride * (height + 2) + 200  # and this keeps the lanes out of each other's cache sets
    size = lanes * cells + 3 * stride
    if spare is None or len(spare.learned) < size:
        spare = Knowledge(np.zeros(size), np.zeros(size), np.zeros(size, np.uint32), stride)
    walkers = blank_walkers(1 if lanes == 1 else LANES)
    walkers["outcome"], walkers["problem"] = ARRIVED, -1
    # Lanes that never walk still read and write, so they share three rows after the others.
    walkers["base"] = walkers["touched_end"] = np.minimum(np.arange(walkers["base"].size), lanes) * cells
    walkers["slot"] = walkers["base"] + stride + 1
    return walkers, spare._replace(stride=stride)


def rule_of(agent: Agent, diagonals: bool = True) -> Rule:
    rate, decay, span = agent.anxiety or agent.revisits or (0.0, 0.0, 0.0)
    share, operator = agent.lateral or (1.0, "min")
    drive = BY_LEARNING if agent.anxiety else BY_REVISITS if agent.revisits else CALM
    lateral = agent.cost_weight != 1 or operator != "min"
    return Rule(
        learns=agent.base != "hill",
        prune=agent.prune,
        prune_level=agent.prune_level * UNIT,
        avoid=agent.avoid,
        remembers=drive != CALM or agent.base == "hill",
        weighted=agent.weight != 1 or lateral,
        lateral=lateral,
        weight=float(agent.weight),
        cost_weight=float(agent.cost_weight),
        share=float(share),
        operator=OPERATORS.index(operator),
        drive=drive,
        rate=rate * UNIT,
        decay=decay * UNIT,
        span=float(span),
        hug=float(agent.hug),
        hug_sides=1 + SIDES.index(agent.hug_side) if agent.hug else 0,
        follows=agent.follow,
        lean=float(agent.lean),
        settles_at=int(agent.settle[0]) if agent.settle else NEVER,
        settled_prune_level=(agent.settle[1] if len(agent.settle) == 2 else agent.prune_level) * UNIT,
        searches=agent.base not in ("lrta", "hill"),
        diagonals=bool(diagonals),
        diagonal_extra=DIAGONAL_EXTRA if diagonals else UNIT,
        footprint=0.0,
    )


def tie_codes(agent: Agent) -> np.ndarray:
    """For each direction, a number that is highest for a tie's winner. Its low bits hold dy + 1 and dx + 1."""
    ranks = np.array([agent.ties.index(name) for name in DIRECTIONS])
    return (8 - ranks) * 16 + (DY + 1) * 4 + DX + 1


def travel_cost(
    steps: np.ndarray, straight_steps: np.ndarray, surcharge: np.ndarray | float = 0.0
) -> np.ndarray:
    return straight_steps + (steps - straight_steps) * SQRT2 + surcharge


def default_max_steps(cells: int) -> int:
    """Far above what a pruning or anxious agent needs, yet minutes rather than days for any agent."""
    return min(max(10_000_000, math.ceil(cells**1.5 / 8)), 10_000_000_000)


def make_tasks(grid: Grid, starts: np.ndarray, goals: np.ndarray, map_offset: int = 0) -> np.ndarray:
    tasks = np.zeros(len(starts), TASK)
    (tasks["start_x"], tasks["start_y"]), (tasks["goal_x"], tasks["goal_y"]) = starts.T, goals.T
    tasks["map_offset"], tasks["map_stride"] = map_offset, grid.stride
    tasks["max_steps"] = default_max_steps(grid.width * grid.height)
    return tasks
