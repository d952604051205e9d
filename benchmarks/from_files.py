"""Selection from the problems' files alone, through the default recipe, and what each view adds to it.

python -m benchmarks.from_files routing FOLDER --out CACHE [--test test tsplib]
python -m benchmarks.from_files hapori FOLDER --out CACHE
python -m benchmarks.from_files scale

The routing FOLDER has PART/ and PART.csv for `train` and each part of --test, without which `train` is cut into folds.
The other is a clone of jendrikseipp/hapori. CACHE keeps the descriptions, and under the name --run each finished fold.
--methods narrows the rows: a set of views, or a recipe on all of them.
"""

import argparse
import json
import multiprocessing
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import selector
from selector.common.files import write_atomically
from selector.evaluation.methods import FIXED, LEARNED_SINGLE, ORACLE
from selector.evaluation.statistics import bootstrap
from selector.formats.views import VIEWS, Viewer
from selector.labels.folder import LabelFolder, is_label_folder
from selector.labels.folds import drawn_folds
from selector.scenario.descriptions import Descriptions
from selector.tables.exporting import scenario_of
from selector.tables.importing import store_results

HAPORI_TABLE = "experiments/data/training-data-collect-eval/hardest-opt-cpu_time.csv"
CUTOFF, FOLDS = 1800, 5
ABLATIONS = {"all": VIEWS, "read": VIEWS[:1], "features": VIEWS[:2]}
ABLATIONS |= {f"no-{view}": tuple(x for x in VIEWS if x != view) for view in VIEWS[1:]}
NETWORKS = ("graph", "costs")


def imported(table: Path, files: Path, out: Path, **options) -> selector.Scenario:
    if not is_label_folder(out):
        selector.import_results(table, problems=files, out=out, **options)
    return scenario_of(LabelFolder.open(out))


def only(seen: Descriptions, views: tuple[str, ...]) -> Descriptions:
    layout = seen.layout() | {"feature_names": seen.provided(views)}
    layout["steps"] = [step for step in layout["steps"] if step["name"] in views]
    layout["default_steps"] = [step for step in seen.default_steps if step in views]
    if "drawing" not in views:
        layout |= {"picture_shape": None, "picture_step": None}
    return replace(seen.conformed(layout), structures=seen.structures if "graph" in views else {})


def fold_values(
    parts: list[selector.Scenario], tested: list[str], method: str, path: Path, **settings
) -> dict:
    """By method, the values on the `tested` problems after training on all others."""
    if not path.exists():
        recipe = method if method in NETWORKS else "schedule"
        with tempfile.TemporaryDirectory() as scratch:
            folders, held = [Path(scratch, str(n)) for n in range(len(parts))], set(tested)
            for part, folder in zip(parts, folders, strict=True):
                store_results(part.described(only(part.descriptions, ABLATIONS.get(method, VIEWS))), folder)
            rows = (
                f"{x},{'test' if x in held else 'train'}\n" for part in parts for x in part.problems.names
            )
            (split := Path(scratch, "split.csv")).write_text("problem,part\n" + "".join(rows))
            values = selector.compare(
                folders, split=split, recipes=recipe, baselines="none", **settings
            ).values
        kept = {name: values[name] for name in (LEARNED_SINGLE, FIXED, ORACLE) if name in values}
        write_atomically(
            path, json.dumps({k: x.tolist() for k, x in (kept | {method: values[recipe]}).items()})
        )
    return json.loads(path.read_text())


def interval(values: np.ndarray, groups: np.ndarray) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(
        values.mean(), *bootstrap(np.asarray, [values], groups, 0) or ()
    )


def report(title: str, parts: list[selector.Scenario], folds: np.ndarray, options, **settings) -> None:
    """`folds` are those of the last part's problems. Intervals resample its groups, or else its problems."""
    last, found = parts[-1], {}
    for method in [x for x in options.methods if x in ABLATIONS or not settings.get("schedule")]:
        for fold in np.unique(folds):
            tested = np.array(last.problems.names)[folds == fold].tolist()
            path = options.out / options.run / f"{title}.{method}.{fold}.json".replace(" ", "-")
            own = settings if method in ABLATIONS else {}
            for name, values in fold_values(parts, tested, method, path, **own).items():
                found.setdefault(name, np.zeros(len(last)))[folds == fold] = values
    if last.cutoff:
        found = {name: 100.0 * (values <= last.cutoff) for name, values in found.items()}
    first = options.methods[0]
    print(f"\n| {title} | {'Solved, %' if last.cutoff else 'Gap, %'} | Less `{first}` |\n|---|---|---|")
    for name, values in found.items():
        print(f"| {name} | {interval(values)} | {interval(values - found[first])} |", flush=True)


def folds_of(scenario: selector.Scenario) -> np.ndarray:
    return np.asarray(drawn_folds(list(map(str, scenario.group_numbers)), [1] * len(scenario), FOLDS, 0))


def routing(options) -> None:
    train, *tests = (
        imported(options.folder / f"{x}.csv", options.folder / x, options.out / x, minimize=True, gaps=False)
        for x in ("train", *options.test)
    )
    if not tests:
        report("Routing, cross-validated", [train], folds_of(train), options)
    for name, test in zip(options.test, tests, strict=True):
        report(f"Routing, {name}", [train, test], np.zeros(len(test), int), options)


def hapori_tasks(folder: Path, out: Path) -> dict[str, selector.Scenario]:
    tasks = imported(
        folder / HAPORI_TABLE, folder / "benchmarks", out / "hapori", cutoff=CUTOFF, means={"-": "failed"}
    )
    families = np.array([name.partition("-")[0] for name in tasks.problems.names])
    return {"known": replace(tasks, groups=None), "new": replace(tasks, groups=families)}


def hapori(options) -> None:
    for name, tasks in hapori_tasks(options.folder, options.out).items():
        for schedule, what in ((False, "one planner"), (True, "a schedule")):
            report(f"Hapori, {name} families, {what}", [tasks], folds_of(tasks), options, schedule=schedule)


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
    parser.add_argument(
        "--methods", nargs="+", choices=[*ABLATIONS, *NETWORKS], default=[*ABLATIONS, *NETWORKS]
    )
    options = parser.parse_args()
    if options.benchmark != "scale" and not (options.folder and options.out):
        parser.error("give the data's folder and --out")
    benchmarks[options.benchmark](options)


if __name__ == "__main__":
    main()
