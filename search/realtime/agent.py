"""Agent names: blocks joined by `+`, such as `lrta+prune+anxiety:3000:10:0.19`."""

import difflib
import math
import re
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.grid import DIRECTIONS

OPERATORS = ("min", "mean", "median", "max")
SIDES = ("left", "right", "both")
MAX_LOOKAHEAD = 100_000
MAX_TRACE = 10**9

_BASES = ("lrta", "hill", "lss", "astar", "tba")
_FOLLOWING_PULL = (
    0.8  # at 1 it keeps pace with learning, and a walker can circle an island for millions of steps
)
_USAGE = {
    "lrta": "lrta",
    "hill": "hill",
    "lss": "lss:LOOKAHEAD",
    "astar": "astar",
    "tba": "tba:EXPANSIONS[:TRACE_STEPS]",
    "commit": "commit",
    "meet": "meet:EXPANSIONS[:W]",
    "prune": "prune[:LEVEL]",
    "avoid": "avoid",
    "weight": "weight:W[:COST_WEIGHT]",
    "lateral": "lateral:SHARE:" + "|".join(OPERATORS),
    "anxiety": "anxiety:RATE:DECAY:SPAN",
    "revisits": "revisits:RATE:DECAY:SPAN",
    "hug": "hug:PULL[:left|right]",
    "follow": "follow:left|right",
    "lean": "lean:BETA",
    "settle": "settle:STEPS[:LEVEL]",
    "ties": "ties:DIRECTION[:DIRECTION...]",
}


class IdleBlockWarning(UserWarning):
    """Code that makes up agents by itself may filter this."""


@dataclass(frozen=True)
class Agent:
    """`str(agent)` is its one canonical name. docs/maps/agents.md defines each block."""

    base: str = "lrta"
    lookahead: int = 1
    prune: bool = False
    prune_level: float = 0.0
    avoid: bool = False
    weight: float = 1.0
    cost_weight: float = 1.0
    lateral: tuple[float, str] | None = None
    anxiety: tuple[float, float, float] | None = None
    revisits: tuple[float, float, float] | None = None
    hug: float = 0.0
    hug_side: str = "both"
    follow: bool = False  # a one-handed hug that lasts until the agent is closer than ever
    lean: float = 0.0
    settle: tuple[float, ...] = ()
    ties: tuple[str, ...] = DIRECTIONS
    trace: int = 0
    commit: bool = False
    meet: tuple[int, float] | None = None

    def __str__(self) -> str:
        numbers = {"lss": [self.lookahead], "tba": [self.lookahead, self.trace]}.get(self.base, [])
        blocks = [_block(self.base, *filter(None, numbers))]
        blocks += ["commit"] * self.commit
        blocks += [_block("prune", self.prune_level).removesuffix(":0")] * self.prune + ["avoid"] * self.avoid
        if self.cost_weight != 1:
            blocks.append(_block("weight", self.weight, self.cost_weight))
        elif self.weight != 1:
            blocks.append(_block("weight", self.weight))
        for name in ("lateral", "anxiety", "revisits"):
            if values := getattr(self, name):
                blocks.append(_block(name, *values))
        if self.follow:
            blocks.append(_block("follow", self.hug_side))
        elif self.hug:
            blocks.append(_block("hug", self.hug, self.hug_side).removesuffix(":both"))
        if self.lean:
            blocks.append(_block("lean", self.lean))
        if self.settle:
            blocks.append(_block("settle", *self.settle))
        if self.ties != DIRECTIONS:
            length = next(n for n in range(1, 8) if _tie_order(self.ties[:n]) == self.ties)
            blocks.append(_block("ties", *self.ties[:length]))
        if self.meet:
            blocks.append(_block("meet", *self.meet).removesuffix(":1"))
        return "+".join(blocks)

    @property
    def budget(self) -> float:
        """The most expansions that it can make in one move."""
        return math.inf if self.base == "astar" else self.meet[0] if self.meet else self.lookahead

    @property
    def anxious(self) -> bool:
        setting = self.anxiety or self.revisits
        return setting is not None and setting[0] > 0

    def mirrored(self) -> "Agent":
        """The agent that does about the same on the mirrored map. Tie order is too slight to count."""
        other_side = {"left": "right", "right": "left", "both": "both"}[self.hug_side]
        return replace(self, lean=-self.lean, hug_side=other_side)


