"""The rows in a file of any format. Libraries see to its bytes, its separator and its workbook."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from selector.common.errors import InputError
from selector.common.files import decode

MAX_BYTES = 2 * 2**30
MAX_CELLS = 200_000_000
PACKINGS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
RULE = re.compile(r"[\s|+:=-]*(---|===)[\s|+:=-]*|```\w*\s*")
_SEPARATORS = ",;\t|"
_SPARKLE_SETTINGS = "$Solver,configuration_id,"  # starts a second table, below the runs
_ARFF_TYPE = re.compile(r"\s(\{.*\}|numeric|real|integer|date(\s+['\"].*)?)$", re.IGNORECASE)

Row = tuple[int, list[str]]
"""A line number and its cells."""


def check_size(path: Path, *, size: int = 0, cells: int = 0) -> None:
    if size > MAX_BYTES or cells > MAX_CELLS:
        limit = f"{MAX_BYTES >> 30} GiB, unpacked" if size > MAX_BYTES else f"{MAX_CELLS:,} cells"
        raise InputError(f"{path} is over the limit of {limit}. Leave out some rows or columns.")


def lines_of(path: Path) -> Iterator[str]:
    """A first pass, which keeps nothing, counts the bytes and the separators."""
    size, marks = 0, np.zeros(len(_SEPARATORS) + 1, np.int64)
    try:
        with PACKINGS.get(path.suffix.lower(), open)(path, "rb") as file:
            while len(part := np.frombuffer(file.read(2**20), np.uint8)):
                word_ends = (part[:-1] > ord(" ")) & (part[1:] == ord(" "))
                marks += [np.count_nonzero(x) for x in (word_ends, *(part == ord(x) for x in _SEPARATORS))]
                marks += np.count_nonzero(part == ord("\n"))
                check_size(path, size=(size := size + len(part)), cells=marks.max())
            file.seek(0)
            text = _composed(decode(file.read(), path))
    except (gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} can't be unpacked ({error}). Get a fresh copy.") from None
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise InputError(f"{path}, line {line}: a NUL byte is not text. Save the table as CSV in UTF-8.")
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def text_rows(path: Path, lines: Iterator[str]) -> tuple[str, Iterator[Row]]:
    """The separator, which is a space for aligned text, and the rows."""
    from clevercsv import Detector

    lines = takewhile(lambda line: not line.startswith(_SPARKLE_SETTINGS), lines)
    top = list(islice(lines, 100))
    sample = [x.strip("\r\n ")[:2000] for x in top if x.strip() and x[:2] != "# " and not RULE.fullmatch(x)]
    dialect = Detector().detect(re.sub(" +", " ", "\n".join(sample)) or " ", delimiters=[*_SEPARATORS, " "])
    separator = (dialect and dialect.delimiter) or " "
    if separator != " ":
        return separator, _separated(path, chain(top, lines), separator)

    def agreeing(cell: re.Pattern) -> int:
        return max(Counter(n for x in sample if (n := len(cell.findall(x))) > 1).values(), default=0)

    # Where two spaces set the columns apart, one may stand within a cell.
    cell = max(re.compile(r"\S+(?: \S+)*"), re.compile(r'"[^"]*"|\S+'), key=agreeing)
    return " ", enumerate(([x.strip('"') for x in cell.findall(line)] for line in chain(top, lines)), 1)


def _separated(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {start}: {error}. Look for a quote that is never closed.") from None


def workbook_rows(path: Path, title: str) -> Iterator[Row]:
    """Of the sheet with this title, or else of the only one that holds anything."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _check_workbook(path)
        book = CalamineWorkbook.from_path(path)
        named = [name for name in book.sheet_names if title.casefold() in ("", name.casefold())]
        sheets = [
            sheet for x in named if (sheet := book.get_sheet_by_name(x, load_merged_cells=False)).height
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a workbook ({error}). Save it again.") from None
    if len(sheets) != 1:
        raise InputError(
            f"{path} has the sheets {', '.join(book.sheet_names)}. "
            f"Name one that holds a table, as in '{path}:{book.sheet_names[0]}'."
        )
    rows = sheets[0].iter_rows(preserve_errors=True)
    return enumerate((list(map(_as_text, cells)) for cells in rows), 1)


def _check_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(path, size=sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():  # one stray cell far away makes a sheet that large
            with archive.open(member) as file:
                if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096)):
                    width = sum((letter - 64) * 26**n for n, letter in enumerate(corner[1][::-1]))
                    check_size(path, cells=width * int(corner[2]))


