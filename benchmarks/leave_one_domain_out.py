"""Ways of choosing how to plan, with and without the probe, on domains that were left out of training.

    python -m benchmarks.leave_one_domain_out LABELS --out FOLDER [--folds 5] [--recipes trees costs]

The labels' runs have the whole time. A way that probes plays the same rounds in the time that is left. The score's
best return is over all these runs. With --seen the instances are dealt into folds, so a model knows the domain.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

import selector
from benchmarks.plan_probes import Records
from benchmarks.plan_rivals import row
from selector.common.files import write_atomically
from selector.core.problem_set import KindProblems
from selector.evaluation.statistics import bootstrap
from selector.imaging.rddl_picture import FEATURES, StructureImage
from selector.labels.folder import LabelFolder
from selector.labels.folds import drawn_folds
from selector.labels.label_set import LabelSet, read_labels
from selector.models.dividing import divide
from selector.models.fitting import fit_model, training_scenario
from selector.models.learners import chosen_learner
from selector.models.model import Model
from selector.planning.measure import benefits, without_hindsight
from selector.planning.problems import Instances

Way = Callable[[int], np.ndarray]  # from an instance's place to its rounds' returns


def with_probes(labelled: LabelSet, records: Records) -> LabelSet:
    """The same labels, where the numbers beside the picture go on with what the probe saw."""
    groups = labelled.scenario.problems.groups
    seen = {group.name: records.features(group) for group in groups}
    names = [f"probe_{number}" for number in range(len(seen[groups[0].name]))]

    @dataclass(frozen=True)
    class Image(StructureImage):
        extra_count: ClassVar[int] = len(FEATURES) + len(names)

        def render(self, group: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            images, extras = super().render(group, rows)
            return images, np.hstack([extras, seen[group.name][None].repeat(len(rows), 0)])

    class Probed(Instances):
        feature_names = (*FEATURES, *names)

        def features(self, group: Any) -> Any:
            return dict(super().features(group)) | dict(zip(names, seen[group.name][:, None], strict=True))

        def renderer(self, settings: Any) -> Any:
            return Image()

    kind = selector.Kind("probed-rddl", Probed(), labelled.kind.solvers, labelled.kind.measure)
    selector.register(kind)
    return replace(
        labelled, kind=kind, scenario=replace(labelled.scenario, problems=KindProblems(kind, groups))
    )


def ranked(gate: Model, group: Any) -> list[int]:
    return gate.scores(group)[0].argsort(kind="stable").tolist()


def held_out(labelled: LabelSet, folds: np.ndarray, recipe: str, file: Path) -> np.ndarray:
    """[instances, solvers]: the solvers from the most promising, by a model that never saw the instance's fold."""
    groups, orders = labelled.scenario.problems.groups, json.loads(file.read_text()) if file.exists() else {}
    for fold in sorted({own for own, group in zip(folds, groups, strict=True) if group.name not in orders}):
        known, (name, learner) = labelled.subset(folds != fold), chosen_learner(recipe, {}, 0)
        fitted_on, validated_on, _ = divide(known, validates=learner.validates, leave_out=None, seed=0)
        scenario = training_scenario(known, learner, fitted_on, validated_on)
        gate = Model(Path(name), fit_model(known.kind, known.settings, scenario, name, learner)[0])
        orders |= {groups[n].name: ranked(gate, groups[n]) for n in np.flatnonzero(folds == fold)}
        write_atomically(file, json.dumps(orders))
    return np.array([orders[group.name] for group in groups])


