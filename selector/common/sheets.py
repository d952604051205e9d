"""A table as people save it, as named columns of text."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selector.common import sheet_files as files
from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sheet_files import RULE, Row

LEVELS = " | "
"""Joins the names of a column that has several header rows."""
_WORKBOOK = re.compile(r"(.+\.(?:xls[xmb]?|ods))(?::(.+))?", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_BATCH_CELLS = 100_000


@dataclass(frozen=True)
class Sheet:
    """`lines` says where each row came from, and `skipped` has the titles and comments by their lines.

    `separator` is empty for a format that stores numbers as numbers.
    """

    path: Path
    names: tuple[str, ...]
    columns: tuple[pa.ChunkedArray, ...]
    lines: np.ndarray
    line_word: str = "line"
    separator: str = ""
    skipped: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, keys: Iterable[str], *, besides: Collection[int | None] = ()) -> int | None:
        """The column that has the first of these keys."""
        own = [None if column in besides else column_key(name) for column, name in enumerate(self.names)]
        return next((own.index(key) for key in keys if key in own), None)

    def title(self, column: int) -> str:
        """As options name a column: by its number, if it has no name."""
        return self.names[column] or f"#{column + 1}"

    def cell(self, row: int, column: int) -> str:
        return str(self.columns[column][int(row)].as_py())

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, {self.line_word} {self.lines[row]}: {message}")

    def cell_error(self, row: int, column: int, message: str) -> InputError:
        return self.error(row, f"{self.cell(row, column)[:80]!r} under {self.title(column)!r} {message}")

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        """A column's texts in order of appearance, and each row's place among them."""
        encoded = self.columns[column].combine_chunks().dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def labels(self, column: int, what: str) -> tuple[list[str], np.ndarray]:
        """`distinct` for a column that names something in every row."""
        texts, codes = self.distinct(column)
        if "" in texts:
            row = int(np.argmax(codes == texts.index("")))
            raise self.error(
                row, f"the {what} has no name under {self.title(column)!r}. Fill it in, or delete the row."
            )
        return [unprotected(text) for text in texts], codes

    def only(self, kept: np.ndarray) -> "Sheet":
        if not kept.any():
            raise InputError(f"{self.path} has no rows left to read. Leave out fewer.")
        return replace(self, columns=tuple(x.filter(kept) for x in self.columns), lines=self.lines[kept])


def column_key(name: str) -> str:
    """A column's name without letter case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.casefold())


def label_key(text: str) -> str:
    """Equal for a word, such as a group's name, however it is typed: `SAT`, `sat.` and in full-width letters."""
    return unicodedata.normalize("NFKC", text).strip(" .").casefold()


def spelled_alike(words: Iterable[str]) -> list[str]:
    """Each as the first with its key is spelled."""
    first: dict[str, str] = {}
    return [first.setdefault(label_key(word), word) for word in words]


