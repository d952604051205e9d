"""Each learner of an RDDL switch, scored only on domains that it was not trained on.

    python -m benchmarks.leave_one_domain_out LABELS... --out FOLDER [--folds 8] [--recipes costs trees]

The domains of each label folder are dealt into the folds in turn. A fold's model learns from all other folds.
With --seen the instances are dealt instead, so that a model knows the domain but not the instance.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import selector
from selector.cli.evaluate import print_evaluation
from selector.common.progress import silent
from selector.core.problem_set import KindProblems
from selector.core.workers import IN_THIS_THREAD, open_workers
from selector.evaluation.comparison import comparison_of
from selector.evaluation.evaluating import Evaluation
from selector.evaluation.gated_runs import Gated, run_gated
from selector.labels.folder import LabelFolder
from selector.labels.loading import load_data
from selector.labels.running import hard_flags
from selector.scenario.replay import joined_performance
from selector.scenario.scenario import Scenario, joined

DIFFERING = "differing beyond noise"


def held_out(
    folders: list[LabelFolder], fold_of: dict[str, int], recipe: str, out: Path, seed: int
) -> tuple[Scenario, Gated]:
    parts = []
    for fold in sorted(set(fold_of.values())):
        split, model = out / f"fold-{fold}.csv", out / f"{recipe}-{seed}-{fold}.safetensors"
        rows = (f"{name},{'test' if own == fold else 'train'}\n" for name, own in fold_of.items())
        split.write_text("instance,part\n" + "".join(rows))
        if not model.exists():
            selector.train(
                [folder.path for folder in folders], recipe=recipe, split=split, out=model, seed=seed
            )
        with open_workers(1) as pool:
            for folder in folders:
                if all(fold_of[name] != fold for name in folder.entries):
                    continue
                data = load_data(folder.path, pool, split=split, part="test")
                gate = selector.load_model(model)
                parts.append(
                    run_gated(gate, data, folder.settings, gate.agents, folder.measure, pool, silent)
                )
    scenarios, gates = zip(*parts, strict=True)
    kind, groups = folders[0].kind, [group for part in scenarios for group in part.problems.groups]
    domains = np.array([kind.problems.family(group.name) for group in groups])
    choices, threshold = (
        np.concatenate([getattr(x, name) for x in gates]) for name in ("choices", "threshold")
    )
    gated = Gated(joined_performance([x.performance for x in gates]), choices, threshold)
    return replace(joined(scenarios, KindProblems(kind, groups)), groups=domains), gated


def differing(folders: list[LabelFolder]) -> list[str]:
    """The instances on which flattened and factored are over two standard errors apart."""
    files = [folder.path / "benefits.parquet" for folder in folders]
    rows = [row for file in files if file.exists() for row in pq.read_table(file).to_pylist()]
    return [row["instance"] for row in rows if abs(row["benefit"]) > 2 * row["stderr"] + 1e-9]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--folds", type=int, default=8)
    parser.add_argument("--recipes", nargs="+", default=["trees", "costs"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seen", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    arguments.out.mkdir(parents=True, exist_ok=True)
    folders = [LabelFolder.open(path) for path in arguments.labels]
    kind = folders[0].kind
    unit_of, fold_of = str if arguments.seen else kind.problems.family, {}
    for folder in folders:
        units = sorted({unit_of(name) for name in folder.entries})
        fold_of |= {name: units.index(unit_of(name)) % arguments.folds for name in folder.entries}
    for recipe in arguments.recipes:
        scenario, gated = held_out(folders, fold_of, recipe, arguments.out, arguments.seed)
        names, domains = scenario.problems.names, scenario.groups
        is_hard = hard_flags(kind, scenario.problems.groups, IN_THIS_THREAD)
        sets = {folder.path.name: np.isin(names, list(folder.entries)) for folder in folders}
        if beyond_noise := differing(folders):
            sets[DIFFERING] = np.isin(names, beyond_noise)
        sets |= {
            domain: domains == domain for domain in sorted(set(domains)) if (domains == domain).sum() >= 10
        }
        everything, hard, *by_set = (
            comparison_of(scenario.take(flags), gated.take(flags), kind.terms, "domain")
            for flags in (np.ones_like(is_hard), is_hard, *sets.values())
        )
        games = dict(zip(sets, by_set, strict=True))
        print_evaluation(
            Evaluation(recipe, kind.name, len(names), (), len(names), 0, everything, hard, games)
        )
        if differ := games.get(DIFFERING):
            print(f"Gap closed, {DIFFERING}: {differ.gap_closed}, 95% interval {differ.gap_closed_interval}")


if __name__ == "__main__":
    main()
