"""Load all 280 competition instances, and play a round of each in pyRDDLGym with its constraints enforced.

Times are processor seconds. Finished instances are kept in the output file and skipped on the next run.
"""

import argparse
import json
import statistics
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from benchmarks.plan_gym import allows, strict_environment
from selector.common.errors import InputError
from selector.search.rddl.catalog import competition_instances
from selector.search.rddl.problem import load
from selector.search.rddl.program import Program
from selector.search.thts.planner import Budget, Planner
from selector.search.thts.policies import GymNames
from selector.search.thts.rounds import planner_seed
from selector.search.thts.settings import Settings


def play(planner: Planner, environment: Any) -> str:
    model, names = planner.model, GymNames(planner.model)
    observation, _ = environment.reset(seed=0)
    for steps in range(model.horizon, 0, -1):
        decision = planner.decide(names.state_from(observation), steps, Budget(trials=2))
        if decision is None:
            return "stuck"
        action = names.action_dict(decision.action)
        if not allows(environment.sampler, action):
            return "illegal"
        observation, *_ = environment.step(action)
    return "legal"


def measure(domain: str, instance: int) -> dict[str, Any]:
    started = time.process_time()
    program = Program(load(domain, instance))
    result: dict[str, Any] = {"loaded": time.process_time() - started}
    environment = None
    for actions in ("factored", "flattened"):
        try:
            planner = Planner(program, Settings(actions=actions, memory=256), planner_seed(0))
            result.setdefault("ready", time.process_time() - started)
            environment = environment or strict_environment(domain, instance)
            result[actions] = play(planner, environment)
        except InputError:
            result[actions] = "refused"
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="JSON file of results")
    options = parser.parse_args()
    results = json.loads(options.out.read_text()) if options.out.exists() else {}
    measure("SysAdmin", 1)  # the kernels and the grammar are built once, and belong to no instance
    by_domain = defaultdict(list)
    for domain, instance in competition_instances():
        name = f"{domain} {instance}"
        if name not in results:
            results[name] = measure(domain, instance)
            options.out.write_text(json.dumps(results, indent=1))
        by_domain[domain].append(results[name])

    print("| Domain | Load, median | Load, slowest | Ready, slowest | Factored | Flattened |")
    print("|---|---:|---:|---:|---|---|")
    for domain, runs in by_domain.items():
        loaded = [run["loaded"] for run in runs]
        times = statistics.median(loaded), max(loaded), max(run["ready"] for run in runs)
        tallies = [Counter(run[actions] for run in runs) for actions in ("factored", "flattened")]
        verdicts = [", ".join(f"{count} {word}" for word, count in tally.items()) for tally in tallies]
        print("|", " | ".join([domain, *(f"{seconds:.2f}" for seconds in times), *verdicts]), "|")


if __name__ == "__main__":
    main()
