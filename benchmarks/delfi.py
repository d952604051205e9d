"""The learner for pictures on Delfi's planning tasks (Katz, Sohrabi, Samulowitz and Sievers, 2018).

    python -m benchmarks.delfi FOLDER [--pictures grounded lifted] [--seeds 5] [--validate]

FOLDER is a copy of the repository IBM/IPC-image-data. Models learn from the training and validation tasks and are
scored on the test tasks. With --validate, the test tasks are left alone: each seed deals the other domains into ten
folds, keeping the variants of a domain together.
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

from selector import Descriptions, PenalisedTime, Scenario, Schedule
from selector.scenario.replay import of_schedules
from selector.training.recipes.constant import FixedSchedule
from selector.training.recipes.schedule import Scheduling
from selector.training.scheduling.pictures.neighbours import NeighbourScheduler

CUTOFF = 1800.0
PLANNERS = 17
FOLDS = 10
SAME_DOMAIN = {"gedp": "ged", "mprime": "mystery"}


def read_tasks(folder: Path, parts: list[str], kinds: list[str]) -> Scenario:
    """Each kind of picture is one channel."""
    lists = [(folder / "problems" / f"problem-names-{part}.txt").read_text() for part in parts]
    domains, tasks = zip(*(line.split() for text in lists for line in text.splitlines()), strict=True)
    with (folder / "runtimes.csv").open(newline="") as file:
        rows = {name: cells[:PLANNERS] for name, *cells in csv.reader(file)}
    seconds = np.array([rows[f"{task}.pddl"] for task in tasks], float)
    drawn = [
        np.dstack([np.asarray(Image.open(folder / kind / f"{task}.pddl-bolded-cs.png")) for kind in kinds])
        for task in tasks
    ]
    seen = replace(Descriptions.blank(len(tasks)), pictures=np.array(drawn))
    groups = np.unique([family(domain) for domain in domains], return_inverse=True)[1]
    return Scenario.of_times(seconds, PenalisedTime(cutoff=CUTOFF), rows["filename"], seen, groups=groups)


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
    model = Scheduling(seed=seed).fit(training).scheduler
    yield "Pictures, schedule", model.schedules(test.descriptions)
    # Learning is the same with and without a schedule, so one model serves all the rows.
    assert isinstance(model.inner, NeighbourScheduler)
    for name, share in (("", model.inner.network_share), (": forest alone", 0), (": AlexNet alone", 1)):
        chooser = replace(model, inner=replace(model.inner, shares_time=False, network_share=share))
        yield f"Pictures, one planner{name}", chooser.schedules(test.descriptions)


def by_domain(table: Scenario, seed: int) -> list[np.ndarray]:
    """For each fold, which tasks it holds out."""
    folds = np.random.default_rng(seed).permutation(table.groups.max() + 1)[table.groups] % FOLDS
    return [folds == fold for fold in range(FOLDS)]


def report(name: str, solved: np.ndarray, families: np.ndarray) -> None:
    """`solved` is [seeds, tasks]."""
    domains = np.bincount(families, solved.mean(axis=0)) / np.bincount(families)
    figures = solved.mean(), solved.mean(axis=1).std(), domains.mean(), domains.std() / len(domains) ** 0.5
    print(
        f"{name:38}", *(f"{figure:7.1%}" for figure in figures), "", *solved.sum(axis=1).round().astype(int)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", nargs="+", choices=["lifted", "grounded"], default=["grounded"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_args()

    known = read_tasks(options.folder, ["train", "valid"], options.pictures)
    scored = known if options.validate else read_tasks(options.folder, ["test"], options.pictures)
    solved: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((options.seeds, len(scored))))
    for seed in range(options.seeds):
        for held in by_domain(known, seed) if options.validate else [np.ones(len(scored), bool)]:
            training, test = known.take(~held) if options.validate else known, scored.take(held)
            for name, schedules in methods(training, test, seed):
                solved[name][seed, held] = of_schedules(test, schedules).solved

    print(
        f"Solved, of {len(scored):,} tasks in {scored.groups.max() + 1} domains: the share of tasks and its"
    )
    print(
        "standard deviation over seeds, the mean over domains and its standard error, and each seed's count"
    )
    alone = np.isfinite(scored.times).T
    report("A random planner", alone.mean(axis=0, keepdims=True), scored.groups)
    report("Best single planner in hindsight", alone[[alone.sum(axis=1).argmax()]], scored.groups)
    for name, outcomes in solved.items():
        report(name, outcomes, scored.groups)


if __name__ == "__main__":
    main()
