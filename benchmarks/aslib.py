"""The gap that our scheduler and ASF's selectors close on ASlib, by each scenario's own folds, with feature costs.

python -m benchmarks.aslib ASLIB_FOLDER --out FOLDER [--scenario NAME ...] [--method NAME ...] [--seeds N] [--workers N]

Each fold's result is kept in FOLDER, so a second run does only what is missing. ASF is a development dependency.
"""

import argparse
import itertools
import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from selector import Scenario, Schedule
from selector.common.files import write_atomically
from selector.scenario.problem_set import ProblemSet
from selector.scenario.replay import of_schedules
from selector.tables.aslib_reader import read_scenario
from selector.training.recipes.constant import FixedSchedule, SingleBest
from selector.training.recipes.schedule import Scheduling

RESAMPLES = 2000
SCENARIOS = (
    "ASP-POTASSCO",
    "CPMP-2015",
    "CSP-2010",
    "MAXSAT12-PMS",
    "QBF-2011",
    "SAT11-HAND",
    "SAT11-INDU",
    "SAT11-RAND",
)


def ours(
    recipe: type[Scheduling | SingleBest],
    training: Scenario,
    problems: ProblemSet,
    seed: int,
    **settings: Any,
) -> list[Schedule]:
    return recipe(seed=seed, **settings).fit(training).schedules(problems)


def single_best(training: Scenario, problems: ProblemSet, seed: int) -> list[Schedule]:
    return [Schedule.of((training.solvers[training.values.mean(axis=0).argmin()], np.inf))] * len(problems)


def forest(training: Scenario, problems: ProblemSet, seed: int) -> list[Schedule]:
    from sklearn.ensemble import RandomForestRegressor

    steps, features = problems.descriptions.steps_behind(pictures=False), problems.features
    model = RandomForestRegressor(200, random_state=seed)
    model.fit(training.problems.features, training.values)
    return [
        Schedule.of(*steps, (training.solvers[best], np.inf))
        for best in model.predict(features).argmin(axis=1)
    ]


def asf(
    name: str, training: Scenario, problems: ProblemSet, seed: int, presolving: float = 0
) -> list[Schedule]:
    """As ASF's own `evaluate_selector` does it: a pipeline that fills in missing features, trained on PAR10.

    `presolving` is the share of the cutoff for its ASAP presolver, which then runs before the feature steps.
    """
    from asf import selectors
    from asf.presolving import ASAPv2
    from pandas import DataFrame

    def frame(values: np.ndarray) -> DataFrame:
        return DataFrame(values).rename(index=str, columns=str)

    steps, features = problems.descriptions.steps_behind(pictures=False), problems.features
    model = selectors.SelectorPipeline(getattr(selectors, name)(budget=training.cutoff, random_state=seed))
    known, first = (frame(training.problems.features), frame(training.values)), []
    model.fit(*known)
    if presolving:
        (presolver := ASAPv2(presolver_budget=presolving * training.cutoff, random_state=seed)).fit(*known)
        first = [(training.solvers[int(solver)], limit) for solver, limit in presolver.predict()]
    answers = model.predict(frame(features))
    return [
        Schedule.of(
            *first, *steps, *((training.solvers[int(solver)], limit) for solver, limit in answers[str(row)])
        )
        for row in range(len(problems))
    ]


METHODS: dict[str, Callable[[Scenario, ProblemSet, int], list[Schedule]]] = {
    "ours": partial(ours, Scheduling),
    "no-schedule": partial(ours, Scheduling, schedule=False),
    "single": single_best,
    "fixed": partial(ours, FixedSchedule),
    **{
        f"{name}-{cores}": partial(ours, recipe, cores=cores)
        for cores in (2, 4)
        for name, recipe in (("ours", Scheduling), ("fixed", FixedSchedule), ("set", SingleBest))
    },
    "forest": forest,
    "asf-pairwise": partial(asf, "PairwiseClassifier"),
    "asf-presolver": partial(asf, "PairwiseClassifier", presolving=0.1),
    "asf-performance": partial(asf, "PerformanceModel"),
    "asf-satzilla": partial(asf, "SATzilla"),
}


