"""The role of every column in a table of results."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from selector.common.errors import InputError
from selector.common.sheets import LEVELS, Sheet, column_key, unprotected
from selector.tables import column_names as called
from selector.tables import names as naming
from selector.tables.hints import KEPT_ASIDE, LEFT_OUT, Hints, option
from selector.tables.names import some
from selector.tables.numbers import MISSING, holds_numbers
from selector.tables.run_statuses import OK, SECONDS, TRUTHS, meaning_of, word_key
from selector.tables.summaries import is_called_one, without_summary_rows
from selector.tables.wide_tables import Fields, blocks_of, holds_results, shortest, turned


@dataclass(frozen=True)
class Layout:
    """A long table has one block of columns, and a wide one a block for each solver.

    `problem` is [rows], and `solver` is [rows, blocks]. `ours` says that `export csv` wrote the table.
    """

    sheet: Sheet
    roles: dict[int, str]
    problems: list[str]
    groups: list[str] | None
    problem: np.ndarray
    solvers: list[str]
    solver: np.ndarray
    fields: Fields
    measure: str
    ours: bool

    def having(self, *roles: str) -> list[int]:
        return _having(self.roles, *roles)


def find_layout(sheet: Sheet, hints: Hints, left_out: list[str]) -> Layout:
    sheet = turned(_with_units_in_names(sheet), hints)
    roles, ours = _key_roles(sheet, hints), _is_ours(sheet)
    sheet, measure = _rows_that_count(sheet, roles, hints, left_out) if not ours else (sheet, None)
    problems, groups, problem = naming.problem_names(
        sheet, _having(roles, "problem"), *_having(roles, "group")[:1]
    )
    if ours and "floor" in sheet.names:  # RDDL's domain/instance
        groups = [name.partition("/")[0] for name in problems]
    free = [x for x in range(len(sheet.names)) if x not in roles]
    if _having(roles, "solver"):
        parts, solver = naming.combinations(sheet, _having(roles, "solver"), "solver")
        solvers, solver, fields = shortest(parts), solver[:, None], {sheet.title(x): [x] for x in free}
    else:
        solvers, fields = blocks_of(sheet, free, _having(roles, "problem")[0], hints)
        solver = np.broadcast_to(np.arange(len(solvers)), (len(sheet), len(solvers)))
    numeric = []
    for name, columns in fields.items():
        role = _given(hints, name) or _given(hints, sheet.title(columns[0]))
        if (
            not role
            and name
            and name != hints.measure
            and (not ours or column_key(name) in ("solved", "status"))
        ):
            role = _status_role(sheet, name, columns)
        if not role and column_key(name) in naming.REPETITION_COLUMNS:
            role = "repetition"
        if not role and (not name or any(holds_results(sheet, column) for column in columns)):
            role = KEPT_ASIDE
            numeric += [name] * (not naming.is_index(sheet, columns[0]) or len(columns) > 1)
        roles |= dict.fromkeys(columns, role or LEFT_OUT)
    chosen = _measure(sheet, numeric, replace(hints, measure=None) if measure else hints, ours)
    roles = {x: "value" if x in fields[chosen] else roles.get(x, LEFT_OUT) for x in range(len(sheet.names))}
    return Layout(sheet, roles, problems, groups, problem, solvers, solver, fields, measure or chosen, ours)


def _with_units_in_names(sheet: Sheet) -> Sheet:
    """A row of units under the header belongs to it."""
    label, *units = (sheet.cell(0, x).strip("()[]") for x in range(len(sheet.names)))
    if (
        column_key(label) not in ("", "unit", "units")
        or set(SECONDS).isdisjoint(units)
        or any(re.search(r"\d", x) for x in units)
    ):
        return sheet
    names = [f"{name} ({unit})" if unit else name for name, unit in zip(sheet.names[1:], units, strict=True)]
    return replace(sheet, names=(sheet.names[0], *names)).only(np.arange(len(sheet)) > 0)


def _having(roles: dict[int, str], *wanted: str) -> list[int]:
    return [column for column, role in roles.items() if role in wanted]


def _given(hints: Hints, name: str) -> str | None:
    return LEFT_OUT if name in hints.drop else hints.columns.get(name)


def _is_ours(sheet: Sheet) -> bool:
    keys = list(map(column_key, sheet.names))
    of_programs = {"instance", "solver", "exitcode", "fault", "megabytes"} <= set(keys)
    if "solved" in keys and (
        of_programs or sheet.names[1:2] == ("agent",) or sheet.names[:3] in naming.FILES_OF_PROBLEMS
    ):
        return {x.casefold() for x in sheet.distinct(keys.index("solved"))[0]} <= {"true", "false"}
    names = tuple(name for name in sheet.names if name != "group")
    rest = range(len(sheet.names) - len(names) + 4, len(sheet.names))
    return names[:4] == ("problem", "solver", "status", "repetition") and all(
        "." in sheet.cell(0, x) or sheet.cell(0, x) == "nan" for x in rest
    )


def _key_roles(sheet: Sheet, hints: Hints) -> dict[int, str]:
    """Of the columns that say which run a row is."""
    titles = [sheet.title(column) for column in range(len(sheet.names))]
    if unknown := [x for x in hints.columns if not any(x in title for title in titles)]:
        raise InputError(
            f"{sheet.path} has no column {unknown[0]!r}, for --column. It has {some(titles, 12)}."
        )
    given = {column: role for column, title in enumerate(titles) if (role := _given(hints, title))}
    roles = {x: role for x, role in given.items() if role not in ("status", "solved", "failed", "exit-code")}
    taken = {*given, *(x for x, title in enumerate(titles) if title in (*hints.keep, hints.measure))}

    def take(role: str, *columns: int | None) -> None:
        roles.update({column: role for column in columns if column is not None})
        taken.update(roles)

    def text(keys: Sequence[str]) -> int | None:
        column = sheet.find(keys, besides=taken)
        if column is None or holds_numbers(sheet, column):
            return None
        return None if all(x.casefold() in MISSING for x in sheet.distinct(column)[0]) else column

    # In a wide table, a solver may itself be called "heuristic" or "model".
    long = hints.measure or any(map(called.is_measurement, filter(lambda x: LEVELS not in x, sheet.names)))
    solver = sheet.find(called.SOLVERS if long else called.SOLVERS[:9], besides=taken)
    solver = text(called.SOLVERS) if solver is None else solver
    if solver is not None or _having(roles, "solver"):
        roles = {solver: "solver", **roles} if solver is not None else roles
        take("solver", solver)
        take("solver", sheet.find(called.VARIANTS, besides=taken))
    take("repetition", *(sheet.find([key], besides=taken) for key in naming.REPETITION_COLUMNS))
    take("measure", text(("objective", "metric", "measure")))
    for column, name in enumerate(sheet.names):
        if column not in taken and (name or column):
            texts = [] if name else sheet.distinct(column)[0]
            verdicts = texts and all(
                column_key(x) in ("true", "false", "") for x in texts
            )  # as BenchExec has them
            take("expected", column if verdicts or called.status_role(name) == "expected" else None)
    group = naming.group_column(sheet, taken)
    if group is None or not _is_category_of_runs(sheet, group):
        take("group", group)
    if not _having(roles, "problem"):
        others = [
            x for x, name in enumerate(sheet.names) if called.status_role(name) or called.is_measurement(name)
        ]
        take("problem", *naming.problem_columns(sheet, {*taken, *others}))
    elif len(_having(roles, "problem")) == 1:  # a further part of the name leaves the usual one in place
        take("problem", sheet.find(("problem", "instance"), besides=taken))
    if not _having(roles, "problem"):
        raise InputError(
            f"{sheet.path} has no column that names the problems, among {some(titles, 8)}. "
            f"Say which, as in {option('--column', titles[0], 'problem')}."
        )
    return roles


def _is_category_of_runs(sheet: Sheet, column: int) -> bool:
    """BenchExec's `category` is correct, wrong, error or unknown."""
    named = column_key(sheet.names[column]).endswith("category")
    return named and any(meaning_of(text) is not None and len(text) > 2 for text in sheet.distinct(column)[0])


