"""Short names for agents, whose canonical names can run to 100 characters.

A name in NAMED keeps its meaning for good, whatever the portfolios come to hold. Stored files never use one.
"""

import itertools
import re
import warnings
from collections.abc import Sequence

from selector.common.errors import InputError
from selector.search.realtime.agent import IdleBlockWarning, parse_agent

MAX_LENGTH = 28

_TIES = "ties:NW:NE:SE:SW"
_STEADY, _NERVOUS, _BY_LEARNING = "revisits:0.27:0.17:5", "revisits:1:0.6:5", "anxiety:330:0.9:0.07"
_EARLY, _LATE = "prune:300+settle:15000", "prune:30000+settle:15000:300"
_SIDED = {  # each has a mirror image, named for the other side
    "left-hand": f"{_LATE}+{_NERVOUS}+hug:0.7:left+lean:0.1",
    "left-hand-2": f"{_LATE}+{_NERVOUS}+hug:0.7:left+lean:-0.3",
    "left-hand-3": f"{_LATE}+{_NERVOUS}+hug:0.7:left+lean:0.4",
    "lean-left": f"{_EARLY}+{_STEADY}+hug:0.7+lean:-0.65",
    "lean-left-2": f"{_EARLY}+{_STEADY}+hug:0.7+lean:-0.45",
    "lean-left-3": f"{_EARLY}+{_STEADY}+hug:0.7+lean:-0.25",
    "anxious-left": f"{_EARLY}+{_BY_LEARNING}+hug:0.45+lean:-0.4",
    "nervous-left": f"{_EARLY}+{_NERVOUS}+hug:0.7+lean:-0.45",
    "left-wall": f"{_EARLY}+{_BY_LEARNING}+hug:0.45:left+lean:0.2",
    "left-hook": f"{_LATE}+{_STEADY}+hug:0.7:left+lean:-0.5",
    "left-hook-2": f"{_LATE}+{_STEADY}+hug:0.7:left+lean:-0.25",
    "left-hook-3": f"{_LATE}+{_STEADY}+hug:0.7:left",
    "left-hook-4": f"{_LATE}+{_STEADY}+hug:0.7:left+lean:0.3",
    "left-hook-5": f"{_LATE}+{_STEADY}+hug:0.7:left+lean:0.6",
}
NAMED = {
    "calm": "lrta+prune",
    "anxious": "lrta+prune+anxiety:3000:10:0.19",
    "follow-left": "lrta+prune+anxiety:3000:1:1+follow:left",
    "follow-right": "lrta+prune+anxiety:3000:1:1+follow:right",
    "tuned": f"lrta+prune:300+{_STEADY}+hug:0.7+{_TIES}",
}
for _name, _blocks in _SIDED.items():
    _agent = parse_agent(f"lrta+{_blocks}+{_TIES}")
    NAMED |= {_name: str(_agent), _name.replace("left", "right"): str(_agent.mirrored())}

NAMED_BY_BUDGET = {  # written as greedy-tba:10
    "weighted-tba": "tba:N:100000+commit+weight:3",
    "greedy-tba": "tba:N:100000+commit+weight:1000",
}
_UNTELLING = ("lrta", "prune", "settle", "ties")  # most long names have these


def spelled_out(text: str) -> str:
    """A short name, alone or before further blocks, replaced by what it stands for. Other text stays."""
    first, plus, rest = "".join(text.split()).lower().partition("+")
    word, _, budget = first.partition(":")
    if word in NAMED_BY_BUDGET and budget:
        return NAMED_BY_BUDGET[word].replace("N", budget) + plus + rest
    return NAMED[first] + plus + rest if first in NAMED else text


def short_names(agents: Sequence[str]) -> dict[str, str]:
    """Distinct names. One that `spelled_out` can't undo is an outline of the blocks, and ends in a number."""
    names, taken = {}, set(agents)
    for agent in agents:
        name = _reversible(agent) if _is_canonical(agent) else agent
        if name is None:
            words = (block.partition(":")[0] for block in agent.split("+"))
            outline = "-".join([word for word in words if word not in _UNTELLING][:3]) or "lrta"
            name = next(x for number in itertools.count(1) if (x := f"{outline}-{number}") not in taken)
        names[agent] = agent if name in taken else name  # a user's own agent may be called calm
        taken.add(name)
    return names


def _reversible(agent: str) -> str | None:
    budget = re.match(r"tba:(\d+)", agent)
    known = NAMED | {
        f"{word}:{budget[1]}": full.replace("N", budget[1])
        for word, full in NAMED_BY_BUDGET.items()
        if budget
    }
    blocks = agent.split("+")
    forms = [
        "+".join([name, *(block for block in blocks if block not in full.split("+"))])
        for name, full in known.items()
        if set(full.split("+")) <= set(blocks)
    ]
    if exact := [form for form in forms if form in known]:
        return exact[0]
    return next((x for x in (agent, *sorted(forms, key=len)) if len(x) <= MAX_LENGTH), None)


def _is_canonical(name: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore", category=IdleBlockWarning):
            return str(parse_agent(name)) == name
    except InputError:
        return False
