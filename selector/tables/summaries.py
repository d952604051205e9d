"""Totals, means and virtual best solvers, which stand among problems and solvers and are neither."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from selector.common.errors import InputError
from selector.common.sheets import Sheet, column_key
from selector.tables.hints import Hints, keep_or_drop
from selector.tables.names import some
from selector.tables.numbers import holds_numbers, rough_numbers

_TOTAL = re.compile(r"(grand|sub|overall|geo|geometric|arithmetic)?(totals?|mean|average|avg)")
_SUMMARY = re.compile(
    rf"{_TOTAL.pattern}|(virtual|single)?(best|worst)(solver|time|known)?"
    r"|sum|median|min(imum)?|max(imum)?|std?(d?ev)?|sd|count|solved|par\d+(score)?|vbs|sbs|oracle"
)
_FUNCTIONS: dict[str, Callable] = {
    "sum": np.nansum,
    "mean": np.nanmean,
    "minimum": np.nanmin,
    "maximum": np.nanmax,
    "geometric mean": lambda x, axis: np.exp(np.nanmean(np.log(x.clip(1e-300)), axis=axis)),
    "harmonic mean": lambda x, axis: 1 / np.nanmean(1 / x.clip(1e-300), axis=axis),
}
_TRAITS = (r"\d|[./]\w", r"\.[a-zA-Z]\w*$", rf"(?i)^(?!{_TOTAL.pattern}\.? )[^%#(]*$")
"""Of problems' names: a number, a file's suffix, and nothing of a caption."""
_SAMPLE = 50


def summary_solvers(path: object, names: Sequence[str], values: np.ndarray, hints: Hints) -> dict[int, str]:
    """The columns of [problems, solvers] that are made of the others, and what each is."""
    called = [n for n, name in enumerate(names) if is_called_one(name) and name not in hints.keep]
    plain, found = [n for n in range(len(names)) if n not in called], dict[int, str]()
    for place in [*called, *plain[::-1] * 2]:  # twice, since one summary can hide another
        if place in found or names[place] in hints.keep:
            continue
        others = [n for n in plain if n != place and n not in found]
        what, certain = _made_of(values[:_SAMPLE, place], values[:_SAMPLE, others], place in called)
        if what:
            what, certain = _made_of(values[:, place], values[:, others], place in called)
        elif place not in called:
            what = _derived(
                values[:_SAMPLE, place], values[:_SAMPLE, [n for n in others if names[n] not in hints.keep]]
            )
        # `a` is also the sum of `b` and their difference.
        if certain and (what != "sum" or place in called or place > max(others)):
            found[place] = f"the {what} of the others"
        elif what or place in called:
            doubt = f"may be the {what} of the others" if what else "is called like a summary"
            raise InputError(f"{path}: {names[place]!r} {doubt}. {keep_or_drop(names[place], 'solver')}")
    return found


def check_summary_problems(path: object, names: Sequence[str], values: np.ndarray, hints: Hints) -> None:
    """Of [problems, solvers], in any layout: a total or a mean at either end, or one below each block of rows."""
    values = values[:, np.isfinite(values).any(axis=0)]
    ends = [(0, values[1:]), (len(names) - 1, values[:-1])] if len(names) > 3 else []
    rows = [row for row, rest in ends if _made_of(values[row], rest.T, False)[0] in ("sum", "mean")]
    if doubtful := [names[row] for row in rows or _subtotals(values) if names[row] not in hints.keep]:
        raise InputError(
            f"{path}: {doubtful[0]!r} may be a summary of other rows. {keep_or_drop(doubtful[0], 'problem')}"
            + f" The same goes for {some(doubtful[1:], 20)}." * (len(doubtful) > 1)
        )


def _subtotals(values: np.ndarray) -> list[int]:
    """The rows that each close a block with its sum or its mean, if such blocks make up the whole table."""
    rows, last = list[int](), len(values) - 1
    while last > 1 and values.shape[1] > 1:
        above = values[max(0, last - 1000) : last][::-1]
        sums, tolerance = np.nancumsum(above, axis=0), min(_rounding(values[last]), 0.051) + 1e-6
        means = sums / np.isfinite(above).cumsum(axis=0).clip(1)
        fits = (np.abs(np.array([sums, means]) - values[last]) <= tolerance).all(axis=2).any(axis=0)
        if not (sizes := np.flatnonzero(fits & (above != values[last]).any(axis=1))).any():
            return []
        rows, last = [last, *rows], last - int(sizes[-1]) - 2
    return rows if last < 0 and len(rows) > 1 else []


def without_summary_rows(sheet: Sheet, label: int, hints: Hints, left_out: list[str]) -> Sheet:
    """`label` is the column of problems. A total or a mean below the table is one, and vouches for its neighbours."""
    texts, codes = sheet.distinct(label)
    unique = len(texts) == len(sheet)
    if "" in texts:  # the word may stand in the first column instead
        corner, places = sheet.distinct(0)
        texts, codes = texts + corner, np.where(codes == texts.index(""), len(texts) + places, codes)
    kept = np.array([text in hints.keep for text in texts])[codes]
    called = np.array(list(map(is_called_one, texts)))[codes] & ~kept
    if called.all() or not (unique or called.any()):
        return sheet
    values = rough_numbers(
        sheet, [x for x in range(len(sheet.names)) if x != label and holds_numbers(sheet, x)]
    )
    counts = (
        (values % 1 == 0).all(axis=1)
        & (values < (hints.cutoff or np.inf)).all(axis=1)
        & (values.shape[1] > 1)
    )
    suspect = called | (_unlike_the_rest(texts, codes, called, counts) & ~kept)
    end, found = int(np.flatnonzero(~suspect)[-1]) + 1, []
    for row in [*np.flatnonzero(suspect).tolist(), *[end - 1] * (unique and not kept[end - 1])]:
        others = ~suspect & (np.arange(len(sheet)) != row)
        what, certain = _made_of(values[row], values[others].T, called[row])
        if not suspect[row] and what not in ("sum", "mean"):  # a problem may well be the hardest for all
            continue
        found.append((row, certain or (row >= end and bool(_TOTAL.fullmatch(column_key(texts[codes[row]]))))))
    vouched = any(certain for row, certain in found if row >= end)
    for row, certain in found:
        name = texts[codes[row]] or "empty"
        if not (certain or (vouched and called[row] and row >= end)):
            raise sheet.error(
                row, f"{name!r} may be a summary of other rows. {keep_or_drop(name, 'problem')}"
            )
        left_out.append(f"{sheet.line_word} {sheet.lines[row]}, {name!r}: a summary")
    return sheet.only(~np.isin(np.arange(len(sheet)), [row for row, _ in found])) if found else sheet


def _unlike_the_rest(
    texts: Sequence[str], codes: np.ndarray, called: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """A few rows at the top or bottom that lack what all others share. `counts` are the rows of whole numbers."""
    numbered, files, tokens = (
        np.array([bool(pattern.search(text)) for text in texts])[codes]
        for pattern in map(re.compile, _TRAITS)
    )
    unlike = np.zeros(len(codes), bool)
    for usual in (numbered, files, tokens, numbered | ~counts):
        body = np.flatnonzero(usual & ~called)
        if len(body) > max(2, (~usual & ~called).sum()) and body[-1] - body[0] < len(body):
            unlike |= ~usual
    return unlike if not (unlike | called).all() else called


def is_called_one(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(column_key(name))) or name.casefold().endswith(" total")


def _made_of(own: np.ndarray, others: np.ndarray, called: bool) -> tuple[str, bool]:
    """The function of [n, others] that gives `own`, and whether that can't be chance."""
    known = np.isfinite(own) & np.isfinite(others).any(axis=1)
    own, others = own[known], others[known]
    if not len(own) or not (called or (others.shape[1] > 1 and len(own) > 1 and np.ptp(own))):
        return "", False
    equal = others == own[:, None]
    if not called and equal.all(axis=0).any():  # a twin changes nothing
        return "", False
    rounding = _rounding(own)
    for what, function in (_FUNCTIONS | ({"median": np.nanmedian} if called else {})).items():
        error = np.abs(function(others, axis=1) - own)
        if (error <= 1e-6 * np.abs(own)).all():
            return what, called or (len(own) > 2 and equal.sum(axis=1).mean() < 1.5)
        if (called or (what[-4:] in ("sum", "mean") and (len(own) > 2 or rounding < 0.5))) and (
            error <= rounding
        ).all():
            return what, called or (len(own) > 7 and bool(np.nanstd(others, axis=1).mean() > 20 * rounding))
    return "", False


