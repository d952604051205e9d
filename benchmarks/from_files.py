"""Selection from the problems' files alone, through the default recipe, and what each view adds to it.

python -m benchmarks.from_files routing FOLDER --out CACHE [--test test tsplib]
python -m benchmarks.from_files hapori FOLDER --out CACHE
python -m benchmarks.from_files scale

The routing FOLDER has PART/ and PART.csv for `train` and each part of --test, without which `train` is cut into folds.
The other is a clone of jendrikseipp/hapori. CACHE keeps the descriptions, and under the name --run each finished fold.
--methods adds rows for one solver: the default with fewer or more views, and each network, alone and in the blend.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import selector
from benchmarks.aslib import kept, print_row
from selector import Scenario, Schedule
from selector.evaluation.statistics import bootstrap
from selector.formats.views import DRAWING, READ, VIEWS, Viewer
from selector.labels.folder import is_label_folder
from selector.labels.folds import drawn_folds
from selector.labels.label_set import read_labels
from selector.models.model import schedules_of
from selector.scenario.replay import of_choices, of_schedules
from selector.training.recipes import learner_named
from selector.training.recipes.constant import FixedSchedule
from selector.training.recipes.schedule import Scheduling
from selector.training.scheduling.stacking import weights_of

HAPORI_TABLE = "experiments/data/training-data-collect-eval/hardest-opt-cpu_time.csv"
CUTOFF, FOLDS = 1800, 5
DEFAULT, NETWORKS = "default", {"graph": "graph", "costs": DRAWING}  # with the step that each needs
ABLATIONS = ("no-probe", "picture-statistics")


def imported(table: Path, files: Path, out: Path, **options) -> Scenario:
    if not is_label_folder(out):
        selector.import_results(table, problems=files, out=out, **options)
    return read_labels(out).scenario


def viewed(tasks: Scenario, method: str) -> Scenario:
    seen = tasks.descriptions
    if method == "no-probe":
        layout = seen.layout() | {"feature_names": seen.provided([READ]), "default_steps": [READ]}
        layout["steps"] = [step for step in layout["steps"] if step["name"] != "probe"]
        return tasks.described(seen.conformed(layout))
    if method == "picture-statistics":
        return tasks.described(replace(seen, default_steps=(*seen.default_steps, DRAWING)))
    return tasks


def fold_results(training: Scenario, test: Scenario, method: str) -> list[list[float]]:
    """For each problem: its value, and then each solver's score."""
    training, test = viewed(training, method).scaled(), viewed(test, method)
    if method in NETWORKS:
        learner = learner_named(method)
        if learner.validates:
            held = folds_of(training) == 0
            training = replace(training.take(~held), validation=training.take(held))
    else:
        learner = FixedSchedule() if method == "fixed schedule" else Scheduling(schedule=method == "schedule")
    scores = (predictor := learner.fit(training)).scores(test.problems)
    planned = schedules_of(predictor, test.problems, test.solvers, test.cutoff, lambda: scores.argmin(axis=1))
    return np.column_stack([of_schedules(test, planned).values, scores * training.scale]).tolist()


def blended(tasks: Scenario, folds: np.ndarray, parts: list[np.ndarray], step: str) -> np.ndarray:
    """The blend's own rule weighs the parts' scores, by how they did in the other folds."""
    chosen, steps = np.zeros(len(tasks), int), (*tasks.descriptions.default_steps, step)
    for held in (folds == fold for fold in np.unique(folds)):
        unseen = np.array([*parts, np.broadcast_to(tasks.losses[~held].mean(axis=0), parts[0].shape)])
        weights = weights_of(unseen[:, ~held], tasks.losses[~held].astype(float))
        chosen[held] = np.tensordot(weights, unseen[:, held], 1).argmin(axis=1)
    planned = [Schedule.of(*steps, (tasks.solvers[x], tasks.cutoff or np.inf)) for x in chosen]
    return of_schedules(tasks, planned).values


def interval(values: np.ndarray, groups: np.ndarray) -> str:
    bounds = bootstrap(np.asarray, [values], groups, 0) or ()
    return "{:.3f} ({:.3f} to {:.3f})".format(values.mean(), *bounds)