@cache
def scenario(folder: Path, deal: int = 0) -> tuple[Scenario, np.ndarray]:
    results = read_scenario(folder, [])
    return results, np.random.default_rng(deal).permutation(len(results)) % 5 if deal else results.folds[:, 0]


def kept(path: Path, compute: Callable[[], Any]) -> Any:
    """What an earlier run has computed, or else this one."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(compute()))
    return json.loads(path.read_text())


def one_fold(
    folder: Path,
    method: str,
    seed: int,
    fold: int,
    out: Path,
    rows: int | None = None,
    spoil: bool = False,
    deal: int = 0,
) -> list[float]:
    """Each problem's PAR10."""
    (table, folds), random = scenario(folder, deal), np.random.default_rng([seed, fold])
    training = table.take(np.sort(random.permutation(np.flatnonzero(folds != fold))[:rows]))
    if spoil:
        seen = training.descriptions
        training = training.described(replace(seen, features=random.permutation(seen.features)))
    test, practice = table.take(folds == fold), f".{rows}rows" * bool(rows) + ".spoiled" * spoil
    practice += f".deal{deal}" * bool(deal)
    return kept(
        out / f"{folder.name}.{method}.seed{seed}.fold{fold}{practice}.json",
        lambda: of_schedules(test, METHODS[method](training, test.problems, seed)).values.tolist(),
    )


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aslib", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--scenario", nargs="+", default=SCENARIOS)
    parser.add_argument("--method", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--rows", type=int, help="train on so many problems of the other folds")
    parser.add_argument("--spoil", action="store_true", help="shuffle the training problems' features")
    parser.add_argument(
        "--deal", type=int, default=0, help="a seed for five random folds in place of its own"
    )
    arguments = parser.parse_args()
    scored = partial(
        one_fold, out=arguments.out, rows=arguments.rows, spoil=arguments.spoil, deal=arguments.deal
    )
    folders, methods = [arguments.aslib / name for name in arguments.scenario], arguments.method
    gaps, random = np.zeros((len(folders), len(methods), 1 + RESAMPLES)), np.random.default_rng(0)
    print_row("Scenario", "Best single", "Oracle", *methods)
    print_row(*["---"] * (3 + len(methods)))
    with ProcessPoolExecutor(arguments.workers) as pool:
        for folder, own in zip(folders, gaps, strict=True):
            table, folds = scenario(folder, arguments.deal)
            jobs = list(itertools.product(methods, range(arguments.seeds), np.unique(folds)))
            results = pool.map(partial(scored, folder), *zip(*jobs, strict=True))
            values = np.zeros((len(methods), len(table)))
            for (method, _, fold), result in zip(jobs, results, strict=True):
                values[methods.index(method), folds == fold] += np.divide(result, arguments.seeds)
            single, oracle = table.values[:, table.values.mean(axis=0).argmin()], table.values.min(axis=1)
            # The problems as they are, and then resampled.
            counts = random.multinomial(len(table), np.full(len(table), 1 / len(table)), 1 + RESAMPLES).T
            counts[:, 0] = 1
            own[:] = (single - values) @ counts / ((single - oracle) @ counts)
            print_row(
                folder.name,
                f"{single.mean():,.1f}",
                f"{oracle.mean():,.1f}",
                *(f"{x:.3f}" for x in own[:, 0]),
            )
    for title, means in (
        ("Mean", gaps.mean(axis=0)),
        (f"Less {methods[0]}", (gaps - gaps[:, :1]).mean(axis=0)),
    ):
        cells = ("{:.3f} ({:.3f} to {:.3f})".format(x[0], *np.quantile(x[1:], (0.025, 0.975))) for x in means)
        print_row(title, "", "", *cells)


if __name__ == "__main__":
    main()
