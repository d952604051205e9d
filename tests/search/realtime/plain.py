"""Random problems, and the agents of docs/maps/agents.md read plainly: one cell at a time, in dictionaries."""

import heapq
import itertools
import math
import statistics
from dataclasses import replace

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from selector.search.grid.grid import Grid
from selector.search.grid.problems import GridProblems, draw_problems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.walk import trials

MOVES = {
    "NW": (-1, -1),
    "N": (0, -1),
    "NE": (1, -1),
    "E": (1, 0),
    "SE": (1, 1),
    "S": (0, 1),
    "SW": (-1, 1),
    "W": (-1, 0),
}
RING = list(MOVES.values())
UNIT = 2**26
DIAGONAL = round(math.sqrt(2) * UNIT)


def can_move(free, x, y, dx, dy):
    cells = [(x + dx, y + dy), (x + dx, y), (x, y + dy)]
    return all(0 <= a < free.shape[1] and 0 <= b < free.shape[0] and free[b, a] for a, b in cells)


def neighbours(grid, cell, order=MOVES):
    moves = [move for move in map(MOVES.get, order) if grid.diagonals or not all(move)]
    return {
        move: (cell[0] + move[0], cell[1] + move[1]) for move in moves if can_move(grid.free, *cell, *move)
    }


def mean_cost(grid, cell, other):
    return 1 if grid.costs is None else (float(grid.costs[cell[::-1]]) + float(grid.costs[other[::-1]])) / 2


def step_cost(grid, cell, other):
    return round((DIAGONAL if math.dist(cell, other) > 1 else UNIT) * mean_cost(grid, cell, other))


def travel(grid, path):
    """Also checks each move."""
    steps = list(itertools.pairwise(path))
    assert all(other in neighbours(grid, cell).values() for cell, other in steps)
    return sum(math.dist(*step) * mean_cost(grid, *step) for step in steps)


def least_travel(grid, start, goal):
    waiting, done = [(0.0, start)], set()
    while (best := heapq.heappop(waiting))[1] != goal:
        if (cell := best[1]) not in done:
            done.add(cell)
            for other in neighbours(grid, cell).values():
                heapq.heappush(
                    waiting, (best[0] + math.dist(cell, other) * mean_cost(grid, cell, other), other)
                )
    return best[0]


def initial_h(grid, start, goal, lean, cell):
    distance = math.dist(start, goal)
    slope_x = round(lean * UNIT * (goal[1] - start[1]) / distance)
    slope_y = round(-lean * UNIT * (goal[0] - start[0]) / distance)
    dx, dy = cell[0] - goal[0], cell[1] - goal[1]
    short, long = sorted((abs(dx), abs(dy)))
    return long * UNIT + short * (DIAGONAL - UNIT if grid.diagonals else UNIT) + slope_x * dx + slope_y * dy


def is_expendable(grid, here, removed):
    ring = [can_move(grid.free, *here, x, y) and (here[0] + x, here[1] + y) not in removed for x, y in RING]
    if not grid.diagonals:
        ring = [is_open and (n % 2 or (ring[n - 1] and ring[n + 1])) for n, is_open in enumerate(ring)]
    return sum(bool(ring[n] and not ring[n - 1]) for n in range(8)) <= 1


def lrta_walk(grid, start, goal, agent, limit):
    learned, memory, removed, anxiety, path = {}, {}, set(), 0.0, [start]

    def h(cell):
        return initial_h(grid, start, goal, agent.lean, cell) + learned.get(cell, 0)

    while (here := path[-1]) != goal and len(path) <= limit:
        if agent.settle and len(path) > agent.settle[0]:
            agent = replace(agent, lean=0, hug_side="both", prune_level=(*agent.settle, agent.prune_level)[1])
        ahead = neighbours(grid, here, agent.ties)
        moves = [move for move in ahead if ahead[move] not in removed]
        cost = {move: step_cost(grid, here, ahead[move]) for move in moves}
        f = {move: cost[move] + h(ahead[move]) for move in moves}

        if setting := agent.anxiety or agent.revisits:
            rate, decay, span = setting
            due = max(min(f.values()) - h(here), 0) if agent.follow else 0
            if agent.follow and math.dist(here, goal) <= min(math.dist(cell, goal) for cell in path) + 1e-9:
                anxiety = 0.0
            stress = (memory.get(here, 0) + due) / (h(here) if agent.anxiety else 1)
            if stress >= span:
                stress = memory[here] = 0
            anxiety = max(0.0, anxiety - decay * UNIT) + stress * (rate * UNIT)
        share, operator = agent.lateral or (1, "min")
        kept = sorted(moves, key=f.get)[: max(math.ceil(share * len(moves) - 1e-9), 1)]
        combine = {"min": min, "max": max, "mean": statistics.mean, "median": statistics.median}[operator]
        value = combine([agent.cost_weight * cost[move] + h(ahead[move]) for move in kept])
        rise = max(round(value + value * (agent.weight - 1)) + round(anxiety) - h(here), 0)
        learned[here] = learned.get(here, 0) + rise
        memory[here] = memory.get(here, 0) + (1 if agent.revisits else rise)
        if (
            agent.prune
            and rise > 0
            and anxiety >= agent.prune_level * UNIT
            and is_expendable(grid, here, removed)
        ):
            removed.add(here)

        if agent.avoid:
            least = min(learned.get(ahead[move], 0) for move in moves)
            moves = [move for move in moves if learned.get(ahead[move], 0) == least]
        for move in moves:
            turns = {"left": [-1], "right": [1], "both": [-1, 1]}[agent.hug_side]
            beside = [RING[(RING.index(move) + turn) % 8] for turn in turns]
            if any(
                not can_move(grid.free, *here, x, y)
                or (agent.follow and (here[0] + x, here[1] + y) in removed)
                for x, y in beside
            ):
                f[move] -= round(anxiety * agent.hug)
        path.append(ahead[min(moves, key=f.get)])
        if max(learned.values()) > 2**50:  # beyond this the kernel rounds, and exact integers don't
            break
    return path


