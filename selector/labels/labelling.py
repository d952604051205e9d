"""Running every solver of a portfolio on every problem."""

import math
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from selector.common.errors import DamagedFile, InputError, flag
from selector.common.files import StrPath
from selector.common.locking import LOCK, refuse_foreign, sole_writer
from selector.common.progress import Progress, silent
from selector.common.sources import SkippedRow
from selector.common.wording import quantity
from selector.core.contracts import Growth
from selector.core.kind import Kind
from selector.core.portfolio import SolversLike, portfolio_solvers
from selector.core.problem_set import KindProblems
from selector.core.workers import Workers, open_workers
from selector.labels.budgeted import Spending, check_budget, needed_runs
from selector.labels.folder import MANIFEST, OUTDATED, PARTIAL, LabelFolder, Shard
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
from selector.labels.missing_runs import compute, missing_shards, settle
from selector.labels.undoing import undone_if_refused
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
    measure: str = ""
    repeats: int = 1
    open_runs: int = 0
    """Under a budget: those that were not made, or stopped short of the cutoff."""
    budget_spent: float | None = None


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
    time_budget: float | None = None,
    runs: StrPath | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    trust: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Labelling:
    """Write the label folder `out`, or compute what an existing one lacks.

    `options` are the solvers' own, such as `max_steps` or `seconds`. Those left out are the folder's.
    Maps also take `wall`, `costs` and `moves`, as in `load_map`.
    `time_budget` is the most seconds that all the folder's runs may take, those that it has included.
    `runs` is a file with the JSON of `compare`, and only the open runs that it needs are made.
    The runs of the solvers in `redo` are discarded, and made again. `trust` runs the commands of a folder that
    someone else made. A call that is refused leaves the folder as it was.
    """
    existing = existing_folder(Path(out))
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
    if sparing := time_budget is not None or runs is not None:
        check_budget(LabelFolder(Path(out), kind, settings), time_budget)
    needed = None if runs is None else needed_runs(Path(runs), existing)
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
        with _written(Path(out)):
            folder = existing_folder(Path(out)) or LabelFolder(Path(out), kind, settings)
            changes = {name: settings[name] for name in options if name in settings}
            if conflicts := _conflicts(folder, kind, changes, redone):
                raise InputError(
                    f"{out} was labelled with other settings ({'; '.join(conflicts)}). "
                    "Repeat them, or label into a new folder."
                )
            given = {group.name: group for group in map(folder.as_recorded, loaded.groups)}
            folder.check(list(given.values()))
            groups = [given.get(name) or folder.group(name) for name in sorted({*folder.entries, *given})]
            longer = _is_longer(folder, changes)
            outdated = _describes_otherwise(folder, changes) or _is_outgrown(folder, groups)
            gone = _gone(folder, groups) if folder.partial and not (outdated or redone) else {}
            groups = [group for group in groups if group.name not in gone]
            if longer:
                folder.settings[PARTIAL] = True
                settle(folder, folder.groups())  # which gives an earlier release's runs their limits
            changes |= {PARTIAL: True} if sparing else {}
            for name in folder.entries if outdated else ():
                folder.mark(name, OUTDATED)
            before, folder.settings = folder.settings, (settings := folder.settings | changes)
            missing = missing_shards(folder, groups, list(dict.fromkeys([*folder.solvers, *solvers])), redone)
            growth = _growth(folder, groups, missing, redone, before, options)
            kind.solvers.admit(
                settings, options, list(growth.runs), describing=growth.describing, trust=trust
            )
            folder.settings = dict(kind.solvers.grown(settings, growth))
            unheard = set(growth.runs)
            # A refusal after every solver has worked must not cost hours of runs, unless old ones are at stake.
            with undone_if_refused(folder, lambda: not (unheard or redone or outdated)):
                folder.discard(redone)
                due = [x for x in groups if x.name in given or "described" in folder.entries[x.name]]
                given = {group.name: group for group in _added(folder, due, solvers, pool, progress)}
                outdated = False
                groups = [given.get(group.name) or group for group in groups]
                missing = [replace(x, group=given.get(x.group.name) or x.group) for x in missing]
                if not sparing:
                    computed, spent = compute(folder, missing, pool, progress, unheard.discard)
                    still_open, total = 0, None
                else:
                    spending = Spending(folder, groups, lambda _: unheard.clear(), gone.values())
                    earlier = spending.spent
                    spending.spend(time_budget or math.inf, needed, pool, progress)
                    computed, spent, total = spending.computed, spending.spent - earlier, spending.spent
                    still_open = int(spending.table().unsettled.sum())
                still_open += len(missing_shards(folder, list(gone.values()), folder.solvers))
                groups += gone.values()
                if not still_open and folder.settings.pop(PARTIAL, False):
                    folder.add([], [])
                unsolved = settle(folder, groups)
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
        folder.measure.title,
        folder.settings.get("repeats", 1),
        still_open,
        total,
    )


