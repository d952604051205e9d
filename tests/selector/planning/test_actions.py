"""RDDL instances through label, train, predict, plan and evaluate."""

import json
import random
import re
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

import selector
from selector.common.errors import InputError
from selector.imaging.rddl_picture import StructureImage
from selector.planning import solvers
from selector.planning.kind import KIND
from selector.search.rddl.catalog import locate
from selector.search.rddl.collection import read_problems
from selector.search.rddl.problem import read_problem
from selector.search.rddl.program import Program
from selector.search.thts.simulator import Simulator
from selector.training.model_file import StoredModel, read_model, write_model

pytestmark = pytest.mark.filterwarnings("ignore:.*seen in training")
SETTINGS = {"portfolio": "actions", "trials": 20, "rounds": 3}


@pytest.fixture(scope="module")
def cut_at(action_labels, tmp_path_factory):
    """Makes a model that flattens up to this log10 of the actions."""
    folder = tmp_path_factory.mktemp("cuts")
    stored = read_model(selector.train(action_labels, recipe="threshold", out=folder / "tuned").path)

    def model(cut):
        rule = {"name": "threshold", "feature": "log_actions", "cut": cut, "log_costs": [[0, 0.3], [0.5, 0]]}
        write_model(folder / str(cut), StoredModel(stored.metadata | {"architecture": rule, "margin": 0}, {}))
        return folder / str(cut)

    return model


def test_generated_instances_repeat_and_a_folder_grows(tmp_path):
    first = selector.generate_instances(tmp_path / "a", families="Fires", count=2)
    again = selector.generate_instances(tmp_path / "b", count=3)
    assert first[1].read_text() == (tmp_path / "b/fires" / first[1].name).read_text() != first[0].read_text()
    assert len(again) == 33
    selector.generate_instances(tmp_path / "a", families="fires", count=1, seed=1)
    assert len(read_problems([tmp_path / "a"])) == 3
    with pytest.raises(InputError, match="overwrite"):
        selector.generate_instances(tmp_path / "a", families="fires")


def test_labels_hold_paired_rounds_and_the_benefit_with_its_error(action_labels):
    runs = pq.read_table(action_labels / "runs").to_pylist()
    benefits = pq.read_table(action_labels / "benefits.parquet").to_pylist()
    assert (len(runs), len(benefits)) == (18, 9)
    for stored in benefits:
        own = {run["agent"]: run for run in runs if run["instance"] == stored["instance"]}
        factored, flattened = (
            np.array([own[name][f"return_{n}"] for n in (1, 2, 3)]) for name in ("factored", "flattened")
        )
        assert own["factored"]["floor"] == own["flattened"]["floor"]
        span = max(factored.mean(), flattened.mean()) - own["factored"]["floor"]
        differences = (factored - flattened) / span * (span > 0)
        assert stored["benefit"] == pytest.approx(differences.mean())
        assert stored["stderr"] == pytest.approx(differences.std(ddof=1) / 3**0.5)


def test_a_label_folder_heals_itself_and_refuses_other_settings(instances, action_labels, tmp_path):
    labels = shutil.copytree(action_labels, tmp_path / "labels")
    min(labels.glob("runs/*")).write_bytes(b"cut off")
    with pytest.warns(UserWarning, match="damaged"):
        assert selector.label(labels, out=labels).computed_runs == 1
    assert pq.read_table(labels / "runs").equals(pq.read_table(action_labels / "runs"))
    with pytest.raises(InputError, match=r"other settings.*--trials 20"):
        selector.label(instances, out=labels, **SETTINGS | {"trials": 21})


def test_evaluating_with_another_seed_keeps_a_folders_budget(action_labels, cut_at, monkeypatch):
    played, real = [], solvers._play
    monkeypatch.setattr(solvers, "_play", lambda *given: played.append(given[2]) or real(*given))
    with pytest.warns(UserWarning, match="run again"):
        selector.evaluate(action_labels, model=cut_at(3), seed=1, sample=1)
    assert played == [{"seconds": None, "trials": 20, "rounds": 3, "seed": 1}] * 2


def test_a_competition_domain_is_one_family_under_all_its_names():
    problems = read_problems(["SysAdmin/1", *locate("SysAdmin", 2), "Elevators/1", "Elevators-2014/2"])
    assert sorted(KIND.problems.family(x.name) for x in problems) == ["Elevators"] * 2 + ["SysAdmin"] * 2