def _rows_that_count(
    sheet: Sheet, roles: dict[int, str], hints: Hints, left_out: list[str]
) -> tuple[Sheet, str | None]:
    """Without summaries and what was dropped. Where a column names each row's measure, only one counts."""
    measure = None
    for column in _having(roles, "problem", "solver", "measure", "repetition"):
        texts, codes = sheet.distinct(column)
        if roles[column] == "repetition":  # a mean among the seeds
            dropped = [n for n, text in enumerate(texts) if not text.isdigit() and is_called_one(text)]
            dropped *= len(dropped) < len(texts)
        else:
            dropped = [n for n, text in enumerate(texts) if (unprotected(text) or "empty") in hints.drop]
        if dropped:
            left_out += [f"the rows of {texts[n]!r}" for n in dropped]
            sheet = sheet.only(~np.isin(codes, dropped))
    for column in _having(roles, "measure")[:1]:
        texts, codes = sheet.labels(column, "measure")
        measure = _measure(sheet, texts, hints, ours=False)
        if not re.fullmatch(r"(?i)par\d+", measure):  # which holds the failures already
            for text in (x for x in texts if x != measure and called.status_role(x.partition(":")[0])):
                raise InputError(
                    f"{sheet.path}: the rows of {text!r} may say how runs ended. Make them a column, "
                    f"or pass {option('--drop', text)}."
                )
        left_out += [f"the rows of {text!r}" for text in texts if text != measure]
        sheet = sheet.only(codes == texts.index(measure))
    return without_summary_rows(sheet, _having(roles, "problem")[0], hints, left_out), measure


