import json
import shutil

import numpy as np
import pytest

import selector
from selector.labels.splits import read_split
from selector.maps.portfolios import GRID_PORTFOLIOS
from selector.models.model import with_margin
from selector.training.model_file import SHIPPED, model_path, read_model


def test_a_slight_gain_goes_to_the_best_single_agent():
    predicted = np.array([[0.0, 0.0], [-0.01, 0.0], [-0.2, 0.0]])
    assert with_margin(predicted, 1, 0.05).argmin(axis=1).tolist() == [1, 1, 0]
    assert with_margin(predicted, 1, 0.0).argmin(axis=1).tolist() == [1, 0, 0]


def test_known_maps_pay_where_known_and_fall_back_elsewhere(maps, cup, tmp_path):
    """The model goes by the walls, so a renamed map is still known."""
    selector.label(maps, generate=1500, seed=5, portfolio="portfolio", out=tmp_path / "labels")
    model = selector.train(tmp_path / "labels", recipe="known-maps", out=tmp_path / "model")
    with pytest.warns(UserWarning, match="seen in training"):
        assert selector.evaluate(maps, model=model.path).all.ratio_interval[1] < 0.95
    renamed = shutil.copy(min(maps.glob("*.map")), tmp_path / "renamed.map")
    rows = selector.predict_scenario(renamed, min(maps.glob("*.scen")), model=model.path).predictions
    assert len({row.agent for row in rows}) > 2
    with pytest.warns(UserWarning, match="doesn't know the map"):
        prediction = selector.predict(cup, (6, 5), (12, 5), model=model.path, plot=tmp_path / "why.png")
    assert (prediction.agent, prediction.scores) == (model.single_best, {model.single_best: 1})


def test_the_verbs_take_numpy_grids(cup, tmp_path):
    selector.label([cup, cup.T], generate=60, portfolio="anxiety", out=tmp_path / "labels")
    model = selector.train(tmp_path / "labels", recipe="trees", out=tmp_path / "model").path
    prediction = selector.predict(cup, (6, 5), (12, 5), model=model)
    assert prediction.agent == min(prediction.scores, key=prediction.scores.get)
    assert prediction.anxiety == ("anxiety" in prediction.agent)
    assert selector.solve(cup, (6, 5), (12, 5), model=model).agent == prediction.agent
    result = selector.evaluate(cup[:, ::-1], generate=30, model=model)
    assert json.loads(json.dumps(result.to_json()))["maps_seen_in_training"] == 0


@pytest.mark.parametrize("name", ["anxiety", "portfolio"])
def test_shipped_models_fit_their_portfolios_and_answer_alike_in_batches(maps, name):
    model = selector.load_model(name)
    assert set(model.agents) == set(GRID_PORTFOLIOS[name])
    assert model.path.stat().st_size < 5_000_000
    grid = selector.load_map(min(maps.glob("*.map")))
    for row in selector.predict_scenario(grid, min(maps.glob("*.scen")), model=name).predictions[::40]:
        assert selector.predict(grid, row.start, row.goal, model=name).scores == row.scores


def test_the_default_model_wins_on_maps_that_it_never_saw(tmp_path):
    selector.generate(tmp_path, maps=18, size=150, problems=60, seed=987)
    result = selector.evaluate(tmp_path)
    assert result.maps_seen_in_training == 0
    assert result.all.ratio_interval[1] < 0.95


def test_the_anxiety_switch_wins_on_maps_that_it_never_saw(tmp_path):
    selector.generate(tmp_path, styles=["cave"], maps=18, size=150, problems=40, seed=987)
    result = selector.evaluate(tmp_path, model="anxiety")
    assert result.maps_seen_in_training == 0
    assert result.all.ratio_interval[1] < 0.9


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.safetensors")))
def test_no_shipped_model_saw_a_test_map(movingai, name):
    split, metadata = read_split(movingai / "split.csv"), read_model(model_path(name)).metadata
    fitted, validated = (
        {split.get(seen).part for seen in metadata[key].values() if split.get(seen)}
        for key in ("training_maps", "validation_maps")
    )
    assert (fitted, validated) == (
        ({"train"}, {"validation"}) if metadata["kind"] == "grid" else (set(), set())
    )