def parse_agent(name: str | Agent) -> Agent:
    if isinstance(name, Agent):
        return name
    fields: dict[str, Any] = {}
    seen: list[str] = []
    try:
        for block in re.split(r"\+(?![\d.])", "".join(name.split()).lower()):  # a number may hold a +
            word, *arguments = block.split(":")
            if word not in _USAGE:
                close = difflib.get_close_matches(word, _USAGE, n=1)
                cure = (
                    f"Did you mean {_USAGE[close[0]]}?" if close else f"Blocks: {', '.join(_USAGE.values())}."
                )
                raise InputError(f"unknown block {word!r}. {cure}")
            if word in seen:
                raise InputError(f"{word} appears twice. Keep one.")
            seen.append(word)
            fields |= _block_fields(word, arguments)
        _check_combination(seen, fields)
    except InputError as error:
        raise InputError(f"Agent {name!r}: {error}") from None
    agent = Agent(**fields)
    for remark in idle_blocks(agent):  # not refused, since stored labels and models may name such an agent
        warnings.warn(f"Agent {agent}: {remark}", IdleBlockWarning, stacklevel=1)
    return agent


def idle_blocks(agent: Agent) -> list[str]:
    """What is written in the name but can't act on any map, each with its cure."""
    remarks, ceiling = [], _anxiety_ceiling(agent)
    drive = "anxiety" if agent.anxiety else "revisits" if agent.revisits else None
    if drive and ceiling == 0:
        least = 1 if agent.revisits else 0
        remarks.append(f"{drive} never makes it anxious. RATE must be above 0, and SPAN above {least}.")
    if agent.hug and ceiling == 0:
        remarks.append(f"{'follow' if agent.follow else 'hug'} does nothing without anxiety.")
    levels = {agent.prune_level, *agent.settle[1:]} if agent.prune else set()
    if unreached := sorted(level for level in levels if level > ceiling):
        cure = "Lower the level or DECAY" if ceiling else "Write plain prune, or add anxiety or revisits"
        remarks.append(
            f"it never prunes at the level {_text(unreached[0])}, since its anxiety "
            f"{f'never passes {ceiling:g}' if ceiling else 'stays 0'}. {cure}."
        )
    if agent.lateral and agent.cost_weight == 1 and (agent.lateral[1] == "min" or agent.lateral[0] <= 1 / 8):
        remarks.append(
            "lateral learns from the best neighbour alone, as lrta does. "
            "Use a SHARE above 0.125, and another OP than min."
        )
    if len(agent.settle) == 2 and not agent.prune:
        remarks.append("the LEVEL of settle does nothing without prune. Add prune.")
    elif agent.settle and not (agent.lean or (agent.hug and agent.hug_side != "both") or len(levels) > 1):
        remarks.append("settle has no lean, hand or level to withdraw. Leave it out.")
    return remarks


def _anxiety_ceiling(agent: Agent) -> float:
    """Anxiety builds up only if a step can add more than it takes away."""
    rate, decay, span = agent.anxiety or agent.revisits or (0.0, 0.0, 0.0)
    most = rate * (span if agent.anxiety else max(math.ceil(span) - 1, 0))
    return most if most <= decay else math.inf


