"""Labelled states from the middle of a policy's own walks.

A veer's label comes from the true distances to the goal, which cost one flood for any number of states. An agent's
comes from letting it finish the walk from a copy of the state; without veers, from letting it walk a while, and
the first agent finish. Neither is known to the network when it decides.
A teacher labels all states at little cost, with far less scatter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selector.imaging.pyramid import pyramid_of
from selector.search.grid.grid import DX, DY
from selector.search.grid.problems import GridProblems
from selector.search.grid.shortest import distances_from
from selector.search.jit import kernel
from selector.search.realtime.state import CAPPED, WALKING
from selector.search.walking.legs import VEER_COUNT, VEER_STEPS
from selector.search.walking.records import Ground, move_cost, neighbour
from selector.search.walking.veering import HEADINGS, finishing_move, turned_from_goal, veer_move
from selector.search.walking.walkers import Walkers
from selector.training.compact import CompactForward
from selector.training.walking.policy import Policy

_GOALS, _STARTS = 6, 4  # a map, and a goal
_MANY_STARTS = 12  # with a teacher or without veers, the floods would be most of the work
_TEACHERS_SHARE = 0.7  # of a veer's label
_TYPICAL_MAPS, _TYPICAL_STATES = 24, 40  # of each
_DECISIONS_KEPT = 20  # later ones are thinned, so that one lost walker doesn't fill a batch
_TRIED = 0.25  # the share of a whole walk's states from which every agent is tried
_WASTE = 3.0  # what a cell of detour costs a veer, in cells of progress
_SHARPNESS = 5.0
_SHORT_WALK, _LONG_WALK = 16, 64  # mean decisions before a walk is dropped, unless its end is needed
_LONGEST, _UNFINISHED = 10, 8  # a walk is cut at so many times its distance, and charged so for the rest
_TRIAL_STEPS, _TRIAL_SHARE = 512, 2  # without veers, an agent is tried for the longer: 16 legs' worth
_HANDICAP = 0.15  # then in log travel on all but the first agent, since a walk that dithers gains nothing


class Samples(NamedTuple):
    """`veers` is [n, VEER_COUNT] odds that sum to 1. `agents` is [n, agents] log travel over the policy's, or NaN."""

    images: np.ndarray
    extras: np.ndarray
    veers: np.ndarray
    agents: np.ndarray


