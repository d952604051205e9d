"""The value of each run in a table, and how it ended."""

import math
import re

import numpy as np

from selector.tables import column_names as called
from selector.tables import run_statuses as ends
from selector.tables.hints import MEANINGS, Hints
from selector.tables.numbers import PLAIN, read_numbers
from selector.tables.results_layout import Layout
from selector.tables.run_statuses import (
    EMPTY,
    FAILED,
    MEMOUT,
    NOT_RUN,
    OK,
    TIMEOUT,
    UNCLEAR,
    UNSTATED,
    WRONG,
)
from selector.tables.time_units import ASK, unit_of

_OUR_STATUSES = {"gave_up": FAILED, "contradicted": WRONG}  # in another's table they may mean something else


class Outcomes:
    """`value` and `end` are [rows, blocks]. `absent` is how a run without a row ended, if that is known."""

    def __init__(self, layout: Layout, hints: Hints) -> None:
        self.layout, self.hints, self.unit = layout, hints, unit_of(layout, hints)
        self.columns = next(x for x in layout.fields.values() if layout.roles[x[0]] == "value")
        given = {ends.word_key(word): MEANINGS.index(meaning) for word, meaning in hints.means.items()}
        self.means = _OUR_STATUSES | given if layout.ours else given
        self.absent: int | None = None
        self.stopped_early = 0
        self.value, self.written = read_numbers(layout.sheet, self.columns, self._cell, _cure, hints.decimal)
        self.end = np.full(self.value.shape, UNSTATED, np.int8)
        self._causes, self._cause = [""], np.zeros(self.value.shape, np.int16)
        statuses = ("status", "solved", "failed", "exit-code")
        self.statuses = {name: x for name, x in layout.fields.items() if layout.roles[x[0]] in statuses}
        self.numbers = {-1.0: FAILED} if self.unit else {}
        if not self.statuses:  # or else the numbers are exit codes
            self.numbers |= {float(x): end for x, end in self.means.items() if re.fullmatch(PLAIN, x)}
        for number, end in self.numbers.items():
            marked = (self.written < 0) & (self.value == number) & (end != OK)
            self.value[marked], self.written[marked] = np.nan, end
        if self.unit:
            bare = self.written < 0
            self.value[bare] /= 1 / ends.seconds_in(self.unit)

    def _cell(self, text: str) -> tuple[float, int] | None:
        read = ends.time_cell(text) if self.unit else ends.quality_cell(text)
        given = self.means.get(ends.word_key(text), OK)
        return read if given == OK else (math.nan, given)

    def by_pair(self) -> np.ndarray:
        """[problems, solvers]: the value of each pair's last run."""
        table = np.full((len(self.layout.problems), len(self.layout.solvers)), np.nan)
        table[self.layout.problem[:, None], self.layout.solver] = self.value
        return table

    def settle(self, unused: np.ndarray) -> None:
        """How every run ended, by its status columns, its answer, its value's cell and the cutoff."""
        self.end[unused] = NOT_RUN
        succeeded = self._by_statuses()
        # A solution counts without a proof.
        if self.layout.ours and self.layout.measure.casefold() == "objective":
            self.end[np.isin(self.end, (FAILED, MEMOUT)) & np.isfinite(self.value)] = OK
        blank = (self.written >= EMPTY) | (np.isnan(self.value) & (self.written < OK))
        for end in np.unique(self.written[(self.written > OK) & ~blank]):
            self._fail(self.written == end, end, "its cell")
        open_ = self.end <= OK
        self._refuse(succeeded & blank & open_, "is no result, yet the run is marked as solved. Fill it in.")
        self._refuse(np.isinf(self.value), "is too large. Correct it.")
        if self.unit:
            self._by_the_cutoff(succeeded)
        if not self.statuses:
            self._check_stand_ins()
        unstated = ~succeeded & ~blank & (self.end <= OK) & succeeded.any()
        if "empty" not in self.means:
            self._refuse(
                unstated, "has no status, though other runs have. Fill it in, or pass --means empty=failed."
            )
        elif self.means["empty"] != OK:
            self._fail(unstated, self.means["empty"], "having no status")
        self._by_blanks(blank & open_)
        self._by_own_limits()
        self.end = self.end.clip(OK)

    def _fail(self, runs: np.ndarray, end: int, source: str) -> None:
        if (worse := runs & (self.end < end)).any():
            self.end[worse], self._cause[worse] = end, len(self._causes)
            self._causes.append(f"{MEANINGS[end]}, by {source}")

    def failures(self) -> dict[str, int]:
        """How many runs failed, by what told so. A quality that was found by the time limit is no failure."""
        found = (self.end == TIMEOUT) & np.isfinite(self.value) & (not self.unit)
        counts = np.bincount(self._cause[(self.end > OK) & (self.end != NOT_RUN) & ~found])
        return {cause: int(count) for cause, count in zip(self._causes, counts, strict=False) if count}

    def _refuse(self, wrong: np.ndarray, message: str) -> None:
        if wrong.any():
            row, block = np.unravel_index(wrong.argmax(), wrong.shape)
            text = self.layout.sheet.cell(int(row), self.columns[block])
            raise self.layout.sheet.cell_error(
                int(row), self.columns[block], message.replace("CELL", text or "empty")
            )

    def _by_statuses(self) -> np.ndarray:
        """Returns the runs that a column calls solved."""
        layout, sheet = self.layout, self.layout.sheet
        succeeded, answer = np.zeros(self.end.shape, bool), np.zeros(self.end.shape, np.int8)
        names = " ".join(layout.problems[:100])
        formulas = False if ".pddl" in names else bool(re.search(r"\.(w?cnf|q?dimacs)\b", names)) or None
        judged = bool(layout.having("expected")) or "category" in map(str.casefold, self.statuses)
        for name, columns in self.statuses.items():
            role = layout.roles[columns[0]]
            said = ends.stated(
                sheet, name, columns, role, self.means, timed=bool(self.unit), judged=judged, sat=formulas
            )
            if role == "exit-code" and "0" not in self.means and "0" in sheet.distinct(columns[0])[0]:
                self._check_zero(columns, said)
            for end in np.unique(said[said > OK]):
                self._fail(said == end, end, repr(name))
            succeeded |= (said == OK) & (role != "failed")
            if role in ("status", "exit-code"):
                answer = np.where(answer != 0, answer, ends.answers(sheet, columns))
        for column in layout.having("expected"):
            self._fail(answer * ends.answers(sheet, [column]) < 0, WRONG, repr(sheet.title(column)))
        problem = np.broadcast_to(layout.problem[:, None], answer.shape)
        yes, no = (problem[(answer == sign) & (self.end <= OK)] for sign in (1, -1))
        disputed = np.isin(problem, np.intersect1d(yes, no)) & (answer != 0) & (self.end <= OK)
        if "contradiction" not in self.means:
            self._refuse(
                disputed,
                "is of a run whose answer another contradicts. Pass --means contradiction=wrong to fail both, "
                "or --means contradiction=ok, or name the right answers with --column NAME=expected.",
            )
        elif self.means["contradiction"] != OK:
            self._fail(disputed, self.means["contradiction"], "a contradiction")
        return succeeded

    def _check_zero(self, columns: list[int], said: np.ndarray) -> None:
        """Not every SAT solver answers with 10 and 20."""
        texts, codes = self.layout.sheet.distinct(columns[0])
        zero, solver = codes == texts.index("0"), self.layout.solver[:, 0]
        if len(silent := np.setdiff1d(solver[zero], solver[said[:, 0] == OK])):
            raise self.layout.sheet.cell_error(
                int(np.argmax(zero & (solver == silent[0]))),
                columns[0],
                "is from a solver that never exits with 10 or 20. Pass --means 0=ok or --means 0=failed.",
            )

    def _check_stand_ins(self) -> None:
        """Scripts write 0, -1 or a huge number where a run gave nothing. It lies far from all real values."""
        numbers = np.unique(self.value[(self.end <= OK) & np.isfinite(self.value)])
        if len(numbers) < 5:
            return
        (low, second), (last, high) = numbers[:2], numbers[-2:]
        far = second > 0.5 and (numbers % 1 > 0).any() if self.unit else second > 100
        for number, odd in (
            (low, (low == -1 and second > 0) or (low == 0 and far)),
            (high, high > 1e5 * last > 0),
        ):
            cells = (self.value == number) & (self.written < 0)
            if odd and number not in self.numbers:
                self._refuse(cells, "may stand for a failure. Pass --means CELL=failed or --means CELL=ok.")

    def _by_the_cutoff(self, succeeded: np.ndarray) -> None:
        value, cutoff, open_ = self.value, self.hints.cutoff, self.end <= OK
        self._refuse((value < 0) & open_, "is a negative time. Correct it, or pass --minimize for costs.")
        # Many runs with the longest time, where other times don't repeat, were probably stopped there.
        times, counts = np.unique(value[open_ & ~succeeded & np.isfinite(value)], return_counts=True)
        plateau = len(times) > 1 and counts[-1] > max(
            2 if cutoff else 1, 2 * counts[:-1].max() - 1, counts.sum() / 100
        )
        longest = (value == times[-1]) if plateau and times[-1] >= 10 else np.zeros(value.shape, bool)
        if not cutoff:
            self._refuse(
                ~open_ & (self.end != NOT_RUN) | longest,
                "looks like a run that did not finish. For run times, pass --cutoff with the time limit in seconds.",
            )
            return
        stated = self.hints.unit or called.time_key(self.layout.measure)[1] or self.layout.ours
        if not stated and (times > 2 * cutoff).sum() > max(3, len(times) / 2):
            self._refuse(value > 2 * cutoff, f"is far past the cutoff, as most times are. {ASK}")
        if OK not in self.means.values():
            self._refuse(
                longest & (value < cutoff),
                "is the longest time, and several runs have it. Pass --cutoff with the limit that they had, "
                "or --means CELL=timeout, or --means CELL=ok.",
            )
        self._refuse(
            (self.written == TIMEOUT) & (value < 0.99 * cutoff) & (self.end != NOT_RUN),
            f"stopped before --cutoff {cutoff:g}. Pass the limit that the runs had.",
        )
        late = np.where(succeeded & open_, value > cutoff, value >= cutoff)
        self._fail(late & (self.end <= FAILED), TIMEOUT, "the cutoff")

    def _by_own_limits(self) -> None:
        """What `export csv` says of each run's limit. One that a budget stopped early is no timeout."""
        layout, cutoff = self.layout, self.hints.cutoff
        column = layout.sheet.find(["stoppedat"])
        if not (layout.ours and self.unit and cutoff) or column is None:
            return
        stopped = self.end == TIMEOUT
        early = stopped & (read_numbers(layout.sheet, [column])[0] < 0.99 * cutoff)
        if np.array_equal(early, stopped):
            self._refuse(
                early, f"stopped before --cutoff {cutoff:g}. Pass the longest limit that the runs had."
            )
        self.end[early], self.stopped_early = NOT_RUN, int(early.sum())

    def _by_blanks(self, blank: np.ndarray) -> None:
        """A table that spells out its failures leaves out only what was not run."""
        cutoff = self.hints.cutoff or 0
        at_the_limit = self.unit and np.isin(self.value, (cutoff, 2 * cutoff, 10 * cutoff)).any()
        spelled = self.statuses or at_the_limit or any("cutoff" not in cause for cause in self._causes[1:])
        ask = "may be a run that failed or one that was never made. Pass --means CELL=failed or --means CELL=not-run."
        self._refuse(blank & ((self.written == UNCLEAR) | (not spelled)), ask)
        self.end[blank] = NOT_RUN
        self.absent = self.means.get("empty", NOT_RUN if spelled else None)


def _cure(text: str) -> str:
    return f"is not a number. {ends.what_it_means(text)} Or correct it, or --drop its column or row."
