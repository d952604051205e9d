"""What solvers are called in tables and plots: a user's aliases, and the key to short names."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from selector.common.errors import InputError
from selector.core.kind import Kind
from selector.evaluation.documents import Paragraph


def aliased(
    solvers: Sequence[str], aliases: Mapping[str, str] | Iterable[str], spelled_out: Callable[[str], str]
) -> list[str]:
    """Each solver's alias, or else its name. An alias is SHORT=SOLVER or a dictionary's entry, in either order."""
    if isinstance(aliases, Mapping):
        aliases = [f"{short}={solver}" for short, solver in aliases.items()]
    names = dict(zip(solvers, solvers, strict=True))
    for text in [aliases] if isinstance(aliases, str) else aliases:
        cuts = [(text[:at].strip(), text[at + 1 :].strip()) for at, sign in enumerate(text) if sign == "="]
        cuts += [cut[::-1] for cut in cuts]
        pairs = [
            (short, solver)
            for short, solver in [*cuts, *((short, spelled_out(solver)) for short, solver in cuts)]
            if short and solver in names
        ]
        if not pairs:
            raise InputError(f"--alias takes SHORT=SOLVER, and {text!r} names none of {', '.join(solvers)}.")
        names[pairs[0][1]] = pairs[0][0]
    if len(set(names.values())) < len(names):
        raise InputError("Two solvers would have the same alias. Give each its own.")
    return list(names.values())


def names_in_report(kind: Kind, solvers: Sequence[str], path: Path | None) -> Mapping[str, str]:
    """A CSV file is read by programs, and has no room for a key."""
    if path is not None and path.suffix.lower() == ".csv":
        return {solver: solver for solver in solvers}
    return kind.solvers.short_names(solvers)


def key_to(names: Mapping[str, str]) -> Iterator[Paragraph]:
    return (Paragraph(f"{short} is {full}.") for full, short in names.items() if short != full)
