"""Phrases and numbers as messages, tables and captions write them."""

import re
from pathlib import PureWindowsPath


def quantity(count: int, noun: str) -> str:
    """A count with its regular noun: "1 map", "1,200 maps"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from taking it for a formula."""
    return "'" * text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) + text


def figure(value: float, style: str = "") -> str:
    """`style` is a format, or at most a sign, to suit the digits to the size."""
    if style not in ("", "+"):
        return format(value, style)
    value = 0.0 if abs(value) < 1e-12 else value
    return format(
        value, style + (",.1f" if abs(value) >= 100 else ".3f" if abs(value) >= 1e-3 or not value else ".1e")
    )


def probability(value: float | None) -> str:
    return "" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"


def interval(bounds: tuple[float, float] | None, style: str = "") -> str:
    return "unknown" if bounds is None else " to ".join(figure(bound, style) for bound in bounds)


def unrooted(name: str) -> str:
    """A whole path is cut to its last part, so that it says nothing about its owner's disk."""
    return PureWindowsPath(name).name if re.match(r"(?:[A-Za-z]:|~|\.\.)?[/\\]", name) else name
