"""From the paths and competition names that a user gives to instances with their domains."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sources import Source, find_sources, name_key
from selector.search.rddl.catalog import instances_named, locate
from selector.search.rddl.parsing import read_text
from selector.search.rddl.problem import RddlProblem, problem_in, without_comments


def read_problems(paths: Sequence[StrPath]) -> list[RddlProblem]:
    """Sorted by name. Nothing is parsed yet."""
    files = [path for path in paths if Path(path).exists() or Path(path).suffix]
    found = list(_in_files(files))
    for typed in (Path(path).as_posix() for path in paths if path not in files):
        for domain, number in instances_named(typed):
            found.append(problem_in(f"{domain}/{number}", *map(Source, locate(domain, number))))
    if not found:
        raise InputError(f"No RDDL instance in {', '.join(map(str, paths))}. Add instance files.")
    named: dict[str, RddlProblem] = {}
    for problem in found:
        if (first := named.setdefault(name_key(problem.name), problem)).fingerprint != problem.fingerprint:
            raise InputError(
                f"{first.origins[1]} and {problem.origins[1]} are both called {problem.name}. Rename one file."
            )
    return sorted(named.values(), key=lambda problem: problem.name)


def _in_files(paths: Sequence[StrPath]) -> Iterator[RddlProblem]:
    """An instance's domain is the one of that name in its own file, among the paths, or beside it."""

    @cache
    def code(source: Source) -> str:
        return without_comments(read_text(source))

    def defining(domain: str, sources: list[Source]) -> list[Source]:
        return [source for source in sources if domain in defined(source)]

    @cache
    def defined(source: Source) -> list[str]:
        return re.findall(r"\bdomain\s+([\w-]+)\s*\{", code(source))

    given = [source for source in find_sources(paths) if source.suffix == ".rddl"]
    for source in given:
        if not re.search(r"\binstance\s+[\w-]+\s*\{", code(source)):
            if not defined(source):
                raise InputError(
                    f"{source} holds neither a domain nor an instance. Save it as RDDL in UTF-8."
                )
            continue
        if not (wanted := re.search(r"\bdomain\s*=\s*([\w-]+)", code(source))):
            raise InputError(f"{source} names no domain. Add `domain = NAME;` to the instance.")
        candidates = defining(wanted[1], [source]) or defining(wanted[1], given)
        if len(candidates) != 1:
            beside = [other for other in candidates if _folder(other) == _folder(source)]
            candidates = beside or candidates or defining(wanted[1], _files_beside(source))
        if not candidates:
            raise InputError(f"{source}: no file defines its domain {wanted[1]}. Add the domain's file.")
        if len({"".join(code(candidate).split()) for candidate in candidates}) > 1:
            raise InputError(
                f"{source}: {' and '.join(map(str, candidates))} define {wanted[1]} differently. "
                "Give this instance with one of them."
            )
        yield problem_in(f"{wanted[1]}/{source.stem}", candidates[0], source)


def _folder(source: Source) -> Path:
    return (source.path / (source.member or "")).parent


def _files_beside(source: Source) -> list[Source]:
    return [
        Source(path) for path in sorted(source.path.parent.glob("[!.]*.[rR][dD][dD][lL]")) if path.is_file()
    ]
