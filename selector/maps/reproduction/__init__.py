"""The lecture's study from start to end. Every stage keeps its result, so the same call resumes."""

import importlib
import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError, needing_torch
from selector.common.files import StrPath, write_atomically
from selector.common.progress import Progress, silent
from selector.core.problem_set import KindProblems
from selector.core.workers import Workers, open_workers
from selector.evaluation.statistics import summarise
from selector.imaging.charts import save_clusters, save_examples
from selector.imaging.renderers import WholeMap
from selector.labels.folder import LabelFolder
from selector.labels.labelling import complete
from selector.labels.loading import Data, DataLike, flagged, sampled
from selector.labels.running import hard_flags
from selector.maps.reproduction.classifier import classify, divide_by_map, divide_by_problem
from selector.maps.reproduction.lecture_figures import as_markdown
from selector.maps.study_folder import load_maps, study_folder
from selector.maps.tuning.lecture_grid import LECTURE_GRID, LECTURE_SAMPLE, sweep
from selector.scenario.problem_set import draw_flags
from selector.scenario.scenario import Scenario
from selector.search.realtime.agent import Agent, parse_agent
from selector.training.clusters import LECTURE_OUTLIERS, cluster_benefits, describe, find_outliers
from selector.training.recipes.paper import BenefitClassification, benefits

_QUICK_GRID = ((50, 3000), (1, 10), (0.13, 0.19))
_QUICK_SAMPLE = 3000
_EXAMPLES_SHOWN = 6


@dataclass(frozen=True)
class Reproduction:
    """`figures` is what `results.json` holds, and `tables` what `results.md` does."""

    path: Path
    figures: dict[str, Any]
    tables: str


def reproduce(
    data: DataLike,
    *,
    out: StrPath,
    split: StrPath | None = None,
    outliers: str = LECTURE_OUTLIERS,
    epochs: int | None = None,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Reproduction:
    """`quick` takes a sample, eight settings and the compact network for one epoch: it shows only that all runs."""
    find_outliers(np.zeros(1), outliers)  # a mistyped rule should fail now, not after the sweep
    with needing_torch("The reproduction"):
        importlib.import_module("selector.training.trainer")
    options = (
        BenefitClassification(network="compact", image_size=64, epochs=epochs or 1, seed=seed)
        if quick
        else BenefitClassification(epochs=epochs, seed=seed)
    )
    options.check()
    with open_workers(workers, cluster) as pool:
        loaded = load_maps(
            "reproduce", data, pool, split=split, sample=_QUICK_SAMPLE if quick else None, seed=seed
        )
        with study_folder(Path(out), "reproduce", {"quick": quick, "seed": seed}, loaded.groups) as folder:
            runs, figures = _study_agents(loaded, quick, seed, folder, pool, progress)
            gains = benefits(runs)
            clusters = cluster_benefits(gains, outliers, seed)
            by_rule = {
                rule: describe(cluster_benefits(gains, rule, seed))
                for rule in ("2sigma", "none")
                if rule != outliers
            }
            figures["clusters"] = {outliers: describe(clusters)} | by_rule
            save_clusters(folder / "clusters.png", gains, clusters.member)
            _write(folder, figures)
            try:
                clusters.require_both_signs(outliers)
            except InputError as error:
                if not quick:
                    raise
                warnings.warn(f"{error} The quick study goes on regardless.", stacklevel=2)
            _draw_examples(folder / "examples.png", runs, clusters.member, seed)
            divisions = {
                "problem": divide_by_problem(runs, seed),
                "map": divide_by_map(runs, loaded.split, seed),
            }
            figures["classifiers"] = {
                name: classify(runs, clusters.member, parts, options, folder / f"split-by-{name}", progress)
                for name, parts in divisions.items()
            }
            return Reproduction(folder, figures, _write(folder, figures))


def _study_agents(
    data: Data, quick: bool, seed: int, folder: Path, pool: Workers, progress: Progress
) -> tuple[Scenario, dict[str, Any]]:
    """The hard filter, the sweep, and the tuned parameters on all hard problems."""
    progress("Finding the hard problems", 0, 1)
    is_hard = hard_flags(data.kind, data.groups, pool)
    if not is_hard.any():
        raise InputError("No problem is hard, so there is nothing to study. Give larger maps.")
    hard = flagged(data.groups, is_hard)
    # As in the lecture the sample spans all maps; with a split, it leaves the test maps alone.
    tunable = [
        not (place := data.split and data.split.get(group.name)) or place.part == "train"
        for group in data.groups
    ]
    in_sample = np.repeat(tunable, [len(group) for group in data.groups])
    in_sample[in_sample] = draw_flags(int(in_sample.sum()), LECTURE_SAMPLE, seed)
    small = flagged(data.groups, in_sample & is_hard)
    scores = sweep(small, _QUICK_GRID if quick else LECTURE_GRID, "geomean", None, folder, pool, progress)
    unpruned, pruned = (
        next(s.agent for s in scores if parse_agent(s.agent).prune == prune) for prune in (False, True)
    )

    solvers = [str(Agent(prune=True)), pruned, unpruned]
    labels = LabelFolder(folder / "labels", data.kind, {"max_steps": None})
    labels.add(hard, solvers)
    complete(labels, hard, pool, progress)
    scenario = KindProblems(data.kind, hard).scenario(
        solvers, data.kind.measure, lambda place: [labels.runs(hard[place], solver) for solver in solvers]
    )
    costs, solved = scenario.values, scenario.solved

    def summaries(rows: np.ndarray) -> dict[str, Any]:
        picks = {"calm": 0, "anxious": 1, "anxious_unpruned": 2, "oracle": costs[rows, :2].argmin(axis=1)}
        found = {name: vars(summarise(costs[rows, pick], solved[rows, pick])) for name, pick in picks.items()}
        return {"problems": len(rows)} | found

    figures = {
        "problems": data.problem_count,
        "maps": len(data.groups),
        "settings": len(scores),
        "anxious": pruned,
        "anxious_unpruned": unpruned,
        "sample": summaries(np.flatnonzero(in_sample[is_hard])),
        "hard": summaries(np.arange(len(costs))),
    }
    return scenario.of_solvers(solvers[:2]), figures


def _draw_examples(path: Path, runs: Scenario, member: np.ndarray, seed: int) -> None:
    rows = {}
    for title, cluster in (("Anxiety helps", 2), ("Anxiety hurts", 0)):
        groups = sampled(flagged(runs.problems.groups, member == cluster), _EXAMPLES_SHOWN, seed)
        rows[title] = [
            image for group in groups for image in WholeMap().render(group, np.arange(len(group)))[0]
        ]
    save_examples(path, dict(rows))


def _write(folder: Path, figures: dict[str, Any]) -> str:
    tables = as_markdown(figures)
    write_atomically(folder / "results.json", json.dumps(figures, indent=1))
    write_atomically(folder / "results.md", tables)
    return tables
