"""Base classes whose optional members have defaults."""

import difflib
from typing import Any

from selector.common.errors import InputError


class Contract:
    """A misspelt override would leave the default in force without a word, so it is refused."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        contract = next(base for base in cls.__mro__ if Contract in base.__bases__)
        if cls is contract:
            return
        inherited = {name for base in cls.__mro__[1:] for name in vars(base)}
        defaults = [name for name in vars(contract) if name not in vars(cls) and not name.startswith("_")]
        for name in vars(cls):
            if name.startswith("_") or name in inherited:
                continue
            if meant := difflib.get_close_matches(name, defaults, 1, 0.8):
                raise InputError(
                    f"{cls.__name__}.{name} is no member of {contract.__name__}. Did you mean {meant[0]}? "
                    "If it is your own, start its name with an underscore."
                )
