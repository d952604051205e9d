"""Routes for a crowd's units: who is searched for next, within a step's budget, and the walk along them.

One search runs at a time. Units without a route come first, and get a rough one each unless so many have one goal that
a thorough search for all is cheaper. What is left of the budget makes rough routes thorough.
"""

from typing import Any, NamedTuple

import numpy as np

from selector.search.grid.grid import DX, DY
from selector.search.jit import inlined, kernel
from selector.search.realtime.state import NEVER, WALKING
from selector.search.walking.goal_search import (
    IDLE,
    OVER_PATCHES,
    WANTED,
    GoalSearch,
    aim_search,
    begin_search,
    cross_patches,
    expand_cells,
    is_closed,
)
from selector.search.walking.moving import take_move
from selector.search.walking.patches import WATER, Patches, cell_at
from selector.search.walking.records import Ground, neighbour, own_store, search_store
from selector.search.walking.tiles import Tiles, forget

MISSING, ROUGH, THOROUGH = range(3)  # a route that a wall cuts is missing too, but is walked up to there
_ROUGH_COST = 8  # of a rough search, in expansions for each cell of the straight way
_BEGIN_COST, _STEPS_AN_EXPANSION = 32, 8  # the work of starting a search, and of tracing or checking a route
_DRIFT = 12  # cells that units may stray before the search aims afresh

# `at` and `end` are places in `steps`. `raised` and `cleared` count the walls that the route has taken into account.
ROUTE = np.dtype([(name, np.int64) for name in ("at", "end", "grade", "raised", "cleared")])
_PLAN = np.dtype(
    [
        *(
            (name, np.int64)
            for name in ("raised", "cleared", "steps_used", "debt", "next_unit", "next_check")
        ),
        # Of the present search: the least grade that is content without it, its one unit if it is rough, the walls
        # cleared before it began, and its work since it was aimed.
        *((name, np.int64) for name in ("content", "unit", "cleared_before", "unaimed")),
    ]
)


class Routes(NamedTuple):
    """`records` has a row a unit. `steps` holds their directions, one route after another."""

    records: np.ndarray
    steps: np.ndarray
    plan: np.ndarray


def no_routes() -> Routes:
    return Routes(np.zeros(0, ROUTE), np.zeros(0, np.uint8), np.zeros(1, _PLAN))


def compacted(routes: Routes, spare: int) -> Routes:
    """Only the steps that are still ahead, with space for as many again and `spare` more."""
    ahead = int((routes.records["end"] - routes.records["at"]).sum())
    steps = np.zeros(2 * ahead + spare, np.uint8)
    _move_steps(routes, steps)
    return routes._replace(steps=steps)


@kernel
def _move_steps(routes: Routes, steps: np.ndarray) -> None:
    used = 0
    for route in routes.records:
        for place in range(route.end - route.at):
            steps[np.uintp(used + place)] = routes.steps[np.uintp(route.at + place)]
        route.at, route.end = used, used + route.end - route.at
        used = route.end
    routes.plan[0].steps_used = used


@inlined
def _grade(walkers: np.ndarray, routes: Routes, number: int) -> int:
    walker, route = walkers[number], routes.records[number]
    # Units from a file of format 1 may pool what they learn. They finish that walk as they would have.
    if walker.outcome != WALKING or walker.store != own_store(number):
        return THOROUGH
    return route.grade if route.cleared == routes.plan[0].cleared else min(route.grade, ROUGH)


@inlined
def _check_routes(walkers: np.ndarray, routes: Routes, ground: Ground, credit: int) -> int:
    """Look ahead for new walls, unit after unit. Gives the work done."""
    plan, work = routes.plan[0], 0
    for _ in range(len(walkers)):
        if work >= credit:
            break
        number = plan.next_check if plan.next_check < len(walkers) else 0
        route, plan.next_check = routes.records[number], number + 1
        if route.raised != plan.raised and route.grade != MISSING:
            cell, place = np.int64(walkers[number].cell), route.at
            while place < route.end and ground.moves[np.uintp(cell)] >> routes.steps[np.uintp(place)] & 1:
                cell, place = neighbour(ground, cell, routes.steps[np.uintp(place)]), place + 1
            route.raised, route.grade = plan.raised, route.grade if place == route.end else MISSING
            work += 1 + (place - route.at) // (2 * _STEPS_AN_EXPANSION)
    return work


