"""The unit of a table's times. Seconds are assumed only where nothing in it hints at another."""

import re

from selector.common.errors import InputError
from selector.tables import column_names as called
from selector.tables.hints import LEFT_OUT, Hints, option
from selector.tables.names import some
from selector.tables.numbers import MISSING
from selector.tables.results_layout import Layout
from selector.tables.run_statuses import SECONDS

ASK = "Give the times' unit, as in --unit s, --unit ms or, for hundredths of a second, --unit 0.01."
_WHICH_TIME = re.compile(
    r"in|to|total|user|sys|clock|taken|spent|used|solv.*|mean|avg|average|median|par\d*|score"
)
_RESCALED = re.compile(r"(log|ln|norm|rel|scaled).*|x?\d+|per")
_IN_PROSE = re.compile(r"(?:\bin |[(\[])(min|minutes|h|hours|days|ticks|us)\b|\b(\w+seconds|[mμn]s(?:ec)?)\b")


def unit_of(layout: Layout, hints: Hints) -> str | None:
    """Of run times, and None for qualities."""
    sheet, name = layout.sheet, layout.measure
    key, unit = called.time_key(name)
    if hints.maximize and (called.is_time(name) or hints.unit):
        raise InputError(f"{sheet.path}: {name!r} is a run time. Leave out --maximize.")
    if not (called.is_time(name) or hints.unit):
        if hints.maximize or hints.minimize or key in called.LOSSES:
            return None
        if key in called.QUALITIES or name.endswith((":max", ":min")) or not hints.cutoff:
            raise InputError(
                f"{sheet.path}: say what {repr(name) if name else 'each value'} is. For a run time, pass --cutoff "
                "with the time limit in seconds; for a quality, --maximize or --minimize."
            )
    _check_unit_columns(layout, hints)
    if not (hints.unit or layout.ours) and (word := _unexplained(layout) or (not unit and _remark(layout))):
        raise InputError(f"{sheet.path} speaks of {word!r}, so its values may not be seconds. {ASK}")
    return hints.unit or unit or "s"


def _unexplained(layout: Layout) -> str | None:
    """A word of the measure's name. Those before `time` say which time it is, and those after it may be a unit."""
    unit = called.time_key(layout.measure)[1]
    words = called.spaced(re.sub(r"(?i)\bpar\W*\d+", "par", layout.measure.removesuffix(":min"))).split()
    if unit == "min" and any("max" in called.spaced(name).split() for name in layout.fields):
        return unit
    start = next((n for n, word in enumerate(words) if word.endswith("time")), 0)
    known = (*called.TIMES, *called.VALUES, unit)
    for place, word in enumerate(words):
        plain = word in known or called.is_time(word) or _WHICH_TIME.fullmatch(word)
        if _RESCALED.fullmatch(word) or not (plain or place < start or unit not in (None, "m", "h", "min")):
            return word
    return None


def _remark(layout: Layout) -> str | None:
    """In a title, above the problems, or at the end of every solver's name."""
    prose = [*layout.sheet.skipped.values(), layout.sheet.names[layout.having("problem")[0]]]
    if found := _IN_PROSE.search(" ".join(prose).casefold()):
        return found[1] or found[2]
    ends = {re.sub(r"(?i)^.*?(\(.*|\[.*|(?<=time)[ _].*|)$", r"\1", name) for name in layout.solvers}
    return ends.pop() if len(ends) == 1 < len(layout.solvers) and not layout.measure else None


def _check_unit_columns(layout: Layout, hints: Hints) -> None:
    for column in layout.having(LEFT_OUT):
        name, texts = layout.sheet.title(column), layout.sheet.distinct(column)[0]
        words = {text.casefold() for text in texts[:1000]} - MISSING
        units = words <= set(SECONDS) or bool(re.fullmatch("(time)?units?", called.time_key(name)[0]))
        settled = name in hints.drop or (hints.unit and len(words) == 1)
        if units and not settled and any(SECONDS.get(word) != 1 for word in words):
            raise InputError(
                f"{layout.sheet.path}: {name!r} holds {some(texts)}, which may be units. Write each beside its "
                f"time, or pass --unit for all. Then pass {option('--drop', name)}."
            )
