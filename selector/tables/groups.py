"""A file that says which problems belong together, and so stay on one side of any split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sheets import read_sheet, spelled_alike
from selector.scenario.scenario import Scenario
from selector.tables import names as naming
from selector.tables.names import PROBLEM_COLUMNS, match_names, report_matches, some

_GROUPS = (*naming.GROUP_COLUMNS, "class", "set", "cluster")


def read_groups(path: StrPath, wanted: Sequence[str]) -> dict[str, str]:
    """Each problem's group. A file of two columns, problem and group, needs no header. Letter case is ignored."""
    sheet = read_sheet(path, (*PROBLEM_COLUMNS, *_GROUPS), header_required=False)
    group = sheet.find(_GROUPS)
    columns = [column for column in range(len(sheet.names)) if not naming.is_index(sheet, column)]
    headless = group is None and sheet.find(PROBLEM_COLUMNS) is None
    problem = 0 if headless else naming.matching_columns(sheet, wanted, [group])[0]
    if group is None and len(columns) == 2 and problem in columns:
        group = columns[1 - columns.index(problem)]
    if group is None:
        raise InputError(
            f"{path} has the columns {some(sheet.names, 8)}. Name two of them 'problem' and 'group'."
        )
    (problems, of_row), (names, codes) = sheet.labels(problem, "problem"), sheet.labels(group, "group")
    first, *names = spelled_alike([sheet.names[group] if headless else names[0], *names])
    groups = {sheet.names[problem]: first} if headless else {}
    for row, (place, code) in enumerate(zip(of_row.tolist(), codes.tolist(), strict=True)):
        if (earlier := groups.setdefault(problems[place], names[code])) != names[code]:
            raise sheet.error(row, f"{problems[place]!r} is in {names[code]!r} and in {earlier!r}. Keep one.")
    return groups


def with_groups(scenario: Scenario, path: StrPath, notes: list[str]) -> Scenario:
    """Every problem needs a group: one that was left out could sit across a split from its relatives."""
    groups = read_groups(path, scenario.problems.names)
    names = list(groups)
    found = match_names(scenario.problems.names, names)
    notes += report_matches(path, scenario.problems.names, names, found)
    if lacking := [scenario.problems.names[place] for place in np.flatnonzero(found < 0).tolist()]:
        raise InputError(f"{path} gives no group for {some(lacking)}. Add a row for each problem.")
    return replace(scenario, groups=np.array([groups[names[place]] for place in found], object))
