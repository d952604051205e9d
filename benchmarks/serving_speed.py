"""The time in which a loaded selector answers for one problem whose features are in memory.

python -m benchmarks.serving_speed ASLIB_SCENARIO [--threads N]
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from selector import Selector
from selector.tables.aslib_reader import read_scenario


def milliseconds(answer: Any, problem: Any) -> float:
    started = time.perf_counter()
    answer(problem)
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    scenario = read_scenario(arguments.scenario, [])
    features = DataFrame(scenario.problems.features, columns=scenario.problems.feature_names)
    new = np.arange(len(scenario)) % 5 == 0
    with tempfile.TemporaryDirectory() as folder:
        Selector(cutoff=scenario.cutoff).fit(features[~new], scenario.values[~new]).save(f"{folder}/model")
        loaded = Selector.load(f"{folder}/model")
    forms = {
        "array": list(features[new].to_numpy()[:, None]),
        "dictionary": features[new].to_dict("records"),
        "frame": [features.iloc[[row]] for row in np.flatnonzero(new)],
    }
    print(
        f"{len(scenario.solvers)} solvers, {features.shape[1]} features. Median and 95th percentile, in ms:"
    )
    for threads in (1, arguments.threads):
        for answer in (loaded.predict, loaded.predict_schedule):
            answer(features[new])
            for form, problems in forms.items():
                with ThreadPoolExecutor(threads) as pool:
                    times = list(pool.map(partial(milliseconds, answer), problems * 3))
                print(threads, "threads", answer.__name__, form, np.percentile(times, (50, 95)).round(2))


if __name__ == "__main__":
    main()
