"""A table as people save it: CSV with any usual separator, aligned text, ARFF or Parquet."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path

import arff
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from selector.common.errors import InputError
from selector.common.files import StrPath, decode

MAX_BYTES = 2 * 2**30
MAX_CELLS = 200_000_000
PROBLEM_COLUMNS = (
    *("instanceid", "problem", "instance", "problemid", "problemname", "instancename", "problems", "instances"),
    *("filename", "file", "task", "taskid", "inst", "path", "benchmark", "dataset", "formula", "cnf", "map"),
    *("input", "name", "id"),
)  # fmt: skip
"""As `column_key` spells them, the likeliest first."""

_SEPARATORS = ("\t", ";", ",", "|")
_ALIGNED, _WIDELY_ALIGNED = " ", "  "
_SAMPLE_LINES = 200
_BATCH_CELLS = 100_000
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_RULE = re.compile(r"[\s|+:=-]*(---|===)[\s|+:=-]*")
_ALIGNED_CELL = re.compile(r'"([^"]*)"|(\S+)')
_ARFF_TYPE = re.compile(r"\s(\{.*\}|numeric|real|integer|date(\s+['\"].*)?)$", re.IGNORECASE)

Row = tuple[int, list[str]]
"""A line number and its cells."""


@dataclass(frozen=True)
class Sheet:
    """Named columns of trimmed text, and the line that each row came from."""

    path: Path
    names: tuple[str, ...]
    columns: tuple[pa.ChunkedArray, ...]
    lines: np.ndarray
    line_word: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, keys: Iterable[str], *, besides: Collection[int | None] = ()) -> int | None:
        """The column that has the first of these keys."""
        own = [None if column in besides else column_key(name) for column, name in enumerate(self.names)]
        return next((own.index(key) for key in keys if key in own), None)

    def cell(self, row: int, column: int) -> str:
        return str(self.columns[column][int(row)].as_py())

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, {self.line_word} {self.lines[row]}: {message}")

    def cell_error(self, row: int, column: int, message: str) -> InputError:
        return self.error(row, f"{self.cell(row, column)[:80]!r} under {self.names[column]!r} {message}")

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        """A column's texts in order of appearance, and each row's place among them."""
        encoded = self.columns[column].combine_chunks().dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def labels(self, column: int, what: str) -> tuple[list[str], np.ndarray]:
        """`distinct` for a column that names something in every row."""
        texts, codes = self.distinct(column)
        if "" in texts:
            row = int(np.argmax(codes == texts.index("")))
            raise self.error(row, f"the {what} has no name. Fill it in, or delete the row.")
        return [unprotected(text) for text in texts], codes

    def is_row_number(self, column: int) -> bool:
        """Whether this is the unnamed index that pandas and R write."""
        return not self.names[column] and pc.all(pc.utf8_is_digit(self.columns[column])).as_py()


def column_key(name: str) -> str:
    """A column's name without letter case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.casefold())


def unprotected(name: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking a name for a formula."""
    return re.sub(r"^'(?= *[=+\-@\t\r\n])", "", name)


def read_sheet(path: StrPath, *, header_required: bool = True) -> Sheet:
    """Title lines, comments, rules, empty rows, empty unnamed columns and repeats of the header are left out."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a table as CSV, TSV, aligned text, ARFF or Parquet.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over the limit of {MAX_BYTES >> 30} GiB. Leave out some rows or columns."
        )
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers", ".json", ".jsonl", ".gz", ".zip"):
        raise InputError(f"{path}: {suffix} files are not read. Save the table as CSV.")
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            if suffix == ".arff":
                return _collect(path, *_arff_rows(path, file))
            return _collect(path, *_text_rows(path, file, header_required))
    except UnicodeDecodeError:
        decode(path.read_bytes(), path)  # names the line
        raise


def _read_parquet(path: Path) -> Sheet:
    try:
        with pq.ParquetFile(path) as file:
            _check_cells(path, file.metadata.num_rows * file.metadata.num_columns)
            table = file.read()
        columns = [pc.fill_null(column.cast(pa.string()), "") for column in table.columns]
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} is not a Parquet table of numbers and text ({error}). Save it again."
        ) from None
    return _tidy(path, table.column_names, columns, np.arange(1, len(table) + 1), "row")


