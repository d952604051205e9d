"""Setting our recipes beside the usual rivals, on problems that none of them was fitted to."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selector.common.errors import InputError, check_range, check_seed
from selector.common.files import StrPath
from selector.common.progress import Progress, silent
from selector.common.wording import quantity
from selector.core.named_measures import MeasureLike
from selector.core.portfolio import SolversLike
from selector.core.units import per_problem
from selector.evaluation import comparison_report
from selector.evaluation.aliases import aliased
from selector.evaluation.methods import (
    FIXED,
    FIXED_SET,
    LEARNED_SINGLE,
    ORACLE,
    SINGLE,
    Contribution,
    Method,
    contributions,
    methods_of,
    verdict,
)
from selector.evaluation.open_runs import OpenRuns, judged
from selector.evaluation.scorer import Scorer, complete_rows, plans_of
from selector.labels.folder import PARTIAL
from selector.labels.folds import DEFAULT_FOLDS, drawn_folds
from selector.labels.label_set import LabelSet, read_labels
from selector.models.dividing import divide
from selector.models.fitting import fit_model, training_scenario
from selector.models.learners import chosen_learner, chosen_learners, default_recipe
from selector.models.model import Model
from selector.scenario.censoring import estimated
from selector.scenario.replay import Performance, joined_performance, of_choices, of_schedules
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Schedule, check_cores
from selector.training.learner import Learner, settings_of
from selector.training.recipes import BASELINES
from selector.training.recipes.baselines import is_described

NamedLearner = tuple[str, Learner]


class Fold(NamedTuple):
    """Flags over the units."""

    training: np.ndarray
    scored: np.ndarray


@dataclass(frozen=True)
class CrossValidation:
    """`problems` counts those that were scored, and `setting` says how they were kept from training.

    `values` holds each method's value on each of them, in the labels' order. `incomplete` counts the problems
    that could not be scored, since some solver was never run on them. With several cores, `by_cores` has the
    scores of the first recipe and its fixed rivals on fewer too. Where the labels have `open_runs`, scores are
    estimates.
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
    incomplete: int = 0
    by_cores: dict[int, dict[str, float]] = field(default_factory=dict)
    open_runs: OpenRuns | None = None

    def to_json(self) -> dict[str, Any]:
        """The fields of `compare --json`."""
        return {name: x for name, x in asdict(replace(self, values={})).items() if name != "values"}


def compare(
    labels: StrPath | Sequence[StrPath],
    *,
    folds: int | None = None,
    split: StrPath | None = None,
    recipes: Any = (),
    baselines: Iterable[str] = BASELINES,
    agents: SolversLike = (),
    measure: MeasureLike | None = None,
    aliases: Mapping[str, str] | Iterable[str] = (),
    report: StrPath | None = None,
    cactus: StrPath | None = None,
    scatter: StrPath | None = None,
    scaling: StrPath | None = None,
    cores: int = 1,
    overwrite: bool = False,
    seed: int = 0,
    progress: Progress = silent,
    **settings: Any,
) -> CrossValidation:
    """Cross-validate by the labels' own folds or by group; or with `split` alone, train and then score its test part.

    `recipes` are names or a user's own, as in `train`, and each of `settings` goes to those that have it.
    """
    check_range("--folds", folds, 2)
    check_seed(seed)
    check_cores(cores)
    if scaling is not None and cores == 1:
        raise InputError("--scaling draws the score against the cores. Add --cores.")
    outputs = comparison_report.claim(report, cactus, scatter, scaling, overwrite=overwrite)
    labelled = read_labels(labels, split=split, agents=agents, measure=measure)
    whole, judge = labelled.scenario, labelled.scenario.measure
    if len(whole.solvers) < 2:
        raise InputError("There is nothing to compare with one solver. Label two or more.")
    names = aliased(whole.solvers, aliases, labelled.kind.solvers.spelled_out)
    if split is not None and folds is None:
        parts, setting = _held_out(labelled, split)
    else:
        labelled = replace(labelled, placements=[replace(x, part="train") for x in labelled.placements])
        parts, setting = _folds(labelled, folds, seed)
    own = _recipes(labelled, recipes, settings | ({"cores": cores} if cores > 1 else {}), seed)
    rivals = {name: x for name, x in _rivals(whole, baselines, seed).items() if name not in own}
    sweep = _by_cores(whole, next(iter(own.values())), cores, seed)
    fewer = {f"{name} on {count}": x for count in list(sweep)[:-1] for name, x in sweep[count].items()}
    partial = bool(labelled.settings.get(PARTIAL)) and whole.unsettled.any()
    table = estimated(whole, np.random.default_rng(seed).random(whole.values.shape)) if partial else whole
    scored, planned, rows = _scored(
        labelled, table, fewer | rivals | sweep.get(cores, {}) | own, parts, progress
    )
    together = np.unique([placement.group for placement in labelled.placements], return_inverse=True)[1]
    groups = per_problem(together, labelled.units)
    scorer = Scorer(replace(table, groups=groups).take(rows), seed)
    by_cores = {
        count: {x: scorer.score(scored[x] if count == cores else scored.pop(f"{x} on {count}")) for x in each}
        for count, each in sweep.items()
    }
    scored = {SINGLE: scorer.single, **scored, ORACLE: scorer.virtual_best}
    methods = methods_of(scorer, scored, list(own))
    if partial:
        made = replace(whole, groups=groups).take(rows)
        methods, worth_it, text, open_runs = judged(
            made, scorer.single_best, planned, methods, list(own), seed
        )
    else:
        (worth_it, text), open_runs = (
            verdict(methods, next(iter(own)), judge, len(np.unique(scorer.clusters))),
            None,
        )
    result = CrossValidation(
        labelled.kind.name,
        judge.title,
        judge.maximize,
        len(rows),
        len(parts),
        setting,
        names[scorer.single_best],
        methods,
        contributions(scorer, names),
        {short: name for short, name in zip(names, whole.solvers, strict=True) if short != name},
        worth_it,
        text,
        {name: performance.values for name, performance in scored.items()},
        len(labelled.rows(np.any([fold.scored for fold in parts], axis=0))) - len(rows),
        by_cores,
        open_runs,
    )
    comparison_report.write(labelled.kind, result, scored, scorer.scenario, *outputs)
    return result


