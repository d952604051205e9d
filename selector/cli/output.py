"""Results go to standard output, and everything else to standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from selector.common.wording import quantity

_SECONDS_BETWEEN_LOG_LINES = 30


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def note(text: str) -> None:
    print(text, file=sys.stderr)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Numbers first and the name last, so that a long name is never cut or wrapped."""
    lines = [header, *rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header) - 1)]
    print(f"\n{title}")
    for line in lines:
        print(
            "  ".join(["", *(cell.rjust(width) for cell, width in zip(line, widths, strict=False)), line[-1]])
        )


def print_blocks(blocks: Iterable[Any]) -> None:
    """A report's tables and paragraphs."""
    for block in blocks:
        if hasattr(block, "rows"):
            header, *rows = ([*row[1:], row[0]] for row in (block.header, *block.rows))
            print_table(block.title, header, rows)
        else:
            print(block.text)


@contextmanager
def short_names(kind: str, solvers: Iterable[str]) -> Iterator[Mapping[str, str]]:
    """For the tables printed inside. Below them go the spellings that no command could give."""
    from selector.core.registry import kind_named

    known = kind_named(kind).solvers
    names = known.short_names(list(dict.fromkeys(solvers)))
    yield names
    shortened = {full: short for full, short in names.items() if short != full}
    outlined = {full: short for full, short in shortened.items() if known.spelled_out(short) == short}
    if outlined:
        print_table("In full", ("name", "spelling"), ((short, full) for full, short in outlined.items()))
    if len(outlined) < len(shortened) and kind == "grid":
        note("`selector agents NAME` spells out a short name.")


def counted(result: Any) -> str:
    """What a labelling, a training or an evaluation was about."""
    from selector.core.registry import kind_named

    groups = quantity(result.maps, kind_named(result.kind).problems.unit)
    return groups if result.problems == result.maps else f"{quantity(result.problems, 'problem')} on {groups}"


def report_skipped(skipped: Sequence[Any], *, each: bool) -> None:
    from selector.common.sources import count_causes

    if each:
        for row in skipped:
            note(f"{row.file}, line {row.line}: {row.cause}")
    if skipped:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in count_causes(skipped).items())
        hint = "" if each else " --list-skipped says where."
        note(f"Skipped {quantity(len(skipped), 'row')}: {causes}.{hint}")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal; in a log file, a line now and then."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, shown, logged = bar.add_task("Reading", total=None), "", time.monotonic()

        def update(activity: str, done: int, total: int) -> None:
            nonlocal shown, logged
            if activity != shown:
                bar.reset(task, description=(shown := activity), total=total, completed=done)
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and time.monotonic() > logged + _SECONDS_BETWEEN_LOG_LINES:
                note(f"{activity}: {done:,} of {total:,}")
                logged = time.monotonic()

        yield update
