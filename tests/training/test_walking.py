"""Gates that choose in mid-walk: trained, stored, evaluated and drawn."""

import json

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import selector
from selector import InputError
from selector.imaging.pyramid import pyramid_of, sample
from selector.imaging.surroundings import Surroundings
from selector.maps.portfolios import GRID_PORTFOLIOS, TUNED, portfolio_within
from selector.search.grid.collection import read_scenarios
from selector.search.grid.problems import draw_problems
from selector.search.realtime.agent import parse_agent
from selector.search.walking.walkers import Walkers
from selector.training.compact import uncalibrated
from selector.training.model_file import StoredModel, model_path, read_model, write_model
from selector.training.walking.rollouts import typical_inputs

SMALL = {"recipe": "walking", "width": 8, "image_size": 16, "states": 600, "batch_size": 64}


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    selector.generate(folder, maps=4, size=48, problems=12, seed=77)
    return folder


@pytest.fixture(scope="module")
def budget_labels(few, tmp_path_factory):
    return selector.label(few, portfolio="budget-5", agents=["astar"], out=tmp_path_factory.mktemp("b")).path


def decision_cost(model):
    return selector.load_model(model).steering.policy.leg_rules.decision_expansions


def assert_within_budget(maps, model, budget):
    """Only the last decision may be left unpaid."""
    for group in read_scenarios([maps])[0]:
        runs = selector.load_model(model).steering.run(group, {})
        assert runs["solved"].all() and runs["decisions"].max() > 0
        assert (runs["expansions"] >= runs["steps"] + decision_cost(model) * runs["decisions"]).all()
        assert (runs["expansions"] <= budget * runs["steps"] + decision_cost(model)).all()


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
    assert conduct["gated"]["peak_expansions"] == decision_cost("five") + 1
    assert_within_budget(few, "five", 5)


def test_a_narrower_student_learns_from_a_teacher_and_has_seen_its_maps(budget_labels, tmp_path):
    given = {"start_from": "walking", "teacher": "walking", "width": 8, "states": 600, "batch_size": 64}
    trained = selector.train(budget_labels, recipe="walking", epochs=2, out=tmp_path / "model", **given)
    first, last = trained.validation["losses_by_round"]
    assert sum(last) < sum(first) and decision_cost(trained.path) < decision_cost("walking")
    student, teacher = (selector.load_model(x).metadata["training_maps"] for x in (trained.path, "walking"))
    assert student.keys() > teacher.keys()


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
    paid = [(x.cost + price * (x.steps + decision_cost("walking") * x.decisions)) / x.optimal for x in walks]
    assert decision_cost("walking") > 50
    result = selector.evaluate([path, f"{path}.scen"], model="walking", price=price)
    assert result.all.gated.mean == pytest.approx(np.mean(paid), rel=1e-4)
    assert result.conduct["gated"]["revisits_per_100_steps"] == pytest.approx(
        100 * np.mean([x.revisits / x.steps for x in walks])
    )


def test_a_choice_at_the_start_is_paid_for(few):
    (path, *_), price = sorted(few.glob("*.map")), 0.01
    problems = selector.predict_scenario(path, f"{path}.scen").predictions
    walks = [selector.solve(path, x.start, x.goal) for x in problems]
    assert all(x.expansions == x.steps + 2000 and x.decisions == 1 for x in walks)
    result = selector.evaluate([path, f"{path}.scen"], price=price)
    paid = [(x.cost + price * x.expansions) / x.optimal for x in walks]
    assert result.all.gated.mean == pytest.approx(np.mean(paid), rel=1e-4)


@pytest.mark.parametrize("name", ["walking", "walking-anxiety"])
def test_shipped_gates_arrive(few, name, tmp_path):
    result = selector.evaluate(
        few, model=name, report=tmp_path / "report.html" if name == "walking" else None
    )
    assert result.all.gated.unsolved == 0 and result.all.accuracy is None
    assert result.conduct["gated"]["peak_expansions"] == decision_cost(name) + 1
    assert name != "walking" or result.all.ratio < 0.9


@pytest.mark.parametrize("budget", [10, 100])
def test_shipped_gates_keep_to_their_budget_with_their_decisions(few, budget):
    assert_within_budget(few, f"budget-{budget}", budget)


@pytest.mark.parametrize("name", ["walking", "budget-10"])
def test_the_fused_loop_walks_as_one_decision_at_a_time_does(few, name):
    gate = selector.load_model(name).steering
    for group in read_scenarios([few])[0]:
        runs, walks = gate.run(group, {}), [gate.walk(group.take([row])) for row in range(len(group))]
        for column in ("cost", "expansions", "peak_expansions", "revisits", "decisions"):
            assert runs[column].tolist() == [getattr(walk, column) for walk in walks]


