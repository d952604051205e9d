"""A selector as a scikit-learn estimator, on data frames."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from selector.common.errors import InputError
from selector.common.files import StrPath, claim_output
from selector.core import own_parts
from selector.core.problem_set import KindProblems
from selector.core.units import family_numbers
from selector.evaluation.scorer import performance_of
from selector.labels.label_set import LabelSet, placed
from selector.models.dividing import divide
from selector.models.fitting import fit_model, training_scenario
from selector.models.learners import chosen_learner
from selector.models.model import Model
from selector.scenario.descriptions import FEATURE_STEP, Descriptions, FeatureStep
from selector.scenario.runs import OK, OTHER, TIMEOUT, Runs
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Entry
from selector.tables.kind import KIND
from selector.tables.problems import ResultRows
from selector.tables.results import recorded, settings_of, without_runs
from selector.training.model_file import write_model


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
        scenario = self._scenario(X, y, _described(names, features), None)
        if groups is not None:
            _check_rows(X, groups, "groups")
            scenario = replace(scenario, groups=np.array(list(map(str, np.ravel(groups))), object))
        if scenario.cutoff and not scenario.solved.any():
            raise InputError("No run in y solved its problem. Check the times and the cutoff.")
        one_run = {"schedule": self.schedule} if self.recipe == "schedule" else {}
        name, learner = chosen_learner(self.recipe, one_run, int(self.seed))
        problems, settings = KindProblems(KIND, [ResultRows.of(scenario)]), settings_of(scenario)
        placements = placed(problems.units, KIND, None)
        scenario = replace(scenario, problems=problems, groups=family_numbers(problems.units))
        labelled = LabelSet(KIND, settings, scenario, problems.units, placements)
        fitted_on, validated_on, _ = divide(
            labelled, validates=learner.validates, leave_out=None, seed=learner.seed
        )
        fit = training_scenario(labelled, learner, fitted_on, validated_on)
        self.model_, _ = fit_model(KIND, settings, fit, name, learner, "selector.Selector")
        self._loaded: Model | None = None
        self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)
        self.solvers_ = np.array(scenario.solvers, object)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The name of the chosen solver for each row."""
        picks = self.predict_scores(X).argmin(axis=1)
        return self.solvers_[picks]

    def predict_scores(self, X: Any) -> np.ndarray:
        """[rows, solvers_]: each solver's prediction against the best single solver's. The lowest is chosen."""
        return self._model().scores(self._table(X))

    def predict_schedule(self, X: Any) -> list[list[Entry]]:
        return [schedule.entries for schedule in self._model().schedules(self._table(X))]

    def score(self, X: Any, y: Any) -> float:
        """Higher is better: minus the mean PAR10 of the schedules, or the mean quality, negated if it is a cost."""
        table = self._table(X)
        scenario = self._scenario(X, y, table.descriptions, self.solvers_.tolist())
        performance, _ = performance_of(
            self._model(), replace(scenario, problems=KindProblems(KIND, [table]))
        )
        return -float(scenario.measure.losses(performance.values).mean())

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """A model file like any other, for `selector predict --features`."""
        check_is_fitted(self)
        write_model(claim_output(path, overwrite=overwrite), self.model_)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | ({"_loaded": None} if hasattr(self, "model_") else {})

    def _model(self) -> Model:
        check_is_fitted(self)
        if self._loaded is None:
            if not isinstance(
                self.recipe, str
            ):  # another process may have fitted, or another selector of this name
                own_parts.remember("recipe", self.recipe)
            self._loaded = Model(Path("The selector"), self.model_)
        return self._loaded

    def _table(self, X: Any) -> ResultRows:
        check_is_fitted(self)
        names, features = _numbers(X, "X", "feature", self.feature_names_in_.tolist())
        return ResultRows.of(without_runs(list(map(str, range(len(features)))), _described(names, features)))

    def _scenario(self, X: Any, y: Any, seen: Descriptions, wanted: list[str] | None) -> Scenario:
        solvers, values = _numbers(y, "y", "solver", wanted)
        _check_rows(X, y, "y")
        if (timed := self.cutoff is not None) and (values < 0).any():
            raise InputError("y holds a negative run time. For a failed run, give NaN or the cutoff.")
        good = values < self.cutoff if self.cutoff else np.isfinite(values)
        status = np.where(good, OK, TIMEOUT if timed else OTHER)
        runs = Runs.of_table(
            values, status, self.cutoff, name="runtime" if timed else "quality", is_runtime=timed
        )
        return recorded(
            list(map(str, range(len(values)))), solvers, runs, maximize=self.maximize, descriptions=seen
        )


def _described(names: list[str], features: np.ndarray) -> Descriptions:
    finite = np.where(np.isfinite(features), features, np.nan)
    return Descriptions.at_hand(names, finite, [FeatureStep(FEATURE_STEP, tuple(names))])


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
