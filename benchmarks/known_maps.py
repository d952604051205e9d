"""The known-maps recipe on maps drawn at random, scored on scenario problems that it never trained on.

python -m benchmarks.known_maps DATA --split FILE --out FOLDER [--part train] [--maps 14] [--generate N]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np

import selector
from selector.cli.evaluate import print_evaluation
from selector.labels.folder import LabelFolder
from selector.labels.splits import read_split
from selector.search.grid.collection import read_scenarios
from selector.search.grid.problems import GridProblems


def not_among(problems: GridProblems, fitted: GridProblems) -> GridProblems:
    """Random problems now and then repeat a scenario's, mostly on small maps."""
    seen = set(map(tuple, np.hstack([fitted.starts, fitted.goals]).tolist()))
    return problems.take(
        np.array([tuple(row) not in seen for row in np.hstack([problems.starts, problems.goals]).tolist()])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--split", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--part", default="train")
    parser.add_argument("--maps", type=int, default=14)
    parser.add_argument("--generate", type=int, default=10_000)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*seen in training")
    names = sorted(
        name for name, place in read_split(arguments.split).placements.items() if place.part == arguments.part
    )
    drawn = set(np.random.default_rng(0).choice(names, arguments.maps, replace=False))
    groups, _ = read_scenarios([arguments.data], lambda name: name.casefold() in drawn)
    print("Maps:", *(group.name for group in groups))

    labels, scenarios, workers = arguments.out / "labels", arguments.out / "scenarios", arguments.workers
    grids = [group.grid for group in groups]
    for portfolio in ("lecture", "portfolio"):
        selector.label(grids, generate=arguments.generate, portfolio=portfolio, out=labels, workers=workers)
        source = LabelFolder.open(labels)
        fresh = [not_among(group, fitted) for group, fitted in zip(groups, source.groups(), strict=True)]
        LabelFolder(scenarios, source.kind, source.settings).add(fresh, source.solvers)
        selector.label(scenarios, out=scenarios, workers=workers)
        model = arguments.out / f"{portfolio}.safetensors"
        selector.train(
            labels, recipe="known-maps", agents=source.kind.portfolios[portfolio], out=model, overwrite=True
        )
        print(
            f"\n{sum(map(len, groups)) - sum(map(len, fresh))} scenario problems were in the labels: left out."
        )
        print_evaluation(selector.evaluate(scenarios, model=model, workers=workers))


if __name__ == "__main__":
    main()
