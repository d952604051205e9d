"""A sheet's cells as numbers, whichever marks they use for decimals and thousands."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selector.tables.sheets import Sheet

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
    cure: str = "Correct it, or leave the cell empty if the value is unknown.",
) -> tuple[np.ndarray, np.ndarray]:
    """Values and codes, each [rows, columns]. The code is -1 for a plain number, and otherwise from `word`."""
    values = np.empty((len(sheet), len(columns)))
    codes = np.full(values.shape, -1, np.int8)
    for place, cells in enumerate(_with_decimal_points(sheet, columns)):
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
                raise sheet.cell_error(row, columns[place], f"is not a number. {cure}")
            meanings[index] = meaning
        values[rows, place], codes[rows, place] = meanings[indices].T
    return values, codes


def holds_numbers(sheet: Sheet, column: int) -> bool:
    """Whether any cell is a number, with or without a unit."""
    pattern = rf"{_START}[.,]?\d([\d.,:]|{_GAP})*([eE][+-]?\d+)? ?(m?s|secs?|seconds|min|h|%)?$"
    return _first(sheet, [column], pattern) is not None


def _first(sheet: Sheet, columns: Sequence[int], pattern: str) -> tuple[int, int] | None:
    for column in columns:
        if (row := pc.index(pc.match_substring_regex(sheet.columns[column], pattern), True).as_py()) >= 0:
            return row, column
    return None


def _with_decimal_points(sheet: Sheet, columns: Sequence[int]) -> Iterator[pa.ChunkedArray]:
    if not _first(sheet, columns, f",|−|{_GAP}"):
        yield from (sheet.columns[column] for column in columns)
        return
    thousands = _thousands_mark(sheet, columns)
    for column in columns:
        cells = pc.replace_substring(sheet.columns[column], "−", "-")
        for mark in (_GAP, thousands):
            if pc.any(grouped := pc.match_substring_regex(cells, _grouped(mark))).as_py():
                cells = pc.if_else(grouped, pc.replace_substring_regex(cells, mark, ""), cells)
        yield cells if thousands == "," else pc.replace_substring(cells, ",", ".")


def _thousands_mark(sheet: Sheet, columns: Sequence[int]) -> str:
    """1,234 is read only if other cells settle what its comma means."""
    comma, point = _first(sheet, columns, _decimal(",", r"\.")), _first(sheet, columns, _decimal(r"\.", ","))
    if point and not comma:
        return ","
    if comma and not point and _first(sheet, columns, r"\d\.\d{3}[.,]\d"):
        return r"\."
    if unclear := _first(sheet, columns, _grouped("," if not comma else "[.,]" if point else r"\.")):
        raise sheet.cell_error(
            *unclear,
            "may have a decimal mark or a thousands mark. Save with decimal points and no thousands marks.",
        )
    return r"\." if comma else ","
