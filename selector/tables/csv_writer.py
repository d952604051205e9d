"""A label folder as one CSV file."""

import csv
from collections.abc import Iterator, Sequence

import numpy as np

from selector.common.files import StrPath, claim_output, replacing
from selector.common.wording import spreadsheet_text
from selector.labels.folder import LabelFolder, shards_of
from selector.scenario.problem_set import Group
from selector.scenario.runs import STATUSES
from selector.scenario.scenario import Scenario
from selector.tables.exporting import scenario_of
from selector.tables.problems import ResultRows
from selector.tables.results import runs_of


def export_csv(labels: StrPath, *, out: StrPath, overwrite: bool = False) -> None:
    """Every run as a row. A name that a spreadsheet would take for a formula gets a leading apostrophe."""
    path, folder = claim_output(out, overwrite=overwrite), LabelFolder.open(labels)
    groups = folder.groups()
    rows = _recorded(scenario_of(folder)) if isinstance(groups[0], ResultRows) else _run_here(folder, groups)
    # The byte order mark tells spreadsheets that accents are UTF-8.
    with replacing(path) as temporary, temporary.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(rows)


def _recorded(scenario: Scenario) -> Iterator[Sequence[object]]:
    """With every repetition, and each run's own status."""
    runs = runs_of(scenario)
    named = {"problem": (scenario.problems.names, runs.problem), "group": (scenario.groups, runs.problem)}
    named |= {"solver": (scenario.solvers, runs.solver), "status": (STATUSES, runs.status)}
    columns = {
        title: np.array(names, object)[codes] for title, (names, codes) in named.items() if names is not None
    }
    columns |= {"repetition": runs.repetition, runs_of(scenario).name: runs.value, **runs.extras}
    yield list(map(spreadsheet_text, columns))
    yield from zip(*map(_cells, columns.values()), strict=True)


def _run_here(folder: LabelFolder, groups: Sequence[Group]) -> Iterator[Sequence[object]]:
    shards = [shard for group in groups for shard in shards_of(group, folder.solvers, folder.settings)]
    shards = list(filter(folder.has, shards))
    titles = list(
        dict.fromkeys(name for shard in shards for name in (*groups[0].columns(), *folder.read(shard)))
    )
    unit = folder.kind.problems.unit
    solver = "solver" if folder.kind.terms.solver == "solver" else "agent"
    first = [] if unit in titles else [unit]  # where groups only store problems, each row names its own
    yield [*first, solver, *map(spreadsheet_text, titles)]
    for shard in shards:
        columns = {name: _cells(x) for name, x in (shard.problems.columns() | folder.read(shard)).items()}
        names, blank = (
            list(map(spreadsheet_text, [shard.group.name] * len(first) + [shard.solver])),
            [""] * len(shard.problems),
        )
        yield from ((*names, *row) for row in zip(*(columns.get(x, blank) for x in titles), strict=True))


def _cells(column: np.ndarray) -> list:
    return list(map(spreadsheet_text, column.tolist())) if column.dtype.kind in "OU" else column.tolist()
