"""This planner beside PROST's IPC2014 configuration and JaxPlan, on one instance of each competition domain.

This planner and PROST play on rddlsim's server, which must hold the instances, as PROST's testbed/benchmarks does,
and sets the rounds. Start it without a time limit, on an idle machine. JaxPlan plays the domains of 2011 and 2014.
A rival that is not given is left out. Finished runs are kept in the output file and skipped on the next run.
"""

import argparse
import json
import math
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.files import write_atomically
from selector.evaluation.statistics import bootstrap
from selector.search.rddl.catalog import competition_instances, domain_named
from selector.search.rddl.problem import instance_name, problem_in_task
from selector.search.rddl.program import Program
from selector.search.rddl.rddlsim import Session, address_of
from selector.search.thts.rounds import floor, mean_and_stderr

OURS, RIVALS = "selector", ("PROST", "JaxPlan")
SEED = 1
FLOOR_ROUNDS = 200
OVERRUN = 3  # a run fails if it takes this many times its search time, beyond the time to set up
SETTLE_SECONDS = 0.5  # for the server to drop a closed session, which would garble the next one's messages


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


def command_of(planner: str, domain: str, rounds: int, options: argparse.Namespace) -> list[object]:
    name, timing = instance_name(domain, options.instance), ["--seconds", options.seconds, "--seed", SEED]
    if planner == "PROST":
        host, port = address_of(options.server)
        return [
            options.prost,
            name,
            "-h",
            host,
            "-p",
            port,
            f"[PROST -s {SEED} -se [IPC2014 -t {options.seconds}]]",
        ]
    if planner == "JaxPlan":
        return [
            options.jaxplan,
            "-m",
            "benchmarks.plan_jaxplan",
            domain,
            options.instance,
            *timing,
            "--rounds",
            rounds,
        ]
    return [sys.executable, "-m", "selector", "plan", name, "--server", options.server, *timing, "--json"]


def play(planner: str, domain: str, instance: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    """`returns` is None unless every round was played."""
    limit = options.setup + OVERRUN * options.seconds * instance["rounds"] * instance["horizon"]
    command = [*map(str, command_of(planner, domain, instance["rounds"], options))]
    folder, started = options.prost.parent if planner == "PROST" else None, time.monotonic()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            output = process.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            output = ""
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # PROST's parser is a process of its own
    if planner == "PROST":
        told = {
            "returns": [float(x) for x in re.findall(r"END OF ROUND \d+ -- REWARD RECEIVED: (\S+)", output)]
        }
    else:
        told = json.loads(output.splitlines()[-1]) if process.returncode == 0 else {"returns": []}
    return {name: told[name] for name in told.keys() & {"solver", "illegal"}} | {
        "returns": told["returns"] if len(told["returns"]) == instance["rounds"] else None,
        "seconds": time.monotonic() - started,
    }


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def lead_in_errors(ours: list[float], theirs: list[float]) -> float:
    (mean, error), (other, other_error) = mean_and_stderr(ours), mean_and_stderr(theirs)
    spread = math.hypot(error or 0, other_error or 0)
    return (
        0
        if math.isclose(mean, other)
        else (mean - other) / spread
        if spread
        else math.copysign(math.inf, mean - other)
    )


def report(instances: dict[str, Any]) -> None:
    row("Domain", "Floor", OURS, *RIVALS, "Lead over the better rival, in standard errors")
    row("---", *["---:"] * 5)
    behind, scores = [], []
    for domain, instance in instances.items():
        runs = {x: instance[x]["returns"] for x in (OURS, *RIVALS) if x in instance}
        gains = {
            x: np.mean(returns) - instance["floor"] if returns else -math.inf for x, returns in runs.items()
        }
        best = max(gains.values())
        scores.append({x: max(gain, 0) / best if best > 1e-9 else 0 for x, gain in gains.items()})
        rival, lead = max(gains.keys() - {OURS}, key=gains.__getitem__, default=None), None
        if rival and runs[rival]:
            lead = lead_in_errors(runs[OURS], runs[rival]) if runs[OURS] else -math.inf
            behind += [domain] * (lead < -2)
        cells = {
            x: "{:,.1f} ± {:,.1f}".format(*mean_and_stderr(own)) if own else "failed"
            for x, own in runs.items()
        }
        shown = [cells.get(x, "") for x in (OURS, *RIVALS)]
        row(domain, f"{instance['floor']:,.1f}", *shown, "" if lead is None else f"{lead:+.1f}")
    print(f"\nBehind the better rival by over two standard errors on: {', '.join(behind) or 'none'}")
    for rival in RIVALS:
        if pairs := [(each[OURS], each[rival]) for each in scores if rival in each]:
            ours, theirs = np.array(pairs, float).T
            bounds = bootstrap(np.subtract, [ours, theirs], np.arange(len(pairs)), SEED)
            spread = f"; the lead's 95% interval is {bounds[0]:+.2f} to {bounds[1]:+.2f}" if bounds else ""
            print(
                f"Score on {rival}'s {len(pairs)} domains: {ours.mean():.2f} against {theirs.mean():.2f}{spread}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", help="rddlsim's HOST:PORT")
    parser.add_argument("out", type=Path, help="JSON file of results")
    parser.add_argument(
        "--prost", type=lambda x: Path(x).resolve(), help="search-release, beside rddl-parser-release"
    )
    parser.add_argument(
        "--jaxplan", type=lambda x: Path(x).absolute(), help="the python of JaxPlan's environment"
    )
    parser.add_argument("--instance", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=1.0, help="for a step")
    parser.add_argument("--setup", type=float, default=600, help="seconds allowed for setting up an instance")
    parser.add_argument(
        "--domains", nargs="+", type=domain_named, default=list(dict(competition_instances()))
    )
    options = parser.parse_args()
    terms = {"instance": options.instance, "seconds": options.seconds, "setup": options.setup}
    results = (
        json.loads(options.out.read_text()) if options.out.exists() else {"terms": terms, "instances": {}}
    )
    if results["terms"] != terms:
        parser.error(f"{options.out} was measured with {results['terms']}")
    for domain in options.domains:
        name = instance_name(domain, options.instance)
        instance = results["instances"].get(domain) or describe(options.server, name)
        if instance["rounds"] < 2:
            parser.error("a standard error needs two rounds or more. Start the server with more")
        given = {
            OURS: True,
            "PROST": options.prost,
            "JaxPlan": options.jaxplan and not domain.endswith("2018"),
        }
        for planner in [x for x in given if given[x] and x not in instance]:
            instance[planner] = play(planner, domain, instance, options)
            task_of(options.server, name)  # a server that has died is no planner's failure
            results["instances"][domain] = instance
            write_atomically(options.out, json.dumps(results, indent=1))
    report({domain: results["instances"][domain] for domain in options.domains})


if __name__ == "__main__":
    main()
