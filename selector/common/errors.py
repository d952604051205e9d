"""Users' mistakes, and how messages name an option or a missing package."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

MAX_SEED = 2**32 - 1
_LEFT_OUT_OF_LIGHT = ("torch", "torchvision", "lightning")


class InputError(ValueError):
    """Bad input. The message names the file, the line and the cure, and is shown without a traceback."""


def check_range(name: str, value: float | None, low: float, high: float = float("inf")) -> None:
    """None stands for an option that was left out."""
    if value is not None and not low <= value <= high:
        limits = f"at least {low:,}" if high == float("inf") else f"{low:,} to {high:,}"
        raise InputError(f"{name} must be {limits}, not {value}.")


class DamagedFile(InputError):
    """A part of a label folder that labelling again can rebuild."""


class Interruption(InputError):
    """Work was cut short from outside, and what is done stays."""


class NeedsConsent(InputError):
    """Nothing was done. Once the user has read `question` and said yes, `agree` lets the same call go through."""

    def __init__(self, question: str, cure: str, agree: Callable[[], None]) -> None:
        super().__init__(f"{question}\n{cure}")
        self.question, self.agree = question, agree


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def check_seed(seed: int | None) -> None:
    check_range("--seed", seed, 0, MAX_SEED)


@contextmanager
def needing_torch(purpose: str) -> Iterator[None]:
    """On a light install, says what to add."""
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in _LEFT_OUT_OF_LIGHT:
            raise
        raise InputError(
            f"{purpose} needs {error.name}, which a light install leaves out. "
            f"Add it with: pip install {' '.join(_LEFT_OUT_OF_LIGHT)}"
        ) from None