def unprotected(name: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking a name for a formula."""
    return re.sub(r"^'(?= *[=+\-@\t\r\n])", "", name)


def read_sheet(path: StrPath, keys: Collection[str] = (), *, header_required: bool = True) -> Sheet:
    """The header is the row that has one of the `keys`, or else the first full one.

    A workbook's sheet is written `book.xlsx:title`.
    """
    workbook = _WORKBOOK.fullmatch(str(path))
    path, file = Path(path), Path(workbook[1] if workbook else path)
    if not file.is_file():
        raise InputError(f"{file} {'is not a file' if file.exists() else 'does not exist'}. Check the path.")
    files.check_size(file, size=file.stat().st_size)
    suffix = (file.with_suffix("") if file.suffix.lower() in files.PACKINGS else file).suffix.lower()
    if suffix in (".parquet", ".pq"):
        names, columns = files.parquet_columns(file)
        return _tidy(Sheet(path, tuple(names), tuple(columns), np.arange(len(columns[0])) + 1, "row"))
    if suffix in (".zip", ".tar", ".tgz", ".7z", ".zst"):
        raise InputError(f"{file} is an archive. Unpack it, and give one table.")
    separator, skipped = "", dict[int, str]()
    if suffix == ".arff":
        names, rows = files.arff_rows(file, files.lines_of(file))
    elif suffix in (".json", ".jsonl", ".ndjson"):
        names, rows = files.json_rows(file, files.lines_of(file), one_a_line=suffix != ".json")
    else:
        if workbook:
            rows = files.workbook_rows(file, workbook[2] or "")
        else:
            separator, rows = files.text_rows(file, files.lines_of(file))
        names, rows = _under_header(path, rows, keys, header_required, skipped)
    word = "row" if workbook or suffix == ".json" else "line"
    return _tidy(Sheet(path, tuple(names), *_collect(path, len(names), rows), word, separator, skipped))


def _under_header(
    path: Path, rows: Iterator[Row], keys: Collection[str], required: bool, skipped: dict[int, str]
) -> tuple[list[str], Iterator[Row]]:
    top = list(islice((row for row in rows if not _is_filler(row[1])), 200))
    widths = Counter(len(cells) for _, cells in reversed(top) if len(cells) > 1 and cells[0][:1] != "#")
    width = max(widths, key=widths.__getitem__, default=len(top[-1][1]) if top else 0)
    used = sorted({n for _, cells in top if len(cells) == width for n, x in enumerate(cells) if x.strip()})
    heads = [_as_header(cells, width, used) for _, cells in top]
    filled = [sum(map(bool, head)) for head in heads]

    def has_key(head: Sequence[str]) -> bool:
        return any(column_key(cell) in keys for cell in head)

    def named(row: int) -> bool:
        wide = filled[row] > max(1, len(used) / 2) or (row > 0 and _repeats(heads[row - 1]))
        return wide and has_key(heads[row]) and not _has_number(heads[row])

    def full(row: int) -> bool:
        comment = top[row][1][0].startswith("#") and not _has_number(heads[row + 1])
        return not comment and filled[row] >= len(used) - 1 and any(heads[row][n] for n in used[1:])

    def cells_in(row: int) -> tuple[bool, int]:
        return len(heads[row]) == width, filled[row]

    above_last = range(len(top) - 1)
    first = max(filter(named, above_last), key=cells_in, default=next(filter(full, above_last), None))
    if first is None:
        raise InputError(
            f"{path} holds no table. It needs a row of column names and rows under it, with commas, "
            "semicolons, tabs or spaces between the columns."
        )
    head = heads[first]
    if required and _has_number(head) and head[used[0]] and not has_key(head[: used[0] + 1]):
        raise InputError(
            f"{path}, line {top[first][0]}: expected the columns' names, not numbers. "
            "Add a row of names above, or name the first column 'problem'."
        )
    if head[1:] == top[first][1] and has_key(head[:2]) and not top[first + 1][1][0].isdigit():
        head = heads[first] = head[1:]  # no row numbers stand before these names, so a name is missing
    start, end = _header_rows(heads, first, used) if required and len(head) == width else (first, first + 1)
    for (line, cells), own in zip(top[:start], heads, strict=False):
        skipped[line] = " ".join(filter(None, cells))
        if (
            required
            and sum(map(bool, own)) == len(used) > 2
            and _has_number(own[-1:])
            and cells[0][:1] != "#"
        ):
            raise InputError(
                f"{path}, line {line}: this looks like data, above the header. Move or delete it."
            )
    names = head if end == start + 1 else _stacked(heads[start:end], used[0], keys)
    # BenchExec's rows lose their last tabs easily. A run that is cut in half shows by its status.
    whole = required and not any(name.endswith(f"{LEVELS}status") for name in names)
    needed = max(place + 1 for place, name in enumerate(names) if name) if whole else 1
    return names, _fitting(
        path, chain(top[end:], rows), len(names), needed, [x for _, x in top[start:end]], skipped
    )


def _as_header(cells: list[str], width: int, used: Sequence[int]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    if cells[0].startswith("#") and (cells[0] != "#" or len(cells) > width):
        cells = cells[1:] if cells[0] == "#" else [cells[0].lstrip("# "), *cells[1:]]
    if len(cells) == width - 1 > 1 and width - 1 in used:
        return ["", *cells]  # R and pandas write nothing above their row names
    return cells + [""] * (width - len(cells))


def _header_rows(heads: Sequence[list[str]], first: int, used: Sequence[int]) -> tuple[int, int]:
    """Where one row doesn't tell the columns apart, the rows next to it belong to the header too."""

    def unclear(head: Sequence[str]) -> bool:
        return _repeats(head) or not all(head[column] for column in used[1:])

    start, end = first, first + 1
    while unclear(heads[first]) and start and sum(map(bool, heads[start - 1][1:])) > 1:
        start -= 1
    if _repeats(_stacked(heads[start:end], used[0], ())):
        for last in range(end, min(end + 3, len(heads) - 1)):
            distinct = not _repeats(_stacked(heads[start : last + 1], used[0], ()))
            if distinct and not _has_number(heads[last]) and all(map(unclear, heads[first:last])):
                return start, last + 1
    return start, end


def _stacked(heads: Sequence[list[str]], first: int, keys: Collection[str]) -> list[str]:
    """A name reaches over the empty cells to its right, as a merged one does. The first column names the rows."""

    def reaching(left: str, own: str) -> str:
        return own or left

    levels = [list(accumulate(head[first + 1 :], reaching)) for head in heads]
    if len(heads) > 1:
        levels[-1] = heads[-1][first + 1 :]
    corner = next((head[first] for head in heads if column_key(head[first]) in keys), heads[-1][first])
    return [
        *[""] * first,
        corner,
        *(LEVELS.join(filter(None, parts)) for parts in zip(*levels, strict=False)),
    ]


def _repeats(cells: Sequence[str]) -> bool:
    return len(names := list(filter(None, cells))) > len(set(names))


def _has_number(cells: Iterable[str]) -> bool:
    return any(map(_NUMBER.fullmatch, cells))


def _is_filler(cells: list[str]) -> bool:
    text = "".join(cells)
    return not text.strip() or RULE.fullmatch(text) is not None


def _fitting(
    path: Path, rows: Iterable[Row], width: int, needed: int, header: list[list[str]], skipped: dict[int, str]
) -> Iterator[Row]:
    """A row may end early, once it has the `needed` cells."""
    for line, cells in rows:
        if len(cells) == width and cells[0][:1] not in "#-=+ " and cells not in header:
            yield line, cells
        elif _is_filler(cells) or cells in header:
            continue
        elif cells[0].startswith("#") and (len(cells) != width or not cells[0][1:2].strip()):
            skipped[line] = " ".join(cells)
        elif len(cells) >= needed and not "".join(cells[width:]).strip():
            yield line, [*cells, *[""] * width][:width]
        else:
            raise InputError(
                f"{path}, line {line}: expected {width} cells, not {len(cells)}, in {' | '.join(cells)[:80]!r}. "
                "Complete or delete the row, and put quotes around a cell that holds the separator."
            )


def _collect(path: Path, width: int, rows: Iterator[Row]) -> tuple[tuple[pa.ChunkedArray, ...], np.ndarray]:
    """Rows pass through in batches, so only Arrow's compact text is ever held whole."""
    lines, batches = array("i"), list[Any]()
    while True:
        # One flat list: keeping a list a row would set the garbage collector to work on millions of them.
        cells: list[str] = []
        for line, row in islice(rows, _BATCH_CELLS // (width + 1) + 100):
            lines.append(line)
            cells += row
        if not cells:
            columns = (pa.chunked_array([pa.concat_arrays(parts)]) for parts in zip(*batches, strict=True))
            return tuple(columns), np.asarray(lines)
        files.check_size(path, cells=len(lines) * width)
        batches.append([pa.array(cells[column::width], pa.string()) for column in range(width)])


def _tidy(sheet: Sheet) -> Sheet:
    if not len(sheet) or not sheet.columns:
        raise InputError(f"{sheet.path} has column names and no rows. Give a table with rows in it.")
    kept = []
    for name, column in zip(sheet.names, map(pc.utf8_trim_whitespace, sheet.columns), strict=True):
        name = re.sub(r"^(Unnamed: \d+|__index_level_\d+__)$", "", unprotected(name.strip()))
        if name or pc.any(pc.not_equal(column, "")).as_py():
            kept.append((name, column))
    if twice := [name for name, count in Counter(name for name, _ in kept).items() if name and count > 1]:
        raise InputError(f"{sheet.path} has two columns named {twice[0]!r}. Rename or delete one.")
    return replace(sheet, names=tuple(name for name, _ in kept), columns=tuple(column for _, column in kept))
