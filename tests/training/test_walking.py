"""Gates that choose in mid-walk: trained, stored, evaluated and drawn."""

import json

import numpy as np
import pytest
from PIL import Image

import selector
from selector import InputError
from selector.imaging.pyramid import pyramid_of
from selector.imaging.surroundings import Surroundings
from selector.maps.measure import DECISION_EXPANSIONS
from selector.maps.portfolios import GRID_PORTFOLIOS, TUNED, portfolio_within
from selector.search.grid.problems import draw_problems
from selector.search.realtime.agent import parse_agent
from selector.search.walking.walkers import Walkers

SMALL = {"recipe": "walking", "width": 8, "image_size": 16, "states": 600, "batch_size": 64}
BUDGETS = {"walking": 1, "walking-anxiety": 1, "budget-10": 10, "budget-100": 100}


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    selector.generate(folder, maps=4, size=48, problems=12, seed=77)
    return folder


@pytest.fixture(scope="module")
def budget_labels(few, tmp_path_factory):
    return selector.label(few, portfolio="budget-5", agents=["astar"], out=tmp_path_factory.mktemp("b")).path


def test_training_resumes_and_learns(budget_labels, tmp_path):
    def interrupt(activity, done, total):
        if activity == "Training" and done > total / 2:
            raise KeyboardInterrupt

    settings, told = {"out": tmp_path / "model", "epochs": 4, "budget": 5, **SMALL}, []
    with pytest.raises(KeyboardInterrupt):
        selector.train(budget_labels, progress=interrupt, **settings)
    trained = selector.train(budget_labels, progress=lambda *state: told.append(state), **settings)
    assert 0.5 < next(done / total for activity, done, total in told if activity == "Training") < 0.75
    on_veers = [losses[0] for losses in trained.validation["losses_by_round"]]
    assert len(on_veers) == 4 and on_veers[-1] < on_veers[0] - 0.1
    assert "astar" not in selector.load_model(trained.path).agents


def test_a_budget_goes_on_from_the_shipped_gate_and_is_kept(few, budget_labels, cli):
    words = "train", budget_labels, "--budget", 5, "--epochs", 1, "--set", "states=200", "--out", "five"
    assert cli(*words)[0] == 0
    assert "--start-from walking" in selector.load_model("five").metadata["command"]
    conduct = json.loads(cli("evaluate", budget_labels, "--model", "five", "--json")[1])["conduct"]
    assert conduct["gated"]["peak_expansions"] == 5 < conduct["astar"]["peak_expansions"]


def test_a_price_decides_between_search_and_travel(budget_labels, tmp_path):
    def best(price):
        out = tmp_path / f"{price}"
        selector.train(budget_labels, recipe="trees", epochs=2, agents=["astar", TUNED], price=price, out=out)
        return selector.load_model(out).single_best

    assert (best(1e-6), best(100)) == ("astar", TUNED)


def test_the_gates_decisions_are_paid_for(few):
    (path, *_), price = sorted(few.glob("*.map")), 0.01
    problems = selector.predict_scenario(path, f"{path}.scen").predictions
    walks = [selector.solve(path, x.start, x.goal, model="walking") for x in problems]
    paid = [(x.cost + price * (x.expansions + DECISION_EXPANSIONS * x.decisions)) / x.optimal for x in walks]
    result = selector.evaluate([path, f"{path}.scen"], model="walking", price=price)
    assert result.all.gated.mean == pytest.approx(np.mean(paid), rel=1e-4)
    assert result.conduct["gated"]["revisits_per_100_steps"] == pytest.approx(
        100 * np.mean([x.revisits / x.steps for x in walks])
    )


@pytest.mark.parametrize("name", BUDGETS)
def test_shipped_gates_arrive_within_their_budget(few, name, tmp_path):
    result = selector.evaluate(
        few, model=name, report=tmp_path / "report.html" if name == "walking" else None
    )
    assert result.all.gated.unsolved == 0 and result.all.accuracy is None
    assert result.conduct["gated"]["peak_expansions"] == BUDGETS[name]
    assert name != "walking" or result.all.ratio < 0.9


@pytest.mark.parametrize("budget", [1, 2, 10, 100_000])
def test_a_budgets_portfolio_keeps_to_it(budget):
    agents = [parse_agent(name) for name in portfolio_within(budget)]
    assert max(agent.budget for agent in agents) == budget and "tba" in {agent.base for agent in agents}


def test_the_anxiety_gate_only_switches_anxiety(cup):
    walk = selector.solve(cup, (6, 5), (12, 5), model="walking-anxiety")
    assert {leg for _, leg in walk.switches} <= set(GRID_PORTFOLIOS["anxiety"])
    assert walk.switches


def test_a_mirrored_walk_is_drawn_upside_down(cup):
    def drawn(free, start, goal):
        grid, only = selector.Grid(free), np.array([0])
        walkers = Walkers(grid, [parse_agent("lrta")])
        walkers.start(only, np.array([start]), np.array([goal]))
        return Surroundings().render((walkers, pyramid_of(grid)), only)

    free = np.pad(cup, ((0, 5), (0, 1)))
    (image, extras), (other, others) = drawn(free, (6, 4), (12, 7)), drawn(free[::-1], (6, 11), (12, 8))
    assert np.abs(image[0, ::-1].astype(int) - other[0]).mean() < 1 < np.abs(image.astype(int) - other).mean()
    assert extras[0] * Surroundings.mirror_signs == pytest.approx(others[0], abs=1e-6)


def test_a_walk_is_animated_with_its_switches(cup, cli, tmp_path):
    np.save(tmp_path / "cup.npy", cup)
    ends = "--start", "6,5", "--goal", "12,5"
    status, output, _ = cli("solve", "cup.npy", *ends, "--model", "walking", "--plot", "walk.gif", "--json")
    assert (status, json.loads(output)["switches"][0][0]) == (0, 0)
    assert Image.open(tmp_path / "walk.gif").n_frames > 5


def test_what_cannot_steer_is_refused(budget_labels, tmp_path, cup):
    out = {"out": tmp_path / "model"}
    for call, message in (
        (
            lambda: selector.train(budget_labels, recipe="walking", start_from="portfolio", **out),
            "which port",
        ),
        (
            lambda: selector.train(budget_labels, recipe="walking", agents=["astar", "tba:5"], **out),
            "only lrta",
        ),
        (lambda: selector.train(budget_labels, budget=2, agents=["astar", "tba:5"], **out), "budget-2"),
        (lambda: selector.solve(cup, (6, 5), (12, 5), model="walking", trials=2), "afresh"),
        (lambda: selector.export_onnx("walking", out=tmp_path / "model.onnx"), "mid-walk|walking"),
    ):
        with pytest.raises(InputError, match=message):
            call()


def test_a_gate_says_when_it_was_not_trained_for_the_moves(cup):
    problem = draw_problems(selector.Grid(cup, diagonals=False), 1, 0)
    with pytest.warns(UserWarning, match="trained"):
        assert selector.solve(problem.grid, problem.starts[0], problem.goals[0], model="walking").solved
