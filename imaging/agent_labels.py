"""Short, plain labels for agents, whose names can run to 90 characters."""

import warnings
from collections import Counter
from collections.abc import Sequence

from selector.common.errors import InputError
from selector.search.realtime.agent import IdleBlockWarning, parse_agent

_MAX_LENGTH = 48


def short_labels(names: Sequence[str]) -> dict[str, str]:
    """Distinct labels. Agents that behave alike in outline get the blocks in which they differ, or else a number."""
    labels = {name: _outline(name) for name in names}
    for label, count in Counter(labels.values()).items():
        if count == 1:
            continue
        alike = [name for name in labels if labels[name] == label]
        shared = set.intersection(*(set(name.split("+")) for name in alike))
        own = ["+".join(block for block in name.split("+") if block not in shared) for name in alike]
        fits = len(set(own)) == count and len(label) + max(map(len, own)) <= _MAX_LENGTH
        for number, (name, blocks) in enumerate(zip(alike, own, strict=True), 1):
            labels[name] = f"{label} ({blocks or 'plain' if fits else number})"
    return labels


def _outline(name: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore", category=IdleBlockWarning):
            agent = parse_agent(name)
    except InputError:
        return name if len(name) <= _MAX_LENGTH else f"{name[: _MAX_LENGTH - 1]}…"
    traits = []
    if agent.base == "hill":
        traits.append("never learns")
    if agent.lookahead > 1:
        traits.append(f"looks {agent.lookahead:,} cells ahead")
    if agent.lean:
        traits.append(f"veers {'right' if agent.lean > 0 else 'left'} {abs(agent.lean):g}")
    if agent.hug:
        traits.append(
            "follows any wall" if agent.hug_side == "both" else f"keeps walls on its {agent.hug_side}"
        )
    elif agent.base != "hill":
        traits.append("anxious" if agent.anxious else "no anxiety")
    return ", ".join(traits)
