"""RDDL instances: a group is one instance, and its family is its domain."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.common.sources import SkippedRow
from selector.core.contracts import Listing, Problems, suffixes_under
from selector.imaging.rddl_picture import FEATURES, StructureImage, describe
from selector.scenario.problem_set import Renderer
from selector.scenario.runs import Columns, Settings
from selector.search.rddl.catalog import family_of, instances_named

if TYPE_CHECKING:
    from selector.search.rddl.problem import RddlProblem

HARD_ACTIONS = 1000


class Instances(Problems):
    unit = "instance"
    suffixes = (".rddl",)
    feature_names: Sequence[str] = tuple(FEATURES)
    threshold_features: Sequence[str] = ("log_actions", "log_unguarded_actions")
    hard_meaning = f"with over {HARD_ACTIONS:,} actions in the initial state"

    def recognises(self, paths: Sequence[Any]) -> bool:
        named, suffixes = (
            [Path(path) for path in paths if isinstance(path, str | Path)],
            suffixes_under(paths),
        )
        by_name = any(path.suffix.lower() == ".rddl" or _names_instances(path) for path in named)
        has_maps = not suffixes.isdisjoint({".map", ".scen"})
        if by_name and has_maps:
            raise InputError("The data holds both maps and RDDL instances. Give one kind at a time.")
        return by_name or (".rddl" in suffixes and not has_maps)

    def read(self, paths: Sequence[Any], listing: Listing) -> tuple[list["RddlProblem"], list[SkippedRow]]:
        from selector.search.rddl.collection import read_problems

        if listing.generate is not None:
            raise InputError(
                "--generate draws problems on maps. For RDDL, run `selector data instances` first."
            )
        problems = [problem for problem in read_problems(paths) if listing.wanted(problem.name)]
        for problem in problems:
            _ = problem.structure  # a faulty file is refused before anything is run or stored
        return problems, []

    def restore(self, name: str, content: bytes) -> "RddlProblem":
        from selector.search.rddl.problem import RddlProblem

        return RddlProblem.from_bytes(name, content)

    def family(self, name: str) -> str:
        return family_of(name.partition("/")[0])

    def aliases(self, name: str) -> list[str]:
        """An instance is called DOMAIN/INSTANCE, and a competition's domain has a year that may be left out."""
        domain, slash, instance = name.partition("/")
        return [family_of(domain) + slash + instance, domain, family_of(domain)]

    def features(self, group: "RddlProblem") -> Columns:
        return dict(zip(FEATURES, describe(group.structure)[:, None], strict=True))

    def default_renderer(self, network: str) -> str:
        return StructureImage.name

    def renderer(self, settings: Settings) -> Renderer:
        if settings["name"] != StructureImage.name:
            raise InputError(
                f"RDDL instances have one renderer, {StructureImage.name}. Leave out --renderer."
            )
        check_range("The image size", settings.get("size"), 16, 256)
        return StructureImage(settings.get("size", StructureImage.size))

    def hard(self, groups: Sequence["RddlProblem"], *, stop: threading.Event | None) -> np.ndarray:
        return np.array([group.structure.log_actions > np.log10(HARD_ACTIONS + 0.5) for group in groups])


def _names_instances(path: Path) -> bool:
    try:
        return not path.exists() and bool(instances_named(path.parts[0]))
    except InputError:
        return False
