"""Which stored commands may run: those that this user typed, or was shown and agreed to.

The record is in the user's settings folder, so nothing that a file holds can vouch for it. A label folder's
`origin` is a random name, which keeps what was agreed for one folder from holding for all.
"""

import secrets
from collections.abc import Iterable, Mapping
from functools import partial

from selector.common import user_records
from selector.common.errors import NeedsConsent
from selector.programs.run_settings import commands_of, merged, without_commands
from selector.scenario.runs import Settings

_SECTION = "trusted"


def require_trust(commands: Mapping[str, str], settings: Settings, given: Settings) -> None:
    known = _known(settings, given, commands.values()) if commands else set()
    if foreign := {name: text for name, text in commands.items() if text not in known}:
        listed = "".join(f"\n  {_visible(name)}: {_visible(text)}" for name, text in foreign.items())
        raise NeedsConsent(
            f"These commands come from a model or a label folder, and you have not agreed to them:{listed}",
            "Nothing was run. If you trust them, add --trust; or give your own in their place.",
            partial(_record, settings.get("origin"), foreign.values()),
        )


def claimed(settings: Settings, given: Settings) -> dict[str, object]:
    """For a label folder that is being written: what was typed or agreed to now holds for its `origin`."""
    origin = settings.get("origin") or secrets.token_hex(16)
    _record(origin, _known(settings, given, commands_of(settings).values()))
    return {**settings, "origin": origin}


def _known(settings: Settings, given: Settings, texts: Iterable[str]) -> set[str]:
    # With every stored command withheld, those that remain were typed.
    blank = without_commands(settings)
    typed = set(commands_of(merged(given, blank)).values())
    return typed | {x for x in texts if user_records.read(_SECTION, [settings.get("origin"), x])}


def _record(origin: object, texts: Iterable[str]) -> None:
    for text in texts:
        user_records.write(_SECTION, [origin, text], True)


def _visible(text: str) -> str:
    """Control characters could hide a part of the command from its reader."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text)
