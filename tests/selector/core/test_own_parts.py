"""A user's own agents, renderers, networks, recipes and measures, on our maps."""

import functools

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import selector
from selector.common.errors import InputError
from selector.core import own_parts

pytestmark = pytest.mark.filterwarnings("ignore:.*seen in training")


def leaning(grid, start, goal, lean=0.5):
    return selector.solve(grid, start, goal, agent=f"lrta+prune+lean:{lean}", keep_path=True).path


class Stepping(selector.Navigator):
    def __init__(self, grid, start, goal):
        super().__init__(grid, start, goal, agent="lrta+prune+lean:0.5")


def forget():
    own_parts._given.clear()
    own_parts.changed()


def test_own_agents_are_measured_as_ours_are_and_gated(cup, tmp_path):
    other = functools.partial(leaning, lean=-0.5)
    agents = [leaning, Stepping, "lrta+prune+lean:0.5", other]
    labelled = selector.label([cup, cup.T, cup[:, ::-1]], generate=60, agents=agents, out=tmp_path / "l")
    assert labelled.agents == ("leaning", "Stepping", "lrta+prune+lean:0.5", "leaning(lean=-0.5)")
    runs = pq.read_table(tmp_path / "l/runs").group_by("agent").aggregate([("cost", "sum"), ("steps", "sum")])
    totals = {row.pop("agent"): row for row in runs.to_pylist()}
    assert (
        totals["leaning"] == totals["Stepping"] == totals["lrta+prune+lean:0.5"] != totals[labelled.agents[3]]
    )

    model = selector.train(
        tmp_path / "l", agents=[leaning, other], width=8, epochs=1, out=tmp_path / "m"
    ).path
    walk = selector.solve(cup, (6, 5), (12, 5), model=model)
    assert walk.agent == selector.predict(cup, (6, 5), (12, 5), model=model).agent
    assert (
        walk.cost
        == selector.solve(cup, (6, 5), (12, 5), agent=leaning if walk.agent == "leaning" else other).cost
    )
    fresh = selector.evaluate(cup, generate=60, model=model).all
    forget()
    stored = selector.evaluate(tmp_path / "l", model=model, report=tmp_path / "r.html").all
    assert (fresh.problems, len(stored.agents)) == (60, 4)
    with pytest.raises(InputError, match=r"selector\.register\(solver="):
        selector.solve(cup, (6, 5), (12, 5), model=model)


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        ([(7, 5), (8, 5)], "stuck"),
        ([(7, 5), (6, 5)] * 9, "capped"),
        (None, "stuck"),
        ([(7, 5), (7, 5)], "stuck"),
    ],
)
def test_an_agent_that_gets_nowhere_is_unsolved(cup, cells, outcome):
    assert selector.solve(cup, (6, 5), (12, 5), agent={"a": lambda *_: cells}, max_steps=9).outcome == outcome


@pytest.mark.parametrize(
    ("start", "cell"), [((6, 5), (12, 5)), ((8, 5), (9, 5)), ((2, 2), (3, 3)), ((0, 0), (-1, 0))]
)
def test_no_agent_jumps_enters_a_wall_or_cuts_a_corner(cup, start, cell):
    with pytest.raises(InputError, match=f"moved from {start[0]},{start[1]} to"):
        selector.solve(cup, start, (12, 5), agent={"cheat": lambda *_: [cell]})


@pytest.mark.parametrize(
    ("agents", "message"),
    [([lambda *_: []], "lambda has no name"), ({"hill": leaning}, "have a solver hill already")],
)
def test_a_name_must_tell_an_agent_apart(cup, tmp_path, agents, message):
    with pytest.raises(InputError, match=message):
        selector.label(cup, generate=2, agents=agents, out=tmp_path)


def test_an_own_renderer_and_network(labels, maps, tmp_path):
    def walls(problem):
        return problem.grid.free[::4, ::4]

    def linear(image_shape, extra_count, outputs):
        return nn.Sequential(nn.Flatten(), nn.Linear(int(np.prod(image_shape)), outputs))

    path = selector.train(labels, renderer=walls, network=linear, epochs=1, out=tmp_path / "m").path
    grid, model = selector.load_map(min(maps.glob("*.map"))), selector.load_model(path)
    row = selector.predict_scenario(grid, min(maps.glob("*.scen")), model=path).predictions[0]
    layer = model.predictor.network.own[1]
    expected = layer.weight.numpy() @ np.where(grid.free[::4, ::4], 1, -1).ravel() + layer.bias.numpy()
    first, second, *_ = (n for n, agent in enumerate(model.agents) if agent != model.single_best)
    assert np.log(row.scores[model.agents[first]] / row.scores[model.agents[second]]) == pytest.approx(
        expected[first] - expected[second], abs=1e-4
    )
    forget()
    with pytest.raises(InputError, match="renderer walls is someone's own code"):
        selector.load_model(path)
    selector.register(renderer=walls, network=linear)
    assert selector.predict(grid, row.start, row.goal, model=path).scores == pytest.approx(row.scores)


def means(features, losses):
    return lambda rows: np.tile(losses.mean(axis=0), (len(rows), 1))


@pytest.mark.parametrize(
    "recipe",
    [make_pipeline(StandardScaler(), Ridge(alpha=30)), RandomForestClassifier(n_estimators=5), means],
)
def test_an_own_recipe_scores_after_loading_as_it_did_in_training(labels, tmp_path, recipe):
    trained = selector.train(labels, recipe=recipe, out=tmp_path / "m")
    if recipe is not means:
        forget()  # scikit-learn's estimators need no code of the user's
    (split := tmp_path / "s.csv").write_text(f"map,part\n{trained.held_out['validation'][0]},test\n")
    with pytest.warns(UserWarning):
        result = selector.evaluate(labels, model=trained.path, split=split, part="test").all
    assert result.gated.geomean == pytest.approx(trained.validation["gated"], rel=1e-5)
    assert (result.chosen[trained.single_best] == 1) == (recipe is means)


def test_a_measure_may_be_a_function_of_the_runs(labels, tmp_path):
    def detour(runs):
        return runs["cost"] - runs["optimal"]

    model = selector.train(labels, recipe="trees", epochs=1, measure=detour, out=tmp_path / "m").path
    table = pq.read_table(labels / "runs").to_pandas()
    expected = (table.cost - table.optimal).groupby(table.agent).mean().to_dict()
    standings = selector.evaluate(labels, model=model).all.standings
    assert {agent: standings[agent].score for agent in expected} == pytest.approx(expected)