@pytest.mark.parametrize("in_bytes", [True, False])
def test_onnxruntime_scores_as_a_walking_gate_does(few, in_bytes, tmp_path):
    """In floats, it is a model as earlier releases stored it."""
    stored, path = read_model(model_path("walking")), tmp_path / "model"
    write_model(path, stored if in_bytes else StoredModel(stored.metadata, uncalibrated(stored.tensors)))
    selector.export_onnx(path, out=tmp_path / "gate.onnx")
    session, policy = (
        onnxruntime.InferenceSession(tmp_path / "gate.onnx"),
        selector.load_model(path).steering.policy,
    )
    described = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    images, extras = typical_inputs(read_scenarios([few])[0], policy, 0)
    (scores,) = session.run(None, {"images": images, "extras": extras})
    assert policy.forward.chain.in_bytes == in_bytes
    assert scores == pytest.approx(policy.forward(images, extras), abs=1e-3)
    assert scores.shape[1] == len(described["agents"]) + len(described["veers"])


@pytest.mark.parametrize("seed", range(6))
def test_the_walls_are_drawn_as_one_sample_at_a_time(seed):
    random, size = np.random.default_rng(seed), 18
    grid = selector.Grid(random.random(random.integers(3, 200, 2)) > 0.2)
    problem, only, pyramid = draw_problems(grid, 1, seed), np.array([0]), pyramid_of(grid)
    walkers = Walkers(grid, [parse_agent("lrta")])
    start, goal = complex(*problem.starts[0]), complex(*problem.goals[0])
    walkers.start(only, problem.starts, problem.goals)
    ticks = (np.arange(size) + 0.5) / size
    offsets = (600**ticks * np.exp(1j * np.pi * (2 * ticks[:, None] - 1))).ravel()
    points = start + offsets * (goal - start) / abs(goal - start)
    levels = np.log2(np.abs(offsets) * 2 * np.pi / size).astype(int)
    expected = [sample(pyramid, level, x.real, x.imag) for level, x in zip(levels, points, strict=True)]
    image = Surroundings(size).render((walkers, pyramid), only)[0][0]
    assert image[:, :, 0].ravel() == pytest.approx(np.array(expected), abs=2)


@pytest.mark.parametrize("budget", [1, 2, 10, 100_000])
def test_a_budgets_portfolio_keeps_to_it(budget):
    agents = [parse_agent(name) for name in portfolio_within(budget)]
    assert max(agent.budget for agent in agents) == budget and "tba" in {agent.base for agent in agents}


def test_the_anxiety_gate_only_switches_anxiety(cup):
    walk = selector.solve(cup, (6, 5), (12, 5), model="walking-anxiety")
    assert {leg for _, leg in walk.switches} <= set(GRID_PORTFOLIOS["anxiety"])
    assert walk.switches


def test_a_walker_that_has_long_come_no_closer_turns_anxiety_on(cup):
    policy, both = selector.load_model("walking-anxiety").steering.policy, np.arange(2)
    walkers = Walkers(selector.Grid(cup), policy.agents)
    walkers.start(both, np.array([[6, 5]] * 2), np.array([[12, 5]] * 2))
    walkers.records["steps"] = 3000, 3001
    policy.assign(walkers, both, np.array([[0.0, -9.0]] * 2))
    assert tuple(str(policy.agents[x]) for x in walkers.records["agent"]) == GRID_PORTFOLIOS["anxiety"]


@pytest.mark.filterwarnings("ignore:.*seen in training")
def test_a_walking_gate_without_veers_trains(few, tmp_path):
    labels = selector.label(few, portfolio="anxiety", out=tmp_path / "labels").path
    trained = selector.train(labels, veers=False, epochs=2, out=tmp_path / "model", **SMALL)
    assert selector.evaluate(labels, model=trained.path).all.gated.unsolved == 0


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
        (
            lambda: selector.train(budget_labels, recipe="walking", start_from="walking", width=99, **out),
            "exceed",
        ),
    ):
        with pytest.raises(InputError, match=message):
            call()


def test_a_gate_says_when_it_was_not_trained_for_the_moves(cup):
    problem = draw_problems(selector.Grid(cup, diagonals=False), 1, 0)
    with pytest.warns(UserWarning, match="trained"):
        assert selector.solve(problem.grid, problem.starts[0], problem.goals[0], model="walking").solved
