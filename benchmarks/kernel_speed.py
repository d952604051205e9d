"""Steps a second of CPU time on real maps, beside a plain loop and a peer; and the cost of the agents that search.

    python -m benchmarks.kernel_speed DATA [--peer BINARY] [--problems N] [--repeats N]

Every setting and the peer walk the same problems under the same step cap. The peer is called as
`BINARY MAP SCEN MAX_STEPS`, and prints the total steps and the seconds that walking took.
Settings take turns, so that a shared machine's drift meets them all alike.
"""

import argparse
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import plain_loop
from selector import Navigator
from selector.search.grid.collection import read_scenarios
from selector.search.grid.map_file import format_map
from selector.search.grid.problems import GridProblems
from selector.search.grid.scenario_file import format_scenario
from selector.search.jit import HAS_AVX512
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.batch import Batch

MAPS = ("AR0011SR", "Archipelago", "battleground", "brc202d")
LIKE_THE_PEER = "lrta+avoid"  # hog2's LRTAStar avoids depressions too
TUNED = "lrta+prune:300+revisits:0.27:0.17:5+hug:0.7+ties:NW:NE:SE:SW"
SEARCHERS = ("lss:10", "lss:10+avoid+weight:2", "lss:100", "tba:10", "tba:10+commit+weight:1000", "astar")
MAX_STEPS = 20_000
FEW = 8  # the slow settings take one problem in this many
PAIRS = 9

Timing = tuple[int, float]  # a count, and seconds of CPU time


def timed(work: Callable[[], np.ndarray]) -> Timing:
    began = time.process_time()
    return int(work().sum()), time.process_time() - began


def counted(batches: list[Batch], agent: str, column: str = "steps") -> np.ndarray:
    parsed = parse_agent(agent)
    return np.concatenate([getattr(batch.run(parsed), column) for batch in batches])


def through_navigator(problems: GridProblems) -> Timing:
    """Only the moves are timed, not making the Navigator."""
    steps, seconds = 0, 0.0
    for start, goal in zip(problems.starts, problems.goals, strict=True):
        unit = Navigator(problems.grid, start, goal, agent=LIKE_THE_PEER)
        began = time.process_time()
        for _ in range(MAX_STEPS):
            unit.move()
            if unit.arrived:
                break
        steps, seconds = steps + unit.steps, seconds + time.process_time() - began
    return steps, seconds


def by_peer(binary: str, problems: GridProblems) -> Timing:
    """A run without steps gives the time for starting and reading the map, which is taken off."""

    def run(max_steps: int) -> Timing:
        began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        steps = subprocess.check_output([binary, map_path, scenario, str(max_steps)]).split()[-2]
        return int(steps), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began

    with tempfile.TemporaryDirectory() as folder:
        map_path, scenario = Path(folder, f"{problems.name}.map"), Path(folder, "problems.scen")
        map_path.write_text(format_map(problems.grid))
        scenario.write_text(format_scenario(problems))
        steps, seconds = run(MAX_STEPS)
        return steps, seconds - run(0)[1]


def settings(problems: GridProblems, peer: str | None) -> dict[str, Callable[[], Timing]]:
    together, plain = [Batch([problems], max_steps=MAX_STEPS)], plain_loop.PlainLoop(problems, MAX_STEPS)
    alone = [Batch([problems.take(slice(n, n + 1))], max_steps=MAX_STEPS) for n in range(len(problems))]
    runs: dict[str, Callable[[], Timing]] = {"peer": partial(by_peer, peer, problems)} if peer else {}
    for agent in plain_loop.AGENTS:
        if not np.array_equal(plain.steps(agent), counted(together, agent)):
            raise SystemExit(f"{agent} walks differently in the plain loop on {problems.name}.")
        runs[f"{agent}, plain"] = partial(timed, partial(plain.steps, agent))
        runs[agent] = partial(timed, partial(counted, together, agent))
    runs[TUNED] = partial(timed, partial(counted, together, TUNED))
    runs[f"{LIKE_THE_PEER}, one walker"] = partial(timed, partial(counted, alone, LIKE_THE_PEER))
    return runs


def second_thread_gain(problems: GridProblems) -> float:
    """In wall time, and in pairs, since a shared machine's speed drifts by more than the threads lose."""
    batch = Batch([problems], max_steps=MAX_STEPS)

    def seconds(pool: ThreadPoolExecutor, threads: int) -> float:
        began = time.perf_counter()
        list(pool.map(batch.run, [parse_agent("lrta")] * threads))
        return time.perf_counter() - began

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        return statistics.median([2 * seconds(one, 1) / seconds(two, 2) for _ in range(1 + PAIRS)][1:])


def print_rates(samples: list[GridProblems], peer: str | None, repeats: int) -> None:
    rates: dict[str, list[list[float]]] = {}
    for problems in samples:
        runs = settings(problems, peer)
        rounds = [{name: run() for name, run in runs.items()} for _ in range(repeats)]
        for name in runs:
            rates.setdefault(name, []).append([found[name][0] / found[name][1] / 1e6 for found in rounds])
    by_repeat = {name: np.exp(np.log(values).mean(axis=0)) for name, values in rates.items()}

    def spread(values: np.ndarray) -> str:
        return f"{np.median(values):5.2f} ({values.min():5.2f} to {values.max():5.2f})"

    print("Million steps a second, as a geometric mean over the maps: the median and range of the repeats")
    for name, values in by_repeat.items():
        rivals = {
            "peer": None if name == "peer" else by_repeat.get("peer"),
            "plain": by_repeat.get(f"{name}, plain"),
        }
        ratios = [
            f"{spread(values / other)} x {rival};" for rival, other in rivals.items() if other is not None
        ]
        print(f"{spread(values)};", *ratios, name)


def print_searches(samples: list[GridProblems]) -> None:
    batch = Batch(samples)
    print(f"{len(batch.optimal)} problems without the cap: ms a problem; ns an expansion")
    for agent in SEARCHERS:
        counted([Batch(samples, max_steps=1)], agent)  # compiles the kernel
        expansions, seconds = timed(partial(counted, [batch], agent, "expansions"))
        print(f"{1e3 * seconds / len(batch.optimal):6.1f}; {1e9 * seconds / expansions:4.0f}; {agent}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--peer")
    parser.add_argument("--problems", type=int, default=150, help="for each map, spread over its scenario")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    groups = [group.on_land() for group in read_scenarios([arguments.data], MAPS.__contains__)[0]]
    samples = [group.take(np.linspace(0, len(group) - 1, arguments.problems).astype(int)) for group in groups]
    few = [problems.take(slice(FEW // 2, None, FEW)) for problems in samples]

    names = ", ".join(group.name for group in groups)
    print(f"{arguments.problems} problems on each of {names}; {'with' if HAS_AVX512 else 'without'} AVX-512")
    print_rates(samples, arguments.peer, arguments.repeats)
    rate = statistics.geometric_mean(steps / seconds for steps, seconds in map(through_navigator, few))
    print(f"{rate / 1e6:5.3f}; {LIKE_THE_PEER}, through Navigator")
    print(f"Two threads over one: {statistics.geometric_mean(map(second_thread_gain, samples)):.2f}")
    print_searches(few)


if __name__ == "__main__":
    main()
