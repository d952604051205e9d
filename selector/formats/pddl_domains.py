"""Where a PDDL task's domain is. Commands ask too, and so this imports no reader."""

import re
from pathlib import Path


def domain_of(path: Path) -> Path | None:
    if ".pddl" not in path.name.lower():
        return None
    stem = re.sub(r"(?i)\.pddl(\.\w+)?$", "", path.name)
    # The last two are how the planning competitions name a domain for `p01-airport1.pddl`.
    first = stem.partition("-")[0]
    names = [
        name
        for x in ("domain", "DOMAIN", "Domain")
        for name in (f"{x}-{stem}", f"{stem}-{x}", x, f"{x}_{stem}", f"{first}-{x}")
    ]
    suffixes = path.name[len(stem) :], ".pddl", ".PDDL", ".pddl.gz", ".pddl.bz2", ".pddl.xz"
    return next(
        (x for name in names for end in suffixes if (x := path.with_name(name + end)).is_file()), None
    )