def in_real_rounds(returns: np.ndarray, order: np.ndarray) -> np.ndarray:
    """A race without a probe: the solvers take turns for half the rounds, and then the best mean plays."""
    rounds, picks = returns.shape[1], list[int]()
    for number in range(rounds):
        if number < max(rounds // 2, len(order)):
            picks.append(order[number % len(order)])
        else:
            picks.append(max(order, key=lambda x: returns[x, :number][np.array(picks) == x].mean()))
    return returns[picks, np.arange(rounds)]


def raced(records: Records, group: Any, order: np.ndarray, rounds: int, **rule: float) -> np.ndarray:
    race, returns = records.race(group, order, **rule), []
    for number in range(rounds):
        returns.append(records.played(group, order[race.leader])[number])
        race.record(returns[-1])
    return np.array(returns)


def print_table(title: str, scores: dict[str, np.ndarray], solvers: list[str], domains: np.ndarray) -> None:
    single = max(solvers, key=lambda name: scores[name].mean())
    gap = scores["Oracle"] - scores[single]
    print(
        f"\n{title}: {len(domains)} instances of {len(set(domains))} domains. The gap is {gap.mean():.3f}\n"
    )
    row("Choice", "Score", f"Lead over {single}", "Gap closed", "Owed to the probe")
    row("---", *["---:"] * 4)

    def shown(statistic: Any, form: str, *columns: np.ndarray) -> str:
        bounds = bootstrap(statistic, list(columns), domains, 0)
        spread = f" ({bounds[0]:{form}} to {bounds[1]:{form}})" if bounds else ""
        return f"{statistic(*(column.mean() for column in columns)):{form}}{spread}"

    for name, own in scores.items():
        lead = own - scores[single]
        without, comma, _ = name.partition(",")
        owed = shown(np.positive, "+.3f", own - scores[without]) if comma else ""
        row(
            name,
            f"{own.mean():.3f}",
            shown(np.positive, "+.3f", lead),
            shown(np.divide, ".0%", lead, gap) if gap.mean() > 1e-9 else "no gap",
            owed,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels")
    parser.add_argument("--out", type=Path, required=True, help="folder of what is finished")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--recipes", nargs="*", default=["trees", "costs"])
    parser.add_argument("--model", help="a finished model to set beside them, such as configurations")
    parser.add_argument("--seen", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    folder, labelled = LabelFolder.open(options.labels), read_labels(options.labels)
    groups, solvers = labelled.scenario.problems.groups, list(labelled.scenario.solvers)
    rounds, domains = folder.settings["rounds"], np.array([unit.family for unit in labelled.units])
    runs = [{solver: folder.runs(group, solver) for solver in solvers} for group in groups]
    floors = np.array([own[solvers[0]]["floor"][0] for own in runs])
    fixed = np.array(
        [[[x[f"return_{n + 1}"][0] for n in range(rounds)] for x in own.values()] for own in runs]
    )
    fixed = np.where(np.isnan(fixed), floors[:, None, None], fixed)  # a failed run scores 0
    records = Records(options.out / "probes.json", solvers, folder.settings)
    probed = with_probes(labelled, records)
    together = labelled.scenario.problems.names if options.seen else domains.tolist()
    folds = drawn_folds(together, [1] * len(groups), options.folds, 0)

    def orders_of(recipe: str, data: LabelSet = labelled) -> np.ndarray:
        name = f"{data.kind.name}-{recipe}-{options.folds}{'-seen' * options.seen}.json"
        return held_out(data, folds, recipe, options.out / name)

    def opening(title: str, orders: np.ndarray) -> dict[str, Way]:
        return {
            title: lambda n: fixed[n, orders[n, 0]],
            f"{title}, then the race": lambda n: raced(records, groups[n], orders[n], rounds),
        }

    def reading(title: str, orders: np.ndarray) -> dict[str, Way]:
        return {f"{title}, reading the probe": lambda n: np.array(records.played(groups[n], orders[n, 0]))}

    plain = np.array([np.argsort(labelled.scenario.targets[folds != x].mean(axis=0)) for x in folds])
    ways: dict[str, Way] = {
        "A race in the real rounds": lambda n: in_real_rounds(fixed[n], plain[n]),
        "A race in the probe": lambda n: raced(records, groups[n], plain[n], rounds),
    }
    for recipe in options.recipes:
        ways |= opening(recipe, orders_of(recipe)) | reading(recipe, orders_of(recipe, probed))
    if options.model:
        gate = selector.load_model(options.model)
        places = np.array([solvers.index(name) for name in gate.agents])
        ways |= opening(gate.path.stem, places[[ranked(gate, group) for group in groups]])

    chosen = np.array([[way(n) for way in ways.values()] for n in range(len(groups))])
    gains = np.concatenate([fixed, chosen], axis=1) - floors[:, None, None]
    # Of the runs that were made, and not of their mixtures by round, which could only be lucky.
    best = np.array(
        [max(own.mean(axis=1).max(), records.best(x)) for own, x in zip(fixed, groups, strict=True)]
    )
    span = (best - floors)[:, None, None]
    shares = np.divide(gains, span, out=np.zeros_like(gains), where=span > 1e-9)
    scores = dict(zip([*solvers, *ways], shares.mean(axis=2).clip(0, 1).T, strict=True))
    scores["Oracle"] = without_hindsight(
        shares[:, : len(solvers)], np.zeros((len(groups), len(solvers)), bool)
    )
    print_table("All", scores, solvers, domains)
    if len(solvers) == 2:
        apart = [benefits(*own.values()) for own in runs]
        differ = np.array([abs(x["benefit"][0]) > 2 * x["stderr"][0] + 1e-9 for x in apart])
        print_table(
            "Over two standard errors apart",
            {x: own[differ] for x, own in scores.items()},
            solvers,
            domains[differ],
        )


if __name__ == "__main__":
    main()
