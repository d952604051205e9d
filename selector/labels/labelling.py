"""Running every solver of a portfolio on every problem."""

import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import DamagedFile, InputError, flag
from selector.common.files import StrPath
from selector.common.locking import refuse_foreign, sole_writer
from selector.common.progress import Progress, silent
from selector.common.sources import SkippedRow
from selector.core.kind import Kind
from selector.core.portfolio import SolversLike, portfolio_solvers
from selector.core.problem_set import KindProblems
from selector.core.workers import Workers, open_workers
from selector.labels.folder import MANIFEST, LabelFolder, shards_of
from selector.labels.loading import (
    DataLike,
    as_list,
    kind_defined_by,
    kind_of_data,
    load_data,
    looks_foreign,
    reading_apart,
    run_options,
)
from selector.labels.running import run_shards
from selector.scenario.problem_set import Group
from selector.scenario.runs import Settings

_SECONDS_BETWEEN_SAVES = 5


@dataclass(frozen=True)
class Labelling:
    """What a label folder holds after `label`. `computed_runs` leaves out the runs that it already had."""

    path: Path
    kind: str
    maps: int
    problems: int
    agents: tuple[str, ...]
    computed_runs: int
    unsolved_runs: int
    skipped: tuple[SkippedRow, ...]
    solver_seconds: float


