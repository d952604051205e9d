"""The gap that our scheduler and ASF's selectors close on ASlib, by each scenario's own folds, with feature costs.

python -m benchmarks.aslib ASLIB_FOLDER --out FOLDER [--scenario NAME ...] [--method NAME ...] [--seeds N] [--workers N]

Each fold's result is kept in FOLDER, so a second run does only what is missing. ASF is a development dependency.
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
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
def scenario(folder: Path) -> tuple[Scenario, np.ndarray]:
    results = read_scenario(folder, [])
    return results, results.folds[:, 0]


def one_fold(folder: Path, method: str, seed: int, fold: int, out: Path) -> dict:
    path = out / f"{folder.name}.{method}.seed{seed}.fold{fold}.json"
    if not path.exists():
        table, folds = scenario(folder)
        test, started = table.take(folds == fold), time.process_time()
        schedules = METHODS[method](table.take(folds != fold), test.problems, seed)
        result = {
            "cpu_seconds": time.process_time() - started,
            "par10": of_schedules(test, schedules).values.tolist(),
        }
        write_atomically(path, json.dumps(result).encode())
    return json.loads(path.read_text())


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
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    folders, methods, seeds = (
        [arguments.aslib / name for name in arguments.scenario],
        arguments.method,
        arguments.seeds,
    )
    gaps, seconds = (
        np.zeros((len(folders), len(methods), seeds)),
        np.zeros((len(folders), len(methods), seeds)),
    )
    folds = {folder: np.unique(scenario(folder)[1]) for folder in folders}

    def cells(gaps: np.ndarray) -> list[str]:
        return [f"{gap.mean():.3f}" + (f" ± {gap.std(ddof=1):.3f}" if seeds > 1 else "") for gap in gaps]

    print_row("Scenario", "Best single", "Oracle", *methods)
    print_row(*["---"] * (3 + len(methods)))
    with ProcessPoolExecutor(arguments.workers) as pool:
        jobs = {
            (folder, *job): [
                pool.submit(one_fold, folder, *job, fold, arguments.out) for fold in folds[folder]
            ]
            for folder, *job in itertools.product(folders, methods, range(seeds))
        }
        try:
            for row, folder in enumerate(folders):
                alone = scenario(folder)[0].values
                single, oracle = alone.mean(axis=0).min(), alone.min(axis=1).mean()
                for (column, method), seed in itertools.product(enumerate(methods), range(seeds)):
                    results = [job.result() for job in jobs[folder, method, seed]]
                    score = np.concatenate([result["par10"] for result in results]).mean()
                    gaps[row, column, seed] = (single - score) / (single - oracle)
                    seconds[row, column, seed] = np.mean([result["cpu_seconds"] for result in results])
                print_row(folder.name, f"{single:,.1f}", f"{oracle:,.1f}", *cells(gaps[row]))
        finally:
            pool.shutdown(cancel_futures=True)
    print_row("Mean", "", "", *cells(gaps.mean(axis=0)))
    print_row("CPU seconds a fold", "", "", *(f"{mean:.1f}" for mean in seconds.mean(axis=(0, 2))))


if __name__ == "__main__":
    main()
