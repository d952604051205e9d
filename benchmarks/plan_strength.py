"""Returns and trial rates of the planner at 0.1 s a step, as Markdown tables.

  prost   the nine instances of plan_prost.py, beside that script's results
  source  factored against flattened actions on small instances
  large   the same on the instances with over 1,000 legal actions
  hard    both, and the default of `plan`, where plain factored search fails

Finished runs are kept in the output file and skipped on the next run.
"""

import argparse
import json
import math
import statistics
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchmarks.plan_prost import INSTANCES, RATE_REPEATS
from selector.common.errors import InputError
from selector.planning.prediction import predict_actions
from selector.search.rddl.problem import load
from selector.search.rddl.program import Program
from selector.search.thts.configuration import parse_configuration
from selector.search.thts.planner import Budget, Planner
from selector.search.thts.rounds import floor, mean_and_stderr, planner_seed, play_planned
from selector.search.thts.settings import Settings
from selector.search.thts.simulator import MAX_LISTED, Simulator

SEED = 1
FLOOR_ROUNDS = 200
LARGE = {
    "AcademicAdvising-2018": range(10, 21),
    "CooperativeRecon-2018": [20],
    "RedFinnedBlueEye-2018": [16, 17, 19, 20],
    "WildlifePreserve-2018": range(16, 21),
}
CONFIGURATIONS = {
    "flattened": Settings(),
    "flattened, IDS": Settings(heuristic="ids"),
    "factored": Settings(actions="factored"),
    "factored, binary": Settings(actions="factored", variables="binary"),
}
SUITES = {
    "prost": (list(INSTANCES), ["flattened, IDS"]),
    "source": (
        ["Elevators-2011 1", "AcademicAdvising-2018 1", "Elevators-2011 2", "AcademicAdvising-2018 5"],
        ["flattened", "factored", "factored, binary"],
    ),
    "large": (
        [f"{domain} {n}" for domain, numbers in LARGE.items() for n in numbers],
        ["flattened", "factored"],
    ),
    "hard": (
        ["AcademicAdvising-2018 20", *(f"WildlifePreserve-2018 {n}" for n in (18, 19, 20))],
        ["flattened", "factored", "default"],
    ),
}


@lru_cache(1)
def program_of(name: str) -> Program:
    return Program(load(*name.split()))


def settings_of(label: str, name: str) -> Settings:
    if label == "default":
        return parse_configuration(predict_actions(*name.split(), model="configurations").solver)
    return CONFIGURATIONS[label]


def uniform_rate(program: Program, budget: Budget, seed: int) -> float:
    """NaN if all actions have one effect in the initial state: PROST then first searches a later state."""
    planner = Planner(program, Settings(heuristic="uniform"), planner_seed(seed))
    decision = planner.decide(program.model.initial, program.model.horizon, budget)
    assert decision
    return decision.trials / decision.seconds if planner.search.nodes[0]["count"] > 1 else math.nan


def measure(program: Program, settings: Settings, budget: Budget, rounds: int) -> dict[str, Any]:
    world = Simulator(program)
    result: dict[str, Any] = {
        "actions": world.count_actions(program.model.initial),
        "floor": floor(program, FLOOR_ROUNDS, SEED),
    }
    try:
        planner = Planner(program, settings, planner_seed(SEED))
        played = [play_planned(world, planner, budget, SEED, number) for number in range(rounds)]
    except InputError as refusal:
        return result | {"refused": str(refusal)}
    first = played[0][1][0]
    return result | {
        "returns": [total for total, _ in played],
        "trials": first.trials,
        "nodes": first.nodes,
        "rate": first.trials / first.seconds,
        "seconds": statistics.mean(x.seconds for _, decisions in played for x in decisions if x.trials),
    }


