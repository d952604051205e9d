"""What every learner on features must do, ours and a user's own alike."""

from dataclasses import dataclass
from unittest import mock

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import selector
from selector import InputError
from selector.core import own_parts
from selector.training.recipes.baselines import Pairwise, Regression
from tests.scenarios import scenario_of


class Nearest(selector.Predictor):
    def scores(self, problems):
        distances = np.abs(problems.features[:, None, 0] - self.tensors["features"][:, 0])
        return self.tensors["targets"][distances.argsort()[:, : self.architecture["k"]]].mean(axis=1)


@dataclass(kw_only=True)
class NearestByFirst(selector.Learner):
    k: int = 1

    def fit(self, scenario):
        return Nearest({"features": scenario.problems.features, "targets": scenario.targets}, {"k": self.k})

    def load(self, stored, describer):
        return Nearest(stored.tensors, stored.architecture)


@pytest.fixture
def imported(sheets, tmp_path):
    with mock.patch.dict(own_parts._given):
        options = {"features": tmp_path / "features.csv", "cutoff": 100, "out": tmp_path / "labels"}
        yield selector.import_results(tmp_path / "runs.csv", **options).path


SELECTING = ["schedule", "trees", "regression", "pairwise", "neighbours", NearestByFirst]


@pytest.mark.filterwarnings("ignore:.*seen in training")
@pytest.mark.parametrize("recipe", [*SELECTING, "single-best", "fixed-schedule"])
def test_what_compare_scores_is_what_train_stores(recipe, imported, tmp_path):
    (split := tmp_path / "split.csv").write_text(
        "problem,part\n" + "".join(f"set{n},{'train' if n > 1 else 'test'}\n" for n in range(8))
    )
    compared = selector.compare(imported, split=split, recipes=[recipe], baselines=())
    (own,) = (method for method in compared.methods.values() if method.role == "recipe")
    model = selector.train(imported, split=split, recipe=recipe, out=tmp_path / "model").path
    evaluated = selector.evaluate(imported, split=split, part="test", model=model).all
    assert (own.score, own.gap_closed) == (evaluated.standings["gated"].score, evaluated.gap_closed)
    assert recipe not in SELECTING or own.gap_closed > 0.7
    assert len(selector.predict(features=tmp_path / "features.csv", model=model)) == 80


def test_a_learners_fields_are_its_options(imported, cli, tmp_path):
    selector.register(recipe=NearestByFirst)
    assert cli("train", imported, "--recipe", "NearestByFirst", "--set", "k=3", "--out", "m")[0] == 0
    metadata = selector.load_model(tmp_path / "m").metadata
    assert metadata["architecture"] == {"k": 3} and "--set k=3" in metadata["command"]
    assert (
        "no use for --epochs"
        in cli("train", imported, "--recipe", "NearestByFirst", "--epochs", 2, "--out", "n")[2]
    )


def test_par2_holds_from_training_to_evaluation(imported, sheets, tmp_path):
    model = selector.train(imported, measure="par2", out=tmp_path / "model").path
    with pytest.warns(UserWarning, match="seen in training"):
        result = selector.evaluate(imported, model=model)
    left = np.where(sheets[1] < 0.5, 40, 200).mean()
    assert (result.measure, result.all.standings["left"].score) == ("PAR2", left)
    assert selector.compare(imported, measure="PAR2", folds=2, baselines=()).solvers["left"].score == left


def noisy():
    random = np.random.default_rng(0)
    features = random.normal(size=(140, 3))
    losses = features @ random.normal(size=(3, 3)) + random.normal(size=(140, 3))
    whole = scenario_of(losses, "abc", None, selector.Descriptions.at_hand("xyz", features))
    return whole.take(slice(80)), whole.take(slice(80, None)).problems


def test_stored_forests_predict_as_scikit_learn_does():
    known, new = noisy()
    forest = RandomForestRegressor(100, max_features=1 / 3, max_samples=80, random_state=0)
    expected = [
        forest.fit(known.problems.features, column).predict(new.features) for column in known.losses.T
    ]
    assert Regression().fit(known).scores(new) == pytest.approx(np.transpose(expected), abs=1e-5)
    pair = known.of_solvers("ab")
    lead = pair.losses[:, 0] - pair.losses[:, 1]
    voter = RandomForestClassifier(100, random_state=0).fit(
        pair.problems.features, lead > 0, abs(lead) / abs(lead).mean()
    )
    clear = voter.predict_proba(new.features)[:, 0] != 0.5
    assert (Pairwise().fit(pair).scores(new).argmin(axis=1) == voter.predict(new.features))[clear].all()


@pytest.mark.parametrize(
    ("base", "member", "meant"),
    [
        (selector.Problems, "recognizes", "recognises"),
        (selector.FileProblems, "mirrors", "mirror"),
        (selector.Solvers, "portfolio", "portfolios"),
        (selector.Measure, "accept", "accepts"),
        (selector.Learner, "fall_back", "falls_back"),
        (selector.Predictor, "schedule", "schedules"),
    ],
)
def test_a_misspelt_member_is_refused(base, member, meant):
    with pytest.raises(InputError, match=f"Mine.{member} .* Did you mean {meant}"):
        type("Mine", (base,), {member: lambda self: None})
    type("Mine", (base,), {f"_{member}": None, meant: None})


class Giving(NearestByFirst):
    """Its predictor gives what the test says for schedules."""

    given = None

    def fit(self, scenario):
        predictor = super().fit(scenario)
        predictor.schedules, predictor.architecture["k"] = type(self).given, np.int64(1)
        return predictor


@pytest.mark.parametrize(
    ("schedules", "message"),
    [
        (lambda problems: [[("left", 5)]] * len(problems), "one selector.Schedule a problem"),
        (lambda problems: [selector.Schedule.of(("left", 5))], "one selector.Schedule a problem"),
        (lambda problems: [selector.Schedule.of(("lift", 5))] * len(problems), "solver 'lift'"),
        (lambda problems: [selector.Schedule.of(("left", -5))] * len(problems), "at least 0"),
        (lambda problems: [selector.Schedule.of(("left",))] * len(problems), "solver, seconds"),
    ],
)
def test_train_refuses_schedules_that_cannot_run(schedules, message, imported, tmp_path):
    with mock.patch.object(Giving, "given", schedules), pytest.raises(InputError, match=message):
        selector.train(imported, recipe=Giving, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_validation_scores_a_predictors_own_schedules(imported, tmp_path):
    too_short = selector.Schedule([[("left", 0.001)], [("left", 0.002)]])
    with mock.patch.object(Giving, "given", lambda problems: [too_short] * len(problems)):
        trained = selector.train(imported, recipe=Giving, out=tmp_path / "model")
    assert trained.validation["gated"] == pytest.approx(1000)


def test_a_setting_goes_to_the_compared_recipes_that_have_it(imported):
    options = {"recipes": [NearestByFirst, "neighbours"], "baselines": (), "folds": 2}
    near, all_ = (selector.compare(imported, k=k, **options).methods for k in (1, 1000))
    assert near["NearestByFirst"].score < all_["NearestByFirst"].score
    assert near["neighbours"].score == all_["neighbours"].score
    with pytest.raises(InputError, match="no use for the setting alpha"):
        selector.compare(imported, alpha=1, **options)
    with pytest.raises(InputError, match="takes a number for k"):
        selector.compare(imported, k="many", **options)


def test_a_misspelt_override_is_caught_below_a_parent_that_overrides_too():
    with pytest.raises(InputError, match="Did you mean scores"):
        type("Child", (Nearest,), {"scoers": None})
