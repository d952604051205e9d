"""From a network's scores to each walker's next leg."""

from typing import Any, NamedTuple

import numpy as np

from selector.search.jit import kernel
from selector.search.realtime.inlining import inlined
from selector.search.realtime.state import NEVER
from selector.search.walking.moving import begin_veer, hand_over, open_moves
from selector.search.walking.records import Ground
from selector.search.walking.tiles import Tiles
from selector.search.walking.veering import HEADINGS, turned_from_goal, veer_move

VEER_STEPS = np.array([4, 12, 36])
VEER_COUNT = HEADINGS * len(VEER_STEPS)


class LegRules(NamedTuple):
    """How scores become legs. The network knows the likely way, but not that dithering costs more than a wrong turn."""

    turning_back: float = 4.0
    shunning: float = 3.0
    """These two come off the log odds of a heading: for reversing, and for each pass over the ground ahead."""
    reach: float = 16.0
    """How far ahead that ground lies, and how far around."""
    agent_margin: float = 0.0
    """An agent walks if it is expected to beat veering by this much, in log travel."""
    switch_margin: float = 0.0
    """And another agent must beat the present one by this much."""
    agent_steps: int = 32
    agent_share: float = 0.125
    """An agent's leg is the longer of `agent_steps` and this share of the steps so far."""
    patience: float = 1000.0
    """Steps without coming closer to the goal, after which the walker counts as stalled."""
    turns: int = 16
    """Then every so many decisions go to an agent."""
    last_decision: int = 2000
    """Its agent walks to the end, which keeps every walk complete."""
    fallback_steps: int = NEVER
    """Steps without coming closer, after which the first agent walks. A calm one can be walled in by high h."""
    preferred_steps: int = 0
    """The least leg of an agent that the network prefers to veering. In a maze, a break makes it lose its wall."""
    caution: float = 0.0
    """By how much in log odds a veer must beat the next shorter one of its heading."""
    decision_expansions: int = 0
    """What a decision counts as."""
    paying_moves: int = 0
    """Under a budget: the moves that pay for a decision, in which there is no search and no other decision."""


@inlined
def _crowding(walker: Any, history: Any, x: float, y: float, reach: float) -> float:
    """How often the walker has passed over the ground around a point."""
    total = 0.0
    for point in range(walker.steps // walker.spacing + 1):
        squared = (history.trail[point, 0] - x) ** 2 + (history.trail[point, 1] - y) ** 2
        if squared < reach**2:
            total += 1 - squared / reach**2
    return total * walker.spacing / reach


@inlined
def _best_veer(
    walker: Any, history: Any, allowed: int, odds: np.ndarray, leg_rules: LegRules, bounds: np.ndarray
) -> int:
    """Headings are tried by the most that they can score, so that few need their whole score."""
    lengths, best, best_score = len(VEER_STEPS), -1, -np.inf
    for heading in range(HEADINGS):
        bounds[heading] = -np.inf
        for option in range(heading * lengths, (heading + 1) * lengths):
            bounds[heading] = max(bounds[heading], odds[option] + np.log(lengths + 1e-6))
    for _ in range(HEADINGS):
        heading = 0
        for other in range(HEADINGS):
            heading = other if bounds[other] > bounds[heading] else heading
        if bounds[heading] < best_score:
            break
        bounds[heading] = -np.inf
        east, south = turned_from_goal(walker, heading)
        if veer_move(allowed, 0.0, 0.0, east, south) < 0:
            continue
        likeliest, total = heading * lengths, 0.0
        for option in range(likeliest, likeliest + lengths):
            total += np.exp(np.float64(odds[option]))
            margin = leg_rules.caution * (option - likeliest)
            likeliest = option if odds[option] - margin > odds[likeliest] else likeliest
        score, reach = np.log(total), leg_rules.reach
        if walker.agent_began < 0:
            score -= leg_rules.turning_back * max(-east * walker.heading_x - south * walker.heading_y, 0.0)
        if score >= best_score:
            x, y = walker.x + reach * east, walker.y + reach * south
            score -= leg_rules.shunning * _crowding(walker, history, x, y, reach)
        if score > best_score or (score == best_score and likeliest < best):
            best, best_score = likeliest, score
    return best


@kernel
def assign_legs(
    walkers: np.ndarray,
    histories: np.ndarray,
    rules: np.ndarray,
    ground: Ground,
    tiles: Tiles,
    rows: np.ndarray,
    scores: np.ndarray,
    leg_rules: LegRules,
    may_veer: bool,
) -> None:
    """A row of `scores` is each agent's log travel over that of going on deciding, then any veers' log odds."""
    window, agents = np.zeros(16), len(rules)
    for index, number in enumerate(rows):
        walker, own = walkers[number], scores[index]
        walker.decisions, walker.deciding = walker.decisions + 1, leg_rules.decision_expansions
        walker.paid_at = walker.steps + leg_rules.paying_moves
        agent = np.argmin(own[:agents])
        if own[agent] + leg_rules.switch_margin >= own[walker.agent]:
            agent = walker.agent
        if walker.steps - walker.closest_step > leg_rules.fallback_steps:
            agent = np.intp(0)
        last, veer = walker.decisions >= leg_rules.last_decision, -1
        stalled = (
            walker.steps - walker.closest_step > leg_rules.patience
            and walker.decisions % leg_rules.turns == 0
        )
        preferred = len(own) > agents and own[agent] + leg_rules.agent_margin <= 0
        if may_veer and len(own) > agents and not (preferred or last or stalled):
            allowed = open_moves(walker, ground, tiles, window)
            veer = _best_veer(walker, histories[number], allowed, own[agents:], leg_rules, window)
        hand_over(walker, number, agent, rules, tiles)
        if veer >= 0:
            east, south = turned_from_goal(walker, veer // len(VEER_STEPS))
            begin_veer(walker, east, south, max(VEER_STEPS[veer % len(VEER_STEPS)], leg_rules.paying_moves))
        else:
            steps = max(
                leg_rules.agent_steps,
                int(leg_rules.agent_share * walker.steps),
                leg_rules.preferred_steps * preferred,
            )
            walker.veering, walker.leg_end = False, NEVER if last else walker.steps + steps
