"""Writing generated RDDL instances."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from selector.common.errors import MAX_SEED, InputError, check_range
from selector.common.files import StrPath, claim_output, write_atomically
from selector.labels.loading import as_list
from selector.search.rddl.families import ACTIONS, FAMILIES, domain_text, instance_text

_MAX_INSTANCES = 100_000


def generate_instances(
    out: StrPath,
    *,
    families: Sequence[str] | None = None,
    count: int = 5,
    seed: int = 0,
    overwrite: bool = False,
    least_actions: int = ACTIONS[0],
    most_actions: int = ACTIONS[1],
) -> list[Path]:
    """Write a folder for each family, with `domain.rddl` and `count` instances. Returns the instances' paths."""
    names = list(dict.fromkeys(name.lower() for name in as_list(families or list(FAMILIES))))
    if unknown := set(names) - set(FAMILIES):
        raise InputError(f"Unknown family {min(unknown)!r}. Choose from {', '.join(FAMILIES)}.")
    check_range("--count", count, 1, _MAX_INSTANCES)
    check_range("--least-actions", least_actions, *ACTIONS)
    check_range("--most-actions", most_actions, least_actions, ACTIONS[1])
    check_range("--seed", seed, 0, MAX_SEED)
    domains = {Path(out, family, "domain.rddl"): domain_text(family) for family in names}
    instances = {
        Path(out, name, f"{name}-{seed}-{n}.rddl"): (name, n) for name in names for n in range(count)
    }
    # Another seed may add to a folder, whose domains are then there already.
    missing = [
        path for path, text in domains.items() if not path.is_file() or path.read_bytes() != text.encode()
    ]
    for path in (*missing, *instances):
        claim_output(path, overwrite=overwrite)
    for path in missing:
        write_atomically(path, domains[path])
    for path, (family, number) in instances.items():
        random = np.random.default_rng([seed, number, zlib.crc32(family.encode())])
        write_atomically(path, instance_text(family, path.stem, random, (least_actions, most_actions)))
    return list(instances)
