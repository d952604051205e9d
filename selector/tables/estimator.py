"""A selector as a scikit-learn estimator, on data frames."""

import math
import tempfile
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from selector.common.errors import InputError
from selector.common.files import StrPath, claim_output, write_atomically
from selector.core import own_parts
from selector.evaluation.charging import charged
from selector.models.learning import train
from selector.models.model import Model
from selector.scenario.descriptions import Descriptions, FeatureStep, Schedule
from selector.scenario.measure import PenalisedTime
from selector.tables.feature_table import FEATURE_STEP, describe
from selector.tables.importing import store_results
from selector.tables.problems import Table
from selector.tables.results import OK, OTHER, TIMEOUT, Results, Runs, without_runs


class Selector(BaseEstimator):
    """`X` has a row of features for each problem, and `y` a column of results for each solver.

    With a `cutoff`, results are seconds, and one that is missing or reaches the cutoff is a timeout. Otherwise they
    are qualities, and a missing one is the worst. `recipe` is as in `train`: a name, a function or an estimator.
    """

    def __init__(
        self,
        recipe: Any = "schedule",
        *,
        cutoff: float | None = None,
        maximize: bool = False,
        schedule: bool = True,
        seed: int = 0,
    ) -> None:
        self.recipe, self.cutoff, self.maximize, self.schedule, self.seed = (
            recipe,
            cutoff,
            maximize,
            schedule,
            seed,
        )

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Problems that share a value of `groups` stay on one side of the recipe's own checks."""
        if self.cutoff is not None and (self.maximize or not 0 < self.cutoff < math.inf):
            raise InputError(
                "A cutoff is a number of seconds above 0, for run times, which are not maximised."
            )
        names, features = _numbers(X, "X", "feature")
        results = self._results(X, y, _described(names, features), None)
        if groups is not None:
            _check_rows(X, groups, "groups")
            results = replace(results, groups=tuple(map(str, np.ravel(groups))))
        with tempfile.TemporaryDirectory() as folder:
            store_results(results, labels := Path(folder, "labels"))
            one_run: dict[str, Any] = {"schedule": self.schedule} if self.recipe == "schedule" else {}
            path = train(
                labels, out=Path(folder, "model"), recipe=self.recipe, seed=self.seed, **one_run
            ).path
            self.model_file_ = path.read_bytes()
        self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)
        self.solvers_ = np.array(results.solvers, object)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The name of the chosen solver for each row."""
        picks = self.predict_scores(X).argmin(axis=1)
        return self.solvers_[picks]

    def predict_scores(self, X: Any) -> np.ndarray:
        """[rows, solvers_]: each solver's prediction against the best single solver's. The lowest is chosen."""
        return self._model().scores(self._table(X))

    def predict_schedule(self, X: Any) -> list[Schedule]:
        return self._model().schedules(self._table(X))

    def score(self, X: Any, y: Any) -> float:
        """Higher is better: minus the mean PAR10 of the schedules, or the mean quality, negated if it is a cost."""
        seen, solvers = self._table(X).descriptions, self.solvers_.tolist()
        costs = self._results(X, y, seen, solvers).run_table().costs
        if self.cutoff is None:
            return -float(costs[np.arange(len(costs)), self.predict_scores(X).argmin(axis=1)].mean())
        measure = PenalisedTime(cutoff=self.cutoff)
        return -float(charged(self.predict_schedule(X), seen, solvers, costs, measure)[0].mean())

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """A model file like any other, for `selector predict --features`."""
        check_is_fitted(self)
        write_atomically(claim_output(path, overwrite=overwrite), self.model_file_)

    def _model(self) -> Model:
        check_is_fitted(self)
        if not isinstance(
            self.recipe, str
        ):  # another process, or another selector of the same name, may have fitted
            own_parts.remember("recipe", self.recipe)
        return _loaded(self.model_file_, own_parts.generation())

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        names, features = _numbers(X, "X", "feature", self.feature_names_in_.tolist())
        return Table.of(without_runs(list(map(str, range(len(features)))), _described(names, features)))

    def _results(self, X: Any, y: Any, seen: Descriptions, wanted: list[str] | None) -> Results:
        solvers, values = _numbers(y, "y", "solver", wanted)
        _check_rows(X, y, "y")
        if self.cutoff is not None and (values < 0).any():
            raise InputError("y holds a negative run time. For a failed run, give NaN or the cutoff.")
        good = values < self.cutoff if self.cutoff else np.isfinite(values)
        status = np.where(good, OK, TIMEOUT if self.cutoff else OTHER).astype(np.int8)
        problem, solver = np.indices(values.shape).reshape(2, -1)
        runs = Runs(problem, solver, np.ones(values.size, np.int32), values.ravel(), status.ravel())
        problems, timed = tuple(map(str, range(len(values)))), self.cutoff is not None
        cutoff = None if self.cutoff is None else float(self.cutoff)
        return Results(
            problems,
            tuple(solvers),
            runs,
            "runtime" if timed else "quality",
            timed,
            self.maximize,
            cutoff,
            seen,
        )


@lru_cache(maxsize=2)
def _loaded(content: bytes, generation: int) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model")).write_bytes(content)
        return Model(path)


def _described(names: list[str], features: np.ndarray) -> Descriptions:
    finite = np.where(np.isfinite(features), features, np.nan)
    return describe(names, finite, [FeatureStep(FEATURE_STEP, tuple(names))])


def _numbers(
    table: Any, title: str, noun: str, wanted: list[str] | None = None
) -> tuple[list[str], np.ndarray]:
    """The columns' names and values. A data frame's `wanted` columns are found by name, and an array's by place."""
    columns = {str(column): column for column in getattr(table, "columns", ())}
    if len(columns) < len(getattr(table, "columns", ())):
        raise InputError(f"Two columns of {title} have one name. Rename one.")
    if columns and wanted:
        if lacking := [name for name in wanted if name not in columns]:
            raise InputError(f"{title} lacks the {noun} {lacking[0]!r}, which the selector was fitted with.")
        table = table[[columns[name] for name in wanted]]
    try:
        values = np.asarray(table.astype(float) if hasattr(table, "astype") else table, float)
    except (TypeError, ValueError) as error:
        words = [
            name
            for name, column in columns.items()
            if column in table and table[column].dtype.kind not in "biuf"
        ]
        place = f" Encode the column {words[0]!r}, as with pandas.get_dummies." if words else ""
        raise InputError(f"{title} must hold numbers, with NaN for a missing one: {error}.{place}") from None
    if values.ndim != 2 or not values.size or (wanted and values.shape[1] != len(wanted)):
        count = f" ({len(wanted)})" if wanted else ""
        raise InputError(
            f"{title} needs a row for each problem and a column for each {noun}{count}, not the shape {values.shape}."
        )
    return wanted or list(columns) or [f"{noun}_{place}" for place in range(values.shape[1])], values


def _check_rows(X: Any, other: Any, title: str) -> None:
    if len(X) != len(other):
        raise InputError(
            f"X has {len(X):,} rows, and {title} has {len(other):,}. Give both the same problems."
        )
    if hasattr(X, "loc") and hasattr(other, "loc") and not X.index.equals(other.index):
        raise InputError(f"X and {title} have different indexes. Line them up, as with {title}.loc[X.index].")
