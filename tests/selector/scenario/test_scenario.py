import statistics

import numpy as np
import pytest

from selector.scenario.runs import CRASH, OK, Runs, count_repetitions
from selector.tables.results import Results, no_descriptions


def random_results(seed, **measure):
    random = np.random.default_rng(seed)
    problem, solver = random.integers(6, size=40), random.integers(3, size=40)
    value, status = random.integers(1, 14, 40).astype(float), random.choice([OK, OK, OK, CRASH], 40)
    runs = Runs(problem, solver, count_repetitions(problem * 3 + solver), value, status)
    return Results(tuple("uvwxyz"), tuple("abc"), runs, "m", descriptions=no_descriptions(6), **measure)


def runs_of(results, problem, solver):
    runs = results.runs
    chosen = (runs.problem == problem) & (runs.solver == solver)
    assert runs.repetition[chosen].tolist() == list(range(1, chosen.sum() + 1))
    return list(zip(runs.value[chosen], runs.status[chosen], strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_repeated_times_give_their_median_with_failures_infinite(seed):
    results = random_results(seed, is_runtime=True, maximize=False, cutoff=10.0)
    for (problem, solver), cost in np.ndenumerate(results.run_table().costs):
        times = [t if status == OK and t <= 10 else np.inf for t, status in runs_of(results, problem, solver)]
        assert cost == statistics.median(times or [np.inf])


@pytest.mark.parametrize("maximize", [False, True])
def test_failed_and_missing_qualities_count_as_the_worst(maximize):
    results = random_results(1, is_runtime=False, maximize=maximize, cutoff=5.0, groups=tuple("ghgghi"))
    table, sign = results.run_table(), -1 if maximize else 1
    worst = max(sign * results.runs.value)
    assert table.cutoff is None
    assert table.families.tolist() == [0, 1, 0, 0, 1, 2]
    for (problem, solver), cost in np.ndenumerate(table.costs):
        losses = [sign * v if status == OK else worst for v, status in runs_of(results, problem, solver)]
        assert cost == pytest.approx(statistics.mean(losses or [worst]))
