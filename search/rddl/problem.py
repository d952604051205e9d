"""An instance with its domain, kept as text so that it can be stored and sent to other machines."""

import copy
import hashlib
import io
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sources import Source
from selector.search.rddl.catalog import locate
from selector.search.rddl.grounding import ground
from selector.search.rddl.model import Mdp
from selector.search.rddl.parsing import ParsedFile, parse, read_text
from selector.search.rddl.structure import Structure, structure_of


@dataclass(frozen=True)
class RddlProblem:
    """A group of one problem. `name` is `DOMAIN/INSTANCE`, and `origins` name the two texts in messages."""

    name: str
    texts: tuple[str, str]
    origins: tuple[str, str] = field(compare=False)
    loaded: Mdp | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return 1

    @cached_property
    def fingerprint(self) -> str:
        """Comments and layout don't count."""
        words = "".join(without_comments(text) for text in self.texts).split()
        return hashlib.sha256("".join(words).encode()).hexdigest()[:16]

    def model(self) -> Mdp:
        """Ground anew, unless `with_model` kept one: compiling adds to a model, so threads can't share it."""
        if self.loaded:
            return self.loaded
        files = list(zip(self.texts, self.origins, strict=True))
        sources = {file: parse(*file) for file in dict.fromkeys(files)}
        return ground(*(sources[file] for file in files))

    def with_model(self) -> "RddlProblem":
        return replace(self, loaded=self.model())

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.model())

    def take(self, rows: np.ndarray | slice) -> "RddlProblem":
        return self

    def columns(self) -> dict[str, np.ndarray]:
        return {}

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        domain, instance = (np.frombuffer(text.encode(), np.uint8) for text in self.texts)
        np.savez(stream, domain=domain, instance=instance)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, name: str, content: bytes) -> "RddlProblem":
        arrays = np.load(io.BytesIO(content))
        domain, instance = (arrays[key].tobytes().decode() for key in ("domain", "instance"))
        return cls(name, (domain, instance), (f"the domain of {name}", name))


def without_comments(text: str) -> str:
    return re.sub(r"//.*", "", text)


def problem_in(name: str, domain: Source, instance: Source) -> RddlProblem:
    return RddlProblem(name, (read_text(domain), read_text(instance)), (str(domain), str(instance)))


def read_problem(domain: StrPath, instance: StrPath | int) -> RddlProblem:
    """Two RDDL files, or a competition domain's name and an instance number."""
    files = [Source(path) for path in locate(domain, instance)]
    return problem_in("/".join(file.stem for file in files), *files)


def instance_name(domain: StrPath, instance: StrPath | int) -> str:
    """The name inside the file, by which a server knows the instance."""
    file = Source(locate(domain, instance)[1])
    names = re.findall(r"\binstance\s+([\w-]+)\s*\{", without_comments(read_text(file)))
    if len(names) != 1:
        raise InputError(f"{file} holds {len(names)} instances. Give the name of the server's instance alone")
    return names[0]


def problem_in_task(text: str, instance: str, origin: str) -> RddlProblem:
    """From one text that may hold other instances too."""
    source = parse(text, origin)
    return RddlProblem(
        instance, (text, text), (origin, origin), ground(source, source.with_instance(instance))
    )


def problem_in_tree(rddl: Any, horizon: int) -> RddlProblem:
    """From the syntax tree that pyRDDLGym keeps, which knows no files or lines."""
    instance = copy.copy(rddl.instance)
    instance.horizon, instance.non_fluents = horizon, rddl.non_fluents.name
    instance.domain = rddl.domain.name  # pyRDDLGym lets the two differ
    blocks = {"domain": rddl.domain, "non_fluents": rddl.non_fluents, "instance": instance}
    source = ParsedFile(instance.name, {kind: {block.name: block} for kind, block in blocks.items()}, [])
    name = f"{rddl.domain.name}/{instance.name}"
    return RddlProblem(name, (name, ""), (source.path, source.path), ground(source, source))


def load(domain: StrPath, instance: StrPath | int) -> Mdp:
    return read_problem(domain, instance).model()
