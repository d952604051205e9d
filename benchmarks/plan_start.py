"""Wall seconds from starting `selector plan` to the beginning of its first search. Run it on an idle machine."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.plan_rivals import row
from selector.search.rddl.catalog import competition_instances

WILDFIRE_SIDE = 50
UNTIL_FIRST_STEP = """
import os
from selector.cli import main
from selector.search.thts.planner import Planner
Planner.decide = lambda *_: os._exit(0)
main()
"""


def wildfire(side: int) -> str:
    cells = list(itertools.product(range(side), repeat=2))
    neighbours = (
        f"NEIGHBOR(x{x},y{y},x{x + dx},y{y + dy});"
        for (x, y), dx, dy in itertools.product(cells, (-1, 0, 1), (-1, 0, 1))
        if (dx or dy) and 0 <= x + dx < side and 0 <= y + dy < side
    )
    targets = (f"TARGET(x{x},y{y});" for x, y in cells[::7])
    xs, ys = (",".join(f"{axis}{number}" for number in range(side)) for axis in "xy")
    return f"""instance wide {{
        domain = wildfire_mdp; objects {{ x_pos : {{{xs}}}; y_pos : {{{ys}}}; }};
        non-fluents {{ {" ".join((*neighbours, *targets))} }};
        init-state {{ burning(x1,y3); }}; max-nondef-actions = 1; horizon = 40; discount = 1.0;
    }}"""


def seconds(cache: str, *arguments: object) -> float:
    command = [sys.executable, "-c", UNTIL_FIRST_STEP, "plan", *map(str, arguments)]
    started = time.perf_counter()
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, capture_output=True, check=True)
    return time.perf_counter() - started


def main() -> None:
    row("Run", "Seconds")
    row("---", "---:")
    with tempfile.TemporaryDirectory() as cache:
        row("SysAdmin 1, the first run", f"{seconds(cache, 'SysAdmin', 1):.1f}")
        row("SysAdmin 1, a later run", f"{seconds(cache, 'SysAdmin', 1):.1f}")
        last = dict(competition_instances())
        for place, numbers in (("first", dict.fromkeys(last, 1)), ("last", last)):
            times = [seconds(cache, *instance) for instance in numbers.items()]
            summary = f"{statistics.median(times):.1f}, {max(times):.1f}"
            row(f"The {place} instance of each domain: median, slowest", summary)
        (file := Path(cache, "wide.rddl")).write_text(wildfire(WILDFIRE_SIDE))
        row(f"Wildfire with {WILDFIRE_SIDE**2:,} cells", f"{seconds(cache, 'Wildfire', file):.1f}")


if __name__ == "__main__":
    main()
