"""Processor seconds to load models just inside each size limit, and to refuse them well past it."""

import argparse
import math
import signal
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from selector.common.errors import InputError
from selector.search.rddl.grounding import MAX_OPERATIONS
from selector.search.rddl.parsing import MAX_FILE_BYTES
from selector.search.rddl.problem import load
from selector.search.rddl.program import Program
from selector.search.rddl.translation import MAX_BINDINGS
from selector.search.rddl.vocabulary import MAX_ACTION_ATOMS, MAX_STATE_FLUENTS

PAIRS = "sum_{?a : t, ?b : t}"


def text(count: int, reward: str, cpf: str = "on(?x) ^ Bernoulli(0.9) | go", facts: str = "") -> str:
    return f"""domain d {{
        types {{ t : object; }};
        pvariables {{
            LINK(t, t) : {{non-fluent, bool, default = false}};
            on(t) : {{state-fluent, bool, default = true}};
            go{"(t)" * ("go(" in cpf)} : {{action-fluent, bool, default = false}};
        }};
        cpfs {{ on'(?x) = {cpf}; }};
        reward = {reward};
    }}
    instance i {{
        domain = d; objects {{ t : {{ {", ".join(f"o{n}" for n in range(count))} }}; }};
        non-fluents {{ LINK(o0, o1); {facts} }}; max-nondef-actions = 2; horizon = 9;
    }}"""


def _facts(size: float) -> str:
    return "".join(f"LINK(o{100 + n // 900},o{100 + n % 900});" for n in range(int(size) // 16))


# From a share of the limit to a model of that size.
MODELS: dict[str, Callable[[float], str]] = {
    "operations": lambda share: text(
        math.isqrt(int(share * MAX_OPERATIONS / 3)), f"{PAIRS} [on(?a) ^ ~on(?b)]"
    ),
    "combinations": lambda share: text(
        math.isqrt(int(share * MAX_BINDINGS)), f"{PAIRS} [LINK(?a, ?b) ^ on(?a)]"
    ),
    "state fluents": lambda share: text(int(share * MAX_STATE_FLUENTS), "sum_{?a : t} on(?a)"),
    "action fluents": lambda share: text(
        int(share * MAX_ACTION_ATOMS), "sum_{?a : t} on(?a)", "on(?x) ^ Bernoulli(0.9) | go(?x)"
    ),
    "file size": lambda share: text(2000, "go", facts=_facts(share * MAX_FILE_BYTES)),
}


def measure(path: Path) -> str:
    """A timer's signal is handled only between calls into compiled code, just as Ctrl-C is."""
    ticks = [time.process_time()]
    signal.signal(signal.SIGPROF, lambda *_: ticks.append(time.process_time()))
    signal.setitimer(signal.ITIMER_PROF, 0.05, 0.05)
    try:
        program = Program(load(path, path))
        loaded = time.process_time() - ticks[0]
        _ = program.mean_field
        result = f"{loaded:.1f}; with mean-field"
    except InputError:
        result = "refused in"
    signal.setitimer(signal.ITIMER_PROF, 0)
    ticks.append(time.process_time())
    return f"{result} {ticks[-1] - ticks[0]:.1f}; Ctrl-C waits {max(b - a for a, b in pairwise(ticks)):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.95, 2], help="of each limit")
    parser.add_argument("--limits", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.rddl")
        for name in options.limits:
            for share in options.shares:
                path.write_text(MODELS[name](share))
                print(f"{name}, {share:.0%}: {measure(path)}", flush=True)


if __name__ == "__main__":
    main()
