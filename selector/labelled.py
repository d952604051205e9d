"""Label folders read back as examples to learn from."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from search.errors import InputError
from search.files import StrPath
from selector.data import as_list
from selector.kinds.base import Kind, Settings
from selector.label_folder import LabelFolder
from selector.labelling import portfolio_solvers
from selector.splits import Placement, read_split
from training.base import Examples


@dataclass(frozen=True)
class Labelled:
    """`placements` has one entry a group of `examples`."""

    kind: Kind
    solvers: list[str]
    settings: Settings
    examples: Examples
    placements: list[Placement]


def read_labels(
    labels: StrPath | Sequence[StrPath],
    *,
    split: StrPath | None = None,
    parts: set[str] | None = None,
    agents: Sequence[str] = (),
) -> Labelled:
    """Groups that the split doesn't list, such as generated maps, belong to the part `train`."""
    folders = [LabelFolder.open(path) for path in as_list(labels)]
    if not folders:
        raise InputError("No label folder was given. Make one with `selector label`.")
    first = folders[0]
    solvers = portfolio_solvers(first.kind, None, agents) or first.solvers
    listed = None if split is None else read_split(split)
    groups, costs, placements = [], [], []
    for folder in folders:
        if folder.kind is not first.kind or folder.settings != first.settings:
            raise InputError(
                f"{first.path} and {folder.path} were labelled with different settings. Use one."
            )
        if lacking := set(solvers) - set(folder.solvers):
            raise InputError(
                f"{folder.path} has no runs of {min(lacking)}. "
                f'Add them with: selector label "{folder.path}" --out "{folder.path}" --agent {min(lacking)}'
            )
        for name, entry in sorted(folder.entries.items()):
            placement = (listed and listed.get(name)) or Placement("train", entry["fingerprint"], "")
            if parts is None or placement.part in parts:
                group = folder.group(name)
                columns = [folder.kind.relative_cost(group, folder.runs(group, solver)) for solver in solvers]
                groups.append(group)
                costs.append(np.stack(columns, axis=1))
                placements.append(placement)
    if listed and (unlisted := [group.name for group in groups if not listed.get(group.name)]):
        warnings.warn(
            f"{split} doesn't list {len(unlisted)} maps, such as {unlisted[0]}; they count as train.",
            stacklevel=3,
        )
    if not groups:
        raise InputError(
            f"{split} puts none of the labelled maps in {' or '.join(sorted(parts or ()))}. Label some."
        )
    return Labelled(first.kind, solvers, first.settings, Examples(groups, costs), placements)
