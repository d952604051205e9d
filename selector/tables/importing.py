"""Results from elsewhere, as a label folder."""

import tempfile
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.files import PARTIAL_SUFFIX, StrPath
from selector.common.locking import refuse_foreign, sole_maker
from selector.common.progress import Progress, silent
from selector.core.workers import IN_THIS_THREAD
from selector.labels.folder import MANIFEST, LabelFolder
from selector.labels.labelling import complete
from selector.labels.loading import as_list
from selector.scenario.runs import OK, TIMEOUT, Runs, limits_of
from selector.scenario.scenario import Scenario
from selector.tables.aslib_reader import read_scenario
from selector.tables.feature_table import with_features
from selector.tables.groups import with_groups
from selector.tables.hints import Hints, assignments
from selector.tables.kind import KIND
from selector.tables.new_problems import check_paths
from selector.tables.pictures import with_pictures
from selector.tables.problem_files import with_views
from selector.tables.problems import ResultRows
from selector.tables.results import count_failures, recorded, runs_of, settings_of
from selector.tables.results_table import TableReading, read_results


@dataclass(frozen=True)
class Imported:
    """`runs` counts repetitions too. `cutoff` is None unless the measure is PAR10.

    `not_run` counts the pairs of problem and solver that have no run. The last four say how a table was read:
    each column's role, the unit of its times, the failed runs by what told so, and what is not in the labels.
    """

    path: Path
    problems: int
    solvers: tuple[str, ...]
    runs: int
    failed_runs: int
    measure: str
    maximize: bool
    cutoff: float | None
    features: int
    feature_steps: int
    pictures: bool
    groups: int
    folds: int
    not_run: int
    columns: dict[str, str]
    unit: str | None
    failures: dict[str, int]
    left_out: tuple[str, ...]


