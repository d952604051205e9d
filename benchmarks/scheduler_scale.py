"""The scheduler's time, memory and size on a synthetic table of 30 solvers and 100 features.

python -m benchmarks.scheduler_scale PROBLEMS
"""

import argparse
import resource
import time

import numpy as np

from selector import Descriptions, PenalisedTime, Scenario
from selector.evaluation.scorer import Scorer
from selector.scenario.descriptions import OK, FeatureStep
from selector.scenario.replay import of_schedules
from selector.training.recipes.schedule import Scheduling

SOLVERS, FEATURES, TELLING, CUTOFF, HELD_OUT = 30, 100, 6, 1000.0, 1000


def synthetic(count: int) -> Scenario:
    """Log-normal times that depend on a few features, which a cheap step and a dear one share."""
    random = np.random.default_rng(0)
    slopes = random.normal(size=(TELLING, SOLVERS))
    features = random.normal(size=(count, FEATURES))
    costs = np.exp(7 + features[:, :TELLING] @ slopes + random.normal(size=(count, SOLVERS)))
    names = tuple(f"feature{column}" for column in range(FEATURES))
    steps = FeatureStep("cheap", names[::2]), FeatureStep("dear", names[1::2])
    seconds = random.exponential((0.1, 5), (count, 2))
    problems = Descriptions(names, features, steps, seconds, np.full((count, 2), OK), ())
    return Scenario.of_times(costs, PenalisedTime(cutoff=CUTOFF), list(map(str, range(SOLVERS))), problems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=int)
    table = synthetic(parser.parse_args().problems + HELD_OUT)
    training, test = table.take(slice(HELD_OUT, None)), table.take(slice(HELD_OUT))
    Scheduling().fit(training.take(slice(20)))  # compiles the kernels

    started = time.process_time()
    predictor = Scheduling().fit(training)
    trained = time.process_time()
    schedules = predictor.schedules(test.problems)
    predicted = time.process_time()

    print(f"Training: {trained - started:.0f} CPU seconds")
    print(f"One schedule: {1000 * (predicted - trained) / HELD_OUT:.1f} CPU ms")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")
    print(f"Model: {sum(tensor.nbytes for tensor in predictor.tensors.values()) / 2**20:.0f} MiB")
    print(f"Gap closed: {Scorer(test).gap_closed(of_schedules(test, schedules))[0]:.3f}")


if __name__ == "__main__":
    main()