def _arff_rows(path: Path, file: Iterable[str]) -> tuple[list[str], Iterator[Row]]:
    number = 0

    def as_text() -> Iterator[str]:
        # Published files hold values that their own declarations forbid, so every attribute is read as text.
        nonlocal number
        for line in file:
            number += 1
            line = line.strip()
            if line.startswith("@"):
                line = re.sub(r"^(@\w+)\s+", r"\1 ", line)
                line = "@RELATION table" if line.lower().startswith("@relation") else line
                line = _ARFF_TYPE.sub(" STRING", line)
            yield line

    def fault(error: Exception) -> InputError:
        cause = {
            arff.BadDataFormat: "the row does not have one value for each @ATTRIBUTE",
            arff.BadAttributeName: "two attributes have this name",
        }.get(type(error), "expected @RELATION, @ATTRIBUTE lines, @DATA and then rows, as ARFF has them")
        return InputError(f"{path}, line {number}: {cause}. Correct the line.")

    def rows(data: Iterable[list[str | None]]) -> Iterator[Row]:
        try:
            for cells in data:
                yield number, ["" if cell is None else cell for cell in cells]
        except UnicodeDecodeError:
            raise
        except (arff.ArffException, ValueError) as error:
            raise fault(error) from None

    try:
        content = arff.load(as_text(), return_type=arff.DENSE_GEN)
    except UnicodeDecodeError:
        raise
    except (arff.ArffException, ValueError) as error:
        raise fault(error) from None
    return [name for name, _ in content["attributes"]], rows(content["data"])


def _text_rows(path: Path, file: Iterator[str], header_required: bool) -> tuple[list[str], Iterator[Row]]:
    sample = list(islice(file, _SAMPLE_LINES))
    separator = _separator([line for line in sample if line.strip() and not _RULE.fullmatch(line)])
    rows = _split(path, chain(sample, file), separator)
    top = list(islice((row for row in rows if not _is_filler(row[1])), _SAMPLE_LINES))
    place, header = _header([cells for _, cells in top])
    if header is None:
        raise InputError(
            f"{path} holds no table. It needs a row of column names and rows under it, with commas, "
            "semicolons, tabs or spaces between the columns."
        )
    if header_required and any(map(_is_number, header)) and header[0].strip() and not _names_problems(header):
        raise InputError(
            f"{path}, line {top[place][0]}: expected the columns' names, not numbers. "
            "Add a row of names above, or name the first column 'problem'."
        )
    return header, _fitting(path, chain(top[place + 1 :], rows), header, separator)


def _split(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == _ALIGNED:
        for number, line in enumerate(lines, 1):
            yield number, [a or b for a, b in _ALIGNED_CELL.findall(line)] if '"' in line else line.split()
        return
    if separator == _WIDELY_ALIGNED:
        yield from enumerate((re.split(r"\s{2,}|\t", line.strip()) for line in lines), 1)
        return
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {start}: {error}. Look for a quote that is never closed.") from None


def _separator(lines: list[str]) -> str:
    """The one that splits most lines into equally many cells."""

    def table(separator: str) -> list[list[str]]:
        try:
            rows = [cells for _, cells in _split(Path(), lines, separator) if len(cells) > 1]
        except InputError:  # a wide row is one overlong cell to the wrong separator
            return []
        width = _usual_width(rows)
        return [cells for cells in rows if len(cells) == width]

    best = max(_SEPARATORS, key=lambda separator: len(table(separator)))
    spaces = max((_ALIGNED, _WIDELY_ALIGNED), key=lambda separator: len(table(separator)))
    separated, aligned = table(best), table(spaces)
    if len(separated) < 2 <= len(aligned):
        return spaces
    # Spaces also stand in titles, in names and after separators, so they must set numbers apart to count.
    numeric = sum(any(map(_is_number, cells)) for cells in aligned)
    padding = any(cell.endswith(_SEPARATORS) for cells in aligned for cell in cells)
    return spaces if len(aligned) > len(separated) and 2 * numeric >= len(aligned) and not padding else best


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(cells) for cells in reversed(rows) if len(cells) > 1)
    return max(widths, key=widths.__getitem__, default=0)