def _gone(folder: LabelFolder, groups: list[Group]) -> dict[str, Group]:
    """Jobs delete what they have solved, and that must not bar a folder with open runs from gaining others."""
    gone = {group.name: group for group in groups if not folder.kind.problems.is_at_hand(group)}
    if len(gone) == len(groups):
        return {}  # there is nothing to run, and the refusal says why
    if gone:
        warnings.warn(
            f"No more runs are made on {quantity(len(gone), 'problem')}, such as {min(gone)}, whose files are gone "
            "or have changed. If they have moved, name them again.",
            stacklevel=3,
        )
    return gone


def _is_longer(folder: LabelFolder, given: Settings) -> bool:
    """Whether the cutoff grows where that leaves every run true, as one that was stopped early."""
    cutoff = folder.measure.time_limit
    return bool(folder.kind.solvers.stops_early and cutoff and given.get("cutoff", 0) > cutoff)


def _describes_otherwise(folder: LabelFolder, given: Settings) -> bool:
    return any(
        given[x] != folder.settings.get(x) for x in folder.kind.solvers.describing_options if x in given
    )


def _is_outgrown(folder: LabelFolder, groups: list[Group]) -> bool:
    new = [group for group in groups if group.name not in folder.entries]
    stored = next(_stored_groups(folder), None) if new else None
    return stored is not None and folder.kind.problems.outgrows(stored, new)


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
        elif (
            (option == "cutoff" and _is_longer(folder, given))
            or option in (*kind.solvers.options_by_solver, *kind.solvers.describing_options)
            or (stored is None and option in kind.solvers.incidental)
        ):
            continue
        elif value != stored:
            found.append(f"{flag(option)} {'left out' if stored is None else stored}")
    return found


def _added(
    folder: LabelFolder, groups: list[Group], solvers: list[str], pool: Workers, progress: Progress
) -> list[Group]:
    """Descriptions that take long are stored now and then, so that a run which is cut short keeps them."""
    ready, saved, due = list[Group](), 0, time.monotonic() + _SECONDS_BETWEEN_SAVES
    for group in folder.kind.problems.prepare(
        groups, folder.settings, pool, progress, stored=_stored_groups(folder)
    ):
        ready.append(group)
        if time.monotonic() > due or len(ready) == len(groups):
            folder.add(ready[saved:], solvers)
            saved, due = len(ready), time.monotonic() + _SECONDS_BETWEEN_SAVES
    return ready


def _stored_groups(folder: LabelFolder) -> Iterator[Group]:
    for name in [name for name, entry in folder.entries.items() if "described" not in entry]:
        with suppress(DamagedFile):
            yield folder.group(name)


def complete(folder: LabelFolder, groups: list[Group], pool: Workers, progress: Progress) -> None:
    """Compute the shards that are missing or damaged."""
    compute(folder, missing_shards(folder, groups, folder.solvers), pool, progress)


def _growth(
    folder: LabelFolder,
    groups: list[Group],
    missing: list[Shard],
    redone: list[str],
    before: Settings,
    given: Settings,
) -> Growth:
    runs: dict[str, list[Group]] = {}
    for shard in missing:
        runs.setdefault(shard.solver, []).append(shard.group)
    kept = [solver for solver in folder.solvers if solver not in redone]
    return Growth(
        before, given, kept, runs, not {x.name for x in groups} <= {x.name for x in _stored_groups(folder)}
    )


@contextmanager
def _written(path: Path) -> Iterator[None]:
    """The folders that were made only to be locked go again."""
    made = [folder for folder in (path, *path.parents) if not folder.exists()]
    with sole_writer(path):
        try:
            yield
        except InputError:
            with suppress(OSError):
                if made and [x.name for x in path.iterdir()] == [LOCK]:
                    (path / LOCK).unlink()
                    for folder in made:
                        folder.rmdir()
            raise


def existing_folder(path: Path) -> LabelFolder | None:
    if (path / MANIFEST).exists():
        return LabelFolder.open(path)
    refuse_foreign(path, MANIFEST, "a label folder")
    if any(path.glob("runs/*.parquet")):
        raise InputError(f"{path} has runs but no {MANIFEST}. Restore it, or label into a new folder.")
    return None