def label(
    data: DataLike,
    *,
    out: StrPath,
    portfolio: StrPath | SolversLike | None = None,
    agents: SolversLike = (),
    redo: str | Iterable[str] = (),
    kind: str | Kind | None = None,
    generate: int | None = None,
    split: StrPath | None = None,
    part: str | None = None,
    sample: int | None = None,
    recompute_optimal: bool = False,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Labelling:
    """Write the label folder `out`, or compute what an existing one lacks.

    `options` are the solvers' own, such as `max_steps` or `seconds`. Those left out are the folder's.
    Maps also take `wall`, `costs` and `moves`, as in `load_map`.
    The runs of the solvers in `redo` are discarded, and made again.
    """
    existing = _existing_folder(Path(out))
    if kind is None and existing and existing.kind.solvers.defining_option:
        kind = existing.kind
    kind = kind_of_data(data, portfolio, kind or kind_defined_by(options))
    reading, options = reading_apart(kind, options)
    options = run_options(kind, seed, **options)
    settings = kind.solvers.settings(
        options, existing.settings if existing and existing.kind.name == kind.name else {}
    )
    solvers = portfolio_solvers(kind, portfolio, agents, existing.solvers if existing else ())
    if kind.solvers.defining_option:
        known = kind.solvers.named_in(settings)
        if unknown := [solver for solver in solvers if solver not in known]:
            raise InputError(
                f"There is no solver {unknown[0]}. Define it, or name one of {', '.join(known)}."
            )
        solvers = list(known)
    if existing is None and not (solvers := solvers or list(kind.solvers.portfolios.get("all", ()))):
        named = f", or --portfolio with one of {', '.join(kind.solvers.portfolios)}"
        ours = f": {kind.solvers.naming_option} NAME{named * bool(kind.solvers.portfolios)}"
        raise InputError(
            f"Say what to run{ours * (not looks_foreign(data, kind))}. For your own programs, "
            "give --solver 'NAME=COMMAND {problem}'; for another package's problems, --kind."
        )
    held = existing.solvers if existing else []
    redone = [x if x in held else kind.solvers.spelled_out(x) for x in as_list(redo)]
    if unknown := [solver for solver in redone if solver not in held]:
        raise InputError(f"{out} has no runs of {unknown[0]} to redo. It has {', '.join(held) or 'none'}.")
    with open_workers(workers, cluster) as pool:
        loaded = load_data(
            data,
            pool,
            kind=kind,
            split=split,
            part=part,
            sample=sample,
            generate=generate,
            recompute_optimal=recompute_optimal,
            seed=seed or 0,
            reading=reading,
        )
        with sole_writer(Path(out)):
            folder = _existing_folder(Path(out)) or LabelFolder(Path(out), kind, settings)
            if conflicts := _conflicts(folder, kind, {name: settings[name] for name in options}, redone):
                raise InputError(
                    f"{out} was labelled with other settings ({'; '.join(conflicts)}). "
                    "Repeat them, or label into a new folder."
                )
            folder.check(loaded.groups)
            folder.discard(redone)
            folder.settings |= {name: settings[name] for name in options}
            given = {group.name: group for group in _added(folder, loaded.groups, solvers, pool, progress)}
            groups = [given.get(name) or folder.group(name) for name in sorted(folder.entries)]
            computed, unsolved, spent = complete(folder, groups, pool, progress)
            folder.write_benefits(groups)
    return Labelling(
        Path(out),
        kind.name,
        len(KindProblems(kind, groups).units),
        sum(map(len, groups)),
        tuple(folder.solvers),
        computed,
        unsolved,
        tuple(loaded.skipped),
        spent,
    )


def _conflicts(folder: LabelFolder, kind: Kind, given: Settings, redone: list[str]) -> list[str]:
    """The folder's settings that differ. One that defines solvers may gain more, and change those that are redone."""
    if folder.kind.name != kind.name:
        return [f"{folder.kind.name} problems"]
    found = []
    for option, value in given.items():
        stored = folder.settings.get(option)
        if option == kind.solvers.defining_option:
            changed = (name for name, old in folder.settings[option].items() if value[name] != old)
            found += [
                f"{name} is {folder.settings[option][name]!r}, unless you add --redo {name}"
                for name in changed
                if name not in redone
            ]
        elif value != stored:
            found.append(f"{flag(option)} {'left out' if stored is None else stored}")
    return found


def _added(
    folder: LabelFolder, groups: list[Group], solvers: list[str], pool: Workers, progress: Progress
) -> list[Group]:
    """Descriptions that take long are stored now and then, so that a run which is cut short keeps them."""

    def stored() -> Iterator[Group]:
        for name in list(folder.entries):
            with suppress(DamagedFile):
                yield folder.group(name)

    ready, saved, due = list[Group](), 0, time.monotonic() + _SECONDS_BETWEEN_SAVES
    for group in folder.kind.problems.prepare(groups, folder.settings, pool, progress, stored=stored()):
        ready.append(group)
        if time.monotonic() > due or len(ready) == len(groups):
            folder.add(ready[saved:], solvers)
            saved, due = len(ready), time.monotonic() + _SECONDS_BETWEEN_SAVES
    return ready


def complete(
    folder: LabelFolder, groups: list[Group], pool: Workers, progress: Progress
) -> tuple[int, int, float]:
    """Compute the shards that are missing or damaged. Returns runs computed, runs unsolved and solver seconds."""
    missing, computed, unsolved, seconds = [], 0, 0, 0.0
    for shard in (shard for group in groups for shard in shards_of(group, folder.solvers)):
        try:
            unsolved += int(np.count_nonzero(~folder.read(shard)["solved"]))
        except DamagedFile:
            missing.append(shard)
            if folder.shard_path(shard).exists():
                warnings.warn(f"{folder.shard_path(shard)} is damaged; computing it again.", stacklevel=3)
    faulty: set[str] = set()  # one warning a solver is enough to show a mistyped command
    for shard, runs, run_seconds in run_shards(folder.kind, missing, folder.settings, pool, progress):
        folder.write(shard, runs)
        computed += len(runs["solved"])
        unsolved += int(np.count_nonzero(~runs["solved"]))
        seconds += run_seconds
        for fault in filter(
            None, runs["fault"] if "fault" in runs and runs["fault"].dtype.kind == "U" else ()
        ):
            if shard.solver not in faulty:
                faulty.add(shard.solver)
                warnings.warn(
                    f"{shard.solver} on {shard.group.name}: {fault}. It counts as unsolved.", stacklevel=3
                )
    return computed, unsolved, seconds


def _existing_folder(path: Path) -> LabelFolder | None:
    if (path / MANIFEST).exists():
        return LabelFolder.open(path)
    refuse_foreign(path, MANIFEST, "a label folder")
    if any(path.glob("runs/*.parquet")):
        raise InputError(f"{path} has runs but no {MANIFEST}. Restore it, or label into a new folder.")
    return None
