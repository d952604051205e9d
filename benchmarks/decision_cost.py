"""What a model costs: a warm decision, a batch, drawing, and training. Only the batch uses several cores.

python -m benchmarks.decision_cost DATA [--model MODEL]
"""

import argparse
import itertools
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import torch

import selector
from selector.maps.prediction import predictions
from selector.search.grid.collection import read_scenarios
from selector.search.jit import THREADS

MAP = "AR0011SR"


def training_rate(data: str) -> float:
    """Images a second through Lightning, drawing included, after the first steps."""
    stamps: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        labels = selector.label(
            data, portfolio="anxiety", sample=8000, max_steps=100, out=Path(folder, "labels")
        )
        selector.train(
            labels.path,
            out=Path(folder, "model"),
            epochs=1,
            batch_size=128,
            accelerator="cpu",
            progress=lambda *_: stamps.append(time.perf_counter()),
        )
    return 128 * (len(stamps) - 11) / (stamps[-1] - stamps[10])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", default="portfolio")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    model = selector.load_model(arguments.model)
    (problems,), _ = read_scenarios([arguments.data], MAP.__eq__)

    stamps = []
    for start, goal in zip(problems.starts.tolist(), problems.goals.tolist(), strict=True):
        selector.predict(problems.grid, start, goal, model=model)
        stamps.append(time.perf_counter())
    median, worst = (
        np.percentile([later - earlier for earlier, later in itertools.pairwise(stamps)], [50, 99]) * 1e3
    )
    print(f"A warm decision: median {median:.2f} ms, 99th percentile {worst:.2f} ms")

    many = problems.take(np.arange(8 * len(problems)) % len(problems))
    seconds = timeit.repeat(lambda: predictions(model, many), "gc.enable()", number=1, repeat=9)
    slowest, median, fastest = np.percentile(len(many) / np.array(seconds), [0, 50, 100])
    print(f"A batch, {THREADS} thread(s): median {median:,.0f} problems/s, {slowest:,.0f} to {fastest:,.0f}")

    renderer = model.kind.renderer(model.metadata["renderer"])
    began = time.perf_counter()
    for rows in np.array_split(np.arange(len(many)), 100):
        renderer.render(many, rows)
    print(f"Drawing alone: {len(many) / (time.perf_counter() - began):,.0f} images/s")
    print(f"Training the compact network: {training_rate(arguments.data):,.0f} images/s")


if __name__ == "__main__":
    main()
