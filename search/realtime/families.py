"""Common kinds of agents, for which the kernel holds copies of its loop without the blocks that they lack.

A branch that is never taken still keeps values alive, and AVX2 has no registers to spare for them.
"""

import operator
from typing import Any

from selector.search.realtime.simd import intrinsic
from selector.search.realtime.state import CALM, Rule

_UNWEIGHTED = {"learns": True, "diagonals": True, "weighted": False}
_CALM = _UNWEIGHTED | {"remembers": False, "drive": CALM, "hug_sides": 0, "follows": False}
_FAMILIES: tuple[dict[str, Any], ...] = (
    _CALM | {"avoid": False},
    _CALM | {"avoid": True, "prune": False},
    _UNWEIGHTED | {"remembers": True, "avoid": False},
)


def family_of(rule: Rule) -> int:
    """Its place among `as_calm`, `as_avoiding` and `as_anxious`, or -1."""
    fits = (operator.attrgetter(*fields)(rule) == tuple(fields.values()) for fields in _FAMILIES)
    return next((number for number, fit in enumerate(fits) if fit), -1)


def _fixing(fields: dict[str, Any]) -> Any:
    """A function that gives a Rule with these fields as constants."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rule = values[0]
        for name, value in fields.items():
            place = Rule._fields.index(name)
            rule = builder.insert_value(
                rule, context.get_constant(signature.return_type[place], value), place
            )
        return rule

    return intrinsic(lambda _, rule: (rule(rule), generate))


as_calm, as_avoiding, as_anxious = map(_fixing, _FAMILIES)
