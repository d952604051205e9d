"""A sheet's cells as numbers, whichever marks they use for decimals and thousands."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selector.common.sheets import Sheet

PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
MISSING = frozenset(
    ("", "?", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "missing", "-", "--", "---", "–", "—", "#n/a")
)  # fmt: skip
Word = Callable[[str], tuple[float, int] | None]
"""For a cell that is no plain number, in lower case: its value and a code, or None if it makes no sense."""

_START, _END = r"^[<>=≥ ]*[+-]?", r" ?[a-zA-Zµμ%]*$"
_GAP = "[ '\u2019\u00a0\u202f]"


def _decimal(mark: str, other: str) -> str:
    """Numbers in which `mark` can only be the decimal mark."""
    forms = (
        rf"\d*{mark}(\d{{1,2}}|\d{{4,}})",
        rf"(0?|\d{{4,}}){mark}\d+",
        rf"\d*{mark}\d+[eE][+-]?\d+",
        rf"\d{{1,3}}(({other}|{_GAP})\d{{3}})+{mark}\d+",
        rf"\d{{1,3}}({other}\d{{3}}){{2,}}",
    )
    return f"{_START}({'|'.join(forms)}){_END}"


def _grouped(mark: str) -> str:
    return rf"{_START}[1-9]\d{{0,2}}({mark}\d{{3}})+([.,]\d+)?{_END}"


def number_or_missing(text: str) -> tuple[float, int] | None:
    """NaN stands for a missing or infinite value. Truth values are 1 and 0."""
    if text in MISSING or text.lstrip("+-") in ("inf", "infinity", "∞", "#div/0!", "#num!", "#value!"):
        return np.nan, 0
    return {"true": (1.0, 0), "yes": (1.0, 0), "false": (0.0, 0), "no": (0.0, 0)}.get(text)


def read_numbers(
    sheet: Sheet,
    columns: Sequence[int],
    word: Word = number_or_missing,
    cure: Callable[[str], str] = lambda _: "is not a number. Correct it, or leave it empty if it is unknown.",
    decimal: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Values and codes, each [rows, columns]. The code is -1 for a plain number, and otherwise from `word`."""
    values = np.empty((len(sheet), len(columns)))
    codes = np.full(values.shape, -1, np.int8)
    for place, cells in enumerate(_with_decimal_points(sheet, columns, decimal)):
        plain = pc.match_substring_regex(cells, f"^{PLAIN}$")
        values[:, place] = pc.if_else(plain, cells, "0").cast(pa.float64()).to_numpy()
        rows = np.flatnonzero(~plain.to_numpy())
        if not len(rows):
            continue
        words = cells.take(rows).combine_chunks().dictionary_encode()
        indices, meanings = words.indices.to_numpy(), np.empty((len(words.dictionary), 2))
        for index, text in enumerate(words.dictionary.to_pylist()):
            if (meaning := word(text.casefold())) is None:
                row = rows[np.argmax(indices == index)]
                raise sheet.cell_error(row, columns[place], cure(sheet.cell(row, columns[place])))
            meanings[index] = meaning
        values[rows, place], codes[rows, place] = meanings[indices].T
    return values, codes


def rough_numbers(sheet: Sheet, columns: Sequence[int]) -> np.ndarray:
    """[rows, columns], to tell what a column is: NaN for all but bare numbers."""
    cells = [pc.replace_substring(sheet.columns[column], ",", ".") for column in columns]
    bare = [pc.if_else(pc.match_substring_regex(x, f"^{PLAIN}$"), x, "nan").cast(pa.float64()) for x in cells]
    return np.array([x.to_numpy() for x in bare]).reshape(len(columns), len(sheet)).T


def holds_numbers(sheet: Sheet, column: int) -> bool:
    """Whether any cell is a number, with or without a unit."""
    unit = r"( ?(m?s|secs?|seconds|min|h|%)|m(in)? ?[\d.,]+s)?$"
    return _first(sheet, [column], rf"{_START}[.,]?\d([\d.,:]|{_GAP})*([eE][+-]?\d+)?{unit}") is not None


def _first(sheet: Sheet, columns: Sequence[int], pattern: str) -> tuple[int, int] | None:
    for rows in (1000, None):  # most searches end in the first rows
        for column in columns:
            found = pc.match_substring_regex(sheet.columns[column][:rows], pattern)
            if (row := pc.index(found, True).as_py()) >= 0:
                return row, column
    return None


def _with_decimal_points(
    sheet: Sheet, columns: Sequence[int], decimal: str | None
) -> Iterator[pa.ChunkedArray]:
    marked = _first(sheet, columns, f",|−|{_GAP}")
    decimal = decimal or (
        "." if not marked and sheet.separator in ("", ",") else _decimal_mark(sheet, columns)
    )
    for cells in (sheet.columns[column] for column in columns):
        if marked or decimal == ",":
            cells = pc.replace_substring(cells, "−", "-")
            for mark in (_GAP, "," if decimal == "." else r"\."):
                if pc.any(grouped := pc.match_substring_regex(cells, _grouped(mark))).as_py():
                    cells = pc.if_else(grouped, pc.replace_substring_regex(cells, mark, ""), cells)
        yield cells if decimal == "." else pc.replace_substring(cells, ",", ".")


def _decimal_mark(sheet: Sheet, columns: Sequence[int]) -> str:
    """1,234 and 1.234 are read only if other cells settle what the mark means."""
    comma, point = _first(sheet, columns, _decimal(",", r"\.")), _first(sheet, columns, _decimal(r"\.", ","))
    if point and not comma:
        return "."
    if comma and not point and _first(sheet, columns, r"\d\.\d{3}[.,]\d"):
        return ","
    # A program that prints three decimals prints them everywhere, and doesn't separate with semicolons.
    printed = sheet.separator != ";" and not _first(sheet, columns, r"^\d{1,3}$")
    doubtful = "[.,]" if point else r"\." if comma else "," if printed else "[.,]"
    if unclear := _first(sheet, columns, _grouped(doubtful)):
        raise sheet.cell_error(
            *unclear,
            "may have a decimal mark or a thousands mark. Give import the decimal mark, with --decimal . or "
            "--decimal , or save with commas between the columns, decimal points and no thousands marks.",
        )
    return "," if comma else "."
