"""What `selector solve` adds to a trivial solver, with a feature command and with the built-in views."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import selector

SOLVERS = {"first": "head -n 1 {problem}", "last": "tail -n 1 {problem}"}


def median_seconds(*words: object) -> float:
    times = []
    for _ in range(9):
        began = time.perf_counter()
        subprocess.run(list(map(str, words)), check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        (problems := Path(name, "problems")).mkdir()
        for size in range(2, 32):
            clauses = "".join(f"{n} -{n % size + 1} 0\n" for n in range(1, size + 1))
            (problem := problems / f"{size}.cnf").write_text(f"p cnf {size} {size}\n{clauses}")
        alone = median_seconds("head", "-n", 1, problem)
        for title, features in (("A feature command", "grep -c . {problem}"), ("Built-in views", None)):
            labels, model = Path(name, title), Path(name, f"{title}.safetensors")
            selector.label(problems, solvers=SOLVERS, features=features, cutoff=5, out=labels)
            selector.train(labels, out=model)
            whole = median_seconds(sys.executable, "-m", "selector", "solve", problem, "--model", model)
            print(f"{title}: {whole - alone:.2f} s")


if __name__ == "__main__":
    main()
