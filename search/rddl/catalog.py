"""The problems of rddlrepository by name. The MDPs of the 2011, 2014 and 2018 competitions come first."""

import difflib
import importlib.util
import os
import re
from functools import cache
from pathlib import Path

from selector.common.errors import InputError

YEARS = (2011, 2014, 2018)
# The 2014 competition reused these unchanged. Both names work; only the first is listed.
REPEATED_IN_2014 = ("CrossingTraffic", "Elevators", "SkillTeaching", "Traffic")


def _archive() -> Path:
    # Importing rddlrepository is avoided: its manager writes a manifest into site-packages.
    package = importlib.util.find_spec("rddlrepository")
    assert package and package.origin
    return Path(package.origin).parent / "archive"


@cache
def _folders() -> dict[str, Path]:
    return {
        f"{folder.name}-{year}": folder / "MDP" if year < 2018 else folder
        for year in YEARS
        for folder in sorted((_archive() / "competitions" / f"IPPC{year}").glob("[A-Z]*"))
    }


@cache
def other_problems() -> dict[str, Path]:
    """The folders of the rest, as NAME_CONTEXT. The repository has no context where this says `standalone`."""
    found = {}
    for file in sorted(_archive().rglob("domain.rddl")):
        described = file.with_name("__init__.py")
        if described.is_file() and file.parent not in _folders().values():
            info = dict(
                re.findall(r"""['"](name|context)['"]\s*:\s*['"]([\w-]*)""", described.read_text("utf-8"))
            )
            found[f"{info['name']}_{info['context'] or 'standalone'}"] = file.parent
    return found


def _instances(domain: str) -> dict[int, Path]:
    files = (_folders().get(domain) or other_problems()[domain]).rglob("instance*.rddl")
    return dict(sorted((int(file.stem.removeprefix("instance")), file) for file in files))


def competition_instances() -> list[tuple[str, int]]:
    """Every (domain, instance number), such as ("SysAdmin-2011", 1)."""
    repeated = {f"{name}-2014" for name in REPEATED_IN_2014}
    return [(name, number) for name in _folders() if name not in repeated for number in _instances(name)]


def _plain(name: str) -> str:
    return re.sub(r"(?<!po)mdp|ipp?c|_ctm|[^a-z0-9]", "", name.lower())


def domain_named(typed: str) -> str:
    names = {_plain(name): name for name in _folders()}
    found = [name for plain, name in names.items() if _plain(typed) in (plain, plain[:-4])]
    if len(found) == 1 or (found and found[0][:-5] in REPEATED_IN_2014):
        return found[0]
    others = {name: (_plain(name), _plain(name.rpartition("_")[0])) for name in other_problems()}
    found = found or [name for name, spellings in others.items() if _plain(typed) in spellings]
    found = [
        name for name in found if name.endswith("_standalone")
    ] or found  # its whole name in the repository
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{typed} names several domains: write {' or '.join(found)}")
    names = {short: name for name, (_, short) in others.items()} | names
    close = [names[plain] for plain in difflib.get_close_matches(_plain(typed), names, n=2)]
    cure = (
        f"Did you mean {' or '.join(close)}?" if close else f"The competitions' are {', '.join(_folders())}"
    )
    raise InputError(f"{typed} is neither a file nor a domain of rddlrepository. {cure}")


@cache
def family_of(domain: str) -> str:
    """A competition domain's name without its year, however it is spelled, as in `sysadmin_mdp`; or else `domain`."""
    stems = {name: name.rpartition("-")[0] for name in _folders()}
    return next(
        (stem for name, stem in stems.items() if _plain(domain) in (_plain(name), _plain(stem))), domain
    )


def instances_named(typed: str) -> list[tuple[str, int]]:
    """`competitions`, a domain such as `SysAdmin`, or some of its instances: `SysAdmin/3`, `SysAdmin/3-7`."""
    if typed.lower() == "competitions":
        return competition_instances()
    domain, _, numbers = typed.partition("/")
    name = domain_named(domain)
    known = _instances(name)
    first, last = min(known), max(known)
    match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", numbers or f"{first}-{last}")
    if not match or not first <= int(match[1]) <= int(match[2] or match[1]) <= last:
        raise InputError(f"{_range_of(name)}. Write {name}/{first} or {name}/{first}-{last}, not {typed}")
    return [(name, number) for number in known if int(match[1]) <= number <= int(match[2] or match[1])]


def _range_of(domain: str) -> str:
    first, last = min(_instances(domain)), max(_instances(domain))
    return f"{domain} has {f'instances {first} to {last}' if first < last else f'only the instance {first}'}"


def locate(domain: str | os.PathLike[str], instance: str | int | os.PathLike[str]) -> tuple[Path, Path]:
    """The domain and instance files for two paths, or for a domain's name and a number."""
    domain_file, instance_file = Path(domain).expanduser(), Path(str(instance)).expanduser()
    if domain_file.is_file():
        if not instance_file.is_file():
            raise InputError(f"{instance}: no such file. Give the path of an instance of {domain}")
        return domain_file, instance_file
    if domain_file.suffix.lower() == ".rddl":
        raise InputError(f"{domain}: no such file")
    name = domain_named(str(domain))
    instances = _instances(name)
    if str(instance).isdecimal() and int(str(instance)) in instances:
        found = instances[int(str(instance))]
        return found.with_name("domain.rddl"), found
    if instance_file.is_file():
        return instances[min(instances)].with_name("domain.rddl"), instance_file
    raise InputError(f"{_range_of(name)}, and {instance} is not a file either")
