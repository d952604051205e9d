"""A file that says which problems belong together, and so stay on one side of any split."""

from dataclasses import replace

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.scenario.scenario import Scenario
from selector.tables.names import GROUP_COLUMNS, folded, match_names, problem_column, report_matches, some
from selector.tables.sheets import PROBLEM_COLUMNS, read_sheet


def read_groups(path: StrPath) -> dict[str, str]:
    """Each problem's group. A file of two columns, problem and group, needs no header. Letter case is ignored."""
    sheet = read_sheet(path, header_required=False)
    group = sheet.find((*GROUP_COLUMNS, "class", "set", "cluster"))
    columns = [c for c in range(len(sheet.names)) if not sheet.is_row_number(c)]
    headless = group is None and sheet.find(PROBLEM_COLUMNS) is None
    problem = 0 if headless else problem_column(sheet, [group])
    if group is None and len(columns) == 2 and problem in columns:
        group = columns[1 - columns.index(problem)]
    if group is None or problem is None:
        raise InputError(
            f"{path} has the columns {some(sheet.names, 8)}. Name two of them 'problem' and 'group'."
        )
    (problems, of_row), (names, codes) = sheet.labels(problem, "problem"), sheet.labels(group, "group")
    spellings: dict[str, str] = {}
    names = [spellings.setdefault(folded(name), name) for name in names]
    groups = {sheet.names[problem]: sheet.names[group]} if headless else {}
    for row, (place, code) in enumerate(zip(of_row.tolist(), codes.tolist(), strict=True)):
        if (earlier := groups.setdefault(problems[place], names[code])) != names[code]:
            raise sheet.error(row, f"{problems[place]!r} is in {names[code]!r} and in {earlier!r}. Keep one.")
    return groups


def with_groups(scenario: Scenario, path: StrPath, notes: list[str]) -> Scenario:
    """Every problem needs a group: one that was left out could sit across a split from its relatives."""
    groups = read_groups(path)
    names = list(groups)
    found = match_names(scenario.problems.names, names)
    notes += report_matches(path, scenario.problems.names, names, found)
    if lacking := [scenario.problems.names[place] for place in np.flatnonzero(found < 0).tolist()]:
        raise InputError(f"{path} gives no group for {some(lacking)}. Add a row for each problem.")
    return replace(scenario, groups=np.array([groups[names[place]] for place in found], object))
