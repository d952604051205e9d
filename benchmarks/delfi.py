"""The default recipe on Delfi's planning tasks (Katz, Sohrabi, Samulowitz and Sievers, 2018), from their PDDL files.

python -m benchmarks.delfi IPC-image-data downward-benchmarks hapori --out CACHE [--seeds 5] [--validate]

The folders are clones of IBM/IPC-image-data, aibasel/downward-benchmarks and jendrikseipp/hapori. Models learn from the
training and validation tasks whose files are found, and are scored on the test tasks. With --validate, the test tasks
are left alone, and the other domains are dealt into five folds. --pictures gives Delfi's own in place of our views.
"""

import argparse
import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.aslib import print_row
from benchmarks.from_files import CUTOFF, folds_of, imported, interval
from selector import Descriptions, Scenario, Schedule
from selector.formats.pddl_domains import domain_of
from selector.scenario.replay import of_schedules
from selector.training.recipes.constant import FixedSchedule
from selector.training.recipes.schedule import Scheduling

PLANNERS = 17
SAME_DOMAIN = {"gedp": "ged", "mprime": "mystery"}


def file_of(task: str, downward: Path, hapori: Path) -> Path | None:
    """A task is named after its folder and its file. Hapori's files have a number in front, and several may fit."""
    for root, name, pattern in (
        (downward, task, "{}.pddl"),
        (hapori, task.removeprefix("ss_"), "[0-9]-{}.pddl"),
    ):
        found = defaultdict(set)
        for folder in root.iterdir():
            for start in (folder.name, re.sub("-(strips|adl)$", "", folder.name)):
                if name.startswith(f"{start}-"):
                    for dash in re.finditer("-", name):
                        for path in folder.glob(pattern.format(name[dash.end() :])):
                            found[len(start)].add(path)
        if found and len(likest := found[max(found)]) == 1:
            return likest.pop()
    return None


def tasks_of(parts: list[str], options: argparse.Namespace) -> Scenario:
    lists = [(options.delfi / "problems" / f"problem-names-{part}.txt").read_text() for part in parts]
    domains = {task: domain for text in lists for domain, task in map(str.split, text.splitlines())}
    files = {task: file_of(task, options.downward, options.hapori / "benchmarks") for task in domains}
    if "test" in parts and not all(files.values()):
        raise SystemExit(f"These test tasks were not found: {[x for x in files if not files[x]]}")
    with (options.delfi / "runtimes.csv").open(newline="") as file:
        times = {name: cells[:PLANNERS] for name, *cells in csv.reader(file)}
    (folder := options.out / f"delfi-{parts[0]}").mkdir(parents=True, exist_ok=True)
    rows = [["problem", *times["filename"]]]
    for task, path in files.items():
        if path and (domain := domain_of(path)):
            rows.append(
                [f"{task}.pddl", *("timeout" if float(x) > CUTOFF else x for x in times[f"{task}.pddl"])]
            )
            for link, target in ((folder / f"{task}.pddl", path), (folder / f"domain-{task}.pddl", domain)):
                link.unlink(missing_ok=True)
                link.symlink_to(target.resolve())
    folder.with_suffix(".csv").write_text("".join(",".join(row) + "\n" for row in rows))
    tasks = imported(folder.with_suffix(".csv"), folder, folder.with_suffix(".labels"), cutoff=CUTOFF)
    names = [name.removesuffix(".pddl") for name in tasks.problems.names]
    print(f"Found {len(names):,} of the {len(domains):,} tasks of {' and '.join(parts)}")
    if options.pictures:
        drawn = [
            Image.open(options.delfi / options.pictures / f"{x}.pddl-bolded-cs.png").copy() for x in names
        ]
        tasks = tasks.described(replace(Descriptions.blank(len(names)), pictures=np.array(drawn)[..., None]))
    return replace(tasks, groups=np.array([family(domains[name]) for name in names]))


def family(domain: str) -> str:
    """`barman-opt11-strips`, `barman-opt14-strips` and `ss_barman` are all `barman`."""
    name = re.split(r"[-\d]", domain.removeprefix("ss_"))[0]
    return SAME_DOMAIN.get(name, name)


def equal_shares(table: Scenario, count: int) -> Schedule:
    """`count` planners with equal limits. Each solves the most of the tasks that those before it leave."""
    solves, runs = table.times <= CUTOFF / count, []
    for _ in range(count):
        best = solves.sum(axis=0).argmax()
        runs.append((table.solvers[best], CUTOFF / count))
        solves = solves[~solves[:, best]]
    return Schedule.of(*runs)


def methods(training: Scenario, test: Scenario, seed: int) -> Iterator[tuple[str, list[Schedule]]]:
    yield "Best single planner in training", [equal_shares(training, 1)] * len(test)
    for count in range(2, 6):
        yield f"Fixed schedule of {count}, equal shares", [equal_shares(training, count)] * len(test)
    yield "Fixed schedule, fitted limits", FixedSchedule().fit(training).schedules(test.problems)
    for name, schedule in (("Ours, one planner", False), ("Ours, a schedule", True)):
        yield name, Scheduling(seed=seed, schedule=schedule).fit(training).schedules(test.problems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("delfi", "downward", "hapori"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--pictures", choices=["lifted", "grounded"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_args()

    known = tasks_of(["train", "valid"], options)
    scored = known if options.validate else tasks_of(["test"], options)
    folds = folds_of(known) if options.validate else np.zeros(len(scored))
    solved: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((options.seeds, len(scored))))
    for seed in range(options.seeds):
        for held in (folds == fold for fold in np.unique(folds)):
            training, test = known.take(~held) if options.validate else known, scored.take(held)
            for name, schedules in methods(training, test, seed):
                solved[name][seed, held] = 100 * of_schedules(test, schedules).solved
    solved["Best single planner in hindsight"] = 100 * scored.solved.T[[scored.solved.sum(axis=0).argmax()]]
    print_row("Solved, %", "Mean, with its 95% interval over domains", "Each seed")
    print_row(*["---"] * 3)
    for name, each in solved.items():
        seeds = " ".join(f"{mean:.1f}" for mean in each.mean(axis=1))
        print_row(name, interval(each.mean(axis=0), scored.group_numbers), seeds)


if __name__ == "__main__":
    main()