def _held_out(labelled: LabelSet, split: StrPath) -> tuple[list[Fold], str]:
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


def _folds(labelled: LabelSet, count: int | None, seed: int) -> tuple[list[Fold], str]:
    problems, units = labelled.kind.problems, labelled.units
    given = None if labelled.scenario.folds is None else labelled.scenario.folds[:, 0]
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


def _rivals(scenario: Scenario, baselines: Iterable[str], seed: int) -> dict[str, NamedLearner]:
    names = [name.lower() for name in ([baselines] if isinstance(baselines, str) else baselines)]
    if unknown := [name for name in names if name not in (*BASELINES, "none")]:
        raise InputError(f"Unknown baseline {unknown[0]!r}. Choose from {', '.join(BASELINES)} and none.")
    recipes = {LEARNED_SINGLE: "single-best"} | ({FIXED: "fixed-schedule"} if scenario.cutoff else {})
    if len(scenario.descriptions) and is_described(scenario.problems):  # which describes once for all folds
        recipes |= {name: name for name in names if name != "none"}
    return {title: chosen_learner(recipe, {}, seed) for title, recipe in recipes.items()}


def _by_cores(
    scenario: Scenario, first: NamedLearner, cores: int, seed: int
) -> dict[int, dict[str, NamedLearner]]:
    """On the powers of two below `cores`, and on `cores` last. None for one core."""
    if cores == 1:
        return {}
    if "cores" not in settings_of(first[1]):
        raise InputError(
            f"The {first[0]} recipe runs on one core. Leave out --cores, or use --recipe schedule."
        )
    fixed = {FIXED_SET: "single-best"} | ({FIXED: "fixed-schedule"} if scenario.cutoff else {})
    return {
        count: {name: chosen_learner(recipe, {"cores": count}, seed) for name, recipe in fixed.items()}
        | {first[0]: (first[0], replace(first[1], **{"cores": count}))}  # type: ignore[arg-type]
        for count in [*(2**x for x in range(int(cores - 1).bit_length())), cores]
    }


def _recipes(
    labelled: LabelSet, given: Any, settings: Mapping[str, Any], seed: int
) -> dict[str, NamedLearner]:
    if isinstance(given, Mapping):
        given = [{name: recipe} for name, recipe in given.items()]
    elif not isinstance(given, list | tuple):
        given = [given]
    if not given:
        name = default_recipe(labelled.kind, labelled.scenario.measure, settings)
        asked = settings.get("network") is not None or settings.get("renderer") is not None
        # A network takes minutes a fold, so it is compared only on request.
        given = [
            "trees" if name == "costs" and labelled.scenario.problems.feature_names and not asked else name
        ]
    recipes: dict[str, NamedLearner] = {}
    for name, learner in chosen_learners(given, settings, seed):
        if name in (*recipes, SINGLE, LEARNED_SINGLE, FIXED, FIXED_SET, ORACLE):
            raise InputError(f'Two methods are called {name}. Name yours: recipes={{"NAME": ...}}.')
        if learner.steers:
            raise InputError(
                f"The {name} recipe makes runs of its own, and this compares choices among labelled ones. "
                "Use `selector train`, and then `selector evaluate`."
            )
        recipes[name] = name, learner
    return recipes


def _scored(
    labelled: LabelSet,
    table: Scenario,
    methods: Mapping[str, NamedLearner],
    folds: Sequence[Fold],
    progress: Progress,
) -> tuple[dict[str, Performance], dict[str, list[Schedule]], np.ndarray]:
    """Each method's results on the `table`, its schedules, and the rows of the problems that they are for."""
    parts: dict[str, list[Performance]] = {title: [] for title in methods}
    planned: dict[str, list[Schedule]] = {title: [] for title in methods}
    wanted = labelled.rows(np.any([fold.scored for fold in folds], axis=0))
    complete = wanted[complete_rows(table.take(wanted))]
    each = [np.intersect1d(labelled.rows(fold.scored), complete) for fold in folds]
    for number, (fold, own) in enumerate(zip(folds, each, strict=True)):
        if not len(own):
            continue
        known, scored = labelled.subset(fold.training), table.take(own)
        # Recipes go first, so that one which doesn't suit the data says so at once.
        for place, (title, (name, learner)) in enumerate(reversed(list(methods.items()))):
            progress("Comparing", number * len(methods) + place, len(folds) * len(methods))
            fitted_on, validated_on, _ = divide(
                known, validates=learner.validates, leave_out=None, seed=learner.seed
            )
            scenario = training_scenario(known, learner, fitted_on, validated_on)
            stored, _ = fit_model(known.kind, known.settings, scenario, name, learner)
            # Loaded from what `train` would store, so that what is scored is what `predict` would do.
            schedules, choices = plans_of(Model(Path(name), stored), scored)
            parts[title].append(of_schedules(scored, schedules) if schedules else of_choices(scored, choices))
            planned[title] += schedules
    rows = np.concatenate(each)
    order = np.argsort(rows)
    planned = {title: [own[place] for place in order] for title, own in planned.items() if own}
    return {title: joined_performance(own).take(order) for title, own in parts.items()}, planned, rows[order]
