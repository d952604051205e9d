"""What could change the result and has no certain role stops an import, with the option that settles it."""

import re
from collections import defaultdict

import numpy as np

from selector.common.errors import InputError
from selector.tables import column_names as called
from selector.tables.hints import Hints, keep_or_drop, option
from selector.tables.names import combinations, some
from selector.tables.numbers import MISSING, rough_numbers
from selector.tables.results_layout import KEPT_ASIDE, LEFT_OUT, Layout
from selector.tables.run_statuses import OK, TRUTHS, meaning_of, word_key

_CODES = frozenset(
    ("0", "1", "-1", "10", "20", "124", "134", "137", "139", "143", "255", "-6", "-9", "-11", "-15")
)
_FEW = 10


def check_layout(layout: Layout, hints: Hints) -> None:
    _check_spellings(layout, "problem", layout.problem, layout.solver[:, 0])
    if not layout.ours:
        _check_group(layout, hints)
        _check_spare_columns(layout, hints)
    if layout.having("solver"):
        _check_spellings(layout, "solver", layout.solver[:, 0], layout.problem)
    elif list(layout.fields) == [""]:
        _check_solver_columns(layout, hints)


def _count(*codes: np.ndarray) -> int:
    """Of distinct rows."""
    return len(np.unique(np.ravel_multi_index(codes, [int(x.max()) + 1 for x in codes])))


def _check_group(layout: Layout, hints: Hints) -> None:
    """One name in two groups is two problems only if that keeps some solver's runs apart."""
    sheet = layout.sheet
    for column in layout.having("group")[:1]:
        name, own = sheet.title(column), combinations(sheet, layout.having("problem"), "problem")[1]
        apart = _count(layout.problem, layout.solver[:, 0]) > _count(own, layout.solver[:, 0])
        if name not in hints.columns and own.max() + 1 < len(layout.problems) and not apart:
            raise InputError(
                f"{sheet.path}: {name!r} differs between the runs of one problem. "
                f"Pass {option('--column', name, 'status')} (or group), or {option('--drop', name)}."
            )


def _check_spare_columns(layout: Layout, hints: Hints) -> None:
    """A column that nothing uses may tell runs apart that look like repetitions, or say how they ended."""
    sheet, keys = layout.sheet, [layout.problem, layout.solver[:, 0]]
    in_blocks = {column: name for name, columns in layout.fields.items() for column in columns}
    spare = [
        x
        for x in layout.having(LEFT_OUT, KEPT_ASIDE)
        if not {sheet.title(x), in_blocks.get(x)} & {*hints.drop}
    ]
    if not spare:
        return
    keys += [sheet.distinct(column)[1] for column in layout.having("repetition")[:2]]
    runs = _count(*keys)
    for column in spare:
        name, (texts, codes) = in_blocks.get(column, sheet.title(column)), sheet.distinct(column)
        bookkeeping = called.BOOKKEEPING.fullmatch(called.spaced(name))
        if runs < len(sheet) and 2 * len(texts) <= len(sheet) and not bookkeeping:
            parted = _count(*keys, codes)
            if parted > runs and (
                layout.roles[column] == LEFT_OUT or parted == len(sheet) or len(texts) <= _FEW
            ):
                raise InputError(
                    f"{sheet.path}: {name!r} tells apart rows with the same problem and solver. "
                    f"Pass {option('--column', name, 'problem')} (or solver, or repetition), or {option('--drop', name)}."
                )
        words = {word_key(text) for text in texts if text.casefold() not in MISSING}
        if column not in in_blocks or not words:
            continue
        if words <= _CODES | set(TRUTHS):
            telling = len(texts) > 1 and ("0" in words or words <= set(TRUTHS))
        elif layout.roles[column] == LEFT_OUT:
            varies = all(_count(own, codes) > own.max() + 1 for own in keys[:2])
            parts = {part for word in list(words)[:1000] for part in (word, *re.findall(r"[a-z]{4,}", word))}
            failures = any(meaning_of(x) not in (None, OK) and len(x) > 1 and x != "other" for x in parts)
            telling = len(texts) > 1 and (
                (failures and (varies or not parts - words))
                or (varies and len(words) <= _FEW and not bookkeeping)
            )
        else:
            telling = False
        if telling and not (bookkeeping and words <= _CODES):
            raise InputError(
                f"{sheet.path}: {name!r} holds {some(texts)}, and may say how runs ended. "
                f"Pass {option('--column', name, 'status')} (or solved, failed or exit-code), or {option('--drop', name)}."
            )


def _check_solver_columns(layout: Layout, hints: Hints) -> None:
    """In a wide table, numbers that describe the problems look like a solver's."""
    sheet, columns, problem = layout.sheet, layout.fields[""], layout.having("problem")[0]
    values = rough_numbers(sheet, columns)[:1000]
    known = (np.isfinite(values) & (values != hints.cutoff)).sum(axis=0)
    fractions = (values % 1 > 0).sum(axis=0)
    measured = ((known > 3) & (fractions > 0.7 * known)).sum()
    for place, column in enumerate(columns):
        name = sheet.title(column)
        whole = known[place] > 3 and not fractions[place] and np.nanstd(values[:, place]) > 0
        doubts = {
            "has no name": not sheet.names[column],
            "is not called like a solver": called.NO_SOLVER.fullmatch(called.spaced(name)),
            "stands apart from the other solvers": column < problem < columns[-1],
            "holds whole numbers, unlike the others": whole and measured > 1 and hints.cutoff,
        }
        if name not in hints.keep and (doubt := next(filter(doubts.get, doubts), None)):
            raise InputError(f"{sheet.path}: the column {name!r} {doubt}. {keep_or_drop(name, 'solver')}")


def _check_spellings(layout: Layout, noun: str, own: np.ndarray, partner: np.ndarray) -> None:
    """Names that look alike, and never meet on a problem or a solver, are likely one name."""
    names, twins = layout.problems if noun == "problem" else layout.solvers, defaultdict(list)
    for place, name in enumerate(names):
        twins[re.sub(r"\x1b\[[\d;]*m|[\s\0\u200b]|\.$", "", name.casefold())].append(place)
    for places in [places for places in twins.values() if len(places) > 1][:20]:
        first, second = (own == place for place in places[:2])
        if not np.isin(partner[first], partner[second]).any():
            spellings = some([names[place] for place in places])
            raise layout.sheet.error(
                int(second.argmax()), f"{spellings} look like one {noun}. Spell them alike, or rename one."
            )
