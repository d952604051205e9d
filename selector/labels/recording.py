"""Adding to a label folder the runs that solving makes. Any number of processes may, each run in its turn."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import DamagedFile, InputError, flag
from selector.common.locking import LOCK, turn_to_write
from selector.core.contracts import Growth
from selector.core.kind import Kind
from selector.core.problem_set import KindProblems
from selector.labels.folder import OUTDATED, PARTIAL, PARTLY, LabelFolder, Shard, hashed_name
from selector.labels.labelling import existing_folder
from selector.labels.missing_runs import settle
from selector.scenario.runs import Settings
from selector.scenario.scenario import Scenario

_LATEST = 300  # problems that are read back, so that solving takes no longer as the folder grows
_PATIENCE = 60.0


class Recorder:
    """For runs of `solvers` under `settings`, on problems that are described by a model's `layout`."""

    def __init__(
        self, path: Path, kind: Kind, settings: Settings, solvers: Sequence[str], layout: Mapping[str, Any]
    ) -> None:
        if not (kind.solvers.stops_early and kind.measure.under(settings).time_limit):
            raise InputError(
                "--learn is for your own programs, scored by the time to an answer. Leave it out."
            )
        self._path, self._kind, self._solvers, self._layout = path, kind, list(solvers), layout
        self._settings = {name: value for name, value in settings.items() if name != "repeats"}
        try:
            existing_folder(path)
        except InputError:
            if not (path / LOCK).exists():  # else another process is making it
                raise

    def admit(self, problems: Sequence[Any], given: Settings) -> None:
        """Before anything runs: that the runs would be like the folder's."""
        with turn_to_write(self._path, _PATIENCE):
            folder = self._folder()
            whole = [name for name, x in folder.entries.items() if x.get("described") != OUTDATED]
            if folder.entries and not (
                whole and self._kind.problems.layout(folder.group(whole[0])) == self._layout
            ):
                raise InputError(
                    f"{self._path} has other features than the model. Give --learn a new folder."
                )
        before, runs = folder.settings if folder.entries else {}, dict.fromkeys(self._solvers, problems)
        self._settings = dict(
            self._kind.solvers.grown(folder.settings, Growth(before, given, folder.solvers, runs, True))
        )

    def experience(self, known: Collection[str]) -> Scenario | None:
        """The runs on the latest problems, but for those whose fingerprints are `known`."""
        folder, groups, runs = self._folder(), [], []
        for name in folder.latest(
            [x for x, entry in folder.entries.items() if entry["fingerprint"] not in known]
        )[:_LATEST]:
            with suppress(DamagedFile):  # `label` mends it, and solving need not wait for that
                group = folder.group(name)
                runs.append([folder.runs(group, solver) for solver in self._solvers])
                groups.append(group)
        if not groups:
            return None
        return KindProblems(self._kind, groups).scenario(self._solvers, folder.measure, runs.__getitem__)

    def __call__(
        self, problem: Any, steps: Collection[str], solver: str, measured: Mapping[str, Any]
    ) -> None:
        """One run, on a problem as far as these `steps` have described it."""
        try:
            with turn_to_write(self._path, _PATIENCE):
                folder = self._folder()
                problem = replace(problem, name=_name_in(folder, problem))
                entry, was_partial = folder.entries.get(problem.name), folder.partial
                folder.settings[PARTIAL] = True
                if entry is None or (steps and entry.get("described") == PARTLY):
                    lacking = {step["name"] for step in self._layout["steps"]}.difference(steps)
                    problem = self._at_first_path(folder, problem) if entry else problem
                    folder.add([problem], self._solvers, PARTLY if lacking else None)
                elif not was_partial:
                    folder.add([], [])
                folder.record(
                    Shard(problem, solver, 0), {name: np.array([x]) for name, x in measured.items()}
                )
                settle(folder, [problem])
        except (OSError, InputError) as error:  # the answer matters more
            warnings.warn(f"A run of {solver} was not recorded: {error}", stacklevel=2)

    def _at_first_path(self, folder: LabelFolder, problem: Any) -> Any:
        """This file may be a passing copy of the one that was recorded."""
        with suppress(DamagedFile):
            first: Any = folder.group(problem.name)
            if self._kind.problems.is_at_hand(first):
                return replace(first, descriptions=problem.descriptions)
        return problem

    def _folder(self) -> LabelFolder:
        if (folder := existing_folder(self._path)) is None:
            return LabelFolder(self._path, self._kind, self._settings | {PARTIAL: True})
        if folder.kind.name != self._kind.name or not folder.measure.time_limit:
            raise InputError(f"{self._path} holds no timed runs of your programs. Give --learn a new folder.")
        solvers = self._kind.solvers
        for option in (x for x in solvers.options if x not in (*solvers.incidental, "repeats")):
            own, stored = self._settings.get(option), folder.settings.get(option)
            if option == solvers.defining_option:
                own, stored = ([x.get(name) for name in self._solvers] for x in (own or {}, stored or {}))
            if own != stored:
                word = solvers.naming_option if option == solvers.defining_option else flag(option)
                raise InputError(
                    f"{self._path} was labelled with another {word}. Repeat its own, or give --learn a new folder."
                )
        return folder


def _name_in(folder: LabelFolder, problem: Any) -> str:
    """The same file keeps its first name. Jobs often give every problem one name, so others get their hashes."""
    for name, entry in folder.entries.items():
        if entry["fingerprint"] == problem.fingerprint:
            return name
    return hashed_name(problem) if problem.name in folder.entries else problem.name
