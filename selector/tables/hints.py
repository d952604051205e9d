"""What the user says of a table, to settle what it leaves in doubt."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from selector.common.errors import InputError

ROLES = (
    *("problem", "solver", "group", "repetition", "measure"),
    *("status", "solved", "failed", "exit-code", "expected"),
)
LEFT_OUT, KEPT_ASIDE = "left out", "kept aside"
MEANINGS = ("ok", "failed", "crash", "not-applicable", "timeout", "memout", "wrong", "not-run")
"""Where a run's cells disagree, the later one holds."""


@dataclass(frozen=True)
class Hints:
    """The options of `import_results` that are about reading."""

    cutoff: float | None = None
    maximize: bool = False
    minimize: bool = False
    measure: str | None = None
    unit: str | None = None
    decimal: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    means: Mapping[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.maximize and self.minimize:
            raise InputError("Pass --maximize or --minimize, not both.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not {self.decimal!r}.")
        for flag, given, allowed in (("--column", self.columns, ROLES), ("--means", self.means, MEANINGS)):
            if wrong := [f"{name}={value}" for name, value in given.items() if value not in allowed]:
                raise InputError(f"{flag} {wrong[0]}: after '=' comes one of {', '.join(allowed)}.")


def assignments(flag: str, given: Mapping | Iterable[str] | None) -> dict[str, str]:
    """From a mapping, or from texts such as `name=value`."""
    if isinstance(given, Mapping):
        given = [f"{name}={value}" for name, value in given.items()]
    texts = [given] if isinstance(given, str) else list(given or ())
    if bare := [text for text in texts if "=" not in text]:
        raise InputError(f"{flag} takes NAME=VALUE, not {bare[0]!r}.")
    return {
        name.strip(): value.strip().lower() for name, _, value in (text.rpartition("=") for text in texts)
    }


def option(flag: str, name: str, value: str = "") -> str:
    """As it is typed."""
    return f"{flag} {shlex.quote(f'{name}={value}' if value else name)}"


def keep_or_drop(name: str, noun: str) -> str:
    return f"Pass {option('--keep', name)} if it is a {noun}, or else {option('--drop', name)}."