def spread(returns: list[float]) -> str:
    return "{:,.1f} ± {:,.1f}".format(*mean_and_stderr(returns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def prost_table(results: dict[str, Any], prost: dict[str, Any]) -> None:
    row("Instance", "Floor", "Return", "PROST", "Difference, in s.e.", "Uniform trials/s", "PROST", "Ratio")
    row("---", *["---:"] * 7)
    ratios, scores = [], []
    for name, runs in results.items():
        ours, theirs = runs["flattened, IDS"], prost[name]
        (mean, error), (other, other_error) = (mean_and_stderr(x["returns"]) for x in (ours, theirs))
        score = (mean - other) / math.hypot(error or 0, other_error or 0)
        if max(mean, other) > ours["floor"]:  # matching a planner that fails shows nothing
            scores.append(score)
        rates, speeds = [max(x["uniform_rates"]) for x in (ours, theirs)], ["", "", ""]
        if not math.isnan(rates[0]):
            ratios.append(rates[0] / rates[1])
            speeds = [*(f"{x / 1000:,.0f}k" for x in rates), f"{ratios[-1]:.1f}"]
        returns = spread(ours["returns"]), spread(theirs["returns"])
        row(name, f"{ours['floor']:,.1f}", *returns, f"{score:+.1f}", *speeds)
    matched = sum(x >= -2 for x in scores)
    print(f"\nWithin two standard errors or better, where either beats the floor: {matched} of {len(scores)}")
    print(f"Geometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios):.2f}")


def source_table(results: dict[str, Any]) -> None:
    row("Instance", "Actions", "Representation", "Trials", "Nodes", "Return")
    row("---", "---:", "---", "---:", "---:", "---:")
    for name, runs in results.items():
        for label, run in runs.items():
            row(
                name, run["actions"], label, f"{run['trials']:,}", f"{run['nodes']:,}", spread(run["returns"])
            )


def verdict(gains: list[float]) -> str:
    mean, error = mean_and_stderr(gains)
    return spread(gains) + (
        " (win)" if mean > 2 * (error or 0) else " (loss)" if mean < -2 * (error or 0) else ""
    )


def large_table(results: dict[str, Any]) -> None:
    row("Instance", "Actions", "Floor", "Flattened", "Its s/step", "Factored", "Over floor", "Over flattened")
    row("---", *["---:"] * 7)
    for name, runs in results.items():
        flat, factored = runs["flattened"], runs["factored"]
        count = f"{flat['actions']:,}" if flat["actions"] <= MAX_LISTED else f"over {MAX_LISTED:,}"
        over_floor = verdict([total - flat["floor"] for total in factored["returns"]])
        rival, over_rival = ("refused", ""), ""
        if "returns" in flat:
            rival = spread(flat["returns"]), f"{flat['seconds']:.2f}"
            over_rival = verdict([a - b for a, b in zip(factored["returns"], flat["returns"], strict=True)])
        row(name, count, f"{flat['floor']:,.1f}", *rival, spread(factored["returns"]), over_floor, over_rival)


def hard_table(results: dict[str, Any]) -> None:
    row("Instance", "Floor", "Flattened", "Factored", "Default")
    row("---", *["---:"] * 4)
    for name, runs in results.items():
        returns = (spread(run["returns"]) if "returns" in run else "refused" for run in runs.values())
        row(name, f"{runs['default']['floor']:,.1f}", *returns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("out", type=Path, help="JSON file of results")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--prost", type=Path, help="the output of plan_prost.py")
    parser.add_argument("--limit", type=int, help="stop after this many runs")
    options = parser.parse_args()
    if options.suite == "prost" and not options.prost:
        parser.error("this suite needs --prost")
    # PROST counts wall time. Among ourselves, processor time is the fairer measure.
    budget = Budget(seconds=0.1, cpu_time=options.suite != "prost")
    results = json.loads(options.out.read_text()) if options.out.exists() else {}
    names, labels = SUITES[options.suite]
    waiting = [(name, label) for name in names for label in labels if label not in results.get(name, ())]
    for name, label in waiting[: options.limit]:
        run = measure(program_of(name), settings_of(label, name), budget, options.rounds)
        if options.suite == "prost":
            run["uniform_rates"] = [uniform_rate(program_of(name), budget, n) for n in range(RATE_REPEATS)]
        results.setdefault(name, {})[label] = run
        options.out.write_text(json.dumps(results, indent=1))
    finished = {name: runs for name, runs in results.items() if len(runs) == len(labels)}
    if options.suite == "prost":
        prost_table(finished, json.loads(options.prost.read_text()))
    else:
        {"source": source_table, "large": large_table, "hard": hard_table}[options.suite](finished)


if __name__ == "__main__":
    main()
