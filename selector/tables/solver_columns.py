"""Whether each column of numbers in a wide table is a solver's."""

import re

import numpy as np

from selector.common.errors import InputError
from selector.tables import column_names as called
from selector.tables.hints import Hints, keep_or_drop, option
from selector.tables.names import some
from selector.tables.numbers import rough_numbers
from selector.tables.results_layout import Layout
from selector.tables.run_statuses import seconds_in
from selector.tables.summaries import is_called_one


def check_solver_columns(layout: Layout, hints: Hints) -> None:
    """In a wide table, numbers that describe the problems or the runs look like a solver's."""
    sheet, columns, problem = layout.sheet, layout.fields[""], layout.having("problem")[0]
    values = rough_numbers(sheet, columns)[:1000]
    below = np.where(values < (hints.cutoff or np.inf), values, np.nan)
    known = (np.isfinite(values) & (values != hints.cutoff)).sum(axis=0)
    fractions = (values % 1 > 0).sum(axis=0)
    measured = ((known > 2) & (fractions > 0.7 * known)).sum()
    varied = np.array([len(np.unique(x)) > 5 for x in values.T])
    rising = (np.diff(values, axis=0) > 0).sum(axis=0) >= max(5, len(values) - 1)
    timed = bool(hints.cutoff) and not (hints.minimize or hints.maximize)
    losses, limit = (
        -values if hints.maximize else values,
        2 * (hints.cutoff or 0) / seconds_in(hints.unit or "s"),
    )
    best = (
        (losses == np.fmin.reduce(losses, axis=1)[:, None]).all(axis=0)
        & (len(values) > 4)
        & (len(columns) > 2)
    )
    past = np.array([len(np.unique(x[x > limit])) > max(2, len(x) / 2) for x in values.T]) & timed
    levels = np.ma.median(np.ma.masked_invalid(np.abs(values)), axis=0).filled(0)
    for place, column in enumerate(columns):
        name, own = sheet.title(column), values[:, place]
        whole = known[place] > 2 and not fractions[place] and np.nanstd(own) > 0
        alike = np.median(levels) / 2 <= levels[place] <= 2 * np.median(levels)
        doubts = {
            "has no name": not sheet.names[column],
            "is not called like a solver": called.NO_SOLVER.fullmatch(called.spaced(name)),
            "has a unit of its own": name[-1] in ")]" and called.time_key(name)[1] not in (None, "s"),
            "stands apart from the other solvers": column < problem < columns[-1],
            "holds whole numbers, unlike the others": whole and measured > 1 and (timed or not alike),
            "may number the rows": whole and rising[place] and rising.sum() == 1 and len(columns) > 2,
            "is mostly far past the cutoff, unlike the others": past[place] and past.mean() < 0.5,
            "is best on every problem, as a bound would be": best[place]
            and best.sum() == 1
            and (not timed or own.max() <= 1 < np.median(levels) / 5),
            "holds one number throughout": timed
            and (measured > 1 or varied.sum() > 1)
            and np.ptp(below[:, place]) == 0,
        }
        if name not in hints.keep and (doubt := next(filter(doubts.get, doubts), None)):
            raise InputError(f"{sheet.path}: the column {name!r} {doubt}. {keep_or_drop(name, 'solver')}")
    if not set(hints.keep) & set(layout.solvers):
        _check_endings(layout, values)


def _check_endings(layout: Layout, values: np.ndarray) -> None:
    """`a_x, a_y, b_x, b_y` may be four solvers, but hardly if `x` and `y` are on different scales."""
    cuts = [re.fullmatch(r"(.+)[ _.:/-]([^\W_]+)", name) for name in layout.solvers]
    bare = {cut[1] for cut in cuts if cut} & set(layout.solvers)  # `a` beside `a_x`
    pairs = [
        cut.groups() if cut and x not in bare else (x, "")
        for x, cut in zip(layout.solvers, cuts, strict=True)
    ]
    starts, endings = zip(*pairs, strict=True)
    if not 1 < len(kinds := set(endings)) == len(cuts) / len(set(starts)) < len(cuts):
        return
    parts = [values[:, np.array(endings) == ending] for ending in kinds]
    low, high = (np.array([f.reduce(part, axis=1) for part in parts]) for f in (np.fmin, np.fmax))
    apart = (low[:, None] > high).all(axis=2).any() and len(values) > 1
    apart |= len(values) > 3 and (low == 1).all(axis=1).any()  # ranks, or ratios to the best
    counted = kinds <= {"", *map(str, range(len(kinds) + 1))}
    spread = any(re.fullmatch(r"std?(d?ev)?|sd|(run|seed|rep|trial)\d+", x.casefold()) for x in kinds)
    if apart or counted or spread or all(map(is_called_one, kinds - {""})):
        other = next(name for name, ending in zip(layout.solvers, endings, strict=True) if ending)
        cure = (
            f"{option('--drop', other)} and so on"
            if bare
            else f"the one that counts, as in {option('--measure', endings[0])}"
        )
        raise InputError(
            f"{layout.sheet.path}: {some(sorted(kinds - {''}))} may be measurements of {some(sorted(set(starts)))}. "
            f"Pass {cure}, or {option('--keep', layout.solvers[0])} if each column is a solver. "
            "Repeated runs need a row each."
        )
