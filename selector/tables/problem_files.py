"""A folder with the problems' own files, from which recorded results get their descriptions."""

import os
from pathlib import Path

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.progress import Progress
from selector.core.registry import kind_named
from selector.core.workers import IN_THIS_THREAD
from selector.formats.recognising import format_of, is_domain
from selector.formats.views import as_descriptions, formats_in, viewed
from selector.models.model import Model
from selector.scenario.scenario import Scenario
from selector.tables.names import match_names, report_matches, under_own_name
from selector.training.model_file import StoredModel


def with_views(scenario: Scenario, folder: StrPath, notes: list[str], progress: Progress) -> Scenario:
    """A problem may be named `domain:task`, as Downward Lab does, for the file `domain/task`."""
    files, problems = _problem_files(Path(folder)), scenario.problems.names
    wanted, offered = ([name.replace(":", "/") for name in names] for names in (problems, files))
    found = match_names(wanted, under_own_name(folder, offered, wanted))
    notes += report_matches(folder, problems, files, found)
    paths = [Path(folder, files[place]) for place in found if place >= 0]
    views, layout = viewed(paths, IN_THIS_THREAD, progress)
    if scenario.descriptions.feature_names:
        notes.append(f"The features that came with the results give way to those of the files in {folder}.")
    each = iter(views)
    return scenario.described(as_descriptions([next(each) if place >= 0 else {} for place in found], layout))


def _problem_files(folder: Path) -> list[str]:
    """Where some have a known format, the others are taken for logs and solutions."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the problems' files.")
    files = sorted(
        Path(inner, name).relative_to(folder)
        for top in (folder, *(x for x in folder.iterdir() if x.is_symlink()))
        for inner, _, names in os.walk(top)
        for name in names
    )
    files = [x for x in files if not any(part.startswith(".") for part in x.parts) and (folder / x).is_file()]
    files = [x for x in files if not is_domain(folder / x)]
    if not files:
        raise InputError(f"{folder} holds no problem. Give the folder that holds the problems' files.")
    return [x.as_posix() for x in [x for x in files if format_of(folder / x).name != "text"] or files]


def for_files(gate: Model) -> Model:
    """If it learned from the problems' files, it serves new ones as if its solvers had been labelled here."""
    if not formats_in(gate.metadata.get("descriptions", {})):
        return gate
    kind = kind_named("command")
    settings = {"solvers": dict.fromkeys(gate.agents, ""), "cutoff": gate.metadata.get("cutoff")}
    settings |= {"features": None, "picture": None}
    metadata = gate.metadata.copy()
    metadata["kind"], metadata["label_settings"] = kind.name, dict(kind.solvers.shareable(settings))
    return Model(gate.path, StoredModel(metadata, gate.predictor.tensors))