def test_maps_and_instances_together_are_refused(maps):
    with pytest.raises(InputError, match="both maps and RDDL"):
        selector.evaluate([maps, "SysAdmin/1"])


def test_flattened_search_that_is_refused_counts_as_failed(cut_at):
    result = selector.evaluate("AcademicAdvising-2018/17", model=cut_at(3), trials=1, rounds=2).all
    assert [summary.unsolved for summary in result.agents.values()] == [1, 0]
    assert result.standings["flattened"].score == pytest.approx(0)


@pytest.mark.parametrize("recipe", ["costs", "trees", "threshold", "schedule"])
def test_every_recipe_trains_predicts_and_leaves_a_domain_out(recipe, action_labels, tmp_path):
    options = {"epochs": 2, "width": 8} if recipe == "costs" else {}
    model = selector.train(
        action_labels, recipe=recipe, leave_out="fires", out=tmp_path / "m", **options
    ).path
    result = selector.evaluate(action_labels, model=model)
    assert (result.maps_seen_in_training, set(result.games)) == (6, {"servers", "courses", "fires"})
    assert list(result.all.standings) == ["flattened", "factored", "threshold", "gated", "oracle"]
    choice = selector.predict_actions("SysAdmin", 1, model=model)
    assert choice.actions == min(choice.scores, key=choice.scores.get)


def test_a_prediction_names_the_fact_that_decided_it(cli, cut_at, tmp_path):
    words = ("predict", "AcademicAdvising-2018", 14, "--model", cut_at(4.5))
    status, output, _ = cli(*words, "--json", "--plot", "why.png")
    choice = json.loads(output)
    assert (status, choice["actions"], choice["lead"]) == (0, "factored", pytest.approx(0.5, abs=1e-4))
    (reason,) = choice["reasons"]
    assert (reason["feature"], reason["effect"]) == ("log_actions", pytest.approx(0.8))
    assert reason["value"] == pytest.approx(np.log10(134_138), abs=1e-3)
    assert (tmp_path / "why.png").read_bytes().startswith(b"\x89PNG")
    assert "legal actions in the initial state" in cli(*words)[1]


def test_the_shipped_model_decides_from_the_structure_without_simulating(monkeypatch):
    def forbidden(*_, **__):
        raise AssertionError("simulated")

    monkeypatch.setattr(Simulator, "__init__", forbidden)
    monkeypatch.setattr(Program, "__init__", forbidden)
    small, large = (selector.predict_actions("AcademicAdvising-2018", number) for number in (1, 20))
    assert small.scores["flattened"] < 1.1 < 1.5 < large.scores["flattened"] / large.scores["factored"]
    with pytest.raises(AssertionError, match="simulated"):
        selector.plan("SysAdmin", 1, trials=1)


def test_seed_0_is_a_seed(instances, tmp_path):
    one = min(instances.glob("servers/servers-*"))
    selector.label(one, out=tmp_path, seed=3, **SETTINGS)
    with pytest.raises(InputError, match=r"other settings.*--seed 3"):
        selector.label(one, out=tmp_path, seed=0, **SETTINGS)
    assert selector.label(one, out=tmp_path).computed_runs == 0
    with pytest.warns(UserWarning, match="run again"):
        selector.evaluate(tmp_path, seed=0)


def test_intervals_resample_domains_and_a_split_holds_back_whole_ones(action_labels, cut_at, tmp_path):
    (split := tmp_path / "s.csv").write_text("domain,part\nFires,test\nservers,train\ncourses,val\n")
    alone = selector.evaluate(action_labels, model=cut_at(1.5), split=split, part="test").all
    assert alone.problems == 3
    assert "95% interval" in alone.verdict  # over its instances
    trained = selector.train(action_labels, recipe="trees", split=split, out=tmp_path / "m")
    assert [name.partition("/")[0] for name in trained.held_out["test"]] == ["fires"] * 3


def test_an_own_policy_is_labelled_beside_the_planner(tmp_path):
    def idle(state):
        return {}

    selector.label("SysAdmin/1", agents=[idle, "factored"], trials=50, rounds=2, out=tmp_path)
    runs = {run["agent"]: run for run in pq.read_table(tmp_path / "runs").to_pylist()}
    assert runs["idle"]["floor"] == runs["factored"]["floor"]
    assert 0 < runs["idle"]["return_1"] < runs["idle"]["floor"] < runs["factored"]["return_1"]


@pytest.mark.parametrize(("cut", "actions"), [(0, "factored"), (2, "flattened")])
def test_auto_plans_with_the_models_choice(cut_at, cut, actions):
    assert selector.plan("SysAdmin", 1, model=cut_at(cut), trials=2, memory=32).actions == actions


