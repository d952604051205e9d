"""Which feature steps to compute, in what order, and what they provide."""

from collections.abc import Iterable, Sequence

import numpy as np

from selector.common.errors import InputError
from selector.scenario.descriptions import Descriptions


def with_requirements(problems: Descriptions, names: Iterable[str]) -> tuple[str, ...]:
    """The steps in their order, each after those that it requires."""
    requires = {step.name: step.requires for step in problems.steps}
    ordered: dict[str, None] = {}

    def visit(name: str, waiting: tuple[str, ...]) -> None:
        if name not in requires:
            raise InputError(f"The feature step {name!r} is needed but not defined. Define it, or drop it.")
        if name in waiting:
            raise InputError(f"The feature step {name!r} requires itself. Correct what the steps require.")
        if name not in ordered:
            for required in requires[name]:
                visit(required, (*waiting, name))
            ordered[name] = None

    for name in names:
        visit(name, ())
    return tuple(ordered)


def provided(problems: Descriptions, names: Iterable[str]) -> tuple[str, ...]:
    """The features that are known after these steps. Where there are no steps at all, every feature is."""
    if not problems.steps:
        return problems.feature_names
    done = set(names)
    known = {feature for step in problems.steps if step.name in done for feature in step.provides}
    # A feature that several steps list may need them all.
    known -= {feature for step in problems.steps if step.name not in done for feature in step.provides}
    return tuple(feature for feature in problems.feature_names if feature in known)


def feature_values(problems: Descriptions, names: Sequence[str]) -> np.ndarray:
    """[n, names]"""
    columns = {name: column for column, name in enumerate(problems.feature_names)}
    if absent := [name for name in names if name not in columns]:
        raise InputError(f"The model needs features that these problems lack: {', '.join(absent)}. Add them.")
    return problems.features[:, [columns[name] for name in names]]
