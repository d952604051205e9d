"""A selector as a scikit-learn estimator, on data frames."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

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
from selector.models.model import Model, schedules_of
from selector.scenario.descriptions import FEATURE_STEP, Descriptions, FeatureStep, steps_of
from selector.scenario.problem_set import ProblemSet
from selector.scenario.runs import OK, OTHER, TIMEOUT, Runs
from selector.scenario.scenario import Scenario
from selector.scenario.schedule import Entry, Schedule
from selector.tables.kind import KIND
from selector.tables.problems import ResultRows
from selector.tables.results import recorded, settings_of, without_runs
from selector.training.model_file import model_path, read_model, write_model


class Selector(BaseEstimator):
    """`X` has a row of features for each problem, and `y` a column of results for each solver.

    With a `cutoff`, results are seconds, and one that is missing or reaches the cutoff is a timeout. Otherwise they
    are qualities, and a missing one is worse than any. `recipe` is as in `train`: a name, a function or an estimator.

    To predict, `X` may also be one problem as a dictionary by feature, or a list of them. Threads may share a selector.
    """

    def __init__(
        self,
        recipe: Any = "schedule",
        *,
        cutoff: float | None = None,
        maximize: bool = False,
        schedule: bool = True,
        cores: int = 1,
        seed: int = 0,
    ) -> None:
        self.recipe, self.cutoff, self.maximize = recipe, cutoff, maximize
        self.schedule, self.cores, self.seed = schedule, cores, seed

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Problems that share a value of `groups` stay on one side of the recipe's own checks."""
        if self.cutoff is not None and (self.maximize or not 0 < self.cutoff < math.inf):
            raise InputError(
                "A cutoff is a number of seconds above 0, for run times, which are not maximised."
            )
        if y is None:
            raise InputError("Selector requires y to be passed, but the target y is None.")
        features, self._named_solvers = self._features(X, reset=True), bool(_columns(y, "y"))
        self.solvers_ = (
            np.array(_columns(y, "y"), object) if self._named_solvers else np.arange(_results(y).shape[1])
        )
        scenario = self._scenario(X, y, features)
        if len(scenario) < 2:
            raise InputError("A selector can't be fitted to one sample. Give more problems.")
        if groups is not None:
            _check_rows(X, len(scenario), groups, "groups")
            scenario = replace(scenario, groups=np.array(list(map(str, np.ravel(groups))), object))
        if scenario.cutoff and not scenario.solved.any():
            raise InputError("No run in y solved its problem. Check the times and the cutoff.")
        one_run: dict[str, Any] = {"schedule": self.schedule} if self.recipe == "schedule" else {}
        name, learner = chosen_learner(
            self.recipe, one_run | ({"cores": self.cores} if self.cores != 1 else {}), int(self.seed)
        )
        problems, settings = KindProblems(KIND, [ResultRows.of(scenario)]), settings_of(scenario)
        placements = placed(problems.units, KIND, None)
        scenario = replace(scenario, problems=problems, groups=family_numbers(problems.units))
        labelled = LabelSet(KIND, settings, scenario, problems.units, placements)
        fitted_on, validated_on, _ = divide(
            labelled, validates=learner.validates, leave_out=None, seed=learner.seed
        )
        fit = training_scenario(labelled, learner, fitted_on, validated_on)
        self.model_, _ = fit_model(KIND, settings, fit, name, learner, "selector.Selector")
        failure = float(scenario.measure.losses(np.array(scenario.measure.penalty)))
        self.model_.metadata["estimator"] = {
            "maximize": bool(self.maximize),
            "gaps": None if (gaps := scenario.metadata.get("gaps")) is None else bool(gaps),
            "failure": failure if math.isfinite(failure) else None,
            "named": [hasattr(self, "feature_names_in_"), self._named_solvers],
        }
        self._load()
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The chosen one of `solvers_` for each row: the name of a column of `y`, or else its number."""
        picks = self.predict_scores(X).argmin(axis=1)
        return self.solvers_[picks]

    def predict_scores(self, X: Any) -> np.ndarray:
        """[rows, solvers_]: each solver's prediction against the best single solver's. The lowest is chosen."""
        problems = self._problems(X)
        return self._gate.relative(self._gate.predictor.scores(problems))

    def predict_schedule(self, X: Any) -> list[list[Entry]]:
        return [schedule.entries for schedule in self.predict_schedules(X)]

    def predict_schedules(self, X: Any) -> list[Schedule]:
        """For any number of cores."""
        problems, gate = self._problems(X), self._gate
        return schedules_of(
            gate.predictor, problems, gate.agents, self.cutoff, lambda: self.predict_scores(X).argmin(axis=1)
        )

    def score(self, X: Any, y: Any) -> float:
        """Higher is better: minus the mean PAR10 of the schedules, or the mean quality, negated if it is a cost.

        Qualities count as they did in `fit`: as gaps, if there they were, and a failure as no better than there.
        """
        seen, fitted = self._problems(X).descriptions, self.model_.metadata.get("estimator", {})
        table = ResultRows.of(without_runs(list(map(str, range(len(seen)))), seen))
        scenario = self._scenario(X, y, seen, fitted.get("gaps"))
        performance, _ = performance_of(self._gate, replace(scenario, problems=KindProblems(KIND, [table])))
        losses = scenario.measure.losses(performance.values)
        return -float(
            np.where(performance.solved, losses, np.fmax(losses, np.float64(fitted.get("failure")))).mean()
        )

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """A model file like any other, for `selector predict --features`."""
        check_is_fitted(self)
        write_model(claim_output(path, overwrite=overwrite), self.model_)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """What `save` wrote, or any model of features that `train` did."""
        stored = read_model(model_path(path))
        gate, metadata = Model(Path(path), stored), stored.metadata
        layout, fitted = metadata.get("descriptions"), metadata.get("estimator", {})
        if (
            not layout
            or not layout["feature_names"]
            or metadata["renderer"]
            or stored.architecture.get("from") == "pictures"
        ):
            raise InputError(f"{path} does not choose from a table of features. Use selector.load_model.")
        self = cls(
            metadata["recipe"],
            cutoff=metadata.get("cutoff"),
            maximize=fitted.get("maximize", bool(metadata["label_settings"].get("maximize"))),
            schedule=bool(
                stored.architecture.get("learned", {}).get("shares_time", True) or not metadata.get("cutoff")
            ),
            cores=gate.cores,
            seed=metadata["seed"],
        )
        named_features, self._named_solvers = fitted.get("named", (True, True))
        self.model_, self.n_features_in_ = stored, len(layout["feature_names"])
        self.solvers_ = np.array(gate.agents, object) if self._named_solvers else np.arange(len(gate.agents))
        if named_features:
            self.feature_names_in_ = np.array(layout["feature_names"], object)
        self._load(gate)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.target_tags.required = True, True
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in super().__getstate__().items() if name != "_gate"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            self._load()

    def _load(self, gate: Model | None = None) -> None:
        if not isinstance(
            self.recipe, str
        ):  # another process may have fitted, or another selector of this name
            own_parts.remember("recipe", self.recipe)
        self._gate = gate or Model(Path("The selector"), self.model_)
        self._steps = steps_of(self.model_.metadata["descriptions"])

    def _features(self, X: Any, *, reset: bool) -> Descriptions:
        """A data frame's columns are found by name if they had names in `fit`, and otherwise by place."""
        if reset:
            self.__dict__.pop("feature_names_in_", None)
            if named := _columns(X, "X"):
                self.feature_names_in_ = np.array(named, object)
        names = list(getattr(self, "feature_names_in_", ()))
        values = _numbers(_picked(X, names, "X", "feature"), "X")
        if reset:
            self.n_features_in_ = values.shape[1]
        elif values.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {values.shape[1]} features, but Selector is expecting {self.n_features_in_} features as input."
            )
        names = names or [f"feature_{place}" for place in range(values.shape[1])]
        finite = np.where(np.isfinite(values), values, np.nan)
        if reset:
            return Descriptions.at_hand(names, finite, [FeatureStep(FEATURE_STEP, tuple(names))])
        defaults = tuple(self.model_.metadata["descriptions"]["default_steps"])
        return replace(Descriptions.at_hand(names, finite, self._steps), default_steps=defaults)

    def _problems(self, X: Any) -> ProblemSet:
        if "model_" not in vars(self):
            check_is_fitted(self, "model_")
        return ProblemSet(self._features(X, reset=False))

    def _scenario(self, X: Any, y: Any, seen: Descriptions, gaps: bool | None = None) -> Scenario:
        solvers = [str(x) if self._named_solvers else f"solver_{x}" for x in self.solvers_.tolist()]
        values = _results(_picked(y, solvers if self._named_solvers else [], "y", "solver"))
        _check_rows(X, len(seen), y, "y")
        if values.shape[1] != len(solvers):
            raise InputError(
                f"y needs a column for each solver ({len(solvers)}), not the shape {values.shape}."
            )
        if (timed := self.cutoff is not None) and (values < 0).any():
            raise InputError("y holds a negative run time. For a failed run, give NaN or the cutoff.")
        good = values < self.cutoff if self.cutoff else np.isfinite(values)
        status = np.where(good, OK, TIMEOUT if timed else OTHER)
        runs = Runs.of_table(
            values, status, self.cutoff, name="runtime" if timed else "quality", is_runtime=timed
        )
        names = list(map(str, range(len(values))))
        return recorded(
            names, solvers, runs, maximize=self.maximize, descriptions=seen, metadata={"gaps": gaps}
        )


