"""How long jobs report without printing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Is told what is being done, how much of it is done, and how much there is."""


def silent(activity: str, done: int, total: int) -> None:
    """Ignore progress."""
