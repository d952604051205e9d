"""Choosing, from many labelled solvers, the few that complement each other best."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from selector.common.errors import InputError, check_range
from selector.common.files import StrPath, claim_output, write_atomically
from selector.core.contracts import Problems
from selector.core.named_measures import MeasureLike
from selector.core.portfolio import SolversLike, solver_names
from selector.labels.folder import LabelFolder
from selector.labels.label_set import read_labels
from selector.scenario.completing import imputed


@dataclass(frozen=True)
class Member:
    """Averages by the measure: `alone` of this agent, `oracle` of the best choice among it and those before it."""

    agent: str
    alone: float
    oracle: float


def choose_portfolio(
    labels: StrPath | Sequence[StrPath],
    *,
    size: int = 12,
    include: SolversLike = (),
    measure: MeasureLike | None = None,
    split: StrPath | None = None,
    out: StrPath | None = None,
    overwrite: bool = False,
) -> tuple[Member, ...]:
    """Start from the best single agent and `include`, then add whatever lowers the oracle most for its places.

    Mirror images enter together, so that the network can tie their weights. With a split, only its
    train part counts. `out` is a file for `label --portfolio`.
    """
    check_range("--size", size, 1)
    path = None if out is None else claim_output(out, overwrite=overwrite)
    labelled = read_labels(labels, split=split, parts={"train"}, measure=measure)
    scenario = imputed(labelled.scenario.scaled())
    kind, solvers, logs = labelled.kind, scenario.solvers, scenario.targets.astype(float)
    required = solver_names(kind, include, solvers)
    if lacking := set(required) - set(solvers):
        folder = LabelFolder.open(labels if isinstance(labels, str | os.PathLike) else labels[0])
        raise InputError(f"The labels have no runs of {min(lacking)}. {folder.how_to_add(min(lacking))}")
    mirror = None
    if type(kind.problems).mirror is not Problems.mirror:  # others may have no picture to ask about
        mirror = scenario.problems.mirror(solvers, scenario.problems.renderer({}))
    twins = mirror["twins"] if mirror else range(len(solvers))

    def virtual_best(members: Sequence[int]) -> float:
        return float(logs[:, members].min(axis=1).mean())

    chosen = list(dict.fromkeys([int(logs.mean(axis=0).argmin()), *map(solvers.index, required)]))
    if len(chosen) > size:
        raise InputError(
            f"--size {size} leaves no room for the best single {kind.terms.solver} and those included. Raise it."
        )
    while True:
        units = (sorted({index, twin} - set(chosen)) for index, twin in enumerate(twins))
        gains = [
            ((virtual_best(chosen) - virtual_best(chosen + unit)) / len(unit), unit)
            for unit in units
            if 0 < len(unit) <= size - len(chosen)
        ]
        if not gains or max(gains)[0] <= 0:
            break
        chosen += max(gains)[1]
    if path is not None:
        write_atomically(path, "".join(f"{solvers[index]}\n" for index in chosen))
    return tuple(
        Member(
            solvers[index],
            scenario.figure(virtual_best([index])),
            scenario.figure(virtual_best(chosen[: place + 1])),
        )
        for place, index in enumerate(chosen)
    )