def test_a_models_flattened_search_factors_the_states_with_too_many_actions_to_list(cut_at, tmp_path):
    options = {"model": cut_at(99), "trials": 2, "memory": 64, "heuristic": "mean-field"}
    (later := tmp_path / "later.rddl").write_text(
        """domain later { types { lamp : object; };
        pvariables { awake : {state-fluent, bool, default = false};
            light(lamp) : {action-fluent, bool, default = false}; };
        cpfs { awake' = true; }; reward = sum_{?l : lamp} [light(?l)];
        action-preconditions { forall_{?l : lamp} [light(?l) => awake]; }; }
        instance many { domain = later; objects { lamp : {LAMPS}; }; horizon = 3; discount = 1.0; }
        """.replace("LAMPS", ", ".join(f"l{n}" for n in range(20)))
    )
    played = selector.plan(later, later, **options)
    assert (played.actions, played.returns) == ("flattened", (40,))
    with pytest.raises(InputError, match="too many to list"):
        selector.plan(later, later, actions="flattened", trials=2, memory=64)


def renamed_and_reordered(text, rng):
    lists = re.findall(r":\s*\{([^}]*)\}", text)
    names = [name for listed in lists for name in re.findall(r"[\w-]+", listed)]
    for listed in lists:
        text = text.replace(listed, ",".join(rng.sample(listed.split(","), listed.count(",") + 1)))
    new = dict(zip(names, (f"thing{n}" for n in rng.sample(range(10_000), len(names))), strict=True))
    return re.sub(r"[\w-]+", lambda word: new.get(word[0], word[0]), text)


@pytest.mark.parametrize(
    "source", ["SysAdmin", "Elevators", "Wildfire", "AcademicAdvising-2018", "dispatch", "radios"]
)
def test_names_and_order_of_objects_change_neither_the_image_nor_the_choice(source, tmp_path):
    if source.islower():
        instance = selector.generate_instances(tmp_path, families=source, count=1)[0]
        domain = instance.with_name("domain.rddl")
    else:
        domain, instance = locate(source, 5)
    (other := tmp_path / "other.rddl").write_text(
        renamed_and_reordered(instance.read_text(), random.Random(0))
    )
    before, after = (read_problem(domain, path) for path in (instance, other))
    assert not set(before.model().objects) >= set(after.model().objects)
    for one, two in zip(*(StructureImage().render(x, np.arange(1)) for x in (before, after)), strict=True):
        assert one.any()
        np.testing.assert_array_equal(one, two)
    choices = [selector.predict_actions(domain, path).scores for path in (instance, other)]
    assert choices[0] == choices[1]


def test_the_report_keeps_names_as_text(instances, cut_at, tmp_path):
    folder = shutil.copytree(instances / "servers", tmp_path / "mes données")
    min(folder.glob("servers-*")).rename(folder / "<b>$x^$.rddl")
    selector.evaluate(folder, model=cut_at(1.5), trials=5, rounds=2, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "servers/&lt;b&gt;$x^$" in page
    assert "<b>" not in page
    assert "always flattened" in page


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("label SysAdmin/11 --portfolio actions --out x", "has instances 1 to 10"),
        ("label SysAdmn --portfolio actions --out x", "Did you mean SysAdmin"),
        ("label SysAdmin/1 --portfolio actions --max-steps 5 --out x", "--max-steps has no meaning for rddl"),
        ("label SysAdmin/1 --portfolio actions --rounds 1 --out x", "--rounds"),
        ("label SysAdmin/1 --agent lrta --out x", "choose from flattened, factored"),
        ("label gone.rddl --portfolio actions --out x", "gone.rddl"),
        ("evaluate SysAdmin/1 --model anxiety", "chooses for grid problems"),
        ("plan SysAdmin 1 --model anxiety", "chooses for grid problems"),
        ("plan SysAdmin 1 --tree dynamic --most-listed 9", "Leave out either"),
        ("plan SysAdmin 1 --trajectory steps.txt", "must end in .csv"),
        ("plan SysAdmin 1 --plot rewards.txt", "must end in one of .png"),
        ("predict SysAdmin", "a domain and an instance"),
        ("data instances --out x --family boats", "Unknown family"),
    ],
)
def test_mistakes_get_one_message_and_write_nothing(cli, tmp_path, words, message):
    status, _, errors = cli(*words.split())
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert message in errors
