"""The ingredients of the search, and the presets that combine them."""

from dataclasses import dataclass, replace
from typing import Any

from selector.common.errors import InputError

DEFAULT_SECONDS = 0.1
MAX_LISTED = 250_000

# Kernels know a choice by its position. An ingredient's sub-package has a registry in the same order; the
# names are repeated here so that checking an option loads no compiler.
CHOICES = {
    "actions": ("flattened", "factored"),
    "tree": ("auto", "grounded", "dynamic"),
    "variables": ("finite-domain", "binary"),
    "selection": ("ucb1", "breadth-first"),
    "outcomes": ("plain", "unsolved"),
    "luck": ("fresh", "shared"),
    "backup": ("monte-carlo", "max-monte-carlo", "partial-bellman", "anchored-bellman"),
    "initializer": ("expand", "single-child"),
    "heuristic": (
        "uniform",
        "random-walk",
        "minimal-lookahead",
        "ids",
        "mean-field",
        "frugal-mean-field",
        "auto",
    ),
    "recommendation": ("best-value", "most-visited"),
}
UNIFORM, RANDOM_WALK, MINIMAL_LOOKAHEAD, IDS, MEAN_FIELD = range(5)
MONTE_CARLO, MAX_MONTE_CARLO, PARTIAL_BELLMAN = range(3)

RANGES = {
    "heuristic_weight": (0, 10**6),
    "exploration": (0, 10**6),
    "initial_visits": (1, 1000),
    "new_nodes": (1, 10**6),
    "depth": (1, 10**6),
    "first_depth": (1, 10**6),
    "ids_evaluations": (1, 10**7),
    "most_listed": (1, MAX_LISTED),
    "memory": (1, 16_000),
}


def canonical_name(option: str, typed: str, choices: Any) -> str:
    """The choice that was meant, whatever the letter case."""
    name = typed.strip().lower().replace("_", "-")
    if name not in choices:
        raise InputError(f"unknown {option} {typed!r}: choose from {', '.join(choices)}")
    return name


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are UCT*. docs/planning/planning.md describes every field."""

    actions: str = "flattened"
    tree: str = "auto"
    variables: str = "finite-domain"
    selection: str = "ucb1"
    outcomes: str = "unsolved"
    backup: str = "partial-bellman"
    initializer: str = "expand"
    heuristic: str = "auto"  # IDS, or mean-field on an instance with many actions
    recommendation: str = "best-value"
    heuristic_weight: float = 0.5
    initial_visits: int = 1
    new_nodes: int | None = 1  # in a trial; None goes on to the depth limit
    depth: int | None = None  # None looks to the horizon
    ids_evaluations: int | None = None  # for one state; None suits the model's size
    memory: int = 1024  # MB
    first_depth: int | None = None  # is doubled whenever the search solves it; None starts at `depth`
    luck: str = "fresh"
    exploration: float = 1.0
    most_listed: int | None = None  # a state with more actions gets the dynamic tree, in either form

    def __post_init__(self) -> None:
        for option, choices in CHOICES.items():
            object.__setattr__(self, option, canonical_name(option, getattr(self, option), choices))
        for option, (least, most) in RANGES.items():
            value = getattr(self, option)
            if value is not None and not least <= value <= most:
                raise InputError(f"{option.replace('_', ' ')} must be from {least} to {most:,}, not {value}")
        if self.most_listed is not None and self.tree != "auto":
            raise InputError("--most-listed says where the tree turns dynamic. Leave out either it or --tree")

    def position(self, option: str) -> int:
        return CHOICES[option].index(getattr(self, option))


_GUIDED = Settings(heuristic="frugal-mean-field", luck="shared", exploration=0.2)
PRESETS = {
    "uct-star": Settings(),
    "uct": Settings(
        outcomes="plain", backup="monte-carlo", heuristic_weight=1, initial_visits=5, new_nodes=None, depth=15
    ),
    "guided": _GUIDED,
    "near": replace(_GUIDED, heuristic_weight=1, first_depth=6),
    "anchored": replace(_GUIDED, heuristic_weight=1, backup="anchored-bellman", initial_visits=20),
}


def preset(name: str, **changes: Any) -> Settings:
    unknown = changes.keys() - CHOICES.keys() - RANGES.keys()
    if unknown:
        raise InputError(f"unknown option {min(unknown)}: choose from {', '.join([*CHOICES, *RANGES])}")
    return replace(PRESETS[canonical_name("preset", name.replace("*", "-star"), PRESETS)], **changes)
