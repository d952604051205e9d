"""A report as headings, paragraphs, tables and pictures, written in the format that its file's name asks for."""

import base64
import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selector.common.errors import InputError
from selector.common.files import StrPath, claim_output, write_atomically
from selector.common.wording import spreadsheet_text


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""  # verdict, warning, or empty


@dataclass(frozen=True)
class Table:
    """The first column holds names, and the others numbers. `marked` are the names of the rows to stress."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: Sequence[str] = ()


@dataclass(frozen=True)
class Gallery:
    """Only HTML has pictures, so they are drawn on demand: captions with matplotlib figures."""

    title: str
    draw: Callable[[], Iterator[tuple[str, Any]]]


Block = Paragraph | Table | Gallery


def claim_report(path: StrPath, *, overwrite: bool) -> Path:
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: a report's name must end in .html, .tex, .md or .csv.")
    return claim_output(path, overwrite=overwrite)


def write_document(path: Path, title: str, blocks: Sequence[Block]) -> None:
    write_atomically(path, _WRITERS[path.suffix.lower()](title, blocks))


def _html(title: str, blocks: Sequence[Block]) -> str:
    import jinja2

    from selector.imaging.figures import as_png

    loader = jinja2.PackageLoader("selector.evaluation", "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["embedded"] = lambda figure: (
        f"data:image/png;base64,{base64.b64encode(as_png(figure)).decode()}"
    )
    return environment.get_template("report.html").render(title=title, blocks=blocks)


def _markdown(title: str, blocks: Sequence[Block]) -> str:
    def text(plain: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|#$~&])", r"\\\1", " ".join(plain.split()))

    parts = [f"# {text(title)}"]
    for block in blocks:
        if isinstance(block, Paragraph):
            parts.append(text(block.text))
        elif isinstance(block, Table):
            rows = (
                [f"**{text(x)}**" if x and row[0] in block.marked else text(x) for x in row]
                for row in block.rows
            )
            lines = [list(map(text, block.header)), ["---", *["---:"] * (len(block.header) - 1)], *rows]
            parts += [f"## {text(block.title)}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    return "\n\n".join(parts) + "\n"


_LATEX = {char: f"\\{char}" for char in "#$%&_{}"} | {"[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


def _latex(title: str, blocks: Sequence[Block]) -> str:
    """A fragment for \\input, which needs the package booktabs."""

    def text(plain: str) -> str:
        return " ".join(plain.split()).translate(str.maketrans(_LATEX))

    def line(cells: Sequence[str], bold: bool = False) -> str:
        return " & ".join(rf"\textbf{{{text(x)}}}" if bold and x else text(x) for x in cells) + r" \\"

    parts = [rf"% {text(title)}. Needs \usepackage{{booktabs}}."]
    for block in blocks:
        if isinstance(block, Paragraph):
            parts.append(text(block.text))
        elif isinstance(block, Table):
            lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{text(block.title)}}}"]
            lines += [
                rf"\begin{{tabular}}{{l{'r' * (len(block.header) - 1)}}}",
                r"\toprule",
                line(block.header),
            ]
            lines += [r"\midrule", *(line(row, row[0] in block.marked) for row in block.rows), r"\bottomrule"]
            parts.append("\n".join([*lines, r"\end{tabular}", r"\end{table}"]))
    return "\n\n".join(parts) + "\n"


def _csv(title: str, blocks: Sequence[Block]) -> str:
    """All tables as one, with a column that says which a row is from. An interval takes two columns."""
    rows = []
    for table in (block for block in blocks if isinstance(block, Table)):
        for name, *cells in table.rows:
            row, last = {"table": spreadsheet_text(table.title), "name": spreadsheet_text(name)}, ""
            for column, cell in zip(map(spreadsheet_text, table.header[1:]), cells, strict=True):
                numbers = cell.replace(",", "").replace("+", "").replace("unknown", "").split(" to ")
                ends = (f"{last} low", f"{last} high") if column.endswith("interval") else (last := column,)
                row |= dict(zip(ends, numbers, strict=False))
            rows.append(row)
    writer = csv.DictWriter(stream := io.StringIO(), list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return "\ufeff" + stream.getvalue()  # the byte order mark tells spreadsheets that accents are UTF-8


_WRITERS = {"": _html, ".html": _html, ".htm": _html, ".md": _markdown, ".tex": _latex, ".csv": _csv}
