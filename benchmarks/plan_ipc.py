"""The competitions' score of this planner and of PROST's IPC2014 configuration, on rddlsim's server.

Both play the first, middle and last instance of each domain at the same wall time a step. The server must hold
them, as PROST's testbed/benchmarks does, and sets the rounds. Start it without a time limit, on an idle machine.
A server reads all its clients through one buffer, so to play at the same time, PROST needs a second one.
Finished instances are kept in the output file and skipped on the next run.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.plan_strength import FLOOR_ROUNDS, SEED, row
from selector.common.files import write_atomically
from selector.search.rddl.catalog import competition_instances, domain_named
from selector.search.rddl.problem import instance_name, problem_in_task
from selector.search.rddl.program import Program
from selector.search.rddl.rddlsim import Session, address_of
from selector.search.thts.rounds import floor

PLANNERS = ("selector", "PROST")
OVERRUN = 3  # a run fails if it takes this many times its search time, beyond the time to set up
RESAMPLES = 2000
SETTLE_SECONDS = 0.5  # for the server to drop a closed session, which would garble the next one's messages


def sample(domains: list[str]) -> list[tuple[str, int]]:
    last = dict(competition_instances())
    return [(name, number) for name in domains or last for number in (1, last[name] // 2, last[name])]


def task_of(server: str, name: str) -> tuple[str, int]:
    """The server's RDDL and its number of rounds."""
    time.sleep(SETTLE_SECONDS)
    with closing(Session(server, name)) as session:
        task = session.task, session.rounds
    time.sleep(SETTLE_SECONDS)
    return task


def describe(server: str, name: str) -> dict[str, Any]:
    """The floor is that of the server's own copy of the instance."""
    task, rounds = task_of(server, name)
    model = problem_in_task(task, name, name).model()
    return {
        "rounds": rounds,
        "horizon": model.horizon,
        "floor": floor(Program(model), FLOOR_ROUNDS, SEED),
    }


