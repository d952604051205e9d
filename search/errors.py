"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """Bad input. The message names the file, the line and the cure, and is shown without a traceback."""


def check_range(name: str, value: float | None, low: float, high: float = float("inf")) -> None:
    """None stands for an option that was left out."""
    if value is not None and not low <= value <= high:
        limits = f"at least {low:,}" if high == float("inf") else f"{low:,} to {high:,}"
        raise InputError(f"{name} must be {limits}, not {value}.")
