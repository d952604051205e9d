"""Short names for solvers, in tables and plots."""

from collections.abc import Iterable, Mapping, Sequence

from selector.common.errors import InputError


def short_names(solvers: Sequence[str], aliases: Mapping[str, str] | Iterable[str]) -> list[str]:
    """Each solver's name for people. An alias is SHORT=SOLVER or a dictionary's entry, in either order."""
    if isinstance(aliases, Mapping):
        aliases = [f"{short}={solver}" for short, solver in aliases.items()]
    names = dict(zip(solvers, solvers, strict=True))
    for text in [aliases] if isinstance(aliases, str) else aliases:
        cuts = [(text[:at].strip(), text[at + 1 :].strip()) for at, sign in enumerate(text) if sign == "="]
        pairs = [
            (short, solver)
            for short, solver in [*cuts, *(cut[::-1] for cut in cuts)]
            if short and solver in names
        ]
        if not pairs:
            raise InputError(f"--alias takes SHORT=SOLVER, and {text!r} names none of {', '.join(solvers)}.")
        names[pairs[0][1]] = pairs[0][0]
    if len(set(names.values())) < len(names):
        raise InputError("Two solvers would have the same alias. Give each its own.")
    return list(names.values())
