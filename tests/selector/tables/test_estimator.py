import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import selector

X = pd.DataFrame({"size": np.arange(60) % 2 * 10.0, "noise": np.random.default_rng(0).random(60)})
Y = pd.DataFrame({"small": np.where(X["size"], np.nan, 60), "large": np.where(X["size"], 70, 100)})
RIGHT = np.where(X["size"], "large", "small").tolist()


@pytest.mark.parametrize("recipe", ["schedule", "trees", DecisionTreeRegressor(), DecisionTreeClassifier()])
def test_it_fits_predicts_scores_and_travels(recipe, tmp_path):
    fitted = clone(selector.Selector(recipe, cutoff=100)).fit(X, Y)
    assert fitted.predict(X[["noise", "size"]]).tolist() == RIGHT
    assert pickle.loads(pickle.dumps(fitted)).predict(X.to_numpy()).tolist() == RIGHT
    assert fitted.score(X, Y[["large", "small"]]) == -65
    fitted.save(tmp_path / "model")
    X.set_axis([f"p{n}" for n in X.index]).to_csv(tmp_path / "new.csv", index_label="problem")
    assert [
        x.solver for x in selector.predict(features=tmp_path / "new.csv", model=tmp_path / "model")
    ] == RIGHT


def test_scikit_learn_cross_validates_it_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), selector.Selector(DecisionTreeRegressor(), maximize=True))
    assert cross_val_score(pipeline, X, -Y.fillna(500), cv=3).tolist() == [-65] * 3


def test_mistakes_are_named():
    with pytest.raises(NotFittedError):
        selector.Selector().predict(X)
    for features, results, message in (
        (X, Y[::-1], "different indexes"),
        (X, Y["small"], "a column for each solver"),
        (X.assign(word="a"), Y, "must hold numbers"),
        (X, -Y, "negative run time"),
    ):
        with pytest.raises(selector.InputError, match=message):
            selector.Selector(cutoff=100).fit(features, results)


@parametrize_with_checks([selector.Selector(Ridge())])
def test_it_passes_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_seeds_and_a_frame_after_an_array():
    search = GridSearchCV(selector.Selector(cutoff=100), {"seed": np.arange(2)}, cv=2).fit(X.to_numpy(), Y)
    assert (search.best_score_, search.predict(X).tolist()) == (-65, RIGHT)


def test_a_failed_pick_scores_worse_than_any_result():
    fitted = selector.Selector(DecisionTreeRegressor()).fit(X, Y.fillna(500))
    good, failed = (fitted.score(X[:1], pd.DataFrame({"small": [x], "large": [60]})) for x in (60, np.nan))
    assert good == -60 and failed < -500
