"""How a run ended, from the words, flags and exit codes that people and their scripts write down."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from selector.common.errors import InputError
from selector.common.sheets import Sheet, column_key
from selector.scenario import runs
from selector.tables.hints import MEANINGS, option
from selector.tables.names import some
from selector.tables.numbers import MISSING, PLAIN

UNSTATED = -1
OK, FAILED, CRASH, NOT_APPLICABLE, TIMEOUT, MEMOUT, WRONG, NOT_RUN, EMPTY, UNCLEAR = range(len(MEANINGS) + 2)
STORED = np.array(
    [runs.OK, runs.OTHER, runs.CRASH, runs.NOT_APPLICABLE, runs.TIMEOUT, runs.MEMOUT, runs.OTHER], np.int8
)
TRUTHS = dict.fromkeys(("1", "true", "yes", "y", "t"), True) | dict.fromkeys(
    ("0", "false", "no", "n", "f"), False
)
_ANSWERS = dict.fromkeys(("sat", "satisfiable", "true", "10", "optimal", "feasible"), 1)
_ANSWERS |= dict.fromkeys(("unsat", "unsatisfiable", "false", "20", "infeasible"), -1)
_SPELLINGS = {
    OK: """ok okay solved success successful succeeded done complete completed finished pass passed correct valid true
        yes y sat unsat satisfiable unsatisfiable optimal opt optimum optimumfound infeasible feasible unsolvable""",
    FAILED: "other unknown indet indeterminate cancelled canceled unsolved notsolved false no n x",
    CRASH: """crash crashed segfault segv sigsegv segmentationfault sigabrt abort aborted error err fail failed failure
        exception re killed sigkill coredump coredumped nodefail""",
    NOT_APPLICABLE: "notapplicable unsupported notsupported",
    TIMEOUT: """timeout timeouts timedout to tout tmo tle tl time timelimit timelimitexceeded timelimitreached oot
        outoftime cutoff cputimeout walltimeout dnf didnotfinish censored unkillable""",
    MEMOUT: """memout mo mem memory oom outofmemory outofmem memoryout memlimit memorylimit memorylimitexceeded mle ml
        badalloc oomkilled memoryerror""",
    WRONG: "wrong incorrect invalid",
    NOT_RUN: "notrun skipped",
}
_WORDS = {word: meaning for meaning, words in _SPELLINGS.items() for word in words.split()}
SECONDS = {
    prefix + unit: seconds
    for seconds, prefixes in {1e-9: "n nano", 1e-6: "u μ micro", 1e-3: "m milli", 1.0: ""}.items()
    for prefix in prefixes.split(" ")
    for unit in ("s", "sec", "secs", "second", "seconds")
}
SECONDS |= dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0)
SECONDS |= dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0)
_WITH_UNIT = re.compile(rf"({PLAIN}) ?([a-zμ]*)\.?")
_CLOCKS = (
    re.compile(r"(?:(\d+)(?:-| days? ))?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)"),  # Slurm, pandas
    re.compile(r"()()(\d+):([0-5]\d\.\d+)"),  # GNU time. Without a fraction, 1:30 might be hours and minutes.
    re.compile(r"()(?:(\d+)h ?)?(\d+)m(?:in)? ?(\d+(?:\.\d+)?)s"),  # a shell's time
)


def seconds_in(unit: str) -> float:
    """A unit by its name, or by its length in seconds."""
    seconds = float(unit) if re.fullmatch(PLAIN, unit) else SECONDS.get(unit, 0)
    if not 0 < seconds < math.inf:
        raise InputError(f"--unit is ns, us, ms, s, min, h or a number of seconds, not {unit!r}.")
    return seconds


def word_key(text: str) -> str:
    return text.casefold().removesuffix(".0") or "empty"


def _plain(text: str) -> str:
    """Without a remark in brackets, or what solvers and competitions add to an answer."""
    return column_key(
        re.sub(r"^s |^starexec-|\bverified\b(?=.)|(?<=.)\bverified\b|(un)?sat.(?=incorrect)", "", text)
    )


def meaning_of(text: str) -> int | None:
    word, remark = _plain(text.casefold()), column_key(text.partition("(")[2])
    if _WORDS.get(word) == OK and text.endswith(("?", "*", "†")):  # a success with a reservation
        return None
    if _WORDS.get(word) == OK and len(remark) > 2 and remark.isalpha() and remark != "verified":
        return _WORDS.get(remark)  # as in `done (error)`
    return _WORDS.get(word, CRASH if re.fullmatch("(?!no|without)[a-z]+(error|exception)", word) else None)


def time_cell(text: str) -> tuple[float, int] | None:
    """For a cell that is no plain number: its seconds, and how the run ended."""
    for bare, meaning in ((text.lstrip("< "), OK), (text.lstrip(">=≥ ").rstrip("+"), TIMEOUT)):
        if (number := _WITH_UNIT.fullmatch(bare)) and (number[2] or "s") in SECONDS and text[0] != "=":
            return float(number[1]) * SECONDS[number[2] or "s"], meaning
        for parts in filter(None, (clock.fullmatch(bare) for clock in _CLOCKS)):
            return float(np.dot([float(x or 0) for x in parts.groups()], (86400, 3600, 60, 1))), meaning
    return (math.nan, TIMEOUT) if text.lstrip("+") in ("inf", "infinity", "∞") else _failure(text)


def quality_cell(text: str) -> tuple[float, int] | None:
    """For a cell that is no plain number: its value, and how the run ended. 85% is 0.85."""
    if percent := re.fullmatch(rf"({PLAIN}) ?%", text):
        return float(percent[1]) / 100, OK
    return (math.nan, FAILED) if text.lstrip("+-") in ("inf", "infinity", "∞") else _failure(text)


def _failure(text: str) -> tuple[float, int] | None:
    meaning = EMPTY if text == "" else UNCLEAR if text in MISSING else meaning_of(text)
    return None if meaning is None or meaning == OK else (math.nan, meaning)


def what_it_means(text: str) -> str:
    return f"Pass {option('--means', text or 'empty', 'MEANING')} with one of {', '.join(MEANINGS)}."


def stated(
    sheet: Sheet,
    name: str,
    columns: Sequence[int],
    role: str,
    means: Mapping[str, int],
    *,
    timed: bool,
    judged: bool,
    sat: bool | None,
) -> np.ndarray:
    """[rows, columns]: what columns of one role say. A word is read beside the others that they hold.

    `judged` says that another column tells right answers from wrong ones.
    `sat` says whether the problems are formulas, if their names tell.
    """
    cells = [sheet.distinct(column) for column in columns]
    words = {word_key(text) for texts, _ in cells for text in texts if text.casefold() not in MISSING}
    if role in ("solved", "failed"):
        # A column such as `timed_out` says how, and one such as `error` may hold any message.
        how = meaning_of(re.sub("^(is|has|was)", "", column_key(name))) or CRASH
        yes, no = (OK, FAILED) if role == "solved" else (how, UNSTATED)
        known = {
            x: meaning_of(x) if role == "solved" else meaning_of(x) or how for x in words - {"ok", "success"}
        }
        known |= dict.fromkeys(("ok", "success"), OK)
        known |= ({"x": None} if role == "solved" and words == {"x"} else {}) | dict(
            means
        )  # a tick, or a cross
        known |= {word: yes if truth else no for word, truth in TRUTHS.items()}
    else:
        codes = role == "exit-code" or not words.isdisjoint(("10", "20"))
        known = _statuses(words, name, timed, judged)
        known |= (_exit_codes(words, means, sat) if codes else {}) | dict(means)
    said = []
    for column, (texts, places) in zip(columns, cells, strict=True):
        meanings = [known[word_key(text)] if word_key(text) in words else UNSTATED for text in texts]
        if None in meanings:
            row = int(np.argmax(places == meanings.index(None)))
            others = sorted(x for x in words if known[x] is None and x != word_key(sheet.cell(row, column)))
            raise sheet.cell_error(
                row,
                column,
                f"does not say how the run ended. {what_it_means(sheet.cell(row, column))}"
                + f" The same goes for {some(others, 8)}." * bool(others)
                + f" To leave the column out, pass {option('--drop', name)}.",
            )
        said.append(np.array(meanings, np.int8)[places])
    return np.column_stack(said)


def _statuses(words: Collection[str], name: str, timed: bool, judged: bool) -> dict[str, int | None]:
    known = {word: meaning_of(word) for word in words}
    plain = {word: _plain(word) for word in words}
    # A verifier answers true or false, but a flag says so too.
    answers = judged or any(word.startswith("false(") or plain[word] not in TRUTHS for word in words)
    proofs = timed and any(x.startswith("opt") for x in plain.values())
    for word, bare in plain.items():
        if bare == "false" or (bare in ("no", "n") and re.search("(?i)result|answer|verdict", name)):
            known[word] = OK if answers and not {"ok", "solved", "success"} & set(words) else None
        elif bare == "infeasible" and not (proofs or (timed and "feasible" in plain.values())):
            known[word] = None if timed else FAILED  # said of the problem, or of the solution?
        elif proofs and bare in ("feasible", "sat", "satisfiable"):
            known[word] = TIMEOUT if bare == "feasible" else None  # stopped before the proof
    return known


def _exit_codes(words: Collection[str], means: Mapping[str, int], sat: bool | None) -> dict[str, int | None]:
    """0 is success, unless 10 and 20 are: a SAT solver's 0 means that it gave up. To a planner, 20 is a failure."""
    codes = {word: word.removesuffix(":0") for word in words if re.fullmatch(r"-?\d+(:\d+)?", word)}
    answers = {code for code in codes.values() if code in ("10", "20", "30") and means.get(code, OK) == OK}
    foreign = any(code.isdigit() and 10 < int(code) < 100 and code != "20" for code in codes.values())
    certain = not foreign and (answers == {"10", "20"} if sat is None else sat)
    known: dict[str, int | None] = {"124": TIMEOUT} | dict.fromkeys(answers, OK if certain else None)
    known["0"] = OK if not answers else FAILED if certain else None
    any_success = answers or "0" in codes.values()
    return {word: known.get(code, CRASH if any_success else None) for word, code in codes.items()}


def answers(sheet: Sheet, columns: Sequence[int]) -> np.ndarray:
    """[rows, columns]: 1 for satisfiable or true, -1 for the opposite, and 0 for any other word."""
    cells = map(sheet.distinct, columns)
    signs = [
        np.array([_ANSWERS.get(_plain(word_key(x)), 0) for x in texts], np.int8)[at] for texts, at in cells
    ]
    return np.column_stack(signs)