def joined_samples(parts: list[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def samples_on(
    group: GridProblems,
    policy: Policy,
    random: np.random.Generator,
    *,
    guided: bool,
    long: bool,
    tries: bool,
    veers: bool,
    teacher: CompactForward | None = None,
) -> Samples:
    """`guided` walks follow their labels, with noise. The agents' labels come from a teacher, or by `tries`."""
    each, tried = _MANY_STARTS if teacher or not veers else _STARTS, _TRIED * tries
    goals = group.goals[random.integers(len(group), size=_GOALS)]
    grid = group.grid.terrain_at(tuple(goals[0]))
    goals = goals[group.grid.on_water(goals) == group.grid.on_water(goals[0])]
    fields = np.empty((len(goals), len(grid.moves)), np.float32)
    for field, cell in zip(fields, grid.cells(goals), strict=True):
        field[:] = distances_from(grid, cell)
    starts = np.concatenate([_starts(field, each, random) for field in fields])
    field_of, everyone = np.repeat(np.arange(len(goals)), each), np.arange(len(starts))
    walkers, pyramid = Walkers(grid, policy.agents), pyramid_of(grid)
    walkers.start(everyone, grid.points(starts), goals[field_of])
    walkers.records["max_steps"] = _LONGEST * fields[field_of, starts] + 500
    lasts = random.geometric(1 / (_LONG_WALK if long else _SHORT_WALK), len(starts))
    parts, whose, spent = [], [], []
    while len(rows := everyone[walkers.records["outcome"][everyone] == WALKING]):
        if len(asking := walkers.asking(rows)):
            images, extras = policy.renderer.render((walkers, pyramid), asking)
            odds = np.zeros((len(asking), VEER_COUNT * veers), np.float32)
            kept = random.random(len(asking)) * walkers.records["decisions"][asking] < _DECISIONS_KEPT
            if veers:
                _veer_odds(walkers.records, walkers.ground, fields, field_of, asking, kept | guided, odds)
            rests = np.full((len(asking), len(policy.agents)), np.nan, np.float32)
            for index in np.flatnonzero(kept & (random.random(len(asking)) < tried)):
                field = fields[field_of[asking[index]]]
                rests[index] = _rests(walkers, asking[index], len(everyone), field, to_the_end=veers)
            parts.append(Samples(images[kept], extras[kept], odds[kept], rests[kept]))
            whose.append(asking[kept])
            spent.append(walkers.records["cost"][asking[kept]])
            if guided:
                scores = np.hstack([np.ones_like(rests), np.log(odds + 1e-4)])
                scores += random.gumbel(size=scores.shape) * (2 if veers else 0.1)
                scores[:, : rests.shape[1]] += 4 * veers
            else:
                scores = policy.forward(images, extras)
            policy.assign(walkers, asking, scores)
        walkers.advance(rows, 1 << 20, waits=True)
        if not tries:
            walkers.records["outcome"][everyone[walkers.records["decisions"][everyone] >= lasts]] = CAPPED
    samples, before = joined_samples(parts), np.concatenate(spent)
    if teacher:
        return _taught(samples, teacher(samples.images, samples.extras))
    ends = walkers.records[everyone]
    own = (ends["cost"] + _UNFINISHED * fields[field_of, ends["cell"]])[np.concatenate(whose)] - before
    slack = 16 + before / 4  # the end of a long walk changes its total little
    relative = np.log((samples.agents + slack[:, None]) / (own + slack)[:, None]).astype(np.float32)
    relative[:, 1:] += _HANDICAP * (not veers)
    return samples._replace(
        agents=relative.clip(-2.5, 2.5) if veers else relative - relative.mean(axis=1)[:, None]
    )


def drawn_group(groups: Sequence[GridProblems], random: np.random.Generator) -> GridProblems:
    """By the root of its problems, so that neither small maps nor large ones crowd out the rest."""
    odds = np.sqrt([len(group) for group in groups])
    return groups[random.choice(len(groups), p=odds / odds.sum())]


def typical_inputs(
    groups: Sequence[GridProblems], policy: Policy, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Images and extras from a policy's walks."""
    random, parts, veers = np.random.default_rng(seed), [], policy.forward.outputs > len(policy.agents)
    for _ in range(_TYPICAL_MAPS):
        group = drawn_group(groups, random)
        found = samples_on(group, policy, random, guided=False, long=True, tries=False, veers=veers)
        picks = random.permutation(len(found.images))[:_TYPICAL_STATES]
        parts.append(Samples(*(array[picks] for array in found)))
    return joined_samples(parts)[:2]


def _taught(samples: Samples, scores: np.ndarray) -> Samples:
    agents, veers = np.hsplit(scores, [samples.agents.shape[1]])
    odds = np.exp(veers - veers.max(axis=1, keepdims=True, initial=-np.inf))
    odds /= odds.sum(axis=1, keepdims=True)
    return samples._replace(agents=agents, veers=samples.veers + _TEACHERS_SHARE * (odds - samples.veers))


def _starts(field: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Spread evenly over distances, as the benchmark's problems are."""
    cells = random.choice(np.flatnonzero((field > 0) & (field < np.inf)), 32 * count)
    wanted = random.uniform(0, field[cells].max(), count)
    return cells[np.abs(field[cells] - wanted[:, None]).argmin(axis=1)]


def _rests(
    walkers: Walkers, number: int, first_spare: int, field: np.ndarray, *, to_the_end: bool
) -> np.ndarray:
    """What each agent would still travel. One that is right for this obstacle alone loses if tried `to_the_end`."""
    copies = first_spare + np.arange(len(walkers.agents.rules))
    for agent, copy in enumerate(copies):
        walkers.copy(number, int(copy))
        walkers.hand_over(copies[agent : agent + 1], agent)
    walker = walkers.records[number]
    walkers.records["max_steps"][copies] = walker["steps"] + _LONGEST * field[walker["cell"]] + 500
    if not to_the_end:
        walkers.advance(copies, max(_TRIAL_STEPS, _TRIAL_SHARE * int(walker["steps"])), waits=False)
        walkers.hand_over(copies, 0)
    walkers.advance(copies, 1 << 40, waits=False)
    ends = walkers.records[copies]
    return ends["cost"] - walker["cost"] + _UNFINISHED * field[ends["cell"]]


@kernel
def _veer_odds(
    walkers: np.ndarray,
    ground: Ground,
    fields: np.ndarray,
    field_of: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
    odds: np.ndarray,
) -> None:
    gains = np.empty(VEER_COUNT)
    for index, number in enumerate(rows):
        if not wanted[index]:
            continue
        walker, field = walkers[number], fields[field_of[number]]
        for heading in range(HEADINGS):
            east, south = turned_from_goal(walker, heading)
            x, y, cell, cost, steps = np.int64(walker.x), np.int64(walker.y), np.int64(walker.cell), 0.0, 0
            for length in range(len(VEER_STEPS)):
                while steps < VEER_STEPS[length] and field[cell] > 0:
                    allowed = np.int64(ground.moves[cell])
                    direction = finishing_move(allowed, walker.goal_x - x, walker.goal_y - y)
                    if direction < 0:
                        direction = veer_move(allowed, float(x - walker.x), float(y - walker.y), east, south)
                    if direction < 0:
                        break
                    cost, cell = cost + move_cost(ground, cell, direction), neighbour(ground, cell, direction)
                    x, y, steps = x + DX[direction], y + DY[direction], steps + 1
                progress = field[walker.cell] - field[cell]
                gains[heading * len(VEER_STEPS) + length] = (
                    progress - _WASTE * (cost - progress) if steps else -1e9
                )
        best, total = gains.max(), 0.0
        for option in range(VEER_COUNT):
            odds[index, option] = np.exp(_SHARPNESS * (gains[option] - best) / max(best, 2.0))
            total += odds[index, option]
        for option in range(VEER_COUNT):
            odds[index, option] /= total
