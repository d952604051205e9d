"""Which labelled problems a model is fitted on, and which validate it."""

import numpy as np

from selector.common.errors import InputError
from selector.common.sources import name_key
from selector.labels.label_set import LabelSet
from selector.scenario.problem_set import draw_flags

_VALIDATION_SHARE = 0.15


def divide(
    labelled: LabelSet, *, validates: bool, leave_out: str | None, seed: int
) -> tuple[np.ndarray, ...]:
    """Flags over the units: fitted on, validated on, and left out. Near-copies are always on one side."""
    placements, kind = labelled.placements, labelled.kind
    unit, family = kind.problems.unit, kind.terms.family
    games = {placement.game.casefold() for placement in placements} - {""}
    if leave_out is not None and leave_out.casefold() not in games:
        raise InputError(
            f"--leave-out takes a value of the split's `set` column, or a {family}: "
            f"{', '.join(sorted(games)) or 'there is none'}."
        )
    used = np.array(
        [leave_out is None or place.game.casefold() != leave_out.casefold() for place in placements]
    )
    held_out = used & [placement.part == "validation" and validates for placement in placements]
    if validates and not held_out.any():
        _, member = np.unique([placement.group for placement in placements], return_inverse=True)
        if {name_key(placements[n].group) for n in np.flatnonzero(used)} == {
            name_key(labelled.units[used.argmax()].family)
        }:  # one family is left of several
            _, member = np.unique([x.fingerprint for x in labelled.units], return_inverse=True)
        if len(candidates := np.unique(member[used])) < 2:
            located = kind.problems.coordinates(labelled.scenario.problems.groups[0]) is not None
            cure = "For one, use --recipe known-maps." if located else "Label more."
            raise InputError(f"Validation is by {unit}, so training needs two {unit}s or more. {cure}")
        drawn = draw_flags(len(candidates), max(round(_VALIDATION_SHARE * len(candidates)), 1), seed)
        held_out = used & np.isin(member, candidates[drawn])
    # A copy of a validation problem under another name would leak it.
    fingerprints = np.array([unit.fingerprint for unit in labelled.units])
    fitted_on = used & ~np.isin(fingerprints, fingerprints[held_out])
    if not fitted_on.any():
        raise InputError(f"No labelled {unit} is left to fit on. Label the part `train` too.")
    return fitted_on, held_out, ~used
