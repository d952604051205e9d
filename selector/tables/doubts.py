"""What could change the result and has no certain role stops an import, with the option that settles it."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa

from selector.common.errors import InputError
from selector.tables import column_names as called
from selector.tables.hints import KEPT_ASIDE, LEFT_OUT, Hints, option
from selector.tables.names import combinations, some
from selector.tables.numbers import MISSING, holds_numbers, rough_numbers
from selector.tables.results_layout import Layout
from selector.tables.run_statuses import OK, TRUTHS, meaning_of, word_key
from selector.tables.solver_columns import check_solver_columns

_FEW = 10


def check_layout(layout: Layout, hints: Hints) -> None:
    _check_spellings(layout, "problem", layout.problem, layout.solver[:, 0])
    if not layout.ours:
        _check_group(layout, hints)
        _check_repetitions(layout, hints)
    if layout.having("solver"):
        _check_spellings(layout, "solver", layout.solver[:, 0], layout.problem)
    elif list(layout.fields) == [""]:
        check_solver_columns(layout, hints)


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


def _spare(layout: Layout, hints: Hints) -> dict[int, str]:
    """The columns that nothing uses and the user has said nothing of, by the names that options take."""
    fields = {column: name for name, columns in layout.fields.items() for column in columns}
    names = {x: fields.get(x, layout.sheet.title(x)) for x in layout.having(LEFT_OUT, KEPT_ASIDE)}
    said = {*hints.drop, *hints.keep}
    return {x: name for x, name in names.items() if said.isdisjoint((name, layout.sheet.title(x)))}


def _check_repetitions(layout: Layout, hints: Hints) -> None:
    """A spare column may tell runs apart that look like repetitions."""
    sheet, keys, spare = layout.sheet, [layout.problem, layout.solver[:, 0]], _spare(layout, hints)
    keys += [sheet.distinct(column)[1] for column in layout.having("repetition")[:2]]
    if not spare or (runs := _count(*keys)) == len(sheet):
        return
    for column, name in spare.items():
        texts, codes = sheet.distinct(column)
        if 2 * len(texts) <= len(sheet) and not called.is_bookkeeping(name):
            parted = _count(*keys, codes)
            if parted > runs and (
                layout.roles[column] == LEFT_OUT or parted == len(sheet) or len(texts) <= _FEW
            ):
                raise InputError(
                    f"{sheet.path}: {name!r} tells apart rows with the same problem and solver. Pass "
                    f"{option('--column', name, 'problem')} (or solver, or repetition), or {option('--drop', name)}."
                )


def check_solved(layout: Layout, hints: Hints, solved: np.ndarray, values: np.ndarray) -> None:
    """A spare column may say that some of the `solved` runs, [rows, blocks], were not."""
    sheet, stated = layout.sheet, bool(layout.having("status", "solved", "failed"))
    rows, blocks = np.nonzero(solved)
    for name in dict.fromkeys(_spare(layout, hints).values()):
        if layout.ours or name not in layout.fields or not len(rows):
            continue
        columns = layout.fields[name]
        cells = pa.chunked_array([part for x in columns for part in sheet.columns[x].chunks])
        own = replace(sheet, columns=(cells.take(blocks * len(sheet) + rows),), lines=rows)
        texts, codes = own.distinct(0)
        keys = layout.problem[rows], layout.solver[solved]
        varies = len(texts) <= _FEW and all(_count(key, codes) > _count(key) for key in keys)
        varies &= not called.is_bookkeeping(name)
        words = {word_key(text) for text in texts[:1000] if text.casefold() not in MISSING}

        def parts_runs(marked: np.ndarray, problem: np.ndarray = keys[0]) -> bool:
            return bool(marked.any()) and _count(problem, marked.astype(np.int64)) > _count(problem)

        lacking = np.isin(codes, [n for n, x in enumerate(texts[:1000]) if x.casefold() in (*MISSING, "-1")])
        telling = not stated and parts_runs(lacking)
        if words <= set(TRUTHS):
            of_problems = len(rows) >= 2 * _count(keys[0]) > 8 and not parts_runs(codes)
            telling = len(texts) > 1 and not of_problems and not called.is_bookkeeping(name)
        elif holds_numbers(own, 0):
            numbers, key = rough_numbers(own, [0])[:, 0], called.time_key(name)[0]
            usual = 2 * np.bincount(codes).max() > len(codes) or (
                0 in numbers and 3 * len(texts) < len(codes)
            )
            coded = varies and usual and not (numbers % 1 > 0).any() and not key.startswith("mem")
            unproven = key.endswith("gap") and called.is_time(layout.measure) and parts_runs(numbers > 0.01)
            limit = re.fullmatch("(time)?(limit|cutoff|out|budget)", key)
            telling |= not stated and (coded or unproven or bool(limit and (values[solved] >= numbers).any()))
        else:
            parts = {
                part for word in words for part in (word, *re.findall(r"[a-z]{4,}", word)) if len(part) > 1
            }
            telling |= varies or any(meaning_of(x) not in (None, OK) for x in parts - {"other"})
        if telling:
            raise InputError(
                f"{sheet.path}: {name!r} holds {some(texts)}, and may say that runs failed. Pass "
                f"{option('--column', name, 'status')} (or solved, failed or exit-code), or {option('--drop', name)}."
            )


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