def import_results(
    source: StrPath,
    *,
    out: StrPath,
    problems: StrPath | None = None,
    features: StrPath | None = None,
    images: StrPath | None = None,
    groups: StrPath | None = None,
    cutoff: float | None = None,
    maximize: bool = False,
    minimize: bool = False,
    measure: str | None = None,
    unit: str | None = None,
    decimal: str | None = None,
    column: Mapping[str, str] | Iterable[str] | None = None,
    means: Mapping[Any, str] | Iterable[str] | None = None,
    keep: str | Iterable[str] | None = None,
    drop: str | Iterable[str] | None = None,
    gaps: bool | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Write the label folder `out` from an ASlib scenario's folder or a table of results.

    `column` gives columns their roles and `means` gives words their meanings, as mappings or as `name=value`.
    What is left over between the results and their descriptions is told in warnings.
    """
    check_paths(source, problems, features, images, groups)
    if problems is not None and (features is not None or images is not None):
        raise InputError(
            "--problems describes the problems from their files. Leave out --features and --images."
        )
    _claim(Path(out), overwrite)
    notes: list[str] = []
    roles, meanings = assignments("--column", column), assignments("--means", means)
    kept, dropped = (tuple(map(str, as_list(names or ()))) for names in (keep, drop))
    hints = Hints(cutoff, maximize, minimize, measure, unit, decimal, roles, meanings, kept, dropped)
    if not Path(source).is_dir():
        scenario, reading = read_results(source, hints)
    elif unit or roles or meanings or kept or dropped:
        raise InputError(
            f"{source} describes itself. Leave out --unit, --column, --means, --keep and --drop."
        )
    else:
        scenario = _as_asked(read_scenario(source, notes), source, cutoff, maximize, minimize, measure)
        reading = TableReading()
    if gaps is not None:
        if gaps and scenario.cutoff:
            raise InputError(f"{source} holds run times, which count as PAR10. Leave out --gaps.")
        scenario = _scored_anew(scenario, runs_of(scenario), gaps=gaps)
    scenario = scenario if problems is None else with_views(scenario, problems, notes, progress)
    scenario = scenario if features is None else with_features(scenario, features, notes, decimal)
    scenario = scenario if images is None else with_pictures(scenario, images, notes)
    scenario = scenario if groups is None else with_groups(scenario, groups, notes)
    if groups is not None and _folds_part_groups(scenario):
        notes.append(f"The folds of {source} part some groups, so folds will be drawn by group instead.")
        scenario = replace(scenario, folds=None)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    store_results(scenario, Path(out), overwrite=overwrite, progress=progress)
    runs, seen = runs_of(scenario), scenario.descriptions
    return Imported(
        Path(out),
        len(scenario.problems),
        scenario.solvers,
        len(runs),
        count_failures(scenario),
        scenario.measure.title,
        scenario.measure.maximize,
        scenario.cutoff,
        len(seen.feature_names),
        len(seen.steps),
        seen.pictures is not None,
        0 if scenario.groups is None else len(set(scenario.groups)),
        0 if scenario.folds is None else len(np.unique(scenario.folds[:, 0])),
        int((~scenario.observed).sum()),
        **vars(reading),
    )


def store_results(
    scenario: Scenario, out: Path, *, overwrite: bool = False, progress: Progress = silent
) -> None:
    """Nothing in `out` changes until all is written."""
    target = out.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with sole_maker(target), tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", target.parent) as scratch:
        _claim(out, overwrite)
        folder, table = (
            LabelFolder(Path(scratch, "new"), KIND, settings_of(scenario)),
            ResultRows.of(scenario),
        )
        folder.add([table], scenario.solvers)
        complete(folder, [table], IN_THIS_THREAD, progress)
        target.mkdir(exist_ok=True)
        # Only our own files make way, since users keep their tables and models in such folders too.
        if (target / MANIFEST).exists():
            (earlier := LabelFolder.open(target)).discard(earlier.solvers)
        for file in sorted(
            filter(Path.is_file, folder.path.rglob("*")), key=lambda file: file.name == MANIFEST
        ):
            (place := target / file.relative_to(folder.path)).parent.mkdir(exist_ok=True)
            file.replace(place)


def _claim(out: Path, overwrite: bool) -> None:
    refuse_foreign(out, MANIFEST, "a label folder")
    if (out / MANIFEST).exists():
        if LabelFolder.open(out).kind is not KIND:
            raise InputError(
                f"{out} holds runs that were made here, and is never replaced. Choose another --out."
            )
        if not overwrite:
            raise InputError(f"{out} exists. Choose another name, or pass --overwrite.")


def _as_asked(
    scenario: Scenario,
    source: StrPath,
    cutoff: float | None,
    maximize: bool,
    minimize: bool,
    measure: str | None,
) -> Scenario:
    """A scenario describes itself. Only its cutoff may change, to a shorter one."""
    maximized = (runs := runs_of(scenario)).maximize
    if (maximize and not maximized) or (minimize and maximized):
        way = "maximised" if maximized else "minimised"
        raise InputError(f"{source} says that {runs.name} is {way}. Leave out the flag, or correct it.")
    if measure not in (None, runs.name):
        raise InputError(
            f"The measure of {source} is {runs.name}. For another, list it first in description.txt."
        )
    if cutoff is None:
        return scenario
    if not runs.is_runtime:
        raise InputError(f"{source} holds qualities, not run times. Leave out --cutoff.")
    if not 0 < cutoff < np.inf or cutoff > (runs.cutoff or np.inf):
        limit = f" and at most {runs.cutoff:g}, where its runs were stopped" if runs.cutoff else ""
        raise InputError(f"For {source}, --cutoff must be above 0{limit}.")
    status = np.where((runs.status == OK) & (runs.value > cutoff), TIMEOUT, runs.status).astype(np.int8)
    return _scored_anew(scenario, replace(runs, status=status, limit=limits_of(len(runs), cutoff)))


def _scored_anew(scenario: Scenario, runs: Runs, **metadata: bool) -> Scenario:
    kept = {name: getattr(scenario, name) for name in ("descriptions", "groups", "folds")}
    kept |= {"maximize": runs.maximize, "metadata": {**scenario.metadata, **metadata}}
    return recorded(scenario.problems.names, scenario.solvers, runs, **kept)


def _folds_part_groups(scenario: Scenario) -> bool:
    if scenario.folds is None or scenario.groups is None:
        return False
    return len(set(zip(scenario.groups, scenario.folds[:, 0].tolist(), strict=True))) > len(
        set(scenario.groups)
    )