def _header(rows: list[list[str]]) -> tuple[int, list[str] | None]:
    """The first row about as full as the table, unless a later one above the data names a problem column."""
    width = _usual_width(rows)
    used = len({place for cells in rows for place, cell in enumerate(cells[:width]) if cell.strip()})
    candidates = []
    for place, (cells, below) in enumerate(pairwise(rows)):
        commented = cells[0].startswith("#") and (cells[0] != "#" or len(cells) > width)
        if commented:
            cells = cells[1:] if cells[0] == "#" else [cells[0].lstrip("# "), *cells[1:]]
        numbers = any(map(_is_number, cells))
        over_data = len(below) >= width and any(map(_is_number, below)) and not below[0].startswith("#")
        if len(cells) == width - 1 > 1 and over_data and not numbers and not commented:
            cells = ["", *cells]  # R and pandas write nothing above their row names
        filled = sum(bool(cell.strip()) for cell in cells)
        named = _names_problems(cells) and filled > 1
        full = len(cells) >= width and filled >= max(2, used - 1)
        if (full or (named and over_data)) and (over_data or not commented):
            rank = 0 if named and over_data and not numbers else 1 if named else 3 if numbers else 2
            candidates.append((rank, place, cells))
            if over_data and (not numbers or len(candidates) > 5):
                break
    if not candidates:
        return 0, None
    rank, place, cells = min(candidates)
    # Without a known name, passing over a row with numbers might lose data.
    return (place, cells) if rank < 2 else candidates[0][1:]


def _names_problems(cells: list[str]) -> bool:
    return any(
        column_key(cell) in PROBLEM_COLUMNS for cell in cells[: 1 if any(map(_is_number, cells)) else None]
    )


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def _is_filler(cells: list[str]) -> bool:
    text = "".join(cells)
    return not text.strip() or _RULE.fullmatch(text) is not None


def _fitting(path: Path, rows: Iterable[Row], header: list[str], separator: str) -> Iterator[Row]:
    width = len(header)
    needed = max(place + 1 for place, name in enumerate(header) if name.strip())
    for row in rows:
        number, cells = row
        if len(cells) == width and cells[0][:1] not in "#-=+ ":
            if cells != header:
                yield row
        elif _is_filler(cells) or cells == header or re.match(r"#($|\s)", cells[0]):
            continue
        elif len(cells) >= needed and not "".join(cells[width:]).strip():
            yield number, [*cells, *[""] * width][:width]
        elif not cells[0].startswith("#"):
            cure = (
                "Write NA for an empty cell, and put quotes around a cell with a space in it."
                if separator in (_ALIGNED, _WIDELY_ALIGNED)
                else f"Complete or delete the row, and put quotes around a cell with {separator!r} in it."
            )
            shown = separator.join(cells)[:80]
            raise InputError(
                f"{path}, line {number}: expected {width} cells, not {len(cells)}, in {shown!r}. {cure}"
            )


def _collect(path: Path, names: list[str], rows: Iterator[Row]) -> Sheet:
    """Rows pass through in batches, so only Arrow's compact text is ever held whole."""
    width, numbers, batches = len(names), array("i"), []
    while True:
        # One flat list: keeping a list a row would set the garbage collector to work on millions of them.
        cells: list[str] = []
        for number, row in islice(rows, _BATCH_CELLS // width + 100):
            numbers.append(number)
            cells += row
        if not cells:
            break
        _check_cells(path, len(numbers) * width)
        batches.append([pa.array(cells[column::width], pa.string()) for column in range(width)])
    columns = [pa.chunked_array([pa.concat_arrays(parts)]) for parts in zip(*batches, strict=True)]
    return _tidy(path, names, columns, np.asarray(numbers), "line")


def _check_cells(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} is over the limit of {MAX_CELLS:,} cells. Leave out some rows or columns.")


def _tidy(
    path: Path, names: list[str], columns: list[pa.ChunkedArray], lines: np.ndarray, word: str
) -> Sheet:
    if not len(lines):
        raise InputError(f"{path} has column names and no rows. Give a table with rows in it.")
    kept = []
    for name, column in zip(names, columns, strict=True):
        name = re.sub(r"^(Unnamed: \d+|__index_level_\d+__)$", "", unprotected(name.strip()))
        column = pc.utf8_trim_whitespace(column)
        if name or pc.any(pc.not_equal(column, "")).as_py():
            kept.append((name, column))
    if twice := [name for name, count in Counter(name for name, _ in kept).items() if name and count > 1]:
        raise InputError(f"{path} has two columns named {twice[0]!r}. Rename or delete one.")
    return Sheet(path, tuple(name for name, _ in kept), tuple(column for _, column in kept), lines, word)
