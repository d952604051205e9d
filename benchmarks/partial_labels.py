"""Labelling on a budget and learning while solving, replayed on recorded tables with the default recipe.

python -m benchmarks.partial_labels curve TABLE... --out FOLDER [--shares 0.03 0.1 0.3] [--folds 3]
python -m benchmarks.partial_labels streams TABLE --out FOLDER [--folds 5]

A TABLE is an ASlib scenario or a label folder. Each fold's result is kept in FOLDER, so a second run does only what is
missing. A failed run is charged its whole limit. For `streams`, a family is the first word of a problem's name.
"""

import argparse
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.aslib import kept, print_row
from selector import Scenario
from selector.labels.folder import LabelFolder, is_label_folder
from selector.scenario.budgeting import replayed, table_of
from selector.scenario.completing import imputed
from selector.scenario.problem_set import ProblemSet
from selector.scenario.replay import of_schedules
from selector.tables.aslib_reader import read_scenario
from selector.tables.exporting import scenario_of
from selector.training.recipes.schedule import Scheduling


def read(path: Path) -> Scenario:
    table = scenario_of(LabelFolder.open(path)) if is_label_folder(path) else read_scenario(path, [])
    return replace(table, problems=ProblemSet(table.descriptions, table.problems.names), runs=None)


def labelled(table: Scenario, way: str, share: float) -> Scenario:
    seconds = np.minimum(table.times, table.cutoff).sum(axis=1)
    if way == "budget":
        return imputed(replayed(table, share * seconds.sum()))
    order = np.random.default_rng(0).permutation(len(table))
    return table.take(np.sort(order[seconds[order].cumsum() <= share * seconds.sum() * (1 + 1e-9)]))


def fold_values(table: Scenario, scored: np.ndarray, way: str, share: float) -> list[float]:
    predictor, test = Scheduling().fit(labelled(table.take(~scored), way, share)), table.take(scored)
    return of_schedules(test, predictor.schedules(test.problems)).values.tolist()


def curve(options: argparse.Namespace) -> None:
    ways = [("whole", 1.0), *((way, share) for share in options.shares for way in ("budget", "random"))]
    print_row("Gap closed", *(f"{way}, {share:.0%}" for way, share in ways))
    print_row(*["---"] * (len(ways) + 1))
    gaps = np.zeros((len(options.tables), len(ways)))
    for path, own in zip(options.tables, gaps, strict=True):
        table = read(path)
        given = np.random.default_rng(0).permutation(len(table)) if table.folds is None else table.folds[:, 0]
        single, oracle = table.values.mean(axis=0).min(), table.values.min(axis=1).mean()
        for place, (way, share) in enumerate(ways):
            values = [
                kept(
                    options.out / f"{path.name}.{way}{share}.{fold}of{options.folds}.json",
                    partial(fold_values, table, given % options.folds == fold, way, share),
                )
                for fold in range(options.folds)
            ]
            own[place] = (single - np.concatenate(values).mean()) / (single - oracle)
        print_row(path.name, *(f"{gap:.2f}" for gap in own))
    print_row("Mean", *(f"{gap:.3f}" for gap in gaps.mean(axis=0)))
    print_row("Gain kept", *(f"{gap / gaps[:, 0].mean():.0%}" for gap in gaps.mean(axis=0)))


def fold_streams(table: Scenario, families: np.ndarray, scored: np.ndarray) -> list[tuple[int, bool, bool]]:
    """For each problem: its place in its family's stream, and whether the frozen and the learning model solve it."""
    frozen, found = Scheduling().fit(replace(table, groups=families).take(~scored)), []
    for family in np.unique(families[scored]):
        stream = table.take(np.random.default_rng(family).permutation(np.flatnonzero(families == family)))
        limits, alone = np.zeros(stream.values.shape), of_schedules(stream, frozen.schedules(stream.problems))
        for place in range(len(stream)):
            problem = stream.take(slice(place, place + 1))
            seen = table_of(stream.problems, stream.solvers, stream.measure, stream.times, limits)
            (schedule,) = frozen.informed(seen.take(slice(place)) if place else None).schedules(
                problem.problems
            )
            left = stream.cutoff - stream.descriptions.step_seconds[place].sum()
            for solver, seconds in schedule.runs:
                cell = place, stream.solvers.index(solver)
                limits[cell], left = max(limits[cell], min(seconds, left)), left - seconds
                if stream.times[cell] <= limits[cell]:
                    break
            found.append(
                (place, bool(alone.solved[place]), bool(of_schedules(problem, [schedule]).solved[0]))
            )
    return found


def streams(options: argparse.Namespace) -> None:
    table = read(path := options.tables[0])
    families = np.unique([re.split("[-:/]", x)[0] for x in table.problems.names], return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(families.max() + 1)[families] % options.folds
    places, frozen, learning = np.concatenate(
        [
            kept(
                options.out / f"{path.name}.streams.{fold}of{options.folds}.json",
                partial(fold_streams, table, families, folds == fold),
            )
            for fold in range(options.folds)
        ]
    ).T
    print_row("Place in the stream", "Problems", "Frozen", "Learning")
    print_row(*["---"] * 4)
    for first, last in ((1, 3), (4, 10), (11, 20), (21, places.max() + 1), (1, places.max() + 1)):
        own = (first <= places + 1) & (places + 1 <= last)
        print_row(
            f"{first} to {last}", f"{own.sum():,}", *(f"{x[own].mean():.1%}" for x in (frozen, learning))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("replay", choices=("curve", "streams"))
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.03, 0.1, 0.3])
    parser.add_argument("--folds", type=int)
    options = parser.parse_args()
    replay, folds = {"curve": (curve, 3), "streams": (streams, 5)}[options.replay]
    options.folds = options.folds or folds
    replay(options)


if __name__ == "__main__":
    main()
