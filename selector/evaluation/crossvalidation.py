"""Setting our recipes beside the usual rivals, on problems that none of them was fitted to."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range, check_seed
from selector.common.files import StrPath
from selector.common.progress import Progress, silent
from selector.common.wording import quantity
from selector.core.abilities import Folded, per_problem
from selector.core.named_measures import MeasureLike
from selector.core.portfolio import SolversLike
from selector.core.problem_set import Description
from selector.evaluation import ranking, side_by_side
from selector.evaluation.aliases import short_names
from selector.evaluation.contest import Contest, Fold, Scored
from selector.evaluation.ranking import FIXED, LEARNED_SINGLE, ORACLE, SINGLE, Contribution, Method
from selector.labels.folds import DEFAULT_FOLDS, drawn_folds
from selector.labels.label_set import Labelled, read_labels
from selector.models.learners import chosen_recipe, default_recipe, recipe_settings
from selector.training.recipes.baselines import BASELINES


@dataclass(frozen=True)
class CrossValidation:
    """`problems` counts those that were scored, and `setting` says how they were kept from training.

    `values` holds each method's value on each of them, in the labels' order.
    """

    kind: str
    measure: str
    maximize: bool
    problems: int
    folds: int
    setting: str
    single_best: str
    methods: dict[str, Method]
    solvers: dict[str, Contribution]
    aliases: dict[str, str]
    worth_it: bool
    verdict: str
    values: dict[str, np.ndarray] = field(repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        """The fields of `compare --json`."""
        return {name: x for name, x in asdict(replace(self, values={})).items() if name != "values"}


def compare(
    labels: StrPath | Sequence[StrPath],
    *,
    folds: int | None = None,
    split: StrPath | None = None,
    recipes: Any = (),
    baselines: Iterable[str] = tuple(BASELINES),
    agents: SolversLike = (),
    measure: MeasureLike | None = None,
    aliases: Mapping[str, str] | Iterable[str] = (),
    report: StrPath | None = None,
    cactus: StrPath | None = None,
    scatter: StrPath | None = None,
    overwrite: bool = False,
    seed: int = 0,
    progress: Progress = silent,
    **settings: Any,
) -> CrossValidation:
    """Cross-validate by the labels' own folds or by group; or with `split` alone, train and then score its test part.

    `recipes` are names or a user's own, as in `train`, and `settings` go to each of them.
    """
    check_range("--folds", folds, 2)
    check_seed(seed)
    outputs = side_by_side.claim(report, cactus, scatter, overwrite=overwrite)
    labelled = read_labels(labels, split=split, agents=agents, measure=measure)
    if len(labelled.solvers) < 2:
        raise InputError("There is nothing to compare with one solver. Label two or more.")
    names = short_names(labelled.solvers, aliases)
    if split is not None and folds is None:
        parts, setting = _held_out(labelled, split)
    else:
        labelled = replace(labelled, placements=[replace(x, part="train") for x in labelled.placements])
        parts, setting = _folds(labelled, folds, seed)
    contest = Contest(labelled, seed)
    own = _recipes(contest, recipes, settings)
    scored, rows = _scored(contest, _rivals(contest, baselines), own, parts, progress)
    values, solved, judge = labelled.values.measured[rows], labelled.solved[rows], labelled.measure
    best = int(judge.losses(values).mean(axis=0).argmin())
    scored = {SINGLE: (values[:, best], solved[:, best]), **scored}
    scored[ORACLE] = labelled.values.oracle[rows], solved.any(axis=1)
    together = np.unique([placement.group for placement in labelled.placements], return_inverse=True)[1]
    methods = ranking.methods_ranked(
        scored, list(own), judge, per_problem(together, labelled.units)[rows], seed
    )
    result = CrossValidation(
        labelled.kind.name,
        judge.title,
        judge.maximize,
        len(rows),
        len(parts),
        setting,
        names[best],
        methods,
        ranking.contributions(names, values, solved, judge),
        {short: name for short, name in zip(names, labelled.solvers, strict=True) if short != name},
        *ranking.verdict(methods, next(iter(own)), judge),
        {name: pair[0] for name, pair in scored.items()},
    )
    side_by_side.write(result, scored, judge, *outputs)
    return result


def _held_out(labelled: Labelled, split: StrPath) -> tuple[list[Fold], str]:
    parts = np.array([placement.part for placement in labelled.placements])
    last = "test" if "test" in parts else "validation"
    # A copy of a scored problem under another name would leak it.
    fingerprints = np.array([unit.fingerprint for unit in labelled.units])
    training = np.isin(parts, ["train", "validation"]) & ~np.isin(fingerprints, fingerprints[parts == last])
    if last not in parts or not training.any():
        raise InputError(
            f"{split} must put some labelled problems in train, and some in test or validation. "
            "To cross-validate by its groups instead, add --folds."
        )
    return [Fold(training, parts == last)], f"the part {last} of the split"


def _folds(labelled: Labelled, count: int | None, seed: int) -> tuple[list[Fold], str]:
    problems, groups, units = labelled.kind.problems, labelled.examples.groups, labelled.units
    given = problems.folds(groups[0]) if isinstance(problems, Folded) and len(groups) == 1 else None
    if given is not None and len(np.unique(given)) > 1 and count is None:
        numbers, origin = given[np.cumsum([unit.size for unit in units]) - 1], "as given with the results"
    else:
        together = [placement.group for placement in labelled.placements]
        numbers = drawn_folds(together, [unit.size for unit in units], count or DEFAULT_FOLDS, seed)
        origin = f"by {labelled.kind.terms.family if len(set(together)) < len(units) else problems.unit}"
    folds = [Fold(numbers != number, numbers == number) for number in np.unique(numbers)]
    if count is not None and len(folds) < count:
        warnings.warn(f"There are only {len(folds)} groups, and so as many folds.", stacklevel=3)
    return folds, f"{quantity(len(folds), 'fold')} {origin}"


def _rivals(contest: Contest, baselines: Iterable[str]) -> dict[str, Callable[[Fold], Scored]]:
    names = [name.lower() for name in ([baselines] if isinstance(baselines, str) else baselines)]
    if unknown := [name for name in names if name not in (*BASELINES, "none")]:
        raise InputError(f"Unknown baseline {unknown[0]!r}. Choose from {', '.join(BASELINES)} and none.")
    rivals: dict[str, Callable[[Fold], Scored]] = {LEARNED_SINGLE: contest.single}
    if contest.timed:
        rivals[FIXED] = contest.fixed
    return rivals | {x: partial(contest.baseline, x) for x in names if x != "none" and contest.has_features}


def _recipes(
    contest: Contest, given: Any, settings: Mapping[str, Any]
) -> dict[str, Callable[[Fold], Scored]]:
    labelled = contest.labelled
    if isinstance(given, Mapping):
        given = [{name: recipe} for name, recipe in given.items()]
    elif not isinstance(given, list | tuple):
        given = [given]
    if not given:
        name = default_recipe(labelled.kind, labelled.measure, settings)
        has_features = Description(labelled.kind, example=labelled.examples.groups[0]).feature_names
        asked = settings.get("network") is not None or settings.get("renderer") is not None
        # A network takes minutes a fold, so it is compared only on request.
        given = ["trees" if name == "costs" and has_features and not asked else name]
    recipes: dict[str, Callable[[Fold], Scored]] = {}
    for name, recipe in map(chosen_recipe, given):
        if name in (*recipes, *BASELINES, SINGLE, LEARNED_SINGLE, FIXED, ORACLE):
            raise InputError(f'Two methods are called {name}. Name yours: recipes={{"NAME": ...}}.')
        if recipe.steers:
            raise InputError(
                f"The {name} recipe makes runs of its own, and this compares choices among labelled ones. "
                "Use `selector train`, and then `selector evaluate`."
            )
        recipes[name] = partial(
            contest.recipe, name, recipe, recipe_settings(name, recipe, settings, contest.seed)
        )
    return recipes


def _scored(
    contest: Contest,
    rivals: Mapping[str, Callable[[Fold], Scored]],
    recipes: Mapping[str, Callable[[Fold], Scored]],
    folds: Sequence[Fold],
    progress: Progress,
) -> tuple[dict[str, Scored], np.ndarray]:
    """Each method's results, and the rows of the problems that they are for."""
    methods = {**rivals, **recipes}
    parts: dict[str, list[Scored]] = {name: [] for name in methods}
    for number, fold in enumerate(folds):
        # Recipes go first, so that one which doesn't suit the data says so at once.
        for place, name in enumerate(reversed(methods)):
            progress("Comparing", number * len(methods) + place, len(folds) * len(methods))
            parts[name].append(methods[name](fold))
    rows = np.concatenate([contest.rows(fold.scored) for fold in folds])
    order = np.argsort(rows)

    def joined(own: list[Scored]) -> Scored:
        return np.concatenate([x for x, _ in own])[order], np.concatenate([x for _, x in own])[order]

    return {name: joined(own) for name, own in parts.items()}, rows[order]