def json_rows(path: Path, lines: Iterable[str], *, one_a_line: bool) -> tuple[list[str], Iterator[Row]]:
    """Each object is a row. A whole file holds a list of them, perhaps as its only list."""

    def flat(record: dict) -> dict[str, str]:
        cells: dict[str, str] = {}
        for key, value in record.items():
            for name, text in (flat(value) if isinstance(value, dict) else {key: _as_text(value)}).items():
                cells[f"{key} {name}" if name in cells else name] = text
        return cells

    records, number = [], 1
    try:
        for number, line in enumerate(lines if one_a_line else ["".join(lines)], 1):
            found = json.loads(line) if line.strip() else []
            if isinstance(found, dict):
                lists = [] if one_a_line else [x for x in found.values() if isinstance(x, list)]
                found = lists[0] if len(lists) == 1 else [found]
            records += [(number + place, flat(record)) for place, record in enumerate(found)]
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        number += getattr(error, "lineno", 1) - 1 if not one_a_line else 0
        raise InputError(f"{path}, line {number}: expected a JSON object for each row. Correct it.") from None
    names = list(dict.fromkeys(name for _, record in records for name in record))
    return names, ((number, [record.get(name, "") for name in names]) for number, record in records)


def arff_rows(path: Path, lines: Iterable[str]) -> tuple[list[str], Iterator[Row]]:
    import arff

    number = 0

    def as_text() -> Iterator[str]:
        # Published files hold values that their own declarations forbid, so every attribute is read as text.
        nonlocal number
        for line in map(str.strip, lines):
            number += 1
            if line.startswith("@"):
                line = re.sub(r"^(@\w+)\s+", r"\1 ", line)
                line = "@RELATION table" if line.lower().startswith("@relation") else line
                line = _ARFF_TYPE.sub(" STRING", line)
            yield line

    def rows() -> Iterator[Row]:
        try:
            content = arff.load(as_text(), return_type=arff.DENSE_GEN)
            yield number, [name for name, _ in content["attributes"]]
            yield from ((number, [cell or "" for cell in cells]) for cells in content["data"])
        except (arff.ArffException, ValueError) as error:
            cause = {
                arff.BadDataFormat: "the row does not have one value for each @ATTRIBUTE",
                arff.BadAttributeName: "two attributes have this name",
            }.get(type(error), "expected @RELATION, @ATTRIBUTE lines, @DATA and then rows, as ARFF has them")
            raise InputError(f"{path}, line {number}: {cause}. Correct the line.") from None

    return next(found := rows())[1], found


def parquet_columns(path: Path) -> tuple[list[str], list[pa.ChunkedArray]]:
    import pyarrow.parquet as pq

    def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_duration(column.type):
            return pa.chunked_array([list(map(_as_text, column.to_pylist()))], pa.string())
        return column.cast(pa.string()).fill_null("")

    try:
        with pq.ParquetFile(path) as file:
            about = file.metadata
            size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
            check_size(path, size=size, cells=about.num_rows * about.num_columns)
            table = file.read()
        return table.column_names, list(map(as_text, table.columns))
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} is not a Parquet table of numbers and text ({error}). Save it again."
        ) from None


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()}s"
    if isinstance(value, list):
        return "/".join(map(_as_text, value))
    return "" if value is None else _composed(str(getattr(value, "value", value)))


def _composed(text: str) -> str:
    """What looks alike is alike: accents as macOS stores them, and spaces copied from a web page."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")