def _columns(table: Any, title: str) -> list[str]:
    columns = getattr(table, "columns", ())
    names = list(map(str, np.asarray(getattr(columns, "array", columns), object).tolist()))
    if len(set(names)) < len(names):
        raise InputError(f"Two columns of {title} have one name. Rename one.")
    return names


def _picked(table: Any, wanted: list[str], title: str, noun: str) -> Any:
    def check(names: Any) -> None:
        if lacking := [name for name in wanted if name not in names]:
            raise InputError(f"{title} lacks the {noun} {lacking[0]!r}, which the selector was fitted with.")

    # A sparse matrix may be a mapping too.
    rows = [table] if isinstance(table, Mapping) and not hasattr(table, "shape") else table
    if isinstance(rows, list) and rows and isinstance(rows[0], Mapping):
        if not wanted:
            raise InputError(
                "A dictionary needs a selector that was fitted to a data frame with named columns."
            )
        for row in rows:
            check(row)
        values = np.array([[row[name] for name in wanted] for row in rows])
        return values[0].T if rows is not table and values.ndim == 3 else values
    if not wanted or not (names := _columns(table, title)) or names == wanted:
        return table
    check(places := {name: place for place, name in enumerate(names)})
    if (plain := _plain(table)) is not None:
        return plain[:, [places[name] for name in wanted]]
    return table[[table.columns[places[name]] for name in wanted]]