def _derived(own: np.ndarray, others: np.ndarray) -> str:
    """What else of [n, others] may give `own`. Only precise numbers tell, and never for certain."""
    known = np.isfinite(own) & np.isfinite(others).all(axis=1)
    own, others = own[known], others[known]
    if len(np.unique(own)) < 4 or not 1 < others.shape[1] <= 50 or own.std() < 10 * _rounding(own):
        return ""
    if (equal := others == own[:, None]).any(axis=1).all():
        by_chance = _rounding(own) > 0.5 and len(np.unique(own)) < 8
        return "" if by_chance or equal.all(axis=0).any() else "median or another pick"
    left, right = others[:, :, None], np.column_stack([others, others.min(axis=1)])[:, None]
    with np.errstate(all="ignore"):
        made = {
            "spread": np.column_stack(
                [others.std(axis=1), others.std(axis=1, ddof=1), np.ptp(others, axis=1)]
            ),
            "difference": np.abs(left - right),
            "ratio": left / right,
        }
        fits = {
            what: (np.abs(x.T - np.abs(own)) <= _rounding(own) + 1e-9).all(axis=-1)
            for what, x in made.items()
        }
    return next((what for what, fit in fits.items() if fit.any()), "")


def _rounding(numbers: np.ndarray) -> float:
    return next((0.5001 / 10**n for n in range(7) if (numbers.round(n) == numbers).all()), 0)
