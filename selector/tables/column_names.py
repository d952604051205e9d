"""What a column's name says of its role. Its cells must bear that out."""

import re
from collections.abc import Iterator, Mapping

from selector.common.sheets import LEVELS, column_key
from selector.tables.run_statuses import SECONDS

SOLVERS = (
    *("solver", "algorithm", "agent", "planner", "solvername", "algorithmname", "solverid", "algorithmid", "algo"),
    *("alg", "solvers", "method", "configuration", "config", "tool", "system", "program", "heuristic", "model"),
)  # fmt: skip
VARIANTS = ("configuration", "config", "variant", "version", "options")
TIMES = (
    *("runtime", "time", "", "cputime", "solvertime", "walltime", "wallclocktime", "wallclock", "totaltime"),
    *("solvetime", "solvingtime", "runningtime", "elapsed", "elapsedtime", "duration", "cpu", "wall", "real"),
    *("par10", "par2", "t"),
)  # fmt: skip
"""Without their units, the likeliest first."""
LOSSES = ("cost", "loss", "suboptimality", "gap", "regret", "error", "errorrate", "rmse", "mse", "makespan")
QUALITIES = (
    *("quality", "score", "accuracy", "acc", "auc", "f1", "reward", "return", "profit", "utility", "objective"),
    *("obj", "fitness", "solutionquality"),
)  # fmt: skip
VALUES = ("value", "performance", "result")
_ROLES = {
    "expected": "expected.*|groundtruth",
    "exit-code": ".*(exit|return|ret|error)(code|status|value)|exit|rc",
    "failed": "(is|has|was)?(timedout|timeout|censored|memout|unsolved|failed|failure|crash(ed)?|errors?|exception)",
    "solved": "(is|has|was)?(solved|success(ful)?|succeeded|ok|finished|completed?|coverage|correct|valid)",
    "status": ".*status|state|outcome|result|answer|verdict|termination.*",
}
_BOOKKEEPING = re.compile(r".*\b(id|host|hostname|node|machine|date|timestamp|notes?|comments?|remarks?|log)")
NO_SOLVER = re.compile(
    r"(?!.* and )(.* )?(n?vars|variables|n?clauses|constraints|nodes|edges|size|year|fold|(mem|memory)( .*)?"
    r"|[km]i?b|cutoff|limit|bound|optimum|bks|speedup|ratio|rank|winner)|(n|num|number) .*|n|opt|optimal|timeout"
)


def spaced(name: str) -> str:
    """`timeMs` and `Time_(ms)` are `time ms`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(spaced(name)))


def status_role(name: str) -> str | None:
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, column_key(name))), None)


def time_key(name: str) -> tuple[str, str | None]:
    """A name without its unit of time, and the unit."""
    name = name.removesuffix(":min")  # as Sparkle says which way is better
    words = re.sub(rf"(?<=time)(?=({'|'.join(SECONDS)})$)", " ", spaced(name)).split()
    last = len(words) > 1 or name[:1] in "(["  # `min_time` and `h_max` have no unit
    units = [x for x in words if x in SECONDS and (x not in ("m", "h", "min") or (last and x == words[-1]))]
    if not units:
        return column_key(name) or name, None
    return "".join(x for x in words if x not in (units[-1], "in")), units[-1]


def is_time(name: str) -> bool:
    key, unit = time_key(name)
    in_time = unit not in (None, "m", "h", "min") and not re.search("limit|cutoff|timeout|budget|per$", key)
    return bool(name) and (key in TIMES or key.endswith("time") or in_time)


def is_measurement(name: str) -> bool:
    """Whether it says what was recorded, where another name might say which solver."""
    key = time_key(name)[0]
    known = (*TIMES, *LOSSES, *QUALITIES, *VALUES, "status", "runstatus", "solved", "exitcode", "timedout")
    memory = re.fullmatch("mem(ory)?([kmg]i?b)?", key)
    return bool(name) and key not in ("cpu", "real", "t") and (key in known or bool(memory))


def split_names(names: Mapping[int, str], measure: str | None) -> dict[int, tuple[tuple[str, ...], str]]:
    """The solver and what was recorded, for columns that name both, as `a_time`, `time a` and `a (ms)` do."""

    def recorded(name: str) -> bool:
        return name == measure or is_measurement(name)

    stacked = {column: name.split(LEVELS) for column, name in names.items() if LEVELS in name}
    if stacked:
        level = max((-1, 0), key=lambda n: sum(recorded(parts[n]) for parts in stacked.values()))
        if not any(recorded(parts[level]) for parts in stacked.values()):
            return {column: (tuple(parts), "") for column, parts in stacked.items()}
        return {x: (tuple(parts[:-1] if level else parts[1:]), parts[level]) for x, parts in stacked.items()}
    cuts = {column: list(_cuts(name)) for column, name in names.items()}
    solvers = {next((a for a, b in own if recorded(b) and not recorded(a)), "") for own in cuts.values()}
    found: dict[int, tuple[tuple[str, ...], str]] = {}
    for column, name in names.items():
        if own := [(a, b) for a, b in [(name, ""), *cuts[column]] if a and a in solvers]:
            solver, what = max(own, key=lambda cut: len(cut[0]))
            found[column] = (solver,), what
    # One solver may be called `min-cost`, but two have no such ending by chance.
    return found if len({solver for solver, _ in found.values()}) > 1 else {}


def _cuts(name: str) -> Iterator[tuple[str, str]]:
    """Every way to read a name as a solver and something else, the shortest solver first."""
    gaps = list(re.finditer(r"[ _./:-]+|(?<=[^ ])(?=[(\[])|(?<=[a-z])(?=[A-Z])", name))
    yield from ((name[: gap.start()], name[gap.end() :]) for gap in gaps)
    for gap in reversed(gaps):
        if name[: gap.start()].casefold() not in SECONDS:  # sKizzo is a solver, and no time in seconds
            yield name[gap.end() :].strip("()[]"), name[: gap.start()]