def _plain(table: Any) -> np.ndarray | None:
    """Its values, if they are plainly rows of numbers."""
    values = table.to_numpy() if hasattr(table, "columns") and hasattr(table, "to_numpy") else table
    plain = type(values) is np.ndarray and values.ndim == 2 and values.size and values.dtype.kind in "fiub"
    return values if plain else None


def _numbers(table: Any, title: str, **options: Any) -> np.ndarray:
    if (values := _plain(table)) is not None:  # the general check takes longer than a prediction
        return values.astype(np.float64)
    try:
        return check_array(table, dtype=np.float64, ensure_all_finite=False, input_name=title, **options)
    except ValueError as error:
        raise InputError(
            f"{title} must hold numbers, a row for each problem, with NaN for a missing one. "
            f"Encode words, as with pandas.get_dummies. {error}"
        ) from None


def _results(y: Any) -> np.ndarray:
    if (values := _numbers(y, "y", ensure_2d=False)).ndim != 2:
        raise InputError(
            f"y needs a row for each problem and a column for each solver, not the shape {values.shape}."
        )
    return values


def _check_rows(X: Any, rows: int, other: Any, title: str) -> None:
    if rows != len(np.asarray(other)):
        raise InputError(
            f"X has {rows:,} rows, and {title} has {len(np.asarray(other)):,}. Give both the same problems."
        )
    if hasattr(X, "loc") and hasattr(other, "loc") and not X.index.equals(other.index):
        raise InputError(f"X and {title} have different indexes. Line them up, as with {title}.loc[X.index].")