class Search:
    """A* that never reopens a cell. `rank` orders the open cells of equal f and depth."""

    def __init__(self, grid, start, h, rank, order=MOVES):
        self.grid, self.h, self.rank, self.order = grid, h, rank, order
        self.g, self.paths, self.open = {start: 0}, {start: [start]}, {start}

    def best(self):
        return min(
            self.open, key=lambda cell: (self.g[cell] + self.h(cell), -len(self.paths[cell]), self.rank(cell))
        )

    def expand(self, goal, budget):
        spent = 0
        while spent < budget and (cell := self.best()) != goal:
            self.open.remove(cell)
            spent += 1
            for other in neighbours(self.grid, cell, self.order).values():
                g = self.g[cell] + step_cost(self.grid, cell, other)
                if other not in self.g or (other in self.open and g < self.g[other]):
                    self.g[other], self.paths[other] = g, [*self.paths[cell], other]
                    self.open.add(other)
        return spent


def lss_walk(grid, start, goal, agent):
    """With weights, lean and ties. Gives the path and the expansions of each lookahead."""
    learned, path, expansions = {}, [start], []

    def h(cell):
        return initial_h(grid, start, goal, agent.lean, cell) + learned.get(cell, 0)

    def order_reached(cell):
        return list(search.g).index(cell)

    while path[-1] != goal:
        search = Search(grid, path[-1], h, order_reached, agent.ties)
        expansions.append(search.expand(goal, agent.lookahead))
        path += search.paths[search.best()][1:]
        waiting, values = sorted((h(cell), cell) for cell in search.open), {}
        while waiting:
            value, cell = heapq.heappop(waiting)
            if values.setdefault(cell, value) == value:
                for other in set(neighbours(grid, cell).values()) & set(search.g) - search.open - set(values):
                    heapq.heappush(waiting, (value + agent.cost_weight * step_cost(grid, cell, other), other))
        for cell in set(search.g) - search.open:
            rise = max(round(values[cell] + values[cell] * (agent.weight - 1)) - h(cell), 0)
            learned[cell] = learned.get(cell, 0) + rise
    return path, expansions


def tba_walk(grid, start, goal, agent):
    """Gives the path and the expansions of each move."""
    if agent.base == "astar":
        share = trace_steps = late_trace_steps = math.inf
    else:
        share = agent.lookahead if agent.trace else max(math.floor(agent.lookahead * 0.9), 1)
        trace_steps = agent.trace or 10 * max(agent.lookahead - share, 1)
        late_trace_steps = max(trace_steps, 10 * agent.lookahead)
    search = Search(
        grid,
        start,
        lambda cell: round(agent.weight * initial_h(grid, start, goal, agent.lean, cell)),
        lambda cell: cell[::-1],
    )
    path, expansions, followed, followed_g, traced = [start], [], [None], 0, None
    while (here := path[-1]) != goal:
        expansions.append(search.expand(goal, share if expansions else min(share, trace_steps)))
        if followed[-1] != goal:
            if traced is None:
                traced, new_g = [search.best()], search.g[search.best()]
            steps = trace_steps if expansions[-1] else late_trace_steps
            while traced[0] not in (here, start) and steps > 0:
                traced, steps = [search.paths[traced[0]][-2], *traced], steps - 1
            if traced[0] in (here, start):
                if not agent.commit or new_g >= followed_g or traced[-1] == goal or followed[-1] == here:
                    followed, followed_g = traced, new_g
                traced = None
        if here in followed[:-1]:
            path.append(followed[followed.index(here) + 1])
        else:
            path.append(path[-2] if here == start else search.paths[here][-2])
    return path, expansions


@st.composite
def problems(draw, ordinary=False):
    """Half of them are on maps with terrain, four-connected movement or both."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    free = random.random((random.integers(4, 20), random.integers(4, 20))) > random.uniform(0.05, 0.3)
    for _ in range(3):
        y, x = random.integers(free.shape)
        free[y, x : x + 9] = free[y : y + 9, x] = False
    assume(Grid(free).moves.any())
    drawn = draw_problems(Grid(free), 6, 0)
    drawn = drawn.take(np.argsort(-drawn.optimal))
    if ordinary or (kind := random.integers(6)) > 2:
        return drawn
    costs = random.choice([1, 1, 1.3, 2, 7.5], free.shape) if kind > 0 else None
    grid = Grid(free, costs=costs, diagonals=bool(kind == 2))
    optimal = [least_travel(grid, *ends(drawn.take(slice(row, None)))) for row in range(len(drawn))]
    return GridProblems(grid, drawn.starts, drawn.goals, np.array(optimal))


def maybe(*blocks):
    return st.sampled_from(["", *(f"+{block}" for block in blocks)])


def walk(problem, name, **options):
    return next(trials(problem, parse_agent(name), record=True, **options))


def ends(problem):
    return tuple(problem.starts[0].tolist()), tuple(problem.goals[0].tolist())


def as_tuples(path):
    return list(map(tuple, path.tolist()))
