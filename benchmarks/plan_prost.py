"""Run PROST on the nine benchmark instances and record its returns and trial rates.

PROST plays against an rddlsim server, which must hold these instances and sets the number of rounds.
Finished instances are kept in the output file and skipped on the next run.
"""

import argparse
import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

# Our name for each instance, and the name inside its RDDL file, by which rddlsim knows it.
INSTANCES = {
    "Elevators-2011 1": "elevators_inst_mdp__1",
    "Elevators-2011 2": "elevators_inst_mdp__2",
    "SysAdmin-2011 1": "sysadmin_inst_mdp__1",
    "GameOfLife-2011 1": "game_of_life_inst_mdp__1",
    "Wildfire-2014 1": "wildfire_inst_mdp__1",
    "Traffic-2011 1": "traffic_inst_mdp__1",
    "AcademicAdvising-2018 1": "academic-advising_inst_mdp__01",
    "AcademicAdvising-2018 5": "academic-advising_inst_mdp__05",
    "CooperativeRecon-2018 1": "cooperative-recon_inst_mdp__01",
}
IDS = "IPC2014"
UNIFORM = "UCTStar -init [Expand -h [Uniform]]"
RATE_REPEATS = 5


def output(binary: Path, server: str, instance: str, engine: str, seed: int) -> Iterator[str]:
    """PROST's log, line by line. Its `rddl-parser-release` must lie beside the binary."""
    host, port = server.rsplit(":", 1)
    command = [str(binary), instance, "-h", host, "-p", port, f"[PROST -s {seed} -se [{engine}]]"]
    with subprocess.Popen(command, cwd=binary.parent, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield from process.stdout
        finally:
            process.kill()


def first_rate(lines: Iterator[str]) -> float:
    """Trials per second in the first step that searches."""
    trials = next(int(line.split(":")[1]) for line in lines if "Performed trials:" in line)
    return trials / next(float(line.split(":")[1]) for line in lines if "Search time:" in line)


def measure(binary: Path, server: str, instance: str, seconds: float) -> dict[str, object]:
    rates = []
    for seed in range(1, RATE_REPEATS + 1):
        with closing(output(binary, server, instance, f"{UNIFORM} -t {seconds}", seed)) as lines:
            rates.append(first_rate(lines))
    log = list(output(binary, server, instance, f"{IDS} -t {seconds}", 1))
    returns = [float(found) for found in re.findall(r"REWARD RECEIVED: (\S+)", "".join(log))]
    return {"returns": returns, "ids_rate": first_rate(iter(log)), "uniform_rates": rates}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="PROST's search-release")
    parser.add_argument("server", help="rddlsim's HOST:PORT")
    parser.add_argument("out", type=Path, help="JSON file of results")
    parser.add_argument("--seconds", type=float, default=0.1)
    parser.add_argument("--limit", type=int, help="stop after this many instances")
    options = parser.parse_args()
    results = json.loads(options.out.read_text()) if options.out.exists() else {}
    for name in [name for name in INSTANCES if name not in results][: options.limit]:
        results[name] = measure(options.binary.resolve(), options.server, INSTANCES[name], options.seconds)
        options.out.write_text(json.dumps(results, indent=1))
        print(name, results[name])


if __name__ == "__main__":
    main()