def report(
    title: str, tasks: Scenario, options: argparse.Namespace, training: Scenario | None = None
) -> None:
    """Without `training`, on folds of the `tasks`. Intervals resample their groups, or else the tasks."""
    folds = np.zeros(len(tasks), int) if training else folds_of(tasks)
    methods = [DEFAULT, *(["schedule", "fixed schedule"] if tasks.cutoff else []), *options.methods]
    results, single = np.zeros((len(methods), len(tasks), 1 + len(tasks.solvers))), np.zeros(len(tasks), int)
    for fold in np.unique(folds):
        known, test = training or tasks.take(folds != fold), tasks.take(folds == fold)
        single[folds == fold] = known.losses.mean(axis=0).argmin()
        for method, own in zip(methods, results, strict=True):
            path = options.out / options.run / f"{title}.{method}.{fold}.json".replace(" ", "-")
            own[folds == fold] = kept(path, partial(fold_results, known, test, method))
    found = dict(zip(methods, results[..., 0], strict=True))
    for name in [x for x in methods if x in NETWORKS and not training]:
        parts = [results[methods.index(x), :, 1:] for x in (DEFAULT, name)]
        found[f"{DEFAULT} with {name}"] = blended(tasks, folds, parts, NETWORKS[name])
    found |= {"best single in training": of_choices(tasks, single).values, "oracle": tasks.values.min(axis=1)}
    if tasks.cutoff:
        found = {name: 100.0 * (values <= tasks.cutoff) for name, values in found.items()}
    print_row(title, "Solved, %" if tasks.cutoff else "Gap, %", "Less the default, or the fixed schedule")
    print_row(*["---"] * 3)
    for name, values in found.items():
        rival = found["fixed schedule" if "schedule" in name else DEFAULT]
        print_row(name, *(interval(x, tasks.group_numbers) for x in (values, values - rival)))
    print()


def folds_of(scenario: Scenario) -> np.ndarray:
    return np.asarray(drawn_folds(list(map(str, scenario.group_numbers)), [1] * len(scenario), FOLDS, 0))


def routing(options) -> None:
    train, *tests = (
        imported(options.folder / f"{x}.csv", options.folder / x, options.out / x, minimize=True, gaps=False)
        for x in ("train", *options.test)
    )
    if not tests:
        report("Routing, cross-validated", train, options)
    for name, test in zip(options.test, tests, strict=True):
        report(f"Routing, {name}", test, options, train)


def hapori_tasks(folder: Path, out: Path) -> dict[str, Scenario]:
    tasks = imported(
        folder / HAPORI_TABLE, folder / "benchmarks", out / "hapori", cutoff=CUTOFF, means={"-": "failed"}
    )
    families = np.array([name.partition("-")[0] for name in tasks.problems.names])
    return {"known": replace(tasks, groups=None), "new": replace(tasks, groups=families)}


def hapori(options) -> None:
    for name, tasks in hapori_tasks(options.folder, options.out).items():
        report(f"Hapori, {name} families", tasks, options)


def write_formula(path: Path, megabytes: int = 100) -> None:
    draw, blocks = np.random.default_rng(0), []
    while sum(map(len, blocks)) < megabytes * 10**6:
        literals = draw.integers(1, 10**6, (20_000, 3)) * draw.choice((-1, 1), (20_000, 3))
        blocks.append(("%d %d %d 0\n" * len(literals) % tuple(literals.ravel().tolist())).encode())
    path.write_bytes(b"".join([b"p cnf 1000000 %d\n" % (20_000 * len(blocks)), *blocks]))


def scale(options) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # In another process, whose memory doesn't count.
        (
            writer := multiprocessing.Process(target=write_formula, args=(path := Path(folder, "a.cnf"),))
        ).start()
        writer.join()
        began, viewer = time.perf_counter(), Viewer(path)
        for name in VIEWS:
            step = viewer.step(name)
            print(f"{name}: {step.seconds:.2f} s of processor time {step.failure}")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"In all {time.perf_counter() - began:.1f} s and {megabytes:.0f} MB")


def main() -> None:
    benchmarks = {x.__name__: x for x in (routing, hapori, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--run", default="folds")
    parser.add_argument("--test", nargs="+", default=[])
    parser.add_argument("--methods", nargs="+", choices=[*ABLATIONS, *NETWORKS], default=[])
    options = parser.parse_args()
    if options.benchmark != "scale" and not (options.folder and options.out):
        parser.error("give the data's folder and --out")
    benchmarks[options.benchmark](options)


if __name__ == "__main__":
    main()
