"""A walking gate's forward pass beside ONNX Runtime's, on one core, and what a whole decision costs.

    python -m benchmarks.forward_pass DATA [--model MODEL]
    cc -shared -fPIC benchmarks/only_avx2.c -o only_avx2.so
    LD_PRELOAD=./only_avx2.so python -m benchmarks.forward_pass DATA

Both are called from Python. ONNX Runtime gets one thread, all its optimisations and buffers that are bound beforehand,
and runs the network in bytes and in floats; the faster counts. The methods take turns, and each one's best time counts.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime

import selector
from selector.imaging.pyramid import pyramid_of
from selector.models.layer_graph import layer_graph
from selector.search.grid.collection import read_scenarios
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.state import WALKING
from selector.search.registers import FEATURES
from selector.search.walking.engines import runs_of
from selector.search.walking.walkers import Walkers
from selector.training.compact import CompactForward, uncalibrated
from selector.training.walking.policy import Policy

MAP, BATCHES, IMAGES, TURNS = "AR0011SR", (1, 16, 256), 256, 25


def best_times(methods: dict[str, Callable[[], object]], calls: int) -> dict[str, float]:
    """Microseconds a call."""
    best = dict.fromkeys(methods, np.inf)
    for _ in range(TURNS):
        for name, method in methods.items():
            began = time.thread_time()
            for _ in range(calls):
                method()
            best[name] = min(best[name], 1e6 * (time.thread_time() - began) / calls)
    return best


def by_onnxruntime(
    policy: Policy, forward: CompactForward, images: np.ndarray, extras: np.ndarray
) -> Callable:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_free_dimension_override_by_name("problems", len(images))
    session = onnxruntime.InferenceSession(layer_graph(forward, policy.renderer).SerializeToString(), options)
    binding, scores = session.io_binding(), np.empty((len(images), forward.outputs), np.float32)
    binding.bind_cpu_input("images", images)
    binding.bind_cpu_input("extras", extras)
    binding.bind_ortvalue_output("scores", onnxruntime.OrtValue.ortvalue_from_numpy(scores))

    def run() -> np.ndarray:
        session.run_with_iobinding(binding)
        return scores

    np.testing.assert_allclose(run(), forward(images, extras), atol=1e-3)
    return run


def in_mid_walk(policy: Policy, problems: GridProblems) -> tuple[Walkers, np.ndarray]:
    walkers, rows = Walkers(problems.grid, policy.agents), np.arange(len(problems))
    walkers.start(rows, problems.starts, problems.goals)
    policy.steer(walkers, rows, 100)
    return walkers, np.resize(rows[walkers.records["outcome"] == WALKING], IMAGES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", default="walking")
    arguments = parser.parse_args()
    gate, (problems,) = (
        selector.load_model(arguments.model).steering,
        read_scenarios([arguments.data], MAP.__eq__)[0],
    )
    policy, problems = gate.policy, problems.take(np.linspace(0, len(problems) - 1, IMAGES, dtype=int))
    (walkers, rows), pyramid = in_mid_walk(policy, problems), pyramid_of(problems.grid)
    images, extras = policy.renderer.render((walkers, pyramid), rows)
    width, outputs = gate.architecture["width"], policy.forward.outputs
    floats = CompactForward(uncalibrated(gate.tensors), policy.renderer, width, outputs)
    print("With", *(name for name in ("+avx2", "+avx512f", "+avx512vnni", "+avxvnni") if name in FEATURES))
    print(
        f"Microseconds an image: batch, ours, ONNX Runtime {onnxruntime.__version__} in bytes, in floats; ratio"
    )
    for batch in BATCHES:
        inputs = images[:batch], extras[:batch]
        methods = {
            "ours": partial(policy.forward, *inputs),
            "bytes": by_onnxruntime(policy, policy.forward, *inputs),
            "floats": by_onnxruntime(policy, floats, *inputs),
        }
        ours, *theirs = (x / batch for x in best_times(methods, max(64 // batch, 1)).values())
        print(f"{batch:4}", *(f"{x:8.2f}" for x in (ours, *theirs, ours / min(theirs))))

    searching = partial(runs_of, [problems.take(slice(None, None, 32))], parse_agent("astar"))
    whole = best_times({"decision": partial(policy.decide, walkers, rows, pyramid), "astar": searching}, 1)
    decision, expansion = whole["decision"] / IMAGES, whole["astar"] / searching()["expansions"].sum()
    print(
        f"A whole decision takes {decision:.1f} microseconds, or as long as {decision / expansion:.0f} of A*'s "
        f"expansions. It counts as {policy.leg_rules.decision_expansions}."
    )


if __name__ == "__main__":
    main()