@inlined
def _slot(walkers: np.ndarray, firsts: np.ndarray, x: int, y: int) -> int:
    """A goal's place in a hash table of units."""
    slot = (y << 13 | x) * 0x2545F4914F6CDD1D >> 32 & len(firsts) - 1
    while firsts[slot] >= 0 and (walkers[firsts[slot]].goal_x != x or walkers[firsts[slot]].goal_y != y):
        slot = slot + 1 & len(firsts) - 1
    return slot


@inlined
def _rough_is_cheaper(walkers: np.ndarray, routes: Routes, ground: Ground, party: np.ndarray) -> bool:
    total = reach = 0
    for number in party:
        if _grade(walkers, routes, number) == MISSING:
            walker = walkers[number]
            length = max(abs(walker.x - walker.goal_x), abs(walker.y - walker.goal_y))
            total, reach = total + length, max(reach, length)
    return _ROUGH_COST * total < min(2 * reach**2, len(ground.moves) // 2)


@inlined
def _trace(walker: Any, route: Any, routes: Routes, search: GoalSearch, ground: Ground) -> int:
    """Copy the way from a closed cell, and count its steps. 0 if a wall has cut it, and -1 if there is no room."""
    plan, cell = routes.plan[0], np.int64(walker.cell)
    goal, end = np.int64(cell_at(ground.stride, walker.goal_x, walker.goal_y)), plan.steps_used
    while cell != goal:
        direction = np.int64(search.cells[np.uintp(cell)].mark) & 7 ^ 4
        if not ground.moves[np.uintp(cell)] >> direction & 1:
            return 0
        if end == len(routes.steps):
            return -1
        routes.steps[np.uintp(end)], end = direction, end + 1
        cell += DY[direction] * ground.stride + DX[direction]
    route.at, route.end, plan.steps_used = plan.steps_used, end, end
    route.grade = THOROUGH if plan.unit < 0 else ROUGH
    route.raised, route.cleared = plan.raised, plan.cleared_before
    return route.end - route.at


@kernel
def _serve(
    walkers: np.ndarray,
    routes: Routes,
    search: GoalSearch,
    ground: Ground,
    patches: Patches,
    tiles: Tiles,
    party: np.ndarray,
    credit: int,
) -> tuple[int, bool]:
    """Work at the present search for some units, until it ends or the credit does. Says if the steps lacked room."""
    plan, status = routes.plan[0], search.status[0]
    while credit > 0:
        waiting, left, top, right, bottom = 0, NEVER, NEVER, 0, 0
        for number in party:
            walker = walkers[number]
            if credit > 0 and is_closed(search, walker.cell):
                length = _trace(walker, routes.records[number], routes, search, ground)
                if length <= 0:
                    status.phase = status.phase if length else IDLE
                    return credit, length < 0
                credit -= 1 + length // _STEPS_AN_EXPANSION
                walker.veering, walker.leg_end, walker.agent_began = False, NEVER, -1
                walker.met, walker.queued, walker.has_pruned = False, 0, False
                forget(tiles, own_store(number))
                forget(tiles, search_store(number))
            else:
                party[waiting], waiting = number, waiting + 1
                left, right = min(left, walker.x), max(right, walker.x)
                top, bottom = min(top, walker.y), max(bottom, walker.y)
        party, before = party[:waiting], credit
        if waiting == 0 or (credit > 0 and status.queued == 0 and status.phase != OVER_PATCHES):
            status.phase = IDLE
            break
        if status.phase == OVER_PATCHES:
            credit = cross_patches(search, ground, patches, credit)
            continue
        drift = max(
            max(status.left - left, right - status.right), max(status.top - top, bottom - status.bottom)
        )
        if plan.unit < 0:
            # Early on it has the box of its first unit, and later a box that most have left.
            shrunk = (
                right - left + bottom - top
            ) * 2 < status.right - status.left + status.bottom - status.top
            is_astray = drift > 0 or shrunk
        else:
            is_astray = drift >= _DRIFT and is_closed(search, cell_at(ground.stride, status.left, status.top))
        if credit > 0 and is_astray and plan.unaimed >= 8 * (status.queued - 1):
            credit, plan.unaimed = credit - status.queued // 2, 0
            aim_search(search, ground, patches, (left, top, right, bottom))
        wanted = 0
        for number in party:
            cell = search.cells[walkers[number].cell]
            wanted, cell.mark = wanted + (cell.mark & WANTED == 0), cell.mark | WANTED
        credit = expand_cells(search, ground, patches, wanted, credit)
        for number in party:
            search.cells[walkers[number].cell].mark &= ~WANTED
        plan.unaimed += before - credit
    return credit, False


@kernel
def plan_routes(
    walkers: np.ndarray,
    routes: Routes,
    search: GoalSearch,
    ground: Ground,
    patches: Patches,
    tiles: Tiles,
    budget: int,
) -> bool:
    """Spend a step's budget, less what the last one overdrew. False if `steps` needs room; then call with 0 again."""
    plan, status, count = routes.plan[0], search.status[0], len(walkers)
    credit = budget - plan.debt
    credit -= _check_routes(walkers, routes, ground, (credit + 1) // 2)
    size = 2
    while size < 2 * count:
        size *= 2
    # The units that want a better route, in a list for each goal.
    firsts, after, party = np.full(size, -1, np.int32), np.empty(count, np.int32), np.empty(count, np.int64)
    least = THOROUGH
    for number in range(count):
        grade = _grade(walkers, routes, number)
        if grade < THOROUGH:
            slot = _slot(walkers, firsts, np.int64(walkers[number].goal_x), np.int64(walkers[number].goal_y))
            after[number], firsts[slot], least = firsts[slot], number, min(least, grade)
    if least == THOROUGH or (least == MISSING and plan.content == THOROUGH):
        status.phase = IDLE
    content, passed, lacks_room = least + 1, 0, False
    while credit > 0 and content <= THOROUGH and not lacks_room:
        if status.phase == IDLE:
            number = plan.next_unit if plan.next_unit < count else 0
            plan.next_unit, passed = number + 1, passed + 1
            if passed > count:
                content, passed = content + 1, 0
            if content > THOROUGH or _grade(walkers, routes, number) >= content:
                continue
            goal_x, goal_y = np.int64(walkers[number].goal_x), np.int64(walkers[number].goal_y)
            plan.cleared_before, plan.unaimed = plan.cleared, 0
        else:
            number, goal_x, goal_y = -1, status.goal_x, status.goal_y
        members, other = 0, firsts[_slot(walkers, firsts, goal_x, goal_y)]
        while other >= 0:
            route, party[members] = routes.records[other], other
            # A search that began before a wall was cleared can't improve on what it has given.
            served = route.grade == THOROUGH and route.cleared == plan.cleared_before
            members += _grade(walkers, routes, other) < THOROUGH and not served
            other = after[other]
        if number >= 0:
            rough = content == ROUGH and _rough_is_cheaper(walkers, routes, ground, party[:members])
            begin_search(search, patches, walkers[number], rough)
            plan.content, plan.unit, passed = content, number if rough else -1, 0
            credit -= _BEGIN_COST + members // _STEPS_AN_EXPANSION
        if plan.unit >= 0:
            members = int((party[:members] == plan.unit).any())
            party[0] = plan.unit
        credit, lacks_room = _serve(walkers, routes, search, ground, patches, tiles, party[:members], credit)
    plan.debt = -credit if lacks_room else max(-credit, 0)
    return not lacks_room


@kernel
def follow_routes(
    walkers: np.ndarray, histories: np.ndarray, routes: Routes, ground: Ground, terrain: np.ndarray
) -> np.ndarray:
    """Move the units that have a route, and list the others that are on their way."""
    others, count = np.empty(len(walkers), np.int64), 0
    for number in range(len(walkers)):
        walker, route = walkers[number], routes.records[number]
        if walker.outcome != WALKING:
            continue
        if route.at < route.end:
            direction = np.int64(routes.steps[route.at])
            if ground.moves[walker.cell] >> direction & 1:
                take_move(walker, histories[number], ground, direction)
                route.at += 1
                continue
            route.at, route.grade = route.end, MISSING
            walker.leg_end = NEVER if terrain[walker.cell] == WATER else walker.steps
        others[count], count = number, count + 1
    return others[:count]