def _status_role(sheet: Sheet, name: str, columns: list[int]) -> str | None:
    role = called.status_role(name)
    if any(holds_numbers(sheet, column) for column in columns):
        if role in (None, "exit-code") or column_key(name).endswith("status"):
            return role
        # Or else `timeout` is the limit, and `error` or `result` the measure.
        flags = all(
            word_key(x) in TRUTHS or x.casefold() in MISSING for c in columns for x in sheet.distinct(c)[0]
        )
        return role if flags else None
    words = {
        word_key(x) for column in columns for x in sheet.distinct(column)[0] if x.casefold() not in MISSING
    }
    if role or not words:
        return role if words else None
    # Whatever its name, a column that has successes and failures, and nothing else, says how runs ended.
    meanings = {meaning_of(word) for word in words}
    certain = None not in meanings and OK in meanings and len(meanings) > 1 and not words & set(TRUTHS)
    return "status" if certain or _is_category_of_runs(sheet, columns[0]) else None


def _measure(sheet: Sheet, names: list[str], hints: Hints, ours: bool) -> str:
    if not names:
        raise InputError(
            f"{sheet.path} has no column of numbers, among {some(sheet.names, 8)}. Add the results."
        )
    if hints.measure is not None:
        for spelling in (str, str.casefold, lambda name: called.time_key(name)[0]):
            if len(found := [x for x in names if spelling(x) == spelling(hints.measure)]) == 1:
                return found[0]
        raise InputError(
            f"{sheet.path} has no numbers under {hints.measure!r}. Pass --measure one of {some(names, 8)}."
        )
    keys = {name: called.time_key(name)[0] for name in names}
    usual = [name for key in called.TIMES for name in names if name and keys[name] == key]
    numbered = [x for x in names if usual and re.fullmatch(rf"{keys[usual[0]]}\d+", keys[x])]
    times = usual[:1] + numbered or list(filter(called.is_time, names))
    qualities = [x for x in names if not x or keys[x] in (*called.LOSSES, *called.QUALITIES, *called.VALUES)]
    others = [x for x in names if not called.is_time(x) and not called.is_bookkeeping(x)]
    if hints.maximize or hints.minimize:
        # A gap may be the solver's own estimate, and nobody maximises a loss.
        likely = [x for x in qualities if keys[x] not in (called.LOSSES if hints.maximize else ("gap",))]
        candidates = likely or others or times
    else:
        candidates = (times if hints.cutoff and times else times + qualities) or others
    if len(candidates := candidates or names) > 1 and not ours:
        raise InputError(
            f"{sheet.path}: any of {some(candidates, 8)} may be the measure. Pass --measure with one."
        )
    return candidates[0]