def play(planner: str, name: str, instance: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    """`returns` is None unless every round was played."""
    if planner == "PROST":
        host, port = address_of(options.second_server or options.server)
        engine = f"[PROST -s {SEED} -se [IPC2014 -t {options.seconds}]]"
        command, folder = [options.prost, name, "-h", host, "-p", port, engine], options.prost.parent
    else:
        flags = ["--server", options.server, "--seconds", options.seconds, "--seed", SEED, "--json"]
        command, folder = [sys.executable, "-m", "selector", "plan", name, *flags], None
    limit = options.setup + OVERRUN * options.seconds * instance["rounds"] * instance["horizon"]
    started = time.monotonic()
    with subprocess.Popen(
        [*map(str, command)], cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            output = process.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            output = ""
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # PROST's parser is a process of its own
    if planner == "PROST":
        returns = [float(x) for x in re.findall(r"END OF ROUND \d+ -- REWARD RECEIVED: (\S+)", output)]
    else:
        returns = json.loads(output)["returns"] if output else []
    return {
        "returns": returns if len(returns) == instance["rounds"] else None,
        "seconds": time.monotonic() - started,
    }


def scores(instance: dict[str, Any], rng: np.random.Generator) -> np.ndarray:
    """[1 + resample, planner]. The first row is of the rounds as played, and the others draw them anew."""
    gains = np.zeros((1 + RESAMPLES, len(PLANNERS)))
    for column, planner in enumerate(PLANNERS):
        if returns := instance[planner]["returns"]:
            rounds = np.vstack([returns, rng.choice(returns, (RESAMPLES, len(returns)))])
            gains[:, column] = (rounds.mean(axis=1) - instance["floor"]).clip(0)
    best = gains.max(axis=1, keepdims=True)
    return np.divide(gains, best, out=np.zeros_like(gains), where=best > 1e-9)


def standing(label: str, table: np.ndarray) -> None:
    leads = table[:, 0] - table[:, 1]
    least, most = np.percentile(leads[1:], [2.5, 97.5])
    row(label, *(f"{score:.2f}" for score in table[0]), f"{leads[0]:+.2f} ({least:+.2f} to {most:+.2f})")


def over_domains(domains: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """As `scores`, where each resample draws the domains anew too."""
    picks = np.vstack([np.arange(len(domains)), rng.integers(len(domains), size=(RESAMPLES, len(domains)))])
    return np.array(domains)[picks, np.arange(1 + RESAMPLES)[:, None]].mean(axis=1)


def is_below_floor(returns: list[float] | None, lowest: float) -> bool:
    if not returns or len(returns) < 2:
        return False
    return bool(np.mean(returns) + 2 * np.std(returns, ddof=1) / len(returns) ** 0.5 < lowest - 1e-9)


def report(instances: dict[str, Any]) -> None:
    rng = np.random.default_rng(SEED)
    every, shared = defaultdict(list), defaultdict(list)
    for label, instance in instances.items():
        every[label.split()[0]].append(table := scores(instance, rng))
        if all(instance[planner]["returns"] for planner in PLANNERS):
            shared[label.split()[0]].append(table)
    row("Domain", *PLANNERS, "Lead, with its 95% interval")
    row("---", *["---:"] * 3)
    means = {domain: np.mean(tables, axis=0) for domain, tables in every.items()}
    for domain, table in means.items():
        standing(domain, table)
    standing(f"All {len(instances)} instances", over_domains([*means.values()], rng))
    if shared:
        both = [np.mean(tables, axis=0) for tables in shared.values()]
        standing(f"The {sum(map(len, shared.values()))} that both play", over_domains(both, rng))
    print(f"\nAhead on {sum(table[0, 0] > table[0, 1] for table in means.values())} of {len(means)} domains")
    for planner in PLANNERS:
        runs = {label: (x[planner]["returns"], x["floor"]) for label, x in instances.items()}
        failed = [label for label, (returns, _) in runs.items() if not returns]
        below = [label for label, run in runs.items() if is_below_floor(*run)]
        print(f"{planner} could not play: {', '.join(failed) or 'none'}")
        print(f"{planner} is below the floor by over two standard errors on: {', '.join(below) or 'none'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "prost", type=lambda x: Path(x).resolve(), help="search-release, beside rddl-parser-release"
    )
    parser.add_argument("server", help="rddlsim's HOST:PORT")
    parser.add_argument("out", type=Path, help="JSON file of results")
    parser.add_argument("--seconds", type=float, default=0.1, help="for a step")
    parser.add_argument("--setup", type=float, default=300, help="seconds allowed for setting up an instance")
    parser.add_argument("--domains", nargs="+", type=domain_named, default=[])
    parser.add_argument("--second-server", help="for PROST, so that both play at once, on a core each")
    options = parser.parse_args()
    terms = {"seconds": options.seconds, "setup": options.setup}
    results = (
        json.loads(options.out.read_text()) if options.out.exists() else {"terms": terms, "instances": {}}
    )
    if results["terms"] != terms:
        parser.error(f"{options.out} was measured with {results['terms']}")
    wanted = {}
    for domain, number in sample(options.domains):
        label, name = f"{domain} {number}", instance_name(domain, number)
        wanted[label] = instance = results["instances"].get(label) or describe(options.server, name)
        with ThreadPoolExecutor(len(PLANNERS) if options.second_server else 1) as pool:
            runs = {x: pool.submit(play, x, name, instance, options) for x in PLANNERS if x not in instance}
        instance |= {planner: run.result() for planner, run in runs.items()}
        if any(instance[planner]["returns"] is None for planner in runs):
            for server in filter(None, (options.server, options.second_server)):
                task_of(server, name)  # a server that has died is no planner's failure
        results["instances"][label] = instance
        write_atomically(options.out, json.dumps(results, indent=1))
    report(wanted)


if __name__ == "__main__":
    main()