def _block_fields(word: str, arguments: list[str]) -> dict[str, Any]:
    def number(index: int, meaning: str, low: float, high: float) -> float:
        try:
            value = float(arguments[index])
        except ValueError:
            value = np.nan
        if not low <= value <= high:
            limits = f"{_text(low)} to {_text(high)}"
            raise InputError(f"{meaning} in {_USAGE[word]} must be a number from {limits}.")
        return value + 0.0  # turns -0.0 into 0.0

    match word, len(arguments):
        case ("lrta" | "hill" | "astar", 0):
            return {"base": word}
        case ("lss", 1) if number(0, "LOOKAHEAD", 1, MAX_LOOKAHEAD).is_integer():
            return {"base": word, "lookahead": int(float(arguments[0]))}
        case ("tba", 1) if number(0, "EXPANSIONS", 1, MAX_LOOKAHEAD).is_integer():
            return {"base": word, "lookahead": int(float(arguments[0]))}
        case ("tba", 2) if number(1, "TRACE_STEPS", 1, MAX_TRACE).is_integer():
            return _block_fields(word, arguments[:1]) | {"trace": int(float(arguments[1]))}
        case ("meet", 1 | 2) if number(0, "EXPANSIONS", 2, MAX_LOOKAHEAD).is_integer():
            return {word: (int(float(arguments[0])), number(1, "W", 1, 1000) if len(arguments) == 2 else 1.0)}
        case ("prune" | "avoid" | "commit", 0):
            return {word: True}
        case ("prune", 1):
            return {word: True, "prune_level": number(0, "LEVEL", 0, 1e9)}
        case ("weight", 1):
            return {"weight": number(0, "W", 1, 1000)}
        case ("weight", 2):
            return {"weight": number(0, "W", 1, 1000), "cost_weight": number(1, "COST_WEIGHT", 1, 1000)}
        case ("lateral", 2) if arguments[1] in OPERATORS:
            return {word: (number(0, "SHARE", 0, 1), arguments[1])}
        case ("anxiety" | "revisits", 3):
            return {word: (number(0, "RATE", 0, 1e6), number(1, "DECAY", 0, 1e6), number(2, "SPAN", 0, 1e6))}
        case ("hug", 1):
            return {word: number(0, "PULL", 0, 1)}
        case ("hug", 2) if arguments[1] in SIDES:
            return {word: number(0, "PULL", 0, 1), "hug_side": arguments[1]}
        case ("follow", 1) if arguments[0] in SIDES[:2]:
            return {word: True, "hug": _FOLLOWING_PULL, "hug_side": arguments[0]}
        case ("lean", 1):
            return {word: number(0, "BETA", -0.9999, 0.9999)}
        case ("settle", 1 | 2) if number(0, "STEPS", 1, 1e15).is_integer():
            level = [number(1, "LEVEL", 0, 1e9)] if len(arguments) == 2 else []
            return {word: (float(arguments[0]), *level)}
        case ("ties", count) if count > 0:
            first = tuple(direction.upper() for direction in arguments)
            if len(set(first) & set(DIRECTIONS)) < count:
                raise InputError(f"ties takes distinct directions out of {', '.join(DIRECTIONS)}.")
            return {word: _tie_order(first)}
    raise InputError(f"write {word} as {_USAGE[word]}.")


def _check_combination(words: list[str], fields: dict[str, Any]) -> None:
    if words[0] not in _BASES or any(word in _BASES for word in words[1:]):
        raise InputError("start with exactly one of lrta, lss:LOOKAHEAD, tba:EXPANSIONS, astar and hill.")
    if words[0] != "tba" and "commit" in words:
        raise InputError("commit steers time-bounded A*. Start with tba:EXPANSIONS.")
    if words[0] != "lrta" and "meet" in words:
        raise InputError("meet searches while a walker with a lookahead of one walks. Start with lrta.")
    if words[0] in ("astar", "tba") and (
        set(words[1:]) - {"weight", "lean", "commit"} or fields.get("cost_weight", 1) != 1
    ):
        own = "commit, " * (words[0] == "tba")
        raise InputError(f"{words[0]} combines with {own}weight:W and lean only. Start with lrta or lss.")
    if "anxiety" in words and "revisits" in words:
        raise InputError("anxiety and revisits drive the same anxiety level. Keep one.")
    if words[0] == "hill" and set(words[1:]) - {"lean", "ties"}:
        raise InputError("hill learns nothing, so it combines with lean and ties only. Start with lrta.")
    if words[0] == "lss" and {"lateral", "hug", "follow"} & set(words):
        raise InputError("lateral, hug and follow are defined over one cell's neighbours. Start with lrta.")
    if words[0] == "lss" and "settle" in words:
        raise InputError("settle is defined for a lookahead of one cell. Start with lrta.")
    if "hug" in words and not {"anxiety", "revisits"} & set(words):
        raise InputError("hug pulls in proportion to anxiety. Add anxiety or revisits.")
    if "follow" in words and "anxiety" not in words:
        raise InputError("follow keeps to a wall while the agent is anxious. Add anxiety.")
    if "follow" in words and "hug" in words:
        raise InputError("follow and hug both steer along walls. Keep one.")


def _tie_order(first: tuple[str, ...]) -> tuple[str, ...]:
    return first + tuple(direction for direction in DIRECTIONS if direction not in first)


def _block(word: str, *values: float | str) -> str:
    return ":".join([word, *(value if isinstance(value, str) else _text(value) for value in values)])


def _text(value: float) -> str:
    return np.format_float_positional(value, trim="-")
