"""Results from elsewhere, as a label folder."""

import os
import shutil
import tempfile
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from selector.common.errors import InputError
from selector.common.files import PARTIAL_SUFFIX, StrPath
from selector.common.locking import refuse_foreign, sole_maker
from selector.common.progress import Progress, silent
from selector.core.workers import IN_THIS_THREAD
from selector.labels.folder import MANIFEST, LabelFolder
from selector.labels.labelling import complete
from selector.tables.aslib_reader import read_scenario
from selector.tables.feature_table import with_features
from selector.tables.groups import with_groups
from selector.tables.kind import KIND
from selector.tables.pictures import with_pictures
from selector.tables.problems import Table
from selector.tables.results import OK, TIMEOUT, Results
from selector.tables.results_table import read_results
from selector.tables.solvers import settings_of


@dataclass(frozen=True)
class Imported:
    """`runs` counts repetitions too. `cutoff` is None unless the measure is PAR10."""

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


def import_results(
    source: StrPath,
    *,
    out: StrPath,
    features: StrPath | None = None,
    images: StrPath | None = None,
    groups: StrPath | None = None,
    cutoff: float | None = None,
    maximize: bool = False,
    minimize: bool = False,
    measure: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Write the label folder `out` from an ASlib scenario's folder or a table of results.

    What the readers assume or leave out is told in warnings.
    """
    check_paths(source, features, images, groups)
    _claim(Path(out), overwrite)
    if Path(source).is_dir():
        results = _as_asked(read_scenario(source), source, cutoff, maximize, minimize, measure)
    else:
        results = read_results(source, cutoff=cutoff, maximize=maximize, minimize=minimize, measure=measure)
    for add, path in ((with_features, features), (with_pictures, images), (with_groups, groups)):
        results = results if path is None else add(results, path)
    if groups is not None and _folds_part_groups(results):
        note = f"The folds of {source} part some groups, so folds will be drawn by group instead."
        results = replace(results, folds=None, further_folds=(), notes=(*results.notes, note))
    for note in results.notes:
        warnings.warn(note, stacklevel=2)
    store_results(results, Path(out), overwrite=overwrite, progress=progress)
    settings, seen = settings_of(results), results.descriptions
    return Imported(
        Path(out),
        len(results.problems),
        results.solvers,
        len(results.runs),
        int((results.runs.status != OK).sum()),
        KIND.measure.under(settings).title,
        results.maximize,
        settings.get("cutoff"),
        len(seen.feature_names),
        len(seen.steps),
        seen.pictures is not None,
        len(set(results.groups or ())),
        0 if results.folds is None else len(np.unique(results.folds)),
    )


def check_paths(*given: object) -> None:
    if not all(isinstance(path, str | os.PathLike | None) for path in given):
        raise InputError("Give tables and pictures by their paths. For data frames, use selector.Selector.")


def store_results(
    results: Results, out: Path, *, overwrite: bool = False, progress: Progress = silent
) -> None:
    """Nothing in `out` changes until all is written."""
    target = out.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with sole_maker(target), tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", target.parent) as scratch:
        _claim(out, overwrite)
        folder, table = LabelFolder(Path(scratch, "new"), KIND, settings_of(results)), Table.of(results)
        folder.add([table], results.solvers)
        complete(folder, [table], IN_THIS_THREAD, progress)
        target.mkdir(exist_ok=True)
        # Only our own entries make way, since users keep their models and notes in such folders too.
        for entry in sorted(folder.path.iterdir(), key=lambda entry: entry.name == MANIFEST):
            if entry.is_dir() and (target / entry.name).exists():
                shutil.move(target / entry.name, scratch)
            entry.replace(target / entry.name)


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
    results: Results,
    source: StrPath,
    cutoff: float | None,
    maximize: bool,
    minimize: bool,
    measure: str | None,
) -> Results:
    """A scenario describes itself. Only its cutoff may change, to a shorter one."""
    if (maximize and not results.maximize) or (minimize and results.maximize):
        way = "maximised" if results.maximize else "minimised"
        raise InputError(f"{source} says that {results.measure} is {way}. Leave out the flag, or correct it.")
    if measure not in (None, results.measure):
        raise InputError(
            f"The measure of {source} is {results.measure}. For another, list it first in description.txt."
        )
    if cutoff is None:
        return results
    if not results.is_runtime:
        raise InputError(f"{source} holds qualities, not run times. Leave out --cutoff.")
    if not 0 < cutoff < np.inf or cutoff > (results.cutoff or np.inf):
        limit = f" and at most {results.cutoff:g}, where its runs were stopped" if results.cutoff else ""
        raise InputError(f"For {source}, --cutoff must be above 0{limit}.")
    runs = results.runs
    status = np.where((runs.status == OK) & (runs.value > cutoff), TIMEOUT, runs.status).astype(np.int8)
    return replace(results, cutoff=float(cutoff), runs=replace(runs, status=status))


def _folds_part_groups(results: Results) -> bool:
    if results.folds is None or results.groups is None:
        return False
    return len(set(zip(results.groups, results.folds.tolist(), strict=True))) > len(set(results.groups))
